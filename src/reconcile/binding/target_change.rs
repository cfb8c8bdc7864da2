//! What one pass does to a binding's targets, and what the rest of the pass learns from it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use lbc_core::binding::gates::GateCondition;
use lbc_core::binding::{Endpoints, Health, Leftover, Leftovers, Registered, TargetDiff, TargetId};

use super::context::Pass;
use super::target_group::BoundTargetGroup;
use super::target_list::TargetList;
use crate::reconcile::readiness::TargetSummary;

pub struct TargetChange {
    pub diff: TargetDiff,
    /// The reading that the diff rests on, if this pass made one.
    pub health: Option<Health>,
    /// The targets that this pass has registered.
    pub added: BTreeSet<TargetId>,
    /// The unwanted targets that could go on answering.
    pub leftovers: Leftovers,
    pub before: Registered,
    pub list: Option<TargetList>,
    pub removal_failed: bool,
}

impl TargetChange {
    pub fn has_registered(&self) -> bool {
        !self.added.is_empty()
    }

    /// Takes the reading out, of which the rest of the pass has no need.
    pub fn take_summary(&mut self, endpoints: Arc<Endpoints>) -> TargetSummary {
        TargetSummary {
            endpoints,
            reading: self.health.take(),
            was_empty: self.before.is_empty(),
            has_registered: self.has_registered(),
            is_blocked: false,
        }
    }

    /// How many targets the target group has once the change is made, as far as it succeeded.
    pub fn registered(&self) -> usize {
        let stays = |target: &&TargetId| self.removal_failed || !self.diff.remove.contains(target);
        self.before.keys().filter(stays).count() + self.added.len()
    }

    pub fn old_targets_remain(&self) -> bool {
        self.removal_failed || self.held().any(|(_, leftover)| !leftover.foreign)
    }

    pub fn held(&self) -> impl Iterator<Item = (&TargetId, &Leftover)> {
        self.leftovers.iter().filter(|(target, _)| self.diff.held.contains(target))
    }

    /// The value of [`lbc_core::binding::checkpoint::FOREIGN`].
    pub fn foreign_list(&self) -> Option<String> {
        let foreign = self.held().filter(|(_, leftover)| leftover.foreign).map(|(target, _)| target.to_string());
        Some(foreign.collect::<Vec<_>>().join(",")).filter(|list| !list.is_empty())
    }

    /// All that needs security group rules.
    pub fn with_held<'a>(&self, wanted: &'a Endpoints) -> Cow<'a, Endpoints> {
        let mut all = Cow::Borrowed(wanted);
        for (target, leftover) in self.held().filter(|(_, leftover)| !leftover.foreign) {
            if let Some(endpoint) = &leftover.endpoint {
                all.to_mut().targets.insert(target.clone(), endpoint.clone());
            }
        }
        all
    }

    /// `None` if this pass has learnt nothing of the target.
    pub fn gate_condition(&self, target: &TargetId) -> Option<GateCondition<'_>> {
        if self.added.contains(target) {
            return Some(GateCondition::REGISTERING);
        }
        if let Some(health) = self.health.as_ref().and_then(|health| health.targets.get(target)) {
            return Some(GateCondition::of(health));
        }
        let is_missing = self.diff.add.contains(target) || self.diff.left_out.contains(target);
        is_missing.then_some(GateCondition::NOT_REGISTERED)
    }

    /// Targets that could go on answering leave at once if no rule uses their group. Since that was read, the pass may
    /// have waited long for the API server, and a handover may have given them traffic.
    pub async fn confirm_unused(&mut self, pass: &mut Pass<'_>, target_group: &BoundTargetGroup) {
        let Some(health) = &self.health else { return };
        let is_unused = |target: &&TargetId| self.diff.remove.contains(target) && health.is_unused(target);
        let mut doubtful: Vec<TargetId> = self.leftovers.keys().filter(is_unused).cloned().collect();
        if doubtful.is_empty() {
            return;
        }
        match target_group.health(pass).await {
            Ok(health) => doubtful.retain(|target| health.targets.contains_key(target) && !health.is_unused(target)),
            Err(failure) => pass.report.failures.push(failure),
        }
        if !doubtful.is_empty() {
            self.diff.keep(doubtful);
            pass.report.again_in(Duration::from_secs(1));
        }
    }
}
