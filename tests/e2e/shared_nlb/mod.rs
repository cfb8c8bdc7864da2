//! Several Services on one NLB.

mod commands;
mod life_cycle;
mod moves;
mod namespaces;
mod ports;

use crate::support::cloud::Probe;
use crate::support::*;

const GROUP: &str = "aws-lbc/group";
const OFFICE: &str = "198.51.100.0/24";
const STRANGER: &str = "203.0.113.7";

/// A Service of the group `data` that leads one port to the pods of an app.
fn member(name: &str, app: &str, port: u16, annotations: &[(&str, &str)]) -> Value {
    let mut service = nlb(name, app, annotations);
    service["metadata"]["annotations"][GROUP] = json!("data");
    service["spec"]["ports"][0]["port"] = json!(port);
    service
}

fn url(address: &str, port: u16) -> String {
    format!("http://{address}:{port}/")
}

fn annotate(env: &Env, object: &str, key: &str, value: Value) {
    env.patch(object, json!({"metadata": {"annotations": {key: value}}}));
}

/// The Services `a` and `b` on the ports 5000 and 5001, with pods of the apps `red` and `blue`. Returns their address.
fn two_members(env: &Env) -> String {
    env.app("red", 1);
    env.app("blue", 1);
    env.apply(&member("a", "red", 5000, &[]));
    env.apply(&member("b", "blue", 5001, &[]));
    let address = env.address("service/a");
    assert_eq!(env.address("service/b"), address);
    wait_serves(env, &address, 5000, "red");
    wait_serves(env, &address, 5001, "blue");
    address
}

#[track_caller]
fn wait_serves(env: &Env, address: &str, port: u16, app: &str) {
    env.wait(&format!("{app} on port {port}"), || env.serves(&url(address, port), app));
}

/// The pods that a client at this address gets to.
fn reached(cloud: &cloud::Cloud, address: &str, port: u16, client: &str) -> Vec<String> {
    let probe = Probe::get(&format!("tcp://:{port}")).from(client.parse().unwrap());
    cloud.probe_all(address, &probe).iter().filter_map(|answer| answer.pod().map(String::from)).collect()
}

fn listeners(env: &Env) -> usize {
    let snapshot = env.cloud.snapshot();
    let balancers = snapshot["LoadBalancers"].as_object().unwrap().values();
    balancers.map(|balancer| balancer["Listeners"].as_object().unwrap().len()).sum()
}

/// Stops the controller, and deletes all that it has stored about stacks.
fn lose_the_memory(env: &Env) {
    env.stop_controller();
    for map in env.list("configmap") {
        let [namespace, name] = ["namespace", "name"].map(|key| map["metadata"][key].as_str().unwrap());
        if name.starts_with("aws-lbc-state-") {
            env.delete(&format!("configmap/{namespace}/{name}"));
        }
    }
}
