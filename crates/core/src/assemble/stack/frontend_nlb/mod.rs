//! The NLB that can stand in front of an ALB. Its settings count only while it is switched on.

mod listener;

use std::collections::BTreeSet;

use lbc_aws_types::{Attributes, BalancerKind, LoadBalancer, Scheme, SubnetMapping};

use super::agreement::{Current, Setting, agree_on_attributes};
use super::balancer::Essentials;
use super::target_groups::TargetGroups;
use super::{Attempt, Blocked, Participant, access};
use crate::annotations::Reading;
use crate::assemble::contribution::{Circumstance, FrontendNlbSettings, Statement};
use crate::assemble::subnets::{self, Placement, SubnetChoice};
use crate::assemble::{names, security_groups};
use crate::diagnostic::ObjectRef;
use crate::facts::LiveBalancer;
use crate::model::{Balancer, SecurityGroupRef};

const RESOURCE: &str = "FrontendNlb";

pub(super) fn build(
    attempt: &Attempt,
    alb: &Balancer,
    target_groups: &mut TargetGroups,
) -> Result<Option<Balancer>, Blocked> {
    let live = attempt.facts.live.balancers.get(RESOURCE);
    let setting = Setting::new(attempt.live().map(|_| live.is_some()), false).lasts(|on| *on);
    if !setting.agree(attempt, |member| stated_by(member).enabled.clone())? {
        attempt.announce(Circumstance::NoFrontendNlb);
        return Ok(None);
    }
    match balancer(attempt, alb, live) {
        Ok(mut nlb) => {
            listener::add(attempt, &mut nlb, target_groups);
            Ok(Some(nlb))
        }
        // Leaving out one that exists would delete it.
        Err(Blocked) if live.is_some() => Err(Blocked),
        Err(Blocked) => Ok(None),
    }
}

/// The members whose status is to name the NLB alone.
pub(super) fn sole_address_of(attempt: &Attempt) -> BTreeSet<ObjectRef> {
    let asking = attempt.active_voters().filter(|member| stated_by(member).status_only);
    asking.map(|member| member.object.clone()).collect()
}

fn stated_by<'a>(member: &'a Participant) -> &'a FrontendNlbSettings {
    &member.balancer.frontend_nlb
}

fn wants_one(member: &Participant) -> bool {
    stated_by(member).enabled.stated() == Some(&true)
}

fn balancer(attempt: &Attempt, alb: &Balancer, live: Option<&LiveBalancer>) -> Result<Balancer, Blocked> {
    let existing = live.map(|live| &live.balancer);
    let default = attempt.settings.default_load_balancer_scheme;
    let setting = Setting::new(existing.map(|nlb| nlb.spec.scheme), default);
    let setting = setting.protects(|scheme| *scheme == Scheme::Internal).lasts(|_| true);
    let scheme = setting.agree(attempt, |member| stated_by(member).scheme.clone());
    // Holding those who ask is not enough, since their scheme would still count for an NLB that is new.
    if matches!(scheme, Ok(Scheme::InternetFacing)) && !may_be_public(attempt, default) {
        return Err(Blocked);
    }
    let attributes = agree_on_attributes(attempt, &attempt.voters, live.is_some(), &Attributes::new(), |member| {
        stated_by(member).attributes.clone()
    });
    let setting = Setting::new(live.map(|live| live.tags.clone()), alb.tags.clone());
    let tags = setting.agree(attempt, |member| stated_by(member).tags.clone());
    let security_groups = security_groups(attempt, alb, existing);
    let placement =
        Placement { kind: BalancerKind::Network, scheme: scheme?, ip_address_type: alb.spec.ip_address_type };
    Ok(Balancer::from(Essentials {
        resource: RESOURCE,
        name: names::frontend_balancer(&alb.spec.name),
        placement,
        subnets: subnet_mappings(attempt, placement, existing)?,
        security_groups: security_groups?,
        attributes: attributes?,
        tags: tags?,
    }))
}

fn may_be_public(attempt: &Attempt, default: Scheme) -> bool {
    let is_public = |live: &LiveBalancer| live.balancer.spec.scheme == Scheme::InternetFacing;
    let asks = |member: &Participant| {
        let of_nlb = stated_by(member).scheme.stated().copied().or(wants_one(member).then_some(default));
        of_nlb == Some(Scheme::InternetFacing) || member.balancer.scheme.stated() == Some(&Scheme::InternetFacing)
    };
    attempt.facts.live.balancers.values().any(is_public)
        || access::check_going_public(attempt, |stated| &stated.frontend_nlb.scheme.at, asks)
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

fn list(
    attempt: &Attempt,
    exists: bool,
    read: fn(&FrontendNlbSettings) -> &Statement<Vec<String>>,
) -> Result<Listed, Blocked> {
    let current = if exists { Current::Keep(Listed::Kept) } else { Current::Missing };
    Setting::new(current, Listed::Unstated)
        .agree(attempt, |member| read(stated_by(member)).map(|items| Listed::Items(items.clone())))
}

fn security_groups(
    attempt: &Attempt,
    alb: &Balancer,
    live: Option<&LoadBalancer>,
) -> Result<Vec<SecurityGroupRef>, Blocked> {
    let read = |member: &Participant| {
        let statement = &stated_by(member).security_groups;
        let look_up = |names: &Vec<String>| {
            let ids = security_groups::resolve(names, live, attempt.facts);
            let ids = ids.map_err(|fault| member.blame(&statement.at.field, fault));
            ids.map_or(Reading::Unreadable, |ids| Reading::Stated(Listed::Items(ids)))
        };
        statement.with(statement.value.as_ref().and_then(look_up))
    };
    let of_alb = attempt.live().map(|alb| BTreeSet::from_iter(&alb.balancer.security_groups));
    let current = live.map(|nlb| match of_alb == Some(BTreeSet::from_iter(&nlb.security_groups)) {
        true => Listed::Unstated,
        false => Listed::Items(nlb.security_groups.clone()),
    });
    let is_own = |groups: &Listed| matches!(groups, Listed::Items(_));
    match Setting::new(current, Listed::Unstated).protects(is_own).lasts(is_own).agree(attempt, read)? {
        Listed::Items(ids) => Ok(ids.into_iter().map(SecurityGroupRef::Id).collect()),
        Listed::Unstated | Listed::Kept => Ok(alb.security_groups.clone()),
    }
}

fn subnet_mappings(
    attempt: &Attempt,
    placement: Placement,
    live: Option<&LoadBalancer>,
) -> Result<Vec<SubnetMapping>, Blocked> {
    let live = live.filter(|live| live.spec.scheme == placement.scheme);
    let listed = list(attempt, live.is_some(), |stated| &stated.subnets);
    let addresses = list(attempt, live.is_some(), |stated| &stated.elastic_ips);
    let choice = match listed? {
        Listed::Kept => return Ok(live.map(|live| live.spec.subnets.clone()).unwrap_or_default()),
        Listed::Unstated => SubnetChoice::Discover,
        Listed::Items(subnets) => SubnetChoice::Listed(subnets),
    };
    let asked = |member: &Participant| match choice {
        SubnetChoice::Discover => wants_one(member),
        _ => stated_by(member).subnets.at.is_own(),
    };
    let ids = subnets::choose(&choice, placement, None, attempt.settings, attempt.facts)
        .map_err(|fault| attempt.blame(fault, |member| &stated_by(member).subnets.at.field, asked))?;
    let Listed::Items(allocations) = addresses? else { return Ok(subnets::plain_mappings(&ids)) };
    let mut mappings = subnets::plain_mappings(&subnets::assume_count(ids, &choice, allocations.len(), attempt.facts));
    subnets::with_elastic_ips(&mut mappings, &allocations, placement.scheme).map_err(|fault| {
        let asked = |member: &Participant| stated_by(member).elastic_ips.at.is_own();
        attempt.blame(fault, |member| &stated_by(member).elastic_ips.at.field, asked)
    })?;
    Ok(mappings)
}
