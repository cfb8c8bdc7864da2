//! Whom the stack's own security group admits.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use lbc_aws_types::{Permission, Scheme, SecurityGroup, Source};

use crate::diagnostic::{Code, NO_FIX, ObjectRef};
use crate::model::{Balancer, SecurityGroupRef, SharedSetting};
use crate::plan::describe::list;
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::step::{OnRefusal, Stage};
use crate::plan::{Memory, Step, Write, balancer};

/// No request from the internet comes from these.
const PRIVATE_NETWORKS: [&str; 4] = ["10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16"];

/// What the stack's own security group still admits, and the manifests shut out.
#[derive(Default)]
pub(crate) struct Strangers(Vec<Permission>);

impl Strangers {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn can_reach(&self, port: u16) -> bool {
        self.0.iter().any(|rule| rule.opens(port))
    }
}

pub(crate) fn plan(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    live: &SecurityGroup,
    wanted: &BTreeSet<Permission>,
) -> Strangers {
    let present: BTreeSet<Permission> = live.inbound.iter().map(|rule| rule.permission.clone()).collect();
    let wanted = wanted | &for_closing_ports(round, &draft.memory, wanted, &present);
    let Some(wanted) = beside_a_predecessor(round, live, &wanted, &present) else { return Strangers::default() };
    draft.memory.sources.extend(wanted.iter().map(Permission::to_string));
    let mut missing: Vec<Permission> = wanted.difference(&present).cloned().collect();
    let mut stale: Vec<Permission> = present.difference(&wanted).cloned().collect();
    spare_foreign_sources(round, draft, live, &mut stale, !missing.is_empty());
    stale.retain(|rule| !admits_to_a_lingering_listener(round, rule));
    let (outgrown, shut_out): (Vec<_>, Vec<_>) =
        stale.iter().cloned().partition(|old| wanted.iter().any(|new| covers(new, old)));
    let restricts = !shut_out.is_empty();
    let strangers = Strangers(shut_out);

    // More clients are let in on a port only when its routes are as the new manifests have them.
    let is_new_port = |new: &Permission| !present.iter().any(|old| same_ports(old, new));
    // The Services of a group have no port in common.
    let leaver = round.context.leaving.first().filter(|_| !round.stack.id.is_service_group());
    let mut stage = Stage::Restrict;
    if !restricts && missing.iter().any(is_new_port) {
        missing.retain(is_new_port);
        stale.clear();
    } else if let Some(leaver) = leaver.filter(|_| !restricts && !missing.is_empty()) {
        let message = format!("{} is admitted when the routes of {leaver} have left the load balancer", list(&missing));
        draft.note(Code::HandingOver, &[], message, NO_FIX);
        return strangers;
    } else if !restricts {
        stale = outgrown;
        stage = Stage::Adjust;
    }
    if round.stack.id.is_service_group() {
        swap_for_each_service(round, draft, live, Swap { stale, missing }, stage);
        return strangers;
    }
    let authors = round.stack.authors.of([SharedSetting::Access]);
    let blame = |step: Step| match restricts || !authors.is_empty() {
        true => round.guarding(step, [SharedSetting::Access]),
        false => step,
    };
    let chain = swap_steps(round, live, &stale, &missing).into_iter().map(|step| blame(step).at(stage)).collect();
    draft.chain(chain);
    strangers
}

#[derive(Default)]
struct Swap {
    stale: Vec<Permission>,
    missing: Vec<Permission>,
}

/// AWS refuses a call as a whole, so each Service's sources have calls of their own.
fn swap_for_each_service(round: &Round<'_>, draft: &mut Draft<'_>, live: &SecurityGroup, all: Swap, stage: Stage) {
    let owner_of = |rule: &Permission| {
        let mut listeners = round.stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
        listeners.find(|listener| rule.opens(listener.spec.port))?.default_owner.as_ref()
    };
    let mut swaps = BTreeMap::<Option<&ObjectRef>, Swap>::new();
    all.stale.into_iter().for_each(|rule| swaps.entry(owner_of(&rule)).or_default().stale.push(rule));
    all.missing.into_iter().for_each(|rule| swaps.entry(owner_of(&rule)).or_default().missing.push(rule));
    for (owner, Swap { stale, missing }) in swaps {
        let blame = |step: Step| match (owner, &step.on_refusal) {
            (Some(_), OnRefusal::Report) => step.of(owner).or(OnRefusal::Hold),
            _ => step.of(owner),
        };
        draft.chain(swap_steps(round, live, &stale, &missing).into_iter().map(|step| blame(step).at(stage)).collect());
    }
}

/// Where this group takes over from the user's, a port that serves until its successor does needs sources in it too.
/// It gets those that all wanted ports have.
fn for_closing_ports(
    round: &Round<'_>,
    memory: &Memory,
    wanted: &BTreeSet<Permission>,
    present: &BTreeSet<Permission>,
) -> BTreeSet<Permission> {
    let mut sources = BTreeSet::new();
    let main = round.stack.balancers.first().zip(round.pairs.balancers.get(Balancer::MAIN));
    let Some((balancer, live)) = main.filter(|(balancer, live)| balancer::changes_identity(round, balancer, live))
    else {
        return sources;
    };
    let on_port =
        |rule: &Permission, port: u16| Permission { from_port: port.into(), to_port: port.into(), ..rule.clone() };
    let ports: Vec<u16> = balancer.listeners.iter().map(|listener| listener.spec.port).collect();
    let is_common = |rule: &&Permission| ports.iter().all(|port| wanted.contains(&on_port(rule, *port)));
    for closing in &live.listeners {
        let port = closing.listener.spec.port;
        let owners = memory.owners(&closing.listener.arn);
        // A member that has a say in the settings may have sources of its own.
        let is_for_a_held_author = round.stack.ownership.owner.is_none() && round.is_for_the_held(owners, &[]);
        let has_sources = ports.contains(&port) || present.iter().any(|rule| rule.opens(port));
        if owners.is_some() && !is_for_a_held_author && !has_sources {
            sources.extend(wanted.iter().filter(is_common).map(|rule| on_port(rule, port)));
        }
    }
    sources
}

/// A replaced load balancer has the same group as its successor. `None` leaves the group as it is.
fn beside_a_predecessor(
    round: &Round<'_>,
    live: &SecurityGroup,
    wanted: &BTreeSet<Permission>,
    present: &BTreeSet<Permission>,
) -> Option<BTreeSet<Permission>> {
    let mut outgoing = round.pairs.outgoing.iter().map(|old| &old.balancer);
    let Some(predecessor) = outgoing.find(|old| old.security_groups.contains(&live.id)) else {
        return Some(wanted.clone());
    };
    let successor = &round.pairs.balancers.get(Balancer::MAIN)?.balancer;
    if (predecessor.spec.scheme, successor.spec.scheme) != (Scheme::InternetFacing, Scheme::Internal) {
        return Some(wanted.clone());
    }
    // The sources of an internal load balancer must not open the public one to more of the internet.
    let is_exposed = |rule: &Permission| {
        round.pairs.outgoing.iter().flat_map(|old| &old.listeners).any(|one| rule.opens(one.listener.spec.port))
    };
    let mut both: BTreeSet<Permission> = present.iter().filter(|rule| is_exposed(rule)).cloned().collect();
    for rule in wanted {
        let safe = if is_exposed(rule) { private_parts(rule) } else { vec![rule.clone()] };
        both.extend(safe.into_iter().filter(|new| !present.iter().any(|old| old != new && covers(old, new))));
    }
    Some(both)
}

fn spare_foreign_sources(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    live: &SecurityGroup,
    stale: &mut Vec<Permission>,
    lacks_some: bool,
) {
    // Without a record, sources that are missing are the only sign of an edit.
    if round.run_kind.edited || (round.run_kind.upgraded && lacks_some) {
        draft.memory.sources.extend(stale.iter().map(Permission::to_string));
    }
    // A port that has changed hands must not open to the sources of the Service that had it, recorded or not.
    let wanted = round.stack.balancers.iter().flat_map(|balancer| &balancer.listeners).map(|one| one.spec.port);
    let is_closed = |port: &u16| round.observed.balancers.iter().all(|live| live.listener(*port).is_none());
    for port in wanted.filter(|port| round.stack.id.is_service_group() && is_closed(port)) {
        draft.memory.sources.extend(stale.iter().filter(|rule| rule.opens(port)).map(Permission::to_string));
    }
    let foreign: Vec<_> = stale.extract_if(.., |rule| !draft.memory.sources.contains(&rule.to_string())).collect();
    if !foreign.is_empty() {
        let message = format!("someone else made security group {} admit {}", live.id, list(&foreign));
        let fix = "add the source to the manifest, or the next edit revokes it";
        draft.note(Code::ForeignAddition, &[], message, fix);
    }
}

fn swap_steps(round: &Round<'_>, live: &SecurityGroup, stale: &[Permission], missing: &[Permission]) -> Vec<Step> {
    let subject = format!("security group {}", live.name);
    let admit = |rules: &[Permission]| {
        let write = Write::Authorize { security_group: live.id.clone(), permissions: rules.to_vec() };
        Step::new(write, &subject, format!("admit {}", list(rules)))
    };
    let revoke = |rules: &[Permission]| {
        let write = Write::Revoke { security_group: live.id.clone(), permissions: rules.to_vec() };
        Step::new(write, &subject, format!("stop admitting {}", list(rules)))
    };
    match (missing.len(), stale.len()) {
        (0, 0) => Vec::new(),
        (0, _) => vec![revoke(stale)],
        (_, 0) => vec![admit(missing)],
        _ if !round.failures.security_group_full => vec![admit(missing).or(OnRefusal::Reconsider), revoke(stale)],
        // Old and new do not fit side by side. Growing to the new size first shows whether the new set fits at
        // all, and if it does not, the old one is untouched.
        (new, old) if new > old => vec![admit(&missing[..new - old])],
        (new, old) => {
            let out = &stale[..old - new / 2];
            let into = &missing[..new - new / 2];
            vec![revoke(out), admit(into).or(OnRefusal::Undo(Box::new(admit(out))))]
        }
    }
}

/// A listener that stays for a held member, or has yet to be deleted, keeps its sources.
fn admits_to_a_lingering_listener(round: &Round<'_>, rule: &Permission) -> bool {
    let Some(port) = u16::try_from(rule.from_port).ok().filter(|_| rule.from_port == rule.to_port) else {
        return false;
    };
    let mut wanted = round.stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
    round.observed.balancers.iter().any(|live| live.listener(port).is_some())
        && !wanted.any(|listener| listener.spec.port == port)
}

/// Whether the stack's own group has begun to admit clients to a port. What the user's groups admit is not known.
pub(crate) fn admits_clients(round: &Round<'_>, balancer: &Balancer, port: u16) -> bool {
    let managed =
        round.stack.security_group.iter().filter(|_| balancer.security_groups.contains(&SecurityGroupRef::Managed));
    let mut present = round.observed.managed_security_group().into_iter().flat_map(|group| &group.inbound);
    !managed.flat_map(|group| &group.inbound).any(|rule| rule.opens(port))
        || present.any(|rule| rule.permission.opens(port))
}

fn same_ports(one: &Permission, other: &Permission) -> bool {
    (&one.protocol, one.from_port, one.to_port) == (&other.protocol, other.from_port, other.to_port)
}

fn covers(wide: &Permission, narrow: &Permission) -> bool {
    same_ports(wide, narrow)
        && match (&wide.source, &narrow.source) {
            (Source::Cidr(wide), Source::Cidr(narrow)) => wide.contains(narrow),
            (wide, narrow) => wide == narrow,
        }
}

fn private_parts(rule: &Permission) -> Vec<Permission> {
    let Source::Cidr(cidr) = rule.source else { return Vec::new() };
    let networks = PRIVATE_NETWORKS.iter().filter_map(|network| network.parse::<IpNet>().ok());
    let parts = networks.filter_map(|network| match (cidr.contains(&network), network.contains(&cidr)) {
        (true, _) => Some(network),
        (_, true) => Some(cidr),
        _ => None,
    });
    parts.map(|part| Permission { source: Source::Cidr(part), ..rule.clone() }).collect()
}
