//! The part of a pass that changes targets. It reads the target group only when memory cannot answer.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::time::Instant;

use lbc_aws::ErrorKind;
use lbc_core::binding::{
    Endpoints, Health, Leftover, Leftovers, Registered, TargetDiff, TargetId, TargetOrigin, checkpoint, gates, some_of,
};
use lbc_core::diagnostic::Code;

use super::group::Group;
use super::ledger::Ledger;
use super::memory::{READ_LAG, as_registered};
use super::pass::{Pass, Progress};
use super::report::Failure;
use super::zones::ZoneNames;
use crate::runtime::lock;

pub struct TargetChange {
    pub diff: TargetDiff,
    /// The reading that the diff rests on, if this pass made one.
    pub health: Option<Health>,
    /// The targets that this pass has registered.
    pub added: BTreeSet<TargetId>,
    /// The unwanted targets that could go on answering.
    pub leftovers: Leftovers,
    before: Registered,
    group: Group,
    ledger: Option<Ledger>,
    removal_failed: bool,
}

impl TargetChange {
    /// How many targets the group has once the change is made, as far as it succeeded.
    pub fn registered(&self) -> usize {
        let stays = |target: &&TargetId| self.removal_failed || !self.diff.remove.contains(target);
        self.before.keys().filter(stays).count() + self.added.len()
    }

    pub fn old_targets_remain(&self) -> bool {
        self.removal_failed || self.held().any(|(_, leftover)| !leftover.foreign)
    }

    fn held(&self) -> impl Iterator<Item = (&TargetId, &Leftover)> {
        self.leftovers.iter().filter(|(target, _)| self.diff.held.contains(target))
    }

    /// The value of [`checkpoint::FOREIGN`].
    pub fn foreign_list(&self) -> Option<String> {
        let foreign = self.held().filter(|(_, leftover)| leftover.foreign).map(|(target, _)| target.to_string());
        Some(foreign.collect::<Vec<_>>().join(",")).filter(|list| !list.is_empty())
    }

    /// All that needs security group rules.
    pub fn with_held<'a>(&self, wanted: &'a Endpoints) -> Cow<'a, Endpoints> {
        let mut all = Cow::Borrowed(wanted);
        for (target, leftover) in self.held().filter(|(_, leftover)| !leftover.foreign) {
            all.to_mut().targets.extend(leftover.endpoint.clone().map(|endpoint| (target.clone(), endpoint)));
        }
        all
    }
}

impl Pass<'_> {
    pub(super) async fn plan_targets(&mut self, endpoints: &Endpoints) -> Result<TargetChange, Failure> {
        let shared = self.shared;
        let wanted = &endpoints.targets;
        let group = Group::new(shared, &self.binding, &self.memory.arn);
        let suspect = lock(&shared.suspects).remove(&self.binding.key());
        let created = lock(&shared.created).remove(&self.memory.arn).map(|_| Registered::new());
        let reread = std::mem::take(&mut self.memory.reread);
        self.memory.deregistered.retain(|_, at| at.elapsed() < READ_LAG);
        self.memory.unreliable_until.take_if(|until| *until <= Instant::now());
        let known = self.memory.registered.take().or(created);
        let is_known = known.is_some();
        let before = known.unwrap_or_default();
        let diff = TargetDiff::new(wanted, &before);
        let mut change = TargetChange {
            leftovers: self.leftovers(&diff.remove, &before),
            diff,
            before,
            group,
            health: None,
            ledger: None,
            added: BTreeSet::new(),
            removal_failed: false,
        };

        let read = !is_known || suspect || reread || self.needs_reading(&change, endpoints).await;
        if read || change.diff.writes() {
            change.group.find(&self.binding).await?;
            self.memory.arn.clone_from(&change.group.arn);
            change.ledger = Ledger::read(&shared.context.objects, &self.binding).await?;
        }
        if !read {
            self.memory.wait = None;
            return Ok(change);
        }

        let mut health = change.group.health().await?;
        let lost = self.correct(&mut change, endpoints, &health, is_known);
        self.memory.deregistered.keys().for_each(|target| health.doubt(target));
        self.cap(&mut change.diff, &health);
        if self.memory.unreliable_until.is_some() {
            let mut doubted = health.clone();
            wanted.keys().for_each(|target| doubted.doubt(target));
            self.hold(&mut change, endpoints, &doubted);
        } else {
            self.hold(&mut change, endpoints, &health);
        }
        if suspect && is_known {
            self.report_drift(&lost, &change);
        }
        change.health = Some(health);
        Ok(change)
    }

    /// Joins a reading with a change that was worked out from memory. Returns the targets that the group has lost.
    fn correct(
        &self,
        change: &mut TargetChange,
        endpoints: &Endpoints,
        health: &Health,
        is_known: bool,
    ) -> Vec<TargetId> {
        let wanted = &endpoints.targets;
        let ours =
            |target: &&TargetId| wanted.contains_key(target) || change.ledger.as_ref().is_none_or(|l| l.lists(target));
        let live = health.targets.keys().filter(ours);
        let live: Registered = live.map(|target| (target.clone(), self.origin(target, change, is_known))).collect();
        let mut remembered = std::mem::replace(&mut change.diff, TargetDiff::new(wanted, &live));
        let lost = change.diff.add.iter().filter(|target| change.before.contains_key(target)).cloned().collect();
        // Without memory, every wanted target counts as missing; only these may be, unseen.
        remembered.add.retain(|target| is_known || self.memory.deregistered.contains_key(target));
        remembered.remove.retain(|target| !change.before[target].foreign);
        change.diff.include(remembered);

        let known = std::mem::replace(&mut change.before, live);
        for target in &change.diff.remove {
            change.before.extend(known.get_key_value(target).map(|(target, origin)| (target.clone(), origin.clone())));
        }
        let mut unwanted = change.diff.remove.clone();
        unwanted.retain(|target| known.contains_key(target) || !self.memory.deregistered.contains_key(target));
        change.leftovers = self.leftovers(&unwanted, &change.before);
        lost
    }

    fn origin(&self, target: &TargetId, change: &TargetChange, is_known: bool) -> TargetOrigin {
        change.before.get(target).cloned().unwrap_or_else(|| {
            let is_ours = change.ledger.is_some() || self.memory.deregistered.contains_key(target);
            TargetOrigin { pod: None, foreign: !is_ours && (is_known || checkpoint::is_foreign(&self.binding, target)) }
        })
    }

    async fn needs_reading(&self, change: &TargetChange, endpoints: &Endpoints) -> bool {
        let TargetDiff { add, remove, .. } = &change.diff;
        gates::waiting(&self.binding, endpoints).any(|target| !add.contains(target))
            || (!add.is_empty() && self.shared.context.settings.max_targets_per_target_group.is_some())
            || !change.leftovers.is_empty()
            // A target outside the VPC is deregistered with the zone that it was registered with.
            || !self.outside_vpc(remove).await.is_ok_and(|outside| outside.is_empty())
    }

    fn leftovers(&self, unwanted: &BTreeSet<TargetId>, registered: &Registered) -> Leftovers {
        let cluster = self.shared.context.caches.read();
        let leftovers = Leftover::among(unwanted, registered, &self.binding, &cluster);
        // No slice tells of their end. Noted while the caches stand still, so that it is not missed.
        let pods = leftovers.values().filter_map(Leftover::pod);
        lock(&self.shared.interests).watch_also(&self.binding.key(), pods);
        leftovers
    }

    fn cap(&mut self, diff: &mut TargetDiff, health: &Health) {
        let settings = &self.shared.context.settings;
        let Some(most) = settings.max_targets_per_target_group else { return };
        diff.cap(most, health);
        if diff.left_out.is_empty() {
            return;
        }
        let message = format!("the target group is at its cap of {most} targets, without {}", some_of(&diff.left_out));
        self.diagnostics.push(self.binding.fault(
            Code::TargetSkipped,
            "",
            message,
            "raise --max-targets-per-target-group",
        ));
        if health.draining + diff.remove.len() > 0 {
            self.again_in(settings.targetgroupbinding_requeue_duration);
        }
    }

    fn report_drift(&self, lost: &[TargetId], change: &TargetChange) {
        if !lost.is_empty() {
            let message = format!("somebody deregistered {}; registering again", some_of(lost));
            self.publish(
                &self.binding.fault(Code::DriftRepaired, "", message, "change the Service, not the target group"),
                true,
            );
        }
        let is_foreign = |target: &&TargetId| change.before.get(target).is_some_and(|origin| origin.foreign);
        let foreign: Vec<_> = change.diff.remove.iter().filter(is_foreign).collect();
        if !foreign.is_empty() {
            let message = format!("somebody registered {}; deregistering", some_of(foreign));
            let fix = "make the binding multi-cluster if its target group is shared";
            self.publish(&self.binding.fault(Code::ForeignRemoved, "", message, fix), true);
        }
    }

    pub(super) async fn deregister(&mut self, change: &mut TargetChange) {
        let described =
            |target: &TargetId| change.health.as_ref()?.targets.get(target).map(|entry| entry.target.clone());
        let leaving = change.diff.remove.iter().map(|target| described(target).unwrap_or_else(|| target.in_zone(None)));
        let outcome = change.group.deregister(leaving.collect()).await;
        // A call that failed may have taken effect too.
        self.memory.deregistered.extend(change.diff.remove.iter().map(|target| (target.clone(), Instant::now())));
        if let Err(failure) = outcome {
            change.removal_failed = true;
            self.failures.push(failure);
        }
    }

    pub(super) async fn register(&mut self, change: &mut TargetChange, endpoints: &Endpoints) {
        self.memory.refused.clear();
        self.memory.full = false;
        if change.diff.add.is_empty() {
            return;
        }
        if let Err(failure) = self.try_register(change, endpoints).await {
            self.failures.push(failure);
        }
    }

    async fn try_register(&mut self, change: &mut TargetChange, endpoints: &Endpoints) -> Result<(), Failure> {
        // Listed first: a target that is registered but not listed would never be deregistered.
        if let Some(ledger) = &mut change.ledger {
            ledger.write(change.before.keys().chain(&change.diff.add)).await?;
        }
        let outside = self.outside_vpc(&change.diff.add).await?;
        let zones = if outside.is_empty() { ZoneNames::new() } else { self.pod_zones(&change.group.account).await };
        let zone_outside = |target| {
            let of_pod = endpoints.targets.get(target).and_then(|endpoint| zones.get(endpoint.zone()?));
            of_pod.map_or("all", String::as_str)
        };
        let targets =
            change.diff.add.iter().map(|target| target.in_zone(outside.contains(target).then(|| zone_outside(target))));
        // Zones have other names in another account.
        let own_account = self.binding.spec.iam_role_arn_to_assume.is_empty();
        let zone = |target: &TargetId| Some(endpoints.targets.get(target)?.zone().filter(|_| own_account)?.to_owned());
        let refused = change.group.register(targets.collect(), &zone, &mut change.added).await?;
        if !refused.is_empty() && change.diff.add.iter().any(|target| target.address().is_some()) {
            self.shared.vpcs.forget();
        }
        for failure in &refused {
            if let Failure::Refused(targets, error) = failure {
                self.memory.refused.extend(targets.iter().cloned());
                self.memory.full |= error.is(ErrorKind::Quota);
            }
        }
        self.failures.extend(refused);
        Ok(())
    }

    pub(super) async fn remember_targets(&mut self, mut change: TargetChange, endpoints: &Endpoints) -> Progress {
        let TargetDiff { add, remove, held, left_out } = &change.diff;
        let mut registered = as_registered(endpoints);
        registered.retain(|target, _| !left_out.contains(target));
        registered.extend(change.held().map(|(target, leftover)| (target.clone(), leftover.origin())));
        let stuck = remove.iter().filter(|_| change.removal_failed);
        registered.extend(stuck.map(|target| (target.clone(), TargetOrigin::default())));
        let mut certain = !change.removal_failed && change.added.len() == add.len();
        if let Some(until) = self.memory.unreliable_until {
            self.again_in(until.saturating_duration_since(Instant::now()));
            certain = false;
        }
        if let Some(ledger) = &mut change.ledger
            && let Err(failure) = ledger.write(registered.keys()).await
        {
            self.failures.push(failure);
            certain = false;
        }
        let none_serves =
            !add.is_empty() && change.added.is_empty() && add.len() + left_out.len() == endpoints.targets.len();
        self.memory.registered = certain.then_some(registered);
        if none_serves {
            return Progress::Blocked;
        }
        if certain && held.is_empty() && left_out.is_empty() { Progress::Complete } else { Progress::Serving }
    }
}
