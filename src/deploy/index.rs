//! Which load balancers, target groups and security groups belong to which stack, read in bulk.
//!
//! ELB cannot filter by tag, so ownership costs a call per twenty resources. It is read once, and again when
//! a sweep, a deletion or a stack without a load balancer finds that something has changed hands.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use lbc_aws::{Aws, LoadBalancer, SecurityGroup, Tags, TargetGroup};
use lbc_core::model::{CLUSTER_TAG, SHARED_SECURITY_GROUP_TAG, StackId};
use lbc_core::settings::{Gate, Settings};

use super::SharedSecurityGroup;
use crate::runtime::lock;

/// Keeps the latest [`Index`], and reads a new one when that will not do.
pub struct AccountIndex {
    /// Every stack may be waiting for the index, so it is never read in the background lane.
    aws: Aws,
    vpc_id: String,
    cluster: String,
    sync_period: Duration,
    uses_tagging_api: bool,
    shared_security_group: Arc<SharedSecurityGroup>,
    latest: tokio::sync::Mutex<Option<Arc<Index>>>,
    /// Something has changed hands, so the next index reads all tags again.
    owners_doubted: AtomicBool,
    /// When the tags of all load balancers were last compared with the index. It is held across those calls.
    compared: tokio::sync::Mutex<Option<Instant>>,
    /// Never held across a call, so that no pass waits for an index that it does not need.
    transfers: Mutex<Transfers>,
}

/// The load balancers that change hands.
#[derive(Default)]
struct Transfers {
    latest: Option<Arc<Index>>,
    /// The stacks of those that this process has created and no index has seen yet, by ARN.
    created: BTreeMap<String, StackId>,
    /// The stacks that have gained or lost one, and have not been read since.
    unread: BTreeSet<StackId>,
    /// Those of them that have not been queued for that.
    unqueued: BTreeSet<StackId>,
    /// For a dry run: tags in the place of those in AWS, by ARN.
    assumed_tags: BTreeMap<String, Tags>,
}

impl Transfers {
    fn stack_of(&self, arn: &str) -> Option<&StackId> {
        let indexed = self.latest.as_ref().and_then(|index| index.owners.get(arn));
        indexed.map_or(self.created.get(arn), ResourceOwner::stack)
    }

    /// The stacks that lose and gain a load balancer, if this is its owner now. Tags that are missing give it to nobody.
    fn parties(&self, arn: &str, owner: &ResourceOwner) -> Vec<StackId> {
        let before = self.stack_of(arn);
        let is_transferred = before != owner.stack() && !matches!(owner, ResourceOwner::Nobody);
        before.into_iter().chain(owner.stack()).filter(|_| is_transferred).cloned().collect()
    }

    fn follow(&mut self, index: &Arc<Index>) {
        let balancers = index.owners.iter().filter(|(arn, _)| arn.contains(":loadbalancer/") && self.latest.is_some());
        let parties: Vec<StackId> = balancers.flat_map(|(arn, owner)| self.parties(arn, owner)).collect();
        self.unread.extend(parties.iter().cloned());
        self.unqueued.extend(parties);
        self.created.retain(|arn, _| !index.owners.contains_key(arn));
        self.latest = Some(index.clone());
    }
}

pub(super) struct Index {
    /// It reflects every write that was answered before this.
    pub started: Instant,
    pub stacks: BTreeMap<StackId, OwnedResources>,
    pub shared_security_group: Option<SecurityGroup>,
    /// By ARN.
    owners: BTreeMap<String, ResourceOwner>,
    /// When the tags of the load balancers that are not ours were read.
    others_read: Instant,
    /// By DNS name, in lower case.
    foreign: BTreeMap<String, ForeignBalancer>,
}

#[derive(Clone)]
enum ResourceOwner {
    /// With the tags as first seen.
    Ours(StackId, Arc<Tags>),
    Cluster(String),
    Nobody,
}

impl ResourceOwner {
    fn stack(&self) -> Option<&StackId> {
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
pub(super) struct OwnedResources {
    pub security_groups: Vec<SecurityGroup>,
    pub balancers: Vec<LoadBalancer>,
    pub groups: Vec<TargetGroup>,
}

impl Index {
    pub(super) fn first_tags(&self, arn: &str) -> Option<&Arc<Tags>> {
        if let ResourceOwner::Ours(_, tags) = self.owners.get(arn)? { Some(tags) } else { None }
    }
}

impl AccountIndex {
    pub(super) fn new(
        aws: &Aws,
        vpc_id: &str,
        settings: &Settings,
        shared_security_group: Arc<SharedSecurityGroup>,
    ) -> Self {
        Self {
            aws: aws.clone(),
            vpc_id: vpc_id.into(),
            cluster: settings.cluster_name.clone(),
            sync_period: settings.sync_period,
            uses_tagging_api: settings.gates.on(Gate::EnableRGTAPI),
            shared_security_group,
            latest: Default::default(),
            owners_doubted: AtomicBool::new(false),
            compared: Default::default(),
            transfers: Mutex::default(),
        }
    }

    /// An index that was started at `since` or later. Callers that wait together share one read.
    pub(super) async fn get(&self, since: Option<Instant>) -> Result<Arc<Index>, lbc_aws::Error> {
        let mut latest = self.latest.lock().await;
        let doubted = self.owners_doubted.swap(false, Ordering::Relaxed);
        if let Some(index) = latest.as_ref().filter(|index| !doubted && Some(index.started) >= since) {
            return Ok(index.clone());
        }
        let read = self.read(latest.as_deref().filter(|_| !doubted)).await;
        if read.is_err() && doubted {
            self.doubt_owners();
        }
        let index = Arc::new(read?);
        self.shared_security_group.observe(&index, latest.is_none()).await;
        lock(&self.transfers).follow(&index);
        Ok(latest.insert(index).clone())
    }

    pub(super) fn doubt_owners(&self) {
        self.owners_doubted.store(true, Ordering::Relaxed);
    }

    /// Finds the load balancers that were retagged before `since`. Callers that wait together share one read.
    pub async fn find_transfers(&self, since: Instant) -> Result<(), lbc_aws::Error> {
        let mut compared = self.compared.lock().await;
        if *compared >= Some(since) {
            return Ok(());
        }
        let started = Instant::now();
        let mut balancers = self.aws.load_balancers().await?;
        balancers.retain(|balancer| balancer.vpc_id == self.vpc_id);
        let owners = self.owners(&balancers, &[], BTreeMap::new()).await?;
        if owners.iter().any(|(arn, owner)| !lock(&self.transfers).parties(arn, owner).is_empty()) {
            self.doubt_owners();
            self.get(Some(started)).await?;
        }
        *compared = Some(started);
        Ok(())
    }

    pub(super) fn note_creation(&self, balancer_arn: &str, id: &StackId) {
        lock(&self.transfers).created.insert(balancer_arn.into(), id.clone());
    }

    /// Has the stack's next pass read which resources are its own.
    pub fn ask_to_reread(&self, id: &StackId) {
        lock(&self.transfers).unread.insert(id.clone());
    }

    pub fn is_due_for_reread(&self, id: &StackId) -> bool {
        lock(&self.transfers).unread.contains(id)
    }

    pub(super) fn take_reread(&self, id: &StackId) -> bool {
        lock(&self.transfers).unread.remove(id)
    }

    /// The stacks that need a pass because they have gained or lost a load balancer.
    pub fn take_transfer_parties(&self) -> BTreeSet<StackId> {
        std::mem::take(&mut lock(&self.transfers).unqueued)
    }

    /// Lets a dry run see a load balancer as if it had these tags. No index may have been read yet.
    pub fn assume_tags(&self, balancer_arn: &str, tags: Tags) {
        lock(&self.transfers).assumed_tags.insert(balancer_arn.into(), tags);
    }

    /// The load balancer that has one of these DNS names, with its stack, as of the last index.
    pub fn balancer_of_this_cluster(&self, dns_names: &[String]) -> Option<(StackId, LoadBalancer)> {
        let index = lock(&self.transfers).latest.clone()?;
        let mut all = index.stacks.iter().flat_map(|(id, owned)| owned.balancers.iter().map(move |one| (id, one)));
        let (id, balancer) =
            all.find(|(_, one)| dns_names.iter().any(|name| name.eq_ignore_ascii_case(&one.dns_name)))?;
        Some((id.clone(), balancer.clone()))
    }

    /// The load balancer of another cluster that has one of these DNS names, as of the last index.
    pub async fn foreign_balancer(&self, dns_names: &[String]) -> Option<ForeignBalancer> {
        let index = self.latest.lock().await.clone()?;
        dns_names.iter().find_map(|name| index.foreign.get(&name.to_lowercase())).cloned()
    }

    async fn read(&self, previous: Option<&Index>) -> Result<Index, lbc_aws::Error> {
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
        tags.extend(lock(&self.transfers).assumed_tags.clone());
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
