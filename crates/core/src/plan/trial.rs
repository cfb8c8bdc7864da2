//! A load balancer that must give up its name or addresses is gone before AWS can refuse its successor. So the successor
//! is first built under another name, and never published. The old one goes only when that trial has passed.

use std::collections::BTreeSet;

use lbc_aws_types::BalancerSpec;
use sha2::{Digest, Sha256};

use super::exposure::exclusive_needs;
use super::planner::Planner;
use super::{Need, ObservedBalancer};
use crate::model::Balancer;

const NAME_PREFIX: &str = "aws-lbc-trial-";

impl ObservedBalancer {
    pub(super) fn is_trial(&self) -> bool {
        is_trial(&self.balancer.spec)
    }
}

pub(super) fn is_trial(spec: &BalancerSpec) -> bool {
    spec.name.starts_with(NAME_PREFIX)
}

impl Planner<'_> {
    /// Whether a load balancer that serves the members now has the name or an address that this one needs.
    pub(super) fn needs_trial(&self, wanted: &Balancer) -> bool {
        let needs: BTreeSet<Need> = exclusive_needs(&wanted.spec);
        let has_the_name = |live: &ObservedBalancer| live.balancer.spec.name.eq_ignore_ascii_case(&wanted.spec.name);
        let has_a_namesake = wanted.named_by_user && self.observed.balancers.iter().any(has_the_name);
        has_a_namesake || self.context.former.values().any(|former| former.holds_any(&needs))
    }

    /// The same load balancer, less what only one can have, and what would cost money or keep it from being deleted.
    pub(super) fn trial_of(&self, wanted: &Balancer) -> Balancer {
        let identity = format!("{}/{}/{}", self.plan_settings.cluster, self.stack.id, wanted.spec.name);
        let mut trial = wanted.clone();
        trial.spec.name = format!("{NAME_PREFIX}{:.16}", hex::encode(Sha256::digest(identity)));
        trial.named_by_user = false;
        for subnet in &mut trial.spec.subnets {
            subnet.allocation_id = None;
            subnet.private_ipv4 = None;
            subnet.ipv6 = None;
        }
        trial.attributes.remove(Balancer::DELETION_PROTECTION);
        trial.addons.shield = None;
        trial.addons.capacity = None;
        trial
    }
}
