//! What a shard gets of the members that are on another: every rule that has a say in the answer to a request which DNS
//! sends here. So a request gets the answer that one large load balancer would give.

use std::collections::BTreeSet;

use lbc_aws_types::{Action, Condition, Patterns};

use super::parse::{self, ForwardTarget, ParsedIngress, ParsedPath, ParsedResponse};
use crate::annotations::{alb, own};
use crate::assemble::contribution::{Contribution, MemberStanding, PortUse};
use crate::cluster::{Cluster, Ingress};
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::facts::Live;
use crate::model::{Membership, Stack, matching};
use crate::settings::Settings;

/// The hosts that an Ingress has rules for.
#[derive(Clone, Debug, Default)]
pub struct IngressHosts {
    /// In lower case, wildcards included.
    pub names: BTreeSet<String>,
    /// It has a rule for every host, or a default backend.
    pub takes_any: bool,
}

impl IngressHosts {
    pub fn of(ingress: &Ingress, cluster: &Cluster, settings: &Settings) -> Self {
        let has_conditions = ingress.meta.annotations.iter().any(|(key, _)| key.starts_with(alb::CONDITIONS.name()));
        match has_conditions {
            true => Self::of_parsed(&parse::ingress(ingress, false, cluster, settings, true)),
            false => Self::of_spec(ingress),
        }
    }

    fn of_spec(ingress: &Ingress) -> Self {
        let rules = ingress.spec.rules.iter().filter(|rule| rule.http.iter().any(|http| !http.paths.is_empty()));
        let mut names: BTreeSet<String> = rules.map(|rule| rule.host.to_ascii_lowercase()).collect();
        let has_hostless_rule = names.remove("");
        Self { names, takes_any: has_hostless_rule || ingress.spec.default_backend.is_some() }
    }

    /// A condition may give a rule its host. The rules of a broken member cannot all be read, so its spec counts too.
    fn of_parsed(member: &ParsedIngress) -> Self {
        let mut hosts = Self::of_spec(member.ingress);
        if !member.reader.has_errors() {
            hosts.takes_any = member.ingress.spec.default_backend.is_some();
        }
        for patterns in member.routes.rules.iter().map(|rule| matching::hosts(&rule.conditions)) {
            hosts.takes_any |= takes_any(patterns);
            hosts.names.extend(patterns.values.iter().map(|name| name.to_ascii_lowercase()));
        }
        hosts
    }

    /// Whether it has rules for requests that go by these names, which are in another member's care.
    fn reaches(&self, names: &BTreeSet<String>) -> bool {
        self.takes_any || self.names.iter().any(|pattern| reaches(pattern, names))
    }
}

/// Nobody can tell which names a regular expression is meant for.
fn takes_any(patterns: &Patterns) -> bool {
    patterns.values.is_empty() || !patterns.regexes.is_empty()
}

fn is_wildcard(pattern: &str) -> bool {
    pattern.contains(['*', '?'])
}

/// A name does not reach the wildcard above it, since it has a DNS record of its own.
fn reaches(pattern: &str, names: &BTreeSet<String>) -> bool {
    let condition = |name: &str| [Condition::Host(Patterns::plain([name]))];
    match is_wildcard(pattern) {
        true => names.iter().any(|name| matching::overlaps(&condition(pattern), &condition(name))),
        false => names.contains(&pattern.to_ascii_lowercase()),
    }
}

/// The remote members of one shard, and what its residents are asked for.
pub(super) struct RemoteMembers<'a> {
    remote: &'a BTreeSet<ObjectRef>,
    /// Of all members.
    hosts: Vec<(ObjectRef, IngressHosts)>,
    resident_names: BTreeSet<String>,
    /// The remote members that have an address, and so may have rules in force.
    deployed: BTreeSet<ObjectRef>,
}

/// A route on this shard that forwards the requests of more than one host.
struct WideRoute {
    conditions: Vec<Condition>,
    /// By namespace and name.
    services: BTreeSet<(String, String)>,
}

impl<'a> RemoteMembers<'a> {
    pub fn new(remote: &'a BTreeSet<ObjectRef>, members: &[ParsedIngress]) -> Self {
        let members = if remote.is_empty() { &[] } else { members };
        let hosts: Vec<_> = members.iter().map(|one| (one.object().clone(), IngressHosts::of_parsed(one))).collect();
        let of_residents = hosts.iter().filter(|(member, _)| !remote.contains(member));
        let resident_names = of_residents.flat_map(|(_, hosts)| &hosts.names).cloned().collect();
        let deployed = members.iter().filter(|one| !one.ingress.status.load_balancer.ingress.is_empty());
        let deployed = deployed.map(ParsedIngress::object).filter(|one| remote.contains(one)).cloned().collect();
        Self { remote, hosts, resident_names, deployed }
    }

    fn is_asked_here(&self, rule: &ParsedPath) -> bool {
        let patterns = matching::hosts(&rule.conditions);
        takes_any(patterns) || patterns.values.iter().any(|pattern| reaches(pattern, &self.resident_names))
    }

    /// Leaves the remote members the rules that this shard needs. Returns those that have rules, and none of them here.
    pub fn narrow(&self, members: &mut [ParsedIngress]) -> BTreeSet<ObjectRef> {
        let mut without_routes = BTreeSet::new();
        if self.remote.is_empty() {
            return without_routes;
        }
        let wide: Vec<WideRoute> = members.iter().flat_map(|member| self.wide_routes(member)).collect();
        for member in members.iter_mut().filter(|member| self.remote.contains(member.object())) {
            // Its own shard tells it what is wrong.
            if member.reader.finish().iter().any(Diagnostic::is_error) && member.standing == MemberStanding::Active {
                member.standing = MemberStanding::Held;
            }
            let services: BTreeSet<_> = member.routes.replies().flat_map(|reply| services(member, reply)).collect();
            let had_rules = !member.routes.rules.is_empty();
            member.routes.rules.retain(|rule| self.is_asked_here(rule) || could_be_bypassed(rule, &services, &wide));
            if had_rules && member.routes.replies().next().is_none() {
                without_routes.insert(member.object().clone());
            }
        }
        without_routes
    }

    fn wide_routes(&self, member: &ParsedIngress) -> Vec<WideRoute> {
        let is_wide = |rule: &&ParsedPath| {
            let patterns = matching::hosts(&rule.conditions);
            (takes_any(patterns) || patterns.values.iter().any(|name| is_wildcard(name))) && self.is_asked_here(rule)
        };
        let rules = member.routes.rules.iter().filter(is_wide).map(|rule| (rule.conditions.clone(), &rule.reply));
        let routes = rules.chain(member.routes.default.iter().map(|reply| (Vec::new(), reply)));
        let forwarding = routes.filter(|(_, reply)| matches!(reply.answer, Action::Forward(_)));
        forwarding.map(|(conditions, reply)| WideRoute { conditions, services: services(member, reply) }).collect()
    }

    /// A held member keeps its rules only where it has them. The residents that are new here wait for it, since one of
    /// those rules may be what keeps clients out.
    pub fn hold_whoever_lacks_their_rules(&self, stack: &mut Stack, live: &Live) {
        let is_lacking = |member: &ObjectRef| self.deployed.contains(member) && stack.held.contains(member);
        let lacking = self.hosts.iter().filter(|(member, hosts)| {
            is_lacking(member) && hosts.reaches(&self.resident_names) && !live.serves(member)
        });
        let lacking: Vec<_> = lacking.collect();
        if lacking.is_empty() {
            return;
        }
        let mut waiting = BTreeSet::new();
        for (member, own) in self.hosts.iter().filter(|(one, _)| !self.remote.contains(one) && !live.serves(one)) {
            let Some((other, _)) = lacking.iter().find(|(_, hosts)| hosts.reaches(&own.names)) else { continue };
            let message =
                format!("{other} has rules for this Ingress's requests too, and they are not on its load balancer yet");
            let fix = format!("if this lasts, see the events of {other}");
            stack.diagnostics.push(Diagnostic::new(Code::Waiting, member, Field::Object, message, fix));
            waiting.insert(member.clone());
        }
        stack.hold_each(&waiting);
    }
}

fn services(member: &ParsedIngress, reply: &ParsedResponse) -> BTreeSet<(String, String)> {
    let Action::Forward(forward) = &reply.answer else { return BTreeSet::new() };
    let named = forward.groups.iter().map(|entry| match &entry.group {
        ForwardTarget::Service { name, .. } => (member.object().namespace.clone(), name.clone()),
        ForwardTarget::GroupArn(group) | ForwardTarget::GroupName(group) => (String::new(), group.clone()),
    });
    named.collect()
}

/// A client can send any host name to any of the group's load balancers. So a rule that keeps clients out has to be
/// wherever a wider route would forward those requests to the backends of its Ingress. One without backends guards all.
fn could_be_bypassed(rule: &ParsedPath, own_services: &BTreeSet<(String, String)>, wide: &[WideRoute]) -> bool {
    let refuses = matches!(&rule.reply.answer, Action::Fixed(response) if response.status.starts_with('4'));
    let leads_there = |route: &WideRoute| own_services.is_empty() || !route.services.is_disjoint(own_services);
    (refuses || rule.reply.login_field.is_some())
        && wide.iter().any(|route| leads_there(route) && matching::overlaps(&route.conditions, &rule.conditions))
}

/// A member without routes here opens no secure port, and its certificates take no room. Only where the others leave
/// such a port without any certificate does one of them lend its first.
pub(super) fn withhold_certificates(contributions: &mut [Contribution], without_routes: &BTreeSet<ObjectRef>) {
    let secure_ports = |member: &Contribution| {
        let secure = member.ports.iter().flatten().filter(|(_, request)| request.protocol.is_secure());
        secure.map(|(port, _)| *port).collect::<BTreeSet<u16>>()
    };
    let with_routes = || contributions.iter().filter(|member| !without_routes.contains(&member.object));
    let certified: BTreeSet<u16> =
        with_routes().filter(|member| !member.certificates.is_empty()).flat_map(secure_ports).collect();
    let mut bare: BTreeSet<u16> = &with_routes().flat_map(secure_ports).collect() - &certified;
    for member in contributions.iter_mut().filter(|member| without_routes.contains(&member.object)) {
        let ports = secure_ports(member);
        let lends =
            member.standing == MemberStanding::Active && !member.certificates.is_empty() && !ports.is_disjoint(&bare);
        member.certificates.truncate(lends.into());
        if lends {
            bare = &bare - &ports;
        }
        let requests = member.ports.iter_mut().flatten().filter(|(port, _)| ports.contains(port));
        requests.for_each(|(_, request)| request.usage = PortUse::Configures);
    }
}

/// For the residents of a shard that the group should no longer have.
pub(super) fn surplus_warnings(membership: &Membership, cluster: &Cluster) -> Vec<Diagnostic> {
    let is_surplus =
        |(group, shard)| cluster.placements.get(group).is_some_and(|placement| placement.surplus.contains(&shard));
    if !membership.id.shard().is_some_and(is_surplus) {
        return Vec::new();
    }
    let key = own::MAX_LOAD_BALANCERS.name();
    let message =
        format!("the group has more load balancers than {key} allows, and this Ingress cannot move to another");
    let fix = format!("raise {key}, or make room on the group's other load balancers");
    let residents = membership.members.iter().filter(|member| !membership.remote.contains(&member.object));
    residents.map(|member| Diagnostic::new(Code::Inherited, &member.object, Field::Object, &message, &fix)).collect()
}
