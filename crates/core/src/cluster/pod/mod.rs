//! Pods are most of a cluster's objects, so only what decides about a target is kept.

mod container;
mod table;
mod variants;

use std::net::IpAddr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde::Deserialize;

pub use self::container::{Container, ContainerPort, HttpProbe, Probe, ProbePort};
pub use self::table::PodTable;
pub use self::variants::PodVariants;
use super::{ConditionStatus, Meta};
use crate::text::{Interner, StringMap, Text};

/// Lists the containers of a pod that get a QUIC server id.
pub const QUIC_CONTAINERS: &str = "service.beta.kubernetes.io/aws-load-balancer-quic-enabled-containers";
const BRANCH_INTERFACES: &str = "vpc.amazonaws.com/pod-eni";

static CONTAINERS: Interner<[Container]> = Interner::new();

/// A Pod without its labels, annotations and generation.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "WirePod")]
pub struct Pod {
    pub meta: Meta,
    /// Empty until the pod is scheduled.
    pub node_name: Text,
    pub ip: Option<IpAddr>,
    /// It has succeeded or failed, and given its addresses back.
    has_ended: bool,
    pub ready: bool,
    pub containers_ready: bool,
    pub readiness_gates: Box<[ReadinessGate]>,
    containers: Arc<[Container]>,
    rare: Option<Box<Rare>>,
}

/// What few pods have.
#[derive(Clone, Debug, PartialEq)]
struct Rare {
    /// Of a dual-stack pod.
    second_ip: Option<IpAddr>,
    interfaces: Vec<BranchInterface>,
    server_ids: Vec<ServerId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ReadinessGate {
    pub condition_type: Text,
    pub condition: Option<PodCondition>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodCondition {
    pub status: ConditionStatus,
    pub reason: Text,
    pub message: Text,
    pub last_transition_time: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BranchInterface {
    eni_id: String,
    private_ip: String,
    ipv6_addr: String,
}

/// A variable that holds eight bytes in base64. A flag says which name is the server id's.
#[derive(Clone, Debug, PartialEq)]
struct ServerId {
    variable: Text,
    id: [u8; 8],
    ports: Vec<u16>,
}

impl Pod {
    /// Those that it holds now.
    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> {
        let second = self.rare.as_ref().and_then(|rare| rare.second_ip);
        self.ip.into_iter().chain(second).filter(|_| !self.has_ended)
    }

    /// The number of a named port of a container or a sidecar.
    pub fn named_port(&self, name: &str) -> Option<u16> {
        self.declared_ports().find(|port| port.name == name).map(|port| port.container_port)
    }

    /// The ports of all containers and sidecars.
    pub fn declared_ports(&self) -> impl Iterator<Item = &ContainerPort> {
        self.containers.iter().flat_map(|container| &container.ports)
    }

    /// The container that listens on this port, as far as the manifest tells. A container need not declare its ports.
    pub fn container_on(&self, port: u16) -> Option<&Container> {
        let probes_it = |container: &&Container| match &container.readiness_probe {
            Some(Probe::Http(HttpProbe { port: probed, .. }) | Probe::Tcp(probed) | Probe::Grpc(probed)) => {
                container.number_of(probed) == Some(port)
            }
            Some(Probe::Exec) | None => false,
        };
        (self.containers.iter().find(|container| container.declares(port)))
            .or_else(|| self.containers.iter().find(probes_it))
            .or_else(|| self.containers.first().filter(|_| self.containers.len() == 1))
    }

    pub fn readiness_gate(&self, condition_type: &str) -> Option<&ReadinessGate> {
        self.readiness_gates.iter().find(|gate| gate.condition_type == condition_type)
    }

    /// The id of the pod's own network interface for `address`, if it has security groups of its own.
    pub fn branch_interface(&self, address: IpAddr) -> Option<&str> {
        let holds =
            |eni: &&BranchInterface| [&eni.private_ip, &eni.ipv6_addr].iter().any(|ip| ip.parse() == Ok(address));
        self.rare.as_ref()?.interfaces.iter().find(holds).map(|eni| eni.eni_id.as_str())
    }

    /// The QUIC server id as AWS takes it: that of the container with this port, else the pod's first.
    pub fn quic_server_id(&self, variable: &str, port: u16) -> Option<String> {
        let mut ids = self.rare.as_ref()?.server_ids.iter().filter(|id| id.variable == variable);
        let found = ids.clone().rfind(|id| id.ports.contains(&port)).or_else(|| ids.next())?;
        Some(format!("0x{}", hex::encode(found.id)))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WirePod {
    metadata: Meta,
    spec: WirePodSpec,
    status: WirePodStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WirePodSpec {
    node_name: Text,
    containers: Vec<WireContainer>,
    init_containers: Vec<WireContainer>,
    readiness_gates: Vec<WireGate>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireContainer {
    ports: Vec<ContainerPort>,
    readiness_probe: Option<Probe>,
    env: Vec<WireVariable>,
    restart_policy: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireVariable {
    name: String,
    value: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireGate {
    condition_type: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WirePodStatus {
    #[serde(rename = "podIP")]
    pod_ip: String,
    #[serde(rename = "podIPs")]
    pod_ips: Vec<WirePodIp>,
    phase: String,
    conditions: Vec<WireCondition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WirePodIp {
    ip: String,
}

#[derive(Deserialize)]
struct WireCondition {
    r#type: String,
    #[serde(flatten)]
    condition: PodCondition,
}

impl WireContainer {
    fn slim(&self) -> Container {
        Container { ports: self.ports.as_slice().into(), readiness_probe: self.readiness_probe.clone() }
    }

    fn server_ids(&self) -> impl Iterator<Item = ServerId> {
        self.env.iter().filter_map(|variable| {
            let id = BASE64_STANDARD.decode(&variable.value).ok()?.try_into().ok()?;
            let ports = self.ports.iter().map(|port| port.container_port).collect();
            Some(ServerId { variable: variable.name.as_str().into(), id, ports })
        })
    }
}

impl From<WirePod> for Pod {
    fn from(WirePod { metadata, spec, status }: WirePod) -> Self {
        let sidecars = spec.init_containers.iter().filter(|container| container.restart_policy == "Always");
        let containers = || spec.containers.iter().chain(sidecars.clone());
        let condition = |name: &str| status.conditions.iter().find(|c| c.r#type == name).map(|c| &c.condition);
        let holds = |name| condition(name).is_some_and(|found| found.status == ConditionStatus::True);
        let gate = |gate: &WireGate| ReadinessGate {
            condition_type: gate.condition_type.clone(),
            condition: condition(&gate.condition_type).cloned(),
        };
        let interfaces = metadata.annotations.get(BRANCH_INTERFACES).and_then(|json| serde_json::from_str(json).ok());
        let speaks_quic = metadata.annotations.contains_key(QUIC_CONTAINERS);
        let second_ip = status.pod_ips.get(1).and_then(|second| second.ip.parse().ok());
        let rare = (speaks_quic || interfaces.is_some() || second_ip.is_some()).then(|| Rare {
            second_ip,
            interfaces: interfaces.unwrap_or_default(),
            server_ids: containers().filter(|_| speaks_quic).flat_map(WireContainer::server_ids).collect(),
        });
        Self {
            meta: Meta { labels: StringMap::default(), annotations: StringMap::default(), generation: 0, ..metadata },
            node_name: spec.node_name.clone(),
            ip: status.pod_ip.parse().ok(),
            has_ended: matches!(status.phase.as_str(), "Succeeded" | "Failed"),
            ready: holds("Ready"),
            containers_ready: holds("ContainersReady"),
            readiness_gates: spec.readiness_gates.iter().map(gate).collect(),
            containers: CONTAINERS.share(containers().map(WireContainer::slim).collect::<Vec<_>>()),
            rare: rare.map(Box::new),
        }
    }
}
