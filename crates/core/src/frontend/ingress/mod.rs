//! The Ingress front end: a group of Ingresses in, one ALB's stack out. It does no I/O.
//!
//! `class`, `group` and `membership` decide who belongs to a stack, `parse` reads each member alone, `lookup`
//! resolves the names in it, `contribution` puts it into the assembler's terms, and `build` hands them all over.

mod build;
mod certificates;
mod class;
mod contribution;
mod group;
mod hosts;
mod lookup;
mod membership;
mod parse;
mod remote;
mod shards;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use crate::assemble::offline::Offline;
use crate::cluster::{Cluster, Ingress, Object};
use crate::diagnostic::Diagnostic;
use crate::facts::Live;
use crate::settings::Settings;
pub use build::build;
pub use class::{
    AUTO_MODE_CONTROLLER, CONTROLLER, class_fault, class_parameters, class_params, is_ours, looks_meant_for_us,
};
pub use hosts::IngressHosts;
pub use membership::{home, membership, memberships, objection, stacks_of, unclaimed};
pub use parse::{refused_conditions, service_ports, uses_service};
pub use shards::{
    GroupMember, group_members, joined_shards, lost_shards, may_overflow, sort_members, stated_limit,
    with_remote_members,
};

/// Everything that can be said of an Ingress without AWS. It need not be in the cluster yet.
pub fn check(ingress: &Ingress, cluster: &Cluster, settings: &Settings) -> Vec<Diagnostic> {
    let Some(id) = membership::home(ingress, cluster, settings) else {
        return unclaimed(ingress, cluster, settings);
    };
    let object = ingress.object_ref();
    let others = membership::candidates(&id, cluster).map(Arc::as_ref);
    let others = others.filter(|other| other.meta.namespace != object.namespace || other.meta.name != object.name);
    let membership = membership::gather(&id, others.chain([ingress]), cluster, settings);
    let membership = with_remote_members(membership, cluster, settings);
    let live = Live { is_borrowed: id.is_borrowed(), ..Live::default() };
    let stack =
        Offline::lenient().build(live, |facts| build::build_with(&membership, Some(ingress), cluster, settings, facts));
    stack.diagnostics.into_iter().filter(|diagnostic| diagnostic.object == object).collect()
}
