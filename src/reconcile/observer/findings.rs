//! What one comparison has found, and the log lines and metrics that tell of it.

use std::collections::BTreeSet;

use jiff::Timestamp;
use lbc_aws::Operation;
use lbc_core::diagnostic::{Code, Diagnostic};

use crate::runtime::{METRICS, printable};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finding {
    Change {
        /// The object or group that it is for.
        owner: String,
        /// `None` for a write to a TargetGroupBinding.
        operation: Option<Operation>,
        resource: String,
        cause: String,
    },
    /// An object would keep what it has, and take no edits.
    Held(Diagnostic),
    /// What could not be read may hide changes.
    FailedRead { subject: String, cause: String, fix: String },
}

impl Finding {
    /// `None` for a warning or a note.
    pub fn of(diagnostic: Diagnostic) -> Option<Self> {
        let is_failed_read = matches!(
            diagnostic.code,
            Code::LookupFailed
                | Code::CertificatePending
                | Code::AwsRefused
                | Code::KubernetesRefused
                | Code::WatchFailing
        );
        if is_failed_read {
            return Some(Self::failed_read(diagnostic));
        }
        diagnostic.is_error().then_some(Self::Held(diagnostic))
    }

    pub fn failed_read(Diagnostic { object, message, fix, .. }: Diagnostic) -> Self {
        Self::FailedRead { subject: object.to_string(), cause: message, fix }
    }

    /// AWS's refusals carry a new request id each time, so the cause does not tell two failed reads apart.
    fn identity(&self) -> Self {
        match self {
            Self::FailedRead { subject, .. } => {
                Self::FailedRead { subject: subject.clone(), cause: String::new(), fix: String::new() }
            }
            other => other.clone(),
        }
    }

    fn log(&self) {
        match self {
            Self::Change { owner, operation, resource, cause } => {
                let (operation, resource, cause) = (label(*operation), printable(resource), printable(cause));
                tracing::info!(owner, operation, resource, cause, "would change");
            }
            Self::Held(diagnostic) => {
                let cause = printable(&diagnostic.to_string());
                tracing::warn!(object = %diagnostic.object, code = diagnostic.code.name(), cause, "would hold");
            }
            Self::FailedRead { subject, cause, fix } => {
                tracing::warn!(subject, cause = printable(cause), fix = printable(fix), "cannot compare");
            }
        }
    }
}

fn label(operation: Option<Operation>) -> String {
    operation.map_or_else(|| "kubernetes:TargetGroupBinding".into(), Operation::action)
}

#[derive(Default)]
pub struct Findings(BTreeSet<Finding>);

impl Extend<Finding> for Findings {
    fn extend<I: IntoIterator<Item = Finding>>(&mut self, findings: I) {
        self.0.extend(findings);
    }
}

impl Findings {
    fn identities(&self) -> BTreeSet<Finding> {
        self.0.iter().map(Finding::identity).collect()
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.identities().is_subset(&other.identities())
    }

    /// Those that an earlier comparison has found too. A failed read always counts, since it hides what that one found.
    pub fn confirmed_by(mut self, earlier: &Self) -> Self {
        let is_failed_read = |finding: &Finding| matches!(finding, Finding::FailedRead { .. });
        // One that could read less than this one disproves nothing.
        if !(&earlier.identities() - &self.identities()).iter().any(is_failed_read) {
            self.0.retain(|finding| is_failed_read(finding) || earlier.0.contains(finding));
        }
        self
    }

    /// Each finding when it first appears, and the totals every time.
    pub fn log(&self, reported: &Self) {
        let known = reported.identities();
        self.0.iter().filter(|finding| !known.contains(&finding.identity())).for_each(Finding::log);
        let [changes, held_objects, failed_reads] = self.totals().map(|(_, count)| count);
        tracing::info!(changes, held_objects, failed_reads, "compared the cluster with AWS");
    }

    pub fn export(&self, now: Timestamp) {
        METRICS.observer_changes.reset();
        METRICS.observer_held.reset();
        for finding in &self.0 {
            match finding {
                Finding::Change { owner, operation, .. } => {
                    METRICS.observer_changes.with_label_values(&[owner, &label(*operation)]).inc();
                }
                Finding::Held(Diagnostic { object, code, .. }) => {
                    let labels = [object.kind.api().1, &object.namespace, &object.name, code.name()];
                    METRICS.observer_held.with_label_values(&labels).set(1.0);
                }
                Finding::FailedRead { .. } => {}
            }
        }
        for (kind, count) in self.totals() {
            METRICS.observer_findings.with_label_values(&[kind]).set(count as f64);
        }
        METRICS.observer_compared.with_label_values::<&str>(&[]).set(now.as_second() as f64);
    }

    fn totals(&self) -> [(&'static str, usize); 3] {
        let (mut changes, mut held, mut failed_reads) = (0, BTreeSet::new(), 0);
        for finding in &self.0 {
            match finding {
                Finding::Change { .. } => changes += 1,
                Finding::Held(diagnostic) => _ = held.insert(&diagnostic.object),
                Finding::FailedRead { .. } => failed_reads += 1,
            }
        }
        [("changes", changes), ("held_objects", held.len()), ("failed_reads", failed_reads)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn register(target: &str) -> Finding {
        let (owner, resource) = ("Ingress shop/web".into(), "target group web".into());
        Finding::Change { owner, operation: Some(Operation::RegisterTargets), resource, cause: target.into() }
    }

    fn unread(cause: &str) -> Finding {
        Finding::FailedRead { subject: "Ingress shop/web".into(), cause: cause.into(), fix: String::new() }
    }

    #[test]
    fn a_change_counts_only_if_it_lasts_and_a_failed_read_always_does() {
        let first = Findings([register("lasting"), register("caught up with")].into());
        let second = Findings([register("lasting"), register("just now"), unread("request 1")].into());
        let confirmed = second.confirmed_by(&first);
        assert_eq!(confirmed.0, [register("lasting"), unread("request 1")].into());
        assert!(Findings([unread("request 2")].into()).is_within(&confirmed));
        assert!(!first.is_within(&confirmed));
    }

    #[test]
    fn a_change_that_a_failed_read_has_hidden_counts_at_once() {
        let confirmed = Findings([register("hidden")].into()).confirmed_by(&Findings([unread("denied")].into()));
        assert_eq!(confirmed.0, [register("hidden")].into());
    }
}
