//! A group on several ALBs. Each is a stack of its own, a *shard*, whose *residents* have its address. The group's other
//! members are *remote* there: they have their say in its settings, and some of their rules.

use std::sync::Arc;

use super::class::{IngressClaim, claim};
use super::membership::{self, candidates};
use crate::annotations::{Reading, own};
use crate::cluster::{Cluster, Ingress, Meta};
use crate::limits;
use crate::model::{GROUP_FINALIZER, Member, Membership, StackId};
use crate::settings::Settings;

/// A member of a group, whichever shard it is on.
pub struct GroupMember<'a> {
    pub ingress: &'a Ingress,
    pub member: Member,
    /// `None` until it is placed.
    pub shard: Option<u8>,
}

/// The shards of this group whose finalizer the Ingress holds, in the order in which it got them.
pub fn joined_shards<'a>(ingress: &'a Meta, group: &'a str) -> impl Iterator<Item = u8> + 'a {
    let joined = ingress.finalizers.iter().filter_map(|finalizer| finalizer.strip_prefix(GROUP_FINALIZER));
    joined.map(StackId::split_shard).filter(move |(name, _)| *name == group).map(|(_, shard)| shard)
}

/// Where a member of the group is, or is on its way to.
pub(super) fn shard_of(ingress: &Meta, group: &str, cluster: &Cluster) -> Option<u8> {
    let decided = cluster.placements.get(group).and_then(|placement| placement.shard_of(ingress));
    decided.or_else(|| joined_shards(ingress, group).last())
}

/// Whether the Ingress has joined a group with several shards since its members were last placed.
pub(super) fn awaits_placement(ingress: &Meta, id: &StackId, cluster: &Cluster) -> bool {
    id.shard()
        .is_some_and(|(group, _)| cluster.placements.contains_key(group) && shard_of(ingress, group, cluster).is_none())
}

/// The further shards on which an Ingress may be although it has no finalizer that says so: those that have bindings.
pub fn lost_shards(ingress: &Ingress, group: &str, cluster: &Cluster) -> Vec<u8> {
    if ingress.status.load_balancer.ingress.is_empty() || joined_shards(&ingress.meta, group).next().is_some() {
        return Vec::new();
    }
    let has_bindings = |shard: &u8| cluster.bindings_labelled_for(&StackId::of_shard(group, *shard)).next().is_some();
    (2..=limits::SHARDS).filter(has_bindings).collect()
}

/// A quick look, which rules out the groups that have never had to do with a second load balancer.
pub fn may_overflow(group: &str, cluster: &Cluster) -> bool {
    let states_it = |meta: &Meta| meta.annotations.contains_key(own::MAX_LOAD_BALANCERS.name());
    let is_involved = |ingress: &Ingress| {
        states_it(&ingress.meta)
            || joined_shards(&ingress.meta, group).any(|shard| shard > 1)
            || !lost_shards(ingress, group, cluster).is_empty()
    };
    cluster.placements.contains_key(group)
        || cluster.class_params.iter().any(|params| states_it(&params.meta))
        || cluster.auto_mode_class_params.iter().any(|params| states_it(&params.meta))
        || candidates(&StackId::of_group(group), cluster).any(|ingress| is_involved(ingress))
}

/// The value of `aws-lbc/max-load-balancers` for this Ingress. Its class's word counts over its own.
pub fn stated_limit(ingress: &Ingress, cluster: &Cluster, settings: &Settings) -> Reading<u8> {
    let IngressClaim::Ours(class) = claim(ingress, cluster, settings) else { return Reading::Unreadable };
    let key = own::MAX_LOAD_BALANCERS;
    let of_class = class.params_meta.map(|(_, params)| key.peek(&params.annotations));
    of_class.filter(|reading| !reading.is_absent()).unwrap_or_else(|| key.peek(&ingress.meta.annotations))
}

/// In the order of their rules.
pub fn group_members<'a>(group: &str, cluster: &'a Cluster, settings: &Settings) -> Vec<GroupMember<'a>> {
    let ingresses = candidates(&StackId::of_group(group), cluster).map(Arc::as_ref);
    let mut members: Vec<GroupMember> = ingresses
        .filter_map(|ingress| {
            let member = membership::member_of_group(ingress, group, cluster, settings)?;
            Some(GroupMember { ingress, member, shard: shard_of(&ingress.meta, group, cluster) })
        })
        .collect();
    members.sort_by_cached_key(|one| membership::rank(&one.ingress.meta));
    members
}

/// Adds the members that are on the group's other shards. A shard without residents has none, and so is torn down.
pub fn with_remote_members(mut membership: Membership, cluster: &Cluster, settings: &Settings) -> Membership {
    let Some((group, _)) = membership.id.shard() else { return membership };
    if membership.members.is_empty() || !may_overflow(group, cluster) {
        return membership;
    }
    let placed = group_members(group, cluster, settings).into_iter().filter(|one| one.shard.is_some());
    membership.add_remote(placed.map(|one| one.member));
    sort_members(&mut membership, cluster);
    membership
}

pub fn sort_members(membership: &mut Membership, cluster: &Cluster) {
    if membership.remote.is_empty() {
        return;
    }
    membership.members.sort_by_cached_key(|Member { object, .. }| {
        cluster.ingresses.get(&object.namespace, &object.name).map(|ingress| membership::rank(&ingress.meta))
    });
}
