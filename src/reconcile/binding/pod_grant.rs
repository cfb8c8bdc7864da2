//! Decides whether pods of other namespaces are a binding's targets, and records the ground in its status.

use std::collections::BTreeSet;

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
        self.last = PodGrant::after(self.last.clone().or(stated.clone()), endpoints);
        if self.last.is_none() && !self.has_decided {
            let namespaces = namespaces_of_ungranted_targets(pass, target_group, endpoints).await?;
            self.last = (!namespaces.is_empty()).then_some(PodGrant::Inherited(namespaces));
        }
        self.has_decided = true;
        if let Some(grant) = &self.last {
            endpoints.admit_inherited(grant);
        }
        pass.report.diagnostics.extend(endpoints.ungranted_warnings(&pass.binding, self.last.as_ref()));
        let Some(grant) = self.last.as_ref().filter(|_| self.last != stated && !pass.gone) else { return Ok(()) };
        pass.set_condition(PodGrant::CONDITION, *grant != PodGrant::Withdrawn, grant.reason(), &grant.message()).await
    }
}

/// Where an earlier controller has registered pods that now need a grant.
async fn namespaces_of_ungranted_targets(
    pass: &Pass<'_>,
    target_group: &mut BoundTargetGroup,
    endpoints: &Endpoints,
) -> Result<BTreeSet<String>, BindingFailure> {
    if endpoints.ungranted.is_empty() || pass.binding.status.observed_generation.is_none() {
        return Ok(BTreeSet::new());
    }
    target_group.find(pass).await?;
    let registered = target_group.health(pass).await?.targets;
    let found = endpoints.ungranted.iter().filter(|(target, _)| registered.contains_key(*target));
    Ok(found.filter_map(|(_, endpoint)| Some(endpoint.pod()?.meta.namespace.to_string())).collect())
}
