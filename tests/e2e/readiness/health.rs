//! The warning about a target group without a healthy target.

use super::*;
use crate::gateways::{gateway, install_gateway_api, route};

#[test]
fn a_wrong_target_port_is_named_with_the_port_that_the_pods_declare() {
    let env = Env::start();
    env.app("web", 2);
    let target_port = |port: u16| {
        env.patch("service/web", json!({"spec": {"ports": [{"name": "http", "port": 80, "targetPort": port}]}}));
    };
    target_port(9090);
    env.apply(&web_ingress("/", &[]));
    let warning = env.wait_event("ingress/web", "NoHealthyTargets", "Target.FailedHealthChecks");
    assert!(warning.message.contains("port 9090, but the pods declare 8080"), "{warning:?}");
    env.wait_readiness("ingress/web", "NoHealthyTargets", "the pods declare 8080");
    env.wait_last_event("ingress/web", "NoHealthyTargets");
    assert!(env.metric_lines(&["awslbc_binding_healthy_targets"])[0].ends_with(" 0"));

    target_port(8080);
    env.wait_readiness("ingress/web", "Serving", "");
    env.wait_last_event("ingress/web", "SuccessfullyReconciled");
    env.wait("the gauge", || {
        env.metric_lines(&["awslbc_binding_healthy_targets"]).iter().any(|line| line.ends_with(" 2"))
    });
}

#[test]
fn nodes_do_not_keep_their_verdict_through_an_edit_of_their_service() {
    let env = Env::start();
    env.app("web", 1);
    let mut edge = web_nlb(&[("nlb-target-type", "instance")]);
    env.apply(&edge);
    env.wait_readiness("service/edge", "Serving", "");

    edge["spec"]["ports"][0]["targetPort"] = json!(9090);
    env.apply(&edge);
    assert_eq!(env.cli(&["wait", "service/edge", "--timeout=5s"]).code, Some(3));
    env.wait_readiness("service/edge", "NoHealthyTargets", "the pods declare 8080");
    env.scale("web", 0);
    env.wait_readiness("service/edge", "NoTargets", "");
}

#[test]
fn a_changed_check_is_not_ready_on_the_former_checks_verdict() {
    let env = Env::start();
    let mut app = deployment("web", 1);
    app["spec"]["template"]["spec"]["containers"][0]["readinessProbe"] =
        json!({"httpGet": {"path": "/ready", "port": 8080}});
    env.apply(&app);
    env.apply(&service("web", "web", "ClusterIP"));
    env.apply(&web_ingress("/", &[]));
    let before = env.wait_readiness("ingress/web", "Serving", "");

    env.apply(&web_ingress("/", &[("healthcheck-port", "9000")]));
    let next = env.wait("the next version's condition", || {
        let ready = env.readiness("ingress/web");
        assert!(ready["version"] == before["version"] || ready["status"] != "True", "{ready}");
        Some(ready).filter(|ready| ready["reason"] == "NoHealthyTargets")
    });
    assert!(next["message"].as_str().unwrap().contains(r#"probe for "/ready" by HTTP on port 8080"#), "{next}");
}

#[test]
fn the_sweep_finds_pods_that_have_begun_to_fail_and_tells_their_route_and_service() {
    let env = Env::without_controller();
    install_gateway_api(&env);
    env.app("web", 1);
    env.apply(&gateway("main", "alb", json!([{"name": "http", "protocol": "HTTP", "port": 80}])));
    env.apply(&route("site", "/", "web"));
    env.apply(&web_nlb(&[]));
    env.start_controller(Launch::default().flag("--sync-period=2s").flag("--default-target-type=ip"));
    env.wait_readiness("service/edge", "Serving", "");
    must(env.cli(&["wait", "httproute/site", "gateway/main", "--timeout=60s"]).success());

    set_pods_healthy(&env, "web", false);
    for object in ["httproute/site", "service/edge"] {
        env.wait_event(object, "NoHealthyTargets", "is healthy. AWS reports Target.FailedHealthChecks");
    }
    env.wait("the route to count as failing", || {
        env.cli(&["status"]).stdout.contains("HTTPRoute default/site: no target")
    });

    set_pods_healthy(&env, "web", true);
    for object in ["httproute/site", "service/edge"] {
        env.wait_last_event(object, "SuccessfullyReconciled");
    }
}

#[test]
fn an_empty_backend_is_not_ready_unless_it_is_a_canary_without_traffic() {
    let env = Env::start();
    env.app("web", 1);
    env.app("canary", 0);
    let weighted = |canary: u8| {
        let group = |name, weight| json!({"serviceName": name, "servicePort": 80, "weight": weight});
        let forward = json!({"targetGroups": [group("web", 100 - canary), group("canary", canary)]});
        let action = json!({"type": "forward", "forwardConfig": forward}).to_string();
        let mut split = web_ingress("/", &[("actions.split", &action)]);
        split["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"] =
            json!({"name": "split", "port": {"name": "use-annotation"}});
        split
    };
    env.apply(&weighted(0));
    env.wait_readiness("ingress/web", "Serving", "");

    env.scale("web", 0);
    env.wait_readiness("ingress/web", "NoTargets", "Service web on port 80 has no ready pod");
    env.scale("web", 1);
    env.wait_readiness("ingress/web", "Serving", "");
}

#[test]
fn a_new_group_is_read_once_and_a_new_pod_costs_one_call() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&web_ingress("/", &[]));
    env.wait_readiness("ingress/web", "Serving", "");
    let reads = env.settle().into_iter().filter(|call| call.operation == "DescribeTargetHealth");
    assert_eq!(reads.count(), 1);

    let pods = env.scale("web", 2);
    env.wait_spread(&format!("http://{}/", env.address("ingress/web")), &pods);
    assert_eq!(env.settle().iter().map(|call| call.operation.as_str()).collect::<Vec<_>>(), ["RegisterTargets"]);
}
