//! The part of a pass that claims security group rules.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use lbc_aws::{Error, Source};
use lbc_core::binding::{Endpoints, NeededRules};

use super::network::Setback;
use super::pass::{Pass, Progress};
use super::report::Failure;

impl Pass<'_> {
    pub(super) fn put_off(&mut self, setback: Setback) {
        match setback {
            Setback::Busy => self.again_in(Duration::from_secs(1)),
            Setback::Failed(error) => self.failures.push(Failure::Rules(error)),
            Setback::Unlisted(error) => self.failures.push(Failure::Neighbours(error)),
        }
    }

    /// Settles these sources, and those that earlier attempts left undone.
    async fn settle(&mut self, sources: BTreeSet<Source>) -> Result<BTreeMap<String, Error>, Setback> {
        let unsettled = self.memory.unsettled.get_or_insert_with(|| self.binding.sources());
        unsettled.extend(sources);
        let errors = self.shared.network.settle(unsettled, false).await?;
        if errors.is_empty() {
            unsettled.clear();
        }
        Ok(errors)
    }

    /// Adds the rules for `endpoints` to those that the binding's old targets may still need.
    pub(super) async fn grant_rules(&mut self, endpoints: &Endpoints) -> Option<NeededRules> {
        let network = &self.shared.network;
        let mut needs = network.needs(&self.binding, endpoints).await.map_err(|setback| self.put_off(setback)).ok()?;
        self.diagnostics.extend(needs.diagnostics.iter().cloned());
        needs.diagnostics.retain(|diagnostic| diagnostic.is_error());
        let affected = network.state().pool.widen(&self.binding.key(), &needs.rules);
        // A failure is reported by the second attempt.
        let _ = self.settle(affected).await;
        Some(needs)
    }

    /// Gives up the rules of the targets that have left, and says whether the others have theirs.
    pub(super) async fn settle_rules(&mut self, needs: Option<NeededRules>, old_targets_remain: bool) -> Progress {
        let Some(needs) = needs else { return Progress::Blocked };
        let network = &self.shared.network;
        let settings = &self.shared.context.settings;
        let key = self.binding.key();
        let mut affected = BTreeSet::new();
        // Old rules go only once the new ones are there.
        if needs.is_complete() && needs.rules.iter().all(|need| network.state().admits(need)) {
            let now = Instant::now();
            let state = &mut network.state();
            affected = state.restrict(&key, &self.binding.sources());
            if needs.unplaced.is_empty() && !old_targets_remain {
                affected.extend(state.pool.narrow(&key, &needs.rules, now, now + settings.handover_delay));
                if let Some(expiry) = state.pool.next_expiry(&key) {
                    self.again_in(expiry - now);
                }
            }
        } else if needs.is_complete() {
            // If the attempt below succeeds, the old rules are due.
            self.again_in(Duration::from_secs(1));
        }
        let Ok(errors) = self.settle(affected).await.map_err(|setback| self.put_off(setback)) else {
            return Progress::Blocked;
        };
        let unmet: BTreeSet<_> = needs.rules.iter().filter(|need| !network.state().admits(need)).collect();
        // Another binding's trouble with the same source is retried here too, but is not this one's fault.
        for (group, error) in errors {
            let blocks = unmet.iter().any(|need| need.group == group);
            self.failures.push(if blocks { Failure::Grant(group, error) } else { Failure::Tidy(group, error) });
        }
        if !unmet.is_empty() || !needs.unplaced.is_empty() || !needs.untagged.is_empty() {
            self.memory.unsettled.get_or_insert_default().extend(self.binding.sources());
            self.again_in(settings.targetgroupbinding_requeue_duration);
        }
        if !unmet.is_empty() || !needs.is_complete() {
            return Progress::Blocked;
        }
        if needs.unplaced.is_empty() { Progress::Complete } else { Progress::Serving }
    }
}
