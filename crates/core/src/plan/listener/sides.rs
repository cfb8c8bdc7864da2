//! The side of each foreign rule that the stack's rules are on. Where both match a request, it decides who answers, so
//! neither renumbering nor a replacement may change it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use lbc_aws_types::{Condition, Rule};

use super::handover::never_match;
use super::ordering::RuleMatch;
use super::subject;
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::model::matching::{covers, overlaps};
use crate::model::{HIGHEST_PRIORITY, NumberSet};
use crate::plan::ObservedListener;
use crate::plan::draft::Draft;

/// The ranks, among the usable priorities, that a rule may have.
pub(crate) type Span = RangeInclusive<u32>;

pub(crate) const ANYWHERE: Span = 1..=u32::MAX;

/// One of the stack's live rules.
pub(crate) struct Placed<'a> {
    pub priority: u32,
    pub conditions: &'a [Condition],
    /// This run has made it, and may have put it below the others for the moment.
    pub is_new: bool,
    /// It may stay while some of its requests go to a new rule.
    pub is_packed: bool,
}

/// Where each rule may be. A rule that is not listed may be anywhere.
#[derive(Debug, Default)]
pub(crate) struct Sides {
    live: Vec<Span>,
    wanted: Vec<Span>,
}

impl Sides {
    /// `wanted` has the conditions of each wanted rule, with its live match.
    pub(crate) fn of(
        usable: &NumberSet,
        foreign: &[Rule],
        live: &[Placed<'_>],
        wanted: &[(&[Condition], RuleMatch)],
    ) -> Self {
        if foreign.is_empty() {
            return Self::default();
        }
        let settled_span = |rule: &Placed<'_>, conditions: &[Condition]| {
            let rivals = foreign.iter().filter(|other| {
                compete(&other.spec.conditions, rule.conditions) && compete(&other.spec.conditions, conditions)
            });
            rivals.map(|other| side_of(usable, other.priority, rule.priority)).fold(ANYWHERE, common)
        };
        let is_wanted = |index: usize| wanted.iter().any(|(_, live_match)| live_match.live() == Some(index));
        let settled = || live.iter().enumerate().filter(|(_, rule)| !rule.is_new);
        let successors_span = |conditions: &[Condition]| {
            let precedes = |(index, old): &(usize, &Placed<'_>)| {
                compete(old.conditions, conditions)
                    && (!is_wanted(*index) || (old.is_packed && covers(old.conditions, conditions)))
            };
            let predecessors = settled().filter(precedes).map(|(_, old)| old);
            predecessors.map(|old| settled_span(old, conditions)).fold(ANYWHERE, common)
        };
        let live_span = |rule: &Placed<'_>| match rule.is_new {
            true => successors_span(rule.conditions),
            false => settled_span(rule, rule.conditions),
        };
        let live_spans: Vec<Span> = live.iter().map(live_span).collect();
        let wanted_span = |(conditions, live_match): &(&[Condition], RuleMatch)| {
            live_match.live().map_or_else(|| successors_span(conditions), |index| live_spans[index].clone())
        };
        Self { wanted: wanted.iter().map(wanted_span).collect(), live: live_spans }
    }

    pub(crate) fn of_live(&self, index: usize) -> Span {
        self.live.get(index).cloned().unwrap_or(ANYWHERE)
    }

    pub(crate) fn of_wanted(&self, index: usize) -> Span {
        self.wanted.get(index).cloned().unwrap_or(ANYWHERE)
    }

    /// The wanted rules that keep a change from having a place. `fits` tells whether a smaller change has one.
    pub(crate) fn culprits(&self, matches: &[RuleMatch], fits: impl Fn(&Self, &[RuleMatch]) -> bool) -> Vec<usize> {
        let all = || 0..matches.len();
        let swaps = |one: usize, other: usize| {
            matches[one].live().zip(matches[other].live()).is_some_and(|(a, b)| (one < other) != (a < b))
        };
        let swapping: Vec<usize> = all().filter(|one| all().any(|other| swaps(*one, other))).collect();
        if !swapping.is_empty() {
            return swapping;
        }
        let fits_alone = |new: usize| {
            let part = all().filter(|one| *one == new || matches[*one] != RuleMatch::New);
            let (wanted, matches): (Vec<Span>, Vec<RuleMatch>) =
                part.map(|one| (self.of_wanted(one), matches[one])).unzip();
            fits(&Self { live: self.live.clone(), wanted }, &matches)
        };
        let new = all().filter(|one| matches[*one] == RuleMatch::New);
        let (fitting, misfits): (Vec<usize>, Vec<usize>) = new.partition(|new| fits_alone(*new));
        if misfits.is_empty() { fitting } else { misfits }
    }
}

/// Holds the members whose change has no place unless a rule changes sides.
pub(crate) fn hold(draft: &mut Draft<'_>, live: &ObservedListener, members: BTreeSet<&ObjectRef>) {
    let message = format!(
        "on {}, the rules have no place unless one passes somebody else's rule that matches the same requests",
        subject(&live.listener.spec)
    );
    let fix = "have that rule moved above or below all of this cluster's rules, or undo the change";
    if members.is_empty() {
        draft.note(Code::NotLent, &[], message.clone(), fix);
    }
    for member in members {
        draft.hold_if_stuck(Diagnostic::new(Code::Conflict, member, Field::Object, &message, fix));
    }
}

fn compete(one: &[Condition], other: &[Condition]) -> bool {
    !never_match(one) && !never_match(other) && overlaps(one, other)
}

fn side_of(usable: &NumberSet, foreign_priority: u32, own_priority: u32) -> Span {
    let above = usable.without(&NumberSet::from(foreign_priority..=HIGHEST_PRIORITY)).count();
    // A rule that is outside the band has to cross whatever lies between it and the band.
    if own_priority < foreign_priority && above > 0 {
        1..=above
    } else if own_priority > foreign_priority && above < usable.count() {
        above + 1..=u32::MAX
    } else {
        ANYWHERE
    }
}

fn common(one: Span, other: Span) -> Span {
    *one.start().max(other.start())..=*one.end().min(other.end())
}
