//! A work queue: one run per key at a time, changes before background work, and backoff after failures.

mod schedule;
#[cfg(test)]
mod tests;

use std::hash::Hash;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};

use super::metrics::QueueMetrics;
use super::{Shutdown, lock};
use schedule::{LONGEST_BACKOFF, Priority, Schedule};

/// A run that hangs is cut off, so that its key and its worker are not lost for good.
const LONGEST_RUN: Duration = Duration::from_secs(30 * 60);
const GAUGE_PERIOD: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requeue {
    Done,
    After(Duration),
    /// Run again after a delay that doubles with each failure in a row.
    Failed,
}

#[derive(Clone, Copy, Debug)]
pub struct QueueDelays {
    /// How long a changed key waits for further changes.
    pub debounce: Duration,
    /// More than a minute counts as a minute.
    pub max_backoff: Duration,
}

impl Default for QueueDelays {
    fn default() -> Self {
        Self { debounce: Duration::ZERO, max_backoff: LONGEST_BACKOFF }
    }
}

pub struct Queue<K>(Arc<QueueState<K>>);

struct QueueState<K> {
    schedule: Mutex<Schedule<K>>,
    added: Notify,
    metrics: QueueMetrics,
}

impl<K> Clone for Queue<K> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K: Clone + Eq + Hash + Send + 'static> Queue<K> {
    /// `controller` is the label of its metrics.
    pub fn new(controller: &str, delays: QueueDelays) -> Self {
        let schedule = Mutex::new(Schedule::new(delays));
        let metrics = QueueMetrics::new(controller);
        Self(Arc::new(QueueState { schedule, added: Notify::new(), metrics }))
    }

    /// Something about the key has changed. If it is running, it runs once more.
    pub fn add(&self, key: K) {
        self.enqueue(key, Priority::Change);
    }

    /// Runs the key when no change is waiting.
    pub fn add_background(&self, key: K) {
        self.enqueue(key, Priority::Background);
    }

    /// Of several delays for one key, the one that ends first counts.
    pub fn add_after(&self, key: K, delay: Duration) {
        lock(&self.0.schedule).add_after(key, delay, Instant::now());
        self.0.added.notify_one();
    }

    /// Ends the backoff of every key whose last run failed.
    pub fn retry_failed(&self) {
        let failed = lock(&self.0.schedule).failed();
        failed.into_iter().for_each(|key| self.add(key));
    }

    fn enqueue(&self, key: K, priority: Priority) {
        if lock(&self.0.schedule).add(key, priority, Instant::now()) {
            self.0.metrics.adds.inc();
        }
        self.0.added.notify_one();
    }

    /// Runs keys until shutdown, and then waits for the runs under way. A run that panics has failed.
    pub async fn run<F>(&self, workers: usize, shutdown: &Shutdown, work: impl Fn(K) -> F + Send + Sync)
    where
        F: Future<Output = Requeue> + Send + 'static,
    {
        self.dispatch(workers, shutdown, &|key| work(key).boxed()).await;
    }

    async fn dispatch(
        &self,
        workers: usize,
        shutdown: &Shutdown,
        work: &(dyn Fn(K) -> BoxFuture<'static, Requeue> + Sync),
    ) {
        self.0.metrics.max_workers.set(workers as f64);
        let mut runs = JoinSet::new();
        while !shutdown.is_requested() {
            let now = Instant::now();
            let next = lock(&self.0.schedule).start(workers, now);
            if let Some((key, waited)) = next {
                self.0.metrics.waited.observe(waited.as_secs_f64());
                runs.spawn(self.clone().supervise(key.clone(), work(key)));
                continue;
            }
            let due = self.update_gauges(workers, now);
            let wake = due.into_iter().chain((!runs.is_empty()).then(|| now + GAUGE_PERIOD)).min();
            tokio::select! {
                () = self.0.added.notified() => {}
                () = sleep_until(wake.unwrap_or(now)), if wake.is_some() => {}
                Some(_) = runs.join_next() => {}
                () = shutdown.requested() => {}
            }
        }
        while runs.join_next().await.is_some() {}
    }

    /// Returns when the next key is due.
    fn update_gauges(&self, workers: usize, now: Instant) -> Option<Instant> {
        let schedule = lock(&self.0.schedule);
        let metrics = &self.0.metrics;
        metrics.changes.set(schedule.depth(Priority::Change) as f64);
        metrics.background.set(schedule.depth(Priority::Background) as f64);
        metrics.active_workers.set(schedule.ages(now).count() as f64);
        metrics.unfinished.set(schedule.ages(now).sum::<Duration>().as_secs_f64());
        metrics.longest.set(schedule.ages(now).max().unwrap_or_default().as_secs_f64());
        schedule.next_due(workers)
    }

    async fn supervise(self, key: K, run: BoxFuture<'static, Requeue>) {
        let started = Instant::now();
        let metrics = &self.0.metrics;
        let requeue = match timeout(LONGEST_RUN, AssertUnwindSafe(run).catch_unwind()).await {
            Ok(Ok(requeue)) => requeue,
            Ok(Err(_panic)) => {
                metrics.panics.inc();
                Requeue::Failed
            }
            Err(_elapsed) => {
                tracing::error!("a reconcile did not end within {LONGEST_RUN:?} and was cut off");
                metrics.timeouts.inc();
                Requeue::Failed
            }
        };
        metrics.finished(requeue, started.elapsed());
        lock(&self.0.schedule).finish(key, requeue, Instant::now());
    }
}
