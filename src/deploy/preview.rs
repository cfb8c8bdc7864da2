//! What a deployment would do, found with the controller's own [`Run`] and without a write.

use std::collections::BTreeSet;
use std::time::SystemTime;

use futures::FutureExt;
use lbc_aws::Lane;

use super::executor::read;
use super::{Deployer, Freshness, Owner, SecretSource, policy};
use crate::certificates::Rehearsed;
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic};
use crate::front;
use crate::model::{Stack, StackId};
use crate::plan::{Failure, Observed, Policy, Rehearsal, Run, Situation, State, Step, Task};
use crate::settings::Settings;

/// Each run lets one wait pass, and the longest change has a handful, polled for a few minutes each.
const MOST_RUNS: usize = 500;

pub struct Preview {
    pub stack: Stack,
    /// What AWS holds now.
    pub observed: Observed,
    pub steps: Vec<Step>,
    pub certificates: Vec<Rehearsed>,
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
        let mut slot = super::Slot::default();
        self.load(id, &mut slot, Freshness::Cached, Lane::Changes).await?;
        slot.see_bindings(id, cluster);
        let roster = front::roster(id, cluster, &self.settings);
        let situation = Situation { sweeping: true, ..front::situation(&roster, cluster, &self.settings) };
        let live = slot.state.live(&roster, &situation.published);
        let (stack, used) = self
            .build(live, secrets, Some(Owner { id, claim: None }), |facts| {
                front::build(&roster, cluster, &self.settings, facts)
            })
            .await;
        if front::is_left_alone(&roster) {
            return Ok(Preview {
                stack,
                observed: slot.state.observed,
                steps: Vec::new(),
                certificates: Vec::new(),
                diagnostics: BTreeSet::new(),
            });
        }
        let certificates = self.rehearsed_certificates(&stack, &used).await?;
        let preview = rehearse(stack, slot.state, situation, &self.policy, Some(self)).await;
        // Stacks share this group, so it is created only once.
        let mut shared = self.shared_group.lock().await;
        shared.group = shared.group.take().or(preview.1.shared_group);
        Ok(Preview { certificates, ..preview.0 })
    }
}

/// What stacks would take to build in an empty account.
pub fn preview_offline(stacks: Vec<Stack>, settings: &Settings) -> Vec<Preview> {
    let (policy, mut shared_group) = (policy(settings), None);
    let preview = |stack| {
        let state = State {
            observed: Observed { shared_group: shared_group.take(), ..Observed::default() },
            ..State::default()
        };
        // Without an account to read, the rehearsal never has to wait.
        let (preview, after) = rehearse(stack, state, Situation::default(), &policy, None).now_or_never()?;
        shared_group = after.shared_group;
        Some(Preview { certificates: Rehearsed::of_unmade(&preview.stack), ..preview })
    };
    stacks.into_iter().filter_map(preview).collect()
}

/// Also returns what would exist afterwards.
async fn rehearse(
    stack: Stack,
    mut state: State,
    mut situation: Situation,
    policy: &Policy,
    account: Option<&Deployer>,
) -> (Preview, Observed) {
    let mut rehearsal = Rehearsal::new(SystemTime::now());
    let mut preview = Preview {
        stack,
        observed: state.observed.clone(),
        steps: Vec::new(),
        certificates: Vec::new(),
        diagnostics: BTreeSet::new(),
    };
    for _ in 0..MOST_RUNS {
        let mut run = Run::new(preview.stack.clone(), &mut state, policy, &situation, rehearsal.now);
        while let Some(task) = run.next_task(rehearsal.now) {
            match task {
                Task::Read(reads) => {
                    for one in reads {
                        let detail = match (Rehearsal::answer(&one, run.observed()), account) {
                            (None, Some(account)) => {
                                let detail = read(&account.aws, &one).await.map_err(Failure::from);
                                detail.map(|detail| Rehearsal::in_time(detail, run.observed()))
                            }
                            (detail, _) => Ok(detail.unwrap_or_else(|| Rehearsal::nothing(&one))),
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
                    let reply = checked.map(|()| rehearsal.reply(&step.write));
                    run.wrote(*step, reply);
                }
            }
        }
        let mut outcome = run.finish();
        let more = rehearsal.pass_time(&outcome, &mut state.observed, &mut situation);
        // Only somebody else can end such a wait.
        let is_stalled = outcome.done.is_empty()
            && policy.handover_timeout.is_none()
            && outcome.diagnostics.iter().any(|found| found.code == Code::HandoverStalled);
        preview.steps.append(&mut outcome.done);
        preview.diagnostics.append(&mut outcome.diagnostics);
        if !more || is_stalled {
            break;
        }
    }
    (preview, state.observed)
}
