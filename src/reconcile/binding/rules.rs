//! The part of a pass that claims security group rules.

use std::collections::BTreeSet;
use std::time::Instant;

use lbc_aws::Source;

use super::pass::{Pass, Progress};
use super::report::Failure;
use crate::binding::{Endpoints, Needs};

/// A binding's needs, after the first attempt to meet them.
pub struct Claim {
    needs: Needs,
    /// The sources that are not known to be in order yet.
    unsettled: BTreeSet<Source>,
}

impl Pass<'_> {
    /// Adds the rules for `endpoints` to those that the binding's old targets may still need.
    pub(super) async fn grant_rules(&mut self, endpoints: &Endpoints) -> Option<Claim> {
        let (network, listed) = (&self.shared.network, self.binding.sources());
        let was_settled = std::mem::take(&mut self.memory.rules_settled);
        let needs = network.needs(&self.binding, endpoints).await;
        let mut needs = needs.map_err(|error| self.failures.push(Failure::Rules(error))).ok()?;
        self.diagnostics.extend(needs.diagnostics.iter().cloned());
        needs.diagnostics.retain(|diagnostic| diagnostic.is_error());
        let mut unsettled = network.state().pool.widen(&self.binding.key(), &needs.rules, &listed);
        if !was_settled {
            unsettled.extend(listed);
        }
        // A failure is reported by the second attempt, which may have made room.
        if network.settle(&unsettled, false).await.is_ok_and(|errors| errors.is_empty()) {
            unsettled.clear();
        }
        Some(Claim { needs, unsettled })
    }

    /// Gives up the rules of the targets that have left, and says whether the others have theirs.
    pub(super) async fn settle_rules(&mut self, claim: Option<Claim>, old_targets_remain: bool) -> Progress {
        let Some(Claim { needs, mut unsettled }) = claim else { return Progress::Blocked };
        let (network, settings, key) = (&self.shared.network, &self.shared.context.settings, self.binding.key());
        if needs.is_complete() && needs.unplaced.is_empty() && !old_targets_remain {
            let (now, pool) = (Instant::now(), &mut network.state().pool);
            unsettled.extend(pool.narrow(&key, &needs.rules, now, now + settings.handover_delay));
            if let Some(expiry) = pool.next_expiry(&key) {
                self.again_in(expiry - now);
            }
        }
        let errors = match network.settle(&unsettled, false).await {
            Ok(errors) => errors,
            Err(error) => {
                self.failures.push(Failure::Rules(error));
                return Progress::Blocked;
            }
        };
        self.memory.rules_settled = errors.is_empty();
        let unmet: BTreeSet<_> = needs.rules.iter().filter(|need| !network.state().admits(need)).collect();
        // Another binding's trouble with the same source is retried here too, but is not this one's fault.
        for (group, error) in errors {
            let blocks = unmet.iter().any(|need| need.group == group);
            self.failures.push(if blocks { Failure::Grant(group, error) } else { Failure::Tidy(group, error) });
        }
        if !unmet.is_empty() || !needs.unplaced.is_empty() {
            self.memory.rules_settled = false;
            self.again_in(settings.targetgroupbinding_requeue_duration);
        }
        if !unmet.is_empty() || !needs.is_complete() {
            return Progress::Blocked;
        }
        if needs.unplaced.is_empty() { Progress::Complete } else { Progress::Serving }
    }
}
