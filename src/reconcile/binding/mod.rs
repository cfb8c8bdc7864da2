//! Keeps target groups' targets, and the rules that admit traffic to them, in step with their TargetGroupBindings.
//!
//! [`pass`] decides what to write, and writes it through [`effects::BindingEffects`]. The [`controller`] runs it with
//! effects that reach AWS and the cluster, and [`preview`] with effects that only record.

mod access;
mod checkpoint;
mod cleanup;
mod context;
mod controller;
mod crd_deletion;
mod effects;
mod external;
mod failure;
mod gates;
mod handover;
mod indexes;
mod pass;
mod planned;
mod pod_grant;
mod preview;
mod read_pods;
mod registration;
mod report;
mod rules;
mod start_up;
mod sweep;
mod target_change;
mod target_group;
mod target_list;
mod targets;
mod triggers;
mod vpcs;
mod zones;

pub use controller::{BindingHandle, start};
pub use planned::{adds_to_a_plan, assume_written, edit_binding};
pub use preview::{BindingPreviews, NetChange, preview};
pub use report::concerns_owner;
pub use rules::lookup::{InterfaceSearch, hosts_of};
pub use target_group::{account_of, find_group, find_provenance};

/// The label of its metrics.
const CONTROLLER: &str = "targetGroupBinding";
