//! The settings that the members of a stack share, as one of them states them.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws_types::{AlpnPolicy, Attributes, IpAddressType, MutualTls, Protocol, Scheme, Switch, Tags};

use super::{PerPort, StatedAt, Statement};
use crate::assemble::security_groups::Sources;
use crate::assemble::subnets::SubnetChoice;
use crate::diagnostic::Field;

#[derive(Default)]
pub(crate) struct BalancerSettings {
    pub name: Statement<String>,
    pub scheme: Statement<Scheme>,
    pub ip_address_type: Statement<IpAddressType>,
    pub subnets: Statement<SubnetChoice>,
    /// This list and the next three have an entry for each subnet.
    pub elastic_ips: Statement<Vec<String>>,
    pub private_ipv4_addresses: Statement<Vec<String>>,
    pub ipv6_addresses: Statement<Vec<String>>,
    pub source_nat_prefixes: Statement<Vec<String>>,
    pub source_nat: Statement<Switch>,
    pub customer_owned_pool: Statement<String>,
    pub ipam_pool: Statement<String>,
    /// Only an NLB can do without.
    pub has_security_groups: Statement<bool>,
    /// The user's own, by id or `Name` tag. Without any, the stack gets a managed one.
    pub security_groups: Statement<Vec<String>>,
    /// Counts beside the user's own groups only.
    pub manage_backend_rules: Statement<bool>,
    pub private_link_rules: Statement<Switch>,
    pub attributes: Statement<Attributes>,
    /// Without the default tags.
    pub tags: Statement<Tags>,
    /// An ARN; `None` detaches.
    pub web_acl: Statement<Option<String>>,
    /// A WAF Classic id; `None` detaches.
    pub classic_web_acl: Statement<Option<String>>,
    pub shield: Statement<bool>,
    pub capacity: Statement<i32>,
    pub frontend_nlb: FrontendNlbSettings,
    pub imposed: Imposed,
}

/// What a member's class sets for the whole stack, whatever the other members state. Except for the scheme, only the
/// first member's class counts.
#[derive(Default)]
pub(crate) struct Imposed {
    /// Its class names the group and makes it internet-facing, so no namespace has to consent.
    pub public_scheme: bool,
    pub ipam_pool: bool,
    pub capacity: bool,
    pub attributes: Attributes,
    pub listener_attributes: Vec<(u16, Protocol, Attributes)>,
}

/// Of the NLB that can stand in front of an ALB.
#[derive(Default)]
pub(crate) struct FrontendNlbSettings {
    pub enabled: Statement<bool>,
    /// Whether the member's status leaves the ALB out.
    pub status_only: bool,
    pub scheme: Statement<Scheme>,
    pub subnets: Statement<Vec<String>>,
    pub elastic_ips: Statement<Vec<String>>,
    pub security_groups: Statement<Vec<String>>,
    pub attributes: Statement<Attributes>,
    pub tags: Statement<Tags>,
    /// From the NLB's ports to those of the ALB that the member listens on.
    pub port_mapping: Statement<BTreeMap<u16, u16>>,
    /// `None` is the traffic port.
    pub check_port: Statement<Option<u16>>,
    pub check_protocol: Statement<Protocol>,
    pub check_path: Statement<String>,
    pub check_success_codes: Statement<String>,
    pub check_interval_seconds: Statement<i32>,
    pub check_timeout_seconds: Statement<i32>,
    pub healthy_threshold: Statement<i32>,
    pub unhealthy_threshold: Statement<i32>,
}

#[derive(Default)]
pub(crate) struct ListenerSettings {
    /// Where the ports and their protocols are stated.
    pub ports_at: StatedAt,
    pub ssl_policy: PerPort<String>,
    pub alpn: PerPort<AlpnPolicy>,
    pub mutual_tls: PerPort<MutualTls>,
    /// The HTTPS port to which all HTTP listeners of the stack redirect.
    pub ssl_redirect: Statement<u16>,
    pub cidrs: PerPort<BTreeSet<IpNet>>,
    pub prefix_lists: Statement<BTreeSet<String>>,
    /// Also let in the ICMP message that says a packet was too big.
    pub path_mtu: bool,
}

impl ListenerSettings {
    /// Those that it states for all its ports.
    pub fn sources(&self) -> Sources {
        Sources {
            cidrs: self.cidrs.all.stated().into_iter().flatten().copied().collect(),
            prefix_lists: self.prefix_lists.stated().into_iter().flatten().cloned().collect(),
            path_mtu: self.path_mtu,
        }
    }

    pub fn sources_at(&self) -> &StatedAt {
        if self.cidrs.all.is_absent() { &self.prefix_lists.at } else { &self.cidrs.all.at }
    }
}

/// The ports of a member's pods that only its source ranges may reach.
pub(crate) struct RestrictedTargets {
    pub ports: Vec<(Protocol, IntOrString)>,
    pub ranges: Vec<IpNet>,
    /// Where the ranges are stated.
    pub field: Field,
}
