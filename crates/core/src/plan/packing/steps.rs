//! The chain of writes that gives a packed listener its rules.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::{Condition, ListenerSpec, RuleSpec, Tags};

use super::layout;
use super::parts::{Arrivals, LiveRule, Part, RulePart, RuleRecord, without_repeats};
use super::schedule::{Change, Schedule, Slot};
use super::shape;
use crate::diagnostic::ObjectRef;
use crate::model::matching::covers;
use crate::model::{Listener, NumberSet};
use crate::plan::canonical::Canonical;
use crate::plan::describe::describe_actions;
use crate::plan::draft::Draft;
use crate::plan::listener::handover::is_temporary;
use crate::plan::listener::ordering::{RuleMatch, RuleMove, moves};
use crate::plan::listener::retry::OfferedRoute;
use crate::plan::listener::routes::{self, BalancerRoutes, Room, rule_change, rule_subject};
use crate::plan::listener::sides::{self, Placed, Sides};
use crate::plan::listener::table::{PlannedRoute, RuleTable};
use crate::plan::listener::{additions, retry, subject};
use crate::plan::round::Round;
use crate::plan::state::memory::member_key;
use crate::plan::step::{OnRefusal, Stage};
use crate::plan::{Memory, ObservedListener, Step, Write, sharing, tags};

/// The `table` is final. If the protocol of `settings` is another than the listener's, that is the last write.
pub(crate) fn plan(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    table: &RuleTable<'_>,
    listener: Option<&Listener>,
    settings: &ListenerSpec,
    balancer: &mut BalancerRoutes<'_>,
) {
    let is_overdue = |draft: &mut Draft<'_>, route: &PlannedRoute<'_>| {
        route.live_match.live().is_some_and(|index| routes::is_overdue(round, draft, table, index))
    };
    let routes: Vec<&PlannedRoute> = table.wanted.iter().filter(|route| !is_overdue(draft, route)).collect();
    let live = LiveRule::all_of(table.live, &draft.memory, &round.failures.arrivals);
    let parts = routes.into_iter().map(|route| (route, part_for(round, &draft.memory, table, route)));
    let (routes, mut wanted) = without_repeats(parts.filter(|(_, part)| !has_moved_on(round, part, &live)));
    let layout = layout::of(&mut wanted, &live, live.len().saturating_add(balancer.spare));
    balancer.spare = balancer.spare.saturating_sub(layout.rules.len().saturating_sub(live.len()));

    let usable = sharing::usable_priorities(round, balancer.balancer, table.live);
    let room = Room::of(balancer.room, &usable, live.len());
    let writer = Writer { round, table, listener, settings, routes: &routes, wanted: &wanted, live: &live, usable };
    let suspects = &round.failures.suspects | &draft.memory.refused_members();
    let has_left_the_band = live.iter().any(|rule| writer.usable.rank(rule.priority).is_none());
    if has_left_the_band && live.len() <= writer.usable.count() as usize {
        return writer.reorder(draft, (0..live.len()).collect());
    }
    let mut schedule = match Schedule::new(&layout, &wanted, &live, &suspects) {
        Ok(schedule) => schedule,
        Err(order) => return writer.reorder(draft, order),
    };
    schedule.slots.iter().for_each(|slot| writer.settle(draft, slot));

    let switches_protocol = settings.protocol != table.live.listener.spec.protocol;
    let untouched = schedule.slots.clone();
    let additions = schedule.additions(table.default.is_some() && !switches_protocol, room.rules());
    let is_refused = !additions.is_empty();
    if !additions.is_empty() && writer.add(draft, &schedule.slots, additions, room, balancer) {
        return;
    }
    // Removals wait until AWS has accepted the new rules of every listener. A member that leaves waits for no refusal.
    schedule.start_over(untouched, table.default.is_some() && !switches_protocol);
    let has_departed =
        |part: &Part<'_>| routes::have_departed(round, part.arn.and_then(|arn| draft.memory.owners(arn)));
    let removals = schedule.removals(|part| is_refused && has_departed(part));
    if !removals.is_empty() {
        let chain = removals.into_iter().map(|change| writer.step(draft, change, &BTreeMap::new()).at(Stage::Close));
        let chain = chain.collect();
        draft.chain(chain);
        return;
    }
    if is_refused {
        return;
    }
    if let Some(change) = schedule.detour() {
        writer.add(draft, &schedule.slots, vec![change], room, balancer);
    } else if switches_protocol && schedule.slots.iter().all(Slot::is_done) {
        let step = writer.step(draft, Change::Default, &BTreeMap::new());
        draft.step(step);
    } else {
        let stuck = schedule.stuck().filter_map(|part| routes[part].owner);
        stuck.for_each(|member| draft.hold_if_stuck(room.lack_for(member)));
    }
}

fn part_for<'t>(round: &Round<'_>, memory: &Memory, table: &'t RuleTable<'_>, route: &'t PlannedRoute<'_>) -> Part<'t> {
    let live = route.live_match.live().map(|index| &table.live.rules[index]);
    let part = match (route.owner, live) {
        (Some(owner), _) => Part::wanted(round.stack, &route.spec, owner, route.tags),
        (None, live) => Part::kept(memory, live.map_or("", |rule| &rule.arn), &route.spec),
    };
    let looks_the_same = || live.is_some_and(|rule| part.canonical.is_met_by(&Canonical::of(&rule.spec)));
    Part { is_stale: matches!(route.live_match, RuleMatch::Changes(_)) && looks_the_same(), ..part }
}

/// Whether it is a kept part that this run has copied to another rule, so that only the copy is to stay.
fn has_moved_on(round: &Round<'_>, part: &Part<'_>, live: &[LiveRule<'_>]) -> bool {
    let arrival = round.failures.arrivals.of(part);
    let mut others = live.iter().flat_map(|rule| rule.parts.iter().zip(&rule.arrivals));
    part.arn.is_some()
        && others.any(|(other, later)| {
            *later > arrival && other.member == part.member && part.canonical.is_met_by(&other.canonical)
        })
}

/// Makes steps of a schedule's changes.
struct Writer<'w> {
    round: &'w Round<'w>,
    table: &'w RuleTable<'w>,
    listener: Option<&'w Listener>,
    settings: &'w ListenerSpec,
    /// By wanted part.
    routes: &'w [&'w PlannedRoute<'w>],
    wanted: &'w [Part<'w>],
    live: &'w [LiveRule<'w>],
    usable: NumberSet,
}

impl<'w> Writer<'w> {
    fn priorities(&self) -> Vec<u32> {
        self.live.iter().map(|rule| rule.priority).collect()
    }

    fn reorder(&self, draft: &mut Draft<'_>, order: Vec<usize>) {
        let wanted: Vec<_> = order.iter().map(|index| (Vec::new(), RuleMatch::Stays(*index))).collect();
        match self.moves(&wanted).map(|mut moves| moves.pop()) {
            Ok(Some(RuleMove::Renumber(places))) => {
                draft.step(self.renumbering(places));
            }
            Ok(_) => {}
            Err(culprits) => {
                let parts = culprits.into_iter().flat_map(|place| &self.live[order[place]].parts);
                let members: BTreeSet<&String> = parts.filter_map(|part| part.member.as_ref()).collect();
                let owners = self.routes.iter().filter_map(|route| route.owner);
                sides::hold(draft, self.table.live, owners.filter(|one| members.contains(&member_key(one))).collect());
            }
        }
    }

    /// `wanted` has each rule's live match, and the conditions of a new one. The error lists those of them that would
    /// have to pass a foreign rule.
    fn moves(&self, wanted: &[(Vec<Condition>, RuleMatch)]) -> Result<Vec<RuleMove>, Vec<usize>> {
        let foreign = &self.table.live.foreign_rules;
        let specs: Vec<RuleSpec> = self.live.iter().filter(|_| !foreign.is_empty()).map(|rule| rule.spec()).collect();
        let placed = self.live.iter().zip(&specs).map(|(rule, spec)| Placed {
            priority: rule.priority,
            conditions: &spec.conditions,
            is_new: false,
            is_packed: true,
        });
        let borrowed = wanted.iter().map(|(conditions, live_match)| (&conditions[..], *live_match));
        let sides = Sides::of(&self.usable, foreign, &placed.collect::<Vec<_>>(), &borrowed.collect::<Vec<_>>());
        let matches: Vec<RuleMatch> = wanted.iter().map(|(_, live_match)| *live_match).collect();
        let moves_on = |sides: &Sides, matches: &[RuleMatch]| {
            moves(&self.usable, sides, &self.priorities(), matches, false, usize::MAX)
        };
        match moves_on(&sides, &matches) {
            Some(moves) => Ok(moves),
            None if moves_on(&Sides::default(), &matches).is_none() => Ok(Vec::new()),
            None => Err(sides.culprits(&matches, |sides, matches| moves_on(sides, matches).is_some())),
        }
    }

    fn renumbering(&self, places: Vec<(usize, u32)>) -> Step {
        let moved = places.into_iter().filter(|(live, priority)| self.live[*live].priority != *priority);
        let priorities = moved.map(|(live, priority)| (self.live[live].arn.to_owned(), priority)).collect();
        Step::new(Write::SetPriorities { priorities }, subject(self.settings), "renumber its rules")
    }

    /// Puts on record whose a live rule is, and keeps its tags right.
    fn settle(&self, draft: &mut Draft<'_>, slot: &Slot<'w>) {
        let Some(rule) = slot.live.map(|index| &self.live[index]) else { return };
        let routes: Vec<&PlannedRoute> = slot.present.iter().map(|part| self.routes[*part]).collect();
        if !slot.is_done() {
            return self.announce(draft, rule, slot);
        }
        let is_only_kept = routes.iter().all(|route| route.owner.is_none() || route.tags.is_none());
        if is_only_kept && routes.len() == rule.parts.len() {
            return;
        }
        draft.memory.set_record(rule.arn, RuleRecord::of(slot.parts(self.wanted)));
        // A held member's tags are not known, and stay.
        if let (Some(owner), Some(tags)) = (routes[0].owner, routes[0].tags)
            && routes.iter().all(|route| route.owner.is_some())
        {
            let live = lbc_aws_types::Rule { arn: rule.arn.into(), priority: rule.priority, spec: rule.spec() };
            routes::keep_tags(self.round, draft, &live, &self.table.live.listener.spec, owner, tags);
        }
    }

    /// Values that a rule is to get go on record before the write, so that a crash leaves none without its member.
    fn announce(&self, draft: &mut Draft<'_>, rule: &LiveRule<'w>, slot: &Slot<'w>) {
        let conditions = rule.spec().conditions;
        let is_news = |part: &&Part<'_>| part.merges && !covers(&conditions, part.conditions());
        let coming: Vec<&Part> = slot.missing.iter().map(|part| &self.wanted[*part]).filter(is_news).collect();
        if !coming.is_empty() {
            let parts = rule.parts.iter().chain(coming);
            let owned = parts.filter_map(|part| Some(RulePart::new(part.member.clone()?, part.conditions())));
            draft.memory.expect_parts(rule.arn, owned.collect());
        }
    }

    /// Returns whether the changes are viable.
    fn add(
        &self,
        draft: &mut Draft<'_>,
        slots: &[Slot<'w>],
        changes: Vec<Change<'w>>,
        room: Room,
        balancer: &mut BalancerRoutes<'_>,
    ) -> bool {
        let is_a_rule = |(_, slot): &(usize, &Slot<'_>)| slot.live.is_some() || !slot.present.is_empty();
        let rules: Vec<(usize, &Slot)> = slots.iter().enumerate().filter(is_a_rule).collect();
        let wanted = |(_, slot): &(usize, &Slot<'w>)| match slot.live {
            Some(index) => (Vec::new(), RuleMatch::Stays(index)),
            None => (spec_of(&slot.parts(self.wanted)).conditions, RuleMatch::New),
        };
        let moves = match self.moves(&rules.iter().map(wanted).collect::<Vec<_>>()) {
            Ok(moves) => moves,
            Err(culprits) => {
                let parts = culprits.into_iter().flat_map(|place| &rules[place].1.present);
                sides::hold(draft, self.table.live, parts.filter_map(|part| self.routes[*part].owner).collect());
                return false;
            }
        };
        let mut priorities = BTreeMap::new();
        for one in moves {
            match one {
                RuleMove::Create { wanted, priority } => priorities.extend([(rules[wanted].0, priority)]),
                RuleMove::Renumber(places) => return draft.step(self.renumbering(places)),
                _ => {}
            }
        }
        balancer.room -= priorities.len();
        let chain: Vec<Step> = changes.into_iter().map(|change| self.step(draft, change, &priorities)).collect();
        retry::try_refused_first(self.round, draft, &chain, self.table.live, &self.usable, room.rules());
        draft.chain(chain)
    }

    /// `priorities` has those of the new rules, by place.
    fn step(&self, draft: &mut Draft<'_>, change: Change<'w>, priorities: &BTreeMap<usize, u32>) -> Step {
        let Change::Rule { place, slot, added } = change else {
            return routes::step_for(self.round, draft, RuleMove::Default, self.table, self.settings, self.listener);
        };
        let parts = slot.parts(self.wanted);
        let step = match slot.live.map(|index| &self.live[index]) {
            Some(rule) if parts.is_empty() => {
                let step = edit(rule, &parts, self.settings);
                if !is_temporary(rule.parts[0].spec) {
                    additions::tell_of_removal(self.round, draft, &rule.arn.to_owned(), &step.subject);
                }
                step
            }
            Some(rule) => edit(rule, &parts, self.settings),
            None => self.creation(&slot, priorities[&place]),
        };
        self.on_behalf_of(step, &added)
    }

    fn creation(&self, slot: &Slot<'w>, priority: u32) -> Step {
        let parts = slot.parts(self.wanted);
        let spec = spec_of(&parts);
        let own_tags = slot.present.iter().find_map(|part| self.routes[*part].tags);
        let resource = format!("{}:{priority}", self.settings.port);
        let tags = tags::tracked_if_enabled(self.round, &resource, own_tags.unwrap_or(&Tags::new()));
        let subject = rule_subject(&spec, self.settings);
        let cause = describe_actions(&spec.actions);
        let write = Write::CreateRule { listener: self.table.live.listener.arn.clone(), priority, spec, tags };
        Step::new(write, subject, cause).packing(RuleRecord::of(parts))
    }

    /// Only those who add something to a rule answer for its refusal.
    fn on_behalf_of(&self, step: Step, added: &[usize]) -> Step {
        let routes = || added.iter().map(|part| self.routes[*part]);
        let owners: BTreeSet<&ObjectRef> = routes().filter_map(|route| route.owner).collect();
        let attached: BTreeSet<&String> = routes().flat_map(|route| &route.attaches).collect();
        let mut step = step.of(owners.iter().copied());
        if let Some(record) = &mut step.record {
            record.added = added.iter().map(|part| self.wanted[*part].conditions().to_vec()).collect();
        }
        match routes().find(|route| route.owner.is_some()) {
            None => step,
            Some(_) if !attached.is_empty() => {
                step.cause.push_str(routes::TO_CHECK_NEW_TARGETS);
                step.or(OnRefusal::AttachOtherwise(attached.into_iter().cloned().collect()))
            }
            Some(_) if owners.len() > 1 => step.or(OnRefusal::SendApart),
            Some(route) => {
                let listener = self.table.live.listener.arn.clone();
                step.or(OnRefusal::TakeBack(Box::new(OfferedRoute { listener, spec: route.spec.clone() })))
            }
        }
    }
}

/// The parts are known to make one rule.
fn spec_of(parts: &[&Part<'_>]) -> RuleSpec {
    let conditions: Vec<_> = parts.iter().map(|part| &*part.spec.conditions).collect();
    let conditions = shape::join(&conditions).expect("the parts of one rule differ on one axis");
    RuleSpec { conditions, ..parts[0].spec.clone() }
}

/// Leaves a live rule these parts, or deletes it if there are none.
fn edit(rule: &LiveRule<'_>, parts: &[&Part<'_>], listener: &ListenerSpec) -> Step {
    let arn = rule.arn.to_owned();
    let old = rule.spec();
    let step = if parts.is_empty() {
        routes::delete_rule(&lbc_aws_types::Rule { arn, priority: rule.priority, spec: old }, listener)
    } else {
        let spec = spec_of(parts);
        let cause = rule_change(&old, &spec);
        let write = Write::ModifyRule { arn, spec, reset_transforms: !old.transforms.is_empty() };
        Step::new(write, rule_subject(&old, listener), cause)
    };
    step.packing(RuleRecord::of(parts.iter().copied()))
}

/// Takes the parts with these ARNs out of their rules, from the bottom up.
pub(crate) fn remove_parts(draft: &mut Draft<'_>, live: &ObservedListener, arns: &[&str]) {
    if arns.is_empty() {
        return;
    }
    for rule in LiveRule::all_of(live, &draft.memory, &Arrivals::default()).iter().rev() {
        let stays = |part: &&Part<'_>| part.arn.is_none_or(|arn| !arns.contains(&arn));
        let staying: Vec<&Part> = rule.parts.iter().filter(stays).collect();
        if staying.len() < rule.parts.len() {
            draft.step(edit(rule, &staying, &live.listener.spec).at(Stage::Close));
        }
    }
}
