//! Whose the live rules and target groups are, for the front ends.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::{Condition, RuleSpec};

use super::memory::member_key;
use crate::diagnostic::ObjectRef;
use crate::facts::{Live, LiveRoute, LiveTargetGroup};
use crate::model::Membership;
use crate::plan::StackState;
use crate::plan::packing::{is_part, unpack_recorded, whole_arn};
use crate::plan::target_group::sharing::share_key_of;

impl StackState {
    /// With a rule for each member's part of a packed one, as far as they are on record.
    pub fn unpacked(&self) -> Cow<'_, Self> {
        if !self.memory.has_parts() {
            return Cow::Borrowed(self);
        }
        let mut memory = self.memory.clone();
        let observed = unpack_recorded(&self.observed, &mut memory);
        Cow::Owned(Self { observed, memory, progress: self.progress.clone() })
    }

    /// By the ARN of each packed rule: those of the `members` that are on record for it, each with its conditions.
    pub fn packed_rules(&self, members: &[ObjectRef]) -> BTreeMap<String, Vec<(ObjectRef, Vec<Condition>)>> {
        let unpacked = self.unpacked();
        let members: BTreeMap<String, &ObjectRef> = members.iter().map(|one| (member_key(one), one)).collect();
        let mut rules = BTreeMap::<String, Vec<_>>::new();
        for part in unpacked.observed.listeners().flat_map(|live| &live.rules).filter(|rule| is_part(&rule.arn)) {
            let owners = unpacked.memory.owners(&part.arn).into_iter().flatten().filter_map(|key| members.get(key));
            let parts = owners.map(|owner| ((*owner).clone(), part.spec.conditions.clone()));
            rules.entry(whole_arn(&part.arn).into()).or_default().extend(parts);
        }
        rules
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
            adoption: self.live_adoption(),
            configured: self.memory.configured.clone(),
            grants: self.memory.grants.clone(),
            restrictions: self.memory.restrictions.clone(),
            ..self.observed.live(&membership.id, published, &self.memory)
        }
    }
}
