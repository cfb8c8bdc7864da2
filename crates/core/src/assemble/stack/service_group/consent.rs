//! The shared settings that decide who reaches a Service. No Service changes one under a neighbour that serves.

use std::net::IpAddr;

use lbc_aws_types::{IpAddressType, Scheme, SubnetMapping};

use crate::annotations::Reading;
use crate::assemble::contribution::Statement;
use crate::assemble::stack::participant::OwnSecurityGroups;
use crate::assemble::stack::{Attempt, Participant};
use crate::diagnostic::Code;

/// The members that have live ports, be they held or not.
fn serving<'a>(attempt: &Attempt<'a>) -> impl Iterator<Item = &'a Participant<'a>> {
    attempt.members.iter().filter(|member| member.history.was_deployed)
}

/// A Service that states no scheme gets the default, and then keeps what it has, as on an NLB of its own.
pub(in crate::assemble::stack) fn scheme_of(attempt: &Attempt, member: &Participant) -> Statement<Scheme> {
    let statement = &member.balancer.scheme;
    match statement.is_absent() && !member.history.was_deployed {
        true => statement.with(Reading::Stated(attempt.conventions.default_scheme)),
        false => statement.clone(),
    }
}

/// Holds whoever would get a scheme that it has not asked for, or give one to a neighbour.
pub(in crate::assemble::stack) fn check_scheme(attempt: &Attempt) {
    let live = attempt.live().map(|live| live.balancer.spec.scheme);
    for member in attempt.active_voters() {
        let statement = scheme_of(attempt, member);
        let Some(&wanted) = statement.stated() else { continue };
        let is_silent = member.balancer.scheme.is_absent();
        let key = statement.at.key;
        let subject = match is_silent {
            true => format!("this Service states no scheme, which means {wanted}"),
            false => format!("this Service is to be {wanted}"),
        };
        // Two that serve and state different schemes have an ordinary disagreement.
        let objects = |other: &&Participant| match other.balancer.scheme.stated() {
            Some(theirs) => *theirs != wanted && !member.history.was_deployed,
            None => true,
        };
        if let Some((live, other)) = live.filter(|live| *live != wanted).zip(serving(attempt).find(objects)) {
            let message = format!("{subject}, and the group's NLB is {live} and serves {}", other.object);
            let fix = format!("use another group, or state the same {key} on every Service of this one");
            member.report(Code::Conflict, &statement.at.field, message, fix);
        } else if is_silent && live != Some(wanted) {
            let differs = |other: &&Participant| other.balancer.scheme.stated().is_some_and(|theirs| *theirs != wanted);
            let Some(other) = attempt.active_voters().find(differs) else { continue };
            let message = format!("{subject}, and {} states another", other.object);
            let fix = format!("use another group, or state the same {key} here");
            member.report(Code::Conflict, &statement.at.field, message, fix);
        }
    }
}

/// Holds whoever would swap the security groups under a member that does not ask for that, or that is held: its
/// manifest may not tell what it keeps out.
pub(in crate::assemble::stack) fn check_new_security_groups(attempt: &Attempt, agreed: &OwnSecurityGroups) {
    let asks = |member: &Participant| member.own_groups().stated() == Some(agreed);
    let held = serving(attempt).find(|member| !member.is_active());
    let (other, why, fix) = match (held, serving(attempt).find(|member| !asks(member))) {
        (Some(held), _) => {
            (held, "is held", format!("correct or resume {}, or wait until it has left the group", held.object))
        }
        (None, Some(silent)) => {
            (silent, "does not state them", "use another group, or state them on every Service of this one".into())
        }
        (None, None) => return,
    };
    let message = format!("these security groups would also decide who reaches {}, which {why}", other.object);
    for member in attempt.active_voters().filter(|member| asks(member)) {
        member.report(Code::Conflict, &member.own_groups().at.field, &message, &fix);
    }
}

/// Holds whoever would end the rules that let the NLB reach the targets of a member that does not ask for that.
pub(in crate::assemble::stack) fn check_end_of_backend_rules(attempt: &Attempt) {
    let asks = |member: &Participant| member.balancer.manage_backend_rules.stated() == Some(&false);
    let Some(other) = serving(attempt).find(|member| !asks(member)) else { return };
    let message = format!("this would also remove the rules that let the NLB reach the targets of {}", other.object);
    for member in attempt.active_voters().filter(|member| asks(member)) {
        let fix = "use another group, or state the same on every Service of this one";
        member.report(Code::Conflict, &member.balancer.manage_backend_rules.at.field, &message, fix);
    }
}

/// Holds whoever would take a subnet from a member that states none. AWS sends nothing to the targets in a zone that
/// the NLB has left.
pub(in crate::assemble::stack) fn check_subnets(attempt: &Attempt, live: &[SubnetMapping], agreed: &[String]) {
    let live_ids = || live.iter().map(|mapping| mapping.subnet_id.as_str());
    let lost: Vec<&str> = live_ids().filter(|id| !agreed.iter().any(|kept| kept.as_str() == *id)).collect();
    let silent = serving(attempt).find(|member| member.balancer.subnets.is_absent());
    let Some(other) = silent.filter(|_| !lost.is_empty()) else { return };
    let message = format!("this would take {} from the group's NLB, which serves {}", lost.join(", "), other.object);
    let fix = format!(
        "list the NLB's subnets ({}), use another group, or state the same subnets on every Service of this one",
        Vec::from_iter(live_ids()).join(", ")
    );
    for member in attempt.active_voters().filter(|member| !member.balancer.subnets.is_absent()) {
        member.report(Code::Conflict, &member.balancer.subnets.at.field, &message, &fix);
    }
}

/// Holds a newcomer whose fixed addresses the NLB lacks. It would lose them with the NLB that it comes from.
pub(in crate::assemble::stack) fn check_fixed_addresses(attempt: &Attempt, scheme: Scheme) {
    let Some(live) = attempt.live().map(|live| &live.balancer.spec).filter(|live| live.scheme == scheme) else {
        return;
    };
    let check =
        |member: &Participant, statement: &Statement<Vec<String>>, of: fn(&SubnetMapping) -> &Option<String>| {
            let present: Vec<&str> = live.subnets.iter().filter_map(|mapping| of(mapping).as_deref()).collect();
            let is_missing = |wanted: &&String| !present.iter().any(|one| is_same_address(one, wanted));
            let Some(missing) = statement.stated().into_iter().flatten().find(is_missing) else { return };
            let has = if present.is_empty() { "none".into() } else { present.join(", ") };
            let message = format!("the group's NLB cannot be given {missing:?}; of such addresses it has {has}");
            member.report(Code::Conflict, &statement.at.field, message, "use another group, or remove this setting");
        };
    for member in attempt.active_voters().filter(|member| !member.history.was_deployed) {
        check(member, &member.balancer.elastic_ips, |mapping| &mapping.allocation_id);
        check(member, &member.balancer.private_ipv4_addresses, |mapping| &mapping.private_ipv4);
        // An NLB takes chosen IPv6 addresses as it turns dual-stack.
        if live.ip_address_type != IpAddressType::Ipv4 {
            check(member, &member.balancer.ipv6_addresses, |mapping| &mapping.ipv6);
        }
    }
}

fn is_same_address(one: &str, other: &str) -> bool {
    one == other || one.parse::<IpAddr>().is_ok_and(|address| other.parse::<IpAddr>() == Ok(address))
}
