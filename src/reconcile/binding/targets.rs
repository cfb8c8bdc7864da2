//! The part of a pass that changes targets. It reads the target group only when what it remembers cannot answer.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use jiff::Timestamp;
use lbc_aws::ErrorKind;
use lbc_core::binding::{
    Binding, Endpoints, Health, Leftover, Leftovers, Registered, Successors, TargetDiff, TargetId, TargetOrigin,
    checkpoint, gates, some_of,
};
use lbc_core::diagnostic::Code;

use super::context::Pass;
use super::failure::BindingFailure;
use super::handover::TargetHandover;
use super::indexes::name_of;
use super::pass::Convergence;
use super::read_pods::EARLY_POLL;
use super::target_change::TargetChange;
use super::target_group::BoundTargetGroup;
use super::target_list::TargetList;
use super::zones::ZoneNames;
use crate::deploy::READ_LAG;

/// What is known of a binding's targets between its passes.
#[derive(Default)]
pub struct KnownTargets {
    /// `None` when AWS has to be asked.
    registered: Option<Registered>,
    /// The next pass reads the target group, whatever is known of it.
    must_read: bool,
    /// The sweep has found the target group to differ from `registered`.
    may_have_drifted: bool,
    /// The targets that a reading may still show as they were before, with the time of their deregistration.
    deregistered: BTreeMap<TargetId, Instant>,
    /// Until then, a reading may lack the last writes of an earlier process.
    unreliable_until: Option<Instant>,
    /// The targets that AWS would not register at the last attempt.
    refused: BTreeSet<TargetId>,
    /// Whether that was for lack of room.
    is_full: bool,
    zone_names: ZoneNames,
    handover: TargetHandover,
}

impl KnownTargets {
    pub fn unknown(binding: &Binding, now: Instant) -> Self {
        let age = checkpoint::written_at(binding).map(|at| Timestamp::now().duration_since(at).unsigned_abs());
        let lag_left = age.and_then(|age| READ_LAG.checked_sub(age));
        Self { unreliable_until: lag_left.map(|left| now + left), ..Self::default() }
    }

    pub fn trusting(endpoints: &Endpoints) -> Self {
        Self { registered: Some(as_registered(endpoints)), ..Self::default() }
    }

    pub fn registered(&self) -> Option<&Registered> {
        self.registered.as_ref()
    }

    /// Returns the targets that were known.
    pub fn forget(&mut self) -> Registered {
        self.registered.take().unwrap_or_default()
    }

    pub fn read_next_time(&mut self) {
        self.must_read = true;
    }

    pub fn suspect_drift(&mut self) {
        self.may_have_drifted = true;
    }

    pub async fn plan(
        &mut self,
        pass: &mut Pass<'_>,
        target_group: &mut BoundTargetGroup,
        endpoints: &Endpoints,
    ) -> Result<TargetChange, BindingFailure> {
        let now = pass.now();
        let may_have_drifted = std::mem::take(&mut self.may_have_drifted);
        let must_read = std::mem::take(&mut self.must_read);
        self.deregistered.retain(|_, at| now < *at + READ_LAG);
        self.unreliable_until.take_if(|until| *until <= now);
        let is_new = pass.context.hints.take_new(target_group.arn());
        let is_known = is_new || self.registered.is_some();
        let before = self.forget();
        let diff = TargetDiff::new(&endpoints.targets, &before);
        let mut change = TargetChange {
            leftovers: leftovers(pass, &diff.remove, &before),
            diff,
            before,
            health: None,
            list: None,
            added: BTreeSet::new(),
            removal_failed: false,
        };

        let reads = !is_known || may_have_drifted || must_read || needs_reading(pass, &change, endpoints).await;
        if reads || change.diff.writes() {
            target_group.find(pass).await?;
            change.list = TargetList::read(pass).await?;
        }
        if !reads {
            self.handover = TargetHandover::default();
            return Ok(change);
        }

        let mut health = target_group.health(pass).await?;
        let lost = self.correct(pass, &mut change, endpoints, &health, is_known);
        self.deregistered.keys().for_each(|target| health.doubt(target));
        cap(pass, &mut change.diff, &health);
        self.hold(pass, &mut change, endpoints, &health);
        if may_have_drifted && is_known {
            report_drift(pass, &lost, &change);
        }
        change.health = Some(health);
        Ok(change)
    }

    /// Joins a reading with a change that was worked out from memory. Returns the targets that the target group has lost.
    fn correct(
        &self,
        pass: &Pass<'_>,
        change: &mut TargetChange,
        endpoints: &Endpoints,
        health: &Health,
        is_known: bool,
    ) -> Vec<TargetId> {
        let wanted = &endpoints.targets;
        let is_listed = |target: &TargetId| change.list.as_ref().is_none_or(|list| list.lists(target));
        let recorded = checkpoint::external_addresses(&pass.binding);
        let origin = |target: &TargetId| {
            change.before.get(target).cloned().unwrap_or_else(|| {
                let is_ours = change.list.is_some() || self.deregistered.contains_key(target);
                let foreign = !is_ours && (is_known || checkpoint::is_foreign(&pass.binding, target));
                let external = !foreign && target.address().is_some_and(|address| recorded.contains(&address));
                TargetOrigin { pod: None, external, foreign }
            })
        };
        let live = health.targets.keys().filter(|target| wanted.contains_key(target) || is_listed(target));
        let live: Registered = live.map(|target| (target.clone(), origin(target))).collect();
        let mut remembered = std::mem::replace(&mut change.diff, TargetDiff::new(wanted, &live));
        let lost = change.diff.add.iter().filter(|target| change.before.contains_key(target)).cloned().collect();
        // Without memory, every wanted target counts as missing; only these may be, unseen.
        remembered.add.retain(|target| is_known || self.deregistered.contains_key(target));
        remembered.remove.retain(|target| !change.before[target].foreign);
        change.diff.include(remembered);

        let known = std::mem::replace(&mut change.before, live);
        for target in &change.diff.remove {
            if let Some(origin) = known.get(target) {
                change.before.insert(target.clone(), origin.clone());
            }
        }
        let mut unwanted = change.diff.remove.clone();
        unwanted.retain(|target| known.contains_key(target) || !self.deregistered.contains_key(target));
        change.leftovers = leftovers(pass, &unwanted, &change.before);
        lost
    }

    /// Keeps the targets that serve until their successors do.
    fn hold(&mut self, pass: &mut Pass<'_>, change: &mut TargetChange, endpoints: &Endpoints, health: &Health) {
        let mut health = Cow::Borrowed(health);
        if self.unreliable_until.is_some() {
            endpoints.targets.keys().for_each(|target| health.to_mut().doubt(target));
        }
        let diff = &mut change.diff;
        let successors = diff.hold(&change.leftovers, &endpoints.targets, &self.refused, &health);
        if pass.is_early() {
            if successors != Successors::Healthy && !change.leftovers.is_empty() {
                diff.hold_all(&change.leftovers);
                pass.report.again_in(EARLY_POLL);
            }
            return;
        }
        let is_full = self.is_full || !diff.left_out.is_empty();
        if successors == Successors::Unusable && is_full {
            diff.make_room(&health);
        }
        self.handover.watch(pass, diff, &change.leftovers, successors);
    }

    pub async fn deregister(
        &mut self,
        pass: &mut Pass<'_>,
        target_group: &BoundTargetGroup,
        change: &mut TargetChange,
    ) {
        let described =
            |target: &TargetId| change.health.as_ref()?.targets.get(target).map(|entry| entry.target.clone());
        let leaving = change.diff.remove.iter().map(|target| described(target).unwrap_or_else(|| target.in_zone(None)));
        let result = target_group.deregister(pass, leaving.collect()).await;
        // A call that failed may have taken effect too.
        let now = pass.now();
        self.deregistered.extend(change.diff.remove.iter().map(|target| (target.clone(), now)));
        change.removal_failed = result.is_err();
        pass.report.note_failure(result);
    }

    pub async fn register(
        &mut self,
        pass: &mut Pass<'_>,
        target_group: &BoundTargetGroup,
        change: &mut TargetChange,
        endpoints: &Endpoints,
    ) {
        self.refused.clear();
        self.is_full = false;
        if !change.diff.add.is_empty() {
            let result = self.try_register(pass, target_group, change, endpoints).await;
            pass.report.note_failure(result);
        }
    }

    async fn try_register(
        &mut self,
        pass: &mut Pass<'_>,
        target_group: &BoundTargetGroup,
        change: &mut TargetChange,
        endpoints: &Endpoints,
    ) -> Result<(), BindingFailure> {
        let arriving = &change.diff.add;
        // Listed first: a target that is registered but not listed would never be deregistered.
        if let Some(list) = &mut change.list {
            list.write(pass, change.before.keys().chain(arriving)).await?;
        }
        let vpcs = &pass.context.vpcs;
        let outside = vpcs.outside(&pass.binding, arriving).await.map_err(BindingFailure::Targets)?;
        if !outside.is_empty() {
            self.zone_names.prepare(pass).await;
        }
        let zone = |target| outside.contains(target).then(|| self.zone_names.of(endpoints.targets.get(target)));
        let targets = arriving.iter().map(|target| target.in_zone(zone(target))).collect();
        // Zones have other names in another account.
        let is_own_account = pass.binding.spec.iam_role_arn_to_assume.is_empty();
        let real_zone =
            |target: &TargetId| Some(endpoints.targets.get(target)?.zone().filter(|_| is_own_account)?.to_owned());
        let refusals = target_group.register(pass, targets, &real_zone, &mut change.added).await?;
        if !refusals.is_empty() && arriving.iter().any(|target| target.address().is_some()) {
            vpcs.forget();
        }
        for refusal in &refusals {
            if let BindingFailure::Refused(targets, error) = refusal {
                self.refused.extend(targets.iter().cloned());
                self.is_full |= error.is(ErrorKind::Quota);
            }
        }
        pass.report.failures.extend(refusals);
        Ok(())
    }

    pub async fn remember(
        &mut self,
        pass: &mut Pass<'_>,
        mut change: TargetChange,
        endpoints: &Endpoints,
    ) -> Convergence {
        let TargetDiff { add, remove, held, left_out } = &change.diff;
        let mut registered = as_registered(endpoints);
        registered.retain(|target, _| !left_out.contains(target));
        registered.extend(change.held().map(|(target, leftover)| (target.clone(), leftover.origin())));
        if change.removal_failed {
            registered.extend(remove.iter().map(|target| (target.clone(), TargetOrigin::default())));
        }
        let mut is_certain = !change.removal_failed && change.added.len() == add.len();
        if let Some(until) = self.unreliable_until {
            pass.report.again_in(until.saturating_duration_since(pass.now()));
            is_certain = false;
        }
        if let Some(list) = &mut change.list
            && let Err(failure) = list.write(pass, registered.keys()).await
        {
            pass.report.failures.push(failure);
            is_certain = false;
        }
        self.registered = is_certain.then_some(registered);
        let none_serves =
            !add.is_empty() && change.added.is_empty() && add.len() + left_out.len() == endpoints.targets.len();
        if none_serves {
            return Convergence::Blocked;
        }
        if is_certain && held.is_empty() && left_out.is_empty() { Convergence::Complete } else { Convergence::Serving }
    }
}

fn as_registered(endpoints: &Endpoints) -> Registered {
    endpoints.targets.iter().map(|(target, endpoint)| (target.clone(), TargetOrigin::of(endpoint))).collect()
}

async fn needs_reading(pass: &Pass<'_>, change: &TargetChange, endpoints: &Endpoints) -> bool {
    let TargetDiff { add, remove, .. } = &change.diff;
    gates::waiting(&pass.binding, endpoints).any(|target| !add.contains(target))
        || (!add.is_empty() && pass.settings().max_targets_per_target_group.is_some())
        || !change.leftovers.is_empty()
        // A target outside the VPC is deregistered with the zone that it was registered with.
        || !pass.context.vpcs.outside(&pass.binding, remove).await.is_ok_and(|outside| outside.is_empty())
}

fn leftovers(pass: &Pass<'_>, unwanted: &BTreeSet<TargetId>, registered: &Registered) -> Leftovers {
    let cluster = pass.cluster();
    let mut leftovers = Leftover::among(unwanted, registered, &pass.binding, &cluster, pass.settings());
    if pass.is_early() {
        // A pod that has yet to be listed may be behind any of them.
        for target in unwanted {
            let foreign = registered.get(target).is_some_and(|origin| origin.foreign);
            leftovers.entry(target.clone()).or_insert(Leftover { foreign, ..Leftover::default() });
        }
    }
    leftovers.retain(|target, leftover| {
        !leftover.is_external() || target.address().is_none_or(|address| !pass.unproven.contains(&address))
    });
    // No slice tells of their end. Noted while the caches stand still, so that it is not missed.
    let key = pass.binding.key();
    pass.context.pod_watches.add(&key, leftovers.values().filter_map(Leftover::pod).map(name_of));
    let external = leftovers.iter().filter(|(_, leftover)| leftover.is_external());
    pass.context.address_watches.add(&key, external.filter_map(|(target, _)| target.address()));
    leftovers
}

fn cap(pass: &mut Pass<'_>, diff: &mut TargetDiff, health: &Health) {
    let settings = pass.settings();
    let Some(most) = settings.max_targets_per_target_group else { return };
    diff.cap(most, health);
    if diff.left_out.is_empty() {
        return;
    }
    let message = format!("the target group is at its cap of {most} targets, without {}", some_of(&diff.left_out));
    let fix = "raise --max-targets-per-target-group";
    pass.report.diagnostics.push(pass.binding.fault(Code::TargetSkipped, "", message, fix));
    if health.draining + diff.remove.len() > 0 {
        pass.report.again_in(settings.targetgroupbinding_requeue_duration);
    }
}

fn report_drift(pass: &mut Pass<'_>, lost: &[TargetId], change: &TargetChange) {
    if !lost.is_empty() {
        let message = format!("somebody deregistered {}; registering again", some_of(lost));
        let fix = "change the Service, not the target group";
        pass.report.notices.push(pass.binding.fault(Code::DriftRepaired, "", message, fix));
    }
    let is_foreign = |target: &&TargetId| change.before.get(target).is_some_and(|origin| origin.foreign);
    let foreign: Vec<_> = change.diff.remove.iter().filter(is_foreign).collect();
    if !foreign.is_empty() {
        let message = format!("somebody registered {}; deregistering", some_of(foreign));
        let fix = "make the binding multi-cluster if its target group is shared";
        pass.report.notices.push(pass.binding.fault(Code::ForeignRemoved, "", message, fix));
    }
}
