//! The reconcilers of everything that becomes a load balancer. Each kind has its own queue and workers.

mod departures;
mod gateway;
mod moves;
mod ownership;
mod pass;
mod plan_annotation;
mod report;
mod shared_security_group;
mod status;
mod sweep;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::future::join_all;
use lbc_core::cluster::{Change, Cluster};
use lbc_core::diagnostic::ObjectRef;
use lbc_core::frontend;
use lbc_core::model::{StackId, StackKind};
use lbc_core::settings::Settings;

use super::binding::Bindings;
use crate::deploy::Deployer;
use crate::runtime::{Context, Queue, QueueDelays, lock};

/// Long enough for the objects of one `kubectl apply` to arrive together.
const DEBOUNCE: Duration = Duration::from_millis(25);

pub struct Stacks {
    context: Arc<Context>,
    deployer: Deployer,
    bindings: Bindings,
    queues: BTreeMap<StackKind, Queue<StackId>>,
    tracks: Mutex<BTreeMap<StackId, Track>>,
    moves: Mutex<BTreeMap<ObjectRef, moves::Move>>,
}

/// What the reconciler keeps of a stack between passes.
#[derive(Default)]
struct Track {
    /// Only verification has asked for the next pass, so it can wait for everything else.
    background: bool,
    sweep_due: bool,
    /// When an object of the stack last changed, its own bindings aside.
    edited: Option<Instant>,
    secrets: Vec<(String, String)>,
    told: report::Told,
}

/// The controller name in metrics, and the number of workers.
fn controller(kind: StackKind, settings: &Settings) -> (&'static str, usize) {
    match kind {
        StackKind::Ingress => ("ingress", settings.ingress_max_concurrent_reconciles),
        StackKind::Service => ("service", settings.service_max_concurrent_reconciles),
        StackKind::AlbGateway => ("gateway.k8s.aws/alb", settings.alb_gateway_max_concurrent_reconciles),
        StackKind::NlbGateway => ("gateway.k8s.aws/nlb", settings.nlb_gateway_max_concurrent_reconciles),
    }
}

/// Returns after shutdown, once the passes under way are over.
pub async fn run(context: Arc<Context>, bindings: Bindings) {
    let Context { aws, vpc_id, settings, kube, namespace, shutdown, .. } = &*context;
    let pace = || QueueDelays { debounce: DEBOUNCE, ..QueueDelays::default() };
    let stacks = Arc::new(Stacks {
        deployer: Deployer::new(aws, vpc_id, settings, kube, namespace),
        queues: StackKind::ALL
            .into_iter()
            .map(|kind| (kind, Queue::new(controller(kind, settings).0, pace())))
            .collect(),
        context: context.clone(),
        bindings,
        tracks: Mutex::default(),
        moves: Mutex::default(),
    });
    let subscriber = stacks.clone();
    context.caches.subscribe(move |change, cluster| subscriber.on_change(change, cluster));
    let subscriber = stacks.clone();
    context.secrets.subscribe(move |namespace, name| subscriber.on_secret(namespace, name));
    stacks.queues.values().for_each(|queue| context.caches.retry_on_recovery(queue));
    stacks.adopt();

    let workers = stacks
        .queues
        .iter()
        .map(|(kind, queue)| queue.run(controller(*kind, settings).1, shutdown, |id| stacks.clone().reconcile(id)));
    tokio::select! {
        _ = join_all(workers) => {}
        () = stacks.sweep() => {}
    }
}

impl Stacks {
    /// Queues every stack. Those with an object that visibly waits for us go first.
    fn adopt(&self) {
        let cluster = self.context.caches.read();
        let settings = &self.context.settings;
        for id in frontend::stacks(&cluster, settings) {
            let membership = frontend::membership(&id, &cluster, settings);
            let addressed = membership
                .members
                .iter()
                .filter(|member| !member.object.kind.is_route())
                .all(|member| !frontend::published(&member.object, &cluster).is_empty());
            if addressed && membership.departures.is_empty() { self.verify(id, false) } else { self.enqueue(id) }
        }
        frontend::unclaimed(None, &cluster, settings).iter().for_each(|diagnostic| self.tell_unclaimed(diagnostic));
    }

    fn on_change(&self, change: &Change, cluster: &Cluster) {
        let settings = &self.context.settings;
        for id in frontend::affected(change, cluster, settings) {
            if !matches!(change, Change::TargetGroupBinding { .. }) {
                self.track(&id, |track| track.edited = Some(Instant::now()));
            }
            self.enqueue(id);
        }
        frontend::unclaimed(Some(change), cluster, settings)
            .iter()
            .for_each(|diagnostic| self.tell_unclaimed(diagnostic));
    }

    fn on_secret(&self, namespace: &str, name: &str) {
        let uses = |track: &Track| track.secrets.iter().any(|secret| (&*secret.0, &*secret.1) == (namespace, name));
        let users: Vec<StackId> =
            lock(&self.tracks).iter().filter(|(_, track)| uses(track)).map(|(id, _)| id.clone()).collect();
        users.into_iter().for_each(|id| self.enqueue(id));
    }

    fn enqueue(&self, id: StackId) {
        self.track(&id, |track| track.background = false);
        self.queues[&id.kind].add(id);
    }

    fn verify(&self, id: StackId, sweep: bool) {
        self.track(&id, |track| (track.background, track.sweep_due) = (true, track.sweep_due || sweep));
        self.queues[&id.kind].add_background(id);
    }

    fn track<T>(&self, id: &StackId, edit: impl FnOnce(&mut Track) -> T) -> T {
        edit(lock(&self.tracks).entry(id.clone()).or_default())
    }
}
