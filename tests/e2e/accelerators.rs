//! Global Accelerators, from creation to deletion.

use std::time::Duration;

use crate::support::*;

const GATE: &str = "--feature-gates=GlobalAcceleratorController=true";
pub const OBJECT: &str = "globalaccelerator/edge";

fn start(launch: Launch) -> Env {
    let env = Env::without_controller();
    env.set_policy(&["iam/optional/global-accelerator.json"], &[]);
    env.start_controller(launch.flag(GATE));
    env
}

pub fn accelerator(spec: Value) -> Value {
    json!({"apiVersion": "aga.k8s.aws/v1beta1", "kind": "GlobalAccelerator", "metadata": {"name": "edge"}, "spec": spec})
}

fn tcp(from: u16, to: u16, group: Value) -> Value {
    json!({"protocol": "TCP", "portRanges": [{"fromPort": from, "toPort": to}], "endpointGroups": [group]})
}

fn list(env: &Env, operation: &str, params: Value) -> Vec<Value> {
    let reply = env.cloud.call("globalaccelerator", operation, params).unwrap_or_default();
    reply[&operation["List".len()..]].as_array().cloned().unwrap_or_default()
}

/// One line for each endpoint group, such as `TCP 80-80 80>8080 net:128`.
pub fn routes(env: &Env) -> Vec<String> {
    let mut lines = Vec::new();
    for accelerator in list(env, "ListAccelerators", json!({})) {
        for listener in list(env, "ListListeners", json!({"AcceleratorArn": accelerator["AcceleratorArn"]})) {
            for group in list(env, "ListEndpointGroups", json!({"ListenerArn": listener["ListenerArn"]})) {
                let each = |items: &Value, word: fn(&Value) -> String| -> String {
                    items.as_array().into_iter().flatten().map(|item| format!(" {}", word(item))).collect()
                };
                let ports = each(&listener["PortRanges"], |range| format!("{}-{}", range["FromPort"], range["ToPort"]));
                let overrides =
                    each(&group["PortOverrides"], |to| format!("{}>{}", to["ListenerPort"], to["EndpointPort"]));
                let endpoints = each(&group["EndpointDescriptions"], |endpoint| {
                    format!(
                        "{}:{}",
                        endpoint["EndpointId"].as_str().unwrap().split('/').nth(1).unwrap(),
                        endpoint["Weight"]
                    )
                });
                lines.push(format!("{}{ports}{overrides}{endpoints}", listener["Protocol"].as_str().unwrap()));
            }
        }
    }
    lines.sort();
    lines
}

pub fn wait_ready(env: &Env) -> Value {
    env.wait("a ready accelerator", || {
        let mut object = env.get(OBJECT);
        let current = object["status"]["observedGeneration"] == object["metadata"]["generation"];
        (current && object["status"]["conditions"][0]["reason"] == "AcceleratorReady").then(|| object["status"].take())
    })
}

#[test]
fn an_accelerator_follows_its_endpoints_and_its_edits_and_is_disabled_before_it_is_deleted() {
    let env = start(Launch::default());
    env.app("web", 1);
    let (alb, nlb_endpoint) =
        (json!({"type": "Ingress", "name": "web"}), json!({"type": "Service", "name": "raw", "weight": 7}));
    env.apply(&accelerator(json!({"listeners": [{"endpointGroups": [{"endpoints": [alb]}]}]})));
    env.wait_event(OBJECT, "FailedBuildModel", "Ingress default/web does not exist");
    env.apply(&ingress("web", "/", "web", &[("listen-ports", r#"[{"HTTP": 80}, {"HTTP": 81}, {"HTTP": 90}]"#)]));
    env.wait_eq("discovered ports", ["TCP 80-81 90-90 app:128"], || routes(&env));
    env.apply(&ingress("web", "/", "web", &[("listen-ports", r#"[{"HTTP": 80}, {"HTTP": 81}, {"HTTP": 91}]"#)]));
    env.wait_eq("a changed port", ["TCP 80-81 91-91 app:128"], || routes(&env));
    let status = wait_ready(&env);
    assert!(status["dnsName"].is_string() && status["ipSets"][0]["ipAddresses"][0].is_string(), "{status}");

    let moved = json!({"endpoints": [nlb_endpoint], "portOverrides": [{"listenerPort": 81, "endpointPort": 90}]});
    let edited =
        json!({"tags": {"team": "shop"}, "listeners": [tcp(80, 80, json!({"endpoints": [alb]})), tcp(81, 81, moved)]});
    env.apply(&accelerator(edited));
    env.wait_event(OBJECT, "WarningEndpoints", "spec.listeners[1].endpointGroups[0].endpoints[0]");
    assert_eq!(routes(&env), ["TCP 80-80 app:128", "TCP 81-81 81>90 app:128"]);
    env.apply(&nlb("raw", "web", &[]));
    env.wait_eq("the edit", ["TCP 80-80 app:128", "TCP 81-81 81>90 net:7"], || routes(&env));
    assert_eq!(wait_ready(&env)["acceleratorARN"], status["acceleratorARN"]);

    let has_condition = || must(env.controller().metrics()).contains(r#"condition{controller="globalAccelerator""#);
    assert!(has_condition());

    env.cloud.configure(|conditions| conditions.provisioning = Duration::from_secs(3600));
    env.delete(OBJECT);
    env.wait_eq("the status", "DELETING", || env.get(OBJECT)["status"]["status"].take());
    env.cloud.configure(|conditions| conditions.provisioning = Duration::ZERO);
    env.wait_gone(OBJECT);
    env.wait("its series to go", || !has_condition());
    assert_eq!(list(&env, "ListAccelerators", json!({})).len(), 0);
    let calls = env.cloud.calls();
    let refused: Vec<_> =
        calls.iter().filter(|call| call.service == "globalaccelerator" && call.error.is_some()).collect();
    assert!(refused.is_empty(), "{refused:?}");
}

#[test]
fn an_accelerator_is_found_by_its_tags_after_a_crash_and_after_being_retained() {
    let env = start(Launch::default());
    let mut manifest = accelerator(json!({"listeners": [tcp(80, 80, json!({}))]}));
    manifest["metadata"]["annotations"] = json!({"aws-lbc/retain": "true"});
    env.crash_after("CreateAccelerator", || env.apply(&manifest));
    let first = wait_ready(&env);
    assert_eq!(env.planned(GATE, None), [""; 0]);
    let edited = accelerator(json!({"listeners": [tcp(80, 81, json!({}))]}));
    assert_eq!(env.planned(GATE, Some(&edited)), ["globalaccelerator:UpdateListener"]);
    env.delete(OBJECT);
    env.wait_gone(OBJECT);

    env.cloud.take_calls();
    env.apply(&accelerator(manifest["spec"].take()));
    assert_eq!(wait_ready(&env)["acceleratorARN"], first["acceleratorARN"]);
    assert!(env.cloud.calls().iter().all(|call| !call.is_write()));

    let arn = &first["acceleratorARN"];
    let untag = json!({"ResourceArn": arn, "TagKeys": ["aga.k8s.aws/stack"]});
    env.cloud.call("globalaccelerator", "UntagResource", untag).unwrap();
    env.restart_controller();
    env.wait("the lost tag", || {
        let tags = env.cloud.call("globalaccelerator", "ListTagsForResource", json!({"ResourceArn": arn})).unwrap();
        tags.to_string().contains("aga.k8s.aws/stack")
    });
    env.crash_after("DeleteListener", || env.delete(OBJECT));
    env.wait_account_empty();
    env.wait_gone(OBJECT);
}

#[test]
fn overlapping_ports_are_refused_and_another_fault_changes_nothing() {
    let env = start(Launch::default().webhooks());
    let overlapping = accelerator(json!({"listeners": [tcp(80, 90, json!({})), tcp(90, 95, json!({}))]}));
    let refusal = format!("{:#}", env.try_apply(&overlapping).unwrap_err());
    assert!(refusal.contains("spec.listeners[1].portRanges: overlapping"), "{refusal}");

    env.apply(&accelerator(json!({"listeners": [tcp(80, 80, json!({}))]})));
    env.wait_eq("the listener", ["TCP 80-80"], || routes(&env));
    let stray = json!({"portOverrides": [{"listenerPort": 80, "endpointPort": 8080}]});
    env.apply(&accelerator(json!({"listeners": [tcp(443, 443, stray)]})));
    env.wait_event(OBJECT, "FailedBuildModel", "the listener has no port 80");
    env.wait_eq("the reason", "ModelBuildFailed", || env.get(OBJECT)["status"]["conditions"][0]["reason"].take());
    assert_eq!(routes(&env), ["TCP 80-80"]);
}

#[test]
fn an_endpoint_waits_for_an_active_load_balancer_and_a_refused_default_is_named() {
    let env = start(Launch::default());
    env.cloud.configure(|conditions| conditions.provisioning = Duration::from_secs(3600));
    env.app("web", 1);
    env.apply(&nlb("raw", "web", &[("ssl-cert", cloud::WILDCARD_CERTIFICATE)]));
    let with = |endpoint: &Value| accelerator(json!({"listeners": [tcp(80, 80, json!({"endpoints": [endpoint]}))]}));
    let mut endpoint = json!({"type": "Service", "name": "raw"});
    env.apply(&with(&endpoint));
    env.wait_event(OBJECT, "WarningEndpoints", "in the state provisioning");
    assert_eq!(routes(&env), ["TCP 80-80"]);

    env.cloud.configure(|conditions| conditions.provisioning = Duration::ZERO);
    env.wait_event(OBJECT, "FailedDeploy", "clientIPPreservationEnabled: false");
    endpoint["clientIPPreservationEnabled"] = false.into();
    env.apply(&with(&endpoint));
    env.wait_eq("the endpoint", ["TCP 80-80 net:128"], || routes(&env));
}

#[test]
fn an_accelerator_outlasts_the_deletion_of_its_crd() {
    let env = start(Launch::default());
    env.apply(&accelerator(json!({"listeners": [tcp(80, 80, json!({}))]})));
    wait_ready(&env);
    env.cloud.take_calls();
    let crd = "customresourcedefinition/globalaccelerators.aga.k8s.aws";
    env.delete(crd);
    env.wait_gone(crd);
    assert_eq!(writes(&env.cloud.calls()), [""; 0]);
    assert_eq!(routes(&env).len(), 1);
}
