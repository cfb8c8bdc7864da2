mod closed;

use std::collections::BTreeSet;
use std::fmt::Write;

use jiff::Timestamp;
use lbc_aws_types::BalancerState;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::backends::weighted;
use super::*;
use crate::assemble::offline::Offline;
use crate::diagnostic::Kind;
use crate::facts::{Live, Unavailable};
use crate::frontend;
use crate::frontend::golden::FrontEnd;
use crate::model::{Balancer, SharedSetting, Stack, TargetGroupRef};
use crate::plan::{Address, Outcome};

const NOW: Timestamp = Timestamp::UNIX_EPOCH;

fn built(cluster: &Cluster, settings: &Settings) -> Vec<Stack> {
    let build = |membership| {
        Offline::default().build(Live::default(), |facts| frontend::build(membership, cluster, settings, facts))
    };
    frontend::memberships(cluster, settings).iter().map(build).collect()
}

fn statuses(stack: &Stack, outcome: &Outcome, cluster: &Cluster) -> Vec<conditions::StatusWrite> {
    stack.reports.iter().flat_map(|report| super::statuses(report, stack, outcome, cluster, NOW)).collect()
}

fn success(stack: &Stack) -> Outcome {
    let address = |balancer: &Balancer| Address {
        resource: balancer.resource.clone(),
        arn: "arn".into(),
        dns_name: "lb.example".into(),
        state: BalancerState::Active,
        ports: balancer.listeners.iter().map(|listener| listener.spec.port).collect(),
    };
    let served = stack.members.iter().filter(|member| !stack.is_held(member)).cloned().collect();
    Outcome { addresses: stack.balancers.iter().map(address).collect(), served, ..Outcome::default() }
}

/// The conditions that are not the usual good ones.
fn unusual(holder: &Value) -> String {
    let conditions = holder["conditions"].as_array().into_iter().flatten();
    let odd = conditions.filter(|one| one["type"] != one["reason"] && one["reason"] != "NoConflicts");
    let odd: Vec<_> =
        odd.map(|one| format!("{} {} {}", one["type"], one["status"], one["reason"]).replace('"', "")).collect();
    if odd.is_empty() { "good".into() } else { odd.join(", ") }
}

/// The status after a deployment without trouble, and the annotations that go with it.
fn remarks(stacks: &[Stack], cluster: &Cluster, _: &Settings) -> String {
    let mut text = String::new();
    for stack in stacks {
        for write in statuses(stack, &success(stack), cluster) {
            let each = |key| write.status[key].as_array().into_iter().flatten();
            let own = write.status.get("conditions").map(|_| unusual(&write.status));
            let all: Vec<_> = own.into_iter().chain(each("parents").map(unusual)).collect();
            writeln!(text, "status of {}: {}", write.object, all.join("; ")).unwrap();
            for listener in each("listeners") {
                writeln!(text, "  {}, routes {}: {}", listener["name"], listener["attachedRoutes"], unusual(listener))
                    .unwrap();
            }
        }
        for (key, value) in stack.reports.iter().flat_map(|one| one.annotate_before.iter().chain(&one.annotate_after)) {
            writeln!(
                text,
                "annotation {key}: {}",
                value.as_deref().unwrap_or("removed").trim_end().replace('\n', "\n  | ")
            )
            .unwrap();
        }
    }
    text
}

#[test]
fn golden_cases() {
    FrontEnd { folder: "gateway", memberships: frontend::memberships, remarks }.assert_cases();
}

const BASE: &str = "
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: alb}, spec: {controllerName: gateway.k8s.aws/alb}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, ports: [{port: 80}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec: {gatewayClassName: alb, listeners: [{name: http, protocol: HTTP, port: 80}]}
";

fn route(name: &str, spec: Value, status: Value) -> Value {
    let metadata = json!({"name": name, "generation": 7});
    json!({"apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute", "metadata": metadata, "spec": spec, "status": status})
}

#[test]
fn only_our_own_entries_of_a_routes_status_change() {
    let mut cluster = Cluster::from_yaml(BASE);
    let settings = Settings::for_tests(&[]);
    let entry = |parent: &str, controller: &str| {
        let condition = json!({
            "type": "Accepted", "status": "True", "reason": "Accepted", "message": "",
            "observedGeneration": 1, "lastTransitionTime": "2020-01-01T00:00:00Z",
        });
        json!({"parentRef": {"name": parent, "group": ""}, "controllerName": controller, "conditions": [condition]})
    };
    let theirs = entry("mesh", "example.com/mesh");
    let ours = entry("main", "gateway.k8s.aws/alb");
    let stale = entry("gone", "gateway.k8s.aws/alb");
    let spec = json!({"parentRefs": [ours["parentRef"], stale["parentRef"]], "rules": [{"backendRefs": [{"name": "web", "port": 80}]}]});
    cluster.insert(route("web", spec.clone(), json!({"parents": [theirs, ours, stale]}))).unwrap();

    let is_of_route = |write: &conditions::StatusWrite| write.object.kind.is_route();
    let stack = built(&cluster, &settings).remove(0);
    let status = statuses(&stack, &success(&stack), &cluster).into_iter().find(is_of_route).unwrap().status;
    let accepted = &status["parents"][1]["conditions"][0];
    assert_eq!(
        (&accepted["observedGeneration"], &accepted["lastTransitionTime"]),
        (&json!(7), &json!("2020-01-01T00:00:00Z"))
    );
    assert_eq!(status["parents"][0], theirs);

    cluster.insert(route("web", spec, status.clone())).unwrap();
    assert!(!statuses(&stack, &success(&stack), &cluster).iter().any(is_of_route));
    let pruned =
        housekeeping_tasks(&cluster, &settings, &BTreeSet::new(), NOW).into_iter().find_map(|task| match task {
            HousekeepingTask::SetStatus(write) if is_of_route(&write) => Some(write.status),
            _ => None,
        });
    assert_eq!(pruned.unwrap()["parents"], json!([theirs, status["parents"][1]]));
}

#[test]
fn a_failed_lookup_changes_no_condition() {
    let mut cluster = Cluster::from_yaml(BASE);
    let settings = Settings::for_tests(&[]);
    let rules = json!([{"backendRefs": [{"kind": "TargetGroupName", "name": "legacy"}]}]);
    let spec = json!({"parentRefs": [{"name": "main"}], "rules": rules});
    cluster.insert(route("web", spec.clone(), Value::Null)).unwrap();
    let stack = built(&cluster, &settings).remove(0);
    for write in statuses(&stack, &success(&stack), &cluster) {
        let manifest = match write.object.kind {
            Kind::Gateway => {
                let spec = &cluster.gateways.get("default", "main").unwrap().spec;
                let (version, kind, _) = Kind::Gateway.api();
                json!({"apiVersion": version, "kind": kind, "metadata": {"name": "main"}, "spec": spec, "status": write.status})
            }
            _ => route("web", spec.clone(), write.status),
        };
        cluster.insert(manifest).unwrap();
    }

    let membership = frontend::memberships(&cluster, &settings).remove(0);
    let throttled = |_: &_| Err(Unavailable::new("throttled", "wait"));
    let mut facts = Facts::new(Offline::VPC_ID, Live::default());
    let stack = facts.settle(throttled, |facts| build(&membership, &cluster, &settings, facts));
    assert_eq!(stack.held.len(), 2, "{:?}", stack.diagnostics);
    assert_eq!(statuses(&stack, &Outcome::default(), &cluster), []);
}

#[test]
fn a_refused_restriction_holds_the_routes_that_it_guards_and_a_refused_tag_none() {
    let mut cluster = Cluster::from_yaml(BASE);
    let settings = Settings::for_tests(&["--default-tags=team=shop"]);
    let spec = json!({"parentRefs": [{"name": "main"}], "rules": [{"backendRefs": [{"name": "web", "port": 80}]}]});
    cluster.insert(route("web", spec, Value::Null)).unwrap();
    let stack = built(&cluster, &settings).remove(0);
    let kinds = |setting| BTreeSet::from_iter(stack.authors.of([setting]).iter().map(|author| author.kind));
    assert_eq!(kinds(SharedSetting::Access), [Kind::Gateway, Kind::HttpRoute].into());
    assert_eq!(kinds(SharedSetting::Tag("team".into())), [Kind::Gateway].into());
}

#[test]
fn a_configuration_stays_while_it_is_used() {
    let mut cluster = Cluster::from_yaml(BASE);
    let settings = Settings::for_tests(&[]);
    cluster.apply_yaml(
        "apiVersion: gateway.k8s.aws/v1
kind: TargetGroupConfiguration
metadata: {name: web, deletionTimestamp: '2026-01-01T00:00:00Z', finalizers: [gateway.k8s.aws/targetgroupconfigurations]}
spec: {targetReference: {name: web}}",
    );
    let mut last = |backend: &str| {
        let spec =
            json!({"parentRefs": [{"name": "main"}], "rules": [{"backendRefs": [{"name": backend, "port": 80}]}]});
        cluster.insert(route("web", spec, Value::Null)).unwrap();
        housekeeping_tasks(&cluster, &settings, &BTreeSet::new(), NOW).pop().unwrap()
    };
    assert!(matches!(last("web"), HousekeepingTask::Explain(why) if why.message.contains("HTTPRoute default/web")));
    assert!(matches!(last("other"), HousekeepingTask::RemoveFinalizer(object, _) if object.name == "web"));
}

#[test]
fn without_an_account_discovery_finds_a_subnet_for_each_address() {
    let mut cluster = Cluster::from_yaml(&BASE.replace("alb", "nlb"));
    let settings = Settings::for_tests(&[]);
    cluster.apply_yaml(
        "apiVersion: gateway.k8s.aws/v1
kind: LoadBalancerConfiguration
metadata: {name: main}
spec: {scheme: internet-facing, loadBalancerSubnets: [{eipAllocation: eipalloc-a}, {eipAllocation: eipalloc-b}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec: {gatewayClassName: nlb, listeners: [], infrastructure: {parametersRef: {name: main}}}",
    );
    let membership = frontend::memberships(&cluster, &settings).remove(0);
    let stack = Offline::lenient().build(Live::default(), |facts| build(&membership, &cluster, &settings, facts));
    assert_eq!((stack.diagnostics, stack.balancers[0].spec.subnets.len()), (Vec::new(), 2));
}

proptest! {
    #[test]
    fn weights_fit_and_keep_their_shares(weights in proptest::collection::vec(prop_oneof![0..3u64, 0..=1_000_000u64], 1..6)) {
        let shares = weights.iter().enumerate().map(|(index, weight)| (TargetGroupRef::Arn(index.to_string()), *weight));
        let scaled: Vec<i32> = weighted(shares).iter().map(|entry| entry.weight.unwrap()).collect();
        let total = weights.iter().sum::<u64>().max(1);
        let new_total = scaled.iter().sum::<i32>().max(1);
        for (weight, new) in weights.iter().zip(&scaled) {
            prop_assert!(*new <= 999 && (*new == 0) == (*weight == 0));
            prop_assert!((*weight as f64 / total as f64 - f64::from(*new) / f64::from(new_total)).abs() < 0.005);
        }
    }

    #[test]
    fn no_text_in_a_route_disturbs_its_neighbour(text in r"(\PC|[*?/\\,.]|Exact|RequestRedirect|URLRewrite|Gateway){0,4}", place in 0..9usize) {
        let mut cluster = Cluster::from_yaml(BASE);
        let settings = Settings::for_tests(&[]);
        let mut spec = json!({"parentRefs": [{"name": "main"}], "hostnames": ["a.example"], "rules": [{
            "matches": [{"path": {"type": "PathPrefix", "value": "/a"}, "headers": [{"name": "a", "value": "b"}], "method": "GET"}],
            "filters": [{"type": "RequestRedirect", "requestRedirect": {"scheme": "https", "path": {"replacePrefixMatch": "/a"}}}],
            "backendRefs": [{"kind": "Service", "name": "web", "port": 80}],
        }]});
        let good = cluster.insert(route("good", spec.clone(), Value::Null)).unwrap().unwrap();
        let rules = |cluster: &Cluster| {
            let mut rules = built(cluster, &settings).remove(0).balancers.remove(0).listeners.remove(0).rules;
            rules.retain(|rule| rule.owner == good);
            rules
        };
        let before = rules(&cluster);
        let pointer = [
            "/hostnames/0", "/rules/0/matches/0/path/type", "/rules/0/matches/0/path/value", "/rules/0/matches/0/headers/0/value",
            "/rules/0/matches/0/method", "/rules/0/filters/0/type", "/rules/0/filters/0/requestRedirect/scheme",
            "/rules/0/filters/0/requestRedirect/path/replacePrefixMatch", "/rules/0/backendRefs/0/kind",
        ][place];
        *spec.pointer_mut(pointer).unwrap() = text.into();
        cluster.insert(route("new", spec, Value::Null)).unwrap();
        prop_assert_eq!(rules(&cluster), before);
    }
}
