//! How long targets that serve are kept for successors that do not.

use std::time::{Duration, Instant};

use lbc_core::binding::{Leftovers, Successors, TargetDiff, TargetId, gates, some_of};
use lbc_core::diagnostic::Code;

use super::context::Pass;

/// Pods, slices and Services arrive on separate watches, so a shorter stall is no news.
const WARN_AFTER: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct TargetHandover {
    /// Since when targets have been held.
    since: Option<Instant>,
    /// The part of that time in which no successor was starting.
    stalled: Duration,
    /// When the wait was last looked at, if it was stalled then.
    stalled_at: Option<Instant>,
}

impl TargetHandover {
    /// Times the wait of the targets that `diff` holds, reports a stall, and lets them go at the timeout.
    pub fn watch(&mut self, pass: &mut Pass<'_>, diff: &mut TargetDiff, leftovers: &Leftovers, successors: Successors) {
        let held = leftovers.iter().filter(|(target, leftover)| diff.held.contains(target) && !leftover.has_local_pods);
        let waiting: Vec<TargetId> = held.clone().map(|(target, _)| target.clone()).collect();
        if waiting.is_empty() {
            *self = Self::default();
            return;
        }
        let is_external = held.clone().any(|(_, leftover)| leftover.is_external());
        // A binding with nothing to offer takes nobody else's targets away, however long that lasts.
        let expirable = held.filter(|(_, leftover)| !leftover.foreign || successors != Successors::Missing);
        let expirable: Vec<TargetId> = expirable.map(|(target, _)| target.clone()).collect();

        let waited = self.advance(pass.now(), successors);
        let settings = pass.settings();
        let report = &mut pass.report;
        if successors != Successors::Missing {
            report.again_in(gates::poll_interval(waited, settings.targetgroupbinding_requeue_duration));
        }
        let Some((state, fix)) = explain_stall(successors, is_external) else { return };
        let cause = format!("Service {} {state}", pass.binding.spec.service_ref.name);

        if let Some(limit) = settings.handover_timeout.filter(|_| !expirable.is_empty()) {
            if self.stalled >= limit {
                let message = format!("{cause} after {limit:?}; deregistering {}", some_of(&expirable));
                report.notices.push(pass.binding.fault(Code::HandoverTimedOut, "", message, fix));
                return diff.release(expirable);
            }
            report.again_in(limit - self.stalled);
        }
        if self.stalled < WARN_AFTER {
            return report.again_in(WARN_AFTER - self.stalled);
        }
        let message = format!("{cause}, so the old targets stay: {}", some_of(waiting));
        report.diagnostics.push(pass.binding.fault(Code::TargetsKept, "spec.serviceRef", message, fix));
    }

    /// Returns how long the targets have been held.
    fn advance(&mut self, now: Instant, successors: Successors) -> Duration {
        let is_stalled = successors != Successors::Starting;
        if let Some(at) = self.stalled_at.filter(|_| is_stalled) {
            self.stalled += now - at;
        }
        self.stalled_at = is_stalled.then_some(now);
        now - *self.since.get_or_insert(now)
    }
}

/// What is the matter with the Service, and the fix. `is_external` is about the old targets.
fn explain_stall(successors: Successors, is_external: bool) -> Option<(&'static str, &'static str)> {
    match successors {
        Successors::Starting | Successors::Healthy => None,
        Successors::Missing if is_external => Some((
            "yields no targets",
            "check its name, port, annotation aws-lbc/external-targets and EndpointSlices; to stop the traffic, list \
             the old addresses as not ready or remove the route",
        )),
        Successors::Missing => Some((
            "yields no targets",
            "check its name, port and selector, and that it has ready pods or nodes; to stop the traffic, scale \
             the old pods to zero or remove the route",
        )),
        Successors::Unusable => Some((
            "has no target that the load balancer can use",
            "see the other warnings, and check that the targets are in the load balancer's zones",
        )),
        Successors::Failing => {
            Some(("has no healthy target", "check its endpoints against the target group's health check"))
        }
    }
}
