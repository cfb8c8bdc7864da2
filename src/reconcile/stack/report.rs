//! Events, logs and the gauge of failing objects. Each object hears only of its own trouble, and not twice in a row.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use lbc_core::diagnostic::{Diagnostic, Kind, ObjectRef, Severity};
use lbc_core::model::{Stack, StackId};
use lbc_core::plan::Outcome;

use super::{Stacks, controller};
use crate::runtime::METRICS;

/// Events expire, so what still holds is said again.
const REPEAT_ERRORS: Duration = Duration::from_secs(60);
const REPEAT_WARNINGS: Duration = Duration::from_secs(1800);

/// What a stack's objects have been told.
#[derive(Default)]
pub(super) struct Told {
    diagnostics: BTreeMap<Diagnostic, Instant>,
    succeeded: BTreeSet<ObjectRef>,
    failing: BTreeSet<ObjectRef>,
}

impl Told {
    pub(super) fn forget(self) {
        self.failing.iter().for_each(|object| METRICS.set_failing(object, false));
    }

    /// Returns whether it is worth an event.
    fn learn(&mut self, diagnostic: &Diagnostic) -> bool {
        let repeat = if diagnostic.is_error() { REPEAT_ERRORS } else { REPEAT_WARNINGS };
        let is_news = self.diagnostics.get(diagnostic).is_none_or(|told| told.elapsed() >= repeat);
        if is_news {
            self.diagnostics.insert(diagnostic.clone(), Instant::now());
        }
        if diagnostic.is_error() {
            self.succeeded.remove(&diagnostic.object);
            self.failing.insert(diagnostic.object.clone());
            METRICS.set_failing(&diagnostic.object, true);
        }
        is_news
    }
}

impl Stacks {
    pub(super) fn tell(&self, diagnostic: &Diagnostic) {
        let events = &self.context.events;
        let object = &diagnostic.object;
        let code = diagnostic.code;
        match code.severity() {
            Severity::Note => events.normal(object, code.reason(), diagnostic.to_string()),
            Severity::Warning | Severity::Error => {
                tracing::warn!(%object, code = code.name(), "{diagnostic}");
                events.warning(object, code.reason(), diagnostic.to_string());
            }
        }
    }

    /// Upstream has a reason of its own for an Ingress whose class or group cannot be told.
    pub(super) fn tell_unclaimed(&self, diagnostic: &Diagnostic) {
        let Diagnostic { object, code, .. } = diagnostic;
        if object.kind != Kind::Ingress || !diagnostic.is_error() {
            return self.tell(diagnostic);
        }
        tracing::warn!(%object, code = code.name(), "{diagnostic}");
        self.context.events.warning(object, "FailedLoadGroupID", diagnostic.to_string());
    }

    pub(super) fn report_failure(&self, id: &StackId, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        diagnostics.into_iter().for_each(|diagnostic| self.pass_on(id, &diagnostic));
    }

    pub(super) fn report(&self, stack: &Stack, outcome: &Outcome) {
        let id = &stack.id;
        let failing: BTreeSet<&ObjectRef> =
            outcome.diagnostics.iter().filter(|one| one.is_error()).map(|one| &one.object).collect();
        let changed =
            |member: &ObjectRef| outcome.done.iter().any(|step| step.owners.is_empty() || step.owners.contains(member));
        let succeeded = self.track(id, |track| {
            let told = &mut track.told;
            told.diagnostics.retain(|diagnostic, _| outcome.diagnostics.contains(diagnostic));
            told.failing
                .extract_if(.., |object| !failing.contains(object))
                .for_each(|object| METRICS.set_failing(&object, false));
            told.succeeded.retain(|object| outcome.served.contains(object));
            // Routes have conditions in place of events.
            let addressed = outcome
                .served
                .iter()
                .filter(|member| matches!(member.kind, Kind::Ingress | Kind::Service | Kind::Gateway));
            let fine = addressed.filter(|member| !failing.contains(member) && !outcome.addresses.is_empty());
            fine.filter(|member| told.succeeded.insert((*member).clone()) || changed(member)).collect::<Vec<_>>()
        });
        outcome.diagnostics.iter().for_each(|diagnostic| self.pass_on(id, diagnostic));
        succeeded
            .into_iter()
            .for_each(|member| self.context.events.normal(member, "SuccessfullyReconciled", "Successfully reconciled"));
    }

    fn pass_on(&self, id: &StackId, diagnostic: &Diagnostic) {
        if diagnostic.is_error() {
            METRICS.reconcile_error(controller(id.kind, &self.context.settings).0, diagnostic.code.name());
        }
        if self.track(id, |track| track.told.learn(diagnostic)) {
            self.tell(diagnostic);
        }
    }
}
