//! Which bindings a change in the cluster concerns.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use lbc_aws::TargetType;
use lbc_core::binding::{Binding, BindingKey, FINALIZER, gates};
use lbc_core::cluster::{Change, Cluster, EndpointSlice, Node, Pod, TrafficPolicy};
use lbc_core::diagnostic::Kind;
use lbc_core::text::Text;

use super::Shared;
use crate::runtime::{METRICS, lock};

type PodName = (Text, Text);

/// The indexes that the cluster's own tables lack.
#[derive(Default)]
pub struct Interests {
    pods_of: HashMap<BindingKey, BTreeSet<PodName>>,
    watchers: HashMap<PodName, Vec<BindingKey>>,
    by_group: HashMap<String, BindingKey>,
}

impl Interests {
    /// Replaces the pods whose changes wake a binding.
    pub fn watch(&mut self, key: &BindingKey, pods: BTreeSet<PodName>) {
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

    pub fn watch_also<'a>(&mut self, key: &BindingKey, pods: impl Iterator<Item = &'a Pod>) {
        for pod in pods.map(|pod| (pod.meta.namespace.clone(), pod.meta.name.clone())) {
            if self.pods_of.entry(key.clone()).or_default().insert(pod.clone()) {
                self.watchers.entry(pod).or_default().push(key.clone());
            }
        }
    }

    pub fn bind(&mut self, arn: &str, key: &BindingKey) {
        self.by_group.insert(arn.into(), key.clone());
    }

    pub fn binding_of_group(&self, arn: &str) -> Option<&BindingKey> {
        self.by_group.get(arn)
    }
}

impl Shared {
    pub(super) fn on_change(&self, change: &Change, cluster: &Cluster) {
        match change {
            Change::TargetGroupBinding { old, new } => {
                let [old, new] = [old, new].map(|one| one.as_deref().map(|one| Binding::new(change.kind(), one)));
                self.on_binding(old, new, cluster);
            }
            Change::AutoModeTargetGroupBinding { old, new } => {
                let [old, new] = [old, new].map(|one| one.as_deref().map(|one| Binding::new(change.kind(), one)));
                self.on_binding(old, new, cluster);
            }
            Change::Service { old, new } if old.as_ref().map(|s| &s.spec) != new.as_ref().map(|s| &s.spec) => {
                if let Some(service) = new.as_ref().or(old.as_ref()) {
                    self.on_backend(&service.meta.namespace, &service.meta.name, true, cluster);
                }
            }
            Change::EndpointSlice { old, new } => {
                let is_empty =
                    |slice: &Option<Arc<EndpointSlice>>| slice.as_ref().is_none_or(|one| one.endpoints.is_empty());
                let fills = is_empty(old) && !is_empty(new);
                for slice in old.iter().chain(new) {
                    let namespace = &slice.meta.namespace;
                    let name = slice.service_name().unwrap_or_default();
                    let policy =
                        cluster.services.get(namespace, name).map(|service| service.spec.external_traffic_policy);
                    self.on_backend(namespace, name, fills || policy == Some(TrafficPolicy::Local), cluster);
                }
            }
            Change::ReferenceGrant { old, new } => {
                for grant in old.iter().chain(new) {
                    for owner in cluster.bindings.in_namespace(&grant.meta.namespace) {
                        let of_group = BindingKey::of_group(cluster, owner.spec.group_name());
                        self.wake(of_group.into_iter().filter(|key| key.namespace != grant.meta.namespace));
                    }
                }
            }
            Change::Pod { old, new } => self.on_pod(old.as_ref(), new.as_ref(), cluster),
            Change::Node { old, new } => self.on_node(old.as_deref(), new.as_deref(), cluster),
            _ => {}
        }
    }

    fn wake(&self, keys: impl IntoIterator<Item = BindingKey>) {
        keys.into_iter().for_each(|key| self.queue.add(key));
    }

    /// What is being taken down waits for the routes that serve.
    fn wake_unless_doomed(&self, key: BindingKey, doomed: bool) {
        if doomed { self.queue.add_background(key) } else { self.queue.add(key) }
    }

    fn on_backend(&self, namespace: &str, service: &str, concerns_nodes: bool, cluster: &Cluster) {
        let mut keys = BindingKey::of_service(cluster, namespace, service);
        keys.retain(|key| concerns_nodes || !has_instance_targets(cluster, key));
        let is_bound = |one: &&Binding| one.meta.namespace == namespace && one.spec.service_ref.name == service;
        keys.extend(lock(&self.departed).values().filter(is_bound).map(Binding::key));
        let doomed = cluster.services.get(namespace, service).is_none();
        keys.into_iter().for_each(|key| self.wake_unless_doomed(key, doomed));
    }

    /// The controller's own writes, to the status, the checkpoint and the finalizers, wake nothing.
    fn on_binding(&self, old: Option<Binding>, new: Option<Binding>, cluster: &Cluster) {
        let Some(latest) = new.as_ref().or(old.as_ref()) else { return };
        if new.is_none() && latest.looks_generated() {
            lock(&self.departed).insert(latest.key(), latest.clone());
        }
        let essence = |one: &Binding| (one.meta.uid.clone(), one.meta.generation, one.meta.is_deleting());
        let is_edited = old.as_ref().map(essence) != new.as_ref().map(essence);
        let unguarded = new.as_ref().is_some_and(|one| !one.meta.has_finalizer(FINALIZER));
        if is_edited || unguarded {
            self.wake_unless_doomed(latest.key(), new.as_ref().is_none_or(|one| one.meta.is_deleting()));
        }
        if is_edited {
            old.iter().chain(&new).for_each(|one| self.wake_rivals(one, cluster));
        }
        let Some(old) = &old else { return };
        let arn = &old.spec.target_group_arn;
        let service = &old.spec.service_ref;
        let new = new.as_ref().map(|one| &one.spec);
        if new.is_none_or(|new| new.target_group_arn != *arn) {
            lock(&self.interests).by_group.remove(arn);
            lock(&self.zones).remove(arn);
        }
        if old.stack().is_some() && new.is_none_or(|new| new.target_group_arn != *arn || new.service_ref != *service) {
            METRICS.target_group_info(&old.meta.namespace, &service.name, arn, false);
        }
    }

    pub(super) fn wake_rivals(&self, binding: &Binding, cluster: &Cluster) {
        self.wake(binding.rivals(cluster).iter().map(Binding::key));
    }

    fn on_pod(&self, old: Option<&Arc<Pod>>, new: Option<&Arc<Pod>>, cluster: &Cluster) {
        let essence = |pod: &Arc<Pod>| (pod.meta.created, pod.ip, pod.containers_ready, pod.meta.is_deleting());
        let Some(pod) = new.or(old) else { return };
        if old.map(essence) == new.map(essence) {
            return;
        }
        let name = (pod.meta.namespace.clone(), pod.meta.name.clone());
        let watchers = lock(&self.interests).watchers.get(&name).cloned();
        self.wake(watchers.unwrap_or_default());
        let awaited = gates::awaited_by(pod).filter(|_| pod.containers_ready);
        self.wake(awaited.map(|binding| BindingKey::of_gate(cluster, &pod.meta.namespace, binding)));
    }

    fn on_node(&self, old: Option<&Node>, new: Option<&Node>, cluster: &Cluster) {
        if let (Some(instance), None) = (old.and_then(Node::instance_id), new) {
            self.network.forget_instance(instance);
        }
        self.wake(BindingKey::all(cluster).filter(|key| has_instance_targets(cluster, key)));
        self.wake(lock(&self.departed).keys().cloned());
        if old.map(|node| node.ready) != new.map(|node| node.ready) {
            let with_unready_pods: Vec<_> = lock(&self.interests).pods_of.keys().cloned().collect();
            self.wake(with_unready_pods);
        }
    }
}

fn has_instance_targets(cluster: &Cluster, key: &BindingKey) -> bool {
    let target_type = match key.kind {
        Kind::TargetGroupBinding => cluster.bindings.get(&key.namespace, &key.name).map(|b| b.spec.target_type),
        _ => cluster.auto_mode_bindings.get(&key.namespace, &key.name).map(|b| b.spec.target_type),
    };
    target_type == Some(Some(TargetType::Instance))
}
