//! Fills a TargetGroupBinding from its target group, and checks it against that group and the other bindings.

mod rules;
#[cfg(test)]
mod tests;

use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use lbc_aws::TargetGroup;
use serde_json::json;
use tokio::sync::OnceCell;

use super::review::{Refusal, Review, Verdict, read, refusal};
use crate::api::TargetGroupBindingSpec as Spec;
use crate::cluster::{Cluster, TargetGroupBinding};
use crate::model::StackId;
use crate::reconcile::binding::{account_of, find_group};
use crate::runtime::Context;

#[derive(Default)]
pub struct Bindings {
    /// Who the API server takes the controller for.
    own_user: OnceCell<String>,
}

impl Bindings {
    pub async fn fill(&self, context: &Context, review: &mut Review) -> Verdict {
        // The schema is applied after this webhook, and explains a malformed spec better.
        let Ok(TargetGroupBinding { mut spec, .. }) = read(&review.object) else { return Ok(()) };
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

    pub async fn check(&self, context: &Context, review: &mut Review) -> Verdict {
        // Whatever is wrong with a stored binding, its finalizer and annotations can be edited.
        if review.is_update() && review.object["spec"] == review.old_object["spec"] {
            return Ok(());
        }
        let TargetGroupBinding { meta, mut spec, .. } = read(&review.object)?;
        if spec.target_group_arn.is_empty() {
            spec.target_group_arn = target_group(context, &spec).await?.arn;
        }
        if review.is_update() {
            rules::check_immutable(&spec, &read::<TargetGroupBinding>(&review.old_object)?.spec, &context.vpc_id)?;
        }
        rules::check_alone(&spec)?;
        rules::check_sharing(&context.caches.read(), &review.namespace, &meta.name, &spec)?;
        let generated = StackId::from_labels(|label| meta.labels.get(label)).is_some();
        // The controller wrote such a spec from the target group that it had just created or read.
        if review.is_update() || (generated && self.is_controller(context, &review.user_info.username).await) {
            return Ok(());
        }
        let group = target_group(context, &spec).await?;
        review.warnings.extend(rules::type_mismatch(&spec, &group));
        rules::check_against(&spec, &group)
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
pub fn check_offline(cluster: &Cluster, namespace: &str, name: &str) -> Verdict {
    let Some(spec) = cluster.bindings.get(namespace, name).map(|binding| &binding.spec) else { return Ok(()) };
    if spec.target_type.is_some() {
        rules::check_alone(spec)?;
    }
    match (spec.target_group_arn.as_str(), spec.target_group_name.as_str()) {
        ("", "") => Err(unnamed()),
        ("", _) => Ok(()),
        _ => rules::check_sharing(cluster, namespace, name, spec),
    }
}

fn unnamed() -> Refusal {
    refusal("checkTargetGroupArnOrName", "spec: give targetGroupARN or targetGroupName")
}

async fn target_group(context: &Context, spec: &Spec) -> Result<TargetGroup, Refusal> {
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
    Err(refusal("getTargetGroup", format!("{field}: {cause}")))
}
