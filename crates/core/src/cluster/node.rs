//! Node and Namespace.

use std::net::IpAddr;

use ipnet::IpNet;
use serde::Deserialize;

use super::{ConditionStatus, Meta};
use crate::text::{StringMap, Text};

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Namespace {
    #[serde(rename = "metadata")]
    pub meta: Meta,
}

/// A Node without its annotations and heartbeats, so that only a change of substance counts as one.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "WireNode")]
pub struct Node {
    pub meta: Meta,
    /// Empty until the cloud provider has set it.
    pub provider_id: Box<str>,
    pub taints: Box<[Taint]>,
    /// `False` if the node has no such condition.
    pub ready: ConditionStatus,
    pub internal_ips: Box<[IpAddr]>,
    external_ips: Box<[IpAddr]>,
    /// Where its pods' addresses come from, unless the network plugin has a source of its own.
    pub pod_ranges: Box<[IpNet]>,
}

impl Node {
    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> {
        self.internal_ips.iter().chain(&self.external_ips).copied()
    }

    /// The EC2 instance behind a `providerID` such as `aws:///eu-central-1a/i-0abc`.
    pub fn instance_id(&self) -> Option<&str> {
        self.provider_id.rsplit('/').next().filter(|id| id.starts_with("i-"))
    }

    /// Whether an autoscaler is about to remove it. Its pods are evicted only later.
    pub fn is_leaving(&self) -> bool {
        self.taints.iter().any(|taint| {
            taint.key == "ToBeDeletedByClusterAutoscaler"
                || (taint.key == "karpenter.sh/disrupted" && taint.effect == "NoSchedule")
        })
    }

    pub fn zone(&self) -> Option<&str> {
        self.meta.labels.get("topology.kubernetes.io/zone")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Taint {
    pub key: Text,
    pub effect: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireNode {
    metadata: Meta,
    spec: WireNodeSpec,
    status: WireNodeStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireNodeSpec {
    #[serde(rename = "providerID")]
    provider_id: Box<str>,
    taints: Box<[Taint]>,
    #[serde(rename = "podCIDRs")]
    pod_cidrs: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireNodeStatus {
    conditions: Vec<WireEntry>,
    addresses: Vec<WireEntry>,
}

/// A condition or an address.
#[derive(Default, Deserialize)]
#[serde(default)]
struct WireEntry {
    r#type: String,
    status: ConditionStatus,
    address: String,
}

impl From<WireNode> for Node {
    fn from(WireNode { metadata, spec, status }: WireNode) -> Self {
        let addresses = |kind: &str| {
            let entries = status.addresses.iter().filter(|entry| entry.r#type == kind);
            entries.filter_map(|entry| entry.address.parse().ok()).collect()
        };
        let ready = status.conditions.iter().find(|entry| entry.r#type == "Ready");
        Self {
            meta: Meta { annotations: StringMap::default(), ..metadata },
            provider_id: spec.provider_id,
            taints: spec.taints,
            ready: ready.map(|entry| entry.status).unwrap_or_default(),
            internal_ips: addresses("InternalIP"),
            external_ips: addresses("ExternalIP"),
            pod_ranges: spec.pod_cidrs.iter().filter_map(|range| range.parse().ok()).collect(),
        }
    }
}
