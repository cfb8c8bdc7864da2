//! Which Gateways are ours, and which objects belong to each.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::config::GatewayConfig;
use super::path;
use crate::annotations::nearest;
use crate::api::gateway_api::Reference;
use crate::assemble::borrowing::{self, Borrower};
use crate::assemble::{self, Fault};
use crate::cluster::{Change, Cluster, Gateway, GatewayClass, Meta, Object, Route};
use crate::diagnostic::{Code, Diagnostic, Kind};
use crate::model::{Destination, Membership, StackId, StackKind};
use crate::settings::{Gate, Settings};

pub(super) const DRY_RUN: &str = "gateway.k8s.aws/dry-run";
/// The annotation that records the class under which a Gateway was last deployed.
pub(super) const SERVED_CLASS: &str = "status.gateway.k8s.aws/class";
const KINDS: [StackKind; 2] = [StackKind::AlbGateway, StackKind::NlbGateway];

pub(super) fn controller_name(kind: StackKind) -> &'static str {
    if kind == StackKind::AlbGateway { "gateway.k8s.aws/alb" } else { "gateway.k8s.aws/nlb" }
}

pub(super) fn route_kinds(kind: StackKind) -> &'static [Kind] {
    match kind {
        StackKind::AlbGateway => &[Kind::HttpRoute, Kind::GrpcRoute],
        _ => &[Kind::TcpRoute, Kind::UdpRoute, Kind::TlsRoute],
    }
}

/// The kinds that must have been listed before such a stack is built, lest their objects be taken for deleted.
pub fn needed_kinds(kind: StackKind) -> impl Iterator<Item = Kind> {
    use Kind::{ListenerRuleConfiguration, LoadBalancerConfiguration, ReferenceGrant, TargetGroupConfiguration};
    let shared = [ReferenceGrant, LoadBalancerConfiguration, TargetGroupConfiguration, ListenerRuleConfiguration];
    route_kinds(kind).iter().copied().chain(shared)
}

pub(super) fn served_kinds(settings: &Settings) -> impl Iterator<Item = StackKind> {
    let gate = |kind| if kind == StackKind::AlbGateway { Gate::ALBGatewayAPI } else { Gate::NLBGatewayAPI };
    KINDS.into_iter().filter(move |kind| settings.gates.on(gate(*kind)))
}

pub(super) fn kind_of_class(class: &GatewayClass, settings: &Settings) -> Option<StackKind> {
    served_kinds(settings).find(|kind| controller_name(*kind) == class.spec.controller_name)
}

pub(super) fn class_of<'a>(gateway: &Gateway, cluster: &'a Cluster) -> Option<&'a GatewayClass> {
    cluster.gateway_classes.named(&gateway.spec.gateway_class_name).map(|class| &**class)
}

pub(super) fn kind_of(gateway: &Gateway, cluster: &Cluster, settings: &Settings) -> Option<StackKind> {
    kind_of_class(class_of(gateway, cluster)?, settings)
}

/// The manifest of the class that a Gateway probably has, if that is not at hand and looks like one of ours.
pub fn assumed_class(gateway: &Gateway, cluster: &Cluster) -> Option<Value> {
    let name = &gateway.spec.gateway_class_name;
    let parameters = gateway.spec.infrastructure.parameters_ref.as_ref();
    let looks_ours = name.split(['-', '.']).any(|word| matches!(word, "alb" | "nlb"))
        || parameters.is_some_and(|one| one.group.as_deref() == Some(Kind::LoadBalancerConfiguration.group()));
    let is_http = gateway.spec.listeners.iter().any(|listener| listener.protocol.starts_with("HTTP"));
    let controller = controller_name(if is_http { StackKind::AlbGateway } else { StackKind::NlbGateway });
    let (version, kind, _) = Kind::GatewayClass.api();
    let manifest = json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": {"controllerName": controller}});
    (looks_ours && class_of(gateway, cluster).is_none()).then_some(manifest)
}

fn id_of(kind: StackKind, gateway: &Gateway) -> StackId {
    StackId::of_object(kind, &gateway.meta.namespace, &gateway.meta.name)
}

/// That of a Gateway's own load balancer. One whose class is unclear is held, and any kind will do.
pub fn own_stack(namespace: &str, name: &str, cluster: &Cluster, settings: &Settings) -> StackId {
    let kind = cluster.gateways.get(namespace, name).and_then(|gateway| kind_of(gateway, cluster, settings));
    StackId::of_object(kind.unwrap_or(StackKind::AlbGateway), namespace, name)
}

pub(super) fn borrower<'a>(gateway: &'a Gateway, cluster: &'a Cluster) -> Borrower<'a> {
    let class = class_of(gateway, cluster).map(|class| (Kind::GatewayClass, &class.meta));
    Borrower { kind: Kind::Gateway, meta: &gateway.meta, class }
}

/// The stacks that its manifest and its class put it into. Only one that is held can have several.
fn homes(gateway: &Gateway, cluster: &Cluster, settings: &Settings) -> Vec<StackId> {
    let Some(kind) = kind_of(gateway, cluster, settings).filter(|_| !gateway.meta.is_deleting()) else {
        return Vec::new();
    };
    borrowing::homes(borrower(gateway, cluster).stack(cluster), id_of(kind, gateway), &gateway.meta)
}

/// The stack that a Gateway belongs to, and those that it has yet to leave.
pub fn stacks_of(gateway: &Gateway, cluster: &Cluster, settings: &Settings) -> Vec<StackId> {
    let own = served_kinds(settings).map(|kind| id_of(kind, gateway));
    let joined =
        own.filter(|id| gateway.meta.has_finalizer(&id.finalizer())).chain(borrowing::finalized_by(&gateway.meta));
    let ids: BTreeSet<StackId> = joined.chain(homes(gateway, cluster, settings)).collect();
    ids.into_iter().collect()
}

pub fn stacks_of_route(route: Route, cluster: &Cluster, settings: &Settings) -> Vec<StackId> {
    let gateways = route.spec.parent_refs.iter().filter_map(|one| gateway_behind(&one.target, route.meta, cluster));
    let ids: BTreeSet<StackId> = gateways.flat_map(|gateway| stacks_of(gateway, cluster, settings)).collect();
    ids.into_iter().collect()
}

/// Whether a parent is a Gateway or a ListenerSet; `None` for anything else, such as a mesh's Service. The group counts
/// only at attachment, since upstream serves a route whatever its parent's group.
pub(super) fn parent_kind(parent: &Reference) -> Option<Kind> {
    let named = parent.kind.as_deref().unwrap_or("Gateway");
    [Kind::Gateway, Kind::ListenerSet].into_iter().find(|kind| kind.api().1 == named)
}

/// The Gateway that a parent is, or belongs to.
pub(super) fn gateway_behind<'a>(parent: &Reference, child: &Meta, cluster: &'a Cluster) -> Option<&'a Gateway> {
    let (namespace, name) = parent.locate(&child.namespace);
    if parent_kind(parent)? == Kind::Gateway {
        return cluster.gateways.get(namespace, name).map(|gateway| &**gateway);
    }
    let set = cluster.listener_sets.get(namespace, name)?;
    parent_kind(&set.spec.parent_ref).filter(|kind| *kind == Kind::Gateway)?;
    gateway_behind(&set.spec.parent_ref, &set.meta, cluster)
}

pub(super) fn leads_to(parent: &Reference, child: &Meta, gateway: &Gateway, cluster: &Cluster) -> bool {
    gateway_behind(parent, child, cluster).is_some_and(|found| std::ptr::eq(found, gateway))
}

/// Whether the Gateway's own manifest has moved it to another controller's class.
fn is_given_away(gateway: &Gateway, cluster: &Cluster) -> bool {
    let served = gateway.meta.annotations.get(SERVED_CLASS);
    served.is_some_and(|served| served != gateway.spec.gateway_class_name)
        && class_of(gateway, cluster).is_some_and(is_of_another_controller)
}

fn is_of_another_controller(class: &GatewayClass) -> bool {
    let name = class.spec.controller_name.to_lowercase();
    let looks_ours = name.starts_with("gateway.k8s.aws/") || nearest(&name, KINDS.map(controller_name)).is_some();
    !looks_ours
}

/// For a Gateway that has a load balancer, and no class that is served.
pub(super) fn why_held(gateway: &Gateway, cluster: &Cluster) -> Diagnostic {
    let name = &gateway.spec.gateway_class_name;
    let cause = match class_of(gateway, cluster) {
        None => format!("there is no class {name:?}"),
        Some(class) if KINDS.map(controller_name).contains(&&*class.spec.controller_name) => {
            format!("the feature gate for {} is off", class.spec.controller_name)
        }
        Some(class) => format!("the class {name:?} is of the controller {:?}", class.spec.controller_name),
    };
    let fix = "restore the class; to give the load balancer up, delete the Gateway, or change gatewayClassName from \
        a class that is served to another controller's";
    let fault = Fault::new(Code::UnclearClass, format!("{cause}, so the load balancer is left as it is"), fix);
    fault.on(&gateway.object_ref(), path("spec.gatewayClassName"))
}

/// Tells a Gateway that a feature gate has taken its load balancer out of the controller's care.
pub fn unclaimed(gateway: &Gateway, settings: &Settings) -> Option<Diagnostic> {
    let is_orphaned = |kind: &StackKind| {
        !served_kinds(settings).any(|served| served == *kind)
            && gateway.meta.has_finalizer(&id_of(*kind, gateway).finalizer())
    };
    let controller = controller_name(KINDS.into_iter().find(is_orphaned)?);
    let message = format!("the feature gate for {controller} is off, so the load balancer is left as it is");
    let fault = Fault::new(
        Code::Unclaimed,
        message,
        "switch it on again; to give the load balancer up, then delete the Gateway",
    );
    Some(fault.on(&gateway.object_ref(), path("spec.gatewayClassName")))
}

/// A dry run counts only for a Gateway that has no load balancer yet.
pub fn is_dry_run(id: &StackId, cluster: &Cluster) -> bool {
    let gateway = id.owner().and_then(|(namespace, name)| cluster.gateways.get(namespace, name));
    gateway.filter(|_| KINDS.contains(&id.kind)).is_some_and(|gateway| {
        gateway.meta.annotations.get(DRY_RUN) == Some("true")
            && !gateway.meta.has_finalizer(&id.finalizer())
            && borrowing::finalized_by(&gateway.meta).next().is_none()
    })
}

pub fn membership(id: &StackId, cluster: &Cluster, settings: &Settings) -> Membership {
    let gateway = id.owner().and_then(|(namespace, name)| cluster.gateways.get(namespace, name));
    let membership = gateway.and_then(|gateway| membership_of(gateway, id, cluster, settings));
    membership.unwrap_or_else(|| Membership::empty(id))
}

/// The place of each Gateway with its routes in the stack of a borrowed load balancer.
pub fn borrowing(id: &StackId, cluster: &Cluster, settings: &Settings) -> Vec<Membership> {
    let place = |gateway: &Gateway| {
        let mut membership = membership_of(gateway, id, cluster, settings)?;
        let routes = routes_of(gateway, cluster).into_iter().map(|route| route.object_ref());
        membership.routes.insert(gateway.object_ref(), routes.collect());
        Some(membership)
    };
    cluster.gateways.iter().filter_map(|gateway| place(gateway)).collect()
}

/// The Gateway, and then its routes.
fn membership_of(gateway: &Gateway, id: &StackId, cluster: &Cluster, settings: &Settings) -> Option<Membership> {
    if !stacks_of(gateway, cluster, settings).contains(id) {
        return None;
    }
    let mut membership = Membership::empty(id);
    let homes = homes(gateway, cluster, settings);
    let destination = match homes.first() {
        _ if gateway.meta.is_deleting() => Some(Destination::Deleted),
        Some(home) if !homes.contains(id) => Some(Destination::Stack(home.clone())),
        None if is_given_away(gateway, cluster) => Some(Destination::Released),
        _ => None,
    };
    if let Some(destination) = destination {
        let config = class_of(gateway, cluster).and_then(|class| GatewayConfig::find(gateway, class, cluster).ok());
        let attributes =
            config.map(|config| config.balancer.pairs(|spec| &spec.load_balancer_attributes)).unwrap_or_default();
        membership.departures.push(assemble::departure(gateway, destination, &attributes));
    } else {
        let routes = routes_of(gateway, cluster).into_iter().map(|route| assemble::member(route.kind, route.meta));
        membership.members = [assemble::member(Kind::Gateway, &gateway.meta)].into_iter().chain(routes).collect();
    }
    Some(membership)
}

/// Every route that names the Gateway or one of its ListenerSets, the oldest first.
fn routes_of<'a>(gateway: &Gateway, cluster: &'a Cluster) -> Vec<Route<'a>> {
    let names_it =
        |route: &Route| route.spec.parent_refs.iter().any(|one| leads_to(&one.target, route.meta, gateway, cluster));
    let mut routes: Vec<Route> = cluster.routes().filter(names_it).collect();
    routes.sort_by_cached_key(|route| route.meta.seniority());
    routes
}

pub(super) fn forwards_to(route: Route, kind: Kind, backend: &Meta) -> bool {
    let mut references = route.spec.rules.iter().flatten().flat_map(|rule| &rule.backend_refs).map(|one| &one.target);
    references.any(|one| {
        one.kind.as_deref().unwrap_or("Service") == kind.api().1
            && one.locate(&route.meta.namespace) == (backend.namespace.as_str(), backend.name.as_str())
    })
}

/// The Gateways' stacks that a change may touch.
pub fn affected(change: &Change, cluster: &Cluster, settings: &Settings) -> Vec<StackId> {
    let of_gateway = |gateway: &Gateway| stacks_of(gateway, cluster, settings);
    let of_route = |route| stacks_of_route(route, cluster, settings);
    let (old, new) = change.metas();
    let users = || {
        let uses = |route: &Route| new.or(old).is_some_and(|backend| forwards_to(*route, change.kind(), backend));
        cluster.routes().filter(uses).flat_map(of_route)
    };
    match change {
        Change::Gateway { old, new } => old.iter().chain(new).flat_map(|one| of_gateway(one)).chain(users()).collect(),
        Change::Service { .. } => users().collect(),
        Change::ListenerSet { old, new } => {
            let parents =
                old.iter().chain(new).filter_map(|set| gateway_behind(&set.spec.parent_ref, &set.meta, cluster));
            parents.flat_map(of_gateway).collect()
        }
        Change::GatewayClass { .. }
        | Change::IngressClassParams { .. }
        | Change::Namespace { .. }
        | Change::ReferenceGrant { .. }
        | Change::LoadBalancerConfiguration { .. }
        | Change::TargetGroupConfiguration { .. }
        | Change::ListenerRuleConfiguration { .. } => cluster.gateways.iter().flat_map(|one| of_gateway(one)).collect(),
        _ => change.routes().into_iter().flat_map(of_route).collect(),
    }
}
