//! What the Ingress, Service and Gateway front ends share. Like them, it does no I/O.

mod backend;
pub mod certificates;
pub mod conditions;
mod fault;
pub mod grants;
pub mod hosts;
mod listener;
pub mod managed_certificates;
mod membership;
pub mod names;
pub mod networking;
pub mod offline;
mod oidc;
mod paths;
pub mod security_groups;
pub mod subnets;
pub mod tags;

pub use backend::{Backend, BindingOptions};
pub use fault::{Fault, existing};
pub use listener::bare_listener;
pub use membership::{departure, is_another_controllers, member};
pub use oidc::oidc_client;
pub use paths::{exact_pattern, prefix_patterns};
