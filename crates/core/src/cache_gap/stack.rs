//! What a stack depends on as a whole, and what only some of its members do.

use super::{CacheGap, is_named, names_stack};
use crate::cluster::{Cluster, Gateway, Ingress, Route, Unreadable};
use crate::diagnostic::{Kind, ObjectRef};
use crate::frontend::{self, gateway, ingress, service};
use crate::model::{Membership, Stack, StackId, StackKind};
use crate::settings::Settings;

/// Why the whole stack must stay as it is.
pub fn of_stack<'a>(membership: &Membership, cluster: &'a Cluster, settings: &Settings) -> Option<CacheGap<'a>> {
    if !membership.id.is_borrowed() {
        return of_part(membership, cluster);
    }
    // An object of any kind may be a member that cannot be seen.
    let may_be_a_member = |_: &ObjectRef, unreadable: &Unreadable| unreadable.mentions(&membership.id.finalizer());
    let parts = frontend::parts(membership, cluster, settings);
    CacheGap::stale([Kind::Ingress, Kind::Service, Kind::Gateway, Kind::TargetGroupBinding], cluster)
        .or_else(|| CacheGap::unreadable(cluster, may_be_a_member))
        .or_else(|| parts.iter().find_map(|part| of_part(part, cluster)))
}

fn of_part<'a>(membership: &Membership, cluster: &'a Cluster) -> Option<CacheGap<'a>> {
    let mut kinds = kinds_read_by(membership.id.kind);
    kinds.extend(membership.id.is_service_group().then_some(Kind::Namespace));
    let matters = |object: &ObjectRef, unreadable: &Unreadable| {
        kinds.contains(&object.kind) && shapes_all(object, unreadable, membership, cluster)
    };
    CacheGap::stale(kinds.iter().copied(), cluster).or_else(|| CacheGap::unreadable(cluster, matters))
}

/// Holds the members that use an unreadable object or are one, so that the others go ahead.
pub fn hold_members(stack: &mut Stack, cluster: &Cluster) {
    for (object, unreadable) in &cluster.unreadable {
        let is_its_route = gateway_stacks(stack).iter().any(|id| is_route_of(object, unreadable, id, cluster));
        if is_its_route && !stack.members.contains(object) {
            stack.members.push(object.clone());
        }
        let depends = |member: &&ObjectRef| *member == object || uses(member, object, unreadable, cluster);
        for member in Vec::from_iter(stack.members.iter().filter(depends).cloned()) {
            stack.diagnostics.push(CacheGap::Unreadable(object, unreadable).on(&member));
            stack.hold(&member);
        }
    }
}

/// The stack itself, or those that the Gateways on a borrowed load balancer would have.
fn gateway_stacks(stack: &Stack) -> Vec<StackId> {
    let of_gateway = |gateway: &ObjectRef| {
        [StackKind::AlbGateway, StackKind::NlbGateway]
            .map(|kind| StackId::of_object(kind, &gateway.namespace, &gateway.name))
    };
    stack.ownership.routes.keys().flat_map(of_gateway).chain([stack.id.clone()]).collect()
}

fn kinds_read_by(stack: StackKind) -> Vec<Kind> {
    let mut kinds = vec![Kind::Service, Kind::TargetGroupBinding];
    match stack {
        StackKind::Service => {}
        StackKind::Ingress | StackKind::Borrowed => kinds.extend([
            Kind::Ingress,
            Kind::IngressClass,
            Kind::IngressClassParams,
            Kind::AutoModeIngressClassParams,
            Kind::Namespace,
        ]),
        StackKind::AlbGateway | StackKind::NlbGateway => {
            kinds.extend([Kind::Gateway, Kind::GatewayClass, Kind::ListenerSet, Kind::Namespace]);
            kinds.extend(gateway::needed_kinds(stack));
        }
    }
    kinds
}

/// Whether the object may have a say in what the members share, or in who they are.
fn shapes_all(object: &ObjectRef, unreadable: &Unreadable, membership: &Membership, cluster: &Cluster) -> bool {
    let ingresses = || membership.objects().filter_map(|one| cluster.ingresses.get(&one.namespace, &one.name));
    let is_group = membership.id.is_group();
    match object.kind {
        kind if kind.is_route() => false,
        _ if membership.objects().any(|one| one == object) => true,
        Kind::Ingress => is_group && unreadable.mentions(&membership.id.finalizer()),
        Kind::Service => membership.id.is_service_group() && unreadable.mentions(&membership.id.finalizer()),
        Kind::IngressClass => ingresses().any(|one| may_have_class(one, &object.name)),
        Kind::IngressClassParams | Kind::AutoModeIngressClassParams => {
            let classes = cluster.ingress_classes.iter();
            let mut classes = classes.filter(|class| class.spec.parameters.iter().any(|one| one.name == *object.name));
            (is_group && unreadable.mentions(membership.id.name()))
                || classes.any(|class| ingresses().any(|one| may_have_class(one, &class.meta.name)))
        }
        Kind::Namespace => membership.objects().any(|one| one.namespace == object.name),
        Kind::ReferenceGrant => membership.objects().any(|one| unreadable.mentions(&one.namespace)),
        Kind::TargetGroupBinding => {
            names_stack(unreadable, &membership.id) && membership.objects().any(|one| one.namespace == object.namespace)
        }
        Kind::ListenerSet => {
            let takes_listeners = |gateway: &Gateway| gateway.spec.allowed_listeners.namespaces.from.is_some();
            names_stack(unreadable, &membership.id) && cluster.gateway_of(&membership.id).is_some_and(takes_listeners)
        }
        _ => configures_gateway(object, &membership.id, cluster),
    }
}

/// An Ingress that names no class has whichever is the default.
fn may_have_class(ingress: &Ingress, class: &str) -> bool {
    ingress.spec.ingress_class_name.as_deref().is_none_or(|name| name == class)
}

/// Whether the object is the Gateway's class, a LoadBalancerConfiguration of either, or the defaults that one names.
fn configures_gateway(object: &ObjectRef, id: &StackId, cluster: &Cluster) -> bool {
    let Some(gateway) = cluster.gateway_of(id) else { return false };
    let class = cluster.gateway_classes.named(&gateway.spec.gateway_class_name);
    let of_class = class.and_then(|class| class.spec.parameters_ref.as_ref());
    let references = gateway.spec.infrastructure.parameters_ref.iter().chain(of_class);
    let mut configurations = references.map(|reference| reference.locate(&gateway.meta.namespace));
    match object.kind {
        Kind::GatewayClass => object.name == gateway.spec.gateway_class_name,
        Kind::LoadBalancerConfiguration => configurations.any(|(namespace, name)| is_named(object, namespace, name)),
        Kind::TargetGroupConfiguration => configurations.any(|(namespace, name)| {
            let configuration = cluster.balancer_configurations.get(namespace, name);
            let defaults = configuration.and_then(|one| one.spec.default_target_group_configuration.as_ref());
            defaults.is_some_and(|defaults| is_named(object, namespace, &defaults.name))
        }),
        _ => false,
    }
}

/// Whether the object is a route that may name the stack's Gateway, or a ListenerSet of it.
fn is_route_of(object: &ObjectRef, unreadable: &Unreadable, id: &StackId, cluster: &Cluster) -> bool {
    let sets = cluster.listener_sets.iter();
    let mut sets = sets.filter(|set| Some(set.spec.parent_ref.locate(&set.meta.namespace)) == id.owner());
    object.kind.is_route()
        && kinds_read_by(id.kind).contains(&object.kind)
        && (names_stack(unreadable, id) || sets.any(|set| unreadable.mentions(&set.meta.name)))
}

fn uses(member: &ObjectRef, object: &ObjectRef, unreadable: &Unreadable, cluster: &Cluster) -> bool {
    if let Some(route) = cluster.route(member) {
        return route_uses(route, object, unreadable);
    }
    let ObjectRef { namespace, name, .. } = member;
    match member.kind {
        _ if object.kind != Kind::Service || object.namespace != *namespace => false,
        Kind::Ingress => {
            cluster.ingresses.get(namespace, name).is_some_and(|one| ingress::uses_service(one, &object.name))
        }
        Kind::Service => {
            cluster.services.get(namespace, name).is_some_and(|one| service::uses_service(one, &object.name))
        }
        _ => false,
    }
}

fn route_uses(route: Route, object: &ObjectRef, unreadable: &Unreadable) -> bool {
    let rules = || route.spec.rules.iter().flatten();
    let backends = rules().flat_map(|rule| &rule.backend_refs);
    let mut backends = backends.map(|backend| backend.target.locate(&route.meta.namespace));
    match object.kind {
        Kind::Service | Kind::Gateway => backends.any(|(namespace, name)| is_named(object, namespace, name)),
        Kind::TargetGroupConfiguration => {
            backends.any(|(namespace, name)| object.namespace == namespace && unreadable.mentions(name))
        }
        Kind::ListenerRuleConfiguration => {
            let mut extensions = rules().flat_map(|rule| &rule.filters).flat_map(|filter| &filter.extension_ref);
            extensions.any(|extension| is_named(object, &route.meta.namespace, &extension.name))
        }
        _ => false,
    }
}
