//! What a Gateway states of the load balancer itself.

use ipnet::IpNet;
use lbc_aws_types::{IpAddressType, Scheme, Switch, Word};

use super::{GatewayContext, access, addons, path, sources};
use crate::api::gateway::SubnetConfiguration;
use crate::assemble::contribution::{BalancerSettings, Statement};
use crate::assemble::subnets::{FixedAddresses, SubnetChoice};
use crate::assemble::{Fault, tags};
use crate::diagnostic::{Code, Field};
use crate::model::{GatewayReport, Objection};

const SUBNETS: &str = "loadBalancerSubnets";
const SELECTOR: &str = "loadBalancerSubnetsSelector";

/// What the routes' target groups depend on, and the sources.
pub(super) struct NetworkSettings {
    pub ip_address_type: IpAddressType,
    pub has_security_groups: bool,
    pub has_managed_security_group: bool,
    pub source_ranges: Option<Vec<IpNet>>,
}

/// A setting with a fault is reported, and left out.
pub(super) fn read(context: &GatewayContext, report: &mut GatewayReport) -> (BalancerSettings, NetworkSettings) {
    let config = &context.config.balancer;
    let scheme = scheme(context);
    let ip_address_type = config.get(|spec| spec.ip_address_type).unwrap_or(IpAddressType::Ipv4);
    let attributes = config.pairs(|spec| &spec.load_balancer_attributes);
    // The scheme of somebody else's load balancer is no statement of this Gateway's.
    let stated_scheme = if context.facts.live.is_borrowed { config.get(|spec| spec.scheme) } else { Some(scheme) };
    let mut settings = BalancerSettings {
        name: Statement::in_field(config.get(|spec| spec.load_balancer_name.clone()), config.field("loadBalancerName")),
        scheme: Statement::in_field(stated_scheme, config.field("scheme")),
        ip_address_type: Statement::in_field(Some(ip_address_type), config.field("ipAddressType")),
        attributes: Statement::in_field(Some(attributes), config.field("loadBalancerAttributes")),
        ..BalancerSettings::default()
    };
    config.doubts().for_each(|(field, fault)| context.report(field, fault));
    add_subnets(&mut settings, context);
    let own_tags = config.tags(|spec| &spec.tags);
    context.accept("tags", tags::check(&own_tags, context.settings));
    settings.tags = Some(own_tags).into();
    let has_security_groups = access::add_security_groups(&mut settings, scheme, context);
    let network = NetworkSettings {
        ip_address_type,
        has_security_groups,
        has_managed_security_group: has_security_groups && settings.security_groups.is_absent(),
        source_ranges: sources::ranges(context),
    };
    add_settings_of_one_kind(&mut settings, context);
    addons::add(&mut settings, context, report);
    (settings, network)
}

fn add_subnets(settings: &mut BalancerSettings, context: &GatewayContext) {
    let config = &context.config.balancer;
    let listed = config.get(|spec| spec.load_balancer_subnets.as_deref()).unwrap_or_default();
    let (ids, addresses) = context.accept(SUBNETS, read_subnets(listed, context.is_alb())).unwrap_or_default();
    let selector = config.get(|spec| spec.load_balancer_subnets_selector.clone()).filter(|tags| !tags.is_empty());
    let selector = context.only_if(ids.is_none(), "loadBalancerSubnets names the subnets", SELECTOR, selector);
    let field = config.field(SUBNETS);
    settings.subnets = match selector {
        Some(tags) => Statement::in_field(Some(SubnetChoice::Tagged(tags)), config.field(SELECTOR)),
        None => Statement::in_field(ids.map(SubnetChoice::Listed), field.clone()),
    };
    let source_nat = if addresses.source_nat_prefixes.is_some() { Switch::On } else { Switch::Off };
    settings.source_nat = (!context.is_alb()).then_some(source_nat).into();
    settings.elastic_ips = Statement::in_field(addresses.elastic_ips, field.clone());
    settings.private_ipv4_addresses = Statement::in_field(addresses.private_ipv4, field.clone());
    settings.ipv6_addresses = Statement::in_field(addresses.ipv6, field.clone());
    settings.source_nat_prefixes = Statement::in_field(addresses.source_nat_prefixes, field);
}

/// Those that only an ALB or only an NLB has.
fn add_settings_of_one_kind(settings: &mut BalancerSettings, context: &GatewayContext) {
    let config = &context.config.balancer;
    let is_alb = context.is_alb();
    let private_link = "enforceSecurityGroupInboundRulesOnPrivateLinkTraffic";
    let link_rules = config.get(|spec| spec.enforce_security_group_inbound_rules_on_private_link_traffic.as_deref());
    let link_rules =
        context.only_if(!is_alb, "an ALB has no such setting", private_link, link_rules).and_then(|word| {
            let fault = || Fault::invalid(format!("{word:?} is neither on nor off"), "write \"on\" or \"off\"");
            context.accept(private_link, Switch::from_word(&word.trim().to_lowercase()).ok_or_else(fault))
        });
    settings.private_link_rules = link_rules.into();
    let for_alb = |name, value| context.only_if(is_alb, "an NLB has no such setting", name, value);
    settings.customer_owned_pool =
        for_alb("customerOwnedIpv4Pool", config.get(|spec| spec.customer_owned_ipv4_pool.clone())).into();
    let ipam_pool = for_alb("ipv4IPAMPoolId", config.get(|spec| spec.ipv4_ipam_pool_id.clone()));
    settings.ipam_pool = ipam_pool.filter(|id| !id.is_empty()).into();
}

/// Another scheme means another load balancer, so the live one counts for more than the default.
fn scheme(context: &GatewayContext) -> Scheme {
    let usual = context.settings.default_load_balancer_scheme;
    if context.config.overruled(|spec| spec.scheme) == Some(Scheme::Internal) {
        let message =
            "the class makes the load balancer internet-facing, though the Gateway's configuration says internal";
        let fix = "use another class, or give this one mergingMode: prefer-gateway";
        context.report(context.config.balancer.field("scheme"), Fault::new(Code::NoEffect, message, fix));
    }
    context.config.balancer.get(|spec| spec.scheme).unwrap_or_else(|| {
        let live = context.facts.live.main().map_or(usual, |live| live.balancer.spec.scheme);
        if live != usual && !context.facts.live.is_borrowed {
            let message = format!("no LoadBalancerConfiguration states a scheme, and the load balancer stays {live}");
            let fix = format!("write scheme: {live}, or scheme: {usual} to replace the load balancer");
            context.report(Field::Object, Fault::new(Code::SchemeKept, message, fix));
        }
        live
    })
}

/// The objection to addresses that the Gateway asks for. It refuses only one that has no load balancer yet.
pub(super) fn check_addresses(context: &GatewayContext) -> Option<Objection> {
    let live = context.facts.live.main().map(|live| &live.balancer.dns_name);
    let is_met = |value: &str| value.is_empty() || live.is_some_and(|name| name.eq_ignore_ascii_case(value));
    let index = context.gateway.spec.addresses.iter().position(|address| !is_met(&address.value))?;
    let code = if live.is_some() { Code::Inherited } else { Code::Unsupported };
    let fix = "remove it; an NLB gets its addresses in loadBalancerSubnets of a LoadBalancerConfiguration";
    let fault = Fault::new(code, "the load balancer cannot have this address, since AWS chooses its DNS name", fix);
    let diagnostic = fault.on(&context.object, path(format!("spec.addresses[{index}]")));
    let objection = Objection::new("UnsupportedAddress", &diagnostic);
    context.diagnostics.borrow_mut().push(diagnostic);
    Some(objection)
}

fn read_subnets(listed: &[SubnetConfiguration], is_alb: bool) -> Result<(Option<Vec<String>>, FixedAddresses), Fault> {
    let column = |name: &str, read: fn(&SubnetConfiguration) -> Option<&String>| {
        let values: Vec<String> = listed.iter().filter_map(read).cloned().collect();
        match values.len() {
            0 => Ok(None),
            count if count == listed.len() => Ok(Some(values)),
            _ => Err(Fault::invalid(format!("only some of the subnets have {name}"), "give it to all, or to none")),
        }
    };
    let addresses = FixedAddresses {
        elastic_ips: column("eipAllocation", |one| one.eip_allocation.as_ref())?,
        private_ipv4: column("privateIPv4Allocation", |one| one.private_ipv4_allocation.as_ref())?,
        ipv6: column("ipv6Allocation", |one| one.ipv6_allocation.as_ref())?,
        source_nat_prefixes: column("sourceNatIPv6Prefix", |one| one.source_nat_ipv6_prefix.as_ref())?,
    };
    if is_alb && addresses.count() > 0 {
        return Err(Fault::invalid(
            "an ALB cannot be given addresses",
            "list identifiers only, or put an NLB in front",
        ));
    }
    Ok((column("identifier", |one| Some(&one.identifier).filter(|id| !id.is_empty()))?, addresses))
}
