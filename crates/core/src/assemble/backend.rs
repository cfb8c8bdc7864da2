//! One port of a Service, as the far end of a target group.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws_types::{IpAddressType, IpFamily, TargetType};

use super::Fault;
use crate::annotations::{CheckPort, Reader, own};
use crate::api::port_text;
use crate::cluster::{AddressType, Object, Service, ServicePort, ServiceType, TrafficPolicy};
use crate::diagnostic::Code;
use crate::settings::{Gate, Settings};

/// Stands for a node port that the API server has yet to allocate, in a Service that was read from a file.
const UNALLOCATED: u16 = 30000;

#[derive(Clone, Copy, Debug)]
pub struct Backend<'a> {
    pub service: &'a Service,
    pub port: &'a ServicePort,
}

impl<'a> Backend<'a> {
    pub fn find(service: &'a Service, reference: &IntOrString) -> Result<Self, Fault> {
        if let Some(port) = service.port(reference) {
            return Ok(Self { service, port });
        }
        let describe = |port: &ServicePort| match port.name.as_str() {
            "" => port.port.to_string(),
            name => format!("{} ({name})", port.port),
        };
        let ports: Vec<_> = service.spec.ports.iter().map(describe).collect();
        let fix = match service.spec.ports.iter().find(|port| port.target_port() == *reference) {
            Some(port) => format!("that is a targetPort; name the Service's own port, {}", describe(port)),
            None if ports.is_empty() => "give the Service a port".into(),
            None => format!("name one of its ports: {}", ports.join(", ")),
        };
        let message = format!("unable to find port {:?} on {}", port_text(reference), label(service));
        Err(Fault::new(Code::MissingPort, message, fix))
    }

    /// The target type of a Service for which none is stated. Only ip targets can be outside the cluster.
    pub fn default_target_type(service: &Service, settings: &Settings) -> TargetType {
        if service.asks_for_external_targets() { TargetType::Ip } else { settings.default_target_type }
    }

    /// Fails if nobody can tell whether the Service wants external targets.
    pub fn check_external_targets(service: &Service) -> Result<(), Fault> {
        if !service.asks_for_external_targets() {
            return Ok(());
        }
        let reader = Reader::new(service.object_ref(), &service.meta.annotations);
        reader.get(own::EXTERNAL_TARGETS);
        reader.finish().pop().map_or(Ok(()), |fault| {
            Err(Fault::invalid(format!("{} cannot be read: {}", annotation_of(service), fault.message), fault.fix))
        })
    }

    /// Why the annotation for external targets does nothing on this Service.
    pub fn idle_annotation(service: &Service) -> Option<Fault> {
        let (why, fix) = match service.spec.type_ {
            _ if !service.has_external_targets_annotation() || service.asks_for_external_targets() => return None,
            ServiceType::ExternalName => (
                "AWS takes no host name as a target",
                "make it a ClusterIP Service without a selector, and list the addresses in an EndpointSlice",
            ),
            _ => ("the Service has a selector", "remove the selector or the annotation"),
        };
        Some(Fault::new(Code::NoEffect, format!("{} has no effect, since {why}", annotation_of(service)), fix))
    }

    /// The port that the target group is created with. Targets are registered with their own.
    pub fn group_port(self, target_type: TargetType, settings: &Settings) -> Result<u16, Fault> {
        if target_type == TargetType::Ip && !settings.gates.on(Gate::EnableIPTargetType) {
            let message = "ip targets are switched off by the feature gate EnableIPTargetType";
            return Err(Fault::invalid(message, "use instance targets, or switch the gate on"));
        }
        self.ungated_group_port(target_type)
    }

    /// For the callers that `EnableIPTargetType` does not bind.
    pub fn ungated_group_port(self, target_type: TargetType) -> Result<u16, Fault> {
        Self::check_external_targets(self.service)?;
        if target_type == TargetType::Instance { self.node_port() } else { Ok(self.numeric_target_port().unwrap_or(1)) }
    }

    /// The port that traffic arrives at. For ip targets it may be the name of a container's port.
    pub fn traffic_port(self, target_type: TargetType) -> IntOrString {
        match target_type {
            TargetType::Instance => IntOrString::Int(self.port.node_port.unwrap_or(UNALLOCATED).into()),
            _ => self.port.target_port(),
        }
    }

    /// `None` is the traffic port.
    pub fn check_port(self, target_type: TargetType, port: &CheckPort) -> Result<Option<u16>, Fault> {
        let name = match port {
            CheckPort::Traffic => return Ok(None),
            CheckPort::Number(number) => return Ok(Some(*number)),
            CheckPort::Name(name) => name,
        };
        let named = Self::find(self.service, &IntOrString::String(name.clone()))?;
        if target_type == TargetType::Instance {
            return named.node_port().map(Some);
        }
        named.numeric_target_port().map(Some).ok_or_else(|| {
            let message =
                format!("the port {name:?} of {} has a named targetPort, and AWS needs a number", label(self.service));
            Fault::invalid(message, "write the container's port number, or traffic-port")
        })
    }

    /// The port on which each node tells whether it runs one of the pods, if only such nodes take traffic.
    pub fn local_check_port(self, target_type: TargetType) -> Option<u16> {
        let spec = &self.service.spec;
        let is_local = target_type == TargetType::Instance
            && spec.external_traffic_policy == TrafficPolicy::Local
            && spec.type_ == ServiceType::LoadBalancer;
        is_local.then(|| spec.health_check_node_port.unwrap_or(UNALLOCATED))
    }

    pub fn ip_family(self, balancer: IpAddressType) -> Result<IpFamily, Fault> {
        let spec = &self.service.spec;
        match (spec.ip_families.contains(&AddressType::Ipv6), balancer) {
            (false, _) => Ok(IpFamily::Ipv4),
            (true, IpAddressType::Ipv4) if spec.ip_families.contains(&AddressType::Ipv4) => Ok(IpFamily::Ipv4),
            (true, IpAddressType::Ipv4) => Err(Fault::invalid(
                format!("{} has only IPv6 addresses, which an ipv4 load balancer cannot reach", label(self.service)),
                "set the load balancer's address type to dualstack",
            )),
            // Kubernetes gives a headless Service without a selector both families, whatever its endpoints are.
            (true, _) if self.service.asks_for_external_targets() && spec.ip_families[0] == AddressType::Ipv4 => {
                Ok(IpFamily::Ipv4)
            }
            (true, _) => Ok(IpFamily::Ipv6),
        }
    }

    /// Why the target group will lack the targets that are meant, if the Service alone shows it.
    pub fn warning(self, target_type: TargetType) -> Option<Fault> {
        if self.service.asks_for_external_targets() {
            return (target_type == TargetType::Instance).then(|| {
                let message = format!("{} has no effect, since the targets are instances", annotation_of(self.service));
                Fault::new(Code::NoEffect, message, "set the target type to ip, or remove the annotation")
            });
        }
        Self::idle_annotation(self.service).or_else(|| self.lack_of_pods(target_type))
    }

    fn lack_of_pods(self, target_type: TargetType) -> Option<Fault> {
        let (why, fix) = match &self.service.spec {
            spec if spec.type_ == ServiceType::ExternalName => (
                "is of type ExternalName, so it has no pods to register",
                "forward to a Service that selects pods, or redirect",
            ),
            spec if spec.selector.is_empty() && target_type == TargetType::Ip => (
                "has no selector, and only endpoints that refer to a pod are registered",
                "give it a selector, or a targetRef on each of its endpoints; for addresses outside the cluster, \
                 annotate it with aws-lbc/external-targets: \"true\"",
            ),
            _ => return None,
        };
        Some(Fault::new(Code::NoEndpoints, format!("{} {why}", label(self.service)), fix))
    }

    fn node_port(self) -> Result<u16, Fault> {
        let spec = &self.service.spec;
        let fix = match (self.port.node_port, spec.type_) {
            (Some(port), _) => return Ok(port),
            (None, ServiceType::ClusterIp | ServiceType::ExternalName) => {
                "make the Service a NodePort or a LoadBalancer"
            }
            (None, _) if spec.allocate_load_balancer_node_ports == Some(false) => {
                "remove allocateLoadBalancerNodePorts: false"
            }
            (None, _) => return Ok(UNALLOCATED),
        };
        let message = format!(
            "instance targets need a node port, and port {} of {} has none",
            self.port.port,
            label(self.service)
        );
        Err(Fault::invalid(message, format!("set the target type to ip, or {fix}")))
    }

    fn numeric_target_port(self) -> Option<u16> {
        match self.port.target_port() {
            IntOrString::Int(number) => number.try_into().ok(),
            IntOrString::String(_) => None,
        }
    }
}

fn label(service: &Service) -> String {
    format!("Service {}/{}", service.meta.namespace, service.meta.name)
}

fn annotation_of(service: &Service) -> String {
    format!("the annotation {} of {}", own::EXTERNAL_TARGETS.name(), label(service))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ipv4_load_balancer_takes_any_service_that_has_ipv4() {
        let family = |families: &str| {
            let spec =
                format!(r#"{{"selector": {{"app": "a"}}, "ipFamilies": {families}, "ports": [{{"port": 80}}]}}"#);
            let service =
                crate::cluster::decode(&format!(r#"{{"metadata": {{"name": "a"}}, "spec": {spec}}}"#)).unwrap();
            Backend::find(&service, &IntOrString::Int(80)).unwrap().ip_family(IpAddressType::Ipv4).ok()
        };
        assert_eq!(family(r#"["IPv4", "IPv6"]"#), Some(IpFamily::Ipv4));
        assert_eq!(family(r#"["IPv6"]"#), None);
    }
}
