//! A route's rules: first as they are written, then as the rules of one ALB listener.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use lbc_aws::{Actions, Answer, Auth, Condition, Forward, Patterns, Protocol, RuleSpec, Stickiness, Tags, Transform};

use super::backends::{self, Share};
use super::matches::{self, Match, Specificity};
use super::review::Review;
use super::target_groups::Pools;
use super::{Scene, actions, auth, path};
use crate::api::gateway_api::{RouteMatch, RouteRule};
use crate::build::conditions::{COMPARED, check_value_count, covers};
use crate::build::security_groups::Sources;
use crate::build::{Fault, tags};
use crate::cluster::ListenerRuleConfiguration;
use crate::diagnostic::{Code, Kind};
use crate::model::{GroupRef, Rule};

/// One rule of a route, whatever the listener.
#[derive(Default)]
pub(super) struct Draft<'a> {
    pub shares: Vec<Share<'a>>,
    place: String,
    /// Each with its place in the route.
    matches: Vec<(String, Match, Vec<Transform>)>,
    /// In place of forwarding.
    answer: Option<Answer<GroupRef>>,
    stickiness: Option<Stickiness>,
    auth: Option<Box<Auth>>,
    tags: Tags,
}

/// A listener's rule, before those of all routes are put in order.
pub(super) struct Candidate {
    precedence: Precedence,
    /// The route's place among the Gateway's, and the match's in the route.
    route: usize,
    field: String,
    rule: Rule,
}

/// The lesser rule is tried first. Among equals, the order of the routes and of their rules decides.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Precedence(Reverse<(Option<HostRank>, Specificity)>);

/// Whether it is exact, its dots, and its length.
type HostRank = (bool, usize, usize);

impl Precedence {
    fn of(host: Option<&str>, specificity: Specificity) -> Self {
        let host = host.map(|host| (!host.starts_with("*."), host.matches('.').count(), host.len()));
        Self(Reverse((host, specificity)))
    }
}

pub(super) fn read<'a>(review: &mut Review, scene: &Scene<'a>) -> Vec<Draft<'a>> {
    let (route, everything) = (review.route, [RouteRule::default()]);
    let unstated: &[RouteRule] = if route.kind == Kind::HttpRoute { &everything } else { &[] };
    let rules = route.spec.rules.as_deref().unwrap_or(unstated).iter().enumerate();
    rules.map(|(index, rule)| draft(rule, format!("spec.rules[{index}]"), review, scene)).collect()
}

fn draft<'a>(rule: &RouteRule, place: String, review: &mut Review, scene: &Scene<'a>) -> Draft<'a> {
    if !scene.is_alb() {
        return Draft { shares: backends::resolve(&rule.backend_refs, &place, review, scene), ..Draft::default() };
    }
    warn_of_idle_fields(rule, &place, review);
    let (config, shares) = match actions::configuration(&rule.filters, &place, review, scene) {
        Ok(config) => (config, backends::resolve(&rule.backend_refs, &place, review, scene)),
        Err(actions::Unusable) => (None, Vec::new()),
    };
    let stated = config.map_or(&[][..], |config| &config.spec.actions);
    let (mut auth, mut own_tags) = (None, Tags::new());
    if let Some(config) = config {
        auth = review.accept(|| actions::field_of(config, "actions"), auth::read(config, scene)).flatten();
        own_tags = config.spec.tags.clone().unwrap_or_default();
        review.accept(|| actions::field_of(config, "tags"), tags::check(&own_tags, scene.settings));
    }
    let everything = [RouteMatch::default()];
    let written = if rule.matches.is_empty() { &everything[..] } else { &rule.matches };
    // The API server gives an HTTPRoute's rule a match if it has none, and a GRPCRoute's none that an index could name.
    let count = if review.route.kind == Kind::GrpcRoute { rule.matches.len() } else { written.len() };
    let sources = config.map(|config| source_conditions(config, count, &place, review)).unwrap_or_default();
    let mut matches = Vec::new();
    for (index, one) in written.iter().enumerate() {
        let here = format!("{place}.matches[{index}]");
        let Some(mut found) = matches::read(one, &here, review) else { continue };
        let applying = sources.iter().filter(|(_, indexes)| indexes.as_ref().is_none_or(|all| all.contains(&index)));
        found.conditions.extend(applying.map(|(condition, _)| condition.clone()));
        let transforms = actions::transforms(&rule.filters, &found.path);
        matches.push((if rule.matches.is_empty() { place.clone() } else { here }, found, transforms));
    }
    Draft {
        shares,
        matches,
        answer: actions::answer(&rule.filters, stated, &place, review),
        stickiness: actions::stickiness(stated),
        auth: auth.map(Box::new),
        tags: tags::with_defaults(own_tags, scene.settings),
        place,
    }
}

fn warn_of_idle_fields(rule: &RouteRule, place: &str, review: &mut Review) {
    let idle = [
        ("timeouts", &rule.timeouts, "set the load balancer's attribute idle_timeout.timeout_seconds"),
        ("retry", &rule.retry, "retry in the client"),
        ("sessionPersistence", &rule.session_persistence, "set the target group's stickiness attributes"),
    ];
    for (name, _, fix) in idle.into_iter().filter(|(_, stated, _)| stated.is_some()) {
        review.ignore(path(format!("{place}.{name}")), "an ALB has no such setting for a rule", fix);
    }
}

/// Each with the indexes of the matches that get it, out of `count`, unless all do.
fn source_conditions(
    config: &ListenerRuleConfiguration,
    count: usize,
    place: &str,
    review: &mut Review,
) -> Vec<(Condition, Option<Vec<usize>>)> {
    let mut conditions = Vec::new();
    for (number, stated) in config.spec.conditions.iter().enumerate() {
        let Some(source) = &stated.source_ip_config else { continue };
        let field = || actions::field_of(config, &format!("conditions[{number}]"));
        let in_range = |index: &i64| usize::try_from(*index).ok().filter(|index| *index < count);
        let indexes = stated.match_indexes.as_ref().map(|all| Vec::from_iter(all.iter().filter_map(in_range)));
        if indexes.as_ref().is_some_and(Vec::is_empty) {
            let why = format!("its matchIndexes name no match of {place}, so every address gets in there");
            review.ignore(field(), &why, "count the rule's matches from 0, or remove matchIndexes");
            continue;
        }
        review.accept(field, Sources::parse_ranges(&source.values));
        conditions.push((Condition::SourceIp(source.values.clone()), indexes));
    }
    conditions
}

/// One rule for each of the route's rules, matches and hosts.
pub(super) fn for_listener<'a>(
    route: usize,
    drafts: &[Draft<'a>],
    hosts: &BTreeSet<&str>,
    protocol: Protocol,
    review: &mut Review,
    pools: &mut Pools<'a, '_>,
) -> Vec<Candidate> {
    let hosts: Vec<Option<&str>> =
        if hosts.is_empty() { vec![None] } else { hosts.iter().copied().map(Some).collect() };
    let mut rules = Vec::new();
    for draft in drafts {
        // As upstream has it, the target groups exist even behind a redirect.
        let groups = pools.weighted(draft.shares.iter(), protocol, review);
        let forwards = groups.iter().any(|entry| entry.weight != Some(0));
        let forward = forwards.then_some(Answer::Forward(Forward { groups, stickiness: draft.stickiness }));
        let answer = draft.answer.clone().or(forward).unwrap_or_else(|| Answer::plain_text(500, None));
        if draft.auth.is_some() && !protocol.is_secure() && matches!(answer, Answer::Forward(_)) {
            let message = "AWS authenticates on HTTPS listeners only, so the HTTP listener lets everybody in";
            let fix = "attach the route to the HTTPS listener alone, by sectionName";
            review.note(path(format!("{}.filters", draft.place)), Fault::new(Code::Unauthenticated, message, fix));
        }
        let actions = Actions { auth: draft.auth.clone().filter(|_| protocol.is_secure()), answer };
        for (field, found, transforms) in &draft.matches {
            for host in &hosts {
                let by_host = host.map(|host| Condition::Host(Patterns::plain([host])));
                let conditions: Vec<_> = by_host.into_iter().chain(found.conditions.iter().cloned()).collect();
                let fits = check_value_count(&conditions, "split the match, or take a condition out of it");
                if review.accept(|| path(field), fits).is_none() {
                    break;
                }
                let spec = RuleSpec { conditions, transforms: transforms.clone(), actions: actions.clone() };
                let rule = Rule { owner: review.object.clone(), spec, tags: draft.tags.clone() };
                let precedence = Precedence::of(*host, found.specificity);
                rules.push(Candidate { precedence, route, field: field.clone(), rule });
            }
        }
    }
    rules
}

/// The rules in the order in which they are tried. A route is told of a match that no request reaches.
pub(super) fn in_order(mut all: Vec<Candidate>, reviews: &mut [Review]) -> Vec<Rule> {
    all.sort_by(|a, b| a.precedence.cmp(&b.precedence));
    let serving: Vec<&Candidate> = all.iter().filter(|one| !reviews[one.route].held).take(COMPARED).collect();
    for (index, later) in serving.iter().enumerate() {
        let spec = &later.rule.spec;
        let hiding = serving[..index].iter().find(|one| covers(&one.rule.spec.conditions, &spec.conditions));
        // A rule that repeats an answer loses nothing.
        let differs = |one: &&&Candidate| {
            (&one.rule.spec.actions, &one.rule.spec.transforms) != (&spec.actions, &spec.transforms)
        };
        let Some(Candidate { field, rule, .. }) = hiding.filter(differs) else { continue };
        let message = format!("this match is never tried where {field} of {} applies, which comes first", rule.owner);
        let fix = "remove one of them, or tell them apart by host, path or sectionName";
        reviews[later.route].note(path(&later.field), Fault::new(Code::HiddenRule, message, fix));
    }
    all.into_iter().map(|one| one.rule).collect()
}
