//! The load balancer itself.

use ipnet::IpNet;
use lbc_aws::{BalancerSpec, IpAddressType, SubnetMapping, Switch, Tags, Word};

use super::{Scene, access, addons, path};
use crate::api::gateway::SubnetConfiguration;
use crate::build::security_groups::{Groups, Sources};
use crate::build::subnets::{self, FixedAddresses, Placement, SubnetChoice};
use crate::build::{Fault, names, tags};
use crate::model::{Balancer, Report};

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
        let (config, settings) = (&scene.config.balancer, scene.settings);
        let placement = Placement {
            kind: scene.kind,
            scheme: config.get(|spec| spec.scheme).unwrap_or(settings.default_load_balancer_scheme),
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
        let ranges = config.get(|spec| spec.source_ranges.as_deref()).map(Sources::parse_ranges).transpose();
        let own_tags = config.tags(|spec| &spec.tags);
        scene.accept("tags", tags::check(&own_tags, settings));
        Self {
            placement,
            subnet_ids: scene.accept(setting, subnet_ids).unwrap_or_default(),
            groups: scene.accept("securityGroups", access::groups(placement.scheme, scene)).unwrap_or_default(),
            source_ranges: scene.accept("sourceRanges", ranges).flatten(),
            tags: tags::with_defaults(own_tags, settings),
            addresses,
        }
    }

    /// Without listeners.
    pub fn balancer(&self, scene: &Scene, report: &mut Report) -> Balancer {
        let (config, Placement { kind, scheme, ip_address_type }) = (&scene.config.balancer, self.placement);
        let stated_name = config.get(|spec| spec.load_balancer_name.clone());
        // A name counts only at creation, so a bad one does not hold a load balancer that exists.
        if let Some(name) = stated_name.as_ref().filter(|_| scene.lasting(scheme).is_none()) {
            scene.accept("loadBalancerName", names::check_balancer_name(name));
        }
        let generated =
            || scene.free_name(names::object_balancer(&scene.settings.cluster_name, &scene.gateway.meta, scheme));
        let source_nat = if self.addresses.source_nat_prefixes.is_some() { Switch::On } else { Switch::Off };
        let (is_alb, private_link) = (scene.is_alb(), "enforceSecurityGroupInboundRulesOnPrivateLinkTraffic");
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

pub(super) fn warn_of_idle_fields(scene: &Scene) {
    let spec = &scene.gateway.spec;
    if !spec.addresses.is_empty() {
        let fix = "give an NLB its addresses in loadBalancerSubnets of a LoadBalancerConfiguration";
        scene.ignore(path("spec.addresses"), "AWS chooses the DNS name", fix);
    }
    if spec.tls.is_some() {
        let fix = "set mutualAuthentication in listenerConfigurations of a LoadBalancerConfiguration";
        scene.ignore(path("spec.tls"), "client certificates are neither checked nor presented by it", fix);
    }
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
