//! One target group for the members that pack, and have the same backend with the same settings.
//!
//! The stack has a group for each of them, and all of those are paired with one live group. That keeps the name and the
//! resource tag of one member, so that switching packing on needs no new group. A further tag tells its settings.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::Tags;

use crate::diagnostic::ObjectRef;
use crate::model::TargetGroup;
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::state::memory::member_key;
use crate::plan::step::Stage;
use crate::plan::{Memory, Observed, Step, Write};

/// Holds the [`TargetGroup::share_key`] of a group that several members may use.
pub(crate) const SHARED_TAG: &str = "aws-lbc/shared";

type Live<'a> = &'a lbc_aws_types::TargetGroup;

pub(crate) fn share_key_of<'a>(observed: &'a Observed, arn: &str) -> Option<&'a String> {
    observed.tags.get(arn)?.get(SHARED_TAG)
}

/// The key that a group is to be shared under, if its member packs.
fn wanted_key<'a>(round: &Round<'_>, wanted: &'a TargetGroup) -> Option<&'a String> {
    wanted.share_key.as_ref().filter(|_| round.stack.packing.contains(&wanted.owner))
}

/// Whether a live group is one that members of this namespace share. Anybody can state tags, but not a resource tag.
pub(crate) fn is_shared_in(round: &Round<'_>, arn: &str, namespace: &str) -> bool {
    let resource = round.observed.resource_of(&round.stack.id, arn).and_then(|resource| resource.split_once('/'));
    share_key_of(round.observed, arn).is_some() && resource.is_some_and(|(own, _)| own == namespace)
}

/// Wanted groups that are one in AWS.
pub(crate) struct SharedGroup<'a> {
    /// The first is planned for all.
    pub wanted: Vec<&'a TargetGroup>,
    pub live: Option<Live<'a>>,
}

/// `choose` picks the live group that can become a wanted one.
pub(crate) fn pair<'a>(
    round: &Round<'a>,
    memory: &Memory,
    by_resource: &BTreeMap<&str, Vec<Live<'a>>>,
    choose: impl Fn(&TargetGroup, &[Live<'a>]) -> Option<Live<'a>>,
) -> Vec<SharedGroup<'a>> {
    let mut by_key = BTreeMap::<&String, SharedGroup>::new();
    for wanted in &round.stack.target_groups {
        let Some(key) = wanted_key(round, wanted) else { continue };
        by_key.entry(key).or_insert(SharedGroup { wanted: Vec::new(), live: None }).wanted.push(wanted);
    }
    let mut taken = BTreeSet::new();
    for (key, group) in &mut by_key {
        let first = group.wanted[0];
        let has_the_key = |live: &Live<'_>| {
            share_key_of(round.observed, &live.arn) == Some(*key)
                && is_shared_in(round, &live.arn, &first.owner.namespace)
        };
        group.live = choose(first, &round.observed.target_groups.iter().filter(has_the_key).collect::<Vec<_>>());
        taken.extend(group.live.map(|live| &live.arn));
    }
    // The others take over a group of one of their members, if its settings may change.
    for group in by_key.values_mut().filter(|group| group.live.is_none()) {
        let members: Vec<&ObjectRef> = group.wanted.iter().map(|wanted| &wanted.owner).collect();
        let own = group.wanted.iter().filter_map(|wanted| by_resource.get(&*wanted.resource)).flatten().copied();
        let is_free =
            |live: &Live<'_>| !taken.contains(&live.arn) && !serves_others(round, memory, &live.arn, &members);
        group.live = choose(group.wanted[0], &own.filter(is_free).collect::<Vec<_>>());
        taken.extend(group.live.map(|live| &live.arn));
    }
    for group in by_key.values_mut() {
        let resource = group.live.and_then(|live| round.observed.resource_of(&round.stack.id, &live.arn));
        let named = group.wanted.iter().position(|wanted| Some(&*wanted.resource) == resource);
        group.wanted.swap(0, named.unwrap_or(0));
    }
    by_key.into_values().collect()
}

/// Whether a member that does not pack may have a live group, which others may still be using.
pub(crate) fn may_keep(round: &Round<'_>, memory: &Memory, wanted: &TargetGroup, live: Live<'_>) -> bool {
    share_key_of(round.observed, &live.arn) == wanted.share_key.as_ref()
        || !serves_others(round, memory, &live.arn, &[&wanted.owner])
}

/// Whether a shared group has requests of other members than these.
fn serves_others(round: &Round<'_>, memory: &Memory, group_arn: &String, members: &[&ObjectRef]) -> bool {
    if share_key_of(round.observed, group_arn).is_none() {
        return false;
    }
    let members: BTreeSet<String> = members.iter().copied().map(member_key).collect();
    let routes = round.observed.listeners().flat_map(|live| live.routes());
    let mut using = routes.filter(|(_, route)| route.actions.serving_target_groups().any(|arn| arn == group_arn));
    using.any(|(arn, route)| match memory.route_owners(arn, route) {
        Some(owners) => owners.iter().any(|one| !members.contains(one) && round.member_places.contains_key(one)),
        None => round.is_for_the_held(None, &[group_arn]),
    })
}

/// Adds the tag to those of a new group, if it is shared.
pub(super) fn mark(round: &Round<'_>, wanted: &TargetGroup, tags: &mut Tags) {
    tags.remove(SHARED_TAG);
    tags.extend(wanted_key(round, wanted).map(|key| (SHARED_TAG.to_owned(), key.clone())));
}

/// The tag comes before a second member's requests do, and goes after them.
pub(super) fn keep_mark(round: &Round<'_>, draft: &mut Draft<'_>, wanted: &TargetGroup, live: Live<'_>) {
    let id = live.arn.clone();
    let subject = || format!("target group {}", live.spec.name);
    let owners = round.pairs.owners_of(wanted);
    match (wanted_key(round, wanted), share_key_of(round.observed, &live.arn)) {
        (Some(key), found) if found != Some(key) => {
            let write = Write::Tag { id, tags: [(SHARED_TAG.to_owned(), key.clone())].into() };
            let cause = "share it among the Ingresses with these settings";
            draft.step(Step::new(write, subject(), cause).of(owners).at(Stage::Prepare));
        }
        (None, Some(_)) if !serves_others(round, &draft.memory, &live.arn, &[&wanted.owner]) => {
            let write = Write::Untag { id, keys: vec![SHARED_TAG.into()] };
            draft.step(Step::new(write, subject(), "it is no longer shared").of(owners));
        }
        _ => {}
    }
}

/// The resource tag that a live group is to have. A shared one stays named after a member that is held.
pub(super) fn resource_for<'a>(round: &Round<'a>, wanted: &'a TargetGroup, live: Live<'_>) -> &'a str {
    let stack = round.stack;
    let is_a_held_members = |resource: &&str| {
        *resource != wanted.resource && stack.held.iter().any(|one| stack.ownership.may_use_target_group(one, resource))
    };
    round.observed.resource_of(&stack.id, &live.arn).filter(is_a_held_members).unwrap_or(&wanted.resource)
}
