//! A login is put in place at once, while new targets are waited for. A route that brings both does them in that order.

use lbc_aws_types::{Action, Condition, Transform};

use super::ObservedListener;
use super::memory::member_key;
use super::observed::RouteRef;
use super::ordering::RuleMatch;
use super::planner::Planner;
use super::routes::Routes;
use super::table::{Route, Table};
use super::verdict::hides;
use crate::model::matching::{overlaps, paths};
use crate::model::missing_backend;

impl Planner<'_> {
    /// Gives each new rule with a login the backend that its requests reach now without one. Once that rule is live, the
    /// usual handover takes it to its own backend.
    pub(super) fn put_logins_before_backends(&self, table: &mut Table<'_>, routes: &Routes<'_>) {
        for place in 0..table.wanted.len() {
            let route = &table.wanted[place];
            let needs_targets = match &route.spec.actions.answer {
                Action::Forward(_) => {
                    !route.spec.actions.serving_target_groups().all(|arn| routes.balancer.forwards_to(arn))
                }
                Action::Fixed(_) => missing_backend::is_the_answer_of(&route.spec.actions),
                Action::Redirect(_) | Action::Unknown(_) => false,
            };
            if route.live_match != RuleMatch::New || route.spec.actions.auth.is_none() || !needs_targets {
                continue;
            }
            if table.former(route).is_some_and(|(_, former)| !former.actions.weighted().is_empty()) {
                continue;
            }
            let mut listeners = [table.live].into_iter().chain(&routes.balancer.listeners);
            if let Some((answer, transforms)) = listeners.find_map(|live| self.open_answer(route, live)) {
                let spec = &mut table.wanted[place].spec;
                spec.actions.answer = answer;
                spec.transforms = transforms;
            }
        }
    }

    /// What the route's own member does with its requests on this listener, if that is to forward them without a login.
    fn open_answer(&self, route: &Route<'_>, live: &ObservedListener) -> Option<(Action, Vec<Transform>)> {
        let owner = member_key(route.owner?);
        let conditions: &[Condition] = &route.spec.conditions;
        let is_its_own = |(arn, old): &(&String, RouteRef<'_>)| {
            overlaps(old.conditions, conditions)
                && self.memory.route_owners(arn, *old).is_some_and(|owners| owners.contains(&owner))
        };
        let own: Vec<_> = live.routes().filter(is_its_own).collect();
        let takes_its_paths = |old: &[Condition]| paths(old) == paths(conditions) || hides(old, conditions);
        // Where the new rule is wider than all, the lowest is the widest.
        let (arn, old) = own.iter().find(|(_, old)| takes_its_paths(old.conditions)).or(own.last())?;
        if old.actions.auth.is_some() || old.actions.weighted().is_empty() || self.stack.revoked.contains(*arn) {
            return None;
        }
        let rule = live.rules.iter().find(|rule| rule.arn == **arn);
        Some((old.actions.answer.clone(), rule.map(|rule| rule.spec.transforms.clone()).unwrap_or_default()))
    }
}
