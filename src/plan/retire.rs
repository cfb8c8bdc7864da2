//! Deleting what is no longer wanted, once nothing depends on it: listeners, load balancers, bindings, target
//! groups and security groups, in that order.

use std::time::Duration;

use lbc_aws::{Actions, BalancerKind};

use super::listeners::subject;
use super::planner::Planner;
use super::{Attributed, Change, ObservedBalancer, ObservedBinding, Step, Write};
use crate::diagnostic::Code;
use crate::model::Balancer;

/// How long a deletion may be blocked before that is worth a warning: AWS lets go of things slowly.
pub(super) const BLOCKED_TOO_LONG: Duration = Duration::from_secs(90);

const UNWANTED: &str = "no manifest asks for it";

impl<'a> Planner<'a> {
    pub(super) fn retire(&mut self) {
        self.retire_listeners();
        let mut outgoing = self.pairs.outgoing.clone();
        // An ALB cannot go while an NLB forwards to it.
        outgoing.sort_by_key(|live| live.balancer.spec.kind != BalancerKind::Network);
        outgoing.into_iter().for_each(|live| self.retire_balancer(live));
        self.retire_groups();
        self.retire_security_groups();
    }

    /// The outgoing load balancer that still uses a target group which this one needs.
    pub(super) fn rival_for_groups(&self, wanted: &Balancer) -> Option<&'a ObservedBalancer> {
        let first = self.pairs.outgoing.first();
        let listeners = wanted.listeners.iter().filter(|_| first.is_some());
        let actions = listeners
            .flat_map(|one| one.rules.iter().map(|rule| &rule.spec.actions).chain([&one.spec.default_actions]));
        let actions: Vec<Actions> = actions.filter_map(|actions| self.resolve(actions)).collect();
        self.pairs
            .outgoing
            .iter()
            .copied()
            .find(|old| actions.iter().flat_map(Actions::groups).any(|arn| old.uses(arn)))
    }

    fn retire_listeners(&mut self) {
        let stack = self.stack;
        for live in &self.observed.balancers {
            let paired = |wanted: &&Balancer| {
                self.pairs.balancers.get(&*wanted.resource).is_some_and(|one| std::ptr::eq(*one, live))
            };
            let wanted = match stack.balancers.iter().find(paired) {
                Some(wanted) => &wanted.listeners[..],
                None if stack.balancers.is_empty() && !stack.members.is_empty() => &[],
                None => continue,
            };
            // An old port closes only when its successors are open, unless it is in their way.
            if !self.setbacks.listeners_full
                && wanted.iter().any(|listener| live.listener(listener.spec.port).is_none())
            {
                continue;
            }
            for found in &live.listeners {
                let (arn, spec) = (&found.listener.arn, &found.listener.spec);
                if wanted.iter().any(|listener| listener.spec.port == spec.port) || self.is_listener_for_the_held(found)
                {
                    continue;
                }
                let foreign = self.memory.owners(arn).is_none();
                if foreign && self.repairing {
                    let message = format!("someone else added {}", subject(spec));
                    self.note(Code::ForeignAddition, &[], message, "add it to a manifest, or the next edit deletes it");
                    continue;
                }
                if foreign && self.setbacks.knew_all_rules {
                    let message = format!("{} is in no manifest, and is deleted", subject(spec));
                    self.note(Code::ForeignRemoved, &[], message, "add it to one");
                }
                self.step(Step::new(Write::DeleteListener { arn: arn.clone() }, subject(spec), UNWANTED));
            }
        }
    }

    fn retire_balancer(&mut self, live: &ObservedBalancer) {
        let (arn, subject) = (&live.balancer.arn, format!("load balancer {}", live.balancer.spec.name));
        if !self.held.is_empty() {
            return;
        }
        let obstacle = self.obstacle(live);
        if obstacle.is_none() && !self.stack.members.is_empty() {
            let role = self.observed.role_of(&self.stack.id, live);
            let awaits_successor =
                self.stack.balancers.iter().any(|new| new.resource == role && !self.pairs.balancers.contains_key(role));
            if awaits_successor || !self.plan.unready.is_empty() {
                return;
            }
            if self.is_published(live) {
                return self.look_again_in(Duration::from_secs(1));
            }
            if !self.has_elapsed(format!("retire {arn}"), self.policy.handover_delay) {
                return;
            }
        }
        let Some(protected) = self.is_protected(live) else { return };
        if protected && !self.may_unprotect(live) {
            let fix = "set the attribute deletion_protection.enabled=false in the manifest, or switch it off in AWS";
            return self.note(
                Code::DeletionProtected,
                &[],
                format!("{subject} has deletion protection, and stays"),
                fix,
            );
        }
        let mut chain = Vec::new();
        if protected {
            let attributes = [(Balancer::DELETION_PROTECTION.to_owned(), "false".to_owned())].into();
            let write = Write::SetAttributes { of: Attributed::Balancer, arn: arn.clone(), attributes };
            chain.push(Step::new(write, &subject, "the manifest switches deletion protection off"));
        }
        let gone = format!("{} stops resolving", live.balancer.dns_name);
        let mut step = Step::new(Write::DeleteBalancer { arn: arn.clone() }, &subject, format!("{UNWANTED}; {gone}"));
        if let Some(obstacle) = obstacle {
            (step.change, step.cause) = (Change::Replace, format!("its replacement needs {obstacle}; {gone}"));
            let message = format!("{subject} is deleted before its replacement serves, which needs {obstacle}");
            self.note(Code::ShortGap, &[], message, "point DNS records at the new address as soon as it appears");
        }
        chain.push(step);
        self.chain(chain);
    }

    /// What an outgoing load balancer has that its replacement needs, once all else is ready for that.
    fn obstacle(&mut self, old: &ObservedBalancer) -> Option<&'static str> {
        let is_old = |live: Option<&ObservedBalancer>| live.is_some_and(|live| std::ptr::eq(live, old));
        for wanted in &self.stack.balancers {
            match self.pairs.balancers.get(&*wanted.resource).copied() {
                None if is_old(self.namesake(wanted)) && self.setbacks.writes.is_empty() => return Some("its name"),
                Some(new) if is_old(self.rival_for_groups(wanted)) && self.is_active(new) => {
                    return Some("its target groups");
                }
                _ => {}
            }
        }
        None
    }

    fn retire_groups(&mut self) {
        let observed = self.observed;
        for group in &observed.groups {
            let arn = &group.arn;
            if self.pairs.groups.values().any(|paired| paired.arn == *arn)
                || self.is_in_use(arn)
                || self.is_for_the_held(self.memory.owners(arn), &[arn])
            {
                continue;
            }
            // Requests that are under way, and load balancer nodes that lag, still need the targets.
            let delay = if self.stack.members.is_empty() { Duration::ZERO } else { self.policy.handover_delay };
            let binding = self.binding_of(arn);
            if !self.has_elapsed(format!("retire {arn}"), delay) {
                continue;
            }
            match binding {
                Some(binding) => self.retire_binding(binding),
                None => drop(self.step(Step::new(
                    Write::DeleteGroup { arn: arn.clone() },
                    format!("target group {}", group.spec.name),
                    UNWANTED,
                ))),
            }
        }
        let orphaned = |binding: &&ObservedBinding| {
            !observed.groups.iter().any(|group| group.arn == binding.spec.target_group_arn)
        };
        for binding in observed.bindings.iter().filter(orphaned) {
            let in_the_way =
                self.pairs.groups.values().any(|group| group.spec.name.eq_ignore_ascii_case(&binding.name));
            if self.held.is_empty() || in_the_way {
                self.retire_binding(binding);
            }
        }
    }

    fn retire_binding(&mut self, binding: &ObservedBinding) {
        let (namespace, name) = (binding.namespace.clone(), binding.name.clone());
        let subject = format!("TargetGroupBinding {namespace}/{name}");
        if !binding.deleting {
            self.step(Step::new(Write::DeleteBinding { namespace, name }, subject, "its target group goes"));
            return;
        }
        let waited = self.waited(subject.clone());
        self.poll(waited);
        if waited > BLOCKED_TOO_LONG {
            let fix = format!("see why with: kubectl describe targetgroupbinding -n {namespace} {name}");
            self.note(Code::DeletionBlocked, &[], format!("{subject} is still being deleted"), &fix);
        }
    }

    fn retire_security_groups(&mut self) {
        let observed = self.observed;
        let wanted = observed.managed_group().filter(|_| self.stack.security_group.is_some());
        for group in observed.security_groups.iter().filter(|group| wanted.is_none_or(|wanted| wanted.id != group.id)) {
            let attached = observed.balancers.iter().any(|live| live.balancer.security_groups.contains(&group.id));
            let rules = observed
                .bindings
                .iter()
                .flat_map(|binding| &binding.spec.networking)
                .flat_map(|networking| &networking.ingress);
            let admitted = rules
                .flat_map(|rule| &rule.from)
                .flat_map(|peer| &peer.security_group)
                .any(|peer| peer.group_id == group.id);
            if self.held.is_empty() && !attached && !admitted {
                let write = Write::DeleteSecurityGroup { id: group.id.clone() };
                self.step(Step::new(write, format!("security group {}", group.name), UNWANTED));
            }
        }
    }
}
