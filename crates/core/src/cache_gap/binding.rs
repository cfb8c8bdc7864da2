//! What a binding's targets depend on.

use lbc_aws_types::TargetType;

use super::{CacheGap, is_named, names_stack};
use crate::binding::{Binding, FINALIZER, PodGrant};
use crate::cluster::{Cluster, Unreadable};
use crate::diagnostic::{Kind, ObjectRef};

/// Why the binding's targets and rules must stay as they are.
pub fn of_binding<'a>(binding: &Binding, cluster: &'a Cluster) -> Option<CacheGap<'a>> {
    let namespace = binding.object.namespace.as_str();
    let service = binding.spec.service_ref.name.as_str();
    let is_external = cluster.services.get(namespace, service).is_some_and(|one| one.asks_for_external_targets());
    let of_targets = match binding.spec.target_type {
        Some(TargetType::Instance) => &[Kind::Node][..],
        _ if is_external => &[Kind::EndpointSlice, Kind::Pod, Kind::Node],
        _ => &[Kind::EndpointSlice, Kind::Pod],
    };
    let has_grant = PodGrant::stated_by(binding) == Some(PodGrant::Granted);
    let may_be_selected = |pod: &Unreadable| {
        let selector = cluster.services.get(namespace, service).map(|service| &service.spec.selector);
        selector.is_some_and(|selector| selector.iter().all(|(_, value)| pod.mentions(value)))
    };
    let matters = |object: &ObjectRef, unreadable: &Unreadable| match object.kind {
        Kind::Service => is_named(object, namespace, service),
        Kind::TargetGroupBinding | Kind::AutoModeTargetGroupBinding => {
            *object == binding.object || may_precede(unreadable, binding)
        }
        // Its owner decides whether a generated binding that is deleted is still needed.
        Kind::Gateway | Kind::Ingress => {
            binding.meta.is_deleting() && binding.stack().is_some_and(|stack| names_stack(unreadable, &stack))
        }
        Kind::ReferenceGrant => has_grant && unreadable.mentions(namespace),
        kind if !of_targets.contains(&kind) => false,
        Kind::EndpointSlice => object.namespace == namespace && unreadable.mentions(service),
        Kind::Pod => object.namespace == namespace && may_be_selected(unreadable),
        _ => true,
    };
    let kinds = [binding.object.kind, Kind::Service].into_iter().chain(of_targets.iter().copied());
    let kinds = kinds.chain(has_grant.then_some(Kind::ReferenceGrant));
    CacheGap::stale(kinds, cluster).or_else(|| CacheGap::unreadable(cluster, matters))
}

/// Whether another binding may be the one that fills the target group. A younger one never is, so it stops nobody.
fn may_precede(other: &Unreadable, binding: &Binding) -> bool {
    let arn = &binding.spec.target_group_arn;
    !arn.is_empty() && other.mentions(arn) && other.mentions(FINALIZER) && other.created <= binding.meta.created
}
