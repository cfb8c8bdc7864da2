//! The targets that a binding should have.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws::{IpFamily, Protocol, TargetType};

use super::{Binding, Host, TargetId, some_of};
use crate::cluster::{self, AddressType, Cluster, ConditionStatus, Node, Pod, Service, ServicePort, ServiceType, Text};
use crate::diagnostic::{Code, Diagnostic};
use crate::settings::{Gate, Settings};

const COMPUTE_TYPE: &str = "eks.amazonaws.com/compute-type";
const EXCLUDING_LABELS: [&str; 3] = [
    "node-role.kubernetes.io/master",
    "node.kubernetes.io/exclude-from-external-load-balancers",
    "alpha.service-controller.kubernetes.io/exclude-balancer",
];

/// The pod or node behind a target.
#[derive(Clone, Debug)]
pub struct Endpoint {
    /// `None` for an instance target.
    pub pod: Option<Arc<Pod>>,
    pub node: Option<Arc<Node>>,
}

#[derive(Clone, Debug, Default)]
pub struct Endpoints {
    pub targets: BTreeMap<TargetId, Endpoint>,
    /// Pods, by namespace and name, whose next change may alter the targets with no change to a slice.
    pub undecided: BTreeSet<(Text, Text)>,
    /// Pods of a QUIC target group that cannot be registered.
    pub without_server_id: BTreeSet<Text>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Debug)]
pub enum Unresolved {
    /// The Service or its port does not exist, so the binding has no targets.
    NoBackend(Diagnostic),
    /// Nothing can be said about the targets, which stay as they are.
    Invalid(Diagnostic),
}

impl Endpoint {
    pub fn zone(&self) -> Option<&str> {
        self.node.as_ref()?.zone()
    }

    /// Where to look for the target's network interface; `None` on a hybrid node, which is not in the VPC.
    pub fn host(&self, target: &TargetId) -> Option<Host> {
        let (Some(pod), Some(address)) = (&self.pod, target.address()) else {
            return Some(Host::Instance(target.id.clone()));
        };
        let node = self.node.as_deref();
        let label = |key| node.and_then(|node| node.meta.labels.get(key));
        if label(COMPUTE_TYPE) == Some("hybrid") {
            return None;
        }
        if let Some(interface) = pod.branch_interface(address) {
            return Some(Host::Interface(interface.into()));
        }
        // HyperPod's instances are in AWS's account; only their interfaces are in the VPC.
        let hyperpod = label("sagemaker.amazonaws.com/compute-type") == Some("hyperpod");
        let instance = node.and_then(Node::instance_id).filter(|_| !hyperpod && label(COMPUTE_TYPE) != Some("fargate"));
        Some(Host::Pod {
            address,
            uid: pod.meta.uid.clone(),
            instance: instance.map(Into::into),
            node_address: node.filter(|_| hyperpod).and_then(|node| node.internal_ips.first().copied()),
        })
    }
}

impl Endpoints {
    pub fn resolve(binding: &Binding, cluster: &Cluster, settings: &Settings) -> Result<Self, Unresolved> {
        let Some(target_type) = binding.spec.target_type else {
            let fix = "set it to the target group's type, ip or instance";
            return Err(Unresolved::Invalid(binding.fault(Code::BindingFailed, "spec.targetType", "not set", fix)));
        };
        let (service, port) = backend(binding, cluster).map_err(Unresolved::NoBackend)?;
        match target_type {
            TargetType::Ip => Ok(Self::of_pods(binding, service, port, cluster, settings)),
            _ => Self::of_nodes(binding, service, port, cluster, settings).map_err(Unresolved::Invalid),
        }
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
        let selector = binding.spec.node_selector.as_ref();
        let selected = |node: &&Arc<Node>| selector.is_none_or(|selector| node.meta.labels.matches(selector));
        let candidates = || cluster.nodes.iter().filter(|node| takes_traffic(node)).filter(selected);
        let any_ready = candidates().any(|node| node.ready == ConditionStatus::True);
        let fail_open = !any_ready && settings.gates.on(Gate::EndpointsFailOpen);
        let wanted = if fail_open { ConditionStatus::Unknown } else { ConditionStatus::True };

        let (mut endpoints, mut strangers) = (Self::default(), Vec::new());
        for node in candidates().filter(|node| node.ready == wanted) {
            let Some(instance) = node.instance_id() else {
                strangers.push(&node.meta.name);
                continue;
            };
            let target = TargetId { id: instance.into(), port: node_port, quic_server_id: None };
            endpoints.targets.insert(target, Endpoint { pod: None, node: Some(node.clone()) });
        }
        if !strangers.is_empty() {
            let message = format!("these nodes have no EC2 instance as their providerID: {}", some_of(strangers));
            let fix = format!("label them {}", EXCLUDING_LABELS[1]);
            endpoints.warnings.push(binding.fault(Code::TargetSkipped, "", message, fix));
        }
        Ok(endpoints)
    }

    fn of_pods(
        binding: &Binding,
        service: &Service,
        port: &ServicePort,
        cluster: &Cluster,
        settings: &Settings,
    ) -> Self {
        let quic = matches!(binding.spec.target_group_protocol, Some(Protocol::Quic | Protocol::TcpQuic));
        let (mut endpoints, mut on_silent_nodes) = (Self::default(), BTreeMap::new());
        for (listed, port) in listed(binding, port, cluster) {
            let (Some(reference), Some(address)) = (&listed.pod, listed.address) else { continue };
            let namespace = reference.namespace.as_ref().unwrap_or(&binding.meta.namespace);
            let pod = cluster.pods.get(namespace, &reference.name);
            // Pods and slices arrive on separate watches, in either order.
            if !listed.ready || pod.is_none_or(|pod| pod.ip != Some(address)) {
                endpoints.undecided.insert((namespace.clone(), reference.name.clone()));
            }
            let Some(pod) = pod else { continue };
            let node = cluster.nodes.named(&pod.node_name);
            let into = match node.map(|node| node.ready) {
                _ if listed.ready => &mut endpoints.targets,
                // Such a pod may only be waiting for its readiness gate, which needs it to be a target.
                Some(ConditionStatus::True) if pod.containers_ready && !listed.terminating => &mut endpoints.targets,
                Some(ConditionStatus::Unknown) if pod.containers_ready => &mut on_silent_nodes,
                _ => continue,
            };
            let variable = &settings.quic_environment_variable_name;
            let quic_server_id = quic.then(|| pod.quic_server_id(variable, port)).flatten();
            if quic && quic_server_id.is_none() {
                endpoints.without_server_id.insert(pod.meta.name.clone());
                continue;
            }
            let target = TargetId { id: address.to_string(), port, quic_server_id };
            into.insert(target, Endpoint { pod: Some(pod.clone()), node: node.cloned() });
        }
        if endpoints.targets.is_empty() && settings.gates.on(Gate::EndpointsFailOpen) {
            endpoints.targets = on_silent_nodes;
        }
        endpoints.warnings = super::advice::about_pods(binding, crate::build::Backend { service, port }, &endpoints);
        endpoints
    }
}

fn backend<'a>(binding: &Binding, cluster: &'a Cluster) -> Result<(&'a Service, &'a ServicePort), Diagnostic> {
    let (namespace, wanted) = (&binding.meta.namespace, &binding.spec.service_ref);
    let Some(service) = cluster.services.get(namespace, &wanted.name) else {
        let message =
            format!("there is no Service {:?} in namespace {namespace}, so there are no targets", wanted.name);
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
        let message = format!("Service {} has no port {port}, so there are no targets", wanted.name);
        let fix = format!("use one of its ports: {}", some_of(service.spec.ports.iter().map(|port| port.port)));
        binding.fault(Code::BackendNotFound, "spec.serviceRef.port", message, fix)
    })?;
    Ok((service, port))
}

fn node_port(service: &Service, port: &ServicePort) -> Option<u16> {
    port.node_port.filter(|_| matches!(service.spec.type_, ServiceType::NodePort | ServiceType::LoadBalancer))
}

fn takes_traffic(node: &Node) -> bool {
    let leaving = |taint: &cluster::Taint| {
        taint.key == "ToBeDeletedByClusterAutoscaler"
            || (taint.key == "karpenter.sh/disrupted" && taint.effect == "NoSchedule")
    };
    !EXCLUDING_LABELS.iter().any(|label| node.meta.labels.contains_key(label))
        && node.meta.labels.get(COMPUTE_TYPE) != Some("fargate")
        && !node.taints.iter().any(leaving)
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

/// Whether a target that is no longer wanted could go on answering, as after a change of selector.
/// `pod` is the name of the pod that was behind it, if that is known.
pub fn still_serves(binding: &Binding, cluster: &Cluster, target: &TargetId, pod: Option<&Text>) -> bool {
    let Ok((service, port)) = backend(binding, cluster) else { return false };
    let Some(address) = target.address() else {
        let mut nodes = cluster.nodes.iter().filter(|node| node.ready == ConditionStatus::True && takes_traffic(node));
        return node_port(service, port) == Some(target.port)
            && nodes.any(|node| node.instance_id() == Some(&target.id));
    };
    let namespace = &binding.meta.namespace;
    let same_family = |other: IpAddr| other.is_ipv4() == address.is_ipv4();
    let pod = match pod {
        Some(name) => {
            cluster.pods.get(namespace, name).filter(|pod| pod.ip.is_some_and(|ip| ip == address || !same_family(ip)))
        }
        None => cluster.pods.in_namespace(namespace).find(|pod| pod.ip == Some(address) && pod.ready),
    };
    pod.is_some_and(|pod| pod.ready && !pod.meta.is_deleting())
        && !listed(binding, port, cluster).any(|(entry, _)| entry.address == Some(address) && !entry.ready)
}
