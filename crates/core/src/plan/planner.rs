//! One round of planning.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use lbc_aws_types::Permission;

use super::memory::{elapsed, member_key};
use super::pairing::Pairing;
use super::run::RunFailures;
use super::step::OnRefusal;
use super::{Address, Memory, Observed, PlanSettings, Progress, Read, StackContext, Step};
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::model::{SharedSetting, Stack, StackId, StackKind};

type Pairs = BTreeMap<String, String>;

#[derive(Debug, Default)]
pub(super) struct Plan {
    /// What must be read before the chains can be trusted.
    pub reads: BTreeSet<Read>,
    /// Chains do not depend on each other. Within one, order keeps traffic flowing.
    pub chains: Vec<Vec<Step>>,
    /// A member that cannot go ahead: hold it and plan again.
    pub hold: Option<Diagnostic>,
    pub notes: Vec<Diagnostic>,
    /// The waits that are still running.
    pub timers: BTreeSet<String>,
    /// When to look again.
    pub wait: Option<Duration>,
    pub addresses: Vec<Address>,
    /// Members whose status must keep its old address for now.
    pub unready: BTreeSet<ObjectRef>,
    /// Members with a change that waits for something other than AWS. No other member waits along with them.
    pub blocked: BTreeSet<String>,
    /// Target groups in use that are to be reached from another address, or on another port.
    pub redirected_groups: BTreeSet<String>,
    /// Something that a new load balancer needs could not be read, so the old one does not make way yet.
    pub successor_is_in_doubt: bool,
    /// AWS has accepted the successor under another name, so the old load balancer may make way for it.
    pub trial_has_passed: bool,
    /// What the managed security group admits and should not.
    pub stale_sources: Vec<Permission>,
}

/// How this run stands to the last one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Occasion {
    /// A manifest has changed, which ends what somebody else has added.
    pub edited: bool,
    /// The desired state was reached before, so what differs now is somebody else's doing.
    pub repairing: bool,
    /// The last run ended, so the memory knows of every rule and listener that it made.
    pub remembers: bool,
    /// The memory is from version 0.1, which recorded no sources and reset no attributes.
    pub upgraded: bool,
}

pub(super) struct Planner<'a> {
    pub stack: &'a Stack,
    pub observed: &'a Observed,
    pub plan_settings: &'a PlanSettings,
    pub context: &'a StackContext,
    pub progress: &'a Progress,
    pub failures: &'a RunFailures,
    pub memory: &'a mut Memory,
    pub now: SystemTime,
    pub occasion: Occasion,
    /// The held members, as the memory names them.
    pub held: BTreeSet<String>,
    pub pairs: Pairing<'a>,
    pub plan: Plan,
}

impl<'a> Planner<'a> {
    pub(super) fn plan(mut self) -> Plan {
        let stack = self.stack;
        self.held = stack.members.iter().filter(|member| stack.is_held(member)).map(member_key).collect();
        self.memory.grants.extend(stack.grants.iter().cloned());
        self.memory.restrictions.extend(stack.restrictions.clone());
        self.memory.configured = stack.configured.clone().or(self.memory.configured.take());
        self.memory.tag_keys.extend(stack.tag_keys().cloned());
        self.pair();
        self.note_inheritance();
        self.note_revoked_groups();
        self.target_groups();
        self.security_groups();
        self.bindings();
        self.balancers();
        self.addresses();
        // Nothing is taken away while something is still being built.
        if self.plan.chains.is_empty() && (stack.members.is_empty() || !self.context.may_lag) {
            self.retire();
        }
        let mut plan = self.plan;
        let stage = |chain: &Vec<Step>| chain.first().map(|step| step.stage);
        let earliest = plan.chains.iter().map(stage).min();
        plan.chains.retain(|chain| Some(stage(chain)) == earliest);
        // What waits now may have its way by the next round.
        if !plan.chains.is_empty() {
            plan.notes.retain(|note| !matches!(note.code, Code::HandingOver | Code::HandoverStalled));
        }
        plan
    }

    /// Adds a chain, unless one of its writes has already failed in this run.
    pub(super) fn chain(&mut self, steps: Vec<Step>) -> bool {
        let viable = !steps.iter().any(|step| self.failures.writes.contains(&step.write));
        if viable && !steps.is_empty() {
            self.plan.chains.push(steps);
        }
        viable
    }

    pub(super) fn step(&mut self, step: Step) -> bool {
        self.chain(vec![step])
    }

    /// For a restriction: those who state it get no new routes without it. A Service or Gateway states it for all.
    pub(super) fn guarding(&self, step: Step, settings: impl IntoIterator<Item = SharedSetting>) -> Step {
        let (authors, hold) = match self.stack.id.kind {
            StackKind::Ingress => (self.stack.authors.of(settings), OnRefusal::Hold),
            _ => (self.stack.members.iter().take(1).cloned().collect(), OnRefusal::HoldAll),
        };
        let holds = matches!(step.on_refusal, OnRefusal::Report) && !authors.is_empty();
        if holds { step.of(&authors).or(hold) } else { step.of(&authors) }
    }

    /// Sets tags or attributes of a resource that is `owners`', or everybody's if there are none. They go in one call,
    /// and after a refusal in one for each member and each family of attributes, such as `access_logs`.
    pub(super) fn set_pairs(
        &mut self,
        pairs: Pairs,
        owners: &[ObjectRef],
        setting: fn(String) -> SharedSetting,
        step: impl Fn(Pairs) -> Step,
    ) {
        let mut by_authors = BTreeMap::<(Vec<ObjectRef>, String), Pairs>::new();
        for (key, value) in pairs.clone() {
            let authors = if owners.len() == 1 { Vec::new() } else { self.stack.authors.of([setting(key.clone())]) };
            let authors = if authors.is_empty() { owners.to_vec() } else { authors };
            let is_attribute = matches!(setting(key.clone()), SharedSetting::Attribute(_));
            let family = key.split('.').next().filter(|_| is_attribute).unwrap_or_default().to_owned();
            by_authors.entry((authors, family)).or_default().insert(key, value);
        }
        if by_authors.len() < 2 || !self.step(step(pairs).of(owners).or(OnRefusal::Split)) {
            for ((authors, _), pairs) in by_authors {
                self.step(step(pairs).of(&authors));
            }
        }
    }

    /// Asks for a detail that is not known yet.
    pub(super) fn known<T>(&mut self, detail: Option<T>, read: impl FnOnce() -> Read) -> Option<T> {
        if detail.is_none() {
            self.plan.reads.extend(Some(read()).filter(|read| !self.failures.reads.contains(read)));
        }
        detail
    }

    /// Tells `owners`, or everybody who is not held if there are none.
    pub(super) fn note(&mut self, code: Code, owners: &[ObjectRef], message: String, fix: &str) {
        let told = audience(self.stack, self.context, owners);
        self.plan.notes.extend(told.map(|object| Diagnostic::new(code, object, Field::Object, &message, fix)));
    }

    /// How long the wait of this name has lasted. It starts over once a run ends without asking.
    pub(super) fn waited(&mut self, timer: String) -> Duration {
        let waited = self.progress.since.get(&timer).map_or(Duration::ZERO, |since| elapsed(*since, self.now));
        self.plan.timers.insert(timer);
        waited
    }

    pub(super) fn look_again_in(&mut self, delay: Duration) {
        self.plan.wait = Some(self.plan.wait.map_or(delay, |sooner| sooner.min(delay)));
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

    /// Whether a rule or listener that no member is on record for was added by somebody else. `None` until that is known.
    pub(super) fn is_foreign(&mut self, arn: &String) -> Option<bool> {
        if self.memory.owners(arn).is_some() {
            return Some(false);
        }
        if !self.plan_settings.tag_listeners_and_rules {
            return Some(true);
        }
        let tags = self.known(self.observed.tags.get(arn), || Read::Tags(vec![arn.clone()]))?;
        Some(StackId::from_tags(tags, &self.plan_settings.cluster).as_ref() != Some(&self.stack.id))
    }

    /// Whether what somebody else has added stays. If so, they are told.
    pub(super) fn spares_addition(&mut self, arn: &String, addition: impl FnOnce() -> String) -> bool {
        if self.occasion.edited {
            return false;
        }
        let foreign = self.is_foreign(arn);
        if foreign == Some(true) {
            let message = format!("someone else added {}", addition());
            self.note(Code::ForeignAddition, &[], message, "add it to a manifest, or the next edit deletes it");
        }
        foreign != Some(false)
    }

    pub(super) fn tell_of_removal(&mut self, arn: &String, subject: &str) {
        if self.occasion.remembers && self.occasion.edited && self.is_foreign(arn) == Some(true) {
            self.note(
                Code::ForeignRemoved,
                &[],
                format!("{subject} is in no manifest, and is deleted"),
                "add it to one",
            );
        }
    }

    /// Whether a live resource with these recorded owners has to stay for a held member. Where the owners are unknown,
    /// the target groups that it stands for may still rule every held member out.
    pub(super) fn is_for_the_held(&self, owners: Option<&BTreeSet<String>>, group_arns: &[&String]) -> bool {
        match owners {
            _ if self.context.frozen => true,
            Some(owners) => !owners.is_disjoint(&self.held),
            None if group_arns.is_empty() => !self.held.is_empty(),
            None => group_arns.iter().any(|arn| self.may_be_a_held_members_group(arn)),
        }
    }

    fn may_be_a_held_members_group(&self, arn: &str) -> bool {
        let stack = self.stack;
        let mut held = stack.members.iter().filter(|member| stack.is_held(member));
        match (stack.id.kind, self.observed.resource_of(&stack.id, arn)) {
            (StackKind::Ingress, Some(resource)) if resource.contains('/') => {
                held.any(|member| resource.starts_with(&format!("{}/{}-", member.namespace, member.name)))
            }
            (StackKind::AlbGateway | StackKind::NlbGateway, Some(resource)) => {
                held.any(|member| resource.contains(&format!(":{}-{}:{}-", member.namespace, member.name, member.kind)))
            }
            _ => held.next().is_some(),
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
    let active = stack.members.iter().filter(|member| !stack.is_held(member));
    let departing = context.departing.iter().filter(|_| stack.balancers.is_empty());
    owners.iter().chain(active.chain(departing).filter(move |_| owners.is_empty()))
}
