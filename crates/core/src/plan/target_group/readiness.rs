//! Whether a target group can take the traffic of others, and the waits for that.

use std::time::Duration;

use lbc_aws_types::{Actions, TargetHealth, TargetState};

use crate::diagnostic::{Code, NO_FIX, ObjectRef};
use crate::model::Targets;
use crate::plan::Read;
use crate::plan::describe::group_name;
use crate::plan::draft::Draft;
use crate::plan::round::Round;

/// New pods need a moment to start, so a wait is not worth a warning before the handover delay, within these bounds.
const STALLED_AT_THE_EARLIEST: Duration = Duration::from_secs(3);
const STALLED_AT_THE_LATEST: Duration = Duration::from_secs(30);
/// AWS gives no bound for registering a target, and takes a few minutes at worst.
const REGISTRATION_IS_SLOW: Duration = Duration::from_secs(600);
/// After this, healthy targets count even though their binding has work left, or others are still being registered.
const PATIENCE_FOR_STRAGGLERS: Duration = Duration::from_secs(120);
/// Reads lag, so targets that AWS has begun to check may show as unused for this long.
const PATIENCE_AT_WEIGHT_ZERO: Duration = Duration::from_secs(10);

/// How well target groups serve, and so what their successors have to reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ServiceLevel {
    /// They have no targets.
    Nothing,
    /// All their targets fail their checks, in which case AWS sends traffic to all of them.
    FailingOpen,
    Healthy,
}

/// A change that cannot be made yet.
pub(crate) struct WaitingChange<'a> {
    pub key: String,
    pub owner: Option<&'a ObjectRef>,
    pub change: String,
    pub obstacle: String,
    pub fix: String,
    /// It ends by itself, so no timeout applies.
    pub is_up_to_aws: bool,
}

/// The best of the groups behind these actions. Health is read one group at a time, until one is healthy.
pub(crate) fn level_of<'g>(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    actions: impl IntoIterator<Item = &'g Actions>,
) -> ServiceLevel {
    let mut level = ServiceLevel::Nothing;
    for arn in actions.into_iter().flat_map(Actions::serving_target_groups) {
        let Some(states) = target_states(round, draft, arn) else { return ServiceLevel::Healthy };
        // Targets that are still being checked, or that a lagging read shows so, may well be healthy.
        if states.iter().any(|state| state.passes() || *state == TargetState::Initial) {
            return ServiceLevel::Healthy;
        }
        if !states.is_empty() {
            level = ServiceLevel::FailingOpen;
        }
    }
    level
}

pub(crate) fn has_a_healthy_target(round: &Round<'_>, draft: &mut Draft<'_>, arn: &String) -> bool {
    target_states(round, draft, arn).is_some_and(|states| states.into_iter().any(TargetState::passes))
}

fn target_states(round: &Round<'_>, draft: &mut Draft<'_>, arn: &String) -> Option<Vec<TargetState>> {
    let health = draft.known(round.observed.details.health.get(arn), || Read::Health(arn.clone()))?;
    Some(health.iter().map(|target| target.state).filter(|state| *state != TargetState::Draining).collect())
}

/// Whether its binding has had the chance to register its targets and to open their security groups.
pub(crate) fn is_filled(round: &Round<'_>, draft: &mut Draft<'_>, arn: &str) -> bool {
    let mut bound = round.stack.target_groups.iter().filter(|group| matches!(group.targets, Targets::Binding(_)));
    !bound.any(|group| round.pairs.target_groups.get(&*group.resource).is_some_and(|live| live.arn == arn))
        || round.binding_of(arn).is_some_and(|binding| binding.settled)
        || draft.waited(format!("fill {arn}")) >= PATIENCE_FOR_STRAGGLERS
}

/// Whether traffic may move to a target group. If not, its owner is told why. `is_checked` is false if AWS checks the
/// targets only once they have the traffic.
pub(crate) fn meets(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    arn: &String,
    level: ServiceLevel,
    is_checked: bool,
    owner: Option<&ObjectRef>,
) -> bool {
    let wait = |obstacle: &str, fix: &str, is_up_to_aws| WaitingChange {
        key: format!("warm {arn}"),
        owner,
        change: format!("the move of traffic to target group {}", group_name(arn)),
        obstacle: obstacle.into(),
        fix: fix.into(),
        is_up_to_aws,
    };
    if !is_filled(round, draft, arn) {
        let fix = "see the events of the TargetGroupBinding of that name";
        return !must_wait(round, draft, wait("its targets are not registered yet", fix, false));
    }
    let Some(states) = target_states(round, draft, arn) else { return false };
    let any_passes = states.iter().any(|state| state.passes());
    let any_fails = states.iter().any(|state| matches!(state, TargetState::Unhealthy | TargetState::UnhealthyDraining));
    let wait = if states.contains(&TargetState::Initial) {
        if any_passes && draft.waited(format!("check all of {arn}")) >= PATIENCE_FOR_STRAGGLERS {
            return true;
        }
        wait("AWS is still registering and checking its targets", "look at the targets' health in AWS", true)
    } else if any_passes || level == ServiceLevel::Nothing {
        return true;
    } else if states.is_empty() {
        wait("it has no targets", "start the backend's pods, or name the old backend again", false)
    } else if any_fails && level == ServiceLevel::Healthy {
        wait("none of its targets is healthy", "check the pods against the health check's port, path and codes", false)
    } else if any_fails || !is_checked {
        return true;
    } else if is_idle_at_weight_zero(round, arn) {
        if draft.has_elapsed(format!("check {arn} at weight 0"), PATIENCE_AT_WEIGHT_ZERO) {
            draft.note_unchecked_at_weight_zero(arn);
        }
        wait("AWS has not begun to check its targets", "look at the targets' health in AWS", true)
    } else {
        wait("AWS does not check its targets", "check that the load balancer has a subnet in their zones", false)
    };
    !must_wait(round, draft, wait)
}

/// Whether an action names it without traffic, and nothing else explains why its targets are unused.
fn is_idle_at_weight_zero(round: &Round<'_>, arn: &String) -> bool {
    let actions = round.observed.listeners().flat_map(|live| live.actions());
    let mut shares = actions.flat_map(Actions::weighted).filter(|share| share.group == *arn).peekable();
    let mut targets = round.observed.details.health.get(arn).into_iter().flatten();
    shares.peek().is_some()
        && shares.all(|share| share.weight == Some(0))
        && targets.any(TargetHealth::lacks_only_traffic)
}

/// Tells why a change waits, and looks again. Returns false once the opted-in timeout has passed.
pub(crate) fn must_wait(round: &Round<'_>, draft: &mut Draft<'_>, wait: WaitingChange<'_>) -> bool {
    let WaitingChange { key, owner, change, obstacle, fix, is_up_to_aws } = wait;
    let owners = owner.map_or(&[][..], std::slice::from_ref);
    let waited = draft.waited(key.clone());
    let is_stalled = if is_up_to_aws {
        waited >= REGISTRATION_IS_SLOW
    } else {
        // A timer of its own, which starts over after each turn of AWS's.
        let blocked = draft.waited(format!("blocked: {key}"));
        match round.plan_settings.handover_timeout {
            Some(timeout) if blocked >= timeout => {
                let message = format!("{change} goes ahead after --handover-timeout, although {obstacle}");
                draft.note(Code::HandoverTimedOut, owners, message, &fix);
                return false;
            }
            Some(timeout) => draft.look_again_in(timeout - blocked),
            None => {}
        }
        if let Some(owner) = owner.filter(|_| blocked >= STALLED_AT_THE_EARLIEST) {
            draft.block(owner);
        }
        blocked >= round.plan_settings.handover_delay.clamp(STALLED_AT_THE_EARLIEST, STALLED_AT_THE_LATEST)
    };
    if is_stalled {
        let message = format!("{change} waits, because {obstacle}; what served before goes on serving");
        draft.note(Code::HandoverStalled, owners, message, &fix);
    } else {
        draft.note(Code::HandingOver, owners, format!("{change} waits until the new targets can serve"), NO_FIX);
    }
    draft.poll(waited);
    true
}
