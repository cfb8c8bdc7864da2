//! The live rules as they would be without packing.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};

use lbc_aws_types::{Condition, Rule, RuleSpec};

use super::order::{self, Preference};
use super::parts::{RulePart, RuleRecord, part_arn, whole_arn};
use super::shape::Axis;
use crate::diagnostic::ObjectRef;
use crate::model::{self, Listener, Stack};
use crate::plan::canonical::canonical_conditions;
use crate::plan::state::memory::member_key;
use crate::plan::target_group::sharing::share_key_of;
use crate::plan::{Memory, Observed, ObservedListener, StackContext};

/// What the planner is shown. Parts that are not on record are first recognised by what the members ask for. The
/// `memory` also gets the owners of the parts' stand-in ARNs, until [`Memory::forget_part_arns`].
pub(crate) fn unpack<'o>(
    stack: &Stack,
    context: &StackContext,
    observed: &'o Observed,
    memory: &mut Memory,
) -> Cow<'o, Observed> {
    let has_shared_groups = || observed.target_groups.iter().any(|group| share_key_of(observed, &group.arn).is_some());
    if stack.packing.is_empty() && !memory.has_parts() && !has_shared_groups() {
        return Cow::Borrowed(observed);
    }
    let wanted_like = |live: &ObservedListener| {
        let mut listeners = stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
        listeners.find(|one| one.spec.port == live.listener.spec.port && one.spec.protocol.is_http())
    };
    for live in observed.listeners() {
        recognize(stack, context, observed, wanted_like(live), live, memory);
    }
    let mut view = unpack_recorded(observed, memory);
    for live in view.balancers.iter_mut().flat_map(|balancer| &mut balancer.listeners) {
        let wanted = wanted_like(live);
        if super::applies(stack, memory, wanted, Some(live)) {
            restore_order(stack, memory, wanted, live);
        }
    }
    Cow::Owned(view)
}

/// The same by the record alone, and in AWS's order.
pub(crate) fn unpack_recorded(observed: &Observed, memory: &mut Memory) -> Observed {
    let mut view = observed.clone();
    for live in view.balancers.iter_mut().flat_map(|balancer| &mut balancer.listeners) {
        for rule in std::mem::take(&mut live.rules) {
            let Some(division) = Division::of(&rule.spec.conditions, memory.parts(&rule.arn)) else {
                live.rules.push(rule);
                continue;
            };
            let owned = division.parts.iter().map(|part| (Some(&part.owner), part.values(division.axis)));
            let unclaimed = division.unclaimed.iter().map(|value| (None, std::slice::from_ref(value)));
            let parts: Vec<_> = owned.chain(unclaimed).collect();
            if parts.len() == 1 {
                live.rules.push(rule);
                continue;
            }
            for (owner, values) in parts {
                let arn = part_arn(&rule.arn, owner, values);
                owner.into_iter().for_each(|owner| memory.set_owners(&arn, [owner.clone()]));
                view.tags.extend(observed.tags.get(&rule.arn).map(|tags| (arn.clone(), tags.clone())));
                let conditions = division.axis.with(&rule.spec.conditions, values);
                let spec = RuleSpec { conditions, ..rule.spec.clone() };
                live.rules.push(Rule { arn, priority: rule.priority, spec });
            }
        }
    }
    view
}

/// A live rule's values, by whose they are.
struct Division {
    axis: Axis,
    parts: Vec<RulePart>,
    unclaimed: Vec<String>,
}

impl Division {
    /// By those of the `candidates` that the rule has. The record is made before a write, and so may name more.
    fn of(conditions: &[Condition], candidates: &[RulePart]) -> Option<Self> {
        if candidates.is_empty() {
            return None;
        }
        let whole = RulePart::new(String::new(), conditions);
        let along = |axis: Axis, other: Axis| {
            let values = whole.values(axis);
            let is_in_it = |part: &&RulePart| {
                part.values(other) == whole.values(other)
                    && part.values(axis).is_empty() == values.is_empty()
                    && part.values(axis).iter().all(|value| values.contains(value))
            };
            let parts: Vec<RulePart> = candidates.iter().filter(is_in_it).cloned().collect();
            let is_claimed = |value: &&String| parts.iter().any(|part| part.values(axis).contains(value));
            let unclaimed = values.iter().filter(|value| !is_claimed(value)).cloned().collect();
            Self { axis, parts, unclaimed }
        };
        let divisions = [along(Axis::Path, Axis::Host), along(Axis::Host, Axis::Path)];
        divisions.into_iter().filter(|one| !one.parts.is_empty()).max_by_key(|one| one.parts.len())
    }
}

/// Brings the record of a listener's rules up to date with what is live.
fn recognize(
    stack: &Stack,
    context: &StackContext,
    observed: &Observed,
    wanted: Option<&Listener>,
    live: &ObservedListener,
    memory: &mut Memory,
) {
    let asked_for = LazyCell::new(|| AskedFor::on(wanted));
    for rule in &live.rules {
        let conditions = &rule.spec.conditions;
        let mut parts = memory.parts(&rule.arn).to_vec();
        let is_whole = memory.owners(&rule.arn).map_or(memory.came_with(&rule.arn), |owners| owners.len() == 1);
        if parts.is_empty() && is_whole {
            continue;
        }
        if Division::of(conditions, &parts).is_none_or(|division| !division.unclaimed.is_empty()) {
            let is_shared = rule.spec.actions.target_groups().any(|arn| share_key_of(observed, arn).is_some());
            let may_have_packed = |owner: &ObjectRef| is_shared || stack.packing.contains(owner);
            if parts.is_empty() && asked_for.whole.contains(&canonical_conditions(conditions)) {
                continue;
            }
            let within = asked_for.within(conditions).filter(|one| may_have_packed(&one.owner));
            let asked = within.map(|one| RulePart::new(member_key(&one.owner), &one.spec.conditions));
            let of_the_departing = Axis::Host.values(conditions).iter().filter_map(|host| {
                let owner = context.departing_hosts.get(host).filter(|_| is_shared)?;
                Some(RulePart::new(member_key(owner), &Axis::Host.with(conditions, std::slice::from_ref(host))))
            });
            for part in asked.chain(of_the_departing) {
                claim(conditions, &mut parts, part);
            }
        }
        let Some(Division { parts, .. }) = Division::of(conditions, &parts) else {
            memory.forget_parts(&rule.arn);
            continue;
        };
        let owners = parts.iter().map(|part| part.owner.clone()).collect();
        memory.set_record(&rule.arn, RuleRecord { owners, parts, added: Vec::new() });
    }
}

/// Adds a part if it accounts for a value that is nobody's so far.
fn claim(conditions: &[Condition], parts: &mut Vec<RulePart>, part: RulePart) {
    let unclaimed = |parts: &[RulePart]| Division::of(conditions, parts).map_or(usize::MAX, |one| one.unclaimed.len());
    let before = unclaimed(parts);
    parts.push(part);
    if unclaimed(parts) >= before {
        parts.pop();
    }
}

/// The rules that the members ask for on a listener.
#[derive(Default)]
struct AskedFor<'a> {
    whole: BTreeSet<Vec<Condition>>,
    /// By the first value on an axis, and the rest of their conditions.
    along: HashMap<(Axis, &'a str, Vec<Condition>), Vec<&'a model::Rule>>,
}

impl<'a> AskedFor<'a> {
    fn on(wanted: Option<&'a Listener>) -> Self {
        let mut asked_for = Self::default();
        for rule in wanted.iter().flat_map(|listener| &listener.rules) {
            let conditions = &rule.spec.conditions;
            asked_for.whole.insert(canonical_conditions(conditions));
            for axis in Axis::ALL {
                let Some(rest) = axis.rest(conditions) else { continue };
                asked_for.along.entry((axis, &axis.values(conditions)[0], rest)).or_default().push(rule);
            }
        }
        asked_for
    }

    /// Those that may be parts of a rule with these conditions.
    fn within(&self, conditions: &'a [Condition]) -> impl Iterator<Item = &'a model::Rule> {
        let keys = Axis::ALL.into_iter().flat_map(move |axis| {
            axis.values(conditions).iter().filter_map(move |value| Some((axis, value.as_str(), axis.rest(conditions)?)))
        });
        keys.filter_map(|key| self.along.get(&key)).flatten().copied()
    }
}

/// Packing moves rules past others that share no request with them. This moves them back, so that the planner sees a
/// change of order only where an answer depends on it.
fn restore_order(stack: &Stack, memory: &Memory, wanted: Option<&Listener>, live: &mut ObservedListener) {
    let preferences = preferences(stack, memory, wanted, live);
    let conditions: Vec<&[Condition]> = live.rules.iter().map(|rule| &*rule.spec.conditions).collect();
    let mut successors = order::successors(&conditions);
    for (rule, later) in live.rules.iter().zip(&mut successors) {
        later.retain(|other| whole_arn(&live.rules[*other].arn) != whole_arn(&rule.arn));
    }
    let mut rules: Vec<Option<Rule>> = live.rules.drain(..).map(Some).collect();
    live.rules = order::sort(&preferences, &successors).into_iter().filter_map(|place| rules[place].take()).collect();
}

/// For each live rule, its place among the wanted ones: twice that of the one which it comes before, or one more for
/// the one that it stands for.
pub(super) fn preferences(
    stack: &Stack,
    memory: &Memory,
    wanted: Option<&Listener>,
    live: &ObservedListener,
) -> Vec<Preference> {
    let wanted = wanted.map_or(&[][..], |listener| &listener.rules);
    let member_places: HashMap<String, usize> = stack.members.iter().map(member_key).zip(0..).collect();
    let mut by_conditions = HashMap::<Vec<Condition>, Vec<(usize, String)>>::new();
    // By member: the place after the last rule of those up to it.
    let mut ends = vec![0; stack.members.len()];
    for (place, rule) in wanted.iter().enumerate() {
        let owner = member_key(&rule.owner);
        member_places.get(&owner).into_iter().for_each(|member| ends[*member] = place + 1);
        by_conditions.entry(canonical_conditions(&rule.spec.conditions)).or_default().push((place, owner));
    }
    (1..ends.len()).for_each(|member| ends[member] = ends[member].max(ends[member - 1]));
    let preference = |rule: &Rule| {
        let owners = memory.owners(&rule.arn);
        let alike = by_conditions.get_mut(&canonical_conditions(&rule.spec.conditions));
        let own = alike.and_then(|alike| {
            let index = alike.iter().position(|(_, owner)| owners.is_none_or(|owners| owners.contains(owner)))?;
            Some(alike.remove(index).0)
        });
        let member = owners.and_then(|owners| member_places.get(owners.first()?));
        match own {
            Some(place) => Preference::At(2 * place + 1),
            None => Preference::NoLaterThan(2 * member.map_or(wanted.len(), |member| ends[*member])),
        }
    };
    live.rules.iter().map(preference).collect()
}
