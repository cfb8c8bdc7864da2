//! The failures that only the controller can know of, such as a denial of its own role. It writes them on the objects.

use lbc_core::cluster::{Cluster, ReadyReason};
use lbc_core::diagnostic::{Code, Diagnostic, Kind, ObjectRef};
use lbc_core::status;

use super::{Finding, kubectl};

/// What the controller met with its own credentials, or in a write. Any other fault shows in the commands' own passes
/// for just as long as it lasts, while the controller may have yet to try again.
const OF_STACKS: [Code; 10] = [
    Code::AwsRefused,
    Code::KubernetesRefused,
    Code::LookupFailed,
    Code::WatchFailing,
    Code::FinalizerRefused,
    Code::FinalizerKept,
    Code::StatusRefused,
    Code::NameTaken,
    Code::OverQuota,
    Code::EndpointUnreadable,
];
const OF_BINDINGS: [Code; 3] = [Code::BindingFailed, Code::RulesFailed, Code::CleanupFailed];

/// The text of a [`Diagnostic`], as it stands in a condition or an event.
pub(super) struct ReportedFailure<'a> {
    cause: &'a str,
    fix: Option<&'a str>,
    pub code: Option<Code>,
}

impl<'a> ReportedFailure<'a> {
    pub fn parse(message: &'a str) -> Self {
        let coded = message
            .strip_suffix(']')
            .and_then(|rest| rest.rsplit_once(". ["))
            .and_then(|(text, name)| Some((text, *Code::ALL.iter().find(|code| code.name() == name)?)));
        let text = coded.map_or(message, |(text, _)| text);
        let (cause, fix) = text.rsplit_once(". Fix: ").map_or((text, None), |(cause, fix)| (cause, Some(fix)));
        Self { cause, fix, code: coded.map(|(_, code)| code) }
    }

    pub fn finding(&self) -> Finding {
        let finding = Finding::broken(format!("the controller reports: {}", self.cause));
        let finding = self.code.into_iter().fold(finding, |finding, code| finding.code(code.name()));
        self.fix.into_iter().fold(finding, Finding::fix)
    }

    /// Whether it adds something to the errors that the commands have `found` on the object themselves.
    fn is_news(&self, kind: Kind, found: &[&Diagnostic]) -> bool {
        let is_binding = matches!(kind, Kind::TargetGroupBinding | Kind::AutoModeTargetGroupBinding);
        // An object repeats the state of its bindings, which have findings of their own.
        if !is_binding && self.cause.starts_with("TargetGroupBinding ") {
            return false;
        }
        let Some(code) = self.code else { return found.is_empty() };
        let is_the_same = |one: &&Diagnostic| {
            self.cause.contains(&one.message) || (one.code == code && matches!(code, Code::OverQuota | Code::NameTaken))
        };
        (OF_STACKS.contains(&code) || (is_binding && OF_BINDINGS.contains(&code))) && !found.iter().any(is_the_same)
    }
}

/// Why the controller holds the object as it is now, unless the commands' own `diagnostics` tell. The finding is yet
/// to be given its object.
pub fn reported_failure<'a>(
    object: &ObjectRef,
    cluster: &Cluster,
    diagnostics: impl IntoIterator<Item = &'a Diagnostic>,
) -> Option<Finding> {
    let message = match object.kind {
        Kind::GlobalAccelerator => of_accelerator(object, cluster)?,
        _ => status::current(object, cluster).filter(|state| state.reason == ReadyReason::Held)?.message.to_string(),
    };
    let failure = ReportedFailure::parse(&message);
    let found = Vec::from_iter(diagnostics.into_iter().filter(|one| one.is_error() && one.object == *object));
    // No pass of the commands builds an accelerator.
    let is_unchecked = object.kind == Kind::GlobalAccelerator && found.is_empty();
    (is_unchecked || failure.is_news(object.kind, &found)).then(|| failure.finding().run(kubectl("describe", object)))
}

fn of_accelerator(object: &ObjectRef, cluster: &Cluster) -> Option<String> {
    let accelerator = cluster.accelerators.get(&object.namespace, &object.name)?;
    let ready = accelerator.status.as_ref()?.conditions.iter().find(|condition| condition.type_ == "Ready")?;
    let is_current = ready.observed_generation == Some(accelerator.meta.generation);
    (is_current && ready.reason.ends_with("Failed")).then(|| ready.message.clone())
}

#[cfg(test)]
mod tests {
    use lbc_core::diagnostic::Field;

    use super::*;

    fn fault(code: Code, message: &str) -> Diagnostic {
        let object = ObjectRef { kind: Kind::Ingress, namespace: "shop".into(), name: "web".into(), uid: "u".into() };
        Diagnostic::new(code, &object, Field::Annotation("key".into()), message, "allow it")
    }

    #[test]
    fn a_diagnostic_is_read_back_from_its_text() {
        let text = fault(Code::AwsRefused, r#"the value "a. Fix: b" is denied"#).to_string();
        let ReportedFailure { cause, fix, code } = ReportedFailure::parse(&text);
        assert_eq!(cause, r#"annotation key: the value "a. Fix: b" is denied"#);
        assert_eq!((fix, code), (Some("allow it"), Some(Code::AwsRefused)));
        assert_eq!(ReportedFailure::parse("cut short. [aws-ref…").cause, "cut short. [aws-ref…");
    }

    #[test]
    fn only_what_the_commands_cannot_see_for_themselves_is_news() {
        let is_news = |reported: Diagnostic, found: &[&Diagnostic]| {
            ReportedFailure::parse(&reported.to_string()).is_news(Kind::Ingress, found)
        };
        let denied = || fault(Code::LookupFailed, "ListWebACLs is denied");
        assert!(is_news(denied(), &[&fault(Code::MissingResource, "there is no such web ACL")]));
        assert!(!is_news(denied(), &[&denied()]));
        assert!(!is_news(fault(Code::MissingResource, "no subnet has the tag"), &[]));
        assert!(!is_news(fault(Code::OverQuota, "101 rules"), &[&fault(Code::OverQuota, "102 rules")]));
    }
}
