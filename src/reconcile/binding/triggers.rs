//! Which bindings a change in the cluster concerns.

use std::net::IpAddr;
use std::sync::Arc;

use lbc_core::annotations::own;
use lbc_core::binding::{Binding, BindingKey, FINALIZER, gates};
use lbc_core::cluster::{Change, Cluster, EndpointSlice, Node, Pod, Service, TrafficPolicy};
use lbc_core::status::ManifestVersion;

use super::context::BindingContext;
use super::indexes::name_of;
use crate::runtime::{METRICS, Queue};

pub struct Triggers<'a> {
    bindings: &'a BindingContext,
    queue: &'a Queue<BindingKey>,
}

impl<'a> Triggers<'a> {
    pub fn new(bindings: &'a BindingContext, queue: &'a Queue<BindingKey>) -> Self {
        Self { bindings, queue }
    }

    pub fn on_change(&self, change: &Change, cluster: &Cluster) {
        match change {
            Change::TargetGroupBinding { old, new } => {
                let [old, new] = [old, new].map(|one| one.as_deref().map(|one| Binding::new(change.kind(), one)));
                self.on_binding(old, new, cluster);
            }
            Change::AutoModeTargetGroupBinding { old, new } => {
                let [old, new] = [old, new].map(|one| one.as_deref().map(|one| Binding::new(change.kind(), one)));
                self.on_binding(old, new, cluster);
            }
            Change::Service { old, new } => self.on_service(old.as_deref(), new.as_deref(), cluster),
            Change::EndpointSlice { old, new } => {
                let is_empty =
                    |slice: &Option<Arc<EndpointSlice>>| slice.as_ref().is_none_or(|one| one.endpoints.is_empty());
                let serves =
                    |slice: &Option<Arc<EndpointSlice>>| slice.as_ref().is_some_and(|one| one.has_ready_endpoint());
                let concerns_nodes = (is_empty(old) && !is_empty(new)) || serves(old) != serves(new);
                for slice in old.iter().chain(new) {
                    let namespace = &slice.meta.namespace;
                    let name = slice.service_name().unwrap_or_default();
                    let policy =
                        cluster.services.get(namespace, name).map(|service| service.spec.external_traffic_policy);
                    self.on_backend(namespace, name, concerns_nodes || policy == Some(TrafficPolicy::Local), cluster);
                }
            }
            Change::ReferenceGrant { old, new } => {
                for grant in old.iter().chain(new) {
                    let to_services = grant.spec.from.iter().filter(|from| from.kind == "Service");
                    for service in to_services.flat_map(|from| cluster.services.in_namespace(&from.namespace)) {
                        self.wake(BindingKey::of_service(cluster, &service.meta.namespace, &service.meta.name));
                    }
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
    fn wake_with_priority(&self, key: BindingKey, is_leaving: bool) {
        if is_leaving { self.queue.add_background(key) } else { self.queue.add(key) }
    }

    fn on_service(&self, old: Option<&Service>, new: Option<&Service>, cluster: &Cluster) {
        let Some(service) = new.or(old) else { return };
        let [before, after] =
            [old, new].map(|one| one.map(|one| (&one.spec, one.meta.annotations.get(own::EXTERNAL_TARGETS.name()))));
        if before != after {
            self.on_backend(&service.meta.namespace, &service.meta.name, true, cluster);
            self.on_addresses(
                old.into_iter().flat_map(Service::addresses),
                new.into_iter().flat_map(Service::addresses),
            );
        }
    }

    /// Of an object before and after a change.
    fn on_addresses(&self, old: impl Iterator<Item = IpAddr>, new: impl Iterator<Item = IpAddr>) {
        let (old, new) = (Vec::from_iter(old), Vec::from_iter(new));
        if old != new {
            self.wake(old.iter().chain(&new).flat_map(|address| self.bindings.address_watches.watchers_of(address)));
        }
    }

    fn on_backend(&self, namespace: &str, service: &str, concerns_nodes: bool, cluster: &Cluster) {
        let mut keys = BindingKey::of_service(cluster, namespace, service);
        keys.retain(|key| concerns_nodes || !key.has_instance_targets(cluster));
        keys.extend(self.bindings.deleted.of_service(namespace, service));
        let is_leaving = cluster.services.get(namespace, service).is_none();
        keys.into_iter().for_each(|key| self.wake_with_priority(key, is_leaving));
    }

    /// The controller's own writes, to the status, the checkpoint and the finalizers, wake nothing.
    fn on_binding(&self, old: Option<Binding>, new: Option<Binding>, cluster: &Cluster) {
        let Some(latest) = new.as_ref().or(old.as_ref()) else { return };
        if new.is_none() && latest.may_come_back() {
            self.bindings.deleted.insert(latest);
        }
        let essence = |one: &Binding| (one.meta.uid.clone(), one.meta.generation, one.meta.is_deleting());
        let is_edited = old.as_ref().map(essence) != new.as_ref().map(essence);
        let unguarded = new.as_ref().is_some_and(|one| !one.meta.has_finalizer(FINALIZER));
        // Its condition has to name the new version.
        let [before, after] = [&old, &new].map(|one| {
            let annotations = one.iter().flat_map(|one| one.meta.annotations.iter());
            annotations.filter(|(key, _)| ManifestVersion::counts(key))
        });
        if is_edited || unguarded || !before.eq(after) {
            self.wake_with_priority(latest.key(), new.as_ref().is_none_or(|one| one.meta.is_deleting()));
        }
        if is_edited {
            old.iter().chain(&new).for_each(|one| self.wake_rivals(one, cluster));
        }
        let Some(old) = &old else { return };
        let arn = &old.spec.target_group_arn;
        let service = &old.spec.service_ref;
        let new = new.as_ref().map(|one| &one.spec);
        if new.is_none_or(|new| new.target_group_arn != *arn) {
            self.bindings.hints.unbind(arn);
        }
        if old.stack().is_some() && new.is_none_or(|new| new.target_group_arn != *arn || new.service_ref != *service) {
            METRICS.target_group_info(&old.meta.namespace, &service.name, arn, false);
        }
    }

    pub fn wake_rivals(&self, binding: &Binding, cluster: &Cluster) {
        self.wake(binding.rivals(cluster).iter().map(Binding::key));
    }

    fn on_pod(&self, old: Option<&Arc<Pod>>, new: Option<&Arc<Pod>>, cluster: &Cluster) {
        self.on_addresses(
            old.into_iter().flat_map(|pod| pod.addresses()),
            new.into_iter().flat_map(|pod| pod.addresses()),
        );
        let essence = |pod: &Arc<Pod>| (pod.meta.created, pod.ip, pod.containers_ready, pod.meta.is_deleting());
        let Some(pod) = new.or(old) else { return };
        if old.map(essence) == new.map(essence) {
            return;
        }
        self.wake(self.bindings.pod_watches.watchers_of(&name_of(pod)));
        let awaited = gates::awaited_by(pod).filter(|_| pod.containers_ready);
        self.wake(awaited.map(|binding| BindingKey::of_gate(cluster, &pod.meta.namespace, binding)));
    }

    fn on_node(&self, old: Option<&Node>, new: Option<&Node>, cluster: &Cluster) {
        if let (Some(instance), None) = (old.and_then(Node::instance_id), new) {
            self.bindings.rules.forget_instance(instance);
        }
        self.wake(BindingKey::all(cluster).filter(|key| key.has_instance_targets(cluster)));
        self.wake(self.bindings.deleted.keys());
        if old.map(|node| node.ready) != new.map(|node| node.ready) {
            self.wake(self.bindings.pod_watches.all_watchers());
        }
        let claims =
            |node: &Node| (Vec::from_iter(node.addresses()), node.pod_ranges.clone(), node.provider_id.clone());
        if old.map(claims) != new.map(claims) {
            self.wake(self.bindings.address_watches.all_watchers());
        }
    }
}
