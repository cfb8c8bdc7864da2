//! Ports and protocols that a listener leaves to its only endpoint.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::Protocol;

use crate::api::accelerator::{Endpoint, GlobalAcceleratorSpec, Listener, ListenerProtocol, PortRange};
use crate::assemble::Fault;
use crate::diagnostic::Code;

/// Discovery works only where there is one listener, one endpoint group and one endpoint.
pub fn endpoint_to_discover(spec: &GlobalAcceleratorSpec) -> Option<&Endpoint> {
    let [listener] = spec.listeners.as_slice() else { return None };
    let [group] = listener.endpoint_groups.as_slice() else { return None };
    let [endpoint] = group.endpoints.as_slice() else { return None };
    (listener.protocol.is_none() || listener.port_ranges.is_none()).then_some(endpoint)
}

/// The template, completed from the load balancer's listeners: once for each protocol, unless it states one.
pub(super) fn discover(template: &Listener, found: &[lbc_aws_types::Listener]) -> Result<Vec<Listener>, Fault> {
    let mut ports: BTreeMap<_, BTreeSet<u16>> = BTreeMap::new();
    for lbc_aws_types::Listener { spec, .. } in found {
        let protocols: &[ListenerProtocol] = match spec.protocol {
            Protocol::Http | Protocol::Https | Protocol::Tcp | Protocol::Tls => &[ListenerProtocol::Tcp],
            Protocol::Udp | Protocol::Quic => &[ListenerProtocol::Udp],
            Protocol::TcpUdp | Protocol::TcpQuic => &[ListenerProtocol::Tcp, ListenerProtocol::Udp],
            Protocol::Geneve => &[],
        };
        for protocol in protocols {
            ports.entry(*protocol).or_default().insert(spec.port);
        }
    }
    let protocols = template.protocol.map_or_else(|| ports.keys().copied().collect(), |stated| vec![stated]);
    let complete = |protocol| {
        let ranges = template.port_ranges.clone().or_else(|| ports.get(&protocol).map(as_ranges))?;
        Some(Listener { protocol: Some(protocol), port_ranges: Some(ranges), ..template.clone() })
    };
    let listeners = protocols.into_iter().map(complete).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty());
    listeners.ok_or_else(|| {
        let cause = "the endpoint has no listener to take ports from";
        Fault::new(Code::MissingResource, cause, "state the listener's protocol and portRanges")
    })
}

fn as_ranges(ports: &BTreeSet<u16>) -> Vec<PortRange> {
    let mut ranges: Vec<PortRange> = Vec::new();
    for &port in ports {
        match ranges.last_mut() {
            Some(range) if port - 1 == range.to_port => range.to_port = port,
            _ => ranges.push(PortRange { from_port: port, to_port: port }),
        }
    }
    ranges
}
