//! The chain of writes that gives one listener its rules and default actions.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use lbc_aws_types::{Action, Actions, ListenerSpec, Protocol, RuleSpec, Tags};

use super::describe::{describe_actions, describe_conditions};
use super::handover::is_temporary;
use super::listeners::subject;
use super::memory::member_key;
use super::ordering::{Move, RuleMatch, moves};
use super::planner::Planner;
use super::retire::UNWANTED;
use super::step::{OnRefusal, Stage};
use super::table::{Route, Table};
use super::tags::Tagged;
use super::{ObservedBalancer, ObservedListener, Step, Write};
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::model::{Balancer, Listener};

/// How long the rules of a member that has left go on serving, where another member's are to take their requests.
const PATIENCE_WITH_THE_DEPARTED: Duration = Duration::from_secs(300);

/// What the listeners of one load balancer share.
pub(super) struct Routes<'a> {
    /// `None` while all members are held.
    pub wanted: Option<&'a Balancer>,
    pub balancer: &'a ObservedBalancer,
    /// A predecessor has target groups that it needs, so it gets its listeners but no routes.
    pub has_rival: bool,
    /// How many more rules it is known to take.
    room: usize,
}

impl<'a> Routes<'a> {
    pub(super) fn new(planner: &mut Planner<'_>, wanted: Option<&'a Balancer>, balancer: &'a ObservedBalancer) -> Self {
        let count: usize = balancer.listeners.iter().map(|live| live.rules.len()).sum();
        let limit = planner.progress.rule_limit.map(|(limit, _)| limit.max(count));
        if let Some((limit, wanted)) = limit.zip(wanted) {
            planner.hold_whoever_does_not_fit(&wanted.listeners, balancer, limit);
        }
        let has_rival = wanted.is_some_and(|wanted| planner.rival_for_groups(wanted).is_some());
        Self { wanted, balancer, has_rival, room: limit.map_or(usize::MAX, |limit| limit - count) }
    }
}

impl Planner<'_> {
    /// `settings` is what the listener should be, default actions aside. Without `wanted`, it only stays for the
    /// held, or until other ports serve.
    pub(super) fn routes(
        &mut self,
        wanted: Option<&Listener>,
        live: &ObservedListener,
        settings: &ListenerSpec,
        routes: &mut Routes,
    ) {
        if routes.has_rival {
            return;
        }
        let Some(mut table) = self.table(wanted, live) else { return };
        let protocol_changes = settings.protocol != live.listener.spec.protocol;
        let is_alb = settings.protocol.is_http();
        // Authentication and gRPC need HTTPS, so that comes before the routes, and goes after them.
        let gains_https = is_alb && settings.protocol.is_secure();
        if protocol_changes && (gains_https || self.keeps_its_groups_across(&table, settings.protocol)) {
            table.default = None;
            let step = self.step_for(Move::Default, &table, settings, wanted);
            self.step(step.at(Stage::Restrict));
            return;
        }
        let changes = table.changes();
        let wanted_default = table.default.clone();
        let temporary = self.stage_handovers(&mut table, routes);
        table.redirect_above_kept_rules(wanted);
        let arn = &live.listener.arn;
        if wanted_default.is_some()
            && self.have_departed(self.memory.default_owner(arn))
            && self.has_elapsed(format!("leave {arn}"), PATIENCE_WITH_THE_DEPARTED)
        {
            table.default = wanted_default;
        }
        let any_waits = table.changes() < changes;
        if protocol_changes && any_waits && !is_alb {
            return;
        }
        // The protocol goes with the default actions, in the last call.
        let switches_protocol = protocol_changes && !any_waits;
        let settings = if switches_protocol { settings } else { &live.listener.spec };
        table.pair_by_conditions();
        self.merge_kept(&mut table);
        self.rank_by_host(&mut table);
        table.wanted.extend(temporary);
        table.pair_by_conditions();
        self.settle_rules_that_stay(&table);

        let priorities: Vec<u32> = live.rules.iter().map(|rule| rule.priority).collect();
        let live_matches: Vec<RuleMatch> = table.wanted.iter().map(|route| route.live_match).collect();
        let mut moves = moves(&priorities, &live_matches, table.default.is_some() && !switches_protocol, routes.room);
        let creates = moves.iter().filter(|one| matches!(one, Move::Create { .. })).count();
        if creates > routes.room {
            return;
        }
        let has_room = routes.room > 0;
        routes.room -= creates;
        if creates == 0 && live_matches.contains(&RuleMatch::New) && matches!(moves.first(), Some(Move::Delete(_))) {
            let message = "the load balancer is at its quota of rules, so old rules go before new ones come".into();
            self.note(Code::ShortGap, &[], message, "ask AWS for a higher quota of rules per load balancer");
        }
        if switches_protocol && moves.is_empty() {
            moves.push(Move::Default);
        }
        // Deletions wait until AWS has accepted the new rules of every listener.
        if !matches!(moves.first(), Some(Move::Delete(_))) {
            moves.retain(|one| !matches!(one, Move::Delete(_)));
        }
        let chain: Vec<Step> = moves.into_iter().map(|one| self.step_for(one, &table, settings, wanted)).collect();
        self.retry_refused_routes(&chain, live, has_room);
        let is_refused = !self.chain(chain);
        self.end_departed_rules(&table, is_refused);
    }

    /// Whether an NLB's listener can start or stop ending TLS in front of the target groups that it has, which spares
    /// their replacements from getting traffic unchecked.
    fn keeps_its_groups_across(&self, table: &Table<'_>, protocol: Protocol) -> bool {
        let old = &table.live.listener.spec;
        let Some(new) = table.default.as_ref() else { return false };
        let backends = |actions: &Actions| -> Option<BTreeSet<&str>> {
            let backend = |arn: &String| {
                self.observed
                    .target_groups
                    .iter()
                    .find(|group| group.arn == *arn && group.spec.protocol == Protocol::Tcp)?;
                self.observed.resource_of(&self.stack.id, arn)
            };
            actions.serving_target_groups().map(backend).collect()
        };
        [old.protocol, protocol].iter().all(|protocol| matches!(protocol, Protocol::Tcp | Protocol::Tls))
            && backends(&old.default_actions).is_some_and(|old| Some(old) == backends(&new.spec.actions))
    }

    /// A member that leaves does not wait for a change that AWS refuses to the others, nor for ever for their targets.
    fn end_departed_rules(&mut self, table: &Table<'_>, is_refused: bool) {
        for (index, rule) in table.live.rules.iter().enumerate().rev() {
            let overdue = table.kept[index]
                && !self.context.frozen
                && self.have_departed(self.memory.owners(&rule.arn))
                && self.has_elapsed(format!("leave {}", rule.arn), PATIENCE_WITH_THE_DEPARTED);
            if overdue || (is_refused && self.have_departed(self.memory.owners(&rule.arn)) && table.is_doomed(index)) {
                self.step(delete_rule(rule, &table.live.listener.spec));
            }
        }
    }

    /// A replaced load balancer goes on serving as it is, but not for a member that has left or lost its grant.
    pub(super) fn end_routes_of_a_predecessor(&mut self, balancer: &ObservedBalancer) {
        let members: Vec<String> = self.stack.members.iter().map(member_key).collect();
        for live in &balancer.listeners {
            let spec = &live.listener.spec;
            for (arn, route) in live.routes().collect::<Vec<_>>().into_iter().rev() {
                let owners = self.memory.route_owners(arn, route);
                let has_left =
                    owners.is_some_and(|owners| !owners.is_empty() && !owners.iter().any(|one| members.contains(one)));
                if !(has_left || self.stack.revoked.contains(arn)) {
                    continue;
                }
                let step = match live.rules.iter().find(|rule| rule.arn == *arn) {
                    Some(rule) => delete_rule(rule, spec),
                    None if !spec.protocol.is_http() => {
                        Step::new(Write::DeleteListener { arn: arn.clone() }, subject(spec), UNWANTED)
                    }
                    None if *route.actions == Action::plain_text(404, None).into() => {
                        self.memory.set_default_owner(arn, None);
                        continue;
                    }
                    None => {
                        let emptied =
                            ListenerSpec { default_actions: Action::plain_text(404, None).into(), ..spec.clone() };
                        Step::new(
                            Write::ModifyListener { arn: arn.clone(), spec: emptied },
                            subject(spec),
                            "by default, answer 404",
                        )
                    }
                };
                self.step(step);
            }
        }
    }

    fn have_departed(&self, owners: Option<&BTreeSet<String>>) -> bool {
        owners.is_some_and(|owners| self.context.departing.iter().any(|one| owners.contains(&member_key(one))))
    }

    fn settle_rules_that_stay(&mut self, table: &Table<'_>) {
        for route in &table.wanted {
            let (RuleMatch::Stays(index), Some(owner), Some(tags)) = (route.live_match, route.owner, route.tags) else {
                continue;
            };
            let rule = &table.live.rules[index];
            self.memory.set_owners(&rule.arn, [member_key(owner)]);
            if let Some(live) = self.observed.tags.get(&rule.arn).filter(|_| self.plan_settings.tag_listeners_and_rules)
            {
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
        let listener = &table.live.listener;
        let rules = &table.live.rules;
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
                let route = &table.wanted[wanted];
                let old = &rules[live].spec;
                let spec = route.spec.clone();
                let reset_transforms = !old.transforms.is_empty();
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
                let step = delete_rule(&rules[live], settings);
                if !is_temporary(&rules[live].spec) {
                    self.tell_of_removal(&rules[live].arn, &step.subject);
                }
                step
            }
        }
    }

    fn route_step(&self, write: Write, route: &Route<'_>, subject: String, cause: String) -> Step {
        let step = |cause| Step::new(write, subject, cause).of(route.owner);
        match route.owner {
            _ if !route.attaches.is_empty() => {
                step(format!("{cause}, to check the new targets before they get traffic"))
                    .or(OnRefusal::AttachOtherwise(route.attaches.clone()))
            }
            Some(_) => step(cause).or(OnRefusal::TakeBack(Box::new(route.spec.clone()))),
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
            .filter(|rule| !self.failures.created.contains(&rule.arn));
        let owners: Vec<_> = settled.map(|rule| self.memory.owners(&rule.arn)).collect();
        let staying = owners
            .iter()
            .filter(|owners| self.is_for_the_held(**owners, &[]) || (owners.is_none() && !self.occasion.edited));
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

fn delete_rule(rule: &lbc_aws_types::Rule, listener: &ListenerSpec) -> Step {
    Step::new(Write::DeleteRule { arn: rule.arn.clone() }, rule_subject(&rule.spec, listener), UNWANTED)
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
