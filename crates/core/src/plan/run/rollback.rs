//! Takes a run's writes to a member's routes back, when AWS refuses the rest of that member's change.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::{Actions, RuleSpec};

use super::packed_rollback::PackedRollback;
use crate::diagnostic::ObjectRef;
use crate::model::Stack;
use crate::plan::canonical::without_secret;
use crate::plan::listener::handover::is_temporary;
use crate::plan::state::memory::member_key;
use crate::plan::{Memory, Observed, Reply, StackState, Step, Write};

/// Routes go by the ARN of their rule or listener.
#[derive(Debug, Default)]
pub(crate) struct Rollback {
    created: BTreeSet<String>,
    /// With their member, and what they were before.
    modified: BTreeMap<String, (ObjectRef, RuleSpec)>,
    to_delete: BTreeSet<String>,
    to_restore: BTreeMap<String, RuleSpec>,
    /// The members that have lost an old rule, as the memory names them. Their new rules may have its requests now.
    committed: BTreeSet<String>,
    /// A rule has gone that may have been anybody's.
    are_all_committed: bool,
    packed: PackedRollback,
}

impl Rollback {
    /// `state` is from before the write.
    pub(super) fn record(&mut self, step: &Step, reply: &Reply, state: &StackState) {
        match (&step.write, reply) {
            _ if step.record.is_some() => {}
            (Write::DeleteRule { arn }, _) => self.record_deletion(arn, state),
            (Write::CreateRule { .. }, Reply::Created(arn)) => {
                self.created.insert(arn.clone());
            }
            (Write::ModifyRule { arn, spec, .. }, _) => {
                let mut rules = state.observed.listeners().flat_map(|live| &live.rules);
                if let Some(rule) = rules.find(|rule| rule.arn == *arn) {
                    self.record_change(step, arn, rule.spec.clone(), &spec.actions, state.memory.owners(arn));
                }
            }
            (Write::ModifyListener { arn, spec }, _) => {
                let mut listeners = state.observed.listeners().map(|live| &live.listener);
                if let Some(old) = listeners.find(|old| old.arn == *arn && old.spec.protocol == spec.protocol) {
                    let actions = old.spec.default_actions.clone();
                    let before = RuleSpec { conditions: Vec::new(), transforms: Vec::new(), actions };
                    self.record_change(step, arn, before, &spec.default_actions, state.memory.default_owner(arn));
                }
            }
            _ => {}
        }
    }

    fn record_deletion(&mut self, arn: &str, state: &StackState) {
        let mut rules = state.observed.listeners().flat_map(|live| &live.rules);
        if self.is_new(arn) || rules.any(|rule| rule.arn == arn && is_temporary(&rule.spec)) {
            return;
        }
        match state.memory.owners(arn) {
            Some(owners) => self.committed.extend(owners.iter().cloned()),
            None => self.are_all_committed = true,
        }
    }

    fn record_change(
        &mut self,
        step: &Step,
        arn: &str,
        before: RuleSpec,
        new: &Actions,
        owners: Option<&BTreeSet<String>>,
    ) {
        let [owner] = &step.owners[..] else { return };
        // Authentication is never taken back, and AWS does not return the secret that restoring it would take.
        let has_the_same_auth = before.actions.auth == without_secret(new.clone()).auth;
        if has_the_same_auth && owners.is_some_and(|owners| owners.contains(&member_key(owner))) {
            self.modified.entry(arn.into()).or_insert_with(|| (owner.clone(), before));
        }
    }

    pub(super) fn take_back(&mut self, members: &BTreeSet<ObjectRef>, memory: &Memory) {
        let can_go_back = |key: &String| !self.are_all_committed && !self.committed.contains(key);
        let keys: BTreeSet<String> = members.iter().map(member_key).filter(can_go_back).collect();
        let is_theirs = |arn: &&String| memory.owners(arn).is_some_and(|owners| !owners.is_disjoint(&keys));
        self.to_delete.extend(self.created.iter().filter(is_theirs).cloned());
        let modified = self.modified.iter().filter(|(_, (owner, _))| keys.contains(&member_key(owner)));
        self.to_restore.extend(modified.map(|(arn, (_, before))| (arn.clone(), before.clone())));
        self.packed.taken_back.extend(keys);
    }

    /// `observed` is unpacked.
    pub(super) fn follow_packed_listeners(&mut self, stack: &Stack, observed: &Observed, memory: &Memory) {
        self.packed.follow(stack, observed, memory);
    }

    pub(super) fn has_begun(&self) -> bool {
        let packed = &self.packed;
        let deletes = !self.to_delete.is_empty() || !packed.to_delete.is_empty();
        deletes || !self.to_restore.is_empty() || !packed.to_restore.is_empty()
    }

    pub(crate) fn is_new(&self, arn: &str) -> bool {
        self.created.contains(arn) || self.packed.created.contains(arn)
    }

    pub(crate) fn deletes(&self, arn: &str) -> bool {
        self.to_delete.contains(arn) || self.packed.to_delete.contains(arn)
    }

    pub(crate) fn restores(&self, arn: &str) -> Option<&RuleSpec> {
        self.to_restore.get(arn).or_else(|| self.packed.to_restore.get(arn))
    }
}
