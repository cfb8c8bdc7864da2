//! Diagnostics as events. One that lasts is not published by every pass that finds it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use lbc_core::diagnostic::{Diagnostic, ObjectRef, Severity};
use lbc_core::status::Readiness;

use crate::runtime::Events;

const SUCCESS_REASON: &str = "SuccessfullyReconciled";
const SUCCESS_MESSAGE: &str = "Successfully reconciled";

/// Events expire, so what still holds is said again.
const REPEAT_ERRORS: Duration = Duration::from_secs(60);
const REPEAT_WARNINGS: Duration = Duration::from_secs(30 * 60);

/// The diagnostics that have been published and still hold, each with the time of its last event.
#[derive(Default)]
pub struct PublishedDiagnostics(BTreeMap<Diagnostic, Instant>);

impl PublishedDiagnostics {
    /// Returns whether the diagnostic is due for an event, and if so counts it as published.
    pub fn admit(&mut self, diagnostic: &Diagnostic, now: Instant) -> bool {
        let interval = if diagnostic.is_error() { REPEAT_ERRORS } else { REPEAT_WARNINGS };
        let is_due = self.0.get(diagnostic).is_none_or(|published| now >= *published + interval);
        if is_due {
            self.0.insert(diagnostic.clone(), now);
        }
        is_due
    }

    /// Forgets those that have ended, so that their return is published at once.
    pub fn retain(&mut self, still_holds: impl Fn(&Diagnostic) -> bool) {
        self.0.retain(|diagnostic, _| still_holds(diagnostic));
        if self.0.is_empty() {
            // An emptied map keeps its last node, and there is one for each binding and stack.
            self.0 = BTreeMap::new();
        }
    }
}

/// A note becomes a normal event, and anything else a warning.
pub fn publish(events: &Events, diagnostic: &Diagnostic) {
    match diagnostic.code.severity() {
        Severity::Note => events.normal(&diagnostic.object, diagnostic.code.reason(), diagnostic.to_string()),
        Severity::Warning | Severity::Error => warn(events, diagnostic, diagnostic.code.reason()),
    }
}

pub fn warn(events: &Events, diagnostic: &Diagnostic, reason: &str) {
    tracing::warn!(object = %diagnostic.object, code = diagnostic.code.name(), "{diagnostic}");
    events.warning(&diagnostic.object, reason, diagnostic.to_string());
}

pub fn publish_success(events: &Events, object: &ObjectRef) {
    events.normal(object, SUCCESS_REASON, SUCCESS_MESSAGE);
}

/// Chooses the event that stays the object's last for as long as it is in this state.
pub fn publish_state(events: &Events, object: &ObjectRef, state: Option<&Readiness>) {
    match state {
        Some(Readiness { code: Some(code), message, .. }) => {
            events.set_state(object, code.severity() > Severity::Note, code.reason(), message);
        }
        Some(state) if state.is_success() => events.set_state(object, false, SUCCESS_REASON, SUCCESS_MESSAGE),
        _ => events.clear_state(object),
    }
}

#[cfg(test)]
mod tests {
    use lbc_core::diagnostic::{Code, Field, Kind};

    use super::*;

    #[test]
    fn a_diagnostic_is_published_when_it_begins_and_now_and_then_while_it_lasts() {
        let object = ObjectRef { kind: Kind::Ingress, namespace: "shop".into(), name: "web".into(), uid: "1".into() };
        let error = Diagnostic::new(Code::AwsRefused, &object, Field::Object, "refused", "retry");
        let warning = Diagnostic::new(Code::TargetsKept, &object, Field::Object, "kept", "wait");
        let mut published = PublishedDiagnostics::default();
        let start = Instant::now();
        let mut due_at = |now| [&error, &warning].map(|diagnostic| published.admit(diagnostic, now));
        assert_eq!(due_at(start), [true, true]);
        assert_eq!(due_at(start + Duration::from_secs(1)), [false, false]);
        assert_eq!(due_at(start + REPEAT_ERRORS), [true, false]);

        published.retain(|diagnostic| *diagnostic == error);
        assert!(published.admit(&warning, start + REPEAT_ERRORS));
        assert!(!published.admit(&error, start + REPEAT_ERRORS));
    }
}
