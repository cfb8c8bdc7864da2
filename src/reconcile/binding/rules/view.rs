//! What is known of the interfaces and security groups behind targets.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use lbc_aws::{InboundRule, Permission, SecurityGroup};
use lbc_core::binding::{
    Binding, Endpoints, InterfaceLookup, Interfaces, NeededRule, NeededRules, SecurityGroupPreference,
    SecurityGroupsById, TargetHost, covers,
};

use super::lookup::InterfaceSearch;

/// How long "no such interface" or "no such tag" is believed, so that many bindings on one odd node share one search.
const ABSENCE_LASTS: Duration = Duration::from_secs(10);

pub struct Ec2View {
    preference: SecurityGroupPreference,
    interfaces: Interfaces,
    searched_at: Instant,
    groups: SecurityGroupsById,
    /// `None` until the security groups with the cluster's tag have been read.
    groups_read_at: Option<Instant>,
    /// The security groups whose rules are kept in line: the cluster's by their tag, and those chosen for a target.
    managed: BTreeSet<String>,
    /// Those that have not been read yet, are being written, or were left in doubt by a failed write.
    stale: BTreeSet<String>,
    /// Counts the rounds of writes, so that a read which overlapped one is not believed.
    write_rounds: u64,
}

impl Ec2View {
    pub fn new(preference: SecurityGroupPreference) -> Self {
        Self {
            preference,
            interfaces: Interfaces::default(),
            searched_at: Instant::now(),
            groups: SecurityGroupsById::new(),
            groups_read_at: None,
            managed: BTreeSet::new(),
            stale: BTreeSet::new(),
            write_rounds: 0,
        }
    }

    pub fn cluster_tag(&self) -> String {
        self.preference.cluster_tag.clone()
    }

    pub fn groups(&self) -> &SecurityGroupsById {
        &self.groups
    }

    pub fn managed(&self) -> impl Iterator<Item = &SecurityGroup> {
        self.managed.iter().filter_map(|id| self.groups.get(id))
    }

    pub fn managed_ids(&self) -> &BTreeSet<String> {
        &self.managed
    }

    pub fn stale_ids(&self) -> &BTreeSet<String> {
        &self.stale
    }

    pub fn has_read_groups(&self) -> bool {
        self.groups_read_at.is_some()
    }

    pub fn is_current(&self) -> bool {
        self.has_read_groups() && self.stale.is_empty()
    }

    /// Whether a missing tag is old enough news to look again.
    pub fn tags_are_old(&self) -> bool {
        self.groups_read_at.is_some_and(|at| at.elapsed() > ABSENCE_LASTS)
    }

    pub fn write_rounds(&self) -> u64 {
        self.write_rounds
    }

    pub fn admits(&self, need: &NeededRule) -> bool {
        let rules = self.groups.get(&need.group).map_or(&[][..], |group| &group.inbound);
        rules.iter().any(|rule| covers(&rule.permission, &need.permission))
    }

    pub fn needs(&self, binding: &Binding, endpoints: &Endpoints) -> NeededRules {
        NeededRules::of(binding, endpoints, &self.interfaces, &self.groups, &self.preference)
    }

    pub fn manage_groups_of(&mut self, needs: &NeededRules) {
        self.managed.extend(needs.rules.iter().map(|need| need.group.clone()));
    }

    pub fn manage_groups_of_nodes(&mut self) {
        let choices = self.interfaces.primaries().map(|one| self.preference.choose(&one.security_groups, &self.groups));
        self.managed.extend(choices.filter_map(|choice| choice.group));
    }

    pub fn knows_instance(&self, id: &str) -> bool {
        self.interfaces.knows_instance(id)
    }

    pub fn forget_instance(&mut self, id: &str) {
        self.interfaces.forget_instance(id);
    }

    pub fn unknown<'a>(&self, hosts: &'a [TargetHost]) -> impl Iterator<Item = &'a TargetHost> {
        hosts.iter().filter(|host| self.interfaces.locate(host) == InterfaceLookup::Unknown)
    }

    /// Whether the needs of these hosts can be worked out without a read.
    pub fn covers(&self, hosts: &[TargetHost]) -> bool {
        self.has_read_groups()
            && self.stale.iter().all(|id| self.groups.contains_key(id))
            && self.unknown(hosts).next().is_none()
    }

    /// Lets those that were not found a while ago be looked for again, if any of `hosts` is one.
    pub fn expire_absence(&mut self, hosts: &[TargetHost]) {
        let is_absent = |host| self.interfaces.locate(host) == InterfaceLookup::Absent;
        if self.searched_at.elapsed() > ABSENCE_LASTS && hosts.iter().any(is_absent) {
            self.interfaces.forget_absent();
        }
    }

    pub fn learn_interfaces(&mut self, search: InterfaceSearch) {
        self.stale.extend(search.security_group_ids().into_iter().filter(|id| !self.groups.contains_key(id)));
        search.add_to(&mut self.interfaces);
        self.searched_at = Instant::now();
    }

    pub fn replace_interfaces(&mut self, search: InterfaceSearch) {
        self.interfaces = Interfaces::default();
        search.add_to(&mut self.interfaces);
    }

    pub fn learn_groups(&mut self, asked: &BTreeSet<String>, found: Vec<SecurityGroup>) {
        for id in asked {
            self.stale.remove(id);
            if !found.iter().any(|group| group.id == *id) && self.groups.remove(id).is_some() {
                // Whichever interface had the security group has another now.
                self.interfaces = Interfaces::default();
                self.managed.remove(id);
            }
        }
        for group in found {
            let tag = group.tags.get(&self.preference.cluster_tag);
            if tag.is_some_and(|value| value == "owned" || value == "shared") {
                self.managed.insert(group.id.clone());
            }
            self.groups.insert(group.id.clone(), group);
        }
        self.groups_read_at = Some(Instant::now());
    }

    pub fn doubt(&mut self, ids: impl IntoIterator<Item = String>) {
        self.stale.extend(ids);
    }

    /// The security group is in doubt until [`Self::end_writes`].
    pub fn begin_writes(&mut self, id: &str) {
        self.stale.insert(id.into());
        self.write_rounds += 1;
    }

    pub fn end_writes(&mut self, id: &str) {
        self.stale.remove(id);
    }

    pub fn record_grant(&mut self, id: &str, rules: Vec<InboundRule>) {
        if let Some(group) = self.groups.get_mut(id) {
            group.inbound.extend(rules);
        }
    }

    pub fn record_revocation(&mut self, id: &str, permissions: &[Permission]) {
        if let Some(group) = self.groups.get_mut(id) {
            group.inbound.retain(|rule| !permissions.contains(&rule.permission));
        }
    }
}
