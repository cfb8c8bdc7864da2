//! A route's rules: first as they are written, then as the rules of one ALB listener.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::{
    Action, Actions, Auth, Condition, Forward, Patterns, Protocol, Redirect, RedirectStatus, RuleSpec, Stickiness,
    Tags, Transform,
};

use super::attachment::includes;
use super::backends::{self, ResolvedBackends};
use super::matches::{self, ParsedMatch, Specificity};
use super::route_state::RouteState;
use super::target_groups::TargetGroupRequests;
use super::{GatewayContext, actions, auth, path, unenforceable};
use crate::annotations::Restriction;
use crate::api::gateway_api::{RouteMatch, RouteRule};
use crate::assemble::security_groups::Sources;
use crate::assemble::{Fault, tags};
use crate::cluster::ListenerRuleConfiguration;
use crate::diagnostic::{Code, Kind};
use crate::limits;
use crate::model::matching::{COMPARED, covers};
use crate::model::precedence::{self, HostRank};
use crate::model::{Rule, TargetGroupRef};

/// One rule of a route, whatever the listener.
#[derive(Default)]
pub(super) struct ParsedRouteRule<'a> {
    pub backends: ResolvedBackends<'a>,
    /// A backend or a filter does not resolve, so it must not forward.
    pub is_broken: bool,
    place: String,
    /// Each with its place in the route.
    matches: Vec<(String, ParsedMatch, Vec<Transform>)>,
    /// In place of forwarding.
    answer: Option<Action<TargetGroupRef>>,
    stickiness: Option<Stickiness>,
    auth: Option<Box<Auth>>,
    tags: Tags,
}

impl ParsedRouteRule<'_> {
    pub fn match_count(&self) -> usize {
        self.matches.len()
    }
}

/// A listener's rule, before those of all routes are put in order.
#[derive(Clone)]
pub(super) struct ListenerRule {
    pub precedence: Precedence,
    /// The route's place among the Gateway's; `None` for a rule of the Gateway itself.
    pub route: Option<usize>,
    /// The match's place in the route.
    pub field: String,
    /// It answers 500 for want of something that the route names.
    pub is_broken: bool,
    pub rule: Rule,
}

/// The lesser rule is tried first. Among equals, the order of the routes and of their rules decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Precedence(Reverse<(HostRank, Tier)>);

/// The order among the rules for one host, the greater first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tier {
    Fence,
    /// A wider listener's rule that has had this host's requests all along.
    Inherited,
    Match(Specificity),
}

impl Precedence {
    pub fn of(host: Option<&str>, tier: Tier) -> Self {
        Self(Reverse((precedence::of_host(host), tier)))
    }
}

/// The host names for which a route gets rules on a port. `None` stands for any host.
pub(super) type RouteHosts<'a> = BTreeSet<Option<&'a str>>;

/// A route on one port.
pub(super) struct RouteOnPort<'p> {
    /// The route's place among the Gateway's.
    pub route: usize,
    pub protocol: Protocol,
    pub hosts: &'p RouteHosts<'p>,
    /// The route's HTTPS ports.
    pub secure: &'p BTreeMap<u16, &'p RouteHosts<'p>>,
}

impl RouteOnPort<'_> {
    /// Where the route serves this host with its login.
    fn secure_port(&self, host: Option<&str>) -> Option<u16> {
        let serves = |hosts: &RouteHosts| {
            hosts.contains(&None) || host.is_some_and(|host| hosts.iter().flatten().any(|one| includes(one, host)))
        };
        let ports = self.secure.iter().filter(|(_, hosts)| serves(hosts)).map(|(port, _)| *port);
        ports.min_by_key(|port| *port != 443)
    }
}

pub(super) fn read<'a>(state: &mut RouteState, context: &GatewayContext<'a>) -> Vec<ParsedRouteRule<'a>> {
    let route = state.route;
    let everything = [RouteRule::default()];
    let unstated: &[RouteRule] = if route.kind == Kind::HttpRoute { &everything } else { &[] };
    let rules = route.spec.rules.as_deref().unwrap_or(unstated).iter().enumerate();
    rules.map(|(index, rule)| draft(rule, format!("spec.rules[{index}]"), state, context)).collect()
}

/// The kinds of restriction that some rule has, and no rule that forwards lacks.
pub(super) fn enforced(rules: &[ParsedRouteRule]) -> Vec<Restriction> {
    let covers_all_backends = |is_guarded: fn(&ParsedRouteRule) -> bool| {
        rules.iter().any(is_guarded)
            && rules.iter().all(|rule| is_guarded(rule) || rule.answer.is_some() || rule.is_broken)
    };
    let tests_sources = |rule: &ParsedRouteRule| {
        let has_test = |found: &ParsedMatch| found.conditions.iter().any(|one| matches!(one, Condition::SourceIp(_)));
        !rule.matches.is_empty() && rule.matches.iter().all(|(_, found, _)| has_test(found))
    };
    Restriction::those([
        (Restriction::Sources, covers_all_backends(tests_sources)),
        (Restriction::Login, covers_all_backends(|rule| rule.auth.is_some())),
    ])
}

fn draft<'a>(
    rule: &RouteRule,
    place: String,
    state: &mut RouteState,
    context: &GatewayContext<'a>,
) -> ParsedRouteRule<'a> {
    if !context.is_alb() {
        let backends = backends::resolve(&rule.backend_refs, &place, state, context);
        return ParsedRouteRule { is_broken: backends.lack_one, backends, ..ParsedRouteRule::default() };
    }
    warn_of_idle_fields(rule, &place, state);
    let Ok(config) = actions::configuration(rule, &place, state, context) else {
        let matches = read_matches(rule, None, &place, state);
        let tags = tags::with_defaults(Tags::new(), context.settings);
        return ParsedRouteRule { is_broken: true, matches, tags, place, ..ParsedRouteRule::default() };
    };
    let backends = backends::resolve(&rule.backend_refs, &place, state, context);
    let stated = config.map_or(&[][..], |config| &config.spec.actions);
    let mut auth = None;
    let mut own_tags = Tags::new();
    if let Some(config) = config {
        auth = state.accept(|| actions::field_of(config, "actions"), auth::read(config, context)).flatten();
        state.fits(|| actions::field_of(config, "actions"), auth.iter().try_for_each(limits::check_auth));
        own_tags = config.spec.tags.clone().unwrap_or_default();
        state.accept(|| actions::field_of(config, "tags"), tags::check(&own_tags, context.settings));
    }
    let matches = read_matches(rule, config, &place, state);
    let answer = actions::answer(rule, stated, &place, state);
    state.fits(|| path(format!("{place}.filters")), answer.iter().try_for_each(limits::check_action));
    ParsedRouteRule {
        is_broken: backends.lack_one && answer.is_none(),
        backends,
        matches,
        answer,
        stickiness: actions::stickiness(stated),
        auth: auth.map(Box::new),
        tags: tags::with_defaults(own_tags, context.settings),
        place,
    }
}

fn read_matches(
    rule: &RouteRule,
    config: Option<&ListenerRuleConfiguration>,
    place: &str,
    state: &mut RouteState,
) -> Vec<(String, ParsedMatch, Vec<Transform>)> {
    let everything = [RouteMatch::default()];
    let written = if rule.matches.is_empty() { &everything[..] } else { &rule.matches };
    // The API server gives an HTTPRoute's rule a match if it has none, and a GRPCRoute's none that an index could name.
    let count = if state.route.kind == Kind::GrpcRoute { rule.matches.len() } else { written.len() };
    let sources = config.map(|config| source_conditions(config, count, place, state)).unwrap_or_default();
    let mut matches = Vec::new();
    for (index, one) in written.iter().enumerate() {
        let here = format!("{place}.matches[{index}]");
        let Some(mut found) = matches::read(one, &here, state) else { continue };
        let applying = sources.iter().filter(|(_, indexes)| indexes.as_ref().is_none_or(|all| all.contains(&index)));
        found.conditions.extend(applying.map(|(condition, _)| condition.clone()));
        let transforms = actions::transforms(&rule.filters, &found.path);
        state.fits(|| path(format!("{place}.filters")), limits::check_transforms(&transforms));
        matches.push((if rule.matches.is_empty() { place.into() } else { here }, found, transforms));
    }
    matches
}

fn warn_of_idle_fields(rule: &RouteRule, place: &str, state: &mut RouteState) {
    let idle = [
        ("timeouts", &rule.timeouts, "set the load balancer's attribute idle_timeout.timeout_seconds"),
        ("retry", &rule.retry, "retry in the client"),
        ("sessionPersistence", &rule.session_persistence, "set the target group's stickiness attributes"),
    ];
    for (name, _, fix) in idle.into_iter().filter(|(_, stated, _)| stated.is_some()) {
        state.ignore(path(format!("{place}.{name}")), "an ALB has no such setting for a rule", fix);
    }
}

/// Each with the indexes of the matches that get it, out of `count`, unless all do.
fn source_conditions(
    config: &ListenerRuleConfiguration,
    count: usize,
    place: &str,
    state: &mut RouteState,
) -> Vec<(Condition, Option<Vec<usize>>)> {
    let mut conditions = Vec::new();
    for (number, stated) in config.spec.conditions.iter().enumerate() {
        let field = || actions::field_of(config, &format!("conditions[{number}]"));
        let Some(source) = &stated.source_ip_config else {
            state.hold(field(), unenforceable("the condition has no sourceIPConfig", "add it"));
            continue;
        };
        let in_range = |index: &i64| usize::try_from(*index).ok().filter(|index| *index < count);
        let indexes = stated.match_indexes.as_ref().map(|all| Vec::from_iter(all.iter().filter_map(in_range)));
        // An index that names no match may be meant for one that is left open, as when counting from 1.
        if let Some((written, found)) = stated.match_indexes.as_ref().zip(indexes.as_ref())
            && (found.is_empty() || found.len() < written.len() && (0..count).any(|index| !found.contains(&index)))
        {
            let why = format!("its matchIndexes {written:?} do not fit {place}, whose number of matches is {count}");
            state.hold(field(), unenforceable(&why, "count the rule's matches from 0, or remove matchIndexes"));
            continue;
        }
        state.accept(field, Sources::parse_ranges(&source.values));
        conditions.push((Condition::SourceIp(source.values.clone()), indexes));
    }
    conditions
}

/// One rule for each of the route's rules, matches and hosts.
pub(super) fn for_listener<'a>(
    placing: &RouteOnPort,
    drafts: &[ParsedRouteRule<'a>],
    state: &mut RouteState,
    target_groups: &mut TargetGroupRequests<'a, '_>,
    context: &GatewayContext,
) -> Vec<ListenerRule> {
    let mut rules = Vec::new();
    for draft in drafts {
        let shares = if draft.is_broken { &[] } else { &draft.backends.shares[..] };
        // As upstream has it, the target groups exist even behind a redirect.
        let groups = target_groups.weighted(shares.iter(), placing.protocol, state);
        let forwards = groups.iter().any(|entry| entry.weight != Some(0));
        let forward = forwards.then_some(Action::Forward(Forward { groups, stickiness: draft.stickiness }));
        if let Some(forward) = forward.as_ref().filter(|_| draft.answer.is_none()) {
            state.fits(|| path(format!("{}.backendRefs", draft.place)), limits::check_action(forward));
        }
        let answer = draft.answer.clone().or(forward);
        state.serves |= !draft.is_broken;
        for (field, found, transforms) in &draft.matches {
            for host in placing.hosts {
                let by_host = host.map(|host| Condition::Host(Patterns::plain([host])));
                let conditions: Vec<_> = by_host.into_iter().chain(found.conditions.iter().cloned()).collect();
                if !state
                    .fits(|| path("spec.hostnames"), limits::CONDITION_VALUE.check_length(host.unwrap_or_default()))
                    || !state.fits(|| path(field), limits::check_conditions(&conditions))
                {
                    break;
                }
                let detour = login_detour(draft, answer.as_ref(), *host, placing);
                let Some(detour) = state.accept(|| path(format!("{}.filters", draft.place)), detour) else { break };
                let is_broken = draft.is_broken && detour.is_none();
                let spec = match detour {
                    Some(redirect) => RuleSpec { conditions, transforms: Vec::new(), actions: redirect.into() },
                    None => {
                        let auth = draft.auth.clone().filter(|_| placing.protocol.is_secure());
                        let answer = answer.clone().unwrap_or_else(|| Action::plain_text(500, None));
                        RuleSpec { conditions, transforms: transforms.clone(), actions: Actions { auth, answer } }
                    }
                };
                if matches!(spec.actions.answer, Action::Forward(_)) {
                    backends::check_grants(shares, &spec.conditions, state, context);
                }
                rules.push(ListenerRule {
                    precedence: Precedence::of(*host, Tier::Match(found.specificity)),
                    route: Some(placing.route),
                    field: field.clone(),
                    is_broken,
                    rule: Rule { owner: state.object.clone(), spec, tags: draft.tags.clone() },
                });
            }
        }
    }
    rules
}

/// AWS authenticates on HTTPS listeners only, so on another the client is sent there. `answer` is `None` for a 500.
fn login_detour(
    draft: &ParsedRouteRule,
    answer: Option<&Action<TargetGroupRef>>,
    host: Option<&str>,
    placing: &RouteOnPort,
) -> Result<Option<Action<TargetGroupRef>>, Fault> {
    if draft.auth.is_none() || placing.protocol.is_secure() || matches!(answer, Some(Action::Redirect(_))) {
        return Ok(None);
    }
    match placing.secure_port(host) {
        Some(port) => {
            let unchanged = Redirect::unchanged(RedirectStatus::Permanent);
            let redirect = Redirect { protocol: "HTTPS".into(), port: port.to_string(), ..unchanged };
            Ok(Some(Action::Redirect(Box::new(redirect))))
        }
        None if answer.is_none() => Ok(None),
        None => {
            let host = host.map_or("any host".into(), |host| format!("{host:?}"));
            let why = format!("AWS authenticates on HTTPS listeners only, and none serves the route for {host}");
            Err(unenforceable(&why, "attach the route to an HTTPS listener that has a certificate"))
        }
    }
}

/// Tells a route of a match that no request reaches. `all` are in the order in which they are tried.
pub(super) fn warn_of_hidden(all: &[ListenerRule], states: &mut [RouteState]) {
    for (index, later) in all.iter().enumerate().take(COMPARED) {
        let spec = &later.rule.spec;
        let hiding = all[..index].iter().find(|one| covers(&one.rule.spec.conditions, &spec.conditions));
        // A rule that repeats an answer loses nothing.
        let differs = |one: &&ListenerRule| {
            (&one.rule.spec.actions, &one.rule.spec.transforms) != (&spec.actions, &spec.transforms)
        };
        let Some((ListenerRule { field, rule, .. }, route)) = hiding.filter(differs).zip(later.route) else { continue };
        let message = format!("this match is never tried where {field} of {} applies, which comes first", rule.owner);
        let fix = "remove one of them, or tell them apart by host, path or sectionName";
        states[route].note(path(&later.field), Fault::new(Code::HiddenRule, message, fix));
    }
}
