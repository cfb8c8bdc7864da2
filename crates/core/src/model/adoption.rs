//! What a load balancer came with that was made for somebody else, and is now tagged for this stack.

use std::collections::BTreeSet;

use lbc_aws_types::{Condition, Patterns};
use serde::{Deserialize, Serialize};

use super::matching::{ANY, hosts, paths};

/// On a load balancer that keeps something which no manifest states, in case the record is lost.
pub const ADOPTED_TAG: &str = "aws-lbc/adopted";

/// It is stored, and names the load balancer, its listeners and its rules as the memory does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Adoption {
    pub balancer: String,
    /// Whether the manifests have been applied to it. Until then, the deletion of their objects leaves it alone.
    pub has_begun: bool,
    pub ports: BTreeSet<u16>,
    /// Its rules, and its listeners for their default actions.
    pub routes: BTreeSet<String>,
    /// Those that are still attached, and that no manifest names.
    pub security_groups: BTreeSet<String>,
    /// Those that no manifest has stated.
    pub tag_keys: BTreeSet<String>,
    /// These follow the manifests, as on any other load balancer. No default changes the others.
    pub settled: BTreeSet<AdoptedSetting>,
}

/// A setting whose default would replace the load balancer, cut clients off or let strangers in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum AdoptedSetting {
    Scheme,
    AddressType,
    IpamPool,
    SourceNat,
    Sources(u16),
    Protocol(u16),
    TlsPolicy(u16),
    Alpn(u16),
    MutualTls(u16),
}

/// Whether the `new` rules between them name every host and path of the `old` one, under the same further conditions.
/// A rule that is merely wider does not count, since it may not be meant for the old one's requests.
pub fn is_restated(old: &[Condition], new: &[&[Condition]]) -> bool {
    let alike = new.iter().filter(|new| further_conditions(new) == further_conditions(old));
    let named: BTreeSet<Place> = alike.flat_map(|new| places(new)).collect();
    places(old).is_subset(&named)
}

/// Whether two rules name one host and path alike, whatever else they ask of a request.
pub fn share_a_place(one: &[Condition], other: &[Condition]) -> bool {
    !places(one).is_disjoint(&places(other))
}

/// Those on anything but the host and the path.
pub fn further_conditions(conditions: &[Condition]) -> BTreeSet<Condition> {
    let normal = |condition: &Condition| {
        let mut condition = condition.clone();
        match &mut condition {
            Condition::Host(_) | Condition::Path(_) => return None,
            Condition::Header { name, patterns } => {
                name.make_ascii_lowercase();
                patterns.values.sort();
                patterns.regexes.sort();
            }
            Condition::Method(values) | Condition::SourceIp(values) => values.sort(),
            Condition::Query(pairs) => pairs.sort(),
            Condition::Unknown(_) => {}
        }
        Some(condition)
    };
    conditions.iter().filter_map(normal).collect()
}

/// A host and a path.
type Place = (Pattern, Pattern);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Pattern {
    Any,
    Glob(String),
    Regex(String),
}

fn places(conditions: &[Condition]) -> BTreeSet<Place> {
    let each = |patterns: &Patterns, normal: fn(&str) -> String| -> Vec<Pattern> {
        let glob = |text: &String| if text == "*" || text == "/*" { Pattern::Any } else { Pattern::Glob(normal(text)) };
        let regexes = patterns.regexes.iter().cloned().map(Pattern::Regex);
        patterns.values.iter().map(glob).chain(regexes).chain((patterns == ANY).then_some(Pattern::Any)).collect()
    };
    let paths = each(paths(conditions), str::to_owned);
    let hosts = each(hosts(conditions), str::to_ascii_lowercase);
    hosts.iter().flat_map(|host| paths.iter().map(move |path| (host.clone(), path.clone()))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(hosts: &[&str], paths: &[&str]) -> Vec<Condition> {
        let host = (!hosts.is_empty()).then(|| Condition::Host(Patterns::plain(hosts.iter().copied())));
        let path = (!paths.is_empty()).then(|| Condition::Path(Patterns::plain(paths.iter().copied())));
        host.into_iter().chain(path).collect()
    }

    #[test]
    fn a_rule_is_restated_by_its_own_hosts_and_paths_however_they_are_written() {
        assert!(is_restated(&rule(&["A.example"], &[]), &[&rule(&["a.example"], &["/*"])]));
        assert!(is_restated(&rule(&[], &["/api/*"]), &[&rule(&[], &["/api", "/api/*"])]));
        assert!(is_restated(&[], &[&rule(&[], &["/*"])]));
        let (both, one, other) = (rule(&["a", "b"], &[]), rule(&["a"], &[]), rule(&["b"], &[]));
        assert!(is_restated(&both, &[&one, &other]) && !is_restated(&both, &[&one]));
    }

    #[test]
    fn a_wider_rule_restates_nothing() {
        assert!(!is_restated(&rule(&[], &["/admin/*"]), &[&rule(&[], &["/*"])]));
        let mut guarded = rule(&["a"], &[]);
        guarded.push(Condition::SourceIp(vec!["10.0.0.0/8".into()]));
        assert!(!is_restated(&guarded, &[&rule(&["a"], &[])]) && is_restated(&guarded, &[&guarded]));
    }
}
