//! The part of a pass that sets pods' readiness gates.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use futures::{FutureExt, StreamExt};
use jiff::Timestamp;
use serde_json::json;

use super::pass::Pass;
use super::report::Failure;
use super::targets::TargetChange;
use crate::binding::Endpoints;
use crate::binding::gates::{self, Verdict};
use crate::cluster::{Object, Pod};
use crate::runtime::METRICS;

const WRITES_AT_ONCE: usize = 8;

impl Pass<'_> {
    pub(super) async fn update_gates(&mut self, change: &TargetChange, endpoints: &Endpoints) {
        let gate = gates::condition_type(&self.binding.meta.name);
        let mut verdicts = BTreeMap::<&str, (&Pod, Verdict)>::new();
        for (target, endpoint) in &endpoints.targets {
            let Some(pod) = endpoint.pod.as_deref().filter(|pod| pod.readiness_gate(&gate).is_some()) else { continue };
            let verdict = match change.health.as_ref().and_then(|health| health.targets.get(target)) {
                _ if change.added.contains(target) => Verdict::REGISTERING,
                Some(health) => Verdict::of(health),
                None if change.diff.add.contains(target) || change.diff.left_out.contains(target) => {
                    Verdict::NOT_REGISTERED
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
        self.set_gates(verdicts.into_values().collect()).await;
    }

    pub(super) async fn open_all_gates(&mut self) {
        let gate = gates::condition_type(&self.binding.meta.name);
        let closed = |pod: &&Arc<Pod>| pod.readiness_gate(&gate).is_some_and(|gate| !gates::is_open(gate));
        let namespace = &self.binding.meta.namespace;
        let pods: Vec<_> =
            self.shared.context.caches.read().pods.in_namespace(namespace).filter(closed).cloned().collect();
        self.set_gates(pods.iter().map(|pod| (&**pod, Verdict::UNBOUND)).collect()).await;
    }

    async fn set_gates(&mut self, verdicts: Vec<(&Pod, Verdict<'_>)>) {
        let writes: Vec<_> = verdicts.into_iter().map(|(pod, verdict)| self.set_gate(pod, verdict).boxed()).collect();
        let results: Vec<_> = futures::stream::iter(writes).buffer_unordered(WRITES_AT_ONCE).collect().await;
        self.failures.extend(results.into_iter().find_map(Result::err));
    }

    async fn set_gate(&self, pod: &Pod, verdict: Verdict<'_>) -> Result<(), Failure> {
        let (meta, now) = (&self.binding.meta, Timestamp::now());
        let gate = gates::condition_type(&meta.name);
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
        self.shared.context.objects.patch_pod_condition(&pod.object_ref(), condition).await.map_err(Failure::Gate)?;
        if let Some(since) = since.filter(|_| flips && verdict.open) {
            METRICS.readiness_gate_ready(&meta.namespace, &meta.name, now.duration_since(since).unsigned_abs());
        }
        Ok(())
    }
}
