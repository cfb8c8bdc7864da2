//! What the bindings' passes need to know beyond the cluster's own tables.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;
use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use lbc_core::binding::{Binding, BindingKey};
use lbc_core::cluster::Pod;
use lbc_core::plan::CREATION_LAG;
use lbc_core::text::Text;

use crate::runtime::lock;

/// The pods, by namespace and name, whose changes wake a binding although no EndpointSlice tells of them.
pub type PodWatches = Watches<(Text, Text)>;
/// The external addresses that wake a binding when something in the cluster takes them or gives them up.
pub type AddressWatches = Watches<IpAddr>;

pub fn name_of(pod: &Pod) -> (Text, Text) {
    (pod.meta.namespace.clone(), pod.meta.name.clone())
}

pub struct Watches<T>(Mutex<WatchIndex<T>>);

struct WatchIndex<T> {
    watched_by: HashMap<BindingKey, BTreeSet<T>>,
    watchers: HashMap<T, Vec<BindingKey>>,
}

impl<T> Default for Watches<T> {
    fn default() -> Self {
        Self(Mutex::new(WatchIndex { watched_by: HashMap::new(), watchers: HashMap::new() }))
    }
}

impl<T: Clone + Ord + Hash> Watches<T> {
    pub fn replace(&self, key: &BindingKey, watched: BTreeSet<T>) {
        let mut index = lock(&self.0);
        for one in index.watched_by.remove(key).unwrap_or_default() {
            let mut others = index.watchers.remove(&one).unwrap_or_default();
            others.retain(|other| other != key);
            if !others.is_empty() {
                index.watchers.insert(one, others);
            }
        }
        for one in &watched {
            index.watchers.entry(one.clone()).or_default().push(key.clone());
        }
        if !watched.is_empty() {
            index.watched_by.insert(key.clone(), watched);
        }
    }

    pub fn add(&self, key: &BindingKey, watched: impl Iterator<Item = T>) {
        let mut index = lock(&self.0);
        for one in watched {
            if index.watched_by.entry(key.clone()).or_default().insert(one.clone()) {
                index.watchers.entry(one).or_default().push(key.clone());
            }
        }
    }

    pub fn watchers_of(&self, watched: &T) -> Vec<BindingKey> {
        lock(&self.0).watchers.get(watched).cloned().unwrap_or_default()
    }

    pub fn all_watchers(&self) -> Vec<BindingKey> {
        lock(&self.0).watched_by.keys().cloned().collect()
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

/// Bindings that may come back, as they last were, from when they go until they are back or no longer needed.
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
