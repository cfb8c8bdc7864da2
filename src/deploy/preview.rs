//! What a deployment would do, found with the controller's own [`Run`] and without a write.

use std::collections::BTreeSet;
use std::time::SystemTime;

use futures::FutureExt;
use lbc_aws::Lane;
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Code, Diagnostic};
use lbc_core::frontend;
use lbc_core::model::{Stack, StackId};
use lbc_core::plan::{DryRun, Failure, Observed, PlanSettings, Run, StackContext, StackState, Step, Task};
use lbc_core::settings::Settings;

use super::executor::read;
use super::{Deployer, Freshness, Owner, SecretSource, plan_settings};
use crate::deploy::acm::PlannedCertificate;

/// Each run lets one wait pass, and the longest change has a handful, polled for a few minutes each.
const MOST_RUNS: usize = 500;

pub struct Preview {
    pub stack: Stack,
    /// What AWS holds now.
    pub observed: Observed,
    pub steps: Vec<Step>,
    pub certificates: Vec<PlannedCertificate>,
    pub diagnostics: BTreeSet<Diagnostic>,
}

impl Deployer {
    /// What the controller would do for one stack of `cluster`, from now until nothing is left to wait for.
    pub async fn preview(
        &self,
        id: &StackId,
        cluster: &Cluster,
        secrets: SecretSource<'_>,
    ) -> Result<Preview, Failure> {
        let mut cache = super::StackCache::default();
        self.load(id, &mut cache, Freshness::Cached, Lane::Changes).await?;
        cache.see_bindings(id, cluster);
        let membership = frontend::membership(id, cluster, &self.settings);
        let stack_context =
            StackContext { sweeping: true, ..frontend::stack_context(&membership, cluster, &self.settings) };
        let live = cache.state.live(&membership, &stack_context.published);
        let (stack, used) = self
            .build(live, secrets, Some(Owner { id, claim: None }), |facts| {
                frontend::build(&membership, cluster, &self.settings, facts)
            })
            .await;
        if frontend::is_left_alone(&membership) {
            return Ok(Preview {
                stack,
                observed: cache.state.observed,
                steps: Vec::new(),
                certificates: Vec::new(),
                diagnostics: BTreeSet::new(),
            });
        }
        let certificates = self.rehearsed_certificates(&stack, &used).await?;
        let preview = rehearse(stack, cache.state, stack_context, &self.plan_settings, Some(self)).await;
        // Stacks share this group, so it is created only once.
        let mut shared = self.shared_security_group.lock().await;
        shared.group = shared.group.take().or(preview.1.shared_security_group);
        Ok(Preview { certificates, ..preview.0 })
    }
}

/// What stacks would take to build in an empty account.
pub fn preview_offline(stacks: Vec<Stack>, settings: &Settings) -> Vec<Preview> {
    let plan_settings = plan_settings(settings);
    let mut shared_security_group = None;
    let preview = |stack| {
        let state = StackState {
            observed: Observed { shared_security_group: shared_security_group.take(), ..Observed::default() },
            ..StackState::default()
        };
        // Without an account to read, the rehearsal never has to wait.
        let (preview, after) = rehearse(stack, state, StackContext::default(), &plan_settings, None).now_or_never()?;
        shared_security_group = after.shared_security_group;
        Some(Preview { certificates: PlannedCertificate::of_unmade(&preview.stack), ..preview })
    };
    stacks.into_iter().filter_map(preview).collect()
}

/// Also returns what would exist afterwards.
async fn rehearse(
    stack: Stack,
    mut state: StackState,
    mut stack_context: StackContext,
    plan_settings: &PlanSettings,
    account: Option<&Deployer>,
) -> (Preview, Observed) {
    let mut dry_run = DryRun::new(SystemTime::now());
    let mut preview = Preview {
        stack,
        observed: state.observed.clone(),
        steps: Vec::new(),
        certificates: Vec::new(),
        diagnostics: BTreeSet::new(),
    };
    for _ in 0..MOST_RUNS {
        let mut run = Run::new(preview.stack.clone(), &mut state, plan_settings, &stack_context, dry_run.now);
        while let Some(task) = run.next_task(dry_run.now) {
            match task {
                Task::Read(reads) => {
                    for one in reads {
                        let detail = match (DryRun::answer(&one, run.observed()), account) {
                            (None, Some(account)) => {
                                let detail = read(&account.aws, &one).await.map_err(Failure::from);
                                detail.map(|detail| DryRun::in_time(detail, run.observed()))
                            }
                            (detail, _) => Ok(detail.unwrap_or_else(|| DryRun::nothing(&one))),
                        };
                        run.read(one, detail);
                    }
                }
                // Only a name can be refused here, before anything that the members share is touched.
                Task::Rebuild(_) => {}
                Task::Write(step) => {
                    let checked = match account {
                        Some(account) => account.check_name(&preview.stack.id, &step.write).await,
                        None => Ok(()),
                    };
                    let reply = checked.map(|()| dry_run.reply(&step.write));
                    run.wrote(*step, reply);
                }
            }
        }
        let mut outcome = run.finish();
        let more = dry_run.pass_time(&outcome, &mut state.observed, &mut stack_context);
        // Only somebody else can end such a wait.
        let is_stalled = outcome.done.is_empty()
            && plan_settings.handover_timeout.is_none()
            && outcome.diagnostics.iter().any(|found| found.code == Code::HandoverStalled);
        preview.steps.append(&mut outcome.done);
        preview.diagnostics.append(&mut outcome.diagnostics);
        if !more || is_stalled {
            break;
        }
    }
    (preview, state.observed)
}
