//! The series of one work queue.

use std::time::Duration;

use prometheus::{Counter, Gauge, Histogram};

use super::METRICS;
use crate::runtime::Requeue;

pub struct QueueMetrics {
    pub adds: Counter,
    pub panics: Counter,
    pub timeouts: Counter,
    pub changes: Gauge,
    pub background: Gauge,
    pub max_workers: Gauge,
    pub active_workers: Gauge,
    pub unfinished: Gauge,
    pub longest: Gauge,
    pub waited: Histogram,
    succeeded: Counter,
    requeued: Counter,
    failed: Counter,
    errors: Counter,
    retries: Counter,
    durations: [Histogram; 2],
}

impl QueueMetrics {
    pub fn new(name: &str) -> Self {
        let all = &*METRICS;
        let controller = &[name];
        let queue = &[name, name];
        // Queries written for upstream name these two, which stay 0 here.
        all.reconciles.with_label_values(&[name, "requeue"]);
        all.terminal_errors.with_label_values(controller);
        Self {
            adds: all.adds.with_label_values(queue),
            panics: all.panics.with_label_values(controller),
            timeouts: all.timeouts.with_label_values(controller),
            changes: all.depth.with_label_values(&[name, name, "0"]),
            background: all.depth.with_label_values(&[name, name, "-100"]),
            max_workers: all.max_workers.with_label_values(controller),
            active_workers: all.active_workers.with_label_values(controller),
            unfinished: all.unfinished_seconds.with_label_values(queue),
            longest: all.longest_seconds.with_label_values(queue),
            waited: all.queue_seconds.with_label_values(queue),
            succeeded: all.reconciles.with_label_values(&[name, "success"]),
            requeued: all.reconciles.with_label_values(&[name, "requeue_after"]),
            failed: all.reconciles.with_label_values(&[name, "error"]),
            errors: all.reconcile_errors.with_label_values(controller),
            retries: all.retries.with_label_values(queue),
            durations: [all.reconcile_seconds.with_label_values(controller), all.work_seconds.with_label_values(queue)],
        }
    }

    pub fn finished(&self, outcome: Requeue, took: Duration) {
        self.durations.iter().for_each(|histogram| histogram.observe(took.as_secs_f64()));
        let counters: &[&Counter] = match outcome {
            Requeue::Done => &[&self.succeeded],
            Requeue::After(_) => &[&self.requeued, &self.retries],
            Requeue::Failed => &[&self.failed, &self.errors, &self.retries],
        };
        counters.iter().for_each(|counter| counter.inc());
    }
}
