//! The bindings' way from the start of the process to the pod cache, whose first list can take a while.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use lbc_core::binding::{Binding, BindingKey, checkpoint};
use lbc_core::cluster::{Cluster, ResourceVersion};
use lbc_core::diagnostic::Kind;

use super::read_pods::{ReadPods, depends_on_pods};
use crate::reconcile::Inputs;
use crate::runtime::{Caches, lock};

/// How many pods are read one by one before the list is there. With more to do, as at the first start in a large
/// cluster, those requests would only slow the list down.
const MOST_EARLY_READS: usize = 500;

pub struct StartUp(Mutex<StartUpState>);

struct StartUpState {
    is_over: bool,
    early_reads: usize,
    /// The bindings that were there at the start, and whose checkpoints have yet to be looked at.
    inherited: HashSet<BindingKey>,
    /// The bindings that have had an early pass, with the newest pod that it read. The list may be older than that, and
    /// lack a pod that is a target by now.
    early: HashMap<BindingKey, ResourceVersion>,
}

impl StartUp {
    pub fn new(cluster: &Cluster) -> Self {
        let inherited = BindingKey::all(cluster).collect();
        Self(Mutex::new(StartUpState { is_over: false, early_reads: 0, inherited, early: HashMap::new() }))
    }

    /// The pods are listed. Returns the bindings that have had an early pass, and now need a whole one.
    pub fn end(&self) -> Vec<BindingKey> {
        let mut state = lock(&self.0);
        state.is_over = true;
        state.early.keys().cloned().collect()
    }

    pub fn is_over(&self) -> bool {
        lock(&self.0).is_over
    }

    /// True at most once for each binding.
    pub fn take_inherited(&self, key: &BindingKey) -> bool {
        let inherited = &mut lock(&self.0).inherited;
        let was_there = inherited.remove(key);
        if inherited.is_empty() {
            inherited.shrink_to_fit();
        }
        was_there
    }

    /// The pods for the binding's next pass, unless the cache will do.
    pub async fn read_pods(&self, key: &BindingKey, caches: &Caches, inputs: &Inputs) -> Option<ReadPods> {
        if !self.is_early(key, caches) {
            return None;
        }
        let found = Binding::find(&caches.read(), key);
        let pods = match found {
            Some(binding) if !depends_on_pods(&binding, &caches.read()) => return None,
            Some(binding) => ReadPods::of(&binding, inputs, |count| self.may_read(count)).await,
            None => Ok(ReadPods::default()),
        };
        match &pods {
            Ok(pods) => drop(lock(&self.0).early.insert(key.clone(), pods.newest_version)),
            Err(error) => tracing::debug!(binding = %key, %error, "cannot read its pods ahead of the list"),
        }
        Some(pods.unwrap_or_default())
    }

    fn may_read(&self, pods: usize) -> bool {
        let mut state = lock(&self.0);
        state.early_reads += pods;
        state.is_over || state.early_reads <= MOST_EARLY_READS
    }

    fn is_early(&self, key: &BindingKey, caches: &Caches) -> bool {
        let mut state = lock(&self.0);
        if !state.is_over {
            state.early.entry(key.clone()).or_default();
            return true;
        }
        let is_ahead = state.early.get(key).is_some_and(|newest| !caches.has_reached(Kind::Pod, *newest));
        if !is_ahead {
            state.early.remove(key);
        }
        is_ahead
    }
}

/// Whether there is a sign, short of the pods, that the binding changed while nobody served it. Versions of two kinds
/// compare only where one etcd stores both, so this decides no more than who goes first.
pub fn looks_changed(binding: &Binding, cluster: &Cluster) -> bool {
    let mut slices = cluster.endpoint_slices.of_service(&binding.meta.namespace, &binding.spec.service_ref.name);
    !binding.is_observed()
        || checkpoint::stored(binding).is_empty()
        || slices.any(|slice| slice.meta.resource_version > binding.meta.resource_version)
}
