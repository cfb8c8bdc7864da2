//! An Ingress group that outgrows one ALB gets another, and each request keeps the answer that one large ALB would give.

mod foresight;
mod moves;
mod placement;
mod scale;
mod sharing;

use std::time::Duration;

use lbc_sandbox::cloud::{Answer, Probe};

use crate::support::*;

const MOST: &str = "aws-lbc/max-load-balancers";
/// The rules that an ALB takes in these tests' accounts.
const RULES: usize = 4;

fn start(launch: Launch) -> Env {
    let env = Env::start_with(launch);
    env.cloud.configure(|aws| {
        aws.quotas.rules = RULES;
        aws.healthy_after = Duration::from_millis(300);
    });
    env.app("web", 1);
    env
}

/// A member of the group `shop`, which may have three ALBs. Its one rule takes every request for `host`.
fn member(name: &str, host: &str, service: &str, annotations: &[(&str, &str)]) -> Value {
    let mut member = ingress(name, "/", service, &[&[("group.name", "shop"), (MOST, "3")], annotations].concat());
    if !host.is_empty() {
        member["spec"]["rules"][0]["host"] = host.into();
    }
    member
}

fn host(number: usize) -> String {
    format!("site-{number}.example.com")
}

fn url(number: usize) -> String {
    format!("http://{}/", host(number))
}

fn site(number: usize, annotations: &[(&str, &str)]) -> Value {
    member(&format!("site-{number}"), &host(number), "web", annotations)
}

/// Gives an Ingress more rules for the same host and backend.
fn with_more_paths(mut ingress: Value, count: usize) -> Value {
    let paths = &mut ingress["spec"]["rules"][0]["http"]["paths"];
    let more =
        (0..count).map(|n| json!({"path": format!("/{n}"), "pathType": "Exact", "backend": paths[0]["backend"]}));
    *paths = more.chain([paths[0].clone()]).collect();
    ingress
}

fn address(env: &Env, number: usize) -> String {
    env.address(&format!("ingress/site-{number}"))
}

/// Applies the sites one after the other, and returns their addresses.
fn add_sites(env: &Env, numbers: std::ops::Range<usize>, annotations: &[(&str, &str)]) -> Vec<String> {
    let add = |number| {
        env.apply(&site(number, annotations));
        address(env, number)
    };
    numbers.map(add).collect()
}

fn dns_names(cloud: &cloud::Cloud) -> Vec<String> {
    let described = cloud.call("elbv2", "DescribeLoadBalancers", json!({})).unwrap();
    described["LoadBalancers"].as_array().unwrap().iter().map(|one| one["DNSName"].as_str().unwrap().into()).collect()
}

fn answers(env: &Env, address: &str, probe: &Probe) -> Vec<Answer> {
    env.cloud.probe_all(address, probe)
}

fn reaches(env: &Env, address: &str, probe: &Probe, app: &str) -> bool {
    answers(env, address, probe).iter().all(|answer| answer.pod().is_some_and(|pod| pod.starts_with(app)))
}

#[track_caller]
fn wait_reaches(env: &Env, address: &str, url: &str, app: &str) {
    env.wait(&format!("{app} to answer {url} at {address}"), || reaches(env, address, &Probe::get(url), app));
}

#[track_caller]
fn wait_balancers(env: &Env, count: usize) {
    env.wait_eq("the number of load balancers", count, || env.names("LoadBalancers").len());
}

#[track_caller]
fn wait_for_a_move(env: &Env, number: usize, from: &str) -> String {
    env.wait("another address", || Some(address(env, number)).filter(|address| address != from))
}

fn delete_memory(env: &Env) {
    let ours = "app.kubernetes.io/managed-by=aws-load-balancer-controller";
    must(env.kubectl(&["delete", "configmap", "-l", ours]).success());
}
