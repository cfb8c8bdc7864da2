//! Readiness gates: a pod counts as ready only once the load balancer finds it healthy.

use std::time::Duration;

use lbc_aws_types::{TargetHealth, TargetState};

use super::{Binding, Endpoints, TargetId};
use crate::cluster::{ConditionStatus, Pod, PodCondition, ReadinessGate};

/// With the value `enabled`, asks for gates on a namespace's pods.
pub const INJECT_LABEL: &str = "elbv2.k8s.aws/pod-readiness-gate-inject";
pub const PREFIX: &str = "target-health.elbv2.k8s.aws/";

pub fn condition_type(binding: &str) -> String {
    format!("{PREFIX}{binding}")
}

/// The names of the bindings whose gates hold the pod back.
pub fn awaited_by(pod: &Pod) -> impl Iterator<Item = &str> {
    let closed = pod.readiness_gates.iter().filter(|gate| !is_open(gate));
    closed.filter_map(|gate| gate.condition_type.strip_prefix(PREFIX))
}

fn is_open(gate: &ReadinessGate) -> bool {
    gate.condition.as_ref().is_some_and(|condition| condition.status == ConditionStatus::True)
}

/// The targets whose pods are held back by this binding's gate.
pub fn waiting<'a>(binding: &Binding, endpoints: &'a Endpoints) -> impl Iterator<Item = &'a TargetId> {
    let gate = condition_type(&binding.meta.name);
    endpoints
        .targets
        .iter()
        .filter_map(move |(target, endpoint)| (!is_open(endpoint.pod()?.readiness_gate(&gate)?)).then_some(target))
}

/// Every second at first, then a tenth of the time waited, so that a pod that never passes costs few calls.
pub fn poll_interval(waited: Duration, longest: Duration) -> Duration {
    (waited / 10).min(longest).max(Duration::from_secs(1))
}

/// What a gate's condition should say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GateCondition<'a> {
    pub open: bool,
    pub reason: &'a str,
    pub message: &'a str,
}

impl<'a> GateCondition<'a> {
    pub const REGISTERING: Self =
        Self { open: false, reason: "Elb.RegistrationInProgress", message: "Target registration is in progress" };
    pub const NOT_REGISTERED: Self = Self {
        open: false,
        reason: "Target.NotRegistered",
        message: "The pod could not be registered; the events of its TargetGroupBinding say why",
    };
    /// A gate that nobody will ever check must not keep its pod unready.
    pub const UNBOUND: Self = Self { open: true, reason: "", message: "Target Group Binding is deleted" };

    pub fn of(health: &'a TargetHealth) -> Self {
        Self {
            open: health.state == TargetState::Healthy,
            reason: health.reason.as_deref().unwrap_or_default(),
            message: health.description.as_deref().unwrap_or_default(),
        }
    }

    pub fn status(&self) -> ConditionStatus {
        if self.open { ConditionStatus::True } else { ConditionStatus::False }
    }

    pub fn is_stated_by(&self, condition: &PodCondition) -> bool {
        condition.status == self.status() && condition.reason == self.reason && condition.message == self.message
    }
}
