//! The status of a GlobalAccelerator, with upstream's conditions and reasons.

use lbc_aws::Accelerator;
use lbc_core::api::accelerator::{GlobalAcceleratorStatus, IpSet};
use lbc_core::cluster::GlobalAccelerator;
use lbc_core::diagnostic::{Code, Diagnostic};
use serde_json::{Value, json};

use crate::reconcile::conditions;
use crate::runtime::printable;

/// The merge patch that brings the status up to date; `None` if it is.
pub fn patch(object: &GlobalAccelerator, live: Option<&Accelerator>, error: Option<&Diagnostic>) -> Option<Value> {
    let before = object.status.clone().unwrap_or_default();
    let mut after = GlobalAcceleratorStatus { observed_generation: Some(object.meta.generation), ..before.clone() };
    if let Some(live) = live {
        let set = |(family, addresses): (&String, &Vec<String>)| IpSet {
            ip_addresses: addresses.clone(),
            ip_address_family: Some(family.clone()),
        };
        after.accelerator_arn = Some(live.arn.clone());
        after.dns_name = live.dns_name.clone();
        after.dual_stack_dns_name = live.dual_stack_dns_name.clone();
        after.ip_sets = live.addresses.iter().map(set).collect();
        after.status = Some(if live.deployed { "DEPLOYED" } else { "IN_PROGRESS" }.into());
    }
    let mut set = |kind, holds, reason, message: &str| {
        conditions::set(&mut after.conditions, object.meta.generation, kind, holds, reason, message)
    };
    match (error, live) {
        (Some(error), _) => {
            let reason = match error.code {
                Code::AwsRefused => "DeploymentFailed",
                Code::EndpointUnreadable => "EndpointLoadFailed",
                _ => "ModelBuildFailed",
            };
            set("Ready", false, reason, &printable(&error.to_string()));
        }
        (None, Some(live)) if object.meta.is_deleting() && !live.spec.enabled => {
            set("AcceleratorDisabling", true, "AcceleratorDisabling", "AWS is disabling the accelerator");
            set("Ready", false, "AcceleratorDeleting", "The accelerator is deleted once it is disabled");
            after.status = Some("DELETING".into());
        }
        (None, Some(live)) if live.deployed => set("Ready", true, "AcceleratorReady", "The accelerator is deployed"),
        (None, Some(_)) => set("Ready", false, "AcceleratorProvisioning", "AWS is deploying the accelerator"),
        (None, None) => {}
    }
    (after != before).then(|| {
        let mut patch = json!(after);
        // A merge patch removes only what it sets to null.
        patch["dualStackDnsName"] = json!(after.dual_stack_dns_name);
        patch
    })
}
