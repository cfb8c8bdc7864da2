//! What a target that is registered, but no longer wanted, can still do for traffic.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use jiff::Timestamp;

use super::exclusion::Exclusion;
use super::{Binding, Endpoint, TargetId, checkpoint};
use crate::cluster::{self, Cluster, ConditionStatus, Meta, Node, Pod, TrafficPolicy};
use crate::settings::Settings;
use crate::text::Text;

/// The targets in a group, as far as one binding answers for them.
pub type Registered = BTreeMap<TargetId, TargetOrigin>;

/// Where a registered target came from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TargetOrigin {
    /// The name of the pod behind it, if that is known.
    pub pod: Option<Text>,
    /// The binding registered it as an external target.
    pub external: bool,
    /// Somebody else registered it, such as a scaling group.
    pub foreign: bool,
}

impl TargetOrigin {
    /// Of a target that the binding has registered.
    pub fn of(endpoint: &Endpoint) -> Self {
        Self { pod: endpoint.pod().map(|pod| pod.meta.name.clone()), external: endpoint.is_external(), foreign: false }
    }
}

/// An unwanted target that may well go on answering. All others are deregistered at once.
#[derive(Clone, Debug, Default)]
pub struct Leftover {
    /// `None` if the cluster has nothing behind it.
    pub endpoint: Option<Endpoint>,
    pub foreign: bool,
    /// It is foreign, and the Service has no endpoint. Nodes in its place would have nothing to forward to.
    pub unopposed: bool,
    /// A node that is to be removed, with pods that no other node forwards to.
    pub has_local_pods: bool,
}

pub type Leftovers = BTreeMap<TargetId, Leftover>;

impl Leftover {
    pub fn pod(&self) -> Option<&Pod> {
        self.endpoint.as_ref()?.pod()
    }

    pub fn is_external(&self) -> bool {
        self.endpoint.as_ref().is_some_and(Endpoint::is_external)
    }

    pub fn origin(&self) -> TargetOrigin {
        TargetOrigin { foreign: self.foreign, ..self.endpoint.as_ref().map(TargetOrigin::of).unwrap_or_default() }
    }

    /// Those of `unwanted` that may go on answering.
    pub fn among(
        unwanted: &BTreeSet<TargetId>,
        registered: &Registered,
        binding: &Binding,
        cluster: &Cluster,
        settings: &Settings,
    ) -> Leftovers {
        let external = unwanted.iter().filter(|target| registered.get(target).is_some_and(|origin| origin.external));
        let search = Search {
            binding,
            cluster,
            last_change: checkpoint::written_at(binding).or(binding.meta.created),
            taken: Exclusion::by_holder(&external.filter_map(TargetId::address).collect(), cluster, settings),
        };
        let leftover = |target: &TargetId| Some((target.clone(), search.leftover(target, registered.get(target)?)?));
        unwanted.iter().filter_map(leftover).collect()
    }
}

struct Search<'a> {
    binding: &'a Binding,
    cluster: &'a Cluster,
    /// When the binding last changed its targets.
    last_change: Option<Timestamp>,
    /// The external targets' addresses that have become the cluster's.
    taken: BTreeMap<IpAddr, Exclusion>,
}

impl Search<'_> {
    fn leftover(&self, target: &TargetId, origin: &TargetOrigin) -> Option<Leftover> {
        let found = match target.address() {
            Some(address) if origin.external => self.of_external(address),
            Some(address) => self.of_pod(address, origin),
            None => self.of_node(target),
        };
        let is_beyond_the_cluster = origin.foreign && origin.pod.is_none();
        let found = found.or(is_beyond_the_cluster.then(Leftover::default))?;
        let unopposed = origin.foreign && self.listed().next().is_none();
        Some(Leftover { foreign: origin.foreign, unopposed, ..found })
    }

    /// Addresses and node ports are reused, so what is younger than a target cannot be what it stands for.
    fn was_there(&self, meta: &Meta) -> bool {
        meta.created.zip(self.last_change).is_none_or(|(created, last_change)| created <= last_change)
    }

    fn of_pod(&self, address: IpAddr, origin: &TargetOrigin) -> Option<Leftover> {
        let namespace = &self.binding.meta.namespace;
        let is_ready = |pod: &Arc<Pod>| pod.ready && !pod.meta.is_deleting();
        let has_it = |pod: &Arc<Pod>| pod.addresses().any(|own| own == address);
        let pod = match &origin.pod {
            Some(name) => self.cluster.pods.get(namespace, name).filter(is_ready).filter(has_it),
            None => self.cluster.pods.at(namespace, address).find(|pod| is_ready(pod) && self.was_there(&pod.meta)),
        }?;
        // The slice may have heard of the pod's end first.
        if self.is_listed_as_stopped(address) {
            return None;
        }
        let endpoint = Endpoint::Pod { node: self.cluster.nodes.named(&pod.node_name).cloned(), pod };
        Some(Leftover { endpoint: Some(endpoint), ..Leftover::default() })
    }

    /// Nothing tells of such a machine's end, so it is taken to answer unless its slices say otherwise.
    fn of_external(&self, address: IpAddr) -> Option<Leftover> {
        let is_taken = self.taken.get(&address).is_some_and(|exclusion| exclusion.leads_into_cluster());
        (!is_taken && !self.is_listed_as_stopped(address) && !self.is_emptied())
            .then(|| Leftover { endpoint: Some(Endpoint::External { zone: None }), ..Leftover::default() })
    }

    fn is_listed_as_stopped(&self, address: IpAddr) -> bool {
        self.listed().any(|entry| !entry.takes_traffic() && entry.lists(address))
    }

    /// Whether somebody has taken every endpoint out of the slices, as one scales to zero. With a selector, empty slices
    /// only mean that no pod matches.
    fn is_emptied(&self) -> bool {
        let (namespace, name) = (&self.binding.meta.namespace, &self.binding.spec.service_ref.name);
        self.cluster.services.get(namespace, name).is_none_or(|service| service.spec.selector.is_empty())
            && self.cluster.endpoint_slices.of_service(namespace, name).next().is_some()
            && self.listed().next().is_none()
    }

    fn of_node(&self, target: &TargetId) -> Option<Leftover> {
        let mut ready = self.cluster.nodes.iter().filter(|node| node.ready == ConditionStatus::True);
        let node = ready.find(|node| node.instance_id() == Some(&target.id))?;
        let mut services = self.cluster.services.in_namespace(&self.binding.meta.namespace);
        let service = services.find(|one| one.spec.ports.iter().any(|port| port.node_port == Some(target.port)))?;
        let is_bound = service.meta.name == self.binding.spec.service_ref.name.as_str();
        let is_local = is_bound && service.spec.external_traffic_policy == TrafficPolicy::Local;
        (is_bound || self.was_there(&service.meta)).then(|| Leftover {
            endpoint: Some(Endpoint::Node(node.clone())),
            has_local_pods: is_local && node.is_leaving() && self.binding.selects(node) && self.has_pods_on(node),
            ..Leftover::default()
        })
    }

    fn has_pods_on(&self, node: &Node) -> bool {
        let ready = self.listed().filter(|entry| entry.takes_traffic()).filter_map(|entry| entry.pod.as_ref());
        let mut pods = ready.filter_map(|pod| self.cluster.pods.get(&self.binding.meta.namespace, &pod.name));
        pods.any(|pod| pod.node_name == node.meta.name)
    }

    fn listed(&self) -> impl Iterator<Item = &cluster::Endpoint> {
        let Binding { meta, spec, .. } = self.binding;
        let slices = self.cluster.endpoint_slices.of_service(&meta.namespace, &spec.service_ref.name);
        slices.flat_map(|slice| &slice.endpoints)
    }
}
