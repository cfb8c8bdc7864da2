//! From Kubernetes objects to a plan for AWS. Everything here is synchronous, deterministic and free of I/O.
//!
//! `docs/internals/architecture.md` is the map of these modules.

pub mod accelerator;
pub mod annotations;
pub mod api;
pub mod assemble;
pub mod aws_values;
pub mod binding;
pub mod cache_gap;
pub mod cluster;
pub mod diagnostic;
pub mod facts;
pub mod frontend;
#[cfg(any(test, feature = "test-support"))]
pub mod generated;
#[cfg(test)]
mod layers;
pub mod limits;
pub mod managed_certificate;
pub mod model;
pub mod overflow;
pub mod plan;
pub mod settings;
pub mod status;
pub mod text;
pub mod wording;
