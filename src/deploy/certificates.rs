//! The end of the managed certificates that a stack no longer asks for, after it is deployed.

use std::time::Duration;

use lbc_core::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use lbc_core::model::{Membership, Stack};
use lbc_core::plan::{Failure, Outcome};

use super::UsedFacts;
use super::acm::Certificates;

/// ACM learns that a listener has let go of a certificate with a delay.
const RELEASE_POLL: Duration = Duration::from_secs(15);

/// While one of them remains, the last owner of a stack keeps its finalizer.
pub async fn delete_unused_certificates(
    certificates: &Certificates,
    membership: &Membership,
    stack: &Stack,
    used: &UsedFacts,
    outcome: &mut Outcome,
) {
    if outcome.incomplete || outcome.failed || !asked_for_all(stack) {
        return;
    }
    let departing = membership.departures.iter().map(|departure| &departure.object);
    let objects: Vec<&ObjectRef> = departing.chain(stack.members.first()).collect();
    match certificates.tidy(&stack.id, &used.certificates).await {
        Ok(waiting) if waiting.is_empty() => return,
        Ok(waiting) => {
            let cause = format!("nothing asks for {} any more, but ACM says that it is in use", waiting.join(", "));
            let fix = "wait a minute; after that, take it off the listeners that ACM names";
            let blocked = |object| Diagnostic::new(Code::DeletionBlocked, object, Field::Object, &cause, fix);
            outcome.diagnostics.extend(objects.into_iter().map(blocked));
            outcome.wait = outcome.wait.into_iter().chain([RELEASE_POLL]).min();
        }
        Err(error) => {
            let failure = Failure::from(error);
            outcome
                .diagnostics
                .extend(objects.into_iter().map(|object| failure.on(object, "deleting unused certificates")));
            outcome.failed = true;
        }
    }
    outcome.incomplete = stack.members.is_empty();
}

/// A member that is held or broken may not have got as far as asking for its certificate.
fn asked_for_all(stack: &Stack) -> bool {
    !stack.members.iter().any(|member| stack.is_held(member)) && !stack.diagnostics.iter().any(Diagnostic::is_error)
}
