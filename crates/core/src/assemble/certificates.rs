//! Finds the ACM certificates for a set of host names.

use std::collections::BTreeSet;

use lbc_aws_types::{Certificate, Listener};

pub use super::managed_certificates::{imported, requested};
use super::{Fault, offline};
use crate::diagnostic::{Code, ObjectRef};
use crate::facts::Facts;
use crate::model::matching::certifies;
use crate::settings::Settings;

/// Every certificate that covers one of the hosts, sorted by ARN. Each host must be covered.
pub fn discover<'a>(
    hosts: impl IntoIterator<Item = &'a str>,
    settings: &Settings,
    facts: &Facts,
) -> Result<Vec<String>, Fault> {
    let authorities = &settings.allowed_certificate_authority_arns;
    let allowed = |certificate: &&Certificate| {
        authorities.is_empty() || certificate.authority_arn.as_ref().is_some_and(|arn| authorities.contains(arn))
    };
    let mut arns = BTreeSet::new();
    for host in hosts {
        let candidates = facts.certificates()?.iter().filter(allowed);
        let mut found = candidates.filter(|one| one.names.iter().any(|name| certifies(name, host))).peekable();
        match found.peek() {
            Some(_) => arns.extend(found.map(|certificate| certificate.arn.clone())),
            None if facts.offline => arns.extend([offline::discovered_certificate(host)]),
            None => return Err(uncovered(host, !authorities.is_empty())),
        }
    }
    Ok(arns.into_iter().collect())
}

/// The certificates that a neighbour on the same listener names for its hosts.
pub struct StatedCertificates<'a> {
    pub owner: &'a ObjectRef,
    pub arns: Vec<String>,
    pub hosts: BTreeSet<&'a str>,
}

/// Leaves out the `discovered` certificates that would compete with a stated one, since AWS chooses freely among all
/// that cover a host. One that the listener has already stays. Fails if that leaves one of `hosts` uncovered.
pub fn spare_stated(
    discovered: &[String],
    hosts: &BTreeSet<&str>,
    neighbours: &[StatedCertificates],
    live: Option<&Listener>,
    facts: &Facts,
) -> Result<Vec<String>, Fault> {
    if discovered.is_empty() || neighbours.is_empty() {
        return Ok(discovered.to_vec());
    }
    let known = facts.certificates()?;
    // Of a certificate that ACM does not list, nothing is known.
    let serves = |arn: &String, host: &str| {
        let certificate = known.iter().find(|certificate| certificate.arn == *arn)?;
        Some(certificate.names.iter().any(|name| certifies(name, host)))
    };
    let displaced_by = |arn: &String| {
        let is_stated = neighbours.iter().any(|neighbour| neighbour.arns.contains(arn));
        neighbours.iter().filter(|_| !is_stated).find_map(|neighbour| {
            let has_stated = |host: &str| neighbour.arns.iter().any(|stated| serves(stated, host) != Some(false));
            let host = neighbour.hosts.iter().find(|host| serves(arn, host) == Some(true) && has_stated(host))?;
            Some((neighbour.owner, *host))
        })
    };
    let mut kept = Vec::new();
    let mut left_out = Vec::new();
    for arn in discovered {
        match displaced_by(arn) {
            Some(victim) if !is_attached(arn, live, facts)? => left_out.push((arn, victim)),
            _ => kept.push(arn.clone()),
        }
    }
    for host in hosts.iter().filter(|host| !kept.iter().any(|arn| serves(arn, host) == Some(true))) {
        if let Some((arn, (neighbour, theirs))) = left_out.iter().find(|(arn, _)| serves(arn, host) == Some(true)) {
            let message = format!(
                "{arn}, which was found for {host:?}, also covers {theirs:?}, for which {neighbour} states another"
            );
            return Err(Fault::new(
                Code::Conflict,
                message,
                "state a certificate's ARN, or request one for this host alone",
            ));
        }
    }
    Ok(kept)
}

fn is_attached(arn: &String, live: Option<&Listener>, facts: &Facts) -> Result<bool, Fault> {
    let Some(listener) = live.filter(|listener| listener.spec.protocol.is_secure()) else { return Ok(false) };
    Ok(listener.spec.default_certificate.as_ref() == Some(arn)
        || facts.attached_certificates(&listener.arn)?.contains(arn))
}

fn uncovered(host: &str, limited: bool) -> Fault {
    let among = if limited { " among those of --allowed-certificate-authority-arns" } else { "" };
    Fault::new(
        Code::MissingResource,
        format!("no certificate found for host {host:?}: ACM has no issued one that covers it{among}"),
        "request or import one in this region, or state a certificate's ARN",
    )
}
