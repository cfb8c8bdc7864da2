//! The part of a pass that keeps the targets which serve until their successors do.

use std::time::{Duration, Instant};

use lbc_core::binding::{Endpoints, Health, Successors, TargetId, gates, some_of};
use lbc_core::diagnostic::Code;

use super::pass::Pass;
use super::targets::TargetChange;

/// Pods, slices and Services arrive on separate watches, so a shorter stall is no news.
const WARN_AFTER: Duration = Duration::from_secs(2);

/// How long targets have been held.
pub struct Wait {
    since: Instant,
    /// The part of that time in which no successor was starting.
    stalled: Duration,
    /// When the wait was last looked at, if it was stalled then.
    stalled_at: Option<Instant>,
}

impl Wait {
    fn advance(&mut self, successors: Successors) {
        let is_stalled = successors != Successors::Starting;
        self.stalled += self.stalled_at.filter(|_| is_stalled).map(|at| at.elapsed()).unwrap_or_default();
        self.stalled_at = is_stalled.then(Instant::now);
    }
}

impl Pass<'_> {
    pub(super) fn hold(&mut self, change: &mut TargetChange, endpoints: &Endpoints, health: &Health) {
        let diff = &mut change.diff;
        let wanted = &endpoints.targets;
        let successors = diff.hold(&change.leftovers, wanted, &self.memory.refused, health);
        let is_full = self.memory.full || !diff.left_out.is_empty();
        if successors == Successors::Unusable && is_full {
            diff.make_room(health);
        }
        let held =
            change.leftovers.iter().filter(|(target, leftover)| diff.held.contains(target) && !leftover.has_local_pods);
        let waiting: Vec<TargetId> = held.clone().map(|(target, _)| target.clone()).collect();
        if waiting.is_empty() {
            self.memory.wait = None;
            return;
        }
        // A binding with nothing to offer takes nobody else's targets away, however long that lasts.
        let expirable = held.filter(|(_, leftover)| !leftover.foreign || successors != Successors::Missing);
        let expirable: Vec<TargetId> = expirable.map(|(target, _)| target.clone()).collect();

        let new_wait = || Wait { since: Instant::now(), stalled: Duration::ZERO, stalled_at: None };
        let wait = self.memory.wait.get_or_insert_with(new_wait);
        wait.advance(successors);
        let waited = wait.since.elapsed();
        let stalled = wait.stalled;
        let settings = &self.shared.context.settings;
        if successors != Successors::Missing {
            self.again_in(gates::poll_interval(waited, settings.targetgroupbinding_requeue_duration));
        }
        let Some((cause, fix)) = self.explain(successors) else { return };

        if let Some(limit) = settings.handover_timeout.filter(|_| !expirable.is_empty()) {
            if stalled >= limit {
                let message = format!("{cause} after {limit:?}; deregistering {}", some_of(&expirable));
                self.publish(&self.binding.fault(Code::HandoverTimedOut, "", message, fix), true);
                return diff.release(expirable);
            }
            self.again_in(limit - stalled);
        }
        if stalled < WARN_AFTER {
            return self.again_in(WARN_AFTER - stalled);
        }
        let message = format!("{cause}, so the old targets stay: {}", some_of(waiting));
        self.diagnostics.push(self.binding.fault(Code::TargetsKept, "spec.serviceRef", message, fix));
    }

    /// The cause and the fix of a stall.
    fn explain(&self, successors: Successors) -> Option<(String, &'static str)> {
        let (state, fix) = match successors {
            Successors::Starting | Successors::Healthy => return None,
            Successors::Missing => (
                "yields no targets",
                "check its name, port and selector, and that it has ready pods or nodes; to stop the traffic, scale \
                 the old pods to zero or remove the route",
            ),
            Successors::Unusable => (
                "has no target that the load balancer can use",
                "see the other warnings, and check that the targets are in the load balancer's zones",
            ),
            Successors::Failing => ("has no healthy target", "check its pods against the target group's health check"),
        };
        Some((format!("Service {} {state}", self.binding.spec.service_ref.name), fix))
    }
}
