//! The addresses for the members' status. Whoever has one keeps it until the new one serves as well.

use super::memory::member_key;
use super::planner::Planner;
use super::ports::Successor;
use super::readiness::Wait;
use super::step::Stage;
use super::{Address, Exposure, ObservedBalancer, Write};
use crate::diagnostic::{Kind, ObjectRef};
use crate::model::Balancer;

impl<'a> Planner<'a> {
    pub(super) fn addresses(&mut self) {
        let stack = self.stack;
        let building = self.plan.chains.iter().flatten().any(|step| step.stage < Stage::Adjust);
        let mut main_serves = self.pairs.balancers.contains_key(Balancer::MAIN) || stack.balancers.is_empty();
        let mut all_serve = main_serves;
        for wanted in &stack.balancers {
            let Some(live) = self.pairs.balancers.get(&*wanted.resource).copied() else { continue };
            if live.is_trial() {
                self.judge_trial(wanted, live, building);
                main_serves = false;
                all_serve = false;
                continue;
            }
            if self.context.await_active {
                self.is_active(live);
            }
            self.plan.addresses.push(Address::of(&wanted.resource, live));
            let is_main = wanted.resource == Balancer::MAIN;
            if let Some(old) = self.predecessor(wanted).filter(|_| !self.is_published(live)) {
                let serves = !building
                    && !self.strands_a_held_route(old, live)
                    && self.serves_like(wanted, live, Some(&Exposure::of(old)), None);
                main_serves &= serves || !is_main;
                all_serve &= serves;
            }
            // A member that was held when the others got the new address has yet to get it.
            if let Some(old) = self.predecessor(wanted).filter(|old| self.is_published(old) && self.is_published(live))
            {
                let former = Exposure::of(old);
                for member in stack.members.iter().filter(|member| !stack.is_held(member)) {
                    if building || !self.serves_like(wanted, live, Some(&former), Some(member)) {
                        self.plan.unready.insert(member.clone());
                    }
                }
            }
            let unknown = Exposure::default();
            for member in stack.members.iter().filter(|member| self.context.arriving.contains(member)) {
                // A frontend NLB has no routes to compare.
                let former = if is_main { self.context.former.get(member) } else { Some(&unknown) };
                if building || !self.serves_like(wanted, live, former, Some(member)) {
                    self.plan.unready.insert(member.clone());
                }
            }
        }
        if !all_serve {
            self.plan.unready.extend(stack.members.iter().cloned());
        }
        self.frontend_targets(main_serves);
    }

    fn judge_trial(&mut self, wanted: &Balancer, trial: &ObservedBalancer, building: bool) {
        let old = self.predecessor(wanted);
        let mut serves = !building && old.is_none_or(|old| !self.strands_a_held_route(old, trial));
        for former in old.map(Exposure::of).iter().chain(self.context.former.values()) {
            serves = serves && self.serves_like(wanted, trial, Some(former), None);
        }
        let is_accepted = self.plan.chains.is_empty()
            && self.failures.writes.iter().all(|write| matches!(write, Write::CreateBalancer { .. }));
        self.plan.trial_has_passed = serves && is_accepted && !self.plan.successor_is_in_doubt;
        // Another stack makes way when it hears that AWS has refused this.
        if self.plan.trial_has_passed && self.namesake(wanted).is_none() {
            self.create_balancer(wanted);
        }
    }

    /// Of several, the one that clients know.
    pub(super) fn predecessor(&self, wanted: &Balancer) -> Option<&'a ObservedBalancer> {
        let outgoing = self.pairs.outgoing.iter().copied().filter(|old| !old.is_trial());
        let in_its_role = outgoing.filter(|old| self.observed.role_of(&self.stack.id, old) == wanted.resource);
        in_its_role.min_by_key(|old| !self.is_published(old))
    }

    /// A route has no address of its own. Were its Gateway's to change, a held one would be left on the old load balancer.
    fn strands_a_held_route(&self, old: &ObservedBalancer, new: &ObservedBalancer) -> bool {
        let serves = |live: &ObservedBalancer, key: &String| {
            let mut routes = live.listeners.iter().flat_map(|listener| listener.routes());
            routes.any(|(arn, route)| self.memory.route_owners(arn, route).is_some_and(|owners| owners.contains(key)))
        };
        let held = self.stack.members.iter().filter(|member| member.kind.is_route() && self.stack.is_held(member));
        held.map(member_key).any(|key| serves(old, &key) && !serves(new, &key))
    }

    /// Whether it serves the routes of one member, or of all, as well as the `former` load balancer does.
    fn serves_like(
        &mut self,
        balancer: &Balancer,
        live: &ObservedBalancer,
        former: Option<&Exposure>,
        member: Option<&ObjectRef>,
    ) -> bool {
        if !self.is_active(live) {
            return false;
        }
        if balancer.listeners.is_empty() && former.is_none_or(|former| !former.is_empty()) {
            return !self.waits(Wait {
                key: format!("open {}", live.balancer.arn),
                owner: member.or(self.stack.members.first()),
                change: "the change of address".into(),
                obstacle: "the new load balancer has no listener".into(),
                fix: "mend its listeners and routes, or undo the change".into(),
                is_up_to_aws: false,
            });
        }
        // A Gateway moves with its routes.
        let member = member.filter(|member| member.kind != Kind::Gateway);
        let mut serves = true;
        for listener in balancer.listeners.iter().filter(|one| member.is_none_or(|member| one.owners.contains(member)))
        {
            let routes = former.map(|former| former.routes_for(listener.spec.port));
            let successor = Successor { balancer, listener, live };
            serves &=
                self.takes_over(successor, routes.as_deref(), |new| member.is_none_or(|member| new.owner == member));
        }
        serves
    }
}
