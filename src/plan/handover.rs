//! Traffic moves to new target groups and load balancers only once they can take it.
//!
//! AWS checks a target group only while an action names it, so a new one is first attached without traffic: at
//! weight 0 where that is accepted, and else by a rule that no request matches.

use std::time::Duration;

use lbc_aws::{Actions, Answer, Condition, Forward, Patterns, RuleSpec, TargetState, Weighted};

use super::canonical::Canonical;
use super::describe::group_name;
use super::ordering::Fate;
use super::planner::Planner;
use super::routes::{Route, Table};
use super::{Address, ObservedBalancer, Read};
use crate::diagnostic::{Code, ObjectRef};
use crate::model::matching::overlaps;
use crate::model::{Balancer, Targets};

const MOST_GROUPS_PER_ACTION: usize = 5;
/// The least time that a new binding gets to register its targets.
const REGISTRATION_PATIENCE: Duration = Duration::from_secs(5);
const MARKER_HEADER: &str = "x-aws-lbc-handover";

#[derive(Clone, Copy, PartialEq)]
enum Patience {
    /// An existing route is at stake: wait for healthy targets, up to the limit.
    Full,
    /// A new route only takes requests from a wider one: wait for the first verdict, whatever it is.
    Brief,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Attachment {
    AtWeightZero,
    ByTemporaryRule,
    Impossible,
}

/// No request comes from an address that is reserved for documentation and carries this header.
fn never_matching() -> Vec<Condition> {
    let header = Condition::Header { name: MARKER_HEADER.into(), patterns: Patterns::plain(["never"]) };
    vec![header, Condition::SourceIp(vec!["192.0.2.0/32".into()])]
}

pub(super) fn is_temporary(rule: &RuleSpec) -> bool {
    rule.conditions.iter().any(|condition| matches!(condition, Condition::Header { name, .. } if name == MARKER_HEADER))
}

impl Planner<'_> {
    /// Replaces each route that would send served requests to unready targets by one that only attaches them.
    pub(super) fn stage_handovers<'t>(&mut self, table: &mut Table<'t>, balancer: &ObservedBalancer) {
        let mut temporary: Vec<Route<'t>> = Vec::new();
        let mut deferred = Vec::new();
        for index in 0..table.wanted.len() {
            if table.wanted[index].fate == Fate::New {
                let route = table.wanted[index].clone();
                match self.stage(route, table, balancer, &mut temporary) {
                    Some(staged) => table.wanted[index] = staged,
                    None => deferred.push(index),
                }
            }
        }
        let default_serves = table.live.listener.spec.default_actions.serving_groups().next().is_some();
        if let Some(route) = table.default.clone().filter(|_| deferred.is_empty() || !default_serves) {
            let live = Canonical::of(&RuleSpec {
                actions: table.live.listener.spec.default_actions.clone(),
                ..route.spec.clone()
            });
            let unchanged = route.spec.clone();
            let staged = self.stage(route, table, balancer, &mut temporary);
            table.default =
                staged.filter(|staged| staged.spec == unchanged || !Canonical::of(&staged.spec).is_met_by(&live));
        } else {
            table.default = None;
        }
        deferred.into_iter().rev().for_each(|index| drop(table.wanted.remove(index)));
        table.wanted.extend(temporary);
    }

    /// The route as it should be for now; `None` if it has to wait altogether.
    fn stage<'t>(
        &mut self,
        mut route: Route<'t>,
        table: &mut Table<'t>,
        balancer: &ObservedBalancer,
        temporary: &mut Vec<Route<'t>>,
    ) -> Option<Route<'t>> {
        let mut cold: Vec<String> =
            route.spec.actions.serving_groups().filter(|arn| self.is_cold(arn, balancer)).cloned().collect();
        if cold.is_empty() {
            return Some(route);
        }
        let (live, is_default) = (table.live, route.spec.conditions.is_empty());
        let overlapping = (0..live.rules.len()).filter(|index| {
            let spec = &live.rules[*index].spec;
            !is_temporary(spec) && overlaps(&spec.conditions, &route.spec.conditions)
        });
        let (doomed, staying): (Vec<usize>, Vec<usize>) = overlapping.partition(|index| table.is_doomed(*index));
        let key = Canonical::of(&route.spec);
        let same = doomed
            .iter()
            .find(|index| key.same_conditions(&table.canonical[**index]))
            .map(|index| &live.rules[*index].spec);
        let live_default = &live.listener.spec.default_actions;
        let mut at_stake: Vec<&Actions> = doomed.iter().map(|index| &live.rules[*index].spec.actions).collect();
        at_stake.extend(table.default.is_some().then_some(live_default));
        let wider = staying.iter().map(|index| &live.rules[*index].spec.actions).chain([live_default]);
        let patience = if self.any_serves(at_stake.iter().copied()) {
            Patience::Full
        } else if !is_default && same.is_none() && self.any_serves(wider) {
            Patience::Brief
        } else {
            return Some(route);
        };
        // A route that adds authentication is not kept waiting behind one that lacks it.
        if same.is_none()
            && !is_default
            && route.spec.actions.auth.is_some()
            && at_stake.iter().all(|old| old.auth.is_none())
        {
            return Some(route);
        }

        let former = if is_default { Some(live_default) } else { same.map(|spec| &spec.actions) };
        let serving: Vec<Weighted> =
            former.iter().flat_map(|old| old.weighted()).filter(|one| one.weight != Some(0)).cloned().collect();
        let way = self.attachment(&cold, serving.len(), live.listener.spec.protocol.is_http());
        let mut warm = true;
        for arn in &cold {
            warm &= self.is_warm(arn, patience, way != Attachment::Impossible, route.owner);
        }
        if warm {
            return Some(route);
        }
        // Attaching waits for the targets, which spares two writes where there turn out to be none.
        cold.retain(|arn| way != Attachment::Impossible && self.binding_of(arn).is_some_and(|binding| binding.settled));
        let mut answer = former.map(|old| old.answer.clone());
        if let Some(Answer::Forward(Forward { groups, .. })) = &mut answer {
            *groups = serving;
            if way == Attachment::AtWeightZero && !cold.is_empty() {
                groups.iter_mut().for_each(|one| one.weight = one.weight.or(Some(1)));
                cold.retain(|arn| !groups.iter().any(|one| one.group == *arn));
                groups.extend(cold.iter().map(|arn| Weighted { group: arn.clone(), weight: Some(0) }));
                route.attaches = std::mem::take(&mut cold);
            }
        }
        for arn in cold {
            let spec = RuleSpec {
                conditions: never_matching(),
                transforms: Vec::new(),
                actions: Answer::forward_to(arn.clone()).into(),
            };
            if !temporary.iter().any(|other| other.spec == spec) {
                temporary.push(Route { spec, tags: None, attaches: vec![arn], ..route.clone() });
            }
        }
        if same.is_none() {
            doomed.into_iter().for_each(|index| table.kept[index] = true);
        }
        route.spec.actions.answer = answer?;
        route.spec.transforms = same.map(|old| old.transforms.clone()).unwrap_or_default();
        Some(route)
    }

    fn attachment(&self, cold: &[String], serving: usize, is_alb: bool) -> Attachment {
        let refusals = cold.iter().filter_map(|arn| self.progress.attach_refusals.get(arn)).max().copied().unwrap_or(0);
        let weights_fit = serving > 0 && serving + cold.len() <= MOST_GROUPS_PER_ACTION;
        match refusals.saturating_add(u8::from(!weights_fit)) {
            0 => Attachment::AtWeightZero,
            1 if is_alb => Attachment::ByTemporaryRule,
            _ => Attachment::Impossible,
        }
    }

    /// Whether it is a target group of ours that has yet to prove that it can take traffic.
    fn is_cold(&self, arn: &str, balancer: &ObservedBalancer) -> bool {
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
    fn any_serves<'g>(&mut self, actions: impl Iterator<Item = &'g Actions>) -> bool {
        let health = &self.observed.details.health;
        for arn in actions.flat_map(Actions::serving_groups) {
            match self.known(health.get(arn), || Read::Health(arn.clone())) {
                Some(targets) if !targets.iter().any(|target| target.state == TargetState::Healthy) => {}
                _ => return true,
            }
        }
        false
    }

    fn is_warm(&mut self, arn: &String, patience: Patience, attachable: bool, owner: Option<&ObjectRef>) -> bool {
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
