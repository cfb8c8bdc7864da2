//! Addresses outside the cluster as targets. The machines behind them are the sandbox's stand-ins, as pods are.

use lbc_sandbox::cloud::Workload;

use crate::bindings::{admitting, as_targets, register_stranger, rules};
use crate::gateways::install_gateway_api;
use crate::support::*;

const KEY: &str = "aws-lbc/external-targets";
const IN_VPC: &str = "10.0.64.200";
const ON_PREMISES: &str = "192.168.7.1";
const NEXT: &str = "192.168.7.2";

/// The Service `vm`, which has no selector.
fn external_service(value: Option<&str>) -> Value {
    let mut manifest = service("vm", "", "ClusterIP");
    manifest["spec"].as_object_mut().unwrap().remove("selector");
    manifest["metadata"]["annotations"] = value.map_or(json!({}), |value| json!({KEY: value}));
    manifest
}

fn slice(addresses: &[&str]) -> Value {
    json!({
        "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice",
        "metadata": {"name": "vm", "labels": {"kubernetes.io/service-name": "vm"}},
        "addressType": if addresses.iter().any(|address| address.contains(':')) { "IPv6" } else { "IPv4" },
        "ports": [{"name": "http", "port": 8080}],
        "endpoints": Vec::from_iter(addresses.iter().map(|address| json!({"addresses": [address]}))),
    })
}

/// Makes each address answer as the app `vm`.
fn boot(env: &Env, addresses: &[&str], healthy: bool) {
    for address in addresses {
        let workload = Workload { pod: format!("vm-{address}"), ports: vec![8080], healthy, ..Workload::default() };
        env.cloud.set_workload(address.parse().unwrap(), workload);
    }
}

fn list_machines(env: &Env, addresses: &[&str]) {
    boot(env, addresses, true);
    env.apply(&external_service(Some("true")));
    env.apply(&slice(addresses));
}

/// The Ingress `shop`, which states no target type.
fn shop() -> Value {
    let mut manifest = ingress("shop", "/", "vm", &[]);
    manifest["metadata"]["annotations"] = json!({});
    manifest
}

/// Returns the URL and the target group's name.
fn open_shop(env: &Env, addresses: &[&str]) -> (String, String) {
    list_machines(env, addresses);
    env.apply(&shop());
    let url = format!("http://{}/", env.address("ingress/shop"));
    env.wait("the route to serve", || env.serves(&url, "vm"));
    (url, env.names("TargetGroups").remove(0))
}

fn targets_at(addresses: &[&str]) -> Vec<String> {
    let mut targets = Vec::from_iter(addresses.iter().map(|address| format!("{address}:8080")));
    targets.sort();
    targets
}

#[track_caller]
fn wait_targets(env: &Env, group: &str, addresses: &[&str]) {
    env.wait_eq("the targets", targets_at(addresses), || env.targets(group));
}

/// The pod `vault` of the namespace `bank`, which no node takes, so that the test can give it its address.
fn give_to_a_pod(env: &Env, address: &str) {
    env.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "bank"}}));
    let spec = json!({"nodeSelector": {"no": "node"}, "containers": [{"name": "app", "image": "app"}]});
    let pod =
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "bank", "name": "vault"}, "spec": spec});
    env.wait("the namespace to take pods", || env.try_apply(&pod));
    let status = json!({"status": {"podIP": address, "podIPs": [{"ip": address}]}});
    let path = "/api/v1/namespaces/bank/pods/vault/status";
    must(env.kube.send("PATCH", path, Some(("application/merge-patch+json", &status))));
}

#[test]
fn a_pod_of_another_namespace_needs_a_grant_unless_an_earlier_controller_registered_such_pods() {
    let env = Env::without_controller();
    install_gateway_api(&env);
    env.start_controller(Launch::default());
    let list_the_pod_at = |address| {
        give_to_a_pod(&env, address);
        let mut listed = slice(&[address]);
        listed["endpoints"][0]["targetRef"] = json!({"kind": "Pod", "namespace": "bank", "name": "vault"});
        env.apply(&listed);
    };
    list_the_pod_at(ON_PREMISES);
    env.apply(&external_service(None));
    let group = env.target_group("own", "ip");
    env.apply(&binding("vm", json!({"targetGroupARN": group})));
    env.wait_event("targetgroupbinding/vm", "TargetSkipped", "create a ReferenceGrant in bank");
    env.settle();
    assert!(env.targets("own").is_empty());

    env.stop_controller();
    let targets = json!([{"Id": ON_PREMISES, "Port": 8080, "AvailabilityZone": "all"}]);
    env.cloud.call("elbv2", "RegisterTargets", json!({"TargetGroupArn": group, "Targets": targets})).unwrap();
    env.patch("targetgroupbinding/vm", json!({"metadata": {"annotations": {"elbv2.k8s.aws/checkpoint": "of/theirs"}}}));
    env.cloud.take_calls();
    env.restart_controller();
    env.wait_event("targetgroupbinding/vm", "Inherited", "they stay targets");
    assert_eq!(writes(&env.settle()), [""; 0]);
    env.stop_controller();
    list_the_pod_at(NEXT);
    env.restart_controller();
    wait_targets(&env, "own", &[NEXT]);

    env.apply(
        "
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: vm, namespace: bank}
spec: {from: [{group: '', kind: Service, namespace: default}], to: [{group: '', kind: Pod}]}
",
    );
    env.wait("the grant to count", || env.get("targetgroupbinding/vm").to_string().contains(r#""ReferenceGrant""#));
    env.stop_controller();
    must(env.kubectl(&["delete", "referencegrant", "vm", "--namespace=bank"]).success());
    env.restart_controller();
    wait_targets(&env, "own", &[]);
}

#[test]
fn every_kind_of_load_balancer_reaches_them_and_no_rule_is_opened() {
    let env = Env::without_controller();
    install_gateway_api(&env);
    env.start_controller(Launch::default());
    let closed = rules(&env, "nodes");
    list_machines(&env, &[IN_VPC, ON_PREMISES]);
    let mut balanced = external_service(Some("true"));
    balanced["spec"]["type"] = json!("LoadBalancer");
    balanced["spec"]["loadBalancerClass"] = json!("service.k8s.aws/nlb");
    env.apply(&balanced);
    env.apply(&shop());
    env.apply(
        "
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: main}
spec: {gatewayClassName: alb, listeners: [{name: http, protocol: HTTP, port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop}
spec: {parentRefs: [{name: main}], rules: [{backendRefs: [{name: vm, port: 80}]}]}
",
    );
    let own = json!({"targetGroupARN": env.target_group("own", "ip"), "networking": admitting("10.9.0.0/16", "http")});
    env.apply(&binding("vm", own));

    for (scheme, object) in [("http", "ingress/shop"), ("http", "gateway/main"), ("tcp", "service/vm")] {
        let url = format!("{scheme}://{}", env.address(object));
        env.wait("the route to serve", || env.serves(&url, "vm"));
    }
    assert_eq!(env.names("TargetGroups").len(), 4);
    env.names("TargetGroups").iter().for_each(|group| wait_targets(&env, group, &[IN_VPC, ON_PREMISES]));
    let calls = env.settle();
    let registered = calls.iter().find(|call| call.operation == "RegisterTargets").unwrap();
    assert_eq!([0, 1].map(|n| registered.params["Targets"][n]["AvailabilityZone"].as_str()), [None, Some("all")]);
    assert_eq!(rules(&env, "nodes"), closed);
    for object in ["ingress/shop", "httproute/shop", "service/vm", "targetgroupbinding/vm"] {
        let mut events = env.events(object);
        events.retain(|event| event.message.contains("Fix: "));
        assert!(events.is_empty(), "{events:#?}");
    }

    env.restart_controller();
    assert_eq!(writes(&env.settle()), [""; 0]);
    env.apply(&slice(&[IN_VPC, ON_PREMISES, NEXT]));
    wait_targets(&env, "own", &[IN_VPC, ON_PREMISES, NEXT]);
    let mut operations = Vec::from_iter(env.settle().into_iter().map(|call| call.operation));
    // After a restart, each group's health is read when its turn comes, whatever else happens.
    operations.retain(|operation| operation != "DescribeTargetHealth");
    assert_eq!(operations, ["RegisterTargets"; 4]);
    env.delete("targetgroupbinding/vm");
    env.wait_gone("targetgroupbinding/vm");
    assert_eq!(env.targets("own"), [""; 0]);
}

#[test]
fn ipv6_addresses_are_targets_of_an_ipv6_group() {
    let env = Env::start();
    let addresses = ["2001:db8:1:20::9", "2001:db8:77::9"];
    list_machines(&env, &addresses);
    let params = json!({"Name": "own", "Protocol": "HTTP", "Port": 80, "VpcId": cloud::VPC, "TargetType": "ip", "IpAddressType": "ipv6"});
    env.cloud.call("elbv2", "CreateTargetGroup", params).unwrap();
    env.apply(&binding("vm", json!({"targetGroupName": "own", "ipAddressType": "ipv6"})));
    wait_targets(&env, "own", &addresses);
    env.apply(&slice(&addresses[..1]));
    wait_targets(&env, "own", &addresses[..1]);
}

#[test]
fn the_clusters_own_addresses_are_left_out_also_when_it_takes_them_later() {
    let env = Env::start();
    let (_, group) = open_shop(&env, &[ON_PREMISES]);
    let pod = env.app("web", 1).remove(0).ip;
    let node = env.get("node/node-a")["status"]["addresses"][0]["address"].take();
    let cluster_ip = env.get("service/web")["spec"]["clusterIP"].take();
    let refused = [pod.as_str(), node.as_str().unwrap(), cluster_ip.as_str().unwrap(), "203.0.113.7"];
    env.apply(&slice(&[&refused[..], &[ON_PREMISES]].concat()));
    for address in refused {
        env.wait_event("ingress/shop", "TargetSkipped", &format!("left out {address}: "));
    }
    assert_eq!(env.targets(&group), targets_at(&[ON_PREMISES]));

    // Even the last healthy target goes at once.
    give_to_a_pod(&env, ON_PREMISES);
    wait_targets(&env, &group, &[]);
    let warning = env.wait_event("ingress/shop", "TargetSkipped", &format!("{ON_PREMISES}: a pod's address"));
    assert!(!warning.message.contains("vault") && !warning.message.contains("bank"), "{warning:?}");
    env.delete("pod/bank/vault");
    wait_targets(&env, &group, &[ON_PREMISES]);

    // So does one that is only kept.
    env.delete("endpointslice/vm");
    env.wait_event("ingress/shop", "TargetsKept", ON_PREMISES);
    give_to_a_pod(&env, ON_PREMISES);
    wait_targets(&env, &group, &[]);
}

#[test]
fn with_one_namespace_watched_the_pods_of_others_stay_out_of_reach() {
    let flag = "--watch-namespace=default";
    let env = Env::start_with(Launch::default().flag(flag).flag("--targetgroupbinding-requeue-duration=1s"));
    env.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "bank"}}));
    let unseen = env.app("bank/vault", 1).remove(0).ip;
    let instance = env.cloud.add_instance(0);
    let machine = instance.ip.to_string();
    env.apply(&external_service(Some("true")));
    env.apply(&slice(&[&unseen, &machine, ON_PREMISES]));
    env.apply(&binding("vm", json!({"targetGroupARN": env.target_group("own", "ip")})));
    wait_targets(&env, "own", &[&machine, ON_PREMISES]);
    env.wait_event("targetgroupbinding/vm", "TargetSkipped", &format!("left out {unseen}: with --watch-namespace"));
    let explained = env.cli(&["explain", "targetgroupbinding/vm", "--cluster-name", cloud::CLUSTER, flag]).stdout;
    assert!(explained.contains(&format!("left out {unseen}")) && !explained.contains("not registered"), "{explained}");

    // Its address is free for the next pod.
    env.cloud.remove_instance(&instance.id);
    wait_targets(&env, "own", &[ON_PREMISES]);
}

#[test]
fn no_slip_and_no_replacement_drops_traffic_also_across_restarts() {
    let env = Env::start();
    let (url, group) = open_shop(&env, &[ON_PREMISES]);
    env.apply(&ingress("shop", "/", "vm", &[]));
    let traffic = env.traffic(&url, &["vm"]);
    let survives_a_restart = || {
        env.restart_controller();
        env.settle();
        assert!(env.targets(&group).contains(&format!("{ON_PREMISES}:8080")));
    };

    env.apply(&external_service(Some("yes")));
    env.wait_event("ingress/shop", "FailedBuildModel", "external-targets of Service default/vm cannot be read");
    survives_a_restart();
    env.apply(&external_service(None));
    env.wait_event("ingress/shop", "TargetsKept", "list the old addresses as not ready");
    survives_a_restart();
    env.apply(&external_service(Some("true")));
    env.delete("endpointslice/vm");
    survives_a_restart();

    boot(&env, &[NEXT], false);
    env.apply(&slice(&[NEXT]));
    env.wait_event("ingress/shop", "TargetsKept", "has no healthy target");
    survives_a_restart();
    boot(&env, &[NEXT], true);
    wait_targets(&env, &group, &[NEXT]);
    traffic.assert_unbroken();

    env.apply(&slice(&[]));
    wait_targets(&env, &group, &[]);
}

#[test]
fn a_backend_moves_from_a_written_endpoints_object_into_the_cluster() {
    let env = Env::start();
    boot(&env, &[IN_VPC], true);
    env.apply(&external_service(Some("true")));
    let subset = json!({"addresses": [{"ip": IN_VPC}], "notReadyAddresses": [{"ip": NEXT}], "ports": [{"name": "http", "port": 8080}]});
    env.apply(&json!({"apiVersion": "v1", "kind": "Endpoints", "metadata": {"name": "vm"}, "subsets": [subset]}));
    env.apply(&ingress("shop", "/", "vm", &[]));
    let traffic = env.traffic(&format!("http://{}/", env.address("ingress/shop")), &["vm", "web"]);
    let group = env.names("TargetGroups").remove(0);
    assert_eq!(env.targets(&group), targets_at(&[IN_VPC]));

    env.patch("service/vm", json!({"spec": {"selector": {"app": "web"}}}));
    env.wait_event("ingress/shop", "IgnoredSetting", "the Service has a selector");
    env.wait_event("ingress/shop", "TargetsKept", IN_VPC);
    let pods = env.app("web", 2);
    env.wait_eq("the pods", as_targets(&pods, &[]), || env.targets(&group));
    traffic.assert_unbroken();
}

#[test]
fn a_shared_group_keeps_others_targets_and_regains_what_another_cluster_gives_up() {
    let env = Env::start_with(Launch::default().flag("--targetgroupbinding-requeue-duration=1s"));
    let group = env.target_group("shared", "ip");
    let stranger = register_stranger(&env, &group);
    list_machines(&env, &[IN_VPC]);
    env.apply(&binding("vm", json!({"targetGroupARN": group, "multiClusterTargetGroup": true})));
    let both = [stranger.to_owned(), format!("{IN_VPC}:8080")];
    env.wait_eq("the targets", both.to_vec(), || env.targets("shared"));

    let params = json!({"TargetGroupArn": group, "Targets": [{"Id": IN_VPC, "Port": 8080}]});
    env.cloud.call("elbv2", "DeregisterTargets", params).unwrap();
    env.wait_eq("the address to be back", both.to_vec(), || env.targets("shared"));
    env.delete("targetgroupbinding/vm");
    env.wait_gone("targetgroupbinding/vm");
    assert_eq!(env.targets("shared"), [stranger]);
}

#[test]
fn a_kill_after_every_write_loses_no_request_and_leaves_nothing() {
    let env = Env::start();
    let crashes = env.crash_at_each_write(Crash::AfterEachWrite);
    list_machines(&env, &[IN_VPC, ON_PREMISES]);
    env.apply(&shop());
    let url = || env.kube.address("ingress/shop").map(|address| format!("http://{address}/"));
    crashes.wait("the route to serve", || url().is_ok_and(|url| env.serves(&url, "vm").is_ok()));
    let group = env.names("TargetGroups").remove(0);
    let traffic = env.traffic(&must(url()), &["vm"]);
    list_machines(&env, &[NEXT]);
    crashes.wait("the successor", || env.targets(&group) == targets_at(&[NEXT]));
    traffic.assert_unbroken();
    env.delete("ingress/shop");
    crashes.wait("an empty account", || env.find("ingress/shop").is_none() && env.cloud.leftovers().is_empty());
    crashes.assert_one_for_each_write();
}

#[test]
fn the_commands_understand_them() {
    let env = Env::start();
    let (_, group) = open_shop(&env, &[IN_VPC]);
    env.settle();
    let run = |arguments: &[&str]| env.cli(&[arguments, &["--cluster-name", cloud::CLUSTER]].concat()).stdout;
    let assert_says = |output: String, words: &[&str]| {
        assert!(words.iter().all(|word| output.contains(word)), "{words:?} in:\n{output}");
    };
    let healthy = format!("external address {IN_VPC}:8080 healthy");
    assert_says(
        run(&["explain", "ingress/shop"]),
        &[&healthy, "must admit the load balancer (sg-", "nothing is wrong"],
    );
    assert_says(env.plan(&[], None).stdout, &["No changes."]);
    let edited = slice(&[ON_PREMISES, "203.0.113.7"]);
    let planned =
        [&format!("register {ON_PREMISES}:8080"), &format!("deregister {IN_VPC}:8080"), "left out 203.0.113.7"];
    assert_says(env.plan(&[], Some(&edited)).stdout, &planned);
    assert_eq!(env.targets(&group), targets_at(&[IN_VPC]));

    boot(&env, &[IN_VPC], false);
    env.apply(&slice(&[IN_VPC, "203.0.113.7"]));
    env.wait("the health check to fail", || run(&["explain", "ingress/shop"]).contains("passes the health check"));
    assert_says(run(&["doctor"]), &["the backends' own security groups", "left out 203.0.113.7"]);
}
