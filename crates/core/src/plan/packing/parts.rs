//! The parts of rules: as they are stored, as they are live, and as they are wanted.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use lbc_aws_types::{Auth, Condition, Rule, RuleSpec, Tags};
use serde::{Deserialize, Serialize};

use super::shape::{self, Axis};
use crate::diagnostic::ObjectRef;
use crate::model::Stack;
use crate::plan::canonical::Canonical;
use crate::plan::listener::handover::is_temporary;
use crate::plan::state::memory::member_key;
use crate::plan::{Memory, ObservedListener};

/// Stands between a rule's ARN and the label of one of its parts.
const SEPARATOR: char = '#';

/// What one member has of a packed rule. Its other conditions are the rule's, and may hold secrets.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct RulePart {
    pub owner: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
}

impl RulePart {
    pub(super) fn new(owner: String, conditions: &[Condition]) -> Self {
        let values = |axis: Axis| Vec::from_iter(BTreeSet::from_iter(axis.values(conditions).iter().cloned()));
        Self { owner, hosts: values(Axis::Host), paths: values(Axis::Path) }
    }

    pub(super) fn values(&self, axis: Axis) -> &[String] {
        match axis {
            Axis::Host => &self.hosts,
            Axis::Path => &self.paths,
        }
    }
}

/// What the memory keeps of a rule.
#[derive(Clone, Debug, Default)]
pub(crate) struct RuleRecord {
    pub owners: BTreeSet<String>,
    /// None if its member does not pack.
    pub parts: Vec<RulePart>,
    /// The conditions of the parts that a write adds.
    pub added: Vec<Vec<Condition>>,
}

/// The parts that a run has added to rules: by the rule's ARN and their conditions, the number of their turn.
#[derive(Debug, Default)]
pub(crate) struct Arrivals {
    turns: BTreeMap<(String, Vec<Condition>), usize>,
    writes: usize,
}

impl Arrivals {
    pub(crate) fn note(&mut self, rule_arn: &str, record: &RuleRecord) {
        self.writes += 1;
        self.turns
            .extend(record.added.iter().map(|conditions| ((rule_arn.to_owned(), conditions.clone()), self.writes)));
    }

    /// `part` is live.
    pub(super) fn of(&self, part: &Part<'_>) -> Option<usize> {
        let arn = part.arn.filter(|_| !self.turns.is_empty())?;
        self.turns.get(&(whole_arn(arn).to_owned(), part.conditions().to_vec())).copied()
    }
}

impl RuleRecord {
    pub(super) fn of<'p>(parts: impl IntoIterator<Item = &'p Part<'p>>) -> Self {
        let mut record = Self::default();
        for part in parts {
            let Some(member) = &part.member else { continue };
            record.owners.insert(member.clone());
            record.parts.extend(part.merges.then(|| RulePart::new(member.clone(), &part.spec.conditions)));
        }
        record
    }
}

/// What stands for a part's ARN. It stays the same while other parts come and go.
pub(super) fn part_arn(rule_arn: &str, owner: Option<&String>, values: &[String]) -> String {
    let mut hasher = DefaultHasher::new();
    (owner, values).hash(&mut hasher);
    format!("{rule_arn}{SEPARATOR}{:016x}", hasher.finish())
}

pub(crate) fn is_part(arn: &str) -> bool {
    arn.contains(SEPARATOR)
}

/// The ARN of the rule that something is, or is a part of.
pub(crate) fn whole_arn(arn: &str) -> &str {
    arn.split_once(SEPARATOR).map_or(arn, |(whole, _)| whole)
}

/// One member's rule, live or wanted.
pub(super) struct Part<'a> {
    pub spec: &'a RuleSpec,
    pub canonical: Canonical,
    /// Its transforms and actions, in a form that can be compared.
    pub answer: RuleSpec,
    /// As the memory names it.
    pub member: Option<String>,
    /// Whether it may share a rule.
    pub merges: bool,
    /// The ARN of the live part that it is. A wanted one has that only if it is kept, and then does not move.
    pub arn: Option<&'a str>,
    /// What others must have to share its rule, where that is known: the tags, and for a forward the namespace.
    pub company: Option<(&'a Tags, Option<&'a str>)>,
    /// It has to be written although it looks the same, as when its secret has changed.
    pub is_stale: bool,
}

impl<'a> Part<'a> {
    fn new(spec: &'a RuleSpec, member: Option<String>, packs: bool) -> Self {
        let canonical = Canonical::of(spec);
        // AWS never returns a client secret, so nothing could tell whether two logins are the same.
        let has_a_secret = matches!(spec.actions.auth.as_deref(), Some(Auth::Oidc(_)));
        let merges = packs && !has_a_secret && !is_temporary(spec);
        Self { spec, answer: canonical.answer(), canonical, member, merges, arn: None, company: None, is_stale: false }
    }

    pub fn wanted(stack: &Stack, spec: &'a RuleSpec, owner: &'a ObjectRef, tags: Option<&'a Tags>) -> Self {
        // A grant is given and withdrawn for a namespace.
        let namespace = spec.actions.target_groups().next().map(|_| owner.namespace.as_str());
        let company = tags.map(|tags| (tags, namespace));
        Self { company, ..Self::new(spec, Some(member_key(owner)), stack.packing.contains(owner)) }
    }

    /// A live part, with the `spec` that it has or is given.
    pub fn kept(memory: &Memory, arn: &'a str, spec: &'a RuleSpec) -> Self {
        let member = memory.owners(arn).and_then(BTreeSet::first).cloned();
        let packs = is_part(arn) || !memory.parts(arn).is_empty();
        Self { arn: Some(arn), ..Self::new(spec, member, packs) }
    }

    pub fn conditions(&self) -> &[Condition] {
        self.canonical.conditions()
    }
}

/// Leaves out each part that only repeats an earlier one of its member, since no record could tell the two apart.
pub(super) fn without_repeats<'a, T>(parts: impl IntoIterator<Item = (T, Part<'a>)>) -> (Vec<T>, Vec<Part<'a>>) {
    let mut seen = HashSet::new();
    let mut is_first =
        |part: &Part<'_>| seen.insert((part.member.clone(), part.conditions().to_vec(), part.answer.clone()));
    parts.into_iter().filter(|(_, part)| !part.merges || part.arn.is_some() || is_first(part)).unzip()
}

/// The conditions of a rule with all these parts, if there can be one.
pub(super) fn merge(parts: &[&Part<'_>]) -> Option<Vec<Condition>> {
    let first = parts.first()?;
    if parts.len() == 1 {
        return Some(first.spec.conditions.clone());
    }
    let company = parts.iter().find_map(|part| part.company);
    let agrees = |part: &&Part<'_>| {
        part.merges && part.answer == first.answer && (part.company.is_none() || part.company == company)
    };
    let conditions: Vec<&[Condition]> = parts.iter().map(|part| &*part.spec.conditions).collect();
    parts.iter().all(agrees).then(|| shape::join_within_limits(&conditions))?
}

/// A rule as AWS has it.
pub(super) struct LiveRule<'a> {
    pub arn: &'a str,
    pub priority: u32,
    pub parts: Vec<Part<'a>>,
    /// By part: when this run has added it.
    pub arrivals: Vec<Option<usize>>,
    /// It has been packed before, and so is not dissolved just because it could be.
    pub is_settled: bool,
}

impl<'a> LiveRule<'a> {
    /// Puts an unpacked listener's rules together again, from the top.
    pub fn all_of(live: &'a ObservedListener, memory: &Memory, arrivals: &Arrivals) -> Vec<Self> {
        let has_merged_rules = live.rules.iter().any(|rule| is_part(&rule.arn));
        let mut rules = BTreeMap::new();
        for Rule { arn, priority, spec } in &live.rules {
            let part = Part::kept(memory, arn, spec);
            // If the memory is lost, merged rules show that the others have had their chance too.
            let is_settled = part.merges || (part.member.is_none() && has_merged_rules);
            let arn = whole_arn(arn);
            let new = || Self { arn, priority: *priority, parts: Vec::new(), arrivals: Vec::new(), is_settled };
            let rule = rules.entry((*priority, arn)).or_insert_with(new);
            rule.arrivals.push(arrivals.of(&part));
            rule.parts.push(part);
        }
        rules.into_values().collect()
    }

    pub fn spec(&self) -> RuleSpec {
        let spec = self.parts[0].spec;
        let conditions: Vec<&[Condition]> = self.parts.iter().map(|part| &*part.spec.conditions).collect();
        RuleSpec { conditions: shape::join(&conditions).unwrap_or_else(|| spec.conditions.clone()), ..spec.clone() }
    }
}
