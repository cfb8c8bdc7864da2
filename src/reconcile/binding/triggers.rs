//! Which bindings a change in the cluster concerns.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use lbc_aws::TargetType;

use super::Shared;
use crate::api::TargetGroupBindingSpec;
use crate::binding::{FINALIZER, Key, gates};
use crate::cluster::{Change, Cluster, Meta, Node, Pod, Text};
use crate::diagnostic::Kind;
use crate::model::StackId;
use crate::runtime::{METRICS, lock};

type PodName = (Text, Text);

/// The indexes that the cluster's own tables lack.
#[derive(Default)]
pub struct Interests {
    pods_of: HashMap<Key, BTreeSet<PodName>>,
    watchers: HashMap<PodName, Vec<Key>>,
    by_group: HashMap<String, Key>,
}

impl Interests {
    /// Replaces the pods whose changes wake a binding.
    pub fn watch(&mut self, key: &Key, pods: BTreeSet<PodName>) {
        for pod in self.pods_of.remove(key).unwrap_or_default() {
            let mut others = self.watchers.remove(&pod).unwrap_or_default();
            others.retain(|other| other != key);
            if !others.is_empty() {
                self.watchers.insert(pod, others);
            }
        }
        for pod in &pods {
            self.watchers.entry(pod.clone()).or_default().push(key.clone());
        }
        if !pods.is_empty() {
            self.pods_of.insert(key.clone(), pods);
        }
    }

    pub fn bind(&mut self, arn: &str, key: &Key) {
        self.by_group.insert(arn.into(), key.clone());
    }

    pub fn binding_of_group(&self, arn: &str) -> Option<&Key> {
        self.by_group.get(arn)
    }
}

impl Shared {
    pub(super) fn on_change(&self, change: &Change, cluster: &Cluster) {
        match change {
            Change::TargetGroupBinding { old, new } => {
                self.on_binding(change, old.as_deref().map(|b| &b.spec), new.as_deref().map(|b| &b.spec));
            }
            Change::AutoModeTargetGroupBinding { old, new } => {
                self.on_binding(change, old.as_deref().map(|b| &b.spec), new.as_deref().map(|b| &b.spec));
            }
            Change::Service { old, new } if old.as_ref().map(|s| &s.spec) != new.as_ref().map(|s| &s.spec) => {
                if let Some(service) = new.as_ref().or(old.as_ref()) {
                    self.wake(Key::of_service(cluster, &service.meta.namespace, &service.meta.name));
                }
            }
            Change::EndpointSlice { old, new } => {
                for slice in old.iter().chain(new) {
                    let keys =
                        Key::of_service(cluster, &slice.meta.namespace, slice.service_name().unwrap_or_default());
                    self.wake(keys.into_iter().filter(|key| !has_instance_targets(cluster, key)));
                }
            }
            Change::Pod { old, new } => self.on_pod(old.as_ref(), new.as_ref()),
            Change::Node { old, new } => self.on_node(old.as_deref(), new.as_deref(), cluster),
            _ => {}
        }
    }

    fn wake(&self, keys: impl IntoIterator<Item = Key>) {
        keys.into_iter().for_each(|key| self.queue.add(key));
    }

    /// The controller's own writes, to the status, the checkpoint and the finalizers, wake nothing.
    fn on_binding(&self, change: &Change, old: Option<&TargetGroupBindingSpec>, new: Option<&TargetGroupBindingSpec>) {
        let (before, after) = change.metas();
        let Some(meta) = after.or(before) else { return };
        let essence = |meta: &Meta| (meta.uid.clone(), meta.generation, meta.is_deleting());
        let unguarded = after.is_some_and(|meta| !meta.has_finalizer(FINALIZER));
        if before.map(essence) != after.map(essence) || unguarded {
            self.queue.add(Key::new(change.kind(), meta));
        }
        let Some(old) = old else { return };
        let arn = &old.target_group_arn;
        if new.is_none_or(|new| new.target_group_arn != *arn) {
            lock(&self.interests).by_group.remove(arn);
            lock(&self.zones).remove(arn);
        }
        let generated = StackId::from_labels(|label| meta.labels.get(label)).is_some();
        if generated && new.is_none_or(|new| new.target_group_arn != *arn || new.service_ref != old.service_ref) {
            METRICS.target_group_info(&meta.namespace, &old.service_ref.name, arn, false);
        }
    }

    fn on_pod(&self, old: Option<&Arc<Pod>>, new: Option<&Arc<Pod>>) {
        let essence = |pod: &Arc<Pod>| (pod.meta.created, pod.ip, pod.containers_ready, pod.meta.is_deleting());
        let Some(pod) = new.or(old) else { return };
        if old.map(essence) == new.map(essence) {
            return;
        }
        let name = (pod.meta.namespace.clone(), pod.meta.name.clone());
        let watchers = lock(&self.interests).watchers.get(&name).cloned();
        self.wake(watchers.unwrap_or_default());
        let closed = pod.readiness_gates.iter().filter(|gate| pod.containers_ready && !gates::is_open(gate));
        self.wake(closed.filter_map(gates::binding_of).map(|binding| Key {
            kind: Kind::TargetGroupBinding,
            namespace: pod.meta.namespace.clone(),
            name: binding.into(),
        }));
    }

    fn on_node(&self, old: Option<&Node>, new: Option<&Node>, cluster: &Cluster) {
        if let (Some(instance), None) = (old.and_then(Node::instance_id), new) {
            self.network.forget_instance(instance);
        }
        self.wake(Key::all(cluster).filter(|key| has_instance_targets(cluster, key)));
        if old.map(|node| node.ready) != new.map(|node| node.ready) {
            let with_unready_pods: Vec<_> = lock(&self.interests).pods_of.keys().cloned().collect();
            self.wake(with_unready_pods);
        }
    }
}

fn has_instance_targets(cluster: &Cluster, key: &Key) -> bool {
    let target_type = match key.kind {
        Kind::TargetGroupBinding => cluster.bindings.get(&key.namespace, &key.name).map(|b| b.spec.target_type),
        _ => cluster.auto_mode_bindings.get(&key.namespace, &key.name).map(|b| b.spec.target_type),
    };
    target_type == Some(Some(TargetType::Instance))
}
