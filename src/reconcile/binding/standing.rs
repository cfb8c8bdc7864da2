//! The part of a pass that decides whether the binding may change its target group.

use lbc_core::binding::{Binding, GRANTED, Provenance, TargetGroupAccess};
use lbc_core::diagnostic::Kind;
use serde_json::json;

use super::group::{Group, find_tags};
use super::ledger::Ledger;
use super::pass::Pass;
use super::report::Failure;
use crate::runtime::lock;

impl Pass<'_> {
    /// The group's other bindings, with those that are served although they were deleted.
    pub(super) fn rivals(&self) -> Vec<Binding> {
        let mut rivals = self.binding.rivals(&self.shared.context.caches.read());
        let departed = lock(&self.shared.departed);
        let others = departed.values().filter(|other| other.has_group_of(&self.binding));
        rivals.extend(others.filter(|other| other.key() != self.binding.key()).cloned());
        rivals
    }

    pub(super) async fn standing(&mut self, rivals: &[Binding]) -> Result<TargetGroupAccess, Failure> {
        let is_of_new_group =
            self.binding.looks_generated() && lock(&self.shared.created).contains_key(&self.memory.arn);
        // Any other binding has passed this check before.
        let is_newcomer = !self.binding.is_observed() && self.memory.registered.is_none() && !is_of_new_group;
        if is_newcomer || !rivals.is_empty() {
            self.learn_provenance().await?;
        }
        let provenance = self.memory.provenance.as_ref().and_then(Option::as_deref);
        Ok(TargetGroupAccess::of(&self.binding, rivals, provenance, &self.shared.context.caches.read()))
    }

    pub(super) async fn learn_provenance(&mut self) -> Result<(), Failure> {
        if self.memory.provenance.is_none() {
            let mut group = Group::new(self.shared, &self.binding, &self.memory.arn);
            group.find(&self.binding).await?;
            let tags = find_tags(&self.shared.aws, &group.arn).await.map_err(Failure::Targets)?;
            if tags.is_none() && self.binding.spec.iam_role_arn_to_assume.is_empty() {
                return Err(Failure::NoGroup);
            }
            let provenance = tags.and_then(|tags| Provenance::from_tags(&tags, &self.shared.context.cluster_name));
            self.memory.provenance = Some(provenance.map(Box::new));
            self.memory.arn = group.arn;
        }
        Ok(())
    }

    /// Returns whether the binding acts. One that does not leaves the group to the others.
    pub(super) async fn take_standing(&mut self) -> Result<bool, Failure> {
        let rivals = self.rivals();
        let standing = self.standing(&rivals).await?;
        self.diagnostics.extend(standing.diagnostic().cloned());
        self.state_grant(&standing).await?;
        if standing.acts() {
            return Ok(true);
        }
        let remembered = self.memory.registered.take().unwrap_or_default();
        self.open_all_gates().await;
        let may_have_grant =
            |rival: &Binding| self.shared.context.caches.read().may_hide(Kind::ReferenceGrant, &rival.meta.namespace);
        if matches!(standing, TargetGroupAccess::Barred(_))
            && !rivals.iter().any(may_have_grant)
            && self.has_targets_to_withdraw()
            && Ledger::read(&self.shared.context.objects, &self.binding).await?.is_some_and(|ledger| ledger.exists())
        {
            self.blank_checkpoint(None).await;
            self.remove_targets(remembered).await?;
        }
        Ok(false)
    }

    async fn state_grant(&self, standing: &TargetGroupAccess) -> Result<(), Failure> {
        match (standing, self.binding.stated_grant()) {
            (TargetGroupAccess::Granted, None | Some(false)) => {
                self.state_condition(
                    GRANTED,
                    true,
                    "ReferenceGrant",
                    "A grant opens the target group to this namespace",
                )
                .await
            }
            (TargetGroupAccess::Barred(_), Some(true)) => {
                self.state_condition(GRANTED, false, "RefNotPermitted", "The grant has been withdrawn").await
            }
            _ => Ok(()),
        }
    }

    /// A group's own binding removes all other targets, unless it shares the group. The ConfigMap of a binding that
    /// has never acted is no record: anybody in its namespace may have written it.
    pub(super) fn has_targets_to_withdraw(&self) -> bool {
        let has_acted = self.binding.status.observed_generation.is_some() || self.binding.stated_grant().is_some();
        self.binding.spec.multi_cluster_target_group && has_acted
    }

    pub(super) async fn state_condition(
        &self,
        kind: &str,
        holds: bool,
        reason: &str,
        message: &str,
    ) -> Result<(), Failure> {
        let condition = json!({
            "type": kind,
            "status": if holds { "True" } else { "False" },
            "reason": reason,
            "message": message,
            "observedGeneration": self.binding.meta.generation,
            "lastTransitionTime": format!("{:.0}", jiff::Timestamp::now()),
        });
        let status = json!({"conditions": [condition]});
        self.shared.context.objects.patch_status(&self.binding.object, status).await.map_err(Failure::Status)
    }
}
