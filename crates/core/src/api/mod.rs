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
mod unknown_fields;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

pub use binding::*;
pub use class_params::*;
pub use target_control::*;
pub use unknown_fields::{UnknownField, unknown_fields};

/// A port's number or name, as a manifest has it.
pub fn port_text(port: &IntOrString) -> String {
    match port {
        IntOrString::Int(number) => number.to_string(),
        IntOrString::String(name) => name.clone(),
    }
}
