//! The part of a pass that changes targets. It reads the target group only when memory cannot answer.

use std::collections::BTreeSet;
use std::time::Instant;

use super::group::Group;
use super::ledger::Ledger;
use super::pass::{Pass, Progress};
use super::report::Failure;
use super::{Registered, as_registered};
use crate::binding::{Endpoints, Health, TargetDiff, TargetId, gates, some_of, still_serves};
use crate::diagnostic::Code;
use crate::runtime::lock;

pub struct TargetChange {
    pub diff: TargetDiff,
    /// The reading that the diff rests on, if this pass made one.
    pub health: Option<Health>,
    /// The targets that this pass has registered.
    pub added: BTreeSet<TargetId>,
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
        self.removal_failed || !self.diff.held.is_empty()
    }
}

impl Pass<'_> {
    pub(super) async fn plan_targets(&mut self, endpoints: &Endpoints) -> Result<TargetChange, Failure> {
        let (shared, wanted) = (self.shared, &endpoints.targets);
        let group = Group::new(shared, &self.binding, &self.memory.arn);
        let suspect = lock(&shared.suspects).remove(&self.binding.key());
        let created = lock(&shared.created).remove(&self.memory.arn).map(|_| Registered::new());
        let known = self.memory.registered.take().or(created);
        let (is_known, before) = (known.is_some(), known.unwrap_or_default());
        let diff = TargetDiff::new(wanted, &before);
        let mut change = TargetChange {
            diff,
            before,
            group,
            health: None,
            ledger: None,
            added: BTreeSet::new(),
            removal_failed: false,
        };

        let read = !is_known || suspect || self.needs_reading(&change, endpoints).await;
        if read || change.diff.writes() {
            change.group.find(&self.binding).await?;
            self.memory.arn.clone_from(&change.group.arn);
            change.ledger = Ledger::read(&shared.context.objects, &self.binding).await?;
        }
        if !read {
            self.memory.holding_since = None;
            return Ok(change);
        }

        let health = change.group.health().await?;
        let ours =
            |target: &&TargetId| wanted.contains_key(target) || change.ledger.as_ref().is_none_or(|l| l.lists(target));
        let pod = |target: &TargetId| change.before.get(target).cloned().flatten();
        let live: Registered = health.targets.keys().filter(ours).map(|target| (target.clone(), pod(target))).collect();
        let remembered = std::mem::replace(&mut change.diff, TargetDiff::new(wanted, &live));
        if is_known {
            if suspect {
                self.report_drift(&change);
            }
            change.diff.include(remembered);
        }
        change.before = live;
        self.hold(&mut change, endpoints, &health);
        self.cap(&mut change.diff, &health);
        change.health = Some(health);
        Ok(change)
    }

    async fn needs_reading(&self, change: &TargetChange, endpoints: &Endpoints) -> bool {
        let TargetDiff { add, remove, .. } = &change.diff;
        gates::waiting(&self.binding, endpoints).any(|target| !add.contains(target))
            || (!add.is_empty() && self.shared.context.settings.max_targets_per_target_group.is_some())
            || !self.still_serving(change).is_empty()
            // A target outside the VPC is deregistered with the zone that it was registered with.
            || !self.outside_vpc(remove).await.is_ok_and(|outside| outside.is_empty())
    }

    fn still_serving(&self, change: &TargetChange) -> BTreeSet<TargetId> {
        let cluster = self.shared.context.caches.read();
        let pod = |target| change.before.get(target).and_then(Option::as_ref);
        change.diff.remove.iter().filter(|old| still_serves(&self.binding, &cluster, old, pod(old))).cloned().collect()
    }

    /// Whether the Service selects a ready pod, in which case its empty slices are only half way through an update.
    fn expects_endpoints(&self) -> bool {
        let (cluster, namespace) = (self.shared.context.caches.read(), &self.binding.meta.namespace);
        let Some(service) = cluster.services.get(namespace, &self.binding.spec.service_ref.name) else { return false };
        let selector = &service.spec.selector;
        let mut ready = cluster.pods.in_namespace(namespace).filter(|pod| pod.ready && !pod.meta.is_deleting());
        self.binding.spec.target_type == Some(lbc_aws::TargetType::Ip)
            && !selector.is_empty()
            && ready.any(|pod| pod.meta.labels.includes(selector))
    }

    fn hold(&mut self, change: &mut TargetChange, endpoints: &Endpoints, health: &Health) {
        let serving = self.still_serving(change);
        if !serving.is_empty() && (!endpoints.targets.is_empty() || self.expects_endpoints()) {
            change.diff.hold(&serving, &endpoints.targets, health);
        }
        let (settings, held) = (&self.shared.context.settings, &mut change.diff.held);
        if held.is_empty() {
            self.memory.holding_since = None;
            return;
        }
        let waited = self.memory.holding_since.get_or_insert_with(Instant::now).elapsed();
        if waited < settings.handover_timeout {
            return self.again_in(gates::poll_interval(waited, settings.targetgroupbinding_requeue_duration));
        }
        let limit = settings.handover_timeout;
        let message = format!("the new targets were not healthy after {limit:?}; deregistering {}", some_of(&*held));
        let fix = "check the new pods against the target group's health check";
        self.publish(&self.binding.fault(Code::HandoverTimedOut, "", message, fix), true);
        change.diff.remove.append(held);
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

    fn report_drift(&self, change: &TargetChange) {
        let lost: Vec<_> = change.diff.add.iter().filter(|target| change.before.contains_key(target)).collect();
        if !lost.is_empty() {
            let message = format!("somebody deregistered {}; registering again", some_of(lost));
            self.publish(
                &self.binding.fault(Code::DriftRepaired, "", message, "change the Service, not the target group"),
                true,
            );
        }
        let foreign: Vec<_> = change.diff.remove.iter().filter(|target| !change.before.contains_key(target)).collect();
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
        if let Err(failure) = change.group.deregister(leaving.collect()).await {
            change.removal_failed = true;
            self.failures.push(failure);
        }
    }

    pub(super) async fn register(&mut self, change: &mut TargetChange, endpoints: &Endpoints) {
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
        let targets = change.diff.add.iter().map(|target| target.in_zone(outside.contains(target).then_some("all")));
        // Zones have other names in another account.
        let own_account = self.binding.spec.iam_role_arn_to_assume.is_empty();
        let zone = |target: &TargetId| Some(endpoints.targets.get(target)?.zone().filter(|_| own_account)?.to_owned());
        let refused = change.group.register(targets.collect(), &zone, &mut change.added).await?;
        if !refused.is_empty() && change.diff.add.iter().any(|target| target.address().is_some()) {
            self.shared.vpcs.forget();
        }
        self.failures.extend(refused);
        Ok(())
    }

    pub(super) async fn remember_targets(&mut self, mut change: TargetChange, endpoints: &Endpoints) -> Progress {
        let TargetDiff { add, remove, held, left_out } = &change.diff;
        let mut registered = as_registered(endpoints);
        registered.retain(|target, _| !left_out.contains(target));
        let stays = |target: &TargetId| held.contains(target) || (change.removal_failed && remove.contains(target));
        let old = change.before.iter().filter(|(target, _)| stays(target));
        registered.extend(old.map(|(target, pod)| (target.clone(), pod.clone())));
        let mut certain = !change.removal_failed && change.added.len() == add.len();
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
