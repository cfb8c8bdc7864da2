//! The load balancer itself.

use ipnet::IpNet;
use lbc_aws_types::{BalancerSpec, IpAddressType, Scheme, SubnetMapping, Switch, Tags, Word};

use super::{Scene, access, addons, path, sources};
use crate::api::gateway::SubnetConfiguration;
use crate::assemble::security_groups::Groups;
use crate::assemble::subnets::{self, FixedAddresses, Placement, SubnetChoice};
use crate::assemble::{Fault, names, tags};
use crate::diagnostic::{Code, Field};
use crate::model::{Balancer, Objection, Report};

const SUBNETS: &str = "loadBalancerSubnets";
const SELECTOR: &str = "loadBalancerSubnetsSelector";

/// What listeners and target groups need to know of the load balancer. A part with a fault is reported, and empty.
pub(super) struct Frame {
    pub placement: Placement,
    pub subnet_ids: Vec<String>,
    pub groups: Groups,
    pub source_ranges: Option<Vec<IpNet>>,
    pub tags: Tags,
    addresses: FixedAddresses,
}

impl Frame {
    pub fn settle(scene: &Scene) -> Self {
        let config = &scene.config.balancer;
        let settings = scene.settings;
        let placement = Placement {
            kind: scene.kind,
            scheme: scheme(scene),
            ip_address_type: config.get(|spec| spec.ip_address_type).unwrap_or(IpAddressType::Ipv4),
        };
        let listed = config.get(|spec| spec.load_balancer_subnets.as_deref()).unwrap_or_default();
        let (ids, addresses) = scene.accept(SUBNETS, read_subnets(listed, scene.is_alb())).unwrap_or_default();
        let selector = config.get(|spec| spec.load_balancer_subnets_selector.clone()).filter(|tags| !tags.is_empty());
        let selector = scene.only_if(ids.is_none(), "loadBalancerSubnets names the subnets", SELECTOR, selector);
        let (choice, setting) = match (ids, selector) {
            (Some(ids), _) => (SubnetChoice::Listed(ids), SUBNETS),
            (None, Some(tags)) => (SubnetChoice::Tagged(tags), SELECTOR),
            (None, None) => (SubnetChoice::Discover, SUBNETS),
        };
        let subnet_ids = subnets::choose(&choice, placement, scene.lasting(placement.scheme), settings, scene.facts)
            .map(|ids| subnets::assume_count(ids, &choice, addresses.count(), scene.facts));
        let own_tags = config.tags(|spec| &spec.tags);
        scene.accept("tags", tags::check(&own_tags, settings));
        Self {
            placement,
            subnet_ids: scene.accept(setting, subnet_ids).unwrap_or_default(),
            groups: scene.accept("securityGroups", access::groups(placement.scheme, scene)).unwrap_or_default(),
            source_ranges: sources::ranges(scene),
            tags: tags::with_defaults(own_tags, settings),
            addresses,
        }
    }

    /// Without listeners.
    pub fn balancer(&self, scene: &Scene, report: &mut Report) -> Balancer {
        let config = &scene.config.balancer;
        let Placement { kind, scheme, ip_address_type } = self.placement;
        let stated_name = config.get(|spec| spec.load_balancer_name.clone());
        // A name counts only at creation, so a bad one does not hold a load balancer that exists.
        if let Some(name) = stated_name.as_ref().filter(|_| scene.lasting(scheme).is_none()) {
            scene.accept("loadBalancerName", names::check_balancer_name(name));
        }
        let generated =
            || scene.free_name(names::object_balancer(&scene.settings.cluster_name, &scene.gateway.meta, scheme));
        let source_nat = if self.addresses.source_nat_prefixes.is_some() { Switch::On } else { Switch::Off };
        let is_alb = scene.is_alb();
        let private_link = "enforceSecurityGroupInboundRulesOnPrivateLinkTraffic";
        let link_rules =
            config.get(|spec| spec.enforce_security_group_inbound_rules_on_private_link_traffic.as_deref());
        let link_rules =
            scene.only_if(!is_alb, "an ALB has no such setting", private_link, link_rules).and_then(|word| {
                let fault = || Fault::invalid(format!("{word:?} is neither on nor off"), "write \"on\" or \"off\"");
                scene.accept(private_link, Switch::from_word(&word.trim().to_lowercase()).ok_or_else(fault))
            });
        let for_alb = |name, value| scene.only_if(is_alb, "an NLB has no such setting", name, value);
        Balancer {
            resource: Balancer::MAIN.into(),
            named_by_user: stated_name.is_some(),
            spec: BalancerSpec {
                name: stated_name.unwrap_or_else(generated),
                kind,
                scheme,
                ip_address_type,
                subnets: self.mappings(scene),
                source_nat_prefix: (!is_alb).then_some(source_nat),
                customer_owned_pool: for_alb(
                    "customerOwnedIpv4Pool",
                    config.get(|spec| spec.customer_owned_ipv4_pool.clone()),
                ),
                ipam_pool: for_alb("ipv4IPAMPoolId", config.get(|spec| spec.ipv4_ipam_pool_id.clone()))
                    .filter(|id| !id.is_empty()),
            },
            security_groups: self.groups.attached.clone(),
            private_link_rules: link_rules,
            attributes: config.pairs(|spec| &spec.load_balancer_attributes),
            tags: self.tags.clone(),
            addons: addons::settle(scene, report),
            listeners: Vec::new(),
        }
    }

    fn mappings(&self, scene: &Scene) -> Vec<SubnetMapping> {
        if self.subnet_ids.is_empty() {
            return Vec::new();
        }
        let report = |_, fault| scene.report(scene.config.balancer.field(SUBNETS), fault);
        self.addresses.mappings(&self.subnet_ids, self.placement, scene.facts, report)
    }
}

/// Another scheme means another load balancer, so the live one counts for more than the default.
fn scheme(scene: &Scene) -> Scheme {
    let usual = scene.settings.default_load_balancer_scheme;
    if scene.config.overruled(|spec| spec.scheme) == Some(Scheme::Internal) {
        let message =
            "the class makes the load balancer internet-facing, though the Gateway's configuration says internal";
        let fix = "use another class, or give this one mergingMode: prefer-gateway";
        scene.report(scene.config.balancer.field("scheme"), Fault::new(Code::NoEffect, message, fix));
    }
    scene.config.balancer.get(|spec| spec.scheme).unwrap_or_else(|| {
        let live = scene.facts.live.main().map_or(usual, |live| live.balancer.spec.scheme);
        if live != usual {
            let message = format!("no LoadBalancerConfiguration states a scheme, and the load balancer stays {live}");
            let fix = format!("write scheme: {live}, or scheme: {usual} to replace the load balancer");
            scene.report(Field::Object, Fault::new(Code::SchemeKept, message, fix));
        }
        live
    })
}

/// The objection to addresses that the Gateway asks for. It refuses only one that has no load balancer yet.
pub(super) fn check_addresses(scene: &Scene) -> Option<Objection> {
    let live = scene.facts.live.main().map(|live| &live.balancer.dns_name);
    let is_met = |value: &str| value.is_empty() || live.is_some_and(|name| name.eq_ignore_ascii_case(value));
    let index = scene.gateway.spec.addresses.iter().position(|address| !is_met(&address.value))?;
    let code = if live.is_some() { Code::Inherited } else { Code::Unsupported };
    let fix = "remove it; an NLB gets its addresses in loadBalancerSubnets of a LoadBalancerConfiguration";
    let fault = Fault::new(code, "the load balancer cannot have this address, since AWS chooses its DNS name", fix);
    let diagnostic = fault.on(&scene.object, path(format!("spec.addresses[{index}]")));
    let objection = Objection::new("UnsupportedAddress", &diagnostic);
    scene.diagnostics.borrow_mut().push(diagnostic);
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
