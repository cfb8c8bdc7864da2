//! The traffic that a generated binding lets into its targets' security groups.
//!
//! Upstream compares bindings field by field, list order included, and lays the same needs out differently for each
//! kind of owner. We keep its layouts, so that a change of controller rewrites no binding.

use ipnet::IpNet;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws_types::{Attributes, IpFamily, Protocol, Scheme, TargetGroupSpec, TargetType};

use super::security_groups::Sources;
use super::{Backend, subnets};
use crate::api::NetworkingProtocol::{self, Tcp, Udp};
use crate::api::{
    IpBlock, NetworkingIngressRule, NetworkingPeer, NetworkingPort, SecurityGroupPeer, TargetGroupBindingNetworking,
};
use crate::facts::{Facts, Unavailable};
use crate::model::{GeneratedBinding, SecurityGroupRef};
use crate::settings::{Settings, parse_bool};

pub const PRESERVE_CLIENT_IP: &str = crate::model::TargetGroup::PRESERVE_CLIENT_IP;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Ingress,
    Service,
    Gateway,
}

/// For a load balancer with security groups. Without `sources`, the user keeps the rules.
pub fn from_group(
    layout: Layout,
    sources: &[SecurityGroupRef],
    backend: Backend,
    group: &TargetGroupSpec,
    settings: &Settings,
) -> Option<TargetGroupBindingNetworking> {
    if sources.is_empty() {
        return None;
    }
    let group_id = |source: &SecurityGroupRef| match source {
        SecurityGroupRef::Managed => GeneratedBinding::MANAGED_SECURITY_GROUP.into(),
        SecurityGroupRef::Shared => GeneratedBinding::SHARED_SECURITY_GROUP.into(),
        SecurityGroupRef::Id(id) => id.clone(),
    };
    let peer = |group_id| NetworkingPeer { security_group: Some(SecurityGroupPeer { group_id }), ip_block: None };
    let rule = |ports| NetworkingIngressRule { from: sources.iter().map(group_id).map(peer).collect(), ports };
    let ingress = if settings.disable_restricted_sg_rules {
        let protocols = [Some(Tcp), group.protocol.uses_udp().then_some(Udp)].into_iter().flatten();
        vec![rule(protocols.map(|protocol| NetworkingPort { protocol: Some(protocol), port: None }).collect())]
    } else {
        let ports = ports(layout, &backend.traffic_port(group.target_type), group);
        match layout {
            Layout::Service => vec![rule(ports)],
            Layout::Ingress | Layout::Gateway => ports.into_iter().map(|port| rule(vec![port])).collect(),
        }
    };
    Some(TargetGroupBindingNetworking { ingress })
}

fn ports(layout: Layout, traffic: &IntOrString, group: &TargetGroupSpec) -> Vec<NetworkingPort> {
    let udp = group.protocol.uses_udp();
    let check = check_port(traffic, group);
    let mut ports = vec![port(if udp { Udp } else { Tcp }, traffic)];
    let lists_check = match layout {
        Layout::Ingress => group.health_check.port.is_some(),
        Layout::Service | Layout::Gateway => udp || check != *traffic,
    };
    if udp && group.protocol.uses_tcp() && check != *traffic {
        ports.push(port(Tcp, traffic));
    }
    ports.extend(lists_check.then(|| port(Tcp, &check)));
    ports.extend(group.control_port.map(|number| port(Tcp, &IntOrString::Int(number.into()))));
    ports
}

/// An NLB without security groups, whose targets must let in addresses instead.
#[derive(Clone, Copy, Debug)]
pub struct OpenBalancer<'a> {
    pub layout: Layout,
    pub scheme: Scheme,
    pub subnet_ids: &'a [String],
}

impl OpenBalancer<'_> {
    /// `source_ranges` count only if the targets see the clients' addresses; none means the default.
    pub fn networking(
        self,
        source_ranges: &[IpNet],
        backend: Backend,
        group: &TargetGroupSpec,
        attributes: &Attributes,
        facts: &Facts,
    ) -> Result<TargetGroupBindingNetworking, Unavailable> {
        let traffic = backend.traffic_port(group.target_type);
        let udp = group.protocol.uses_udp();
        let check = check_port(&traffic, group);
        let own_addresses = || subnets::blocks(self.subnet_ids, group.ip_family, facts);
        let ranges = sees_clients(group, attributes).then_some(source_ranges);
        let clients = match ranges {
            None => own_addresses()?,
            Some([]) => self.default_clients(group.ip_family, facts)?,
            Some(ranges) => ranges.to_vec(),
        };
        let protocols = [group.protocol.uses_tcp().then_some(Tcp), udp.then_some(Udp)].into_iter().flatten();
        let mut ingress = vec![cidr_rule(clients, protocols.map(|protocol| port(protocol, &traffic)).collect())];

        let is_narrowed = ranges.is_some_and(|all| !all.is_empty() && all.iter().all(|one| one.prefix_len() > 0));
        let always = if self.layout == Layout::Gateway { udp } else { group.protocol == Protocol::Udp };
        if always || check != traffic || is_narrowed && preserves_client_ip(group, attributes) {
            ingress.push(cidr_rule(own_addresses()?, vec![port(Tcp, &check)]));
        }
        Ok(TargetGroupBindingNetworking { ingress })
    }

    fn default_clients(self, family: IpFamily, facts: &Facts) -> Result<Vec<IpNet>, Unavailable> {
        let mut cidrs = match self.scheme {
            Scheme::Internal => facts.vpc()?.cidrs.clone(),
            Scheme::InternetFacing => Sources::everyone(),
        };
        cidrs.retain(|cidr| matches!(cidr, IpNet::V4(_)) == (family == IpFamily::Ipv4));
        Ok(cidrs)
    }
}

/// The source ranges that [`OpenBalancer::networking`] has put into a binding. `None` if the binding admits
/// everybody, or only the load balancer. The VPC's blocks may be either stated or a default, and are returned.
pub fn client_ranges(networking: &TargetGroupBindingNetworking, vpc: &[IpNet]) -> Option<Vec<IpNet>> {
    let (traffic, others) = networking.ingress.split_first()?;
    let ranges = traffic.from.iter().map(|peer| peer.ip_block.as_ref()?.cidr.parse().ok());
    let ranges: Vec<IpNet> = ranges.collect::<Option<_>>()?;
    let mut limited = ranges.iter().filter(|range| range.prefix_len() > 0).peekable();
    limited.peek()?;
    let is_beyond_the_vpc = limited.any(|range| !vpc.iter().any(|block| block.contains(range)));
    let has_udp = traffic.ports.iter().any(|port| port.protocol == Some(Udp));
    // If the first rule is for the load balancer too, a second one is there only for another port.
    let has_a_rule_for_checks = others.iter().any(|check| check.from != traffic.from || check.ports == traffic.ports);
    (is_beyond_the_vpc || has_udp || has_a_rule_for_checks).then_some(ranges)
}

/// Whether an NLB's packets reach the targets with the clients' own addresses.
pub fn sees_clients(group: &TargetGroupSpec, attributes: &Attributes) -> bool {
    group.protocol.uses_udp() || preserves_client_ip(group, attributes)
}

fn preserves_client_ip(group: &TargetGroupSpec, attributes: &Attributes) -> bool {
    match attributes.get(PRESERVE_CLIENT_IP) {
        Some(value) => parse_bool(value) == Ok(true),
        None => group.target_type == TargetType::Instance,
    }
}

fn check_port(traffic: &IntOrString, group: &TargetGroupSpec) -> IntOrString {
    group.health_check.port.map_or_else(|| traffic.clone(), |number| IntOrString::Int(number.into()))
}

fn port(protocol: NetworkingProtocol, port: &IntOrString) -> NetworkingPort {
    NetworkingPort { protocol: Some(protocol), port: Some(port.clone()) }
}

fn cidr_rule(cidrs: Vec<IpNet>, ports: Vec<NetworkingPort>) -> NetworkingIngressRule {
    let peer =
        |cidr: IpNet| NetworkingPeer { ip_block: Some(IpBlock { cidr: cidr.to_string() }), security_group: None };
    NetworkingIngressRule { from: cidrs.into_iter().map(peer).collect(), ports }
}
