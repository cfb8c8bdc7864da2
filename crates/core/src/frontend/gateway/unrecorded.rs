//! The restrictions of a load balancer that this controller has no record of, as a configuration would state them.
//!
//! Without the record, a field that was taken out of a configuration looks like a configuration that was lost, so each
//! restriction that AWS shows counts as the latter.

use std::collections::BTreeSet;

use ipnet::IpNet;
use lbc_aws_types::{IpFamily, Listener, MutualTls, Protocol, Scheme, Source, Switch};

use super::addons;
use crate::api::gateway::{
    ListenerConfiguration, LoadBalancerConfigurationSpec as Spec, MutualAuthentication, MutualAuthenticationMode,
    WafV2Configuration,
};
use crate::assemble::subnets;
use crate::cluster::{Cluster, Gateway, TargetGroupBinding};
use crate::facts::{Facts, Live, LiveBalancer, Unavailable};
use crate::settings::Settings;

/// `None` if there is a record, or no load balancer of the Gateway's own. An adopted one keeps its settings anyway.
pub(super) fn restrictions(
    gateway: &Gateway,
    states_a_web_acl: bool,
    cluster: &Cluster,
    settings: &Settings,
    facts: &Facts,
) -> Result<Option<Spec>, Unavailable> {
    let live = &facts.live;
    let is_unrecorded = live.configured.is_none() && live.adoption.is_none() && !live.is_borrowed;
    let Some(main) = live.main().filter(|_| is_unrecorded) else { return Ok(None) };
    let mut spec = Spec::default();
    if live.managed_security_group_id.as_ref().is_some_and(|id| main.balancer.security_groups.contains(id)) {
        add_sources(&mut spec, live, main);
    } else if main.balancer.security_groups.is_empty() {
        spec.source_ranges = ranges_on_nodes(main, cluster, facts)?;
    } else {
        add_security_groups(&mut spec, live, main, settings);
    }
    spec.listener_configurations = Some(main.listeners.iter().filter_map(client_check).collect());
    if settings.enable_wafv2 && addons::had_a_web_acl(gateway) && !states_a_web_acl {
        let attached = facts.attached_web_acl(&main.balancer.arn)?;
        spec.waf_v2 = attached.map(|arn| WafV2Configuration { web_acl: arn.clone() });
    }
    Ok(Some(spec))
}

/// A configuration's sources apply to every port, so one that only some ports admit is somebody else's addition.
fn add_sources(spec: &mut Spec, live: &Live, main: &LiveBalancer) {
    let admitted_by = |listener: &Listener| -> BTreeSet<&Source> {
        let inbound = live.managed_security_group_inbound.iter();
        inbound.filter(|rule| rule.opens(listener.spec.port)).map(|rule| &rule.source).collect()
    };
    let by_port = main.listeners.iter().map(admitted_by).filter(|sources| !sources.is_empty());
    let Some(common) = by_port.reduce(|common, sources| &common & &sources) else { return };
    for source in common {
        match source {
            Source::Cidr(range) => spec.source_ranges.get_or_insert_default().push(range.to_string()),
            Source::PrefixList(id) => spec.security_group_prefixes.get_or_insert_default().push(id.clone()),
            Source::Group(_) => {}
        }
    }
}

/// An NLB without security groups has its source ranges in the first rule of its bindings, in place of a default.
fn ranges_on_nodes(main: &LiveBalancer, cluster: &Cluster, facts: &Facts) -> Result<Option<Vec<String>>, Unavailable> {
    let clients_of = |binding: &TargetGroupBinding| -> Option<BTreeSet<IpNet>> {
        let peers = &binding.spec.networking.as_ref()?.ingress.first()?.from;
        peers.iter().map(|peer| peer.ip_block.as_ref()?.cidr.parse().ok()).collect()
    };
    let bindings = facts.live.target_group_resources.keys().filter_map(|arn| cluster.generated_binding(arn));
    for clients in bindings.filter_map(clients_of) {
        if clients.iter().all(|range| range.prefix_len() > 0) && !is_a_default(&clients, main, facts)? {
            return Ok(Some(clients.iter().map(IpNet::to_string).collect()));
        }
    }
    Ok(None)
}

/// Whether these are the load balancer's subnets or, for an internal one, the VPC.
fn is_a_default(clients: &BTreeSet<IpNet>, main: &LiveBalancer, facts: &Facts) -> Result<bool, Unavailable> {
    let Some(first) = clients.first() else { return Ok(true) };
    let family_of = |range: &IpNet| if range.addr().is_ipv4() { IpFamily::Ipv4 } else { IpFamily::Ipv6 };
    let family = family_of(first);
    let spec = &main.balancer.spec;
    let subnet_ids: Vec<String> = spec.subnets.iter().map(|subnet| subnet.subnet_id.clone()).collect();
    let own = BTreeSet::from_iter(subnets::blocks(&subnet_ids, family, facts)?);
    let vpc: BTreeSet<IpNet> = facts.vpc()?.cidrs.iter().copied().filter(|block| family_of(block) == family).collect();
    Ok(*clients == own || (spec.scheme == Scheme::Internal && *clients == vpc))
}

fn add_security_groups(spec: &mut Spec, live: &Live, main: &LiveBalancer, settings: &Settings) {
    let shared = settings.backend_security_group.as_ref().or(live.shared_security_group_id.as_ref());
    let attached = &main.balancer.security_groups;
    spec.security_groups = Some(attached.iter().filter(|id| Some(*id) != shared).cloned().collect());
    spec.manage_backend_security_group_rules = shared.is_some_and(|id| attached.contains(id)).then_some(true);
}

/// An NLB's listener keeps its check by itself.
fn client_check(listener: &Listener) -> Option<ListenerConfiguration> {
    let spec = &listener.spec;
    let check = match spec.mutual_tls.as_ref().filter(|_| spec.protocol == Protocol::Https)? {
        MutualTls::Off | MutualTls::Unknown(_) => return None,
        MutualTls::Passthrough => MutualAuthentication {
            mode: MutualAuthenticationMode::Passthrough,
            trust_store: None,
            ignore_client_certificate_expiry: None,
            advertise_trust_store_ca_names: None,
        },
        MutualTls::Verify { trust_store_arn, ignore_expiry, advertise_ca_names, .. } => MutualAuthentication {
            mode: MutualAuthenticationMode::Verify,
            trust_store: Some(trust_store_arn.clone()),
            ignore_client_certificate_expiry: Some(*ignore_expiry),
            advertise_trust_store_ca_names: advertise_ca_names.then_some(Switch::On),
        },
    };
    Some(ListenerConfiguration {
        protocol_port: format!("{}:{}", spec.protocol, spec.port),
        mutual_authentication: Some(check),
        ..ListenerConfiguration::default()
    })
}
