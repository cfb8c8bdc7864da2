//! What a pass does for a Gateway alone: its annotations, and the conditions of all its objects.

use std::collections::BTreeMap;

use futures::future::join_all;
use jiff::Timestamp;
use lbc_core::diagnostic::{Code, Diagnostic, Field, Kind};
use lbc_core::frontend::gateway;
use lbc_core::model::{Membership, Stack};
use lbc_core::plan::{Failure, Outcome};
use serde_json::json;

use super::Stacks;

/// A Gateway may have thousands of routes, and the API server has other clients.
const WRITES_AT_ONCE: usize = 16;

impl Stacks {
    /// Why a Gateway cannot be built: a kind that is not being read would look as if all its objects were gone.
    pub(super) fn unread_kind(&self, membership: &Membership) -> Option<Diagnostic> {
        let caches = &self.context.caches;
        let gateway = &membership.members.first()?.object;
        if gateway.kind != Kind::Gateway {
            return None;
        }
        let unread = gateway::needed_kinds(membership.id.kind).find(|kind| !caches.is_listed(*kind));
        let kind = unread.or(Some(Kind::ListenerSet).filter(|kind| !caches.is_complete(*kind)))?;
        let message = format!("the kind {kind} of {} cannot be listed, so nothing is changed", kind.api().0);
        let fix = "install the CRDs of Gateway API v1.6 and of this chart, and let the controller list and watch them";
        Some(Diagnostic::new(Code::LookupFailed, gateway, Field::Object, message, fix))
    }

    pub(super) async fn annotate(
        &self,
        stack: &Stack,
        annotations: &BTreeMap<&str, Option<String>>,
    ) -> Result<(), Failure> {
        let Some(gateway) = stack.members.first().filter(|_| !annotations.is_empty()) else { return Ok(()) };
        self.context.objects.patch(gateway, json!({"metadata": {"annotations": annotations}})).await?;
        Ok(())
    }

    pub(super) async fn publish_conditions(&self, stack: &Stack, outcome: &mut Outcome) {
        let Some(report) = &stack.report else { return };
        let writes = gateway::statuses(stack, outcome, &self.context.caches.read(), Timestamp::now());
        for batch in writes.chunks(WRITES_AT_ONCE) {
            let objects = &self.context.objects;
            let calls = batch.iter().map(|one| objects.patch_status_at(&one.object, one.version, one.status.clone()));
            for (write, result) in batch.iter().zip(join_all(calls).await) {
                let failure = result.err().map(|error| Failure { code: Code::StatusRefused, ..error.into() });
                outcome.diagnostics.extend(failure.map(|failure| failure.on(&write.object, "writing its status")));
            }
        }
        if !outcome.failed
            && outcome.wait.is_none()
            && let Err(failure) = self.annotate(stack, &report.annotate_after).await
        {
            outcome.diagnostics.extend(stack.members.first().map(|gateway| failure.on(gateway, "annotating it")));
        }
    }
}
