//! Whether a route that is not live yet may take its requests, from whichever live routes answer them now.

use lbc_aws_types::{Action, Actions, Condition, Rule, Weighted};

use super::handover::{Attachment, is_temporary};
use super::ordering::RuleMatch;
use super::ports::redirect_port;
use super::routes::BalancerRoutes;
use super::table::{PlannedRoute, RuleTable};
use super::{handover, ports};
use crate::diagnostic::{Code, ObjectRef};
use crate::model::matching::{Request, hosts, matches, overlaps, paths};
use crate::model::missing_backend;
use crate::plan::canonical::{Canonical, canonical_conditions};
use crate::plan::describe::describe_conditions;
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::state::observed::RouteRef;
use crate::plan::target_group::readiness;
use crate::plan::target_group::readiness::{ServiceLevel, WaitingChange};
use crate::plan::{ObservedBalancer, ObservedListener, sharing};

#[derive(Default)]
pub(crate) struct RouteVerdict {
    /// Its target groups that are checked before they get traffic.
    pub cold: Vec<String>,
    pub waits: bool,
    /// It adds authentication, and so is not kept waiting behind a route that lacks it.
    pub urgent: bool,
    /// A live rule takes just its requests, so others need not wait for it.
    pub has_stand_in: bool,
}

/// The answers that a route's requests get now.
#[derive(Default)]
struct CurrentAnswers<'a> {
    /// Of the rule or default actions with the same conditions.
    former: Option<&'a Actions>,
    /// Of rules that go without a successor.
    absorbed: Vec<&'a Actions>,
    /// Of wider routes that stay.
    narrowed: Vec<&'a Actions>,
    /// Of foreign rules that lose requests to it, or will leave them to it.
    foreign: Vec<&'a Actions>,
    /// One of the stack's own forwards without a login, and is not getting one.
    has_an_open_way: bool,
}

impl<'a> CurrentAnswers<'a> {
    /// `successors` holds each live rule's place among the wanted ones.
    fn of(
        place: usize,
        route: &PlannedRoute<'_>,
        table: &RuleTable<'a>,
        successors: &[Option<usize>],
        balancer: &ObservedBalancer,
    ) -> Self {
        let live = table.live;
        let live_default = &live.listener.spec.default_actions;
        let former = table.former(route).map(|(index, _)| index);
        let is_open = |actions: &Actions| actions.auth.is_none() && !actions.weighted().is_empty();
        let mut current = Self::default();
        for (index, rule) in live.rules.iter().enumerate() {
            if is_temporary(&rule.spec) || !overlaps(&rule.spec.conditions, &route.spec.conditions) {
                continue;
            }
            let wider = current.narrowed.len();
            match successors[index] {
                _ if former == Some(Some(index)) => current.former = Some(&rule.spec.actions),
                // No request gets past the former rule.
                _ if former.flatten().is_some_and(|former| former < index) => {}
                None if !table.kept[index] => current.absorbed.push(&rule.spec.actions),
                other if former.is_none() && other.is_none_or(|other| other > place) => {
                    current.narrowed.push(&rule.spec.actions);
                }
                // It gets these requests as soon as the rule above it goes, and nothing waits then.
                _ if former.is_none() && hides(&rule.spec.conditions, &route.spec.conditions) => {
                    current.narrowed.push(&rule.spec.actions);
                }
                _ => {}
            }
            let in_future = successors[index].map_or(&rule.spec.actions, |place| &table.wanted[place].spec.actions);
            current.has_an_open_way |=
                current.narrowed.len() > wider && is_open(&rule.spec.actions) && in_future.auth.is_none();
        }
        let future_default = table.default.as_ref().map_or(live_default, |new| &new.spec.actions);
        let has_open_default = !balancer.is_borrowed && is_open(live_default) && future_default.auth.is_none();
        current.has_an_open_way |= has_open_default || current.absorbed.iter().any(|old| is_open(old));
        match former {
            Some(None) => current.former = Some(live_default),
            None if table.default.is_some() => current.absorbed.push(live_default),
            None => current.narrowed.push(live_default),
            Some(Some(_)) => {}
        }
        current
    }

    /// A foreign rule is taken to serve well, whatever it does.
    fn level(&self, round: &Round<'_>, draft: &mut Draft<'_>, all: &[&Actions]) -> ServiceLevel {
        if self.foreign.is_empty() {
            readiness::level_of(round, draft, all.iter().copied())
        } else {
            ServiceLevel::Healthy
        }
    }

    fn replaced(&self) -> Vec<&'a Actions> {
        self.former.into_iter().chain(self.absorbed.iter().copied()).collect()
    }

    /// With the answers on the ports that any of these redirect to.
    fn all(&self, route: &PlannedRoute<'_>, table: &RuleTable<'_>, routes: &BalancerRoutes<'a>) -> Vec<&'a Actions> {
        let mut all: Vec<&Actions> = self.replaced().into_iter().chain(self.narrowed.iter().copied()).collect();
        let ports: Vec<u16> = all.iter().filter_map(|old| redirect_port(old, table.live.listener.spec.port)).collect();
        let behind = ports.iter().filter_map(|port| routes.balancer.listener(*port)).flat_map(|live| live.routes());
        let shared = behind.filter(|(_, old)| overlaps(old.conditions, &route.spec.conditions));
        all.extend(shared.map(|(_, old)| old.actions));
        all
    }
}

/// Whether a rule has the conditions of another, or takes even its first host and path as they are written.
pub(crate) fn hides(above: &[Condition], below: &[Condition]) -> bool {
    let host = hosts(below).values.first().map_or("*", String::as_str);
    let path = paths(below).values.first().map_or("/*", String::as_str);
    canonical_conditions(above) == canonical_conditions(below) || matches(above, &Request::get(host, path))
}

/// The foreign rules that have requests for these conditions, unless the stack's own rule has taken them already. One
/// that comes before the band counts only if it has them all, since its end then hands them over.
pub(crate) fn foreign_answers<'a>(
    round: &Round<'_>,
    conditions: &[Condition],
    balancer: &ObservedBalancer,
    live: &'a ObservedListener,
) -> Vec<&'a Actions> {
    let is_taken = |rule: &Rule| canonical_conditions(&rule.spec.conditions) == canonical_conditions(conditions);
    if live.foreign_rules.is_empty() || live.rules.iter().any(is_taken) {
        return Vec::new();
    }
    let first_usable = sharing::usable_priorities(round, balancer, live).at_rank(1);
    let gives_way = |rule: &&Rule| {
        let theirs = &rule.spec.conditions;
        !is_temporary(&rule.spec)
            && overlaps(theirs, conditions)
            && (Some(rule.priority) > first_usable || hides(theirs, conditions))
    };
    live.foreign_rules.iter().filter(gives_way).map(|rule| &rule.spec.actions).collect()
}

/// The part of the requests that a target group gets.
fn share(actions: &Actions, arn: &str) -> f64 {
    let weight = |one: &Weighted| f64::from(one.weight.unwrap_or(1));
    let own: f64 = actions.weighted().iter().filter(|one| one.group == arn).map(weight).sum();
    own / actions.weighted().iter().map(weight).sum::<f64>().max(1.0)
}

/// One for each wanted rule and then the default actions; `None` for those that are live.
pub(crate) fn for_table(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    table: &RuleTable<'_>,
    routes: &BalancerRoutes<'_>,
) -> Vec<Option<RouteVerdict>> {
    let mut successors = vec![None; table.live.rules.len()];
    for (place, route) in table.wanted.iter().enumerate() {
        let by_conditions = || {
            let key = Canonical::of(&route.spec);
            table.unwanted_like(&key).find(|index| successors[*index].is_none())
        };
        if let Some(index) = route.live_match.live().or_else(by_conditions) {
            successors[index] = Some(place);
        }
    }
    let keeps_order = successors.iter().flatten().is_sorted();
    let mut verdict = |(place, route): (usize, &PlannedRoute<'_>)| {
        let mut current = CurrentAnswers::of(place, route, table, &successors, routes.balancer);
        current.foreign = foreign_answers(round, &route.spec.conditions, routes.balancer, table.live);
        let has_stand_in = keeps_order && current.former.is_some() && current.absorbed.is_empty();
        RouteVerdict { has_stand_in, ..judge(round, draft, route, &current, table, routes) }
    };
    let wanted = table.wanted.iter().chain(&table.default).enumerate();
    wanted.map(|one| (one.1.live_match == RuleMatch::New).then(|| verdict(one))).collect()
}

fn judge(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    route: &PlannedRoute<'_>,
    current: &CurrentAnswers<'_>,
    table: &RuleTable<'_>,
    routes: &BalancerRoutes<'_>,
) -> RouteVerdict {
    let actions = &route.spec.actions;
    let replaced = current.replaced();
    if current.former.is_none() && actions.auth.is_some() && current.has_an_open_way {
        return RouteVerdict { urgent: true, ..RouteVerdict::default() };
    }
    let new = RouteRef { conditions: &route.spec.conditions, actions };
    // A broken route of a Gateway answers 500 at once where that closes an open way of the stack's own.
    let fails_others_requests = routes.balancer.is_borrowed
        && route.owner.is_some_and(|owner| owner.kind.is_route())
        && matches!(&actions.answer, Action::Fixed(fixed) if fixed.status == "500")
        && current.former.is_none()
        && !current.has_an_open_way;
    let waits = match &actions.answer {
        Action::Forward(_) => return judge_target_groups(round, draft, route, current, table, routes),
        Action::Redirect(_) => {
            ports::awaits_redirect_target(round, draft, new, route.owner, table.live, &replaced, routes)
        }
        Action::Fixed(_) if missing_backend::is_the_answer_of(actions) || fails_others_requests => {
            let level = current.level(round, draft, &current.all(route, table, routes));
            awaits_backend(round, draft, route.owner, new.conditions, level)
        }
        Action::Fixed(_) | Action::Unknown(_) => false,
    };
    RouteVerdict { waits, ..RouteVerdict::default() }
}

fn judge_target_groups(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    route: &PlannedRoute<'_>,
    current: &CurrentAnswers<'_>,
    table: &RuleTable<'_>,
    routes: &BalancerRoutes<'_>,
) -> RouteVerdict {
    let listener = &table.live.listener.spec;
    let all_current = current.all(route, table, routes);
    let serves = |old: &Actions, arn: &String| old.serving_target_groups().any(|one| one == arn);
    let gains_traffic = |arn: &&String| match current.former.filter(|former| !former.weighted().is_empty()) {
        Some(former) => share(&route.spec.actions, arn) > share(former, arn),
        None if current.foreign.iter().any(|theirs| !theirs.weighted().is_empty()) => true,
        None => !all_current.iter().any(|old| serves(old, arn)),
    };
    let cold: Vec<String> = route.spec.actions.serving_target_groups().filter(gains_traffic).cloned().collect();
    let level = if cold.is_empty() { ServiceLevel::Nothing } else { current.level(round, draft, &all_current) };
    if level == ServiceLevel::Nothing {
        return RouteVerdict::default();
    }
    let unchecked: Vec<String> = cold.iter().filter(|arn| !routes.balancer.forwards_to(arn)).cloned().collect();
    let beside = current.former.map_or(0, |former| former.serving_target_groups().count());
    let changes_protocol = !listener.protocol.is_http()
        && routes
            .wanted
            .iter()
            .flat_map(|one| &one.listeners)
            .any(|one| one.spec.port == listener.port && one.spec.protocol != listener.protocol);
    let is_checked = !changes_protocol
        && handover::attachment_for(round, &unchecked, beside, listener.protocol) != Attachment::Impossible;
    let mut waits = false;
    for arn in &cold {
        // A group that has part of the traffic already does not wait for pods that are starting.
        let is_proven = current.former.is_some_and(|former| serves(former, arn))
            && readiness::has_a_healthy_target(round, draft, arn);
        waits |= !is_proven && !readiness::meets(round, draft, arn, level, is_checked, route.owner);
    }
    if !waits && !is_checked && !unchecked.is_empty() {
        let message = format!(
            "AWS cannot check the new targets of port {} beside the old ones, so they get traffic once they are registered",
            listener.port
        );
        let fix = "to avoid a gap, add the new backend on another port first";
        draft.note(Code::ShortGap, route.owner.cloned().as_slice(), message, fix);
    }
    RouteVerdict { cold: unchecked, waits, ..RouteVerdict::default() }
}

/// A route may answer 503 for a backend that does not exist. A misspelt name does not cost it its healthy targets.
pub(crate) fn awaits_backend(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    owner: Option<&ObjectRef>,
    conditions: &[Condition],
    old: ServiceLevel,
) -> bool {
    let Some(owner) = owner.filter(|_| old > ServiceLevel::Nothing) else { return false };
    let requests = match conditions {
        [] => "the default backend".into(),
        conditions => describe_conditions(conditions),
    };
    readiness::must_wait(
        round,
        draft,
        WaitingChange {
            key: format!("find the backend of {owner} for {requests}"),
            owner: Some(owner),
            change: format!("the change of backend for {requests}"),
            obstacle: "the new backend does not exist".into(),
            fix: "create it, or correct its name".into(),
            is_up_to_aws: false,
        },
    )
}
