//! A binding's target group: which one it is, whose it is, and the calls on it.

use std::collections::BTreeSet;

use lbc_aws::{Aws, Error, ErrorKind, Tags, Target, TargetGroup};
use lbc_core::api::TargetGroupBindingSpec;
use lbc_core::binding::{Binding, Health, Provenance, TargetId};

use super::context::Pass;
use super::failure::BindingFailure;
use super::registration;

/// The account of the binding's target group.
pub fn account_of(aws: &Aws, spec: &TargetGroupBindingSpec, cluster_name: &str) -> Aws {
    if spec.iam_role_arn_to_assume.is_empty() {
        return aws.clone();
    }
    let external_id = Some(spec.assume_role_external_id.as_str()).filter(|id| !id.is_empty());
    aws.assume_role(&spec.iam_role_arn_to_assume, external_id, &format!("AWS-LBC-{cluster_name}"))
}

/// The binding's target group, by its ARN or else its name.
pub async fn find_group(account: &Aws, spec: &TargetGroupBindingSpec) -> Result<Option<TargetGroup>, Error> {
    match (spec.target_group_arn.as_str(), spec.target_group_name.as_str()) {
        ("", "") => Ok(None),
        ("", name) => account.target_group_named(name).await,
        (arn, _) => account.target_group(arn).await,
    }
}

/// `None` if AWS knows no such group, as it may not just after its creation.
async fn find_tags(aws: &Aws, arn: &str) -> Result<Option<Tags>, Error> {
    match aws.describe_tags(&[arn.to_owned()]).await {
        Ok(mut found) => Ok(found.remove(arn)),
        // The group is in another account, or the policy is one for bindings alone, which cannot generate any.
        Err(error) if error.is(ErrorKind::Denied) || error.is(ErrorKind::Invalid) => Ok(Some(Tags::new())),
        Err(error) => Err(error),
    }
}

/// What the cluster generated a target group for, if it did.
pub async fn find_provenance(aws: &Aws, arn: &str, cluster_name: &str) -> Result<Option<Provenance>, Error> {
    Ok(find_tags(aws, arn).await?.and_then(|tags| Provenance::from_tags(&tags, cluster_name)))
}

pub struct BoundTargetGroup {
    /// Empty until [`Self::find`], for a binding that only has a name.
    arn: String,
    /// `None` until the tags have been read.
    provenance: Option<Option<Box<Provenance>>>,
}

impl BoundTargetGroup {
    pub fn of(binding: &Binding) -> Self {
        Self { arn: binding.spec.target_group_arn.clone(), provenance: None }
    }

    pub fn arn(&self) -> &str {
        &self.arn
    }

    /// `None` for a target group that the cluster did not generate, and before [`Self::read_provenance`].
    pub fn provenance(&self) -> Option<&Provenance> {
        self.provenance.as_ref()?.as_deref()
    }

    pub async fn find(&mut self, pass: &Pass<'_>) -> Result<(), BindingFailure> {
        if self.arn.is_empty() {
            let found = find_group(&pass.account, &pass.binding.spec).await.map_err(BindingFailure::Targets)?;
            self.arn = found.ok_or(BindingFailure::NoGroup)?.arn;
        }
        Ok(())
    }

    pub async fn read_provenance(&mut self, pass: &Pass<'_>) -> Result<(), BindingFailure> {
        if self.provenance.is_some() {
            return Ok(());
        }
        self.find(pass).await?;
        let tags = find_tags(&pass.context.inputs.aws, &self.arn).await.map_err(BindingFailure::Targets)?;
        if tags.is_none() && pass.binding.spec.iam_role_arn_to_assume.is_empty() {
            return Err(BindingFailure::NoGroup);
        }
        let provenance = tags.and_then(|tags| Provenance::from_tags(&tags, &pass.settings().cluster_name));
        self.provenance = Some(provenance.map(Box::new));
        Ok(())
    }

    pub async fn health(&self, pass: &Pass<'_>) -> Result<Health, BindingFailure> {
        pass.context.effects.read_health(&pass.account, &self.arn).await.map_err(failure)
    }

    pub async fn deregister(&self, pass: &Pass<'_>, targets: Vec<Target>) -> Result<(), BindingFailure> {
        registration::deregister(pass, &self.arn, targets).await.map_err(failure)
    }

    /// Registers all that AWS accepts, noting them in `added`, and returns the refusals.
    /// `zone` gives a target's real zone, for the target groups that do not take `all`.
    pub async fn register(
        &self,
        pass: &Pass<'_>,
        targets: Vec<Target>,
        zone: &(dyn Fn(&TargetId) -> Option<String> + Sync),
        added: &mut BTreeSet<TargetId>,
    ) -> Result<Vec<BindingFailure>, BindingFailure> {
        registration::register(pass, &self.arn, targets, zone, added).await.map_err(failure)
    }
}

fn failure(error: Error) -> BindingFailure {
    if error.is(ErrorKind::NotFound) { BindingFailure::NoGroup } else { BindingFailure::Targets(error) }
}
