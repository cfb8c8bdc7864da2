//! The settings of the NLB itself.

use ipnet::IpNet;
use lbc_aws_types::{Attributes, IpAddressType, Scheme, Switch, Tags};

use super::ServiceInput;
use crate::annotations::{nlb, quote};
use crate::assemble::security_groups::Sources;
use crate::assemble::subnets::{FixedAddresses, SubnetChoice};
use crate::assemble::{Fault, tags};
use crate::cluster::Service;
use crate::diagnostic::{Code, Field};
use crate::settings::Gate;

const ROUTING_POLICY: &str = "dns_record.client_routing_policy";
const ROUTING_POLICIES: [&str; 3] =
    ["any_availability_zone", "partial_availability_zone_affinity", "availability_zone_affinity"];

pub(super) struct ParsedNlb {
    pub name: Option<String>,
    pub scheme: Option<Scheme>,
    pub ip_address_type: IpAddressType,
    pub subnets: SubnetChoice,
    pub addresses: FixedAddresses,
    pub source_nat: Switch,
    /// `None` for an NLB without any; an empty list for the managed one.
    pub security_groups: Option<Vec<String>>,
    pub private_link_rules: Option<Switch>,
    pub attributes: Attributes,
    pub capacity: Option<i32>,
    pub tags: Tags,
}

impl ParsedNlb {
    pub fn parse(input: &ServiceInput) -> Self {
        let reader = &input.reader;
        let gates = &input.settings.gates;
        let by_legacy_switch = |internal| if internal { Scheme::Internal } else { Scheme::InternetFacing };
        let has_groups = !reader.get(nlb::DISABLE_NLB_SG).or(false) && gates.on(Gate::NLBSecurityGroup);
        let own_tags = reader.get(nlb::ADDITIONAL_RESOURCE_TAGS).or_default();
        input.accept(nlb::ADDITIONAL_RESOURCE_TAGS.field(), tags::check(&own_tags, input.settings));
        let capacity = || reader.get(nlb::MINIMUM_LOAD_BALANCER_CAPACITY).or_default();
        let config = Self {
            name: reader.get(nlb::NAME).ok(),
            scheme: reader.get(nlb::SCHEME).or_else(|| reader.get(nlb::INTERNAL).map(by_legacy_switch)).ok(),
            ip_address_type: reader.get(nlb::IP_ADDRESS_TYPE).or(IpAddressType::Ipv4),
            subnets: reader.get(nlb::SUBNETS).map(SubnetChoice::Listed).or_default(),
            addresses: FixedAddresses {
                elastic_ips: reader.get(nlb::EIP_ALLOCATIONS).ok(),
                private_ipv4: reader.get(nlb::PRIVATE_IPV4_ADDRESSES).ok(),
                ipv6: reader.get(nlb::IPV6_ADDRESSES).ok(),
                source_nat_prefixes: reader.get(nlb::SOURCE_NAT_IPV6_PREFIXES).ok(),
            },
            source_nat: reader.get(nlb::ENABLE_PREFIX_FOR_IPV6_SOURCE_NAT).or(Switch::Off),
            security_groups: has_groups.then(|| reader.get(nlb::SECURITY_GROUPS).or_default()),
            private_link_rules: reader.get(nlb::INBOUND_SG_RULES_ON_PRIVATE_LINK_TRAFFIC).ok(),
            attributes: attributes(input),
            capacity: gates.on(Gate::LBCapacityReservation).then(capacity).flatten(),
            tags: tags::with_defaults(own_tags, input.settings),
        };
        config.check_source_nat(input);
        config
    }

    fn check_source_nat(&self, input: &ServiceInput) {
        let switch = nlb::ENABLE_PREFIX_FOR_IPV6_SOURCE_NAT;
        if self.source_nat == Switch::On && self.ip_address_type == IpAddressType::Ipv4 {
            let fix = format!("set {} to dualstack", nlb::IP_ADDRESS_TYPE.short_name());
            input.report(switch.field(), Fault::invalid("only a dualstack NLB has source NAT prefixes", fix));
        }
        if self.source_nat == Switch::Off && self.addresses.source_nat_prefixes.is_some() {
            let fault =
                Fault::invalid("source NAT prefixes are switched off", format!("set {} to on", switch.short_name()));
            input.report(nlb::SOURCE_NAT_IPV6_PREFIXES.field(), fault);
        }
    }
}

fn attributes(input: &ServiceInput) -> Attributes {
    let reader = &input.reader;
    let mut attributes = reader.get(nlb::ATTRIBUTES).or_default();
    if let Some(policy) = attributes.get(ROUTING_POLICY).filter(|policy| !ROUTING_POLICIES.contains(&policy.as_str())) {
        let fix = format!("write one of {}", ROUTING_POLICIES.join(", "));
        reader.report(
            Code::InvalidValue,
            nlb::ATTRIBUTES,
            format!("{ROUTING_POLICY} cannot be {}", quote(policy)),
            fix,
        );
    }
    let mut set = |key: &str, value: Option<String>| attributes.extend(value.map(|value| (key.to_owned(), value)));
    if reader.get(nlb::ACCESS_LOG_ENABLED).or(false) {
        set("access_logs.s3.enabled", Some("true".into()));
        set("access_logs.s3.bucket", reader.get(nlb::ACCESS_LOG_S3_BUCKET_NAME).ok());
        set("access_logs.s3.prefix", reader.get(nlb::ACCESS_LOG_S3_BUCKET_PREFIX).ok());
    }
    set(
        "load_balancing.cross_zone.enabled",
        reader.get(nlb::CROSS_ZONE_LOAD_BALANCING_ENABLED).ok().map(|on| on.to_string()),
    );
    attributes
}

/// Where the Service states its clients' ranges.
pub(super) fn source_ranges_field(service: &Service) -> Field {
    match *service.spec.load_balancer_source_ranges {
        [] => nlb::SOURCE_RANGES.field(),
        _ => Field::Path("spec.loadBalancerSourceRanges".into()),
    }
}

/// The ranges in a backend's spec, else those in the annotation.
pub(super) fn source_ranges(backend: &Service, input: &ServiceInput) -> Vec<IpNet> {
    match &*backend.spec.load_balancer_source_ranges {
        [] => input.reader.get(nlb::SOURCE_RANGES).or_default(),
        ranges => input.accept(source_ranges_field(backend), Sources::parse_ranges(ranges)).unwrap_or_default(),
    }
}

/// Whom the managed security group lets in.
pub(super) fn clients(addresses: IpAddressType, input: &ServiceInput) -> Sources {
    let reader = &input.reader;
    let mut cidrs = source_ranges(input.service, input);
    let prefix_lists = reader.get(nlb::SECURITY_GROUP_PREFIX_LISTS).ok();
    if let Some(range) = cidrs.iter().find(|range| addresses == IpAddressType::Ipv4 && matches!(range, IpNet::V6(_))) {
        let fix = format!("remove it, or set {} to dualstack", nlb::IP_ADDRESS_TYPE.short_name());
        let fault = Fault::invalid(format!("{range} is an IPv6 range, and the NLB has no IPv6 addresses"), fix);
        input.report(source_ranges_field(input.service), fault);
    }
    match prefix_lists.as_deref() {
        None if cidrs.is_empty() => cidrs = Sources::everyone(),
        Some([]) if cidrs.is_empty() => {
            let message = "the list is empty and still replaces the default source, so nobody can connect";
            reader.report(
                Code::NoEffect,
                nlb::SECURITY_GROUP_PREFIX_LISTS,
                message,
                "list some, or remove the annotation",
            );
        }
        _ => {}
    }
    let path_mtu = reader.raw(nlb::ENABLE_ICMP_FOR_PATH_MTU_DISCOVERY) == Some("on");
    Sources { cidrs, prefix_lists: prefix_lists.unwrap_or_default(), path_mtu }
}
