//! Reads a load balancer that somebody else owns. The index of the account does not have it, since its tags name no
//! stack of this cluster.

use std::collections::BTreeSet;
use std::time::Duration;

use lbc_aws::Aws;
use lbc_core::model::StackId;
use lbc_core::plan::{Detail, Observed, ObservedBalancer, Read, StackState};

use super::inventory::read_listeners;

/// Its owner may replace a listener at any time, and the stack's rules go with that.
pub(super) const POLL: Duration = Duration::from_secs(60);

pub(super) struct Reread<'a> {
    pub aws: &'a Aws,
    pub id: &'a StackId,
    pub cluster: &'a str,
    pub known: &'a StackState,
}

impl Reread<'_> {
    /// Adds the load balancer to what the stack owns. Unless the read `is_thorough`, the tags of rules and listeners
    /// are read only where they are new and may be the stack's.
    pub(super) async fn beside(self, mut observed: Observed, is_thorough: bool) -> Result<Observed, lbc_aws::Error> {
        observed.balancers.clear();
        observed.details.certificates.clear();
        observed.details.deleted.clear();
        observed.tags.retain(|arn, _| arn.contains(":targetgroup/"));
        let Some(balancer) = self.aws.load_balancer_named(self.id.name()).await? else { return Ok(observed) };
        let arn = [balancer.arn.clone()];
        let (listeners, tags) = tokio::try_join!(read_listeners(self.aws, &balancer), self.aws.describe_tags(&arn))?;
        observed.learn(Detail::Tags(tags));
        let live = ObservedBalancer { is_borrowed: true, listeners, ..ObservedBalancer::new(balancer) };

        let share = observed.loans(&live).share_of(self.cluster).unwrap_or_default();
        let mut unclear = Vec::new();
        for (arn, number) in may_be_own(&live) {
            // The tags of a new rule can lag, so having none proves nothing.
            match self.known.observed.tags.get(arn).filter(|tags| !is_thorough && !tags.is_empty()) {
                Some(tags) => observed.tags.extend([(arn.clone(), tags.clone())]),
                None if is_thorough || share.contains(number) => unclear.push(arn.clone()),
                None => {}
            }
        }
        observed.learn(Detail::Tags(self.aws.describe_tags(&unclear).await?));

        let of_rules = live.listeners.iter().map(|one| Read::Rules(one.listener.arn.clone()));
        observed.details.fresh = of_rules.chain([Read::Owners(arn.into())]).collect::<BTreeSet<_>>();
        observed.balancers.push(live);
        Ok(observed)
    }
}

/// The rules of an ALB with their priorities, or the listeners of an NLB with their ports.
fn may_be_own(live: &ObservedBalancer) -> Vec<(&String, u32)> {
    if live.has_foreign_listeners() {
        live.listeners.iter().flat_map(|one| &one.rules).map(|rule| (&rule.arn, rule.priority)).collect()
    } else {
        live.listeners.iter().map(|one| (&one.listener.arn, one.listener.spec.port.into())).collect()
    }
}
