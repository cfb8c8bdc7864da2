//! What is known of each stack: read once, kept up to date from our own writes, and read again on any doubt.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::future::try_join_all;
use lbc_aws::{Aws, BalancerKind, ErrorKind, Lane, LoadBalancer};
use lbc_core::binding::{Binding, checkpoint};
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::Kind;
use lbc_core::model::StackId;
use lbc_core::plan::{
    Detail, Details, Failure, Memory, Observed, ObservedBalancer, ObservedBinding, ObservedListener, StackState,
    Staleness,
};
use lbc_core::settings::Settings;

use super::direct_read::DirectRead;
use super::idle_cache::IdleCache;
use super::index::AccountIndex;
use super::memory_store::{MemoryStore, StoredMemory};
use super::read_schedule::{READ_LAG, ReadSchedule};
use super::{SharedSecurityGroup, borrowed};
use crate::runtime::lock;

const STORE_RETRY: Duration = Duration::from_secs(60);

pub struct Inventory {
    aws: Aws,
    vpc_id: String,
    cluster: String,
    sync_period: Duration,
    index: Arc<AccountIndex>,
    memory_store: MemoryStore,
    shared_security_group: Arc<SharedSecurityGroup>,
    /// `None` while a pass has the cache, and after one that panicked.
    stack_caches: Mutex<BTreeMap<StackId, Option<Box<IdleCache>>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    Cached,
    /// Read everything again, to find drift.
    Swept,
}

#[derive(Default)]
pub struct StackCache {
    pub state: StackState,
    pub(super) stored: StoredMemory,
    pub(super) reads: ReadSchedule,
    /// When the load balancer was last read, if it is a borrowed one.
    borrowed_read: Option<Instant>,
    last_read: Option<Instant>,
}

impl StackCache {
    fn after_unknown_writes() -> Self {
        Self { reads: ReadSchedule::after_unknown_writes(Instant::now()), ..Self::default() }
    }

    /// How much longer reads may miss the last change in AWS.
    fn lag_left(&self) -> Option<Duration> {
        READ_LAG.checked_sub(self.state.memory.changed?.elapsed().ok()?)
    }

    /// How soon it needs a pass, even if nothing changes.
    pub fn due_in(&self) -> Option<Duration> {
        let read = self.reads.due_in(Instant::now(), self.lag_left());
        let unstored = self.stored.as_ref().is_some_and(|stored| *stored != self.state.memory);
        read.into_iter().chain(unstored.then_some(STORE_RETRY)).chain(self.poll_due_in()).min()
    }

    /// A read that came too soon after the stack's own writes would miss them.
    fn poll_due_in(&self) -> Option<Duration> {
        let due_in = borrowed::POLL.saturating_sub(self.borrowed_read?.elapsed());
        Some(due_in.max(self.lag_left().unwrap_or_default()))
    }

    /// For a dry run, which takes what it has read for the whole truth.
    pub fn skip_later_reads(&mut self) {
        self.reads = ReadSchedule::default();
    }

    /// When its listeners and rules were last read.
    pub fn last_read(&self) -> Option<Instant> {
        self.last_read
    }

    /// The next read is of everything, as soon as it would show the stack's own writes.
    pub fn ask_for_refresh(&mut self) {
        self.reads.ask_for_refresh(Instant::now());
    }

    pub fn awaits_refresh(&self) -> bool {
        self.reads.awaits_refresh()
    }

    pub fn has_been_read(&self) -> bool {
        self.reads.has_read()
    }

    /// Whether it rests on [`Inventory::load_directly`] alone.
    pub fn is_unconfirmed(&self) -> bool {
        self.reads.is_unconfirmed()
    }

    /// Whether AWS may hold more of the stack than is known.
    pub fn may_lack_something(&self) -> bool {
        self.reads.may_lack_something()
    }
}

impl Inventory {
    pub(super) fn new(
        aws: &Aws,
        vpc_id: &str,
        settings: &Settings,
        index: Arc<AccountIndex>,
        memory_store: MemoryStore,
        shared_security_group: Arc<SharedSecurityGroup>,
    ) -> Self {
        Self {
            aws: aws.clone(),
            vpc_id: vpc_id.into(),
            cluster: settings.cluster_name.clone(),
            sync_period: settings.sync_period,
            index,
            memory_store,
            shared_security_group,
            stack_caches: Mutex::default(),
        }
    }

    /// Takes the stack's cache for one run; the queue sees to it that there is only one.
    pub fn check_out(&self, id: &StackId) -> StackCache {
        match lock(&self.stack_caches).insert(id.clone(), None) {
            Some(idle) => idle.and_then(|idle| idle.unpack()).unwrap_or_else(StackCache::after_unknown_writes),
            None => StackCache::default(),
        }
    }

    pub fn check_in(&self, id: &StackId, cache: StackCache) {
        lock(&self.stack_caches).insert(id.clone(), IdleCache::pack(cache));
    }

    /// For a stack whose resources stay without an object. Whoever takes them up reads them afresh.
    pub fn abandon(&self, id: &StackId) {
        self.check_in(id, StackCache::after_unknown_writes());
    }

    pub async fn remember_retention(&self, id: &StackId) {
        if let Err(error) = self.memory_store.mark_retained(id).await {
            tracing::warn!(stack = %id, %error, "cannot store that its resources are retained");
        }
    }

    /// Writes the stack's ConfigMap again if it has been lost.
    pub async fn restore_memory(&self, id: &StackId, cache: &mut StackCache) {
        self.memory_store.restore(id, &cache.state.memory, &mut cache.stored).await;
    }

    /// Tells `on_loss` of each stack whose ConfigMap may have been lost, for as long as those can be watched.
    pub async fn follow_lost_memories(&self, on_loss: impl Fn(StackId) + Sync) {
        self.memory_store.follow_losses(|| lock(&self.stack_caches).keys().cloned().collect(), on_loss).await;
    }

    /// Another stack's memory, with one of its load balancers as it is now. That stack's cache is not touched.
    pub async fn read_beside(&self, id: &StackId, balancer: LoadBalancer) -> Result<StackState, Failure> {
        let memory = self.memory_store.recall(id).await?.unwrap_or_default();
        let mut observed = self.owned_resources(id, &Observed::default(), None).await?;
        let listeners = match read_listeners(&self.aws, &balancer).await {
            Err(error) if error.is(ErrorKind::NotFound) => Vec::new(),
            result => result?,
        };
        observed.balancers = vec![ObservedBalancer { listeners, ..ObservedBalancer::new(balancer) }];
        Ok(StackState { observed, memory, ..StackState::default() })
    }

    /// Whether the stack was at rest, and its manifests have changed since. False if that cannot be told.
    pub async fn was_edited(&self, id: &StackId, revision: &str) -> bool {
        let memory = self.memory_store.recall(id).await.ok().flatten();
        memory.is_some_and(|memory| memory.is_at_rest() && memory.is_edited(revision))
    }

    /// Spares the next [`Self::load`] the wait for a slow first index, if the target groups of the stack's bindings lead
    /// to all that it remembers. The cache then knows as much as the last process did. It counts as lacking something
    /// until an index has confirmed it, so the planner retires nothing.
    pub async fn load_directly(&self, id: &StackId, cache: &mut StackCache, bound: impl FnOnce() -> Vec<String>) {
        let is_of_use = !id.is_borrowed() && (cache.reads.is_untouched() || cache.is_unconfirmed());
        if !is_of_use || !self.index.is_slow().await {
            return;
        }
        if cache.is_unconfirmed() {
            return cache.reads.put_off_confirmation(Instant::now());
        }
        match self.read_directly(id, bound()).await {
            Ok(Some(state)) => {
                self.shared_security_group.observe_stack(id, &state.observed).await;
                cache.stored = Some(state.memory.clone());
                cache.state = state;
                cache.reads.record_direct_read(Instant::now());
            }
            Ok(None) => tracing::debug!(stack = %id, "waiting for the index of the account"),
            Err(failure) => {
                tracing::debug!(stack = %id, error = failure.message, "cannot read the load balancer's resources directly")
            }
        }
    }

    async fn read_directly(&self, id: &StackId, mut group_arns: Vec<String>) -> Result<Option<StackState>, Failure> {
        let Some(memory) = self.memory_store.recall(id).await?.filter(Memory::is_at_rest) else { return Ok(None) };
        group_arns.retain(|arn| memory.has_bound(arn));
        if group_arns.is_empty() {
            return Ok(None);
        }
        let read = DirectRead { aws: &self.aws, vpc_id: &self.vpc_id, cluster: &self.cluster, id };
        let Some(resources) = read.resources(&group_arns).await? else { return Ok(None) };
        let observed = with_contents(&self.aws, resources, false).await?;
        Ok(memory.is_covered_by(&observed).then(|| StackState { observed, memory, ..StackState::default() }))
    }

    /// Reads whatever the cache lacks or doubts. Returns whether that was a sweep.
    pub async fn load(
        &self,
        id: &StackId,
        cache: &mut StackCache,
        freshness: Freshness,
        lane: Lane,
    ) -> Result<bool, Failure> {
        let started = Instant::now();
        if freshness == Freshness::Swept {
            cache.reads.ask_for_sweep(started);
        }
        if self.index.take_reread(id) {
            cache.reads.ask_for_everything();
        }
        let mut read = cache.reads.due(started, cache.lag_left());
        if read.staleness == Staleness::Resources && !self.refresh_resources(&mut cache.state.observed, lane).await? {
            read.staleness = Staleness::Existence;
        }
        let is_thorough = read.staleness >= Staleness::Existence;
        cache.state.observed.details.fresh.clear();
        // One index serves a quarter of the sweep's stacks.
        let since = read.since.max(started.checked_sub(self.sync_period / 4).filter(|_| read.is_sweep));
        let stored =
            async { if cache.stored.is_none() { self.memory_store.recall(id).await.map(Some) } else { Ok(None) } };
        let with_tags = read.is_sweep || cache.reads.catches_up(started, cache.lag_left());
        let observed = self.observe(id, &cache.state.observed, read.staleness, since, with_tags, lane);
        let (stored, observed) = tokio::join!(stored, observed);
        if let Some(stored) = stored? {
            if stored.as_ref().is_some_and(Memory::is_interrupted) {
                cache.reads.expect_unseen_writes(Instant::now(), Staleness::Existence);
            }
            cache.state.memory = stored.clone().unwrap_or_default();
            cache.stored = Some(stored.unwrap_or_else(Memory::damaged));
        }
        let mut observed = observed?;
        if id.is_borrowed() && (observed.is_some() || cache.poll_due_in().is_some_and(|wait| wait.is_zero())) {
            let known = &cache.state;
            let others = observed.take().unwrap_or_else(|| known.observed.clone());
            let read = borrowed::Reread { aws: &self.aws.lane(lane), id, cluster: &self.cluster, known };
            observed = Some(read.beside(others, is_thorough).await?);
            cache.borrowed_read = Some(Instant::now());
        }
        if let Some(observed) = observed {
            cache.state.observed = observed;
            cache.last_read = Some(started);
        }
        cache.state.observed.set_apart(id, &self.cluster, &cache.state.memory);
        cache.reads.record_read(read, started, Instant::now(), cache.lag_left());
        cache.state.observed.shared_security_group = self.shared_security_group.get().await;
        Ok(read.is_sweep)
    }

    /// Reads the stack's load balancers, target groups and security groups by their ids. False if one is gone.
    async fn refresh_resources(&self, known: &mut Observed, lane: Lane) -> Result<bool, lbc_aws::Error> {
        let aws = self.aws.lane(lane);
        let group_arns: Vec<String> = known.target_groups.iter().map(|group| group.arn.clone()).collect();
        let shared = known.shared_security_group.iter();
        let ids: Vec<String> = known.security_groups.iter().chain(shared).map(|group| group.id.clone()).collect();
        let (balancers, target_groups, mut security_groups) = tokio::try_join!(
            try_join_all(known.balancers.iter().map(|live| aws.load_balancer(&live.balancer.arn))),
            aws.target_groups_by_arn(&group_arns),
            aws.security_groups_by_id(&ids),
        )?;
        let balancers: Option<Vec<LoadBalancer>> = balancers.into_iter().collect();
        let (Some(balancers), Some(target_groups)) = (balancers, target_groups) else { return Ok(false) };
        if target_groups.len() < group_arns.len() || security_groups.len() < ids.len() {
            return Ok(false);
        }
        for (live, balancer) in known.balancers.iter_mut().zip(balancers) {
            live.balancer = balancer;
        }
        known.target_groups = target_groups;
        security_groups.retain(|group| known.security_groups.iter().any(|own| own.id == group.id));
        known.security_groups = security_groups;
        Ok(true)
    }

    async fn observe(
        &self,
        id: &StackId,
        known: &Observed,
        staleness: Staleness,
        since: Option<Instant>,
        with_tags: bool,
        lane: Lane,
    ) -> Result<Option<Observed>, lbc_aws::Error> {
        let aws = self.aws.lane(lane);
        let first = match staleness {
            Staleness::None => return Ok(None),
            Staleness::Contents | Staleness::Resources => with_contents(&aws, known.clone(), with_tags).await,
            Staleness::Existence | Staleness::Ownership => {
                with_contents(&aws, self.owned_resources(id, known, since).await?, with_tags).await
            }
        };
        let is_disowned = |observed: &Observed| {
            let arns = observed.balancers.iter().map(|live| &live.balancer.arn);
            let mut tags = arns
                .chain(observed.target_groups.iter().map(|group| &group.arn))
                .filter_map(|arn| observed.tags.get(arn));
            tags.any(|tags| id.is_disowned_by(tags, &self.cluster))
        };
        match first {
            Ok(observed) if is_disowned(&observed) => {
                self.index.doubt_owners();
                with_contents(&aws, self.owned_resources(id, &Observed::default(), since).await?, with_tags).await
            }
            Err(error) if error.is(ErrorKind::NotFound) => {
                with_contents(&aws, self.owned_resources(id, known, Some(Instant::now())).await?, with_tags).await
            }
            result => result,
        }
        .map(Some)
    }

    async fn owned_resources(
        &self,
        id: &StackId,
        known: &Observed,
        since: Option<Instant>,
    ) -> Result<Observed, lbc_aws::Error> {
        let index = self.index.get(since).await?;
        let owned_resources = index.stacks.get(id).cloned().unwrap_or_default();
        let balancers = owned_resources.balancers.into_iter().map(ObservedBalancer::new);
        let security_groups = owned_resources.security_groups;
        let groups = owned_resources.groups;
        let mut observed =
            Observed { security_groups, target_groups: groups, balancers: balancers.collect(), ..Observed::default() };
        let tags = |arn: &String| Some((arn.clone(), known.tags.get(arn).or(index.first_tags(arn))?.clone()));
        observed.tags = observed.arns().filter_map(tags).collect();
        Ok(observed)
    }

    /// The stacks that have anything in AWS, with the names of their load balancers. At most `age` old.
    pub async fn stacks(&self, age: Duration) -> Result<BTreeMap<StackId, Vec<String>>, lbc_aws::Error> {
        let index = self.index.get(Instant::now().checked_sub(age)).await?;
        let mut stack_caches = lock(&self.stack_caches);
        let is_gone = |cache: &IdleCache| cache.has_no_resources() && cache.reads().is_settled();
        let gone: BTreeSet<StackId> = stack_caches
            .iter()
            .filter(|(_, cache)| cache.as_deref().is_some_and(is_gone))
            .map(|(id, _)| id.clone())
            .collect();
        // An empty cache is kept for as long as the index could tell otherwise.
        stack_caches.retain(|id, _| !gone.contains(id) || index.stacks.contains_key(id));
        // So is that of an abandoned stack.
        stack_caches.retain(|_, cache| cache.as_ref().is_none_or(|cache| cache.reads().knows_more_than(index.started)));
        let names = |balancers: &[LoadBalancer]| balancers.iter().map(|one| one.spec.name.clone()).collect();
        let stacks = index.stacks.iter().filter(|(id, _)| !gone.contains(*id));
        Ok(stacks.map(|(id, owned_resources)| (id.clone(), names(&owned_resources.balancers))).collect())
    }
}

/// With their rules.
pub(super) async fn read_listeners(
    aws: &Aws,
    balancer: &LoadBalancer,
) -> Result<Vec<ObservedListener>, lbc_aws::Error> {
    // An NLB's rules go by address family, so only a dual-stack one has any.
    let spec = &balancer.spec;
    let has_rules = spec.kind == BalancerKind::Application || spec.ip_address_type != lbc_aws::IpAddressType::Ipv4;
    let with_rules = async |listener: lbc_aws::Listener| {
        let rules = if has_rules { aws.rules(&listener.arn).await? } else { Vec::new() };
        Ok::<_, lbc_aws::Error>(ObservedListener { rules, ..ObservedListener::new(listener) })
    };
    let mut listeners = try_join_all(aws.listeners(&balancer.arn).await?.into_iter().map(with_rules)).await?;
    listeners.sort_by_key(|one| one.listener.spec.port);
    Ok(listeners)
}

async fn with_contents(aws: &Aws, mut observed: Observed, with_tags: bool) -> Result<Observed, lbc_aws::Error> {
    // A borrowed one is read apart from what the stack owns.
    observed.balancers.retain(|live| !live.is_borrowed);
    for live in &mut observed.balancers {
        live.listeners = read_listeners(aws, &live.balancer).await?;
        live.foreign_listeners.clear();
    }
    observed.details = Details::default();
    observed.tags.retain(|arn, _| !arn.contains(":listener"));
    if with_tags {
        let arns: Vec<String> = observed.arns().cloned().collect();
        observed.learn(Detail::Tags(aws.describe_tags(&arns).await?));
    }
    Ok(observed)
}

/// A binding is named after its target group, or after the group as the manifests of its day would have named it.
fn looks_generated(name: &str, group_arn: &str, observed: &Observed) -> bool {
    let has_hash = name.rsplit_once('-').is_some_and(|(_, hash)| hash.len() == 10 && hex::decode(hash).is_ok());
    let has_the_form = name.starts_with("k8s-") && has_hash;
    let has_its_name = group_arn.split('/').nth(1).is_some_and(|group| group.eq_ignore_ascii_case(name));
    match observed.target_groups.iter().any(|group| group.arn == group_arn) {
        true => has_the_form || has_its_name,
        false => has_the_form && has_its_name,
    }
}

impl StackCache {
    /// Bindings come from the watch, so they are always taken afresh. Anybody can copy a stack's labels, so each target
    /// group has one binding that counts: the one on record, or else the oldest with a generated name.
    pub fn see_bindings(&mut self, id: &StackId, cluster: &Cluster) {
        let mut labelled: Vec<_> = cluster.bindings_labelled_for(id).collect();
        labelled.sort_by_key(|one| one.meta.created);
        let StackState { observed, memory, .. } = &self.state;
        let mut bound = BTreeSet::new();
        let ours = labelled.into_iter().filter(|one| {
            let arn = &one.spec.target_group_arn;
            let meta = &one.meta;
            let on_record = memory.is_binding_of(arn, &meta.namespace, &meta.name);
            on_record.unwrap_or_else(|| looks_generated(&meta.name, arn, observed)) && bound.insert(arn)
        });
        let observed = ours.map(|binding| {
            let mut annotations = binding.meta.annotations.to_map();
            annotations.retain(|key, _| !checkpoint::KEYS.contains(&key.as_str()));
            let generation = binding.status.as_ref().and_then(|status| status.observed_generation);
            ObservedBinding {
                namespace: binding.meta.namespace.to_string(),
                name: binding.meta.name.to_string(),
                labels: binding.meta.labels.to_map(),
                annotations,
                spec: binding.spec.clone(),
                settled: generation == Some(binding.meta.generation),
                deleting: binding.meta.is_deleting(),
                kept: binding.meta.is_deleting() && Binding::new(Kind::TargetGroupBinding, binding).is_kept(),
            }
        });
        let bindings = observed.collect();
        self.state.observed.bindings = bindings;
    }
}
