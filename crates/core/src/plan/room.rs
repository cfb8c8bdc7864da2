//! Who would fit on a load balancer, asked without planning a change.

use std::collections::BTreeMap;
use std::time::SystemTime;

use lbc_aws_types::Quota;

use super::quota::admission::Misfit;
use super::{AccountQuotas, PlanSettings, Run, StackContext, StackState};
use crate::diagnostic::ObjectRef;
use crate::model::Stack;

impl StackState {
    /// For a dry run, in which a probe would always succeed.
    pub fn know_quotas(&mut self, quotas: &AccountQuotas) {
        self.progress.quotas.know(quotas);
    }

    /// `None` once a load balancer has exceeded the default, until AWS refuses more.
    pub fn believed_limit(&self, quota: Quota) -> Option<usize> {
        self.progress.quotas.believed(quota)
    }

    /// Whether no probe could show that AWS takes more.
    pub(crate) fn is_sure_of(&self, quota: Quota) -> bool {
        self.progress.quotas.confirmed(quota).is_some()
    }

    /// The members that the planner would hold for lack of room. Those that the context has as arriving are judged last.
    pub(crate) fn misfits(
        &mut self,
        stack: Stack,
        context: &StackContext,
        cluster: &str,
    ) -> BTreeMap<ObjectRef, Misfit> {
        if !context.arriving.is_empty() {
            // The planner would read these lists first. Here every wanted certificate counts, which comes to the same.
            let listeners: Vec<String> = self.observed.listeners().map(|live| live.listener.arn.clone()).collect();
            for listener in listeners {
                self.observed.details.certificates.entry(listener).or_default();
            }
        }
        let plan_settings = PlanSettings { cluster: cluster.into(), ..PlanSettings::default() };
        // At the beginning of time, nothing that is known of the quotas has expired.
        Run::new(stack, self, &plan_settings, context, SystemTime::UNIX_EPOCH).misfits()
    }

    /// Quotas are the account's, so what another load balancer has shown of them holds for this one.
    pub(crate) fn learn_quotas_from(&mut self, other: &Self) {
        let mut theirs = other.progress.quotas.clone();
        theirs.drop_disproved(&other.observed);
        self.progress.quotas.learn_from(&theirs);
    }
}
