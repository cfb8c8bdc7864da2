//! Whether a target group can take the traffic of others, and the waits for that.

use std::time::Duration;

use lbc_aws_types::{Actions, TargetState};

use super::Read;
use super::describe::group_name;
use super::memory::member_key;
use super::planner::Planner;
use crate::diagnostic::{Code, ObjectRef};
use crate::model::Targets;

/// New pods need a moment to start, so a wait is not worth a warning before this range, which holds the handover delay.
const STALLED_AFTER: (Duration, Duration) = (Duration::from_secs(3), Duration::from_secs(30));
/// AWS gives no bound for registering a target, and takes a few minutes at worst.
const REGISTRATION_IS_SLOW: Duration = Duration::from_secs(600);
/// After this, healthy targets count even though their binding has work left, or others are still being registered.
const PATIENCE_FOR_STRAGGLERS: Duration = Duration::from_secs(120);

/// How well target groups serve, and so what their successors have to reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standard {
    /// They have no targets.
    Nothing,
    /// All their targets fail their checks, in which case AWS sends traffic to all of them.
    FailingOpen,
    Healthy,
}

/// A change that cannot be made yet.
pub(super) struct Wait<'a> {
    pub key: String,
    pub owner: Option<&'a ObjectRef>,
    pub change: String,
    pub obstacle: String,
    pub fix: String,
    /// It ends by itself, so no timeout applies.
    pub is_up_to_aws: bool,
}

impl Planner<'_> {
    /// The best of the groups behind these actions. Health is read one group at a time, until one is healthy.
    pub(super) fn standard<'g>(&mut self, actions: impl IntoIterator<Item = &'g Actions>) -> Standard {
        let mut standard = Standard::Nothing;
        for arn in actions.into_iter().flat_map(Actions::serving_target_groups) {
            let Some(states) = self.target_states(arn) else { return Standard::Healthy };
            // Targets that are still being checked, or that a lagging read shows so, may well be healthy.
            if states.iter().any(|state| passes(*state) || *state == TargetState::Initial) {
                return Standard::Healthy;
            }
            if !states.is_empty() {
                standard = Standard::FailingOpen;
            }
        }
        standard
    }

    pub(super) fn has_a_healthy_target(&mut self, arn: &String) -> bool {
        self.target_states(arn).is_some_and(|states| states.into_iter().any(passes))
    }

    fn target_states(&mut self, arn: &String) -> Option<Vec<TargetState>> {
        let health = self.known(self.observed.details.health.get(arn), || Read::Health(arn.clone()))?;
        Some(health.iter().map(|target| target.state).filter(|state| *state != TargetState::Draining).collect())
    }

    /// Whether its binding has had the chance to register its targets and to open their security groups.
    pub(super) fn is_filled(&mut self, arn: &str) -> bool {
        let mut bound = self.stack.target_groups.iter().filter(|group| matches!(group.targets, Targets::Binding(_)));
        !bound.any(|group| self.pairs.target_groups.get(&*group.resource).is_some_and(|live| live.arn == arn))
            || self.binding_of(arn).is_some_and(|binding| binding.settled)
            || self.waited(format!("fill {arn}")) >= PATIENCE_FOR_STRAGGLERS
    }

    /// Whether traffic may move to a target group. If not, its owner is told why. `is_checked` is false if AWS checks the
    /// targets only once they have the traffic.
    pub(super) fn meets(
        &mut self,
        arn: &String,
        standard: Standard,
        is_checked: bool,
        owner: Option<&ObjectRef>,
    ) -> bool {
        let wait = |obstacle: &str, fix: &str, is_up_to_aws| Wait {
            key: format!("warm {arn}"),
            owner,
            change: format!("the move of traffic to target group {}", group_name(arn)),
            obstacle: obstacle.into(),
            fix: fix.into(),
            is_up_to_aws,
        };
        if !self.is_filled(arn) {
            let fix = "see the events of the TargetGroupBinding of that name";
            return !self.waits(wait("its targets are not registered yet", fix, false));
        }
        let Some(states) = self.target_states(arn) else { return false };
        let any_passes = states.iter().any(|state| passes(*state));
        let any_fails =
            states.iter().any(|state| matches!(state, TargetState::Unhealthy | TargetState::UnhealthyDraining));
        let wait = if states.contains(&TargetState::Initial) {
            if any_passes && self.waited(format!("check all of {arn}")) >= PATIENCE_FOR_STRAGGLERS {
                return true;
            }
            wait("AWS is still registering and checking its targets", "look at the targets' health in AWS", true)
        } else if any_passes || standard == Standard::Nothing {
            return true;
        } else if states.is_empty() {
            wait("it has no targets", "start the backend's pods, or name the old backend again", false)
        } else if any_fails && standard == Standard::Healthy {
            wait(
                "none of its targets is healthy",
                "check the pods against the health check's port, path and codes",
                false,
            )
        } else if any_fails || !is_checked {
            return true;
        } else {
            wait("AWS does not check its targets", "check that the load balancer has a subnet in their zones", false)
        };
        !self.waits(wait)
    }

    /// Tells why a change waits, and looks again. Returns false once the opted-in timeout has passed.
    pub(super) fn waits(&mut self, wait: Wait<'_>) -> bool {
        let Wait { key, owner, change, obstacle, fix, is_up_to_aws } = wait;
        let owners = owner.map_or(&[][..], std::slice::from_ref);
        let waited = self.waited(key.clone());
        let is_stalled = if is_up_to_aws {
            waited >= REGISTRATION_IS_SLOW
        } else {
            // A timer of its own, which starts over after each turn of AWS's.
            let blocked = self.waited(format!("blocked: {key}"));
            match self.plan_settings.handover_timeout {
                Some(timeout) if blocked >= timeout => {
                    let message = format!("{change} goes ahead after --handover-timeout, although {obstacle}");
                    self.note(Code::HandoverTimedOut, owners, message, &fix);
                    return false;
                }
                Some(timeout) => self.look_again_in(timeout - blocked),
                None => {}
            }
            self.plan.blocked.extend(owner.filter(|_| blocked >= STALLED_AFTER.0).map(member_key));
            blocked >= self.plan_settings.handover_delay.clamp(STALLED_AFTER.0, STALLED_AFTER.1)
        };
        if is_stalled {
            let message = format!("{change} waits, because {obstacle}; what served before goes on serving");
            self.note(Code::HandoverStalled, owners, message, &fix);
        } else {
            self.note(Code::HandingOver, owners, format!("{change} waits until that can serve"), "none is needed");
        }
        self.poll(waited);
        true
    }
}

/// A target is `unavailable` where health checks are switched off.
fn passes(state: TargetState) -> bool {
    matches!(state, TargetState::Healthy | TargetState::Unavailable)
}
