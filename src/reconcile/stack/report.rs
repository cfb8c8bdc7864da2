//! Events, logs and the gauge of failing objects. Each object hears only of its own trouble, and not twice in a row.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::time::Instant;

use lbc_core::diagnostic::{Diagnostic, Kind, ObjectRef};
use lbc_core::model::StackId;
use lbc_core::plan::Outcome;

use super::controller_name;
use crate::reconcile::events::{self, PublishedDiagnostics};
use crate::runtime::{Events, METRICS, lock};

pub struct StackReporter {
    events: Events,
    stacks: Mutex<BTreeMap<StackId, ReportedStack>>,
}

/// What a stack's objects have been told.
#[derive(Default)]
struct ReportedStack {
    diagnostics: PublishedDiagnostics,
    succeeded: BTreeSet<ObjectRef>,
    failing: BTreeSet<ObjectRef>,
}

impl StackReporter {
    pub fn new(events: &Events) -> Self {
        Self { events: events.clone(), stacks: Mutex::default() }
    }

    /// For an object that is in no stack. Upstream has a reason of its own for an Ingress whose class or group cannot
    /// be told.
    pub fn unclaimed(&self, diagnostic: &Diagnostic) {
        if diagnostic.object.kind == Kind::Ingress && diagnostic.is_error() {
            events::warn(&self.events, diagnostic, "FailedLoadGroupID");
        } else {
            events::publish(&self.events, diagnostic);
        }
    }

    /// What earlier passes found still stands, since this one did not get that far.
    pub fn held(&self, id: &StackId, diagnostics: &[Diagnostic]) {
        let mut stacks = lock(&self.stacks);
        let reported = stacks.entry(id.clone()).or_default();
        diagnostics.iter().for_each(|diagnostic| self.report(id, reported, diagnostic));
    }

    pub fn deployed(&self, id: &StackId, outcome: &Outcome) {
        let mut stacks = lock(&self.stacks);
        let reported = stacks.entry(id.clone()).or_default();
        let errors = outcome.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
        let failing: BTreeSet<&ObjectRef> = errors.map(|error| &error.object).collect();
        for recovered in reported.failing.extract_if(.., |object| !failing.contains(object)) {
            METRICS.set_failing(&recovered, false);
        }
        reported.diagnostics.retain(|diagnostic| outcome.diagnostics.contains(diagnostic));
        let served: BTreeSet<&ObjectRef> = outcome.served.iter().collect();
        reported.succeeded.retain(|object| served.contains(object));
        outcome.diagnostics.iter().for_each(|diagnostic| self.report(id, reported, diagnostic));

        for member in &outcome.served {
            // Routes have conditions in place of events.
            let takes_events = matches!(member.kind, Kind::Ingress | Kind::Service | Kind::Gateway);
            if !takes_events || failing.contains(member) || outcome.addresses.is_empty() {
                continue;
            }
            let is_first_success = reported.succeeded.insert(member.clone());
            let has_changed = outcome.done.iter().any(|step| step.owners.is_empty() || step.owners.contains(member));
            if is_first_success || has_changed {
                events::publish_success(&self.events, member);
            }
        }
    }

    /// Publishes the last notes of a stack, and forgets it.
    pub fn left_alone(&self, id: &StackId, notes: &[Diagnostic]) {
        notes.iter().for_each(|note| events::publish(&self.events, note));
        let reported = lock(&self.stacks).remove(id).unwrap_or_default();
        reported.failing.iter().for_each(|object| METRICS.set_failing(object, false));
    }

    fn report(&self, id: &StackId, reported: &mut ReportedStack, diagnostic: &Diagnostic) {
        if diagnostic.is_error() {
            METRICS.reconcile_error(controller_name(id.kind), diagnostic.code.name());
            METRICS.set_failing(&diagnostic.object, true);
            reported.succeeded.remove(&diagnostic.object);
            reported.failing.insert(diagnostic.object.clone());
        }
        if reported.diagnostics.admit(diagnostic, Instant::now()) {
            events::publish(&self.events, diagnostic);
        }
    }
}
