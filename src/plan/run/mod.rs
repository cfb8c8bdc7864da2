//! One attempt to reach a stack's desired state, as a conversation: it names the next task, and is told how that went.
//! The executor, the `plan` command and the tests all drive it, so every decision is made here, once.

mod refusals;

use std::collections::{BTreeSet, VecDeque};
use std::time::Instant;

use super::memory::{digest, member_key};
use super::planner::{Plan, Planner};
use super::{Change, Detail, Doubt, Failure, Outcome, Policy, Read, Reply, Situation, State, Step, Write};
use crate::diagnostic::Code;
use crate::model::Stack;

/// Far more than any change needs: reaching it means that the planner contradicts itself.
const MOST_ROUNDS: usize = 2_000;

#[derive(Clone, Debug)]
pub enum Task {
    /// These do not depend on each other.
    Read(Vec<Read>),
    Write(Box<Step>),
}

/// What this run has learnt the hard way.
#[derive(Debug, Default)]
pub(super) struct Setbacks {
    pub writes: Vec<Write>,
    pub reads: BTreeSet<Read>,
    /// Rules made in this run, and those of them that must go again because their member was refused halfway.
    pub created: BTreeSet<String>,
    pub rolled_back: BTreeSet<String>,
    /// Listeners that stopped ending TLS in this run, which leaves their certificates listed.
    pub lost_tls: BTreeSet<String>,
    pub security_group_full: bool,
    pub certificates_full: bool,
    pub listeners_full: bool,
    /// The last run was complete, so a rule that the memory lacks is somebody else's.
    pub knew_all_rules: bool,
}

pub struct Run<'a> {
    stack: Stack,
    state: &'a mut State,
    policy: &'a Policy,
    situation: &'a Situation,
    now: Instant,
    digest: String,
    repairing: bool,
    queue: VecDeque<Step>,
    setbacks: Setbacks,
    /// Waits on deletions that AWS is not ready for.
    blocked: BTreeSet<String>,
    rounds: usize,
    last: Plan,
    outcome: Outcome,
}

impl<'a> Run<'a> {
    pub fn new(
        mut stack: Stack,
        state: &'a mut State,
        policy: &'a Policy,
        situation: &'a Situation,
        now: Instant,
    ) -> Self {
        let digest = digest(&stack);
        let applied = state.memory.applied.take();
        let repairing = applied.as_ref() == Some(&digest);
        state.observed.details.health.clear();
        state.observed.details.states_read.clear();
        state.progress.rule_limit.take_if(|(_, until)| *until <= now);
        state.progress.refused_rules.retain(|(.., until)| *until > now);
        let setbacks = Setbacks { knew_all_rules: applied.is_some(), ..Setbacks::default() };
        let outcome = Outcome { diagnostics: stack.diagnostics.iter().cloned().collect(), ..Outcome::default() };
        stack.diagnostics.retain(|diagnostic| diagnostic.code == Code::Disagreement);
        let (queue, blocked, last) = Default::default();
        Self {
            stack,
            state,
            policy,
            situation,
            now,
            digest,
            repairing,
            queue,
            setbacks,
            blocked,
            rounds: 0,
            last,
            outcome,
        }
    }

    pub fn next_task(&mut self) -> Option<Task> {
        while self.queue.is_empty() && !self.is_aborted() {
            let mut plan = self.plan();
            if let Some(diagnostic) = plan.hold.take() {
                self.hold(&diagnostic.object, true);
                self.outcome.diagnostics.insert(diagnostic);
                self.outcome.failed = true;
                continue;
            }
            if !plan.reads.is_empty() {
                return Some(Task::Read(plan.reads.into_iter().collect()));
            }
            for timer in &plan.timers {
                self.state.progress.since.entry(timer.clone()).or_insert(self.now);
            }
            self.outcome.diagnostics.extend(plan.notes.drain(..));
            self.queue = plan.chains.drain(..).flatten().collect();
            self.last = plan;
            if self.queue.is_empty() {
                break;
            }
        }
        self.queue.pop_front().map(|step| Task::Write(Box::new(step)))
    }

    pub fn observed(&self) -> &super::Observed {
        &self.state.observed
    }

    /// Whether its writes only restore a desired state that was reached before.
    pub fn is_repairing(&self) -> bool {
        self.repairing
    }

    fn is_aborted(&self) -> bool {
        self.rounds >= MOST_ROUNDS
    }

    /// Ends the run after the steps that are already planned.
    fn abort(&mut self) {
        self.rounds = MOST_ROUNDS;
    }

    /// Ends the run now, as when the process is asked to stop.
    pub fn interrupt(&mut self) {
        self.queue.clear();
        self.abort();
    }

    fn plan(&mut self) -> Plan {
        self.rounds += 1;
        let State { observed, memory, progress } = &mut *self.state;
        let (stack, policy, situation, setbacks) = (&self.stack, self.policy, self.situation, &self.setbacks);
        let (now, repairing, (held, pairs, plan)) = (self.now, self.repairing, Default::default());
        Planner { stack, observed, policy, situation, progress, setbacks, memory, now, repairing, held, pairs, plan }
            .plan()
    }

    pub fn read(&mut self, read: Read, result: Result<Detail, Failure>) {
        // The tags of something that has vanished stay unknown, however often they are asked for.
        if result.is_err() || matches!(read, Read::Tags(_)) {
            self.setbacks.reads.insert(read);
        }
        match result {
            Ok(detail) => self.state.observed.learn(detail),
            Err(failure) => self.report(&failure, "reading its settings from AWS", &[]),
        }
    }

    pub fn wrote(&mut self, step: Step, result: Result<Reply, Failure>) {
        match result {
            Ok(reply) => self.succeed(step, reply),
            Err(failure) => {
                tracing::debug!(stack = %self.stack.id, subject = step.subject, error = failure.message, "a write failed");
                self.queue.clear();
                self.fail(step, failure);
            }
        }
    }

    fn succeed(&mut self, step: Step, reply: Reply) {
        let memory = &mut self.state.memory;
        let owners = || step.owners.iter().map(member_key);
        match (&step.write, &reply) {
            (Write::CreateRule { spec, .. }, Reply::Created(arn)) | (Write::ModifyRule { arn, spec, .. }, _) => {
                memory.set_owners(arn, owners());
                memory.sent(arn, &spec.actions);
                self.setbacks.created.extend((step.change == Change::Create).then(|| arn.clone()));
            }
            (Write::CreateListener { spec, .. }, Reply::Created(arn)) => {
                memory.set_owners(arn, owners());
                memory.set_default_owner(arn, None);
                memory.sent(arn, &spec.default_actions);
            }
            (Write::ModifyListener { arn, spec }, _) => {
                memory.sent(arn, &spec.default_actions);
                let mut before = self.state.observed.listeners().map(|live| &live.listener);
                if !spec.protocol.is_secure() && before.any(|old| old.arn == *arn && old.spec.protocol.is_secure()) {
                    self.setbacks.lost_tls.insert(arn.clone());
                }
            }
            (Write::CreateGroup { .. }, Reply::Created(arn)) => memory.set_owners(arn, owners()),
            _ => {}
        }
        if self.repairing && !matches!(&step.write, Write::Tag { id, .. } if self.is_shared_group(id)) {
            let message = format!("{} differed from the manifests, and was restored ({})", step.subject, step.cause);
            self.tell(
                Code::DriftRepaired,
                &step.owners,
                message,
                "make such changes in the manifests, or set aws-lbc/paused",
            );
        }
        self.state.observed.record(step.write.clone(), reply);
        self.outcome.done.push(step);
    }

    fn is_shared_group(&self, id: &str) -> bool {
        self.state.observed.shared_group.as_ref().is_some_and(|group| group.id == id)
    }

    pub fn finish(self) -> Outcome {
        let aborted = self.is_aborted();
        let Self { stack, state, mut last, mut outcome, blocked, repairing, digest, .. } = self;
        outcome.incomplete |= aborted;
        outcome.failed |= aborted;
        // Protection may be switched off in AWS, where no event tells of it.
        if outcome.diagnostics.iter().any(|found| found.code == Code::DeletionProtected) {
            (outcome.failed, outcome.doubt) = (true, outcome.doubt.max(Doubt::Contents));
        }
        if !aborted {
            outcome.wait = outcome.wait.into_iter().chain(last.wait).min();
            outcome.addresses = std::mem::take(&mut last.addresses);
            let served = stack.members.iter().filter(|member| !stack.is_held(member) && !last.unready.contains(member));
            outcome.served = served.cloned().collect();
            state.progress.since.retain(|timer, _| last.timers.contains(timer) || blocked.contains(timer));
            state.progress.attach_refusals.retain(|_, _| outcome.wait.is_some());
            state.memory.forget_the_deleted(&state.observed);
        }
        let unsettled = state.observed.bindings.iter().any(|binding| binding.deleting) || !last.unready.is_empty();
        if repairing || !(outcome.failed || outcome.wait.is_some() || unsettled) {
            state.memory.applied = Some(digest);
        }
        outcome
    }
}
