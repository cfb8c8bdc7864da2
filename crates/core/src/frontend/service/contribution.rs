//! A parsed Service in the assembler's terms.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use lbc_aws_types::{AlpnPolicy, Scheme, Tags};

use super::balancer::{self, ParsedNlb};
use super::group::shared_settings;
use super::listeners::ServiceListener;
use super::{ParsedService, ServiceInput, advice, ownership, restrictions, targets};
use crate::annotations::{Key, Reading, nlb};
use crate::assemble::contribution::{
    BalancerSettings, CertificateRequest, Circumstance, Contribution, DefaultRequest, MemberRole, MemberStanding,
    PortRequest, PortUse, ServiceTargets, Statement, TargetGroupRequest,
};
use crate::assemble::security_groups::Sources;
use crate::assemble::subnets::SubnetChoice;
use crate::assemble::{Fault, networking};
use crate::cluster::PortProtocol;
use crate::diagnostic::{Diagnostic, Field, Kind};
use crate::facts::Facts;
use crate::model::StackId;
use crate::settings::Gate;

pub(super) fn of<'a>(input: &ServiceInput<'a>, id: &StackId, facts: &Facts) -> Contribution<'a> {
    let mut config = ParsedService::parse(input);
    let role = if id.is_service_group() { MemberRole::Peer } else { MemberRole::Owner };
    let mut contribution = Contribution::new(Kind::Service, &input.service.meta, role, id);
    // Even a held peer keeps the others from changing what it states.
    contribution.balancer = balancer_settings(&config.balancer, input);
    if role == MemberRole::Peer {
        contribution.restricted_targets = restrictions::restricted_targets(&config.groups, input);
    }
    if input.reader.has_errors() {
        contribution.standing = MemberStanding::Held;
    } else {
        if input.settings.gates.on(Gate::EnhancedDefaultBehavior) {
            reset_removed_alpn(&mut config.listeners, facts);
        }
        contribution.borrows = ownership::borrower(input.service).statement();
        contribution.history.is_arriving =
            input.shares && ownership::stacks_of(input.service, input.cluster, input.settings).len() > 1;
        let circumstance = add_security_groups(&mut contribution, &config.balancer, input, facts);
        add_sources(&mut contribution, circumstance, &config.balancer, input);
        add_findings(&mut contribution, &config, id, input, facts);
        add_listeners(&mut contribution, config.listeners, input);
        add_target_groups(&mut contribution, config.groups, circumstance, &config.balancer.tags, input);
    }
    if role == MemberRole::Peer {
        shared_settings::restate(&mut contribution, &config.balancer, input, facts);
    }
    contribution.diagnostics = input.reader.finish();
    contribution
}

/// That of a new NLB without listeners, in which what the Service does not state is taken to fit what it does.
pub(super) fn in_any_account<'a>(wanted: &ParsedNlb, input: &ServiceInput<'a>, id: &StackId) -> Contribution<'a> {
    let mut contribution = Contribution::new(Kind::Service, &input.service.meta, MemberRole::Owner, id);
    contribution.balancer = balancer_settings(wanted, input);
    if input.borrows {
        return contribution;
    }
    let fitting = if wanted.addresses.elastic_ips.is_some() { Scheme::InternetFacing } else { Scheme::Internal };
    contribution.balancer.scheme = wanted.scheme.or(Some(fitting)).into();
    if !matches!(wanted.subnets, SubnetChoice::Listed(_)) {
        let enough = vec!["discovered".into(); wanted.addresses.count().max(1)];
        contribution.balancer.subnets = Some(SubnetChoice::Listed(enough)).into();
    }
    contribution
}

fn reset_removed_alpn(listeners: &mut [ServiceListener], facts: &Facts) {
    let live = facts.live.main().map_or(&[][..], |live| &live.listeners);
    for listener in listeners.iter_mut().filter(|listener| listener.protocol.is_secure()) {
        let has_policy = live.iter().any(|live| live.spec.port == listener.port && live.spec.alpn.is_some());
        listener.alpn = listener.alpn.or(has_policy.then_some(AlpnPolicy::None));
    }
}

/// Without the security groups.
fn balancer_settings(wanted: &ParsedNlb, input: &ServiceInput) -> BalancerSettings {
    let list = |key: Key<Vec<String>>, list: &Option<Vec<String>>| Statement::in_field(list.clone(), key.field());
    BalancerSettings {
        name: Statement::in_field(wanted.name.clone(), nlb::NAME.field()),
        scheme: Statement::in_field(wanted.scheme, input.place(nlb::SCHEME)),
        ip_address_type: Statement::in_field(Some(wanted.ip_address_type), input.place(nlb::IP_ADDRESS_TYPE)),
        subnets: Statement::in_field(Some(wanted.subnets.clone()), input.place(nlb::SUBNETS)),
        elastic_ips: list(nlb::EIP_ALLOCATIONS, &wanted.addresses.elastic_ips),
        private_ipv4_addresses: list(nlb::PRIVATE_IPV4_ADDRESSES, &wanted.addresses.private_ipv4),
        ipv6_addresses: list(nlb::IPV6_ADDRESSES, &wanted.addresses.ipv6),
        source_nat_prefixes: list(nlb::SOURCE_NAT_IPV6_PREFIXES, &wanted.addresses.source_nat_prefixes),
        source_nat: Some(wanted.source_nat).into(),
        private_link_rules: wanted.private_link_rules.into(),
        attributes: Statement::in_field(Some(wanted.attributes.clone()), input.place(nlb::ATTRIBUTES)),
        tags: Some(wanted.tags.clone()).into(),
        capacity: wanted.capacity.into(),
        ..BalancerSettings::default()
    }
}

/// Returns the kind of security groups that the NLB gets. Whether it has any is fixed when it is created.
fn add_security_groups(
    contribution: &mut Contribution,
    wanted: &ParsedNlb,
    input: &ServiceInput,
    facts: &Facts,
) -> Circumstance {
    let settings = &mut contribution.balancer;
    let live_has_some = facts.live.main().map(|live| !live.balancer.security_groups.is_empty());
    match (&wanted.security_groups, live_has_some) {
        (None, Some(true)) if input.borrows => Circumstance::ManagedSecurityGroup,
        (None, Some(true)) => {
            let message = "the NLB has security groups, and AWS cannot take them all away";
            let fix = "leave them on (see also the feature gate NLBSecurityGroup), or recreate the Service";
            input.report(input.place(nlb::DISABLE_NLB_SG), Fault::invalid(message, fix));
            settings.has_security_groups.value = Reading::Unreadable;
            Circumstance::NoSecurityGroups
        }
        (None, _) | (_, Some(false)) => {
            settings.has_security_groups = Some(false).into();
            Circumstance::NoSecurityGroups
        }
        (Some(own), _) if own.is_empty() => Circumstance::ManagedSecurityGroup,
        (Some(own), _) => {
            let manages = input.reader.get(nlb::MANAGE_BACKEND_SECURITY_GROUP_RULES).ok();
            settings.security_groups = Statement::in_field(Some(own.clone()), nlb::SECURITY_GROUPS.field());
            settings.manage_backend_rules = Statement::in_field(manages, nlb::SECURITY_GROUPS.field());
            Circumstance::OwnSecurityGroups
        }
    }
}

fn add_sources(contribution: &mut Contribution, circumstance: Circumstance, wanted: &ParsedNlb, input: &ServiceInput) {
    let is_managed = circumstance == Circumstance::ManagedSecurityGroup;
    let Sources { cidrs, prefix_lists, path_mtu } = if is_managed {
        when(contribution, circumstance, input, |input| balancer::clients(wanted.ip_address_type, input))
    } else {
        Sources::stated_by(input.service)
    };
    // For the managed security group, no ranges mean that only the prefix lists get in.
    let cidrs = Some(BTreeSet::from_iter(cidrs)).filter(|cidrs| is_managed || !cidrs.is_empty());
    let listeners = &mut contribution.listeners;
    listeners.cidrs = Statement::in_field(cidrs, balancer::source_ranges_field(input.service)).into();
    listeners.prefix_lists =
        Statement::in_field(Some(BTreeSet::from_iter(prefix_lists)), nlb::SECURITY_GROUP_PREFIX_LISTS.field());
    listeners.path_mtu = path_mtu;
}

/// What is to be said of the Service, for each kind of NLB that it may get.
fn add_findings(
    contribution: &mut Contribution,
    config: &ParsedService,
    id: &StackId,
    input: &ServiceInput,
    facts: &Facts,
) {
    when(contribution, Circumstance::Placed, input, |input| {
        restrictions::check_grants(&config.listeners, input, facts);
        match facts.live.main() {
            Some(live) => advice::warn_of_what_stays(&config.listeners, live, input),
            None if facts.offline || ownership::finalized_by(input.service).any(|other| other != *id) => {}
            None => advice::warn_of_other_balancer(input),
        }
    });
    when(contribution, Circumstance::ManagedSecurityGroup, input, |input| {
        restrictions::check_lost_ranges(id, input, facts)
    });
    when(contribution, Circumstance::OwnSecurityGroups, input, advice::warn_of_idle_icmp);
    when(contribution, Circumstance::SourcesEnforcedByOwnGroups, input, restrictions::warn_of_idle_sources);
    when(contribution, Circumstance::NoSecurityGroups, input, |input| {
        advice::warn_of_idle_icmp(input);
        restrictions::check_created_without_groups(config, input);
    });
}

/// What `read` reports counts only in that circumstance.
fn when<'a, T>(
    contribution: &mut Contribution,
    circumstance: Circumstance,
    input: &ServiceInput<'a>,
    read: impl FnOnce(&ServiceInput<'a>) -> T,
) -> T {
    let apart = ServiceInput::new(input.service, input.cluster, input.settings);
    let value = read(&apart);
    let conditional = |diagnostic: Diagnostic| (circumstance, diagnostic);
    contribution.conditional_diagnostics.extend(apart.reader.finish().into_iter().map(conditional));
    value
}

fn add_listeners(contribution: &mut Contribution, listeners: Vec<ServiceListener>, input: &ServiceInput) {
    let mut ports = BTreeMap::new();
    for (rank, listener) in listeners.into_iter().enumerate() {
        let number = listener.port;
        let of_service = input.service.spec.ports.iter().filter(|port| port.port == number);
        let ip_protocols =
            of_service.map(|port| if port.protocol == PortProtocol::Udp { "udp" } else { "tcp" }).collect();
        let attributes = Some(listener.attributes).into();
        let request =
            PortRequest { rank, ip_protocols, attributes, ..PortRequest::new(listener.protocol, PortUse::Serves) };
        ports.insert(number, request);

        contribution.listeners.ssl_policy.set(number, listener.ssl_policy);
        contribution.listeners.alpn.set(number, listener.alpn);
        let certificate = |arn| CertificateRequest { rank: 0, port: Some(number), arn, yields: false };
        contribution.certificates.extend(listener.certificates.into_iter().map(certificate));
        contribution.defaults.push(DefaultRequest {
            port: Some(number),
            field: Field::Object,
            service: Some(input.service.meta.name.to_string()),
            response: Some(listener.actions.into()),
        });
    }
    contribution.listeners.ports_at.field = Field::Path("spec.ports".into());
    contribution.ports = Some(ports);
}

fn add_target_groups<'a>(
    contribution: &mut Contribution<'a>,
    groups: Vec<targets::ServiceTargetGroup<'a>>,
    circumstance: Circumstance,
    tags: &Tags,
    input: &ServiceInput<'a>,
) {
    for (rank, group) in groups.into_iter().enumerate() {
        let mut targets = ServiceTargets::new(group.backend);
        // A neighbour may have the NLB created without security groups.
        if circumstance == Circumstance::NoSecurityGroups || contribution.role == MemberRole::Peer {
            targets.client_ranges =
                when(contribution, Circumstance::NoSecurityGroups, input, |input| client_ranges(&group, input));
        }
        targets.node_selector = group.node_selector;
        targets.multi_cluster = group.multi_cluster;
        targets.probe = group.probe;
        let request = TargetGroupRequest::new(group.spec, targets.into(), tags.clone());
        contribution
            .target_groups
            .insert(group.resource, TargetGroupRequest { rank, attributes: group.attributes, ..request });
    }
}

/// The ranges are read only if the targets see the clients' addresses.
fn client_ranges(group: &targets::ServiceTargetGroup, input: &ServiceInput) -> Option<Vec<IpNet>> {
    if !input.reader.get(nlb::MANAGE_BACKEND_SECURITY_GROUP_RULES).or(true) {
        return None;
    }
    let sees_clients = networking::sees_clients(&group.spec, &group.attributes);
    Some(if sees_clients { balancer::source_ranges(group.backend.service, input) } else { Vec::new() })
}
