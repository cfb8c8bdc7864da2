//! Stand-ins for the Services that routes lead to and the files lack, so that those routes are built and checked.

use std::collections::{BTreeMap, BTreeSet};

use lbc_core::annotations::{CheckPort, alb};
use lbc_core::api::port_text;
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::frontend::ingress;
use serde_json::{Value, json};

/// A port's name or number, and its protocol.
type Port = (String, &'static str);

/// By namespace and name.
#[derive(Default)]
pub struct AssumedServices(BTreeMap<(String, String), BTreeSet<Port>>);

impl AssumedServices {
    /// For an object that is about to take the place of any stand-in.
    pub fn forget(&mut self, object: &ObjectRef) {
        if object.kind == Kind::Service {
            self.0.remove(&(object.namespace.clone(), object.name.clone()));
        }
    }

    /// A stand-in has the ports that are asked of it, and suits both target types.
    pub fn add_for<'a>(&mut self, objects: impl IntoIterator<Item = &'a ObjectRef>, cluster: &mut Cluster) {
        let mut changed = BTreeSet::new();
        for (service, port) in objects.into_iter().flat_map(|object| wanted_ports(object, cluster)) {
            let is_real = cluster.services.get(&service.0, &service.1).is_some() && !self.0.contains_key(&service);
            if !is_real && self.0.entry(service.clone()).or_default().insert(port) {
                changed.insert(service);
            }
        }
        for service in changed {
            let ports = (1_u16..=u16::MAX).rev().zip(&self.0[&service]).map(|(spare, (port, protocol))| {
                match port.parse::<u16>() {
                    Ok(number) => json!({"port": number, "protocol": protocol}),
                    Err(_) => json!({"name": port, "port": spare, "protocol": protocol}),
                }
            });
            let spec = json!({"type": "NodePort", "selector": {"app": "any"}, "ports": Value::from_iter(ports)});
            let metadata = json!({"namespace": service.0, "name": service.1});
            // What cannot be made up stays missing.
            cluster.insert(json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})).ok();
        }
    }
}

fn wanted_ports(object: &ObjectRef, cluster: &Cluster) -> Vec<((String, String), Port)> {
    let mut wanted = Vec::new();
    if let Some(one) = cluster.ingresses.get(&object.namespace, &object.name).filter(|_| object.kind == Kind::Ingress) {
        let check_port = match alb::HEALTHCHECK_PORT.peek(&one.meta.annotations).ok() {
            Some(CheckPort::Name(name)) => Some(name),
            _ => None,
        };
        for (name, port) in ingress::service_ports(one) {
            let ports = [port_text(&port)].into_iter().chain(check_port.clone());
            wanted.extend(ports.map(|port| ((object.namespace.clone(), name.clone()), (port, "TCP"))));
        }
    }
    let rules = cluster.route(object).into_iter().flat_map(|route| route.spec.rules.iter().flatten());
    for backend in rules.flat_map(|rule| &rule.backend_refs) {
        let is_a_service = backend.target.kind.as_deref().is_none_or(|kind| kind == "Service");
        let Some(port) = backend.port.filter(|_| is_a_service) else { continue };
        let (namespace, name) = backend.target.locate(&object.namespace);
        let protocol = if object.kind == Kind::UdpRoute { "UDP" } else { "TCP" };
        let ports =
            [(port.to_string(), protocol)].into_iter().chain(configured_check_ports(cluster).map(|port| (port, "TCP")));
        wanted.extend(ports.map(|port| ((namespace.into(), name.into()), port)));
    }
    wanted
}

/// The names of ports that any TargetGroupConfiguration sends health checks to.
fn configured_check_ports(cluster: &Cluster) -> impl Iterator<Item = String> {
    let settings = cluster.target_group_configurations.iter().flat_map(|config| {
        config
            .spec
            .route_configurations
            .iter()
            .map(|entry| &entry.target_group_props)
            .chain([&config.spec.default_configuration])
    });
    let ports = settings.filter_map(|props| props.health_check_config.as_ref()?.health_check_port.clone());
    ports.filter(|port| port != "traffic-port" && port.parse::<u16>().is_err())
}
