//! The `aws_api_*` series.

use lbc_aws::{ErrorKind, Measurement, Observer};

use super::METRICS;

pub struct AwsMetrics;

impl Observer for AwsMetrics {
    fn attempt(&self, attempt: &Measurement) {
        let service = attempt.operation.service().id();
        let operation = attempt.operation.name();
        let (status, code) = outcome(attempt);
        METRICS.aws_requests.with_label_values(&[service, operation, &status, &status, code]).inc();
        METRICS.aws_request_seconds.with_label_values(&[service, operation]).observe(attempt.duration.as_secs_f64());
    }

    fn call(&self, call: &Measurement) {
        let service = call.operation.service().id();
        let operation = call.operation.name();
        let (status, code) = outcome(call);
        let labels = [service, operation, &status, code];
        METRICS.aws_calls.with_label_values(&labels).inc();
        METRICS.aws_call_seconds.with_label_values(&[service, operation]).observe(call.duration.as_secs_f64());
        METRICS.aws_call_retries.with_label_values(&[service, operation]).observe(call.retries.into());
        let failures = match call.error.map(|error| error.kind) {
            Some(ErrorKind::Denied) => &METRICS.aws_denied,
            Some(ErrorKind::Quota) => &METRICS.aws_over_quota,
            Some(ErrorKind::Throttled) => &METRICS.aws_throttled,
            Some(ErrorKind::Invalid) => &METRICS.aws_invalid,
            _ => return,
        };
        failures.with_label_values(&labels).inc();
    }
}

/// The labels `status_code` and `error_code`.
fn outcome<'a>(measurement: &Measurement<'a>) -> (String, &'a str) {
    (measurement.status.unwrap_or(0).to_string(), measurement.error.map_or("", |error| &error.code))
}
