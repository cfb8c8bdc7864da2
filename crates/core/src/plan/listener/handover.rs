//! A route goes to new target groups only once they can take its traffic, and its requests keep their old answers meanwhile.
//!
//! AWS checks a target group only while an action names it, so a new one is first attached without traffic: at
//! weight 0 where that is accepted, and else by a rule that no request matches. No document says that AWS checks a
//! group at weight 0, so the handover also moves on if it turns out not to.

use lbc_aws_types::{Action, Condition, Forward, Patterns, Protocol, RuleSpec, Stickiness, Weighted};

use super::ordering::RuleMatch;
use super::routes::BalancerRoutes;
use super::table::{PlannedRoute, RuleTable};
use super::verdict::RouteVerdict;
use super::{logins, ports, verdict};
use crate::diagnostic::Code;
use crate::limits;
use crate::model::matching::overlaps;
use crate::plan::canonical::{Canonical, canonical_conditions};
use crate::plan::describe::describe_conditions;
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::state::memory::member_key;
use crate::plan::state::observed::RouteRef;
use crate::plan::target_group::readiness;

const HIGHEST_WEIGHT: i32 = 999;
const MARKER_HEADER: &str = "x-aws-lbc-handover";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Attachment {
    AtWeightZero,
    /// An NLB takes weights for sticky target groups only with stickiness between the groups.
    AtWeightZeroAndSticky,
    ByTemporaryRule,
    Impossible,
}

/// Requests that keep their answers while a change waits.
struct KeptRequests<'a> {
    conditions: &'a [Condition],
    /// The live rule that none of them gets past.
    last: Option<usize>,
    /// The member whose change it is, as the memory names it.
    member: Option<String>,
}

/// A route that waits.
struct Postponed<'t> {
    route: PlannedRoute<'t>,
    cold: Vec<String>,
    /// The live rule that answers all its requests meanwhile, and no others.
    stand_in: Option<usize>,
}

/// No request comes from an address that is reserved for documentation and carries this header.
pub(crate) fn never_matching() -> Vec<Condition> {
    let header = Condition::Header { name: MARKER_HEADER.into(), patterns: Patterns::plain(["never"]) };
    vec![header, Condition::SourceIp(vec!["192.0.2.0/32".into()])]
}

pub(crate) fn is_temporary(rule: &RuleSpec) -> bool {
    never_match(&rule.conditions)
}

pub(crate) fn never_match(conditions: &[Condition]) -> bool {
    conditions.iter().any(|condition| matches!(condition, Condition::Header { name, .. } if name == MARKER_HEADER))
}

/// Takes the routes that have to wait out of the table, and keeps the live rules that answer for them. Returns the
/// temporary rules that this needs.
pub(crate) fn stage<'t>(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    table: &mut RuleTable<'t>,
    routes: &BalancerRoutes<'_>,
) -> Vec<PlannedRoute<'t>> {
    let live = table.live;
    let mut claims = Vec::new();
    for index in routes_awaiting_other_ports(round, draft, table, routes) {
        match index {
            Some(index) => table.kept[index] = true,
            None => table.default = None,
        }
        let rule = index.map(|index| &live.rules[index]);
        let member = rule.and_then(|rule| draft.memory.owners(&rule.arn)?.first().cloned());
        claims.push(KeptRequests { conditions: rule.map_or(&[], |rule| &rule.spec.conditions), last: index, member });
    }
    logins::put_logins_before_backends(round, &draft.memory, table, routes);
    let verdicts = verdict::for_table(round, draft, table, routes);
    let judged = table.wanted.iter().chain(&table.default).zip(&verdicts);
    let waiting = judged.filter(|(_, verdict)| verdict.as_ref().is_some_and(|verdict| verdict.waits));
    let are_blocked: Vec<bool> = waiting.map(|(route, _)| is_blocked(draft, route)).collect();
    // Rules that swap places can change any request's answer, so then every change waits.
    let reordering =
        are_blocked.contains(&false) && !table.wanted.iter().filter_map(|route| route.live_match.live()).is_sorted();
    let postponed = if are_blocked.is_empty() { Vec::new() } else { postpone(draft, table, verdicts, reordering) };
    if !(postponed.is_empty() && claims.is_empty()) {
        table.pair_by_conditions();
    }
    let mut temporary = Vec::new();
    for Postponed { route, cold, stand_in } in &postponed {
        attach_ahead(round, draft, route, cold.clone(), table, &mut temporary);
        claims.push(KeptRequests {
            conditions: &route.spec.conditions,
            last: *stand_in,
            member: route.owner.map(member_key),
        });
    }
    keep_claimed_rules(draft, table, claims, reordering);
    temporary
}

fn is_blocked(draft: &Draft<'_>, route: &PlannedRoute<'_>) -> bool {
    route.owner.is_some_and(|owner| draft.blocked_members().contains(&member_key(owner)))
}

/// From the bottom up, since a rule that stays must not get the requests of one above it.
fn keep_claimed_rules<'c, 't: 'c>(
    draft: &Draft<'_>,
    table: &mut RuleTable<'t>,
    mut claims: Vec<KeptRequests<'c>>,
    reordering: bool,
) {
    let live = table.live;
    for (index, rule) in live.rules.iter().enumerate().rev().filter(|(_, rule)| !is_temporary(&rule.spec)) {
        let conditions = &rule.spec.conditions;
        let owners = draft.memory.owners(&rule.arn);
        let is_a_strangers = |member: &String| owners.is_some_and(|owners| !owners.contains(member));
        let matters = |claim: &KeptRequests<'_>| {
            claim.last.is_none_or(|last| index < last)
                && !claim
                    .member
                    .as_ref()
                    .is_some_and(|one| draft.blocked_members().contains(one) && is_a_strangers(one))
                && overlaps(claim.conditions, conditions)
        };
        if (reordering || claims.iter().any(matters)) && table.is_unwanted(index) && !table.is_restricted(index) {
            table.kept[index] = true;
            claims.push(KeptRequests {
                conditions,
                last: None,
                member: owners.and_then(|owners| owners.first().cloned()),
            });
        }
    }
}

/// The live rules, and `None` for the default actions, whose member is moving them to a port that does not serve yet.
fn routes_awaiting_other_ports(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    table: &RuleTable<'_>,
    routes: &BalancerRoutes<'_>,
) -> Vec<Option<usize>> {
    let listener = &table.live.listener;
    let port = listener.spec.port;
    let mut awaiting = Vec::new();
    let unwanted = table.unwanted();
    for (index, rule) in table.live.rules.iter().enumerate() {
        let old = RouteRef { conditions: &rule.spec.conditions, actions: &rule.spec.actions };
        let goes = unwanted[index] && !is_temporary(&rule.spec);
        if goes && ports::awaits_another_port(round, draft, &rule.arn, old, port, routes) {
            awaiting.push(Some(index));
        }
    }
    let old = RouteRef { conditions: &[], actions: &listener.spec.default_actions };
    let goes = table.default.as_ref().is_some_and(|new| new.owner.is_none());
    if goes && ports::awaits_another_port(round, draft, &listener.arn, old, port, routes) {
        awaiting.push(None);
    }
    awaiting
}

/// A new route below a waiting one would get the requests that they share, so it waits too, unless the waiting one
/// is another member's, and either has a rule that goes on taking those or has no end to its wait in sight.
fn postpone<'t>(
    draft: &mut Draft<'_>,
    table: &mut RuleTable<'t>,
    verdicts: Vec<Option<RouteVerdict>>,
    reordering: bool,
) -> Vec<Postponed<'t>> {
    let stand_in = |(route, verdict): (&PlannedRoute<'t>, &Option<RouteVerdict>)| {
        let index = table.former(route).filter(|_| verdict.as_ref().is_some_and(|one| one.has_stand_in))?.0?;
        let owners = draft.memory.owners(&table.live.rules[index].arn)?;
        owners.contains(&member_key(route.owner?)).then_some(index)
    };
    let stand_ins: Vec<_> = table.wanted.iter().chain(&table.default).zip(&verdicts).map(stand_in).collect();
    let routes = std::mem::take(&mut table.wanted).into_iter().chain(table.default.take());
    let mut postponed: Vec<Postponed<'t>> = Vec::new();
    for ((route, verdict), stand_in) in routes.zip(verdicts).zip(stand_ins) {
        let conditions = &route.spec.conditions;
        // A default that is given up is its last owner's change. One that all share, such as a redirect, is everybody's.
        let last_owner = || draft.memory.default_owner(&table.live.listener.arn)?.first().cloned();
        let author = route.owner.map(member_key).or_else(last_owner);
        let is_in_the_way = |above: &&Postponed<'t>| {
            let theirs = &above.route.spec.conditions;
            let gives_way = above.stand_in.is_some()
                || (is_blocked(draft, &above.route) && above.route.spec.actions.auth.is_none());
            let is_covered = gives_way
                && author.is_some()
                && above.route.owner.map(member_key) != author
                && canonical_conditions(theirs) != canonical_conditions(conditions);
            !is_covered && overlaps(theirs, conditions)
        };
        let above = verdict.as_ref().filter(|one| !one.urgent).and_then(|_| postponed.iter().find(is_in_the_way));
        match verdict {
            Some(RouteVerdict { cold, waits, .. }) if waits || reordering || above.is_some() => {
                if let Some(owner) = route.owner.filter(|_| !waits && !conditions.is_empty()) {
                    let other = above.and_then(|above| above.route.owner);
                    let other = other.map_or("another member".into(), ToString::to_string);
                    let rule = describe_conditions(conditions);
                    let message =
                        format!("the rule for {rule} follows once the new targets of a rule of {other} can serve");
                    draft.note(Code::HandingOver, std::slice::from_ref(owner), message, "see that object's events");
                }
                postponed.push(Postponed { route, cold, stand_in });
            }
            _ if conditions.is_empty() => table.default = Some(route),
            _ => table.wanted.push(route),
        }
    }
    if reordering {
        table.wanted.sort_by_key(|route| route.live_match.live());
    }
    postponed
}

/// Has AWS check a waiting route's target groups, while the rule that it replaces goes on answering.
fn attach_ahead<'t>(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    route: &PlannedRoute<'t>,
    mut cold: Vec<String>,
    table: &mut RuleTable<'t>,
    temporary: &mut Vec<PlannedRoute<'t>>,
) {
    let former = table.former(route);
    let mut weighted = serving(former.as_ref().map(|(_, spec)| spec));
    let way = attachment_for(round, &cold, weighted.len(), table.live.listener.spec.protocol);
    // Attaching waits for the targets, which spares two writes where there turn out to be none.
    cold.retain(|arn| way != Attachment::Impossible && readiness::is_filled(round, draft, arn));
    if let Some((index, old)) = former {
        let mut stand_in = PlannedRoute { spec: old.clone(), ..route.clone() };
        let actions = &mut stand_in.spec.actions;
        actions.auth = route.spec.actions.auth.clone().or(actions.auth.take());
        if matches!(way, Attachment::AtWeightZero | Attachment::AtWeightZeroAndSticky) && !cold.is_empty() {
            weighted.iter_mut().for_each(|one| one.weight = one.weight.or(Some(1)));
            cold.retain(|arn| !weighted.iter().any(|one| one.group == *arn));
            let needs_traffic = is_unchecked_at_weight_zero(round, &cold);
            if needs_traffic {
                maximize(&mut weighted);
                tell_of_early_traffic(draft, route, table.live.listener.spec.port);
            }
            let weight = Some(i32::from(needs_traffic));
            weighted.extend(cold.iter().map(|arn| Weighted { group: arn.clone(), weight }));
            stand_in.attaches = std::mem::take(&mut cold);
        }
        if let Action::Forward(Forward { groups, stickiness }) = &mut actions.answer
            && !weighted.is_empty()
        {
            *groups = weighted;
            if way == Attachment::AtWeightZeroAndSticky && !stand_in.attaches.is_empty() {
                *stickiness = Some(Stickiness { enabled: true, seconds: None });
            }
        }
        let in_place = Canonical::of(&stand_in.spec).is_met_by(&Canonical::of(&old));
        match index {
            Some(index) => {
                stand_in.live_match = if in_place { RuleMatch::Stays(index) } else { RuleMatch::Changes(index) };
                table.kept[index] = true;
                table.stand_ins.insert(index, stand_in);
            }
            None => table.default = Some(stand_in).filter(|_| !in_place),
        }
    }
    for arn in cold {
        let actions = Action::forward_to(arn.clone()).into();
        let spec = RuleSpec { conditions: never_matching(), transforms: Vec::new(), actions };
        if !temporary.iter().any(|other| other.spec == spec) {
            temporary.push(PlannedRoute { spec, tags: None, attaches: vec![arn], ..route.clone() });
        }
    }
}

/// Each refusal moves on to the next way.
pub(crate) fn attachment_for(round: &Round<'_>, cold: &[String], serving: usize, protocol: Protocol) -> Attachment {
    let refusals = cold.iter().filter_map(|arn| round.progress.attach_refusals.get(arn)).max().copied().unwrap_or(0);
    let weights_fit = serving > 0 && serving + cold.len() <= limits::GROUPS_PER_ACTION.most;
    match refusals.saturating_add(u8::from(!weights_fit)) {
        0 if protocol.is_http() && is_unchecked_at_weight_zero(round, cold) => Attachment::ByTemporaryRule,
        0 => Attachment::AtWeightZero,
        1 if protocol.is_http() => Attachment::ByTemporaryRule,
        1 if weights_fit && protocol != Protocol::Tls => Attachment::AtWeightZeroAndSticky,
        _ => Attachment::Impossible,
    }
}

fn is_unchecked_at_weight_zero(round: &Round<'_>, cold: &[String]) -> bool {
    cold.iter().any(|arn| round.progress.unchecked_at_weight_zero.contains(arn))
}

/// Scales weights up, so that a group at weight 1 beside them gets as little as it can.
fn maximize(weighted: &mut [Weighted]) {
    let highest = weighted.iter().filter_map(|one| one.weight).max().unwrap_or(1);
    for weight in weighted.iter_mut().filter_map(|one| one.weight.as_mut()) {
        *weight *= HIGHEST_WEIGHT / highest;
    }
}

/// An NLB has no rules, so only traffic makes AWS check a group that it ignores at weight 0.
fn tell_of_early_traffic(draft: &mut Draft<'_>, route: &PlannedRoute<'_>, port: u16) {
    let message = format!(
        "AWS does not check the new targets of port {port} while they have no traffic, \
         so they get about one connection in a thousand before they are healthy"
    );
    let fix = "to avoid that, add the new backend on another port first";
    draft.note(Code::ShortGap, route.owner.cloned().as_slice(), message, fix);
}

fn serving(rule: Option<&RuleSpec>) -> Vec<Weighted> {
    rule.iter().flat_map(|rule| rule.actions.weighted()).filter(|one| one.weight != Some(0)).cloned().collect()
}
