use std::collections::BTreeMap;

use lbc_aws_types::{EndpointSettings, Transport};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::cluster::{Cluster, GlobalAccelerator, decode};
use crate::settings::Settings;

const REGION: &str = "us-west-2";

fn object(listeners: Value) -> GlobalAccelerator {
    decode(&json!({"metadata": {"namespace": "try", "name": "my-ga"}, "spec": {"listeners": listeners}}).to_string())
        .unwrap()
}

fn tcp(from: u16, to: u16, groups: Value) -> Value {
    json!({"protocol": "TCP", "portRanges": [{"fromPort": from, "toPort": to}], "endpointGroups": groups})
}

fn overriding(from: u16, to: u16) -> Value {
    json!([{"portOverrides": [{"listenerPort": from, "endpointPort": to}]}])
}

fn no_endpoints() -> EndpointResolver {
    EndpointResolver::locate(&object(json!([])), &Cluster::default())
}

#[test]
fn the_name_is_upstreams() {
    assert_eq!(
        build::name(&object(json!([])).meta, "try-eks", REGION, false),
        "k8s_try_my-ga_07e12550bed226751247f30c5"
    );
}

#[test]
fn each_fault_names_its_field() {
    let service = json!({"type": "Service", "name": "web"});
    for (listeners, expected) in [
        (json!([tcp(80, 90, json!([])), tcp(90, 95, json!([]))]), "spec.listeners[1].portRanges: overlapping"),
        (json!([tcp(80, 80, json!([{"endpoints": [service, service]}]))]), "endpointGroups[0].endpoints[1]: duplicate"),
        (json!([{"protocol": "TCP"}]), "spec.listeners[0]: protocol and ports are discovered only"),
        (json!([tcp(80, 80, json!([{}, {}]))]), "endpointGroups[1]: the listener has an endpoint group"),
        (
            json!([tcp(80, 80, json!([{}, {"region": REGION}]))]),
            "endpointGroups[1]: the listener has an endpoint group",
        ),
        (json!([tcp(80, 80, overriding(81, 8080))]), "portOverrides[0]: the listener has no port 81"),
        (json!([tcp(80, 81, overriding(80, 81))]), "endpoint port 81 is also a listener's port"),
        (json!([tcp(80, 80, overriding(80, 99)), tcp(81, 81, overriding(81, 99))]), "another listener leads to"),
        (
            json!([{"endpointGroups": [{"endpoints": [service]}]}]),
            "cannot be discovered: Service try/web does not exist",
        ),
    ] {
        let object = object(listeners);
        let endpoints = EndpointResolver::locate(&object, &Cluster::default());
        let (desired, diagnostics) = build(&object, &endpoints, &Settings::for_tests(&[]), REGION);
        let text: Vec<_> = diagnostics.iter().map(ToString::to_string).collect();
        assert!(desired.is_none() && text.len() == 1 && text[0].contains(expected), "{expected}: {text:?}");
    }
}

#[test]
fn live_endpoints_stay_while_a_new_one_has_no_load_balancer_but_not_without_a_grant() {
    let steps_for = |endpoint: Value, unread: bool| {
        let object = object(json!([tcp(80, 80, json!([{"endpoints": [endpoint]}]))]));
        let mut endpoints = EndpointResolver::locate(&object, &Cluster::default());
        endpoints.distrust(|_, _| unread);
        let desired = build(&object, &endpoints, &Settings::for_tests(&[]), REGION).0.unwrap();
        let mut live = converge(None, &desired);
        let settings = EndpointSettings { weight: 128, preserve_client_ip: true };
        live.listeners[0].groups[0].spec.endpoints.insert("eipalloc-1".into(), settings);
        plan(&desired, Some(&live), &endpoints, &[]).len()
    };
    assert_eq!(steps_for(json!({"type": "Service", "name": "green"}), false), 0);
    let theirs = json!({"type": "Service", "name": "green", "namespace": "theirs"});
    assert_eq!(steps_for(theirs.clone(), false), 1);
    assert_eq!(steps_for(theirs, true), 0);
}

#[test]
fn a_gateway_of_another_namespace_needs_a_grant() {
    let endpoint = json!({"type": "Gateway", "name": "gw", "namespace": "theirs"});
    let object = object(json!([tcp(80, 80, json!([{"endpoints": [endpoint]}]))]));
    let mut cluster = Cluster::default();
    let group = "gateway.networking.k8s.io";
    let mut outcome_with = |kind: &str, spec: Value| {
        let metadata = json!({"namespace": "theirs", "name": "gw"});
        let status = json!({"addresses": [{"type": "Hostname", "value": "gw.elb.amazonaws.com"}]});
        let manifest = json!({"apiVersion": format!("{group}/v1"), "kind": kind, "metadata": metadata, "spec": spec, "status": status});
        cluster.insert(manifest).unwrap();
        let mut endpoints = EndpointResolver::locate(&object, &cluster);
        endpoints.balancers.push(network_balancer("arn:gw", "GW.elb.amazonaws.com"));
        let (desired, diagnostics) = build(&object, &endpoints, &Settings::for_tests(&[]), REGION);
        let ids: Vec<_> = desired.unwrap().listeners[0].groups[0].spec.endpoints.keys().cloned().collect();
        (ids, diagnostics.len())
    };
    assert_eq!(outcome_with("Gateway", json!({"gatewayClassName": "nlb", "listeners": []})), (vec![], 1));
    let from = json!({"group": "aga.k8s.aws", "kind": "GlobalAccelerator", "namespace": "try"});
    let grant = json!({"from": [from], "to": [{"group": group, "kind": "Gateway"}]});
    assert_eq!(outcome_with("ReferenceGrant", grant), (vec!["arn:gw".to_owned()], 0));
}

#[test]
fn a_port_of_both_protocols_is_discovered_for_both() {
    let found =
        [(lbc_aws_types::Protocol::TcpUdp, 53), (lbc_aws_types::Protocol::Quic, 443)].map(|(protocol, port)| {
            let default_actions = lbc_aws_types::Action::forward_to("arn:group".to_owned()).into();
            let spec = lbc_aws_types::ListenerSpec {
                port,
                protocol,
                default_actions,
                default_certificate: Default::default(),
                ssl_policy: Default::default(),
                alpn: Default::default(),
                mutual_tls: Default::default(),
            };
            lbc_aws_types::Listener { arn: String::new(), spec }
        });
    let listeners = discovery::discover(&Default::default(), &found).ok().unwrap();
    let ports: Vec<Vec<_>> = listeners.iter().map(|listener| check::ranges(listener).collect()).collect();
    assert_eq!(ports, [vec![(53, 53)], vec![(53, 53), (443, 443)]]);
}

#[test]
fn only_the_recorded_accelerator_may_lack_a_tag_and_none_may_contradict_one() {
    let object = object(json!([]));
    let settings = Settings::for_tests(&[]);
    let owned_with = |key: &str, value: Option<&str>| {
        let mut tags = build(&object, &no_endpoints(), &settings, REGION).0.unwrap().tags;
        tags.remove(key).unwrap();
        tags.extend(value.map(|value| (key.into(), value.into())));
        [false, true].map(|recorded| is_owned_by(&tags, recorded, &object.meta, &settings.cluster_name, REGION))
    };
    assert_eq!(owned_with("aga.k8s.aws/stack", None), [false, true]);
    assert_eq!(owned_with("elbv2.k8s.aws/cluster", None), [false, false]);
    assert_eq!(owned_with("elbv2.k8s.aws/cluster-region", Some("eu-west-1")), [false, false]);
}

fn network_balancer(arn: &str, dns_name: &str) -> lbc_aws_types::LoadBalancer {
    let spec = lbc_aws_types::BalancerSpec {
        name: "gw".into(),
        kind: lbc_aws_types::BalancerKind::Network,
        scheme: lbc_aws_types::Scheme::Internal,
        ip_address_type: lbc_aws_types::IpAddressType::Ipv4,
        subnets: Vec::new(),
        source_nat_prefix: None,
        customer_owned_pool: None,
        ipam_pool: None,
    };
    let arn = arn.into();
    let dns_name = dns_name.into();
    let state = lbc_aws_types::BalancerState::Active;
    lbc_aws_types::LoadBalancer {
        arn,
        dns_name,
        vpc_id: Default::default(),
        state,
        spec,
        zones: Default::default(),
        security_groups: Default::default(),
        private_link_rules: Default::default(),
    }
}

/// The rules that AWS holds an accelerator to after every call.
fn is_acceptable<'a>(
    listeners: impl Iterator<Item = (&'a AcceleratorListenerSpec, Vec<&'a EndpointGroupSpec>)>,
) -> bool {
    let mut ports = BTreeMap::new();
    let mut overrides = Vec::new();
    let mut fine = true;
    for (index, (listener, groups)) in listeners.enumerate() {
        fine &= !listener.ports.is_empty();
        for port in listener.ports.iter().flat_map(|&(from, to)| from..=to) {
            fine &= ports.insert((listener.transport, port), index).is_none();
        }
        overrides.extend(
            groups
                .iter()
                .flat_map(|group| &group.port_overrides)
                .map(|(from, to)| (index, listener.transport, *from, *to)),
        );
    }
    fine && overrides.iter().all(|&(index, transport, from, to)| {
        ports.get(&(transport, from)) == Some(&index)
            && !ports.keys().any(|(_, port)| *port == to)
            && overrides.iter().all(|other| other.3 != to || other.0 == index)
    })
}

fn apply(live: &mut LiveAccelerator, write: AcceleratorWrite) {
    let arn = fastrand::u64(..).to_string();
    let listeners = &mut live.listeners;
    match write {
        AcceleratorWrite::CreateListener(spec) => {
            listeners.push(LiveListener { listener: AcceleratorListener { arn, spec }, groups: Vec::new() });
        }
        AcceleratorWrite::UpdateListener(arn, spec) => {
            listeners.iter_mut().find(|l| l.listener.arn == arn).unwrap().listener.spec = spec
        }
        AcceleratorWrite::DeleteListener(arn) => listeners.retain(|l| l.listener.arn != arn || !l.groups.is_empty()),
        AcceleratorWrite::CreateEndpointGroup(of, spec) => {
            let listener = listeners.iter_mut().rfind(|l| of.as_ref().is_none_or(|of| *of == l.listener.arn));
            listener.unwrap().groups.push(EndpointGroup { arn, spec });
        }
        AcceleratorWrite::UpdateEndpointGroup(arn, spec) => {
            listeners.iter_mut().flat_map(|l| &mut l.groups).find(|group| group.arn == arn).unwrap().spec = spec;
        }
        AcceleratorWrite::DeleteEndpointGroup(arn) => {
            listeners.iter_mut().for_each(|l| l.groups.retain(|group| group.arn != arn))
        }
        other => panic!("{other:?}"),
    }
}

fn converge(live: Option<LiveAccelerator>, desired: &DesiredAccelerator) -> LiveAccelerator {
    let accelerator = Accelerator {
        arn: "arn".into(),
        spec: desired.spec.clone(),
        deployed: true,
        dns_name: None,
        dual_stack_dns_name: None,
        addresses: BTreeMap::new(),
    };
    let mut live = live.unwrap_or(LiveAccelerator { accelerator, tags: desired.tags.clone(), listeners: Vec::new() });
    for step in plan(desired, Some(&live), &no_endpoints(), &[]) {
        apply(&mut live, step.write.clone());
        let listeners = live.listeners.iter().map(|l| (&l.listener.spec, l.groups.iter().map(|g| &g.spec).collect()));
        assert!(is_acceptable(listeners), "AWS would refuse {step:?}");
    }
    live
}

/// Up to four listeners over a dozen ports, so that ports and overrides often trade places.
fn desired() -> impl Strategy<Value = DesiredAccelerator> {
    type Group = (i32, BTreeMap<u16, u16>);
    let group = (0..2, proptest::collection::btree_map(1..12u16, 1..12u16, 0..12));
    (proptest::collection::vec(0..7usize, 12), proptest::collection::vec((any::<bool>(), group), 4)).prop_map(
        |(owners, shapes)| {
            let ports_of = |index| (1..12u16).filter(|port| owners[usize::from(*port)] == index).collect::<Vec<_>>();
            let listener = |(index, (udp, (region, mut port_overrides))): (usize, (bool, Group))| {
                let ports = ports_of(index);
                port_overrides.retain(|from, to| ports.contains(from) && owners[usize::from(*to)] == 4 + index);
                let spec = AcceleratorListenerSpec {
                    transport: if udp { Transport::Udp } else { Transport::Tcp },
                    ports: ports.iter().map(|port| (*port, *port)).collect(),
                    source_ip_affinity: false,
                };
                let group = EndpointGroupSpec {
                    region: region.to_string(),
                    traffic_percentage: 100,
                    port_overrides,
                    endpoints: BTreeMap::new(),
                };
                (!ports.is_empty()).then(|| DesiredListener {
                    spec,
                    groups: vec![DesiredEndpointGroup { spec: group, incomplete: false }],
                })
            };
            DesiredAccelerator {
                spec: AcceleratorSpec { name: "a".into(), dual_stack: false, enabled: true },
                addresses: Vec::new(),
                tags: Tags::new(),
                listeners: shapes.into_iter().enumerate().filter_map(listener).collect(),
            }
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_edit_converges_by_steps_that_aws_accepts(before in desired(), after in desired()) {
        let live = converge(Some(converge(None, &before)), &after);
        prop_assert_eq!(plan(&after, Some(&live), &no_endpoints(), &[]), []);
        prop_assert_eq!(live.listeners.len(), after.listeners.len());
    }
}
