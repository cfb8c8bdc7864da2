//! The accelerators' share of a plan.

use lbc_core::accelerator::{
    AcceleratorStep, EndpointResolver, FINALIZER, build, endpoint_to_discover, is_served, plan,
};
use lbc_core::assemble::offline::REGION;
use lbc_core::cluster::{Cluster, GlobalAccelerator, Object};
use lbc_core::diagnostic::Code;
use lbc_core::settings::Settings;

use super::report::{Line, PlanReport};
use super::scope::Scope;
use crate::cli::inspect::{Finding, Inspector};
use crate::reconcile::accelerator::survey;

pub async fn add(report: &mut PlanReport, Inspector { cluster, session, aws, .. }: &Inspector<'_>, scope: &Scope<'_>) {
    if !is_served(&session.settings, aws.region()) {
        return;
    }
    let concerns_us = |object: &GlobalAccelerator| !object.meta.is_deleting() || object.meta.has_finalizer(FINALIZER);
    for object in cluster.accelerators.iter().filter(|object| concerns_us(object) && scope.has(&object.object_ref())) {
        let mut endpoints = EndpointResolver::locate(object, cluster);
        endpoints.distrust(|kind, namespace| cluster.may_hide(kind, namespace));
        match survey(object, endpoints, &session.settings, aws).await {
            Ok(survey) => {
                add_steps(report, object, &survey.steps);
                report.diagnostics.extend(survey.diagnostics);
            }
            Err(error) => report.unread.push(Finding::unreadable(&object.object_ref().to_string(), &error)),
        }
    }
}

/// No load balancer exists in an empty account, so endpoints and discovered listeners are left out.
pub fn add_offline(report: &mut PlanReport, cluster: &Cluster, settings: &Settings) {
    for object in cluster.accelerators.iter().filter(|_| is_served(settings, REGION)) {
        let mut object = GlobalAccelerator::clone(object);
        if endpoint_to_discover(&object.spec).is_some() {
            object.spec.listeners.clear();
        }
        let endpoints = EndpointResolver::locate(&object, cluster);
        let (desired, diagnostics) = build(&object, &endpoints, settings, REGION);
        add_steps(report, &object, &desired.map(|desired| plan(&desired, None, &endpoints, &[])).unwrap_or_default());
        report.diagnostics.extend(diagnostics.into_iter().filter(|one| one.code != Code::EndpointUnavailable));
    }
}

fn add_steps(report: &mut PlanReport, object: &GlobalAccelerator, steps: &[AcceleratorStep]) {
    let line = |step: &AcceleratorStep| Line {
        change: step.change(),
        operation: Some(step.operation()),
        resource: step.subject.clone(),
        cause: step.cause.clone(),
    };
    report.add(object.object_ref().to_string(), steps.iter().map(line).collect(), Vec::new());
}
