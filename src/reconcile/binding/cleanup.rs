//! The part of a pass for a binding that is being deleted, or is gone.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use lbc_aws::ErrorKind;
use lbc_core::annotations::own;
use lbc_core::binding::{Endpoints, FINALIZER, Registered, TargetGroupAccess, TargetId, checkpoint};
use lbc_core::diagnostic::Code;
use lbc_core::frontend;
use lbc_core::model::{Destination, Membership};
use serde_json::json;

use super::context::Pass;
use super::effects::ObjectWrite;
use super::failure::BindingFailure;
use super::target_group::{BoundTargetGroup, find_group};
use super::target_list::TargetList;
use super::targets::KnownTargets;
use super::{CONTROLLER, access, crd_deletion, gates, rules};
use crate::deploy::READ_LAG;
use crate::runtime::METRICS;

const LONGEST_POLL: Duration = Duration::from_secs(60);

/// What becomes of a binding that has been deleted.
pub enum Fate {
    /// It keeps its finalizer, and goes on working.
    Stays,
    /// The object goes, and is created again. Nothing changes in AWS.
    ComesBack,
    Ends,
}

pub async fn fate(
    pass: &Pass<'_>,
    target_group: &mut BoundTargetGroup,
    restoration: &Restoration,
) -> Result<Fate, BindingFailure> {
    let is_generated = pass.binding.looks_generated();
    if is_generated && !is_still_needed(pass, target_group).await? {
        return Ok(Fate::Ends);
    }
    Ok(match (crd_deletion::is_the_cause(pass).await?, pass.binding.asks_to_be_recreated()) {
        (true, None) => Fate::Stays,
        (true, Some(true)) => Fate::ComesBack,
        _ if is_generated || restoration.waiting_since.is_some() => Fate::ComesBack,
        _ => Fate::Ends,
    })
}

/// Whether this is a generated binding whose target group a load balancer still uses.
async fn is_still_needed(pass: &Pass<'_>, target_group: &mut BoundTargetGroup) -> Result<bool, BindingFailure> {
    if pass.binding.retains_targets() || membership(pass).is_none_or(|membership| is_torn_down(&membership)) {
        return Ok(false);
    }
    // A stack deletes a binding only after the last rule that leads to its target group.
    let context = pass.context;
    if !context.effects.is_in_use(&context.inputs.aws, &pass.binding).await.map_err(BindingFailure::Targets)? {
        return Ok(false);
    }
    target_group.read_provenance(pass).await?;
    Ok(target_group.provenance().is_some_and(|provenance| provenance.generated(&pass.binding)))
}

/// Of the stack that generated the binding.
fn membership(pass: &Pass<'_>) -> Option<Membership> {
    let stack = pass.binding.stack().filter(|_| pass.binding.looks_generated())?;
    Some(frontend::membership(&stack, &pass.cluster(), pass.settings()))
}

fn is_torn_down(membership: &Membership) -> bool {
    let any_moves =
        membership.departures.iter().any(|departure| matches!(departure.destination, Destination::Stack(_)));
    membership.members.is_empty() && !frontend::is_left_alone(membership) && !any_moves
}

/// A binding that is deleted while it is still needed. The object may go, but its targets and rules stay,
/// and follow the pods, until there is a binding again.
#[derive(Default)]
pub struct Restoration {
    waiting_since: Option<Instant>,
}

impl Restoration {
    /// Lets the object go, and leaves `pass` as one that serves the binding from memory.
    pub async fn await_successor(&mut self, pass: &mut Pass<'_>) {
        if !pass.gone && pass.binding.meta.has_finalizer(FINALIZER) {
            tracing::info!(binding = %pass.binding.key(), "deleted while in use; its targets and rules stay");
            let removed = pass.write(ObjectWrite::RemoveFinalizer).await;
            pass.report.note_failure(removed.map_err(BindingFailure::RemoveFinalizer));
        }
        let now = pass.now();
        let waited = now - *self.waiting_since.get_or_insert(now);
        // A stack makes its own again at once, except for a member that is held.
        if pass.gone && waited > READ_LAG && membership(pass).is_none_or(|stack| !stack.members.is_empty()) {
            restore(pass).await;
        }
        pass.report.again_in(lbc_core::binding::gates::poll_interval(waited, LONGEST_POLL));
        pass.gone = true;
        pass.binding.meta.deleted = None;
    }
}

async fn restore(pass: &mut Pass<'_>) {
    let binding = &pass.binding;
    let (api_version, kind, _) = binding.object.kind.api();
    let mut annotations = binding.meta.annotations.to_map();
    annotations.remove(own::RECREATE.name());
    let metadata = json!({
        "name": binding.object.name,
        "labels": binding.meta.labels.to_map(),
        "annotations": annotations,
        "finalizers": [FINALIZER],
    });
    let manifest = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": binding.spec});
    let created = pass.write(ObjectWrite::Create(manifest)).await;
    if let Some(error) = created.err().filter(|error| !error.is_conflict()) {
        let message = format!(
            "it was deleted while its target group is in use, and cannot be made again: {error}; the targets stay, \
             and follow the pods until the controller restarts"
        );
        let fix = "install the TargetGroupBinding CRD again";
        pass.report.diagnostics.push(binding.fault(Code::TargetsKept, "", message, fix));
    }
}

/// Gives up the binding's gates, targets, rules and finalizer. Returns whether that is complete.
pub async fn clean_up(pass: &mut Pass<'_>, target_group: &mut BoundTargetGroup, targets: &KnownTargets) -> bool {
    let _timer = METRICS.stage(CONTROLLER, "cleanup");
    gates::open_all(pass).await;
    if let Err(failure) = give_up_targets(pass, target_group, targets).await {
        pass.report.failures.push(failure);
        return false;
    }
    if !rules::release(pass).await || !pass.report.failures.is_empty() {
        return false;
    }
    let removed = pass.write(ObjectWrite::RemoveFinalizer).await;
    pass.report.note_failure(removed.map_err(BindingFailure::RemoveFinalizer));
    pass.report.failures.is_empty()
}

/// Empties the target group, unless its targets are another binding's to keep or to replace.
async fn give_up_targets(
    pass: &Pass<'_>,
    target_group: &mut BoundTargetGroup,
    targets: &KnownTargets,
) -> Result<(), BindingFailure> {
    let binding = &pass.binding;
    let rivals = access::rivals(pass);
    let access = match access::decide(pass, target_group, targets, &rivals).await {
        Err(failure) if failure.means_no_group() => TargetGroupAccess::Acts,
        access => access?,
    };
    let has_successor = rivals.iter().any(|rival| rival.meta.namespace == binding.meta.namespace);
    let removes = match access {
        _ if binding.retains_targets() => false,
        TargetGroupAccess::Outranked(_) => false,
        TargetGroupAccess::Barred(_) => access::has_targets_to_withdraw(binding),
        _ => binding.spec.multi_cluster_target_group || !has_successor,
    };
    if removes {
        let remembered = targets.registered().cloned().unwrap_or_default();
        return remove_targets(pass, target_group, &remembered).await;
    }
    match TargetList::read(pass).await? {
        Some(list) => list.delete(pass).await,
        None => Ok(()),
    }
}

/// Deregisters the binding's own targets, and deletes its list of them.
pub async fn remove_targets(
    pass: &Pass<'_>,
    target_group: &mut BoundTargetGroup,
    remembered: &Registered,
) -> Result<(), BindingFailure> {
    let list = TargetList::read(pass).await?;
    match deregister_own(pass, target_group, remembered, list.as_ref()).await {
        Ok(()) => {}
        Err(failure) if failure.means_no_group() => {}
        // A policy that goes by tags denies calls on a target group that is gone, since that has no tags.
        Err(BindingFailure::Targets(error)) if error.is(ErrorKind::Denied) => {
            if !matches!(find_group(&pass.account, &pass.binding.spec).await, Ok(None)) {
                return Err(BindingFailure::Targets(error));
            }
        }
        Err(failure) => return Err(failure),
    }
    match list {
        Some(list) => list.delete(pass).await,
        None => Ok(()),
    }
}

async fn deregister_own(
    pass: &Pass<'_>,
    target_group: &mut BoundTargetGroup,
    remembered: &Registered,
    list: Option<&TargetList>,
) -> Result<(), BindingFailure> {
    let wanted_by_rivals = wanted_by_rivals(pass);
    target_group.find(pass).await?;
    let live = target_group.health(pass).await?.targets;
    let is_ours = |target: &TargetId| match remembered.get(target) {
        _ if wanted_by_rivals.contains(target) => false,
        // A pod of this namespace, as after another binding's deletion, would be left behind for good.
        Some(origin) => !origin.foreign || origin.pod.is_some(),
        None => list.is_none_or(|list| list.lists(target)) && !checkpoint::is_foreign(&pass.binding, target),
    };
    let seen = live.iter().filter(|(target, _)| is_ours(target)).map(|(_, health)| health.target.clone());
    // The reading may not show the last registrations yet.
    let unseen = remembered.keys().filter(|target| !live.contains_key(target) && is_ours(target));
    let targets = seen.chain(unseen.map(|target| target.in_zone(None))).collect();
    target_group.deregister(pass, targets).await
}

fn wanted_by_rivals(pass: &Pass<'_>) -> BTreeSet<TargetId> {
    let rivals = access::rivals(pass);
    let cluster = pass.cluster();
    let resolved = rivals.iter().filter_map(|rival| Endpoints::resolve(rival, &cluster, pass.settings()).ok());
    resolved.flat_map(|endpoints| endpoints.targets.into_keys()).collect()
}

/// Says in the status what keeps the binding from going, if anything does.
pub async fn state_blocker(pass: &mut Pass<'_>) {
    let Some(failure) = pass.report.failures.first().filter(|_| !pass.gone) else { return };
    let message = failure.diagnostic(&pass.binding).message;
    if pass.binding.status.conditions.iter().any(|condition| condition.message == message) {
        return;
    }
    if let Err(failure) = pass.set_condition("Ready", false, Code::CleanupFailed.reason(), &message).await {
        tracing::warn!(binding = %pass.binding.key(), ?failure, "could not write the status");
    }
}
