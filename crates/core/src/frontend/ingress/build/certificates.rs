//! The certificates of an Ingress that names none: requested, imported from its Secrets, or discovered.

use std::collections::BTreeSet;

use super::Group;
use super::listener::Port;
use crate::annotations::alb;
use crate::assemble::certificates::{Stated, covers, discover, imported, requested, spare_stated};
use crate::assemble::{Fault, tags};
use crate::cluster::Ingress;
use crate::diagnostic::Field;
use crate::facts::Facts;
use crate::frontend::ingress::member::Member;
use crate::frontend::ingress::parse::{CertificateSource, ListenerWish};
use crate::settings::Settings;

pub fn resolve(member: &mut Member, settings: &Settings, facts: &Facts) {
    if !member.listeners.is_secure() || !member.listeners.certificates.is_empty() {
        return;
    }
    let spec = &member.ingress.spec;
    let mut hosts = hosts(member.ingress);
    let tags = || tags::with_defaults(member.balancer.tags.clone(), settings);
    let mut found: Vec<(Field, Result<String, Fault>)> = Vec::new();
    match &member.listeners.certificate_source {
        CertificateSource::Discovered => {}
        CertificateSource::Requested { authority_arn } => {
            let arn = requested(member.object(), std::mem::take(&mut hosts), authority_arn.as_deref(), tags(), facts);
            found.push((alb::CREATE_ACM_CERT.field(), arn));
        }
        CertificateSource::Secrets => {
            for (index, tls) in spec.tls.iter().enumerate() {
                let Some(secret) = tls.secret_name.as_deref().filter(|name| !name.is_empty()) else { continue };
                // An entry without hosts is for all of them.
                hosts.retain(|host| !tls.hosts.is_empty() && !tls.hosts.iter().any(|name| covers(name, host)));
                let arn = imported(&member.ingress.meta.namespace, secret, tags(), facts);
                found.push((Field::Path(format!("spec.tls[{index}].secretName")), arn));
            }
        }
    }
    let field = member.field(alb::LISTEN_PORTS.name());
    match discover(hosts, settings, facts) {
        Ok(arns) => {
            found.extend(arns.iter().map(|arn| (field.clone(), Ok(arn.clone()))));
            member.listeners.discovered = arns;
        }
        Err(fault) => found.push((field, Err(fault))),
    }
    for (field, arn) in found {
        match arn {
            Ok(arn) if member.listeners.certificates.contains(&arn) => {}
            Ok(arn) => member.listeners.certificates.push(arn),
            Err(fault) => member.reader.add(fault.on(member.object(), field)),
        }
    }
}

/// A member's certificates, less the discovered ones that would compete with a neighbour's on this port.
pub fn on_port(group: &Group, port: &Port, member: &Member) -> Vec<String> {
    let ListenerWish { certificates, discovered, .. } = &member.listeners;
    if discovered.is_empty() {
        return certificates.clone();
    }
    let states_some =
        |other: &&&Member| other.listeners.discovered.is_empty() && !other.listeners.certificates.is_empty();
    let neighbours = port.members.iter().filter(states_some).filter(|other| other.is_active() || other.was_deployed());
    let neighbours: Vec<Stated> = neighbours
        .map(|other| Stated { owner: other.object(), arns: &other.listeners.certificates, hosts: hosts(other.ingress) })
        .collect();
    let live = group.live().and_then(|live| live.listeners.iter().find(|listener| listener.spec.port == port.number));
    match spare_stated(discovered, &hosts(member.ingress), &neighbours, live, group.facts) {
        Ok(kept) => {
            certificates.iter().filter(|arn| kept.contains(arn) || !discovered.contains(arn)).cloned().collect()
        }
        Err(fault) => {
            member.blame(alb::LISTEN_PORTS, fault);
            Vec::new()
        }
    }
}

fn hosts(ingress: &Ingress) -> BTreeSet<&str> {
    let spec = &ingress.spec;
    let hosts = spec.rules.iter().map(|rule| &rule.host).chain(spec.tls.iter().flat_map(|tls| &tls.hosts));
    hosts.map(|host| host.as_str()).filter(|host| !host.is_empty()).collect()
}
