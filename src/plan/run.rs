//! One attempt to reach a stack's desired state, as a conversation: it names the next task, and is told how that went.
//! The executor, the `plan` command and the tests all drive it, so every decision is made here, once.

use std::collections::{BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use lbc_aws::{BalancerState, ErrorKind};

use super::memory::{digest, member_key};
use super::planner::{Plan, Planner, audience, poll_interval};
use super::retire::BLOCKED_TOO_LONG;
use super::step::OnRefusal;
use super::{Change, Detail, ObservedBalancer, Policy, Read, Reply, Situation, State, Step, Write};
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::model::Stack;

/// How long AWS's word on an invalid rule or a quota is believed, which spares half-making a change at every retry.
const REFUSAL_LIFETIME: Duration = Duration::from_secs(300);
/// Far more than any change needs: reaching it means that the planner contradicts itself.
const MOST_ROUNDS: usize = 2_000;

#[derive(Clone, Debug)]
pub enum Task {
    /// These do not depend on each other.
    Read(Vec<Read>),
    Write(Box<Step>),
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: ErrorKind,
    /// AWS's error code, where it is AWS that refused.
    pub aws_code: String,
    pub code: Code,
    pub message: String,
    pub fix: String,
}

impl Failure {
    pub fn on(&self, object: &ObjectRef, subject: &str) -> Diagnostic {
        Diagnostic::new(self.code, object, Field::Object, format!("{subject}: {}", self.message), &self.fix)
    }
}

impl From<lbc_aws::Error> for Failure {
    fn from(error: lbc_aws::Error) -> Self {
        // Without the request id, so that the same refusal gives the same event.
        let message =
            format!("{} failed with {}: {}", error.operation.name(), error.code, error.message.trim_end_matches('.'));
        Self { kind: error.kind, code: Code::AwsRefused, message, fix: error.fix(), aws_code: error.code }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// The load balancer's resource tag.
    pub resource: String,
    pub arn: String,
    /// In lower case.
    pub dns_name: String,
    pub state: BalancerState,
    /// Ascending.
    pub ports: Vec<u16>,
}

impl Address {
    pub(super) fn of(resource: &str, live: &ObservedBalancer) -> Self {
        let mut ports: Vec<u16> = live.listeners.iter().map(|one| one.listener.spec.port).collect();
        ports.sort_unstable();
        let (balancer, resource) = (&live.balancer, resource.into());
        Self {
            resource,
            arn: balancer.arn.clone(),
            dns_name: balancer.dns_name.to_lowercase(),
            state: balancer.state,
            ports,
        }
    }
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub done: Vec<Step>,
    /// What the build and the deployment found.
    pub diagnostics: BTreeSet<Diagnostic>,
    /// The main load balancer's first.
    pub addresses: Vec<Address>,
    /// The members whose status may show `addresses`.
    pub served: Vec<ObjectRef>,
    /// Members that need something which another load balancer has.
    pub displaced: BTreeSet<ObjectRef>,
    /// Something is under way; look again after this long.
    pub wait: Option<Duration>,
    /// Something was refused; try again with backoff.
    pub failed: bool,
    /// It stopped early, or failed to delete a route.
    pub incomplete: bool,
    /// What was believed of the stack may be wrong.
    pub doubt: Doubt,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    #[default]
    None,
    /// Listeners, rules and details.
    Contents,
    /// Even which load balancers, target groups and security groups exist.
    Existence,
}

/// What this run has learnt the hard way.
#[derive(Debug, Default)]
pub(super) struct Setbacks {
    pub writes: Vec<Write>,
    pub reads: BTreeSet<Read>,
    /// Rules made in this run, and those of them that must go again because their member was refused halfway.
    pub created: BTreeSet<String>,
    pub rolled_back: BTreeSet<String>,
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
            (Write::ModifyListener { arn, spec }, _) => memory.sent(arn, &spec.default_actions),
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

    fn fail(&mut self, step: Step, failure: Failure) {
        let is_final = matches!(failure.kind, ErrorKind::Invalid | ErrorKind::Quota | ErrorKind::Denied);
        if failure.kind == ErrorKind::InUse && step.change != Change::Create && step.change != Change::Modify {
            return self.wait_for_release(step, &failure);
        }
        match (&step.on_refusal, &step.write) {
            (OnRefusal::AttachOtherwise(groups), _) if is_final => {
                let refusals = &mut self.state.progress.attach_refusals;
                return groups.iter().for_each(|arn| *refusals.entry(arn.clone()).or_default() += 1);
            }
            (OnRefusal::Reconsider, _) if failure.kind == ErrorKind::Quota => {
                return self.setbacks.security_group_full = true;
            }
            (OnRefusal::Undo(undo), _) => self.queue.push_back((**undo).clone()),
            (_, write) if failure.kind == ErrorKind::Quota && self.learn_quota(write, &failure) => return,
            (_, Write::CreateRule { spec, .. } | Write::ModifyRule { spec, .. })
                if failure.kind == ErrorKind::Invalid =>
            {
                self.state.progress.refused_rules.push((spec.clone(), failure.clone(), self.now + REFUSAL_LIFETIME));
            }
            _ => {}
        }
        let culprits = self.culprits(&step, &failure);
        if failure.code == Code::NameTaken
            || failure.aws_code == "TargetGroupAssociationLimit"
            || failure.kind == ErrorKind::InUse
        {
            self.outcome.displaced.extend(audience(&self.stack, self.situation, &culprits).cloned());
        }
        self.report(&failure, &step.subject, &culprits);
        self.outcome.incomplete |= matches!(step.write, Write::DeleteRule { .. } | Write::DeleteListener { .. });
        if matches!(step.on_refusal, OnRefusal::Hold) {
            culprits.iter().for_each(|culprit| self.hold(culprit, is_final));
        }
        self.setbacks.writes.push(step.write);
    }

    /// Returns whether the next round can do better for knowing.
    fn learn_quota(&mut self, write: &Write, failure: &Failure) -> bool {
        match write {
            Write::CreateRule { listener, .. } if self.state.progress.rule_limit.is_none() => {
                let mut balancers = self.state.observed.balancers.iter();
                let balancer = balancers.find(|one| one.listeners.iter().any(|live| live.listener.arn == *listener));
                let count = balancer.iter().flat_map(|one| &one.listeners).map(|live| live.rules.len()).sum();
                // Other quotas, such as that of target groups, say nothing of the next run's rules.
                let lifetime = if failure.aws_code == "TooManyRules" { REFUSAL_LIFETIME } else { Duration::ZERO };
                self.state.progress.rule_limit = Some((count, self.now + lifetime));
                true
            }
            Write::AddCertificate { .. } => !std::mem::replace(&mut self.setbacks.certificates_full, true),
            Write::CreateListener { .. } => {
                self.setbacks.listeners_full = true;
                false
            }
            _ => false,
        }
    }

    /// A listener is shared, but a certificate that AWS refuses on it has owners of its own.
    fn culprits(&self, step: &Step, failure: &Failure) -> Vec<ObjectRef> {
        let (Write::CreateListener { spec, .. } | Write::ModifyListener { spec, .. }) = &step.write else {
            return step.owners.clone();
        };
        let listeners = self.stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
        let certificates = listeners.flat_map(|listener| &listener.certificates);
        let refused = certificates.filter(|one| {
            failure.aws_code.contains("Certificate") && spec.default_certificate.as_ref() == Some(&one.arn)
        });
        let owners: Vec<ObjectRef> = refused.map(|certificate| certificate.owner.clone()).collect();
        if owners.is_empty() { step.owners.clone() } else { owners }
    }

    fn wait_for_release(&mut self, step: Step, failure: &Failure) {
        let timer = format!("delete {}", step.subject);
        let waited = self.now - *self.state.progress.since.entry(timer.clone()).or_insert(self.now);
        if waited > BLOCKED_TOO_LONG {
            let message = format!("{} cannot be deleted yet: {}", step.subject, failure.message);
            self.tell(Code::DeletionBlocked, &[], message, &failure.fix);
        }
        let delay = poll_interval(waited * 2);
        self.outcome.wait = Some(self.outcome.wait.map_or(delay, |sooner| sooner.min(delay)));
        self.blocked.insert(timer);
        self.setbacks.writes.push(step.write);
    }

    fn report(&mut self, failure: &Failure, subject: &str, owners: &[ObjectRef]) {
        let told = audience(&self.stack, self.situation, owners);
        self.outcome.diagnostics.extend(told.map(|object| failure.on(object, subject)));
        self.outcome.failed = true;
        let doubt = match failure.kind {
            _ if failure.code == Code::KubernetesRefused => Doubt::None,
            ErrorKind::Throttled => Doubt::None,
            ErrorKind::NotFound if failure.aws_code.contains("Certificate") => Doubt::Contents,
            // IAM answers Denied for a tagged resource that is gone, and ELB calls a missing security group invalid.
            _ => Doubt::Existence,
        };
        self.outcome.doubt = self.outcome.doubt.max(doubt);
        // These say that the view is behind, and then no further step can be trusted.
        let behind =
            matches!(&*failure.aws_code, "PriorityInUse" | "DuplicateListener" | "RuleNotFound" | "ListenerNotFound");
        if behind || matches!(failure.kind, ErrorKind::Throttled | ErrorKind::Transient) {
            self.abort();
        }
    }

    fn tell(&mut self, code: Code, owners: &[ObjectRef], message: String, fix: &str) {
        let told = audience(&self.stack, self.situation, owners);
        self.outcome.diagnostics.extend(told.map(|object| Diagnostic::new(code, object, Field::Object, &message, fix)));
    }

    fn hold(&mut self, member: &ObjectRef, roll_back: bool) {
        self.stack.hold(member);
        let key = member_key(member);
        let is_own =
            |arn: &&String| roll_back && self.state.memory.owners(arn).is_some_and(|owners| owners.contains(&key));
        self.setbacks.rolled_back.extend(self.setbacks.created.iter().filter(is_own).cloned());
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
