//! The addresses and prefix lists that may reach the load balancer.

use std::collections::BTreeSet;

use ipnet::IpNet;
use lbc_aws_types::{Scheme, Source};

use super::balancer::NetworkSettings;
use super::{GatewayContext, no_effect};
use crate::assemble::contribution::{Circumstance, Contribution, Statement};
use crate::assemble::security_groups::Sources;
use crate::assemble::{Fault, networking};
use crate::cluster::Cluster;
use crate::diagnostic::Code;
use crate::facts::{Facts, Unavailable};
use crate::model::Configured;

const RANGES: &str = "sourceRanges";
pub(super) const PREFIXES: &str = "securityGroupPrefixes";

pub(super) fn restrict(ranges: &[IpNet]) -> bool {
    Sources { cidrs: ranges.into(), ..Sources::default() }.restricts()
}

pub(super) fn ranges(context: &GatewayContext) -> Option<Vec<IpNet>> {
    let texts = context.restriction(|spec| spec.source_ranges.as_deref())?;
    let ranges = context.accept(RANGES, Sources::parse_ranges(texts))?;
    let overruled = context.config.overruled(|spec| spec.source_ranges.as_deref());
    let overruled =
        overruled.is_some_and(|own| Sources::parse_ranges(own).is_ok_and(|own| own.is_empty() || restrict(&own)));
    if overruled && !ranges.is_empty() && !restrict(&ranges) {
        let why = "the Gateway's configuration has sourceRanges, and the class's, which wins, lets everybody in";
        context.cannot_enforce(RANGES, why, "remove one of the two, or give the class mergingMode: prefer-gateway");
    }
    Some(ranges)
}

/// The source ranges that an NLB without security groups enforces now, unless they are the default.
pub(super) fn ranges_on_nodes(
    scheme: Scheme,
    cluster: &Cluster,
    facts: &Facts,
) -> Result<Option<Vec<IpNet>>, Unavailable> {
    let vpc = &facts.vpc()?.cidrs;
    let bindings = facts.live.target_group_resources.keys().filter_map(|arn| cluster.generated_binding(arn));
    let mut found = bindings.filter_map(|binding| networking::client_ranges(binding.spec.networking.as_ref()?, vpc));
    Ok(found.find(|ranges| scheme != Scheme::Internal || !are_the_whole_vpc(ranges, vpc)))
}

/// Some of its blocks may be the default of a time when it had fewer. They count as stated, which lets nobody new in.
fn are_the_whole_vpc(ranges: &[IpNet], vpc: &[IpNet]) -> bool {
    let has_its_family = |block: &&IpNet| ranges.iter().any(|range| range.addr().is_ipv4() == block.addr().is_ipv4());
    BTreeSet::from_iter(ranges) == vpc.iter().filter(has_its_family).collect()
}

/// With security groups, an empty list admits no range. Without, upstream takes it for the default.
pub(super) fn check_empty_ranges(scheme: Scheme, context: &GatewayContext) {
    if !context.restriction(|spec| spec.source_ranges.as_deref()).is_some_and(<[String]>::is_empty) {
        return;
    }
    let why = "the NLB has no security groups, and cannot keep all clients out";
    let fix = "list the clients' ranges, or write sourceRanges: [0.0.0.0/0] to admit everybody";
    let serves = context.lasting(scheme).is_some() && !context.facts.live.routes.is_empty();
    let mut recorded = context.facts.live.configured.iter().flat_map(|record| record.restrictions.values());
    let had_ranges = recorded.any(|spec| {
        spec.source_ranges.as_deref().is_some_and(|texts| Sources::parse_ranges(texts).is_ok_and(|all| restrict(&all)))
    });
    // Holding it would keep nobody out.
    if serves && !had_ranges && matches!(ranges_on_nodes(scheme, context.cluster, context.facts), Ok(None)) {
        let message = format!("{why}, so it goes on admitting the default clients");
        context.report(context.config.balancer.field(RANGES), Fault::new(Code::Inherited, message, fix));
    } else {
        context.cannot_enforce(RANGES, why, fix);
    }
}

fn prefix_lists(context: &GatewayContext) -> Vec<String> {
    context.restriction(|spec| spec.security_group_prefixes.clone()).unwrap_or_default()
}

/// Whom the Gateway lets in on its ports.
pub(super) fn add(
    gateway: &mut Contribution,
    network: &NetworkSettings,
    configured: &mut Configured,
    context: &GatewayContext,
) {
    let config = &context.config.balancer;
    let icmp = config.get(|spec| spec.enable_icmp).filter(|on| *on);
    let why = "the load balancer has no managed security group";
    gateway.listeners.path_mtu = context.only_if(network.has_managed_security_group, why, "enableICMP", icmp).is_some();

    let prefix_lists = prefix_lists(context);
    let ranges = network.source_ranges.clone().map(BTreeSet::from_iter);
    gateway.listeners.cidrs = Statement::in_field(ranges, config.field(RANGES)).into();
    gateway.listeners.prefix_lists =
        Statement::in_field(Some(prefix_lists.iter().cloned().collect()), config.field(PREFIXES));
    if network.source_ranges.is_some() || !prefix_lists.is_empty() {
        let fault = no_effect("the groups in securityGroups decide who gets in", "remove it");
        let warning = fault.on(&context.object, gateway.listeners.sources_at().field.clone());
        gateway.conditional_diagnostics.push((Circumstance::SourcesEnforcedByOwnGroups, warning));
    }
    if !network.has_managed_security_group || network.source_ranges.is_some() || prefix_lists.is_empty() {
        return;
    }

    for port in Vec::from_iter(gateway.port_numbers()) {
        if is_inherited_open(port, &prefix_lists, context) {
            configured.open_beside_prefix_lists = true;
            gateway.listeners.cidrs.set(port, Some(BTreeSet::from_iter(Sources::everyone())));
        }
    }
    if configured.open_beside_prefix_lists {
        let message = "the load balancer lets everybody in beside these lists, as it did before this controller had it";
        let fix = "write sourceRanges: [] to admit the lists alone, or sourceRanges: [0.0.0.0/0] to stay open";
        context.report(config.field(PREFIXES), Fault::new(Code::Inherited, message, fix));
    }
}

/// Upstream lets everybody in beside the lists, and ending that at a takeover would lock clients out.
fn is_inherited_open(port: u16, prefix_lists: &[String], context: &GatewayContext) -> bool {
    let live = &context.facts.live;
    let on_port = live.managed_security_group_inbound.iter().filter(|rule| rule.from_port == i32::from(port));
    let admitted: Vec<&Source> = on_port.map(|rule| &rule.source).collect();
    live.configured.as_ref().is_none_or(|configured| configured.open_beside_prefix_lists)
        && admitted.iter().any(|source| matches!(source, Source::Cidr(range) if range.prefix_len() == 0))
        && prefix_lists.iter().all(|id| admitted.contains(&&Source::PrefixList(id.clone())))
}
