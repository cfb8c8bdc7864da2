//! From the Service's ports to listeners.

use lbc_aws_types::{Actions, AlpnPolicy, Attributes, Protocol};

use super::targets::ServiceTargetGroups;
use super::{ServiceInput, actions};
use crate::annotations::{nlb, quote};
use crate::assemble::{Backend, Fault};
use crate::cluster::{PortProtocol, ServicePort};
use crate::diagnostic::{Code, Field};
use crate::model::TargetGroupRef;
use crate::settings::{Gate, parse_bool};

/// The legacy cloud provider's way to name every port.
const EVERY_PORT: &str = "*";

pub(super) struct ServiceListener {
    pub port: u16,
    pub protocol: Protocol,
    pub actions: Actions<TargetGroupRef>,
    pub attributes: Attributes,
    pub certificates: Vec<String>,
    pub ssl_policy: Option<String>,
    pub alpn: Option<AlpnPolicy>,
}

/// The annotations that change a port's protocol.
struct Upgrades {
    certificates: Vec<String>,
    tls_ports: Vec<String>,
    quic_ports: Vec<String>,
    joins_tcp_and_udp: bool,
}

pub(super) fn parse<'a>(input: &ServiceInput<'a>, groups: &mut ServiceTargetGroups<'a, '_>) -> Vec<ServiceListener> {
    let upgrades = Upgrades::parse(input);
    let ports = &input.service.spec.ports;
    let mut listeners = Vec::new();
    for (index, port) in ports.iter().enumerate() {
        let field = Field::Path(format!("spec.ports[{index}]"));
        if port.protocol == PortProtocol::Sctp {
            input.report(
                field,
                Fault::invalid("an NLB cannot carry SCTP", "use TCP or UDP, or move the port to another Service"),
            );
        } else if let Some(first) = ports.iter().take(index).find(|earlier| earlier.port == port.port) {
            upgrades.check_twins(first, port, field, input);
        } else if let Some(protocol) = input.accept(nlb::QUIC_ENABLED_PORTS.field(), upgrades.protocol(port, ports)) {
            let backend = Backend { service: input.service, port };
            listeners.extend(listener(backend, protocol, field, &upgrades.certificates, input, groups));
        }
    }
    listeners
}

/// How annotations name one listener, such as `TCP-80`.
pub(super) fn suffix(protocol: Protocol, port: u16) -> String {
    format!("{protocol}-{port}")
}

/// Whether a list entry is the port's name or number.
pub(super) fn names(entry: &str, port: &ServicePort) -> bool {
    port.name == *entry || entry == port.port.to_string()
}

fn listener<'a>(
    backend: Backend<'a>,
    protocol: Protocol,
    field: Field,
    certificates: &[String],
    input: &ServiceInput<'a>,
    groups: &mut ServiceTargetGroups<'a, '_>,
) -> Option<ServiceListener> {
    let reader = &input.reader;
    let port = backend.port.port;
    let is_tls = protocol == Protocol::Tls;
    let decrypts = is_tls && reader.raw(nlb::BACKEND_PROTOCOL) != Some("ssl");
    let own_group = groups.add(backend, None, if decrypts { Protocol::Tcp } else { protocol }, field);
    let answer = actions::answer(own_group, protocol, port, input, groups);
    let attributes = reader.get_for(nlb::LISTENER_ATTRIBUTES, &suffix(protocol, port)).or_default();
    let ssl_policy =
        if is_tls { reader.get(nlb::SSL_NEGOTIATION_POLICY).filter(|name| !name.is_empty()).ok() } else { None };
    let alpn = if is_tls { reader.get(nlb::ALPN_POLICY).ok() } else { None };
    Some(ServiceListener {
        port,
        protocol,
        actions: answer?.into(),
        attributes: if is_tls { Attributes::new() } else { attributes },
        certificates: if is_tls { certificates.to_vec() } else { Vec::new() },
        ssl_policy,
        alpn,
    })
}

impl Upgrades {
    fn parse(input: &ServiceInput) -> Self {
        let reader = &input.reader;
        let ports = &input.service.spec.ports;
        let tls_ports = reader.get(nlb::SSL_PORTS).or_default();
        for entry in
            tls_ports.iter().filter(|entry| *entry != EVERY_PORT && !ports.iter().any(|port| names(entry, port)))
        {
            let message = format!("the Service has no port {}", quote(entry));
            reader.report(Code::InvalidValue, nlb::SSL_PORTS, message, "list names or numbers from spec.ports");
        }
        let joins = reader.raw(nlb::ENABLE_TCP_UDP_LISTENER).and_then(|text| parse_bool(text).ok());
        Self {
            certificates: reader.get(nlb::SSL_CERT).or_default(),
            tls_ports,
            quic_ports: reader.get(nlb::QUIC_ENABLED_PORTS).or_default(),
            joins_tcp_and_udp: joins.unwrap_or(input.settings.gates.on(Gate::EnableTCPUDPListener)),
        }
    }

    fn protocol(&self, port: &ServicePort, all: &[ServicePort]) -> Result<Protocol, Fault> {
        let is_joined =
            self.joins_tcp_and_udp && all.iter().any(|twin| twin.port == port.port && twin.protocol != port.protocol);
        let wants_tls =
            self.tls_ports.is_empty() || self.tls_ports.iter().any(|entry| entry == EVERY_PORT || names(entry, port));
        let wants_quic = self.quic_ports.iter().any(|entry| names(entry, port));
        Ok(match (is_joined, port.protocol, wants_quic) {
            (true, _, false) => Protocol::TcpUdp,
            (true, _, true) => Protocol::TcpQuic,
            (false, PortProtocol::Udp, false) => Protocol::Udp,
            (false, PortProtocol::Udp, true) => Protocol::Quic,
            (false, _, true) => {
                let message = format!("QUIC runs over UDP, and port {} is a TCP port", port.port);
                return Err(Fault::invalid(message, "list UDP ports only"));
            }
            _ if wants_tls && !self.certificates.is_empty() => Protocol::Tls,
            _ => Protocol::Tcp,
        })
    }

    /// Two ports of one number share a listener, and the first one's target group.
    fn check_twins(&self, first: &ServicePort, second: &ServicePort, field: Field, input: &ServiceInput) {
        let (message, fix) = if !self.joins_tcp_and_udp {
            let message = format!("an earlier port has the number {} too, so this one gets no listener", first.port);
            (message, format!(r#"set {} to "true""#, nlb::ENABLE_TCP_UDP_LISTENER.short_name()))
        } else if first.target_port() != second.target_port() {
            let message = format!(
                "TCP and UDP on port {} share a target group, so both go to the earlier targetPort",
                first.port
            );
            (message, "give both the same targetPort".into())
        } else {
            return;
        };
        input.report(field, Fault::new(Code::NoEffect, message, fix));
    }
}
