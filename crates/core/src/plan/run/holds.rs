//! The members that a run holds, and the rebuilds that this takes.

use std::collections::{BTreeMap, BTreeSet};

use super::Run;
use crate::diagnostic::ObjectRef;
use crate::model::Stack;
use crate::plan::quota::Quotas;
use crate::plan::quota::admission::Misfit;

#[derive(Default)]
pub(super) struct Holds {
    /// Held until the run ends.
    refused: BTreeSet<ObjectRef>,
    /// Held until there may be room: when another member is refused, or a limit turns out to be different.
    pub over_quota: BTreeMap<ObjectRef, Misfit>,
    /// What to go back to then.
    admission: Option<Admission>,
    /// Whom the stack was last built without.
    built_without: BTreeSet<ObjectRef>,
}

/// How things stood when the first member was found not to fit.
struct Admission {
    stack: Stack,
    quotas: Quotas,
    refused: usize,
    built_without: BTreeSet<ObjectRef>,
}

impl Run<'_> {
    pub(super) fn hold(&mut self, members: BTreeSet<ObjectRef>, roll_back: bool) {
        self.stack.hold_each(&members);
        if roll_back {
            self.failures.rollback.take_back(&members, &self.state.memory);
        }
        self.holds.refused.extend(members);
    }

    pub(super) fn hold_over_quota(&mut self, excess: BTreeMap<ObjectRef, Misfit>) {
        let holds = &mut self.holds;
        holds.admission.get_or_insert_with(|| Admission {
            stack: self.stack.clone(),
            quotas: self.state.progress.quotas.clone(),
            refused: holds.refused.len(),
            built_without: holds.built_without.clone(),
        });
        let members = excess.keys().cloned().collect();
        self.stack.hold_each(&members);
        self.failures.rollback.take_back(&members, &self.state.memory);
        holds.over_quota.extend(excess);
    }

    pub(super) fn reconsider_who_fits(&mut self) {
        let quotas = &mut self.state.progress.quotas;
        quotas.drop_disproved(&self.state.observed);
        let holds = &mut self.holds;
        let is_outdated = |then: &mut Admission| then.quotas != *quotas || then.refused != holds.refused.len();
        if let Some(then) = holds.admission.take_if(is_outdated) {
            holds.over_quota.clear();
            holds.built_without = then.built_without;
            self.stack = then.stack;
            self.stack.hold_each(&holds.refused);
        }
    }

    /// Who the first round would hold for lack of room.
    pub(crate) fn misfits(mut self) -> BTreeMap<ObjectRef, Misfit> {
        self.reconsider_who_fits();
        self.plan().over_quota
    }

    pub(super) fn report_over_quota(&mut self) {
        let quotas = &self.state.progress.quotas;
        // A run that ends early may not have got to its probe.
        let certain = self.holds.over_quota.iter().filter(|(_, excess)| quotas.confirmed(excess.quota).is_some());
        for (member, excess) in certain {
            self.outcome.diagnostics.insert(excess.on(member));
            self.outcome.failed = true;
        }
    }

    /// The members to build a shared stack again without, if it was not last built without just those.
    pub(super) fn rebuild_due(&mut self) -> Option<BTreeSet<ObjectRef>> {
        let holds = &mut self.holds;
        let held: BTreeSet<ObjectRef> = holds.refused.iter().chain(holds.over_quota.keys()).cloned().collect();
        let is_shared = self.stack.ownership.owner.is_none() && !self.stack.balancers.is_empty();
        if !is_shared || held == holds.built_without {
            return None;
        }
        holds.built_without.clone_from(&held);
        Some(held)
    }

    /// Goes on with the answer to a [`super::Task::Rebuild`]. Without one, the shared settings stay as they were built.
    pub fn rebuilt(&mut self, mut stack: Stack) {
        stack.hold_each(&(&self.stack.held - &stack.held));
        self.stack = stack;
    }
}
