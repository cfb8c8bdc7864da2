//! Keeps a deleted pod serving until the load balancer has stopped sending to it.

use std::time::Duration;

use lbc_core::annotations::{Reader, own};
use lbc_core::binding::gates;
use lbc_core::diagnostic::Kind;
use lbc_core::text::StringMap;
use serde_json::json;

use super::{containers, metadata};
use crate::webhook::review::{AdmissionReview, items, text};

/// For a pod that has a readiness gate.
const DEFAULT_DELAY: Duration = Duration::from_secs(15);
const DEFAULT_GRACE_SECONDS: u64 = 30;
/// Marks a pod whose grace period has been raised, since the API server calls again when other webhooks change it.
const GRACE_RAISED: &str = "elbv2.k8s.aws/grace-period-raised-by";

/// Whether containers that join the pod from now on need the delay.
pub fn applies(review: &AdmissionReview) -> bool {
    has_gate(review) || is_grace_raised(review)
}

/// Sidecars among the init containers need no sleep: they are stopped after the containers.
pub fn add_delay(of_namespace: &StringMap, review: &mut AdmissionReview) {
    let seconds = delay(of_namespace, review).as_secs_f64().ceil() as u64;
    let mut delayed = false;
    for container in containers(review, "containers") {
        if seconds > 0 && container["lifecycle"]["preStop"].is_null() {
            json_patch::merge(container, &json!({"lifecycle": {"preStop": {"sleep": {"seconds": seconds}}}}));
            delayed = true;
        }
    }
    if delayed {
        let grace = review.object["spec"]["terminationGracePeriodSeconds"].as_u64().unwrap_or(DEFAULT_GRACE_SECONDS);
        // The API server refuses a sleep that is longer than the grace period.
        let grace = if is_grace_raised(review) { grace.max(seconds) } else { grace.saturating_add(seconds) };
        review.merge(json!({
            "metadata": {"annotations": {GRACE_RAISED: format!("{seconds}s")}},
            "spec": {"terminationGracePeriodSeconds": grace},
        }));
    }
}

/// The pod's annotation beats its namespace's. Only a value that can be read opts out of the default.
fn delay(of_namespace: &StringMap, review: &mut AdmissionReview) -> Duration {
    let of_pod = metadata(review, "annotations");
    let on_pod = of_pod.contains_key(own::DRAIN_DELAY.name());
    let reader = Reader::new(review.object_ref(Kind::Pod), if on_pod { &of_pod } else { of_namespace });
    let stated = reader.get(own::DRAIN_DELAY);
    let place = if on_pod { "" } else { "the namespace's " };
    reader.finish().iter().for_each(|diagnostic| review.warn(format!("{place}{diagnostic}")));
    stated.or(if has_gate(review) { DEFAULT_DELAY } else { Duration::ZERO })
}

fn has_gate(review: &AdmissionReview) -> bool {
    let written = items(&review.object["spec"]["readinessGates"]);
    written.iter().any(|gate| text(&gate["conditionType"]).starts_with(gates::PREFIX))
}

fn is_grace_raised(review: &AdmissionReview) -> bool {
    metadata(review, "annotations").contains_key(GRACE_RAISED)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::webhook::review::append;

    const GATE: &str = "target-health.elbv2.k8s.aws/web";

    /// Admits a pod with ten seconds of grace, and once more after another webhook has added a container.
    fn admitted(gate: &str, of_namespace: Option<&str>, of_pod: Option<&str>) -> AdmissionReview {
        let hooked = json!({"lifecycle": {"preStop": {"exec": {}}}});
        let spec = json!({
            "containers": [{}, hooked], "readinessGates": [{"conditionType": gate}], "terminationGracePeriodSeconds": 10,
        });
        let mut review = AdmissionReview::of(json!({"spec": spec}), Value::Null);
        review.merge(json!({"metadata": {"annotations": {"aws-lbc/drain-delay": of_pod}}}));
        let namespace = StringMap::from_iter(of_namespace.map(|delay| ("aws-lbc/drain-delay", delay)));
        add_delay(&namespace, &mut review);
        append(&mut review.object["spec"], "containers", json!({}));
        add_delay(&namespace, &mut review);
        assert_eq!(review.object["spec"]["containers"][1], hooked);
        review
    }

    #[test]
    fn every_container_sleeps_and_the_grace_period_grows_once() {
        for (gate, of_namespace, of_pod, sleep, grace) in [
            (GATE, None, None, Some(15), 25),
            (GATE, Some("20s"), None, Some(20), 30),
            (GATE, Some("20s"), Some("1m"), Some(60), 70),
            (GATE, Some("20s"), Some("0s"), None, 10),
            (GATE, Some("0s"), None, None, 10),
            ("example.com/own", None, None, None, 10),
            ("example.com/own", None, Some("20s"), Some(20), 30),
        ] {
            let spec = &admitted(gate, of_namespace, of_pod).object["spec"];
            for container in [0, 2] {
                assert_eq!(spec["containers"][container]["lifecycle"]["preStop"]["sleep"]["seconds"].as_u64(), sleep);
            }
            assert_eq!(spec["terminationGracePeriodSeconds"], grace, "{gate} {of_namespace:?} {of_pod:?}");
        }
    }

    #[test]
    fn an_unreadable_delay_warns_and_leaves_the_default() {
        let review = admitted(GATE, None, Some("soon"));
        assert_eq!(review.object["spec"]["containers"][0]["lifecycle"]["preStop"]["sleep"]["seconds"], 15);
        assert!(review.warnings[0].contains("aws-lbc/drain-delay"), "{review:?}");
    }
}
