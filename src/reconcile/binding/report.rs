//! What a pass has found, and the events, logs and metrics that the controller makes of it.

use std::time::{Duration, Instant};

use lbc_core::binding::Binding;
use lbc_core::cluster::ReadyReason;
use lbc_core::diagnostic::{Code, Diagnostic};
use lbc_core::status::Readiness;

use super::CONTROLLER;
use super::context::Pass;
use super::failure::BindingFailure;
use crate::reconcile::events::{self, PublishedDiagnostics};
use crate::reconcile::readiness::{ReadinessTracker, TargetSummary};
use crate::runtime::{Context, METRICS, Requeue};

#[derive(Default)]
pub struct BindingReport {
    /// What is wrong for as long as nothing changes.
    pub diagnostics: Vec<Diagnostic>,
    /// What this pass has done that somebody should hear of.
    pub notices: Vec<Diagnostic>,
    /// What is worth another try.
    pub failures: Vec<BindingFailure>,
    /// The pass has carried out an edit, or changed the targets.
    pub has_succeeded: bool,
    /// The pass changed nothing, since what it read of the cluster may be wrong.
    pub is_held: bool,
    /// `None` if the pass did not get as far as the targets.
    pub targets: Option<TargetSummary>,
    again: Option<Duration>,
}

impl BindingReport {
    /// Of several delays, the shortest counts.
    pub fn again_in(&mut self, delay: Duration) {
        self.again = Some(self.again.map_or(delay, |other| other.min(delay)));
    }

    pub fn note_failure(&mut self, result: Result<(), BindingFailure>) {
        if let Err(failure) = result {
            self.failures.push(failure);
        }
    }

    pub fn requeue(&self) -> Requeue {
        if self.is_held || !self.failures.is_empty() {
            return Requeue::Failed;
        }
        self.again.map_or(Requeue::Done, Requeue::After)
    }
}

/// Whether the owner of a generated binding should hear of it. An Ingress or Service says for itself that its backend
/// is missing or has no pods.
pub fn concerns_owner(diagnostic: &Diagnostic) -> bool {
    !matches!(diagnostic.code, Code::BackendNotFound | Code::NoEndpoints)
}

pub fn publish(context: &Context, pass: &Pass<'_>, published: &mut PublishedDiagnostics) {
    let Pass { binding, report, .. } = pass;
    for notice in &report.notices {
        warn(context, binding, notice, true);
    }
    if report.has_succeeded {
        events::publish_success(&context.events, &binding.object);
    }
    published.retain(|diagnostic| report.diagnostics.contains(diagnostic));
    for diagnostic in &report.diagnostics {
        if published.admit(diagnostic, Instant::now()) {
            warn(context, binding, diagnostic, concerns_owner(diagnostic));
        }
    }
    for failure in &report.failures {
        let diagnostic = failure.diagnostic(binding);
        let (reason, category) = failure.labels();
        METRICS.reconcile_error(CONTROLLER, category);
        match reason {
            Some(reason) => context.events.warning(&binding.object, reason, diagnostic.to_string()),
            None => warn(context, binding, &diagnostic, failure.concerns_owner()),
        }
    }
    let is_failing = !report.failures.is_empty() || report.diagnostics.iter().any(Diagnostic::is_error);
    METRICS.set_failing(&binding.object, is_failing && !pass.gone);
    let object = &binding.object;
    if pass.gone {
        METRICS.forget_condition(CONTROLLER, &object.namespace, &object.name);
    } else {
        METRICS.set_condition(CONTROLLER, &object.namespace, &object.name, !is_failing && !report.is_held);
    }
}

pub fn publish_readiness(readiness: &ReadinessTracker, Pass { binding, report, gone, .. }: &Pass<'_>) {
    // What AWS will accept in a moment is no trouble of the binding's.
    let failures = report.failures.iter().filter(|one| one.concerns_owner() || matches!(one, BindingFailure::NoGroup));
    let failures: Vec<Diagnostic> = failures.map(|failure| failure.diagnostic(binding)).collect();
    let is_blocked = report.targets.as_ref().is_none_or(|targets| targets.is_blocked);
    let refusals = failures.iter().filter(|_| is_blocked).map(|one| Readiness::because_of(ReadyReason::Held, one));
    let troubles = report.diagnostics.iter().chain(&failures).filter_map(Readiness::of_diagnostic);
    let trouble = troubles.chain(refusals).min_by_key(|state| state.reason);
    if !gone && (trouble.is_some() || !is_blocked) {
        readiness.binding_passed(binding, trouble, report.targets.as_ref());
    }
}

pub fn warn(context: &Context, binding: &Binding, diagnostic: &Diagnostic, tell_owners: bool) {
    let reason = diagnostic.code.reason();
    events::warn(&context.events, diagnostic, reason);
    let owners = if tell_owners { binding.owners(&context.caches.read()) } else { Vec::new() };
    if diagnostic.code == Code::DriftRepaired {
        // A generated binding's name means nothing to the people who read the metric.
        let objects = if owners.is_empty() { std::slice::from_ref(&binding.object) } else { &owners };
        objects.iter().for_each(|object| METRICS.count_drift_repair(object));
    }
    for owner in owners {
        context.events.warning(&owner, reason, format!("{}: {diagnostic}", binding.object));
    }
}
