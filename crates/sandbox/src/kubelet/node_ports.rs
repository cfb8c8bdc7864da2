//! What kube-proxy would program: node ports, and the endpoints behind them.

use std::net::SocketAddr;

use kube::ResourceExt;
use kube::api::DynamicObject;
use serde_json::Value;

use super::{Tables, each, nodes, port};
use crate::cloud::{NodeEndpoint, NodePort};

pub(super) fn table(tables: &Tables) -> Vec<NodePort> {
    let mut table = Vec::new();
    for service in tables.services.objects.values() {
        let spec = &service.data["spec"];
        table.extend(each(&spec["ports"]).filter_map(|service_port| {
            Some(NodePort {
                port: port(&service_port["nodePort"])?,
                local: spec["externalTrafficPolicy"] == "Local",
                health_port: port(&spec["healthCheckNodePort"]),
                endpoints: endpoints(tables, service, service_port["name"].as_str().unwrap_or_default()),
            })
        }));
    }
    table
}

fn endpoints(tables: &Tables, service: &DynamicObject, port_name: &str) -> Vec<NodeEndpoint> {
    let slices = tables.slices.objects.values().filter(|slice| {
        slice.metadata.namespace == service.metadata.namespace
            && slice.labels().get("kubernetes.io/service-name") == service.metadata.name.as_ref()
    });
    let all = slices.flat_map(|slice| {
        let named = each(&slice.data["ports"]).find(|p| p["name"].as_str().unwrap_or_default() == port_name);
        let number = named.and_then(|named| port(&named["port"]));
        each(&slice.data["endpoints"]).filter_map(move |endpoint| Some((endpoint, number?)))
    });
    let locate = |(endpoint, number): (&Value, u16)| {
        let address = SocketAddr::new(endpoint["addresses"][0].as_str()?.parse().ok()?, number);
        let node = endpoint["nodeName"].as_str().and_then(|name| tables.node(name));
        Some(NodeEndpoint { address, instance: node.and_then(nodes::instance_id) })
    };
    let with = |condition: &str| -> Vec<NodeEndpoint> {
        all.clone().filter(|(endpoint, _)| endpoint["conditions"][condition] != false).filter_map(locate).collect()
    };
    // Terminating pods that still serve are the last resort.
    Some(with("ready")).filter(|ready| !ready.is_empty()).unwrap_or_else(|| with("serving"))
}
