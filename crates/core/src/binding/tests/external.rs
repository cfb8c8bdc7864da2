use std::collections::BTreeSet;
use std::net::IpAddr;

use lbc_aws_types::{IpAddressType, IpFamily, NetworkInterface, TargetType};

use super::*;
use crate::assemble::Backend;

impl World {
    /// The Service has no selector, and asks for external targets.
    fn external(binding: Value) -> Self {
        let mut world = Self::new(binding);
        world.annotate(json!("true"), json!({}));
        world
    }

    fn annotate(&mut self, value: Value, spec: Value) {
        let spec = merged(json!({"ports": [{"name": "http", "port": 80, "nodePort": 30080}]}), spec);
        let metadata = json!({"annotations": {own::EXTERNAL_TARGETS.name(): value}});
        self.add(Kind::Service, "web", json!({"metadata": metadata, "spec": spec}));
    }

    /// A slice of the Service with one endpoint for each address, and `extra` laid over it.
    fn list(&mut self, name: &str, addresses: &[&str], extra: Value) {
        let slice = json!({
            "metadata": {"labels": {"kubernetes.io/service-name": "web"}},
            "addressType": "IPv4",
            "ports": [{"name": "http", "port": 8080}],
            "endpoints": Vec::from_iter(addresses.iter().map(|address| json!({"addresses": [address]}))),
        });
        self.add(Kind::EndpointSlice, name, merged(slice, extra));
    }

    fn messages(&self) -> Vec<String> {
        self.resolve().unwrap().warnings.into_iter().map(|warning| warning.message).collect()
    }

    /// Whether the external target `10.0.1.1` may stay once it is not wanted.
    fn may_keep(&self) -> bool {
        self.leftover(target(1), TargetOrigin { external: true, ..TargetOrigin::default() }).is_some()
    }

    fn backend(&self) -> Backend<'_> {
        let service = self.cluster.services.get("default", "web").unwrap();
        Backend { service, port: &service.spec.ports[0] }
    }
}

fn addresses(texts: &[&str]) -> Vec<IpAddr> {
    texts.iter().map(|text| text.parse().unwrap()).collect()
}

#[test]
fn only_the_ranges_that_aws_takes_become_targets() {
    let mut world = World::external(json!({}));
    let taken = ["10.255.0.1", "100.127.255.254", "100.64.0.1", "172.16.0.1", "172.31.255.254", "192.168.0.1"];
    world.list("taken", &taken, json!({}));
    assert_eq!(world.targets(), taken.map(|address| format!("{address}:8080")));
    assert!(world.warnings().is_empty());
    for address in ["203.0.113.7", "100.63.0.1", "100.128.0.1", "172.32.0.1", "127.0.0.1", "169.254.0.9", "224.0.0.1"] {
        world.list("other", &[address], json!({}));
        assert_eq!(world.targets().len(), taken.len());
        assert_eq!(world.messages(), [format!("left out {address}: only private addresses can be targets")]);
    }
    let warning = world.resolve().unwrap().warnings.remove(0).to_string();
    assert!(warning.starts_with("endpoints[0].addresses[0] of EndpointSlice default/other: "), "{warning}");
}

#[test]
fn an_ipv6_group_takes_unicast_addresses_of_its_family() {
    let mut world = World::external(json!({"ipAddressType": "ipv6"}));
    let listed = ["2001:DB8:0::1", "fd00::1", "::1", "fe80::1", "::ffff:10.0.0.1"];
    world.list("six", &listed, json!({"addressType": "IPv6"}));
    assert_eq!(world.targets(), ["2001:db8::1:8080", "fd00::1:8080"]);
    assert_eq!(world.messages(), ["left out ::1, fe80::1, ::ffff:10.0.0.1: only private addresses can be targets"]);

    world.list("six", &listed[..1], json!({"addressType": "IPv6"}));
    world.list("four", &["10.0.1.1"], json!({}));
    assert_eq!(world.messages(), ["left out 10.0.1.1: the target group is of the other address family"]);
    world.annotate(json!("true"), json!({"ipFamilies": ["IPv6", "IPv4"]}));
    assert_eq!((world.targets().len(), world.messages().len()), (1, 0));
}

#[test]
fn a_host_name_is_named_as_text() {
    let mut world = World::external(json!({}));
    world.list("names", &["db.example.com", "10.0.1.1", "a\nb"], json!({"addressType": "FQDN"}));
    assert!(world.targets().is_empty());
    assert_eq!(world.messages(), [r#"left out "db.example.com", "10.0.1.1", "a\nb": AWS takes only IP addresses"#]);
}

#[test]
fn every_ready_address_is_a_target_at_the_port_of_its_slice() {
    let mut world = World::external(json!({}));
    let endpoints = json!([
        {"addresses": ["10.0.1.1", "10.0.1.2"], "zone": "zone-b"},
        {"addresses": ["10.0.1.3"], "conditions": {"ready": false}},
        {"addresses": ["10.0.1.4"], "conditions": {"ready": true, "terminating": true}},
    ]);
    world.list("a", &[], json!({"endpoints": endpoints}));
    world.list("b", &["10.0.1.5"], json!({"ports": [{"name": "metrics", "port": 1}, {"name": "http", "port": 81}]}));
    assert_eq!(world.targets(), ["10.0.1.1:8080", "10.0.1.2:8080", "10.0.1.5:81"]);
    assert_eq!(world.resolve().unwrap().targets[&target(1)].zone(), Some("zone-b"));
    assert!(world.warnings().is_empty());

    for ports in [json!([{"port": 81}]), json!([{"name": "http"}]), json!([])] {
        world.list("b", &["10.0.1.5"], json!({"ports": ports}));
        assert_eq!(world.messages(), ["left out 10.0.1.5: the slice has no number for the Service's port"]);
    }
    world.annotate(json!("true"), json!({"ports": [{"name": "http", "port": 80}, {"name": "admin", "port": 81}]}));
    world.list("b", &["10.0.1.5"], json!({"ports": [{"name": "admin", "port": 81}]}));
    assert_eq!((world.targets().len(), world.messages().len()), (2, 0));
}

#[test]
fn no_address_of_the_cluster_is_a_target() {
    let mut world = World::external(json!({}));
    world.list("a", &["10.0.1.1", "10.0.1.2", "10.0.1.3", "10.0.1.4", "10.0.1.5", "10.0.1.6"], json!({}));
    world.pod(1, json!({"metadata": {"namespace": "bank"}}));
    world.pod(2, json!({"status": {"podIP": "fd00::2", "podIPs": [{"ip": "fd00::2"}, {"ip": "10.0.1.2"}]}}));
    world.pod(3, json!({"status": {"phase": "Succeeded"}}));
    world.pod(4, json!({"spec": {"hostNetwork": true}}));
    world.node("b", json!({"status": {"addresses": [{"type": "InternalIP", "address": "10.0.1.4"}]}}));
    world.add(Kind::Service, "api", json!({"spec": {"clusterIPs": ["10.0.1.5"], "externalIPs": ["10.0.1.6"]}}));
    assert_eq!(world.targets(), ["10.0.1.3:8080", "10.0.1.6:8080"]);
    let messages = [
        "left out 10.0.1.1, 10.0.1.2: a pod's address cannot be an external target",
        "left out 10.0.1.4: a node's address cannot be an external target",
        "left out 10.0.1.5: a load balancer cannot reach a Service's cluster IP",
    ];
    assert_eq!(world.messages(), messages);
    assert_eq!(world.resolve().unwrap().listed_external.len(), 6);
}

#[test]
fn with_one_namespace_watched_an_address_must_be_shown_to_be_no_pods() {
    let mut world = World::external(json!({}));
    world.node("b", json!({"spec": {"podCIDRs": ["192.168.4.0/24"]}}));
    world.list("a", &["192.168.4.1", "10.0.1.1", "10.0.1.2", "10.0.1.3", "10.0.1.4"], json!({}));
    assert_eq!(world.targets().len(), 5);
    world.settings = Settings::for_tests(&["--watch-namespace=default"]);
    assert_eq!(world.targets().len(), 4);

    let interface = |address, instance: Option<&str>| NetworkInterface {
        addresses: addresses(&[address]),
        instance_id: instance.map(Into::into),
        id: "eni-1".into(),
        device_index: None,
        subnet_id: String::new(),
        zone: String::new(),
        prefixes: Vec::new(),
        security_groups: Vec::new(),
    };
    let interfaces =
        [interface("10.0.1.1", Some("i-vm")), interface("10.0.1.2", Some("i-a")), interface("10.0.1.3", None)];
    let mut endpoints = world.resolve().unwrap();
    let doubted = unproven(&Vec::from_iter(endpoints.external_addresses()), &interfaces, &world.cluster);
    let warning = endpoints.leave_out_unproven(&world.binding(), &doubted).unwrap();
    assert!(warning.message.starts_with("left out 10.0.1.2, 10.0.1.3, 10.0.1.4: "));
    assert_eq!(Vec::from_iter(endpoints.targets.into_keys()), [target(1)]);
}

#[test]
fn pods_in_the_same_slices_stay_pods_and_only_they_get_rules() {
    let mut world = World::external(json!({}));
    world.pod(1, json!({}));
    world.slice(&[(1, json!({})), (3, json!({}))]);
    world.list("a", &["10.0.1.2"], json!({}));
    let endpoints = world.resolve().unwrap();
    let hosts = endpoints.admitted().map(|(target, endpoint)| (target.clone(), endpoint.host(target).is_some()));
    assert_eq!(Vec::from_iter(hosts), [(target(1), true), (target(2), false)]);
    assert_eq!(world.messages(), ["left out 10.0.1.3: the targetRef names no pod of this cluster"]);
}

#[test]
fn where_the_annotation_can_do_nothing_it_says_why() {
    let idle = |binding, value, spec| {
        let mut world = World::new(binding);
        world.annotate(value, spec);
        world.list("a", &["10.0.1.1"], json!({}));
        assert_eq!(world.resolve().unwrap().external_addresses().count(), 0);
        world.messages().join("\n")
    };
    let on = || json!("true");
    assert!(idle(json!({}), on(), json!({"selector": {"app": "web"}})).ends_with("the Service has a selector"));
    assert!(idle(json!({}), on(), json!({"type": "ExternalName"})).ends_with("no host name as a target"));
    assert!(idle(json!({"targetType": "instance"}), on(), json!({"type": "NodePort"})).ends_with("are instances"));
    assert!(idle(json!({"targetGroupProtocol": "QUIC"}), on(), json!({})).contains("10.0.1.1: a QUIC target group"));
    for off in [json!("false"), Value::Null] {
        assert!(idle(json!({}), off, json!({})).contains("has no selector"));
    }
    assert_eq!(World::external(json!({})).messages(), ["Service web has no EndpointSlice"]);
}

#[test]
fn a_value_that_cannot_be_read_neither_adds_an_address_nor_takes_one_away() {
    let mut world = World::new(json!({}));
    world.annotate(json!("yes"), json!({}));
    world.list("a", &["10.0.1.1", "10.0.1.2"], json!({}));
    let mut binding = world.binding();
    binding.meta.annotations = [(checkpoint::EXTERNAL, "10.0.1.1,10.0.1.9")].into_iter().collect();
    let endpoints = Endpoints::resolve(&binding, &world.cluster, &world.settings).unwrap();
    assert_eq!(BTreeSet::from_iter(endpoints.targets.into_keys()), [target(1)].into());
    assert_eq!(
        (endpoints.warnings[0].code, endpoints.warnings[0].fix.as_str()),
        (Code::InvalidValue, r#"write "true""#)
    );
    assert!(world.backend().group_port(TargetType::Ip, &world.settings).is_err());
}

#[test]
fn a_generated_group_is_of_type_ip_and_of_the_services_first_family() {
    let mut world = World::new(json!({}));
    for (value, expected) in
        [("false", (TargetType::Instance, IpFamily::Ipv6)), ("true", (TargetType::Ip, IpFamily::Ipv4))]
    {
        world.annotate(json!(value), json!({"ipFamilies": ["IPv4", "IPv6"]}));
        let backend = world.backend();
        let target_type = Backend::default_target_type(backend.service, &world.settings);
        assert_eq!((target_type, backend.ip_family(IpAddressType::Dualstack).unwrap()), expected);
    }
    assert_eq!(world.backend().warning(TargetType::Ip), None);
}

#[test]
fn an_unwanted_address_may_stay_until_its_slices_or_the_cluster_say_otherwise() {
    let mut world = World::external(json!({}));
    assert!(world.may_keep(), "its slice was deleted");
    world.list("a", &["10.0.1.2"], json!({}));
    assert!(world.may_keep(), "it was replaced");
    world.add(Kind::Service, "api", json!({"spec": {"clusterIPs": ["10.0.1.1"]}}));
    assert!(world.may_keep(), "anybody may choose a cluster IP");

    let stopped = json!([{"addresses": ["10.0.1.2", "10.0.1.1"], "conditions": {"ready": false}}]);
    world.list("a", &[], json!({"endpoints": stopped}));
    assert!(!world.may_keep());
    world.list("a", &[], json!({}));
    assert!(!world.may_keep());
    world.service(json!({}));
    assert!(world.may_keep(), "a new selector matches no pod yet");
    world.pod(1, json!({}));
    assert!(!world.may_keep());
}
