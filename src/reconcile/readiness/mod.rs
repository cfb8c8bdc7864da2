//! Tells each object whether it works: by its `Ready` condition, its last event, and a gauge.
//!
//! The passes over stacks and bindings report to the [`board`], which joins what they have found. Writing conditions
//! and reading the targets' health have queues of their own, so that neither holds up a change.

mod board;
mod health_reads;
mod health_watch;
mod writer;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use lbc_core::binding::{Binding, BindingKey, Endpoints, Health};
use lbc_core::cluster::{Change, Cluster};
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::model::StackId;
use lbc_core::plan::{Outcome, Write};
use lbc_core::status::{self, ManifestVersion, MemberProgress, Readiness, VersionDigest};

use self::board::Board;
pub use self::health_watch::TargetSummary;
use crate::runtime::{Context, Queue, QueueDelays, lock};

/// The states that an edit passes through in a moment are not worth a write.
const DEBOUNCE: Duration = Duration::from_millis(200);
const WRITERS: usize = 4;
const HEALTH_READERS: usize = 2;

/// The versions of a stack's members at the start of a pass. The pass sees these or later ones.
pub type MemberVersions = BTreeMap<ObjectRef, VersionDigest>;

pub struct ReadinessTracker {
    context: Arc<Context>,
    /// Taken after the caches' guard, never before.
    board: Mutex<Board>,
    writes: Queue<ObjectRef>,
    health_reads: Queue<BindingKey>,
}

impl ReadinessTracker {
    pub fn new(context: Arc<Context>) -> Arc<Self> {
        let writes = Queue::new("readiness", QueueDelays { debounce: DEBOUNCE, ..QueueDelays::default() });
        let health_reads = Queue::new("target-health", QueueDelays::default());
        let board = Board::new(context.events.clone(), writes.clone(), health_reads.clone());
        let tracker = Arc::new(Self { context, board: Mutex::new(board), writes, health_reads });
        let subscriber = tracker.clone();
        tracker.context.caches.subscribe(move |change, cluster| subscriber.on_change(change, cluster));
        tracker
    }

    /// Returns after shutdown.
    pub async fn run(self: Arc<Self>) {
        self.queue_outdated();
        let shutdown = &self.context.shutdown;
        tokio::join!(
            self.writes.run(WRITERS, shutdown, |object| self.clone().write(object)),
            self.health_reads.run(HEALTH_READERS, shutdown, |key| self.clone().read_health(key)),
        );
    }

    /// An object that left this controller while none ran still has its condition. One whose condition is current
    /// may be another installation's.
    fn queue_outdated(&self) {
        let cluster = self.context.caches.read();
        let objects = [Kind::Ingress, Kind::Service].into_iter().flat_map(|kind| cluster.object_refs(kind));
        let with_condition = objects.filter(|object| status::stored(object, &cluster).is_some());
        let outdated = with_condition.filter(|object| status::current(object, &cluster).is_none());
        for object in outdated {
            if object.kind == Kind::Service {
                self.doubt_backend(&object.namespace, &object.name, &cluster);
            }
            self.writes.add(object);
        }
    }

    /// Somebody may have replaced the object, and its condition with it.
    fn on_change(&self, change: &Change, cluster: &Cluster) {
        if let Change::Service { old: Some(old), new: Some(new) } = change
            && old.spec.leads_elsewhere_than(&new.spec)
        {
            self.doubt_backend(&new.meta.namespace, &new.meta.name, cluster);
        }
        let kind = change.kind();
        if kind == Kind::IngressClass {
            lock(&self.board).without_a_stack().for_each(|object| self.writes.add(object.clone()));
        }
        if !status::has_state(kind) {
            return;
        }
        let (old, new) = change.metas();
        let board = lock(&self.board);
        let objects = old.into_iter().chain(new).map(|meta| meta.object_ref(kind));
        objects.filter(|object| board.knows(object)).for_each(|object| self.writes.add(object));
    }

    /// Nodes stay the same targets when their Service is edited, and keep their health for a while.
    fn doubt_backend(&self, namespace: &str, service: &str, cluster: &Cluster) {
        let mut board = lock(&self.board);
        for key in BindingKey::of_service(cluster, namespace, service) {
            let has_nodes = key.has_instance_targets(cluster);
            board.edit_binding(&key, cluster, |entry| match has_nodes {
                true => entry.health.check_changed(Instant::now()),
                false => entry.health.doubt(Instant::now()),
            });
        }
    }

    /// For an object that asks for this controller, and is in no stack.
    pub fn note_refused(&self, object: &ObjectRef) {
        lock(&self.board).add_without_a_stack(object);
        self.writes.add(object.clone());
    }

    pub fn versions_of<'a>(members: impl Iterator<Item = &'a ObjectRef>, cluster: &Cluster) -> MemberVersions {
        members.filter_map(|member| Some((member.clone(), ManifestVersion::of(member, cluster)?.digest()))).collect()
    }

    /// Those of the stack's members that `progress` lacks stay as they were. Others have left it.
    pub fn stack_passed(
        &self,
        id: &StackId,
        versions: &MemberVersions,
        progress: BTreeMap<&ObjectRef, MemberProgress>,
    ) {
        let cluster = self.context.caches.read();
        lock(&self.board).set_members(id, versions, progress, &cluster);
    }

    /// Comes before [`Self::stack_passed`], so that no verdict from before a change of the check counts for the edit.
    pub fn note_health_checks(&self, outcome: &Outcome) {
        let cluster = self.context.caches.read();
        let mut board = lock(&self.board);
        let changed = outcome.done.iter().filter_map(|step| match &step.write {
            Write::SetHealthCheck { arn, .. } => Some(arn),
            _ => None,
        });
        let changed = Vec::from_iter(changed);
        for group in outcome.bound_groups.values() {
            board.edit_binding(&group.binding, &cluster, |entry| {
                entry.health.set_check(&group.health_check);
                if changed.contains(&&group.arn) {
                    entry.health.check_changed(Instant::now());
                }
            });
        }
    }

    /// `trouble` is what keeps the binding from working, and `targets` what the pass knows of them if it got that far.
    pub fn binding_passed(&self, binding: &Binding, trouble: Option<Readiness>, targets: Option<&TargetSummary>) {
        let cluster = self.context.caches.read();
        lock(&self.board).edit_binding(&binding.key(), &cluster, |entry| {
            entry.version = Some(ManifestVersion::of_meta(&binding.meta).digest());
            entry.trouble = trouble;
            if let Some(targets) = targets {
                entry.health.follow_pass(binding, targets, &cluster, Instant::now());
            }
        });
    }

    /// For a reading that was made outside a pass.
    pub fn health_read(&self, binding: &Binding, health: &Health) {
        let cluster = self.context.caches.read();
        let Ok(endpoints) = Endpoints::resolve(binding, &cluster, &self.context.settings) else { return };
        lock(&self.board).edit_binding(&binding.key(), &cluster, |entry| {
            entry.health.observe(binding, &endpoints, health, &cluster, Instant::now());
        });
    }

    /// Withdraws the verdict on a binding's targets until the next reading.
    pub fn doubt_health(&self, key: &BindingKey, cluster: &Cluster) {
        lock(&self.board).edit_binding(key, cluster, |entry| entry.health.doubt(Instant::now()));
    }

    /// Whether only the sweep will tell how the binding's targets are.
    pub fn lacks_verdict(&self, key: &BindingKey) -> bool {
        let cluster = self.context.caches.read();
        lock(&self.board).edit_binding(key, &cluster, |entry| entry.health.lacks_verdict()).unwrap_or(false)
    }
}
