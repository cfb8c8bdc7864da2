//! A generated binding that is deleted while a load balancer uses its target group. The object may go, but its targets
//! and rules stay, and follow the pods, until there is a binding again.

use std::time::{Duration, Instant};

use lbc_core::binding::{FINALIZER, gates};
use lbc_core::diagnostic::Code;
use lbc_core::frontend;
use lbc_core::model::{Destination, Membership};
use serde_json::json;

use super::group::find_group;
use super::memory::READ_LAG;
use super::pass::Pass;
use super::report::Failure;
use crate::runtime::Requeue;

const LONGEST_POLL: Duration = Duration::from_secs(60);

impl Pass<'_> {
    pub(super) async fn is_still_needed(&mut self) -> Result<bool, Failure> {
        if self.binding.retains_targets() || self.membership().is_none_or(|membership| is_torn_down(&membership)) {
            return Ok(false);
        }
        // A stack deletes a binding only after the last rule that leads to its group.
        let group = find_group(&self.shared.aws, &self.binding.spec).await.map_err(Failure::Targets)?;
        if group.is_none_or(|group| group.balancer_arns.is_empty()) {
            return Ok(false);
        }
        self.learn_provenance().await?;
        Ok(self.memory.provenance.iter().flatten().any(|provenance| provenance.generated(&self.binding)))
    }

    fn membership(&self) -> Option<Membership> {
        let context = &self.shared.context;
        let stack = self.binding.stack().filter(|_| self.binding.looks_generated())?;
        Some(frontend::membership(&stack, &context.caches.read(), &context.settings))
    }

    pub(super) async fn stand_in(&mut self) -> Requeue {
        let objects = &self.shared.context.objects;
        if !self.gone && self.binding.meta.has_finalizer(FINALIZER) {
            tracing::info!(binding = %self.binding.key(), "deleted while in use; its targets and rules stay");
            if let Err(error) = objects.remove_finalizer(&self.binding.object, FINALIZER).await {
                self.failures.push(Failure::RemoveFinalizer(error));
            }
        }
        let waited = self.memory.standing_in_since.get_or_insert_with(Instant::now).elapsed();
        // The stack makes it again at once, except for a member that is held.
        if self.gone && waited > READ_LAG && self.membership().is_some_and(|membership| !membership.members.is_empty())
        {
            self.restore().await;
        }
        self.again_in(gates::poll_interval(waited, LONGEST_POLL));
        self.gone = true;
        self.binding.meta.deleted = None;
        self.run().await
    }

    async fn restore(&mut self) {
        let object = &self.binding.object;
        let meta = &self.binding.meta;
        let (api_version, kind, _) = object.kind.api();
        let metadata = json!({
            "name": object.name,
            "labels": meta.labels.to_map(),
            "annotations": meta.annotations.to_map(),
            "finalizers": [FINALIZER],
        });
        let manifest =
            json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": self.binding.spec});
        let created = self.shared.context.objects.create(object.kind, &object.namespace, &manifest).await;
        if let Some(error) = created.err().filter(|error| !error.is_conflict()) {
            let message = format!(
                "it was deleted while its target group is in use, and cannot be made again: {error}; the targets stay, \
                 and follow the pods until the controller restarts"
            );
            let fix = "install the TargetGroupBinding CRD again, or remove the route";
            self.diagnostics.push(self.binding.fault(Code::TargetsKept, "", message, fix));
        }
    }
}

fn is_torn_down(membership: &Membership) -> bool {
    let any_moves =
        membership.departures.iter().any(|departure| matches!(departure.destination, Destination::Stack(_)));
    membership.members.is_empty() && !frontend::is_left_alone(membership) && !any_moves
}
