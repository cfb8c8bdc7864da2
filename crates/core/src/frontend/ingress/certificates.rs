//! The certificates of an Ingress that names none: requested, imported from its Secrets, or discovered.

use std::collections::BTreeSet;

use super::parse::{CertificateSource, ParsedIngress};
use crate::annotations::alb;
use crate::assemble::certificates::{discover, imported, requested};
use crate::assemble::{Fault, tags};
use crate::cluster::Ingress;
use crate::diagnostic::Field;
use crate::facts::Facts;
use crate::model::matching::certifies;
use crate::settings::Settings;

pub fn resolve(member: &mut ParsedIngress, settings: &Settings, facts: &Facts) {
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
                hosts.retain(|host| !tls.hosts.is_empty() && !tls.hosts.iter().any(|name| certifies(name, host)));
                let arn = imported(&member.ingress.meta.namespace, secret, tags(), facts);
                found.push((Field::Path(format!("spec.tls[{index}].secretName")), arn));
            }
        }
    }
    let field = member.reader.raw(alb::LISTEN_PORTS).map_or(Field::Object, |_| alb::LISTEN_PORTS.field());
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

pub(super) fn hosts(ingress: &Ingress) -> BTreeSet<&str> {
    let spec = &ingress.spec;
    let hosts = spec.rules.iter().map(|rule| &rule.host).chain(spec.tls.iter().flat_map(|tls| &tls.hosts));
    hosts.map(|host| host.as_str()).filter(|host| !host.is_empty()).collect()
}
