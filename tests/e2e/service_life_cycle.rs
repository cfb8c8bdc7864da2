//! A Service's NLB from creation to deletion, judged by where connections go.

use std::collections::BTreeSet;

use crate::support::cloud::Probe;
use crate::support::*;

fn pods_behind(env: &Env, address: &str, probe: &Probe) -> BTreeSet<Option<String>> {
    env.cloud.probe_all(address, probe).iter().map(|answer| answer.pod().map(String::from)).collect()
}

#[test]
fn a_service_serves_its_pods_follows_them_and_leaves_nothing() {
    let env = Env::start();
    let pods = env.app("web", 2);
    env.apply(&nlb("edge", "web", &[("scheme", "internet-facing")]));
    let url = format!("http://{}/", env.address("service/edge"));
    env.wait_spread(&url, &pods);
    env.wait_event("service/edge", "SuccessfullyReconciled", "");
    env.wait_spread(&url, &env.scale("web", 3));

    env.delete("service/edge");
    env.wait_gone("service/edge");
    env.wait_account_empty();
}

#[test]
fn local_traffic_goes_only_to_nodes_that_have_a_pod() {
    let env = Env::start();
    let pods = env.app("web", 1);
    let mut edge = service("edge", "web", "LoadBalancer");
    edge["spec"]["loadBalancerClass"] = json!("service.k8s.aws/nlb");
    edge["spec"]["externalTrafficPolicy"] = json!("Local");
    env.apply(&edge);
    env.wait_spread(&format!("http://{}/", env.address("service/edge")), &pods);
}

#[test]
fn tls_and_udp_listeners_reach_the_pods() {
    let env = Env::start();
    let pod = env.app("web", 1).remove(0).name;
    let mut edge = nlb("edge", "web", &[("ssl-cert", cloud::WILDCARD_CERTIFICATE), ("ssl-ports", "443")]);
    edge["spec"]["ports"] = json!([
        {"name": "https", "port": 443, "targetPort": 8080},
        {"name": "dns", "port": 53, "targetPort": 8080, "protocol": "UDP"},
    ]);
    env.apply(&edge);
    let address = env.address("service/edge");
    env.wait_served(&format!("https://{address}/"), "web");
    let udp = Probe::get("udp://:53");
    env.wait_eq("the pods behind UDP", BTreeSet::from([Some(pod)]), || pods_behind(&env, &address, &udp));
}

#[test]
fn source_ranges_shut_other_clients_out() {
    let env = Env::start();
    let served = BTreeSet::from([Some(env.app("web", 1).remove(0).name)]);
    env.apply(&nlb("edge", "web", &[("scheme", "internet-facing")]));
    let address = env.address("service/edge");
    let from = |client: &str| pods_behind(&env, &address, &Probe::get("tcp://:80").from(client.parse().unwrap()));
    env.wait_eq("any client's answer", served.clone(), || from("203.0.113.7"));

    env.patch("service/edge", json!({"spec": {"loadBalancerSourceRanges": ["198.51.100.0/24"]}}));
    env.wait_eq("a stranger's answer", BTreeSet::from([None]), || from("203.0.113.7"));
    env.wait_eq("a listed client's answer", served, || from("198.51.100.7"));
}

#[test]
fn a_service_that_stops_being_a_load_balancer_gives_it_up() {
    let env = Env::start();
    let mut edge = service("edge", "web", "LoadBalancer");
    edge["spec"]["loadBalancerClass"] = json!("service.k8s.aws/nlb");
    env.apply(&edge);
    env.address("service/edge");

    env.apply(&service("edge", "web", "ClusterIP"));
    env.wait_account_empty();
    env.wait_eq("the finalizers", Value::Null, || env.get("service/edge")["metadata"]["finalizers"].take());
}

#[test]
fn an_unhealthy_target_that_drains_counts_as_registered() {
    let env = Env::start();
    let pod = env.app("web", 1).remove(0).name;
    let attributes = "target_health_state.unhealthy.connection_termination.enabled=false,\
        target_health_state.unhealthy.draining_interval_seconds=600";
    env.apply(&nlb("edge", "web", &[("target-group-attributes", attributes)]));
    env.wait_served(&format!("http://{}/", env.address("service/edge")), "web");
    let group = json!({"TargetGroupArn": env.list("targetgroupbinding")[0]["spec"]["targetGroupARN"]});
    let targets =
        || env.cloud.call("elbv2", "DescribeTargetHealth", group.clone()).unwrap()["TargetHealthDescriptions"].take();
    env.patch(&format!("pod/{pod}"), json!({"metadata": {"annotations": {"sandbox/healthy": "false"}}}));
    env.wait_eq("the target's state", json!("unhealthy.draining"), || targets()[0]["TargetHealth"]["State"].take());

    env.stop_controller();
    env.scale("web", 0);
    env.restart_controller();
    env.wait_eq("the targets", json!([]), targets);
}
