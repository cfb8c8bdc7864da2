//! Which targets to register and to deregister.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::IpAddr;

use lbc_aws::{Target, TargetHealth, TargetState};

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

    fn state(&self, target: &TargetId) -> Option<TargetState> {
        self.targets.get(target).map(|entry| entry.state)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TargetDiff {
    pub add: BTreeSet<TargetId>,
    pub remove: BTreeSet<TargetId>,
    /// Unwanted, but kept until their successors are healthy.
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

    /// Keeps the healthy ones among `serving` while any wanted target is still starting, or none is healthy.
    pub fn hold<A>(&mut self, serving: &BTreeSet<TargetId>, wanted: &BTreeMap<TargetId, A>, health: &Health) {
        let states = || wanted.keys().map(|target| health.state(target));
        let starting = states().any(|state| matches!(state, None | Some(TargetState::Initial)));
        if !starting && states().any(|state| state == Some(TargetState::Healthy)) {
            return;
        }
        // AWS knows a target by address and port, so one whose server id changes has to make way.
        let replaced = |old: &TargetId| self.add.iter().any(|new| new.id == old.id && new.port == old.port);
        let useful = |old: &&TargetId| health.state(old) == Some(TargetState::Healthy) && !replaced(old);
        self.held = self.remove.intersection(serving).filter(useful).cloned().collect();
        self.remove.retain(|target| !self.held.contains(target));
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
