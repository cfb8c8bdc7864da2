//! The part of a pass that claims security group rules for one binding.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use lbc_aws::{Error, Source};
use lbc_core::binding::{Endpoints, NeededRules};

use super::RulesError;
use crate::reconcile::binding::context::Pass;
use crate::reconcile::binding::failure::BindingFailure;
use crate::reconcile::binding::pass::Convergence;

#[derive(Default)]
pub struct RuleClaim {
    /// The sources whose rules are not known to be in order. `None` stands for all that the binding lists.
    unsettled: Option<BTreeSet<Source>>,
}

impl RuleClaim {
    /// Adds the rules for `endpoints` to those that the binding's old targets may still need.
    pub async fn grant(&mut self, pass: &mut Pass<'_>, endpoints: &Endpoints) -> Option<NeededRules> {
        let rules = &pass.context.rules;
        let mut needs = match rules.needs(&pass.binding, endpoints).await {
            Ok(needs) => needs,
            Err(error) => {
                put_off(pass, error);
                return None;
            }
        };
        pass.report.diagnostics.extend(needs.diagnostics.iter().cloned());
        needs.diagnostics.retain(|diagnostic| diagnostic.is_error());
        let affected = rules.widen(&pass.binding.key(), &needs);
        // A failure is reported by the second attempt.
        let _ = self.settle_sources(pass, affected).await;
        Some(needs)
    }

    /// Gives up the rules of the targets that have left, and says whether the others have theirs.
    pub async fn settle(
        &mut self,
        pass: &mut Pass<'_>,
        needs: Option<NeededRules>,
        old_targets_remain: bool,
    ) -> Convergence {
        let Some(needs) = needs else { return Convergence::Blocked };
        let rules = &pass.context.rules;
        let key = pass.binding.key();
        let mut affected = BTreeSet::new();
        // Old rules go only once the new ones are there.
        if needs.is_complete() && needs.rules.iter().all(|need| rules.admits(need)) {
            affected = rules.restrict(&key, &pass.binding.sources());
            if needs.unplaced.is_empty() && !old_targets_remain {
                affected.extend(rules.narrow(&key, &needs));
                if let Some(expiry) = rules.next_expiry(&key) {
                    pass.report.again_in(expiry.saturating_duration_since(pass.now()));
                }
            }
        } else if needs.is_complete() {
            // If the attempt below succeeds, the old rules are due.
            pass.report.again_in(Duration::from_secs(1));
        }
        let errors = match self.settle_sources(pass, affected).await {
            Ok(errors) => errors,
            Err(error) => {
                put_off(pass, error);
                return Convergence::Blocked;
            }
        };
        let unmet: BTreeSet<_> = needs.rules.iter().filter(|need| !rules.admits(need)).collect();
        // Another binding's trouble with the same source is retried here too, but is not this one's fault.
        for (group, error) in errors {
            let blocks = unmet.iter().any(|need| need.group == group);
            let failure = if blocks { BindingFailure::Grant(group, error) } else { BindingFailure::Tidy(group, error) };
            pass.report.failures.push(failure);
        }
        if !unmet.is_empty() || !needs.unplaced.is_empty() || !needs.untagged.is_empty() {
            self.unsettled.get_or_insert_default().extend(pass.binding.sources());
            pass.report.again_in(pass.settings().targetgroupbinding_requeue_duration);
        }
        if !unmet.is_empty() || !needs.is_complete() {
            return Convergence::Blocked;
        }
        if needs.unplaced.is_empty() { Convergence::Complete } else { Convergence::Serving }
    }

    /// Settles these sources, and those that earlier attempts left undone.
    async fn settle_sources(
        &mut self,
        pass: &Pass<'_>,
        sources: BTreeSet<Source>,
    ) -> Result<BTreeMap<String, Error>, RulesError> {
        let unsettled = self.unsettled.get_or_insert_with(|| pass.binding.sources());
        unsettled.extend(sources);
        let errors = pass.context.rules.settle(unsettled).await?;
        if errors.is_empty() {
            unsettled.clear();
        }
        Ok(errors)
    }
}

/// Gives up the rules of a binding that is being deleted. Returns whether they are gone.
pub async fn release(pass: &mut Pass<'_>) -> bool {
    match pass.context.rules.revoke_for(&pass.binding).await {
        Ok(None) => return true,
        Ok(Some((group, error))) => pass.report.failures.push(BindingFailure::Tidy(group, error)),
        Err(error) => put_off(pass, error),
    }
    false
}

fn put_off(pass: &mut Pass<'_>, error: RulesError) {
    match error {
        RulesError::Busy => pass.report.again_in(Duration::from_secs(1)),
        RulesError::Unread(error) => pass.report.failures.push(BindingFailure::Rules(error)),
        RulesError::Unlisted(error) => pass.report.failures.push(BindingFailure::Neighbours(error)),
    }
}
