//! Which stack an Ingress belongs to, and which Ingresses a stack has.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::class::{IngressClaim, claim, is_ours, looks_meant_for_us};
use super::group::{excluded_by, group, is_group_of_a_class, own_stack};
use super::shards;
use crate::annotations::alb;
use crate::assemble;
use crate::cluster::{Cluster, Ingress, Link, Meta};
use crate::diagnostic::{Code, Diagnostic, Kind};
use crate::model::{Departure, Destination, GROUP_FINALIZER, Member, Membership, StackId};
use crate::settings::Settings;

/// The stack that it belongs to, and those whose finalizer it holds.
pub fn stacks_of(ingress: &Ingress, cluster: &Cluster, settings: &Settings) -> Vec<StackId> {
    let mut stacks: Vec<_> = home(ingress, cluster, settings).into_iter().chain(finalized_by(ingress)).collect();
    stacks.sort();
    stacks.dedup();
    stacks
}

pub fn membership(id: &StackId, cluster: &Cluster, settings: &Settings) -> Membership {
    let placed = candidates(id, cluster).filter(|one| !shards::awaits_placement(&one.meta, id, cluster));
    gather(id, placed.map(Arc::as_ref), cluster, settings)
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

/// The stack that it belongs to.
pub fn home(ingress: &Ingress, cluster: &Cluster, settings: &Settings) -> Option<StackId> {
    match place(ingress, cluster, settings) {
        IngressPlace::Decided(Destination::Stack(id)) => Some(id),
        _ => None,
    }
}

/// The Ingresses that may have to do with a stack.
pub(super) fn candidates<'a>(id: &StackId, cluster: &'a Cluster) -> Box<dyn Iterator<Item = &'a Arc<Ingress>> + 'a> {
    let id = &id.first_shard();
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
    members.sort_by_cached_key(|ingress| rank(&ingress.meta));
    let members = members.into_iter().map(|ingress| assemble::member(Kind::Ingress, &ingress.meta)).collect();
    Membership { members, departures, ..Membership::empty(id) }
}

/// The lower comes first among the members of a group.
pub(super) fn rank(ingress: &Meta) -> (i32, String) {
    (alb::GROUP_ORDER.peek(&ingress.annotations).or(0), format!("{}/{}", ingress.namespace, ingress.name))
}

/// Its entry, if it belongs to one of the group's shards or is held on one.
pub(super) fn member_of_group(
    ingress: &Ingress,
    group: &str,
    cluster: &Cluster,
    settings: &Settings,
) -> Option<Member> {
    let member = assemble::member(Kind::Ingress, &ingress.meta);
    let has_joined = shards::joined_shards(&ingress.meta, group).next().is_some();
    match place(ingress, cluster, settings) {
        IngressPlace::Decided(Destination::Stack(home)) if home.shard().is_some_and(|(name, _)| name == group) => {
            Some(member)
        }
        IngressPlace::Decided(destination) => {
            (has_joined && departure(ingress, destination).paused).then_some(Member { suspended: true, ..member })
        }
        IngressPlace::Undecided | IngressPlace::Refused => {
            (has_joined && published(ingress).next().is_some()).then_some(member)
        }
    }
}

/// Whether what its manifest says is meant for this stack, and may count there.
pub(super) fn has_a_say(ingress: &Ingress, id: &StackId, cluster: &Cluster, settings: &Settings) -> bool {
    match place(ingress, cluster, settings) {
        IngressPlace::Decided(Destination::Stack(home)) => home.first_shard() == id.first_shard(),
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
            Ok(id) => {
                let shard = id.shard().and_then(|(group, _)| shards::shard_of(&ingress.meta, group, cluster));
                IngressPlace::Decided(Destination::Stack(
                    shard.map_or(id.clone(), |shard| StackId::of_shard(id.name(), shard)),
                ))
            }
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
