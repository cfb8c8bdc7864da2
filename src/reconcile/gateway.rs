//! Does the Gateway API's [`housekeeping_tasks`](gateway::housekeeping_tasks): all of them at once, after any change that may bring one.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::{FutureExt, StreamExt, stream};
use jiff::Timestamp;
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Code, Diagnostic, Kind};
use lbc_core::frontend::gateway::{self, HousekeepingTask};
use lbc_core::plan::Failure;

use super::events::PublishedDiagnostics;
use crate::runtime::{Context, Queue, QueueDelays, Requeue, is_of_gateways, lock};

const DEBOUNCE: Duration = Duration::from_millis(100);

struct HousekeepingReconciler {
    context: Arc<Context>,
    published: Mutex<PublishedDiagnostics>,
}

/// Returns after shutdown.
pub async fn run(context: Arc<Context>) {
    let queue =
        Queue::new("aws-lbc-gateway-class-controller", QueueDelays { debounce: DEBOUNCE, ..QueueDelays::default() });
    let subscriber = queue.clone();
    context.caches.subscribe(move |change, cluster| {
        let frees_configuration = change.kind() == Kind::Service
            && cluster.target_group_configurations.iter().any(|config| config.meta.is_deleting());
        if is_of_gateways(change.kind()) || frees_configuration {
            subscriber.add(());
        }
    });
    let subscriber = queue.clone();
    context.secrets.subscribe(move |_, _| subscriber.add(()));
    context.caches.retry_on_recovery(&queue);
    queue.add(());
    let reconciler = Arc::new(HousekeepingReconciler { context: context.clone(), published: Mutex::default() });
    queue.run(1, &context.shutdown, |()| reconciler.clone().pass()).await;
}

/// Whether a class or a configuration that looks unused may have a user that the snapshot does not show.
fn may_hide_a_user(cluster: &Cluster) -> bool {
    let unreadable = cluster.unreadable.keys().map(|object| object.kind);
    cluster.stale.keys().copied().chain(unreadable).any(is_of_gateways)
}

impl HousekeepingReconciler {
    async fn pass(self: Arc<Self>) -> Requeue {
        let Context { caches, secrets, settings, events, .. } = &*self.context;
        // Whatever cannot be listed may be the user of a configuration.
        if Cluster::KINDS.iter().any(|kind| is_of_gateways(*kind) && !caches.is_complete(*kind)) {
            return Requeue::After(Duration::from_secs(30));
        }
        let needed = gateway::secrets_in_use(&caches.read());
        let mut missing = BTreeSet::new();
        for (namespace, name) in needed {
            if matches!(secrets.get(&namespace, &name).await, Ok(None)) {
                missing.insert((namespace, name));
            }
        }
        let mut tasks = gateway::housekeeping_tasks(&caches.read(), settings, &missing, Timestamp::now());
        if !caches.is_listed(Kind::Gateway) {
            tasks.retain(|task| matches!(task, HousekeepingTask::RemoveFinalizer(..)));
        }
        let in_doubt = may_hide_a_user(&caches.read());
        let postponed =
            tasks.extract_if(.., |task| in_doubt && matches!(task, HousekeepingTask::RemoveFinalizer(..))).count();
        let work: Vec<_> = tasks.into_iter().map(|task| self.carry_out(task).boxed()).collect();
        let results: Vec<_> =
            stream::iter(work).buffer_unordered(settings.gateway_class_max_concurrent_reconciles).collect().await;
        let found: BTreeSet<Diagnostic> = results.into_iter().flatten().collect();
        let failed = postponed > 0 || found.iter().any(Diagnostic::is_error);
        let mut published = lock(&self.published);
        published.retain(|diagnostic| found.contains(diagnostic));
        for diagnostic in found.iter().filter(|diagnostic| published.admit(diagnostic, Instant::now())) {
            super::events::warn(events, diagnostic, diagnostic.code.reason());
        }
        if failed { Requeue::Failed } else { Requeue::Done }
    }

    async fn carry_out(&self, task: HousekeepingTask) -> Option<Diagnostic> {
        let objects = &self.context.objects;
        let (result, object, code, subject) = match task {
            HousekeepingTask::Explain(diagnostic) => return Some(diagnostic),
            HousekeepingTask::AddFinalizer(object, name) => (
                objects.add_finalizer(&object, &name).await.map(drop),
                object,
                Code::FinalizerRefused,
                "adding the finalizer",
            ),
            HousekeepingTask::RemoveFinalizer(object, name) => {
                (objects.remove_finalizer(&object, &name).await, object, Code::FinalizerKept, "removing the finalizer")
            }
            HousekeepingTask::SetStatus(write) => {
                let result = objects.patch_status_at(&write.object, write.version, write.status).await;
                (result, write.object, Code::StatusRefused, "writing its status")
            }
        };
        result.err().map(|error| Failure { code, ..error.into() }.on(&object, subject))
    }
}
