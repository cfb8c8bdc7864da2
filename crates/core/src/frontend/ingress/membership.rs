//! Which stack an Ingress belongs to, and which Ingresses a stack has.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::class::{IngressClaim, claim, is_ours, looks_meant_for_us};
use super::group::{excluded_by, group, is_group_of_a_class, own_stack};
use crate::annotations::alb;
use crate::assemble;
use crate::cluster::{Cluster, Ingress, Link};
use crate::diagnostic::{Code, Diagnostic, Kind};
use crate::model::{Departure, Destination, GROUP_FINALIZER, Membership, StackId};
use crate::settings::Settings;

/// The stack that it belongs to, and those whose finalizer it holds.
pub fn stacks_of(ingress: &Ingress, cluster: &Cluster, settings: &Settings) -> Vec<StackId> {
    let mut stacks: Vec<_> = home(ingress, cluster, settings).into_iter().chain(finalized_by(ingress)).collect();
    stacks.sort();
    stacks.dedup();
    stacks
}

pub fn membership(id: &StackId, cluster: &Cluster, settings: &Settings) -> Membership {
    gather(id, candidates(id, cluster).map(Arc::as_ref), cluster, settings)
}

/// The memberships of all stacks that only Ingresses can be in, in one pass over the Ingresses.
pub fn memberships(cluster: &Cluster, settings: &Settings) -> Vec<Membership> {
    let mut stacks = BTreeMap::<_, Vec<&Ingress>>::new();
    for ingress in cluster.ingresses.iter() {
        for id in stacks_of(ingress, cluster, settings).into_iter().filter(|id| !id.is_borrowed()) {
            stacks.entry(id).or_default().push(ingress);
        }
    }
    stacks.into_iter().map(|(id, ingresses)| gather(&id, ingresses, cluster, settings)).collect()
}

/// Why an Ingress that is in no stack, and looks meant for this controller, is not served.
pub fn unclaimed(ingress: &Ingress, cluster: &Cluster, settings: &Settings) -> Vec<Diagnostic> {
    let served_by_another = !ingress.status.load_balancer.ingress.is_empty();
    let suspect = || looks_meant_for_us(ingress, settings) && !served_by_another;
    let reason = match claim(ingress, cluster, settings) {
        _ if ingress.meta.is_deleting() => None,
        IngressClaim::Ours(class) => group(ingress, &class, cluster, settings).err(),
        IngressClaim::Refused(fault) => Some(fault),
        IngressClaim::Undecided(fault) if is_ours(ingress, cluster, settings) => Some(fault),
        IngressClaim::Undecided(fault) | IngressClaim::Foreign { reason: fault, .. } => {
            Some(fault).filter(|_| suspect())
        }
    };
    reason.into_iter().collect()
}

/// Why an Ingress is in no stack, whoever it looks meant for.
pub fn objection(ingress: &Ingress, cluster: &Cluster, settings: &Settings) -> Option<Diagnostic> {
    match claim(ingress, cluster, settings) {
        IngressClaim::Ours(class) => group(ingress, &class, cluster, settings).err(),
        IngressClaim::Undecided(fault) | IngressClaim::Refused(fault) | IngressClaim::Foreign { reason: fault, .. } => {
            Some(fault)
        }
    }
}

pub(super) fn home(ingress: &Ingress, cluster: &Cluster, settings: &Settings) -> Option<StackId> {
    match place(ingress, cluster, settings) {
        IngressPlace::Decided(Destination::Stack(id)) => Some(id),
        _ => None,
    }
}

/// The Ingresses that may have to do with a stack.
pub(super) fn candidates<'a>(id: &StackId, cluster: &'a Cluster) -> Box<dyn Iterator<Item = &'a Arc<Ingress>> + 'a> {
    match id.owner() {
        Some((namespace, name)) => Box::new(cluster.ingresses.get(namespace, name).into_iter()),
        None if is_group_of_a_class(id, cluster) => Box::new(cluster.ingresses.iter()),
        None => Box::new(cluster.ingresses.linked(Link::to_stack(id))),
    }
}

pub(super) fn gather<'a>(
    id: &StackId,
    ingresses: impl IntoIterator<Item = &'a Ingress>,
    cluster: &Cluster,
    settings: &Settings,
) -> Membership {
    let finalizer = id.finalizer();
    let mut members = Vec::new();
    let mut departures = Vec::new();
    let mut outsiders = Vec::new();
    let mut addresses = BTreeSet::new();
    for ingress in ingresses {
        let has_finalizer = ingress.meta.has_finalizer(&finalizer);
        match (place(ingress, cluster, settings), has_finalizer) {
            (IngressPlace::Decided(Destination::Stack(home)), _) if home == *id => members.push(ingress),
            (_, false) => continue,
            (IngressPlace::Undecided, true) if excluded_by(ingress, id, cluster).is_none() => members.push(ingress),
            (IngressPlace::Decided(destination), true) => departures.push(departure(ingress, destination)),
            (IngressPlace::Undecided | IngressPlace::Refused, true) => {
                outsiders.push(ingress);
                continue;
            }
        }
        addresses.extend(published(ingress).filter(|_| has_finalizer));
    }
    // Anybody can write the finalizer. Only the group's address in its status shows that an outsider has rules to keep.
    for ingress in outsiders {
        let mut own = published(ingress);
        if id.owner().is_some() || own.any(|address| addresses.is_empty() || addresses.contains(address)) {
            members.push(ingress);
        } else {
            departures.push(departure(ingress, Destination::Released));
        }
    }
    members.sort_by_cached_key(|Ingress { meta, .. }| {
        (alb::GROUP_ORDER.peek(&meta.annotations).or(0), format!("{}/{}", meta.namespace, meta.name))
    });
    let members = members.into_iter().map(|ingress| assemble::member(Kind::Ingress, &ingress.meta)).collect();
    Membership { members, departures, ..Membership::empty(id) }
}

/// Whether what its manifest says is meant for this stack, and may count there.
pub(super) fn has_a_say(ingress: &Ingress, id: &StackId, cluster: &Cluster, settings: &Settings) -> bool {
    match place(ingress, cluster, settings) {
        IngressPlace::Decided(Destination::Stack(home)) => home == *id,
        IngressPlace::Undecided => excluded_by(ingress, id, cluster).is_none(),
        IngressPlace::Decided(_) | IngressPlace::Refused => false,
    }
}

/// Whether each of the two is on its way to a stack that the other has yet to leave.
pub(super) fn trade_places(one: &Ingress, other: &Ingress, cluster: &Cluster, settings: &Settings) -> bool {
    let to = home(one, cluster, settings);
    let from = home(other, cluster, settings);
    let has_to_leave = |ingress, stack: &Option<StackId>| finalized_by(ingress).any(|id| Some(id) == *stack);
    to != from && has_to_leave(other, &to) && has_to_leave(one, &from)
}

enum IngressPlace {
    Decided(Destination),
    /// It stays where it is.
    Undecided,
    /// It may not be where it wants to be.
    Refused,
}

fn place(ingress: &Ingress, cluster: &Cluster, settings: &Settings) -> IngressPlace {
    if ingress.meta.is_deleting() {
        return IngressPlace::Decided(Destination::Deleted);
    }
    match claim(ingress, cluster, settings) {
        IngressClaim::Ours(class) => match group(ingress, &class, cluster, settings) {
            Ok(id) => IngressPlace::Decided(Destination::Stack(id)),
            Err(fault) if fault.code == Code::NotAdmitted => IngressPlace::Refused,
            Err(_) => IngressPlace::Undecided,
        },
        IngressClaim::Foreign { clear: true, .. } => IngressPlace::Decided(Destination::Released),
        IngressClaim::Foreign { clear: false, .. } | IngressClaim::Undecided(_) => IngressPlace::Undecided,
        IngressClaim::Refused(_) => IngressPlace::Refused,
    }
}

fn published(ingress: &Ingress) -> impl Iterator<Item = &str> {
    ingress.status.load_balancer.ingress.iter().filter_map(|address| address.hostname.as_deref())
}

fn departure(ingress: &Ingress, destination: Destination) -> Departure {
    let attributes = alb::LOAD_BALANCER_ATTRIBUTES.peek(&ingress.meta.annotations).or_default();
    assemble::departure(ingress, destination, &attributes)
}

fn finalized_by(ingress: &Ingress) -> impl Iterator<Item = StackId> {
    let own = Some(own_stack(ingress)).filter(|id| ingress.meta.has_finalizer(&id.finalizer()));
    let groups = ingress.meta.finalizers.iter().filter_map(|finalizer| finalizer.strip_prefix(GROUP_FINALIZER));
    groups.map(StackId::of_group).chain(own).chain(assemble::borrowing::finalized_by(&ingress.meta))
}
