//! How many rules the members of a packed listener need, for the admission under the quota.

use lbc_aws_types::RuleSpec;

use super::layout;
use super::order::Preference;
use super::parts::{LiveRule, Part, without_repeats};
use super::unpacking::preferences;
use crate::model::Listener;
use crate::plan::listener::handover::is_temporary;
use crate::plan::round::Round;
use crate::plan::{Memory, ObservedListener};

/// The rule of AWS's that a wanted one is to be a part of.
#[derive(Clone, Copy)]
pub(crate) enum RulePlace<'a> {
    /// By ARN.
    Live(&'a str),
    /// By a number that no other new rule of the listener has.
    New(usize),
}

/// One for each of the listener's wanted rules that needs any. `spare` is how many more rules the load balancer takes.
pub(crate) fn places_of<'a>(
    round: &Round<'_>,
    memory: &Memory,
    wanted: &Listener,
    live: Option<&'a ObservedListener>,
    spare: &mut usize,
) -> Vec<Option<RulePlace<'a>>> {
    if !super::applies(round.stack, memory, Some(wanted), live) {
        return (0..wanted.rules.len()).map(RulePlace::New).map(Some).collect();
    }
    let resolve = |spec: &RuleSpec<_>| {
        let actions = spec.actions.rename_target_groups(|group| Some(round.pairs.identity(group).to_owned()))?;
        Some(RuleSpec { conditions: spec.conditions.clone(), transforms: spec.transforms.clone(), actions })
    };
    let specs: Vec<RuleSpec> = wanted.rules.iter().filter_map(|rule| resolve(&rule.spec)).collect();
    // Each with its rank, as `preferences` counts: the wanted rules have the odd ones.
    let mut ranked: Vec<(usize, Part)> = Vec::new();
    for (place, (rule, spec)) in wanted.rules.iter().zip(&specs).enumerate() {
        ranked.push((2 * place + 1, Part::wanted(round.stack, spec, &rule.owner, Some(&rule.tags))));
    }
    if let Some(live) = live {
        for (rule, preference) in live.rules.iter().zip(preferences(round.stack, memory, Some(wanted), live)) {
            let Preference::NoLaterThan(rank) = preference else { continue };
            let groups: Vec<&String> = rule.spec.actions.target_groups().collect();
            if !is_temporary(&rule.spec) && round.is_for_the_held(memory.owners(&rule.arn), &groups) {
                ranked.push((rank, Part::kept(memory, &rule.arn, &rule.spec)));
            }
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let (ranks, mut parts) = without_repeats(ranked);
    let live = live.map_or_else(Vec::new, |live| LiveRule::all_of(live, memory, &round.failures.arrivals));
    let layout = layout::of(&mut parts, &live, live.len().saturating_add(*spare));
    *spare = spare.saturating_sub(layout.rules.len().saturating_sub(live.len()));
    let mut places = vec![None; wanted.rules.len()];
    for (number, rule) in layout.rules.iter().enumerate() {
        let place = rule.live.map_or(RulePlace::New(number), |index| RulePlace::Live(live[index].arn));
        let of_the_wanted = rule.parts.iter().map(|part| ranks[*part]).filter(|rank| rank % 2 == 1);
        of_the_wanted.for_each(|rank| places[rank / 2] = Some(place));
    }
    places
}
