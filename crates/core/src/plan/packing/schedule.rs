//! The order of writes from the live rules to a layout, such that after each one every request gets its old answer or
//! its new one.
//!
//! A part may be added once no missing part above it shares its requests: a request that stops there has its new
//! answer. A part may be removed once its requests can meet neither a missing part nor another that is to go. A part
//! that moves is added first and removed then, so packing needs no spare rule.

use std::collections::BTreeSet;

use lbc_aws_types::Condition;

use super::layout::{Layout, PackedRule};
use super::order::share_requests;
use super::parts::{LiveRule, Part, merge};
use crate::model::matching::covers;
use crate::plan::canonical::canonical_conditions;
use crate::plan::listener::handover::is_temporary;

/// A rule on its way from what is live to the layout.
#[derive(Clone, Default)]
pub(super) struct Slot<'p> {
    pub live: Option<usize>,
    /// The wanted parts that it has.
    pub present: Vec<usize>,
    /// Those that it has yet to get.
    pub missing: Vec<usize>,
    /// The live parts that are to go.
    pub surplus: Vec<&'p Part<'p>>,
}

pub(super) enum Change<'p> {
    /// Creates, edits or deletes the rule at this place, so that it is as `slot` says.
    Rule {
        place: usize,
        slot: Slot<'p>,
        added: Vec<usize>,
    },
    Default,
}

pub(super) struct Schedule<'p> {
    wanted: &'p [Part<'p>],
    /// From the top.
    pub slots: Vec<Slot<'p>>,
    default_changes: bool,
    /// How many rules may be created.
    room: usize,
    /// The members whose parts are sent alone, so that a refusal tells whose it is.
    suspects: &'p BTreeSet<String>,
}

impl<'p> Schedule<'p> {
    /// `Err` has the order that the live rules have to be given first.
    pub fn new(
        layout: &Layout,
        wanted: &'p [Part<'p>],
        live: &'p [LiveRule<'p>],
        suspects: &'p BTreeSet<String>,
    ) -> Result<Self, Vec<usize>> {
        let slot_of = |rule: &PackedRule| Slot::of(rule, layout, wanted, live);
        let mut slots: Vec<Slot> = layout.rules.iter().map(slot_of).collect();
        if !slots.iter().filter_map(|slot| slot.live).is_sorted() {
            if let Some(order) = safe_renumbering(&slots, wanted, live) {
                return Err(order);
            }
            let in_order = most_in_order(&slots, wanted);
            for place in (0..slots.len()).filter(|place| !in_order.contains(place)) {
                slots[place] = slot_of(&PackedRule { live: None, ..layout.rules[place].clone() });
            }
        }
        let used: BTreeSet<usize> = slots.iter().filter_map(|slot| slot.live).collect();
        for index in (0..live.len()).filter(|index| !used.contains(index)) {
            let place = slots.iter().position(|slot| slot.live > Some(index)).unwrap_or(slots.len());
            slots.insert(place, slot_of(&PackedRule { live: Some(index), parts: Vec::new() }));
        }
        Ok(Self { wanted, slots, default_changes: false, room: 0, suspects })
    }

    /// The writes that add parts, change the default actions, or remove parts which others have replaced.
    pub fn additions(&mut self, default_changes: bool, room: usize) -> Vec<Change<'p>> {
        self.default_changes = default_changes;
        self.room = room;
        let mut changes = Vec::new();
        // A rule that is created has no ARN until the next round.
        let mut created = BTreeSet::new();
        loop {
            let before = changes.len();
            for place in 0..self.slots.len() {
                let is_new = self.slots[place].live.is_none();
                if created.contains(&place) || (is_new && self.room == 0) {
                    continue;
                }
                let Some(change) = self.add_to(place).or_else(|| self.remove_from(place, Self::is_replaced)) else {
                    continue;
                };
                changes.push(change);
                self.room -= usize::from(is_new);
                created.extend(is_new.then_some(place));
            }
            if self.default_changes && self.may_add(self.slots.len(), &[]) {
                self.default_changes = false;
                changes.push(Change::Default);
            }
            if changes.len() == before {
                return changes;
            }
        }
    }

    /// Goes back to before the additions.
    pub fn start_over(&mut self, slots: Vec<Slot<'p>>, default_changes: bool) {
        self.slots = slots;
        self.default_changes = default_changes;
    }

    /// The writes that only remove parts. One that `is_overdue` waits for nothing.
    pub fn removals(&mut self, is_overdue: impl Fn(&Part<'_>) -> bool) -> Vec<Change<'p>> {
        let may_go = |this: &Self, place: usize, part: &Part<'_>| is_overdue(part) || this.may_remove(place, part);
        (0..self.slots.len()).rev().filter_map(|place| self.remove_from(place, may_go)).collect()
    }

    /// Where rules wait for each other to make room, the missing parts of one get a rule of their own.
    pub fn detour(&mut self) -> Option<Change<'p>> {
        let place = (0..self.slots.len()).find(|place| self.room > 0 && !self.addable(*place).is_empty())?;
        let missing = std::mem::take(&mut self.slots[place].missing);
        self.slots.insert(place, Slot { missing, ..Slot::default() });
        self.add_to(place)
    }

    /// The parts that lack nothing but room.
    pub fn stuck(&self) -> impl Iterator<Item = usize> {
        (0..self.slots.len()).flat_map(|place| self.addable(place))
    }

    fn addable(&self, place: usize) -> Vec<usize> {
        let missing = self.slots[place].missing.iter().copied();
        let mut parts: Vec<usize> =
            missing.filter(|part| self.may_add(place, self.wanted[*part].conditions())).collect();
        let suspect = |part: usize| self.wanted[part].member.as_ref().filter(|member| self.suspects.contains(*member));
        let first = parts.first().and_then(|part| suspect(*part));
        parts.retain(|part| suspect(*part) == first);
        parts
    }

    /// Adds as many parts as the rule takes, and removes what may go along with that.
    fn add_to(&mut self, place: usize) -> Option<Change<'p>> {
        let mut added = self.addable(place);
        while !added.is_empty() {
            let before = self.slots[place].clone();
            self.slots[place].missing.retain(|part| !added.contains(part));
            self.slots[place].present.extend(&added);
            self.slots[place].surplus = self.staying_surplus(place, Self::may_remove);
            let slot = &self.slots[place];
            if merge(&slot.parts(self.wanted)).is_some() {
                return Some(Change::Rule { place, slot: slot.clone(), added });
            }
            self.slots[place] = before;
            added.pop();
        }
        None
    }

    fn remove_from(&mut self, place: usize, may_go: impl Fn(&Self, usize, &Part<'_>) -> bool) -> Option<Change<'p>> {
        let staying = self.staying_surplus(place, may_go);
        let slot = &mut self.slots[place];
        if staying.len() == slot.surplus.len() {
            return None;
        }
        slot.surplus = staying;
        Some(Change::Rule { place, slot: slot.clone(), added: Vec::new() })
    }

    fn staying_surplus(&self, place: usize, may_go: impl Fn(&Self, usize, &Part<'_>) -> bool) -> Vec<&'p Part<'p>> {
        self.slots[place].surplus.iter().copied().filter(|part| !may_go(self, place, part)).collect()
    }

    fn missing_above(&self, place: usize) -> impl Iterator<Item = &Part<'p>> {
        self.slots[..place].iter().flat_map(|slot| &slot.missing).map(|part| &self.wanted[*part])
    }

    fn may_add(&self, place: usize, conditions: &[Condition]) -> bool {
        let is_still_answered = |missing: &Part<'_>| {
            self.slots[..place]
                .iter()
                .flat_map(|slot| &slot.surplus)
                .any(|old| old.conditions() == missing.conditions())
        };
        self.missing_above(place).all(|part| !share_requests(part.conditions(), conditions) || is_still_answered(part))
    }

    fn may_remove(&self, place: usize, part: &Part<'_>) -> bool {
        let conditions = part.conditions();
        let takes_them_all = |other: &usize| {
            let theirs = self.wanted[*other].conditions();
            theirs == conditions || covers(theirs, conditions)
        };
        // None of its requests gets past this place.
        let end = self.slots.iter().position(|slot| slot.present.iter().any(takes_them_all));
        if is_temporary(part.spec) || end.is_some_and(|end| end < place) {
            return true;
        }
        let meets_the_old_default = end.is_none() && self.default_changes;
        let end = end.unwrap_or(self.slots.len());
        let surplus_below = self.slots[..end].iter().skip(place + 1).flat_map(|slot| &slot.surplus).copied();
        let mut unfinished = self.missing_above(end).chain(surplus_below);
        !meets_the_old_default && !unfinished.any(|other| share_requests(other.conditions(), conditions))
    }

    fn is_replaced(&self, place: usize, part: &Part<'_>) -> bool {
        let mut present = self.slots.iter().flat_map(|slot| &slot.present);
        !is_temporary(part.spec)
            && present.any(|other| self.wanted[*other].conditions() == part.conditions())
            && self.may_remove(place, part)
    }
}

impl<'p> Slot<'p> {
    fn of(rule: &PackedRule, layout: &Layout, wanted: &'p [Part<'p>], live: &'p [LiveRule<'p>]) -> Self {
        let Some(index) = rule.live else { return Self { missing: rule.parts.clone(), ..Self::default() } };
        let place_in_it = |part: &usize| layout.homes[*part].filter(|home| home.0 == index).map(|home| home.1);
        let (present, missing): (Vec<usize>, Vec<usize>) =
            rule.parts.iter().partition(|one| place_in_it(one).is_some());
        let taken: Vec<usize> = present.iter().filter_map(place_in_it).collect();
        let old = live[index].parts.iter().enumerate();
        let surplus = old.filter(|(place, _)| !taken.contains(place)).map(|(_, part)| part).collect();
        let slot = Self { live: rule.live, present, missing, surplus };
        if slot.only_changes_hands(wanted, &live[index]) {
            return Self { live: rule.live, present: rule.parts.clone(), ..Self::default() };
        }
        slot
    }

    /// Whether the rule stays as it is although parts come or go, as when two members ask for the same.
    fn only_changes_hands(&self, wanted: &[Part<'_>], live: &LiveRule<'_>) -> bool {
        let all: Vec<&Part> = self.present.iter().chain(&self.missing).map(|part| &wanted[*part]).collect();
        let canonical = canonical_conditions;
        !self.is_done()
            && all.iter().all(|part| part.merges && part.answer == live.parts[0].answer)
            && merge(&all).is_some_and(|conditions| canonical(&conditions) == canonical(&live.spec().conditions))
    }

    pub fn is_done(&self) -> bool {
        self.missing.is_empty() && self.surplus.is_empty()
    }

    /// Those that it has.
    pub fn parts(&self, wanted: &'p [Part<'p>]) -> Vec<&'p Part<'p>> {
        self.present.iter().map(|part| &wanted[*part]).chain(self.surplus.iter().copied()).collect()
    }
}

/// The live rules in the order of the layout, if one call can put them so: whatever takes requests from another rule
/// by that has to be their new answer.
fn safe_renumbering(slots: &[Slot<'_>], wanted: &[Part<'_>], live: &[LiveRule<'_>]) -> Option<Vec<usize>> {
    let place_of = |index: usize| slots.iter().position(|slot| slot.live == Some(index));
    let mut used = slots.iter().filter_map(|slot| slot.live);
    let order: Vec<usize> =
        (0..live.len()).filter_map(|index| if place_of(index).is_some() { used.next() } else { Some(index) }).collect();
    for (rank, index) in order.iter().enumerate() {
        let overtaken = || order[rank..].iter().filter(|other| *other < index).flat_map(|other| &live[*other].parts);
        let place = place_of(*index);
        let is_final = |part: &Part<'_>| {
            let Some(place) = place else { return false };
            let mut missing = slots[..place].iter().flat_map(|slot| &slot.missing);
            !slots[place].surplus.iter().any(|surplus| surplus.arn == part.arn)
                && !missing.any(|other| share_requests(wanted[*other].conditions(), part.conditions()))
        };
        let takes_requests =
            |part: &&Part<'_>| overtaken().any(|other| share_requests(other.conditions(), part.conditions()));
        if !live[*index].parts.iter().filter(takes_requests).all(is_final) {
            return None;
        }
    }
    Some(order)
}

/// The places of as many live rules as are in order among themselves. One with a kept part counts over all others,
/// since it may have a secret without which it cannot be made anew.
fn most_in_order(slots: &[Slot<'_>], wanted: &[Part<'_>]) -> BTreeSet<usize> {
    // By place: the weight of the best sequence that ends there, and the place before it in that.
    let mut best: Vec<(usize, Option<usize>)> = Vec::new();
    for slot in slots {
        let is_kept = slot.present.iter().any(|part| wanted[*part].arn.is_some());
        let weight = if is_kept { slots.len() } else { usize::from(slot.live.is_some()) };
        let earlier = (0..best.len()).filter(|other| slots[*other].live.is_some() && slots[*other].live < slot.live);
        let previous = earlier.max_by_key(|other| best[*other].0);
        best.push((weight + previous.map_or(0, |other| best[other].0), previous));
    }
    let last = (0..slots.len()).max_by_key(|place| best[*place].0);
    std::iter::successors(last, |place| best[*place].1).collect()
}
