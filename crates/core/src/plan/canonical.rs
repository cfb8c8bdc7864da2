//! When two things mean the same to AWS, which returns lists in any order and fills in defaults.

use std::collections::BTreeMap;
use std::ops::Index;

use lbc_aws_types::{Action, Actions, Auth, Condition, Forward, Patterns, Rule, RuleSpec, Stickiness, Weighted};

/// A rule in a form that can be compared cheaply, many times.
pub(super) struct Canonical(RuleSpec);

impl Canonical {
    pub(super) fn of(spec: &RuleSpec) -> Self {
        let conditions = canonical_conditions(&spec.conditions);
        let mut transforms = spec.transforms.clone();
        transforms.sort();
        Self(RuleSpec { conditions, transforms, actions: actions(&spec.actions) })
    }

    pub(super) fn conditions(&self) -> &[Condition] {
        &self.0.conditions
    }

    /// All but the conditions. It is the same for two rules that do the same with a request.
    pub(super) fn answer(&self) -> RuleSpec {
        let mut actions = self.0.actions.clone();
        if let Action::Forward(forward) = &mut actions.answer {
            forward.stickiness.take_if(|stickiness| !stickiness.enabled);
        }
        RuleSpec { conditions: Vec::new(), transforms: self.0.transforms.clone(), actions }
    }

    pub(super) fn is_met_by(&self, live: &Self) -> bool {
        let wanted = &self.0;
        let found = &live.0;
        wanted.conditions == found.conditions
            && wanted.transforms == found.transforms
            && wanted.actions.auth == found.actions.auth
            && match (&wanted.actions.answer, &found.actions.answer) {
                (Action::Forward(wanted), Action::Forward(found)) => forward_is_met(wanted, found),
                (wanted, found) => wanted == found,
            }
    }
}

/// A listener's live rules, which are found by their conditions. It is indexed by their places.
pub(super) struct CanonicalRules {
    rules: Vec<Canonical>,
    places: BTreeMap<Vec<Condition>, Vec<usize>>,
}

impl CanonicalRules {
    pub(super) fn of(live: &[Rule]) -> Self {
        let rules: Vec<Canonical> = live.iter().map(|rule| Canonical::of(&rule.spec)).collect();
        let mut places = BTreeMap::<Vec<Condition>, Vec<usize>>::new();
        for (place, rule) in rules.iter().enumerate() {
            places.entry(rule.0.conditions.clone()).or_default().push(place);
        }
        Self { rules, places }
    }

    /// The places of those with the same conditions, from the top.
    pub(super) fn like(&self, other: &Canonical) -> impl Iterator<Item = usize> {
        self.places.get(&other.0.conditions).into_iter().flatten().copied()
    }
}

impl Index<usize> for CanonicalRules {
    type Output = Canonical;

    fn index(&self, place: usize) -> &Canonical {
        &self.rules[place]
    }
}

pub(super) fn canonical_conditions(conditions: &[Condition]) -> Vec<Condition> {
    let mut conditions: Vec<_> = conditions.iter().cloned().map(condition).collect();
    conditions.sort();
    conditions
}

pub(super) fn without_secret(mut actions: Actions) -> Actions {
    if let Some(Auth::Oidc(oidc)) = actions.auth.as_deref_mut() {
        oidc.client_secret = None;
    }
    actions
}

fn forward_is_met(wanted: &Forward, found: &Forward) -> bool {
    let stickiness = found.stickiness.unwrap_or(Stickiness { enabled: false, seconds: None });
    wanted.groups == found.groups
        && wanted.stickiness.is_none_or(|wanted| {
            wanted.enabled == stickiness.enabled
                && (!wanted.enabled || wanted.seconds.is_none_or(|seconds| stickiness.seconds == Some(seconds)))
        })
}

fn actions(actions: &Actions) -> Actions {
    let mut actions = without_secret(actions.clone());
    match &mut actions.answer {
        Action::Forward(Forward { groups, .. }) => {
            let alone = groups.len() == 1;
            groups.iter_mut().for_each(|Weighted { weight, .. }| *weight = weight.filter(|_| !alone).or(Some(1)));
            groups.sort_by(|a, b| a.group.cmp(&b.group));
        }
        Action::Fixed(fixed) => {
            fixed.body.take_if(|body| body.is_empty());
            fixed.content_type.take_if(|content_type| content_type.is_empty());
        }
        Action::Redirect(_) | Action::Unknown(_) => {}
    }
    if let Some(Auth::Jwt { claims, .. }) = actions.auth.as_deref_mut() {
        claims.sort_by(|a, b| a.name.cmp(&b.name));
    }
    actions
}

fn condition(mut condition: Condition) -> Condition {
    fn as_set<T: Ord>(values: &mut Vec<T>) {
        values.sort();
        values.dedup();
    }
    match &mut condition {
        Condition::Host(patterns) | Condition::Path(patterns) | Condition::Header { patterns, .. } => {
            let Patterns { values, regexes } = patterns;
            as_set(values);
            as_set(regexes);
        }
        Condition::Method(values) | Condition::SourceIp(values) => as_set(values),
        Condition::Query(pairs) => {
            pairs.iter_mut().for_each(|pair| {
                pair.key.take_if(|key| key.is_empty());
            });
            as_set(pairs);
        }
        Condition::Unknown(_) => {}
    }
    condition
}
