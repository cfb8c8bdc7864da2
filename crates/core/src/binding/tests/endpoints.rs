use super::*;

fn ready_condition(status: &str) -> Value {
    json!({"status": {"conditions": [{"type": "Ready", "status": status}]}})
}

#[test]
fn a_pod_is_a_target_when_it_is_ready_or_waits_only_for_a_gate() {
    let mut world = World::new(json!({}));
    (1..=4).for_each(|n| world.pod(n, json!({})));
    world.pod(5, json!({"status": {"conditions": []}}));
    world.slice(&[
        (1, json!({})),
        // As with `publishNotReadyAddresses`.
        (2, json!({"ready": true, "terminating": true})),
        (3, json!({"ready": false})),
        (4, json!({"ready": false, "terminating": true})),
        (5, json!({"ready": false})),
        (6, json!({"ready": true})),
    ]);
    assert_eq!(world.targets(), ["10.0.1.1:8080", "10.0.1.3:8080"]);
    let undecided: Vec<_> = world.resolve().unwrap().undecided.into_iter().map(|(_, name)| name.to_string()).collect();
    assert_eq!(undecided, ["p2", "p3", "p4", "p5", "p6"]);
}

#[test]
fn pods_on_silent_nodes_are_the_last_resort() {
    let mut world = World::new(json!({}));
    world.node("b", ready_condition("Unknown"));
    world.pod(1, json!({}));
    world.pod(2, json!({"spec": {"nodeName": "b"}}));
    world.slice(&[(1, json!({})), (2, json!({"ready": false}))]);
    assert_eq!(world.targets(), ["10.0.1.1:8080"]);
    world.slice(&[(2, json!({"ready": false}))]);
    assert_eq!(world.targets(), ["10.0.1.2:8080"]);
    world.settings = Settings::for_tests(&["--feature-gates=EndpointsFailOpen=false"]);
    assert!(world.targets().is_empty());
}

#[test]
fn nodes_that_leave_or_are_excluded_are_no_targets() {
    let mut world = World::new(json!({"targetType": "instance"}));
    let label = |key: &str, value: &str| json!({"metadata": {"labels": {key: value}}});
    let taint = |key: &str, effect: &str| json!({"spec": {"taints": [{"key": key, "effect": effect}]}});
    world.node("b", label("node-role.kubernetes.io/control-plane", ""));
    world.node("c", taint("karpenter.sh/disrupted", "PreferNoSchedule"));
    world.node("d", label("node.kubernetes.io/exclude-from-external-load-balancers", "false"));
    world.node("e", label("eks.amazonaws.com/compute-type", "fargate"));
    world.node("f", taint("karpenter.sh/disrupted", "NoSchedule"));
    world.node("g", taint("ToBeDeletedByClusterAutoscaler", "NoSchedule"));
    world.node("h", ready_condition("Unknown"));
    world.node("i", json!({"spec": {"providerID": null}}));
    assert_eq!(world.targets(), ["i-a:30080", "i-b:30080", "i-c:30080"]);
    assert_eq!(world.warnings(), [Code::TargetSkipped]);
}

#[test]
fn a_missing_backend_means_no_targets_and_a_wrong_one_no_answer() {
    let missing = |extra| matches!(World::new(extra).resolve(), Err(EndpointsError::NoBackend(_)));
    assert!(missing(json!({"serviceRef": {"name": "other"}})));
    assert!(missing(json!({"serviceRef": {"port": "https"}})));
    assert!(matches!(World::new(json!({"targetType": null})).resolve(), Err(EndpointsError::Invalid(_))));
    let mut world = World::new(json!({"targetType": "instance"}));
    world.service(json!({"type": "ClusterIP"}));
    assert!(matches!(world.resolve(), Err(EndpointsError::Invalid(_))));
}

#[test]
fn a_quic_target_needs_its_server_id() {
    let mut world = World::new(json!({"targetGroupProtocol": "QUIC"}));
    let container = json!({"env": [{"name": "AWS_LBC_QUIC_SERVER_ID", "value": "AAECAwQFBgc="}]});
    let annotations = json!({crate::cluster::QUIC_CONTAINERS: "app"});
    world.pod(1, json!({"metadata": {"annotations": annotations}, "spec": {"containers": [container]}}));
    world.pod(2, json!({}));
    world.slice(&[(1, json!({})), (2, json!({}))]);
    assert_eq!(world.targets(), ["10.0.1.1:8080:0x0001020304050607"]);
    assert_eq!(world.resolve().unwrap().admitted().count(), 2);
    assert_eq!(world.warnings(), [Code::TargetSkipped]);
}

#[test]
fn a_backend_that_can_have_no_pods_is_pointed_out() {
    for extra in [json!({"type": "ExternalName"}), json!({"selector": null}), json!({"ipFamilies": ["IPv6"]})] {
        let mut world = World::new(json!({}));
        assert!(world.warnings().is_empty());
        world.service(extra);
        assert_eq!(world.warnings(), [Code::NoEndpoints]);
    }
}

#[test]
fn waiting_pods_and_uncovered_zones_are_pointed_out() {
    let mut world = World::new(json!({}));
    world.pod(1, json!({"spec": {"readinessGates": [{"conditionType": gates::condition_type("web")}]}}));
    world.pod(2, json!({}));
    world.slice(&[(1, json!({})), (2, json!({}))]);
    let binding = world.binding();
    let endpoints = world.resolve().unwrap();
    assert_eq!(gates::waiting(&binding, &endpoints).collect::<Vec<_>>(), [&target(1)]);
    assert_eq!(outside_zones(&binding, &endpoints, &["zone-a".into()]), None);
    assert!(outside_zones(&binding, &endpoints, &["zone-b".into()]).unwrap().message.contains("in zone-a get no"));
}

impl World {
    /// A slice that somebody has written by hand. Each entry has an address, and the namespace and name of a pod.
    fn list_by_hand(&mut self, entries: &[(&str, &str, &str)]) {
        let entry = |(address, namespace, name): &(&str, &str, &str)| {
            let pod = json!({"kind": "Pod", "namespace": namespace, "name": name});
            json!({"addresses": [address], "targetRef": pod})
        };
        let slice = json!({
            "metadata": {"labels": {"kubernetes.io/service-name": "web"}},
            "addressType": if entries[0].0.contains(':') { "IPv6" } else { "IPv4" },
            "ports": [{"name": "http", "port": 8080}],
            "endpoints": Vec::from_iter(entries.iter().map(entry)),
        });
        self.add(Kind::EndpointSlice, "web-1", slice);
    }
}

#[test]
fn a_target_ref_does_not_vouch_for_the_address_of_a_node_or_of_another_namespace() {
    let mut world = World::new(json!({}));
    world.pod(1, json!({}));
    world.pod(2, json!({"metadata": {"namespace": "bank"}}));
    world.pod(3, json!({}));
    world.node("b", json!({"status": {"addresses": [{"type": "InternalIP", "address": "10.0.1.4"}]}}));
    world.pod(4, json!({"spec": {"hostNetwork": true}}));
    world.list_by_hand(&["10.0.1.2", "10.0.1.3", "10.0.1.4"].map(|address| (address, "default", "p1")));
    assert_eq!(world.targets(), ["10.0.1.3:8080"]);
    let endpoints = world.resolve().unwrap();
    assert!(endpoints.warnings[0].message.starts_with("left out 10.0.1.2, 10.0.1.4: "), "{:?}", endpoints.warnings);
    assert_eq!(endpoints.listed_external.len(), 3);

    world.pod(5, json!({"status": {"phase": "Succeeded", "podIP": "10.0.1.2"}}));
    world.list_by_hand(&[("10.0.1.2", "default", "p5"), ("10.0.1.4", "default", "p4")]);
    assert_eq!((world.targets(), world.warnings()), (vec!["10.0.1.4:8080".into()], vec![]));
}

#[test]
fn a_secondary_address_is_a_target_and_opens_only_an_interface_of_its_node() {
    let mut world = World::new(json!({}));
    world.pod(1, json!({}));
    world.list_by_hand(&[("10.0.1.9", "default", "p1")]);
    let mut endpoints = world.resolve().unwrap();
    let host = endpoints.targets[&target(9)].host(&target(9)).unwrap();
    let on = |instance: Option<&str>| lbc_aws_types::NetworkInterface {
        addresses: Vec::from_iter(target(9).address()),
        instance_id: instance.map(Into::into),
        id: "eni-1".into(),
        device_index: Some(1),
        subnet_id: String::new(),
        zone: String::new(),
        prefixes: Vec::new(),
        security_groups: Vec::new(),
    };
    assert_eq!([Some("i-a"), Some("i-db"), None].map(|one| host.is_carried_by(&on(one))), [true, false, false]);

    let unproven = endpoints.unverified_addresses().collect();
    assert!(endpoints.leave_out_unproven(&world.binding(), &unproven).is_some() && endpoints.targets.is_empty());
}

#[test]
fn the_second_address_of_a_dual_stack_pod_is_its_own() {
    let mut world = World::new(json!({"ipAddressType": "ipv6"}));
    world.pod(1, json!({"status": {"podIPs": [{"ip": "10.0.1.1"}, {"ip": "fd00::1"}]}}));
    world.list_by_hand(&[("fd00::1", "default", "p1")]);
    assert_eq!(world.targets(), ["fd00::1:8080"]);
    assert_eq!(world.resolve().unwrap().unverified_addresses().count(), 0);
}

#[test]
fn a_pod_of_another_namespace_needs_a_grant_from_there() {
    let mut world = World::new(json!({}));
    world.pod(1, json!({"metadata": {"namespace": "bank"}}));
    world.list_by_hand(&[("10.0.1.1", "bank", "p1")]);
    let barred = world.resolve().unwrap();
    assert!(barred.targets.is_empty());
    assert_eq!(barred.ungranted_warnings(&world.binding(), None)[0].code, Code::TargetSkipped);
    assert_eq!(PodGrant::after(None, &barred), None);
    assert_eq!(PodGrant::after(Some(PodGrant::Granted), &barred), Some(PodGrant::Withdrawn));
    let inherited = |namespace: &str| PodGrant::Inherited([namespace.to_owned()].into());
    for (namespace, targets) in [("shop", 0), ("bank", 1)] {
        let mut endpoints = world.resolve().unwrap();
        endpoints.admit_inherited(&inherited(namespace));
        assert_eq!(endpoints.targets.len(), targets, "inherited for {namespace}");
    }

    let from = json!([{"group": "", "kind": "Service", "namespace": "default"}]);
    let spec = json!({"from": from, "to": [{"group": "", "kind": "Pod"}]});
    world.add(Kind::ReferenceGrant, "open", json!({"metadata": {"namespace": "bank"}, "spec": spec}));
    assert_eq!(world.targets(), ["10.0.1.1:8080"]);
    assert_eq!(PodGrant::after(Some(inherited("bank")), &world.resolve().unwrap()), Some(PodGrant::Granted));
}
