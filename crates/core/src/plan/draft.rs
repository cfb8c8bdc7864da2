//! A plan in the making. The parts of the planner add to it, and none can take back what another has added.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use super::balancer::addresses::Publication;
use super::packing::whole_arn;
use super::planner::Plan;
use super::round::Round;
use super::run::RunFailures;
use super::state::memory::{elapsed, member_key};
use super::step::Stage;
use super::{Memory, Progress, Read, StackContext, Step};
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::model::Stack;

pub(super) struct Draft<'a> {
    /// A copy of what is stored, with this round's changes.
    pub memory: Memory,
    reads: BTreeSet<Read>,
    chains: Vec<Vec<Step>>,
    holds: Vec<Diagnostic>,
    holds_if_stuck: Vec<Diagnostic>,
    unchecked_at_weight_zero: BTreeSet<String>,
    notes: Vec<Diagnostic>,
    timers: BTreeSet<String>,
    wait: Option<Duration>,
    /// Members with a change that waits for something other than AWS. No other member waits along with them.
    blocked: BTreeSet<String>,
    stack: &'a Stack,
    context: &'a StackContext,
    progress: &'a Progress,
    failures: &'a RunFailures,
    now: SystemTime,
}

impl<'a> Draft<'a> {
    pub(super) fn new(round: &Round<'a>, memory: Memory) -> Self {
        Self {
            memory,
            reads: BTreeSet::new(),
            chains: Vec::new(),
            holds: Vec::new(),
            holds_if_stuck: Vec::new(),
            unchecked_at_weight_zero: BTreeSet::new(),
            notes: Vec::new(),
            timers: BTreeSet::new(),
            wait: None,
            blocked: BTreeSet::new(),
            stack: round.stack,
            context: round.context,
            progress: round.progress,
            failures: round.failures,
            now: round.now,
        }
    }

    /// Adds a chain, unless one of its writes has already failed in this run.
    pub(super) fn chain(&mut self, steps: Vec<Step>) -> bool {
        let viable = !steps.iter().any(|step| self.failures.writes.contains(&step.write));
        if viable && !steps.is_empty() {
            self.chains.push(steps);
        }
        viable
    }

    pub(super) fn step(&mut self, step: Step) -> bool {
        self.chain(vec![step])
    }

    /// Asks for a detail that is not known yet.
    pub(super) fn known<T>(&mut self, detail: Option<T>, read: impl FnOnce() -> Read) -> Option<T> {
        if detail.is_none() {
            let read = match read() {
                Read::Tags(arns) => Read::Tags(arns.iter().map(|arn| whole_arn(arn).to_owned()).collect()),
                other => other,
            };
            if !self.failures.reads.contains(&read) {
                self.reads.insert(read);
            }
        }
        detail
    }

    /// Tells `owners`, or everybody who is not held if there are none.
    pub(super) fn note(&mut self, code: Code, owners: &[ObjectRef], message: String, fix: &str) {
        let told = audience(self.stack, self.context, owners);
        self.notes.extend(told.map(|object| Diagnostic::new(code, object, Field::Object, &message, fix)));
    }

    /// How long the wait of this name has lasted. It starts over once a run ends without asking.
    pub(super) fn waited(&mut self, timer: String) -> Duration {
        let waited = self.progress.since.get(&timer).map_or(Duration::ZERO, |since| elapsed(*since, self.now));
        self.timers.insert(timer);
        waited
    }

    pub(super) fn look_again_in(&mut self, delay: Duration) {
        self.wait = Some(self.wait.map_or(delay, |sooner| sooner.min(delay)));
    }

    /// Looks again soon at first, and less often the longer it has taken.
    pub(super) fn poll(&mut self, waited: Duration) {
        self.look_again_in(poll_interval(waited));
    }

    pub(super) fn has_elapsed(&mut self, timer: String, delay: Duration) -> bool {
        let left = delay.saturating_sub(self.waited(timer));
        if !left.is_zero() {
            self.look_again_in(left);
        }
        left.is_zero()
    }

    pub(super) fn has_steps(&self) -> bool {
        !self.chains.is_empty()
    }

    /// Whether there is nothing to read or write so far.
    pub(super) fn is_idle(&self) -> bool {
        self.reads.is_empty() && self.chains.is_empty()
    }

    pub(super) fn has_reads(&self) -> bool {
        !self.reads.is_empty()
    }

    pub(super) fn has_steps_before(&self, stage: Stage) -> bool {
        self.chains.iter().flatten().any(|step| step.stage < stage)
    }

    /// The diagnostic's object cannot go ahead.
    pub(super) fn hold(&mut self, cause: Diagnostic) {
        self.holds.push(cause);
    }

    /// The same, unless the round has something else to do, which may clear its way.
    pub(super) fn hold_if_stuck(&mut self, cause: Diagnostic) {
        self.holds_if_stuck.push(cause);
    }

    pub(super) fn note_unchecked_at_weight_zero(&mut self, group_arn: &str) {
        self.unchecked_at_weight_zero.insert(group_arn.into());
    }

    pub(super) fn block(&mut self, member: &ObjectRef) {
        self.blocked.insert(member_key(member));
    }

    /// As the memory names them.
    pub(super) fn blocked_members(&self) -> &BTreeSet<String> {
        &self.blocked
    }

    /// Keeps the chains of the earliest stage.
    pub(super) fn finish(mut self, publication: Publication) -> Plan {
        if self.is_idle() {
            self.holds.append(&mut self.holds_if_stuck);
        }
        let Self { memory, reads, mut chains, holds, unchecked_at_weight_zero, mut notes, timers, wait, .. } = self;
        let stage = |chain: &Vec<Step>| chain.first().map(|step| step.stage);
        let earliest = chains.iter().map(stage).min();
        chains.retain(|chain| Some(stage(chain)) == earliest);
        // What waits now may have its way by the next round.
        if !chains.is_empty() {
            notes.retain(|note| !matches!(note.code, Code::HandingOver | Code::HandoverStalled | Code::FormerAddress));
        }
        Plan {
            reads,
            chains,
            holds,
            unchecked_at_weight_zero,
            notes,
            timers,
            wait,
            publication,
            memory,
            ..Plan::default()
        }
    }
}

pub(super) fn poll_interval(waited: Duration) -> Duration {
    (waited / 8).clamp(Duration::from_millis(500), Duration::from_secs(15))
}

pub(super) fn audience<'a>(
    stack: &'a Stack,
    context: &'a StackContext,
    owners: &'a [ObjectRef],
) -> impl Iterator<Item = &'a ObjectRef> {
    let active =
        stack.members.iter().filter(|member| !stack.is_held(member) && !stack.ownership.remote.contains(member));
    let departing = context.departing.iter().filter(|_| stack.balancers.is_empty());
    owners.iter().chain(active.chain(departing).filter(move |_| owners.is_empty()))
}
