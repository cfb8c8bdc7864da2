//! What has just been created, and so may not be found yet.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::error::{Result, refusal};

/// Where each creation's reply has the new resource's id, and the code with which that is not found.
const CREATIONS: [(&str, &str, &str); 5] = [
    ("CreateLoadBalancer", "/LoadBalancers/0/LoadBalancerArn", "LoadBalancerNotFound"),
    ("CreateListener", "/Listeners/0/ListenerArn", "ListenerNotFound"),
    ("CreateRule", "/Rules/0/RuleArn", "RuleNotFound"),
    ("CreateTargetGroup", "/TargetGroups/0/TargetGroupArn", "TargetGroupNotFound"),
    ("CreateSecurityGroup", "/GroupId", "InvalidGroup.NotFound"),
];

/// By id, with the code and the time until which each is missing.
#[derive(Default)]
pub(super) struct Creations(BTreeMap<String, (&'static str, Instant)>);

impl Creations {
    pub fn record(&mut self, operation: &str, reply: &Value, lag: Duration) {
        let Some((_, pointer, code)) = CREATIONS.iter().find(|(creation, ..)| *creation == operation) else { return };
        if let Some(id) = reply.pointer(pointer).and_then(Value::as_str) {
            self.0.insert(id.into(), (code, Instant::now() + lag));
        }
    }

    /// Refuses a call that names one of them.
    pub fn check(&mut self, params: &Value) -> Result<()> {
        self.0.retain(|_, (_, until)| Instant::now() < *until);
        match self.0.iter().find(|(id, _)| names(params, id)) {
            Some((id, (code, _))) => Err(refusal!(*code, "'{id}' does not exist")),
            None => Ok(()),
        }
    }
}

fn names(value: &Value, id: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| names(item, id)),
        Value::Object(members) => members.values().any(|member| names(member, id)),
        _ => value == id,
    }
}
