//! The chain of writes that gives one listener its rules and default actions.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use lbc_aws_types::{Action, Actions, ListenerSpec, Protocol, Quota, RuleSpec, Tags};

use super::handover::is_temporary;
use super::ordering::{RuleMatch, RuleMove, moves};
use super::retry::OfferedRoute;
use super::sides::{self, Placed, Sides};
use super::table::{PlannedRoute, RuleTable};
use super::{additions, handover, retry, subject, table};
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::model::{Balancer, Listener, NumberSet};
use crate::plan::describe::{describe_actions, describe_conditions};
use crate::plan::draft::Draft;
use crate::plan::retire::{self, UNWANTED};
use crate::plan::round::Round;
use crate::plan::state::memory::member_key;
use crate::plan::step::{OnRefusal, Stage};
use crate::plan::tags::Tagged;
use crate::plan::{ObservedBalancer, ObservedListener, Step, Write, packing, sharing, tags};

/// How long the rules of a member that has left go on serving, where another member's are to take their requests.
const PATIENCE_WITH_THE_DEPARTED: Duration = Duration::from_secs(300);

pub(crate) const TO_CHECK_NEW_TARGETS: &str = ", to check the new targets before they get traffic";
const WIDEN_THE_BAND: &str = "ask the load balancer's owner to widen the range of priorities in its tag";

/// What the listeners of one load balancer share.
pub(crate) struct BalancerRoutes<'a> {
    /// `None` while all members are held.
    pub wanted: Option<&'a Balancer>,
    pub balancer: &'a ObservedBalancer,
    /// A predecessor has target groups that it needs, so it gets its listeners but no routes.
    pub has_rival: bool,
    /// How many more rules it is known to take.
    pub room: usize,
    /// How many it is believed to take, beyond those that the listeners so far will end with.
    pub spare: usize,
}

impl<'a> BalancerRoutes<'a> {
    pub(crate) fn new(round: &Round<'_>, wanted: Option<&'a Balancer>, balancer: &'a ObservedBalancer) -> Self {
        let limit = round.progress.quotas.confirmed(Quota::Rules);
        let room = limit.map_or(usize::MAX, |limit| limit.saturating_sub(balancer.rule_count()));
        let has_rival = wanted.is_some_and(|wanted| retire::rival_for_target_groups(round, wanted).is_some());
        let spare = round.progress.quotas.spare_rules(Some(balancer));
        Self { wanted, balancer, has_rival, room, spare }
    }
}

/// `settings` is what the listener should be, default actions aside. Without `wanted`, it only stays for the
/// held, or until other ports serve.
pub(crate) fn plan(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    wanted: Option<&Listener>,
    live: &ObservedListener,
    settings: &ListenerSpec,
    routes: &mut BalancerRoutes,
) {
    if routes.has_rival {
        return;
    }
    let Some(mut table) = table::build(round, draft, wanted, live) else { return };
    let protocol_changes = settings.protocol != live.listener.spec.protocol;
    let is_alb = settings.protocol.is_http();
    // Authentication and gRPC need HTTPS, so that comes before the routes, and goes after them.
    let gains_https = is_alb && settings.protocol.is_secure();
    if protocol_changes && (gains_https || keeps_its_groups_across(round, &table, settings.protocol)) {
        table.default = None;
        let step = step_for(round, draft, RuleMove::Default, &table, settings, wanted);
        draft.step(step.at(Stage::Restrict));
        return;
    }
    let changes = table.changes();
    let wanted_default = table.default.clone();
    let temporary = handover::stage(round, draft, &mut table, routes);
    table.redirect_above_kept_rules(wanted, |rule| have_departed(round, draft.memory.owners(rule)));
    let arn = &live.listener.arn;
    if wanted_default.is_some()
        && have_departed(round, draft.memory.default_owner(arn))
        && draft.has_elapsed(format!("leave {arn}"), PATIENCE_WITH_THE_DEPARTED)
    {
        table.default = wanted_default;
    }
    let any_waits = table.changes() < changes;
    if protocol_changes && any_waits && !is_alb {
        return;
    }
    // The protocol goes with the default actions, in the last call.
    let switches_protocol = protocol_changes && !any_waits;
    let settings = if switches_protocol { settings } else { &live.listener.spec };
    table.pair_by_conditions();
    table::merge_kept(round, &draft.memory, &mut table);
    table::rank_by_host(round, &draft.memory, &mut table);
    table.wanted.extend(temporary);
    table.pair_by_conditions();
    if packing::applies(round.stack, &draft.memory, wanted, Some(live)) {
        return packing::plan(round, draft, &table, wanted, settings, routes);
    }
    settle_rules_that_stay(round, draft, &table);

    let priorities: Vec<u32> = live.rules.iter().map(|rule| rule.priority).collect();
    let live_matches: Vec<RuleMatch> = table.wanted.iter().map(|route| route.live_match).collect();
    let usable = sharing::usable_priorities(round, routes.balancer, live);
    let default_changes = table.default.is_some() && !switches_protocol;
    let room = Room::of(routes.room, &usable, live.rules.len());
    let sides = sides_in(round, &table, &usable);
    let moves_on = |sides: &Sides, matches: &[RuleMatch]| {
        moves(&usable, sides, &priorities, matches, default_changes, routes.room)
    };
    let Some(mut moves) = moves_on(&sides, &live_matches) else {
        if moves_on(&Sides::default(), &live_matches).is_none() {
            return hold_whoever_needs_most_room(draft, &table, room);
        }
        let culprits = sides.culprits(&live_matches, |sides, matches| moves_on(sides, matches).is_some());
        return sides::hold(draft, live, culprits.into_iter().filter_map(|one| table.wanted[one].owner).collect());
    };
    let creates = moves.iter().filter(|one| matches!(one, RuleMove::Create { .. })).count();
    routes.room -= creates;
    let was_serving =
        |rule: &lbc_aws_types::Rule| !is_temporary(&rule.spec) && !round.failures.rollback.is_new(&rule.arn);
    let makes_room = live_matches.contains(&RuleMatch::New) && matches!(moves.first(), Some(RuleMove::Delete(_)));
    let ends_a_route = |one: &RuleMove| matches!(one, RuleMove::Delete(index) if was_serving(&live.rules[*index]));
    if makes_room && moves.iter().any(ends_a_route) {
        let (cause, fix) = match room {
            Room::ByQuota(_) => {
                ("the load balancer is at its quota of rules", "ask AWS for a higher quota of rules per load balancer")
            }
            Room::ByBand(_) => ("the range of priorities is full", WIDEN_THE_BAND),
        };
        draft.note(Code::ShortGap, &[], format!("{cause}, so old rules go before new ones come"), fix);
    }
    if switches_protocol && moves.is_empty() {
        moves.push(RuleMove::Default);
    }
    // Deletions wait until AWS has accepted the new rules of every listener.
    if !matches!(moves.first(), Some(RuleMove::Delete(_))) {
        moves.retain(|one| !matches!(one, RuleMove::Delete(_)));
    }
    let chain: Vec<Step> = moves.into_iter().map(|one| step_for(round, draft, one, &table, settings, wanted)).collect();
    retry::try_refused_first(round, draft, &chain, live, &usable, room.rules());
    let is_refused = !draft.chain(chain);
    end_departed_rules(round, draft, &table, is_refused);
}

fn sides_in(round: &Round<'_>, table: &RuleTable<'_>, usable: &NumberSet) -> Sides {
    let live = table.live.rules.iter().map(|rule| Placed {
        priority: rule.priority,
        conditions: &rule.spec.conditions,
        is_new: round.failures.rollback.is_new(&rule.arn),
        is_packed: false,
    });
    let wanted = table.wanted.iter().map(|route| (&*route.spec.conditions, route.live_match));
    Sides::of(usable, &table.live.foreign_rules, &live.collect::<Vec<_>>(), &wanted.collect::<Vec<_>>())
}

/// How many more rules a listener takes, and what limits that.
#[derive(Clone, Copy)]
pub(crate) enum Room {
    ByQuota(usize),
    ByBand(usize),
}

impl Room {
    pub(crate) fn of(by_quota: usize, usable: &NumberSet, live_rules: usize) -> Self {
        let by_band = (usable.count() as usize).saturating_sub(live_rules);
        if by_band < by_quota { Self::ByBand(by_band) } else { Self::ByQuota(by_quota) }
    }

    pub(crate) fn rules(self) -> usize {
        let (Self::ByQuota(rules) | Self::ByBand(rules)) = self;
        rules
    }

    pub(crate) fn lack_for(self, member: &ObjectRef) -> Diagnostic {
        let (place, fix) = match self {
            Self::ByQuota(_) => ("the load balancer", Quota::Rules.fix().to_owned()),
            Self::ByBand(_) => ("the range of priorities", WIDEN_THE_BAND.to_owned()),
        };
        let message = format!("{place} has no room for this object's new rules beside the old ones that still serve");
        Diagnostic::new(Code::OverQuota, member, Field::Object, message, fix)
    }
}

/// Admission counts the rules that a change ends with. On the way there, old ones may have to stay beside the new.
fn hold_whoever_needs_most_room(draft: &mut Draft<'_>, table: &RuleTable<'_>, room: Room) {
    let mut needs = BTreeMap::<&ObjectRef, usize>::new();
    let new = table.wanted.iter().filter(|route| route.live_match == RuleMatch::New && !is_temporary(&route.spec));
    new.filter_map(|route| route.owner).for_each(|owner| *needs.entry(owner).or_default() += 1);
    let lacks_room = needs.values().sum::<usize>() > room.rules();
    if let Some((member, _)) = needs.into_iter().max_by_key(|(_, count)| *count).filter(|_| lacks_room) {
        draft.hold_if_stuck(room.lack_for(member));
    } else if let Room::ByBand(_) = room {
        let message =
            format!("the range of priorities is too narrow for a change of {}", subject(&table.live.listener.spec));
        draft.note(Code::NotLent, &[], message, WIDEN_THE_BAND);
    }
}

/// Whether an NLB's listener can start or stop ending TLS in front of the target groups that it has, which spares
/// their replacements from getting traffic unchecked.
fn keeps_its_groups_across(round: &Round<'_>, table: &RuleTable<'_>, protocol: Protocol) -> bool {
    let old = &table.live.listener.spec;
    let Some(new) = table.default.as_ref() else { return false };
    let backends = |actions: &Actions| -> Option<BTreeSet<&str>> {
        let backend = |arn: &String| {
            round
                .observed
                .target_groups
                .iter()
                .find(|group| group.arn == *arn && group.spec.protocol == Protocol::Tcp)?;
            round.observed.resource_of(&round.stack.id, arn)
        };
        actions.serving_target_groups().map(backend).collect()
    };
    [old.protocol, protocol].iter().all(|protocol| matches!(protocol, Protocol::Tcp | Protocol::Tls))
        && backends(&old.default_actions).is_some_and(|old| Some(old) == backends(&new.spec.actions))
}

/// A member that leaves does not wait for a change that AWS refuses to the others, nor for ever for their targets.
fn end_departed_rules(round: &Round<'_>, draft: &mut Draft<'_>, table: &RuleTable<'_>, is_refused: bool) {
    for (index, rule) in table.live.rules.iter().enumerate().rev() {
        let overdue = is_overdue(round, draft, table, index);
        if overdue || (is_refused && have_departed(round, draft.memory.owners(&rule.arn)) && table.is_unwanted(index)) {
            draft.step(delete_rule(rule, &table.live.listener.spec));
        }
    }
}

/// Whether a live rule is kept for a member that has left, and has been for long enough.
pub(crate) fn is_overdue(round: &Round<'_>, draft: &mut Draft<'_>, table: &RuleTable<'_>, index: usize) -> bool {
    let arn = &table.live.rules[index].arn;
    table.kept[index]
        && !round.context.keeps_everything
        && have_departed(round, draft.memory.owners(arn))
        && draft.has_elapsed(format!("leave {arn}"), PATIENCE_WITH_THE_DEPARTED)
}

/// A replaced load balancer goes on serving as it is, but not for a member that has left or lost its grant. Its
/// temporary rules go too.
pub(crate) fn end_routes_of_a_predecessor(round: &Round<'_>, draft: &mut Draft<'_>, balancer: &ObservedBalancer) {
    for live in &balancer.listeners {
        let spec = &live.listener.spec;
        for rule in live.rules.iter().filter(|rule| is_temporary(&rule.spec)) {
            draft.step(delete_rule(rule, spec));
        }
        let mut ended_parts = Vec::new();
        for (arn, route) in live.routes().collect::<Vec<_>>().into_iter().rev() {
            let owners = draft.memory.route_owners(arn, route);
            let has_left = owners.is_some_and(|owners| {
                !owners.is_empty() && !owners.iter().any(|one| round.member_places.contains_key(one))
            });
            if !(has_left || round.stack.revoked.contains(arn)) {
                continue;
            }
            let step = match live.rules.iter().find(|rule| rule.arn == *arn) {
                Some(_) if packing::is_part(arn) => {
                    ended_parts.push(arn.as_str());
                    continue;
                }
                Some(rule) => delete_rule(rule, spec),
                None if !spec.protocol.is_http() => {
                    Step::new(Write::DeleteListener { arn: arn.clone() }, subject(spec), UNWANTED)
                }
                None if *route.actions == Action::plain_text(404, None).into() => {
                    draft.memory.set_default_owner(arn, None);
                    continue;
                }
                None => {
                    let emptied =
                        ListenerSpec { default_actions: Action::plain_text(404, None).into(), ..spec.clone() };
                    Step::new(
                        Write::ModifyListener { arn: arn.clone(), spec: emptied },
                        subject(spec),
                        "by default, answer 404",
                    )
                }
            };
            draft.step(step);
        }
        packing::remove_parts(draft, live, &ended_parts);
    }
}

pub(crate) fn have_departed(round: &Round<'_>, owners: Option<&BTreeSet<String>>) -> bool {
    owners.is_some_and(|owners| round.context.departing.iter().any(|one| owners.contains(&member_key(one))))
}

fn settle_rules_that_stay(round: &Round<'_>, draft: &mut Draft<'_>, table: &RuleTable<'_>) {
    for route in &table.wanted {
        let (RuleMatch::Stays(index), Some(owner), Some(tags)) = (route.live_match, route.owner, route.tags) else {
            continue;
        };
        let rule = &table.live.rules[index];
        draft.memory.set_owners(&rule.arn, [member_key(owner)]);
        keep_tags(round, draft, rule, &table.live.listener.spec, owner, tags);
    }
}

pub(crate) fn keep_tags(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    rule: &lbc_aws_types::Rule,
    listener: &ListenerSpec,
    owner: &ObjectRef,
    wanted: &Tags,
) {
    let Some(live) = round.observed.tags.get(&rule.arn).filter(|_| round.plan_settings.tag_listeners_and_rules) else {
        return;
    };
    // The resource tag holds the priority that a rule was created with, and nothing reads it.
    let resource = live.get(&round.stack.id.resource_tag()).cloned();
    let resource = resource.unwrap_or_else(|| format!("{}:{}", listener.port, rule.priority));
    let subject = || rule_subject(&rule.spec, listener);
    let tagged = Tagged { id: &rule.arn, subject: &subject, live, owner: Some(owner) };
    tags::plan(round, draft, tagged, &tags::tracked(round, &resource, wanted));
}

pub(crate) fn step_for(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    one: RuleMove,
    table: &RuleTable<'_>,
    settings: &ListenerSpec,
    wanted: Option<&Listener>,
) -> Step {
    let listener = &table.live.listener;
    let rules = &table.live.rules;
    match one {
        RuleMove::Create { wanted, priority } => {
            let route = &table.wanted[wanted];
            let tags = tags::tracked_if_enabled(
                round,
                &format!("{}:{priority}", settings.port),
                route.tags.unwrap_or(&Tags::new()),
            );
            let write = Write::CreateRule { listener: listener.arn.clone(), priority, spec: route.spec.clone(), tags };
            route_step(
                write,
                route,
                &listener.arn,
                rule_subject(&route.spec, settings),
                describe_actions(&route.spec.actions),
            )
        }
        RuleMove::Modify { wanted, live } => {
            let route = &table.wanted[wanted];
            let old = &rules[live].spec;
            let spec = route.spec.clone();
            let reset_transforms = !old.transforms.is_empty();
            let write = Write::ModifyRule { arn: rules[live].arn.clone(), spec, reset_transforms };
            route_step(write, route, &listener.arn, rule_subject(old, settings), rule_change(old, &route.spec))
        }
        RuleMove::Default => {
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
                    route_step(write, route, &listener.arn, subject(old), cause)
                }
                _ => Step::new(write, subject(old), format!("protocol: {} -> {}", old.protocol, settings.protocol))
                    .of(wanted.iter().flat_map(|listener| &listener.owners))
                    .or(OnRefusal::Hold),
            }
        }
        RuleMove::Renumber(places) => {
            let moved = places.into_iter().filter(|(live, priority)| rules[*live].priority != *priority);
            let priorities = moved.map(|(live, priority)| (rules[live].arn.clone(), priority)).collect();
            Step::new(Write::SetPriorities { priorities }, subject(settings), "renumber its rules")
        }
        RuleMove::Delete(live) => {
            let step = delete_rule(&rules[live], settings);
            if !is_temporary(&rules[live].spec) {
                additions::tell_of_removal(round, draft, &rules[live].arn, &step.subject);
            }
            step
        }
    }
}

fn route_step(write: Write, route: &PlannedRoute<'_>, listener: &str, subject: String, cause: String) -> Step {
    let step = |cause| Step::new(write, subject, cause).of(route.owner);
    match route.owner {
        _ if !route.attaches.is_empty() => {
            step(format!("{cause}{TO_CHECK_NEW_TARGETS}")).or(OnRefusal::AttachOtherwise(route.attaches.clone()))
        }
        Some(_) => {
            let offered = OfferedRoute { listener: listener.into(), spec: route.spec.clone() };
            step(cause).or(OnRefusal::TakeBack(Box::new(offered)))
        }
        None => step(cause),
    }
}

pub(crate) fn delete_rule(rule: &lbc_aws_types::Rule, listener: &ListenerSpec) -> Step {
    let cause = if is_temporary(&rule.spec) { "it was only temporary" } else { UNWANTED };
    Step::new(Write::DeleteRule { arn: rule.arn.clone() }, rule_subject(&rule.spec, listener), cause)
}

pub(crate) fn rule_subject(rule: &RuleSpec, listener: &ListenerSpec) -> String {
    format!("rule on port {} for {}", listener.port, describe_conditions(&rule.conditions))
}

pub(crate) fn rule_change(old: &RuleSpec, new: &RuleSpec) -> String {
    let mut differences = crate::plan::describe::Differences::default();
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
