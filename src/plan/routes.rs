//! One listener's rules and default actions: which live ones stay, and the chain of writes to the rest.

use std::collections::BTreeMap;

use lbc_aws::{Actions, Answer, ListenerSpec, RuleSpec, Tags};

use super::canonical::Canonical;
use super::describe::{describe_actions, describe_conditions};
use super::listeners::subject;
use super::memory::member_key;
use super::ordering::{Fate, Move, moves};
use super::planner::Planner;
use super::step::OnRefusal;
use super::tags::Tagged;
use super::{ObservedBalancer, ObservedListener, Step, Write};
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::model::Listener;

/// A rule as it should be after this round. The default actions are one without conditions.
#[derive(Clone)]
pub(super) struct Route<'a> {
    pub spec: RuleSpec,
    pub owner: Option<&'a ObjectRef>,
    pub tags: Option<&'a Tags>,
    pub fate: Fate,
    /// New target groups that it names only so that AWS starts checking them.
    pub attaches: Vec<String>,
}

/// One listener's routes, live and wanted.
pub(super) struct Table<'a> {
    pub live: &'a ObservedListener,
    pub canonical: Vec<Canonical>,
    /// By live rule: whether it stays although nothing wants it.
    pub kept: Vec<bool>,
    pub wanted: Vec<Route<'a>>,
    /// `None` leaves the live default as it is.
    pub default: Option<Route<'a>>,
}

impl Table<'_> {
    pub(super) fn is_doomed(&self, live: usize) -> bool {
        !self.kept[live]
            && !self.wanted.iter().any(|route| matches!(route.fate, Fate::Stays(i) | Fate::Changes(i) if i == live))
    }
}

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
        if !protocol_changes {
            self.stage_handovers(&mut table, routes.balancer);
        }
        self.pair_by_conditions(&mut table);
        self.merge_kept(&mut table);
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
        let chain = moves.into_iter().map(|one| self.step_for(one, &table, settings, wanted)).collect();
        self.chain(chain);
    }

    /// `None` until all target groups exist.
    fn table<'t>(&mut self, wanted: Option<&'t Listener>, live: &'t ObservedListener) -> Option<Table<'t>> {
        let canonical: Vec<Canonical> = live.rules.iter().map(|rule| Canonical::of(&rule.spec)).collect();
        let held =
            |rule: &lbc_aws::Rule| self.memory.owners(&rule.arn).is_some_and(|owners| !owners.is_disjoint(&self.held));
        let mut free: Vec<bool> = live.rules.iter().map(|rule| !held(rule)).collect();
        let mut claimed = vec![false; free.len()];
        let mut routes = Vec::new();
        for rule in wanted.iter().flat_map(|listener| &listener.rules) {
            let (conditions, transforms) = (rule.spec.conditions.clone(), rule.spec.transforms.clone());
            let spec = RuleSpec { conditions, transforms, actions: self.resolve(&rule.spec.actions)? };
            let key = Canonical::of(&spec);
            let fate = match (0..free.len()).find(|index| free[*index] && key.is_met_by(&canonical[*index])) {
                Some(index) => {
                    (free[index], claimed[index]) = (false, true);
                    let rotated = self.memory.secret_changed(&live.rules[index].arn, &spec.actions);
                    if rotated { Fate::Changes(index) } else { Fate::Stays(index) }
                }
                None => Fate::New,
            };
            routes.push(Route { spec, owner: Some(&rule.owner), tags: Some(&rule.tags), fate, attaches: Vec::new() });
        }
        let kept = live.rules.iter().zip(claimed).map(|(rule, claimed)| !claimed && self.keeps(rule, live)).collect();
        let default = self.default_route(wanted, live)?;
        Some(Table { live, canonical, kept, wanted: routes, default })
    }

    fn keeps(&mut self, rule: &lbc_aws::Rule, listener: &ObservedListener) -> bool {
        let owners = self.memory.owners(&rule.arn);
        if self.setbacks.rolled_back.contains(&rule.arn) || super::handover::is_temporary(&rule.spec) {
            return false;
        }
        if self.is_for_the_held(owners, &rule.spec.actions.groups().collect::<Vec<_>>()) {
            return true;
        }
        let foreign = self.repairing && owners.is_none();
        if foreign {
            let (conditions, place) = (describe_conditions(&rule.spec.conditions), subject(&listener.listener.spec));
            let message = format!("someone else added a rule for {conditions} to {place}");
            self.note(Code::ForeignAddition, &[], message, "add it to a manifest, or the next edit deletes it");
        }
        foreign
    }

    /// The outer `None`: its target groups do not exist yet.
    fn default_route<'t>(
        &mut self,
        wanted: Option<&'t Listener>,
        live: &ObservedListener,
    ) -> Option<Option<Route<'t>>> {
        let (arn, found) = (&live.listener.arn, &live.listener.spec);
        let owner = wanted.and_then(|listener| listener.default_owner.as_ref());
        let actions = match wanted {
            Some(listener) => self.resolve(&listener.spec.default_actions)?,
            None if found.protocol.is_http() => Answer::plain_text(404, None).into(),
            None => return Some(None),
        };
        let route = |actions: Actions| RuleSpec { conditions: Vec::new(), transforms: Vec::new(), actions };
        let spec = route(actions);
        if Canonical::of(&spec).is_met_by(&Canonical::of(&route(found.default_actions.clone())))
            && !self.memory.secret_changed(arn, &spec.actions)
        {
            self.memory.set_default_owner(arn, owner);
            return Some(None);
        }
        let recorded = self.memory.default_owner(arn);
        let groups: Vec<&String> = found.default_actions.groups().collect();
        // A default that no one member owns, such as the redirect to HTTPS, stays for as long as its listener does.
        let shared = wanted.is_none() && recorded.is_some_and(|owners| owners.is_empty());
        let stays = shared || ((recorded.is_some() || owner.is_none()) && self.is_for_the_held(recorded, &groups));
        Some((!stays).then_some(Route { spec, owner, tags: None, fate: Fate::New, attaches: Vec::new() }))
    }

    fn pair_by_conditions(&self, table: &mut Table<'_>) {
        for index in 0..table.wanted.len() {
            if table.wanted[index].fate == Fate::New {
                let key = Canonical::of(&table.wanted[index].spec);
                let doomed = (0..table.kept.len())
                    .filter(|live| key.same_conditions(&table.canonical[*live]) && table.is_doomed(*live));
                let met = |live: &usize| key.is_met_by(&table.canonical[*live]);
                let fate = doomed.clone().find(met).map(Fate::Stays).or(doomed.map(Fate::Changes).next());
                table.wanted[index].fate = fate.unwrap_or(Fate::New);
            }
        }
    }

    /// Puts each kept rule after the rule that precedes it now, and after new rules of members that come before its own.
    fn merge_kept(&self, table: &mut Table<'_>) {
        let rank = |key: &String| self.stack.members.iter().position(|member| member_key(member) == *key);
        for (index, rule) in table.live.rules.iter().enumerate().filter(|(index, _)| table.kept[*index]) {
            let above =
                |route: &Route| matches!(route.fate, Fate::Stays(other) | Fate::Changes(other) if other < index);
            let mut place = table.wanted.iter().rposition(above).map_or(0, |place| place + 1);
            let own_rank = self.memory.owners(&rule.arn).and_then(|owners| rank(owners.first()?));
            let precedes = |route: &Route| {
                route.fate == Fate::New
                    && route.owner.and_then(|owner| rank(&member_key(owner))).zip(own_rank).is_some_and(|(a, b)| a <= b)
            };
            place += table.wanted[place..].iter().take_while(|route| precedes(route)).count();
            let route = Route {
                spec: rule.spec.clone(),
                owner: None,
                tags: None,
                fate: Fate::Stays(index),
                attaches: Vec::new(),
            };
            table.wanted.insert(place, route);
        }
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
