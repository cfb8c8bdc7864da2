//! The bindings' passes with effects that only record: writes succeed, new targets turn healthy, and waits pass.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::future::{BoxFuture, ready};
use futures::{FutureExt, StreamExt};
use lbc_aws::{Aws, Error, Permission, Target, TargetHealth, TargetState};
use lbc_core::binding::{Binding, BindingKey, Health, TargetId};
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Diagnostic, ObjectRef};
use lbc_core::plan::DryRun;

use super::context::{BindingContext, Pass};
use super::effects::{self, AwsWrite, BindingEffects, ObjectWrite};
use super::failure::BindingFailure;
use super::pass::BindingState;
use super::rules::RulesError;
use super::target_list;
use crate::deploy::READ_LAG;
use crate::reconcile::{Inputs, PREVIEWS_AT_ONCE};
use crate::runtime::{ApiError, Requeue, lock};

/// Each round lets every wait end that has begun. The longest chain is a lagging read, a stall up to its timeout, the
/// draining of the old targets, and their rules; a binding that still waits after that waits for somebody else.
const ROUNDS: usize = 6;
/// No pass has anything better to do than to wait for EC2.
const EC2_PATIENCE: Duration = Duration::from_secs(3600);

/// What a set gains and loses in the end.
pub struct NetChange<T> {
    pub added: BTreeSet<T>,
    pub removed: BTreeSet<T>,
}

impl<T> Default for NetChange<T> {
    fn default() -> Self {
        Self { added: BTreeSet::new(), removed: BTreeSet::new() }
    }
}

impl<T: Ord> NetChange<T> {
    fn add(&mut self, item: T) {
        if !self.removed.remove(&item) {
            self.added.insert(item);
        }
    }

    fn remove(&mut self, item: T) {
        if !self.added.remove(&item) {
            self.removed.insert(item);
        }
    }
}

/// What the controller would do for bindings, from now until nothing is left to wait for.
#[derive(Default)]
pub struct BindingPreviews {
    pub bindings: BTreeMap<BindingKey, BindingPreview>,
    /// By the ARN of the target group.
    pub targets: BTreeMap<String, NetChange<TargetId>>,
    /// By the id of the security group.
    pub rules: BTreeMap<String, NetChange<Permission>>,
    /// The target groups that were read, by ARN, as they are now.
    pub health: HashMap<String, Health>,
}

pub struct BindingPreview {
    pub binding: Binding,
    pub diagnostics: Vec<Diagnostic>,
    /// The external addresses that it leaves out, since they may be those of unseen pods.
    pub unproven: BTreeSet<IpAddr>,
    pub missing_target_group: Option<Diagnostic>,
    /// As diagnostics on the binding.
    pub failed_reads: Vec<Diagnostic>,
}

/// Runs the passes of these bindings of `inputs.cluster`. Stacks may have changed that since it was `before`: a generated
/// binding that is being deleted only now has been given up by its stack. `zones` are those of each target group's load
/// balancer.
pub async fn preview(
    inputs: Inputs,
    before: &Cluster,
    keys: Vec<BindingKey>,
    zones: impl Iterator<Item = (&String, &[String])>,
) -> Result<BindingPreviews, RulesError> {
    let bindings: Vec<_> = keys.iter().filter_map(|key| Binding::find(&inputs.cluster.read(), key)).collect();
    if bindings.is_empty() {
        return Ok(BindingPreviews::default());
    }
    let was_kept = |key: &BindingKey| Binding::find(before, key).is_none_or(|binding| !binding.meta.is_deleting());
    let given_up = bindings.iter().filter(|binding| binding.meta.is_deleting()).map(Binding::key).filter(was_kept);
    let recorder = Arc::new(BindingRecorder::new(&inputs.kube, given_up.collect()));
    let context = BindingContext::new(inputs, recorder.clone(), EC2_PATIENCE);
    for (arn, zones) in zones {
        context.hints.set_zones(arn, zones);
    }
    for arn in bindings.iter().map(|binding| &binding.spec.target_group_arn).filter(|arn| DryRun::made_up(arn)) {
        context.hints.note_created(arn);
    }
    context.rules.inherit(before);
    for key in BindingKey::unreadable(before) {
        context.rules.protect_unreadable(&key).await.map_err(RulesError::Unlisted)?;
    }
    context.rules.refresh(&context.inputs.aws).await?;

    let settings = &context.inputs.settings;
    let longest_wait = READ_LAG + settings.handover_delay + settings.handover_timeout.unwrap_or_default();
    let mut runs: Vec<_> = bindings.into_iter().map(|binding| PreviewedBinding::new(binding, recorder.now())).collect();
    for _ in 0..ROUNDS {
        let due = futures::stream::iter(runs.iter_mut().filter(|run| run.is_due));
        due.for_each_concurrent(PREVIEWS_AT_ONCE, |run| run.pass(&context)).await;
        recorder.let_pass(longest_wait);
    }
    context.rules.repair().await?;

    let record = std::mem::take(&mut *lock(&recorder.record));
    Ok(BindingPreviews {
        bindings: runs.into_iter().map(|run| (run.preview.binding.key(), run.preview)).collect(),
        targets: record.targets,
        rules: record.rules,
        health: record.health,
    })
}

struct PreviewedBinding {
    state: BindingState,
    is_due: bool,
    preview: BindingPreview,
}

impl PreviewedBinding {
    fn new(binding: Binding, now: Instant) -> Self {
        let state = BindingState::new(&binding, now);
        let preview = BindingPreview {
            binding,
            diagnostics: Vec::new(),
            unproven: BTreeSet::new(),
            missing_target_group: None,
            failed_reads: Vec::new(),
        };
        Self { state, is_due: true, preview }
    }

    async fn pass(&mut self, context: &BindingContext) {
        let preview = &mut self.preview;
        let mut pass = Pass::new(context, preview.binding.clone(), false);
        self.state.reconcile(&mut pass).await;
        self.is_due = matches!(pass.report.requeue(), Requeue::After(_));
        preview.unproven = pass.unproven;
        for diagnostic in pass.report.diagnostics {
            if !preview.diagnostics.contains(&diagnostic) {
                preview.diagnostics.push(diagnostic);
            }
        }
        // No write fails here.
        for failure in pass.report.failures {
            match failure {
                BindingFailure::NoGroup => preview.missing_target_group = Some(failure.diagnostic(&preview.binding)),
                failure => preview.failed_reads.push(failure.read_diagnostic(&preview.binding)),
            }
        }
    }
}

struct BindingRecorder {
    kube: kube::Client,
    started: Instant,
    /// The bindings whose target groups their stacks take out of use.
    given_up: BTreeSet<BindingKey>,
    record: Mutex<BindingRecord>,
}

#[derive(Default)]
struct BindingRecord {
    elapsed: Duration,
    targets: BTreeMap<String, NetChange<TargetId>>,
    rules: BTreeMap<String, NetChange<Permission>>,
    health: HashMap<String, Health>,
    target_lists: BTreeMap<ObjectRef, Option<BTreeSet<String>>>,
}

impl BindingRecorder {
    fn new(kube: &kube::Client, given_up: BTreeSet<BindingKey>) -> Self {
        Self { kube: kube.clone(), started: Instant::now(), given_up, record: Mutex::default() }
    }

    fn let_pass(&self, time: Duration) {
        lock(&self.record).elapsed += time;
    }

    async fn health(&self, account: &Aws, arn: &str) -> Result<Health, Error> {
        let is_read = lock(&self.record).health.contains_key(arn);
        if !is_read && !DryRun::made_up(arn) {
            let health = Health::new(account.target_health(arn).await?);
            lock(&self.record).health.insert(arn.into(), health);
        }
        Ok(lock(&self.record).expected_health(arn))
    }

    async fn target_list(&self, list: &ObjectRef) -> Result<Option<BTreeSet<String>>, ApiError> {
        let known = lock(&self.record).target_lists.get(list).cloned();
        if let Some(targets) = known {
            return Ok(targets);
        }
        let targets = target_list::read(&self.kube, list).await?;
        lock(&self.record).target_lists.insert(list.clone(), targets.clone());
        Ok(targets)
    }
}

impl BindingRecord {
    /// The target group as the writes and the time so far would leave it.
    fn expected_health(&self, arn: &str) -> Health {
        let mut health = self.health.get(arn).cloned().unwrap_or_default();
        if let Some(writes) = self.targets.get(arn) {
            health.targets.retain(|target, _| !writes.removed.contains(target));
            for id in &writes.added {
                let target = id.in_zone(None);
                let entry = TargetHealth { target, state: TargetState::Initial, reason: None, description: None };
                health.targets.insert(id.clone(), entry);
            }
        }
        if !self.elapsed.is_zero() {
            health.draining = 0;
            for entry in health.targets.values_mut().filter(|entry| entry.state == TargetState::Initial) {
                entry.state = TargetState::Healthy;
            }
        }
        health
    }

    fn note(&mut self, write: AwsWrite<'_>) {
        let ids = |targets: &[Target]| Vec::from_iter(targets.iter().map(TargetId::from));
        match write {
            AwsWrite::Register { target_group, targets } => {
                let writes = self.targets.entry(target_group.into()).or_default();
                ids(targets).into_iter().for_each(|target| writes.add(target));
            }
            AwsWrite::Deregister { target_group, targets } => {
                let writes = self.targets.entry(target_group.into()).or_default();
                ids(targets).into_iter().for_each(|target| writes.remove(target));
            }
            AwsWrite::Authorize { security_group, rules } => {
                let writes = self.rules.entry(security_group.into()).or_default();
                rules.iter().for_each(|rule| writes.add(rule.permission.clone()));
            }
            AwsWrite::Revoke { security_group, permissions } => {
                let writes = self.rules.entry(security_group.into()).or_default();
                permissions.iter().for_each(|permission| writes.remove(permission.clone()));
            }
        }
    }
}

impl BindingEffects for BindingRecorder {
    fn now(&self) -> Instant {
        self.started + lock(&self.record).elapsed
    }

    fn write_aws<'a>(&'a self, _: &'a Aws, write: AwsWrite<'a>) -> BoxFuture<'a, Result<(), Error>> {
        lock(&self.record).note(write);
        ready(Ok(())).boxed()
    }

    fn write_object<'a>(
        &'a self,
        object: &'a ObjectRef,
        write: ObjectWrite<'a>,
    ) -> BoxFuture<'a, Result<(), ApiError>> {
        // No later pass of a preview reads what the other writes change.
        let stored = match write {
            ObjectWrite::StoreTargetList { targets, .. } => Some(targets.clone()),
            ObjectWrite::DeleteTargetList => None,
            _ => return ready(Ok(())).boxed(),
        };
        lock(&self.record).target_lists.insert(object.clone(), stored);
        ready(Ok(())).boxed()
    }

    fn add_finalizer<'a>(&'a self, _: &'a ObjectRef) -> BoxFuture<'a, Result<bool, ApiError>> {
        ready(Ok(true)).boxed()
    }

    fn read_health<'a>(&'a self, account: &'a Aws, target_group: &'a str) -> BoxFuture<'a, Result<Health, Error>> {
        self.health(account, target_group).boxed()
    }

    fn read_target_list<'a>(
        &'a self,
        list: &'a ObjectRef,
    ) -> BoxFuture<'a, Result<Option<BTreeSet<String>>, ApiError>> {
        self.target_list(list).boxed()
    }

    fn is_in_use<'a>(&'a self, aws: &'a Aws, binding: &'a Binding) -> BoxFuture<'a, Result<bool, Error>> {
        if self.given_up.contains(&binding.key()) {
            return ready(Ok(false)).boxed();
        }
        effects::is_in_use(aws, binding).boxed()
    }
}
