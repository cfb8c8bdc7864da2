//! Keeps target groups' targets, and the rules that admit traffic to them, in step with their TargetGroupBindings.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use lbc_aws::{Aws, Lane, Source};

use self::network::Network;
use self::pass::Pass;
use self::triggers::Interests;
use self::vpcs::Vpcs;
use crate::binding::{Binding, Endpoints, FINALIZER, Key, TargetId, checkpoint};
use crate::cluster::Text;
use crate::runtime::{Context, METRICS, Outcome, Pace, Queue, lock};

mod cleanup;
mod gates;
mod group;
pub mod ledger;
mod network;
mod pass;
mod report;
mod rules;
pub mod survey;
mod sweep;
mod targets;
mod triggers;
mod vpcs;

pub use group::{account_of, find_group};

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
    queue: Queue<Key>,
    network: Network,
    vpcs: Vpcs,
    interests: Mutex<Interests>,
    /// A pass takes its binding's entry and puts it back, so one that is cut short leaves nothing to be trusted.
    memories: Mutex<HashMap<Key, Memory>>,
    /// Bindings whose targets the sweep found to differ from their memory.
    suspects: Mutex<HashSet<Key>>,
    /// Target groups that are known to be empty, and since when.
    created: Mutex<HashMap<String, Instant>>,
    zones: Mutex<HashMap<String, Vec<String>>>,
}

/// The targets that a binding has registered, each with its pod's name where that is known.
type Registered = BTreeMap<TargetId, Option<Text>>;

/// What is kept between the passes of one generation of a binding.
#[derive(Default)]
struct Memory {
    uid: Box<str>,
    generation: i64,
    /// Empty until the target group's name has been looked up.
    arn: String,
    /// `None` when AWS has to be asked.
    registered: Option<Registered>,
    /// The sources whose rules are not known to be in order. `None` stands for all that the binding lists.
    unsettled: Option<BTreeSet<Source>>,
    holding_since: Option<Instant>,
    gates_waiting_since: Option<Instant>,
    /// A hash of the warnings that were published last, and when.
    warned: Option<(u64, Instant)>,
}

impl Memory {
    fn new(binding: &Binding) -> Self {
        let (uid, arn) = (binding.meta.uid.clone(), binding.spec.target_group_arn.clone());
        Self { uid, arn, generation: binding.meta.generation, ..Self::default() }
    }

    fn is_of(&self, binding: &Binding) -> bool {
        // Deletion counts as a generation.
        self.uid == binding.meta.uid
            && self.generation + i64::from(binding.meta.is_deleting()) >= binding.meta.generation
    }
}

fn as_registered(endpoints: &Endpoints) -> Registered {
    let targets = endpoints.targets.iter();
    targets.map(|(target, endpoint)| (target.clone(), endpoint.pod.as_ref().map(|pod| pod.meta.name.clone()))).collect()
}

/// Starts the workers and the sweep. The caches must be synced, and the Lease held.
pub fn start(context: Arc<Context>) -> Bindings {
    let (settings, aws) = (&context.settings, context.aws.lane(Lane::Targets));
    let pace =
        Pace { debounce: Duration::ZERO, max_backoff: settings.targetgroupbinding_max_exponential_backoff_delay };
    let shared = Arc::new(Shared {
        queue: Queue::new(CONTROLLER, pace),
        network: Network::new(&context, aws.clone()),
        vpcs: Vpcs::default(),
        interests: Mutex::default(),
        memories: Mutex::default(),
        suspects: Mutex::default(),
        created: Mutex::default(),
        zones: Mutex::default(),
        aws,
        context,
    });
    let subscriber = shared.clone();
    shared.context.caches.subscribe(move |change, cluster| subscriber.on_change(change, cluster));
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
        for binding in Key::all(&cluster).filter_map(|key| Binding::find(&cluster, &key)) {
            let (key, served) = (binding.key(), binding.meta.has_finalizer(FINALIZER));
            if served {
                self.network.inherit(&binding);
            }
            // A copy of a binding, as from a backup, has the annotation but not the status.
            let observed = binding.status.observed_generation == Some(binding.meta.generation);
            let endpoints = Endpoints::resolve(&binding, &cluster, &self.context.settings).ok();
            let unchanged = endpoints.filter(|found| checkpoint::of(&binding, found) == checkpoint::stored(&binding));
            match unchanged.filter(|_| served && observed && !binding.meta.is_deleting()) {
                Some(endpoints) => {
                    let memory = Memory { registered: Some(as_registered(&endpoints)), ..Memory::new(&binding) };
                    lock(&self.memories).insert(key.clone(), memory);
                    self.queue.add_background(key);
                }
                None => self.queue.add(key),
            }
        }
    }

    async fn reconcile(self: Arc<Self>, key: Key) -> Outcome {
        METRICS.reconciled("targetgroupbinding", &key.namespace, &key.name);
        let memory = lock(&self.memories).remove(&key);
        let found = Binding::find(&self.context.caches.read(), &key);
        let Some(binding) = found else { return self.forget(&key).await };
        let memory = memory.filter(|memory| memory.is_of(&binding)).unwrap_or_else(|| Memory::new(&binding));
        let mut pass = Pass::new(&self, binding, memory);
        let outcome = if pass.binding.meta.is_deleting() { pass.clean_up().await } else { pass.run().await };
        lock(&self.memories).insert(key, pass.memory);
        outcome
    }
}
