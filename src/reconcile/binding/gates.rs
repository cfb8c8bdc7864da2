//! The part of a pass that sets pods' readiness gates.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use futures::{FutureExt, StreamExt};
use jiff::Timestamp;
use lbc_core::binding::gates::{self, GateCondition};
use lbc_core::binding::{BindingKey, Endpoints, MissedGates};
use lbc_core::cluster::{Cluster, Object, Pod};
use serde_json::json;

use super::context::Pass;
use super::effects::{BindingEffects, ObjectWrite};
use super::failure::BindingFailure;
use super::target_change::TargetChange;
use crate::runtime::{ApiError, METRICS};

const WRITES_AT_ONCE: usize = 8;

#[derive(Default)]
pub struct ReadinessGates {
    waiting_since: Option<Instant>,
    missed: MissedGates,
}

impl ReadinessGates {
    pub async fn update(&mut self, pass: &mut Pass<'_>, change: &TargetChange, endpoints: &Endpoints) {
        let missed = self.missed.check(&pass.binding, endpoints, &pass.cluster(), pass.settings(), Timestamp::now());
        pass.report.notices.extend(missed);
        let gate = gates::condition_type(&pass.binding.meta.name);
        let mut conditions = BTreeMap::<&str, (&Pod, GateCondition)>::new();
        for (target, endpoint) in &endpoints.targets {
            let Some(pod) = endpoint.pod().filter(|pod| pod.readiness_gate(&gate).is_some()) else { continue };
            let Some(condition) = change.gate_condition(target) else { continue };
            // A pod with several targets passes when all do.
            if conditions.get(&*pod.meta.uid).is_none_or(|(_, other)| other.open) {
                conditions.insert(&pod.meta.uid, (pod, condition));
            }
        }
        let are_open = conditions.values().all(|(_, condition)| condition.open);
        if are_open || change.has_registered() {
            self.waiting_since = None;
        }
        if !are_open {
            let now = pass.now();
            let waited = now - *self.waiting_since.get_or_insert(now);
            pass.report.again_in(gates::poll_interval(waited, pass.settings().targetgroupbinding_requeue_duration));
        }
        let written = set_all(&*pass.context.effects, &pass.binding.key(), conditions.into_values().collect()).await;
        pass.report.note_failure(written.map_err(BindingFailure::Gate));
    }
}

/// Lets all pods pass that wait for the binding.
pub async fn open_all(pass: &mut Pass<'_>) {
    let key = pass.binding.key();
    let pods = pods_waiting_for(&key, &pass.cluster());
    let written = open(&*pass.context.effects, &key, &pods).await;
    pass.report.note_failure(written.map_err(BindingFailure::Gate));
}

pub fn pods_waiting_for(key: &BindingKey, cluster: &Cluster) -> Vec<Arc<Pod>> {
    let waits = |pod: &&Arc<Pod>| gates::awaited_by(pod).any(|name| key.name == name);
    cluster.pods.gated_in(&key.namespace).filter(waits).cloned().collect()
}

pub async fn open(effects: &dyn BindingEffects, key: &BindingKey, pods: &[Arc<Pod>]) -> Result<(), ApiError> {
    set_all(effects, key, pods.iter().map(|pod| (&**pod, GateCondition::UNBOUND)).collect()).await
}

async fn set_all(
    effects: &dyn BindingEffects,
    key: &BindingKey,
    conditions: Vec<(&Pod, GateCondition<'_>)>,
) -> Result<(), ApiError> {
    let writes: Vec<_> = conditions.into_iter().map(|(pod, wanted)| set(effects, key, pod, wanted).boxed()).collect();
    let results: Vec<_> = futures::stream::iter(writes).buffer_unordered(WRITES_AT_ONCE).collect().await;
    results.into_iter().collect()
}

async fn set(
    effects: &dyn BindingEffects,
    key: &BindingKey,
    pod: &Pod,
    wanted: GateCondition<'_>,
) -> Result<(), ApiError> {
    let now = Timestamp::now();
    let gate = gates::condition_type(&key.name);
    let present = pod.readiness_gate(&gate).and_then(|gate| gate.condition.as_ref());
    if present.is_some_and(|condition| wanted.is_stated_by(condition)) {
        return Ok(());
    }
    let since = present.and_then(|condition| condition.last_transition_time);
    let flips = present.is_none_or(|condition| condition.status != wanted.status());
    let condition = json!({
        "type": gate,
        "status": if wanted.open { "True" } else { "False" },
        "reason": wanted.reason,
        "message": wanted.message,
        "lastTransitionTime": format!("{:.0}", since.filter(|_| !flips).unwrap_or(now)),
    });
    effects.write_object(&pod.object_ref(), ObjectWrite::SetPodCondition(condition)).await?;
    if let Some(since) = since.filter(|_| flips && wanted.open) {
        METRICS.readiness_gate_ready(&key.namespace, &key.name, now.duration_since(since).unsigned_abs());
    }
    Ok(())
}
