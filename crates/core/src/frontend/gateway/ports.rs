//! One port of the load balancer: the Gateway's listeners that share it, and its settings.

use std::collections::BTreeSet;

use lbc_aws_types::{AlpnPolicy, MutualTls, Protocol};

use super::listeners::GatewayListener;
use super::route_state::RouteState;
use super::{GatewayContext, client_certificates, path};
use crate::api::gateway::{ListenerConfiguration, LoadBalancerConfigurationSpec};
use crate::assemble::Fault;
use crate::diagnostic::{Code, Field};
use crate::model::Certificate;

pub(super) const SETTING: &str = "listenerConfigurations";

/// A fault in the Gateway's settings that concerns one port alone.
pub(super) type Obstacle = (Field, Fault);

pub(super) struct GatewayPort<'a> {
    pub number: u16,
    pub protocol: Protocol,
    pub config: Option<&'a ListenerConfiguration>,
    pub is_routed: bool,
    /// What AWS has on this port, if it has the same protocol.
    pub live: Option<&'a lbc_aws_types::Listener>,
    pub mutual_tls: Option<MutualTls>,
    pub certificates: Vec<Certificate>,
    /// Some of its certificates cannot be told now.
    pub lacks_certificates: bool,
}

pub(super) fn entries(spec: &LoadBalancerConfigurationSpec) -> impl DoubleEndedIterator<Item = &ListenerConfiguration> {
    spec.listener_configurations.iter().flatten()
}

pub(super) fn port_of(entry: &ListenerConfiguration) -> Option<u16> {
    entry.protocol_port.rsplit(':').next()?.parse().ok()
}

/// The ports of the valid listeners, ascending, less those that have an obstacle.
pub(super) fn gather<'a>(
    sections: &mut [GatewayListener],
    states: &mut [RouteState],
    context: &GatewayContext<'a>,
) -> Vec<GatewayPort<'a>> {
    let numbers: BTreeSet<u16> = sections.iter().filter(|one| one.valid).map(|one| one.spec.port).collect();
    warn_of_idle_entries(sections, context);
    let mut ports = Vec::new();
    for number in numbers {
        match read(number, sections, context) {
            Ok(port) => ports.push(port),
            Err(obstacle) => block(number, obstacle, sections, states, context),
        }
    }
    ports
}

fn read<'a>(
    number: u16,
    sections: &[GatewayListener],
    context: &GatewayContext<'a>,
) -> Result<GatewayPort<'a>, Obstacle> {
    let sharing = || sections.iter().filter(|one| one.valid && one.spec.port == number);
    // Of valid listeners, only TCP and UDP share a port.
    let protocols = sharing().filter_map(GatewayListener::protocol);
    let protocol = protocols.reduce(|a, b| if a == b { a } else { Protocol::TcpUdp }).unwrap_or(Protocol::Tcp);
    let is_routed = sharing().any(|section| !section.routes.is_empty());
    let key = format!("{protocol}:{number}");
    let config =
        context.config.balancer.get(|spec| entries(spec).rfind(|one| one.protocol_port.eq_ignore_ascii_case(&key)));
    match config {
        Some(config) => warn_of_idle_fields(config, protocol, context),
        None => warn_of_other_protocol(number, &key, context),
    }
    let protocol = match (config.and_then(|config| config.quic_enabled), protocol) {
        (Some(true), Protocol::Udp) => Protocol::Quic,
        (Some(true), Protocol::TcpUdp) => Protocol::TcpQuic,
        (Some(true), _) if is_routed => {
            let fault = Fault::invalid(format!("{key} cannot use QUIC"), "set quicEnabled for UDP only");
            return Err((context.config.balancer.field(SETTING), fault));
        }
        _ => protocol,
    };
    let mut listeners = context.facts.live.main().into_iter().flat_map(|live| &live.listeners);
    let mut port = GatewayPort {
        number,
        protocol,
        config,
        is_routed,
        live: listeners.find(|one| (one.spec.port, one.spec.protocol) == (number, protocol)),
        mutual_tls: None,
        certificates: Vec::new(),
        lacks_certificates: false,
    };
    port.mutual_tls = client_certificates::settle(&port, sections, context)?;
    Ok(port)
}

/// A port that is closed stays so. One that is open keeps what it has, since its routes are held.
fn block(
    number: u16,
    (field, fault): Obstacle,
    sections: &mut [GatewayListener],
    states: &mut [RouteState],
    context: &GatewayContext,
) {
    let is_open = context.live_routes(number).next().is_some();
    let message = format!("port {number} of {} gets nothing new; {}", context.object, fault.message);
    let of_route = Fault { message, ..fault.clone() };
    for section in sections.iter_mut().filter(|one| one.valid && one.spec.port == number) {
        section.serves = false;
        section.fault = Some(("UnsupportedValue", fault.clone().on(&context.object, field.clone())));
        for &place in section.routes.keys() {
            let state = &mut states[place];
            let field = path("spec.parentRefs");
            if is_open && !state.paused {
                state.hold(field, of_route.clone());
            } else {
                state.note(field, Fault { code: Code::NotAttached, ..of_route.clone() });
            }
        }
    }
}

fn warn_of_idle_entries(sections: &[GatewayListener], context: &GatewayContext) {
    let own = context.config.own.into_iter().flat_map(|config| entries(&config.spec));
    for entry in own.filter(|entry| !sections.iter().any(|section| Some(section.spec.port) == port_of(entry))) {
        let why = format!("no listener has the port of the entry {:?}", entry.protocol_port);
        context.ignore(context.config.balancer.field(SETTING), &why, "correct its protocolPort, or remove it");
    }
}

fn warn_of_other_protocol(number: u16, key: &str, context: &GatewayContext) {
    let config = &context.config.balancer;
    if let Some(stray) = config.get(|spec| entries(spec).find(|one| port_of(one) == Some(number))) {
        let why = format!("the entry {:?} does not have the protocol of that port", stray.protocol_port);
        context.ignore(config.field(SETTING), &why, &format!("write {key}"));
    }
}

fn warn_of_idle_fields(config: &ListenerConfiguration, protocol: Protocol, context: &GatewayContext) {
    let fields = [
        ("defaultCertificate", config.default_certificate.is_some(), protocol.is_secure()),
        ("certificates", !config.certificates.is_empty(), protocol.is_secure()),
        ("sslPolicy", config.ssl_policy.is_some(), protocol.is_secure()),
        ("alpnPolicy", config.alpn_policy.is_some_and(|policy| policy != AlpnPolicy::None), protocol == Protocol::Tls),
        ("targetGroupStickiness", config.target_group_stickiness == Some(true), !protocol.is_http()),
    ];
    for (name, ..) in fields.into_iter().filter(|(_, stated, applies)| *stated && !applies) {
        let why =
            format!("the entry {:?} has {name}, and {protocol} listeners have no such setting", config.protocol_port);
        context.ignore(context.config.balancer.field(SETTING), &why, "remove it");
    }
}
