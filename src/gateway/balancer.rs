//! The load balancer itself, and its security group.

use ipnet::IpNet;
use lbc_aws::{BalancerSpec, IpAddressType, LoadBalancer, SubnetMapping, Switch, Tags, Word};

use super::listeners::Section;
use super::{Scene, path};
use crate::api::gateway::SubnetConfiguration;
use crate::build::security_groups::{self, Groups, Sources};
use crate::build::subnets::{self, FixedAddresses, Placement, SubnetChoice};
use crate::build::{Fault, names, tags};
use crate::diagnostic::{Code, Field};
use crate::model::{Addons, Balancer, ManagedSecurityGroup, Report};
use crate::settings::{Gate, parse_bool};

const SUBNETS: &str = "loadBalancerSubnets";
const CAPACITY: &str = "minimumLoadBalancerCapacity";

/// What listeners and target groups need to know of the load balancer. A part with a fault is reported, and empty.
pub(super) struct Frame {
    pub placement: Placement,
    pub subnet_ids: Vec<String>,
    pub groups: Groups,
    pub source_ranges: Option<Vec<IpNet>>,
    pub tags: Tags,
    addresses: FixedAddresses,
}

fn live<'a>(scene: &Scene<'a>) -> Option<&'a LoadBalancer> {
    scene.facts.live.balancers.get(Balancer::MAIN).map(|live| &live.balancer)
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
        let (choice, setting) = match (ids, selector) {
            (Some(ids), _) => (SubnetChoice::Listed(ids), SUBNETS),
            (None, Some(tags)) => (SubnetChoice::Tagged(tags), "loadBalancerSubnetsSelector"),
            (None, None) => (SubnetChoice::Discover, SUBNETS),
        };
        let subnet_ids = subnets::choose(&choice, placement, live(scene), settings, scene.facts);
        let ranges = config.get(|spec| spec.source_ranges.as_deref()).map(Sources::parse_ranges).transpose();
        let own_tags = config.tags(|spec| &spec.tags);
        scene.accept("tags", tags::check(&own_tags, settings));
        Self {
            placement,
            subnet_ids: scene.accept(setting, subnet_ids).unwrap_or_default(),
            groups: scene.accept("securityGroups", groups(scene)).unwrap_or_default(),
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
        if let Some(name) = stated_name.as_ref().filter(|_| live(scene).is_none_or(|live| live.spec.scheme != scheme)) {
            scene.accept("loadBalancerName", names::check_balancer_name(name));
        }
        let generated = || names::object_balancer(&scene.settings.cluster_name, &scene.gateway.meta, scheme);
        let source_nat = if self.addresses.source_nat_prefixes.is_some() { Switch::On } else { Switch::Off };
        let (is_alb, private_link) = (scene.is_alb(), "enforceSecurityGroupInboundRulesOnPrivateLinkTraffic");
        let link_rules =
            config.get(|spec| spec.enforce_security_group_inbound_rules_on_private_link_traffic.as_deref());
        let link_rules =
            only_if(!is_alb, "an ALB has no such setting", private_link, link_rules, scene).and_then(|word| {
                let fault = || Fault::invalid(format!("{word:?} is neither on nor off"), "write \"on\" or \"off\"");
                scene.accept(private_link, Switch::from_word(&word.trim().to_lowercase()).ok_or_else(fault))
            });
        let for_alb = |name, value| only_if(is_alb, "an NLB has no such setting", name, value, scene);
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
            addons: addons(scene, report),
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

    /// As upstream has it, the port of every valid listener is let in, whether or not it has a route.
    pub fn managed_group(&self, sections: &[Section], scene: &Scene) -> Option<ManagedSecurityGroup> {
        let config = &scene.config.balancer;
        let prefix_lists = config.get(|spec| spec.security_group_prefixes.clone());
        if !self.groups.has_managed() {
            let why = "the load balancer has no managed security group";
            only_if(false, why, "securityGroupPrefixes", prefix_lists, scene);
            only_if(self.groups.attached.is_empty(), why, "sourceRanges", self.source_ranges.as_ref(), scene);
            return None;
        }
        if prefix_lists.as_ref().is_some_and(|lists| !lists.is_empty()) && self.source_ranges.is_none() {
            let message = "this restricts nothing, since sourceRanges lets everybody in by default";
            scene.report(
                config.field("securityGroupPrefixes"),
                Fault::new(Code::NoEffect, message, "set sourceRanges: []"),
            );
        }
        let sources = Sources {
            cidrs: self.source_ranges.clone().unwrap_or_else(Sources::everyone),
            prefix_lists: prefix_lists.unwrap_or_default(),
            path_mtu: config.get(|spec| spec.enable_icmp).unwrap_or(false),
        };
        let permissions = sections.iter().filter(|section| section.valid).flat_map(|section| {
            let protocol = if section.spec.protocol == "UDP" { "udp" } else { "tcp" };
            sources.permissions(self.placement.ip_address_type, protocol, section.spec.port)
        });
        let name = names::object_security_group(&scene.settings.cluster_name, &scene.gateway.meta);
        Some(ManagedSecurityGroup { name, inbound: permissions.collect(), tags: self.tags.clone() })
    }
}

/// The value if it applies; else a warning, if it is stated.
fn only_if<T>(applies: bool, why: &str, setting: &str, value: Option<T>, scene: &Scene) -> Option<T> {
    if value.is_some() && !applies {
        warn(scene.config.balancer.field(setting), why, "remove it", scene);
    }
    value.filter(|_| applies)
}

fn warn(field: Field, why: &str, fix: &str, scene: &Scene) {
    scene.report(field, Fault::new(Code::NoEffect, format!("this has no effect: {why}"), fix));
}

pub(super) fn warn_of_idle_fields(scene: &Scene) {
    let spec = &scene.gateway.spec;
    if !spec.addresses.is_empty() {
        let fix = "give an NLB its addresses in loadBalancerSubnets of a LoadBalancerConfiguration";
        warn(path("spec.addresses"), "AWS chooses the DNS name", fix, scene);
    }
    if spec.tls.is_some() {
        let fix = "set mutualAuthentication in listenerConfigurations of a LoadBalancerConfiguration";
        warn(path("spec.tls"), "client certificates are neither checked nor presented by it", fix, scene);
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

fn groups(scene: &Scene) -> Result<Groups, Fault> {
    let config = &scene.config.balancer;
    let disabled = config.get(|spec| spec.disable_security_group).filter(|disabled| *disabled);
    if only_if(!scene.is_alb(), "an ALB always has security groups", "disableSecurityGroup", disabled, scene).is_some()
    {
        return Ok(Groups::default());
    }
    let user = config.get(|spec| spec.security_groups.as_deref()).unwrap_or_default();
    let manages = config.get(|spec| spec.manage_backend_security_group_rules).unwrap_or(false);
    security_groups::choose(user, manages, live(scene), scene.settings, scene.facts)
}

/// An annotation records each add-on that was asked for, so that it is undone once nothing asks for it.
fn addons(scene: &Scene, report: &mut Report) -> Addons {
    let (config, settings, is_alb) = (&scene.config.balancer, scene.settings, scene.is_alb());
    let mut is_managed = |key: &'static str, enabled: bool, wanted: bool| {
        let recorded = scene.gateway.meta.annotations.get(key).is_some_and(|value| parse_bool(value) == Ok(true));
        if enabled && wanted != recorded {
            let annotations = if wanted { &mut report.annotate_before } else { &mut report.annotate_after };
            annotations.insert(key, Some(wanted.to_string()));
        }
        enabled && (wanted || recorded)
    };
    let acl = config.get(|spec| spec.waf_v2.as_ref()).map(|waf| waf.web_acl.clone()).filter(|arn| !arn.is_empty());
    let has_waf = is_alb && settings.enable_wafv2;
    let acl = only_if(has_waf, "it needs an ALB, and --enable-wafv2", "wafV2", acl, scene);
    let shield = config.get(|spec| spec.shield_configuration.as_ref()).filter(|shield| shield.enabled);
    let has_shield = is_alb && settings.enable_shield;
    let shield =
        only_if(has_shield, "it needs an ALB, and --enable-shield", "shieldConfiguration", shield, scene).is_some();
    let units = config.get(|spec| spec.minimum_load_balancer_capacity.as_ref()).map(|one| one.capacity_units);
    let has_capacity = settings.gates.on(Gate::LBCapacityReservation);
    let units = only_if(has_capacity, "the gate LBCapacityReservation is off", CAPACITY, units, scene);
    // Upstream drops it when merging, and a reservation that began at a takeover would cost money.
    let why = "it is left out where both the class and the Gateway have a configuration";
    let units = only_if(config.count() < 2, why, CAPACITY, units, scene).unwrap_or(0);
    Addons {
        web_acl: is_managed("gateway.k8s.aws.addon.wafv2", has_waf, acl.is_some()).then_some(acl),
        classic_web_acl: None,
        shield: is_managed("gateway.k8s.aws.addon.shield", has_shield, shield).then_some(shield),
        capacity: is_managed("gateway.k8s.aws.addon.provisionedcapacity", has_capacity, units > 0).then_some(units),
    }
}
