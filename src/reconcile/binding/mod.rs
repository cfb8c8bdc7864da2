//! Keeps target groups' targets, and the rules that admit traffic to them, in step with their TargetGroupBindings.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use lbc_aws::{Aws, Lane};
use lbc_core::binding::{Binding, BindingKey, Endpoints, FINALIZER, checkpoint};
use lbc_core::doubt;

use self::memory::Memory;
use self::network::Network;
use self::pass::Pass;
use self::triggers::Interests;
use self::vpcs::Vpcs;
use crate::runtime::{Context, METRICS, Queue, QueueDelays, Requeue, lock};

mod cleanup;
mod gates;
mod group;
mod handover;
pub mod ledger;
mod memory;
mod network;
mod pass;
mod report;
mod rules;
mod stand_in;
mod standing;
pub mod survey;
mod sweep;
mod targets;
mod triggers;
mod vpcs;
mod zones;

pub use group::{account_of, find_group, find_provenance};

const CONTROLLER: &str = "targetGroupBinding";

/// The handle by which the other reconcilers share what they know of target groups.
#[derive(Clone)]
pub struct Bindings {
    shared: Arc<Shared>,
    workers: futures::future::Shared<BoxFuture<'static, ()>>,
}

struct Shared {
    context: Arc<Context>,
    aws: Aws,
    queue: Queue<BindingKey>,
    network: Network,
    vpcs: Vpcs,
    interests: Mutex<Interests>,
    /// A pass takes its binding's entry and puts it back, so one that is cut short leaves nothing to be trusted.
    memories: Mutex<HashMap<BindingKey, Memory>>,
    /// Generated bindings as they last were, from when they go until they are back or no longer needed.
    departed: Mutex<HashMap<BindingKey, Binding>>,
    /// Bindings whose targets the sweep found to differ from their memory.
    suspects: Mutex<HashSet<BindingKey>>,
    /// Target groups that are known to be empty, and since when.
    created: Mutex<HashMap<String, Instant>>,
    zones: Mutex<HashMap<String, Vec<String>>>,
}

/// Starts the workers and the sweep. The caches must be synced, and the Lease held.
pub fn start(context: Arc<Context>) -> Bindings {
    let settings = &context.settings;
    let aws = context.aws.lane(Lane::Targets);
    let pace = QueueDelays {
        debounce: Duration::ZERO,
        max_backoff: settings.targetgroupbinding_max_exponential_backoff_delay,
    };
    let shared = Arc::new(Shared {
        queue: Queue::new(CONTROLLER, pace),
        network: Network::new(context.clone(), aws.clone()),
        vpcs: Vpcs::default(),
        interests: Mutex::default(),
        memories: Mutex::default(),
        departed: Mutex::default(),
        suspects: Mutex::default(),
        created: Mutex::default(),
        zones: Mutex::default(),
        aws,
        context,
    });
    let subscriber = shared.clone();
    shared.context.caches.subscribe(move |change, cluster| subscriber.on_change(change, cluster));
    shared.context.caches.retry_on_recovery(&shared.queue);
    shared.adopt();
    let running = shared.clone();
    let workers = tokio::spawn(async move {
        let Context { settings, shutdown, .. } = &*running.context;
        let workers = settings.targetgroupbinding_max_concurrent_reconciles;
        tokio::select! {
            () = running.queue.run(workers, shutdown, |key| running.clone().reconcile(key)) => {}
            () = running.sweep() => {}
        }
    });
    Bindings { shared, workers: workers.map(drop).boxed().shared() }
}

impl Bindings {
    /// Saves the first pass of the group's binding a read.
    pub fn group_created(&self, arn: &str) {
        lock(&self.shared.created).insert(arn.into(), Instant::now());
    }

    /// States the zones of the group's load balancer, so that targets elsewhere are pointed out.
    pub fn group_zones(&self, arn: &str, zones: Vec<String>) {
        if lock(&self.shared.zones).insert(arn.into(), zones.clone()) != Some(zones)
            && let Some(key) = lock(&self.shared.interests).binding_of_group(arn)
        {
            self.shared.queue.add_background(key.clone());
        }
    }

    /// Ends once shutdown has been requested and the passes under way are over.
    pub async fn stopped(&self) {
        self.workers.clone().await;
    }
}

impl Shared {
    /// Takes over the bindings that exist. Those that changed while nobody served them go first.
    fn adopt(&self) {
        let cluster = self.context.caches.read();
        for binding in BindingKey::all(&cluster).filter_map(|key| Binding::find(&cluster, &key)) {
            let key = binding.key();
            let served = binding.meta.has_finalizer(FINALIZER);
            if served {
                self.network.inherit(&binding);
            }
            let endpoints = Endpoints::resolve(&binding, &cluster, &self.context.settings).ok();
            let unchanged = endpoints.filter(|found| checkpoint::of(&binding, found) == checkpoint::stored(&binding));
            // A copy of a binding, as from a backup, has the annotation but not the status.
            match unchanged.filter(|_| served && binding.is_observed() && !binding.meta.is_deleting()) {
                Some(endpoints) => {
                    lock(&self.memories).insert(key.clone(), Memory::trusting(&binding, &endpoints));
                    self.queue.add_background(key);
                }
                None => self.queue.add(key),
            }
        }
        let is_missing = |key: &BindingKey| cluster.meta(key.kind, &key.namespace, &key.name).is_none();
        for key in BindingKey::unreadable(&cluster).filter(is_missing) {
            self.network.state().unread.insert(key.clone());
            self.queue.add(key);
        }
        for pod in cluster.pods.iter() {
            let awaited = lbc_core::binding::gates::awaited_by(pod)
                .map(|name| BindingKey::of_gate(&cluster, &pod.meta.namespace, name));
            awaited.filter(is_missing).for_each(|key| self.queue.add(key));
        }
    }

    /// Stops serving a binding from memory.
    fn dismiss(&self, key: &BindingKey) {
        let departed = lock(&self.departed).remove(key);
        departed.iter().for_each(|binding| self.wake_rivals(binding, &self.context.caches.read()));
    }

    async fn reconcile(self: Arc<Self>, key: BindingKey) -> Requeue {
        METRICS.reconciled("targetgroupbinding", &key.namespace, &key.name);
        let memory = lock(&self.memories).remove(&key);
        let found = Binding::find(&self.context.caches.read(), &key);
        let gone = found.is_none();
        if !gone || memory.as_ref().is_some_and(|memory| memory.cleaned_up) {
            self.dismiss(&key);
        }
        let binding = found.or_else(|| lock(&self.departed).get(&key).cloned());
        let Some(binding) = binding else { return self.without_binding(&key).await };
        let memory = memory.map_or_else(|| Memory::new(&binding), |memory| memory.follow(&binding));
        let doubt = doubt::of_binding(&binding, &self.context.caches.read()).map(|doubt| doubt.on(&binding.object));
        let mut pass = Pass::new(&self, binding, memory, gone);
        let outcome = match doubt {
            Some(doubt) => pass.pause(doubt),
            None if gone || pass.binding.meta.is_deleting() => pass.leave().await,
            None => pass.run().await,
        };
        if gone && pass.memory.cleaned_up {
            // That run forgets it.
            self.queue.add_background(key.clone());
        }
        lock(&self.memories).insert(key, pass.memory);
        outcome
    }
}
