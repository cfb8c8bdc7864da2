//! Every metric, once. `docs/reference/metrics.md` is generated from this table.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use prometheus::core::Collector;
use prometheus::{CounterVec, GaugeVec, HistogramOpts, HistogramVec, Opts, Registry};

use super::figures::Figures;

const SECONDS: &[f64] = prometheus::DEFAULT_BUCKETS;
const RETRIES: &[f64] = &[0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10.];
const POWERS_OF_TEN: &[f64] = &[1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1., 10., 100., 1000.];
const MINUTES: &[f64] = &[10., 30., 60., 120., 180., 240., 300., 360., 420., 480., 540., 600.];
const RECONCILES: &[f64] = &[
    0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9, 1., 1.25, 1.5, 1.75,
    2., 2.5, 3., 3.5, 4., 4.5, 5., 6., 7., 8., 9., 10., 15., 20., 25., 30., 40., 50., 60.,
];

fn registered<M: Collector + Clone + 'static>(registry: &Registry, metric: prometheus::Result<M>) -> M {
    let metric = metric.and_then(|metric| registry.register(Box::new(metric.clone())).map(|()| metric));
    metric.expect("the table's names are valid and distinct")
}

macro_rules! metrics {
    ($(#[doc = $help:literal] $field:ident: $type:ident $(in $buckets:ident)? = $name:literal [$($label:ident),*],)*) => {
        pub struct Metrics {
            pub(super) registry: Registry,
            pub(super) figures: Mutex<Figures>,
            pub(super) is_observer: AtomicBool,
            $(#[doc = $help] pub $field: $type,)*
        }

        impl Metrics {
            pub(super) fn new() -> Self {
                let registry = Registry::new();
                #[cfg(target_os = "linux")]
                let _ = registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()));
                Self {
                    $($field: {
                        let options = Opts::new($name, $help.trim());
                        $(let options = HistogramOpts::from(options).buckets($buckets.to_vec());)?
                        registered(&registry, $type::new(options, &[$(stringify!($label)),*]))
                    },)*
                    registry,
                    figures: Mutex::default(),
                    is_observer: AtomicBool::new(false),
                }
            }
        }

        /// Name, type, labels and help.
        #[cfg(test)]
        pub const TABLE: &[(&str, &str, &[&str], &str)] =
            &[$(($name, stringify!($type), &[$(stringify!($label)),*], $help),)*];
    };
}

metrics! {
    /// Is 1 for each object that is held, or whose last reconcile failed.
    failing: GaugeVec = "awslbc_object_failing" [kind, namespace, name],
    /// Is 1 for each object that is [not ready](status.md#reasons) because something is wrong.
    not_ready: GaugeVec = "awslbc_object_not_ready" [kind, namespace, name, reason],
    /// Is 1 if the last reconcile succeeded, and 0 if not. An Ingress group has one series, with its name and no namespace.
    condition: GaugeVec = "awslbc_controller_reconcile_condition" [controller, namespace, name],
    /// Is 1 for each kind that the controller cannot list or watch, and 0 for the others. Objects that depend on such a kind are held.
    watch_failing: GaugeVec = "awslbc_watch_failing" [resource],
    /// Counts the objects and groups that no longer exist but still have resources in AWS. It is updated once per sync period.
    orphaned: GaugeVec = "awslbc_orphaned_stacks" [],
    /// Counts the changes made directly in AWS that the controller has undone, by object.
    drift_repairs: CounterVec = "awslbc_drift_repairs_total" [kind, namespace, name],
    /// Counts a load balancer's rules, target groups or certificates, in the way that AWS counts them towards its quota.
    quota_used: GaugeVec = "awslbc_quota_used" [owner, load_balancer, quota],
    /// Gives that quota, which is AWS's default or the number that AWS has refused to exceed. It is absent once the default is exceeded, and for a group that can get more ALBs.
    quota_limit: GaugeVec = "awslbc_quota_limit" [owner, load_balancer, quota],
    /// Gives the Unix time at which an ACM certificate on a listener expires. A new certificate appears within a minute.
    certificate_expiry: GaugeVec = "awslbc_certificate_expiry_timestamp_seconds" [owner, load_balancer, certificate],
    /// Gives the seconds since the oldest part of each cache was known to be current.
    cache_age: GaugeVec = "awslbc_cache_age_seconds" [source, cache],
    /// Gives the value of `--sync-period`.
    sync_period: GaugeVec = "awslbc_sync_period_seconds" [],
    /// Counts the pods or nodes that a TargetGroupBinding should have as targets.
    ready_endpoints: GaugeVec = "awslbc_binding_ready_endpoints" [namespace, name],
    /// Counts the targets that a TargetGroupBinding has in AWS, healthy or not. Draining targets are left out.
    registered_targets: GaugeVec = "awslbc_binding_registered_targets" [namespace, name],
    /// Counts the healthy targets of a TargetGroupBinding, as of the [last read](status.md#when-health-is-read).
    healthy_targets: GaugeVec = "awslbc_binding_healthy_targets" [namespace, name],
    /// Counts failed reconciles, by the stage that failed.
    stage_errors: CounterVec = "awslbc_controller_reconcile_errors_total" [controller, error_category],
    /// Measures the seconds spent in each stage of a reconcile.
    stage_seconds: HistogramVec in SECONDS = "awslbc_controller_reconcile_stage_duration" [controller, reconcile_stage],
    /// Counts the Kubernetes objects in the cache.
    cached_objects: GaugeVec = "awslbc_controller_cache_object_total" [resource],
    /// Counts the reconciles of each controller's three busiest objects, over the last full three minutes.
    top_talkers: GaugeVec = "awslbc_controller_top_talkers" [controller, namespace, name],
    /// Measures the seconds until a pod's readiness gate turned true, by TargetGroupBinding.
    gate_seconds: HistogramVec in MINUTES = "awslbc_readiness_gate_ready_seconds" [namespace, name],
    /// Counts how often a pod was left out of a QUIC target group because it has no server ID, by TargetGroupBinding.
    quic_without_id: CounterVec = "awslbc_quic_target_missing_server_id" [namespace, name],
    /// Is 1 for each target group, with the Service that provides its targets.
    target_groups: GaugeVec = "aws_target_group_info" [namespace, service, target_group],

    /// With `--observe-only`, counts the `changes` that the controller would make, the `held_objects` and the `failed_reads`.
    observer_findings: GaugeVec = "awslbc_observer_findings" [type],
    /// With `--observe-only`, counts the changes that the controller would make, by object or group and by IAM action.
    observer_changes: GaugeVec = "awslbc_observer_changes" [owner, operation],
    /// With `--observe-only`, is 1 for each object that the controller would hold.
    observer_held: GaugeVec = "awslbc_observer_held_object" [kind, namespace, name, code],
    /// With `--observe-only`, gives the Unix time at which the last comparison ended.
    observer_compared: GaugeVec = "awslbc_observer_last_comparison_timestamp_seconds" [],

    /// Counts finished reconciles, by result.
    reconciles: CounterVec = "controller_runtime_reconcile_total" [controller, result],
    /// Counts the reconciles that failed.
    reconcile_errors: CounterVec = "controller_runtime_reconcile_errors_total" [controller],
    /// Is always 0, because every failure is retried.
    terminal_errors: CounterVec = "controller_runtime_terminal_reconcile_errors_total" [controller],
    /// Counts the reconciles that ended in a panic.
    panics: CounterVec = "controller_runtime_reconcile_panics_total" [controller],
    /// Counts the reconciles that were cancelled after 30 minutes.
    timeouts: CounterVec = "controller_runtime_reconcile_timeouts_total" [controller],
    /// Measures the seconds that a reconcile takes.
    reconcile_seconds: HistogramVec in RECONCILES = "controller_runtime_reconcile_time_seconds" [controller],
    /// Gives the number of workers, which is 0 on a standby replica.
    max_workers: GaugeVec = "controller_runtime_max_concurrent_reconciles" [controller],
    /// Counts the workers that are busy.
    active_workers: GaugeVec = "controller_runtime_active_workers" [controller],
    /// Counts the items that wait for a worker. Changes have the priority 0, and periodic checks have -100.
    depth: GaugeVec = "workqueue_depth" [name, controller, priority],
    /// Counts the items added to the queue.
    adds: CounterVec = "workqueue_adds_total" [name, controller],
    /// Counts the items put back to run later.
    retries: CounterVec = "workqueue_retries_total" [name, controller],
    /// Measures the seconds that an item waited in the queue.
    queue_seconds: HistogramVec in POWERS_OF_TEN = "workqueue_queue_duration_seconds" [name, controller],
    /// Measures the seconds that an item took to process.
    work_seconds: HistogramVec in POWERS_OF_TEN = "workqueue_work_duration_seconds" [name, controller],
    /// Gives the total age of the running reconciles.
    unfinished_seconds: GaugeVec = "workqueue_unfinished_work_seconds" [name, controller],
    /// Gives the age of the oldest running reconcile.
    longest_seconds: GaugeVec = "workqueue_longest_running_processor_seconds" [name, controller],

    /// Counts AWS calls, however many attempts each took.
    aws_calls: CounterVec = "aws_api_calls_total" [service, operation, status_code, error_code],
    /// Measures the seconds that an AWS call takes, including its retries.
    aws_call_seconds: HistogramVec in SECONDS = "aws_api_call_duration_seconds" [service, operation],
    /// Measures the retries of each AWS call.
    aws_call_retries: HistogramVec in RETRIES = "aws_api_call_retries" [service, operation],
    /// Counts single attempts. `status` repeats `status_code`, and both are 0 if no reply came.
    aws_requests: CounterVec = "aws_api_requests_total" [service, operation, status_code, status, error_code],
    /// Measures the seconds that an attempt takes.
    aws_request_seconds: HistogramVec in SECONDS = "aws_api_request_duration_seconds" [service, operation],
    /// Counts the AWS calls that were denied.
    aws_denied: CounterVec = "aws_api_call_permission_errors_total" [service, operation, status_code, error_code],
    /// Counts the AWS calls that exceeded a quota.
    aws_over_quota: CounterVec = "aws_api_call_service_limit_exceeded_errors_total" [service, operation, status_code, error_code],
    /// Counts the AWS calls that were still throttled at their last attempt.
    aws_throttled: CounterVec = "aws_api_call_throttled_errors_total" [service, operation, status_code, error_code],
    /// Counts the AWS calls that were refused as invalid.
    aws_invalid: CounterVec = "aws_api_call_validation_errors_total" [service, operation, status_code, error_code],

    /// Counts admission requests, by HTTP status.
    webhook_requests: CounterVec = "controller_runtime_webhook_requests_total" [webhook, code],
    /// Counts the admission requests that are being answered.
    webhooks_in_flight: GaugeVec = "controller_runtime_webhook_requests_in_flight" [webhook],
    /// Measures the seconds that an admission request takes.
    webhook_seconds: HistogramVec in POWERS_OF_TEN = "controller_runtime_webhook_latency_seconds" [webhook],
    /// Counts the admission requests that ended in a panic.
    webhook_panics: CounterVec = "controller_runtime_webhook_panics_total" [],
    /// Counts the objects that a validating webhook refused.
    validation_failures: CounterVec = "awslbc_webhook_validation_failure_total" [webhook_name, error_category],
    /// Counts the objects that a mutating webhook refused.
    mutation_failures: CounterVec = "awslbc_webhook_mutation_failure_total" [webhook_name, error_category],
    /// Counts how often the webhooks' certificate was loaded.
    certificate_reads: CounterVec = "certwatcher_read_certificate_total" [],
    /// Counts how often the webhooks' certificate could not be loaded.
    certificate_errors: CounterVec = "certwatcher_read_certificate_errors_total" [],

    /// Is 1 on the leader, and 0 on a standby replica.
    leader: GaugeVec = "leader_election_master_status" [name],
    /// Counts requests to the Kubernetes API.
    rest_requests: CounterVec = "rest_client_requests_total" [code, method, host],
}
