//! A login is put in place at once, while new targets are waited for. A route that brings both does them in that order.

use lbc_aws_types::{Action, Condition, RuleSpec, Transform};

use super::ordering::RuleMatch;
use super::routes::BalancerRoutes;
use super::table::{PlannedRoute, RuleTable};
use super::verdict::hides;
use crate::diagnostic::ObjectRef;
use crate::model::matching::{overlaps, paths};
use crate::model::missing_backend;
use crate::plan::canonical::canonical_conditions;
use crate::plan::round::Round;
use crate::plan::state::memory::member_key;
use crate::plan::state::observed::RouteRef;
use crate::plan::{Memory, ObservedBalancer, ObservedListener};

/// Gives each new route with a login the backend that its requests reach now without one. Once that route is live, the
/// usual handover takes it to its own backend.
pub(crate) fn put_logins_before_backends(
    round: &Round<'_>,
    memory: &Memory,
    table: &mut RuleTable<'_>,
    routes: &BalancerRoutes<'_>,
) {
    let interim = |route: &PlannedRoute<'_>| {
        let has_a_backend = || table.former(route).is_some_and(|(_, former)| !former.actions.weighted().is_empty());
        if route.live_match != RuleMatch::New || route.spec.actions.auth.is_none() || has_a_backend() {
            return None;
        }
        let listeners = [table.live].into_iter().chain(&routes.balancer.listeners);
        interim_route(round, memory, &route.spec, route.owner?, routes.balancer, listeners)
    };
    let interims: Vec<Option<RuleSpec>> = table.wanted.iter().chain(&table.default).map(interim).collect();
    for (route, interim) in table.wanted.iter_mut().chain(&mut table.default).zip(interims) {
        if let Some(interim) = interim {
            route.spec = interim;
        }
    }
}

/// A route with its login, and the backend that its requests have on the first of these listeners that has one.
pub(crate) fn interim_route<'l>(
    round: &Round<'_>,
    memory: &Memory,
    route: &RuleSpec,
    owner: &ObjectRef,
    balancer: &ObservedBalancer,
    listeners: impl IntoIterator<Item = &'l ObservedListener>,
) -> Option<RuleSpec> {
    let needs_targets = match &route.actions.answer {
        Action::Forward(_) => !route.actions.serving_target_groups().all(|arn| balancer.forwards_to(arn)),
        Action::Fixed(_) => missing_backend::is_the_answer_of(&route.actions),
        Action::Redirect(_) | Action::Unknown(_) => false,
    };
    if route.actions.auth.is_none() || !needs_targets {
        return None;
    }
    let (answer, transforms) = listeners.into_iter().find_map(|live| open_answer(round, memory, route, owner, live))?;
    let mut interim = route.clone();
    interim.actions.answer = answer;
    // Default actions cannot rewrite a request.
    interim.transforms = if route.conditions.is_empty() { Vec::new() } else { transforms };
    Some(interim)
}

/// What the route's own member does with its requests on this listener, if that is to forward them without a login.
fn open_answer(
    round: &Round<'_>,
    memory: &Memory,
    route: &RuleSpec,
    owner: &ObjectRef,
    live: &ObservedListener,
) -> Option<(Action, Vec<Transform>)> {
    let key = member_key(owner);
    let conditions: &[Condition] = &route.conditions;
    let is_its_own = |(arn, old): &(&String, RouteRef<'_>)| {
        overlaps(old.conditions, conditions)
            && memory.route_owners(arn, *old).is_some_and(|owners| owners.contains(&key))
    };
    // A narrower route that is still wanted keeps its requests, and its backend has never had the others.
    let loses_requests = |old: &[Condition]| hides(old, conditions) || !is_still_wanted(round, owner, old);
    let own: Vec<_> = live.routes().filter(is_its_own).filter(|(_, old)| loses_requests(old.conditions)).collect();
    let takes_its_paths = |old: &[Condition]| paths(old) == paths(conditions) || hides(old, conditions);
    // Where the new rule is wider than all, the lowest is the widest.
    let (arn, old) = own.iter().find(|(_, old)| takes_its_paths(old.conditions)).or(own.last())?;
    if old.actions.auth.is_some() || old.actions.weighted().is_empty() || round.stack.revoked.contains(*arn) {
        return None;
    }
    let rule = live.rules.iter().find(|rule| rule.arn == **arn);
    Some((old.actions.answer.clone(), rule.map(|rule| rule.spec.transforms.clone()).unwrap_or_default()))
}

fn is_still_wanted(round: &Round<'_>, owner: &ObjectRef, conditions: &[Condition]) -> bool {
    let conditions = canonical_conditions(conditions);
    let listeners = round.stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
    let mut rules = listeners.flat_map(|listener| &listener.rules);
    rules.any(|rule| rule.owner == *owner && canonical_conditions(&rule.spec.conditions) == conditions)
}
