//! The quotas that the members of a load balancer share: what is known of them, and who fits.
//!
//! Upstream's IAM policy does not allow reading an account's quotas. So the default is assumed, the members that would
//! exceed it wait, and a [probe] finds out whether AWS takes more.

pub(super) mod admission;
pub(super) mod probe;
mod usage;

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use lbc_aws_types::Quota;

use super::{Observed, ObservedBalancer};

/// How long AWS's refusal is believed, if the load balancer is full.
const REFUSAL_LIFETIME: Duration = Duration::from_secs(300);
/// A probe has to fill each free place, so it is made less often the more there are.
const LIFETIME_PER_FREE_PLACE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Belief {
    /// The default, or what AWS refused to exceed some time ago.
    Assumed(usize),
    /// AWS has refused to exceed it, at this time.
    Confirmed(usize, SystemTime),
    /// A command has read it from the account, or was told it.
    Known(usize),
    Unknown,
}

/// The quotas of one ALB in an account. One that is not here has its default.
pub type AccountQuotas = BTreeMap<Quota, usize>;

/// What is believed of each quota.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Quotas(BTreeMap<Quota, Belief>);

impl Quotas {
    fn limit(&self, quota: Quota) -> Belief {
        self.0.get(&quota).copied().unwrap_or(Belief::Assumed(quota.default_limit()))
    }

    /// The limit that members are admitted up to.
    pub fn believed(&self, quota: Quota) -> Option<usize> {
        match self.limit(quota) {
            Belief::Assumed(limit) | Belief::Confirmed(limit, _) | Belief::Known(limit) => Some(limit),
            Belief::Unknown => None,
        }
    }

    /// How many more rules a load balancer is believed to take.
    pub fn spare_rules(&self, live: Option<&ObservedBalancer>) -> usize {
        let count = live.map_or(0, ObservedBalancer::rule_count);
        self.believed(Quota::Rules).map_or(usize::MAX, |limit| limit.saturating_sub(count))
    }

    /// The limit, if it needs no probe.
    pub fn confirmed(&self, quota: Quota) -> Option<usize> {
        match self.limit(quota) {
            Belief::Confirmed(limit, _) | Belief::Known(limit) => Some(limit),
            Belief::Assumed(limit) if !quota.can_be_raised() => Some(limit),
            Belief::Assumed(_) | Belief::Unknown => None,
        }
    }

    /// AWS has refused one more than this load balancer has.
    pub fn confirm(&mut self, quota: Quota, full: &ObservedBalancer, observed: &Observed, now: SystemTime) {
        self.0.insert(quota, Belief::Confirmed(usage::count(quota, full, observed), now));
    }

    pub fn forget(&mut self, quota: Quota) {
        self.0.insert(quota, Belief::Unknown);
    }

    pub fn know(&mut self, quotas: &AccountQuotas) {
        let limit = |quota: Quota| quotas.get(&quota).copied().unwrap_or(quota.default_limit());
        self.0.extend(Quota::ALL.map(|quota| (quota, Belief::Known(limit(quota)))));
    }

    /// Takes over each belief that rests on more.
    pub fn learn_from(&mut self, other: &Self) {
        let weight = |belief: Belief| match belief {
            Belief::Assumed(limit) => (0, limit),
            Belief::Unknown => (1, 0),
            Belief::Confirmed(..) | Belief::Known(_) => (2, 0),
        };
        for quota in Quota::ALL {
            if weight(other.limit(quota)) > weight(self.limit(quota)) {
                self.0.insert(quota, other.limit(quota));
            }
        }
    }

    /// Turns old refusals into assumptions, since the quota may have been raised.
    pub fn expire(&mut self, observed: &Observed, now: SystemTime) {
        for (quota, limit) in &mut self.0 {
            let Belief::Confirmed(most, at) = *limit else { continue };
            let free = u32::try_from(most.saturating_sub(fullest(*quota, observed))).unwrap_or(u32::MAX);
            if at + REFUSAL_LIFETIME + LIFETIME_PER_FREE_PLACE * free <= now {
                *limit = Belief::Assumed(most);
            }
        }
    }

    /// Forgets each limit that a live load balancer exceeds.
    pub fn drop_disproved(&mut self, observed: &Observed) {
        for quota in Quota::ALL {
            if self.believed(quota).is_some_and(|limit| fullest(quota, observed) > limit) {
                self.forget(quota);
            }
        }
    }
}

impl Observed {
    /// How much of a quota one of its load balancers uses, as far as that has been read.
    pub fn use_of(&self, quota: Quota, live: &ObservedBalancer) -> usize {
        usage::count(quota, live, self)
    }
}

fn fullest(quota: Quota, observed: &Observed) -> usize {
    observed.balancers.iter().map(|live| usage::count(quota, live, observed)).max().unwrap_or(0)
}
