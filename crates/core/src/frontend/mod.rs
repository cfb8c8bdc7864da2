//! The front ends behind one door: which stacks exist, who belongs to them, and what they should look like.

mod borrowed;
pub mod gateway;
#[cfg(any(test, feature = "test-support"))]
pub mod golden;
pub mod ingress;
#[cfg(test)]
mod limit_tests;
mod revision;
pub mod service;

use std::collections::{BTreeMap, BTreeSet};

use crate::annotations::own;
use crate::assemble::{grants, held_checks, hosts};
use crate::cluster::{Change, Cluster, Link, LoadBalancerStatus, Meta, Namespace, TargetGroupBinding};
use crate::diagnostic::{Diagnostic, Kind, ObjectRef};
use crate::facts::Facts;
use crate::model::{Departure, Destination, Member, Membership, Stack, StackId, StackKind};
use crate::plan::StackContext;
use crate::settings::Settings;
pub use borrowed::parts;
pub use ingress::with_remote_members;
pub use revision::revision;

/// Every stack that has a member, or an object that has yet to leave it.
pub fn stacks(cluster: &Cluster, settings: &Settings) -> BTreeSet<StackId> {
    let of_ingresses = cluster.ingresses.iter().flat_map(|one| ingress::stacks_of(one, cluster, settings));
    let of_gateways = cluster.gateways.iter().flat_map(|one| gateway::stacks_of(one, cluster, settings));
    of_ingresses
        .chain(of_gateways)
        .chain(cluster.services.iter().flat_map(|one| service::stacks_of(one, cluster, settings)))
        .collect()
}

/// The stack that an object belongs to, and those that it has yet to leave.
pub fn stacks_of(object: &ObjectRef, cluster: &Cluster, settings: &Settings) -> Vec<StackId> {
    let namespace = &object.namespace;
    let name = &object.name;
    match object.kind {
        Kind::Ingress => cluster.ingresses.get(namespace, name).map(|one| ingress::stacks_of(one, cluster, settings)),
        Kind::Service => cluster.services.get(namespace, name).map(|one| service::stacks_of(one, cluster, settings)),
        Kind::Gateway => cluster.gateways.get(namespace, name).map(|one| gateway::stacks_of(one, cluster, settings)),
        _ => cluster.route(object).map(|route| gateway::stacks_of_route(route, cluster, settings)),
    }
    .unwrap_or_default()
}

/// Whether an object that is in two stacks is on its way from one to the other. A route may have several Gateways.
pub fn can_move(object: &ObjectRef) -> bool {
    !object.kind.is_route()
}

pub fn membership(id: &StackId, cluster: &Cluster, settings: &Settings) -> Membership {
    let membership = match id.kind {
        StackKind::Ingress => ingress::membership(id, cluster, settings),
        StackKind::Service => service::membership(id, cluster, settings),
        StackKind::AlbGateway | StackKind::NlbGateway => gateway::membership(id, cluster, settings),
        StackKind::Borrowed => borrowed::membership(id, cluster, settings),
    };
    keep_the_paused(membership)
}

/// The memberships of all stacks, without a pass over all Ingresses for each group.
pub fn memberships(cluster: &Cluster, settings: &Settings) -> Vec<Membership> {
    let others = stacks(cluster, settings).into_iter().filter(|id| id.kind != StackKind::Ingress);
    let of_ingresses = ingress::memberships(cluster, settings).into_iter().map(keep_the_paused);
    of_ingresses.chain(others.map(|id| membership(&id, cluster, settings))).collect()
}

/// A paused object does not leave until its pause ends.
fn keep_the_paused(mut membership: Membership) -> Membership {
    let paused = membership.departures.extract_if(.., |departure| departure.paused);
    membership.members.extend(paused.map(|departure| Member { object: departure.object, suspended: true }));
    membership
}

pub fn build(membership: &Membership, cluster: &Cluster, settings: &Settings, facts: &Facts) -> Stack {
    let mut stack = match membership.id.is_borrowed() {
        true => borrowed::build(membership, cluster, settings, facts),
        false => build_part(membership, cluster, settings, facts),
    };
    hosts::enforce(&mut stack, cluster, &facts.live);
    grants::enforce(&mut stack, cluster, &facts.live);
    stack.held_checks = held_checks::find(membership, cluster, &facts.live);
    stack
}

/// Of members that one front end builds together.
fn build_part(membership: &Membership, cluster: &Cluster, settings: &Settings, facts: &Facts) -> Stack {
    match membership.id.kind {
        _ if membership.members.is_empty() => Stack::empty(membership),
        StackKind::Ingress | StackKind::Borrowed => ingress::build(membership, cluster, settings, facts),
        StackKind::Service => service::build(membership, cluster, settings, facts),
        StackKind::AlbGateway | StackKind::NlbGateway => gateway::build(membership, cluster, settings, facts),
    }
}

/// Whether the stack's resources stay although nothing asks for them. Only the departure of an object that holds the
/// finalizer tears a stack down, and not if it says to retain it.
pub fn is_left_alone(membership: &Membership) -> bool {
    let is_retained = |one: &Departure| one.retain && !matches!(one.destination, Destination::Stack(_));
    // The borrowers of a load balancer have nothing in common that one could retain for all.
    let retains = match membership.id.is_borrowed() {
        true => membership.departures.iter().all(is_retained),
        false => membership.departures.iter().any(is_retained),
    };
    membership.members.is_empty() && (membership.departures.is_empty() || retains)
}

/// The host names in an object's status.
pub fn published(object: &ObjectRef, cluster: &Cluster) -> Vec<String> {
    let names = |status: &LoadBalancerStatus| {
        status.load_balancer.ingress.iter().filter_map(|entry| Some(entry.hostname.as_ref()?.to_string())).collect()
    };
    match object.kind {
        Kind::Ingress => cluster.ingresses.get(&object.namespace, &object.name).map(|one| names(&one.status)),
        Kind::Service => cluster.services.get(&object.namespace, &object.name).map(|one| names(&one.status)),
        Kind::Gateway => {
            let status = cluster.gateways.get(&object.namespace, &object.name).and_then(|one| one.status.as_ref());
            status.map(|status| status.addresses.iter().map(|address| address.value.clone()).collect())
        }
        _ => None,
    }
    .unwrap_or_default()
}

pub fn stack_context(membership: &Membership, cluster: &Cluster, settings: &Settings) -> StackContext {
    let members = || membership.members.iter().map(|member| &member.object);
    let is_arriving = |object: &&ObjectRef| can_move(object) && stacks_of(object, cluster, settings).len() > 1;
    let protections = || membership.departures.iter().filter_map(|departure| departure.deletion_protection);
    let first_published = |object: &ObjectRef| Some((object.clone(), published(object, cluster).into_iter().next()?));
    StackContext {
        published: members().flat_map(|object| published(object, cluster)).collect(),
        first_published: members().filter_map(first_published).collect(),
        arriving: members().filter(is_arriving).cloned().collect(),
        departing: membership.departures.iter().map(|departure| departure.object.clone()).collect(),
        departing_hosts: departing_hosts(membership, cluster),
        unprotect: membership.members.is_empty() && protections().max() == Some(false),
        keeps_everything: membership.members.first().filter(|_| !membership.id.is_borrowed()).is_some_and(|owner| {
            owner.object.kind == Kind::Gateway && (owner.suspended || gateway::is_dry_run(&membership.id, cluster))
        }),
        await_active: members().any(|member| member.kind == Kind::Gateway),
        ..StackContext::default()
    }
}

fn departing_hosts(membership: &Membership, cluster: &Cluster) -> BTreeMap<String, ObjectRef> {
    let hosts_of = |object: &ObjectRef| {
        let ingress = cluster.ingresses.get(&object.namespace, &object.name).filter(|_| object.kind == Kind::Ingress);
        ingress.into_iter().flat_map(|ingress| &ingress.spec.rules).map(|rule| rule.host.to_string())
    };
    let mut hosts = BTreeMap::new();
    for Departure { object, .. } in &membership.departures {
        hosts.extend(hosts_of(object).map(|host| (host, object.clone())));
    }
    if !hosts.is_empty() {
        membership.members.iter().flat_map(|member| hosts_of(&member.object)).for_each(|host| _ = hosts.remove(&host));
    }
    hosts
}

/// The stacks whose desired state a change may touch.
pub fn affected(change: &Change, cluster: &Cluster, settings: &Settings) -> BTreeSet<StackId> {
    if change.is_only_of_readiness() {
        return BTreeSet::new();
    }
    let of_ingress = |one: &std::sync::Arc<_>| ingress::stacks_of(one, cluster, settings);
    let mut ids: BTreeSet<StackId> = match change {
        Change::Ingress { old, new } => old.iter().chain(new).flat_map(of_ingress).collect(),
        Change::IngressClass { .. } | Change::IngressClassParams { .. } | Change::AutoModeIngressClassParams { .. } => {
            cluster.ingresses.iter().flat_map(of_ingress).collect()
        }
        Change::ReferenceGrant { old, new } => {
            let sources = old.iter().chain(new).flat_map(|grant| &grant.spec.from);
            let actions = sources.map(|source| Link::Actions(source.namespace.as_str().into()));
            let of_actions = |link: Link| {
                let services =
                    cluster.services.linked(link.clone()).flat_map(|one| service::stacks_of(one, cluster, settings));
                cluster.ingresses.linked(link).flat_map(of_ingress).chain(services)
            };
            actions.flat_map(of_actions).collect()
        }
        Change::Namespace { .. } if changes_hosts(change) => cluster.ingresses.iter().flat_map(of_ingress).collect(),
        Change::Namespace { new: Some(namespace), .. } => {
            cluster.ingresses.in_namespace(&namespace.meta.name).flat_map(of_ingress).collect()
        }
        Change::Service { old, new } => {
            let Some(meta) = new.as_ref().or(old.as_ref()).map(|one| &one.meta) else { return BTreeSet::new() };
            let actions = || Link::Actions(meta.namespace.clone());
            let ingresses =
                cluster.ingresses.of_service(&meta.namespace, &meta.name).chain(cluster.ingresses.linked(actions()));
            let ingresses = ingresses.filter(|one| ingress::uses_service(one, &meta.name));
            let users = cluster.services.linked(actions()).filter(|one| service::uses_service(one, &meta.name));
            let services =
                old.iter().chain(new).chain(users).flat_map(|one| service::stacks_of(one, cluster, settings));
            ingresses.flat_map(of_ingress).chain(services).collect()
        }
        Change::TargetGroupBinding { old, new } => {
            // Pods that come or go change the checkpoint and the conditions, which are nothing to the stack.
            let observed = |one: &TargetGroupBinding| one.status.as_ref().and_then(|status| status.observed_generation);
            let is_same = old.as_ref().zip(new.as_ref()).is_some_and(|(old, new)| {
                (&old.spec, observed(old), &old.meta.labels, old.meta.deleted)
                    == (&new.spec, observed(new), &new.meta.labels, new.meta.deleted)
            });
            let bindings = old.iter().chain(new).filter(|_| !is_same);
            bindings.filter_map(|one| one.meta.labelled_stack()).collect()
        }
        _ => BTreeSet::new(),
    };
    if concerns_other_shards(change) {
        ids = with_other_shards(ids, cluster);
    }
    ids.extend(gateway::affected(change, cluster, settings));
    ids.extend(services_with_a_guard(change, cluster, settings));
    ids.extend(relisted_groups(change, cluster, settings));
    ids
}

/// Whether the object has got a new value of `aws-lbc/refresh`.
pub fn asks_for_refresh(change: &Change) -> bool {
    let (Some(old), Some(new)) = change.metas() else { return false };
    let value = new.annotations.get(own::REFRESH.name());
    value.is_some() && value != old.annotations.get(own::REFRESH.name())
}

/// The Service groups that a Namespace has begun or ceased to list.
fn relisted_groups(change: &Change, cluster: &Cluster, settings: &Settings) -> Vec<StackId> {
    if change.kind() != Kind::Namespace {
        return Vec::new();
    }
    let listed = |meta: Option<&Meta>| meta.map(service::groups_listed_by).unwrap_or_default();
    let (old, new) = change.metas();
    let is_in_use = |id: &StackId| {
        cluster.services.linked(Link::to_stack(id)).any(|one| service::stacks_of(one, cluster, settings).contains(id))
    };
    (&listed(old) ^ &listed(new)).into_iter().filter(is_in_use).collect()
}

/// A new finalizer or address does not, and the controller writes both for every member.
fn concerns_other_shards(change: &Change) -> bool {
    match change {
        Change::TargetGroupBinding { .. } => false,
        Change::Ingress { old: Some(old), new: Some(new) } => {
            let (old, new) = (&old.meta, &new.meta);
            (&old.uid, old.generation, &old.annotations, old.deleted)
                != (&new.uid, new.generation, &new.annotations, new.deleted)
                || old.finalizers.iter().any(|finalizer| !new.has_finalizer(finalizer))
        }
        _ => true,
    }
}

/// The load balancers of one Ingress group share their settings and some of their rules.
pub fn with_other_shards(mut ids: BTreeSet<StackId>, cluster: &Cluster) -> BTreeSet<StackId> {
    let groups: BTreeSet<&str> = ids.iter().filter_map(StackId::shard).map(|(group, _)| group).collect();
    let placements = groups.into_iter().filter_map(|group| cluster.placements.get_key_value(group));
    let shards =
        placements.flat_map(|(group, placement)| placement.shards().map(|shard| StackId::of_shard(group, shard)));
    ids.extend(Vec::from_iter(shards));
    ids
}

/// The stacks of the Services that a class's namespace selector may now admit to a borrowed load balancer, or keep off.
fn services_with_a_guard(change: &Change, cluster: &Cluster, settings: &Settings) -> Vec<StackId> {
    let services: Box<dyn Iterator<Item = _>> = match change {
        Change::IngressClassParams { .. } | Change::AutoModeIngressClassParams { .. } => {
            Box::new(cluster.services.iter())
        }
        Change::Namespace { new: Some(namespace), .. } => Box::new(cluster.services.in_namespace(&namespace.meta.name)),
        _ => return Vec::new(),
    };
    let borrowers = services.filter(|one| one.meta.annotations.contains_key(own::EXISTING_LOAD_BALANCER.name()));
    borrowers.flat_map(|one| service::stacks_of(one, cluster, settings)).collect()
}

/// What is wrong with the annotations by which a Namespace claims hosts and shares groups.
pub fn check_namespace(namespace: &Namespace) -> Vec<Diagnostic> {
    [hosts::check_namespace(namespace), service::check_namespace(namespace)].concat()
}

fn changes_hosts(change: &Change) -> bool {
    let listed = |meta: Option<&Meta>| meta.and_then(|meta| own::HOSTS.peek(&meta.annotations).ok());
    let (old, new) = change.metas();
    listed(old) != listed(new)
}

/// Why an Ingress that is in no stack cannot be served, although it asks for this controller.
pub fn refusal(object: &ObjectRef, cluster: &Cluster, settings: &Settings) -> Option<Diagnostic> {
    let found = cluster.ingresses.get(&object.namespace, &object.name).filter(|_| object.kind == Kind::Ingress)?;
    ingress::unclaimed(found, cluster, settings).into_iter().find(Diagnostic::is_error)
}

/// What is wrong with objects that look meant for this controller and are in no stack: those of one change, or all.
pub fn unclaimed(change: Option<&Change>, cluster: &Cluster, settings: &Settings) -> Vec<Diagnostic> {
    let of_ingress = |one: &std::sync::Arc<_>| ingress::unclaimed(one, cluster, settings);
    let of_service = |one: &std::sync::Arc<_>| service::unclaimed(one, settings);
    let of_gateway = |one: &std::sync::Arc<_>| gateway::unclaimed(one, settings);
    let of_namespace = |one: &std::sync::Arc<_>| check_namespace(one);
    let (before, mut now): (Vec<_>, Vec<_>) = match change {
        None => {
            let ingresses = cluster.ingresses.iter().flat_map(of_ingress);
            let services = cluster.services.iter().flat_map(of_service);
            let gateways = cluster.gateways.iter().flat_map(of_gateway);
            (
                Vec::new(),
                ingresses
                    .chain(services)
                    .chain(gateways)
                    .chain(cluster.namespaces.iter().flat_map(of_namespace))
                    .collect(),
            )
        }
        Some(Change::Ingress { old, new }) => {
            (old.iter().flat_map(of_ingress).collect(), new.iter().flat_map(of_ingress).collect())
        }
        Some(Change::Service { old, new }) => {
            (old.iter().flat_map(of_service).collect(), new.iter().flat_map(of_service).collect())
        }
        Some(Change::Namespace { old, new }) => {
            (old.iter().flat_map(of_namespace).collect(), new.iter().flat_map(of_namespace).collect())
        }
        Some(_) => Default::default(),
    };
    now.retain(|diagnostic| !before.contains(diagnostic));
    now
}
