//! One pass over one binding, for the controller and for the commands alike.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use lbc_core::binding::{self, Binding, Endpoints, EndpointsError, FINALIZER, Registered, TargetGroupAccess};
use lbc_core::cache_gap;
use serde_json::json;

use super::checkpoint::Checkpoint;
use super::cleanup::{self, Fate, Restoration};
use super::context::Pass;
use super::effects::ObjectWrite;
use super::failure::BindingFailure;
use super::gates::{self, ReadinessGates};
use super::pod_grant::KnownPodGrant;
use super::read_pods::EARLY_POLL;
use super::rules::RuleClaim;
use super::target_change::TargetChange;
use super::target_group::BoundTargetGroup;
use super::targets::KnownTargets;
use super::{CONTROLLER, access, crd_deletion, external};
use crate::reconcile::readiness::TargetSummary;
use crate::runtime::METRICS;

/// How far the targets, or the rules, have got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Convergence {
    Blocked,
    /// The targets that can get traffic do, but something is left to do.
    Serving,
    Complete,
}

/// What is kept between the passes of a binding.
pub struct BindingState {
    uid: Box<str>,
    generation: i64,
    /// A hash of the fields that say which target group the rest is about.
    subject: u64,
    target_group: BoundTargetGroup,
    targets: KnownTargets,
    rules: RuleClaim,
    gates: ReadinessGates,
    pod_grant: KnownPodGrant,
    restoration: Restoration,
    is_cleaned_up: bool,
}

impl BindingState {
    pub fn new(binding: &Binding, now: Instant) -> Self {
        Self::with_targets(binding, KnownTargets::unknown(binding, now))
    }

    /// For a binding whose checkpoint says that these are its targets.
    pub fn trusting(binding: &Binding, endpoints: &Endpoints) -> Self {
        Self::with_targets(binding, KnownTargets::trusting(endpoints))
    }

    fn with_targets(binding: &Binding, targets: KnownTargets) -> Self {
        Self {
            uid: binding.meta.uid.clone(),
            generation: binding.meta.generation,
            subject: subject(binding),
            target_group: BoundTargetGroup::of(binding),
            targets,
            rules: RuleClaim::default(),
            gates: ReadinessGates::default(),
            pod_grant: KnownPodGrant::default(),
            restoration: Restoration::default(),
            is_cleaned_up: false,
        }
    }

    /// Keeps what still holds for the binding as it is now, and returns whether it was edited or replaced. What is known
    /// of a target group outlasts edits, and even the object.
    pub fn follow(&mut self, binding: &Binding, now: Instant) -> bool {
        let is_same_object = self.uid == binding.meta.uid;
        // Deletion counts as a generation.
        if is_same_object && self.generation + i64::from(binding.meta.is_deleting()) >= binding.meta.generation {
            return false;
        }
        if self.subject != subject(binding) || (self.is_cleaned_up && !is_same_object) {
            *self = Self::new(binding, now);
            return true;
        }
        self.uid = binding.meta.uid.clone();
        self.generation = binding.meta.generation;
        self.targets.read_next_time();
        self.rules = RuleClaim::default();
        self.restoration = Restoration::default();
        true
    }

    pub fn is_cleaned_up(&self) -> bool {
        self.is_cleaned_up
    }

    /// Empty until the target group's name has been looked up.
    pub fn target_group_arn(&self) -> &str {
        self.target_group.arn()
    }

    /// `None` when AWS has to be asked.
    pub fn registered(&self) -> Option<&Registered> {
        self.targets.registered()
    }

    pub fn suspect_drift(&mut self) {
        self.targets.suspect_drift();
    }

    /// The pass. What it finds is left in `pass.report`.
    pub async fn reconcile(&mut self, pass: &mut Pass<'_>) {
        let gap = cache_gap::of_binding(&pass.binding, &pass.cluster()).map(|gap| gap.on(&pass.binding.object));
        if let Some(reason) = gap {
            pass.report.diagnostics.push(reason);
            pass.report.is_held = true;
        } else if !pass.gone && !pass.binding.meta.is_deleting() {
            self.serve(pass).await;
        } else if !pass.is_early() {
            self.leave(pass).await;
        }
    }

    async fn serve(&mut self, pass: &mut Pass<'_>) {
        let converged = self.converge(pass).await;
        pass.report.note_failure(converged);
        let is_no_group = |failure: &BindingFailure| matches!(failure, BindingFailure::NoGroup);
        if !pass.report.failures.iter().any(is_no_group) {
            return;
        }
        if pass.context.hints.may_be_missing(self.target_group.arn()) {
            pass.report.failures.retain(|failure| !is_no_group(failure));
            pass.report.again_in(Duration::from_secs(1));
        }
        // A target group that is created again under its name has another ARN.
        self.target_group = BoundTargetGroup::of(&pass.binding);
    }

    async fn converge(&mut self, pass: &mut Pass<'_>) -> Result<(), BindingFailure> {
        if !pass.gone && !pass.binding.meta.has_finalizer(FINALIZER) {
            let _timer = METRICS.stage(CONTROLLER, "add_finalizers");
            let added = pass.context.effects.add_finalizer(&pass.binding.object).await;
            if !added.map_err(BindingFailure::AddFinalizer)? {
                return Ok(());
            }
        }
        let timer = METRICS.stage(CONTROLLER, "reconcile_targetgroupbinding");
        let Some(resolved) = resolve_endpoints(pass) else { return Ok(()) };
        let lacks_backend = matches!(resolved, Err(EndpointsError::NoBackend(_)));
        let mut endpoints = match resolved {
            Ok(endpoints) => endpoints,
            Err(EndpointsError::NoBackend(fault)) => {
                pass.report.diagnostics.push(fault);
                Endpoints::default()
            }
            Err(EndpointsError::Invalid(fault)) => {
                pass.report.diagnostics.push(fault);
                return Ok(());
            }
        };
        self.pod_grant.settle(pass, &mut self.target_group, &mut endpoints).await?;
        external::screen(pass, &mut endpoints, &self.targets).await?;
        let endpoints = Arc::new(endpoints);

        let mut checkpoint = Checkpoint::of(&pass.binding);
        let planned = self.plan(pass, &endpoints, &mut checkpoint).await;
        if let Err(BindingFailure::NoGroup) = planned {
            count_targets(&pass.binding, &endpoints, 0);
        }
        // While a port is missing, closed gates keep a rollout from replacing the last pods that are registered.
        let keeps_targets = matches!(&planned, Ok(Some(change)) if !change.diff.held.is_empty());
        if lacks_backend && !(keeps_targets && has_service(pass)) {
            gates::open_all(pass).await;
        }
        let Some(change) = planned? else { return Ok(()) };
        let changes_targets = change.diff.writes();
        let external = change.with_held(&endpoints).external_addresses().collect();
        if changes_targets || !checkpoint.lists(&external) {
            let foreign = change.foreign_list().filter(|_| !pass.binding.looks_generated());
            checkpoint.blank(pass, foreign, external).await;
        }
        // Neither a slice nor the sweep will lead to another look at the target group.
        if changes_targets && lacks_backend {
            self.targets.read_next_time();
            pass.report.again_in(Duration::from_secs(1));
        }
        external::follow_shared(pass, &endpoints, &mut self.targets);
        let convergence = self.apply(pass, change, &endpoints).await;
        timer.observe_duration();

        let _timer = METRICS.stage(CONTROLLER, "update_status");
        if pass.gone || convergence == Convergence::Blocked {
            return Ok(());
        }
        let is_edited = !pass.binding.is_observed();
        if is_edited {
            let status = json!({"observedGeneration": pass.binding.meta.generation});
            pass.write(ObjectWrite::PatchStatus(status)).await.map_err(BindingFailure::Status)?;
        }
        if convergence == Convergence::Complete {
            checkpoint.update(pass, &endpoints).await?;
        }
        pass.report.has_succeeded = (changes_targets || is_edited) && pass.report.failures.is_empty();
        Ok(())
    }

    /// `None` for a binding that has to leave its target group to others.
    async fn plan(
        &mut self,
        pass: &mut Pass<'_>,
        endpoints: &Endpoints,
        checkpoint: &mut Checkpoint,
    ) -> Result<Option<TargetChange>, BindingFailure> {
        let rivals = access::rivals(pass);
        let access = access::decide(pass, &mut self.target_group, &self.targets, &rivals).await?;
        pass.report.diagnostics.extend(access.diagnostic().cloned());
        access::state_grant(pass, &access).await?;
        if access.acts() {
            return self.targets.plan(pass, &mut self.target_group, endpoints).await.map(Some);
        }
        let remembered = self.targets.forget();
        gates::open_all(pass).await;
        if matches!(access, TargetGroupAccess::Barred(_))
            && !pass.is_early()
            && access::must_withdraw(pass, &rivals).await?
        {
            checkpoint.blank(pass, None, BTreeSet::new()).await;
            cleanup::remove_targets(pass, &mut self.target_group, &remembered).await?;
        }
        Ok(None)
    }

    /// Leaving targets wait for nothing; arriving ones wait for their rules, but not for the rules to succeed.
    async fn apply(
        &mut self,
        pass: &mut Pass<'_>,
        mut change: TargetChange,
        endpoints: &Arc<Endpoints>,
    ) -> Convergence {
        change.confirm_unused(pass, &self.target_group).await;
        self.targets.deregister(pass, &self.target_group, &mut change).await;
        let needs = self.rules.grant(pass, &change.with_held(endpoints)).await;
        self.targets.register(pass, &self.target_group, &mut change, endpoints).await;
        count_targets(&pass.binding, endpoints, change.registered());
        // An open gate lets a rollout stop old pods, whose targets an early pass may have to keep.
        if !pass.is_early() {
            self.gates.update(pass, &change, endpoints).await;
        }
        let of_rules = self.rules.settle(pass, needs, change.old_targets_remain()).await;
        let summary = change.take_summary(endpoints.clone());
        let convergence = self.targets.remember(pass, change, endpoints).await.min(of_rules);
        pass.report.targets = Some(TargetSummary { is_blocked: convergence == Convergence::Blocked, ..summary });
        convergence
    }

    /// For a binding that is being deleted, or is gone.
    async fn leave(&mut self, pass: &mut Pass<'_>) {
        let is_released = !pass.binding.meta.has_finalizer(FINALIZER) && !pass.binding.may_come_back();
        if is_released || self.is_cleaned_up {
            return gates::open_all(pass).await;
        }
        match cleanup::fate(pass, &mut self.target_group, &self.restoration).await {
            Ok(Fate::Stays) => {
                crd_deletion::keep(pass).await;
                return self.serve(pass).await;
            }
            Ok(Fate::ComesBack) => {
                self.restoration.await_successor(pass).await;
                return self.serve(pass).await;
            }
            Ok(Fate::Ends) => self.is_cleaned_up = cleanup::clean_up(pass, &mut self.target_group, &self.targets).await,
            Err(failure) => pass.report.failures.push(failure),
        }
        cleanup::state_blocker(pass).await;
    }
}

fn subject(binding: &Binding) -> u64 {
    let spec = &binding.spec;
    let mut hasher = DefaultHasher::new();
    [&spec.target_group_arn, &spec.target_group_name, &spec.iam_role_arn_to_assume].hash(&mut hasher);
    spec.multi_cluster_target_group.hash(&mut hasher);
    hasher.finish()
}

/// `None` in an early pass whose pods cannot tell.
fn resolve_endpoints(pass: &mut Pass<'_>) -> Option<Result<Endpoints, EndpointsError>> {
    let context = pass.context;
    let cluster = pass.cluster();
    let binding = &pass.binding;
    let key = binding.key();
    let arn = &binding.spec.target_group_arn;
    let mut resolved = match (binding.excess(), &pass.read_pods) {
        (Some(excess), _) => Err(EndpointsError::Invalid(excess)),
        (None, Some(pods)) => pods.resolve(binding, &cluster, pass.settings())?,
        (None, None) => Endpoints::resolve(binding, &cluster, pass.settings()),
    };
    if pass.is_early() && resolved.as_ref().is_ok_and(|endpoints| !endpoints.undecided.is_empty()) {
        pass.report.again_in(EARLY_POLL);
    }
    // Noted while the caches stand still, so that no change of these pods and addresses is missed.
    let undecided = resolved.as_mut().map(|endpoints| std::mem::take(&mut endpoints.undecided));
    context.pod_watches.replace(&key, undecided.unwrap_or_default());
    let listed = resolved.as_mut().map(|endpoints| std::mem::take(&mut endpoints.listed_external));
    context.address_watches.replace(&key, listed.unwrap_or_default());
    if binding.stack().is_some() && !pass.gone {
        context.hints.bind(arn, &key);
        METRICS.target_group_info(&key.namespace, &binding.spec.service_ref.name, arn, true);
    }
    let Ok(mut endpoints) = resolved else { return Some(resolved) };
    let diagnostics = &mut pass.report.diagnostics;
    diagnostics.append(&mut endpoints.warnings);
    if let Some(zones) = context.hints.zones(arn) {
        diagnostics.extend(binding::outside_zones(binding, &endpoints, &zones));
    }
    METRICS.quic_targets_without_id(&key.namespace, &key.name, endpoints.without_server_id.len());
    Some(Ok(endpoints))
}

fn has_service(pass: &Pass<'_>) -> bool {
    let Binding { meta, spec, .. } = &pass.binding;
    pass.cluster().services.get(&meta.namespace, &spec.service_ref.name).is_some()
}

fn count_targets(binding: &Binding, endpoints: &Endpoints, registered: usize) {
    METRICS.binding_targets(&binding.meta.namespace, &binding.meta.name, endpoints.targets.len(), registered);
}
