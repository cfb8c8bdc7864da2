//! What a shard gets of the members that are on another: every rule that has a say in the answer to a request which DNS
//! sends here. So a request gets the answer that one large load balancer would give.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::{Action, Actions, Condition, Patterns};

use super::hosts::{IngressHosts, is_wildcard, reaches, takes_any};
use super::parse::{ForwardTarget, ParsedIngress, ParsedPath, ParsedResponse};
use crate::annotations::own;
use crate::assemble::contribution::{Contribution, MemberStanding, PortUse};
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::facts::Live;
use crate::model::{Membership, Stack, matching, missing_backend};

/// The remote members of one shard.
pub(super) struct RemoteMembers<'a> {
    remote: &'a BTreeSet<ObjectRef>,
    /// Those that have rules, and none of them here.
    pub without_routes: BTreeSet<ObjectRef>,
    /// The rules that belong here of those that have an address, and so may have them in force.
    needed: Vec<NeededRule>,
    /// The residents that have an address.
    addressed: BTreeSet<ObjectRef>,
}

struct NeededRule {
    owner: ObjectRef,
    conditions: Vec<Condition>,
    may_keep_out: bool,
}

/// What tells which of the remote members' rules a shard needs.
struct ShardRequests {
    /// The residents' hosts.
    names: BTreeSet<String>,
    /// The routes here that forward the requests of more than one host, each with the namespaces of its backends.
    wide_routes: Vec<(Vec<Condition>, Namespaces)>,
    /// The namespaces of the backends that each host of the group has.
    backends: BTreeMap<String, Namespaces>,
}

/// A target group that is named directly counts as in the namespace "".
type Namespaces = BTreeSet<String>;

impl<'a> RemoteMembers<'a> {
    /// Leaves the remote members the rules that this shard needs.
    pub fn narrow(remote: &'a BTreeSet<ObjectRef>, members: &mut [ParsedIngress]) -> Self {
        let mut found =
            Self { remote, without_routes: BTreeSet::new(), needed: Vec::new(), addressed: BTreeSet::new() };
        if remote.is_empty() {
            return found;
        }
        let requests = ShardRequests::of(members, remote);
        for member in members {
            let object = member.object().clone();
            let has_an_address = !member.ingress.status.load_balancer.ingress.is_empty();
            if !remote.contains(&object) {
                found.addressed.extend(has_an_address.then_some(object));
                continue;
            }
            let unreadable = unreadable_rules(member);
            // Its own shard tells it what is wrong.
            if member.reader.finish().iter().any(Diagnostic::is_error) && member.standing == MemberStanding::Active {
                member.standing = MemberStanding::Held;
            }
            let had_rules = !member.routes.rules.is_empty();
            member.routes.rules.retain(|rule| requests.need(&rule.conditions, keeps_out(rule)));
            if has_an_address {
                let read = member.routes.rules.iter().map(|rule| (rule.conditions.clone(), keeps_out(rule)));
                let default = member.ingress.spec.default_backend.iter().map(|_| (Vec::new(), false));
                let unread = unreadable.into_iter().filter(|conditions| requests.need(conditions, true));
                for (conditions, may_keep_out) in read.chain(default).chain(unread.map(|conditions| (conditions, true)))
                {
                    found.needed.push(NeededRule { owner: object.clone(), conditions, may_keep_out });
                }
            }
            if had_rules && member.routes.replies().next().is_none() {
                found.without_routes.insert(object);
            }
        }
        found
    }

    /// A held member keeps its rules only where it has them. No new route may forward what such a rule keeps out
    /// elsewhere, and no member may move here whose clients it answers.
    pub fn hold_whoever_lacks_their_rules(&self, stack: &mut Stack, live: &Live) {
        let is_live = |rule: &NeededRule| {
            let mut of_its_owner = live.routes.iter().filter(|route| route.may_be_of(&rule.owner));
            // A member that is split or cannot be read has other conditions than these, which lie within them.
            of_its_owner.any(|route| match route.spec.conditions.is_empty() {
                true => rule.conditions.is_empty() && route.owner.as_ref() == Some(&rule.owner),
                false => matching::covers(&rule.conditions, &route.spec.conditions),
            })
        };
        let lacking: Vec<_> =
            self.needed.iter().filter(|rule| stack.held.contains(&rule.owner) && !is_live(rule)).collect();
        let mut waiting = BTreeMap::new();
        for (member, conditions) in forwarding_routes(stack).filter(|_| !lacking.is_empty()) {
            let is_new =
                || !live.routes.iter().any(|route| route.may_be_of(member) && route.has_conditions(conditions));
            let moves_here = || self.addressed.contains(member) && !live.serves(member);
            let is_missed = |rule: &&&NeededRule| match rule.may_keep_out {
                true => matching::overlaps(&rule.conditions, conditions) && is_new(),
                false => matching::overlaps(&only_hosts(&rule.conditions), conditions) && moves_here(),
            };
            waiting.extend(lacking.iter().find(is_missed).map(|rule| (member.clone(), &rule.owner)));
        }
        for (member, other) in &waiting {
            let message = format!("{other} has rules for this Ingress's requests too, and {} lacks them", stack.id);
            let fix = format!("if this lasts, correct or resume {other}; its events say how");
            stack.diagnostics.push(Diagnostic::new(Code::Waiting, member, Field::Object, message, fix));
        }
        stack.hold_each(&waiting.into_keys().collect());
    }

    /// No load balancer is made for remote members alone.
    pub fn hold_unless_a_resident_is_served(&self, stack: &mut Stack, live: &Live) {
        let mut residents = stack.members.iter().filter(|member| !self.remote.contains(member));
        if live.routes.is_empty() && residents.all(|member| stack.held.contains(member)) {
            stack.hold_each(self.remote);
        }
    }
}

impl ShardRequests {
    fn of(members: &[ParsedIngress], remote: &BTreeSet<ObjectRef>) -> Self {
        let residents = members.iter().filter(|member| !remote.contains(member.object()));
        let names = residents.flat_map(|member| IngressHosts::of_parsed(member).names).collect();
        let mut requests = Self { names, wide_routes: Vec::new(), backends: BTreeMap::new() };
        for member in members {
            let rules = member.routes.rules.iter().map(|rule| (&rule.conditions[..], &rule.reply));
            for (conditions, reply) in rules.chain(member.routes.default.iter().map(|reply| (&[][..], reply))) {
                let namespaces = backend_namespaces(member, reply);
                let hosts = matching::hosts(conditions);
                for name in &hosts.values {
                    requests.backends.entry(name.to_ascii_lowercase()).or_default().extend(namespaces.iter().cloned());
                }
                let is_wide = takes_any(hosts) || hosts.values.iter().any(|name| is_wildcard(name));
                if is_wide && !namespaces.is_empty() && requests.are_sent_to(hosts) {
                    requests.wide_routes.push((conditions.to_vec(), namespaces));
                }
            }
        }
        requests
    }

    fn are_sent_to(&self, hosts: &Patterns) -> bool {
        takes_any(hosts) || hosts.values.iter().any(|pattern| reaches(pattern, &self.names))
    }

    fn need(&self, conditions: &[Condition], keeps_out: bool) -> bool {
        self.are_sent_to(matching::hosts(conditions)) || (keeps_out && self.could_bypass(conditions))
    }

    /// A client can send any host name to any of the group's load balancers. So a rule that keeps clients out has to be
    /// wherever a wider route could forward those requests to the host's own pods. For a host without any, all count.
    fn could_bypass(&self, guard: &[Condition]) -> bool {
        let is_behind = |name: &String, namespaces: &Namespaces| {
            let own = self.backends.get(&name.to_ascii_lowercase()).filter(|own| !own.is_empty() && !is_wildcard(name));
            own.is_none_or(|own| !own.is_disjoint(namespaces))
        };
        self.wide_routes.iter().any(|(conditions, namespaces)| {
            matching::hosts(guard).values.iter().any(|name| is_behind(name, namespaces))
                && matching::overlaps(conditions, guard)
        })
    }
}

fn backend_namespaces(member: &ParsedIngress, reply: &ParsedResponse) -> Namespaces {
    let Action::Forward(forward) = &reply.answer else { return Namespaces::new() };
    let namespaces = forward.groups.iter().map(|entry| match entry.group {
        ForwardTarget::Service { .. } => member.object().namespace.clone(),
        ForwardTarget::GroupArn(_) | ForwardTarget::GroupName(_) => String::new(),
    });
    namespaces.collect()
}

/// Whether it demands a login, or answers with an error on purpose.
fn keeps_out(rule: &ParsedPath) -> bool {
    let is_an_error = matches!(&rule.reply.answer, Action::Fixed(response) if !response.status.starts_with('2'));
    let actions: Actions<ForwardTarget> = rule.reply.answer.clone().into();
    rule.reply.login_field.is_some() || (is_an_error && !missing_backend::is_the_answer_of(&actions))
}

/// If any of a member's paths cannot be read, a condition for each host of its spec.
fn unreadable_rules(member: &ParsedIngress) -> Vec<Vec<Condition>> {
    let rules = &member.ingress.spec.rules;
    let paths: usize = rules.iter().flat_map(|rule| &rule.http).map(|http| http.paths.len()).sum();
    let read: BTreeSet<&Field> = member.routes.rules.iter().map(|rule| &rule.field).collect();
    let for_host = |host: &str| Vec::from_iter((!host.is_empty()).then(|| Condition::Host(Patterns::plain([host]))));
    rules.iter().filter(|_| read.len() < paths).map(|rule| for_host(&rule.host)).collect()
}

fn only_hosts(conditions: &[Condition]) -> Vec<Condition> {
    conditions.iter().filter(|condition| matches!(condition, Condition::Host(_))).cloned().collect()
}

/// Each with its member and its conditions.
fn forwarding_routes(stack: &Stack) -> impl Iterator<Item = (&ObjectRef, &[Condition])> {
    let listeners = stack.balancers.iter().take(1).flat_map(|balancer| &balancer.listeners);
    let routes = listeners.flat_map(|listener| {
        let rules = listener.rules.iter().map(|rule| (&rule.owner, &rule.spec.conditions[..], &rule.spec.actions));
        rules.chain(listener.default_owner.iter().map(|owner| (owner, &[][..], &listener.spec.default_actions)))
    });
    routes
        .filter(|(.., actions)| matches!(actions.answer, Action::Forward(_)))
        .map(|(member, conditions, _)| (member, conditions))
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
