//! Deleting a CRD deletes every object of its kind, which is no request to give up load balancers or routes.

use lbc_core::diagnostic::{Code, Diagnostic, Field, Kind};
use lbc_core::model::Membership;
use lbc_core::plan::Memory;

use super::{PassEnd, StackPass, failed};
use crate::runtime::{self, ApiError};

impl StackPass<'_> {
    /// Ends the pass if it would remove from AWS what has gone with one of the Gateway API's CRDs.
    pub(super) async fn outlast_deleted_crds(&self, membership: &Membership, memory: &Memory) -> Result<(), PassEnd> {
        let unreadable = |error: ApiError| failed(membership, "reading a CRD of the Gateway API", &error.into());
        let gateways = self.gateways_deleted_with_their_crd(membership).await.map_err(unreadable)?;
        if !gateways.departures.is_empty() {
            return Err(self.leave_alone(&gateways).await);
        }
        // A Gateway that is deleted on purpose takes the rules of its vanished routes along.
        if membership.members.is_empty() {
            return Ok(());
        }
        let mut kinds = memory.kinds_of_departed_routes(membership);
        if self.id.is_borrowed() && !kinds.is_empty() {
            kinds.push(Kind::Gateway);
        }
        for kind in kinds {
            if runtime::is_crd_deleted(&self.inputs.kube, kind).await.map_err(unreadable)? {
                return Err(PassEnd::Held(for_deleted_crd(membership, kind)));
            }
        }
        Ok(())
    }

    async fn gateways_deleted_with_their_crd(&self, membership: &Membership) -> Result<Membership, ApiError> {
        let mut found = Membership::empty(self.id);
        for departure in membership.departures.iter().filter(|one| one.object.kind == Kind::Gateway) {
            let object = &departure.object;
            let meta = self.inputs.cluster.read().meta(object.kind, &object.namespace, &object.name).cloned();
            let Some(meta) = meta else { continue };
            if runtime::is_deleted_with_its_crd(&self.inputs.kube, Kind::Gateway, &meta).await? {
                found.departures.push(departure.clone());
            }
        }
        Ok(found)
    }
}

fn for_deleted_crd(membership: &Membership, kind: Kind) -> Vec<Diagnostic> {
    let message =
        format!("the CRD {} was deleted with its objects, so their rules stay and nothing is changed", kind.resource());
    let fix = "install the CRD again, and apply the objects that are to stay";
    let held = membership.members.iter().map(|member| &member.object);
    held.map(|object| Diagnostic::new(Code::LookupFailed, object, Field::Object, &message, fix)).collect()
}
