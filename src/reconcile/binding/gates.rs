//! The part of a pass that sets pods' readiness gates.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use futures::{FutureExt, StreamExt};
use jiff::Timestamp;
use lbc_core::binding::gates::{self, GateCondition};
use lbc_core::binding::{BindingKey, Endpoints};
use lbc_core::cluster::{Object, Pod};
use serde_json::json;

use super::Shared;
use super::pass::Pass;
use super::report::Failure;
use super::targets::TargetChange;
use crate::runtime::{ApiError, METRICS};

const WRITES_AT_ONCE: usize = 8;

impl Pass<'_> {
    pub(super) async fn update_gates(&mut self, change: &TargetChange, endpoints: &Endpoints) {
        let gate = gates::condition_type(&self.binding.meta.name);
        let mut verdicts = BTreeMap::<&str, (&Pod, GateCondition)>::new();
        for (target, endpoint) in &endpoints.targets {
            let Some(pod) = endpoint.pod.as_deref().filter(|pod| pod.readiness_gate(&gate).is_some()) else { continue };
            let verdict = match change.health.as_ref().and_then(|health| health.targets.get(target)) {
                _ if change.added.contains(target) => GateCondition::REGISTERING,
                Some(health) => GateCondition::of(health),
                None if change.diff.add.contains(target) || change.diff.left_out.contains(target) => {
                    GateCondition::NOT_REGISTERED
                }
                None => continue,
            };
            // A pod with several targets passes when all do.
            if verdicts.get(&*pod.meta.uid).is_none_or(|(_, other)| other.open) {
                verdicts.insert(&pod.meta.uid, (pod, verdict));
            }
        }
        if !change.added.is_empty() {
            self.memory.gates_waiting_since = None;
        }
        if verdicts.values().all(|(_, verdict)| verdict.open) {
            self.memory.gates_waiting_since = None;
        } else {
            let waited = self.memory.gates_waiting_since.get_or_insert_with(Instant::now).elapsed();
            self.again_in(gates::poll_interval(
                waited,
                self.shared.context.settings.targetgroupbinding_requeue_duration,
            ));
        }
        let written = self.shared.set_gates(&self.binding.key(), verdicts.into_values().collect()).await;
        self.failures.extend(written.err().map(Failure::Gate));
    }

    pub(super) async fn open_all_gates(&mut self) {
        let key = self.binding.key();
        let written = self.shared.open_gates(&key, &self.shared.pods_held_back(&key)).await;
        self.failures.extend(written.err().map(Failure::Gate));
    }
}

impl Shared {
    pub(super) fn pods_held_back(&self, key: &BindingKey) -> Vec<Arc<Pod>> {
        let waits = |pod: &&Arc<Pod>| gates::awaited_by(pod).any(|name| key.name == name);
        self.context.caches.read().pods.in_namespace(&key.namespace).filter(waits).cloned().collect()
    }

    pub(super) async fn open_gates(&self, key: &BindingKey, pods: &[Arc<Pod>]) -> Result<(), ApiError> {
        self.set_gates(key, pods.iter().map(|pod| (&**pod, GateCondition::UNBOUND)).collect()).await
    }

    async fn set_gates(&self, key: &BindingKey, verdicts: Vec<(&Pod, GateCondition<'_>)>) -> Result<(), ApiError> {
        let writes: Vec<_> =
            verdicts.into_iter().map(|(pod, verdict)| self.set_gate(key, pod, verdict).boxed()).collect();
        let results: Vec<_> = futures::stream::iter(writes).buffer_unordered(WRITES_AT_ONCE).collect().await;
        results.into_iter().collect()
    }

    async fn set_gate(&self, key: &BindingKey, pod: &Pod, verdict: GateCondition<'_>) -> Result<(), ApiError> {
        let now = Timestamp::now();
        let gate = gates::condition_type(&key.name);
        let present = pod.readiness_gate(&gate).and_then(|gate| gate.condition.as_ref());
        if present.is_some_and(|condition| verdict.is_stated_by(condition)) {
            return Ok(());
        }
        let since = present.and_then(|condition| condition.last_transition_time);
        let flips = present.is_none_or(|condition| condition.status != verdict.status());
        let condition = json!({
            "type": gate,
            "status": if verdict.open { "True" } else { "False" },
            "reason": verdict.reason,
            "message": verdict.message,
            "lastTransitionTime": format!("{:.0}", since.filter(|_| !flips).unwrap_or(now)),
        });
        self.context.objects.patch_pod_condition(&pod.object_ref(), condition).await?;
        if let Some(since) = since.filter(|_| flips && verdict.open) {
            METRICS.readiness_gate_ready(&key.namespace, &key.name, now.duration_since(since).unsigned_abs());
        }
        Ok(())
    }
}
