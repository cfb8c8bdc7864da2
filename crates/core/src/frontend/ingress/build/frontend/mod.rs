//! The NLB that can stand in front of the ALB. Its annotations are read only while it is switched on.

mod listener;

use std::collections::BTreeSet;

use lbc_aws_types::{BalancerKind, BalancerSpec, LoadBalancer, Scheme, SubnetMapping, Tags};

use super::agree::{Current, Setting, left_alone};
use super::balancer::blame;
use super::{Group, Waits, access};
use crate::annotations::{Key, Reading, alb, table};
use crate::assemble::subnets::{self, Placement, SubnetChoice};
use crate::assemble::{names, security_groups};
use crate::facts::LiveBalancer;
use crate::frontend::ingress::member::Member;
use crate::model::{Addons, Balancer, SecurityGroupRef, TargetGroup};

const RESOURCE: &str = "FrontendNlb";

pub fn build(group: &Group, alb: &Balancer, target_groups: &mut Vec<TargetGroup>) -> Result<Option<Balancer>, Waits> {
    let live = group.facts.live.balancers.get(RESOURCE);
    let setting = Setting::new(alb::ENABLE_FRONTEND_NLB, group.live().map(|_| live.is_some()), false).lasts(|on| *on);
    if !group.agree(&group.members, setting, |member| member.balancer.frontend_nlb)? {
        for entry in table().filter(|entry| entry.pattern.contains("/frontend-nlb-")) {
            let fix = r#"set enable-frontend-nlb: "true", or remove this annotation"#;
            group.remark_unused(&group.members, entry.pattern, "there is no frontend NLB", fix);
        }
        return Ok(None);
    }
    match balancer(group, alb, live) {
        Ok(mut nlb) => {
            listener::add(group, &mut nlb, target_groups);
            Ok(Some(nlb))
        }
        // Leaving out one that exists would delete it.
        Err(Waits) if live.is_some() => Err(Waits),
        Err(Waits) => Ok(None),
    }
}

fn balancer(group: &Group, alb: &Balancer, live: Option<&LiveBalancer>) -> Result<Balancer, Waits> {
    let members = &group.members;
    let existing = live.map(|live| &live.balancer);
    let default = group.settings.default_load_balancer_scheme;
    let setting = Setting::new(alb::FRONTEND_NLB_SCHEME, existing.map(|nlb| nlb.spec.scheme), default);
    let setting = setting.protects(|scheme| *scheme == Scheme::Internal).lasts(|_| true);
    let scheme = group.agree(members, setting, |member| member.reader.get(alb::FRONTEND_NLB_SCHEME));
    let is_public = |live: &LiveBalancer| live.balancer.spec.scheme == Scheme::InternetFacing;
    if matches!(scheme, Ok(Scheme::InternetFacing)) && !group.facts.live.balancers.values().any(is_public) {
        let is_agreed = access::check_going_public(group, alb::FRONTEND_NLB_SCHEME, |member| {
            let wants_one = member.balancer.frontend_nlb == Reading::Stated(true);
            member.reader.get(alb::FRONTEND_NLB_SCHEME).ok().or(wants_one.then_some(default))
                == Some(Scheme::InternetFacing)
                || member.balancer.scheme == Reading::Stated(Scheme::InternetFacing)
        });
        // Holding those who ask is not enough, since their wish would still count for an NLB that is new.
        if !is_agreed {
            return Err(Waits);
        }
    }
    let key = alb::FRONTEND_NLB_ATTRIBUTES;
    let attributes = group.agree_by_key(
        members,
        key.name(),
        |_| left_alone(live.is_some()),
        |member| member.reader.get(key).or_default(),
    );
    let tags = tags(group, alb, live);
    let security_groups = groups(group, alb, existing);
    let placement =
        Placement { kind: BalancerKind::Network, scheme: scheme?, ip_address_type: alb.spec.ip_address_type };
    Ok(Balancer {
        resource: RESOURCE.into(),
        spec: BalancerSpec {
            name: names::frontend_balancer(&alb.spec.name),
            kind: placement.kind,
            scheme: placement.scheme,
            ip_address_type: placement.ip_address_type,
            subnets: subnet_mappings(group, placement, existing)?,
            source_nat_prefix: None,
            customer_owned_pool: None,
            ipam_pool: None,
        },
        named_by_user: alb.named_by_user,
        security_groups: security_groups?,
        private_link_rules: None,
        attributes: attributes?,
        tags: tags?,
        addons: Addons::default(),
        listeners: Vec::new(),
    })
}

fn tags(group: &Group, alb: &Balancer, live: Option<&LiveBalancer>) -> Result<Tags, Waits> {
    let setting = Setting::new(alb::FRONTEND_NLB_TAGS, live.map(|live| live.tags.clone()), alb.tags.clone());
    group.agree(&group.members, setting, |member| member.reader.get(alb::FRONTEND_NLB_TAGS))
}

/// What the members say of a list.
#[derive(Clone)]
enum Listed {
    Unstated,
    /// The live value stays.
    Kept,
    Items(Vec<String>),
}

/// Members may list the same items in another order; the first member's order counts.
impl PartialEq for Listed {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Items(one), Self::Items(other)) => BTreeSet::from_iter(one) == BTreeSet::from_iter(other),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

fn list(group: &Group, key: Key<Vec<String>>, exists: bool) -> Result<Listed, Waits> {
    let current = if exists { Current::Keep(Listed::Kept) } else { Current::Missing };
    let read = |member: &Member| member.reader.get(key).filter(|items| !items.is_empty()).map(Listed::Items);
    group.agree(&group.members, Setting::new(key, current, Listed::Unstated), read)
}

fn asked_by<T>(key: Key<T>) -> impl Fn(&Member) -> bool {
    move |member| member.reader.raw(key).is_some()
}

fn groups(group: &Group, alb: &Balancer, live: Option<&LoadBalancer>) -> Result<Vec<SecurityGroupRef>, Waits> {
    let key = alb::FRONTEND_NLB_SECURITY_GROUPS;
    let read = |member: &Member| {
        member.reader.get(key).filter(|names| !names.is_empty()).and_then(|names| {
            let ids = security_groups::resolve(&names, live, group.facts).map_err(|fault| member.blame(key, fault));
            ids.map_or(Reading::Unreadable, |ids| Reading::Stated(Listed::Items(ids)))
        })
    };
    let of_alb = group.live().map(|alb| BTreeSet::from_iter(&alb.balancer.security_groups));
    let current = live.map(|nlb| match of_alb == Some(BTreeSet::from_iter(&nlb.security_groups)) {
        true => Listed::Unstated,
        false => Listed::Items(nlb.security_groups.clone()),
    });
    let is_own = |groups: &Listed| matches!(groups, Listed::Items(_));
    match group.agree(
        &group.members,
        Setting::new(key, current, Listed::Unstated).protects(is_own).lasts(is_own),
        read,
    )? {
        Listed::Items(ids) => Ok(ids.into_iter().map(SecurityGroupRef::Id).collect()),
        Listed::Unstated | Listed::Kept => Ok(alb.security_groups.clone()),
    }
}

fn subnet_mappings(
    group: &Group,
    placement: Placement,
    live: Option<&LoadBalancer>,
) -> Result<Vec<SubnetMapping>, Waits> {
    let live = live.filter(|live| live.spec.scheme == placement.scheme);
    let key = alb::FRONTEND_NLB_SUBNETS;
    let address_key = alb::FRONTEND_NLB_EIP_ALLOCATIONS;
    let listed = list(group, key, live.is_some());
    let addresses = list(group, address_key, live.is_some());
    let choice = match listed? {
        Listed::Kept => return Ok(live.map(|live| live.spec.subnets.clone()).unwrap_or_default()),
        Listed::Unstated => SubnetChoice::Discover,
        Listed::Items(subnets) => SubnetChoice::Listed(subnets),
    };
    let ids = subnets::choose(&choice, placement, None, group.settings, group.facts).map_err(|fault| match choice {
        SubnetChoice::Discover => {
            blame(group, key, fault, |member| member.balancer.frontend_nlb == Reading::Stated(true))
        }
        _ => blame(group, key, fault, asked_by(key)),
    })?;
    let Listed::Items(allocations) = addresses? else { return Ok(subnets::plain_mappings(&ids)) };
    let mut mappings = subnets::plain_mappings(&subnets::assume_count(ids, &choice, allocations.len(), group.facts));
    subnets::with_elastic_ips(&mut mappings, &allocations, placement.scheme)
        .map_err(|fault| blame(group, address_key, fault, asked_by(address_key)))?;
    Ok(mappings)
}
