//! Objects on a load balancer that somebody else owns. `two_clusters` has the tests with a second controller.

mod certificates;
mod commands;
mod consent;
mod crashes;
mod kinds;
mod lending;
mod moves;
mod other_writers;
mod settings;

use crate::support::cloud::{CLUSTER, Probe, WILDCARD_CERTIFICATE};
use crate::support::*;

const KEY: &str = "aws-lbc/existing-load-balancer";
const EDGE: (&str, &str) = (KEY, "edge");
const HTTPS: (&str, &str) = ("listen-ports", r#"[{"HTTPS": 443}]"#);
const EVERYBODY: &[&str] = &["0.0.0.0/0"];

/// A cluster with the apps `web` and `api`. Its controller soon notices what others do in AWS.
fn watchful_cluster() -> Env {
    cluster_with(Launch::default().flag("--sync-period=1s"))
}

fn cluster_with(launch: Launch) -> Env {
    let env = Env::start_with(launch);
    env.app("web", 1);
    env.app("api", 1);
    env
}

/// The internal ALB `edge`, which listens on 80 and 443, has a rule on either side of 1000-1999, and lends nothing yet.
fn unlent_alb(env: &Env, sources: &[&str]) -> Lender {
    let mut edge = Lender::new(&env.cloud, "edge", sources, json!({"Scheme": "internal"}));
    edge.listen(80, json!({}));
    edge.listen(443, json!({"Protocol": "HTTPS", "Certificates": [{"CertificateArn": WILDCARD_CERTIFICATE}]}));
    edge.add_rule(80, 10, "/first", &Lender::answer(418)).unwrap();
    edge.add_rule(80, 40000, "/last", &Lender::answer(418)).unwrap();
    edge
}

fn alb(env: &Env, band: &str) -> Lender {
    let mut edge = unlent_alb(env, EVERYBODY);
    edge.lend(CLUSTER, band);
    edge
}

/// The internal NLB `edge`, whose owner has a listener on port 22.
fn network(env: &Env, ports: &str) -> Lender {
    let mut edge = Lender::new(&env.cloud, "edge", EVERYBODY, json!({"Type": "network", "Scheme": "internal"}));
    let own_server = edge.forward_to_own_server();
    edge.listen(22, json!({"Protocol": "TCP", "DefaultActions": own_server}));
    edge.lend(CLUSTER, ports);
    edge
}

/// An Ingress on `edge` with one path prefix.
fn borrower(name: &str, path: &str, app: &str, more: &[(&str, &str)]) -> Value {
    ingress(name, path, app, &[&[EDGE], more].concat())
}

fn stream(name: &str, port: u16, app: &str, annotations: &[(&str, &str)]) -> Value {
    let mut manifest = nlb(name, app, annotations);
    manifest["spec"]["ports"][0]["port"] = port.into();
    manifest
}

fn url(edge: &Lender, path: &str) -> String {
    format!("http://{}{path}", edge.dns_name)
}

#[track_caller]
fn wait_answer(env: &Env, edge: &Lender, url: &str, text: &str) {
    env.wait(&format!("{text} at {url}"), || {
        let answer = env.cloud.probe(&edge.dns_name, &Probe::get(url).verifying()).to_string();
        answer.contains(text).then_some(()).ok_or(answer)
    });
}

/// Of the rules that are not the owner's, in order.
fn priorities(edge: &Lender) -> Vec<u64> {
    let of_rule = |addition| if let Addition::Rule { priority } = addition { Some(priority) } else { None };
    edge.additions().into_iter().filter_map(of_rule).collect()
}

/// Deletes the objects, and waits until the account has only what it had `before`.
#[track_caller]
fn leave(env: &Env, edge: &Lender, objects: &[&str], before: &[String]) {
    objects.iter().for_each(|object| env.delete(object));
    objects.iter().for_each(|object| env.wait_gone(object));
    env.wait_eq("what is left in AWS", before, || env.cloud.leftovers());
    assert_eq!(edge.additions(), []);
    edge.check_respected().unwrap();
}
