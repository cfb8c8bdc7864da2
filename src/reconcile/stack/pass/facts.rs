//! The Secrets and certificates that a build asks for.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use lbc_core::assemble::managed_certificates::unmade_arn;
use lbc_core::diagnostic::Kind;
use lbc_core::facts::{Fact, Question, Unavailable};
use lbc_core::managed_certificate::WantedCertificate;
use lbc_core::model::Membership;

use super::StackPass;
use crate::deploy::FactSources;
use crate::runtime::{ApiError, SecretContents};

/// The answers that a build gets from its own pass.
pub(super) struct PassFacts<'a> {
    pub pass: &'a StackPass<'a>,
    /// `None` for a build that only shows who fits, for which no certificate is made.
    pub membership: Option<&'a Membership>,
}

impl PassFacts<'_> {
    /// A certificate is made during the build, and must not outlive a stack whose owners all lack the finalizer.
    async fn provide_certificate(&self, wanted: &WantedCertificate) -> Result<String, Unavailable> {
        let Some(membership) = self.membership else { return Ok(unmade_arn(&wanted.resource)) };
        let mut cause = "its owner is being deleted".to_owned();
        for member in &membership.members {
            if !matches!(member.object.kind, Kind::Ingress | Kind::Gateway)
                || membership.remote.contains(&member.object)
            {
                continue;
            }
            match self.pass.effects.add_finalizer(&member.object).await {
                Ok(true) => return self.pass.deployer.certificates.provide(self.pass.id, wanted).await,
                Ok(false) => {}
                Err(error) => cause = format!("the finalizer cannot be added: {error}"),
            }
        }
        let cause = format!("no certificate is made, since {cause}");
        Err(Unavailable::new(cause, "check the controller's RBAC"))
    }
}

impl FactSources for PassFacts<'_> {
    fn secret<'a>(
        &'a self,
        namespace: &'a str,
        name: &'a str,
    ) -> BoxFuture<'a, Result<Option<Arc<SecretContents>>, ApiError>> {
        self.pass.effects.read_secret(namespace, name)
    }

    fn certificate<'a>(&'a self, wanted: &'a WantedCertificate) -> BoxFuture<'a, Result<String, Unavailable>> {
        self.provide_certificate(wanted).boxed()
    }

    fn recorded(&self, question: &Question) -> Option<Fact> {
        self.pass.effects.recorded_fact(question)
    }
}
