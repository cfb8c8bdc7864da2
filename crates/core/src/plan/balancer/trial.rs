//! A load balancer that must give up its name or addresses is gone before AWS can refuse its successor. So the successor
//! is first built under another name, and never published. The old one goes only when that trial has passed.

use std::collections::BTreeSet;

use lbc_aws_types::BalancerSpec;
use sha2::{Digest, Sha256};

use crate::model::Balancer;
use crate::plan::round::Round;
use crate::plan::state::exposure::exclusive_needs;
use crate::plan::{Need, ObservedBalancer, retire};

const NAME_PREFIX: &str = "aws-lbc-trial-";
const NAME_DIGITS: usize = 16;

impl ObservedBalancer {
    pub(crate) fn is_trial(&self) -> bool {
        !self.is_borrowed && is_trial(&self.balancer.spec)
    }
}

pub(crate) fn is_trial(spec: &BalancerSpec) -> bool {
    let is_a_digest = |rest: &str| rest.len() == NAME_DIGITS && rest.chars().all(|one| one.is_ascii_hexdigit());
    spec.name.strip_prefix(NAME_PREFIX).is_some_and(is_a_digest)
}

/// Whether a load balancer that serves the members now has the name or an address that this one needs.
pub(crate) fn is_needed(round: &Round<'_>, wanted: &Balancer) -> bool {
    let needs: BTreeSet<Need> = exclusive_needs(&wanted.spec);
    let has_the_name = |live: &ObservedBalancer| live.balancer.spec.name.eq_ignore_ascii_case(&wanted.spec.name);
    let has_a_namesake = wanted.named_by_user && round.observed.balancers.iter().any(has_the_name);
    has_a_namesake || round.context.former.values().any(|former| former.holds_any(&needs))
}

/// Whether it is a trial that is only interrupted, as by a member that AWS has refused, and that the next retry would
/// build again. Nothing updates it meanwhile, so an edit ends it.
pub(crate) fn is_suspended(round: &Round<'_>, live: &ObservedBalancer) -> bool {
    let role = round.observed.role_of(&round.stack.id, live);
    let is_in_its_place = |paired: &&ObservedBalancer| paired.balancer.spec.scheme != live.balancer.spec.scheme;
    let will_resume = |wanted: &Balancer| {
        wanted.resource == role
            && wanted.spec.scheme == live.balancer.spec.scheme
            && is_needed(round, wanted)
            && retire::rival_for_target_groups(round, wanted).is_none()
    };
    live.is_trial()
        && !round.run_kind.edited
        && round.pairs.balancers.get(role).is_some_and(is_in_its_place)
        && round.stack.balancers.iter().any(will_resume)
}

/// The same load balancer, less what only one can have, and what would cost money or keep it from being deleted.
pub(crate) fn of(round: &Round<'_>, wanted: &Balancer) -> Balancer {
    let identity = format!("{}/{}/{}", round.plan_settings.cluster, round.stack.id, wanted.spec.name);
    let mut trial = wanted.clone();
    trial.spec.name = format!("{NAME_PREFIX}{:.NAME_DIGITS$}", hex::encode(Sha256::digest(identity)));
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
