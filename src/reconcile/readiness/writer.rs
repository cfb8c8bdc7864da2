//! The writes of the `Ready` condition.

use std::sync::Arc;

use jiff::Timestamp;
use lbc_core::binding::BindingKey;
use lbc_core::cluster::ReadyReason;
use lbc_core::diagnostic::ObjectRef;
use lbc_core::frontend;
use lbc_core::status::{self, ManifestVersion, Readiness, ReadinessPatch};

use super::ReadinessTracker;
use crate::runtime::{ApiError, Requeue, lock};

impl ReadinessTracker {
    pub(super) async fn write(self: Arc<Self>, object: ObjectRef) -> Requeue {
        let Some(patch) = self.patch_for(&object) else { return Requeue::Done };
        match self.apply(&object, patch).await {
            Ok(()) => Requeue::Done,
            Err(error) => {
                if !error.is_conflict() {
                    tracing::warn!(%object, %error, "cannot write its Ready condition");
                }
                Requeue::Failed
            }
        }
    }

    fn patch_for(&self, object: &ObjectRef) -> Option<ReadinessPatch> {
        let cluster = self.context.caches.read();
        let mut board = lock(&self.board);
        let Some(version) = ManifestVersion::of(object, &cluster) else {
            board.forget(object, &cluster);
            return None;
        };
        let is_binding = BindingKey::KINDS.contains(&object.kind);
        if !is_binding && frontend::stacks_of(object, &cluster, &self.context.settings).is_empty() {
            if let Some(refusal) = frontend::refusal(object, &cluster, &self.context.settings) {
                let held = Readiness::because_of(ReadyReason::Held, &refusal);
                return status::patch(object, &held, &version, &cluster, Timestamp::now());
            }
            let withdrawal = status::withdrawal(object, &cluster);
            if withdrawal.is_none() {
                board.forget(object, &cluster);
            }
            return withdrawal;
        }
        let is_deleting = cluster.meta(object.kind, &object.namespace, &object.name)?.is_deleting();
        if is_deleting || !status::has_ready_condition(object.kind) {
            return None;
        }
        // A pass over the later version is on its way.
        let readiness = board.readiness_at(object, version.digest())?;
        // A missing condition says as much, and every new target group would cost a write.
        if is_binding && readiness.reason == ReadyReason::CheckingTargets && status::stored(object, &cluster).is_none()
        {
            return None;
        }
        status::patch(object, &readiness, &version, &cluster, Timestamp::now())
    }

    async fn apply(&self, object: &ObjectRef, patch: ReadinessPatch) -> Result<(), ApiError> {
        let objects = &self.context.objects;
        match patch {
            ReadinessPatch::Annotations(patch) => objects.patch(object, patch).await.map(drop),
            ReadinessPatch::Conditions(conditions) => objects.patch_conditions(object, conditions).await,
            ReadinessPatch::AllConditions(patch) => objects.merge_into_status(object, patch).await,
        }
    }
}
