//! What one member may do to the others' clients, and whether its own restrictions hold beside theirs.

use std::collections::BTreeSet;

use ipnet::IpNet;
use lbc_aws_types::{MutualTls, Scheme};

use super::listener::SharedPort;
use super::{Attempt, Participant};
use crate::assemble::contribution::{BalancerSettings, Circumstance, StatedAt, Statement};
use crate::assemble::security_groups::{self, Sources};
use crate::diagnostic::{Code, Field};

/// Holds the members that would put other namespaces' routes on the internet, which are internal so far. Returns
/// whether they may.
pub(super) fn check_going_public(
    attempt: &Attempt,
    stated_at: fn(&BalancerSettings) -> &StatedAt,
    asks: impl Fn(&Participant) -> bool,
) -> bool {
    let askers: Vec<&Participant> = attempt.voters.iter().copied().filter(|member| asks(member)).collect();
    if attempt.owner().is_some() || askers.iter().any(|member| member.balancer.imposed.public_scheme) {
        return true;
    }
    let consenting: BTreeSet<&str> = askers.iter().map(|member| member.object.namespace.as_str()).collect();
    let has_routes = |member: &&Participant| {
        attempt.facts.live.serves(&member.object) || member.history.was_deployed && member.history.has_finalizer
    };
    let served = attempt.members.iter().filter(has_routes).map(|member| member.object.namespace.as_str());
    let Some(silent) = served.filter(|namespace| !consenting.contains(namespace)).min() else { return true };
    for member in askers.iter().filter(|member| member.is_active()) {
        let at = stated_at(&member.balancer);
        let name = at.name();
        let message = format!(
            "the group's load balancer is internal, and this {name} would put the routes of the namespace {silent} on the internet"
        );
        let fix =
            format!("use another group, or have an Ingress in each of the group's namespaces state the same {name}");
        member.report(Code::NotAdmitted, &at.field, message, fix);
    }
    false
}

/// Holds whoever would be, or would make another member, more open than its own sources say. `is_change` tells that
/// these security groups are about to replace others.
pub(super) fn check_own_groups(attempt: &Attempt, ids: &BTreeSet<String>, is_change: bool) {
    for member in &attempt.voters {
        let ports: Vec<u16> = member.port_numbers().collect();
        let Err(fault) = security_groups::check_enforced(ids, &member.listeners.sources(), &ports, attempt.facts)
        else {
            attempt.announce_to(member, Circumstance::SourcesEnforcedByOwnGroups);
            continue;
        };
        if !is_change || !member.history.was_deployed || !member.balancer.security_groups.is_absent() {
            member.blame(&member.listeners.sources_at().field, fault);
            continue;
        }
        let message = format!("{}, which {} keeps out", fault.message, member.object);
        for asker in attempt.active_voters().filter(|other| !other.balancer.security_groups.is_absent()) {
            asker.report(fault.code, &asker.balancer.security_groups.at.field, &message, &fault.fix);
        }
    }
}

/// A port lets in its ranges and its prefix lists, so a member that states one kind is opened by another namespace
/// that states the other. Whoever brings the change is held, and what is live already stays.
pub(super) fn check_joined_sources(attempt: &Attempt, voters: &[&Participant], live: &Sources) {
    let stated: Vec<(&Participant, Sources)> =
        voters.iter().map(|member| (*member, member.listeners.sources())).collect();
    let with_ranges = stated.iter().filter(|(_, sources)| !sources.cidrs.is_empty());
    let with_lists = stated.iter().filter(|(_, sources)| !sources.prefix_lists.is_empty());
    let is_live = |sources: &Sources| {
        let mut ranges = sources.cidrs.iter().filter(|cidr| matches!(cidr, IpNet::V4(_)));
        ranges.all(|cidr| live.cidrs.contains(cidr))
            && sources.prefix_lists.iter().all(|id| live.prefix_lists.contains(id))
    };
    for (member, own) in stated.iter().filter(|(_, sources)| sources.restricts()) {
        let is_foreign = |(other, _): &&(&Participant, Sources)| other.object.namespace != member.object.namespace;
        let adding = match (own.cidrs.is_empty(), own.prefix_lists.is_empty()) {
            (true, _) => with_ranges.clone().find(is_foreign),
            (_, true) => with_lists.clone().find(is_foreign),
            _ => None,
        };
        let Some((other, theirs)) = adding else { continue };
        let message = format!("{} lets in sources that {} keeps out", other.object, member.object);
        let fix = "state the same ranges and prefix lists on both, or use another group or port";
        let field = &member.listeners.sources_at().field;
        match (is_live(own), is_live(theirs)) {
            (true, true) => attempt.remark(member, Code::Inherited, field, message, fix),
            (true, false) => other.report(Code::Conflict, &other.listeners.sources_at().field, message, fix),
            (false, _) => member.report(Code::Unenforceable, field, message, fix),
        }
    }
}

/// Tells the members that state no such thing when another namespace limits who reaches them.
pub(super) fn tell_of_narrowed_sources<'a>(attempt: &Attempt<'a>, ports: &[SharedPort<'a>], has_managed_group: bool) {
    for port in ports {
        let place = format!(" on port {}", port.number);
        let limits_sources = |member: &Participant| has_managed_group && member.listeners.sources().restricts();
        tell(attempt, &port.voters, &place, |member| &member.listeners.cidrs.all.at, limits_sources);
        tell(attempt, &port.voters, &place, |member| &member.listeners.prefix_lists.at, limits_sources);
        let verifies = |member: &Participant| {
            matches!(member.listeners.mutual_tls.by_port.get(&port.number), Some(MutualTls::Verify { .. }))
        };
        tell(attempt, &port.voters, &place, |member| &member.listeners.mutual_tls.all.at, verifies);
    }
    let voters = &attempt.voters;
    let has_groups = |member: &Participant| !has_managed_group && !member.balancer.security_groups.is_absent();
    tell(attempt, voters, "", |member| &member.balancer.security_groups.at, has_groups);
    let attaches = |acl: &Statement<Option<String>>| matches!(acl.stated(), Some(Some(_)));
    let has_acl =
        |member: &Participant| attaches(&member.balancer.web_acl) || attaches(&member.balancer.classic_web_acl);
    tell(attempt, voters, "", |member| &member.balancer.web_acl.at, has_acl);
    tell(attempt, voters, "", |member| &member.balancer.classic_web_acl.at, has_acl);
    if attempt.live().is_some_and(|live| live.balancer.spec.scheme == Scheme::InternetFacing) {
        let wants_internal = |member: &Participant| member.balancer.scheme.stated() == Some(&Scheme::Internal);
        tell(attempt, voters, "", |member| &member.balancer.scheme.at, wants_internal);
    }
}

fn tell<'a>(
    attempt: &Attempt<'a>,
    voters: &[&'a Participant<'a>],
    place: &str,
    stated_at: impl Fn(&'a Participant<'a>) -> &'a StatedAt,
    restricts: impl Fn(&Participant) -> bool,
) {
    // What a class imposes is the platform's doing.
    let is_author =
        |member: &&'a Participant<'a>| restricts(member) && stated_at(member).is_own() && member.is_served();
    let authors: Vec<&Participant> = voters.iter().copied().filter(is_author).collect();
    let Some(author) = authors.first() else { return };
    let agreeing: BTreeSet<&String> = authors.iter().map(|author| &author.object.namespace).collect();
    let name = stated_at(author).name();
    for member in voters.iter().filter(|member| !restricts(member) && !agreeing.contains(&member.object.namespace)) {
        let kind = member.object.kind;
        let message = format!("{} states {name}, which also limits who reaches this {kind}{place}", author.object);
        let fix = "state the same here if that is meant, or move to another group or port";
        attempt.remark(member, Code::SourcesNarrowed, &Field::Object, message, fix);
    }
}
