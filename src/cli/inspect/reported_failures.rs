//! The failures that the controller has reported. Only they show what its own role may not write.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use lbc_core::diagnostic::{Code, ObjectRef, Severity};
use serde_json::Value;

use super::{Finding, kubectl};
use crate::cli::connect::{list, text};
use crate::runtime::ApiError;

const SUCCESS: &str = "SuccessfullyReconciled";
/// Upstream retries a failure every 17 minutes at least, so an older one has passed.
const CURRENT_FOR: SignedDuration = SignedDuration::from_mins(20);

#[derive(Default)]
pub struct ReportedFailures {
    /// The last failure or success of each object, by uid.
    latest: HashMap<String, Value>,
    pub unreadable: Option<ApiError>,
}

impl ReportedFailures {
    pub async fn read(kube: &kube::Client) -> Self {
        let of_success = format!("fieldSelector=reason%3D{SUCCESS}");
        let events = |query| list(kube, "/api/v1/events", query);
        match tokio::try_join!(events("fieldSelector=type%3DWarning"), events(&of_success)) {
            Ok((warnings, successes)) => Self::of([warnings, successes].concat(), Timestamp::now()),
            Err(error) => Self { unreadable: Some(error), ..Self::default() },
        }
    }

    fn of(mut events: Vec<Value>, now: Timestamp) -> Self {
        events.retain(|event| {
            let reason = text(&event["reason"]);
            let time = text(&event["lastTimestamp"]).parse::<Timestamp>();
            let is_verdict =
                reason == SUCCESS || Code::ALL.iter().any(|code| is_failure(*code) && code.reason() == reason);
            is_verdict && time.is_ok_and(|time| now.duration_since(time) < CURRENT_FOR)
        });
        // Timestamps have only seconds.
        events.sort_by_cached_key(|event| text(&event["metadata"]["resourceVersion"]).parse::<u64>().ok());
        let by_object = events.into_iter().map(|event| (text(&event["involvedObject"]["uid"]).to_owned(), event));
        Self { latest: by_object.collect(), unreadable: None }
    }

    pub fn about(&self, object: &ObjectRef) -> Option<Finding> {
        let event = self.latest.get(&object.uid).filter(|event| event["reason"] != SUCCESS)?;
        let reason = text(&event["reason"]);
        let message = text(&event["message"]);
        let (cause, fix) = message.split_once(". Fix: ").map_or((message, None), |(cause, fix)| (cause, Some(fix)));
        let finding = Finding::broken(format!("{object}: the controller reports {reason}: {cause}"));
        Some(fix.into_iter().fold(finding, Finding::fix).run(kubectl("describe", object)))
    }
}

fn is_failure(code: Code) -> bool {
    code.severity() == Severity::Error || code == Code::DeletionBlocked
}

#[cfg(test)]
mod tests {
    use lbc_core::diagnostic::Kind;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_failure_counts_until_a_success_or_for_twenty_minutes() {
        let object = ObjectRef { kind: Kind::Ingress, namespace: "shop".into(), name: "web".into(), uid: "u".into() };
        let stands = |events: &[(&str, &str)], now: &str| {
            let event = |(reason, version): &(&str, &str)| {
                let metadata = json!({"resourceVersion": version});
                let time = "2025-01-01T10:00:00Z";
                json!({"reason": reason, "metadata": metadata, "lastTimestamp": time, "involvedObject": {"uid": "u"}})
            };
            ReportedFailures::of(events.iter().map(event).collect(), now.parse().unwrap()).about(&object).is_some()
        };
        assert!(stands(&[("FailedDeployModel", "10"), (SUCCESS, "9"), ("HiddenRule", "11")], "2025-01-01T10:05:00Z"));
        assert!(!stands(&[("FailedDeployModel", "9"), (SUCCESS, "10")], "2025-01-01T10:05:00Z"));
        assert!(!stands(&[("FailedDeployModel", "10")], "2025-01-01T10:25:00Z"));
    }
}
