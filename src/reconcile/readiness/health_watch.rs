//! What is known of the health of a binding's targets, and when to ask AWS again.
//!
//! AWS tells of one target group a call. So a healthy group is read only by the sweep, and a new pod costs no read.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lbc_aws::HealthCheck;
use lbc_core::binding::health::{self, HealthVerdict};
use lbc_core::binding::{Binding, Endpoints, Health};
use lbc_core::cluster::{Cluster, ReadyReason, StoredReadiness};
use lbc_core::diagnostic::Code;
use lbc_core::status::Readiness;

/// As in an Ingress's default check, for a target group whose check is not known.
const DEFAULT_INTERVAL: Duration = Duration::from_secs(15);
const DEFAULT_FAILURES: u32 = 2;
/// Pods take a while to start, so an empty group earns a warning only after this many times the wait for a verdict.
const PATIENCE_FOR_PODS: u32 = 4;

/// What a binding's pass has seen and done.
pub struct TargetSummary {
    pub endpoints: Arc<Endpoints>,
    /// From before the pass's writes.
    pub reading: Option<Health>,
    pub was_empty: bool,
    pub has_registered: bool,
    /// None of the targets can get traffic.
    pub is_blocked: bool,
}

#[derive(Default)]
pub struct HealthWatch {
    verdict: Verdict,
    check: Option<Box<HealthCheck>>,
    wait: Option<Wait>,
    /// Until then, a healthy target may have passed only the group's former check.
    trusted_from: Option<Instant>,
    /// At the last reading.
    pub healthy_targets: Option<usize>,
}

#[derive(Default, PartialEq)]
enum Verdict {
    /// No process has looked yet, and nothing has happened since this one started. The sweep will look.
    #[default]
    Unknown,
    Pending,
    Healthy,
    NotInUse,
    /// Once the wait for pods is over, it is worth a warning.
    Empty(Readiness),
    Failing(Readiness),
}

#[derive(Clone, Copy)]
struct Wait {
    since: Instant,
    last_read: Option<Instant>,
}

impl HealthWatch {
    /// With the verdict of an earlier process.
    pub fn resuming(stored: Option<&StoredReadiness>) -> Self {
        let warning = |stored: &StoredReadiness| Readiness {
            code: Some(Code::NoHealthyTargets),
            ..Readiness::new(stored.reason, &stored.message)
        };
        let verdict = match stored.map(|stored| (stored.reason, stored)) {
            Some((ReadyReason::Serving, _)) => Verdict::Healthy,
            Some((ReadyReason::NotInUse, _)) => Verdict::NotInUse,
            Some((ReadyReason::NoTargets, stored)) => Verdict::Empty(warning(stored)),
            Some((ReadyReason::NoHealthyTargets, stored)) => Verdict::Failing(warning(stored)),
            _ => Verdict::Unknown,
        };
        Self { verdict, ..Self::default() }
    }

    pub fn without_a_verdict() -> Readiness {
        Readiness::new(ReadyReason::CheckingTargets, "The targets are registered, and AWS is checking them")
    }

    pub fn readiness(&self) -> Readiness {
        match &self.verdict {
            Verdict::Unknown | Verdict::Pending => Self::without_a_verdict(),
            Verdict::Healthy => Readiness::new(ReadyReason::Serving, "The target group has a healthy target"),
            Verdict::NotInUse => Readiness::new(
                ReadyReason::NotInUse,
                "The targets are registered. AWS checks them once a load balancer uses the target group",
            ),
            Verdict::Empty(state) if self.wait.is_some() => Readiness { code: None, ..state.clone() },
            Verdict::Empty(state) | Verdict::Failing(state) => state.clone(),
        }
    }

    pub fn lacks_verdict(&self) -> bool {
        self.wait.is_none() && matches!(self.verdict, Verdict::Unknown | Verdict::Failing(_))
    }

    pub fn knows_check(&self) -> bool {
        self.check.is_some()
    }

    pub fn set_check(&mut self, check: &HealthCheck) {
        if self.check.as_deref() != Some(check) {
            self.check = Some(Box::new(check.clone()));
        }
    }

    pub fn check_changed(&mut self, now: Instant) {
        self.trusted_from = Some(now + self.time_to_a_verdict() + self.interval());
        self.doubt(now);
    }

    pub fn doubt(&mut self, now: Instant) {
        if !matches!(self.verdict, Verdict::Empty(_)) {
            self.verdict = Verdict::Pending;
            self.start_waiting(now);
        }
    }

    pub fn follow_pass(&mut self, binding: &Binding, pass: &TargetSummary, cluster: &Cluster, now: Instant) {
        let was_empty = matches!(self.verdict, Verdict::Empty(_));
        if health::leads_nowhere(binding, &pass.endpoints, cluster) {
            if !was_empty {
                self.start_waiting(now);
            }
            self.verdict = Verdict::Empty(Readiness::because_of(ReadyReason::NoTargets, &health::no_targets(binding)));
            let kept = pass.reading.as_ref().map(|reading| health::count_healthy(binding, &pass.endpoints, reading));
            self.healthy_targets = Some(kept.unwrap_or(0));
            return;
        }
        if was_empty || (pass.was_empty && pass.has_registered) {
            self.verdict = Verdict::Pending;
            self.start_waiting(now);
        } else if pass.has_registered && matches!(self.verdict, Verdict::Failing(_)) {
            // The new targets may be the fix.
            self.start_waiting(now);
        }
        if let Some(reading) = &pass.reading {
            self.observe(binding, &pass.endpoints, reading, cluster, now);
        }
    }

    pub fn observe(
        &mut self,
        binding: &Binding,
        endpoints: &Endpoints,
        reading: &Health,
        cluster: &Cluster,
        now: Instant,
    ) {
        if endpoints.targets.is_empty() || matches!(self.verdict, Verdict::Empty(_)) {
            return;
        }
        self.healthy_targets = Some(health::count_healthy(binding, endpoints, reading));
        self.judge(HealthVerdict::of(binding, endpoints, reading, self.check.as_deref(), cluster), now);
    }

    fn judge(&mut self, verdict: HealthVerdict, now: Instant) {
        self.trusted_from.take_if(|from| *from <= now);
        match verdict {
            HealthVerdict::Healthy if self.trusted_from.is_none() => self.settle(Verdict::Healthy),
            HealthVerdict::NotInUse => self.settle(Verdict::NotInUse),
            HealthVerdict::Failing(cause) => {
                self.verdict = Verdict::Failing(Readiness::because_of(ReadyReason::NoHealthyTargets, &cause));
                self.keep_waiting(now);
            }
            HealthVerdict::Healthy | HealthVerdict::Pending => {
                // A failure lasts until a target has passed, so that each restart of a broken pod is no news.
                if !matches!(self.verdict, Verdict::Failing(_)) {
                    self.verdict = Verdict::Pending;
                }
                self.keep_waiting(now);
            }
        }
    }

    fn settle(&mut self, verdict: Verdict) {
        self.verdict = verdict;
        self.wait = None;
    }

    fn start_waiting(&mut self, now: Instant) {
        self.wait = Some(Wait { since: now, last_read: None });
    }

    fn keep_waiting(&mut self, now: Instant) {
        self.wait.get_or_insert(Wait { since: now, last_read: Some(now) });
    }

    /// The first read comes when AWS can have a verdict either way. The longer there is no good one, the rarer the
    /// others get.
    pub fn due(&self) -> Option<Instant> {
        let Wait { since, last_read } = self.wait?;
        Some(match (&self.verdict, last_read) {
            (Verdict::Empty(_), _) => since + self.time_to_a_verdict() * PATIENCE_FOR_PODS,
            (_, None) => since + self.time_to_a_verdict(),
            (_, Some(at)) => at + self.interval().max((at - since) / 4),
        })
    }

    /// Returns whether AWS is to be asked now.
    pub fn begin_read(&mut self, now: Instant) -> bool {
        if self.due().is_none_or(|due| now < due) {
            return false;
        }
        if matches!(self.verdict, Verdict::Empty(_)) {
            self.wait = None;
        }
        self.wait.iter_mut().for_each(|wait| wait.last_read = Some(now));
        self.wait.is_some()
    }

    fn interval(&self) -> Duration {
        let seconds = self.check.as_ref().and_then(|check| u64::try_from(check.interval_seconds).ok());
        seconds.map_or(DEFAULT_INTERVAL, Duration::from_secs)
    }

    /// A new target fails only after this many checks in a row.
    fn time_to_a_verdict(&self) -> Duration {
        let failures = self.check.as_ref().and_then(|check| u32::try_from(check.unhealthy_threshold).ok());
        self.interval() * failures.unwrap_or(DEFAULT_FAILURES)
    }
}

#[cfg(test)]
mod tests {
    use lbc_core::diagnostic::{Diagnostic, Field, Kind, ObjectRef};

    use super::*;

    fn failing() -> HealthVerdict {
        let object =
            ObjectRef { kind: Kind::TargetGroupBinding, namespace: "shop".into(), name: "web".into(), uid: "1".into() };
        HealthVerdict::Failing(Diagnostic::new(Code::NoHealthyTargets, &object, Field::Object, "404", "fix it"))
    }

    /// Reads when that is due, and returns how many seconds after `start` it was.
    fn read(watch: &mut HealthWatch, verdict: HealthVerdict, start: Instant) -> u64 {
        let due = watch.due().unwrap();
        assert!(!watch.begin_read(due - Duration::from_millis(1)) && watch.begin_read(due));
        watch.judge(verdict, due);
        (due - start).as_secs()
    }

    #[test]
    fn a_new_group_is_read_until_a_target_passes_and_ever_more_rarely() {
        let (mut watch, start) = (HealthWatch::default(), Instant::now());
        assert_eq!(watch.due(), None);
        watch.doubt(start);
        assert_eq!(read(&mut watch, HealthVerdict::Pending, start), 30);
        let times = [(); 5].map(|()| read(&mut watch, failing(), start));
        assert_eq!(times, [45, 60, 75, 93, 117]);
        read(&mut watch, HealthVerdict::Pending, start);
        assert_eq!(watch.readiness().reason, ReadyReason::NoHealthyTargets);
        read(&mut watch, HealthVerdict::Healthy, start);
        assert_eq!((watch.readiness().reason, watch.due()), (ReadyReason::Serving, None));
    }

    #[test]
    fn health_under_the_former_check_does_not_count() {
        let (mut watch, start) = (HealthWatch::default(), Instant::now());
        watch.judge(HealthVerdict::Healthy, start);
        watch.check_changed(start);
        watch.judge(HealthVerdict::Healthy, start + Duration::from_secs(1));
        read(&mut watch, HealthVerdict::Healthy, start);
        assert_eq!(watch.readiness().reason, ReadyReason::CheckingTargets);
        assert_eq!(read(&mut watch, HealthVerdict::Healthy, start), 45);
        assert_eq!(watch.readiness().reason, ReadyReason::Serving);
    }
}
