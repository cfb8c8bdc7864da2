//! Objects that are being deleted, and that the controller does not let go.

use jiff::{SignedDuration, Timestamp};
use lbc_core::diagnostic::{Code, ObjectRef, Severity};
use lbc_core::{accelerator, binding, frontend};
use serde_json::Value;

use super::controller_state::ReportedFailure;
use super::{Finding, Inspector, kubectl};
use crate::cli::connect::{list, text};

/// AWS itself takes minutes to release what a deleted load balancer used.
const STUCK_AFTER: SignedDuration = SignedDuration::from_mins(10);

impl Inspector<'_> {
    pub async fn stuck_deletion(&self, object: &ObjectRef) -> Option<Finding> {
        let meta = self.cluster.meta(object.kind, &object.namespace, &object.name)?;
        let since = meta.deleted?;
        let stacks = frontend::stacks_of(object, self.cluster, &self.session.settings);
        let is_ours = |finalizer: &str| {
            [binding::FINALIZER, accelerator::FINALIZER].contains(&finalizer)
                || finalizer.starts_with("gateway.k8s.aws/")
                || stacks.iter().any(|id| id.finalizer() == finalizer)
        };
        if !meta.finalizers.iter().any(|finalizer| is_ours(finalizer)) {
            return None;
        }
        let overdue = || {
            let fix = "a controller must be running to release it; removing the finalizer would leave its AWS resources behind";
            let finding =
                Finding::broken(format!("it has been deleting since {since}")).code("stuck-deleting").fix(fix);
            (Timestamp::now().duration_since(since) > STUCK_AFTER).then_some(finding)
        };
        let finding = self.obstacle(object, since).await.or_else(overdue)?;
        Some(finding.about(object).run(kubectl("describe", object)))
    }

    /// An object that is being deleted has no `Ready` condition, so only its events tell.
    async fn obstacle(&self, object: &ObjectRef, since: Timestamp) -> Option<Finding> {
        let path = match object.namespace.as_str() {
            "" => "/api/v1/events".into(),
            namespace => format!("/api/v1/namespaces/{namespace}/events"),
        };
        let query = format!("fieldSelector=type%3DWarning,involvedObject.uid%3D{}", object.uid);
        let events = list(&self.session.kube, &path, &query).await.ok()?;
        last_failure(&events, since).map(|failure| failure.finding())
    }
}

fn last_failure(events: &[Value], since: Timestamp) -> Option<ReportedFailure<'_>> {
    let is_recent = |event: &&Value| text(&event["lastTimestamp"]).parse::<Timestamp>().is_ok_and(|time| time >= since);
    let failures = events.iter().filter(is_recent).filter_map(|event| {
        let failure = ReportedFailure::parse(text(&event["message"]));
        let is_failure = |code: &Code| code.severity() == Severity::Error || *code == Code::DeletionBlocked;
        // Timestamps have only seconds.
        let order = text(&event["metadata"]["resourceVersion"]).parse::<u64>().ok();
        Code::ALL.iter().any(|code| is_failure(code) && code.reason() == event["reason"]).then_some((order, failure))
    });
    failures.max_by_key(|(order, _)| *order).map(|(_, failure)| failure)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_failure_since_the_deletion_began_counts() {
        let event = |reason, time| json!({"reason": reason, "lastTimestamp": format!("2025-01-01T{time}:00Z")});
        let counts = |event| last_failure(&[event], "2025-01-01T10:00:00Z".parse().unwrap()).is_some();
        assert!(counts(event("DeletionBlocked", "10:00")));
        assert!(!counts(event("FailedDeployModel", "09:59")) && !counts(event("HiddenRule", "10:01")));
    }
}
