//! A real Kubernetes control plane on loopback, and a client for it.

mod client;
mod control_plane;
mod credentials;
mod etcd;
mod observe;

pub use client::{Kube, parse_manifests};
pub use control_plane::ControlPlane;
pub use observe::{Event, Pod};
