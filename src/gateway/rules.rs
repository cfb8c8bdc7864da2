//! A route's rules: first as they are written, then as the rules of one ALB listener.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use lbc_aws::{Actions, Answer, Auth, Condition, Forward, Patterns, Protocol, RuleSpec, Stickiness, Tags, Transform};

use super::backends::{self, Share};
use super::matches::{self, Match, Specificity};
use super::review::Review;
use super::target_groups::Pools;
use super::{Scene, actions, path};
use crate::api::gateway_api::{RouteMatch, RouteRule};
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
    matches: Vec<(Match, Vec<Transform>)>,
    /// In place of forwarding.
    answer: Option<Answer<GroupRef>>,
    stickiness: Option<Stickiness>,
    auth: Option<Box<Auth>>,
    tags: Tags,
}

/// The lesser rule is tried first. Among equals, the order of the routes and of their rules decides.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Precedence(Reverse<(Option<HostRank>, Specificity)>);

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
        auth = review.accept(|| actions::field_of(config, "actions"), actions::auth(config, scene)).flatten();
        own_tags = config.spec.tags.clone().unwrap_or_default();
        review.accept(|| actions::field_of(config, "tags"), tags::check(&own_tags, scene.settings));
    }
    let everything = [RouteMatch::default()];
    let written = if rule.matches.is_empty() { &everything[..] } else { &rule.matches };
    let mut matches = Vec::new();
    for (index, one) in written.iter().enumerate() {
        let Some(mut found) = matches::read(one, &format!("{place}.matches[{index}]"), review) else { continue };
        found.conditions.extend(config.map(|config| source_conditions(config, index, review)).unwrap_or_default());
        let transforms = actions::transforms(&rule.filters, &found.path);
        matches.push((found, transforms));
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

fn source_conditions(config: &ListenerRuleConfiguration, index: usize, review: &mut Review) -> Vec<Condition> {
    let is_listed = |listed: &Vec<i64>| listed.iter().any(|one| usize::try_from(*one) == Ok(index));
    let applying = config.spec.conditions.iter().filter(|one| one.match_indexes.as_ref().is_none_or(is_listed));
    let condition = |values: &Vec<String>| {
        review.accept(|| actions::field_of(config, "conditions"), Sources::parse_ranges(values));
        Condition::SourceIp(values.clone())
    };
    applying.flat_map(|one| &one.source_ip_config).map(|source| &source.values).map(condition).collect()
}

/// One rule for each of the route's rules, matches and hosts.
pub(super) fn for_listener<'a>(
    drafts: &[Draft<'a>],
    hosts: &BTreeSet<&str>,
    protocol: Protocol,
    review: &mut Review,
    pools: &mut Pools<'a, '_>,
) -> Vec<(Precedence, Rule)> {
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
        for (found, transforms) in &draft.matches {
            for host in &hosts {
                let by_host = host.map(|host| Condition::Host(Patterns::plain([host])));
                let conditions = by_host.into_iter().chain(found.conditions.iter().cloned()).collect();
                let spec = RuleSpec { conditions, transforms: transforms.clone(), actions: actions.clone() };
                let rule = Rule { owner: review.object.clone(), spec, tags: draft.tags.clone() };
                rules.push((Precedence::of(*host, found.specificity), rule));
            }
        }
    }
    rules
}
