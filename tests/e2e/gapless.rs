//! Changes lose no request, although new targets take time to become healthy and the data plane lags.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use lbc_sandbox::cloud::Verdict;

use crate::support::*;

/// A controller that keeps what it has replaced for `handover_delay`, in a slow account.
fn slow_aws(launch: Launch, handover_delay: &str) -> Env {
    let launch = launch.flag(format!("--handover-delay={handover_delay}"));
    let env = Env::start_with(launch.flag(format!("--dns-delay={handover_delay}")));
    env.cloud.configure(|aws| {
        (aws.healthy_after, aws.unhealthy_after) = (Duration::from_secs(1), Duration::from_secs(60));
        (aws.propagation, aws.draining) = (Duration::from_millis(300), Duration::from_secs(1));
    });
    env
}

/// Switches a route to another Service, and then to another target type.
fn switch_backend(annotations: &[(&str, &str)]) {
    let env = slow_aws(Launch::default(), "1s");
    env.app("blue", 2);
    env.app("green", 2);
    env.apply(&ingress("shop", "/", "blue", annotations));
    let url = format!("http://{}/", env.address("ingress/shop"));
    let traffic = env.traffic(&url, &["blue", "green"]);
    for target_type in ["ip", "instance"] {
        let old = env.names("TargetGroups");
        env.apply(&ingress("shop", "/", "green", &[annotations, &[("target-type", target_type)]].concat()));
        env.wait("the old target group to go", || !env.names("TargetGroups").contains(&old[0]));
        assert_eq!(env.serves(&url, "green"), Ok(()));
    }
    traffic.assert_unbroken();
    assert!(!env.cloud.summary().contains("handover"), "a temporary rule is left");
}

#[test]
fn a_route_gets_another_backend() {
    switch_backend(&[]);
}

/// AWS refuses to put a sticky group beside another, even at weight 0.
#[test]
fn a_route_with_sticky_targets_gets_another_backend() {
    switch_backend(&[("target-group-attributes", "stickiness.enabled=true")]);
}

#[test]
fn an_nlb_selects_other_pods_and_gets_another_target_type() {
    let env = slow_aws(Launch::default(), "1s");
    env.app("blue", 2);
    env.app("green", 2);
    env.apply(&nlb("front", "blue", &[]));
    let url = format!("tcp://{}:80", env.address("service/front"));
    let traffic = env.traffic(&url, &["blue", "green"]);
    env.apply(&nlb("front", "green", &[]));
    env.wait("only the new pods to answer", || env.serves(&url, "green"));

    let old = env.names("TargetGroups");
    env.apply(&nlb("front", "green", &[("nlb-target-type", "instance")]));
    env.wait("the old target group to go", || !env.names("TargetGroups").contains(&old[0]));
    traffic.assert_unbroken();
}

/// The new address works when it appears, and the old one does until the handover delay is over, even across a restart.
fn change_address(env: &Env, object: &str, before: Value, after: Value) {
    env.app("web", 2);
    env.apply(&before);
    let old = env.address(object);
    let traffic = env.traffic(&format!("http://{old}/"), &["web"]);
    env.apply(&after);
    let new = env.wait("another address", || env.kube.address(object).ok().filter(|address| *address != old));
    // What the API says is true of the data plane a moment later.
    env.cloud.configure(|aws| aws.propagation = Duration::ZERO);
    assert_eq!(env.serves(&format!("http://{new}/"), "web"), Ok(()));
    let new_traffic = env.traffic(&format!("http://{new}/"), &["web"]);
    env.restart_controller();
    env.settle();
    traffic.assert_unbroken();

    env.start_controller(Launch::default());
    env.wait("the old load balancer and its target group to go", || {
        env.names("LoadBalancers").len() == 1 && env.names("TargetGroups").len() == 1
    });
    new_traffic.assert_unbroken();
}

#[test]
fn an_ingress_moves_to_another_group() {
    let member_of = |group| ingress("shop", "/", "web", &[("group.name", group)]);
    change_address(&slow_aws(Launch::default(), "1h"), "ingress/shop", member_of("old"), member_of("new"));
}

#[test]
fn an_alb_is_replaced_for_another_scheme() {
    let with = |scheme| ingress("shop", "/", "web", &[("scheme", scheme)]);
    change_address(&slow_aws(Launch::default(), "1h"), "ingress/shop", with("internal"), with("internet-facing"));
}

#[test]
fn an_nlb_is_replaced_for_another_scheme() {
    let with = |scheme| nlb("front", "web", &[("scheme", scheme)]);
    change_address(&slow_aws(Launch::default(), "1h"), "service/front", with("internal"), with("internet-facing"));
}

/// What a rolling update loses in a namespace with this metadata.
fn losses_of_a_rolling_update(namespace: Value) -> Vec<String> {
    let env = slow_aws(Launch::default().webhooks(), "1s");
    env.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": namespace}));
    env.apply(&service("shop/web", "web", "ClusterIP"));
    env.apply(&ingress("shop/web", "/", "web", &[]));
    let url = format!("http://{}/", env.address("ingress/shop/web"));
    // Pods get their gate only if the binding is there first.
    env.wait("the binding", || !env.list("targetgroupbinding").is_empty());
    env.settle();
    env.apply(&deployment("shop/web", 2));
    let old = env.wait_pods("shop/web", 2);
    env.wait_spread(&url, &old);

    let traffic = env.traffic(&url, &["web"]);
    env.patch("deployment/shop/web", json!({"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}}));
    old.iter().for_each(|pod| env.wait_gone(&format!("pod/shop/{}", pod.name)));
    env.wait_spread(&url, &env.wait_pods("shop/web", 2));
    traffic.losses()
}

#[test]
fn a_rolling_update_loses_nothing_with_gates_and_a_drain_delay() {
    let labels = json!({"elbv2.k8s.aws/pod-readiness-gate-inject": "enabled"});
    let namespace = json!({"name": "shop", "labels": labels, "annotations": {"aws-lbc/drain-delay": "6s"}});
    assert_eq!(losses_of_a_rolling_update(namespace), [""; 0]);
}

#[test]
fn a_rolling_update_loses_requests_without_them() {
    assert_ne!(losses_of_a_rolling_update(json!({"name": "shop"})), [""; 0]);
}

#[test]
fn a_path_that_is_put_back_during_a_slow_change_is_never_removed() {
    let env = Env::start();
    env.app("web", 1);
    let shop = |paths: &[&str], sources| {
        let mut manifest = ingress("shop", "/", "web", &[("inbound-cidrs", sources)]);
        let entries = &mut manifest["spec"]["rules"][0]["http"]["paths"];
        let entry = |path| json!({"path": path, "pathType": "Prefix", "backend": entries[0]["backend"]});
        *entries = paths.iter().map(entry).collect();
        manifest
    };
    env.apply(&shop(&["/cart", "/search"], "192.0.2.0/24"));
    env.address("ingress/shop");
    env.settle();

    let is_under_way = Arc::new(AtomicBool::new(false));
    let flag = is_under_way.clone();
    env.cloud.before_call(move |_, call| {
        let is_the_first_write = call.is_write() && !flag.swap(true, Ordering::Relaxed);
        if is_the_first_write { Verdict::Delay(Duration::from_secs(8)) } else { Verdict::Proceed }
    });
    env.apply(&shop(&["/cart"], "198.51.100.0/24"));
    env.wait("the change to begin", || is_under_way.load(Ordering::Relaxed));
    env.apply(&shop(&["/cart", "/search"], "198.51.100.0/24"));

    env.wait("the old sources to go", || !env.cloud.summary().contains("192.0.2.0/24"));
    assert_eq!(writes(&env.settle()), ["AuthorizeSecurityGroupIngress", "RevokeSecurityGroupIngress"]);
}
