//! What a rollback means on a packed listener. A write there may carry several members' parts, and a part may change
//! its rule, so each round compares the parts with those that the run began with.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::{Condition, RuleSpec};

use crate::model::Stack;
use crate::plan::canonical::canonical_conditions;
use crate::plan::listener::handover::is_temporary;
use crate::plan::{Memory, Observed, ObservedListener, packing};

/// A listener's parts by their conditions, each with its member if that is on record.
type Parts = BTreeMap<Vec<Condition>, Vec<(Option<String>, RuleSpec)>>;

/// The results go by the ARNs that the parts have in this round.
#[derive(Debug, Default)]
pub(super) struct PackedRollback {
    /// By the listener's ARN.
    before: BTreeMap<String, Parts>,
    /// As the memory names them.
    pub taken_back: BTreeSet<String>,
    pub created: BTreeSet<String>,
    pub to_delete: BTreeSet<String>,
    pub to_restore: BTreeMap<String, RuleSpec>,
}

impl PackedRollback {
    pub fn follow(&mut self, stack: &Stack, observed: &Observed, memory: &Memory) {
        self.created.clear();
        self.to_delete.clear();
        self.to_restore.clear();
        for live in observed.listeners() {
            let mut wanted = stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
            let wanted = wanted.find(|one| one.spec.port == live.listener.spec.port);
            if !self.before.contains_key(&live.listener.arn) && packing::applies(stack, memory, wanted, Some(live)) {
                self.before.insert(live.listener.arn.clone(), parts_of(live, memory));
            }
        }
        let going_back = self.those_that_can_go_back(observed, memory);
        for live in observed.listeners() {
            let Some(before) = self.before.get(&live.listener.arn) else { continue };
            for rule in &live.rules {
                let owner = owner_of(memory, &rule.arn).filter(|owner| going_back.contains(owner));
                let Some(alike) = before.get(&canonical_conditions(&rule.spec.conditions)) else {
                    self.created.insert(rule.arn.clone());
                    self.to_delete.extend(owner.map(|_| rule.arn.clone()));
                    continue;
                };
                let own: Vec<&RuleSpec> =
                    alike.iter().filter(|(was, _)| owner.is_some() && *was == owner).map(|(_, spec)| spec).collect();
                // Authentication is never taken back.
                if let [old] = own[..]
                    && old.actions.auth == rule.spec.actions.auth
                {
                    let conditions = rule.spec.conditions.clone();
                    self.to_restore.insert(rule.arn.clone(), RuleSpec { conditions, ..old.clone() });
                }
            }
        }
    }

    /// A member that has lost an old part cannot, since its new ones may have those requests now.
    fn those_that_can_go_back(&self, observed: &Observed, memory: &Memory) -> BTreeSet<String> {
        let mut members = self.taken_back.clone();
        for live in observed.listeners().filter(|_| !self.taken_back.is_empty()) {
            let Some(before) = self.before.get(&live.listener.arn) else { continue };
            let now = parts_of(live, memory);
            let lost = before.iter().filter(|(conditions, _)| !now.contains_key(*conditions));
            for (owner, _) in lost.flat_map(|(_, parts)| parts) {
                members.retain(|member| owner.as_ref().is_some_and(|owner| owner != member));
            }
        }
        members
    }
}

fn owner_of(memory: &Memory, arn: &str) -> Option<String> {
    memory.owners(arn)?.first().cloned()
}

fn parts_of(live: &ObservedListener, memory: &Memory) -> Parts {
    let mut parts = Parts::new();
    for rule in live.rules.iter().filter(|rule| !is_temporary(&rule.spec)) {
        let alike = parts.entry(canonical_conditions(&rule.spec.conditions)).or_default();
        alike.push((owner_of(memory, &rule.arn), rule.spec.clone()));
    }
    parts
}
