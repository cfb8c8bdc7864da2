//! The one assembler, and the helpers with which the front ends read their objects. It does no I/O.
//!
//! A front end turns each object into a `Contribution`. `stack` agrees on the settings that the members share, holds
//! those that cannot be served, and builds the [`Stack`](crate::model::Stack). Nothing here knows of a front end, or
//! looks at the stack's kind: what differs by kind comes as data, in the contributions and the `Conventions`.

mod backend;
pub(crate) mod borrowing;
pub(crate) mod certificates;
pub(crate) mod contribution;
mod fault;
pub(crate) mod grants;
mod health_check;
pub(crate) mod held_checks;
pub mod hosts;
pub mod managed_certificates;
mod membership;
pub mod names;
pub(crate) mod networking;
pub mod offline;
mod oidc;
mod paths;
mod probed_check;
pub(crate) mod security_groups;
mod stack;
pub mod subnets;
pub(crate) mod tags;

pub use backend::Backend;
pub use fault::Fault;
pub(crate) use fault::existing;
pub(crate) use health_check::{HealthCheckDefaults, StatedHealthCheck};
pub(crate) use membership::{departure, is_another_controllers, member};
pub(crate) use oidc::oidc_client;
pub(crate) use paths::{exact_pattern, prefix_patterns};
pub(crate) use probed_check::{PROXY_PROTOCOL_V2, ProbeRequest};
pub use stack::changes_shared_node_rules;
pub(crate) use stack::{Assembler, port_is_taken};
