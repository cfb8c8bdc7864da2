//! A real Kubernetes control plane on loopback, and a client for it.

mod client;
mod control_plane;
mod credentials;
mod etcd;
mod observe;
mod relay;

pub use client::{Kube, parse_manifests};
pub use control_plane::ControlPlane;
pub use observe::{Event, Pod};
pub use relay::Relay;
