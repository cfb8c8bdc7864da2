//! Restrictions that an Ingress states and that nothing would enforce. Each holds it.

use std::collections::BTreeSet;

use lbc_aws_types::{Action, Condition, MutualTls, Protocol, Scheme};

use super::route::ParsedResponse;
use super::{IngressInput, ParsedAlb, ParsedListeners, ParsedPaths};
use crate::annotations::{Family, MOST_ADVISED, Reader, Restriction, Strays, alb, nearest};
use crate::cluster::{Object, Service};
use crate::diagnostic::{Code, Field};

pub(super) fn check(input: &IngressInput, balancer: &ParsedAlb, listeners: &ParsedListeners, routes: &ParsedPaths) {
    let services: Vec<&Service> =
        routes.target_groups.values().map(|target_group| target_group.backend.service).collect();
    check_mutual_tls_ports(input.reader, listeners);
    check_providers(input, &services);
    check_condition_suffixes(input);

    let strays = Strays {
        reader: input.reader,
        enforced: &enforced(input, balancer, listeners, routes),
        is_public_by_default: balancer.scheme.is_absent()
            && input.settings.default_load_balancer_scheme == Scheme::InternetFacing,
    };
    let annotations = &input.ingress.meta.annotations;
    strays.check_foreign_keys(annotations);
    strays.check_own_keys(annotations, Family::Alb, |key| Field::Annotation(key.into()));
    for service in services {
        let field = |key: &str| Field::AnnotationOf(Box::new(service.object_ref()), key.into());
        strays.check_own_keys(&service.meta.annotations, Family::Backend, field);
    }
}

/// What its class imposes is the same for all, and so is no restriction of the Ingress's own.
fn enforced(
    input: &IngressInput,
    balancer: &ParsedAlb,
    listeners: &ParsedListeners,
    routes: &ParsedPaths,
) -> Vec<Restriction> {
    let reader = input.reader;
    let states_sources = reader.raw(alb::INBOUND_CIDRS).or(reader.raw(alb::SECURITY_GROUP_PREFIX_LISTS)).is_some();
    let acls = [alb::WAFV2_ACL_ARN, alb::WAFV2_ACL_NAME, alb::WAF_ACL_ID, alb::WEB_ACL_ID];
    let has_groups = balancer.security_groups.as_ref().ok().is_some_and(|groups| !groups.is_empty());
    let has_acl = acls.into_iter().filter_map(|key| reader.raw(key)).any(|acl| !matches!(acl.trim(), "" | "none"));
    let tests_sources = covers_all_backends(routes, |conditions, _| {
        conditions.iter().any(|condition| matches!(condition, Condition::SourceIp(_)))
    });
    let verified: BTreeSet<u16> = listeners.verified_ports().collect();
    let redirects = listeners.ssl_redirect.as_ref().ok().is_some();
    let mut serving = listeners.ports.iter().flatten().filter(|(_, protocol)| protocol.is_secure() || !redirects);
    Restriction::those([
        (Restriction::Sources, (states_sources && listeners.sources().restricts()) || has_groups || tests_sources),
        (Restriction::Login, covers_all_backends(routes, |_, reply| reply.login_field.is_some())),
        (Restriction::ClientCertificate, !verified.is_empty() && serving.all(|(port, _)| verified.contains(port))),
        (Restriction::WebAcl, has_acl),
    ])
}

/// Whether some route is guarded, and none that forwards is left open.
fn covers_all_backends(routes: &ParsedPaths, is_guarded: impl Fn(&[Condition], &ParsedResponse) -> bool) -> bool {
    let rules = routes.rules.iter().map(|route| (&route.conditions[..], &route.reply));
    let all = rules.chain(routes.default.iter().map(|reply| (&[][..], reply)));
    let (guarded, open): (Vec<_>, Vec<_>) = all.partition(|(conditions, reply)| is_guarded(conditions, reply));
    !guarded.is_empty() && !open.iter().any(|(_, reply)| matches!(reply.answer, Action::Forward(_)))
}

/// An entry for a port that the Ingress lacks does no harm if each of its HTTPS ports has an entry too.
fn check_mutual_tls_ports(reader: &Reader, listeners: &ParsedListeners) {
    let (Some(ports), Some(by_port)) = (&listeners.ports, listeners.mutual_tls.as_ref().ok()) else { return };
    let mut secure = ports.iter().filter(|(_, protocol)| protocol.is_secure());
    let all_have_one = listeners.is_secure() && secure.all(|(port, _)| by_port.contains_key(port));
    for (port, setting) in by_port.iter().filter(|(port, _)| ports.get(port) != Some(&Protocol::Https)) {
        let (code, outcome) = match *setting == MutualTls::Off || all_have_one && !ports.contains_key(port) {
            true => (Code::NoEffect, "its entry has no effect"),
            false => (Code::Unenforceable, "no client certificate would be checked"),
        };
        let message = format!("{port} is not one of the Ingress's HTTPS ports, so {outcome}");
        reader.report(code, alb::MUTUAL_AUTHENTICATION, message, "name an HTTPS port of listen-ports");
    }
}

/// A provider on the Ingress may be there for the Services that state the type.
fn check_providers(input: &IngressInput, services: &[&Service]) {
    let states_type = |service: &&Service| service.meta.annotations.contains_key(alb::AUTH_TYPE.name());
    let reader = input.reader;
    if reader.raw(alb::AUTH_TYPE).is_some() || reader.raw(alb::JWT_VALIDATION).is_some() {
        return;
    }
    let message = "auth-type is not set, so everybody would get in";
    let fix = "set auth-type to oidc or cognito, or to none if no login is meant";
    for key in [alb::AUTH_IDP_COGNITO, alb::AUTH_IDP_OIDC] {
        let is_stated = |text: Option<&str>| text.is_some_and(|text| !text.trim().is_empty());
        if is_stated(reader.raw(key)) && !services.iter().any(states_type) {
            // A Service that is not at hand may state it.
            let code = if input.partial && services.is_empty() { Code::NoEffect } else { Code::Unenforceable };
            reader.report(code, key, message, fix);
        }
        let lacks_type =
            |service: &&&Service| is_stated(service.meta.annotations.get(key.name())) && !states_type(service);
        for service in services.iter().filter(lacks_type) {
            let field = Field::AnnotationOf(Box::new(service.object_ref()), key.name().into());
            reader.report_at(Code::Unenforceable, field, message, fix);
        }
    }
}

/// Conditions for a backend that no path has are left over, unless they limit sources or miss a backend by a slip.
fn check_condition_suffixes(input: &IngressInput) {
    let reader = input.reader;
    let names = input.path_backends();
    let conditioned: BTreeSet<&str> = reader.suffixes(alb::CONDITIONS).collect();
    let bare = || names.difference(&conditioned).copied();
    let has_open_routes = bare().next().is_some() || input.ingress.spec.default_backend.is_some();
    for (index, suffix) in conditioned.difference(&names).enumerate() {
        let text = input.ingress.meta.annotations.get(&format!("{}{suffix}", alb::CONDITIONS.name()));
        let limits_sources = text.is_some_and(|text| text.contains("source-ip")) && has_open_routes;
        let is_slip = index < MOST_ADVISED && nearest(suffix, bare()).is_some();
        let (code, outcome) = match limits_sources || is_slip {
            true => (Code::Unenforceable, "its paths would be served without these conditions"),
            false => (Code::NoEffect, "the annotation has no effect"),
        };
        let message = format!("no path has a backend of that name, so {outcome}");
        let fix = "end the key in the name of a path's backend, or remove the annotation";
        reader.report_at(code, alb::CONDITIONS.field_for(suffix), message, fix);
    }
}
