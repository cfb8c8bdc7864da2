//! What the load balancers of one Ingress group tell each other. After a restart their first passes fill it again.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::ObjectRef;
use lbc_core::model::Membership;
use lbc_core::overflow::ShardStates;
use lbc_core::plan::StackState;

use crate::runtime::lock;

/// The groups that may have several load balancers, by name.
#[derive(Default)]
pub struct ShardedGroups(Mutex<BTreeMap<String, Arc<ShardedGroup>>>);

#[derive(Default)]
pub struct ShardedGroup {
    /// Held while members are placed.
    pub placing: tokio::sync::Mutex<()>,
    states: Mutex<ShardStates>,
    /// The version of each member's manifest that its own shard has applied.
    applied: Mutex<ManifestVersions>,
    /// The version that its last pass failed to apply, for another reason than room.
    refused: Mutex<ManifestVersions>,
}

pub type ManifestVersions = BTreeMap<ObjectRef, u64>;

impl ShardedGroups {
    pub fn get(&self, group: &str) -> Option<Arc<ShardedGroup>> {
        lock(&self.0).get(group).cloned()
    }

    pub fn get_or_add(&self, group: &str) -> Arc<ShardedGroup> {
        lock(&self.0).entry(group.into()).or_default().clone()
    }

    pub fn remove(&self, group: &str) {
        lock(&self.0).remove(group);
    }
}

impl ShardedGroup {
    pub fn states(&self) -> ShardStates {
        lock(&self.states).clone()
    }

    /// From the shard's own pass.
    pub fn set_state(&self, shard: u8, state: &StackState) {
        lock(&self.states).insert(shard, Arc::new(state.clone()));
    }

    /// From a read on the shard's behalf, which its own pass may have overtaken.
    pub fn offer_state(&self, shard: u8, state: StackState) {
        lock(&self.states).entry(shard).or_insert_with(|| Arc::new(state));
    }

    /// The remote members to hold. Only its own shard finds all faults of a manifest, and no setting of a faulty member
    /// may reach the others.
    pub fn unproven(&self, membership: &Membership, versions: &ManifestVersions) -> BTreeSet<ObjectRef> {
        let mut applied = lock(&self.applied);
        if !versions.is_empty() {
            applied.retain(|member, _| versions.contains_key(member));
            lock(&self.refused).retain(|member, _| versions.contains_key(member));
        }
        membership.remote.iter().filter(|member| applied.get(member) != versions.get(member)).cloned().collect()
    }

    pub fn refused(&self, cluster: &Cluster) -> BTreeSet<ObjectRef> {
        let refused = lock(&self.refused);
        let unchanged = refused.iter().filter(|(member, version)| manifest_version(member, cluster) == Some(**version));
        unchanged.map(|(member, _)| member.clone()).collect()
    }

    /// `None` ends a refusal.
    pub fn note_refusal(&self, member: &ObjectRef, version: Option<u64>) {
        match version {
            Some(version) => lock(&self.refused).insert(member.clone(), version),
            None => lock(&self.refused).remove(member),
        };
    }

    /// Returns whether any of that is news.
    pub fn note_applied(&self, versions: impl Iterator<Item = (ObjectRef, u64)>) -> bool {
        let mut applied = lock(&self.applied);
        versions.filter(|(member, version)| applied.insert(member.clone(), *version) != Some(*version)).count() > 0
    }
}

/// It changes with the spec and the annotations, and not with the status or the finalizers.
fn manifest_version(object: &ObjectRef, cluster: &Cluster) -> Option<u64> {
    let meta = cluster.meta(object.kind, &object.namespace, &object.name)?;
    let mut hasher = DefaultHasher::new();
    (meta.generation, Vec::from_iter(meta.annotations.iter())).hash(&mut hasher);
    Some(hasher.finish())
}

pub fn manifest_versions(membership: &Membership, cluster: &Cluster) -> ManifestVersions {
    let objects = membership.members.iter().map(|member| &member.object);
    objects.filter_map(|object| Some((object.clone(), manifest_version(object, cluster)?))).collect()
}
