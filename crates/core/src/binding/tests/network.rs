use lbc_aws_types::{InboundRule, NetworkInterface, Permission, SecurityGroup, Source};

use super::*;

fn interface(id: &str, index: i32, addresses: &[&str], groups: &[&str]) -> NetworkInterface {
    NetworkInterface {
        id: id.into(),
        instance_id: Some("i-a".into()),
        device_index: Some(index),
        subnet_id: String::new(),
        zone: String::new(),
        addresses: addresses.iter().filter_map(|text| text.parse().ok()).collect(),
        prefixes: addresses.iter().filter_map(|text| text.parse().ok()).collect(),
        security_groups: groups.iter().map(ToString::to_string).collect(),
    }
}

fn known(attached: Vec<NetworkInterface>) -> Interfaces {
    let mut interfaces = Interfaces::default();
    interfaces.learn_instances(&["i-a".into()], attached);
    interfaces
}

fn carrier(interfaces: &Interfaces, address: &str) -> Option<String> {
    let host = TargetHost::Pod {
        address: address.parse().unwrap(),
        uid: "".into(),
        instance: Some("i-a".into()),
        node_address: None,
    };
    match interfaces.locate(&host) {
        InterfaceLookup::Found(interface) => Some(interface.id.clone()),
        _ => None,
    }
}

#[test]
fn a_new_address_is_placed_without_a_read_only_where_the_answer_cannot_differ() {
    let primary = |addresses| interface("primary", 0, addresses, &["sg-node"]);
    let second = || interface("second", 1, &["10.0.2.1", "10.0.2.16/28"], &["sg-pods"]);
    let plain = known(vec![primary(&["10.0.1.1", "10.0.1.2"]), interface("trunk", 1, &["10.0.1.3"], &["sg-trunk"])]);
    assert_eq!(carrier(&plain, "10.0.1.9").as_deref(), Some("primary"));
    let mixed = known(vec![primary(&["10.0.1.1", "10.0.1.2"]), second()]);
    assert_eq!(carrier(&mixed, "10.0.2.20").as_deref(), Some("second"));
    assert_eq!(carrier(&mixed, "10.0.1.9"), None);
    assert_eq!(carrier(&known(vec![primary(&["10.0.1.1", "2001:db8::1"])]), "10.0.2.9"), None);
    assert_eq!(carrier(&known(vec![primary(&["10.0.1.1"]), second()]), "10.0.2.99").as_deref(), Some("second"));
}

#[test]
fn each_kind_of_compute_has_its_way_to_the_interface() {
    let host = |node: Value, pod: Value| {
        let mut world = World::new(json!({}));
        let status = json!({"addresses": [{"type": "InternalIP", "address": "10.0.0.7"}]});
        world.node("a", json!({"metadata": {"labels": node}, "status": status}));
        world.pod(1, json!({"metadata": {"annotations": pod}}));
        world.slice(&[(1, json!({}))]);
        world.resolve().unwrap().targets[&target(1)].host(&target(1))
    };
    let compute = |kind: &str| json!({"eks.amazonaws.com/compute-type": kind});
    assert_eq!(host(json!({}), json!({})).unwrap().instance(), Some("i-a"));
    assert_eq!(host(compute("hybrid"), json!({})), None);
    assert!(matches!(
        host(compute("fargate"), json!({})),
        Some(TargetHost::Pod { instance: None, node_address: None, .. })
    ));
    let hyperpod = host(json!({"sagemaker.amazonaws.com/compute-type": "hyperpod"}), json!({}));
    assert!(matches!(hyperpod, Some(TargetHost::Pod { instance: None, node_address: Some(_), .. })));
    let own = json!({"vpc.amazonaws.com/pod-eni": r#"[{"eniId": "eni-own", "privateIp": "10.0.1.1"}]"#});
    assert_eq!(host(json!({}), own), Some(TargetHost::Interface("eni-own".into())));
}

#[test]
fn the_group_is_chosen_by_tags_then_by_use_then_by_id() {
    let group = |id: &str, tags: &[&str]| {
        let tags = tags.iter().map(|key| (key.to_string(), "owned".to_string())).collect();
        (id.to_string(), SecurityGroup { id: id.into(), name: id.into(), tags, inbound: Vec::new() })
    };
    let ours = "kubernetes.io/cluster/test";
    let foreign = group("sg-0", &["kubernetes.io/cluster/other"]);
    let mut groups =
        SecurityGroupsById::from([foreign, group("sg-1", &[]), group("sg-2", &[ours]), group("sg-3", &[ours, "role"])]);
    let choose = |flags: &[&str], attached: &[&str], groups: &SecurityGroupsById| {
        let attached: Vec<_> = attached.iter().map(ToString::to_string).collect();
        let choice = SecurityGroupPreference::new(&Settings::for_tests(flags)).choose(&attached, groups);
        format!("{} of [{}]", choice.group.as_deref().unwrap_or("none"), choice.rivals.join(" "))
    };
    assert_eq!(choose(&[], &["sg-1"], &groups), "sg-1 of []");
    assert_eq!(choose(&[], &["sg-1", "sg-2"], &groups), "sg-2 of []");
    assert_eq!(choose(&[], &["sg-0", "sg-1"], &groups), "none of [sg-0 sg-1]");
    assert_eq!(choose(&[], &["sg-0"], &groups), "none of [sg-0]");
    assert_eq!(choose(&[], &["sg-3", "sg-1", "sg-2"], &groups), "sg-2 of [sg-2 sg-3]");
    assert_eq!(
        choose(&["--service-target-eni-security-group-tags=role=owned"], &["sg-2", "sg-3"], &groups),
        "sg-3 of []"
    );
    let permission =
        Permission { protocol: "tcp".into(), from_port: 1, to_port: 1, source: Source::Group("sg-lb".into()) };
    let rule = InboundRule { permission, description: RULE_DESCRIPTION.into() };
    groups.values_mut().filter(|group| group.id != "sg-2").for_each(|group| group.inbound.push(rule.clone()));
    assert_eq!(choose(&[], &["sg-0", "sg-1"], &groups), "sg-1 of [sg-0 sg-1]");
    assert_eq!(choose(&[], &["sg-2", "sg-3"], &groups), "sg-3 of [sg-2 sg-3]");
}

#[test]
fn a_bad_peer_or_port_spoils_only_its_own_rules() {
    let from = json!([{"ipBlock": {"cidr": "10.0.4.7/24"}}, {"ipBlock": {"cidr": "nonsense"}}]);
    let ports = json!([{"port": "http"}, {"port": "none"}, {"protocol": "UDP"}]);
    let portless = json!({"from": [{"securityGroup": {"groupID": "sg-lb"}}], "ports": []});
    let mut world = World::new(json!({"networking": {"ingress": [{"from": from, "ports": ports}, portless]}}));
    world.pod(1, json!({}));
    world.pod(2, json!({"spec": {"containers": [{"ports": [{"name": "http", "containerPort": 9000}]}]}}));
    world.slice(&[(1, json!({})), (2, json!({}))]);
    let interfaces = known(vec![interface("primary", 0, &["10.0.1.1", "10.0.1.2"], &["sg-node"])]);
    let preference = SecurityGroupPreference::new(&world.settings);
    let needs = NeededRules::of(
        &world.binding(),
        &world.resolve().unwrap(),
        &interfaces,
        &SecurityGroupsById::new(),
        &preference,
    );
    let rules: Vec<_> = needs.rules.iter().map(|need| need.permission.to_string()).collect();
    assert_eq!(rules, ["tcp 8080 from 10.0.4.0/24", "tcp 9000 from 10.0.4.0/24", "udp 0-65535 from 10.0.4.0/24"]);
    let faults: Vec<_> = needs.diagnostics.iter().map(|fault| fault.field.clone()).collect();
    let path = |rest: &str| Field::Path(format!("spec.networking.ingress[0].{rest}"));
    assert_eq!(faults, [path("from[1]"), path("ports[1].port")]);
    assert!(!needs.is_complete());
}
