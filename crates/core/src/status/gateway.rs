//! The conditions of Gateways and routes, read as one state like that of the other kinds.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::Readiness;
use crate::annotations::own;
use crate::api::gateway_api::Condition;
use crate::cluster::{Cluster, Gateway, Meta, OBSERVED_CONDITION, ReadyReason, Route, TargetGroupBinding};
use crate::diagnostic::Kind;
use crate::model::{StackId, StackKind};

pub(super) fn of_gateway(gateway: &Gateway) -> Option<Readiness> {
    if let Some(paused) = pause_of(&gateway.meta) {
        return Some(paused);
    }
    let conditions = of_these_annotations(&gateway.status.as_ref()?.conditions, &gateway.meta)?;
    let find = |kind| current(conditions, kind, &gateway.meta);
    if let Some(refusal) =
        [find("Accepted"), find("Programmed")].into_iter().flatten().find(|one| one.status == "False")
    {
        return Some(Readiness::new(ReadyReason::Held, &refusal.message));
    }
    Some(match find("Programmed")? {
        programmed if programmed.status == "True" => Readiness::new(ReadyReason::Serving, "It is programmed"),
        pending => Readiness::new(ReadyReason::Progressing, &pending.message),
    })
}

/// The worst of what its Gateways and the bindings of its backends say.
pub(super) fn of_route(route: Route, cluster: &Cluster) -> Option<Readiness> {
    if let Some(paused) = pause_of(route.meta) {
        return Some(paused);
    }
    let parents = route.status.iter().flat_map(|status| &status.parents);
    let parents = parents.filter(|parent| route.spec.parent_refs.contains(&parent.parent_ref));
    let of_parents: Option<Vec<Readiness>> = parents.map(|parent| of_parent(&parent.conditions, route.meta)).collect();
    let Some(of_parents) = of_parents.filter(|states| !states.is_empty()) else {
        return pause_of_a_gateway(route, cluster);
    };
    let of_binding = |binding: &TargetGroupBinding| {
        super::current(&binding.meta.object_ref(Kind::TargetGroupBinding), cluster)
            .unwrap_or_else(|| Readiness::new(ReadyReason::CheckingTargets, "AWS is checking the targets"))
    };
    let of_bindings = bindings_of(route, cluster).map(of_binding);
    of_parents.into_iter().chain(of_bindings).min_by_key(|state| state.reason)
}

/// A paused Gateway applies no edit of its routes, and so does not report on one.
fn pause_of_a_gateway(route: Route, cluster: &Cluster) -> Option<Readiness> {
    let mut gateways = route.gateways().filter_map(|(namespace, name)| cluster.gateways.get(namespace, name));
    let paused = gateways.find(|gateway| pause_of(&gateway.meta).is_some())?.meta.object_ref(Kind::Gateway);
    let message = format!("{paused} has the annotation aws-lbc/paused, so the edits of its routes are not applied");
    Some(Readiness::new(ReadyReason::Paused, &message))
}

fn of_parent(conditions: &[Condition], meta: &Meta) -> Option<Readiness> {
    let conditions = of_these_annotations(conditions, meta)?;
    let says = |kind, status| current(conditions, kind, meta).filter(|condition| condition.status == status);
    if let Some(unresolved) = says("ResolvedRefs", "False") {
        return Some(Readiness::new(ReadyReason::MissingBackend, &unresolved.message));
    }
    if let Some(refusal) = says("Accepted", "False").or_else(|| says("PartiallyInvalid", "True")) {
        return Some(Readiness::new(ReadyReason::Held, &refusal.message));
    }
    says("Accepted", "True").map(|_| Readiness::new(ReadyReason::Serving, "It is accepted"))
}

/// Those that a Gateway has generated for the backends that get the route's traffic.
fn bindings_of<'a>(route: Route<'a>, cluster: &'a Cluster) -> impl Iterator<Item = &'a TargetGroupBinding> {
    let backends = route.spec.rules.iter().flatten().flat_map(|rule| &rule.backend_refs);
    let backends = backends.filter(|backend| backend.weight != Some(0));
    let is_of_a_parent = move |stack: StackId| {
        let mut parents = route.spec.parent_refs.iter().map(|parent| parent.target.locate(&route.meta.namespace));
        let is_of_a_gateway = matches!(stack.kind, StackKind::AlbGateway | StackKind::NlbGateway);
        stack.is_borrowed() || (is_of_a_gateway && parents.any(|parent| stack.owner() == Some(parent)))
    };
    let bindings = backends.flat_map(move |backend| {
        let (namespace, name) = backend.target.locate(&route.meta.namespace);
        let port = backend.port.map(|port| IntOrString::Int(port.into()));
        cluster
            .bindings
            .of_service(namespace, name)
            .filter(move |one| Some(&one.spec.service_ref.port) == port.as_ref())
    });
    bindings
        .map(|binding| &**binding)
        .filter(move |binding| !binding.meta.is_deleting() && binding.meta.labelled_stack().is_some_and(is_of_a_parent))
}

fn pause_of(meta: &Meta) -> Option<Readiness> {
    let message = "It has the annotation aws-lbc/paused, so its edits are not applied";
    own::PAUSED.peek(&meta.annotations).or(false).then(|| Readiness::new(ReadyReason::Paused, message))
}

/// `None` if the conditions are about other annotations than the object has now.
fn of_these_annotations<'a>(conditions: &'a [Condition], meta: &Meta) -> Option<&'a [Condition]> {
    let observed = conditions.iter().find(|condition| condition.kind == OBSERVED_CONDITION);
    (observed.map_or("", |condition| &condition.message) == meta.own_annotations()).then_some(conditions)
}

fn current<'a>(conditions: &'a [Condition], kind: &str, meta: &Meta) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.kind == kind && condition.observed_generation == Some(meta.generation))
}
