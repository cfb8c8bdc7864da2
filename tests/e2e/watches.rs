//! What the caches hold, and what they leave out.

use crate::support::*;

#[test]
fn only_the_watched_namespace_is_served() {
    let env = Env::start_with(Launch::default().flag("--watch-namespace=default"));
    let elsewhere = json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"namespace": "other", "name": "web"},
        "spec": {"ingressClassName": "alb", "defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}},
    });
    env.apply(&elsewhere);
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[]));
    env.address("ingress/web");
    assert!(
        must(env.controller().metrics()).contains("awslbc_controller_cache_object_total{resource=\"ingress\"} 1\n")
    );
    assert!(env.get("ingress/other/web")["metadata"]["finalizers"].is_null());
}

#[test]
fn the_finalizers_of_others_survive_ours() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[]));
    env.address("ingress/web");
    env.patch(
        "ingress/web",
        json!({"metadata": {"finalizers": ["example.com/a", "ingress.k8s.aws/resources", "example.com/b"]}}),
    );
    env.delete("ingress/web");
    let finalizers = || env.get("ingress/web")["metadata"]["finalizers"].clone();
    env.wait_eq("our finalizer to go", json!(["example.com/a", "example.com/b"]), finalizers);
}

#[test]
fn a_repeated_failure_is_one_event_and_a_gauge() {
    let env = Env::start();
    env.deny("elasticloadbalancing:CreateLoadBalancer");
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[]));
    let attempts = || env.cloud.calls().iter().filter(|call| call.operation == "CreateLoadBalancer").count();
    env.wait("three attempts", || attempts() >= 3);
    env.wait_event("ingress/web", "FailedDeployModel", "CreateLoadBalancer");
    let events = env.events("ingress/web");
    assert_eq!(events.iter().filter(|event| event.kind == "Warning").count(), 1, "{events:?}");
    let failing = || {
        must(env.controller().metrics())
            .contains(r#"awslbc_object_failing{kind="Ingress",name="web",namespace="default"} 1"#)
    };
    assert!(failing());
    env.delete("ingress/web");
    env.wait("the gauge to go with the Ingress", || !failing());
}
