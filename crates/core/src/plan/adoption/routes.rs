//! The rules and default actions that an adopted load balancer came with.
//!
//! Each stays until a manifest names its hosts and paths, and then goes by the usual handover. The objects of a group
//! arrive one by one, so a route that nothing asks for is not unwanted for that.

use lbc_aws_types::{Action, Condition};

use crate::diagnostic::Code;
use crate::model::adoption::is_restated;
use crate::model::matching::{covers, overlaps};
use crate::model::{Balancer, Listener};
use crate::plan::describe::{describe_conditions, list};
use crate::plan::draft::Draft;
use crate::plan::listener::ports::redirect_port;
use crate::plan::listener::subject;
use crate::plan::listener::table::PlannedRoute;
use crate::plan::round::Round;
use crate::plan::state::observed::RouteRef;
use crate::plan::{Memory, ObservedListener};

/// How many routes an event names.
const MOST_NAMED: usize = 5;

/// Whether a live route stays because the load balancer came with it. `arn` is its listener's for default actions.
pub(crate) fn keeps(round: &Round<'_>, draft: &mut Draft<'_>, arn: &str, route: RouteRef<'_>, port: u16) -> bool {
    if !draft.memory.is_adopted_route(arn, route) {
        return false;
    }
    let Some(wanted) = round.stack.balancers.first().filter(|wanted| !wanted.listeners.is_empty()) else { return true };
    !is_restated(route.conditions, &successors(round, wanted, route.conditions, port))
        && !has_outlived_its_object(round, draft, arn, route)
}

/// The conditions of the wanted routes on a port, and on those that it redirects these requests to.
fn successors<'w>(round: &Round<'_>, wanted: &'w Balancer, old: &[Condition], port: u16) -> Vec<&'w [Condition]> {
    let routes_on = |port: u16| {
        let listener = wanted.listeners.iter().find(move |listener| listener.spec.port == port);
        listener.into_iter().flat_map(|listener: &'w Listener| {
            let rules = listener.rules.iter().filter(|rule| !round.stack.ownership.is_owner(&rule.owner));
            let default = &listener.spec.default_actions;
            let is_stated = listener.default_owner.is_some() || matches!(default.answer, Action::Redirect(_));
            rules
                .map(|rule| (&*rule.spec.conditions, &rule.spec.actions))
                .chain(is_stated.then_some((&[][..], default)))
        })
    };
    let taking = routes_on(port).filter(|(conditions, _)| covers(conditions, old));
    let ports = taking.filter_map(|(_, actions)| redirect_port(actions, port)).chain([port]);
    ports.flat_map(routes_on).map(|(conditions, _)| conditions).collect()
}

/// A route of a deleted object ends, once its successor has had time to appear. One with a login stays, since a wider
/// route would serve its requests without.
fn has_outlived_its_object(round: &Round<'_>, draft: &mut Draft<'_>, arn: &str, route: RouteRef<'_>) -> bool {
    let mut groups = route.actions.target_groups().peekable();
    route.actions.auth.is_none()
        && groups.peek().is_some()
        && groups.all(|group| round.context.abandoned_target_groups.contains(group))
        && draft.has_elapsed(format!("abandon {arn}"), round.plan_settings.dns_delay)
}

/// Whether any of a listener's routes stay for that reason. If so, the members are told.
pub(crate) fn keeps_any(round: &Round<'_>, draft: &mut Draft<'_>, live: &ObservedListener, is_wanted: bool) -> bool {
    if !draft.memory.has_adopted() {
        return false;
    }
    let spec = &live.listener.spec;
    let mut kept: Vec<RouteRef<'_>> = Vec::new();
    for (arn, route) in live.routes() {
        if keeps(round, draft, arn, route, spec.port) && !(is_wanted && only_refuses(route)) {
            kept.push(route);
        }
    }
    let name = |route: &RouteRef<'_>| match route.conditions {
        [] => "its default actions".to_owned(),
        conditions => format!("the rule for {}", describe_conditions(conditions)),
    };
    if !kept.is_empty() {
        let more = kept.len().checked_sub(MOST_NAMED).filter(|more| *more > 0).map(|more| format!("{more} more"));
        let names = list(kept.iter().take(MOST_NAMED).map(name).chain(more));
        let message = format!("{} keeps what it had before the adoption, and no manifest has: {names}", subject(spec));
        let fix = "state the same port, hosts and paths to take them over, or delete them in AWS";
        draft.note(Code::AdoptionKept, &[], message, fix);
    }
    !kept.is_empty()
}

/// Whether it has a route that the load balancer came with, beyond a default that only refuses.
pub(crate) fn serves_its_former_owner(memory: &Memory, live: &ObservedListener) -> bool {
    live.routes().any(|(arn, route)| memory.is_adopted_route(arn, route) && !only_refuses(route))
}

fn only_refuses(route: RouteRef<'_>) -> bool {
    route.conditions.is_empty() && matches!(route.actions.answer, Action::Fixed(_))
}

/// Where a kept rule goes among the `planned` ones: below those that ask for a part of its requests, and above any other
/// that would take some. `index` is its place among the live rules.
pub(crate) fn place(round: &Round<'_>, planned: &[PlannedRoute<'_>], kept: &[Condition], index: usize) -> usize {
    let belongs_above = |route: &PlannedRoute<'_>| {
        let is_a_members = route.owner.is_some_and(|owner| !round.stack.ownership.is_owner(owner));
        route.live_match.live().is_some_and(|other| other < index)
            || (is_a_members && covers(kept, &route.spec.conditions))
    };
    let lowest = planned.iter().rposition(belongs_above).map_or(0, |place| place + 1);
    let would_hide_it = |route: &PlannedRoute<'_>| !belongs_above(route) && overlaps(kept, &route.spec.conditions);
    planned[..lowest].iter().position(would_hide_it).unwrap_or(lowest)
}
