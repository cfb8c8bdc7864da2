//! One port of the load balancer: the Gateway's listeners that share it, and the AWS listener that they become.

use std::collections::BTreeSet;

use lbc_aws::{AlpnPolicy, ListenerSpec, MutualTls, Protocol, Switch, Tags, Word};

use super::Scene;
use super::listeners::Section;
use crate::api::KeyValue;
use crate::api::gateway::{ListenerConfiguration, MutualAuthentication, MutualAuthenticationMode};
use crate::build::{Fault, bare_listener, existing};
use crate::diagnostic::Code;
use crate::model::{Certificate, Listener};

const SETTING: &str = "listenerConfigurations";

pub(super) struct Port<'a> {
    pub number: u16,
    pub protocol: Protocol,
    pub config: Option<&'a ListenerConfiguration>,
    /// What AWS has on this port, if it has the same protocol.
    pub live: Option<&'a ListenerSpec>,
    pub certificates: Vec<Certificate>,
    /// Some of its certificates cannot be told now.
    pub lacks_certificates: bool,
}

/// The ports of the valid listeners, ascending.
pub(super) fn gather<'a>(sections: &[Section], scene: &Scene<'a>) -> Vec<Port<'a>> {
    let numbers: BTreeSet<u16> = sections.iter().filter(|one| one.valid).map(|one| one.spec.port).collect();
    let port = |number: u16| {
        let sharing = sections.iter().filter(|one| one.valid && one.spec.port == number);
        let protocol = common_protocol(sharing.clone());
        let protocol = protocol.or_else(|| {
            let message = format!("the listeners on port {number} cannot both end TLS and pass it through");
            scene.report(super::path("spec.listeners"), Fault::new(Code::Conflict, message, "give them one tls.mode"));
            None
        })?;
        let key = format!("{protocol}:{number}");
        let config = scene.config.balancer.get(|spec| {
            spec.listener_configurations.iter().flatten().rfind(|one| one.protocol_port.eq_ignore_ascii_case(&key))
        });
        match config {
            Some(config) => warn_of_idle_fields(config, protocol, scene),
            None => warn_of_other_protocol(number, &key, scene),
        }
        let protocol = match (config.and_then(|config| config.quic_enabled), protocol) {
            (Some(true), Protocol::Udp) => Protocol::Quic,
            (Some(true), Protocol::TcpUdp) => Protocol::TcpQuic,
            (Some(true), _) if sharing.clone().any(|one| !one.routes.is_empty()) => scene.accept(
                SETTING,
                Err(Fault::invalid(format!("{key} cannot use QUIC"), "set quicEnabled for UDP only")),
            )?,
            _ => protocol,
        };
        let listeners = scene.facts.live.main().into_iter().flat_map(|live| &live.listeners);
        let live = listeners.map(|one| &one.spec).find(|spec| (spec.port, spec.protocol) == (number, protocol));
        Some(Port { number, protocol, config, live, certificates: Vec::new(), lacks_certificates: false })
    };
    numbers.into_iter().filter_map(port).collect()
}

fn warn_of_other_protocol(number: u16, key: &str, scene: &Scene) {
    let (config, end) = (&scene.config.balancer, format!(":{number}"));
    let stray =
        config.get(|spec| spec.listener_configurations.iter().flatten().find(|one| one.protocol_port.ends_with(&end)));
    if let Some(stray) = stray {
        let why = format!("the entry {:?} does not have the protocol of that port", stray.protocol_port);
        scene.ignore(config.field(SETTING), &why, &format!("write {key}"));
    }
}

fn warn_of_idle_fields(config: &ListenerConfiguration, protocol: Protocol, scene: &Scene) {
    let checks_clients =
        config.mutual_authentication.as_ref().is_some_and(|one| one.mode != MutualAuthenticationMode::Off);
    let fields = [
        ("defaultCertificate", config.default_certificate.is_some(), protocol.is_secure()),
        ("certificates", !config.certificates.is_empty(), protocol.is_secure()),
        ("sslPolicy", config.ssl_policy.is_some(), protocol.is_secure()),
        ("alpnPolicy", config.alpn_policy.is_some_and(|policy| policy != AlpnPolicy::None), protocol == Protocol::Tls),
        ("mutualAuthentication", checks_clients, protocol == Protocol::Https),
        ("targetGroupStickiness", config.target_group_stickiness == Some(true), !protocol.is_http()),
    ];
    for (name, ..) in fields.into_iter().filter(|(_, stated, applies)| *stated && !applies) {
        let why =
            format!("the entry {:?} has {name}, and {protocol} listeners have no such setting", config.protocol_port);
        scene.ignore(scene.config.balancer.field(SETTING), &why, "remove it");
    }
}

fn common_protocol<'a, 'b: 'a>(sections: impl Iterator<Item = &'a Section<'b>>) -> Option<Protocol> {
    let protocol = |section: &Section| match Protocol::from_word(&section.spec.protocol) {
        Some(Protocol::Tls) if section.spec.tls.mode == "Passthrough" => Some(Protocol::Tcp),
        other => other,
    };
    match Vec::from_iter(sections.filter_map(protocol).collect::<BTreeSet<_>>())[..] {
        [only] => Some(only),
        [Protocol::Tcp, Protocol::Udp] => Some(Protocol::TcpUdp),
        _ => None,
    }
}

impl Port<'_> {
    /// Without routes and certificates: it answers 404, and only the Gateway owns it.
    pub fn listener(&self, tags: &Tags, scene: &Scene) -> Listener {
        let (config, protocol) = (self.config, self.protocol);
        let policy = config.and_then(|config| config.ssl_policy.clone());
        let mutual_tls = match config.and_then(|config| config.mutual_authentication.as_ref()) {
            _ if protocol != Protocol::Https => None,
            Some(stated) => scene.accept(SETTING, mutual_tls(stated, scene)),
            // Some places have no mutual TLS at all, and refuse even to switch it off.
            None => self
                .live
                .and_then(|live| live.mutual_tls.as_ref())
                .filter(|mode| **mode != MutualTls::Off)
                .map(|_| MutualTls::Off),
        };
        let mut listener = bare_listener(self.number, protocol, vec![scene.object.clone()], tags.clone());
        listener.attributes = config.map(|config| KeyValue::to_map(&config.listener_attributes)).unwrap_or_default();
        listener.spec.ssl_policy =
            protocol.is_secure().then(|| policy.unwrap_or_else(|| scene.settings.default_ssl_policy.clone()));
        listener.spec.alpn = (protocol == Protocol::Tls)
            .then(|| config.and_then(|config| config.alpn_policy).unwrap_or(AlpnPolicy::None));
        listener.spec.mutual_tls = mutual_tls;
        listener
    }
}

fn mutual_tls(stated: &MutualAuthentication, scene: &Scene) -> Result<MutualTls, Fault> {
    let store = match stated.mode {
        MutualAuthenticationMode::Off => return Ok(MutualTls::Off),
        MutualAuthenticationMode::Passthrough => return Ok(MutualTls::Passthrough),
        MutualAuthenticationMode::Verify => stated.trust_store.as_ref(),
    };
    let store = store.ok_or_else(|| Fault::invalid("the mode verify has no trustStore", "add its name or ARN"))?;
    Ok(MutualTls::Verify {
        trust_store_arn: match store.starts_with("arn:") {
            true => store.clone(),
            false => existing("trust store", store, scene.facts.trust_store_arn(store))?,
        },
        ignore_expiry: stated.ignore_client_certificate_expiry.unwrap_or(false),
        advertise_ca_names: stated.advertise_trust_store_ca_names == Some(Switch::On),
    })
}
