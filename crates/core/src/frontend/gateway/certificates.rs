//! A port's certificates: those that its configuration names, else those of Secrets, else discovered ones.

use std::collections::BTreeSet;

use super::listeners::GatewayListener;
use super::ports::GatewayPort;
use super::route_state::RouteState;
use super::{GatewayContext, attachment, path};
use crate::api::gateway_api::Reference;
use crate::assemble::certificates::{StatedCertificates, discover, imported, spare_stated};
use crate::assemble::{Fault, offline, tags};
use crate::diagnostic::{Code, Diagnostic, Kind, ObjectRef};
use crate::model::Certificate;
use crate::settings::Gate;

const INVALID: &str = "InvalidCertificateRef";
pub(super) const NOT_PERMITTED: &str = "RefNotPermitted";

/// A listener whose certificate cannot be had goes on with the live ones, if its port is open already. One that may
/// not use its Secret stops.
pub(super) fn settle<'a>(
    port: &mut GatewayPort,
    sections: &mut [GatewayListener<'a>],
    states: &mut [RouteState<'a>],
    context: &GatewayContext,
    found: &mut Vec<Diagnostic>,
) {
    let mut sections: Vec<_> = sections.iter_mut().filter(|one| one.valid && one.spec.port == port.number).collect();
    let stated =
        port.config.into_iter().flat_map(|config| config.default_certificate.iter().chain(&config.certificates));
    port.certificates = stated.map(|arn| owned(arn, &context.object)).collect();
    if !port.certificates.is_empty() {
        return;
    }
    let is_routed = port.is_routed;
    // Another namespace's host gets no certificate from here, and keeps one that it has.
    port.lacks_certificates |= sections.iter().any(|section| section.has_foreign_host);
    sections.retain(|section| !section.has_foreign_host);
    let imports = |section: &GatewayListener| {
        context.settings.gates.on(Gate::ImportCertificates) && !section.spec.tls.certificate_refs.is_empty()
    };
    // The listener for any host has the certificate for clients that name none.
    sections.sort_by_key(|section| section.spec.hostname.is_some());
    let mut importing = Vec::new();
    for section in sections.iter_mut().filter(|section| imports(section)) {
        let mut arns = Vec::new();
        for (index, reference) in section.spec.tls.certificate_refs.iter().enumerate() {
            match import(reference, &section.parent, context) {
                Ok(arn) => arns.push(arn),
                Err((reason, fault)) => fail(section, reason, &format!(".tls.certificateRefs[{index}]"), fault, port),
            }
        }
        port.certificates.extend(arns.iter().flat_map(|arn| of_listener(arn, section, states, context)));
        importing.push((section.parent.clone(), arns, hosts_of(section, states)));
    }
    let neighbours: Vec<StatedCertificates> = importing
        .iter()
        .map(|(owner, arns, hosts)| StatedCertificates { owner, arns: arns.clone(), hosts: hosts.clone() })
        .collect();
    let live = port.live;
    let find = |mut hosts: BTreeSet<&str>| {
        let arns = discover(hosts.iter().copied(), context.settings, context.facts)?;
        hosts.retain(|host| !neighbours.iter().any(|neighbour| neighbour.hosts.contains(host)));
        spare_stated(&arns, &hosts, &neighbours, live, context.facts)
    };
    let mut discovered = Vec::new();
    for section in sections.iter_mut().filter(|section| !imports(section)) {
        let spec = section.spec;
        if !spec.tls.certificate_refs.is_empty() {
            let message = "Secrets are not read, so the certificate is looked for in ACM by host name";
            let fix = "start the controller with --feature-gates=ImportCertificates=true, or name an ARN";
            found.push(section.diagnose(".tls.certificateRefs", Fault::new(Code::NoEffect, message, fix)));
        }
        match find(spec.hostname.as_deref().filter(|_| is_routed).into_iter().collect()) {
            Ok(arns) => discovered.extend(arns.iter().flat_map(|arn| of_listener(arn, section, states, context))),
            Err(fault) => fail(section, INVALID, ".hostname", fault, port),
        }
    }
    let mut has_hosts = false;
    for (place, state) in states.iter_mut().enumerate() {
        let discovering = || sections.iter().map(|one| &**one).filter(|one| one.fault.is_none() && !imports(one));
        if !discovering().any(|section| section.routes.contains_key(&place)) {
            continue;
        }
        let hosts: BTreeSet<&str> = attachment::hosts(place, state, discovering()).into_iter().flatten().collect();
        has_hosts |= !hosts.is_empty();
        if !state.paused {
            let arns = state.accept(|| path("spec.hostnames"), find(hosts));
            discovered.extend(arns.iter().flatten().map(|arn| owned(arn, &state.object)));
        }
    }
    discovered.sort_by(|a, b| a.arn.cmp(&b.arn));
    port.certificates.append(&mut discovered);
    let has_the_owners = context.facts.live.is_borrowed && context.is_alb();
    if is_routed && !has_hosts && !has_the_owners && port.certificates.is_empty() {
        let message = "no certificate is named, and there is no host name to find one by";
        let fix = "add a hostname, or a defaultCertificate to the LoadBalancerConfiguration";
        for section in sections.iter_mut().filter(|section| section.fault.is_none()) {
            fail(section, INVALID, "", Fault::new(Code::MissingResource, message, fix), port);
        }
    }
}

/// The host names that a listener's certificates are for.
fn hosts_of<'a>(section: &GatewayListener<'a>, states: &[RouteState<'a>]) -> BTreeSet<&'a str> {
    let of_routes = section.routes.keys().flat_map(|place| &states[*place].route.spec.hostnames);
    section.spec.hostname.as_deref().map_or_else(|| of_routes.map(String::as_str).collect(), |host| [host].into())
}

/// A ListenerSet is no member, so AWS's refusal of its certificate goes to its routes, and not to the Gateway.
fn of_listener(
    arn: &str,
    section: &GatewayListener,
    states: &[RouteState],
    context: &GatewayContext,
) -> Vec<Certificate> {
    if section.parent == context.object || section.routes.is_empty() {
        return vec![owned(arn, &context.object)];
    }
    section.routes.keys().map(|place| owned(arn, &states[*place].object)).collect()
}

fn owned(arn: &str, owner: &ObjectRef) -> Certificate {
    Certificate { arn: arn.into(), owner: owner.clone() }
}

fn fail(section: &mut GatewayListener, reason: &'static str, field: &str, fault: Fault, port: &mut GatewayPort) {
    section.blame(reason, field, fault);
    section.serves &= reason != NOT_PERMITTED && port.live.is_some();
    port.lacks_certificates |= reason != NOT_PERMITTED;
}

fn import(
    reference: &Reference,
    parent: &ObjectRef,
    context: &GatewayContext,
) -> Result<String, (&'static str, Fault)> {
    let (namespace, name) = reference.locate(&parent.namespace);
    if (reference.group.as_deref().unwrap_or_default(), reference.kind.as_deref().unwrap_or("Secret")) != ("", "Secret")
    {
        let fault = Fault::new(Code::Unsupported, "a certificate can only come from a Secret", "remove group and kind");
        return Err((INVALID, fault));
    }
    if !context.cluster.permits(parent, Kind::Secret, namespace, name) {
        let message = format!("no ReferenceGrant opens the Secret {name:?} in the namespace {namespace:?}");
        let fix = format!("create one there, from {} in {}", parent.kind, parent.namespace);
        return Err((NOT_PERMITTED, Fault::new(Code::MissingObject, message, fix)));
    }
    if context.dry_run {
        return Ok(offline::arn("acm", &format!("certificate/imported/{namespace}/{name}")));
    }
    let tags = tags::with_defaults(context.config.balancer.tags(|spec| &spec.tags), context.settings);
    imported(namespace, name, tags, context.facts).map_err(|fault| (INVALID, fault))
}
