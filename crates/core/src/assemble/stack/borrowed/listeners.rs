//! The rules and certificates that the members add to the listeners of a borrowed ALB.

use lbc_aws_types::{ListenerSpec, Protocol, Tags};

use super::report_shortfall;
use crate::assemble::contribution::{CertificateRequest, PortUse};
use crate::assemble::stack::listener::{self, SharedPort};
use crate::assemble::stack::target_groups::TargetGroups;
use crate::assemble::stack::{Attempt, Blocked, Participant, rules};
use crate::diagnostic::Code;
use crate::model::matching::certifies;
use crate::model::{Certificate, Listener, TargetGroupRef};

/// Tells the members of the listeners that they lack, and holds those that cannot do without.
pub(super) fn check_ports(attempt: &Attempt) {
    let Some(live) = attempt.live() else { return };
    let name = &live.balancer.spec.name;
    let protocol_on = |port: u16| live.listeners.iter().find(|one| one.spec.port == port).map(|one| one.spec.protocol);
    let existing: Vec<String> =
        live.listeners.iter().map(|one| format!("{}:{}", one.spec.protocol, one.spec.port)).collect();
    let fix = match existing.is_empty() {
        true => "have its owner add the listener".to_owned(),
        false => format!("have its owner add the listener, or use one that it has: {}", existing.join(", ")),
    };
    for member in attempt.members.iter().filter(|member| member.is_active()) {
        // A route's ports are its Gateway's to state, and the route may have another Gateway that serves it.
        let author = attempt.owner().unwrap_or(member);
        let field = &author.listeners.ports_at.field;
        let has_none =
            !member.object.kind.is_route() && member.served_ports().all(|(port, _)| protocol_on(port).is_none());
        for (port, protocol) in member.served_ports().filter(|(port, protocol)| protocol_on(*port) != Some(*protocol)) {
            let message = format!("the load balancer {name} has no {protocol} listener on port {port}");
            let is_redirected_to = member.listeners.ssl_redirect.stated() == Some(&port);
            if has_none || is_redirected_to || protocol_on(port).is_some() {
                author.report(Code::NotLent, field, message, &fix);
            } else {
                report_shortfall(attempt, author, Code::MissingListener, field, message, &fix);
            }
        }
    }
}

/// `None` if no member needs the listener, or the owner has none on that port.
pub(super) fn on_the_owners<'a>(
    attempt: &Attempt<'a>,
    port: &SharedPort<'a>,
    target_groups: &mut TargetGroups,
) -> Result<Option<Listener>, Blocked> {
    let usage_by = |member: &Participant| member.port(port.number).map(|request| request.usage);
    let Some(first) = port.active().find(|member| usage_by(member) == Some(PortUse::Serves)) else { return Ok(None) };
    let assumed = first.protocol(port.number).filter(|_| attempt.live().is_none());
    let Some(protocol) = port.live.map(|live| live.spec.protocol).or(assumed) else { return Ok(None) };
    let owners = port.active().filter(|member| usage_by(member) != Some(PortUse::Configures));
    let owners = owners.map(|member| member.object.clone()).collect();
    let mut listener = listener::bare(port.number, protocol, owners, Tags::new());
    if let Some(live) = port.live {
        let actions = live.spec.default_actions.rename_target_groups(|arn| Some(TargetGroupRef::Arn(arn.clone())));
        listener.spec.default_actions = actions.ok_or(Blocked)?;
    }
    let redirect_of = |member: &Participant| https_port_of(attempt, member).filter(|_| !protocol.is_secure());
    listener.rules = rules::for_port(attempt, port, protocol, target_groups, redirect_of);
    if protocol.is_secure() {
        listener.certificates = certificates(attempt, port);
        let mut requests = port.active().filter_map(|member| member.port(port.number));
        listener.keeps_certificates = requests.any(|request| request.lacks_certificates);
    }
    Ok(Some(listener))
}

/// The port that a member's HTTP requests are redirected to. The default actions are the owner's, so this takes rules,
/// and counts for that member alone.
fn https_port_of(attempt: &Attempt, member: &Participant) -> Option<u16> {
    let statement = &member.listeners.ssl_redirect;
    let target = *statement.stated()?;
    if member.protocol(target) != Some(Protocol::Https) {
        let kind = member.object.kind;
        let message = format!(
            "this {kind} has no HTTPS port {target}, and with aws-lbc/existing-load-balancer it cannot use another object's"
        );
        let fix = format!(r#"add {{"HTTPS": {target}}} to listen-ports"#);
        attempt.report_lack(member, &statement.at.field, &message, &fix);
    }
    Some(target)
}

fn certificates(attempt: &Attempt, port: &SharedPort) -> Vec<Certificate> {
    let live = port.live.map(|live| &live.spec);
    let mut certificates = Vec::new();
    for member in port.active() {
        let requests = member.certificates.iter().filter(|request| request.port.is_none_or(|only| only == port.number));
        let needed =
            requests.filter(|request| !live.is_some_and(|live| is_superfluous(attempt, member, request, live)));
        certificates
            .extend(needed.map(|request| Certificate { arn: request.arn.clone(), owner: member.object.clone() }));
    }
    certificates
}

/// Whether it is the owner's default certificate, or was only discovered for hosts which that one covers.
fn is_superfluous(attempt: &Attempt, member: &Participant, request: &CertificateRequest, live: &ListenerSpec) -> bool {
    let Some(default) = &live.default_certificate else { return false };
    if request.arn == *default || !request.yields {
        return request.arn == *default;
    }
    let known = attempt.facts.certificates().unwrap_or_default();
    let serves = |arn: &String, host: &str| {
        known.iter().any(|one| one.arn == *arn && one.names.iter().any(|name| certifies(name, host)))
    };
    member.certificate_hosts.iter().all(|host| !serves(&request.arn, host) || serves(default, host))
}
