//! Joins what the Service asks for with what AWS has.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws_types::{AlpnPolicy, BalancerKind, BalancerSpec, LoadBalancer, Scheme, SubnetMapping, Tags};

use super::balancer::{self, BalancerConfig};
use super::{Config, Source, advice, restrictions, targets};
use crate::annotations::nlb;
use crate::assemble::networking::{self, Layout, OpenBalancer};
use crate::assemble::offline::Offline;
use crate::assemble::security_groups::{self, Groups};
use crate::assemble::subnets::{self, AddressKind, Placement, SubnetChoice};
use crate::assemble::{BindingOptions, Fault, names};
use crate::cluster::PortProtocol;
use crate::diagnostic::Field;
use crate::facts::{Facts, Live};
use crate::model::{Addons, Balancer, Listener, ManagedSecurityGroup, Stack, TargetGroup, Targets};
use crate::settings::Gate;

/// Leaves the stack incomplete if it reports an error.
pub(super) fn fill(stack: &mut Stack, config: Config, source: &Source, facts: &Facts) {
    let Config { balancer: wanted, mut listeners, groups: drafts } = config;
    if source.settings.gates.on(Gate::EnhancedDefaultBehavior) {
        reset_removed_alpn(&mut listeners, facts);
    }
    let live = facts.live.main().map(|live| &live.balancer);
    let scheme =
        wanted.scheme.or(live.map(|live| live.spec.scheme)).unwrap_or(source.settings.default_load_balancer_scheme);
    let placement = placement(&wanted, scheme);
    let chosen = subnets::choose(&wanted.subnets, placement, live, source.settings, facts)
        .map(|ids| subnets::assume_count(ids, &wanted.subnets, wanted.addresses.count(), facts));
    let subnet_ids = source.accept(source.place(nlb::SUBNETS), chosen);
    let groups = choose_groups(&wanted, live, source, facts);
    let name = name(&wanted, scheme, live, source);
    let (Some(subnet_ids), Some(groups)) = (subnet_ids, groups) else { return };

    restrictions::check_groups(&wanted, &groups, &drafts, source, facts);
    restrictions::check_grants(&listeners, source, facts);
    if !groups.has_managed() {
        advice::warn_of_idle_icmp(source);
    }
    match facts.live.main() {
        Some(live) => advice::warn_of_what_stays(&listeners, live, source),
        None if facts.offline => {}
        None => advice::warn_of_other_balancer(source),
    }
    let open = OpenBalancer { layout: Layout::Service, scheme, subnet_ids: &subnet_ids };
    let complete = |draft| target_group(draft, &groups, open, &wanted.tags, source, facts);
    stack.target_groups = drafts.into_iter().map(complete).collect();
    stack.security_group = groups.has_managed().then(|| managed_security_group(&wanted, source));
    stack.balancers.push(Balancer {
        resource: Balancer::MAIN.into(),
        spec: BalancerSpec {
            name,
            kind: placement.kind,
            scheme,
            ip_address_type: wanted.ip_address_type,
            subnets: mappings(&wanted, &subnet_ids, placement, source, facts),
            source_nat_prefix: Some(wanted.source_nat),
            customer_owned_pool: None,
            ipam_pool: None,
        },
        named_by_user: wanted.name.is_some(),
        security_groups: groups.attached,
        private_link_rules: wanted.private_link_rules,
        attributes: wanted.attributes,
        tags: wanted.tags,
        addons: Addons { capacity: wanted.capacity, ..Addons::default() },
        listeners,
    });
}

/// Reports the faults that a new NLB would have in any account: what is not stated is taken to fit.
pub(super) fn rehearse(wanted: &BalancerConfig, source: &Source) {
    let fitting = if wanted.addresses.elastic_ips.is_some() { Scheme::InternetFacing } else { Scheme::Internal };
    let placement = placement(wanted, wanted.scheme.unwrap_or(fitting));
    let choice = match &wanted.subnets {
        listed @ SubnetChoice::Listed(_) => listed.clone(),
        _ => SubnetChoice::Listed(vec!["discovered".into(); wanted.addresses.count().max(1)]),
    };
    name(wanted, placement.scheme, None, source);
    Offline::lenient().build(Live::default(), |facts| {
        let chosen = subnets::choose(&choice, placement, None, source.settings, facts);
        source.accept(nlb::SUBNETS.field(), chosen).map(|ids| mappings(wanted, &ids, placement, source, facts))
    });
    if wanted.security_groups.as_ref().is_some_and(Vec::is_empty) {
        balancer::clients(wanted.ip_address_type, source);
    }
}

fn reset_removed_alpn(listeners: &mut [Listener], facts: &Facts) {
    let live = facts.live.main().map_or(&[][..], |live| &live.listeners);
    for Listener { spec, .. } in listeners.iter_mut().filter(|listener| listener.spec.protocol.is_secure()) {
        let has_policy = live.iter().any(|live| live.spec.port == spec.port && live.spec.alpn.is_some());
        spec.alpn = spec.alpn.or(has_policy.then_some(AlpnPolicy::None));
    }
}

fn placement(wanted: &BalancerConfig, scheme: Scheme) -> Placement {
    Placement { kind: BalancerKind::Network, scheme, ip_address_type: wanted.ip_address_type }
}

fn name(wanted: &BalancerConfig, scheme: Scheme, live: Option<&LoadBalancer>, source: &Source) -> String {
    let Some(name) = &wanted.name else {
        return names::object_balancer(&source.settings.cluster_name, &source.service.meta, scheme);
    };
    // A name counts only at creation, so a bad one does not hold an NLB that exists.
    if live.is_none_or(|live| live.spec.scheme != scheme) {
        source.accept(nlb::NAME.field(), names::check_balancer_name(name));
    }
    name.clone()
}

fn mappings(
    wanted: &BalancerConfig,
    ids: &[String],
    placement: Placement,
    source: &Source,
    facts: &Facts,
) -> Vec<SubnetMapping> {
    wanted.addresses.mappings(ids, placement, facts, |kind, fault| {
        let key = match kind {
            AddressKind::ElasticIp => nlb::EIP_ALLOCATIONS,
            AddressKind::PrivateIpv4 => nlb::PRIVATE_IPV4_ADDRESSES,
            AddressKind::Ipv6 => nlb::IPV6_ADDRESSES,
            AddressKind::SourceNatPrefix => nlb::SOURCE_NAT_IPV6_PREFIXES,
        };
        source.report(key.field(), fault);
    })
}

/// Whether an NLB has security groups is fixed when it is created.
fn choose_groups(
    wanted: &BalancerConfig,
    live: Option<&LoadBalancer>,
    source: &Source,
    facts: &Facts,
) -> Option<Groups> {
    let reader = &source.reader;
    let settings = source.settings;
    match (&wanted.security_groups, live.map(|live| !live.security_groups.is_empty())) {
        (None, Some(true)) => {
            let message = "the NLB has security groups, and AWS cannot take them all away";
            let fix = "leave them on (see also the feature gate NLBSecurityGroup), or recreate the Service";
            source.report(source.place(nlb::DISABLE_NLB_SG), Fault::invalid(message, fix));
            None
        }
        (None, _) | (_, Some(false)) => Some(Groups::default()),
        (Some(user), _) => {
            let stated = || reader.get(nlb::MANAGE_BACKEND_SECURITY_GROUP_RULES);
            let manages = !user.is_empty() && stated().or(settings.enable_manage_backend_security_group_rules);
            source.accept(nlb::SECURITY_GROUPS.field(), security_groups::choose(user, manages, live, settings, facts))
        }
    }
}

fn managed_security_group(wanted: &BalancerConfig, source: &Source) -> ManagedSecurityGroup {
    let clients = balancer::clients(wanted.ip_address_type, source);
    let permissions = source.service.spec.ports.iter().flat_map(|port| {
        let protocol = if port.protocol == PortProtocol::Udp { "udp" } else { "tcp" };
        clients.permissions(wanted.ip_address_type, protocol, port.port)
    });
    let name = names::object_security_group(&source.settings.cluster_name, &source.service.meta);
    ManagedSecurityGroup { name, inbound: permissions.collect(), tags: wanted.tags.clone() }
}

fn target_group(
    draft: targets::Group,
    groups: &Groups,
    open: OpenBalancer,
    tags: &Tags,
    source: &Source,
    facts: &Facts,
) -> TargetGroup {
    let targets::Group { resource, backend, spec, attributes, options } = draft;
    let networking = if !groups.attached.is_empty() {
        networking::from_group(Layout::Service, groups.backend.as_ref(), backend, &spec, source.settings)
    } else if source.reader.get(nlb::MANAGE_BACKEND_SECURITY_GROUP_RULES).or(true) {
        let ranges = || balancer::source_ranges(backend.service, source);
        source.accept(Field::Object, open.networking(ranges, backend, &spec, &attributes, facts))
    } else {
        None
    };
    let port = IntOrString::Int(backend.port.port.into());
    let binding = backend.binding(port, &spec, BindingOptions { networking, ..options }, facts);
    let owner = source.reader.object().clone();
    let targets = Targets::Binding(Box::new(binding));
    TargetGroup { resource, owner, spec, named_by_user: false, attributes, tags: tags.clone(), targets }
}
