//! Whether new target groups and load balancers can take traffic yet.

use std::time::Duration;

use lbc_aws::{Actions, TargetState};

use super::describe::group_name;
use super::handover::is_temporary;
use super::planner::Planner;
use super::{Address, ObservedBalancer, Read};
use crate::diagnostic::{Code, ObjectRef};
use crate::model::{Balancer, Targets};

/// The least time that a new binding gets to register its targets.
const REGISTRATION_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Patience {
    /// An existing route is at stake: wait for healthy targets, up to the limit.
    Full,
    /// A new route only takes requests from a wider one: wait for the first verdict, whatever it is.
    Brief,
}

impl Planner<'_> {
    /// Whether it is a target group of ours that has yet to prove that it can take traffic.
    pub(super) fn is_cold(&self, arn: &str, balancer: &ObservedBalancer) -> bool {
        let serving = || balancer.actions().any(|actions| actions.serving_groups().any(|one| one == arn));
        let only_temporarily = || {
            balancer
                .listeners
                .iter()
                .flat_map(|live| &live.rules)
                .any(|rule| is_temporary(&rule.spec) && rule.spec.actions.groups().any(|one| one == arn))
        };
        self.has_pods_or_nodes(arn)
            && (!serving() || only_temporarily() || self.progress.since.contains_key(&warming(arn)))
    }

    fn has_pods_or_nodes(&self, arn: &str) -> bool {
        let mut bound = self.stack.target_groups.iter().filter(|group| matches!(group.targets, Targets::Binding(_)));
        bound.any(|group| self.pairs.groups.get(&*group.resource).is_some_and(|live| live.arn == arn))
    }

    /// Whether one of these actions reaches a healthy target. Health is read one group at a time, until one does.
    pub(super) fn any_serves<'g>(&mut self, actions: impl Iterator<Item = &'g Actions>) -> bool {
        let health = &self.observed.details.health;
        for arn in actions.flat_map(Actions::serving_groups) {
            match self.known(health.get(arn), || Read::Health(arn.clone())) {
                Some(targets) if !targets.iter().any(|target| target.state == TargetState::Healthy) => {}
                _ => return true,
            }
        }
        false
    }

    pub(super) fn is_warm(
        &mut self,
        arn: &String,
        patience: Patience,
        attachable: bool,
        owner: Option<&ObjectRef>,
    ) -> bool {
        let (delay, timeout) = (self.policy.handover_delay, self.policy.handover_timeout);
        let for_existing_routes = |limit: Duration| if patience == Patience::Full { limit } else { Duration::ZERO };
        let limit = if self.binding_of(arn).is_some_and(|binding| binding.settled) {
            let health = self.known(self.observed.details.health.get(arn), || Read::Health(arn.clone()));
            let states =
                health.iter().copied().flatten().map(|target| target.state).filter(|state| !state.is_draining());
            let states: Vec<TargetState> = states.collect();
            let pending = states.contains(&TargetState::Initial);
            match health {
                Some(_) if states.contains(&TargetState::Healthy) && !pending => return true,
                Some(_) if states.is_empty() => for_existing_routes(delay),
                Some(_) if !attachable => return true,
                Some(_) if states.contains(&TargetState::Unhealthy) && !pending => for_existing_routes(timeout),
                _ => timeout,
            }
        } else {
            for_existing_routes(timeout).max(delay).max(REGISTRATION_PATIENCE)
        };
        let (waited, name, owners) = (self.waited(warming(arn)), group_name(arn), owner.cloned());
        if waited < limit.min(timeout) {
            let message = format!("traffic moves to target group {name} once its targets are healthy");
            self.note(Code::HandingOver, owners.as_slice(), message, "none is needed");
            self.poll(waited);
            return false;
        }
        if !limit.is_zero() {
            let message = format!(
                "target group {name} had no healthy targets after {}s, and gets the traffic anyway",
                waited.as_secs()
            );
            self.note(Code::HandoverTimedOut, owners.as_slice(), message, "check its pods and its health check");
        }
        true
    }

    /// The addresses for the members' status. Whoever has a working one keeps it until the new one works too.
    pub(super) fn addresses(&mut self) {
        let stack = self.stack;
        let building = !self.plan.chains.is_empty();
        let mut in_service = true;
        for wanted in &stack.balancers {
            let Some(live) = self.pairs.balancers.get(&*wanted.resource).copied() else {
                in_service &= wanted.resource != Balancer::MAIN;
                continue;
            };
            if self.situation.await_active {
                self.is_active(live);
            }
            self.plan.addresses.push(Address::of(&wanted.resource, live));
            let mut predecessors = self.pairs.outgoing.iter().copied();
            let predecessor = predecessors.find(|old| self.observed.role_of(&stack.id, old) == wanted.resource);
            let succeeding = !self.is_published(live) && predecessor.is_some_and(|old| self.any_serves(old.actions()));
            let complete =
                !building && wanted.listeners.iter().all(|listener| live.listener(listener.spec.port).is_some());
            for member in stack.members.iter().filter(|member| succeeding || self.situation.arriving.contains(member)) {
                if !(complete && self.is_ready_for(member, live)) {
                    self.plan.unready.insert(member.clone());
                    in_service &= !succeeding;
                }
            }
        }
        if !in_service {
            self.plan.unready.extend(stack.members.iter().cloned());
        }
        self.frontend_targets(in_service);
    }

    fn is_ready_for(&mut self, member: &ObjectRef, live: &ObservedBalancer) -> bool {
        if !self.is_active(live) {
            return false;
        }
        let mut ready = true;
        for group in self.stack.target_groups.iter().filter(|group| group.owner == *member) {
            let paired = self.pairs.groups.get(&*group.resource).copied();
            if let Some(paired) =
                paired.filter(|one| live.uses(&one.arn) && matches!(group.targets, Targets::Binding(_)))
            {
                ready &= self.is_warm(&paired.arn, Patience::Full, true, Some(member));
            }
        }
        ready
    }
}

fn warming(arn: &str) -> String {
    format!("warm {arn}")
}
