//! Decides whether pods of other namespaces are a binding's targets, and records the ground in its status.

use lbc_core::binding::{Endpoints, PodGrant};

use super::context::Pass;
use super::failure::BindingFailure;
use super::target_group::BoundTargetGroup;

#[derive(Default)]
pub struct KnownPodGrant {
    /// It is ahead of the binding's status until the cache has seen our write.
    last: Option<PodGrant>,
    /// From then on, a registered target may be this process's work, and proves nothing about earlier ones.
    has_decided: bool,
}

impl KnownPodGrant {
    pub async fn settle(
        &mut self,
        pass: &mut Pass<'_>,
        target_group: &mut BoundTargetGroup,
        endpoints: &mut Endpoints,
    ) -> Result<(), BindingFailure> {
        let stated = PodGrant::stated_by(&pass.binding);
        self.last = PodGrant::after(self.last.or(stated), endpoints);
        if self.last.is_none() && !self.has_decided && has_ungranted_target(pass, target_group, endpoints).await? {
            self.last = Some(PodGrant::Inherited);
        }
        self.has_decided = true;
        if self.last == Some(PodGrant::Inherited) {
            endpoints.admit_ungranted();
        }
        pass.report.diagnostics.extend(endpoints.ungranted_warning(&pass.binding, self.last));
        let Some(grant) = self.last.filter(|_| self.last != stated && !pass.gone) else { return Ok(()) };
        pass.set_condition(PodGrant::CONDITION, grant != PodGrant::Withdrawn, grant.reason(), grant.message()).await
    }
}

/// Whether an earlier controller has registered a pod that now needs a grant.
async fn has_ungranted_target(
    pass: &Pass<'_>,
    target_group: &mut BoundTargetGroup,
    endpoints: &Endpoints,
) -> Result<bool, BindingFailure> {
    if endpoints.ungranted.is_empty() || pass.binding.status.observed_generation.is_none() {
        return Ok(false);
    }
    target_group.find(pass).await?;
    let registered = target_group.health(pass).await?.targets;
    Ok(endpoints.ungranted.keys().any(|target| registered.contains_key(target)))
}
