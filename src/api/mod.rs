//! The custom resources. `crds/` is generated from these types, by a test. The controller decodes
//! most kinds by their spec and status alone, so their top-level types exist only for that test.
//!
//! An optional string is a plain `String` where the API makes no difference between absent and empty.

pub mod accelerator;
pub mod auto_mode;
mod binding;
mod class_params;
#[cfg(test)]
mod crds;
mod declare;
pub mod gateway;
pub mod gateway_api;
mod schema;
mod target_control;

pub use binding::*;
pub use class_params::*;
pub use target_control::*;
