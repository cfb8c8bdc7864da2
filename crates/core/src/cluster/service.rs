//! Service and EndpointSlice.

use std::net::IpAddr;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::{Deserialize, Serialize};

use super::meta::null_as_empty;
use super::readiness::WireCondition;
use super::{Meta, StoredReadiness};
use crate::annotations::{Reading, own};
use crate::text::{StringMap, Text};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "WireService")]
pub struct Service {
    pub meta: Meta,
    pub spec: ServiceSpec,
    pub status: LoadBalancerStatus,
    pub readiness: Option<Box<StoredReadiness>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireService {
    metadata: Meta,
    spec: ServiceSpec,
    status: WireServiceStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireServiceStatus {
    load_balancer: LoadBalancerAddresses,
    conditions: Vec<WireCondition>,
}

impl From<WireService> for Service {
    fn from(WireService { metadata: meta, spec, status }: WireService) -> Self {
        let readiness = StoredReadiness::of_service(&status.conditions).map(Box::new);
        Self { meta, spec, status: LoadBalancerStatus { load_balancer: status.load_balancer }, readiness }
    }
}

impl Service {
    /// The port that a backend or a binding refers to, by its number or its name.
    pub fn port(&self, reference: &IntOrString) -> Option<&ServicePort> {
        self.spec.ports.iter().find(|port| match reference {
            IntOrString::Int(number) => i32::from(port.port) == *number,
            IntOrString::String(name) => port.name == *name,
        })
    }

    /// Whether it has the annotation for external targets, and could have any. A value that cannot be read counts, so
    /// that a slip takes nothing away.
    pub fn asks_for_external_targets(&self) -> bool {
        self.has_external_targets_annotation()
            && self.spec.selector.is_empty()
            && self.spec.type_ != ServiceType::ExternalName
    }

    /// With any value but false.
    pub fn has_external_targets_annotation(&self) -> bool {
        !matches!(own::EXTERNAL_TARGETS.peek(&self.meta.annotations), Reading::Absent | Reading::Stated(false))
    }

    /// Its cluster IPs.
    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> {
        self.spec.cluster_ips.iter().filter_map(|text| text.parse().ok())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServiceSpec {
    #[serde(rename = "type")]
    pub type_: ServiceType,
    pub ports: Box<[ServicePort]>,
    /// It chooses targets, and so is no part of a stack's revision.
    #[serde(skip_serializing)]
    pub selector: StringMap,
    pub load_balancer_class: Option<Text>,
    pub load_balancer_source_ranges: Box<[Text]>,
    pub allocate_load_balancer_node_ports: Option<bool>,
    pub external_traffic_policy: TrafficPolicy,
    pub health_check_node_port: Option<u16>,
    pub ip_families: Box<[AddressType]>,
    /// The API server chooses them, so they are no part of a stack's revision. `None` stands for a headless Service.
    #[serde(rename = "clusterIPs", skip_serializing)]
    cluster_ips: Box<[Text]>,
}

impl ServiceSpec {
    /// Whether a port that both have leads to other pods, or to another port of theirs.
    pub fn leads_elsewhere_than(&self, other: &Self) -> bool {
        let is_redirected = |port: &ServicePort| {
            let mut same =
                other.ports.iter().filter(|theirs| (theirs.port, theirs.protocol) == (port.port, port.protocol));
            same.any(|theirs| theirs.target_port() != port.target_port())
        };
        self.selector != other.selector
            || self.external_traffic_policy != other.external_traffic_policy
            || self.ports.iter().any(is_redirected)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub enum ServiceType {
    #[default]
    #[serde(rename = "ClusterIP")]
    ClusterIp,
    NodePort,
    LoadBalancer,
    ExternalName,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub enum TrafficPolicy {
    #[default]
    Cluster,
    Local,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ServicePort {
    /// Empty for the unnamed port of a Service that has only one.
    #[serde(default)]
    pub name: Text,
    #[serde(default)]
    pub protocol: PortProtocol,
    pub port: u16,
    target_port: Option<IntOrString>,
    pub node_port: Option<u16>,
    pub app_protocol: Option<Text>,
}

impl ServicePort {
    /// The pods' port, with the API server's default for a manifest that states none.
    pub fn target_port(&self) -> IntOrString {
        self.target_port.clone().unwrap_or(IntOrString::Int(self.port.into()))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum PortProtocol {
    #[default]
    Tcp,
    Udp,
    Sctp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub enum AddressType {
    #[default]
    #[serde(rename = "IPv4")]
    Ipv4,
    #[serde(rename = "IPv6")]
    Ipv6,
    #[serde(rename = "FQDN")]
    Fqdn,
}

/// The status of an Ingress or a Service. It serializes as the merge patch that sets it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LoadBalancerStatus {
    pub load_balancer: LoadBalancerAddresses,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct LoadBalancerAddresses {
    pub ingress: Box<[LoadBalancerAddress]>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct LoadBalancerAddress {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hostname: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ip: Option<Text>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub ports: Box<[PortStatus]>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct PortStatus {
    pub port: u16,
    /// Empty on an Ingress.
    pub protocol: Text,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EndpointSlice {
    #[serde(rename = "metadata")]
    pub meta: Meta,
    pub address_type: AddressType,
    #[serde(deserialize_with = "null_as_empty")]
    pub ports: Box<[EndpointPort]>,
    #[serde(deserialize_with = "null_as_empty")]
    pub endpoints: Box<[Endpoint]>,
}

impl EndpointSlice {
    pub fn has_ready_endpoint(&self) -> bool {
        self.endpoints.iter().any(Endpoint::takes_traffic)
    }

    pub fn service_name(&self) -> Option<&str> {
        self.meta.labels.get("kubernetes.io/service-name")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct EndpointPort {
    pub name: Text,
    pub port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "WireEndpoint")]
pub struct Endpoint {
    /// The first address, if it is an IP address.
    pub address: Option<IpAddr>,
    /// Kubernetes defines an unset `ready` as true.
    pub ready: bool,
    pub terminating: bool,
    pub pod: Option<PodRef>,
    /// Set if `pod` is not.
    pub plain: Option<Box<PlainEndpoint>>,
}

/// What only an endpoint without a pod needs.
#[derive(Clone, Debug, PartialEq)]
pub struct PlainEndpoint {
    /// As they are written: host names, in an FQDN slice.
    pub addresses: Vec<String>,
    pub zone: Option<Text>,
}

impl Endpoint {
    /// With `publishNotReadyAddresses`, a pod is listed as ready until it has stopped.
    pub fn takes_traffic(&self) -> bool {
        self.ready && !self.terminating
    }

    pub fn lists(&self, address: IpAddr) -> bool {
        let mut plain = self.plain.iter().flat_map(|plain| &plain.addresses);
        self.address == Some(address) || plain.any(|text| text.parse() == Ok(address))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PodRef {
    /// Unset means the slice's own namespace.
    pub namespace: Option<Text>,
    pub name: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireEndpoint {
    addresses: Vec<String>,
    conditions: WireConditions,
    target_ref: Option<WireTarget>,
    zone: Option<String>,
}

#[derive(Default, Deserialize)]
struct WireConditions {
    ready: Option<bool>,
    terminating: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireTarget {
    kind: String,
    namespace: Option<Text>,
    name: Text,
}

impl From<WireEndpoint> for Endpoint {
    fn from(wire: WireEndpoint) -> Self {
        let pod = wire.target_ref.filter(|target| target.kind == "Pod");
        Self {
            address: wire.addresses.first().and_then(|address| address.parse().ok()),
            ready: wire.conditions.ready.unwrap_or(true),
            terminating: wire.conditions.terminating.unwrap_or(false),
            plain: pod.is_none().then(|| {
                Box::new(PlainEndpoint { addresses: wire.addresses, zone: wire.zone.as_deref().map(Text::from) })
            }),
            pod: pod.map(|pod| PodRef { namespace: pod.namespace.filter(|name| !name.is_empty()), name: pod.name }),
        }
    }
}
