//! What the Services on one NLB need beyond the agreement of any group. Their ports and sources are not shared, so
//! no shared setting may open one Service's ports for the sake of another.

pub(super) mod consent;
pub(super) mod ports;
pub(super) mod target_rules;

use lbc_aws_types::{Permission, Switch};

use super::agreement::Setting;
use super::{Attempt, Blocked, Participant};
use crate::annotations::Reading;
use crate::model::Balancer;

/// The members that are held, and have live ports.
fn held<'a>(attempt: &Attempt<'a>) -> impl Iterator<Item = &'a Participant<'a>> {
    attempt.members.iter().filter(|member| !member.is_active() && member.history.was_deployed)
}

/// Switching these rules off lets PrivateLink clients past everybody's sources, so a member that has any objects.
pub(super) fn private_link_rules(attempt: &Attempt) -> Result<Option<Switch>, Blocked> {
    let live = attempt.live().map(|live| live.balancer.private_link_rules.or(Some(Switch::On)));
    let asks_for_off = |member: &&Participant| member.balancer.private_link_rules.stated() == Some(&Switch::Off);
    let may_be_off = live == Some(Some(Switch::Off)) || attempt.voters.iter().any(asks_for_off);
    if !may_be_off && attempt.voters.iter().all(|member| member.balancer.private_link_rules.is_absent()) {
        return Ok(None);
    }
    Setting::new(live, None).protects(|rules| *rules == Some(Switch::On)).agree(attempt, |member| {
        let statement = member.balancer.private_link_rules.map(|rules| Some(*rules));
        let restricts = member.listeners.sources().restricts() || !member.balancer.security_groups.is_absent();
        match statement.value {
            Reading::Absent if may_be_off && !member.is_active() => statement.with(Reading::Unreadable),
            Reading::Absent if may_be_off && restricts => statement.with(Reading::Stated(Some(Switch::On))),
            _ => statement,
        }
    })
}

/// AWS cannot take an Elastic IP from a subnet, so it outlives the member that stated it.
pub(super) fn keep_elastic_ips(attempt: &Attempt, balancer: &mut Balancer) {
    if let Some(live) =
        attempt.live().map(|live| &live.balancer.spec).filter(|live| live.scheme == balancer.spec.scheme)
    {
        crate::assemble::subnets::keep_elastic_ips(&mut balancer.spec.subnets, &live.subnets);
    }
}

/// The live ICMP rules for the clients of held members. They name no port by which the planner could tell them.
pub(super) fn icmp_rules_of_the_held(attempt: &Attempt) -> Vec<Permission> {
    let live = &attempt.facts.live;
    let inbound = &live.managed_security_group_inbound;
    let of_held =
        live.routes.iter().filter(|route| held(attempt).any(|member| route.owner.as_ref() == Some(&member.object)));
    let ports: Vec<u16> = of_held.map(|route| route.port).collect();
    let (icmp, others): (Vec<&Permission>, Vec<_>) = inbound.iter().partition(|rule| rule.protocol.starts_with("icmp"));
    let is_needed = |rule: &&Permission| {
        others.iter().any(|other| other.source == rule.source && ports.iter().any(|port| other.opens(*port)))
    };
    icmp.into_iter().filter(is_needed).cloned().collect()
}
