//! What one Ingress says about its listeners.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use lbc_aws_types::{Attributes, MutualTls, Protocol, Switch};
use serde::Deserialize;

use super::{IngressInput, unless_empty};
use crate::annotations::{Reading, ValueError, alb, quote, read_word};
use crate::assemble::security_groups::Sources;
use crate::diagnostic::{Code, Field};
use crate::settings::Gate;

pub type Ports = BTreeMap<u16, Protocol>;

/// Where the certificates of an Ingress that names none come from.
pub enum CertificateSource {
    Discovered,
    Requested {
        authority_arn: Option<String>,
    },
    /// Those of `spec.tls`, and discovery for the hosts that they leave.
    Secrets,
}

impl CertificateSource {
    fn read(IngressInput { ingress, reader, settings, .. }: &IngressInput) -> Self {
        let names_secret = || ingress.spec.tls.iter().flat_map(|tls| &tls.secret_name).any(|name| !name.is_empty());
        if settings.gates.on(Gate::EnableCertificateManagement) && reader.get(alb::CREATE_ACM_CERT).or(false) {
            let stated = reader.get(alb::ACM_PCA_ARN).ok().filter(|arn| !arn.is_empty());
            Self::Requested { authority_arn: stated.or_else(|| settings.default_pca_arn.clone()) }
        } else if settings.gates.on(Gate::ImportCertificates) && names_secret() {
            Self::Secrets
        } else {
            Self::Discovered
        }
    }
}

pub struct ParsedListeners {
    /// `None` if they cannot be read.
    pub ports: Option<Ports>,
    /// Empty until discovery, for an Ingress that names none.
    pub certificates: Vec<String>,
    /// Those of `certificates` that were discovered.
    pub discovered: Vec<String>,
    pub certificate_source: CertificateSource,
    pub ssl_policy: Reading<String>,
    pub ssl_redirect: Reading<u16>,
    pub cidrs: Reading<BTreeSet<IpNet>>,
    pub prefix_lists: Reading<BTreeSet<String>>,
    /// A trust store goes by its name until that has been looked up.
    pub mutual_tls: Reading<BTreeMap<u16, MutualTls>>,
    pub attributes: BTreeMap<u16, Attributes>,
}

impl ParsedListeners {
    pub(super) fn read(input: &IngressInput) -> Self {
        let reader = input.reader;
        let params = &input.class.params;
        let certificates = input.class_or(unless_empty(&params.certificate_arn), alb::CERTIFICATE_ARN).or_default();
        let listed = reader.refine(alb::LISTEN_PORTS, "", reader.json(alb::LISTEN_PORTS, ""), listen_ports);
        let certificate_source = CertificateSource::read(input);
        let http = (80, Protocol::Http);
        let https = (443, Protocol::Https);
        let default = match (&certificate_source, certificates.is_empty()) {
            (CertificateSource::Discovered, true) => Ports::from([http]),
            // Switching the gate on must not close the port that the Ingress has served on so far.
            (CertificateSource::Secrets, true) => Ports::from([http, https]),
            _ => Ports::from([https]),
        };
        let ports = listed.or_else(|| Reading::Stated(default)).ok();
        let attributes = ports.iter().flatten().map(|(port, protocol)| {
            (*port, reader.get_for(alb::LISTENER_ATTRIBUTES, &format!("{protocol}-{port}")).or_default())
        });
        let of_class = unless_empty(&params.prefix_lists_ids).or(unless_empty(&params.prefix_lists_ids_legacy));
        let prefix_lists = input.class_or(of_class, alb::SECURITY_GROUP_PREFIX_LISTS).map(BTreeSet::from_iter);
        let key = alb::MUTUAL_AUTHENTICATION;
        Self {
            attributes: attributes.collect(),
            ports,
            certificates,
            discovered: Vec::new(),
            certificate_source,
            ssl_policy: input
                .class_or(unless_empty(&params.ssl_policy), alb::SSL_POLICY)
                .filter(|name| !name.is_empty()),
            ssl_redirect: ssl_redirect(input),
            cidrs: cidrs(input)
                .map(|cidrs| BTreeSet::from_iter(cidrs.iter().map(IpNet::trunc)))
                .filter(|all| !all.is_empty()),
            prefix_lists: prefix_lists.filter(|all| !all.is_empty()),
            mutual_tls: reader.refine(key, "", reader.json(key, ""), mutual_tls),
        }
    }

    /// Whether it has an HTTPS port, or may have.
    pub fn is_secure(&self) -> bool {
        self.ports.as_ref().is_none_or(|ports| ports.values().any(|protocol| protocol.is_secure()))
    }

    pub fn sources(&self) -> Sources {
        Sources {
            cidrs: self.cidrs.as_ref().ok().into_iter().flatten().copied().collect(),
            prefix_lists: self.prefix_lists.as_ref().ok().into_iter().flatten().cloned().collect(),
            path_mtu: false,
        }
    }

    /// The ports on which it has client certificates checked.
    pub fn verified_ports(&self) -> impl Iterator<Item = u16> {
        let settings = self.mutual_tls.as_ref().ok().into_iter().flatten();
        settings.filter(|(_, setting)| matches!(setting, MutualTls::Verify { .. })).map(|(port, _)| *port)
    }

    pub(super) fn forget_what_a_class_can_set(&mut self) {
        // The class's certificates decide the default port. Its other settings follow the live listeners.
        self.ports = None;
    }
}

fn listen_ports(entries: Vec<BTreeMap<String, i64>>) -> Result<Ports, ValueError> {
    let mut ports = Ports::new();
    for (protocol, number) in entries.iter().flatten() {
        ports.insert(port(*number)?, read_word(protocol, &[Protocol::Http, Protocol::Https])?);
    }
    unless_empty(&ports).ok_or_else(|| ValueError::new("no port is listed", r#"write for example [{"HTTP": 80}]"#))
}

fn port(number: i64) -> Result<u16, ValueError> {
    let port = u16::try_from(number).ok().filter(|port| *port != 0);
    port.ok_or_else(|| ValueError::new(format!("{number} is not a port"), "write a number from 1 to 65535"))
}

fn ssl_redirect(input: &IngressInput) -> Reading<u16> {
    match unless_empty(&input.class.params.ssl_redirect_port).map(|text| text.parse().map_err(|_| text)) {
        Some(Err(text)) => {
            // Upstream passes over it, and so redirects nothing.
            let message =
                format!("the class's sslRedirectPort {} is not a port, so nothing is redirected", quote(&text));
            let field = Field::Path("spec.ingressClassName".into());
            input.reader.report_at(Code::NoEffect, field, message, r#"write for example "443" there"#);
            Reading::Absent
        }
        of_class => input.class_or(of_class.and_then(Result::ok), alb::SSL_REDIRECT),
    }
}

fn cidrs(input: &IngressInput) -> Reading<Vec<IpNet>> {
    let of_class = input.class.params.inbound_cidrs.iter().map(|text| text.trim().parse().map_err(|_| text));
    match of_class.collect::<Result<Vec<IpNet>, _>>() {
        Ok(cidrs) => input.class_or(unless_empty(&cidrs), alb::INBOUND_CIDRS),
        Err(text) => input.class_fault(format!("{} in the class's inboundCIDRs is not a CIDR block", quote(text))),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MutualTlsEntry {
    port: i64,
    mode: String,
    #[serde(default)]
    trust_store: String,
    ignore_client_certificate_expiry: Option<bool>,
    advertise_trust_store_ca_names: Option<String>,
}

fn mutual_tls(entries: Vec<MutualTlsEntry>) -> Result<BTreeMap<u16, MutualTls>, ValueError> {
    if entries.is_empty() {
        return Err(ValueError::new("no port is listed", "list one, or remove the annotation"));
    }
    entries.into_iter().map(|entry| Ok((port(entry.port)?, entry.into_setting()?))).collect()
}

impl MutualTlsEntry {
    fn into_setting(self) -> Result<MutualTls, ValueError> {
        let Self {
            port,
            mode,
            trust_store,
            ignore_client_certificate_expiry: expiry,
            advertise_trust_store_ca_names: names,
        } = self;
        let has_options = !trust_store.is_empty() || expiry.is_some() || names.is_some();
        match mode.trim().to_ascii_lowercase().as_str() {
            "verify" if trust_store.is_empty() => Err(ValueError::new(
                format!("port {port} has the mode verify and no trustStore"),
                "give a trust store's name or ARN",
            )),
            "verify" => {
                let names = names.map(|word| read_word(&word, &[Switch::On, Switch::Off])).transpose()?;
                Ok(MutualTls::Verify {
                    identity_filters: Vec::new(),
                    trust_store_arn: trust_store,
                    ignore_expiry: expiry.unwrap_or(false),
                    advertise_ca_names: names == Some(Switch::On),
                })
            }
            "off" | "passthrough" if has_options => Err(ValueError::new(
                format!("port {port} has options that only the mode verify takes"),
                "leave only its port and mode, or set the mode to verify",
            )),
            "off" => Ok(MutualTls::Off),
            "passthrough" => Ok(MutualTls::Passthrough),
            _ => Err(ValueError::new(format!("{} is not a mode", quote(&mode)), "write off, passthrough or verify")),
        }
    }
}
