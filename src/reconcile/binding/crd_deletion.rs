//! Deleting a CRD deletes all its objects, which says nothing about what their owners want.
//!
//! Such a binding keeps its finalizer, and with it the CRD. So it goes on working across restarts, until its owner says
//! with `aws-lbc/recreate` what is to become of it.

use std::time::Duration;

use lbc_core::binding::KEPT;
use lbc_core::diagnostic::Code;

use super::context::Pass;
use super::failure::BindingFailure;
use crate::runtime;

/// Nothing tells a deleted binding when its load balancer stops using it.
const LOOK_AGAIN: Duration = Duration::from_secs(30);

/// Whether the binding was deleted by the deletion of its CRD.
pub async fn is_the_cause(pass: &Pass<'_>) -> Result<bool, BindingFailure> {
    let binding = &pass.binding;
    if pass.gone {
        return Ok(false);
    }
    if binding.is_kept() {
        return Ok(true);
    }
    let kube = &pass.context.inputs.kube;
    runtime::is_deleted_with_its_crd(kube, binding.object.kind, &binding.meta).await.map_err(BindingFailure::Crd)
}

/// Says why the binding stays, and leaves `pass` as one that serves it.
pub async fn keep(pass: &mut Pass<'_>) {
    let resource = pass.binding.object.kind.resource();
    let message = format!("the CRD {resource} is being deleted; the binding stays, so that its targets go on serving");
    let fix = format!(
        "run kubectl annotate {resource} --all --all-namespaces aws-lbc/recreate=true, and install the CRD again once \
         it is gone; to delete the binding and deregister its targets, give it aws-lbc/recreate=false"
    );
    pass.report.diagnostics.push(pass.binding.fault(Code::CrdDeleted, "", message, fix));
    pass.report.again_in(LOOK_AGAIN);
    pass.binding.meta.deleted = None;
    if !pass.binding.is_kept() {
        let stated = pass.set_condition(KEPT, true, Code::CrdDeleted.reason(), "Its CRD is being deleted").await;
        pass.report.note_failure(stated);
    }
}
