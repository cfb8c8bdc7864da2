//! What the bindings' passes need to know beyond the cluster's own tables.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use lbc_core::binding::{Binding, BindingKey};
use lbc_core::cluster::Pod;
use lbc_core::plan::CREATION_LAG;
use lbc_core::text::Text;

use crate::runtime::lock;

/// Namespace and name.
type PodName = (Text, Text);

fn name_of(pod: &Pod) -> PodName {
    (pod.meta.namespace.clone(), pod.meta.name.clone())
}

/// The pods whose changes wake a binding although no EndpointSlice tells of them.
#[derive(Default)]
pub struct PodWatches(Mutex<PodWatchIndex>);

#[derive(Default)]
struct PodWatchIndex {
    pods_of: HashMap<BindingKey, BTreeSet<PodName>>,
    watchers: HashMap<PodName, Vec<BindingKey>>,
}

impl PodWatches {
    pub fn replace(&self, key: &BindingKey, pods: BTreeSet<PodName>) {
        let mut index = lock(&self.0);
        for pod in index.pods_of.remove(key).unwrap_or_default() {
            let mut others = index.watchers.remove(&pod).unwrap_or_default();
            others.retain(|other| other != key);
            if !others.is_empty() {
                index.watchers.insert(pod, others);
            }
        }
        for pod in &pods {
            index.watchers.entry(pod.clone()).or_default().push(key.clone());
        }
        if !pods.is_empty() {
            index.pods_of.insert(key.clone(), pods);
        }
    }

    pub fn add<'a>(&self, key: &BindingKey, pods: impl Iterator<Item = &'a Pod>) {
        let mut index = lock(&self.0);
        for pod in pods.map(name_of) {
            if index.pods_of.entry(key.clone()).or_default().insert(pod.clone()) {
                index.watchers.entry(pod).or_default().push(key.clone());
            }
        }
    }

    pub fn watchers_of(&self, pod: &Pod) -> Vec<BindingKey> {
        lock(&self.0).watchers.get(&name_of(pod)).cloned().unwrap_or_default()
    }

    pub fn all_watchers(&self) -> Vec<BindingKey> {
        lock(&self.0).pods_of.keys().cloned().collect()
    }
}

/// What the stacks know of their target groups, by ARN.
#[derive(Default)]
pub struct TargetGroupHints {
    created: Mutex<HashMap<String, NewTargetGroup>>,
    /// The zones of their load balancers.
    zones: Mutex<HashMap<String, Vec<String>>>,
    bindings: Mutex<HashMap<String, BindingKey>>,
}

struct NewTargetGroup {
    since: Instant,
    is_empty: bool,
}

impl TargetGroupHints {
    pub fn note_created(&self, arn: &str) {
        lock(&self.created).insert(arn.into(), NewTargetGroup { since: Instant::now(), is_empty: true });
    }

    pub fn is_new(&self, arn: &str) -> bool {
        lock(&self.created).get(arn).is_some_and(|group| group.is_empty)
    }

    /// Whether it is so new that AWS may not find it yet.
    pub fn may_be_missing(&self, arn: &str) -> bool {
        lock(&self.created).get(arn).is_some_and(|group| group.since.elapsed() < CREATION_LAG)
    }

    /// Returns whether the target group is known to be empty. That holds for one pass.
    pub fn take_new(&self, arn: &str) -> bool {
        lock(&self.created).get_mut(arn).is_some_and(|group| std::mem::take(&mut group.is_empty))
    }

    pub fn expire_new(&self, age: Duration) {
        lock(&self.created).retain(|_, group| group.since.elapsed() < age);
    }

    /// Returns the target group's binding, if the zones are news to it.
    pub fn set_zones(&self, arn: &str, zones: &[String]) -> Option<BindingKey> {
        let before = lock(&self.zones).insert(arn.into(), zones.to_vec());
        if before.as_deref() == Some(zones) {
            return None;
        }
        lock(&self.bindings).get(arn).cloned()
    }

    pub fn zones(&self, arn: &str) -> Option<Vec<String>> {
        lock(&self.zones).get(arn).cloned()
    }

    pub fn bind(&self, arn: &str, key: &BindingKey) {
        lock(&self.bindings).insert(arn.into(), key.clone());
    }

    pub fn unbind(&self, arn: &str) {
        lock(&self.bindings).remove(arn);
        lock(&self.zones).remove(arn);
    }
}

/// Generated bindings as they last were, from when they go until they are back or no longer needed.
#[derive(Default)]
pub struct DeletedBindings(Mutex<HashMap<BindingKey, Binding>>);

impl DeletedBindings {
    pub fn insert(&self, binding: &Binding) {
        lock(&self.0).insert(binding.key(), binding.clone());
    }

    pub fn get(&self, key: &BindingKey) -> Option<Binding> {
        lock(&self.0).get(key).cloned()
    }

    pub fn remove(&self, key: &BindingKey) -> Option<Binding> {
        lock(&self.0).remove(key)
    }

    pub fn keys(&self) -> Vec<BindingKey> {
        lock(&self.0).keys().cloned().collect()
    }

    pub fn of_service(&self, namespace: &str, service: &str) -> Vec<BindingKey> {
        let is_bound = |one: &&Binding| one.meta.namespace == namespace && one.spec.service_ref.name == service;
        lock(&self.0).values().filter(is_bound).map(Binding::key).collect()
    }

    /// The others with this binding's target group.
    pub fn rivals_of(&self, binding: &Binding) -> Vec<Binding> {
        let is_rival = |other: &&Binding| other.has_group_of(binding) && other.key() != binding.key();
        lock(&self.0).values().filter(is_rival).cloned().collect()
    }
}
