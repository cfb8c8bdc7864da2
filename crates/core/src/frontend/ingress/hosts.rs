//! The host names by which DNS sends requests to an Ingress.

use std::collections::BTreeSet;

use lbc_aws_types::{Condition, Patterns};

use super::parse::{self, ParsedIngress};
use crate::annotations::alb;
use crate::cluster::{Cluster, Ingress};
use crate::model::matching;
use crate::settings::Settings;

/// The hosts that an Ingress has rules for.
#[derive(Clone, Debug, Default)]
pub struct IngressHosts {
    /// In lower case, wildcards included.
    pub names: BTreeSet<String>,
    /// It has a rule for every host, or a default backend.
    pub takes_any: bool,
}

impl IngressHosts {
    pub fn of(ingress: &Ingress, cluster: &Cluster, settings: &Settings) -> Self {
        let has_conditions = ingress.meta.annotations.iter().any(|(key, _)| key.starts_with(alb::CONDITIONS.name()));
        match has_conditions {
            true => Self::of_parsed(&parse::ingress(ingress, false, cluster, settings, true)),
            false => Self::of_spec(ingress),
        }
    }

    fn of_spec(ingress: &Ingress) -> Self {
        let rules = ingress.spec.rules.iter().filter(|rule| rule.http.iter().any(|http| !http.paths.is_empty()));
        let mut names: BTreeSet<String> = rules.map(|rule| rule.host.to_ascii_lowercase()).collect();
        let has_hostless_rule = names.remove("");
        Self { names, takes_any: has_hostless_rule || ingress.spec.default_backend.is_some() }
    }

    /// A condition may give a rule its host. The rules of a broken member cannot all be read, so its spec counts too.
    pub(super) fn of_parsed(member: &ParsedIngress) -> Self {
        let mut hosts = Self::of_spec(member.ingress);
        if !member.reader.has_errors() {
            hosts.takes_any = member.ingress.spec.default_backend.is_some();
        }
        for patterns in member.routes.rules.iter().map(|rule| matching::hosts(&rule.conditions)) {
            hosts.takes_any |= takes_any(patterns);
            hosts.names.extend(patterns.values.iter().map(|name| name.to_ascii_lowercase()));
        }
        hosts
    }
}

/// Nobody can tell which names a regular expression is meant for.
pub(super) fn takes_any(patterns: &Patterns) -> bool {
    patterns.values.is_empty() || !patterns.regexes.is_empty()
}

pub(super) fn is_wildcard(pattern: &str) -> bool {
    pattern.contains(['*', '?'])
}

/// A name does not reach the wildcard above it, since it has a DNS record of its own.
pub(super) fn reaches(pattern: &str, names: &BTreeSet<String>) -> bool {
    let condition = |name: &str| [Condition::Host(Patterns::plain([name]))];
    match is_wildcard(pattern) {
        true => names.iter().any(|name| matching::overlaps(&condition(pattern), &condition(name))),
        false => names.contains(&pattern.to_ascii_lowercase()),
    }
}
