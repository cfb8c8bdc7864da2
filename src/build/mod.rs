//! What the Ingress, Service and Gateway front ends share. Like them, it does no I/O.

mod backend;
pub mod certificates;
pub mod conditions;
mod fault;
pub mod grants;
pub mod hosts;
mod listener;
pub mod names;
pub mod networking;
pub mod offline;
mod oidc;
mod paths;
mod roster;
pub mod security_groups;
pub mod subnets;
pub mod tags;

pub use backend::{Backend, BindingOptions, port_text};
pub use fault::{Fault, existing};
pub use listener::bare_listener;
pub use oidc::oidc_client;
pub use paths::{exact_pattern, prefix_patterns};
pub use roster::{departure, is_another_controllers, member};
