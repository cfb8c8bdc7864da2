//! One run for a binding that is being deleted, or is gone.

use std::collections::BTreeSet;

use lbc_aws::{ErrorKind, Source};
use serde_json::json;

use super::group::{Group, find_group};
use super::ledger::Ledger;
use super::network::Setback;
use super::pass::Pass;
use super::report::Failure;
use super::{CONTROLLER, Registered, Shared};
use crate::binding::{Endpoints, FINALIZER, Key};
use crate::diagnostic::Code;
use crate::runtime::{METRICS, Outcome, lock};

impl Pass<'_> {
    pub(super) async fn clean_up(&mut self) -> Outcome {
        if !self.binding.meta.has_finalizer(FINALIZER) {
            return Outcome::Done;
        }
        let _timer = METRICS.stage(CONTROLLER, "cleanup");
        let remembered = self.memory.registered.take().unwrap_or_default();
        self.open_all_gates().await;
        let blocker = match self.remove_targets(remembered).await {
            Ok(()) => self.release_rules().await,
            Err(failure) => Ok(Some(failure)),
        };
        let clean = matches!(blocker, Ok(None));
        match blocker {
            Ok(failure) => self.failures.extend(failure),
            Err(setback) => self.put_off(setback),
        }
        if let Some(failure) = self.failures.first() {
            self.state_blocker(failure).await;
        } else if clean
            && let Err(error) = self.shared.context.objects.remove_finalizer(&self.binding.object, FINALIZER).await
        {
            self.failures.push(Failure::RemoveFinalizer(error));
        }
        self.finish()
    }

    async fn remove_targets(&self, mut remembered: Registered) -> Result<(), Failure> {
        let ledger = Ledger::read(&self.shared.context.objects, &self.binding).await?;
        let mut group = Group::new(self.shared, &self.binding, &self.memory.arn);
        let emptied = async {
            group.find(&self.binding).await?;
            let live = group.health().await?.targets;
            // The reading may not show the last registrations yet.
            remembered.retain(|target, _| !live.contains_key(target));
            let unseen = remembered.keys().map(|target| target.in_zone(None));
            let targets = live.into_iter();
            let ours = targets.filter(|(target, _)| ledger.as_ref().is_none_or(|ledger| ledger.lists(target)));
            group.deregister(ours.map(|(_, health)| health.target).chain(unseen).collect()).await
        };
        match emptied.await {
            Ok(()) | Err(Failure::NoGroup) => {}
            // Nothing can have been registered under an ARN that is not one.
            Err(Failure::Targets(error)) if error.is(ErrorKind::Invalid) && !error.operation.writes() => {}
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
        let (network, key) = (&self.shared.network, self.binding.key());
        if network.state().pool.is_unsure(&key) {
            let context = &self.shared.context;
            let endpoints = Endpoints::resolve(&self.binding, &context.caches.read(), &context.settings);
            network.needs(&self.binding, &endpoints.unwrap_or_default()).await?;
            network.tend_nodes().await?;
        }
        let mut sources = network.state().pool.release(&key);
        sources.extend(self.binding.sources());
        let errors = network.settle(&sources, true).await?;
        // A rule that another binding cannot get is no reason to keep this one.
        let mut blockers = errors.into_iter().filter(|(group, _)| network.state().has_surplus(group, &sources));
        Ok(blockers.next().map(|(group, error)| Failure::Tidy(group, error)))
    }

    async fn state_blocker(&self, failure: &Failure) {
        let (reason, message) = (Code::CleanupFailed.reason(), failure.diagnostic(&self.binding).message);
        if self.binding.status.conditions.iter().any(|condition| condition.message == message) {
            return;
        }
        let condition = json!({
            "type": "Ready",
            "status": "False",
            "reason": reason,
            "message": message,
            "observedGeneration": self.binding.meta.generation,
            "lastTransitionTime": format!("{:.0}", jiff::Timestamp::now()),
        });
        let status = json!({"conditions": [condition]});
        if let Err(error) = self.shared.context.objects.patch_status(&self.binding.object, status).await {
            tracing::warn!(binding = %self.binding.key(), %error, "could not write the status");
        }
    }
}

impl Shared {
    /// Drops what is kept of a binding that is gone. It still has rules if somebody removed its finalizer.
    pub(super) async fn forget(&self, key: &Key) -> Outcome {
        lock(&self.interests).watch(key, BTreeSet::new());
        lock(&self.suspects).remove(key);
        METRICS.forget_binding(&key.namespace, &key.name);
        let sources: BTreeSet<Source> = self.network.state().pool.release(key);
        if !self.network.settle(&sources, false).await.is_ok_and(|errors| errors.is_empty()) {
            tracing::warn!(binding = %key, "could not revoke the rules of a binding that is gone; the sweep will");
        }
        Outcome::Done
    }
}
