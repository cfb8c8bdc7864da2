//! After a restart, changes do not wait for the list of all pods or the index of the account. Removals do.

use http::Uri;
use lbc_sandbox::Relay;
use lbc_sandbox::cloud::{HookId, Verdict};

use crate::support::*;

fn is_of_all_pods(uri: &Uri) -> bool {
    uri.path() == "/api/v1/pods"
}

fn is_the_pod_watch(uri: &Uri) -> bool {
    is_of_all_pods(uri) && uri.query().is_some_and(|query| query.contains("watch=true"))
}

fn start_without_the_pod_list(env: &Env) -> (Relay, Controller) {
    let relay = must(env.relay());
    relay.hold(is_of_all_pods);
    let controller = env.spawn(Launch::default().kubeconfig(&relay.kubeconfig));
    (relay, controller)
}

/// An Ingress that serves the pods of `web`, and a controller that has stopped. Returns the URL and the target group.
fn serve_and_stop(env: &Env, replicas: usize) -> (String, String) {
    let pods = env.app("web", replicas);
    env.apply(&ingress("web", "/", "web", &[]));
    let url = format!("http://{}/", env.address("ingress/web"));
    env.wait_spread(&url, &pods);
    env.settle();
    env.stop_controller();
    (url, env.names("TargetGroups").remove(0))
}

fn count(env: &Env, operation: &str) -> usize {
    env.cloud.calls().iter().filter(|call| call.operation == operation).count()
}

/// Once a pass has read the targets twice more, the one before it has ended.
fn wait_for_a_whole_pass(env: &Env) {
    let before = count(env, "DescribeTargetHealth");
    env.wait("a whole pass", || count(env, "DescribeTargetHealth") >= before + 2);
}

#[test]
fn targets_and_rules_follow_before_the_pods_are_listed_and_gates_after() {
    let env = Env::start();
    let (url, group) = serve_and_stop(&env, 3);
    env.scale("web", 2);
    let (relay, controller) = start_without_the_pod_list(&env);
    env.wait_eq("the targets beside two healthy ones", 2, || env.targets(&group).len());

    let binding = env.list("targetgroupbinding").remove(0);
    let gate = format!("target-health.elbv2.k8s.aws/{}", binding["metadata"]["name"].as_str().unwrap());
    let mut gated = deployment("gated", 1);
    gated["spec"]["selector"]["matchLabels"]["app"] = json!("web");
    gated["spec"]["template"]["metadata"]["labels"]["app"] = json!("web");
    gated["spec"]["template"]["spec"]["readinessGates"] = json!([{"conditionType": gate}]);
    env.apply(&gated);
    env.wait_spread(&url, &env.wait_pods("web", 3));

    env.apply(&ingress("web", "/moved", "web", &[]));
    env.wait_eq("the old path's status", 404, || must(env.request(&url)).status);
    env.wait_served(&format!("{url}moved"), "web");

    assert!(must(controller.probe("/readyz")).body.contains("waiting for the first lists"));
    let behind_an_open_gate = || env.get("deployment/gated")["status"]["readyReplicas"].take();
    assert_eq!(behind_an_open_gate(), Value::Null);
    relay.release();
    must(controller.wait_ready());
    env.wait_eq("the pods behind an open gate", json!(1), behind_an_open_gate);
}

#[test]
fn targets_without_healthy_successors_stay_until_the_pods_are_listed() {
    let env = Env::start();
    let (url, group) = serve_and_stop(&env, 2);
    env.patch("service/web", json!({"spec": {"selector": {"app": "slip"}}}));
    let (relay, _controller) = start_without_the_pod_list(&env);
    wait_for_a_whole_pass(&env);
    env.wait_spread(&url, &env.pods("web"));

    env.scale("web", 0);
    wait_for_a_whole_pass(&env);
    assert_eq!(writes(&env.cloud.calls()), [""; 0]);
    relay.release();
    env.wait_eq("the targets of pods that are gone", 0, || env.targets(&group).len());
}

#[test]
fn a_list_that_is_older_than_a_target_does_not_deregister_it() {
    let env = Env::start();
    let (url, group) = serve_and_stop(&env, 1);
    env.scale("web", 2);
    let (relay, controller) = start_without_the_pod_list(&env);
    env.wait_eq("the targets", 2, || env.targets(&group).len());
    env.wait_spread(&url, &env.scale("web", 3));

    relay.hold(is_the_pod_watch);
    must(controller.wait_ready());
    let passes = || {
        let metrics = must(controller.metrics());
        let series = r#"controller_runtime_reconcile_time_seconds_count{controller="targetGroupBinding"} "#;
        metrics.lines().find_map(|line| line.strip_prefix(series)?.parse::<u32>().ok()).unwrap()
    };
    let before = passes();
    env.wait("a whole pass", || passes() >= before + 2);
    assert_eq!(count(&env, "DeregisterTargets"), 0);

    relay.release();
    env.wait_spread(&url, &env.scale("web", 1));
}

fn restart_without_the_index(env: &Env) -> HookId {
    let hook = env.cloud.before_call(|_, call| {
        let lists_all = call.operation == "DescribeLoadBalancers" && call.params["LoadBalancerArns"].is_null();
        if lists_all { HANG } else { Verdict::Proceed }
    });
    env.restart_controller();
    hook
}

#[test]
fn edits_are_applied_before_the_account_is_indexed_and_nothing_is_deleted() {
    let env = Env::start();
    for name in ["web", "next"] {
        env.app(name, 1);
    }
    let [offline, online, _] = ["offline", "online", "deleted"].map(|name| {
        env.apply(&ingress(name, "/old", "web", &[]));
        let url = format!("http://{}", env.address(&format!("ingress/{name}")));
        env.wait_served(&format!("{url}/old"), "web");
        url
    });
    env.settle();
    env.stop_controller();
    env.apply(&ingress("offline", "/new", "web", &[]));
    env.delete("ingress/deleted");

    let hook = restart_without_the_index(&env);
    env.wait_served(&format!("{offline}/new"), "web");
    env.apply(&ingress("online", "/old", "next", &[]));
    env.wait_served(&format!("{online}/old"), "next");
    env.apply(&ingress("offline", "/newer", "web", &[]));
    env.wait_served(&format!("{offline}/newer"), "web");
    assert_eq!([env.names("LoadBalancers").len(), env.names("TargetGroups").len()], [3, 4]);
    assert_eq!(env.list("targetgroupbinding").len(), 4);

    env.cloud.remove_hook(hook);
    env.wait_gone("ingress/deleted");
    env.wait_eq("the target groups in use", 2, || env.names("TargetGroups").len());
    for name in ["offline", "online"] {
        env.delete(&format!("ingress/{name}"));
    }
    env.wait_account_empty();
}

#[test]
fn a_stack_waits_for_the_index_if_its_bindings_lead_to_another_clusters_load_balancer_or_to_only_a_part() {
    let env = Env::start_with(Launch::default().flag("--log-level=debug"));
    env.app("web", 1);
    let frontend = [("enable-frontend-nlb", "true")];
    for (name, annotations) in [("given", &[][..]), ("fronted", &frontend)] {
        env.apply(&ingress(name, "/old", "web", annotations));
        env.wait_served(&format!("http://{}/old", env.address(&format!("ingress/{name}"))), "web");
    }
    env.settle();
    env.stop_controller();
    let balancers = env.cloud.call("elbv2", "DescribeLoadBalancers", json!({})).unwrap()["LoadBalancers"].take();
    let address = env.address("ingress/given");
    let given = balancers.as_array().unwrap().iter().find(|one| one["DNSName"] == *address).unwrap();
    let tags = json!([{"Key": "elbv2.k8s.aws/cluster", "Value": "another"}]);
    env.cloud.call("elbv2", "AddTags", json!({"ResourceArns": [given["LoadBalancerArn"]], "Tags": tags})).unwrap();
    env.apply(&ingress("given", "/new", "web", &[]));
    env.apply(&ingress("fronted", "/new", "web", &frontend));

    restart_without_the_index(&env);
    env.wait_eq("the stacks that wait", 2, || env.controller().log().matches("waiting for the index").count());
    assert_eq!(writes(&env.cloud.calls()), [""; 0]);
}
