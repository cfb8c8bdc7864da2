//! The `Ready` condition follows the manifest, and the last event follows the condition.

use super::*;

#[test]
fn each_kind_is_ready_then_held_with_the_cause_and_then_ready_again() {
    let env = Env::start_with(Launch::default().webhooks());
    env.app("web", 1);
    env.apply(&web_ingress("/", &[]));
    env.apply(&web_nlb(&[]));
    let own =
        |port: u16| binding("web", json!({"targetGroupName": "own", "serviceRef": {"name": "web", "port": port}}));
    env.target_group("own", "ip");
    env.apply(&own(80));
    env.wait_readiness("ingress/web", "CheckingTargets", "");
    let first = env.wait_readiness("ingress/web", "Serving", "healthy target");
    assert_eq!((&first["status"], &first["observedGeneration"]), (&json!("True"), &json!(1)));
    env.wait_readiness("service/edge", "Serving", "healthy target");
    env.wait_readiness("targetgroupbinding/web", "NotInUse", "");
    must(env.kubectl(&["wait", "--for=condition=Ready", "--timeout=0", "service/edge"]).success());

    env.apply(&web_ingress("/", &[("scheme", "public")]));
    env.apply(&web_nlb(&[("scheme", "public")]));
    env.apply(&own(81));
    let held = env.wait_readiness("ingress/web", "Held", "alb.ingress.kubernetes.io/scheme");
    assert_eq!((&held["status"], &held["observedGeneration"]), (&json!("False"), &json!(1)));
    assert_ne!(held["version"], first["version"]);
    env.wait_readiness("service/edge", "Held", "aws-load-balancer-scheme");
    env.wait_readiness("targetgroupbinding/web", "MissingBackend", "81");
    assert_eq!(env.metric_lines(&["awslbc_object_not_ready", r#"reason="Held""#]).len(), 2);
    env.wait_last_event("ingress/web", "FailedBuildModel");

    env.apply(&web_ingress("/", &[]));
    env.apply(&web_nlb(&[]));
    env.apply(&own(80));
    assert_eq!(env.wait_readiness("ingress/web", "Serving", "")["version"], first["version"]);
    env.wait_readiness("service/edge", "Serving", "");
    env.wait_readiness("targetgroupbinding/web", "NotInUse", "");
    for object in ["ingress/web", "service/edge", "targetgroupbinding/web"] {
        env.wait_last_event(object, "SuccessfullyReconciled");
    }
    assert_eq!(env.metric_lines(&["awslbc_object_not_ready"]), [""; 0]);
}

#[test]
fn the_last_event_is_the_state_after_more_edits_than_the_limit_on_events_allows() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&web_ingress("/", &[]));
    env.address("ingress/web");
    for edit in 0..30 {
        let value = format!("wrong-{edit}");
        env.apply(&web_ingress("/", &[("scheme", &value)]));
        env.wait_readiness("ingress/web", "Held", &value);
    }
    env.wait("the last fault", || {
        env.events("ingress/web").pop().is_some_and(|last| last.message.contains("wrong-29"))
    });
    env.apply(&web_ingress("/", &[]));
    env.wait_last_event("ingress/web", "SuccessfullyReconciled");

    // kubectl sorts by a timestamp in whole seconds.
    env.wait("the state to be the only event of its second", || {
        let mut events = env.list("event");
        events.retain(|event| event["involvedObject"]["kind"] == "Ingress");
        let latest = events.iter().filter_map(|event| event["lastTimestamp"].as_str()).max().unwrap();
        let mut last = events.iter().filter(|event| event["lastTimestamp"] == latest);
        last.all(|event| event["reason"] == "SuccessfullyReconciled")
    });
}

#[test]
fn a_broken_member_leaves_its_neighbour_ready_and_a_restart_writes_no_condition() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&web_ingress("/", &[("group.name", "shop")]));
    env.apply(&ingress("broken", "/broken", "web", &[("group.name", "shop"), ("listen-ports", "[")]));
    env.wait_readiness("ingress/broken", "Held", "listen-ports");
    env.wait_readiness("ingress/web", "Serving", "");
    env.settle();
    let versions = || {
        let objects = [env.list("ingress"), env.list("targetgroupbinding")].concat();
        objects.iter().map(|object| object["metadata"]["resourceVersion"].clone()).collect::<Vec<_>>()
    };
    let before = versions();

    env.restart_controller();
    env.wait("the group to be read", || env.cloud.calls().iter().any(|call| call.operation == "DescribeRules"));
    env.settle();
    assert_eq!(versions(), before);
}

#[test]
fn the_condition_comes_back_after_a_replace_and_goes_when_the_object_is_anothers() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&web_ingress("/", &[]));
    env.wait_readiness("ingress/web", "CheckingTargets", "");
    env.patch("ingress/web", json!({"metadata": {"annotations": {"aws-lbc/status": null}}}));
    env.wait("the condition", || !env.readiness("ingress/web").is_null());

    // Held from the start, so it never gets a finalizer.
    env.apply(&web_nlb(&[("scheme", "public")]));
    env.wait_readiness("service/edge", "Held", "scheme");
    env.apply(&service("edge", "web", "ClusterIP"));
    env.apply(&json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "IngressClass",
        "metadata": {"name": "other"}, "spec": {"controller": "example.com/other"},
    }));
    env.patch("ingress/web", json!({"spec": {"ingressClassName": "other"}}));
    env.wait("the conditions to go", || {
        let ingress = env.get("ingress/web")["metadata"]["annotations"].to_string();
        !ingress.contains("aws-lbc/") && env.get("service/edge")["status"]["conditions"].is_null()
    });
}

#[test]
fn an_ingress_whose_group_cannot_be_told_is_held() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&web_ingress("/", &[("group.name", "Not A Name")]));
    env.wait_readiness("ingress/web", "Held", "group.name");
    env.apply(&web_ingress("/", &[("group.name", "shop")]));
    env.wait_readiness("ingress/web", "Serving", "");
}
