//! The zones in which targets outside their target group's VPC are registered.

use std::collections::BTreeMap;

use lbc_aws::{Aws, Error};
use lbc_core::diagnostic::Code;

use super::pass::Pass;

/// The name that the target group's account has for each zone of the cluster's account.
pub type ZoneNames = BTreeMap<String, String>;

impl Pass<'_> {
    /// Empty unless the binding asks for its pods' zones. A target without one is registered for all zones.
    pub(super) async fn pod_zones(&mut self, account: &Aws) -> ZoneNames {
        let is_wanted = self.binding.spec.register_targets_with_pod_availability_zone == Some(true);
        if is_wanted && self.memory.zone_names.is_empty() {
            match zone_names(&self.shared.aws, account).await {
                Ok(names) => self.memory.zone_names = names,
                Err(error) => {
                    let message = format!("cannot match the zones, so new targets are registered for all: {error}");
                    let field = "spec.registerTargetsWithPodAvailabilityZone";
                    self.diagnostics.push(self.binding.fault(Code::NotApplied, field, message, error.fix()));
                }
            }
        }
        if is_wanted { self.memory.zone_names.clone() } else { ZoneNames::new() }
    }
}

/// Only a zone's id is the same in every account.
async fn zone_names(own: &Aws, other: &Aws) -> Result<ZoneNames, Error> {
    let (ours, theirs) = tokio::try_join!(own.zones(), other.zones())?;
    let their_name = |id: &str| Some(theirs.iter().find(|zone| zone.id == id)?.name.clone());
    Ok(ours.into_iter().filter_map(|zone| Some((zone.name, their_name(&zone.id)?))).collect())
}
