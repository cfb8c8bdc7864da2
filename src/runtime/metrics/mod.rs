//! Prometheus metrics, under the names that dashboards for upstream's controller use.

mod aws;
mod figures;
mod queue;
mod table;
mod talkers;

use std::sync::LazyLock;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use lbc_core::cluster::{Cluster, ReadyReason};
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::settings::Settings;
use prometheus::{HistogramTimer, TextEncoder};

pub use aws::AwsMetrics;
pub use figures::{BalancerFigures, Cache, QuotaUse, StackFigures};
pub use queue::QueueMetrics;
use table::Metrics;

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

/// The other series would tell of what an observer's passes only pretend to do.
const OF_AN_OBSERVER: &[&str] = &[
    "aws_api_",
    "awslbc_cache_age_seconds",
    "awslbc_controller_cache_object_total",
    "awslbc_observer_",
    "awslbc_sync_period_seconds",
    "awslbc_watch_failing",
    "process_",
    "rest_client_",
];

impl Metrics {
    /// Creates the series that alerts expect from the start, on a standby too.
    pub fn prepare(&self, settings: &Settings) {
        self.is_observer.store(settings.observe_only, Ordering::Relaxed);
        for controller in ["ingress", "service", "targetGroupBinding"] {
            QueueMetrics::new(controller);
        }
        for counter in [&self.webhook_panics, &self.certificate_reads, &self.certificate_errors] {
            counter.with_label_values::<&str>(&[]);
        }
        self.leader.with_label_values(&[&settings.leader_election_id]);
        self.sync_period.with_label_values::<&str>(&[]).set(settings.sync_period.as_secs_f64());
    }

    /// The series goes by itself when the object does.
    pub fn set_failing(&self, object: &ObjectRef, failing: bool) {
        set_present(&self.failing, &[object.kind.api().1, &object.namespace, &object.name], failing);
    }

    pub fn count_drift_repair(&self, object: &ObjectRef) {
        self.drift_repairs.with_label_values(&[object.kind.api().1, &object.namespace, &object.name]).inc();
    }

    /// Drops the series of an object that is gone.
    pub fn forget_object(&self, object: &ObjectRef) {
        self.set_failing(object, false);
        let _ = self.drift_repairs.remove_label_values(&[object.kind.api().1, &object.namespace, &object.name]);
    }

    pub fn set_not_ready(&self, object: &ObjectRef, reason: ReadyReason, is_so: bool) {
        set_present(
            &self.not_ready,
            &[object.kind.api().1, &object.namespace, &object.name, &reason.to_string()],
            is_so,
        );
    }

    pub fn set_healthy_targets(&self, namespace: &str, binding: &str, count: usize) {
        self.healthy_targets.with_label_values(&[namespace, binding]).set(count as f64);
    }

    pub fn forget_healthy_targets(&self, namespace: &str, binding: &str) {
        set_present(&self.healthy_targets, &[namespace, binding], false);
    }

    pub fn set_condition(&self, controller: &str, namespace: &str, name: &str, has_succeeded: bool) {
        self.condition.with_label_values(&[controller, namespace, name]).set(has_succeeded.into());
    }

    pub fn forget_condition(&self, controller: &str, namespace: &str, name: &str) {
        set_present(&self.condition, &[controller, namespace, name], false);
    }

    pub fn set_watch_failing(&self, kind: Kind, failing: bool) {
        self.watch_failing.with_label_values(&[kind.resource()]).set(failing.into());
    }

    pub fn set_orphaned_stacks(&self, count: usize) {
        self.orphaned.with_label_values::<&str>(&[]).set(count as f64);
    }

    /// Measures until the timer is dropped.
    pub fn stage(&self, controller: &str, stage: &str) -> HistogramTimer {
        self.stage_seconds.with_label_values(&[controller, stage]).start_timer()
    }

    pub fn reconcile_error(&self, controller: &str, category: &str) {
        self.stage_errors.with_label_values(&[controller, category]).inc();
    }

    /// Counts a reconcile of this object towards the busiest ones.
    pub fn reconciled(&self, controller: &'static str, namespace: &str, name: &str) {
        super::lock(&talkers::TALKERS).count(controller, namespace, name, Instant::now());
    }

    pub fn target_group_info(&self, namespace: &str, service: &str, arn: &str, bound: bool) {
        set_present(&self.target_groups, &[namespace, service, arn.rsplit(':').next().unwrap_or(arn)], bound);
    }

    pub fn binding_targets(&self, namespace: &str, binding: &str, ready: usize, registered: usize) {
        self.ready_endpoints.with_label_values(&[namespace, binding]).set(ready as f64);
        self.registered_targets.with_label_values(&[namespace, binding]).set(registered as f64);
        self.set_has_targets(namespace, binding, registered > 0);
    }

    pub fn readiness_gate_ready(&self, namespace: &str, binding: &str, waited: Duration) {
        self.gate_seconds.with_label_values(&[namespace, binding]).observe(waited.as_secs_f64());
    }

    pub fn quic_targets_without_id(&self, namespace: &str, binding: &str, count: usize) {
        if count > 0 {
            self.quic_without_id.with_label_values(&[namespace, binding]).inc_by(count as f64);
        }
    }

    /// Drops the series of a binding that is gone.
    pub fn forget_binding(&self, namespace: &str, binding: &str) {
        self.set_has_targets(namespace, binding, false);
        let _ = self.ready_endpoints.remove_label_values(&[namespace, binding]);
        let _ = self.registered_targets.remove_label_values(&[namespace, binding]);
        let _ = self.gate_seconds.remove_label_values(&[namespace, binding]);
        let _ = self.quic_without_id.remove_label_values(&[namespace, binding]);
    }

    pub fn count_objects(&self, cluster: &Cluster) {
        let set = |resource, count: usize| self.cached_objects.with_label_values(&[resource]).set(count as f64);
        set("ingress", cluster.ingresses.iter().count());
        set("service", cluster.services.iter().count());
        set("targetgroupbinding", cluster.bindings.iter().count() + cluster.auto_mode_bindings.iter().count());
    }

    /// The text format.
    pub fn render(&self) -> String {
        self.write_figures(Instant::now());
        self.top_talkers.reset();
        for (labels, count) in super::lock(&talkers::TALKERS).top(Instant::now()) {
            self.top_talkers.with_label_values(&labels).set(count.into());
        }
        let mut families = self.registry.gather();
        if self.is_observer.load(Ordering::Relaxed) {
            families.retain(|family| OF_AN_OBSERVER.iter().any(|prefix| family.name().starts_with(prefix)));
        }
        TextEncoder::new().encode_to_string(&families).unwrap_or_default()
    }
}

fn set_present(gauge: &prometheus::GaugeVec, labels: &[&str], present: bool) {
    if present {
        gauge.with_label_values(labels).set(1.0);
    } else {
        // It fails for a series that does not exist.
        let _ = gauge.remove_label_values(labels);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_is_current() {
        let mut page = include_str!("preface.md").to_owned();
        for (name, kind, labels, help) in table::TABLE {
            let kind = kind.trim_end_matches("Vec").to_lowercase();
            page += &format!("| `{name}` | {kind} | {} |{help} |\n", labels.join(", "));
        }
        lbc_core::generated::assert_current("docs/reference/metrics.md", &page);
    }

    #[test]
    fn a_failing_object_has_a_series_until_it_recovers() {
        let metrics = Metrics::new();
        let object =
            ObjectRef { kind: Kind::Ingress, namespace: "shop".into(), name: "web".into(), uid: String::new() };
        metrics.set_failing(&object, true);
        assert!(metrics.render().contains(r#"awslbc_object_failing{kind="Ingress",name="web",namespace="shop"} 1"#));
        metrics.set_failing(&object, false);
        assert!(!metrics.render().contains("awslbc_object_failing"));
    }
}
