//! Which targets to register and to deregister.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::IpAddr;

use lbc_aws_types::{Target, TargetHealth, TargetState};

use super::{Leftover, Leftovers};

/// What tells targets apart. Their zone does not.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetId {
    pub id: String,
    pub port: u16,
    pub quic_server_id: Option<String>,
}

impl TargetId {
    pub fn address(&self) -> Option<IpAddr> {
        self.id.parse().ok()
    }

    pub fn in_zone(&self, zone: Option<&str>) -> Target {
        let Self { id, port, quic_server_id } = self.clone();
        Target { id, port, quic_server_id, zone: zone.map(Into::into) }
    }
}

impl From<&Target> for TargetId {
    fn from(target: &Target) -> Self {
        Self { id: target.id.clone(), port: target.port, quic_server_id: target.quic_server_id.clone() }
    }
}

/// The form used in the checkpoint and in a multi-cluster binding's ConfigMap.
impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.id, self.port)?;
        self.quic_server_id.iter().try_for_each(|id| write!(f, ":{id}"))
    }
}

/// A reading of a target group.
#[derive(Clone, Debug, Default)]
pub struct Health {
    /// Without the draining ones: those are registered again if wanted, and never deregistered twice.
    pub targets: BTreeMap<TargetId, TargetHealth>,
    pub draining: usize,
}

impl Health {
    pub fn new(listed: Vec<TargetHealth>) -> Self {
        let (draining, active): (Vec<_>, Vec<_>) = listed.into_iter().partition(|entry| entry.state.is_draining());
        let targets = active.into_iter().map(|entry| (TargetId::from(&entry.target), entry)).collect();
        Self { targets, draining: draining.len() }
    }

    /// Withdraws the verdict on a target, which may stem from before it was last deregistered.
    pub fn doubt(&mut self, target: &TargetId) {
        if let Some(entry) = self.targets.get_mut(target).filter(|entry| entry.state != TargetState::Unused) {
            entry.state = TargetState::Initial;
        }
    }

    /// Whether the target is registered, and gets no traffic whatever its health.
    pub fn is_unused(&self, target: &TargetId) -> bool {
        self.state(target) == Some(TargetState::Unused)
    }

    fn state(&self, target: &TargetId) -> Option<TargetState> {
        self.targets.get(target).map(|entry| entry.state)
    }
}

/// How well the wanted targets would serve without the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Successors {
    /// The Service yields none.
    Missing,
    /// None can be registered, or the load balancer uses none.
    Unusable,
    /// Some await their first verdict.
    Starting,
    /// All fail their checks. They get the traffic if the group has no healthy target, since AWS fails open.
    Failing,
    Healthy,
}

fn is_failing(state: TargetState) -> bool {
    matches!(state, TargetState::Unhealthy | TargetState::UnhealthyDraining | TargetState::Unavailable)
}

impl Successors {
    fn of(states: &[TargetState]) -> Self {
        match states {
            [] => Self::Missing,
            _ if states.contains(&TargetState::Initial) => Self::Starting,
            _ if states.contains(&TargetState::Healthy) => Self::Healthy,
            _ if states.iter().copied().any(is_failing) => Self::Failing,
            _ => Self::Unusable,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TargetDiff {
    pub add: BTreeSet<TargetId>,
    pub remove: BTreeSet<TargetId>,
    /// Unwanted, but kept until their successors serve.
    pub held: BTreeSet<TargetId>,
    /// Wanted, but over the cap.
    pub left_out: BTreeSet<TargetId>,
}

impl TargetDiff {
    pub fn new<A, B>(wanted: &BTreeMap<TargetId, A>, registered: &BTreeMap<TargetId, B>) -> Self {
        Self {
            add: wanted.keys().filter(|target| !registered.contains_key(target)).cloned().collect(),
            remove: registered.keys().filter(|target| !wanted.contains_key(target)).cloned().collect(),
            ..Self::default()
        }
    }

    /// Adds what memory asks for: a reading may not show the last writes yet, and both calls are safe to repeat.
    pub fn include(&mut self, mut remembered: Self) {
        self.add.append(&mut remembered.add);
        self.remove.append(&mut remembered.remove);
    }

    /// Keeps the `leftovers` that get traffic, until the wanted targets would serve it at least as well.
    /// `refused` are those that AWS would not register at the last attempt.
    pub fn hold<A>(
        &mut self,
        leftovers: &Leftovers,
        wanted: &BTreeMap<TargetId, A>,
        refused: &BTreeSet<TargetId>,
        health: &Health,
    ) -> Successors {
        let expected = |target: &TargetId| match health.state(target) {
            None if refused.contains(target) || self.left_out.contains(target) => TargetState::Unused,
            // A reading may still show a target that has to be registered again as healthy.
            Some(state) if !self.add.contains(target) => state,
            _ => TargetState::Initial,
        };
        let states: Vec<_> = wanted.keys().map(expected).collect();
        let lacks_endpoints = leftovers.values().any(|leftover| leftover.unopposed);
        let successors = if lacks_endpoints { Successors::Missing } else { Successors::of(&states) };
        let any_healthy = states.contains(&TargetState::Healthy)
            || leftovers.keys().any(|target| health.state(target) == Some(TargetState::Healthy));

        let stays = |target: &TargetId, leftover: &Leftover| match health.state(target) {
            // AWS knows a target by address and port, so one whose server id changes has to make way.
            _ if self.add.iter().any(|new| new.id == target.id && new.port == target.port) => false,
            _ if leftover.has_local_pods || (leftover.foreign && successors == Successors::Missing) => true,
            _ if successors == Successors::Healthy => false,
            Some(TargetState::Healthy) => true,
            None | Some(TargetState::Initial) => !any_healthy,
            Some(state) => is_failing(state) && !any_healthy && successors != Successors::Failing,
        };
        let held = leftovers.iter().filter(|(target, leftover)| stays(target, leftover));
        self.held = held.map(|(target, _)| target.clone()).collect();
        self.remove.retain(|target| !self.held.contains(target));
        successors
    }

    /// Keeps all the `leftovers`, whatever their health.
    pub fn hold_all(&mut self, leftovers: &Leftovers) {
        self.held = leftovers.keys().cloned().collect();
        self.remove.retain(|target| !self.held.contains(target));
    }

    /// Lets half of the held targets go, for a group that is too full to take any successor.
    pub fn make_room(&mut self, health: &Health) {
        if health.draining == 0 && self.remove.is_empty() {
            let mut held = Vec::from_iter(self.held.iter().cloned());
            held.sort_by_key(|target| health.state(target) == Some(TargetState::Healthy));
            held.truncate(held.len() / 2);
            self.release(held);
        }
    }

    pub fn keep(&mut self, targets: impl IntoIterator<Item = TargetId>) {
        self.held.extend(targets.into_iter().filter(|target| self.remove.remove(target)));
    }

    pub fn release(&mut self, targets: impl IntoIterator<Item = TargetId>) {
        self.remove.extend(targets.into_iter().filter(|target| self.held.remove(target)));
    }

    /// Draining targets count towards the cap, as they do towards AWS's quota.
    pub fn cap(&mut self, most: usize, health: &Health) {
        let room = most.saturating_sub(health.targets.len() + health.draining);
        if let Some(first_over) = self.add.iter().nth(room).cloned() {
            self.left_out = self.add.split_off(&first_over);
        }
    }

    pub fn writes(&self) -> bool {
        !self.add.is_empty() || !self.remove.is_empty()
    }
}
