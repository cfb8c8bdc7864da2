//! The queue and the workers that run the bindings' passes.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use lbc_aws::Lane;
use lbc_core::binding::{Binding, BindingKey, Endpoints, FINALIZER, checkpoint};
use lbc_core::cluster::{Change, Cluster};
use lbc_core::diagnostic::Kind;
use lbc_core::{cache_gap, frontend};
use serde::de::IgnoredAny;
use tokio::sync::Notify;

use super::context::{BindingContext, Pass};
use super::effects::LiveBindingEffects;
use super::pass::BindingState;
use super::read_pods::{EARLY_POLL, ReadPods, depends_on_pods};
use super::start_up::{self, StartUp};
use super::sweep::BindingSweep;
use super::triggers::Triggers;
use super::{CONTROLLER, gates, report};
use crate::reconcile::Inputs;
use crate::reconcile::events::PublishedDiagnostics;
use crate::reconcile::readiness::ReadinessTracker;
use crate::runtime::{ApiError, Context, METRICS, Queue, QueueDelays, Requeue, lock};

/// How long one pass's calls to EC2 may keep the others waiting. Their workers have targets to look after.
const EC2_PATIENCE: Duration = Duration::from_secs(1);

/// The handle by which the other reconcilers share what they know of target groups.
#[derive(Clone)]
pub struct BindingHandle {
    controller: Arc<BindingController>,
    workers: futures::future::Shared<BoxFuture<'static, ()>>,
}

impl BindingHandle {
    /// Saves the first pass of the target group's binding a read.
    pub fn target_group_created(&self, arn: &str) {
        self.controller.bindings.hints.note_created(arn);
    }

    /// States the zones of the target group's load balancer, so that targets elsewhere are pointed out.
    pub fn set_zones(&self, arn: &str, zones: &[String]) {
        if let Some(key) = self.controller.bindings.hints.set_zones(arn, zones) {
            self.controller.queue.add_background(key);
        }
    }

    /// Has their targets and security group rules read again, and repaired.
    pub fn refresh(&self, keys: impl Iterator<Item = BindingKey>, cluster: &Cluster) {
        self.controller.refresh(keys, cluster);
    }

    /// Ends once shutdown has been requested and the passes under way are over.
    pub async fn stopped(&self) {
        self.workers.clone().await;
    }
}

/// Starts the workers and the sweep. The caches must be synced but for the pods, and the Lease held.
pub fn start(context: Arc<Context>, readiness: Arc<ReadinessTracker>) -> BindingHandle {
    let max_backoff = context.settings.targetgroupbinding_max_exponential_backoff_delay;
    let inputs = Inputs { aws: context.aws.lane(Lane::Targets), ..Inputs::of_controller(&context) };
    let effects = LiveBindingEffects { objects: context.objects.clone(), kube: context.kube.clone() };
    let controller = Arc::new(BindingController {
        queue: Queue::new(CONTROLLER, QueueDelays { debounce: Duration::ZERO, max_backoff }),
        bindings: BindingContext::new(inputs, Arc::new(effects), EC2_PATIENCE),
        states: BindingStates::default(),
        start_up: StartUp::new(&context.caches.read()),
        context: context.clone(),
        readiness,
        rules_in_doubt: Notify::new(),
    });
    let subscriber = controller.clone();
    context.caches.subscribe(move |change, cluster| subscriber.on_change(change, cluster));
    context.caches.retry_on_recovery(&controller.queue);
    controller.bindings.rules.inherit(&context.caches.read());
    if context.caches.is_complete(Kind::Pod) {
        controller.finish_start_up();
    } else {
        controller.start_early();
    }
    let workers = tokio::spawn(controller.clone().run());
    BindingHandle { controller, workers: workers.map(drop).boxed().shared() }
}

/// A pass takes its binding's entry and puts it back, so one that is cut short leaves nothing to be trusted.
#[derive(Default)]
pub struct BindingStates {
    entries: Mutex<HashMap<BindingKey, (BindingState, PublishedDiagnostics)>>,
    /// Those whose targets the sweep has found to differ from their state.
    drifted: Mutex<HashSet<BindingKey>>,
}

impl BindingStates {
    /// `None` while the binding's pass runs, and before its first.
    pub fn inspect<T>(&self, key: &BindingKey, look: impl FnOnce(&BindingState) -> Option<T>) -> Option<T> {
        look(&lock(&self.entries).get(key)?.0)
    }

    pub fn suspect_drift(&self, key: &BindingKey) {
        lock(&self.drifted).insert(key.clone());
    }

    fn take(&self, key: &BindingKey) -> Option<(BindingState, PublishedDiagnostics)> {
        let has_drifted = lock(&self.drifted).remove(key);
        let (mut state, published) = lock(&self.entries).remove(key)?;
        if has_drifted {
            state.suspect_drift();
        }
        Some((state, published))
    }

    fn put(&self, key: BindingKey, state: BindingState, published: PublishedDiagnostics) {
        lock(&self.entries).insert(key, (state, published));
    }
}

struct BindingController {
    context: Arc<Context>,
    bindings: BindingContext,
    queue: Queue<BindingKey>,
    states: BindingStates,
    start_up: StartUp,
    readiness: Arc<ReadinessTracker>,
    /// A user has asked for the security group rules to be read again.
    rules_in_doubt: Notify,
}

impl BindingController {
    fn on_change(&self, change: &Change, cluster: &Cluster) {
        self.triggers().on_change(change, cluster);
        if BindingKey::KINDS.contains(&change.kind()) && frontend::asks_for_refresh(change) {
            self.refresh(change.metas().1.into_iter().map(|meta| BindingKey::new(change.kind(), meta)), cluster);
        }
    }

    fn refresh(&self, keys: impl Iterator<Item = BindingKey>, cluster: &Cluster) {
        for key in keys {
            self.readiness.doubt_health(&key, cluster);
            self.states.suspect_drift(&key);
            self.queue.add_background(key);
            self.rules_in_doubt.notify_one();
        }
    }

    fn triggers(&self) -> Triggers<'_> {
        Triggers::new(&self.bindings, &self.queue)
    }

    /// Queues what need not wait for the pods to be listed.
    fn start_early(&self) {
        let cluster = self.context.caches.read();
        for binding in BindingKey::all(&cluster).filter_map(|key| Binding::find(&cluster, &key)) {
            if !depends_on_pods(&binding, &cluster) {
                self.adopt(&binding, &cluster);
            } else if start_up::looks_changed(&binding, &cluster) {
                self.queue.add(binding.key());
            }
        }
    }

    /// Takes over a binding that was there at the start. One that changed while nobody served it goes first.
    fn adopt(&self, binding: &Binding, cluster: &Cluster) {
        if !self.start_up.take_inherited(&binding.key()) {
            return;
        }
        match self.inherited_state(binding, Endpoints::resolve(binding, cluster, &self.context.settings).ok()) {
            Some(state) => {
                self.states.put(binding.key(), state, PublishedDiagnostics::default());
                self.queue.add_background(binding.key());
            }
            None => self.queue.add(binding.key()),
        }
    }

    /// What the checkpoint tells, if it is that of these endpoints.
    fn inherited_state(&self, binding: &Binding, endpoints: Option<Endpoints>) -> Option<BindingState> {
        let unchanged = endpoints.filter(|found| checkpoint::of(binding, found) == checkpoint::stored(binding));
        // A copy of a binding, as from a backup, has the annotation but not the status.
        let is_served = binding.meta.has_finalizer(FINALIZER) && binding.is_observed();
        let unchanged = unchanged.filter(|_| is_served && !binding.meta.is_deleting());
        if unchanged.is_none() && binding.meta.has_finalizer(FINALIZER) {
            self.bindings.rules.note_interruption();
        }
        unchanged.map(|endpoints| BindingState::trusting(binding, &endpoints))
    }

    /// Takes over all that is left, once the pods are listed.
    fn finish_start_up(&self) {
        let cluster = self.context.caches.read();
        self.start_up.end().into_iter().for_each(|key| self.queue.add(key));
        let bindings = BindingKey::all(&cluster).filter_map(|key| Binding::find(&cluster, &key));
        bindings.for_each(|binding| self.adopt(&binding, &cluster));
        let is_missing = |key: &BindingKey| cluster.meta(key.kind, &key.namespace, &key.name).is_none();
        BindingKey::unreadable(&cluster).filter(is_missing).for_each(|key| self.queue.add(key));
        for pod in cluster.pods.gated() {
            let names = lbc_core::binding::gates::awaited_by(pod);
            let awaited = names.map(|name| BindingKey::of_gate(&cluster, &pod.meta.namespace, name));
            awaited.filter(is_missing).for_each(|key| self.queue.add(key));
        }
    }

    async fn run(self: Arc<Self>) {
        let workers = self.context.settings.targetgroupbinding_max_concurrent_reconciles;
        let sweep = BindingSweep::new(&self.context, &self.bindings, &self.states, &self.queue, &self.readiness);
        let verification = async {
            if !self.start_up.is_over() {
                self.context.caches.synced(Kind::Pod).await;
                self.finish_start_up();
            }
            sweep.run(&self.rules_in_doubt).await;
        };
        tokio::select! {
            () = self.queue.run(workers, &self.context.shutdown, |key| self.clone().reconcile(key)) => {}
            () = verification => {}
        }
    }

    async fn reconcile(self: Arc<Self>, key: BindingKey) -> Requeue {
        METRICS.reconciled("targetgroupbinding", &key.namespace, &key.name);
        let read_pods = self.start_up.read_pods(&key, &self.context.caches, &self.bindings.inputs).await;
        let entry = self.states.take(&key);
        let found = Binding::find(&self.context.caches.read(), &key);
        let gone = found.is_none();
        if !gone || entry.as_ref().is_some_and(|(state, _)| state.is_cleaned_up()) {
            self.stop_serving_deleted(&key);
        }
        let Some(binding) = found.or_else(|| self.bindings.deleted.get(&key)) else {
            return self.without_binding(&key).await;
        };
        let now = Instant::now();
        let (mut state, mut published) = entry.unwrap_or_else(|| {
            let inherited = self.adopt_in_pass(&binding, read_pods.as_ref());
            (inherited.unwrap_or_else(|| BindingState::new(&binding, now)), PublishedDiagnostics::default())
        });
        let is_edited = state.follow(&binding, now);
        if is_edited {
            published = PublishedDiagnostics::default();
        }

        let mut pass = Pass { read_pods, ..Pass::new(&self.bindings, binding, gone) };
        state.reconcile(&mut pass).await;
        // Nothing tells when the cache has caught up with the pods that were read.
        if pass.is_early() && self.start_up.is_over() {
            pass.report.again_in(EARLY_POLL);
        }
        report::publish(&self.context, &pass, &mut published);
        report::publish_readiness(&self.readiness, &pass);
        if gone && state.is_cleaned_up() {
            // That run forgets it.
            self.queue.add_background(key.clone());
        }
        self.states.put(key, state, published);
        pass.report.requeue()
    }

    /// For a pass that has come before [`Self::adopt`].
    fn adopt_in_pass(&self, binding: &Binding, read_pods: Option<&ReadPods>) -> Option<BindingState> {
        if !self.start_up.take_inherited(&binding.key()) {
            return None;
        }
        let resolved =
            read_pods.and_then(|pods| pods.resolve(binding, &self.context.caches.read(), &self.context.settings));
        self.inherited_state(binding, resolved.and_then(Result::ok))
    }

    fn stop_serving_deleted(&self, key: &BindingKey) {
        if let Some(binding) = self.bindings.deleted.remove(key) {
            self.triggers().wake_rivals(&binding, &self.context.caches.read());
        }
    }

    /// One run for a name that has no binding, or none that decodes.
    async fn without_binding(&self, key: &BindingKey) -> Requeue {
        if BindingKey::unreadable(&self.context.caches.read()).any(|other| other == *key) {
            return match self.bindings.rules.protect_unreadable(key).await {
                // Its deletion is no change to the caches.
                Ok(()) => Requeue::After(self.context.settings.sync_period),
                Err(error) => failed(key, "could not read a binding that does not decode", &error),
            };
        }
        if cache_gap::may_exist(key.kind, &key.namespace, &key.name, &self.context.caches.read()) {
            return Requeue::Failed;
        }
        self.forget(key).await;
        match self.open_orphaned_gates(key).await {
            Ok(()) => Requeue::Done,
            Err(error) => failed(key, "could not open the readiness gates of a binding that is gone", &error),
        }
    }

    /// Drops what is kept of a binding that is gone. It still has rules if somebody removed its finalizer.
    async fn forget(&self, key: &BindingKey) {
        self.bindings.pod_watches.replace(key, BTreeSet::new());
        self.bindings.address_watches.replace(key, BTreeSet::new());
        METRICS.forget_binding(&key.namespace, &key.name);
        METRICS.forget_condition(CONTROLLER, &key.namespace, &key.name);
        let rules = &self.bindings.rules;
        if !rules.settle(&rules.release(key)).await.is_ok_and(|errors| errors.is_empty()) {
            tracing::warn!(binding = %key, "could not revoke the rules of a binding that is gone; trying again within --sync-period");
        }
    }

    async fn open_orphaned_gates(&self, key: &BindingKey) -> Result<(), ApiError> {
        let owner = BindingKey::of_gate(&self.context.caches.read(), &key.namespace, &key.name);
        let pods = gates::pods_waiting_for(key, &self.context.caches.read());
        // The replica that gave a pod its gate may have seen a new binding before this one has.
        if pods.is_empty()
            || self.context.objects.get::<IgnoredAny>(owner.kind, &key.namespace, &key.name).await?.is_some()
        {
            return Ok(());
        }
        gates::open(&*self.bindings.effects, key, &pods).await
    }
}

fn failed(key: &BindingKey, what: &str, error: &ApiError) -> Requeue {
    tracing::warn!(binding = %key, %error, "{what}");
    Requeue::Failed
}
