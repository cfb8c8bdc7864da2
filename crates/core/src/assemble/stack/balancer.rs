//! The load balancer itself, without its listeners.

use lbc_aws_types::{Attributes, BalancerSpec, IpAddressType, Scheme, SubnetMapping, Tags};

use super::agreement::{Current, Setting, agree_by_key, agree_on_attributes, left_alone};
use super::service_group::consent;
use super::{Attempt, Blocked, Participant, access, adoption, security_groups, service_group, web_acl};
use crate::assemble::contribution::{BalancerSettings, Circumstance, Statement};
use crate::assemble::security_groups::SecurityGroups;
use crate::assemble::subnets::{self, AddressKind, FixedAddresses, Placement, SubnetChoice};
use crate::assemble::{names, tags};
use crate::diagnostic::{Code, Field};
use crate::model::{Addons, Balancer, SecurityGroupRef};

/// What every load balancer has.
pub(super) struct Essentials {
    pub resource: &'static str,
    pub name: String,
    pub placement: Placement,
    pub subnets: Vec<SubnetMapping>,
    pub security_groups: Vec<SecurityGroupRef>,
    pub attributes: Attributes,
    pub tags: Tags,
}

impl From<Essentials> for Balancer {
    fn from(Essentials { resource, name, placement, subnets, security_groups, attributes, tags }: Essentials) -> Self {
        Self {
            resource: resource.into(),
            spec: BalancerSpec {
                name,
                kind: placement.kind,
                scheme: placement.scheme,
                ip_address_type: placement.ip_address_type,
                subnets,
                source_nat_prefix: None,
                customer_owned_pool: None,
                ipam_pool: None,
            },
            named_by_user: false,
            security_groups,
            private_link_rules: None,
            attributes,
            tags,
            addons: Addons::default(),
            listeners: Vec::new(),
        }
    }
}

pub(super) fn build(attempt: &Attempt) -> Result<(Balancer, SecurityGroups), Blocked> {
    // Every part is settled before any is given up on, so that all faults are reported at once.
    let live = attempt.live().map(|live| &live.balancer.spec);
    let exists = live.is_some();
    let placement = placement(attempt);
    let addresses = fixed_addresses(attempt);
    let address_count = addresses.as_ref().map_or(0, FixedAddresses::count);
    let subnet_ids = placement.and_then(|placement| subnet_ids(attempt, placement, address_count));
    let groups = security_groups::choose(attempt);
    let name = stated_name(attempt, placement.ok());
    let source_nat = optional(attempt, left_alone(exists), |stated| &stated.source_nat);
    let private_link_rules = match attempt.membership.id.is_service_group() {
        true => service_group::private_link_rules(attempt),
        false => optional(attempt, left_alone(exists), |stated| &stated.private_link_rules),
    };
    let live_pool = live.map(|spec| spec.customer_owned_pool.clone());
    let customer_owned_pool = optional(attempt, live_pool.into(), |stated| &stated.customer_owned_pool);
    let ipam_pool = ipam_pool(attempt);
    let addons = addons(attempt);
    let attributes = attributes(attempt);
    let tags = shared_tags(attempt, &attempt.voters);

    let placement = placement?;
    if attempt.membership.id.is_service_group() {
        consent::check_fixed_addresses(attempt, placement.scheme);
    }
    let subnets = subnet_mappings(attempt, &subnet_ids?, &addresses?, placement);
    let groups = groups?;
    attempt.announce(Circumstance::Placed);
    attempt.announce(security_groups::circumstance(&groups));

    let name = match attempt.membership.id.shard() {
        Some((_, shard @ 2..)) => name?.map(|name| names::numbered_balancer(&name, shard)),
        _ => name?,
    };
    let mut balancer = Balancer::from(Essentials {
        resource: Balancer::MAIN,
        name: name.clone().unwrap_or_else(|| (attempt.conventions.balancer_name)(placement.scheme)),
        placement,
        subnets: subnets?,
        security_groups: groups.attached.clone(),
        attributes: attributes?,
        tags: tags?,
    });
    balancer.named_by_user = name.is_some();
    balancer.spec.source_nat_prefix = source_nat?;
    balancer.spec.customer_owned_pool = customer_owned_pool?;
    balancer.spec.ipam_pool = ipam_pool?;
    balancer.private_link_rules = private_link_rules?;
    balancer.addons = addons?;
    adoption::keep_addresses(attempt, &mut balancer);
    Ok((balancer, groups))
}

/// The tags of a resource that these voters share.
pub(super) fn shared_tags<'a>(attempt: &Attempt<'a>, voters: &[&'a Participant<'a>]) -> Result<Tags, Blocked> {
    let current = |key: &str| attempt.live().map(|live| live.tags.get(key).cloned()).into();
    let own = agree_by_key(attempt, voters, current, |member| member.balancer.tags.clone())?;
    Ok(tags::with_defaults(own, attempt.settings))
}

/// Settles a setting that has no default.
fn optional<T: Clone + PartialEq>(
    attempt: &Attempt,
    current: Current<Option<T>>,
    read: impl Fn(&BalancerSettings) -> &Statement<T>,
) -> Result<Option<T>, Blocked> {
    Setting::new(current, None).agree(attempt, |member| read(&member.balancer).map(|value| Some(value.clone())))
}

/// The settings of the first voter, if it is active. Its class has the last word on some of them.
fn leading<'a>(attempt: &Attempt<'a>) -> Option<&'a BalancerSettings> {
    attempt.voters.first().copied().filter(|first| first.is_active()).map(|first| &first.balancer)
}

fn placement(attempt: &Attempt) -> Result<Placement, Blocked> {
    let live = attempt.live().map(|live| live.balancer.spec.ip_address_type);
    let setting = Setting::new(live, IpAddressType::Ipv4);
    let ip_address_type = match adoption::kept_address_type(attempt) {
        Some(kept) => Ok(kept),
        None => setting.agree(attempt, |member| member.balancer.ip_address_type.clone()),
    };
    Ok(Placement { kind: attempt.conventions.kind, scheme: scheme(attempt)?, ip_address_type: ip_address_type? })
}

fn scheme(attempt: &Attempt) -> Result<Scheme, Blocked> {
    let is_service_group = attempt.membership.id.is_service_group();
    if is_service_group {
        consent::check_scheme(attempt);
    }
    let read = |member: &Participant| match is_service_group {
        true => consent::scheme_of(attempt, member),
        false => member.balancer.scheme.clone(),
    };
    if let Some(kept) = adoption::kept_scheme(attempt)? {
        return Ok(kept);
    }
    let default = attempt.conventions.default_scheme;
    let is_group = attempt.membership.id.is_group();
    let histories = || attempt.voters.iter().map(|member| member.history);
    // A group's load balancer that somebody has deleted comes back as it was, which its DNS name still tells.
    let was_internal = is_group
        && histories().all(|history| !history.is_arriving)
        && histories().any(|history| history.has_finalizer && history.was_internal);
    let live = attempt.live().map(|live| live.balancer.spec.scheme).or(was_internal.then_some(Scheme::Internal));
    if let Some(live) = live.filter(|live| *live != default && is_group)
        && attempt.voters.iter().all(|member| read(member).is_absent())
    {
        let message = format!("no object of the group sets a scheme, so its load balancer stays {live}");
        for member in attempt.active_voters() {
            let key = member.balancer.scheme.at.key;
            let fix = format!("state {key}: {live}; or {default}, which replaces the load balancer");
            attempt.remark(member, Code::SchemeKept, &Field::Object, &message, fix);
        }
        return Ok(live);
    }
    if live == Some(Scheme::Internal) && !is_service_group {
        let asks = |member: &Participant| member.balancer.scheme.stated() == Some(&Scheme::InternetFacing);
        access::check_going_public(attempt, |stated| &stated.scheme.at, asks);
    }
    let setting = Setting::new(live, default).protects(|scheme| *scheme == Scheme::Internal);
    // The next attempt does without whoever has just been blamed, who needs no second message.
    if is_service_group && attempt.voters.iter().any(|member| member.is_newly_faulty()) {
        return Err(Blocked);
    }
    setting.agree(attempt, read)
}

/// A name counts only at creation, so a bad one does not hold a load balancer that exists.
fn stated_name(attempt: &Attempt, placement: Option<Placement>) -> Result<Option<String>, Blocked> {
    let live = attempt.live().map(|live| live.balancer.spec.scheme);
    let name = optional(attempt, left_alone(live.is_some()), |stated| &stated.name)?;
    let is_replaced = placement.is_some_and(|placement| Some(placement.scheme) != live);
    if let Some(name) = name.as_ref().filter(|_| live.is_none() || is_replaced) {
        names::check_balancer_name(name).map_err(|fault| {
            attempt.blame(fault, |member| &member.balancer.name.at.field, |member| !member.balancer.name.is_absent())
        })?;
    }
    Ok(name)
}

fn subnet_ids(attempt: &Attempt, placement: Placement, address_count: usize) -> Result<Vec<String>, Blocked> {
    let live = attempt.live().map(|live| &live.balancer);
    // Discovery keeps the subnets of a live load balancer with the same scheme.
    let current = match live {
        Some(live) if live.spec.scheme == placement.scheme => Current::Keep(SubnetChoice::Discover),
        _ => Current::Missing,
    };
    let choice =
        Setting::new(current, SubnetChoice::Discover).agree(attempt, |member| member.balancer.subnets.clone())?;
    let asked = |member: &Participant| match choice {
        SubnetChoice::Discover => live.is_none() || !member.balancer.scheme.is_absent(),
        _ => !member.balancer.subnets.is_absent(),
    };
    let ids = subnets::choose(&choice, placement, live, attempt.settings, attempt.facts)
        .map_err(|fault| attempt.blame(fault, |member| &member.balancer.subnets.at.field, asked))?;
    if let Some(live) = live.filter(|live| live.spec.scheme == placement.scheme)
        && attempt.membership.id.is_service_group()
    {
        consent::check_subnets(attempt, &live.spec.subnets, &ids);
    }
    Ok(subnets::assume_count(ids, &choice, address_count, attempt.facts))
}

fn addresses_of_kind(stated: &BalancerSettings, kind: AddressKind) -> &Statement<Vec<String>> {
    match kind {
        AddressKind::ElasticIp => &stated.elastic_ips,
        AddressKind::PrivateIpv4 => &stated.private_ipv4_addresses,
        AddressKind::Ipv6 => &stated.ipv6_addresses,
        AddressKind::SourceNatPrefix => &stated.source_nat_prefixes,
    }
}

fn fixed_addresses(attempt: &Attempt) -> Result<FixedAddresses, Blocked> {
    let agree =
        |kind| optional(attempt, left_alone(attempt.live().is_some()), |stated| addresses_of_kind(stated, kind));
    Ok(FixedAddresses {
        elastic_ips: agree(AddressKind::ElasticIp)?,
        private_ipv4: agree(AddressKind::PrivateIpv4)?,
        ipv6: agree(AddressKind::Ipv6)?,
        source_nat_prefixes: agree(AddressKind::SourceNatPrefix)?,
    })
}

fn subnet_mappings(
    attempt: &Attempt,
    ids: &[String],
    addresses: &FixedAddresses,
    placement: Placement,
) -> Result<Vec<SubnetMapping>, Blocked> {
    let mut outcome = Ok(());
    let mappings = addresses.mappings(ids, placement, attempt.facts, |kind, fault| {
        let asked = |member: &Participant| !addresses_of_kind(&member.balancer, kind).is_absent();
        outcome = Err(attempt.blame(fault, |member| &addresses_of_kind(&member.balancer, kind).at.field, asked));
    });
    outcome.map(|()| mappings)
}

fn ipam_pool(attempt: &Attempt) -> Result<Option<String>, Blocked> {
    let live = attempt.live().map(|live| live.balancer.spec.ipam_pool.clone());
    match leading(attempt).filter(|first| first.imposed.ipam_pool && !first.ipam_pool.is_absent()) {
        Some(first) => Ok(first.ipam_pool.stated().cloned()),
        None => optional(attempt, live.into(), |stated| &stated.ipam_pool),
    }
}

fn attributes(attempt: &Attempt) -> Result<Attributes, Blocked> {
    let imposed = attempt.voters.first().map(|first| first.balancer.imposed.attributes.clone()).unwrap_or_default();
    let exists = attempt.live().is_some();
    agree_on_attributes(attempt, &attempt.voters, exists, &imposed, |member| member.balancer.attributes.clone())
}

fn addons(attempt: &Attempt) -> Result<Addons, Blocked> {
    let exists = attempt.live().is_some();
    let web_acl = web_acl::v2(attempt);
    let classic_web_acl = web_acl::classic(attempt);
    let shield = optional(attempt, left_alone(exists), |stated| &stated.shield);
    let capacity = match leading(attempt).filter(|first| first.imposed.capacity) {
        Some(first) => Ok(first.capacity.stated().copied()),
        None => optional(attempt, left_alone(exists), |stated| &stated.capacity),
    };
    Ok(Addons { web_acl: web_acl?, classic_web_acl: classic_web_acl?, shield: shield?, capacity: capacity? })
}
