//! Traffic never moves from healthy targets to none or to unhealthy ones, and no address outlives its pod.

use std::time::Duration;

use lbc_sandbox::cloud::{ApiError, Verdict};

use crate::bindings::{admitting, as_targets, register_stranger, rules, wait_for_sweeps};
use crate::support::*;

/// The Ingress `shop`, which leads to the Service `web`.
struct Shop {
    url: String,
    group: String,
}

impl Shop {
    fn open(env: &Env, manifest: &Value) -> Self {
        env.app("web", 2);
        env.apply(manifest);
        let url = format!("http://{}/", env.address("ingress/shop"));
        env.wait("the route to serve", || env.serves(&url, "web"));
        env.settle();
        Self { url, group: env.names("TargetGroups").remove(0) }
    }

    fn with_pods(env: &Env) -> Self {
        Self::open(env, &ingress("shop", "/", "web", &[]))
    }

    fn binding(&self) -> String {
        format!("targetgroupbinding/{}", self.group)
    }

    #[track_caller]
    fn wait_targets(&self, env: &Env, pods: &[Pod]) {
        env.wait_eq("the targets", as_targets(pods, &[]), || env.targets(&self.group));
    }
}

fn select(env: &Env, app: &str) {
    env.apply(&service("web", app, "NodePort"));
}

fn failing_app(env: &Env, name: &str) -> Vec<Pod> {
    let mut manifest = deployment(name, 1);
    manifest["spec"]["template"]["metadata"]["annotations"] = json!({"sandbox/healthy": "false"});
    env.apply(&manifest);
    env.wait_pods(name, 1)
}

/// A target group of the user's that a load balancer forwards to.
fn own_group_in_use(env: &Env) -> Value {
    let group = env.target_group("own", "ip");
    forward_to(env, &group);
    group
}

fn forward_to(env: &Env, group: &Value) {
    let call = |operation, params| env.cloud.call("elbv2", operation, params).unwrap();
    let params =
        json!({"Name": "own", "Subnets": cloud::PUBLIC_SUBNETS, "SecurityGroups": [cloud::NODE_SECURITY_GROUP]});
    let balancer = call("CreateLoadBalancer", params)["LoadBalancers"][0].take();
    let actions = json!([{"Type": "forward", "TargetGroupArn": group}]);
    let arn = &balancer["LoadBalancerArn"];
    call("CreateListener", json!({"LoadBalancerArn": arn, "Protocol": "HTTP", "Port": 80, "DefaultActions": actions}));
}

fn taint(env: &Env, node: &str) {
    let taints = json!([{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}]);
    env.patch(&format!("node/{node}"), json!({"spec": {"taints": taints}}));
}

#[test]
fn a_selector_that_leads_to_no_pods_or_to_failing_ones_waits_across_a_restart() {
    let env = Env::start();
    let shop = Shop::with_pods(&env);
    let traffic = env.traffic(&shop.url, &["web"]);
    select(&env, "typo");
    env.wait_event("ingress/shop", "TargetsKept", "yields no targets");
    env.restart_controller();
    let broken = failing_app(&env, "broken");
    select(&env, "broken");
    env.wait_event("ingress/shop", "TargetsKept", "has no healthy target");
    traffic.assert_unbroken();

    env.scale("web", 0);
    shop.wait_targets(&env, &broken);
    env.scale("broken", 0);
    shop.wait_targets(&env, &[]);
}

#[test]
fn a_handover_timeout_ends_the_wait_but_does_not_count_the_time_that_aws_takes() {
    let env = Env::start_with(Launch::default().flag("--handover-timeout=1s"));
    let shop = Shop::with_pods(&env);
    let next = env.app("next", 1);
    let traffic = env.traffic(&shop.url, &["web", "next"]);
    env.cloud.before_call(|cloud, call| {
        if call.operation == "RegisterTargets" {
            cloud.configure(|aws| aws.healthy_after = Duration::from_secs(3));
        }
        Verdict::Proceed
    });
    env.wait("the first targets to be old enough", || env.cloud.idle_for() > Duration::from_secs(3));
    select(&env, "next");
    shop.wait_targets(&env, &next);
    traffic.assert_unbroken();
    assert!(env.events("ingress/shop").iter().all(|event| event.reason != "HandoverTimedOut"));

    let broken = failing_app(&env, "broken");
    select(&env, "broken");
    env.wait_event("ingress/shop", "HandoverTimedOut", "has no healthy target after 1s");
    shop.wait_targets(&env, &broken);
}

#[test]
fn a_selector_is_reverted_while_reads_lag() {
    let env = Env::start();
    let shop = Shop::with_pods(&env);
    let (web, next) = (env.pods("web"), env.app("next", 2));
    env.wait("the first targets to be old enough", || env.cloud.idle_for() > Duration::from_secs(2));
    env.cloud.configure(|aws| {
        aws.healthy_after = Duration::from_secs(2);
        aws.read_lag = Duration::from_secs(2);
    });
    let traffic = env.traffic(&shop.url, &["web", "next"]);
    select(&env, "next");
    shop.wait_targets(&env, &next);
    select(&env, "web");
    shop.wait_targets(&env, &web);

    env.stop_controller();
    select(&env, "next");
    env.restart_controller();
    shop.wait_targets(&env, &next);
    traffic.assert_unbroken();
}

#[test]
fn a_service_port_is_renamed_before_the_ingress_follows() {
    let through = |port: &str| {
        let mut manifest = ingress("shop", "/", "web", &[]);
        manifest["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["port"] = json!({"name": port});
        manifest
    };
    let env = Env::start();
    let shop = Shop::open(&env, &through("http"));
    let traffic = env.traffic(&shop.url, &["web"]);
    env.patch("service/web", json!({"spec": {"ports": [{"name": "site", "port": 80, "targetPort": 8080}]}}));
    env.wait_event(&shop.binding(), "TargetsKept", "yields no targets");
    env.apply(&through("site"));
    env.wait("the old target group to go", || !env.names("TargetGroups").contains(&shop.group));
    traffic.assert_unbroken();
}

#[test]
fn a_generated_binding_that_is_deleted_comes_back_without_a_write() {
    let env = Env::start();
    let shop = Shop::with_pods(&env);
    let uid = || env.find(&shop.binding()).map(|mut binding| binding["metadata"]["uid"].take());
    let delete = || {
        let old = uid();
        env.delete(&shop.binding());
        env.wait("another binding", || uid().is_some() && uid() != old);
        assert_eq!(writes(&env.settle()), [""; 0]);
    };
    delete();
    // No stack makes the binding of a paused member.
    env.apply(&ingress("shop", "/", "web", &[("aws-lbc/paused", "true")]));
    env.settle();
    delete();
    shop.wait_targets(&env, &env.scale("web", 1));

    env.apply(&ingress("shop", "/", "web", &[]));
    env.delete("ingress/shop");
    env.wait_account_empty();
}

#[test]
fn a_binding_that_outlasts_its_crd_takes_edits() {
    let env = Env::start();
    let shop = Shop::with_pods(&env);
    env.delete("customresourcedefinition/targetgroupbindings.elbv2.k8s.aws");
    env.wait_event("ingress/shop", "CRDDeleted", "aws-lbc/recreate=true");
    env.apply(&ingress("shop", "/", "web", &[("healthcheck-port", "8081")]));
    env.wait("the new port", || env.get(&shop.binding())["spec"]["networking"].to_string().contains("8081"));
}

#[test]
fn bindings_outlast_the_deletion_of_their_crd() {
    let env = Env::start();
    let shop = Shop::with_pods(&env);
    let own = json!({"targetGroupARN": env.target_group("own", "ip"), "networking": admitting("10.9.0.0/16", "http")});
    env.apply(&binding("web", own));
    let service = json!({"name": "web", "port": 80});
    env.apply(&binding("spare", json!({"targetGroupARN": env.target_group("spare", "ip"), "serviceRef": service})));
    let scale = |replicas| {
        let pods = env.scale("web", replicas);
        shop.wait_targets(&env, &pods);
        env.wait_eq("the targets", as_targets(&pods, &[]), || env.targets("own"));
    };
    scale(2);
    env.wait_eq("the targets", 2, || env.targets("spare").len());
    let traffic = env.traffic(&shop.url, &["web"]);
    let crd = "customresourcedefinition/targetgroupbindings.elbv2.k8s.aws";
    let mut definition = env.get(crd);
    env.delete(crd);
    env.wait_event("ingress/shop", "CRDDeleted", "aws-lbc/recreate=true");
    env.wait_event("targetgroupbinding/web", "CRDDeleted", "aws-lbc/recreate=true");
    env.restart_controller();
    scale(3);

    let answer = |binding, value| env.patch(binding, json!({"metadata": {"annotations": {"aws-lbc/recreate": value}}}));
    answer("targetgroupbinding/spare", "false");
    env.wait_gone("targetgroupbinding/spare");
    assert!(env.targets("spare").is_empty());
    env.cloud.take_calls();
    let generated = shop.binding();
    answer("targetgroupbinding/web", "true");
    answer(&generated, "true");
    env.wait_gone(crd);
    scale(4);

    definition["metadata"] = json!({"name": definition["metadata"]["name"]});
    env.apply(&definition);
    env.wait("the generated binding to be back", || env.kube.get(&generated));
    env.wait("the other binding to be back", || env.kube.get("targetgroupbinding/web"));
    assert!(env.get("targetgroupbinding/web")["metadata"]["annotations"]["aws-lbc/recreate"].is_null());
    assert!(writes(&env.cloud.calls()).iter().all(|write| *write == "RegisterTargets"));
    assert!(rules(&env, "nodes").contains("10.9.0.0/16"));
    traffic.assert_unbroken();
}

#[test]
fn tainted_nodes_stay_while_they_are_the_last_or_have_local_pods() {
    let env = Env::start();
    let shop = Shop::open(&env, &ingress("shop", "/", "web", &[("target-type", "instance")]));
    let traffic = env.traffic(&shop.url, &["web"]);
    ["node-a", "node-b", "node-c"].iter().for_each(|node| taint(&env, node));
    env.wait_event("ingress/shop", "TargetsKept", "yields no targets");
    let tainted = env.targets(&shop.group);
    must(env.add_node("node-d", 0));
    let wait_until_gone = |old: &[String]| {
        env.wait("the tainted nodes to go", || env.targets(&shop.group).iter().all(|target| !old.contains(target)));
    };
    wait_until_gone(&tainted);
    let node_d = env.targets(&shop.group);
    traffic.assert_unbroken();

    must(env.add_node("node-e", 1));
    let mut pinned = deployment("web", 1);
    pinned["spec"]["template"]["spec"]["nodeName"] = json!("node-d");
    env.apply(&pinned);
    env.patch("service/web", json!({"spec": {"externalTrafficPolicy": "Local"}}));
    env.wait_eq("the nodes", 2, || env.targets(&shop.group).len());
    env.wait("the pod to move", || env.list("pod").iter().all(|pod| pod["spec"]["nodeName"] == "node-d"));
    env.settle();
    taint(&env, "node-d");
    assert_eq!(writes(&env.settle()), [""; 0]);
    pinned["spec"]["template"]["spec"]["nodeName"] = json!("node-e");
    env.apply(&pinned);
    wait_until_gone(&node_d);
}

#[test]
fn a_binding_takes_over_from_others_only_once_its_own_targets_are_healthy() {
    let env = Env::start();
    let group = own_group_in_use(&env);
    // Another namespace's pods stand for the instances of a scaling group.
    env.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "legacy"}}));
    let legacy = env.app("legacy/app", 1);
    let targets = json!([{"Id": legacy[0].ip.to_string(), "Port": 8080}]);
    env.cloud.call("elbv2", "RegisterTargets", json!({"TargetGroupArn": group, "Targets": targets})).unwrap();
    let broken = failing_app(&env, "broken");
    select(&env, "broken");
    env.apply(&binding("web", json!({"targetGroupARN": group})));
    env.wait_event("targetgroupbinding/web", "TargetsKept", "has no healthy target");
    assert_eq!(env.targets("own"), as_targets(&[legacy.clone(), broken].concat(), &[]));

    env.stop_controller();
    env.scale("broken", 0);
    env.restart_controller();
    env.wait_eq("the foreign target alone", as_targets(&legacy, &[]), || env.targets("own"));
    let pods = env.app("web", 1);
    env.wait_eq("the binding's own", as_targets(&pods, &[]), || env.targets("own"));
}

#[test]
fn a_binding_whose_service_never_had_an_endpoint_removes_nothing() {
    let env = Env::start_with(Launch::default().flag("--handover-timeout=1s"));
    let group = env.target_group("own", "ip");
    let stranger = register_stranger(&env, &group);
    env.apply(&binding("wbe", json!({"targetGroupARN": group})));
    env.wait_event("targetgroupbinding/wbe", "TargetsKept", stranger);
    env.restart_controller();
    env.apply(&service("wbe", "none", "ClusterIP"));
    env.settle();
    env.delete("targetgroupbinding/wbe");
    env.wait_gone("targetgroupbinding/wbe");
    assert_eq!(env.targets("own"), [stranger]);
}

#[test]
fn a_group_at_its_quota_takes_the_pods_that_fit_and_still_changes_hands() {
    let env = Env::start();
    env.cloud.configure(|aws| aws.quotas.targets = 4);
    let shop = Shop::with_pods(&env);
    let traffic = env.traffic(&shop.url, &["web", "next"]);
    env.scale("web", 6);
    env.wait_event("ingress/shop", "TargetSkipped", "--max-targets-per-target-group");
    env.wait_eq("the targets", 4, || env.targets(&shop.group).len());
    let next = env.app("next", 3);
    select(&env, "next");
    shop.wait_targets(&env, &next);
    traffic.assert_unbroken();
}

#[test]
fn the_old_source_keeps_its_rule_while_aws_refuses_the_new_one() {
    let env = Env::start();
    env.app("web", 1);
    let group = env.target_group("own", "ip");
    let from = |cidr| binding("web", json!({"targetGroupARN": group, "networking": admitting(cidr, 8080)}));
    env.apply(&from("10.9.0.0/16"));
    env.wait("the first rule", || rules(&env, "nodes").contains("10.9.0.0/16"));
    let refusal = env.cloud.before_call(|_, call| match call.operation.as_str() {
        "AuthorizeSecurityGroupIngress" => Verdict::Refuse(ApiError::new("UnauthorizedOperation", "Not yet")),
        _ => Verdict::Proceed,
    });
    env.apply(&from("10.8.0.0/16"));
    env.wait_event("targetgroupbinding/web", "FailedNetworkReconcile", "UnauthorizedOperation");
    env.start_controller(Launch::default().flag("--sync-period=1s"));
    wait_for_sweeps(&env);
    assert!(rules(&env, "nodes").contains("10.9.0.0/16"));
    env.cloud.remove_hook(refusal);
    env.wait("the old source to lose its rule", || !rules(&env, "nodes").contains("10.9.0.0/16"));
    assert!(rules(&env, "nodes").contains("10.8.0.0/16"));
}

#[test]
fn a_gate_whose_binding_is_gone_opens_also_at_start_up() {
    let env = Env::without_controller();
    let gated = |name: &str| {
        let mut manifest = deployment(name, 1);
        manifest["spec"]["template"]["spec"]["readinessGates"] =
            json!([{"conditionType": "target-health.elbv2.k8s.aws/lost"}]);
        env.apply(&manifest);
        format!("pod/{}", env.wait_pods(name, 1)[0].name)
    };
    let is_ready = |pod: &str| {
        let conditions = env.get(pod)["status"]["conditions"].take();
        conditions.as_array().unwrap().iter().any(|one| one["type"] == "Ready" && one["status"] == "True")
    };
    let restored = gated("restored");
    assert!(!is_ready(&restored));
    env.start_controller(Launch::default());
    env.wait("the first pod to be ready", || is_ready(&restored));
    let late = gated("late");
    env.wait("the second pod to be ready", || is_ready(&late));
}

#[test]
fn plan_and_explain_show_that_serving_targets_stay_for_a_selector_that_matches_nothing() {
    let env = Env::start();
    let shop = Shop::with_pods(&env);
    select(&env, "typo");
    env.wait_event("ingress/shop", "TargetsKept", "yields no targets");
    env.stop_controller();
    let binding = env.get(&shop.binding());

    let kept = "Service web yields no targets, so the old targets stay";
    let plan = env.plan(&[], None).stdout;
    assert!(plan.contains(kept) && plan.contains("No changes."), "{plan}");
    let explained = env.cli(&["explain", "ingress/shop", "--cluster-name", cloud::CLUSTER]).stdout;
    assert!(explained.contains(kept), "{explained}");
    let at_the_timeout = ["elasticloadbalancing:DeregisterTargets", "ec2:RevokeSecurityGroupIngress"];
    assert_eq!(env.planned("--handover-timeout=10m", None), at_the_timeout);
    assert_eq!(env.get(&shop.binding()), binding);
}

#[test]
fn unused_targets_that_get_traffic_while_the_api_server_is_slow_stay_for_their_successors() {
    let env = Env::without_controller();
    let relay = must(env.relay());
    env.start_controller(Launch::default().kubeconfig(&relay.kubeconfig));
    let old = env.app("web", 2);
    let group = env.target_group("own", "ip");
    env.apply(&binding("web", json!({"targetGroupARN": group})));
    env.wait_eq("the targets", as_targets(&old, &[]), || env.targets("own"));
    let broken = failing_app(&env, "broken");
    env.settle();

    // The pass has read the group as unused, and waits for the reply to its write of the checkpoint.
    relay.hold(|uri| uri.path().ends_with("/targetgroupbindings/web"));
    select(&env, "broken");
    let checkpoint = || env.get("targetgroupbinding/web")["metadata"]["annotations"]["elbv2.k8s.aws/checkpoint"].take();
    env.wait_eq("the checkpoint", "", checkpoint);
    forward_to(&env, &group);
    env.wait("the old targets to be healthy", || env.cloud.summary().matches(": healthy").count() == old.len());
    relay.release();

    env.wait_event("targetgroupbinding/web", "TargetsKept", "has no healthy target");
    assert_eq!(env.targets("own"), as_targets(&[old, broken].concat(), &[]));
}
