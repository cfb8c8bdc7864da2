//! The zones in which targets outside their target group's VPC are registered.

use std::collections::BTreeMap;

use lbc_aws::{Aws, Error};
use lbc_core::binding::Endpoint;
use lbc_core::diagnostic::Code;

use super::context::Pass;

/// The name that the target group's account has for each zone of the cluster's account. Empty until it is needed.
#[derive(Default)]
pub struct ZoneNames(BTreeMap<String, String>);

impl ZoneNames {
    /// Knows none unless the binding asks for its pods' zones.
    pub async fn prepare(&mut self, pass: &mut Pass<'_>) {
        if pass.binding.spec.register_targets_with_pod_availability_zone != Some(true) {
            return self.0.clear();
        }
        if !self.0.is_empty() {
            return;
        }
        match match_zones(&pass.context.inputs.aws, &pass.account).await {
            Ok(names) => self.0 = names,
            Err(error) => {
                let message = format!("cannot match the zones, so new targets are registered for all: {error}");
                let field = "spec.registerTargetsWithPodAvailabilityZone";
                pass.report.diagnostics.push(pass.binding.fault(Code::NotApplied, field, message, error.fix()));
            }
        }
    }

    /// A target without a known zone is registered for all zones.
    pub fn of(&self, endpoint: Option<&Endpoint>) -> &str {
        endpoint.and_then(|endpoint| self.0.get(endpoint.zone()?)).map_or("all", String::as_str)
    }
}

/// Only a zone's id is the same in every account.
async fn match_zones(own: &Aws, other: &Aws) -> Result<BTreeMap<String, String>, Error> {
    let (ours, theirs) = tokio::try_join!(own.zones(), other.zones())?;
    let their_name = |id: &str| Some(theirs.iter().find(|zone| zone.id == id)?.name.clone());
    Ok(ours.into_iter().filter_map(|zone| Some((zone.name, their_name(&zone.id)?))).collect())
}
