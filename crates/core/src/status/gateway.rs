//! The conditions of Gateways and routes, read as one state like that of the other kinds.

use super::Readiness;
use crate::api::gateway_api::Condition;
use crate::cluster::{Cluster, Gateway, Meta, ReadyReason, Route, TargetGroupBinding};
use crate::diagnostic::Kind;
use crate::model::{StackId, StackKind};

pub(super) fn of_gateway(gateway: &Gateway) -> Option<Readiness> {
    let conditions = &gateway.status.as_ref()?.conditions;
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
    let parents = route.status?.parents.iter().filter(|parent| route.spec.parent_refs.contains(&parent.parent_ref));
    let of_parents: Option<Vec<Readiness>> = parents.map(|parent| of_parent(&parent.conditions, route.meta)).collect();
    let of_parents = of_parents.filter(|states| !states.is_empty())?;
    let of_binding = |binding: &TargetGroupBinding| {
        super::current(&binding.meta.object_ref(Kind::TargetGroupBinding), cluster)
            .unwrap_or_else(|| Readiness::new(ReadyReason::CheckingTargets, "AWS is checking the targets"))
    };
    let of_bindings = bindings_of(route, cluster).map(of_binding);
    of_parents.into_iter().chain(of_bindings).min_by_key(|state| state.reason)
}

fn of_parent(conditions: &[Condition], meta: &Meta) -> Option<Readiness> {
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
    let services = backends.map(|backend| backend.target.locate(&route.meta.namespace));
    let is_of_a_parent = move |stack: StackId| {
        let mut parents = route.spec.parent_refs.iter().map(|parent| parent.target.locate(&route.meta.namespace));
        let is_of_a_gateway = matches!(stack.kind, StackKind::AlbGateway | StackKind::NlbGateway);
        stack.is_borrowed() || (is_of_a_gateway && parents.any(|parent| stack.owner() == Some(parent)))
    };
    let bindings = services.flat_map(|(namespace, name)| cluster.bindings.of_service(namespace, name));
    bindings.map(|binding| &**binding).filter(move |binding| {
        !binding.meta.is_deleting()
            && StackId::from_labels(|key| binding.meta.labels.get(key)).is_some_and(is_of_a_parent)
    })
}

fn current<'a>(conditions: &'a [Condition], kind: &str, meta: &Meta) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.kind == kind && condition.observed_generation == Some(meta.generation))
}
