//! The chain of writes that gives one listener its rules and default actions.

use std::collections::BTreeMap;

use lbc_aws::{ListenerSpec, RuleSpec, Tags};

use super::describe::{describe_actions, describe_conditions};
use super::listeners::subject;
use super::memory::member_key;
use super::ordering::{Fate, Move, moves};
use super::planner::Planner;
use super::step::OnRefusal;
use super::table::{Route, Table};
use super::tags::Tagged;
use super::{ObservedBalancer, ObservedListener, Step, Write};
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::model::Listener;

/// What the listeners of one load balancer share.
pub(super) struct Routes<'a> {
    pub balancer: &'a ObservedBalancer,
    /// How many more rules it is known to take.
    room: usize,
}

impl<'a> Routes<'a> {
    pub(super) fn new(planner: &mut Planner<'_>, wanted: &[Listener], balancer: &'a ObservedBalancer) -> Self {
        let count: usize = balancer.listeners.iter().map(|live| live.rules.len()).sum();
        let limit = planner.progress.rule_limit.map(|(limit, _)| limit.max(count));
        if let Some(limit) = limit {
            planner.hold_whoever_does_not_fit(wanted, balancer, limit);
        }
        Self { balancer, room: limit.map_or(usize::MAX, |limit| limit - count) }
    }
}

impl Planner<'_> {
    /// `settings` is what the listener should be, default actions aside. Without `wanted`, it only stays for the held.
    pub(super) fn routes(
        &mut self,
        wanted: Option<&Listener>,
        live: &ObservedListener,
        settings: &ListenerSpec,
        routes: &mut Routes,
    ) {
        let Some(mut table) = self.table(wanted, live) else { return };
        let protocol_changes = settings.protocol != live.listener.spec.protocol;
        let temporary = if protocol_changes { Vec::new() } else { self.stage_handovers(&mut table, routes.balancer) };
        table.pair_by_conditions();
        self.merge_kept(&mut table);
        table.wanted.extend(temporary);
        table.pair_by_conditions();
        self.settle_rules_that_stay(&table);

        let priorities: Vec<u32> = live.rules.iter().map(|rule| rule.priority).collect();
        let fates: Vec<Fate> = table.wanted.iter().map(|route| route.fate).collect();
        let mut moves = moves(&priorities, &fates, table.default.is_some() && !protocol_changes, routes.room);
        let creates = moves.iter().filter(|one| matches!(one, Move::Create { .. })).count();
        if creates > routes.room {
            return;
        }
        routes.room -= creates;
        if creates == 0 && fates.contains(&Fate::New) && matches!(moves.first(), Some(Move::Delete(_))) {
            let message = "the load balancer is at its quota of rules, so old rules go before new ones come".into();
            self.note(Code::ShortGap, &[], message, "ask AWS for a higher quota of rules per load balancer");
        }
        // Authentication and gRPC need HTTPS, so that comes before the rules, and goes after them.
        match (protocol_changes, settings.protocol.is_secure()) {
            (true, true) => moves = vec![Move::Default],
            (true, false) if moves.is_empty() => moves.push(Move::Default),
            _ => {}
        }
        let of_the_departed: Vec<bool> = moves
            .iter()
            .map(|one| matches!(one, Move::Delete(index) if self.has_departed(&live.rules[*index])))
            .collect();
        let chain: Vec<Step> = moves.into_iter().map(|one| self.step_for(one, &table, settings, wanted)).collect();
        let departures = chain.iter().zip(of_the_departed).filter(|(_, gone)| *gone).map(|(step, _)| step.clone());
        let departures = departures.collect();
        // A member that leaves does not wait for a change that AWS refuses to the others.
        if !self.chain(chain) {
            self.chain(departures);
        }
    }

    fn has_departed(&self, rule: &lbc_aws::Rule) -> bool {
        let owners = self.memory.owners(&rule.arn);
        owners.is_some_and(|owners| self.situation.departing.iter().any(|one| owners.contains(&member_key(one))))
    }

    fn settle_rules_that_stay(&mut self, table: &Table<'_>) {
        for route in &table.wanted {
            let (Fate::Stays(index), Some(owner), Some(tags)) = (route.fate, route.owner, route.tags) else { continue };
            let rule = &table.live.rules[index];
            self.memory.set_owners(&rule.arn, [member_key(owner)]);
            if let Some(live) = self.observed.tags.get(&rule.arn).filter(|_| self.policy.tag_listeners_and_rules) {
                // The resource tag holds the priority that a rule was created with, and nothing reads it.
                let resource = live.get(&self.stack.id.resource_tag()).cloned();
                let resource =
                    resource.unwrap_or_else(|| format!("{}:{}", table.live.listener.spec.port, rule.priority));
                let subject = || rule_subject(&rule.spec, &table.live.listener.spec);
                self.tags(
                    Tagged { id: &rule.arn, subject: &subject, live, owner: Some(owner) },
                    &self.tracked(&resource, tags),
                );
            }
        }
    }

    fn step_for(&mut self, one: Move, table: &Table<'_>, settings: &ListenerSpec, wanted: Option<&Listener>) -> Step {
        let (listener, rules) = (&table.live.listener, &table.live.rules);
        match one {
            Move::Create { wanted, priority } => {
                let route = &table.wanted[wanted];
                let tags = self
                    .tracked_if_enabled(&format!("{}:{priority}", settings.port), route.tags.unwrap_or(&Tags::new()));
                let write =
                    Write::CreateRule { listener: listener.arn.clone(), priority, spec: route.spec.clone(), tags };
                self.route_step(
                    write,
                    route,
                    rule_subject(&route.spec, settings),
                    describe_actions(&route.spec.actions),
                )
            }
            Move::Modify { wanted, live } => {
                let (route, old) = (&table.wanted[wanted], &rules[live].spec);
                let (spec, reset_transforms) = (route.spec.clone(), !old.transforms.is_empty());
                let write = Write::ModifyRule { arn: rules[live].arn.clone(), spec, reset_transforms };
                self.route_step(write, route, rule_subject(old, settings), rule_change(old, &route.spec))
            }
            Move::Default => {
                let old = &listener.spec;
                let default_actions =
                    table.default.as_ref().map_or(&old.default_actions, |route| &route.spec.actions).clone();
                let cause = format!(
                    "by default, {} -> {}",
                    describe_actions(&old.default_actions),
                    describe_actions(&default_actions)
                );
                let write = Write::ModifyListener {
                    arn: listener.arn.clone(),
                    spec: ListenerSpec { default_actions, ..settings.clone() },
                };
                match &table.default {
                    Some(route) if settings.protocol == old.protocol => {
                        self.route_step(write, route, subject(old), cause)
                    }
                    _ => Step::new(write, subject(old), format!("protocol: {} -> {}", old.protocol, settings.protocol))
                        .of(wanted.iter().flat_map(|listener| &listener.owners))
                        .or(OnRefusal::Hold),
                }
            }
            Move::Renumber(places) => {
                let moved = places.into_iter().filter(|(live, priority)| rules[*live].priority != *priority);
                let priorities = moved.map(|(live, priority)| (rules[live].arn.clone(), priority)).collect();
                Step::new(Write::SetPriorities { priorities }, subject(settings), "renumber its rules")
            }
            Move::Delete(live) => {
                let (rule, subject) = (&rules[live], rule_subject(&rules[live].spec, settings));
                if self.memory.owners(&rule.arn).is_none() && self.setbacks.knew_all_rules {
                    self.note(
                        Code::ForeignRemoved,
                        &[],
                        format!("{subject} is in no manifest, and is deleted"),
                        "add it to one",
                    );
                }
                Step::new(Write::DeleteRule { arn: rule.arn.clone() }, subject, "no manifest asks for it")
            }
        }
    }

    fn route_step(&mut self, write: Write, route: &Route<'_>, subject: String, cause: String) -> Step {
        let refusal = self.progress.refused_rules.iter().find(|(spec, ..)| *spec == route.spec);
        if let Some(((_, failure, _), owner)) = refusal.zip(route.owner) {
            self.plan.hold = Some(failure.on(owner, &subject));
        }
        let step = |cause| Step::new(write, subject, cause).of(route.owner);
        match route.owner {
            _ if !route.attaches.is_empty() => {
                step(format!("{cause}, to check the new targets before they get traffic"))
                    .or(OnRefusal::AttachOtherwise(route.attaches.clone()))
            }
            Some(_) => step(cause).or(OnRefusal::Hold),
            None => step(cause),
        }
    }

    /// Incumbents win: of the members that want more rules than they have, a newcomer is held first, then the greediest.
    fn hold_whoever_does_not_fit(&mut self, wanted: &[Listener], balancer: &ObservedBalancer, limit: usize) {
        let mut wants: BTreeMap<&ObjectRef, usize> = BTreeMap::new();
        wanted.iter().flat_map(|listener| &listener.rules).for_each(|rule| *wants.entry(&rule.owner).or_default() += 1);
        let settled = balancer
            .listeners
            .iter()
            .flat_map(|live| &live.rules)
            .filter(|rule| !self.setbacks.created.contains(&rule.arn));
        let owners: Vec<_> = settled.map(|rule| self.memory.owners(&rule.arn)).collect();
        let staying =
            owners.iter().filter(|owners| self.is_for_the_held(**owners, &[]) || (owners.is_none() && self.repairing));
        let total = wants.values().sum::<usize>() + staying.count();
        let has = |member| owners.iter().flatten().filter(|owners| owners.contains(&member_key(member))).count();
        let growing =
            wants.iter().map(|(member, wants)| (has(member), *wants, *member)).filter(|(has, wants, _)| wants > has);
        if let Some((_, wants, member)) =
            growing.max_by_key(|(has, wants, _)| (*has == 0, wants - has)).filter(|_| total > limit)
        {
            let message = format!(
                "with this object's {wants} rules the load balancer would have {total}, and AWS refused more than {limit} (TooManyRules)"
            );
            let fix = "use fewer hosts and paths, move it to another load balancer, or ask AWS for a higher quota";
            self.plan.hold = Some(Diagnostic::new(Code::OverQuota, member, Field::Object, message, fix));
        }
    }
}

fn rule_subject(rule: &RuleSpec, listener: &ListenerSpec) -> String {
    format!("rule on port {} for {}", listener.port, describe_conditions(&rule.conditions))
}

fn rule_change(old: &RuleSpec, new: &RuleSpec) -> String {
    let mut differences = super::describe::Differences::default();
    differences.compare(
        "conditions",
        Some(describe_conditions(&old.conditions)),
        Some(describe_conditions(&new.conditions)),
    );
    differences.compare("actions", Some(describe_actions(&old.actions)), Some(describe_actions(&new.actions)));
    differences
        .cause()
        .unwrap_or_else(|| "details of its conditions, transforms, actions or credentials changed".into())
}
