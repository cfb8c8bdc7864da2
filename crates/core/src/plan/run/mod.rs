//! One attempt to reach a stack's desired state, as a conversation: it names the next task, and is told how that went.
//! The executor, the `plan` command and the tests all drive it, so every decision is made here, once.

mod holds;
mod lag;
mod newer_edits;
mod ownership;
mod packed_rollback;
mod refusals;
mod rollback;

use std::borrow::Cow;
use std::collections::{BTreeSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::SystemTime;

use lbc_aws_types::Quota;

use self::holds::Holds;
pub use self::lag::CREATION_LAG;
use self::rollback::Rollback;
use super::packing;
use super::pairing::Pairing;
use super::planner::{self, Plan};
use super::round::{Round, RunKind};
use super::state::memory::member_key;
use super::{Detail, Failure, Outcome, PlanSettings, Read, Reply, StackContext, StackState, Staleness, Step, Write};
use crate::diagnostic::{Code, ObjectRef};
use crate::model::{Stack, Targets};

/// Far more than any change needs: reaching it means that the planner contradicts itself.
const MOST_ROUNDS: usize = 2_000;

#[derive(Clone, Debug)]
pub enum Task {
    /// These do not depend on each other.
    Read(Vec<Read>),
    Write(Box<Step>),
    /// These members were refused. What the others share is to be built again without them, for [`Run::rebuilt`].
    Rebuild(BTreeSet<ObjectRef>),
}

/// What this run has learnt the hard way.
#[derive(Debug, Default)]
pub(super) struct RunFailures {
    pub writes: Vec<Write>,
    pub reads: BTreeSet<Read>,
    pub rollback: Rollback,
    /// Members whose refused route had actions that AWS now accepts.
    pub passed_probes: BTreeSet<ObjectRef>,
    /// The members that had parts in a refused rule, as the memory names them.
    pub suspects: BTreeSet<String>,
    pub arrivals: packing::Arrivals,
    /// Listeners that stopped ending TLS in this run, which leaves their certificates listed.
    pub lost_tls: BTreeSet<String>,
    pub security_group_full: bool,
    /// The quotas that AWS has refused to exceed.
    pub full: BTreeSet<Quota>,
    pub listeners_full: bool,
}

pub struct Run<'a> {
    stack: Stack,
    state: &'a mut StackState,
    plan_settings: Cow<'a, PlanSettings>,
    context: &'a StackContext,
    began: SystemTime,
    now: SystemTime,
    fingerprint: String,
    run_kind: RunKind,
    queue: VecDeque<Step>,
    failures: RunFailures,
    holds: Holds,
    /// Resources whose tags this run has found to be the stack's.
    confirmed: BTreeSet<String>,
    /// Waits on writes that AWS is not ready for.
    blocked: BTreeSet<String>,
    rounds: usize,
    is_aborted: bool,
    /// It ends early without a fault: AWS does not show yet what it has just created, another writer came first, or
    /// the manifests have changed.
    ends_quietly: bool,
    follows_a_yield: bool,
    last: Plan,
    outcome: Outcome,
}

/// Changes whenever what the stack asks for does. It may change with the program too, which costs one warning of drift.
fn fingerprint(stack: &Stack) -> String {
    let mut hasher = DefaultHasher::new();
    (&stack.members, &stack.held, &stack.balancers, &stack.security_group, &stack.revoked).hash(&mut hasher);
    stack.packing.iter().for_each(|member| member.hash(&mut hasher));
    for group in &stack.target_groups {
        (&group.resource, &group.spec, &group.attributes, &group.tags).hash(&mut hasher);
        match &group.targets {
            Targets::Binding(binding) => {
                (&binding.labels, &binding.annotations, serde_json::to_string(&binding.spec).ok()).hash(&mut hasher);
            }
            Targets::Balancer { arn, port } => (arn, port).hash(&mut hasher),
            Targets::OwnBalancer { port } => port.hash(&mut hasher),
        }
    }
    format!("{:016x}", hasher.finish())
}

impl<'a> Run<'a> {
    pub fn new(
        stack: Stack,
        state: &'a mut StackState,
        plan_settings: &'a PlanSettings,
        context: &'a StackContext,
        now: SystemTime,
    ) -> Self {
        let fingerprint = fingerprint(&stack);
        let mut plan_settings = Cow::Borrowed(plan_settings);
        // On a borrowed load balancer, nothing else tells for good which of them are the stack's.
        if stack.id.is_borrowed() && !plan_settings.tag_listeners_and_rules {
            plan_settings.to_mut().tag_listeners_and_rules = true;
        }
        let memory = &mut state.memory;
        let edited = memory.is_edited(&context.revision);
        let run_kind = RunKind {
            edited,
            repairing: !edited && memory.applied.as_ref() == Some(&fingerprint),
            remembers: !memory.editing && (memory.revision.is_some() || memory.applied.is_some()),
            upgraded: memory.predates_revisions(),
        };
        memory.applied.take_if(|_| !run_kind.repairing);
        memory.editing = edited;
        memory.retained = false;
        memory.revision = Some(context.revision.clone());
        state.observed.retain_owned(&stack.ownership, &plan_settings.cluster);
        state.observed.details.health.clear();
        state.observed.details.states_read.clear();
        state.observed.details.issued.clear();
        state.observed.details.subnet_zones = None;
        state.progress.quotas.expire(&state.observed, now);
        state.progress.forget_old_creations(now);
        let follows_a_yield = std::mem::take(&mut state.progress.has_yielded);
        Self {
            outcome: Outcome { diagnostics: stack.diagnostics.iter().cloned().collect(), ..Outcome::default() },
            stack,
            state,
            plan_settings,
            context,
            began: now,
            now,
            fingerprint,
            run_kind,
            queue: VecDeque::new(),
            failures: RunFailures::default(),
            holds: Holds::default(),
            confirmed: BTreeSet::new(),
            blocked: BTreeSet::new(),
            rounds: 0,
            is_aborted: false,
            ends_quietly: false,
            follows_a_yield,
            last: Plan::default(),
        }
    }

    /// A run can take minutes, and a wait begins when its cause does, so each call brings the time.
    pub fn next_task(&mut self, now: SystemTime) -> Option<Task> {
        self.now = now;
        while self.queue.is_empty() && !self.is_aborted() {
            self.reconsider_who_fits();
            let mut plan = self.plan();
            if self.follow_findings(&mut plan) {
                continue;
            }
            if let Some(held) = self.rebuild_due() {
                return Some(Task::Rebuild(held));
            }
            if plan.reads.is_empty() {
                plan.reads = self.reads_before_writing(&plan);
            }
            if !plan.reads.is_empty() {
                return Some(Task::Read(merge_tag_reads(plan.reads)));
            }
            for timer in &plan.timers {
                self.state.progress.since.entry(timer.clone()).or_insert(self.now);
            }
            self.outcome.diagnostics.extend(plan.notes.drain(..));
            self.queue = plan.chains.drain(..).flatten().collect();
            self.refuse_foreign_writes();
            self.last = plan;
            if self.queue.is_empty() {
                break;
            }
        }
        self.queue.pop_front().map(|step| Task::Write(Box::new(step)))
    }

    /// Takes up what a round has found out. Returns whether that outdates its steps.
    fn follow_findings(&mut self, plan: &mut Plan) -> bool {
        if !plan.over_quota.is_empty() {
            self.hold_over_quota(std::mem::take(&mut plan.over_quota));
            return true;
        }
        if !plan.holds.is_empty() {
            self.hold(plan.holds.iter().map(|cause| cause.object.clone()).collect(), true);
            self.outcome.diagnostics.extend(plan.holds.drain(..));
            self.outcome.failed = true;
            return true;
        }
        let progress = &mut self.state.progress;
        if let Some(quota) = plan.unprobed {
            progress.quotas.forget(quota);
            return true;
        }
        let is_news = !plan.unchecked_at_weight_zero.is_subset(&progress.unchecked_at_weight_zero);
        progress.unchecked_at_weight_zero.append(&mut plan.unchecked_at_weight_zero);
        is_news
    }

    /// How often it has planned.
    #[cfg(test)]
    pub(super) fn rounds(&self) -> usize {
        self.rounds
    }

    pub fn state(&self) -> &StackState {
        self.state
    }

    pub fn observed(&self) -> &super::Observed {
        &self.state.observed
    }

    fn is_aborted(&self) -> bool {
        self.is_aborted || self.rounds >= MOST_ROUNDS
    }

    /// Ends the run after the steps that are already planned.
    fn abort(&mut self) {
        self.is_aborted = true;
    }

    /// Ends the run now, as when the process is asked to stop.
    pub fn interrupt(&mut self) {
        self.queue.clear();
        self.abort();
    }

    fn plan(&mut self) -> Plan {
        self.rounds += 1;
        self.state.observed.set_apart(&self.stack.id, &self.plan_settings.cluster, &self.state.memory);
        let observed = packing::unpack(&self.stack, self.context, &self.state.observed, &mut self.state.memory);
        self.failures.rollback.follow_packed_listeners(&self.stack, &observed, &self.state.memory);
        let held = self.stack.members.iter().filter(|member| self.stack.is_held(member));
        let member_places = self.stack.members.iter().map(member_key).zip(0..).collect();
        let round = Round {
            member_places: &member_places,
            stack: &self.stack,
            observed: &observed,
            plan_settings: &self.plan_settings,
            context: self.context,
            progress: &self.state.progress,
            failures: &self.failures,
            now: self.now,
            run_kind: self.run_kind,
            held: held.map(member_key).collect(),
            over_quota: &self.holds.over_quota,
            pairs: Pairing::default(),
        };
        let mut plan = planner::plan(round, &self.state.memory);
        self.state.memory = std::mem::take(&mut plan.memory);
        self.state.memory.forget_part_arns();
        plan
    }

    pub fn read(&mut self, read: Read, result: Result<Detail, Failure>) {
        let addon = read.addon();
        let is_a_last_look = matches!(read, Read::Rules(_) | Read::Listeners(_));
        if result.is_ok() && (is_a_last_look || matches!(read, Read::Certificates(_))) {
            self.state.observed.details.fresh.insert(read.clone());
        } else if is_a_last_look {
            self.abort();
        }
        match read {
            Read::Owners(ids) => return self.confirm_owners(ids, result),
            // The tags of something that has vanished stay unknown, however often they are asked for.
            Read::Tags(arns) => self.failures.reads.extend(arns.into_iter().map(|arn| Read::Tags(vec![arn]))),
            _ if result.is_err() => {
                self.failures.reads.insert(read);
            }
            _ => {}
        }
        match (result, addon) {
            (Ok(detail), _) => self.state.observed.learn(detail),
            (Err(failure), Some(addon)) => {
                let authors = self.stack.authors.of([addon.setting]);
                self.report(&failure, &format!("reading the state of {}", addon.name), &authors);
            }
            (Err(failure), None) => {
                self.report(&failure, "reading its settings from AWS", &[]);
                self.doubt_the_view(&failure);
            }
        }
    }

    pub fn wrote(&mut self, step: Step, result: Result<Reply, Failure>) {
        match result {
            Ok(reply) => self.succeed(step, reply),
            Err(failure) => {
                self.queue.clear();
                self.fail(step, failure);
            }
        }
    }

    fn succeed(&mut self, step: Step, reply: Reply) {
        self.failures.rollback.record(&step, &reply, self.state);
        self.note_acceptance(&step);
        self.state.progress.note_creation(&step.write, &reply, self.now);
        let memory = &mut self.state.memory;
        let owners = || step.owners.iter().map(member_key);
        match (&step.write, &reply) {
            (Write::CreateRule { spec, .. }, Reply::Created(arn)) | (Write::ModifyRule { arn, spec, .. }, _) => {
                // What is imposed on a held member's rule leaves it that member's.
                if let Some(record) = &step.record {
                    memory.set_record(arn, (**record).clone());
                    self.failures.arrivals.note(arn, record);
                } else if !step.owners.is_empty() {
                    memory.set_owners(arn, owners());
                }
                memory.sent(arn, &spec.actions);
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
                    self.failures.lost_tls.insert(arn.clone());
                }
            }
            (Write::CreateTargetGroup { .. }, Reply::Created(arn)) => memory.set_owners(arn, owners()),
            // A probe is nobody's, so that it does not stay for a held member.
            (Write::AddCertificate { listener, certificate }, _) if step.owners.is_empty() => {
                memory.set_unowned_certificate(listener, certificate);
            }
            _ => {}
        }
        let is_no_repair = match &step.write {
            Write::Tag { id, .. } => self.is_shared_security_group(id),
            // It follows the pods of a held member.
            Write::SetHealthCheck { .. } => step.owners.is_empty(),
            _ => false,
        };
        if self.run_kind.repairing && !is_no_repair {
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

    fn is_shared_security_group(&self, id: &str) -> bool {
        self.state.observed.shared_security_group.as_ref().is_some_and(|group| group.id == id)
    }

    pub fn finish(mut self) -> Outcome {
        self.report_over_quota();
        self.outcome.diagnostics.extend(self.stack.diagnostics.iter().cloned());
        let aborted = self.is_aborted();
        self.outcome.failed |= aborted && !self.ends_quietly;
        let Self {
            stack, state, mut last, mut outcome, blocked, run_kind, fingerprint, plan_settings, context, ..
        } = self;
        outcome.incomplete |= aborted;
        state.observed.details.fresh.clear();
        // These may be put right in AWS, where no event tells of it.
        let has = |codes: &[Code]| outcome.diagnostics.iter().any(|found| codes.contains(&found.code));
        let is_blocked = has(&[Code::DeletionProtected, Code::UnknownSetting, Code::NotLent, Code::StillBorrowed]);
        if is_blocked || has(&[Code::MissingListener]) {
            outcome.staleness = outcome.staleness.max(Staleness::Contents);
        }
        outcome.failed |= is_blocked;
        if !aborted {
            outcome.wait = outcome.wait.into_iter().chain(last.wait).min();
            outcome.bound_groups = std::mem::take(&mut last.bound_groups);
            outcome.addresses = std::mem::take(&mut last.publication.addresses);
            let served = stack
                .members
                .iter()
                .filter(|member| !stack.is_held(member) && !last.publication.unready.contains(member));
            outcome.served = served.cloned().collect();
            state.progress.since.retain(|timer, _| last.timers.contains(timer) || blocked.contains(timer));
            state.progress.attach_refusals.retain(|_, _| outcome.wait.is_some());
            state.progress.unchecked_at_weight_zero.retain(|_| outcome.wait.is_some());
            state.progress.duplicates.retain(|_| outcome.failed);
            state.memory.forget_the_deleted(&state.observed);
        }
        let unsettled =
            state.observed.bindings.iter().any(|binding| binding.deleting) || !last.publication.unready.is_empty();
        let reached = !(outcome.failed || outcome.wait.is_some() || unsettled);
        let complete = reached && !stack.members.iter().any(|member| stack.is_held(member));
        // Without tags, only the edit's end shows which of the rules that are not on record are somebody else's.
        // And what a lagging read has missed is ours too, so the edit lasts until the next read.
        state.memory.editing &= aborted || context.may_lag || !(plan_settings.tag_listeners_and_rules || complete);
        if reached || run_kind.repairing {
            state.memory.applied = Some(fingerprint);
        }
        if !outcome.failed && !stack.members.iter().any(|member| stack.is_held(member)) && !outcome.addresses.is_empty()
        {
            state.memory.inheritance.take_if(|_| last.publication.unready.is_empty());
        }
        let unfinished: BTreeSet<String> = stack.members.iter().filter(|_| !complete).map(member_key).collect();
        state.memory.retain_refusals(|member| unfinished.contains(member));
        state.progress.refused_routes.retain(|member, _| unfinished.contains(&member_key(member)));
        if complete {
            state.memory.tag_keys = stack.tag_keys().chain(plan_settings.default_tags.keys()).cloned().collect();
        }
        outcome
    }
}

/// One call answers for many resources.
fn merge_tag_reads(reads: BTreeSet<Read>) -> Vec<Read> {
    let mut arns = Vec::new();
    let mut merged = Vec::new();
    for read in reads {
        match read {
            Read::Tags(more) => arns.extend(more),
            other => merged.push(other),
        }
    }
    merged.extend((!arns.is_empty()).then_some(Read::Tags(arns)));
    merged
}
