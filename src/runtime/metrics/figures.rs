//! The figures behind the series that are written anew for each scrape, since they age or go with their load balancer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering;
use std::time::Instant;

use lbc_aws::Quota;
use lbc_core::diagnostic::Kind;
use lbc_core::model::StackId;
use lbc_core::text::Text;

use super::table::Metrics;
use crate::runtime::lock;

/// A copy of something that the controller reads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cache {
    Watched(Kind),
    /// Which resources of the account belong to which stack.
    Index,
    /// The listeners and rules of the stacks.
    LoadBalancers,
    Targets,
    SecurityGroupRules,
    Certificates,
}

impl Cache {
    fn labels(self) -> [String; 2] {
        let name = match self {
            Self::Watched(kind) => return ["kubernetes".into(), kind.resource()],
            Self::Index => "index",
            Self::LoadBalancers => "load_balancers",
            Self::Targets => "targets",
            Self::SecurityGroupRules => "security_group_rules",
            Self::Certificates => "certificates",
        };
        ["aws".into(), name.into()]
    }
}

pub struct StackFigures {
    /// When its listeners and rules were last read.
    pub read: Option<Instant>,
    pub balancers: Vec<BalancerFigures>,
}

pub struct BalancerFigures {
    pub name: String,
    pub quotas: Vec<QuotaUse>,
    /// The ARNs of those on its listeners.
    pub certificates: Vec<String>,
}

pub struct QuotaUse {
    pub quota: Quota,
    pub used: usize,
    pub limit: Option<usize>,
}

#[derive(Default)]
pub(super) struct Figures {
    stacks: BTreeMap<StackId, StackFigures>,
    /// By ARN, in Unix seconds.
    expiries: BTreeMap<String, i64>,
    reads: BTreeMap<Cache, Instant>,
    /// By the namespace and name of each binding that has targets.
    target_reads: BTreeMap<(Text, Text), Instant>,
}

impl Metrics {
    /// When the cache was last known to be current. `None` if there is nothing for it to hold.
    pub fn set_read(&self, cache: Cache, time: Option<Instant>) {
        let reads = &mut lock(&self.figures).reads;
        match time {
            Some(time) => reads.insert(cache, time),
            None => reads.remove(&cache),
        };
    }

    pub fn set_targets_read(&self, namespace: &str, binding: &str) {
        let key = (namespace.into(), binding.into());
        lock(&self.figures).target_reads.entry(key).and_modify(|time| *time = Instant::now());
    }

    /// The sweep reads no target group that should be empty, so only the others age.
    pub(super) fn set_has_targets(&self, namespace: &str, binding: &str, has_targets: bool) {
        let (reads, key) = (&mut lock(&self.figures).target_reads, (namespace.into(), binding.into()));
        // An observer's passes only pretend to register targets.
        if has_targets && !self.is_observer.load(Ordering::Relaxed) {
            reads.entry(key).or_insert_with(Instant::now);
        } else {
            reads.remove(&key);
        }
    }

    pub fn set_stack(&self, id: &StackId, figures: StackFigures) {
        lock(&self.figures).stacks.insert(id.clone(), figures);
    }

    pub fn forget_stack(&self, id: &StackId) {
        lock(&self.figures).stacks.remove(id);
    }

    /// The ARNs of the certificates on all listeners.
    pub fn served_certificates(&self) -> BTreeSet<String> {
        let figures = lock(&self.figures);
        let balancers = figures.stacks.values().flat_map(|stack| &stack.balancers);
        balancers.flat_map(|balancer| balancer.certificates.iter().cloned()).collect()
    }

    pub fn set_expiries(&self, expiries: BTreeMap<String, i64>) {
        lock(&self.figures).expiries = expiries;
    }

    pub(super) fn write_figures(&self, now: Instant) {
        let Figures { stacks, expiries, reads, target_reads } = &*lock(&self.figures);
        for gauge in [&self.quota_used, &self.quota_limit, &self.certificate_expiry, &self.cache_age] {
            gauge.reset();
        }
        for (id, stack) in stacks {
            let owner = id.to_string();
            for BalancerFigures { name, quotas, certificates } in &stack.balancers {
                for QuotaUse { quota, used, limit } in quotas {
                    let labels = [&owner, name, quota.counts()];
                    self.quota_used.with_label_values(&labels).set(*used as f64);
                    limit.iter().for_each(|limit| self.quota_limit.with_label_values(&labels).set(*limit as f64));
                }
                for (arn, expiry) in certificates.iter().filter_map(|arn| expiries.get_key_value(arn)) {
                    self.certificate_expiry.with_label_values(&[&owner, name, arn]).set(*expiry as f64);
                }
            }
        }
        let of_stacks = stacks.values().filter_map(|stack| stack.read).min().map(|time| (Cache::LoadBalancers, time));
        let of_targets = target_reads.values().min().map(|time| (Cache::Targets, *time));
        let reads = reads.iter().map(|(cache, time)| (*cache, *time));
        for (cache, time) in reads.chain(of_stacks).chain(of_targets) {
            // Two API groups may have a resource of one name.
            let age = self.cache_age.with_label_values(&cache.labels());
            age.set(age.get().max(now.saturating_duration_since(time).as_secs_f64()));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_load_balancers_are_as_old_as_the_one_that_was_read_longest_ago() {
        let (metrics, start) = (Metrics::new(), Instant::now());
        let age = || {
            metrics.write_figures(start + Duration::from_secs(100));
            metrics.cache_age.with_label_values(&Cache::LoadBalancers.labels()).get()
        };
        for (group, seconds) in [("stuck", 0), ("swept", 90)] {
            let figures = StackFigures { read: Some(start + Duration::from_secs(seconds)), balancers: Vec::new() };
            metrics.set_stack(&StackId::of_group(group), figures);
        }
        assert_eq!(age(), 100.0);
        metrics.forget_stack(&StackId::of_group("stuck"));
        assert_eq!(age(), 10.0);
    }
}
