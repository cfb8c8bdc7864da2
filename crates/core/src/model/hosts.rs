//! Hosts that belong to namespaces, and the order of rules that follows from that.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::{Condition, Patterns};

use super::matching;
use crate::limits;

/// The namespaces that list each host name or wildcard. A *listing* is in lower case, and `*.example.com` covers names
/// of any depth, as it does on an ALB.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostOwners(BTreeMap<String, BTreeSet<String>>);

/// A rule, as far as its place among the others goes.
pub trait Ranked: Sized {
    /// `None` if nobody knows whose it is.
    fn namespace(&self) -> Option<&str>;

    fn conditions(&self) -> &[Condition];

    /// Whether it is a Gateway's own rule, which closes a listener's host and takes no request from anybody.
    fn is_fence(&self) -> bool;

    /// A further rule with the same answer; `None` if none can be added.
    fn copy_with(&self, conditions: Vec<Condition>) -> Option<Self>;
}

impl HostOwners {
    pub fn add(&mut self, listing: String, namespace: &str) {
        self.0.entry(listing).or_default().insert(namespace.into());
    }

    pub fn listings(&self) -> impl Iterator<Item = (&String, &BTreeSet<String>)> {
        self.0.iter()
    }

    /// Forgets the listings that none of these namespaces has.
    pub fn limit_to(&mut self, namespaces: &BTreeSet<&str>) {
        self.0.retain(|_, owners| owners.iter().any(|owner| namespaces.contains(owner.as_str())));
    }

    /// The narrowest listing that covers the whole of a host name or pattern, with its namespaces.
    pub fn of(&self, host: &str) -> Option<(&String, &BTreeSet<String>)> {
        let host = host.trim_end_matches('.').to_ascii_lowercase();
        let wildcards = host.match_indices('.').map(|(dot, _)| format!("*{}", &host[dot..]));
        [host.clone()].into_iter().chain(wildcards).find_map(|listing| self.0.get_key_value(&listing))
    }

    /// Whether the conditions take nothing but hosts of this namespace.
    pub fn confine(&self, conditions: &[Condition], namespace: &str) -> bool {
        all_hosts(conditions, |host| self.of(host).is_some_and(|(_, owners)| owners.contains(namespace)))
    }

    /// Whether a rule of `namespace` is for one of its hosts that `rival` does not share.
    pub fn outranks(&self, namespace: &str, conditions: &[Condition], rival: &str) -> bool {
        let mut unshared = self.listings().filter(|(_, owners)| owners.contains(namespace) && !owners.contains(rival));
        unshared.any(|(name, owners)| Listing { name, owners, all: self }.is_reached_by(conditions))
    }

    /// Wherever another namespace's rule would take a listed host's requests from its owners, puts the owners' rules for
    /// that host before it. `standing` are further rules, whose place is not known.
    pub fn rank<R: Ranked>(&self, rules: &mut Vec<R>, standing: &[impl Ranked]) {
        // The narrowest listing comes last, since a wider one's rules may have moved ahead of its own.
        let mut listings: Vec<_> = self.listings().collect();
        listings.sort_by_key(|(name, _)| (!name.starts_with('*'), name.len()));
        for (name, owners) in listings {
            let listing = Listing { name, owners, all: self };
            listing.rank(rules, standing);
        }
    }
}

struct Listing<'a> {
    name: &'a str,
    owners: &'a BTreeSet<String>,
    all: &'a HostOwners,
}

impl Listing<'_> {
    fn rank<R: Ranked>(&self, rules: &mut Vec<R>, standing: &[impl Ranked]) {
        let standing: Vec<&[Condition]> =
            standing.iter().filter(|rule| self.is_rival(*rule)).map(Ranked::conditions).collect();
        let own: Vec<usize> =
            (0..rules.len()).filter(|index| self.must_lead(&rules[*index], &rules[..*index])).collect();
        let takes_from = |rival: &[Condition], after: usize| {
            own.iter().any(|index| *index >= after && matching::overlaps(rival, rules[*index].conditions()))
        };
        let is_contested = standing.iter().any(|rival| takes_from(rival, 0));
        let is_first_rival =
            |index: &usize| self.is_rival(&rules[*index]) && takes_from(rules[*index].conditions(), *index);
        let first_rival = (0..rules.len()).find(is_first_rival).unwrap_or(rules.len());

        // The owners' rules keep their order. One that takes other hosts too stays where it is for those, and a copy
        // leads. A standing rival may come anywhere, so then even the rules that are ahead need their copies.
        let mut leading = Vec::new();
        let mut rest = Vec::new();
        for (index, rule) in rules.drain(..).enumerate() {
            let is_behind = index >= first_rival;
            let leads = own.contains(&index) && (is_behind || is_contested);
            let narrowed = self.narrow(rule.conditions()).filter(|_| leads);
            let copy = narrowed.and_then(|conditions| rule.copy_with(conditions));
            let stays_behind = is_behind && (!leads || copy.is_some());
            leading.extend(copy);
            if stays_behind { rest.push(rule) } else { leading.push(rule) }
        }
        leading.append(&mut rest);
        *rules = leading;
    }

    fn is_rival(&self, rule: &impl Ranked) -> bool {
        let conditions = rule.conditions();
        let keeps_to_narrower_hosts = |namespace| {
            self.all.confine(conditions, namespace) && !matching::takes_host(matching::hosts(conditions), self.name)
        };
        let is_stranger = |namespace| !self.owners.contains(namespace) && !keeps_to_narrower_hosts(namespace);
        !rule.is_fence() && rule.namespace().is_none_or(is_stranger) && self.is_reached_by(conditions)
    }

    /// Whether it is an owner's rule for this listing, and not yet represented among the `earlier` ones by a copy.
    fn must_lead<R: Ranked>(&self, rule: &R, earlier: &[R]) -> bool {
        let is_copied = |narrowed: Vec<Condition>| {
            earlier.iter().any(|other| other.namespace() == rule.namespace() && other.conditions() == narrowed)
        };
        rule.namespace().is_some_and(|namespace| self.owners.contains(namespace))
            && !rule.is_fence()
            && self.is_reached_by(rule.conditions())
            && !self.narrow(rule.conditions()).is_some_and(is_copied)
    }

    fn is_reached_by(&self, conditions: &[Condition]) -> bool {
        let hosts = matching::hosts(conditions);
        if hosts.regexes.is_empty() || self.name.starts_with('*') {
            matching::overlaps(conditions, &[Condition::Host(Patterns::plain([self.name]))])
        } else {
            matching::takes_host(hosts, self.name)
        }
    }

    fn covers(&self, host: &str) -> bool {
        let host = host.to_ascii_lowercase();
        host == self.name || self.name.strip_prefix('*').is_some_and(|domain| host.ends_with(domain))
    }

    /// The same conditions for this listing alone. `None` if they are that already, or if AWS cannot express it.
    fn narrow(&self, conditions: &[Condition]) -> Option<Vec<Condition>> {
        if all_hosts(conditions, |host| self.covers(host)) {
            return None;
        }
        let hosts = matching::hosts(conditions);
        let narrowed = if *hosts == Patterns::default() || matching::takes_host(hosts, self.name) {
            Patterns::plain([self.name])
        } else {
            Patterns::plain(hosts.values.iter().filter(|host| self.covers(host)))
        };
        if narrowed.values.is_empty() {
            return None;
        }
        let others = conditions.iter().filter(|condition| !matches!(condition, Condition::Host(_))).cloned();
        let conditions: Vec<Condition> = [Condition::Host(narrowed)].into_iter().chain(others).collect();
        (limits::value_count(&conditions) <= limits::VALUES_PER_RULE.most).then_some(conditions)
    }
}

/// Whether the conditions name hosts, in plain patterns that all pass the test.
fn all_hosts(conditions: &[Condition], test: impl Fn(&str) -> bool) -> bool {
    let hosts = matching::hosts(conditions);
    hosts.regexes.is_empty() && !hosts.values.is_empty() && hosts.values.iter().all(|host| test(host))
}
