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
    /// 1 for each object whose last reconcile failed or that is held.
    failing: GaugeVec = "awslbc_object_failing" [kind, namespace, name],
    /// 1 for each object that is [not ready](status.md#reasons) because something is wrong, with the reason.
    not_ready: GaugeVec = "awslbc_object_not_ready" [kind, namespace, name, reason],
    /// 1 if the last reconcile succeeded, and 0 if not. An Ingress group has one series, with its name and no namespace.
    condition: GaugeVec = "awslbc_controller_reconcile_condition" [controller, namespace, name],
    /// 1 for each kind that the controller cannot list or watch, and 0 for the others. What depends on it is held.
    watch_failing: GaugeVec = "awslbc_watch_failing" [resource],
    /// Stacks that have resources in AWS and no object in the cluster, as of the last sweep.
    orphaned: GaugeVec = "awslbc_orphaned_stacks" [],
    /// Changes made outside the controller that it has undone, by the object whose AWS resources they were made to.
    drift_repairs: CounterVec = "awslbc_drift_repairs_total" [kind, namespace, name],
    /// Rules, target groups or certificates that a load balancer has, as AWS counts them towards its quota.
    quota_used: GaugeVec = "awslbc_quota_used" [owner, load_balancer, quota],
    /// That quota: AWS's default, or what AWS has refused to exceed. Absent beyond the default, and for a group that can get further ALBs.
    quota_limit: GaugeVec = "awslbc_quota_limit" [owner, load_balancer, quota],
    /// When each ACM certificate on a listener expires, in Unix seconds. It appears within a minute.
    certificate_expiry: GaugeVec = "awslbc_certificate_expiry_timestamp_seconds" [owner, load_balancer, certificate],
    /// Seconds since the oldest part of each cache was known to be current.
    cache_age: GaugeVec = "awslbc_cache_age_seconds" [source, cache],
    /// The value of `--sync-period`.
    sync_period: GaugeVec = "awslbc_sync_period_seconds" [],
    /// Pods or nodes that a binding should have as targets.
    ready_endpoints: GaugeVec = "awslbc_binding_ready_endpoints" [namespace, name],
    /// Targets that a binding has in AWS, healthy or not, without the draining ones.
    registered_targets: GaugeVec = "awslbc_binding_registered_targets" [namespace, name],
    /// Healthy targets of a binding, when its target group was [last read](status.md#when-health-is-read).
    healthy_targets: GaugeVec = "awslbc_binding_healthy_targets" [namespace, name],
    /// Failures, by the stage that failed.
    stage_errors: CounterVec = "awslbc_controller_reconcile_errors_total" [controller, error_category],
    /// Seconds spent in each stage of a reconcile.
    stage_seconds: HistogramVec in SECONDS = "awslbc_controller_reconcile_stage_duration" [controller, reconcile_stage],
    /// Objects in the cache.
    cached_objects: GaugeVec = "awslbc_controller_cache_object_total" [resource],
    /// Reconciles of the three busiest objects of each controller, in the last full three minutes.
    top_talkers: GaugeVec = "awslbc_controller_top_talkers" [controller, namespace, name],
    /// Seconds until a pod's readiness gate turned true, by binding.
    gate_seconds: HistogramVec in MINUTES = "awslbc_readiness_gate_ready_seconds" [namespace, name],
    /// Pods that a pass left out of a QUIC target group for lack of a server id, by binding.
    quic_without_id: CounterVec = "awslbc_quic_target_missing_server_id" [namespace, name],
    /// 1 for each target group and the Service that fills it.
    target_groups: GaugeVec = "aws_target_group_info" [namespace, service, target_group],

    /// With `--observe-only`: the numbers of `changes` that the controller would make, of `held_objects`, and of `failed_reads`.
    observer_findings: GaugeVec = "awslbc_observer_findings" [type],
    /// With `--observe-only`: the changes that it would make, by object or group and by IAM action.
    observer_changes: GaugeVec = "awslbc_observer_changes" [owner, operation],
    /// With `--observe-only`: 1 for each object that it would hold, with the diagnostic's code.
    observer_held: GaugeVec = "awslbc_observer_held_object" [kind, namespace, name, code],
    /// With `--observe-only`: when the last comparison ended, in Unix seconds.
    observer_compared: GaugeVec = "awslbc_observer_last_comparison_timestamp_seconds" [],

    /// Finished reconciles, by result.
    reconciles: CounterVec = "controller_runtime_reconcile_total" [controller, result],
    /// Reconciles that failed.
    reconcile_errors: CounterVec = "controller_runtime_reconcile_errors_total" [controller],
    /// Failures that are not retried. Always 0, since all are.
    terminal_errors: CounterVec = "controller_runtime_terminal_reconcile_errors_total" [controller],
    /// Reconciles that ended in a panic.
    panics: CounterVec = "controller_runtime_reconcile_panics_total" [controller],
    /// Reconciles that were cut off after 30 minutes.
    timeouts: CounterVec = "controller_runtime_reconcile_timeouts_total" [controller],
    /// Seconds per reconcile.
    reconcile_seconds: HistogramVec in RECONCILES = "controller_runtime_reconcile_time_seconds" [controller],
    /// The number of workers; 0 on a standby.
    max_workers: GaugeVec = "controller_runtime_max_concurrent_reconciles" [controller],
    /// Workers that are busy.
    active_workers: GaugeVec = "controller_runtime_active_workers" [controller],
    /// Keys that wait for a worker: changes at priority 0, background verification at -100.
    depth: GaugeVec = "workqueue_depth" [name, controller, priority],
    /// Keys added to the queue.
    adds: CounterVec = "workqueue_adds_total" [name, controller],
    /// Keys put back to run later.
    retries: CounterVec = "workqueue_retries_total" [name, controller],
    /// Seconds that a key waited.
    queue_seconds: HistogramVec in POWERS_OF_TEN = "workqueue_queue_duration_seconds" [name, controller],
    /// Seconds that a key was worked on.
    work_seconds: HistogramVec in POWERS_OF_TEN = "workqueue_work_duration_seconds" [name, controller],
    /// The summed age of the reconciles under way.
    unfinished_seconds: GaugeVec = "workqueue_unfinished_work_seconds" [name, controller],
    /// The age of the oldest reconcile under way.
    longest_seconds: GaugeVec = "workqueue_longest_running_processor_seconds" [name, controller],

    /// AWS calls, however many attempts each took.
    aws_calls: CounterVec = "aws_api_calls_total" [service, operation, status_code, error_code],
    /// Seconds per AWS call, with its retries.
    aws_call_seconds: HistogramVec in SECONDS = "aws_api_call_duration_seconds" [service, operation],
    /// Retries per AWS call.
    aws_call_retries: HistogramVec in RETRIES = "aws_api_call_retries" [service, operation],
    /// Single attempts. `status` repeats `status_code`; both are 0 if no reply came.
    aws_requests: CounterVec = "aws_api_requests_total" [service, operation, status_code, status, error_code],
    /// Seconds per attempt.
    aws_request_seconds: HistogramVec in SECONDS = "aws_api_request_duration_seconds" [service, operation],
    /// AWS calls that were denied.
    aws_denied: CounterVec = "aws_api_call_permission_errors_total" [service, operation, status_code, error_code],
    /// AWS calls that ran into a quota.
    aws_over_quota: CounterVec = "aws_api_call_service_limit_exceeded_errors_total" [service, operation, status_code, error_code],
    /// AWS calls that were still throttled at their last attempt.
    aws_throttled: CounterVec = "aws_api_call_throttled_errors_total" [service, operation, status_code, error_code],
    /// AWS calls that were refused as invalid.
    aws_invalid: CounterVec = "aws_api_call_validation_errors_total" [service, operation, status_code, error_code],

    /// Admission requests, by HTTP status.
    webhook_requests: CounterVec = "controller_runtime_webhook_requests_total" [webhook, code],
    /// Admission requests being answered.
    webhooks_in_flight: GaugeVec = "controller_runtime_webhook_requests_in_flight" [webhook],
    /// Seconds per admission request.
    webhook_seconds: HistogramVec in POWERS_OF_TEN = "controller_runtime_webhook_latency_seconds" [webhook],
    /// Admission requests that ended in a panic.
    webhook_panics: CounterVec = "controller_runtime_webhook_panics_total" [],
    /// Objects that a validating webhook refused.
    validation_failures: CounterVec = "awslbc_webhook_validation_failure_total" [webhook_name, error_category],
    /// Objects that a mutating webhook refused.
    mutation_failures: CounterVec = "awslbc_webhook_mutation_failure_total" [webhook_name, error_category],
    /// Loads of the webhooks' certificate.
    certificate_reads: CounterVec = "certwatcher_read_certificate_total" [],
    /// Loads of the webhooks' certificate that failed.
    certificate_errors: CounterVec = "certwatcher_read_certificate_errors_total" [],

    /// 1 on the replica that reconciles, 0 on a standby.
    leader: GaugeVec = "leader_election_master_status" [name],
    /// Requests to the Kubernetes API.
    rest_requests: CounterVec = "rest_client_requests_total" [code, method, host],
}
