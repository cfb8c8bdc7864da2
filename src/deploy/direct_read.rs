//! One stack's resources without the index, found from the target groups that its bindings name.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use lbc_aws::{Aws, LoadBalancer, TagFilters, Tags};
use lbc_core::model::{CLUSTER_TAG, SHARED_SECURITY_GROUP_TAG, StackId};
use lbc_core::plan::{Detail, Observed, ObservedBalancer};

pub(super) struct DirectRead<'a> {
    pub aws: &'a Aws,
    pub vpc_id: &'a str,
    pub cluster: &'a str,
    pub id: &'a StackId,
}

impl DirectRead<'_> {
    /// These target groups, their load balancers without listeners, and the security groups. `None` if one is gone or
    /// has changed hands, which only the index can explain.
    pub async fn resources(&self, group_arns: &[String]) -> Result<Option<Observed>, lbc_aws::Error> {
        let Self { aws, vpc_id, .. } = *self;
        let (target_groups, group_tags, mut security_groups, shared) = tokio::try_join!(
            aws.target_groups_by_arn(group_arns),
            aws.describe_tags(group_arns),
            aws.security_groups_tagged(vpc_id, &self.stack_filter()),
            aws.security_groups_tagged(vpc_id, &self.shared_filter()),
        )?;
        let Some(target_groups) = target_groups.filter(|_| self.owns(group_arns, &group_tags)) else { return Ok(None) };
        security_groups.retain(|group| self.is_named_by(&group.tags));

        let balancer_arns: BTreeSet<&String> = target_groups.iter().flat_map(|group| &group.balancer_arns).collect();
        let balancer_arns: Vec<String> = balancer_arns.into_iter().cloned().collect();
        let (balancers, balancer_tags) = tokio::try_join!(
            try_join_all(balancer_arns.iter().map(|arn| aws.load_balancer(arn))),
            aws.describe_tags(&balancer_arns),
        )?;
        let in_vpc = |found: Option<LoadBalancer>| found.filter(|one| one.vpc_id == vpc_id).map(ObservedBalancer::new);
        let balancers: Option<Vec<_>> = balancers.into_iter().map(in_vpc).collect();
        let Some(balancers) = balancers.filter(|_| self.owns(&balancer_arns, &balancer_tags)) else { return Ok(None) };

        let shared_security_group = shared.into_iter().next();
        let mut observed =
            Observed { security_groups, shared_security_group, balancers, target_groups, ..Observed::default() };
        observed.learn(Detail::Tags(group_tags));
        observed.learn(Detail::Tags(balancer_tags));
        Ok(Some(observed))
    }

    fn is_named_by(&self, tags: &Tags) -> bool {
        StackId::from_tags(tags, self.cluster).as_ref() == Some(self.id)
    }

    fn owns(&self, arns: &[String], tags: &BTreeMap<String, Tags>) -> bool {
        arns.iter().all(|arn| tags.get(arn).is_some_and(|tags| self.is_named_by(tags)))
    }

    /// Without the cluster, for which there are two keys.
    fn stack_filter(&self) -> TagFilters {
        let mut tags = self.id.tracking_tags(self.cluster, "");
        tags.retain(|key, _| key != CLUSTER_TAG && *key != self.id.resource_tag());
        tags.into_iter().map(|(key, value)| (key, vec![value])).collect()
    }

    fn shared_filter(&self) -> TagFilters {
        let tags = [(CLUSTER_TAG, self.cluster), SHARED_SECURITY_GROUP_TAG];
        tags.into_iter().map(|(key, value)| (key.into(), vec![value.into()])).collect()
    }
}
