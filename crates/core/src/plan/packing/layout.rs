//! Which parts share a rule, and in which order the rules come. What is live stays where it is, if it can.
//!
//! Each part begins as a rule of its own, which has to come before the later ones that share requests with it. Two
//! rules are merged only if no third has to come between them, so every request keeps its answer.
//!
//! No choice between live rules goes by their priorities. The layout may have them renumbered, and must then stay the same.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use lbc_aws_types::{Condition, RuleSpec};

use super::order::{self, Preference};
use super::parts::{LiveRule, Part, merge};
use super::shape::Axis;
use crate::limits;
use crate::plan::listener::handover::is_temporary;

/// How many rules with room a part tries, before it gets one of its own. It keeps the time linear.
const MOST_ATTEMPTS: usize = 32;

/// A live part: the place of its rule, and its place in that.
pub(super) type Home = (usize, usize);

pub(super) struct Layout {
    /// From the top.
    pub rules: Vec<PackedRule>,
    /// By wanted part: the live one that is the same.
    pub homes: Vec<Option<Home>>,
}

#[derive(Clone, Default)]
pub(super) struct PackedRule {
    /// The live rule that becomes this one.
    pub live: Option<usize>,
    pub parts: Vec<usize>,
}

/// `wanted` is in order of precedence. Settled rules are merged only to get down to `most` rules.
pub(super) fn of(wanted: &mut [Part<'_>], live: &[LiveRule<'_>], most: usize) -> Layout {
    let (homes, formers) = find_homes(wanted, live);
    for (part, home) in wanted.iter_mut().zip(&homes) {
        // AWS fills in what a manifest leaves open.
        home.iter().for_each(|(rule, place)| part.answer = live[*rule].parts[*place].answer.clone());
    }
    let conditions: Vec<&[Condition]> = wanted.iter().map(Part::conditions).collect();
    let mut successors = order::successors(&conditions);
    // Rules that are not packed keep their order among themselves, as they must once no other is left.
    let is_plain = |part: &Part<'_>| !part.merges && part.arn.is_none() && !is_temporary(part.spec);
    let plain: Vec<usize> = (0..wanted.len()).filter(|part| is_plain(&wanted[*part])).collect();
    plain.windows(2).for_each(|pair| successors[pair[0]].push(pair[1]));
    let mut packer = Packer {
        successors,
        rules: (0..wanted.len()).map(|part| PackedRule { live: None, parts: vec![part] }).collect(),
        rule_of: (0..wanted.len()).collect(),
        wanted,
        live,
        homes,
        formers,
    };
    packer.keep_together();
    packer.fill_own_gaps();
    packer.place_the_rest();
    packer.compact(most);
    packer.reuse_live_rules();
    packer.finish()
}

/// By wanted part: the live one that is the same, and else the live rule that has its conditions.
fn find_homes(wanted: &[Part<'_>], live: &[LiveRule<'_>]) -> (Vec<Option<Home>>, Vec<Option<usize>>) {
    let part_at = |(rule, place): Home| &live[rule].parts[place];
    let mut free = HashMap::<&[Condition], Vec<Home>>::new();
    for (index, rule) in live.iter().enumerate() {
        for (place, part) in rule.parts.iter().enumerate() {
            free.entry(part.conditions()).or_default().push((index, place));
        }
    }
    let is_met = |part: &Part<'_>, home: Home| !part.is_stale && part.canonical.is_met_by(&part_at(home).canonical);
    let mut still_wanted = vec![BTreeSet::new(); live.len()];
    for part in wanted {
        for home in free.get(part.conditions()).into_iter().flatten().filter(|home| is_met(part, **home)) {
            still_wanted[home.0].insert(home.1);
        }
    }
    let mut take = |part: &Part<'_>, fits: &dyn Fn(Home) -> bool| {
        let candidates = free.get_mut(part.conditions())?;
        // A part that was being moved is in two rules, and stays in the one that it came to last. After a restart,
        // which does not know that, it stays in the one that needs less work.
        let merit = |home: Home| {
            let staying = still_wanted[home.0].len();
            let arrival = live[home.0].arrivals[home.1];
            (
                part_at(home).member == part.member,
                arrival,
                staying,
                Reverse(live[home.0].parts.len()),
                part_at(home).arn,
            )
        };
        let best = candidates.iter().copied().filter(|home| fits(*home)).max_by_key(|home| merit(*home))?;
        candidates.retain(|home| *home != best);
        Some(best)
    };
    let mut origins = vec![None; wanted.len()];
    for (index, part) in wanted.iter().enumerate().filter(|(_, part)| part.arn.is_some()) {
        origins[index] = take(part, &|home| part_at(home).arn == part.arn);
    }
    for must_be_met in [true, false] {
        for (part, origin) in wanted.iter().zip(&mut origins).filter(|(_, origin)| origin.is_none()) {
            *origin = take(part, &|home| is_met(part, home) || (!must_be_met && !is_temporary(part.spec)));
        }
    }
    let homes = wanted.iter().zip(&origins).map(|(part, origin)| origin.filter(|home| is_met(part, *home))).collect();
    (homes, origins.into_iter().map(|origin| Some(origin?.0)).collect())
}

/// The rules that have room, by what another part must have in common with them.
type OpenRules<'a> = HashMap<(&'a RuleSpec, Axis, Vec<Condition>), Vec<usize>>;

/// Finds a part a live rule, among the unused ones.
type Way<'w> = dyn Fn(usize, &BTreeSet<usize>) -> Option<usize> + 'w;

struct Packer<'p, 'a> {
    wanted: &'p [Part<'a>],
    live: &'p [LiveRule<'p>],
    homes: Vec<Option<Home>>,
    /// By part: the live rule that has its conditions.
    formers: Vec<Option<usize>>,
    /// By part.
    successors: Vec<Vec<usize>>,
    /// One that has been merged into another has no parts.
    rules: Vec<PackedRule>,
    rule_of: Vec<usize>,
}

impl<'p> Packer<'p, '_> {
    fn existing(&self) -> impl Iterator<Item = usize> {
        (0..self.rules.len()).filter(|rule| !self.rules[*rule].parts.is_empty())
    }

    fn conditions_of(&self, rules: &[usize]) -> Option<Vec<Condition>> {
        let parts = rules.iter().flat_map(|rule| &self.rules[*rule].parts);
        merge(&parts.map(|part| &self.wanted[*part]).collect::<Vec<_>>())
    }

    fn is_kept(&self, rule: usize) -> bool {
        self.rules[rule].parts.iter().any(|part| self.wanted[*part].arn.is_some())
    }

    fn rules_after(&self, rule: usize) -> impl Iterator<Item = usize> {
        let parts = self.rules[rule].parts.iter().flat_map(|part| &self.successors[*part]);
        parts.map(|part| self.rule_of[*part]).filter(move |other| *other != rule)
    }

    fn has_a_rule_between(&self, upper: usize, lower: usize) -> bool {
        let mut seen: HashSet<usize> = self.rules_after(upper).filter(|rule| *rule != lower).collect();
        let mut unvisited: Vec<usize> = seen.iter().copied().collect();
        while let Some(rule) = unvisited.pop() {
            for next in self.rules_after(rule) {
                if next == lower {
                    return true;
                }
                unvisited.extend(seen.insert(next).then_some(next));
            }
        }
        false
    }

    fn try_merge(&mut self, rule: usize, into: usize) -> bool {
        let can_merge = rule != into
            && !self.rules[into].parts.is_empty()
            && self.conditions_of(&[into, rule]).is_some()
            && !self.has_a_rule_between(into, rule)
            && !self.has_a_rule_between(rule, into);
        if can_merge {
            let parts = std::mem::take(&mut self.rules[rule]).parts;
            parts.iter().for_each(|part| self.rule_of[*part] = into);
            self.rules[into].parts.extend(parts);
        }
        can_merge
    }

    /// Parts that share a live rule go on doing so. If they cannot all, the rule stays with the kept ones, or with most.
    fn keep_together(&mut self) {
        let mut by_live_rule = BTreeMap::<(&str, usize), Vec<usize>>::new();
        for (part, former) in self.formers.iter().enumerate() {
            former.iter().for_each(|live| by_live_rule.entry((self.live[*live].arn, *live)).or_default().push(part));
        }
        for ((_, live), mut parts) in by_live_rule {
            parts.sort_by_key(|part| self.wanted[*part].arn.is_none());
            let mut heirs: Vec<usize> = Vec::new();
            for part in parts {
                if !heirs.iter().any(|heir| self.try_merge(part, *heir)) {
                    heirs.push(part);
                }
            }
            let merit = |heir: &usize| {
                let parts = &self.rules[*heir].parts;
                let is_unchanged = self.homes[parts[0]].is_some();
                (is_unchanged && self.is_kept(*heir), is_unchanged, parts.len(), Reverse(*heir))
            };
            let Some(heir) = heirs.into_iter().max_by_key(merit) else { continue };
            let is_settled = self.live[live].is_settled && self.homes[heir].is_some();
            if is_settled || self.is_kept(heir) || self.rules[heir].parts.len() > 1 {
                self.rules[heir].live = Some(live);
            }
        }
    }

    /// A member's new part takes the place of one that it gives up, so that both need one write.
    fn fill_own_gaps(&mut self) {
        let staying: HashSet<Home> = self.homes.iter().flatten().copied().collect();
        let mut gaps = HashMap::<&String, Vec<usize>>::new();
        for (rule, live) in self.rules.iter().enumerate().filter_map(|(rule, one)| Some((rule, one.live?))) {
            let leaving =
                self.live[live].parts.iter().enumerate().filter(|(place, _)| !staying.contains(&(live, *place)));
            leaving
                .filter_map(|(_, part)| part.member.as_ref())
                .for_each(|one| gaps.entry(one).or_default().push(rule));
        }
        for rule in 0..self.rules.len() {
            let is_loose = self.rules[rule].live.is_none() && !self.rules[rule].parts.is_empty();
            let own = self.wanted[rule].member.as_ref().and_then(|member| gaps.get(member)).filter(|_| is_loose);
            for gap in own.into_iter().flatten() {
                if self.try_merge(rule, *gap) {
                    break;
                }
            }
        }
    }

    /// `None` if the rule takes no further part on this axis.
    fn key(&self, rule: usize, axis: Axis) -> Option<(&'p RuleSpec, Axis, Vec<Condition>)> {
        let first = &self.wanted[*self.rules[rule].parts.first()?];
        let conditions = first.merges.then(|| self.conditions_of(&[rule]))??;
        let has_room = limits::value_count(&conditions) < limits::VALUES_PER_RULE.most;
        Some((&first.answer, axis, axis.rest(&conditions).filter(|_| has_room)?))
    }

    fn offer(&self, open: &mut OpenRules<'p>, rule: usize, axes: &[Axis]) {
        for key in axes.iter().filter_map(|axis| self.key(rule, *axis)) {
            open.entry(key).or_default().push(rule);
        }
    }

    /// Merges a rule into an open one, and returns whether it did.
    fn join(&mut self, open: &mut OpenRules<'p>, rule: usize, axes: &[Axis]) -> bool {
        for axis in axes {
            let Some(candidates) = self.key(rule, *axis).and_then(|key| open.get_mut(&key)) else { continue };
            let mut latest = (0..candidates.len()).rev().take(MOST_ATTEMPTS);
            let Some(index) = latest.find(|index| self.try_merge(rule, candidates[*index])) else { continue };
            if self.key(candidates[index], *axis).is_none() {
                candidates.remove(index);
            }
            return true;
        }
        false
    }

    /// Each first tries the axis on which more parts can join it, and then both.
    fn place_the_rest(&mut self) {
        let mut kin = HashMap::<_, usize>::new();
        for key in self.existing().flat_map(|rule| Axis::ALL.map(|axis| self.key(rule, axis))).flatten() {
            *kin.entry(key).or_default() += 1;
        }
        let prospect = |packer: &Self, rule: usize, axis: Axis| {
            let key = packer.key(rule, axis)?;
            let own = axis.values(packer.wanted[packer.rules[rule].parts[0]].conditions()).len();
            let capacity = (limits::VALUES_PER_RULE.most - limits::value_count(&key.2)) / own;
            Some(capacity.min(*kin.get(&key)?))
        };
        for is_choosy in [true, false] {
            let mut open = OpenRules::new();
            let (placed, loose): (Vec<usize>, Vec<usize>) =
                self.existing().partition(|rule| self.rules[*rule].live.is_some());
            placed.into_iter().for_each(|rule| self.offer(&mut open, rule, &Axis::ALL));
            for rule in loose {
                let best = Axis::ALL.into_iter().min_by_key(|axis| Reverse(prospect(self, rule, *axis)));
                let axes = if is_choosy { best.as_slice() } else { &Axis::ALL };
                if !self.join(&mut open, rule, axes) {
                    self.offer(&mut open, rule, axes);
                }
            }
        }
    }

    /// Deletions leave gaps in rules. They are closed, the smallest rules first, when the quota asks for it.
    fn compact(&mut self, most: usize) {
        let mut rules: Vec<usize> = self.existing().collect();
        let mut excess = rules.len().saturating_sub(most);
        if excess == 0 {
            return;
        }
        let mut open = OpenRules::new();
        rules.iter().for_each(|rule| self.offer(&mut open, *rule, &Axis::ALL));
        rules.retain(|rule| !self.is_kept(*rule));
        rules.sort_by_key(|rule| self.rules[*rule].parts.len());
        for rule in rules {
            if excess > 0 && self.join(&mut open, rule, &Axis::ALL) {
                excess -= 1;
                let is_gone = |one: &usize| self.rules[*one].parts.is_empty();
                open.values_mut().for_each(|candidates| candidates.retain(|one| !is_gone(one)));
            }
        }
    }

    /// A live rule that would be deleted is edited instead, which takes no room under the quota.
    fn reuse_live_rules(&mut self) {
        let mut unused: BTreeSet<usize> = (0..self.live.len()).collect();
        self.rules.iter().filter_map(|rule| rule.live).for_each(|live| _ = unused.remove(&live));
        let of_its_member = |part: usize, unused: &BTreeSet<usize>| {
            let wanted = &self.wanted[part];
            let is_akin = |old: &Part<'_>| old.member == wanted.member && !is_temporary(old.spec);
            let candidates = unused.iter().copied().filter(|_| !is_temporary(wanted.spec));
            candidates.filter(|live| self.live[*live].parts.iter().all(is_akin)).min_by_key(|live| self.live[*live].arn)
        };
        let ways: [&Way<'_>; 3] = [&|part, _| Some(self.homes[part]?.0), &|part, _| self.formers[part], &of_its_member];
        for way in ways {
            for rule in self.rules.iter_mut().filter(|rule| rule.live.is_none()) {
                let mut candidates = rule.parts.iter().filter_map(|part| way(*part, &unused));
                rule.live = candidates.find(|live| unused.contains(live));
                rule.live.iter().for_each(|live| _ = unused.remove(live));
            }
        }
    }

    fn finish(self) -> Layout {
        let preference = |rule: &PackedRule| rule.live.map_or(Preference::NoLaterThan(usize::MAX), Preference::At);
        let preferences: Vec<Preference> = self.rules.iter().map(preference).collect();
        let successors: Vec<Vec<usize>> = (0..self.rules.len()).map(|rule| self.rules_after(rule).collect()).collect();
        let rules = order::sort(&preferences, &successors).into_iter().map(|rule| self.rules[rule].clone());
        Layout { rules: rules.filter(|rule| !rule.parts.is_empty()).collect(), homes: self.homes }
    }
}
