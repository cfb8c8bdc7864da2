//! Whose the live rules and target groups are, for the front ends.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::{Condition, Rule, RuleSpec};

use super::memory::member_key;
use crate::diagnostic::ObjectRef;
use crate::facts::{Live, LiveProbedGroup, LiveRoute, LiveTargetGroup};
use crate::model::{Membership, StackId};
use crate::plan::listener::handover::is_temporary;
use crate::plan::packing::{unpack_recorded, whole_arn};
use crate::plan::target_group::sharing::share_key_of;
use crate::plan::{ObservedListener, StackState};

/// By the ARN of a rule, or of a listener for its default actions: each member with its conditions. Only a packed rule
/// has several.
pub type RouteOwners = BTreeMap<String, Vec<(ObjectRef, Vec<Condition>)>>;

impl StackState {
    fn probed_groups(&self) -> Vec<LiveProbedGroup> {
        let probed = self.observed.target_groups.iter().filter_map(|group| {
            let stated = self.memory.probe(&group.arn)?.clone();
            Some(LiveProbedGroup { arn: group.arn.clone(), spec: group.spec.clone(), stated })
        });
        probed.collect()
    }

    /// With a rule for each member's part of a packed one, as far as they are on record.
    pub fn unpacked(&self) -> Cow<'_, Self> {
        if !self.memory.has_parts() {
            return Cow::Borrowed(self);
        }
        let mut memory = self.memory.clone();
        let observed = unpack_recorded(&self.observed, &mut memory);
        Cow::Owned(Self { observed, memory, progress: self.progress.clone() })
    }

    /// Those of the `members` that are on record for the live routes.
    pub fn route_owners<'a>(&self, members: impl IntoIterator<Item = &'a ObjectRef>) -> RouteOwners {
        let unpacked = self.unpacked();
        let members: BTreeMap<String, &ObjectRef> = members.into_iter().map(|one| (member_key(one), one)).collect();
        let mut routes = RouteOwners::new();
        for (arn, route) in unpacked.observed.listeners().flat_map(ObservedListener::routes) {
            let on_record = unpacked.memory.route_owners(arn, route).into_iter().flatten();
            for owner in on_record.filter_map(|key| members.get(key)) {
                routes.entry(whole_arn(arn).into()).or_default().push(((*owner).clone(), route.conditions.to_vec()));
            }
        }
        routes
    }

    /// The ARNs of the live rules that neither the memory nor their tags, if those have been read, give to the stack.
    pub fn unclaimed_rules(&self, id: &StackId, cluster: &str) -> BTreeSet<String> {
        let is_claimed = |rule: &&Rule| {
            let tags = self.observed.tags.get(&rule.arn);
            is_temporary(&rule.spec)
                || self.memory.owners(&rule.arn).is_some()
                || self.memory.came_with(&rule.arn)
                || tags.is_some_and(|tags| StackId::from_tags(tags, cluster).as_ref() == Some(id))
        };
        let rules = self.observed.listeners().flat_map(|live| &live.rules);
        rules.filter(|rule| !is_claimed(rule)).map(|rule| rule.arn.clone()).collect()
    }

    /// The view that a front end builds against. `published` has the DNS names in the members' status.
    pub fn live(&self, membership: &Membership, published: &BTreeSet<String>) -> Live {
        let objects = membership.objects().chain(membership.routes.values().flatten());
        let objects: BTreeMap<String, &ObjectRef> = objects.map(|object| (member_key(object), object)).collect();
        let on_record = |keys: &BTreeSet<String>| keys.iter().find_map(|key| objects.get(key).copied());

        let ownership = membership.ownership();
        let mut target_group_owners = BTreeMap::new();
        let mut target_group_resources = BTreeMap::new();
        let mut target_groups = Vec::new();
        for group in &self.observed.target_groups {
            let resource = self.observed.resource_of(&membership.id, &group.arn);
            target_group_resources.extend(resource.map(|resource| (group.arn.clone(), resource.to_owned())));
            target_groups.extend(resource.map(|resource| LiveTargetGroup {
                resource: resource.into(),
                share_key: share_key_of(&self.observed, &group.arn).cloned(),
                spec: group.spec.clone(),
            }));
            let by_tag = || ownership.target_group_owner(resource?);
            let owner = self.memory.owners(&group.arn).map_or_else(by_tag, on_record);
            target_group_owners.extend(owner.map(|owner| (group.arn.clone(), owner.clone())));
        }

        let mut routes = Vec::new();
        let unpacked = self.unpacked();
        let Self { observed, memory, .. } = &*unpacked;
        for live in observed.listeners() {
            let listener = &live.listener;
            let actions = listener.spec.default_actions.clone();
            let default = RuleSpec { conditions: Vec::new(), transforms: Vec::new(), actions };
            let rules = live.rules.iter().map(|rule| (&rule.arn, rule.spec.clone(), memory.owners(&rule.arn)));
            for (arn, spec, record) in rules.chain([(&listener.arn, default, memory.default_owner(&listener.arn))]) {
                let by_group = || spec.actions.target_groups().find_map(|group| target_group_owners.get(group));
                let owner = record.map_or_else(by_group, on_record).cloned();
                routes.push(LiveRoute {
                    arn: arn.clone(),
                    port: listener.spec.port,
                    spec,
                    owner,
                    recorded: record.is_some(),
                });
            }
        }
        Live {
            routes,
            target_group_owners,
            target_group_resources,
            target_groups,
            probed_groups: self.probed_groups(),
            adoption: self.live_adoption(),
            configured: self.memory.configured.clone(),
            grants: self.memory.grants.clone(),
            restrictions: self.memory.restrictions.clone(),
            ..self.observed.live(&membership.id, published, &self.memory)
        }
    }
}
