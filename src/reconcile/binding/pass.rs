//! One run for a binding that is not being deleted.

use std::time::Duration;

use lbc_core::binding::{self, Binding, Endpoints, EndpointsError, FINALIZER, checkpoint};
use lbc_core::diagnostic::Diagnostic;
use serde_json::json;

use super::report::Failure;
use super::{CONTROLLER, Memory, Shared};
use crate::runtime::{METRICS, Requeue, lock};

pub struct Pass<'a> {
    pub shared: &'a Shared,
    pub binding: Binding,
    pub memory: Memory,
    /// The object has been deleted, so nothing is written to it: its name may be a successor's by now.
    pub gone: bool,
    /// What is wrong for as long as nothing changes.
    pub diagnostics: Vec<Diagnostic>,
    /// What is worth another try.
    pub failures: Vec<Failure>,
    /// The checkpoint as stored.
    checkpoint: String,
    again: Option<Duration>,
}

/// How far one half of a pass got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    Blocked,
    /// The targets that can get traffic do, but something is left to do.
    Serving,
    Complete,
}

impl<'a> Pass<'a> {
    pub fn new(shared: &'a Shared, binding: Binding, memory: Memory, gone: bool) -> Self {
        let checkpoint = checkpoint::stored(&binding).into();
        Self { shared, binding, memory, gone, checkpoint, diagnostics: Vec::new(), failures: Vec::new(), again: None }
    }

    pub async fn run(&mut self) -> Requeue {
        if let Err(failure) = self.converge().await {
            self.failures.push(failure);
        }
        // A group that is created again under its name has another ARN.
        if self.failures.iter().any(|failure| matches!(failure, Failure::NoGroup)) {
            self.memory.arn.clone_from(&self.binding.spec.target_group_arn);
            self.memory.provenance = None;
        }
        self.finish()
    }

    /// Changes nothing, and says why.
    pub fn pause(&mut self, reason: Diagnostic) -> Requeue {
        self.diagnostics.push(reason);
        self.report();
        Requeue::Failed
    }

    pub fn finish(&mut self) -> Requeue {
        self.report();
        if self.failures.is_empty() { self.again.map_or(Requeue::Done, Requeue::After) } else { Requeue::Failed }
    }

    pub fn again_in(&mut self, delay: Duration) {
        self.again = Some(self.again.map_or(delay, |other| other.min(delay)));
    }

    async fn converge(&mut self) -> Result<(), Failure> {
        if !self.gone && !self.binding.meta.has_finalizer(FINALIZER) {
            let _timer = METRICS.stage(CONTROLLER, "add_finalizers");
            let added = self.shared.context.objects.add_finalizer(&self.binding.object, FINALIZER).await;
            if !added.map_err(Failure::AddFinalizer)? {
                return Ok(());
            }
        }
        let timer = METRICS.stage(CONTROLLER, "reconcile_targetgroupbinding");
        let resolved = self.resolve();
        let lacks_backend = matches!(resolved, Err(EndpointsError::NoBackend(_)));
        let endpoints = match resolved {
            Ok(endpoints) => endpoints,
            Err(EndpointsError::NoBackend(fault)) => {
                self.diagnostics.push(fault);
                Endpoints::default()
            }
            Err(EndpointsError::Invalid(fault)) => {
                self.diagnostics.push(fault);
                return Ok(());
            }
        };

        // Leaving targets wait for nothing; arriving ones wait for their rules, but not for the rules to succeed.
        let key = self.binding.key();
        let count =
            |registered| METRICS.binding_targets(&key.namespace, &key.name, endpoints.targets.len(), registered);
        let planned = match self.take_standing().await {
            Ok(true) => self.plan_targets(&endpoints).await.map(Some),
            other => other.map(|_| None),
        };
        if let Err(Failure::NoGroup) = planned {
            count(0);
        }
        // While a port is missing, closed gates keep a rollout from replacing the last pods that are registered.
        let keeps_targets = matches!(&planned, Ok(Some(change)) if !change.diff.held.is_empty());
        if lacks_backend && !(keeps_targets && self.has_service()) {
            self.open_all_gates().await;
        }
        let Some(mut change) = planned? else { return Ok(()) };
        let wrote = change.diff.writes();
        if wrote {
            self.blank_checkpoint(change.foreign_list().filter(|_| !self.binding.looks_generated())).await;
        }
        self.deregister(&mut change).await;
        // Neither a slice nor the sweep will lead to another look at the group.
        if wrote && lacks_backend {
            self.memory.reread = true;
            self.again_in(Duration::from_secs(1));
        }
        let needs = self.grant_rules(&change.with_held(&endpoints)).await;
        self.register(&mut change, &endpoints).await;
        count(change.registered());
        self.update_gates(&change, &endpoints).await;
        let rules = self.settle_rules(needs, change.old_targets_remain()).await;
        let progress = self.remember_targets(change, &endpoints).await.min(rules);
        drop(timer);

        let _timer = METRICS.stage(CONTROLLER, "update_status");
        if self.gone {
            return Ok(());
        }
        let observed = self.binding.is_observed();
        if progress >= Progress::Serving && !observed {
            let status = json!({"observedGeneration": self.binding.meta.generation});
            self.shared.context.objects.patch_status(&self.binding.object, status).await.map_err(Failure::Status)?;
        }
        if progress == Progress::Complete {
            let value = checkpoint::of(&self.binding, &endpoints);
            if value != self.checkpoint {
                self.write_checkpoint(value, None).await?;
            }
        }
        if progress >= Progress::Serving && (wrote || !observed) && self.failures.is_empty() {
            self.shared.context.events.normal(
                &self.binding.object,
                "SuccessfullyReconciled",
                "Successfully reconciled",
            );
        }
        Ok(())
    }

    fn has_service(&self) -> bool {
        let Binding { meta, spec, .. } = &self.binding;
        self.shared.context.caches.read().services.get(&meta.namespace, &spec.service_ref.name).is_some()
    }

    fn resolve(&mut self) -> Result<Endpoints, EndpointsError> {
        let binding = &self.binding;
        let shared = self.shared;
        let key = binding.key();
        let arn = &binding.spec.target_group_arn;
        let cluster = shared.context.caches.read();
        let mut resolved = Endpoints::resolve(binding, &cluster, &shared.context.settings);
        // Noted while the caches stand still, so that no change of these pods is missed.
        let undecided = resolved.as_mut().map(|endpoints| std::mem::take(&mut endpoints.undecided));
        lock(&shared.interests).watch(&key, undecided.unwrap_or_default());
        if binding.stack().is_some() && !self.gone {
            lock(&shared.interests).bind(arn, &key);
            METRICS.target_group_info(&key.namespace, &binding.spec.service_ref.name, arn, true);
        }
        let mut endpoints = resolved?;
        self.diagnostics.append(&mut endpoints.warnings);
        self.diagnostics.extend(binding::missed_gates(binding, &endpoints, &cluster));
        let zones = lock(&shared.zones);
        self.diagnostics.extend(zones.get(arn).and_then(|zones| binding::outside_zones(binding, &endpoints, zones)));
        METRICS.quic_targets_without_id(&key.namespace, &key.name, endpoints.without_server_id.len());
        Ok(endpoints)
    }

    /// After a crash in the middle of a change, the old checkpoint could match again while the targets do not.
    /// Traffic matters more than that, so the change goes ahead even if this fails.
    pub(super) async fn blank_checkpoint(&mut self, foreign: Option<String>) {
        if !self.gone
            && let Err(failure) = self.write_checkpoint(String::new(), foreign).await
        {
            self.failures.push(failure);
        }
    }

    async fn write_checkpoint(&mut self, value: String, foreign: Option<String>) -> Result<(), Failure> {
        let annotations = json!({
            checkpoint::ANNOTATION: value,
            checkpoint::TIMESTAMP: jiff::Timestamp::now().as_second().to_string(),
            checkpoint::FOREIGN: foreign,
        });
        let patch = json!({"metadata": {"annotations": annotations}});
        self.shared.context.objects.patch(&self.binding.object, patch).await.map_err(Failure::Checkpoint)?;
        self.checkpoint = value;
        Ok(())
    }
}
