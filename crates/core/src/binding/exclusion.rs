//! Why an address that an EndpointSlice lists without a pod is no target.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use crate::cluster::Cluster;
use crate::diagnostic::Kind;
use crate::settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Exclusion {
    NoAddress,
    NotPrivate,
    OtherFamily,
    NoPort,
    NoServerId,
    UnknownPod,
    OfPod,
    OfNode,
    OfService,
    InPodRange,
}

impl Exclusion {
    /// AWS takes the ranges of RFC 1918 and RFC 6598. For IPv6 it takes those of the VPC and its peers, which only it knows.
    pub fn by_range(address: IpAddr) -> Option<Self> {
        let may_be_taken = match address {
            IpAddr::V4(v4) => v4.is_private() || matches!(v4.octets(), [100, 64..=127, ..]),
            IpAddr::V6(v6) => v6.is_unique_local() || matches!(v6.segments(), [0x2000..=0x3fff, ..]),
        };
        (!may_be_taken).then_some(Self::NotPrivate)
    }

    /// Those of `addresses` that are the cluster's own.
    pub fn by_holder(addresses: &BTreeSet<IpAddr>, cluster: &Cluster, settings: &Settings) -> BTreeMap<IpAddr, Self> {
        let mut found = BTreeMap::new();
        if addresses.is_empty() {
            return found;
        }
        // Of several reasons the last counts: a pod on the host's network has its node's address.
        let mut note = |held: &mut dyn Iterator<Item = IpAddr>, reason| {
            found.extend(held.filter(|address| addresses.contains(address)).map(|address| (address, reason)));
        };
        note(&mut cluster.services.iter().flat_map(|service| service.addresses()), Self::OfService);
        if settings.watch_namespace.is_some() {
            let ranges = || cluster.nodes.iter().flat_map(|node| &node.pod_ranges);
            let mut in_range = addresses.iter().copied().filter(|address| ranges().any(|one| one.contains(address)));
            note(&mut in_range, Self::InPodRange);
        }
        for (_, pod) in cluster.unreadable.iter().filter(|(object, _)| object.kind == Kind::Pod) {
            note(&mut addresses.iter().copied().filter(|address| pod.mentions(&address.to_string())), Self::OfPod);
        }
        note(&mut cluster.pods.addresses(), Self::OfPod);
        note(&mut cluster.nodes.iter().flat_map(|node| node.addresses()), Self::OfNode);
        found
    }

    /// Whether the load balancer would reach into the cluster there. It has no route to a cluster IP, so a target that
    /// answers at one is a machine elsewhere with the same address.
    pub fn leads_into_cluster(self) -> bool {
        matches!(self, Self::OfPod | Self::OfNode | Self::InPodRange)
    }

    /// The cause and the fix. They name no pod, which may be another tenant's.
    pub fn explain(self) -> (&'static str, &'static str) {
        const SELECT_PODS: &str = "remove the address; to reach pods, forward to a Service that selects them";
        match self {
            Self::NoAddress => {
                ("AWS takes only IP addresses", "list the host's private addresses, in a slice of type IPv4 or IPv6")
            }
            Self::NotPrivate => (
                "only private addresses can be targets",
                "list an address in 10.0.0.0/8, 100.64.0.0/10, 172.16.0.0/12 or 192.168.0.0/16, or an IPv6 address of \
                 the VPC or of a peered one",
            ),
            Self::OtherFamily => (
                "the target group is of the other address family",
                "list addresses of its family, or change the Service's ipFamilies; IPv6 needs a dualstack load balancer",
            ),
            Self::NoPort => (
                "the slice has no number for the Service's port",
                "give the slice a port with the name of the Service's port, and the number that the backend listens on",
            ),
            Self::NoServerId => ("a QUIC target group takes only pods, which have server ids", "use UDP or TCP_UDP"),
            Self::UnknownPod => ("the targetRef names no pod of this cluster", "remove the targetRef"),
            Self::OfPod => ("a pod's address cannot be an external target", SELECT_PODS),
            Self::OfNode => (
                "a node's address cannot be an external target",
                "remove the address; to reach nodes, use instance targets",
            ),
            Self::OfService => {
                ("a load balancer cannot reach a Service's cluster IP", "forward to that Service itself")
            }
            Self::InPodRange => ("an address in a node's podCIDRs cannot be an external target", SELECT_PODS),
        }
    }
}
