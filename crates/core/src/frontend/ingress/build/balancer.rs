//! The ALB itself, without its listeners.

use lbc_aws_types::{BalancerKind, BalancerSpec, IpAddressType, Scheme, Tags};

use super::agree::{Current, Setting, left_alone};
use super::{Group, Waits, access, web_acl};
use crate::annotations::{Key, Reading, alb};
use crate::api::KeyValue;
use crate::assemble::security_groups::{self, Groups};
use crate::assemble::subnets::{self, Placement, SubnetChoice};
use crate::assemble::{Fault, names, tags};
use crate::diagnostic::{Code, Field};
use crate::frontend::ingress::member::Member;
use crate::frontend::ingress::parse::{BalancerWish, SecurityGroups};
use crate::frontend::ingress::stacks_of;
use crate::model::{Addons, Balancer};

pub fn build(group: &Group) -> Result<(Balancer, Groups), Waits> {
    // Every part is settled before any is given up on, so that all faults are reported at once.
    let spec = spec(group);
    let groups = groups(group);
    let addons = addons(group);
    let attributes = attributes(group);
    let tags = shared_tags(group, &group.members);
    let (spec, named_by_user) = spec?;
    let groups = groups?;
    let balancer = Balancer {
        resource: Balancer::MAIN.into(),
        spec,
        named_by_user,
        security_groups: groups.attached.clone(),
        private_link_rules: None,
        attributes: attributes?,
        tags: tags?,
        addons: addons?,
        listeners: Vec::new(),
    };
    Ok((balancer, groups))
}

/// The tags of a resource that these members share.
pub fn shared_tags<'a>(group: &Group<'a>, members: &[&'a Member<'a>]) -> Result<Tags, Waits> {
    let current = |key: &str| group.live().map(|live| live.tags.get(key).cloned()).into();
    let own = group.agree_by_key(members, alb::TAGS.name(), current, |member| member.balancer.tags.clone())?;
    Ok(tags::with_defaults(own, group.settings))
}

/// Also tells whether the user chose the name.
fn spec(group: &Group) -> Result<(BalancerSpec, bool), Waits> {
    let members = &group.members;
    let live = group.live().map(|live| &live.balancer.spec);
    let setting = Setting::new(alb::IP_ADDRESS_TYPE, live.map(|spec| spec.ip_address_type), IpAddressType::Ipv4);
    let ip_address_type = group.agree(members, setting, |member| member.balancer.ip_address_type);
    let name = optional(group, alb::LOAD_BALANCER_NAME, left_alone(live.is_some()), |wish| wish.name.clone());
    // A name counts only at creation, so a bad one does not hold an ALB that exists.
    let name = name.and_then(|name| match name.as_deref().filter(|_| live.is_none()).map(names::check_balancer_name) {
        Some(Err(fault)) => {
            Err(blame(group, alb::LOAD_BALANCER_NAME, fault, |member| !member.balancer.name.is_absent()))
        }
        _ => Ok(name),
    });
    let current = live.map(|spec| spec.customer_owned_pool.clone()).into();
    let customer_owned_pool =
        optional(group, alb::CUSTOMER_OWNED_IPV4_POOL, current, |wish| wish.customer_owned_pool.clone());
    let ipam_pool =
        match members.first().filter(|first| first.is_active() && first.class.params.ipam_configuration.is_some()) {
            Some(first) if !first.balancer.ipam_pool.is_absent() => Ok(first.balancer.ipam_pool.clone().ok()),
            _ => optional(group, alb::IPAM_IPV4_POOL_ID, live.map(|spec| spec.ipam_pool.clone()).into(), |wish| {
                wish.ipam_pool.clone()
            }),
        };
    let placement =
        Placement { kind: BalancerKind::Application, scheme: scheme(group)?, ip_address_type: ip_address_type? };
    let subnets = subnet_ids(group, placement)?;
    let Placement { kind, scheme, ip_address_type } = placement;
    let name = name?;
    let generated = || names::ingress_balancer(&group.settings.cluster_name, &group.membership.id, scheme);
    let spec = BalancerSpec {
        name: name.clone().unwrap_or_else(generated),
        kind,
        scheme,
        ip_address_type,
        subnets: subnets::plain_mappings(&subnets),
        source_nat_prefix: None,
        customer_owned_pool: customer_owned_pool?,
        ipam_pool: ipam_pool?,
    };
    Ok((spec, name.is_some()))
}

/// Settles a setting that has no default.
fn optional<K, T: Clone + PartialEq>(
    group: &Group,
    key: Key<K>,
    current: Current<Option<T>>,
    read: impl Fn(&BalancerWish) -> Reading<T>,
) -> Result<Option<T>, Waits> {
    group.agree(&group.members, Setting::new(key, current, None), |member| read(&member.balancer).map(Some))
}

fn scheme(group: &Group) -> Result<Scheme, Waits> {
    let default = group.settings.default_load_balancer_scheme;
    let is_explicit_group = group.membership.id.is_group();
    // A group's ALB that somebody has deleted comes back as it was, which its DNS name still tells.
    let finalizer = group.membership.id.finalizer();
    let joined =
        group.members.iter().filter(|member| is_explicit_group && member.ingress.meta.has_finalizer(&finalizer));
    let mut names =
        joined.flat_map(|member| &member.ingress.status.load_balancer.ingress).flat_map(|one| &one.hostname);
    let has_arrivals = group.members.iter().any(|member| is_arriving(member, group));
    let was_internal = !has_arrivals && names.any(|name| name.starts_with("internal-"));
    let live = group.live().map(|live| live.balancer.spec.scheme).or(was_internal.then_some(Scheme::Internal));
    if let Some(live) = live.filter(|live| *live != default && is_explicit_group)
        && group.members.iter().all(|member| member.balancer.scheme.is_absent())
    {
        let message =
            format!("no member of the group states a scheme, and its load balancer stays {live} all the same");
        let fix = format!("state {}: {live}; or {default}, which replaces the load balancer", alb::SCHEME.name());
        group.active().for_each(|member| group.remark(member, Code::SchemeKept, Field::Object, &message, &fix));
        return Ok(live);
    }
    if live == Some(Scheme::Internal) {
        access::check_going_public(group, alb::SCHEME, |member| {
            member.balancer.scheme == Reading::Stated(Scheme::InternetFacing)
        });
    }
    let setting = Setting::new(alb::SCHEME, live, default).protects(|scheme| *scheme == Scheme::Internal);
    group.agree(&group.members, setting, |member| member.balancer.scheme)
}

/// Whether the address in its status may be that of another stack.
fn is_arriving(member: &Member, group: &Group) -> bool {
    stacks_of(member.ingress, group.cluster, group.settings).len() > 1
}

fn subnet_ids(group: &Group, placement: Placement) -> Result<Vec<String>, Waits> {
    let live = group.live().map(|live| &live.balancer);
    // Discovery keeps the subnets of a live load balancer with the same scheme.
    let current = match live {
        Some(live) if live.spec.scheme == placement.scheme => Current::Keep(SubnetChoice::Discover),
        _ => Current::Missing,
    };
    let setting = Setting::new(alb::SUBNETS, current, SubnetChoice::Discover);
    let choice = group.agree(&group.members, setting, |member| member.balancer.subnets.clone())?;
    subnets::choose(&choice, placement, live, group.settings, group.facts).map_err(|fault| match choice {
        SubnetChoice::Discover => {
            blame(group, alb::SUBNETS, fault, |member| live.is_none() || !member.balancer.scheme.is_absent())
        }
        _ => blame(group, alb::SUBNETS, fault, |member| !member.balancer.subnets.is_absent()),
    })
}

/// Reports a fault of a shared setting to the members that asked for it, or to all if none did.
pub fn blame<K>(group: &Group, key: Key<K>, fault: Fault, asked: impl Fn(&Member) -> bool) -> Waits {
    let nobody_asked = !group.members.iter().any(|member| asked(member));
    for member in group.members.iter().filter(|member| nobody_asked || asked(member)) {
        member.blame(key, fault.clone());
    }
    Waits
}

fn groups(group: &Group) -> Result<Groups, Waits> {
    let members = &group.members;
    let settings = group.settings;
    let facts = group.facts;
    let live = group.live().map(|live| &live.balancer);
    let attached = live.map(|live| &live.security_groups);
    let shared = settings.backend_security_group.as_ref().or(facts.live.shared_security_group_id.as_ref());
    let is_attached = |id: Option<&String>| attached.zip(id).is_some_and(|(attached, id)| attached.contains(id));
    let current = attached.map(|attached| {
        let users = attached
            .iter()
            .filter(|id| Some(*id) != shared && !is_attached(facts.live.managed_security_group_id.as_ref()));
        SecurityGroups { written: users.clone().cloned().collect(), ids: users.cloned().collect() }
    });
    let is_own = |groups: &SecurityGroups| !groups.ids.is_empty();
    let setting =
        Setting::new(alb::SECURITY_GROUPS, current.clone(), SecurityGroups::default()).protects(is_own).lasts(is_own);
    let own = group.agree(members, setting, |member| member.balancer.security_groups.clone())?;

    let key = alb::MANAGE_BACKEND_SECURITY_GROUP_RULES;
    let manage_backend_rules = if is_own(&own) {
        access::check_own_groups(group, &own.ids, current.is_some_and(|current| current != own));
        for key in [alb::INBOUND_CIDRS.name(), alb::SECURITY_GROUP_PREFIX_LISTS.name()] {
            group.remark_unused(
                members,
                key,
                "the load balancer has your own security-groups",
                "put the sources into those groups",
            );
        }
        let setting =
            Setting::new(key, live.map(|_| is_attached(shared)), settings.enable_manage_backend_security_group_rules);
        group.agree(members, setting.lasts(|on| *on), |member| member.reader.get(key))?
    } else {
        let refusing = |member: &&Member| key.peek(&member.ingress.meta.annotations) == Reading::Stated(false);
        let refusers: Vec<_> = members.iter().copied().filter(refusing).collect();
        group.remark_unused(&refusers, key.name(), "security-groups is not set", "set it, or remove this annotation");
        true
    };
    security_groups::choose(&own.written, manage_backend_rules, live, settings, facts)
        .map_err(|fault| blame(group, key, fault, |member| !member.balancer.security_groups.is_absent()))
}

/// The first member's class overrides the annotations key by key.
fn attributes(group: &Group) -> Result<lbc_aws_types::Attributes, Waits> {
    let imposed = group.members.first().map(|first| KeyValue::to_map(&first.class.params.load_balancer_attributes));
    let imposed = imposed.unwrap_or_default();
    let own = |member: &Member| {
        let stated = member.balancer.attributes.iter().filter(|(key, _)| !imposed.contains_key(*key));
        stated.map(|(key, value)| (key.clone(), value.clone())).collect()
    };
    let current = |_: &str| left_alone(group.live().is_some());
    let mut attributes = group.agree_by_key(&group.members, alb::LOAD_BALANCER_ATTRIBUTES.name(), current, own)?;
    attributes.extend(imposed);
    Ok(attributes)
}

fn addons(group: &Group) -> Result<Addons, Waits> {
    let exists = group.live().is_some();
    let (web_acl, classic) = (web_acl::v2(group), web_acl::classic(group));
    let shield = optional(group, alb::SHIELD_ADVANCED_PROTECTION, left_alone(exists), |wish| wish.shield);
    let imposes = |first: &&&Member| first.is_active() && first.class.params.minimum_load_balancer_capacity.is_some();
    let capacity = match group.members.first().filter(imposes) {
        Some(first) => Ok(first.balancer.capacity.ok()),
        None => optional(group, alb::MINIMUM_LOAD_BALANCER_CAPACITY, left_alone(exists), |wish| wish.capacity),
    };
    Ok(Addons { web_acl: web_acl?, classic_web_acl: classic?, shield: shield?, capacity: capacity? })
}
