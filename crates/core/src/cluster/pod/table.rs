//! All pods. Any may become a target or hold an external target's address, so none is left out, but most are packed.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use jiff::Timestamp;

use super::{Container, Pod};
use crate::cluster::{Meta, Table};
use crate::diagnostic::{Kind, ObjectRef};
use crate::text::Text;

#[derive(Clone, Debug, Default)]
pub struct PodTable {
    /// By namespace, and sorted by name.
    packed: BTreeMap<Text, Vec<PackedPod>>,
    /// Those with readiness gates or anything else that a [`PackedPod`] has no room for.
    whole: Table<Pod>,
}

/// A pod in a quarter of the memory. It loses only its resource version.
#[derive(Clone, Debug)]
struct PackedPod {
    name: Text,
    node_name: Text,
    containers: Arc<[Container]>,
    uid: [u8; 16],
    /// In seconds since 1970.
    created: u32,
    ip: Option<IpAddr>,
    has_ended: bool,
    ready: bool,
    containers_ready: bool,
}

impl PackedPod {
    fn of(pod: &Pod) -> Option<Self> {
        let mut uid = [0; 16];
        hex::decode_to_slice(pod.meta.uid.replace('-', ""), &mut uid).ok()?;
        let packed = Self {
            name: pod.meta.name.clone(),
            node_name: pod.node_name.clone(),
            containers: pod.containers.clone(),
            uid,
            created: pod.meta.created?.as_second().try_into().ok()?,
            ip: pod.ip,
            has_ended: pod.has_ended,
            ready: pod.ready,
            containers_ready: pod.containers_ready,
        };
        let mut unpacked = packed.unpack(&pod.meta.namespace);
        unpacked.meta.resource_version = pod.meta.resource_version;
        (unpacked == *pod).then_some(packed)
    }

    fn unpack(&self, namespace: &Text) -> Pod {
        let mut uid = format!("{:032x}", u128::from_be_bytes(self.uid));
        [8, 13, 18, 23].into_iter().for_each(|at| uid.insert(at, '-'));
        let meta = Meta {
            namespace: namespace.clone(),
            name: self.name.clone(),
            uid: uid.into(),
            created: Timestamp::from_second(self.created.into()).ok(),
            ..Meta::default()
        };
        Pod {
            meta,
            node_name: self.node_name.clone(),
            ip: self.ip,
            has_ended: self.has_ended,
            ready: self.ready,
            containers_ready: self.containers_ready,
            readiness_gates: Box::default(),
            containers: self.containers.clone(),
            rare: None,
        }
    }

    fn address(&self) -> Option<IpAddr> {
        self.ip.filter(|_| !self.has_ended)
    }
}

fn position(sorted: &[PackedPod], name: &str) -> Result<usize, usize> {
    sorted.binary_search_by(|pod| pod.name.as_str().cmp(name))
}

impl PodTable {
    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<Pod>> {
        let packed = || {
            let (namespace, pods) = self.packed.get_key_value(namespace)?;
            Some(Arc::new(pods[position(pods, name).ok()?].unpack(namespace)))
        };
        packed().or_else(|| self.whole.get(namespace, name).cloned())
    }

    /// The pods of a namespace that hold this address now.
    pub fn at(&self, namespace: &str, address: IpAddr) -> impl Iterator<Item = Arc<Pod>> {
        let packed = self.packed.get_key_value(namespace).into_iter().flat_map(move |(namespace, pods)| {
            pods.iter().filter(move |pod| pod.address() == Some(address)).map(|pod| Arc::new(pod.unpack(namespace)))
        });
        let whole = self.whole.in_namespace(namespace).filter(move |pod| pod.addresses().any(|own| own == address));
        packed.chain(whole.cloned())
    }

    /// Those that any pod holds now.
    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> {
        let packed = self.packed.values().flatten().filter_map(PackedPod::address);
        packed.chain(self.whole.iter().flat_map(|pod| pod.addresses()))
    }

    /// The pods that have readiness gates.
    pub fn gated(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.whole.iter().filter(|pod| !pod.readiness_gates.is_empty())
    }

    pub fn gated_in(&self, namespace: &str) -> impl Iterator<Item = &Arc<Pod>> {
        self.whole.in_namespace(namespace).filter(|pod| !pod.readiness_gates.is_empty())
    }

    /// Returns the pod that it replaces.
    pub fn insert(&mut self, pod: Arc<Pod>) -> Option<Arc<Pod>> {
        let Meta { namespace, name, .. } = &pod.meta;
        let Some(packed) = PackedPod::of(&pod) else {
            return self.remove_packed(namespace, name).or(self.whole.insert(pod.clone()));
        };
        let pods = self.packed.entry(namespace.clone()).or_default();
        match position(pods, name) {
            Ok(index) => Some(Arc::new(std::mem::replace(&mut pods[index], packed).unpack(namespace))),
            Err(index) => {
                // Doubling would leave a third of the table unused.
                if pods.len() == pods.capacity() {
                    pods.reserve_exact(pods.len() / 8 + 4);
                }
                pods.insert(index, packed);
                self.whole.remove(namespace, name)
            }
        }
    }

    pub fn remove(&mut self, namespace: &str, name: &str) -> Option<Arc<Pod>> {
        self.remove_packed(namespace, name).or_else(|| self.whole.remove(namespace, name))
    }

    fn remove_packed(&mut self, namespace: &str, name: &str) -> Option<Arc<Pod>> {
        let pods = self.packed.get_mut(namespace)?;
        let old = pods.remove(position(pods, name).ok()?);
        if pods.is_empty() {
            self.packed.remove(namespace);
        }
        Some(Arc::new(old.unpack(&namespace.into())))
    }

    pub(in crate::cluster) fn object_refs(&self) -> impl Iterator<Item = ObjectRef> {
        let packed = self.packed.iter().flat_map(|(namespace, pods)| pods.iter().map(|pod| pod.unpack(namespace)));
        packed.map(|pod| pod.meta.object_ref(Kind::Pod)).chain(self.whole.object_refs())
    }

    pub(in crate::cluster) fn meta(&self, namespace: &str, name: &str) -> Option<&Meta> {
        self.whole.meta(namespace, name)
    }

    pub(in crate::cluster) fn metas(&self) -> impl Iterator<Item = &Meta> {
        self.whole.metas()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::cluster::decode;

    const ADDRESS: &str = "10.0.0.7";

    fn pod(change: Value) -> Arc<Pod> {
        let mut manifest = json!({
            "metadata": {
                "namespace": "shop", "name": "web", "uid": "0a1b2c3d-0000-4e5f-8a9b-00c0ffee0001", "generation": 1,
                "creationTimestamp": "2026-01-01T00:00:00Z", "labels": {"app": "web"},
            },
            "spec": {"nodeName": "a", "containers": [{"ports": [{"name": "http", "containerPort": 80}]}]},
            "status": {"podIP": ADDRESS, "conditions": [{"type": "Ready", "status": "True"}]},
        });
        for (pointer, value) in change.as_object().unwrap() {
            let (part, field) = pointer.split_once('.').unwrap();
            manifest[part][field] = value.clone();
        }
        Arc::new(decode(&manifest.to_string()).unwrap())
    }

    #[test]
    fn a_pod_comes_back_as_it_was_in_either_form() {
        let mut table = PodTable::default();
        let mut previous = None;
        for (change, is_packed) in [
            (json!({}), true),
            (json!({"status.phase": "Failed"}), true),
            (json!({"spec.readinessGates": [{"conditionType": "gate"}]}), false),
            (json!({"metadata.deletionTimestamp": "2026-01-02T00:00:00Z"}), false),
            (json!({"metadata.uid": "0A1B2C3D00004E5F8A9B00C0FFEE0001"}), false),
            (json!({"status.podIPs": [{"ip": ADDRESS}, {"ip": "fd00::7"}]}), false),
            (json!({"status.conditions": []}), true),
        ] {
            let pod = pod(change);
            assert_eq!(table.insert(pod.clone()), previous);
            assert_eq!(table.packed.len(), usize::from(is_packed), "{pod:?}");
            assert_eq!(table.get("shop", "web").as_ref(), Some(&pod));
            assert_eq!(Vec::from_iter(table.object_refs()), [pod.meta.object_ref(Kind::Pod)]);
            assert!(table.addresses().eq(pod.addresses()));
            assert_eq!(table.at("shop", ADDRESS.parse().unwrap()).count(), usize::from(!pod.has_ended));
            assert_eq!(table.gated().count(), pod.readiness_gates.len());
            previous = Some(pod);
        }
        assert_eq!(table.remove("shop", "web"), previous);
        assert_eq!(table.object_refs().count(), 0);
    }
}
