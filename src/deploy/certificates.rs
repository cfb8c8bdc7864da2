//! Where managed certificates meet a deployment: made while a stack is built, deleted after it is deployed.

use std::time::Duration;

use lbc_core::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use lbc_core::facts::{Fact, Unavailable};
use lbc_core::managed_certificate::Wanted;
use lbc_core::model::{Membership, Stack};
use lbc_core::plan::{Failure, Outcome};

use super::{Deployer, Owner, Used};
use crate::deploy::acm::PlannedCertificate;

/// ACM learns that a listener has let go of a certificate with a delay.
const RELEASE_POLL: Duration = Duration::from_secs(15);

impl Deployer {
    pub(super) async fn managed_certificate(
        &self,
        owner: Option<Owner<'_>>,
        wanted: &Wanted,
    ) -> Result<Fact, Unavailable> {
        let Some(Owner { id, claim }) = owner else { return Ok(Fact::Ids(Vec::new())) };
        let certificates = match claim {
            Some(claim) => claim().await.map(|()| &self.certificates)?,
            None => &self.certificate_rehearsal,
        };
        Ok(Fact::Ids(vec![certificates.provide(id, wanted).await?]))
    }

    /// While one of them remains, the last owner of a stack keeps its finalizer.
    pub async fn delete_unused_certificates(
        &self,
        membership: &Membership,
        stack: &Stack,
        used: &Used,
        outcome: &mut Outcome,
    ) {
        if outcome.incomplete || outcome.failed || !asked_for_all(stack) {
            return;
        }
        let departing = membership.departures.iter().map(|departure| &departure.object);
        let told: Vec<&ObjectRef> = departing.chain(stack.members.first()).collect();
        match self.certificates.tidy(&stack.id, &used.certificates).await {
            Ok(waiting) if waiting.is_empty() => return,
            Ok(waiting) => {
                let cause = format!("nothing asks for {} any more, but ACM says that it is in use", waiting.join(", "));
                let fix = "wait a minute; after that, take it off the listeners that ACM names";
                let blocked = |object| Diagnostic::new(Code::DeletionBlocked, object, Field::Object, &cause, fix);
                outcome.diagnostics.extend(told.into_iter().map(blocked));
                outcome.wait = outcome.wait.into_iter().chain([RELEASE_POLL]).min();
            }
            Err(error) => {
                let failure = Failure::from(error);
                outcome
                    .diagnostics
                    .extend(told.into_iter().map(|object| failure.on(object, "deleting unused certificates")));
                outcome.failed = true;
            }
        }
        outcome.incomplete = stack.members.is_empty();
    }

    /// The certificate writes that a preview of this stack has left out.
    pub(super) async fn rehearsed_certificates(
        &self,
        stack: &Stack,
        used: &Used,
    ) -> Result<Vec<PlannedCertificate>, Failure> {
        if asked_for_all(stack) {
            self.certificate_rehearsal.tidy(&stack.id, &used.certificates).await?;
        }
        Ok(self.certificate_rehearsal.take_rehearsed(&stack.id))
    }
}

/// A member that is held or broken may not have got as far as asking for its certificate.
fn asked_for_all(stack: &Stack) -> bool {
    !stack.members.iter().any(|member| stack.is_held(member)) && !stack.diagnostics.iter().any(Diagnostic::is_error)
}
