//! The [`Cluster`], kept current by watches.

#[cfg(test)]
mod tests;
mod writer;

use std::collections::BTreeMap;
use std::hash::Hash;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;

use lbc_core::cluster::{Change, Cluster, Placement, ResourceVersion};
use lbc_core::diagnostic::Kind;
use lbc_core::settings::{Gate, Settings};
use tokio::sync::watch;

use super::watch::Watch;
use super::{Events, Queue};
use writer::CacheWriter;

/// How long a writer waits to see its own write.
const CATCH_UP: Duration = Duration::from_secs(3);
/// How long the start waits for the pods. A small cluster's are listed by then, and none has to be read by itself.
const PATIENCE_FOR_PODS: Duration = Duration::from_millis(100);

type ChangeSubscriber = Box<dyn Fn(&Change, &Cluster) + Send + Sync>;

#[derive(Clone)]
pub struct Caches(Arc<CacheState>);

struct CacheState {
    cluster: RwLock<Cluster>,
    subscribers: RwLock<Vec<ChangeSubscriber>>,
    recoveries: watch::Sender<()>,
    kinds: BTreeMap<Kind, watch::Sender<SyncStatus>>,
}

#[derive(Clone, Copy, Debug, Default)]
struct SyncStatus {
    list_state: ListState,
    version: ResourceVersion,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum ListState {
    #[default]
    Waiting,
    /// It has objects that we may not list.
    Forbidden,
    /// Without a CRD it has no objects.
    NoCrd,
    Listed,
}

impl Caches {
    /// Starts to watch every kind of the [`Cluster`] that the settings switch on.
    pub fn start(client: &kube::Client, settings: &Settings, events: &Events) -> Self {
        let caches = Self::new(Cluster::KINDS.iter().copied().filter(|&kind| is_wanted(kind, settings)));
        for &kind in caches.0.kinds.keys() {
            let watch = Watch::new(client, kind, settings.watch_namespace.as_deref().unwrap_or_default());
            let mut writer = CacheWriter::new(kind, caches.clone(), events.clone());
            let caches = caches.clone();
            tokio::spawn(async move {
                // They are most of the work, and would hold up the lists without which nothing can start.
                if kind == Kind::Pod {
                    caches.synced_but_for_pods().await;
                }
                watch.follow(&mut |update| writer.apply(update)).await;
            });
        }
        caches
    }

    fn new(kinds: impl Iterator<Item = Kind>) -> Self {
        let kinds = kinds.map(|kind| (kind, watch::Sender::default())).collect();
        let recoveries = watch::Sender::default();
        Self(Arc::new(CacheState { cluster: RwLock::default(), subscribers: RwLock::default(), recoveries, kinds }))
    }

    /// Watches wait while the guard lives. Never take a second one meanwhile: that can deadlock.
    pub fn read(&self) -> RwLockReadGuard<'_, Cluster> {
        self.0.cluster.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_placement(&self, group: &str, placement: Option<Placement>) {
        self.0.cluster.write().unwrap_or_else(PoisonError::into_inner).set_placement(group, placement);
    }

    /// Calls `subscriber` after each change from now on. It must be quick, and must not call [`Self::read`].
    pub fn subscribe(&self, subscriber: impl Fn(&Change, &Cluster) + Send + Sync + 'static) {
        self.0.subscribers.write().unwrap_or_else(PoisonError::into_inner).push(Box::new(subscriber));
    }

    /// Runs the queue's failed keys at once whenever a watch works again or an object can be read again, since they
    /// may have been held for that.
    pub fn retry_on_recovery<K: Clone + Eq + Hash + Send + 'static>(&self, queue: &Queue<K>) {
        let mut recoveries = self.0.recoveries.subscribe();
        let queue = queue.clone();
        tokio::spawn(async move {
            while recoveries.changed().await.is_ok() {
                queue.retry_failed();
            }
        });
    }

    /// Waits for the kind's first list. One that only an optional feature needs may be forbidden instead.
    pub async fn synced(&self, kind: Kind) {
        if let Some(sync) = self.0.kinds.get(&kind) {
            let _ = sync.subscribe().wait_for(|sync| !blocks_start(kind, sync.list_state)).await;
        }
    }

    /// Only bindings read pods, and they can do without the list for a while.
    pub async fn synced_but_for_pods(&self) {
        for &kind in self.0.kinds.keys().filter(|kind| **kind != Kind::Pod) {
            self.synced(kind).await;
        }
    }

    /// Waits until the reconcilers can start.
    pub async fn usable(&self) {
        self.synced_but_for_pods().await;
        let _ = tokio::time::timeout(PATIENCE_FOR_PODS, self.synced(Kind::Pod)).await;
    }

    /// Whether every kind is, the pods too.
    pub fn is_synced(&self) -> bool {
        !self.0.kinds.iter().any(|(&kind, sync)| blocks_start(kind, sync.borrow().list_state))
    }

    /// Whether the kind's table can be trusted: it was listed, has no CRD, or is switched off.
    pub fn is_complete(&self, kind: Kind) -> bool {
        let list_state = self.0.kinds.get(&kind).map(|sync| sync.borrow().list_state);
        !matches!(list_state, Some(ListState::Waiting | ListState::Forbidden))
    }

    /// Whether the kind exists in the cluster, and its objects are known.
    pub fn is_listed(&self, kind: Kind) -> bool {
        self.0.kinds.get(&kind).is_some_and(|sync| sync.borrow().list_state == ListState::Listed)
    }

    /// Whether the cache holds the write that got this version.
    pub fn has_reached(&self, kind: Kind, version: ResourceVersion) -> bool {
        self.0.kinds.get(&kind).is_some_and(|sync| sync.borrow().version >= version)
    }

    /// Waits for that, for a few seconds at most. Nobody acts on a table before its first list is whole.
    pub async fn caught_up(&self, kind: Kind, version: ResourceVersion) {
        self.wait(kind, &|sync| sync.version >= version || sync.list_state == ListState::Waiting).await;
    }

    /// Waits, for a few seconds at most, until changes to `kind` have made `condition` true.
    pub(super) async fn shows(&self, kind: Kind, condition: &(dyn Fn(&Cluster) -> bool + Sync)) {
        self.wait(kind, &|_| condition(&self.read())).await;
    }

    async fn wait(&self, kind: Kind, done: &(dyn Fn(SyncStatus) -> bool + Sync)) {
        let Some(mut updates) = self.0.kinds.get(&kind).map(watch::Sender::subscribe) else { return };
        let waiting = async {
            loop {
                // Copied, so that the channel's lock is free again before the cluster's is taken.
                let sync = *updates.borrow_and_update();
                if done(sync) || updates.changed().await.is_err() {
                    return;
                }
            }
        };
        if tokio::time::timeout(CATCH_UP, waiting).await.is_err() {
            tracing::warn!(%kind, "the watch lags behind the controller's own write");
        }
    }

    fn write<T>(&self, edit: impl FnOnce(&mut Cluster) -> T) -> T {
        edit(&mut self.0.cluster.write().unwrap_or_else(PoisonError::into_inner))
    }

    fn notify_recovery(&self) {
        self.0.recoveries.send_replace(());
    }

    fn notify(&self, change: &Change) {
        let subscribers = self.0.subscribers.read().unwrap_or_else(PoisonError::into_inner);
        let cluster = self.read();
        for subscriber in subscribers.iter() {
            // The panic hook logs it, and the watch must go on.
            let _ = catch_unwind(AssertUnwindSafe(|| subscriber(change, &cluster)));
        }
    }
}

pub fn is_of_gateways(kind: Kind) -> bool {
    ["gateway.networking.k8s.io", "gateway.k8s.aws"].contains(&kind.group())
}

pub fn is_wanted(kind: Kind, settings: &Settings) -> bool {
    let on = |gate| settings.gates.on(gate);
    match kind {
        Kind::AutoModeIngressClassParams | Kind::AutoModeTargetGroupBinding => on(Gate::AutoModeAPI),
        Kind::GlobalAccelerator => on(Gate::GlobalAcceleratorController),
        Kind::ListenerSet if !on(Gate::GatewayListenerSet) => false,
        _ if is_of_gateways(kind) => on(Gate::ALBGatewayAPI) || on(Gate::NLBGatewayAPI),
        _ => true,
    }
}

fn blocks_start(kind: Kind, list_state: ListState) -> bool {
    let optional = is_of_gateways(kind) || kind == Kind::GlobalAccelerator;
    list_state == ListState::Waiting || (list_state == ListState::Forbidden && !optional)
}
