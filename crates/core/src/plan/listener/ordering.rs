//! The order of rule writes, such that after each one every request gets its old answer or its new one.
//!
//! Rules are created and modified from the top down, while all old ones still stand: a request that stops at a new
//! rule has passed every new rule above it, and one that stops at an old rule has passed every old one. Then the
//! default changes, and old rules are deleted from the bottom up, for the same reason. If surviving rules must swap
//! places, new ones are created below everything, and a single call then puts all in order.

use std::collections::BTreeSet;

use super::sides::{ANYWHERE, Sides, Span};
use crate::model::NumberSet;

/// The room that is left between new rules, where there are priorities enough.
const SPACING: u32 = 200;
/// A narrow band is spaced so that it takes this many rules, one after another, without renumbering.
const SPACED_RULES: u32 = 100;

/// How one wanted rule relates to the live ones, which are numbered from the top.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RuleMatch {
    Stays(usize),
    /// The live rule has the same conditions.
    Changes(usize),
    New,
}

#[derive(Debug, PartialEq)]
pub(crate) enum RuleMove {
    Create {
        wanted: usize,
        priority: u32,
    },
    Modify {
        wanted: usize,
        live: usize,
    },
    /// New priorities by live rule.
    Renumber(Vec<(usize, u32)>),
    /// Where a change to the default actions belongs.
    Default,
    Delete(usize),
}

impl RuleMatch {
    pub(crate) fn live(self) -> Option<usize> {
        match self {
            Self::Stays(live) | Self::Changes(live) => Some(live),
            Self::New => None,
        }
    }
}

/// The next moves, with none but `usable` priorities. They may be only the first part, where the rest needs the ARNs of
/// new rules. `room` is how many more rules the load balancer is known to take. `None` if the rules do not fit, or
/// not on their `sides`.
pub(crate) fn moves(
    usable: &NumberSet,
    sides: &Sides,
    priorities: &[u32],
    live_matches: &[RuleMatch],
    default_changes: bool,
    room: usize,
) -> Option<Vec<RuleMove>> {
    let highest = usable.count();
    let Some(free) = (highest as usize).checked_sub(priorities.len()) else {
        let is_unwanted = |live: &usize| !live_matches.iter().any(|live_match| live_match.live() == Some(*live));
        let deletions: Vec<RuleMove> = (0..priorities.len()).rev().filter(is_unwanted).map(RuleMove::Delete).collect();
        return Some(deletions).filter(|deletions| !deletions.is_empty());
    };
    let mut moves = match priorities.iter().map(|priority| usable.rank(*priority)).collect::<Option<Vec<u32>>>() {
        Some(ranks) => moves_up_to(highest, sides, &ranks, live_matches, default_changes, room.min(free))?,
        None => vec![renumber(highest, (0..priorities.len()).map(|live| (Some(live), sides.of_live(live))))?],
    };
    for one in &mut moves {
        match one {
            RuleMove::Create { priority, .. } => *priority = usable.at_rank(*priority)?,
            RuleMove::Renumber(places) => {
                places.iter_mut().try_for_each(|(_, priority)| usable.at_rank(*priority).map(|new| *priority = new))?;
            }
            _ => {}
        }
    }
    Some(moves)
}

/// The same where every priority from 1 to `highest` is usable.
fn moves_up_to(
    highest: u32,
    sides: &Sides,
    priorities: &[u32],
    live_matches: &[RuleMatch],
    default_changes: bool,
    room: usize,
) -> Option<Vec<RuleMove>> {
    let in_order =
        |live_matches: &[RuleMatch]| live_matches.iter().filter_map(|live_match| live_match.live()).is_sorted();
    let mut live_matches = live_matches.to_vec();
    if !in_order(&live_matches) {
        // A rule cannot both move and change its answer in one call, so it is made anew.
        live_matches
            .iter_mut()
            .filter(|live_match| matches!(live_match, RuleMatch::Changes(_)))
            .for_each(|live_match| *live_match = RuleMatch::New);
    }
    let matched: BTreeSet<usize> = live_matches.iter().filter_map(|live_match| live_match.live()).collect();
    let unwanted: Vec<usize> = (0..priorities.len()).filter(|live| !matched.contains(live)).collect();
    let new: Vec<usize> = (0..live_matches.len()).filter(|wanted| live_matches[*wanted] == RuleMatch::New).collect();

    if let [wanted] = &new[..]
        && let [live] = &unwanted[..]
        && !default_changes
    {
        let mut edited = live_matches.clone();
        edited[*wanted] = RuleMatch::Stays(*live);
        if in_order(&edited) && !live_matches.iter().any(|live_match| matches!(live_match, RuleMatch::Changes(_))) {
            return Some(vec![RuleMove::Modify { wanted: *wanted, live: *live }]);
        }
    }
    if new.len() > room {
        let deletions = unwanted.iter().rev().take(new.len() - room).map(|live| RuleMove::Delete(*live));
        return (!unwanted.is_empty()).then(|| deletions.collect());
    }
    let mut moves = if in_order(&live_matches) {
        let Some(moves) = in_place(highest, sides, priorities, &live_matches) else {
            return Some(vec![make_room(highest, sides, priorities.len(), &live_matches)?]);
        };
        moves
    } else if new.is_empty() {
        vec![reorder(highest, sides, &live_matches, &unwanted)?]
    } else {
        // Nothing is made for an order that cannot be had.
        reorder(highest, sides, &live_matches, &unwanted)?;
        let last = priorities.last().copied().unwrap_or(0);
        let Some(free) = between(last, highest + 1, new.len(), &[], highest) else {
            let live = (0..priorities.len()).map(|live| (Some(live), sides.of_live(live)));
            return Some(vec![renumber(highest, live.chain(new.iter().map(|_| (None, ANYWHERE))))?]);
        };
        return Some(
            new.into_iter().zip(free).map(|(wanted, priority)| RuleMove::Create { wanted, priority }).collect(),
        );
    };
    moves.extend(default_changes.then_some(RuleMove::Default));
    moves.extend(unwanted.into_iter().rev().map(RuleMove::Delete));
    Some(moves)
}

/// `None` if some gap between surviving rules is too narrow.
fn in_place(highest: u32, sides: &Sides, priorities: &[u32], live_matches: &[RuleMatch]) -> Option<Vec<RuleMove>> {
    let mut moves = Vec::new();
    let mut floor = 0;
    let mut wanted = 0;
    while let Some(live_match) = live_matches.get(wanted) {
        if let Some(live) = live_match.live() {
            moves.extend(matches!(live_match, RuleMatch::Changes(_)).then_some(RuleMove::Modify { wanted, live }));
            floor = priorities[live];
            wanted += 1;
            continue;
        }
        let count = live_matches[wanted..].iter().take_while(|live_match| **live_match == RuleMatch::New).count();
        let ceiling = live_matches
            .get(wanted + count)
            .and_then(|live_match| live_match.live())
            .map_or(highest + 1, |live| priorities[live]);
        let spans: Vec<Span> = (wanted..wanted + count).map(|new| sides.of_wanted(new)).collect();
        let is_on_its_side = |free: &Vec<u32>| free.iter().zip(&spans).all(|(priority, span)| span.contains(priority));
        let spaced = between(floor, ceiling, count, priorities, highest).filter(is_on_its_side);
        let free = spaced.or_else(|| first_within(floor, ceiling, &spans, priorities))?;
        moves.extend((wanted..).zip(free).map(|(wanted, priority)| RuleMove::Create { wanted, priority }));
        wanted += count;
    }
    Some(moves)
}

/// Spreads the live rules in their present order, leaving a place for each new one.
fn make_room(highest: u32, sides: &Sides, live_count: usize, live_matches: &[RuleMatch]) -> Option<RuleMove> {
    let mut places: Vec<Place> = (0..live_count).map(|live| (Some(live), sides.of_live(live))).collect();
    let mut next = 0;
    for (wanted, live_match) in live_matches.iter().enumerate() {
        if let Some(live) = live_match.live() {
            next += places[next..].iter().position(|(rule, _)| *rule == Some(live))? + 1;
            continue;
        }
        // It goes above the rules that it replaces, but for those that have to stay above a foreign rule.
        let span = sides.of_wanted(wanted);
        let is_unwanted = |live: usize| live_matches.iter().all(|other| other.live() != Some(live));
        let stays_above = |(rule, other): &&Place| rule.is_some_and(is_unwanted) && other.end() < span.start();
        next += places[next..].iter().take_while(stays_above).count();
        places.insert(next, (None, span));
        next += 1;
    }
    renumber(highest, places)
}

/// Puts the wanted rules in order, and the `unwanted` live ones below them, which is as good as deleting those.
fn reorder(highest: u32, sides: &Sides, live_matches: &[RuleMatch], unwanted: &[usize]) -> Option<RuleMove> {
    let wanted =
        live_matches.iter().enumerate().map(|(wanted, live_match)| (live_match.live(), sides.of_wanted(wanted)));
    let below = unwanted.iter().map(|live| (Some(*live), *sides.of_live(*live).start()..=highest));
    renumber(highest, wanted.chain(below))
}

/// A live rule, or room for a new one, and where it may be.
type Place = (Option<usize>, Span);

/// Spreads the places in their order, as evenly as their spans allow.
fn renumber(highest: u32, places: impl IntoIterator<Item = Place>) -> Option<RuleMove> {
    let places: Vec<Place> = places.into_iter().collect();
    let mut ceilings = vec![0; places.len()];
    let mut below = highest + 1;
    for (ceiling, (_, span)) in ceilings.iter_mut().zip(&places).rev() {
        below = below.checked_sub(1)?.min(*span.end());
        *ceiling = below;
    }
    let mut priorities = Vec::new();
    let mut above = 0;
    for (((live, span), ceiling), even) in places.iter().zip(ceilings).zip(spread(places.len(), highest)) {
        let floor = (above + 1).max(*span.start());
        above = (floor <= ceiling).then(|| even.clamp(floor, ceiling))?;
        priorities.extend(live.map(|live| (live, above)));
    }
    Some(RuleMove::Renumber(priorities))
}

/// The first rising priorities between two others that are within these spans and not `taken`.
fn first_within(floor: u32, ceiling: u32, spans: &[Span], taken: &[u32]) -> Option<Vec<u32>> {
    let mut last = floor;
    let next = |span: &Span| {
        let mut candidates = (last + 1).max(*span.start())..=(ceiling - 1).min(*span.end());
        last = candidates.find(|priority| taken.binary_search(priority).is_err())?;
        Some(last)
    };
    spans.iter().map(next).collect()
}

fn spacing(highest: u32) -> u32 {
    (highest / SPACED_RULES).clamp(1, SPACING)
}

fn spread(count: usize, highest: u32) -> impl Iterator<Item = u32> {
    let count = u32::try_from(count).unwrap_or(u32::MAX);
    let step = (highest / count.saturating_add(1)).clamp(1, spacing(highest));
    (1..=count).map(move |place| place * step)
}

/// `count` rising priorities strictly between two others, avoiding those that are `taken`, which rise too.
fn between(floor: u32, ceiling: u32, count: usize, taken: &[u32], highest: u32) -> Option<Vec<u32>> {
    let widest = ((ceiling - floor) / u32::try_from(count + 1).ok()?).clamp(1, spacing(highest));
    [widest, 1].into_iter().find_map(|step| {
        let mut last = floor;
        let mut next = || {
            last = (last + step..ceiling).find(|priority| taken.binary_search(priority).is_err())?;
            Some(last)
        };
        (0..count).map(|_| next()).collect()
    })
}
