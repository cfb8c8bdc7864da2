//! The needs of all bindings, pooled into the rules of their targets' security groups.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Instant;

use lbc_aws_types::{InboundRule, Permission, SecurityGroup, Source};

use super::{BindingKey, NeededRule, SecurityGroupPreference};
use crate::settings::Settings;

pub const RULE_DESCRIPTION: &str = "elbv2.k8s.aws/targetGroupBinding=shared";

/// Only rules with this description are ever revoked.
pub(super) fn is_ours(rule: &InboundRule) -> bool {
    rule.description.split(',').any(|pair| pair.trim() == RULE_DESCRIPTION)
}

/// Whether `rule` admits all that `other` does.
pub fn covers(rule: &Permission, other: &Permission) -> bool {
    same_flow(rule, other) && rule.from_port <= other.from_port && other.to_port <= rule.to_port
}

fn overlaps(rule: &Permission, other: &Permission) -> bool {
    same_flow(rule, other) && rule.from_port <= other.to_port && other.from_port <= rule.to_port
}

fn same_flow(rule: &Permission, other: &Permission) -> bool {
    rule.protocol == other.protocol && rule.source == other.source
}

/// One binding's share.
#[derive(Debug, Default)]
struct BindingRules {
    /// With the time until which a rule that is no longer needed stays for draining targets. Most bindings have one,
    /// for which a map would take a kilobyte.
    needs: Vec<(NeededRule, Option<Instant>)>,
    /// Sources of which the binding may need rules that nobody has worked out since the process started.
    unsure: BTreeSet<Source>,
}

#[derive(Debug)]
pub struct RulePool {
    /// Whether the ports that a source group may reach are merged into one range.
    collapse: bool,
    /// Whether other namespaces may have bindings that this process does not see.
    partial: bool,
    preference: SecurityGroupPreference,
    bindings: HashMap<BindingKey, BindingRules>,
    /// How many bindings need each permission, by source and security group.
    needed: BTreeMap<Source, BTreeMap<String, BTreeMap<Permission, usize>>>,
    /// How many bindings are unsure of each source.
    protected: BTreeMap<Source, usize>,
    /// What any binding has needed. Beside another installation, no other rule is taken for ours.
    once_needed: BTreeSet<Permission>,
}

/// What to do to one security group. Grants come first.
#[derive(Debug, Default, PartialEq)]
pub struct RuleChange {
    pub grant: Vec<Permission>,
    /// Rules that a grant replaces: they go only once it is made.
    pub replaced: Vec<Permission>,
    pub unneeded: Vec<Permission>,
}

impl RuleChange {
    pub fn is_empty(&self) -> bool {
        self.grant.is_empty() && self.replaced.is_empty() && self.unneeded.is_empty()
    }

    pub fn revokes(&self) -> bool {
        !self.replaced.is_empty() || !self.unneeded.is_empty()
    }

    pub fn only_grant(&mut self) {
        self.replaced.clear();
        self.unneeded.clear();
    }

    /// Leaves the rules of `group` alone that are all there is for one of another installation's needs.
    pub fn spare(&mut self, others: &[Permission], group: &SecurityGroup) {
        let rules = group.inbound.iter().map(|rule| &rule.permission);
        let staying: Vec<_> =
            rules.filter(|rule| !self.replaced.contains(rule) && !self.unneeded.contains(rule)).collect();
        let unmet: Vec<_> = others.iter().filter(|need| !staying.iter().any(|rule| covers(rule, need))).collect();
        for revoked in [&mut self.replaced, &mut self.unneeded] {
            revoked.retain(|rule| !unmet.iter().any(|need| overlaps(rule, need)));
        }
    }
}

impl RulePool {
    pub fn new(settings: &Settings) -> Self {
        Self {
            collapse: !settings.disable_restricted_sg_rules,
            partial: settings.watch_namespace.is_some(),
            preference: SecurityGroupPreference::new(settings),
            bindings: HashMap::new(),
            needed: BTreeMap::new(),
            protected: BTreeMap::new(),
            once_needed: BTreeSet::new(),
        }
    }

    /// Notes that rules for these needs are this installation's.
    pub fn recognize(&mut self, needs: impl IntoIterator<Item = Permission>) {
        self.once_needed.extend(needs);
    }

    /// Forgets the needs that have no rule in any of the `groups`.
    pub fn prune<'a>(&mut self, groups: impl Iterator<Item = &'a SecurityGroup> + Clone) {
        let rules = groups.flat_map(|group| &group.inbound);
        self.once_needed.retain(|need| rules.clone().any(|rule| covers(&rule.permission, need)));
    }

    /// Notes a binding that an earlier process served: rules from its sources stay until its needs are known.
    pub fn inherit(&mut self, key: &BindingKey, sources: BTreeSet<Source>) {
        self.edit(key, |binding| binding.unsure = sources);
    }

    pub fn is_unsure(&self, key: &BindingKey) -> bool {
        self.bindings.get(key).is_some_and(|binding| !binding.unsure.is_empty())
    }

    pub fn widen(&mut self, key: &BindingKey, needs: &BTreeSet<NeededRule>) -> BTreeSet<Source> {
        self.recognize(needs.iter().map(|need| need.permission.clone()));
        self.edit(key, |binding| {
            binding.needs.retain(|(need, _)| !needs.contains(need));
            binding.needs.extend(needs.iter().map(|need| (need.clone(), None)));
            binding.needs.shrink_to_fit();
        })
    }

    /// Ends the needs from sources that a binding no longer lists, without a wait for draining targets.
    pub fn restrict(&mut self, key: &BindingKey, listed: &BTreeSet<Source>) -> BTreeSet<Source> {
        self.edit(key, |binding| {
            binding.needs.retain(|(need, _)| listed.contains(&need.permission.source));
            binding.unsure.retain(|source| listed.contains(source));
        })
    }

    /// States that `needs` is all that the binding needs. The rest stays until `drained`.
    pub fn narrow(
        &mut self,
        key: &BindingKey,
        needs: &BTreeSet<NeededRule>,
        now: Instant,
        drained: Instant,
    ) -> BTreeSet<Source> {
        self.edit(key, |binding| {
            binding.unsure.clear();
            binding.needs.retain_mut(|(need, until)| needs.contains(need) || *until.get_or_insert(drained) > now);
        })
    }

    /// When the next of the binding's draining rules is due to go.
    pub fn next_expiry(&self, key: &BindingKey) -> Option<Instant> {
        self.bindings.get(key)?.needs.iter().filter_map(|(_, until)| *until).min()
    }

    /// Changes a binding's rules, and returns the sources whose rules may be affected.
    fn edit(&mut self, key: &BindingKey, change: impl FnOnce(&mut BindingRules)) -> BTreeSet<Source> {
        let mut binding = self.bindings.remove(key).unwrap_or_default();
        let needs =
            |binding: &BindingRules| binding.needs.iter().map(|(need, _)| need.clone()).collect::<BTreeSet<_>>();
        let before = needs(&binding);
        let was_unsure = binding.unsure.clone();
        change(&mut binding);
        let after = needs(&binding);
        let mut affected = BTreeSet::new();
        for need in before.symmetric_difference(&after) {
            let source = &need.permission.source;
            let groups = self.needed.entry(source.clone()).or_default();
            let permissions = groups.entry(need.group.clone()).or_default();
            count(permissions, &need.permission, after.contains(need));
            groups.retain(|_, permissions| !permissions.is_empty());
            if groups.is_empty() {
                self.needed.remove(source);
            }
            affected.insert(source.clone());
        }
        for source in was_unsure.symmetric_difference(&binding.unsure) {
            count(&mut self.protected, source, binding.unsure.contains(source));
            affected.insert(source.clone());
        }
        if !binding.needs.is_empty() || !binding.unsure.is_empty() {
            self.bindings.insert(key.clone(), binding);
        }
        affected
    }

    /// Every binding's present needs.
    pub fn needs(&self) -> impl Iterator<Item = (&BindingKey, &NeededRule)> {
        let bindings = self.bindings.iter();
        bindings.flat_map(|(key, binding)| {
            binding.needs.iter().filter(|(_, until)| until.is_none()).map(move |(n, _)| (key, n))
        })
    }

    /// The sources that are needed anywhere, or that one of `groups` admits on a binding's behalf.
    pub fn sources<'a>(&self, groups: impl Iterator<Item = &'a SecurityGroup>) -> BTreeSet<Source> {
        let admitted = groups.flat_map(|group| &group.inbound).filter(|rule| is_ours(rule));
        admitted.map(|rule| &rule.permission.source).chain(self.needed.keys()).cloned().collect()
    }

    pub fn is_needed(&self, source: &Source) -> bool {
        self.needed.contains_key(source)
    }

    /// The description is the same for every installation. Where there may be others, a rule is ours only if needs
    /// of ours made both of its ends.
    fn may_revoke(&self, group: &SecurityGroup, rule: &InboundRule) -> bool {
        let range = &rule.permission;
        let needs = || self.once_needed.iter().filter(|need| same_flow(need, range));
        let is_alone = !self.partial && !self.preference.is_shared(&group.tags);
        is_ours(rule)
            && (is_alone
                || (needs().any(|need| need.from_port == range.from_port)
                    && needs().any(|need| need.to_port == range.to_port)))
    }

    fn wanted(&self, group: &str, source: &Source) -> BTreeSet<Permission> {
        let needed = self.needed.get(source).and_then(|groups| groups.get(group)).into_iter().flat_map(BTreeMap::keys);
        if !self.merges(source) {
            return needed.cloned().collect();
        }
        let mut by_protocol = BTreeMap::<&str, Permission>::new();
        for need in needed {
            let range = by_protocol.entry(&need.protocol).or_insert_with(|| need.clone());
            let (from, to) = if need.to_port == 0 { (0, 65535) } else { (need.from_port, need.to_port) };
            range.from_port = range.from_port.min(from);
            range.to_port = range.to_port.max(to);
        }
        by_protocol.into_values().collect()
    }

    fn merges(&self, source: &Source) -> bool {
        self.collapse && matches!(source, Source::Group(_))
    }

    /// What brings a group's rules from `sources` in line. `cautious` treats every source as protected.
    pub fn change(&self, group: &SecurityGroup, sources: &BTreeSet<Source>, cautious: bool) -> RuleChange {
        let mut change = RuleChange::default();
        for source in sources {
            let wanted = self.wanted(&group.id, source);
            let present = || group.inbound.iter().filter(|rule| rule.permission.source == *source);
            let protected = cautious || self.protected.contains_key(source);
            // With part of the needs unknown, a wider rule may well be the right one.
            let met = |want: &Permission| {
                present().any(|rule| {
                    rule.permission == *want || (protected && is_ours(rule) && covers(&rule.permission, want))
                })
            };
            let missing: Vec<_> = wanted.iter().filter(|want| !met(want)).cloned().collect();
            for rule in present().filter(|rule| !wanted.contains(&rule.permission) && self.may_revoke(group, rule)) {
                let rule = &rule.permission;
                let outgrown = self.merges(source) && wanted.iter().any(|want| covers(want, rule));
                if protected && !outgrown {
                    continue;
                }
                let replaced = missing.iter().any(|want| overlaps(want, rule));
                if replaced {
                    change.replaced.push(rule.clone());
                } else {
                    change.unneeded.push(rule.clone());
                }
            }
            change.grant.extend(missing);
        }
        change
    }
}

fn count<K: Ord + Clone>(counts: &mut BTreeMap<K, usize>, key: &K, up: bool) {
    let count = counts.entry(key.clone()).or_default();
    *count = if up { *count + 1 } else { count.saturating_sub(1) };
    if *count == 0 {
        counts.remove(key);
    }
}
