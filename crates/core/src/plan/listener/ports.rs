//! Traffic that moves between listeners, by a redirect or with its clients. The old route stays until the new port serves.

use std::collections::BTreeSet;

use lbc_aws_types::{Action, Actions, Condition, Redirect};

use super::routes::BalancerRoutes;
use super::verdict;
use super::verdict::hides;
use crate::diagnostic::ObjectRef;
use crate::model::matching::overlaps;
use crate::model::{Balancer, Listener, TargetGroupRef, missing_backend};
use crate::plan::balancer::sources;
use crate::plan::canonical::canonical_conditions;
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::state::memory::member_key;
use crate::plan::state::observed::RouteRef;
use crate::plan::target_group::readiness;
use crate::plan::target_group::readiness::{ServiceLevel, WaitingChange};
use crate::plan::{ObservedBalancer, ObservedListener};

/// The other port of the same load balancer that these actions send clients to.
pub(crate) fn redirect_port<G>(actions: &Actions<G>, own_port: u16) -> Option<u16> {
    let Action::Redirect(redirect) = &actions.answer else { return None };
    let keeps_host = redirect.host == Redirect::unchanged(redirect.status).host;
    redirect.port.parse().ok().filter(|port| keeps_host && *port != own_port)
}

/// A rule that the manifests ask for, or the default actions of a member.
#[derive(Clone, Copy)]
pub(crate) struct WantedRoute<'a> {
    pub owner: &'a ObjectRef,
    pub conditions: &'a [Condition],
    pub actions: &'a Actions<TargetGroupRef>,
}

fn wanted_routes(listener: &Listener) -> impl Iterator<Item = WantedRoute<'_>> {
    let rules = listener.rules.iter().map(|rule| WantedRoute {
        owner: &rule.owner,
        conditions: &rule.spec.conditions,
        actions: &rule.spec.actions,
    });
    let actions = &listener.spec.default_actions;
    rules.chain(listener.default_owner.iter().map(move |owner| WantedRoute { owner, conditions: &[], actions }))
}

/// A listener that is to take traffic over.
#[derive(Clone, Copy)]
pub(crate) struct Successor<'a> {
    pub balancer: &'a Balancer,
    pub listener: &'a Listener,
    pub live: &'a ObservedBalancer,
}

/// Whether clients get to the listener's routes that are `concerned`, and are served there as well as by the `former`
/// routes. If those are not known, they are taken to be healthy.
pub(crate) fn takes_over(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    successor: Successor<'_>,
    former: Option<&[RouteRef<'_>]>,
    concerned: impl Fn(WantedRoute<'_>) -> bool,
) -> bool {
    let Successor { balancer, listener, live } = successor;
    let port = listener.spec.port;
    let found = live.listener(port).filter(|found| found.listener.spec.protocol == listener.spec.protocol);
    let Some(found) = found.filter(|_| sources::admits_clients(round, balancer, port)) else { return false };
    let present = keyed(found.routes().map(|(_, route)| route));
    let former = former.map(|routes| keyed(routes.iter().copied()));
    let mut serves = true;
    for route in wanted_routes(listener).filter(|route| concerned(*route)) {
        let key = canonical_conditions(route.conditions);
        let forwards = |actions: &Actions| actions.weighted().is_empty() == route.actions.weighted().is_empty();
        let Some((_, new)) = present.iter().find(|(other, new)| *other == key && forwards(new.actions)) else {
            // A route that waits to stop forwarding goes on serving.
            serves &= route.actions.weighted().is_empty() && present.iter().any(|(other, _)| *other == key);
            continue;
        };
        let olds = former.as_deref().map(|former| predecessors(&key, former, &present));
        let had_it =
            |arn: &&String| olds.iter().flatten().any(|old| old.serving_target_groups().any(|one| one == *arn));
        let level_of_olds = |draft: &mut Draft<'_>| {
            olds.as_ref().map_or(ServiceLevel::Healthy, |olds| readiness::level_of(round, draft, olds.iter().copied()))
        };
        if missing_backend::is_the_answer_of(new.actions) {
            let level = level_of_olds(draft);
            serves &= !verdict::awaits_backend(round, draft, Some(route.owner), route.conditions, level);
        }
        for arn in new.actions.serving_target_groups().filter(|arn| !had_it(arn)) {
            let level = level_of_olds(draft);
            serves &= readiness::meets(round, draft, arn, level, true, Some(route.owner));
        }
    }
    serves
}

/// Whether a live route that is no longer wanted on its port has a successor on another, which does not serve yet.
pub(crate) fn awaits_another_port(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    arn: &str,
    old: RouteRef<'_>,
    port: u16,
    routes: &BalancerRoutes<'_>,
) -> bool {
    let Some(balancer) = routes.wanted else { return false };
    let owners = draft.memory.route_owners(arn, old).cloned();
    let succeeds = |new: WantedRoute<'_>| {
        owners.as_ref().is_none_or(|owners| owners.contains(&member_key(new.owner)))
            && overlaps(old.conditions, new.conditions)
    };
    let takes_it = |listener: &&Listener| wanted_routes(listener).any(succeeds);
    if balancer.listeners.iter().filter(takes_it).any(|listener| listener.spec.port == port) {
        return false;
    }
    let mut awaits = false;
    for listener in balancer.listeners.iter().filter(takes_it) {
        // An NLB's ports are separate services, unless one was opened as the other was given up.
        if listener.spec.protocol.is_http() || draft.memory.new_ports.contains(&listener.spec.port) {
            let successor = Successor { balancer, listener, live: routes.balancer };
            awaits |= !takes_over(round, draft, successor, Some(&[old]), succeeds);
        }
    }
    awaits
}

/// Whether a redirect from a listener to another port has to wait. `replaced` is what it takes the place of.
pub(crate) fn awaits_redirect_target(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    redirect: RouteRef<'_>,
    owner: Option<&ObjectRef>,
    from: &ObservedListener,
    replaced: &[&Actions],
    routes: &BalancerRoutes<'_>,
) -> bool {
    let own_port = from.listener.spec.port;
    let Some(port) = redirect_port(redirect.actions, own_port) else { return false };
    let wanted = routes.wanted.and_then(|balancer| {
        let listener = balancer.listeners.iter().find(|listener| listener.spec.port == port)?;
        Some(Successor { balancer, listener, live: routes.balancer })
    });
    if let Some(successor) = wanted {
        let is_login = |new: WantedRoute<'_>| new.actions.auth.is_some() && new.conditions == redirect.conditions;
        // A route that lacks its login does not stay open for the sake of health.
        let closes_a_way_around = wanted_routes(successor.listener).any(is_login);
        let former: Vec<_> = from.routes().map(|(_, route)| route).filter(|_| !closes_a_way_around).collect();
        // A member whose wait has no end in sight keeps its own rules, and need not keep the default actions too.
        let mut excused =
            if redirect.conditions.is_empty() { draft.blocked_members().clone() } else { BTreeSet::new() };
        let default_owner = draft.memory.default_owner(&from.listener.arn);
        excused.retain(|member| default_owner.is_some_and(|owners| !owners.contains(member)));
        let concerned = |new: WantedRoute<'_>| {
            overlaps(redirect.conditions, new.conditions) && !excused.contains(&member_key(new.owner))
        };
        let is_known = verdict::foreign_answers(round, redirect.conditions, routes.balancer, from).is_empty();
        return !takes_over(round, draft, successor, is_known.then_some(&former), concerned);
    }
    routes.balancer.listener(port).is_none()
        && readiness::level_of(round, draft, replaced.iter().copied()) > ServiceLevel::Nothing
        && readiness::must_wait(
            round,
            draft,
            WaitingChange {
                key: format!("redirect {own_port} to {port}"),
                owner,
                change: format!("the redirect from port {own_port} to port {port}"),
                obstacle: format!("the load balancer has no listener on port {port}"),
                fix: "add that listener or correct what keeps it closed, or name the host to redirect to".into(),
                is_up_to_aws: false,
            },
        )
}

type Keyed<'a> = (Vec<Condition>, RouteRef<'a>);

fn keyed<'a>(routes: impl Iterator<Item = RouteRef<'a>>) -> Vec<Keyed<'a>> {
    routes.map(|route| (canonical_conditions(route.conditions), route)).collect()
}

/// The former routes of the same conditions, or else the wider ones and those that share requests and have no counterpart.
fn predecessors<'a>(key: &[Condition], former: &[Keyed<'a>], present: &[Keyed<'_>]) -> Vec<&'a Actions> {
    let is_the_same = |(other, _): &&Keyed<'a>| other == key;
    let is_absorbed = |(other, _): &&Keyed<'a>| {
        hides(other, key) || (overlaps(other, key) && !present.iter().any(|(new, _)| new == other))
    };
    let has_counterpart = former.iter().any(|old| is_the_same(&old));
    let olds = former.iter().filter(|old| if has_counterpart { is_the_same(old) } else { is_absorbed(old) });
    olds.map(|(_, route)| route.actions).collect()
}
