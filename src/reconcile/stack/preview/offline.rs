//! What stacks would take to build in an empty account. There is no cluster, and so no pass: only the planner's runs.

use std::time::SystemTime;

use futures::FutureExt;
use futures::future::ready;
use lbc_core::model::Stack;
use lbc_core::overflow::Forecast;
use lbc_core::plan::{DryRun, Observed, StackContext, StackState};

use super::{MOST_PASSES, StackPreview};
use crate::deploy::acm::PlannedCertificate;
use crate::deploy::{DryRunExecutor, RunRequest, drive, plan_settings};

pub fn preview_offline(stacks: Vec<Stack>, forecast: Forecast) -> Vec<StackPreview> {
    let settings = forecast.settings;
    let plan_settings = plan_settings(settings);
    let mut shared_security_group = None;
    let mut previews = Vec::new();
    for stack in stacks {
        let mut dry_run = DryRun::new(SystemTime::now());
        let mut observed = Observed { shared_security_group, ..Observed::default() };
        dry_run.lend(&stack, &settings.cluster_name, &mut observed);
        let mut preview = StackPreview::new(stack.clone(), observed.clone());
        preview.certificates = PlannedCertificate::of_unmade(&stack);
        let mut state = StackState { observed, ..forecast.empty_state() };
        let mut context = StackContext::default();
        for _ in 0..MOST_PASSES {
            // Only a quota leaves members out of an empty account, and the run holds those itself.
            let rebuild = |_: &StackState, _| ready(stack.clone()).boxed();
            let request = RunRequest { stack: &stack, context: &context, rebuild: &rebuild, is_outdated: &|| false };
            let mut executor = DryRunExecutor { dry_run: &mut dry_run, account: None };
            // Without an account to read, it never has to wait.
            let outcome = drive(request, &mut state, &plan_settings, &mut executor).now_or_never().unwrap_or_default();
            dry_run.pass_time(&outcome, &mut state.observed, &mut context);
            if !preview.record(outcome, &plan_settings) {
                break;
            }
        }
        shared_security_group = state.observed.shared_security_group;
        previews.push(preview);
    }
    previews
}
