//! Checks, once per sync period and spread over it, that AWS still holds what the passes remember.

use std::collections::BTreeMap;
use std::time::Duration;

use lbc_aws::{Aws, Lane};
use lbc_core::binding::{Binding, BindingKey, Health, some_of};
use lbc_core::diagnostic::Code;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};

use super::context::BindingContext;
use super::controller::BindingStates;
use super::pass::BindingState;
use super::report;
use super::rules::RulesError;
use super::target_group::account_of;
use crate::deploy::READ_LAG;
use crate::reconcile::readiness::ReadinessTracker;
use crate::runtime::{Cache, Context, METRICS, Queue};

/// A target group that no binding has claimed by then may no longer be empty.
const EMPTY_FOR: Duration = Duration::from_secs(30 * 60);

/// The pace for target groups whose health is not known: one every two seconds, with the default period.
const URGENT_STEPS_PER_PERIOD: u32 = 300;

pub struct BindingSweep<'a> {
    context: &'a Context,
    bindings: &'a BindingContext,
    states: &'a BindingStates,
    queue: &'a Queue<BindingKey>,
    readiness: &'a ReadinessTracker,
    /// In the background lane.
    aws: Aws,
}

impl<'a> BindingSweep<'a> {
    pub fn new(
        context: &'a Context,
        bindings: &'a BindingContext,
        states: &'a BindingStates,
        queue: &'a Queue<BindingKey>,
        readiness: &'a ReadinessTracker,
    ) -> Self {
        Self { context, bindings, states, queue, readiness, aws: context.aws.lane(Lane::Background) }
    }

    /// Never returns. `rules_in_doubt` asks for a check of the security group rules ahead of the round's.
    pub async fn run(&self, rules_in_doubt: &Notify) {
        let period = self.context.settings.sync_period.max(Duration::from_secs(1));
        let rounds = async {
            loop {
                self.round(period).await;
            }
        };
        let on_request = async {
            loop {
                rules_in_doubt.notified().await;
                self.verify_rules_or_warn().await;
            }
        };
        tokio::join!(self.after_start(), self.after_interruption(), rounds, on_request);
    }

    fn keys(&self) -> Vec<BindingKey> {
        BindingKey::all(&self.context.caches.read()).collect()
    }

    /// Reads what the first new pod would otherwise wait for; later, revokes what was spared for draining targets.
    async fn after_start(&self) {
        if !self.keys().is_empty() {
            // A pass that needs the ranges asks again, and reports the failure.
            let _ = self.bindings.vpcs.of(&self.context.vpc_id).await;
        }
        sleep_until(self.bindings.rules.cautious_until().into()).await;
        if let Err(error) = self.bindings.rules.repair().await {
            tracing::warn!(%error, "could not remove unused rules of the targets' security groups");
        }
    }

    /// The first read of the security groups may have lagged behind an earlier process's last writes. The rounds are no
    /// cure: they are far apart, and end with the last binding.
    async fn after_interruption(&self) {
        let rules = &self.bindings.rules;
        if !rules.was_interrupted() {
            return;
        }
        sleep(READ_LAG).await;
        if let Err(error) = rules.read_again_and_repair().await {
            tracing::warn!(%error, "could not verify the rules of the targets' security groups");
        }
    }

    async fn round(&self, period: Duration) {
        let start = Instant::now();
        let keys = self.keys();
        let step = period.div_f64(keys.len() as f64 + 1.0);
        // Somebody may be waiting to hear of these, as after a takeover.
        let (urgent, others): (Vec<_>, Vec<_>) = keys.into_iter().partition(|key| self.readiness.lacks_verdict(key));
        let urgent_step = step.min(period / URGENT_STEPS_PER_PERIOD);
        let turns = urgent.into_iter().map(|key| (key, urgent_step)).chain(others.into_iter().map(|key| (key, step)));
        for ((key, step), n) in turns.zip(1..) {
            sleep_until(start + step * n).await;
            self.verify_targets(&key).await;
            self.queue.add_background(key);
        }
        sleep_until(start + period).await;
        self.bindings.hints.expire_new(EMPTY_FOR);
        self.verify_rules_or_warn().await;
    }

    async fn verify_rules_or_warn(&self) {
        if let Err(error) = self.verify_rules().await {
            tracing::warn!(%error, "could not verify the rules of the targets' security groups");
        }
    }

    /// The read may wait long for its turn, so it is made here and not by a worker. It may also overlap a pass,
    /// so a difference only makes the next pass look for itself.
    async fn verify_targets(&self, key: &BindingKey) {
        let Some(binding) = Binding::find(&self.context.caches.read(), key) else { return };
        // A target group that should be empty can have lost nothing, and what somebody put there is all that serves.
        let arn_if_filled =
            |state: &BindingState| (!state.registered()?.is_empty()).then(|| state.target_group_arn().to_owned());
        let Some(arn) = self.states.inspect(key, arn_if_filled) else { return };
        let account = account_of(&self.aws, &binding.spec, &self.context.settings.cluster_name);
        let live = if arn.is_empty() { None } else { account.target_health(&arn).await.map(Health::new).ok() };
        if let Some(live) = &live {
            self.readiness.health_read(&binding, live);
        }
        let agrees = self.states.inspect(key, |state| {
            let live = live?.targets;
            let registered = state.registered()?;
            let has_strangers = !binding.spec.multi_cluster_target_group && live.len() != registered.len();
            Some(registered.keys().all(|target| live.contains_key(target)) && !has_strangers)
        });
        if agrees.is_some() {
            METRICS.set_targets_read(&key.namespace, &key.name);
        }
        if agrees != Some(true) {
            self.states.suspect_drift(key);
        }
    }

    async fn verify_rules(&self) -> Result<(), RulesError> {
        if self.keys().is_empty() {
            METRICS.set_read(Cache::SecurityGroupRules, None);
            return Ok(());
        }
        let rules = &self.bindings.rules;
        let met = rules.met_needs();
        rules.refresh(&self.aws).await?;
        METRICS.set_read(Cache::SecurityGroupRules, Some(Instant::now().into()));
        let unmet = rules.unmet_needs();
        rules.repair().await?;

        let mut repaired = BTreeMap::<&BindingKey, Vec<String>>::new();
        for (key, need) in unmet.intersection(&met) {
            if rules.admits(need) {
                repaired.entry(key).or_default().push(format!("{} in {}", need.permission, need.group));
            } else {
                self.queue.add_background(key.clone());
            }
        }
        for (key, rules) in repaired {
            let Some(binding) = Binding::find(&self.context.caches.read(), key) else { continue };
            let message = format!("somebody revoked {}; it is back", some_of(rules));
            let fix = "keep other tools from removing the rules that the controller describes as its own";
            report::warn(self.context, &binding, &binding.fault(Code::DriftRepaired, "", message, fix), true);
        }
        Ok(())
    }
}
