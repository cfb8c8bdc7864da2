//! Which load balancers, target groups and security groups belong to which stack, read in bulk.
//!
//! ELB cannot filter by tag, so ownership costs a call per twenty resources. It does not change, and is read once.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use lbc_aws::{Aws, LoadBalancer, SecurityGroup, Tags, TargetGroup};

use super::Deployer;
use crate::model::{CLUSTER_TAG, SHARED_GROUP_TAG, StackId};
use crate::settings::Gate;

pub(super) type IndexCell = tokio::sync::Mutex<Option<Arc<Index>>>;

pub(super) struct Index {
    /// It reflects every write that was answered before this.
    pub started: Instant,
    pub stacks: BTreeMap<StackId, Holdings>,
    pub shared_group: Option<SecurityGroup>,
    /// By ARN; `None` for what is somebody else's. The tags are as first seen.
    owners: BTreeMap<String, Option<(StackId, Arc<Tags>)>>,
}

#[derive(Clone, Default)]
pub(super) struct Holdings {
    pub security_groups: Vec<SecurityGroup>,
    pub balancers: Vec<LoadBalancer>,
    pub groups: Vec<TargetGroup>,
}

impl Index {
    pub(super) fn first_tags(&self, arn: &str) -> Option<&Arc<Tags>> {
        self.owners.get(arn)?.as_ref().map(|(_, tags)| tags)
    }
}

impl Deployer {
    /// An index that was started at `since` or later. Callers that wait together share one read.
    pub(super) async fn index(&self, aws: &Aws, since: Option<Instant>) -> Result<Arc<Index>, lbc_aws::Error> {
        let mut cell = self.index.lock().await;
        if let Some(index) = cell.as_ref().filter(|index| Some(index.started) >= since) {
            return Ok(index.clone());
        }
        let index = Arc::new(self.read_index(aws, cell.as_deref()).await?);
        self.shared_group.lock().await.observe(&index, cell.is_none());
        Ok(cell.insert(index).clone())
    }

    async fn read_index(&self, aws: &Aws, previous: Option<&Index>) -> Result<Index, lbc_aws::Error> {
        let (started, cluster) = (Instant::now(), &self.policy.cluster);
        let (mut balancers, mut groups, security_groups) =
            tokio::try_join!(aws.load_balancers(), aws.target_groups(), aws.security_groups(&self.vpc_id))?;
        balancers.retain(|balancer| balancer.vpc_id == self.vpc_id);
        groups.retain(|group| group.vpc_id.as_ref() == Some(&self.vpc_id));

        let (mut owners, mut unknown) = (BTreeMap::new(), Vec::new());
        let of_balancers = balancers.iter().map(|balancer| (&balancer.arn, true));
        for (arn, may_be_ours) in
            of_balancers.chain(groups.iter().map(|one| (&one.arn, one.spec.name.starts_with("k8s-"))))
        {
            match previous.and_then(|index| index.owners.get(arn)) {
                Some(owner) => drop(owners.insert(arn.clone(), owner.clone())),
                None => unknown.push((arn.clone(), may_be_ours)),
            }
        }
        let mut tags = self.read_ownership(aws, unknown.iter().map(|(arn, _)| arn.clone()).collect()).await?;
        for (arn, may_be_ours) in unknown {
            let tags = tags.remove(&arn).unwrap_or_default();
            // The tags of a new resource can lag, so having none proves nothing.
            if !(tags.is_empty() && may_be_ours) {
                owners.insert(arn, StackId::from_tags(&tags, cluster).map(|id| (id, tags.into())));
            }
        }

        let mut stacks = BTreeMap::<StackId, Holdings>::new();
        let owner = |arn: &str| owners.get(arn)?.as_ref().map(|(id, _)| id.clone());
        for (id, balancer) in balancers.into_iter().filter_map(|one| Some((owner(&one.arn)?, one))) {
            stacks.entry(id).or_default().balancers.push(balancer);
        }
        for (id, group) in groups.into_iter().filter_map(|one| Some((owner(&one.arn)?, one))) {
            stacks.entry(id).or_default().groups.push(group);
        }
        let mut shared_group = None;
        for group in security_groups {
            let has = |key, value: &str| group.tags.get(key).is_some_and(|found| found == value);
            if has(CLUSTER_TAG, cluster) && has(SHARED_GROUP_TAG.0, SHARED_GROUP_TAG.1) {
                shared_group = Some(group);
            } else if let Some(id) = StackId::from_tags(&group.tags, cluster) {
                stacks.entry(id).or_default().security_groups.push(group);
            }
        }
        Ok(Index { started, stacks, shared_group, owners })
    }

    async fn read_ownership(&self, aws: &Aws, mut arns: Vec<String>) -> Result<BTreeMap<String, Tags>, lbc_aws::Error> {
        /// Up to this many, asking ELB is as cheap as asking the tagging API.
        const FEW: usize = 100;
        if !self.settings.gates.on(Gate::EnableRGTAPI) || arns.len() <= FEW {
            return aws.describe_tags(&arns).await;
        }
        let any_value = BTreeMap::new();
        let mut tags = aws.tagged_resources(&["elasticloadbalancing:targetgroup"], &any_value).await?;
        // The tagging API lags, so ELB has the last word on whatever may be ours.
        arns.retain(|arn| !tags.contains_key(arn) && (arn.contains(":loadbalancer/") || arn.contains("/k8s-")));
        tags.extend(aws.describe_tags(&arns).await?);
        Ok(tags)
    }
}
