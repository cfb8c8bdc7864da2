//! The certificates of a secure listener.

use super::listener::SharedPort;
use super::{Attempt, Blocked, Participant};
use crate::assemble::certificates::{StatedCertificates, spare_stated};
use crate::assemble::contribution::{CertificateRequest, WithoutCertificate};
use crate::model::{Certificate, Listener};

/// Returns whether the listener can open.
pub(super) fn add(attempt: &Attempt, port: &SharedPort, listener: &mut Listener) -> Result<bool, Blocked> {
    let mut ranked = Vec::new();
    for member in port.active() {
        for request in spare_neighbours(attempt, port, member) {
            ranked.push((request.rank, Certificate { arn: request.arn.clone(), owner: member.object.clone() }));
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    listener.certificates = ranked.into_iter().map(|(_, certificate)| certificate).collect();

    let has_none = listener.certificates.is_empty();
    let is_live = port.live.is_some_and(|live| live.spec.protocol == listener.spec.protocol);
    let lacks_some = port.active().filter_map(|member| member.port(port.number)).any(|one| one.lacks_certificates);
    match attempt.conventions.without_certificate {
        WithoutCertificate::Wait => {
            listener.keeps_certificates = is_live && (has_none || lacks_some);
            Ok(is_live || !has_none)
        }
        WithoutCertificate::Refuse if has_none => refuse(attempt, port, is_live).map(|()| true),
        WithoutCertificate::Refuse => Ok(true),
    }
}

fn refuse(attempt: &Attempt, port: &SharedPort, is_live: bool) -> Result<(), Blocked> {
    if port.voters.iter().any(|member| !member.is_active() || member.has_errors()) {
        // The certificate may be a held member's.
        return if is_live { Ok(()) } else { Err(Blocked) };
    }
    let message = format!("the HTTPS port {} has no certificate, and there is no host to find one by", port.number);
    let fix = "add the annotation certificate-arn, or a rule with a host";
    let mut is_error = false;
    for member in port.active() {
        is_error |= attempt.report_lack(member, &member.listeners.ports_at.field, &message, fix);
    }
    if is_error { Err(Blocked) } else { Ok(()) }
}

fn requests<'a>(member: &'a Participant, port: u16) -> impl Iterator<Item = &'a CertificateRequest> {
    member.certificates.iter().filter(move |request| request.port.is_none_or(|only| only == port))
}

/// A member's certificates, less the discovered ones that would compete with a neighbour's on this port.
fn spare_neighbours<'a>(attempt: &Attempt, port: &SharedPort, member: &'a Participant) -> Vec<&'a CertificateRequest> {
    let mut own: Vec<_> = requests(member, port.number).collect();
    let mut discovered: Vec<String> = own.iter().filter(|one| one.yields).map(|one| one.arn.clone()).collect();
    if discovered.is_empty() {
        return own;
    }
    discovered.sort();
    let states_all = |other: &&Participant| other.is_served() && requests(other, port.number).all(|one| !one.yields);
    let neighbours = port.members().filter(states_all).map(|other| StatedCertificates {
        owner: &other.object,
        arns: requests(other, port.number).map(|one| one.arn.clone()).collect(),
        hosts: other.certificate_hosts.clone(),
    });
    let neighbours: Vec<StatedCertificates> = neighbours.filter(|neighbour| !neighbour.arns.is_empty()).collect();
    match spare_stated(&discovered, &member.certificate_hosts, &neighbours, port.live, attempt.facts) {
        Ok(kept) => own.retain(|one| !one.yields || kept.contains(&one.arn)),
        Err(fault) => {
            member.blame(&member.listeners.ports_at.field, fault);
            own.clear();
        }
    }
    own
}
