//! The targets that a binding should have.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws_types::{IpFamily, Protocol, TargetType};

use super::exclusion::Exclusion;
use super::{Binding, PodGrant, TargetHost, TargetId, advice, some_of};
use crate::assemble::Backend;
use crate::cluster::{
    self, AddressType, Cluster, ConditionStatus, Node, Object, Pod, PodTable, Service, ServicePort, ServiceType,
};
use crate::diagnostic::{Code, Diagnostic, Kind};
use crate::settings::{Gate, Settings};
use crate::text::Text;

const COMPUTE_TYPE: &str = "eks.amazonaws.com/compute-type";
const EXCLUDING_LABELS: [&str; 3] = [
    "node-role.kubernetes.io/master",
    "node.kubernetes.io/exclude-from-external-load-balancers",
    "alpha.service-controller.kubernetes.io/exclude-balancer",
];

/// What is behind a target.
#[derive(Clone, Debug)]
pub enum Endpoint {
    Pod {
        pod: Arc<Pod>,
        node: Option<Arc<Node>>,
    },
    Node(Arc<Node>),
    /// Something outside the cluster, in the zone that its slice states.
    External {
        zone: Option<Text>,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Endpoints {
    pub targets: BTreeMap<TargetId, Endpoint>,
    /// Pods, by namespace and name, whose next change may alter the targets with no change to a slice.
    pub undecided: BTreeSet<(Text, Text)>,
    /// Addresses that alter the targets when a pod, node or Service takes them or gives them up.
    pub listed_external: BTreeSet<IpAddr>,
    /// Pods of a QUIC target group that cannot be registered.
    pub without_server_id: BTreeMap<TargetId, Endpoint>,
    /// Pods of other namespaces that no ReferenceGrant opens to the Service.
    pub ungranted: BTreeMap<TargetId, Endpoint>,
    /// Whether a ReferenceGrant lets in a pod of another namespace.
    pub uses_grant: bool,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Debug)]
pub enum EndpointsError {
    /// The Service or its port does not exist, so the binding wants no targets.
    NoBackend(Diagnostic),
    /// Nothing can be said about the targets, which stay as they are.
    Invalid(Diagnostic),
}

impl Endpoint {
    pub fn pod(&self) -> Option<&Pod> {
        if let Self::Pod { pod, .. } = self { Some(pod) } else { None }
    }

    pub fn is_external(&self) -> bool {
        matches!(self, Self::External { .. })
    }

    /// Whether only an EndpointSlice says that the target's address is this endpoint's. That is so for an external
    /// target, and for a pod's address on a secondary network.
    pub fn has_unverified_address(&self, target: &TargetId) -> bool {
        match self {
            Self::Pod { pod, .. } => !pod.addresses().any(|own| Some(own) == target.address()),
            Self::Node(_) => false,
            Self::External { .. } => true,
        }
    }

    pub fn zone(&self) -> Option<&str> {
        match self {
            Self::Pod { node, .. } => node.as_ref()?.zone(),
            Self::Node(node) => node.zone(),
            Self::External { zone } => zone.as_deref(),
        }
    }

    /// Where to look for the target's network interface. `None` on a hybrid node, which is not in the VPC, and for an
    /// external target, whose security groups are not the cluster's to open.
    pub fn host(&self, target: &TargetId) -> Option<TargetHost> {
        let (pod, node) = match self {
            Self::Pod { pod, node } => (pod, node.as_deref()),
            Self::Node(_) => return Some(TargetHost::Instance(target.id.clone())),
            Self::External { .. } => return None,
        };
        let address = target.address()?;
        let label = |key| node.and_then(|node| node.meta.labels.get(key));
        if label(COMPUTE_TYPE) == Some("hybrid") {
            return None;
        }
        if let Some(interface) = pod.branch_interface(address) {
            return Some(TargetHost::Interface(interface.into()));
        }
        // HyperPod's instances are in AWS's account; only their interfaces are in the VPC.
        let hyperpod = label("sagemaker.amazonaws.com/compute-type") == Some("hyperpod");
        let instance = node.and_then(Node::instance_id).filter(|_| !hyperpod && label(COMPUTE_TYPE) != Some("fargate"));
        if self.has_unverified_address(target) {
            return instance.map(|instance| TargetHost::Secondary { address, instance: instance.into() });
        }
        Some(TargetHost::Pod {
            address,
            uid: pod.meta.uid.clone(),
            instance: instance.map(Into::into),
            node_address: node.filter(|_| hyperpod).and_then(|node| node.internal_ips.first().copied()),
        })
    }
}

impl Endpoints {
    pub fn resolve(binding: &Binding, cluster: &Cluster, settings: &Settings) -> Result<Self, EndpointsError> {
        Self::resolve_among(&cluster.pods, binding, cluster, settings)
    }

    /// Looks the slices' pods up in `pods`. Those that it lacks are among the undecided.
    pub fn resolve_among(
        pods: &PodTable,
        binding: &Binding,
        cluster: &Cluster,
        settings: &Settings,
    ) -> Result<Self, EndpointsError> {
        let Some(target_type) = binding.spec.target_type else {
            let fix = "set it to the target group's type, ip or instance";
            return Err(EndpointsError::Invalid(binding.fault(Code::BindingFailed, "spec.targetType", "not set", fix)));
        };
        let (service, port) = backend(binding, cluster).map_err(EndpointsError::NoBackend)?;
        let backend = Backend { service, port };
        let mut endpoints = match target_type {
            TargetType::Ip => Self::of_pods(pods, binding, backend, cluster, settings),
            _ => Self::of_nodes(binding, service, port, cluster, settings).map_err(EndpointsError::Invalid)?,
        };
        if target_type == TargetType::Ip {
            if service.asks_for_external_targets() {
                endpoints.add_external(binding, backend, cluster, settings);
            }
            endpoints.warnings.extend(advice::about_slices(binding, backend, &endpoints, cluster));
        }
        endpoints.warnings.extend(advice::about_annotation(binding, backend, target_type));
        Ok(endpoints)
    }

    /// What security group rules are made for. As with upstream, that includes the pods without a server id.
    pub fn admitted(&self) -> impl Iterator<Item = (&TargetId, &Endpoint)> {
        self.targets.iter().chain(&self.without_server_id)
    }

    fn of_nodes(
        binding: &Binding,
        service: &Service,
        port: &ServicePort,
        cluster: &Cluster,
        settings: &Settings,
    ) -> Result<Self, Diagnostic> {
        let Some(node_port) = node_port(service, port) else {
            let message = format!("port {} of Service {} has no node port", port.port, service.meta.name);
            let fix = "give the Service the type NodePort or LoadBalancer, with node ports, or use ip targets";
            return Err(binding.fault(Code::BindingFailed, "spec.serviceRef", message, fix));
        };
        let candidates = || cluster.nodes.iter().filter(|node| binding.selects(node) && !node.is_leaving());
        let any_ready = candidates().any(|node| node.ready == ConditionStatus::True);
        let fail_open = !any_ready && settings.gates.on(Gate::EndpointsFailOpen);
        let wanted = if fail_open { ConditionStatus::Unknown } else { ConditionStatus::True };

        let mut endpoints = Self::default();
        let mut strangers = Vec::new();
        for node in candidates().filter(|node| node.ready == wanted) {
            let Some(instance) = node.instance_id() else {
                strangers.push(&node.meta.name);
                continue;
            };
            let target = TargetId { id: instance.into(), port: node_port, quic_server_id: None };
            endpoints.targets.insert(target, Endpoint::Node(node.clone()));
        }
        if !strangers.is_empty() {
            let message = format!("these nodes have no EC2 instance as their providerID: {}", some_of(strangers));
            let fix = format!("label them {}", EXCLUDING_LABELS[1]);
            endpoints.warnings.push(binding.fault(Code::TargetSkipped, "", message, fix));
        }
        Ok(endpoints)
    }

    fn of_pods(pods: &PodTable, binding: &Binding, backend: Backend, cluster: &Cluster, settings: &Settings) -> Self {
        let quic = binding.is_quic();
        let service = backend.service.object_ref();
        let mut endpoints = Self::default();
        let mut on_silent_nodes = BTreeMap::new();
        for (listed, port) in listed(binding, backend.port, cluster) {
            let (Some(reference), Some(address)) = (&listed.pod, listed.address) else { continue };
            let namespace = reference.namespace.as_ref().unwrap_or(&binding.meta.namespace);
            let pod = pods.get(namespace, &reference.name);
            // Pods and slices arrive on separate watches, in either order.
            let is_own_address = pod.as_ref().is_some_and(|pod| pod.addresses().any(|own| own == address));
            if !listed.takes_traffic() || !is_own_address {
                endpoints.undecided.insert((namespace.clone(), reference.name.clone()));
            }
            // A pod that has not started, or has ended, is on no network.
            let Some(pod) = pod.filter(|pod| pod.addresses().next().is_some()) else { continue };
            let node = cluster.nodes.named(&pod.node_name);
            let is_last_resort = match node.map(|node| node.ready) {
                _ if listed.takes_traffic() => false,
                // Such a pod may only be waiting for its readiness gate, which needs it to be a target.
                Some(ConditionStatus::True) if pod.containers_ready && !listed.terminating => false,
                Some(ConditionStatus::Unknown) if pod.containers_ready => true,
                _ => continue,
            };
            if !is_own_address {
                endpoints.listed_external.insert(address);
            }
            let variable = &settings.quic_environment_variable_name;
            let quic_server_id = quic.then(|| pod.quic_server_id(variable, port)).flatten();
            let lacks_server_id = quic && quic_server_id.is_none();
            let is_permitted = cluster.permits(&service, Kind::Pod, namespace, &reference.name);
            endpoints.uses_grant |= is_permitted && *namespace != binding.meta.namespace;
            let into = match (is_permitted, lacks_server_id, is_last_resort) {
                (true, true, _) => &mut endpoints.without_server_id,
                (true, false, true) => &mut on_silent_nodes,
                (true, false, false) => &mut endpoints.targets,
                (false, false, false) => &mut endpoints.ungranted,
                (false, ..) => continue,
            };
            let target = TargetId { id: address.to_string(), port, quic_server_id };
            into.insert(target, Endpoint::Pod { pod, node: node.cloned() });
        }
        let held = Exclusion::by_holder(&endpoints.listed_external, cluster, settings);
        let mut left_out = BTreeSet::new();
        for found in
            [&mut endpoints.targets, &mut endpoints.without_server_id, &mut endpoints.ungranted, &mut on_silent_nodes]
        {
            let misleading = found.extract_if(.., |target, endpoint| is_anothers(target, endpoint, &held, cluster));
            left_out.extend(misleading.map(|(target, _)| target.id));
        }
        if !left_out.is_empty() {
            let message = format!(
                "left out {}: the address is not that of the pod which its targetRef names, and belongs to a node or \
                 to another namespace",
                some_of(left_out)
            );
            let fix = "list the pod's own address in the EndpointSlice";
            endpoints.warnings.push(binding.fault(Code::TargetSkipped, "spec.serviceRef", message, fix));
        }
        if let Some(grant) = PodGrant::stated_by(binding) {
            endpoints.admit_inherited(&grant);
        }
        if endpoints.targets.is_empty() && settings.gates.on(Gate::EndpointsFailOpen) {
            endpoints.targets = on_silent_nodes;
        }
        endpoints
    }
}

/// Whether a slice lists a pod at an address that leads to a node, or to a pod of another namespace than that pod's.
fn is_anothers(target: &TargetId, endpoint: &Endpoint, held: &BTreeMap<IpAddr, Exclusion>, cluster: &Cluster) -> bool {
    let (Some(address), Some(pod)) = (target.address(), endpoint.pod()) else { return false };
    let Some(&holder) = held.get(&address).filter(|_| endpoint.has_unverified_address(target)) else { return false };
    let is_a_neighbours = holder != Exclusion::OfNode && cluster.pods.at(&pod.meta.namespace, address).next().is_some();
    holder.leads_into_cluster() && !is_a_neighbours
}

fn backend<'a>(binding: &Binding, cluster: &'a Cluster) -> Result<(&'a Service, &'a ServicePort), Diagnostic> {
    let namespace = &binding.meta.namespace;
    let wanted = &binding.spec.service_ref;
    let Some(service) = cluster.services.get(namespace, &wanted.name) else {
        let message = format!("there is no Service {:?} in namespace {namespace}", wanted.name);
        return Err(binding.fault(
            Code::BackendNotFound,
            "spec.serviceRef.name",
            message,
            "create it, or correct the name",
        ));
    };
    let port = service.port(&wanted.port).ok_or_else(|| {
        let port = match &wanted.port {
            IntOrString::Int(number) => number.to_string(),
            IntOrString::String(name) => format!("{name:?}"),
        };
        let message = format!("Service {} has no port {port}", wanted.name);
        let fix = format!("use one of its ports: {}", some_of(service.spec.ports.iter().map(|port| port.port)));
        binding.fault(Code::BackendNotFound, "spec.serviceRef.port", message, fix)
    })?;
    Ok((service, port))
}

fn node_port(service: &Service, port: &ServicePort) -> Option<u16> {
    port.node_port.filter(|_| matches!(service.spec.type_, ServiceType::NodePort | ServiceType::LoadBalancer))
}

impl Binding {
    pub fn is_quic(&self) -> bool {
        matches!(self.spec.target_group_protocol, Some(Protocol::Quic | Protocol::TcpQuic))
    }

    /// Whether the node's labels let it be an instance target.
    pub(super) fn selects(&self, node: &Node) -> bool {
        let labels = &node.meta.labels;
        !EXCLUDING_LABELS.iter().any(|label| labels.contains_key(label))
            && labels.get(COMPUTE_TYPE) != Some("fargate")
            && self.spec.node_selector.as_ref().is_none_or(|selector| labels.matches(selector))
    }
}

pub(super) fn family(binding: &Binding) -> AddressType {
    if binding.spec.ip_address_type == Some(IpFamily::Ipv6) { AddressType::Ipv6 } else { AddressType::Ipv4 }
}

/// The entries of the Service's slices, each with its port.
fn listed<'a>(
    binding: &Binding,
    port: &'a ServicePort,
    cluster: &'a Cluster,
) -> impl Iterator<Item = (&'a cluster::Endpoint, u16)> {
    let family = family(binding);
    let slices = cluster.endpoint_slices.of_service(&binding.meta.namespace, &binding.spec.service_ref.name);
    slices.filter(move |slice| slice.address_type == family).flat_map(move |slice| {
        let ports = slice.ports.iter().filter(|listed| port.name.is_empty() || listed.name == port.name);
        ports.filter_map(|listed| listed.port).flat_map(|port| slice.endpoints.iter().map(move |entry| (entry, port)))
    })
}
