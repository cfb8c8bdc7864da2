//! Whether a binding may change its target group.

use lbc_core::binding::{Binding, GRANTED, TargetGroupAccess};
use lbc_core::diagnostic::Kind;

use super::context::Pass;
use super::failure::BindingFailure;
use super::target_group::BoundTargetGroup;
use super::target_list::TargetList;
use super::targets::KnownTargets;

/// The target group's other bindings, with those that are served although they were deleted.
pub fn rivals(pass: &Pass<'_>) -> Vec<Binding> {
    let mut rivals = pass.binding.rivals(&pass.cluster());
    rivals.extend(pass.context.deleted.rivals_of(&pass.binding));
    rivals
}

/// The target group's tags are read only where the binding could be in the wrong.
pub async fn decide(
    pass: &Pass<'_>,
    target_group: &mut BoundTargetGroup,
    targets: &KnownTargets,
    rivals: &[Binding],
) -> Result<TargetGroupAccess, BindingFailure> {
    let binding = &pass.binding;
    let is_of_new_group = binding.looks_generated() && pass.context.hints.is_new(target_group.arn());
    // Any other binding has passed this check before.
    let is_newcomer = !binding.is_observed() && targets.registered().is_none() && !is_of_new_group;
    if is_newcomer || !rivals.is_empty() {
        target_group.read_provenance(pass).await?;
    }
    Ok(TargetGroupAccess::of(binding, rivals, target_group.provenance(), &pass.cluster()))
}

pub async fn state_grant(pass: &mut Pass<'_>, access: &TargetGroupAccess) -> Result<(), BindingFailure> {
    match (access, pass.binding.stated_grant()) {
        (TargetGroupAccess::Granted, None | Some(false)) => {
            let message = "A grant opens the target group to this namespace";
            pass.set_condition(GRANTED, true, "ReferenceGrant", message).await
        }
        (TargetGroupAccess::Barred(_), Some(true)) => {
            pass.set_condition(GRANTED, false, "RefNotPermitted", "The grant has been withdrawn").await
        }
        _ => Ok(()),
    }
}

/// Whether a binding that is barred from its target group has to take its targets out.
pub async fn must_withdraw(pass: &Pass<'_>, rivals: &[Binding]) -> Result<bool, BindingFailure> {
    let may_have_grant = |rival: &Binding| pass.cluster().may_hide(Kind::ReferenceGrant, &rival.meta.namespace);
    if rivals.iter().any(may_have_grant) || !has_targets_to_withdraw(&pass.binding) {
        return Ok(false);
    }
    Ok(TargetList::read(pass).await?.is_some_and(|list| list.exists()))
}

/// A target group's own binding removes all other targets, unless it shares the group. The ConfigMap of a binding that
/// has never acted is no record: anybody in its namespace may have written it.
pub fn has_targets_to_withdraw(binding: &Binding) -> bool {
    let has_acted = binding.status.observed_generation.is_some() || binding.stated_grant().is_some();
    binding.spec.multi_cluster_target_group && has_acted
}
