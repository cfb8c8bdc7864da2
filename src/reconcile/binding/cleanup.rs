//! One run for a binding that is being deleted, or is gone.

use std::collections::BTreeSet;

use lbc_aws::{ErrorKind, Source};
use lbc_core::binding::{BindingKey, Endpoints, FINALIZER, Registered, TargetGroupAccess, TargetId, checkpoint};
use lbc_core::diagnostic::Code;
use lbc_core::doubt;
use serde::de::IgnoredAny;

use super::group::{Group, find_group};
use super::ledger::Ledger;
use super::network::Setback;
use super::pass::Pass;
use super::report::Failure;
use super::{CONTROLLER, Shared};
use crate::runtime::{ApiError, METRICS, Requeue, lock};

impl Pass<'_> {
    pub(super) async fn leave(&mut self) -> Requeue {
        let is_released = !self.binding.meta.has_finalizer(FINALIZER) && !self.binding.looks_generated();
        if is_released || self.memory.cleaned_up {
            self.open_all_gates().await;
            return self.finish();
        }
        match self.is_still_needed().await {
            Ok(true) => return self.stand_in().await,
            Ok(false) => self.clean_up().await,
            Err(failure) => self.failures.push(failure),
        }
        if let Some(failure) = self.failures.first().filter(|_| !self.gone) {
            self.state_blocker(failure).await;
        }
        self.finish()
    }

    async fn clean_up(&mut self) {
        let _timer = METRICS.stage(CONTROLLER, "cleanup");
        self.open_all_gates().await;
        if let Err(failure) = self.give_up_targets().await {
            return self.failures.push(failure);
        }
        match self.release_rules().await {
            Ok(blocker) => self.failures.extend(blocker),
            Err(setback) => return self.put_off(setback),
        }
        if self.failures.is_empty() {
            match self.shared.context.objects.remove_finalizer(&self.binding.object, FINALIZER).await {
                Ok(()) => self.memory.cleaned_up = true,
                Err(error) => self.failures.push(Failure::RemoveFinalizer(error)),
            }
        }
    }

    /// Empties the group, unless its targets are another binding's to keep or to replace.
    async fn give_up_targets(&mut self) -> Result<(), Failure> {
        let mut rivals = self.rivals();
        let standing = match self.standing(&rivals).await {
            Err(failure) if failure.means_no_group() => TargetGroupAccess::Acts,
            standing => standing?,
        };
        rivals.retain(|rival| rival.meta.namespace == self.binding.meta.namespace);
        let has_ledger = self.binding.spec.multi_cluster_target_group;
        let removes = match standing {
            _ if self.binding.retains_targets() => false,
            TargetGroupAccess::Outranked(_) => false,
            TargetGroupAccess::Barred(_) => self.has_targets_to_withdraw(),
            _ => has_ledger || rivals.is_empty(),
        };
        if removes {
            let remembered = self.memory.registered.clone().unwrap_or_default();
            return self.remove_targets(remembered).await;
        }
        match Ledger::read(&self.shared.context.objects, &self.binding).await? {
            Some(ledger) => ledger.delete().await,
            None => Ok(()),
        }
    }

    fn wanted_by_rivals(&self) -> BTreeSet<TargetId> {
        let rivals = self.rivals();
        let context = &self.shared.context;
        let cluster = context.caches.read();
        let resolved = rivals.iter().filter_map(|rival| Endpoints::resolve(rival, &cluster, &context.settings).ok());
        resolved.flat_map(|endpoints| endpoints.targets.into_keys()).collect()
    }

    pub(super) async fn remove_targets(&self, remembered: Registered) -> Result<(), Failure> {
        let ledger = Ledger::read(&self.shared.context.objects, &self.binding).await?;
        let wanted_by_rivals = self.wanted_by_rivals();
        let mut group = Group::new(self.shared, &self.binding, &self.memory.arn);
        let emptied = async {
            group.find(&self.binding).await?;
            let live = group.health().await?.targets;
            let is_ours = |target: &TargetId| match remembered.get(target) {
                _ if wanted_by_rivals.contains(target) => false,
                // A pod of this namespace, as after another binding's deletion, would be left behind for good.
                Some(origin) => !origin.foreign || origin.pod.is_some(),
                None => {
                    ledger.as_ref().is_none_or(|ledger| ledger.lists(target))
                        && !checkpoint::is_foreign(&self.binding, target)
                }
            };
            let seen = live.iter().filter(|(target, _)| is_ours(target)).map(|(_, health)| health.target.clone());
            // The reading may not show the last registrations yet.
            let unseen = remembered.keys().filter(|target| !live.contains_key(target) && is_ours(target));
            group.deregister(seen.chain(unseen.map(|target| target.in_zone(None))).collect()).await
        };
        match emptied.await {
            Ok(()) => {}
            Err(failure) if failure.means_no_group() => {}
            // A policy that goes by tags denies calls on a group that is gone, since that has no tags.
            Err(Failure::Targets(error)) if error.is(ErrorKind::Denied) => {
                if !matches!(find_group(&group.account, &self.binding.spec).await, Ok(None)) {
                    return Err(Failure::Targets(error));
                }
            }
            Err(failure) => return Err(failure),
        }
        match ledger {
            Some(ledger) => ledger.delete().await,
            None => Ok(()),
        }
    }

    /// Returns the failure that keeps a rule of this binding in place.
    async fn release_rules(&self) -> Result<Option<Failure>, Setback> {
        let network = &self.shared.network;
        let key = self.binding.key();
        if network.state().pool.is_unsure(&key) {
            let context = &self.shared.context;
            let endpoints = Endpoints::resolve(&self.binding, &context.caches.read(), &context.settings);
            let needs = network.needs(&self.binding, &endpoints.unwrap_or_default()).await?;
            network.state().pool.recognize(needs.rules.into_iter().map(|need| need.permission));
            network.tend_nodes().await?;
        }
        let mut sources = network.state().release(&key);
        sources.extend(self.binding.sources());
        let errors = network.settle(&sources, true).await?;
        // A rule that another binding cannot get is no reason to keep this one.
        let mut blockers = errors.into_iter().filter(|(group, _)| network.state().has_surplus(group, &sources));
        Ok(blockers.next().map(|(group, error)| Failure::Tidy(group, error)))
    }

    async fn state_blocker(&self, failure: &Failure) {
        let reason = Code::CleanupFailed.reason();
        let message = failure.diagnostic(&self.binding).message;
        if self.binding.status.conditions.iter().any(|condition| condition.message == message) {
            return;
        }
        if let Err(failure) = self.state_condition("Ready", false, reason, &message).await {
            tracing::warn!(binding = %self.binding.key(), ?failure, "could not write the status");
        }
    }
}

impl Shared {
    /// One run for a name that has no binding, or none that decodes.
    pub(super) async fn without_binding(&self, key: &BindingKey) -> Requeue {
        if BindingKey::unreadable(&self.context.caches.read()).any(|other| other == *key) {
            return match self.network.protect_unreadable(key).await {
                // Its deletion is no change to the caches.
                Ok(()) => Requeue::After(self.context.settings.sync_period),
                Err(error) => failed(key, "could not read a binding that does not decode", &error),
            };
        }
        if doubt::may_exist(key.kind, &key.namespace, &key.name, &self.context.caches.read()) {
            return Requeue::Failed;
        }
        self.forget(key).await;
        match self.open_orphaned_gates(key).await {
            Ok(()) => Requeue::Done,
            Err(error) => failed(key, "could not open the readiness gates of a binding that is gone", &error),
        }
    }

    /// Drops what is kept of a binding that is gone. It still has rules if somebody removed its finalizer.
    async fn forget(&self, key: &BindingKey) {
        lock(&self.interests).watch(key, BTreeSet::new());
        lock(&self.suspects).remove(key);
        METRICS.forget_binding(&key.namespace, &key.name);
        let sources: BTreeSet<Source> = self.network.state().release(key);
        if !self.network.settle(&sources, false).await.is_ok_and(|errors| errors.is_empty()) {
            tracing::warn!(binding = %key, "could not revoke the rules of a binding that is gone; the sweep will");
        }
    }

    async fn open_orphaned_gates(&self, key: &BindingKey) -> Result<(), ApiError> {
        let owner = BindingKey::of_gate(&self.context.caches.read(), &key.namespace, &key.name);
        let pods = self.pods_held_back(key);
        // The replica that gave a pod its gate may have seen a new binding before this one has.
        if pods.is_empty()
            || self.context.objects.get::<IgnoredAny>(owner.kind, &key.namespace, &key.name).await?.is_some()
        {
            return Ok(());
        }
        self.open_gates(key, &pods).await
    }
}

fn failed(key: &BindingKey, what: &str, error: &ApiError) -> Requeue {
    tracing::warn!(binding = %key, %error, "{what}");
    Requeue::Failed
}
