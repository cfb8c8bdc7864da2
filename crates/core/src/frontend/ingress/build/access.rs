//! What one member may do to the others' hosts and clients.

use std::collections::BTreeSet;

use ipnet::IpNet;
use lbc_aws_types::Scheme;

use super::Group;
use super::listener::Port;
use crate::annotations::{Key, Reading, alb};
use crate::assemble::hosts;
use crate::assemble::security_groups::{self, Sources};
use crate::diagnostic::{Code, Field};
use crate::frontend::ingress::member::Member;
use crate::model::HostOwners;

/// Holds a member that names another namespace's host.
pub fn check_hosts(member: &Member, owners: &HostOwners) {
    let spec = &member.ingress.spec;
    let namespace = &member.object().namespace;
    let of_rules = spec.rules.iter().enumerate().map(|(index, rule)| (&rule.host, format!("spec.rules[{index}].host")));
    let of_tls = spec.tls.iter().enumerate();
    let of_tls =
        of_tls.flat_map(|(index, tls)| tls.hosts.iter().map(move |host| (host, format!("spec.tls[{index}].hosts"))));
    let mut named =
        of_rules.chain(of_tls).map(|(host, path)| (hosts::check(host, namespace, owners), Field::Path(path)));
    let mut conditioned =
        member.routes.rules.iter().map(|route| {
            (hosts::check_conditions(&route.conditions, namespace, owners), route.conditions_field.clone())
        });
    let refusal = |(result, field): (Result<(), _>, Field)| Some((result.err()?, field));
    if let Some((fault, field)) = named.find_map(refusal).or_else(|| conditioned.find_map(refusal)) {
        member.reader.add(fault.on(member.object(), field));
    }
}

/// Holds the members that would put other namespaces' routes on the internet, which are internal so far. Returns
/// whether they may.
pub fn check_going_public<K>(group: &Group, key: Key<K>, asks: impl Fn(&Member) -> bool) -> bool {
    let askers: Vec<&Member> = group.members.iter().copied().filter(|member| asks(member)).collect();
    // Only the class that names the group speaks for all of it.
    let speaks_for_all = |member: &&Member| {
        let params = &member.class.params;
        params.group.is_some() && params.scheme == Some(Scheme::InternetFacing)
    };
    let consenting: BTreeSet<&str> = askers.iter().map(|member| member.object().namespace.as_str()).collect();
    let Some(silent) = group.served.difference(&consenting).next() else { return true };
    if askers.iter().any(speaks_for_all) {
        return true;
    }
    let name = key.short_name();
    let message = format!(
        "the group's load balancer is internal, and this {name} would put the routes of the namespace {silent} on the internet"
    );
    let fix = format!("use another group, or have an Ingress in each of the group's namespaces state the same {name}");
    for member in askers.iter().filter(|member| member.is_active()) {
        member.reader.report_at(Code::NotAdmitted, member.field(key.name()), &message, &fix);
    }
    false
}

/// Holds whoever would be, or would make another member, more open than its own sources say. `is_change` tells that
/// these groups are about to replace others.
pub fn check_own_groups(group: &Group, ids: &BTreeSet<String>, is_change: bool) {
    for member in &group.members {
        let listeners = &member.listeners;
        let key = source_key(member);
        let ports: Vec<u16> = listeners.ports.iter().flat_map(|ports| ports.keys().copied()).collect();
        let Err(fault) = security_groups::check_enforced(ids, &listeners.sources(), &ports, group.facts) else {
            continue;
        };
        if !is_change || !member.was_deployed() || !member.balancer.security_groups.is_absent() {
            member.reader.add(fault.on(member.object(), member.field(key)));
            continue;
        }
        let message = format!("{}, which {} keeps out", fault.message, member.object());
        for asker in group.active().filter(|other| !other.balancer.security_groups.is_absent()) {
            asker.reader.report(fault.code, alb::SECURITY_GROUPS, &message, &fault.fix);
        }
    }
}

/// A port lets in its ranges and its prefix lists, so a member that states one kind is opened by another namespace
/// that states the other. Whoever brings the change is held, and what is live already stays.
pub fn check_joined_sources(group: &Group, members: &[&Member], live: &Sources) {
    let stated: Vec<(&Member, Sources)> = members.iter().map(|member| (*member, member.listeners.sources())).collect();
    let with_ranges = stated.iter().filter(|(_, sources)| !sources.cidrs.is_empty());
    let with_lists = stated.iter().filter(|(_, sources)| !sources.prefix_lists.is_empty());
    let is_live = |sources: &Sources| {
        let mut ranges = sources.cidrs.iter().filter(|cidr| matches!(cidr, IpNet::V4(_)));
        ranges.all(|cidr| live.cidrs.contains(cidr))
            && sources.prefix_lists.iter().all(|id| live.prefix_lists.contains(id))
    };
    for (member, own) in stated.iter().filter(|(_, sources)| sources.restricts()) {
        let is_foreign = |(other, _): &&(&Member, Sources)| other.object().namespace != member.object().namespace;
        let adding = match (own.cidrs.is_empty(), own.prefix_lists.is_empty()) {
            (true, _) => with_ranges.clone().find(is_foreign),
            (_, true) => with_lists.clone().find(is_foreign),
            _ => None,
        };
        let Some((other, theirs)) = adding else { continue };
        let message = format!("{} lets in sources that {} keeps out", other.object(), member.object());
        let fix = "state the same ranges and prefix lists on both, or use another group or port";
        match (is_live(own), is_live(theirs)) {
            (true, true) => group.remark(member, Code::Inherited, member.field(source_key(member)), message, fix),
            (true, false) => other.reader.report_at(Code::Conflict, other.field(source_key(other)), message, fix),
            (false, _) => member.reader.report_at(Code::Unenforceable, member.field(source_key(member)), message, fix),
        }
    }
}

fn source_key(member: &Member) -> &'static str {
    if member.listeners.cidrs.is_absent() { alb::SECURITY_GROUP_PREFIX_LISTS.name() } else { alb::INBOUND_CIDRS.name() }
}

/// Tells the members that state no such thing when another namespace limits who reaches them.
pub fn tell_of_narrowed_sources(group: &Group, ports: &[Port], has_managed_group: bool) {
    let tell = |members: &[&Member], key: &str, place: &str, states: &dyn Fn(&Member) -> bool| {
        // What a class imposes is the platform's doing.
        let authors = members.iter().filter(|member| states(member) && member.field(key) != Field::Object);
        let authors: Vec<&&Member> = authors.filter(|member| member.is_active() || member.was_deployed()).collect();
        let agreeing: BTreeSet<&String> = authors.iter().map(|author| &author.object().namespace).collect();
        let Some(author) = authors.first() else { return };
        let name = key.rsplit('/').next().unwrap_or(key);
        let message = format!("{} states {name}, which also limits who reaches this Ingress{place}", author.object());
        let fix = "state the same here if that is meant, or move to another group or port";
        let is_affected = |member: &&&Member| !states(member) && !agreeing.contains(&member.object().namespace);
        for member in members.iter().filter(is_affected) {
            group.remark(member, Code::SourcesNarrowed, Field::Object, &message, fix);
        }
    };
    for port in ports {
        let place = format!(" on port {}", port.number);
        for key in [alb::INBOUND_CIDRS.name(), alb::SECURITY_GROUP_PREFIX_LISTS.name()] {
            let states = |member: &Member| has_managed_group && member.listeners.sources().restricts();
            tell(&port.members, key, &place, &states);
        }
        let verifies = |member: &Member| member.listeners.verified_ports().any(|verified| verified == port.number);
        tell(&port.members, alb::MUTUAL_AUTHENTICATION.name(), &place, &verifies);
    }
    let has_groups = |member: &Member| !has_managed_group && !member.balancer.security_groups.is_absent();
    tell(&group.members, alb::SECURITY_GROUPS.name(), "", &has_groups);
    for key in [alb::WAFV2_ACL_ARN, alb::WAFV2_ACL_NAME, alb::WAF_ACL_ID, alb::WEB_ACL_ID] {
        let has_acl = |member: &Member| {
            let wish = &member.balancer;
            [&wish.web_acl, &wish.web_acl_by_name, &wish.classic_web_acl]
                .iter()
                .any(|acl| matches!(acl, Reading::Stated(Some(_))))
        };
        tell(&group.members, key.name(), "", &has_acl);
    }
    if group.live().is_some_and(|live| live.balancer.spec.scheme == Scheme::InternetFacing) {
        tell(&group.members, alb::SCHEME.name(), "", &|member| {
            member.balancer.scheme == Reading::Stated(Scheme::Internal)
        });
    }
}
