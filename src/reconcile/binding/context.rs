//! What the parts of a pass are given: what all bindings have in common, and the one binding at hand.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::{Arc, RwLockReadGuard};
use std::time::{Duration, Instant};

use lbc_aws::Aws;
use lbc_core::binding::Binding;
use lbc_core::cluster::Cluster;
use lbc_core::settings::Settings;
use serde_json::json;

use super::effects::{BindingEffects, ObjectWrite};
use super::failure::BindingFailure;
use super::indexes::{AddressWatches, DeletedBindings, PodWatches, TargetGroupHints};
use super::read_pods::ReadPods;
use super::report::BindingReport;
use super::rules::SecurityGroupRules;
use super::target_group::account_of;
use super::vpcs::VpcRanges;
use crate::reconcile::{Inputs, conditions};
use crate::runtime::ApiError;

/// What the passes of all bindings have in common.
pub struct BindingContext {
    pub inputs: Inputs,
    pub effects: Arc<dyn BindingEffects>,
    pub rules: SecurityGroupRules,
    pub vpcs: VpcRanges,
    pub hints: TargetGroupHints,
    pub pod_watches: PodWatches,
    pub address_watches: AddressWatches,
    pub deleted: DeletedBindings,
}

impl BindingContext {
    /// `patience` is how long one pass's calls to EC2 may keep the other passes waiting.
    pub fn new(inputs: Inputs, effects: Arc<dyn BindingEffects>, patience: Duration) -> Self {
        Self {
            rules: SecurityGroupRules::new(inputs.clone(), effects.clone(), patience),
            vpcs: VpcRanges::new(&inputs.aws, &inputs.vpc_id),
            hints: TargetGroupHints::default(),
            pod_watches: PodWatches::default(),
            address_watches: AddressWatches::default(),
            deleted: DeletedBindings::default(),
            inputs,
            effects,
        }
    }
}

/// One pass over one binding.
pub struct Pass<'a> {
    pub context: &'a BindingContext,
    pub binding: Binding,
    /// The account of its target group.
    pub account: Aws,
    /// The object has been deleted, so nothing is written to it: its name may be a successor's by now.
    pub gone: bool,
    /// The external addresses that may be those of pods which the caches lack.
    pub unproven: BTreeSet<IpAddr>,
    /// In an early pass, these stand in for the pod cache, which cannot tell yet that a pod does not exist.
    pub read_pods: Option<ReadPods>,
    pub report: BindingReport,
}

impl<'a> Pass<'a> {
    pub fn new(context: &'a BindingContext, binding: Binding, gone: bool) -> Self {
        let inputs = &context.inputs;
        let account = account_of(&inputs.aws, &binding.spec, &inputs.settings.cluster_name);
        Self {
            context,
            binding,
            account,
            gone,
            unproven: BTreeSet::new(),
            read_pods: None,
            report: BindingReport::default(),
        }
    }

    pub fn is_early(&self) -> bool {
        self.read_pods.is_some()
    }

    pub fn now(&self) -> Instant {
        self.context.effects.now()
    }

    pub fn settings(&self) -> &'a Settings {
        &self.context.inputs.settings
    }

    pub fn cluster(&self) -> RwLockReadGuard<'a, Cluster> {
        self.context.inputs.cluster.read()
    }

    /// Writes to the binding itself.
    pub async fn write(&self, write: ObjectWrite<'_>) -> Result<(), ApiError> {
        self.context.effects.write_object(&self.binding.object, write).await
    }

    pub async fn set_condition(
        &mut self,
        kind: &str,
        holds: bool,
        reason: &str,
        message: &str,
    ) -> Result<(), BindingFailure> {
        // The write replaces all conditions, so a second one in this pass has to repeat the first.
        let Binding { meta, status, .. } = &mut self.binding;
        conditions::set(&mut status.conditions, meta.generation, kind, holds, reason, message);
        let patch = json!({"conditions": status.conditions});
        self.write(ObjectWrite::PatchStatus(patch)).await.map_err(BindingFailure::Status)
    }
}
