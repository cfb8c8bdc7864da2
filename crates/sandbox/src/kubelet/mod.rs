//! Stand-ins for the scheduler, the kubelets and kube-proxy. No container runs: the local AWS is told which
//! pod would answer at which address.

mod node_ports;
mod nodes;
mod pod_spec;
mod pods;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use futures::stream::{self, AbortHandle, BoxStream, StreamExt};
use k8s_openapi::api::core::v1::{Node, Pod, Service};
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::api::{Api, ApiResource, DynamicObject};
use kube::runtime::watcher::{self, Event, watcher};

pub use nodes::node_manifest;

use crate::block_on;
use crate::cloud::Cloud;
use crate::kubernetes::Kube;

/// Runs until dropped.
pub struct Kubelet {
    stop: AbortHandle,
    thread: Option<JoinHandle<()>>,
}

impl Kubelet {
    pub fn start(kube: Arc<Kube>, cloud: Cloud, cluster: String) -> Self {
        let watches = stream::select_all(KINDS.map(|kind| watch(&kube, kind)));
        let (batches, stop) = stream::abortable(watches.ready_chunks(256));
        Self { stop, thread: Some(thread::spawn(move || run(&kube, &cloud, &cluster, batches.boxed()))) }
    }
}

impl Drop for Kubelet {
    fn drop(&mut self) {
        self.stop.abort();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Pod,
    Node,
    Service,
    Slice,
}

const KINDS: [Kind; 4] = [Kind::Pod, Kind::Node, Kind::Service, Kind::Slice];

/// Namespace and name.
type Key = (String, String);
type Change = (Kind, Event<DynamicObject>);

#[derive(Default)]
struct Table {
    objects: BTreeMap<Key, DynamicObject>,
    relisted: BTreeMap<Key, DynamicObject>,
}

impl Table {
    /// Returns the keys that may have changed.
    fn update(&mut self, event: Event<DynamicObject>) -> Vec<Key> {
        let key = |object: &DynamicObject| {
            (object.metadata.namespace.clone().unwrap_or_default(), object.metadata.name.clone().unwrap_or_default())
        };
        match event {
            Event::Apply(object) => {
                let key = key(&object);
                self.objects.insert(key.clone(), object);
                return vec![key];
            }
            Event::Delete(object) => {
                self.objects.remove(&key(&object));
                return vec![key(&object)];
            }
            Event::InitDone => {
                let old = std::mem::replace(&mut self.objects, std::mem::take(&mut self.relisted));
                return old.into_keys().chain(self.objects.keys().cloned()).collect();
            }
            Event::Init => self.relisted.clear(),
            Event::InitApply(object) => drop(self.relisted.insert(key(&object), object)),
        }
        Vec::new()
    }
}

#[derive(Default)]
struct Tables {
    pods: Table,
    nodes: Table,
    services: Table,
    slices: Table,
}

fn watch(kube: &Kube, kind: Kind) -> BoxStream<'static, Change> {
    let resource = match kind {
        Kind::Pod => ApiResource::erase::<Pod>(&()),
        Kind::Node => ApiResource::erase::<Node>(&()),
        Kind::Service => ApiResource::erase::<Service>(&()),
        Kind::Slice => ApiResource::erase::<EndpointSlice>(&()),
    };
    let events = watcher(Api::<DynamicObject>::all_with(kube.client(), &resource), watcher::Config::default());
    let usable = events.filter_map(move |event| async move {
        let Ok(mut event) = event else {
            tokio::time::sleep(Duration::from_millis(300)).await;
            return None;
        };
        if let Event::Apply(object) | Event::InitApply(object) = &mut event {
            object.metadata.managed_fields = None;
        }
        Some((kind, event))
    });
    usable.boxed()
}

fn run(kube: &Kube, cloud: &Cloud, cluster: &str, mut batches: BoxStream<'static, Vec<Change>>) {
    let mut tables = Tables::default();
    let mut pods = pods::Pods::new(kube, cloud, cluster);
    loop {
        let batch = match block_on(async { tokio::time::timeout(pods.next_alarm(), batches.next()).await }) {
            Ok(Some(batch)) => batch,
            Ok(None) => return,
            Err(_alarm) => Vec::new(),
        };
        let (mut changed_pods, mut nodes_changed, mut routes_changed) = (BTreeSet::new(), false, false);
        for (kind, event) in batch {
            match kind {
                Kind::Pod => changed_pods.extend(tables.pods.update(event)),
                Kind::Node => nodes_changed |= !tables.nodes.update(event).is_empty(),
                Kind::Service => routes_changed |= !tables.services.update(event).is_empty(),
                Kind::Slice => routes_changed |= !tables.slices.update(event).is_empty(),
            }
        }
        if nodes_changed {
            changed_pods.extend(tables.pods.objects.keys().cloned());
        }
        if routes_changed || nodes_changed {
            cloud.set_node_ports(cluster, node_ports::table(&tables));
        }
        pods.sync(changed_pods, &tables);
    }
}

/// The elements of a JSON array, or none.
fn each(list: &serde_json::Value) -> impl Iterator<Item = &serde_json::Value> + Clone {
    list.as_array().into_iter().flatten()
}

fn port(number: &serde_json::Value) -> Option<u16> {
    number.as_u64()?.try_into().ok()
}
