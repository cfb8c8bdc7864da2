//! The writes that put the `Ready` condition on an object, and take it off.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::{ManifestVersion, Readiness, binding_status, stored};
use crate::cluster::{
    Cluster, OBSERVED_ANNOTATION, OBSERVED_CONDITION, READY_ANNOTATION, READY_CONDITION, ReadyReason,
};
use crate::diagnostic::{Kind, ObjectRef};

#[derive(Debug, PartialEq)]
pub enum ReadinessPatch {
    /// A merge patch of the object.
    Annotations(Value),
    /// Conditions that the API server merges with the others by their type.
    Conditions(Value),
    /// A merge patch of the status, with all conditions. It holds only for the object as it was read.
    AllConditions(Value),
}

/// The message comes last, so that a script without a JSON parser can find its end.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReadyAnnotation<'a> {
    #[serde(rename = "type")]
    type_: &'a str,
    status: &'a str,
    reason: ReadyReason,
    observed_generation: i64,
    version: &'a str,
    last_transition_time: &'a str,
    message: &'a str,
}

/// `None` if the object says so already. `version` must be its present one.
pub fn patch(
    object: &ObjectRef,
    Readiness { reason, message, .. }: &Readiness,
    version: &ManifestVersion,
    cluster: &Cluster,
    now: Timestamp,
) -> Option<ReadinessPatch> {
    let digest = version.digest().to_string();
    let before = stored(object, cluster);
    if before.as_ref().is_some_and(|one| (one.reason, &one.message, &*one.version) == (*reason, message, &digest)) {
        return None;
    }
    let status = reason.status();
    let since = before.filter(|one| one.reason.status() == status).and_then(|one| one.since);
    let since = format!("{:.0}", since.unwrap_or(now));
    let generation = version.generation();
    if object.kind == Kind::Ingress {
        let ready = ReadyAnnotation {
            type_: READY_CONDITION,
            status,
            reason: *reason,
            observed_generation: generation,
            version: &digest,
            last_transition_time: &since,
            message,
        };
        return Some(annotations(object, serde_json::to_string(&ready).ok(), Some(version.to_string())));
    }
    let condition = |type_: &str, status: &str, reason: &str, message: &str, since: &str| {
        json!({
            "type": type_, "status": status, "reason": reason, "message": message,
            "observedGeneration": generation, "lastTransitionTime": since,
        })
    };
    let own = [
        condition(READY_CONDITION, status, &reason.to_string(), message, &since),
        condition(OBSERVED_CONDITION, "True", "Observed", &version.to_string(), &format!("{now:.0}")),
    ];
    if object.kind == Kind::Service {
        return Some(ReadinessPatch::Conditions(json!(own)));
    }
    let existing = binding_status(object, cluster).into_iter().flat_map(|status| &status.conditions);
    let others = existing.filter(|one| one.type_ != READY_CONDITION && one.type_ != OBSERVED_CONDITION);
    let all: Vec<Value> = others.map(|one| json!(one)).chain(own).collect();
    let read_at = cluster.meta(object.kind, &object.namespace, &object.name)?.resource_version.to_string();
    Some(ReadinessPatch::AllConditions(
        json!({"metadata": {"resourceVersion": read_at}, "status": {"conditions": all}}),
    ))
}

/// For an Ingress or a Service that is no longer this controller's. `None` if there is nothing to take off.
pub fn withdrawal(object: &ObjectRef, cluster: &Cluster) -> Option<ReadinessPatch> {
    stored(object, cluster)?;
    let deletions = [READY_CONDITION, OBSERVED_CONDITION].map(|type_| json!({"type": type_, "$patch": "delete"}));
    match object.kind {
        Kind::Ingress => Some(annotations(object, None, None)),
        Kind::Service => Some(ReadinessPatch::Conditions(json!(deletions))),
        _ => None,
    }
}

/// The uid keeps them off a later object of the same name.
fn annotations(object: &ObjectRef, ready: Option<String>, observed: Option<String>) -> ReadinessPatch {
    let annotations = json!({READY_ANNOTATION: ready, OBSERVED_ANNOTATION: observed});
    ReadinessPatch::Annotations(json!({"metadata": {"uid": object.uid, "annotations": annotations}}))
}
