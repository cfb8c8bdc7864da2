//! The addresses for the members' status. Whoever has one keeps it until the new one serves as well.

use std::collections::BTreeSet;

use crate::diagnostic::{Kind, ObjectRef};
use crate::model::Balancer;
use crate::plan::draft::Draft;
use crate::plan::listener::ports;
use crate::plan::listener::ports::Successor;
use crate::plan::round::Round;
use crate::plan::sharing::borrowed::{HiddenRule, hidden_rules};
use crate::plan::state::memory::member_key;
use crate::plan::step::Stage;
use crate::plan::target_group::readiness;
use crate::plan::target_group::readiness::{ServiceLevel, WaitingChange};
use crate::plan::{Address, Exposure, Memory, ObservedBalancer, Sibling, Write, balancer, pairing, target_group};

#[derive(Debug, Default)]
pub(crate) struct Publication {
    /// The main load balancer's first.
    pub addresses: Vec<Address>,
    /// Members whose status must keep its old address for now.
    pub unready: BTreeSet<ObjectRef>,
    /// AWS has accepted every successor, some under another name, so the old load balancers may make way for them.
    pub trial_has_passed: bool,
}

pub(crate) fn plan(round: &Round<'_>, draft: &mut Draft<'_>) -> Publication {
    let mut publication = Publication::default();
    let stack = round.stack;
    let building = draft.has_steps_before(Stage::Adjust);
    let mut main_serves = round.pairs.balancers.contains_key(Balancer::MAIN) || stack.balancers.is_empty();
    let mut all_serve = main_serves;
    for wanted in &stack.balancers {
        let Some(live) = round.pairs.balancers.get(&*wanted.resource).copied() else { continue };
        if live.is_trial() {
            main_serves &= wanted.resource != Balancer::MAIN;
            all_serve = false;
            continue;
        }
        if round.context.await_active {
            balancer::is_active(round, draft, live);
        }
        publication.addresses.push(Address::of(&wanted.resource, live));
        let is_main = wanted.resource == Balancer::MAIN;
        if let Some(old) = predecessor_of(round, wanted).filter(|_| !round.is_published(live)) {
            let serves = !building
                && !strands_a_held_route(round, &draft.memory, old, live)
                && serves_like(round, draft, wanted, live, Some(&Exposure::of(old)), None);
            main_serves &= serves || !is_main;
            all_serve &= serves;
        }
        // A member that was held when the others got the new address has yet to get it.
        if let Some(old) =
            predecessor_of(round, wanted).filter(|old| round.is_published(old) && round.is_published(live))
        {
            let former = Exposure::of(old);
            for member in stack.members.iter().filter(|member| !stack.is_held(member)) {
                if building || !serves_like(round, draft, wanted, live, Some(&former), Some(member)) {
                    publication.unready.insert(member.clone());
                }
            }
        }
        for member in stack.members.iter().filter(|member| round.context.arriving.contains(member)) {
            if building || !serves_an_arrival(round, draft, wanted, live, member) {
                publication.unready.insert(member.clone());
            }
        }
        // Others may be serving an Ingress's requests at this very address, so its status tells when it has taken them.
        for member in stack.members.iter().filter(|member| live.is_borrowed && lacks_its_first_address(round, member)) {
            if !serves_like(round, draft, wanted, live, Some(&Exposure::default()), Some(member)) {
                publication.unready.insert(member.clone());
            }
        }
    }
    // A frontend NLB on trial needs an ALB that serves. One that is not on trial has no say, since it waits for the ALB.
    let is_main_on_trial = round.pairs.balancers.get(Balancer::MAIN).is_some_and(|live| live.is_trial());
    if is_main_on_trial || (main_serves && publication.unready.is_empty()) {
        publication.trial_has_passed = judge_trials(round, draft);
    }
    if !all_serve {
        publication.unready.extend(stack.members.iter().cloned());
    }
    for member in &stack.frontend_only {
        if !may_name_the_frontend_alone(round, draft, member) {
            publication.unready.insert(member.clone());
        }
    }
    target_group::frontend_targets(round, draft, main_serves);
    publication
}

/// Only of an Ingress, since one route that waits must not keep a Gateway from its address.
fn lacks_its_first_address(round: &Round<'_>, member: &ObjectRef) -> bool {
    member.kind == Kind::Ingress && !round.stack.is_held(member) && !round.context.first_published.contains_key(member)
}

/// An active NLB will do, unless the member's clients come to the ALB so far. Those move only to an NLB that serves.
fn may_name_the_frontend_alone(round: &Round<'_>, draft: &mut Draft<'_>, member: &ObjectRef) -> bool {
    let stack = round.stack;
    let Some(wanted) = stack.balancers.iter().find(|one| one.resource != Balancer::MAIN) else { return false };
    let Some(live) = round.pairs.balancers.get(&*wanted.resource).copied() else { return false };
    let mut albs =
        round.observed.balancers.iter().filter(|one| round.observed.role_of(&stack.id, one) == Balancer::MAIN);
    let address = round.context.first_published.get(member).filter(|_| !stack.is_held(member));
    if !address.is_some_and(|address| albs.any(|alb| alb.balancer.dns_name.eq_ignore_ascii_case(address))) {
        return balancer::is_active(round, draft, live);
    }
    let ports = wanted.listeners.iter().filter(|one| one.owners.contains(member)).map(|one| one.spec.port);
    let listeners = ports.filter_map(|port| live.listener(port));
    let mut groups = listeners.flat_map(|one| one.listener.spec.default_actions.serving_target_groups());
    // An ALB that routes by host answers the NLB's checks with 404, and gets its traffic all the same.
    serves_like(round, draft, wanted, live, Some(&Exposure::default()), Some(member))
        && groups.all(|arn| readiness::meets(round, draft, arn, ServiceLevel::FailingOpen, true, Some(member)))
}

/// An ALB and its frontend NLB pass together, or not at all.
fn judge_trials(round: &Round<'_>, draft: &mut Draft<'_>) -> bool {
    let mut trials = Vec::new();
    for wanted in &round.stack.balancers {
        match round.pairs.balancers.get(&*wanted.resource).copied() {
            Some(live) if live.is_trial() => trials.push((wanted, live)),
            Some(_) => {}
            None => return false,
        }
    }
    if trials.is_empty() || !trials.iter().all(|(wanted, trial)| passes_trial(round, draft, wanted, trial)) {
        return false;
    }
    // Another stack makes way when it hears that AWS has refused this.
    for (wanted, _) in trials.into_iter().filter(|(wanted, _)| pairing::namesake(round, wanted).is_none()) {
        balancer::create(round, draft, wanted);
    }
    true
}

fn passes_trial(round: &Round<'_>, draft: &mut Draft<'_>, wanted: &Balancer, trial: &ObservedBalancer) -> bool {
    // The real one is refused for as long as another stack has its name.
    let is_expected = |write: &Write| matches!(write, Write::CreateBalancer { .. });
    let is_accepted = !draft.has_steps() && round.failures.writes.iter().all(is_expected);
    if !is_accepted || round.successor_is_in_doubt() {
        return false;
    }
    if let Some(old) = predecessor_of(round, wanted)
        && (strands_a_held_route(round, &draft.memory, old, trial)
            || !serves_like(round, draft, wanted, trial, Some(&Exposure::of(old)), None))
    {
        return false;
    }
    round.context.arriving.iter().all(|member| serves_an_arrival(round, draft, wanted, trial, member))
}

/// Whether it serves a member as well as the stack that the member comes from.
fn serves_an_arrival(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    wanted: &Balancer,
    live: &ObservedBalancer,
    member: &ObjectRef,
) -> bool {
    // A frontend NLB has no routes to compare.
    let nothing = Exposure::default();
    let former = if wanted.resource == Balancer::MAIN { round.context.former.get(member) } else { Some(&nothing) };
    !waits_for_a_held_route(round, draft, member)
        && !waits_for_a_hidden_rule(round, draft, wanted, live, member)
        && serves_like(round, draft, wanted, live, former, Some(member))
        && serves_remote_members(round, draft, wanted, live)
}

/// The rules that a group has on all its load balancers answer some of an arriving member's requests.
fn serves_remote_members(round: &Round<'_>, draft: &mut Draft<'_>, wanted: &Balancer, live: &ObservedBalancer) -> bool {
    let Some(sibling) = round.context.sibling.as_ref().and_then(Sibling::balancer) else { return true };
    let owners =
        wanted.listeners.iter().flat_map(|one| one.rules.iter().map(|rule| &rule.owner).chain(&one.default_owner));
    let remote: BTreeSet<&ObjectRef> = owners.filter(|owner| round.stack.ownership.remote.contains(owner)).collect();
    remote.into_iter().all(|member| serves_like(round, draft, wanted, live, Some(&Exposure::of(sibling)), Some(member)))
}

/// On a shared load balancer, somebody else's rule may answer the requests that the member gets where it comes from.
fn waits_for_a_hidden_rule(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    wanted: &Balancer,
    live: &ObservedBalancer,
    member: &ObjectRef,
) -> bool {
    let listeners = wanted.listeners.iter().filter_map(|one| Some((one, live.listener(one.spec.port)?)));
    let mut hidden = listeners.flat_map(|(listener, found)| hidden_rules(round, listener, live, found));
    let Some(hidden) = hidden.find(|rule| round.stack.ownership.answers_for(member, rule.owner)) else { return false };
    let wait = WaitingChange {
        key: format!("hidden {member}"),
        owner: Some(member),
        change: "the change of address".into(),
        obstacle: hidden.message,
        fix: HiddenRule::FIX.into(),
        is_up_to_aws: false,
    };
    readiness::must_wait(round, draft, wait)
}

/// A Gateway's former load balancer may serve a route that is held here, and it would be lost with that address.
fn waits_for_a_held_route(round: &Round<'_>, draft: &mut Draft<'_>, gateway: &ObjectRef) -> bool {
    let stack = round.stack;
    let is_left_behind = |route: &&ObjectRef| {
        stack.ownership.is_attached(route) && stack.ownership.answers_for(gateway, route) && stack.is_held(route)
    };
    let Some(route) = stack.members.iter().find(is_left_behind).filter(|_| !stack.is_held(gateway)) else {
        return false;
    };
    let wait = WaitingChange {
        key: format!("move {route}"),
        owner: Some(gateway),
        change: "the change of address".into(),
        obstacle: format!("{route} is held, and has no rules on the new load balancer"),
        fix: "correct or delete that route; its status says how".into(),
        is_up_to_aws: false,
    };
    readiness::must_wait(round, draft, wait)
}

/// Of several, the one that clients know.
pub(crate) fn predecessor_of<'a>(round: &Round<'a>, wanted: &Balancer) -> Option<&'a ObservedBalancer> {
    let outgoing = round.pairs.outgoing.iter().copied().filter(|old| !old.is_trial());
    let in_its_role = outgoing.filter(|old| round.observed.role_of(&round.stack.id, old) == wanted.resource);
    in_its_role.min_by_key(|old| !round.is_published(old))
}

/// An attached route has no address of its own. Were its owner's to change, a held one would be left on the old load balancer.
fn strands_a_held_route(round: &Round<'_>, memory: &Memory, old: &ObservedBalancer, new: &ObservedBalancer) -> bool {
    let serves = |live: &ObservedBalancer, key: &String| {
        let mut routes = live.listeners.iter().flat_map(|listener| listener.routes());
        routes.any(|(arn, route)| memory.route_owners(arn, route).is_some_and(|owners| owners.contains(key)))
    };
    let held = round
        .stack
        .members
        .iter()
        .filter(|member| round.stack.ownership.is_attached(member) && round.stack.is_held(member));
    held.map(member_key).any(|key| serves(old, &key) && !serves(new, &key))
}

/// Whether it serves the routes of one member, or of all, as well as the `former` load balancer does.
fn serves_like(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    balancer: &Balancer,
    live: &ObservedBalancer,
    former: Option<&Exposure>,
    member: Option<&ObjectRef>,
) -> bool {
    if !balancer::is_active(round, draft, live) {
        return false;
    }
    if balancer.listeners.is_empty() && former.is_none_or(|former| !former.is_empty()) {
        return !readiness::must_wait(
            round,
            draft,
            WaitingChange {
                key: format!("open {}", live.balancer.arn),
                owner: member.or(round.stack.members.first()),
                change: "the change of address".into(),
                obstacle: "the new load balancer has no listener".into(),
                fix: "correct its listeners and routes, or undo the change".into(),
                is_up_to_aws: false,
            },
        );
    }
    // A Gateway moves with the routes that are attached to it.
    let moves = |other: &ObjectRef| member.is_none_or(|member| round.stack.ownership.answers_for(member, other));
    let mut serves = true;
    for listener in balancer.listeners.iter().filter(|one| one.owners.iter().any(moves)) {
        let routes = former.map(|former| former.routes_for(listener.spec.port));
        let successor = Successor { balancer, listener, live };
        serves &= ports::takes_over(round, draft, successor, routes.as_deref(), |new| moves(new.owner));
    }
    serves
}
