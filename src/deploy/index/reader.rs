//! The bulk read. ELB cannot filter by tag, so ownership costs a call per twenty resources.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use lbc_aws::{Aws, Lane, LoadBalancer, SecurityGroup, Tags, TargetGroup};
use lbc_core::model::{CLUSTER_TAG, SHARED_SECURITY_GROUP_TAG, StackId};
use lbc_core::settings::{Gate, Settings};

use crate::runtime::lock;

pub struct Index {
    /// It reflects every write that was answered before this.
    pub started: Instant,
    pub stacks: BTreeMap<StackId, OwnedResources>,
    pub shared_security_group: Option<SecurityGroup>,
    /// By ARN.
    pub(super) owners: BTreeMap<String, ResourceOwner>,
    /// When the tags of the load balancers that are not ours were read.
    others_read: Instant,
    /// By DNS name, in lower case.
    pub(super) foreign: BTreeMap<String, ForeignBalancer>,
}

#[derive(Clone)]
pub(super) enum ResourceOwner {
    /// With the tags as first seen.
    Ours(StackId, Arc<Tags>),
    Cluster(String),
    Nobody,
}

impl ResourceOwner {
    pub fn stack(&self) -> Option<&StackId> {
        if let Self::Ours(id, _) = self { Some(id) } else { None }
    }
}

/// A load balancer that is tagged for another cluster.
#[derive(Clone)]
pub struct ForeignBalancer {
    pub name: String,
    pub cluster: String,
}

#[derive(Clone, Default)]
pub struct OwnedResources {
    pub security_groups: Vec<SecurityGroup>,
    pub balancers: Vec<LoadBalancer>,
    pub groups: Vec<TargetGroup>,
}

impl Index {
    /// Knows only which resources are not this cluster's.
    pub(super) fn of_others(&self) -> Self {
        let mut owners = self.owners.clone();
        owners.retain(|_, owner| owner.stack().is_none());
        let Self { started, others_read, .. } = *self;
        Self {
            started,
            stacks: BTreeMap::new(),
            shared_security_group: None,
            owners,
            others_read,
            foreign: BTreeMap::new(),
        }
    }

    pub fn first_tags(&self, arn: &str) -> Option<&Arc<Tags>> {
        if let ResourceOwner::Ours(_, tags) = self.owners.get(arn)? { Some(tags) } else { None }
    }
}

pub(super) struct IndexReader {
    aws: Aws,
    vpc_id: String,
    cluster: String,
    sync_period: Duration,
    uses_tagging_api: bool,
    /// For a dry run: tags in the place of those in AWS, by ARN.
    assumed_tags: Mutex<BTreeMap<String, Tags>>,
}

impl IndexReader {
    pub fn new(aws: &Aws, vpc_id: &str, settings: &Settings) -> Self {
        Self {
            aws: aws.lane(Lane::Index),
            vpc_id: vpc_id.into(),
            cluster: settings.cluster_name.clone(),
            sync_period: settings.sync_period,
            uses_tagging_api: settings.gates.on(Gate::EnableRGTAPI),
            assumed_tags: Mutex::default(),
        }
    }

    pub fn assume_tags(&self, balancer_arn: &str, tags: Tags) {
        lock(&self.assumed_tags).insert(balancer_arn.into(), tags);
    }

    /// By ARN.
    pub async fn owners_of_balancers(&self) -> Result<BTreeMap<String, ResourceOwner>, lbc_aws::Error> {
        let mut balancers = self.aws.load_balancers().await?;
        balancers.retain(|balancer| balancer.vpc_id == self.vpc_id);
        self.owners(&balancers, &[], BTreeMap::new()).await
    }

    /// The tags that `previous` knows are not read again.
    pub async fn read(&self, previous: Option<&Index>) -> Result<Index, lbc_aws::Error> {
        let started = Instant::now();
        let aws = &self.aws;
        let cluster = &self.cluster;
        let (mut balancers, mut groups, mut security_groups) =
            tokio::try_join!(aws.load_balancers(), aws.target_groups(), aws.security_groups(&self.vpc_id))?;
        balancers.retain(|balancer| balancer.vpc_id == self.vpc_id);
        groups.retain(|group| group.vpc_id.as_ref() == Some(&self.vpc_id));

        let others_read = previous.map(|index| index.others_read);
        let others_read = others_read.filter(|read| read.elapsed() < self.sync_period).unwrap_or(started);
        let mut known = previous.map(|index| index.owners.clone()).unwrap_or_default();
        let is_ours = |owner: &ResourceOwner| matches!(owner, ResourceOwner::Ours(..));
        // A load balancer may have been given to this cluster, and then so have its target groups.
        let due = |arn: &String, owner: &mut ResourceOwner| {
            others_read == started && !is_ours(owner) && arn.contains(":loadbalancer/")
        };
        let others: Vec<String> = known.extract_if(.., due).map(|(arn, _)| arn).collect();
        let mut owners = self.owners(&balancers, &groups, known).await?;
        if others.iter().any(|arn| owners.get(arn).is_some_and(is_ours)) {
            owners.retain(|_, owner| is_ours(owner));
            owners = self.owners(&balancers, &groups, owners).await?;
        }

        // What another cluster's load balancer uses went with it, whatever its own tags say.
        let is_a_borrowers =
            |arn: &String| matches!(owners.get(arn), Some(ResourceOwner::Ours(id, _)) if id.is_borrowed());
        let mut foreign = BTreeMap::new();
        for balancer in &balancers {
            let Some(ResourceOwner::Cluster(cluster)) = owners.get(&balancer.arn) else { continue };
            groups.retain(|group| !group.balancer_arns.contains(&balancer.arn) || is_a_borrowers(&group.arn));
            let is_shared = |group: &SecurityGroup| group.tags.contains_key(SHARED_SECURITY_GROUP_TAG.0);
            security_groups.retain(|group| is_shared(group) || !balancer.security_groups.contains(&group.id));
            let named = ForeignBalancer { name: balancer.spec.name.clone(), cluster: cluster.clone() };
            foreign.insert(balancer.dns_name.to_lowercase(), named);
        }

        let mut stacks = BTreeMap::<StackId, OwnedResources>::new();
        let owner = |arn: &str| if let ResourceOwner::Ours(id, _) = owners.get(arn)? { Some(id.clone()) } else { None };
        for (id, balancer) in balancers.into_iter().filter_map(|one| Some((owner(&one.arn)?, one))) {
            stacks.entry(id).or_default().balancers.push(balancer);
        }
        for (id, group) in groups.into_iter().filter_map(|one| Some((owner(&one.arn)?, one))) {
            stacks.entry(id).or_default().groups.push(group);
        }
        let mut shared_security_group = None;
        for group in security_groups {
            let has = |key, value: &str| group.tags.get(key).is_some_and(|found| found == value);
            if has(CLUSTER_TAG, cluster) && has(SHARED_SECURITY_GROUP_TAG.0, SHARED_SECURITY_GROUP_TAG.1) {
                shared_security_group = Some(group);
            } else if let Some(id) = StackId::from_tags(&group.tags, cluster) {
                stacks.entry(id).or_default().security_groups.push(group);
            }
        }
        Ok(Index { started, stacks, shared_security_group, owners, others_read, foreign })
    }

    /// Reads the tags of those that are not `known`.
    async fn owners(
        &self,
        balancers: &[LoadBalancer],
        groups: &[TargetGroup],
        mut known: BTreeMap<String, ResourceOwner>,
    ) -> Result<BTreeMap<String, ResourceOwner>, lbc_aws::Error> {
        let mut owners = BTreeMap::new();
        let mut unknown = Vec::new();
        let of_balancers = balancers.iter().map(|balancer| (&balancer.arn, true));
        for (arn, may_be_ours) in
            of_balancers.chain(groups.iter().map(|one| (&one.arn, one.spec.name.starts_with("k8s-"))))
        {
            match known.remove(arn) {
                Some(owner) => {
                    owners.insert(arn.clone(), owner);
                }
                None => unknown.push((arn.clone(), may_be_ours)),
            }
        }
        let mut tags = self.read_ownership(unknown.iter().map(|(arn, _)| arn.clone()).collect()).await?;
        tags.extend(lock(&self.assumed_tags).clone());
        for (arn, may_be_ours) in unknown {
            let tags = tags.remove(&arn).unwrap_or_default();
            let owner = match (StackId::from_tags(&tags, &self.cluster), StackId::cluster_of(&tags)) {
                // The tags of a new resource can lag, so having none proves nothing.
                _ if tags.is_empty() && may_be_ours => continue,
                (Some(id), _) => ResourceOwner::Ours(id, tags.into()),
                (None, Some(cluster)) if *cluster != self.cluster => ResourceOwner::Cluster(cluster.clone()),
                (None, _) => ResourceOwner::Nobody,
            };
            owners.insert(arn, owner);
        }
        Ok(owners)
    }

    async fn read_ownership(&self, mut arns: Vec<String>) -> Result<BTreeMap<String, Tags>, lbc_aws::Error> {
        /// Up to this many, asking ELB is as cheap as asking the tagging API.
        const FEW: usize = 100;
        let aws = &self.aws;
        if !self.uses_tagging_api || arns.len() <= FEW {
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
