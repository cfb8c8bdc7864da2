//! A route goes to new target groups only once they can take its traffic, and its requests keep their old answers meanwhile.
//!
//! AWS checks a target group only while an action names it, so a new one is first attached without traffic: at
//! weight 0 where that is accepted, and else by a rule that no request matches.

use lbc_aws::{Actions, Answer, Condition, Forward, Patterns, RuleSpec, Weighted};

use super::ObservedBalancer;
use super::canonical::Canonical;
use super::describe::describe_conditions;
use super::ordering::Fate;
use super::planner::Planner;
use super::readiness::Patience;
use super::table::{Route, Table};
use crate::diagnostic::Code;
use crate::model::matching::overlaps;

const MOST_GROUPS_PER_ACTION: usize = 5;
const MARKER_HEADER: &str = "x-aws-lbc-handover";

/// How a route that is not live yet stands.
#[derive(Default)]
struct Verdict {
    /// Its target groups that are checked before they get traffic.
    cold: Vec<String>,
    waits: bool,
    /// It adds authentication, and so is not kept waiting behind a route that lacks it.
    urgent: bool,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Attachment {
    AtWeightZero,
    ByTemporaryRule,
    Impossible,
}

/// No request comes from an address that is reserved for documentation and carries this header.
fn never_matching() -> Vec<Condition> {
    let header = Condition::Header { name: MARKER_HEADER.into(), patterns: Patterns::plain(["never"]) };
    vec![header, Condition::SourceIp(vec!["192.0.2.0/32".into()])]
}

pub(super) fn is_temporary(rule: &RuleSpec) -> bool {
    rule.conditions.iter().any(|condition| matches!(condition, Condition::Header { name, .. } if name == MARKER_HEADER))
}

impl Planner<'_> {
    /// Takes the routes that have to wait out of the table, and keeps the live rules that answer for them. Returns the
    /// temporary rules that this needs.
    pub(super) fn stage_handovers<'t>(&mut self, table: &mut Table<'t>, balancer: &ObservedBalancer) -> Vec<Route<'t>> {
        let routes = table.wanted.iter().chain(&table.default);
        let verdicts: Vec<Option<Verdict>> =
            routes.map(|route| (route.fate == Fate::New).then(|| self.verdict(route, table, balancer))).collect();
        if !verdicts.iter().flatten().any(|verdict| verdict.waits) {
            return Vec::new();
        }
        // Rules that swap places can change any request's answer, so then every change waits.
        let reordering = !table.wanted.iter().filter_map(|route| route.fate.live()).is_sorted();
        let postponed = self.postpone(table, verdicts, reordering);
        table.pair_by_conditions();
        let mut temporary = Vec::new();
        let mut at_stake: Vec<&[Condition]> = Vec::new();
        for (route, cold) in &postponed {
            self.attach(route, cold.clone(), table, &mut temporary);
            at_stake.push(&route.spec.conditions);
        }
        // From the bottom up, since a rule that stays must not get the requests of one above it.
        let live = table.live;
        for (index, rule) in live.rules.iter().enumerate().rev().filter(|(_, rule)| !is_temporary(&rule.spec)) {
            let conditions = &rule.spec.conditions;
            if table.is_doomed(index) && (reordering || at_stake.iter().any(|other| overlaps(other, conditions))) {
                table.kept[index] = true;
                at_stake.push(conditions);
            }
        }
        temporary
    }

    /// A new route below a waiting one would get the requests that they share, so it waits too.
    fn postpone<'t>(
        &mut self,
        table: &mut Table<'t>,
        verdicts: Vec<Option<Verdict>>,
        reordering: bool,
    ) -> Vec<(Route<'t>, Vec<String>)> {
        let mut postponed: Vec<(Route<'t>, Vec<String>)> = Vec::new();
        for (route, verdict) in std::mem::take(&mut table.wanted).into_iter().chain(table.default.take()).zip(verdicts)
        {
            let conditions = &route.spec.conditions;
            let is_behind = || postponed.iter().any(|(above, _)| overlaps(&above.spec.conditions, conditions));
            match verdict {
                Some(Verdict { cold, waits, urgent }) if waits || reordering || (!urgent && is_behind()) => {
                    if let Some(owner) = route.owner.filter(|_| !waits && !conditions.is_empty()) {
                        let rule = describe_conditions(conditions);
                        let message =
                            format!("the rule for {rule} follows once another rule's new targets are healthy");
                        self.note(Code::HandingOver, std::slice::from_ref(owner), message, "none is needed");
                    }
                    postponed.push((route, cold));
                }
                _ if conditions.is_empty() => table.default = Some(route),
                _ => table.wanted.push(route),
            }
        }
        if reordering {
            table.wanted.sort_by_key(|route| route.fate.live());
        }
        postponed
    }

    fn verdict(&mut self, route: &Route<'_>, table: &Table<'_>, balancer: &ObservedBalancer) -> Verdict {
        let (live, is_default) = (table.live, route.spec.conditions.is_empty());
        let cold: Vec<String> =
            route.spec.actions.serving_groups().filter(|arn| self.is_cold(arn, balancer)).cloned().collect();
        if cold.is_empty() && route.spec.actions.auth.is_none() {
            return Verdict::default();
        }
        let overlapping = (0..live.rules.len()).filter(|index| {
            let spec = &live.rules[*index].spec;
            !is_temporary(spec) && overlaps(&spec.conditions, &route.spec.conditions)
        });
        let (doomed, staying): (Vec<usize>, Vec<usize>) = overlapping.partition(|index| table.is_doomed(*index));
        let former = table.former(route).map(|(_, spec)| spec);
        let live_default = &live.listener.spec.default_actions;
        let mut at_stake: Vec<&Actions> = doomed.iter().map(|index| &live.rules[*index].spec.actions).collect();
        at_stake.extend(table.default.is_some().then_some(live_default));
        let urgent =
            former.is_none() && route.spec.actions.auth.is_some() && at_stake.iter().all(|old| old.auth.is_none());
        let wider = staying.iter().map(|index| &live.rules[*index].spec.actions).chain([live_default]);
        let patience = if urgent || cold.is_empty() {
            None
        } else if self.any_serves(at_stake.iter().copied()) {
            Some(Patience::Full)
        } else {
            (!is_default && former.is_none() && self.any_serves(wider)).then_some(Patience::Brief)
        };
        let Some(patience) = patience else { return Verdict { urgent, ..Verdict::default() } };
        let way = self.attachment(&cold, serving(former.as_ref()).len(), live.listener.spec.protocol.is_http());
        let mut waits = false;
        for arn in &cold {
            waits |= !self.is_warm(arn, patience, way != Attachment::Impossible, route.owner);
        }
        Verdict { cold, waits, urgent }
    }

    /// Has AWS check a waiting route's target groups, while the rule that it replaces goes on answering.
    fn attach<'t>(
        &self,
        route: &Route<'t>,
        mut cold: Vec<String>,
        table: &mut Table<'t>,
        temporary: &mut Vec<Route<'t>>,
    ) {
        let former = table.former(route);
        let mut weighted = serving(former.as_ref().map(|(_, spec)| spec));
        let way = self.attachment(&cold, weighted.len(), table.live.listener.spec.protocol.is_http());
        // Attaching waits for the targets, which spares two writes where there turn out to be none.
        cold.retain(|arn| way != Attachment::Impossible && self.binding_of(arn).is_some_and(|binding| binding.settled));
        if let Some((index, old)) = former {
            let mut stand_in = Route { spec: old.clone(), ..route.clone() };
            let actions = &mut stand_in.spec.actions;
            actions.auth = route.spec.actions.auth.clone().or(actions.auth.take());
            if way == Attachment::AtWeightZero && !cold.is_empty() {
                weighted.iter_mut().for_each(|one| one.weight = one.weight.or(Some(1)));
                cold.retain(|arn| !weighted.iter().any(|one| one.group == *arn));
                weighted.extend(cold.iter().map(|arn| Weighted { group: arn.clone(), weight: Some(0) }));
                stand_in.attaches = std::mem::take(&mut cold);
            }
            if let (Answer::Forward(Forward { groups, .. }), false) = (&mut actions.answer, weighted.is_empty()) {
                *groups = weighted;
            }
            let in_place = Canonical::of(&stand_in.spec).is_met_by(&Canonical::of(&old));
            match index {
                Some(index) => {
                    stand_in.fate = if in_place { Fate::Stays(index) } else { Fate::Changes(index) };
                    table.kept[index] = true;
                    table.stand_ins.insert(index, stand_in);
                }
                None => table.default = Some(stand_in).filter(|_| !in_place),
            }
        }
        for arn in cold {
            let actions = Answer::forward_to(arn.clone()).into();
            let spec = RuleSpec { conditions: never_matching(), transforms: Vec::new(), actions };
            if !temporary.iter().any(|other| other.spec == spec) {
                temporary.push(Route { spec, tags: None, attaches: vec![arn], ..route.clone() });
            }
        }
    }

    fn attachment(&self, cold: &[String], serving: usize, is_alb: bool) -> Attachment {
        let refusals = cold.iter().filter_map(|arn| self.progress.attach_refusals.get(arn)).max().copied().unwrap_or(0);
        let weights_fit = serving > 0 && serving + cold.len() <= MOST_GROUPS_PER_ACTION;
        match refusals.saturating_add(u8::from(!weights_fit)) {
            0 => Attachment::AtWeightZero,
            1 if is_alb => Attachment::ByTemporaryRule,
            _ => Attachment::Impossible,
        }
    }
}

fn serving(rule: Option<&RuleSpec>) -> Vec<Weighted> {
    rule.iter().flat_map(|rule| rule.actions.weighted()).filter(|one| one.weight != Some(0)).cloned().collect()
}
