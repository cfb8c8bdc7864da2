//! Fills a TargetGroupBinding from its target group, and checks it against that group and the other bindings.

mod rules;
#[cfg(test)]
mod tests;

use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use lbc_aws::TargetGroup;
use lbc_core::api::TargetGroupBindingSpec as Spec;
use lbc_core::binding::{Binding, TargetGroupAccess};
use lbc_core::cluster::{Cluster, TargetGroupBinding};
use lbc_core::diagnostic::Kind;
use serde_json::json;
use tokio::sync::OnceCell;

use super::limits::refuse_new_excess;
use super::review::{AdmissionResult, AdmissionReview, Denial, denial, read};
use crate::reconcile::binding::{account_of, find_group, find_provenance};
use crate::runtime::Context;

#[derive(Default)]
pub struct BindingWebhooks {
    /// Who the API server takes the controller for.
    own_user: OnceCell<String>,
}

impl BindingWebhooks {
    pub async fn fill(&self, context: &Context, review: &mut AdmissionReview) -> AdmissionResult {
        // The schema is applied after this webhook, and explains a malformed spec better.
        let Ok(TargetGroupBinding { mut spec, .. }) = read(&review.object) else { return Ok(()) };
        check_limits(review)?;
        if review.is_update() {
            let Ok(TargetGroupBinding { spec: old, .. }) = read(&review.old_object) else { return Ok(()) };
            rules::keep_filled(&mut spec, &old);
            if spec.target_group_arn.is_empty() && spec.target_group_name != old.target_group_name {
                spec.target_group_arn = target_group(context, &spec).await?.arn;
            }
        } else if !rules::is_filled(&spec) {
            let group = target_group(context, &spec).await?;
            rules::fill(&mut spec, &group)?;
        }
        // Only these fields, so that the rest stays as it was written.
        let filled = json!(spec);
        for field in ["targetGroupARN", "targetType", "ipAddressType", "vpcID", "targetGroupProtocol"] {
            if !filled[field].is_null() {
                review.merge(json!({"spec": {field: filled[field]}}));
            }
        }
        Ok(())
    }

    pub async fn check(&self, context: &Context, review: &mut AdmissionReview) -> AdmissionResult {
        // Whatever is wrong with a stored binding, its finalizer and annotations can be edited.
        if review.is_update() && review.object["spec"] == review.old_object["spec"] {
            return Ok(());
        }
        check_limits(review)?;
        let mut binding = Binding::new(Kind::TargetGroupBinding, &read::<TargetGroupBinding>(&review.object)?);
        binding.meta.namespace = review.namespace.as_str().into();
        binding.object.namespace.clone_from(&review.namespace);
        if binding.spec.target_group_arn.is_empty() {
            binding.spec.target_group_arn = target_group(context, &binding.spec).await?.arn;
        }
        if review.is_update() {
            let old = read::<TargetGroupBinding>(&review.old_object)?;
            rules::check_immutable(&binding.spec, &old.spec, &context.vpc_id)?;
        } else {
            // A copied manifest may bring a past that is not its own.
            binding.meta.created = None;
            binding.status = Default::default();
        }
        let spec = &binding.spec;
        rules::check_alone(spec)?;
        // The controller wrote such a spec from the target group that it had just created or read.
        let generated = binding.meta.labelled_stack().is_some();
        if generated && self.is_controller(context, &review.user_info.username).await {
            return Ok(());
        }
        let rivals = binding.rivals(&context.caches.read());
        rules::check_sharing(&binding, &rivals)?;
        if review.is_update() {
            return Ok(());
        }
        let group = target_group(context, spec).await?;
        // The reconciler checks this too, so a failed read need not refuse the binding.
        let provenance = find_provenance(&context.aws, &group.arn, &context.cluster_name).await.ok().flatten();
        if let TargetGroupAccess::Barred(fault) =
            TargetGroupAccess::of(&binding, &rivals, provenance.as_ref(), &context.caches.read())
        {
            return Err(denial("checkExistingTargetGroups", fault.to_string()));
        }
        review.warnings.extend(rules::type_mismatch(spec, &group));
        rules::check_against(spec, &group)
    }

    async fn is_controller(&self, context: &Context, user: &str) -> bool {
        let ask = || async {
            let reviews = kube::Api::<SelfSubjectReview>::all(context.kube.clone());
            let review = reviews.create(&Default::default(), &SelfSubjectReview::default()).await.map_err(drop)?;
            review.status.and_then(|status| status.user_info?.username).ok_or(())
        };
        self.own_user.get_or_try_init(ask).await.is_ok_and(|own| own == user)
    }
}

/// The checks of a binding in `cluster` that need no target group.
pub fn check_offline(cluster: &Cluster, namespace: &str, name: &str) -> AdmissionResult {
    let Some(stored) = cluster.bindings.get(namespace, name) else { return Ok(()) };
    let binding = Binding::new(Kind::TargetGroupBinding, stored);
    let spec = &stored.spec;
    if spec.target_type.is_some() {
        rules::check_alone(spec)?;
    }
    if spec.group_name().is_empty() {
        return Err(unnamed());
    }
    rules::check_sharing(&binding, &binding.rivals(cluster))
}

/// The same for a binding that may replace a stored one.
pub fn check_change_offline(cluster: &Cluster, review: &AdmissionReview) -> AdmissionResult {
    let stored = cluster.bindings.get(&review.namespace, review.name());
    if let Some((new, old)) = stored.zip(read::<TargetGroupBinding>(&review.old_object).ok()) {
        if new.spec == old.spec {
            return Ok(());
        }
        // Only AWS can tell the VPC of a binding that names none.
        rules::check_immutable(&new.spec, &old.spec, &new.spec.vpc_id)?;
    }
    check_offline(cluster, &review.namespace, review.name())
}

fn check_limits(review: &AdmissionReview) -> AdmissionResult {
    let excess = |object| {
        let stored = read::<TargetGroupBinding>(object).ok();
        Vec::from_iter(stored.and_then(|stored| Binding::new(Kind::TargetGroupBinding, &stored).excess()))
    };
    refuse_new_excess(&excess(&review.object), || excess(&review.old_object))
}

fn unnamed() -> Denial {
    denial("checkTargetGroupArnOrName", "spec: give targetGroupARN or targetGroupName")
}

async fn target_group(context: &Context, spec: &Spec) -> Result<TargetGroup, Denial> {
    let (field, value) = match (spec.target_group_arn.as_str(), spec.target_group_name.as_str()) {
        ("", "") => return Err(unnamed()),
        ("", name) => ("spec.targetGroupName", name),
        (arn, _) => ("spec.targetGroupARN", arn),
    };
    let cause = match find_group(&account_of(&context.aws, spec, &context.cluster_name), spec).await {
        Ok(Some(group)) => return Ok(group),
        Ok(None) => format!(
            "there is no target group {value:?} in {}. Fix: create it first, or set spec.iamRoleArnToAssume if another account has it",
            context.region
        ),
        Err(error) => format!("cannot read the target group {value:?}: {error}. Fix: {}", error.fix()),
    };
    Err(denial("getTargetGroup", format!("{field}: {cause}")))
}
