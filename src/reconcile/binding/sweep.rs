//! Checks, once per sync period and spread over it, that AWS still holds what the passes remember.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use lbc_aws::{Aws, Lane};
use lbc_core::binding::{Binding, BindingKey, Endpoints, Health, NeededRule, some_of};
use lbc_core::diagnostic::Code;
use tokio::time::{Instant, sleep_until};

use super::group::account_of;
use super::network::Setback;
use super::{Memory, Shared, survey};
use crate::runtime::lock;

/// A target group that no binding has claimed by then may no longer be empty.
const EMPTY_FOR: Duration = Duration::from_secs(30 * 60);

impl Shared {
    pub(super) async fn sweep(&self) {
        let aws = self.context.aws.lane(Lane::Background);
        let period = self.context.settings.sync_period.max(Duration::from_secs(1));
        let rounds = async {
            loop {
                self.round(&aws, period).await;
            }
        };
        tokio::join!(self.after_start(), rounds);
    }

    fn keys(&self) -> Vec<BindingKey> {
        BindingKey::all(&self.context.caches.read()).collect()
    }

    /// Reads what the first new pod would otherwise wait for; later, revokes what was spared for draining targets.
    async fn after_start(&self) {
        if !self.keys().is_empty() {
            // A pass that needs the ranges asks again, and reports the failure.
            let _ = self.vpcs.ranges(&self.aws, &self.context.vpc_id).await;
        }
        sleep_until(self.network.cautious_until.into()).await;
        if let Err(error) = self.repair_rules().await {
            tracing::warn!(%error, "could not tidy the rules of the targets' security groups");
        }
    }

    async fn round(&self, aws: &Aws, period: Duration) {
        let start = Instant::now();
        let keys = self.keys();
        let step = period.div_f64(keys.len() as f64 + 1.0);
        for (key, n) in keys.into_iter().zip(1..) {
            sleep_until(start + step * n).await;
            self.verify_targets(aws, &key).await;
            self.queue.add_background(key);
        }
        sleep_until(start + period).await;
        lock(&self.created).retain(|_, since| since.elapsed() < EMPTY_FOR);
        if let Err(error) = self.verify_rules(aws).await {
            tracing::warn!(%error, "could not verify the rules of the targets' security groups");
        }
    }

    /// The read may wait long for its turn, so it is made here and not by a worker. It may also overlap a pass,
    /// so a difference only makes the next pass look for itself.
    async fn verify_targets(&self, aws: &Aws, key: &BindingKey) {
        let Some(binding) = Binding::find(&self.context.caches.read(), key) else { return };
        // A group that should be empty can have lost nothing, and what somebody put there is all that serves.
        let has_targets = |memory: &&Memory| memory.registered.as_ref().is_some_and(|targets| !targets.is_empty());
        let trusted = lock(&self.memories).get(key).filter(has_targets).map(|m| m.arn.clone());
        let Some(arn) = trusted else { return };
        let account = account_of(aws, &binding.spec, &self.context.cluster_name);
        let live = if arn.is_empty() { None } else { account.target_health(&arn).await.map(Health::new).ok() };
        let memories = lock(&self.memories);
        let registered = memories.get(key).and_then(|memory| memory.registered.as_ref());
        let agrees = live.zip(registered).is_some_and(|(live, registered)| {
            registered.keys().all(|target| live.targets.contains_key(target))
                && (binding.spec.multi_cluster_target_group || live.targets.len() == registered.len())
        });
        if !agrees {
            lock(&self.suspects).insert(key.clone());
        }
    }

    async fn verify_rules(&self, aws: &Aws) -> Result<(), Setback> {
        let hosts: BTreeSet<_> = {
            let cluster = self.context.caches.read();
            let bindings: Vec<_> = BindingKey::all(&cluster).filter_map(|key| Binding::find(&cluster, &key)).collect();
            if bindings.is_empty() {
                return Ok(());
            }
            let resolve = |binding| Endpoints::resolve(binding, &cluster, &self.context.settings).ok();
            let endpoints = bindings.iter().filter(|binding| binding.wants_rules()).filter_map(resolve);
            endpoints.flat_map(|endpoints| survey::hosts(&endpoints).collect::<Vec<_>>()).collect()
        };
        let met = self.needs(true);
        self.network.refresh(aws, hosts.into_iter().collect()).await?;
        let lost: Vec<_> = self.needs(false).intersection(&met).cloned().collect();
        self.repair_rules().await?;

        let mut repaired = BTreeMap::<BindingKey, Vec<String>>::new();
        for (key, need) in lost {
            if self.network.state().admits(&need) {
                repaired.entry(key).or_default().push(format!("{} in {}", need.permission, need.group));
            } else {
                self.queue.add_background(key);
            }
        }
        for (key, rules) in repaired {
            let Some(binding) = Binding::find(&self.context.caches.read(), &key) else { continue };
            let message = format!("somebody revoked {}; it is back", some_of(rules));
            let fix = "keep other tools from removing the rules that the controller describes as its own";
            self.publish(&binding, &binding.fault(Code::DriftRepaired, "", message, fix), true);
        }
        Ok(())
    }

    /// The bindings' needs that are met, or those that are not.
    fn needs(&self, met: bool) -> BTreeSet<(BindingKey, NeededRule)> {
        let state = self.network.state();
        let needs = state.pool.needs().filter(|(_, need)| state.admits(need) == met);
        needs.map(|(key, need)| (key.clone(), need.clone())).collect()
    }

    /// One source at a time, so that one which AWS refuses spoils no other.
    async fn repair_rules(&self) -> Result<(), Setback> {
        let sources = self.network.state().all_sources();
        for source in sources {
            for (group, error) in self.network.settle(&[source].into(), false).await? {
                tracing::warn!(group, %error, "could not update the rules of a targets' security group");
            }
        }
        Ok(())
    }
}
