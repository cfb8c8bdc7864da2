//! Why a whole stack stays as it is.

use lbc_core::cache_gap;
use lbc_core::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef};
use lbc_core::frontend::{self, gateway};
use lbc_core::model::Membership;
use lbc_core::plan::Memory;

use crate::deploy::ForeignBalancer;
use crate::reconcile::{ClusterView, Inputs};

/// Objects that cannot be seen would look as if they were gone. Empty if all that shapes the stack is in view.
pub fn for_unseen_objects(membership: &Membership, Inputs { cluster, settings, .. }: &Inputs) -> Vec<Diagnostic> {
    let parts = match membership.id.is_borrowed() {
        true => frontend::parts(membership, &cluster.read(), settings),
        false => vec![membership.clone()],
    };
    if let Some(diagnostic) = parts.iter().find_map(|part| for_unlisted_kind(part, cluster)) {
        return vec![diagnostic];
    }
    match cache_gap::of_stack(membership, &cluster.read(), settings) {
        Some(gap) => membership.objects().map(|object| gap.on(object)).collect(),
        None => Vec::new(),
    }
}

fn for_unlisted_kind(membership: &Membership, cluster: &ClusterView) -> Option<Diagnostic> {
    let gateway = &membership.members.first()?.object;
    if gateway.kind != Kind::Gateway {
        return None;
    }
    let unlisted = gateway::needed_kinds(membership.id.kind).find(|kind| !cluster.is_listed(*kind));
    let kind = unlisted.or(Some(Kind::ListenerSet).filter(|kind| !cluster.is_complete(*kind)))?;
    let message = format!("the kind {kind} of {} cannot be listed, so nothing is changed", kind.api().0);
    let fix = "install the CRDs of Gateway API v1.6 and of this chart, and let the controller list and watch them";
    Some(Diagnostic::new(Code::LookupFailed, gateway, Field::Object, message, fix))
}

/// A borrowed load balancer's stack lives on for other kinds while Gateways are not watched, and would take their routes
/// for deleted.
pub fn for_unwatched_gateways(membership: &Membership, memory: &Memory, cluster: &ClusterView) -> Vec<Diagnostic> {
    if !membership.id.is_borrowed() || cluster.is_listed(Kind::Gateway) || !memory.knows_of_gateways() {
        return Vec::new();
    }
    let message =
        "Gateways have routes on this load balancer, and the kind Gateway is not listed, so nothing is changed";
    let fix = "switch the Gateway API's feature gates on again, and let the controller list and watch its kinds";
    membership
        .objects()
        .map(|object| Diagnostic::new(Code::LookupFailed, object, Field::Object, message, fix))
        .collect()
}

/// `ours` is the name of this cluster.
pub fn for_another_owner(object: &ObjectRef, balancer: &ForeignBalancer, ours: &str) -> Diagnostic {
    let ForeignBalancer { name, cluster } = balancer;
    let message = format!(
        "its load balancer {name} is tagged for the cluster {cluster:?}, and this controller serves {ours:?}, so nothing is changed"
    );
    let fix = format!(
        "start the controller with --cluster-name={cluster}, or tag the AWS resources for {ours:?}; \
         to give the load balancer up, annotate the object aws-lbc/retain=true and delete it"
    );
    Diagnostic::new(Code::OwnerChanged, object, Field::Object, message, fix)
}
