//! The members of one group: where they are, which of them belong together, and how many load balancers they may have.

use std::collections::{BTreeMap, BTreeSet};

use crate::annotations::Reading;
use crate::cluster::Cluster;
use crate::diagnostic::ObjectRef;
use crate::frontend::ingress::{self, GroupMember, IngressHosts};
use crate::model::StackId;
use crate::settings::Settings;

pub struct Census<'a> {
    pub(super) group: &'a str,
    /// In the order of their rules. Elsewhere a member goes by its place in this list.
    pub(super) members: Vec<GroupMember<'a>>,
    pub(super) hosts: Vec<IngressHosts>,
    /// The highest that a member states.
    pub(super) limit: usize,
    /// Some member's limit cannot be read, so the group keeps the load balancers that it has.
    pub(super) limit_is_in_doubt: bool,
    /// The limit is 1 because members say so, and not for want of the annotation.
    pub(super) is_limited_to_one: bool,
    /// By member: where it may be beyond the first load balancer, if it has lost its finalizer.
    pub(super) lost_shards: Vec<Vec<u8>>,
}

/// Members that share a host, directly or through others. One DNS record leads to them all, so they stay together.
pub(super) type Cohort = Vec<usize>;

/// A record has one `*` at most, so the requests for `*.*.example.com` come by that of `*.example.com`.
fn dns_record(host: &str) -> &str {
    if host.starts_with("*.*.") { dns_record(&host[2..]) } else { host }
}

impl<'a> Census<'a> {
    /// `None` for a group that has one load balancer, and may have no more.
    pub fn of(group: &'a str, cluster: &'a Cluster, settings: &Settings) -> Option<Self> {
        if !ingress::may_overflow(group, cluster) || !StackId::can_have_shards(group) {
            return None;
        }
        let census = Self::take(group, cluster, settings);
        let is_on_another = |one: &GroupMember| {
            ingress::joined_shards(&one.ingress.meta, group).chain(one.shard).any(|shard| shard > 1)
        };
        (census.limit > 1
            || census.lost_shards.iter().any(|shards| !shards.is_empty())
            || census.members.iter().any(is_on_another))
        .then_some(census)
    }

    fn take(group: &'a str, cluster: &'a Cluster, settings: &Settings) -> Self {
        let members = ingress::group_members(group, cluster, settings);
        let hosts = members.iter().map(|one| IngressHosts::of(one.ingress, cluster, settings)).collect();
        let limits: Vec<Reading<u8>> =
            members.iter().map(|one| ingress::stated_limit(one.ingress, cluster, settings)).collect();
        let limit_is_in_doubt = limits.contains(&Reading::Unreadable);
        let stated = limits.into_iter().filter_map(Reading::ok).max();
        let is_limited_to_one = stated == Some(1) && !limit_is_in_doubt;
        let lost_shards = members.iter().map(|one| ingress::lost_shards(one.ingress, group, cluster)).collect();
        Self {
            group,
            members,
            hosts,
            limit: stated.unwrap_or(1).into(),
            limit_is_in_doubt,
            is_limited_to_one,
            lost_shards,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn unplaced(&self) -> impl Iterator<Item = &ObjectRef> {
        self.members.iter().filter(|one| one.shard.is_none()).map(|one| &one.member.object)
    }

    /// The shards that placement has to know. A member that has lost its finalizer may have rules on any of them.
    pub fn shards_to_read(&self) -> BTreeSet<u8> {
        let joined = self.members.iter().flat_map(|one| ingress::joined_shards(&one.ingress.meta, self.group));
        let possible = (1..=u8::MAX).take(self.unplaced().next().map_or(1, |_| self.limit));
        self.members
            .iter()
            .filter_map(|one| one.shard)
            .chain(joined)
            .chain(possible)
            .chain(self.lost_shards.iter().flatten().copied())
            .collect()
    }

    /// The members that share a host with one of these, and these themselves.
    pub fn with_cohorts(&self, members: &BTreeSet<&ObjectRef>) -> BTreeSet<ObjectRef> {
        let touched = self.cohorts().into_iter().filter(|cohort| self.objects(cohort).any(|one| members.contains(one)));
        touched.flatten().map(|place| self.object(place).clone()).collect()
    }

    /// In the order of their first members.
    pub(super) fn cohorts(&self) -> Vec<Cohort> {
        let mut users = BTreeMap::<&str, Vec<usize>>::new();
        for (place, hosts) in self.hosts.iter().enumerate() {
            hosts.names.iter().for_each(|name| users.entry(dns_record(name)).or_default().push(place));
        }
        let mut is_taken = vec![false; self.members.len()];
        let mut cohorts = Vec::new();
        for first in 0..self.members.len() {
            let mut cohort = Cohort::new();
            let mut due = vec![first];
            while let Some(place) = due.pop() {
                if !std::mem::replace(&mut is_taken[place], true) {
                    cohort.push(place);
                    due.extend(
                        self.hosts[place].names.iter().filter_map(|name| users.remove(dns_record(name))).flatten(),
                    );
                }
            }
            cohorts.extend(Some(cohort).filter(|cohort| !cohort.is_empty()));
        }
        cohorts
    }

    pub(super) fn object(&self, place: usize) -> &ObjectRef {
        &self.members[place].member.object
    }

    pub(super) fn objects(&self, cohort: &[usize]) -> impl Iterator<Item = &ObjectRef> {
        cohort.iter().map(|place| self.object(*place))
    }

    /// The DNS names in the member's status.
    pub(super) fn addresses(&self, place: usize) -> impl Iterator<Item = &str> {
        let status = &self.members[place].ingress.status.load_balancer.ingress;
        status.iter().filter_map(|entry| entry.hostname.as_deref())
    }

    /// Rules without a host are on every load balancer, wherever their member goes.
    pub(super) fn frees_room_by_leaving(&self, place: usize) -> bool {
        !self.hosts[place].names.is_empty()
    }

    pub(super) fn has_an_address(&self, place: usize) -> bool {
        self.addresses(place).next().is_some()
    }
}
