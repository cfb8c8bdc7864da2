//! The stack of a load balancer that somebody else owns. Nothing is agreed, since its settings are the owner's: each
//! member is checked against them alone.

mod closed_ports;
mod consent;
mod listeners;
mod restrictions;
mod unapplied;

use lbc_aws_types::{BalancerKind, IpAddressType};

use super::balancer::Essentials;
use super::target_groups::TargetGroups;
use super::{Attempt, Participant, listener};
use crate::assemble::contribution::Circumstance;
use crate::assemble::names;
use crate::assemble::security_groups::SecurityGroups;
use crate::assemble::subnets::Placement;
use crate::diagnostic::{Code, Field};
use crate::model::{Balancer, SecurityGroupRef, Stack};

pub(super) fn build(attempt: &Attempt) -> Stack {
    if consent::check(attempt).is_err() {
        return Stack::empty(attempt.membership);
    }
    let mut main = as_it_is(attempt);
    restrictions::check(attempt);
    closed_ports::check(attempt);
    for member in attempt.active_voters() {
        unapplied::warn(attempt, member);
        attempt.announce_to(member, Circumstance::Placed);
        attempt.announce_to(member, Circumstance::Borrowed);
        attempt.announce_to(member, security_group_circumstance(&main, member));
    }

    let groups = SecurityGroups { attached: main.security_groups.clone(), backend: main.security_groups.clone() };
    let ports = listener::ports(attempt);
    let mut target_groups = TargetGroups::new(attempt, &main.spec, &groups);
    if main.spec.kind == BalancerKind::Application {
        listeners::check_ports(attempt);
    }
    for port in &ports {
        let built = match main.spec.kind {
            BalancerKind::Application => listeners::on_the_owners(attempt, port, &mut target_groups),
            _ => listener::build(attempt, port, &ports, &mut target_groups),
        };
        // Whoever blocks a port has an error, and the next attempt does without that member.
        main.listeners.extend(built.unwrap_or_default());
    }

    let mut target_groups = target_groups.finish();
    for group in target_groups.iter_mut().filter(|group| !group.named_by_user) {
        group.spec.name = names::borrowed_target_group(&group.spec.name, &main.spec.name);
    }
    Stack { target_groups, balancers: vec![main], ..Stack::empty(attempt.membership) }
}

/// Tells a member that some of its clients will not be served here. One that is moving here is held, since they are served
/// where it comes from.
fn report_shortfall(attempt: &Attempt, member: &Participant, code: Code, field: &Field, message: String, fix: &str) {
    if member.history.is_arriving {
        member.report(Code::NotLent, field, format!("{message}, so the move would cut off clients"), fix);
    } else {
        let consequence = match code {
            Code::MissingListener => "that port is left out",
            Code::ClosedPort => "no client can reach it",
            _ => "this has no effect",
        };
        attempt.remark(member, code, field, format!("{message}, so {consequence}"), fix);
    }
}

/// Where there is no account to ask, it is taken to be what the members need.
fn as_it_is(attempt: &Attempt) -> Balancer {
    let named = attempt.voters.iter().find_map(|member| member.borrows.stated());
    let scheme = attempt.active_voters().find_map(|member| member.balancer.scheme.stated().copied());
    let mut balancer = Balancer::from(Essentials {
        resource: Balancer::MAIN,
        name: named.map(|existing| existing.name.clone()).unwrap_or_default(),
        placement: Placement {
            kind: attempt.conventions.kind,
            scheme: scheme.unwrap_or(attempt.conventions.default_scheme),
            ip_address_type: IpAddressType::Dualstack,
        },
        subnets: Vec::new(),
        security_groups: vec![SecurityGroupRef::Id("(the load balancer's security groups)".into())],
        attributes: Default::default(),
        tags: Default::default(),
    });
    if let Some(live) = attempt.live().map(|live| &live.balancer) {
        let mut ids = live.security_groups.clone();
        ids.sort();
        balancer.spec = live.spec.clone();
        balancer.security_groups = ids.into_iter().map(SecurityGroupRef::Id).collect();
    }
    balancer
}

/// A member that names no security groups has its sources read as for a managed one.
fn security_group_circumstance(balancer: &Balancer, member: &Participant) -> Circumstance {
    if balancer.security_groups.is_empty() {
        Circumstance::NoSecurityGroups
    } else if member.balancer.security_groups.is_absent() {
        Circumstance::ManagedSecurityGroup
    } else {
        Circumstance::OwnSecurityGroups
    }
}
