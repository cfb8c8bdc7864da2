//! What a pass reads: the same for the controller, whose cluster is watched, and for the commands, which have a snapshot.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use lbc_aws::Aws;
use lbc_core::cluster::{Cluster, Placement};
use lbc_core::diagnostic::Kind;
use lbc_core::settings::Settings;

use crate::runtime::{Caches, Context};

/// A pass only reads through these clients. Its writes go through its effects.
#[derive(Clone)]
pub struct Inputs {
    pub settings: Arc<Settings>,
    pub vpc_id: String,
    pub kube: kube::Client,
    pub aws: Aws,
    pub cluster: ClusterView,
}

impl Inputs {
    pub fn of_controller(context: &Context) -> Self {
        Self {
            settings: Arc::new(context.settings.clone()),
            vpc_id: context.vpc_id.clone(),
            kube: context.kube.clone(),
            aws: context.aws.clone(),
            cluster: ClusterView::Watched(context.caches.clone()),
        }
    }
}

#[derive(Clone)]
pub enum ClusterView {
    Watched(Caches),
    Snapshot(Arc<ClusterSnapshot>),
}

/// The cluster as it was listed once. A preview edits it as the controller's writes would.
pub struct ClusterSnapshot {
    cluster: RwLock<Cluster>,
    /// The kinds that the cluster has a definition of.
    listed: Vec<Kind>,
}

impl ClusterSnapshot {
    pub fn new(cluster: Cluster, listed: &[Kind]) -> Arc<Self> {
        Arc::new(Self { cluster: RwLock::new(cluster), listed: listed.to_vec() })
    }

    pub fn edit(&self, edit: impl FnOnce(&mut Cluster)) {
        edit(&mut self.cluster.write().unwrap_or_else(PoisonError::into_inner));
    }
}

impl ClusterView {
    /// Watches wait while the guard lives. Never take a second one meanwhile: that can deadlock.
    pub fn read(&self) -> RwLockReadGuard<'_, Cluster> {
        match self {
            Self::Watched(caches) => caches.read(),
            Self::Snapshot(snapshot) => snapshot.cluster.read().unwrap_or_else(PoisonError::into_inner),
        }
    }

    /// No watch tells of it, so the caller wakes the stacks.
    pub fn set_placement(&self, group: &str, placement: Option<Placement>) {
        match self {
            Self::Watched(caches) => caches.set_placement(group, placement),
            Self::Snapshot(snapshot) => snapshot.edit(|cluster| cluster.set_placement(group, placement)),
        }
    }

    /// Whether the kind exists in the cluster, and its objects are known.
    pub fn is_listed(&self, kind: Kind) -> bool {
        match self {
            Self::Watched(caches) => caches.is_listed(kind),
            Self::Snapshot(snapshot) => snapshot.listed.contains(&kind),
        }
    }

    /// Whether the kind's table can be trusted: it was listed, has no CRD, or is switched off.
    pub fn is_complete(&self, kind: Kind) -> bool {
        match self {
            Self::Watched(caches) => caches.is_complete(kind),
            // A kind that may not be listed fails the whole snapshot.
            Self::Snapshot(_) => true,
        }
    }
}
