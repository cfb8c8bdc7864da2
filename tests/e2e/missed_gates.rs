//! The warning about pods that come without their readiness gate.

use jiff::{SignedDuration, Timestamp};

use crate::support::*;

#[test]
fn only_pods_that_are_newer_than_their_binding_get_one_warning() {
    // It serves no webhooks, so no pod gets a gate.
    let env = Env::start();
    let labels = json!({"elbv2.k8s.aws/pod-readiness-gate-inject": "enabled"});
    env.patch("namespace/default", json!({"metadata": {"labels": labels}}));
    let pods = env.app("web", 2);
    env.apply(&ingress("web", "/", "web", &[("scheme", "internet-facing"), ("target-type", "ip")]));
    let url = format!("http://{}/", env.address("ingress/web"));
    env.wait_spread(&url, &pods);
    let binding = env.list("targetgroupbinding.elbv2.k8s.aws").remove(0);
    let created: Timestamp = binding["metadata"]["creationTimestamp"].as_str().unwrap().parse().unwrap();
    env.wait("a webhook to have had time to see the binding", || {
        Timestamp::now() > created + SignedDuration::from_secs(3)
    });
    let warnings = || env.controller().log().matches("\"code\":\"missed-readiness-gate\"").count();
    assert_eq!(warnings(), 0);

    for replicas in [3, 4, 1] {
        env.wait_spread(&url, &env.scale("web", replicas));
    }
    env.wait_event("ingress/web", "MissedReadinessGate", "without the readiness gate");
    env.settle();
    assert_eq!(warnings(), 1);
}
