//! Warnings about settings that an Ingress states and nothing uses.

use std::collections::BTreeSet;

use super::action::USE_ANNOTATION;
use super::{IngressInput, ParsedListeners, ParsedPaths};
use crate::annotations::{Key, Reader, alb};
use crate::diagnostic::{Code, Field};
use crate::settings::Gate;

pub(super) fn on_unused_settings(input: &IngressInput, listeners: &ParsedListeners, routes: &ParsedPaths) {
    let reader = input.reader;
    on_backend_names(input, routes);
    if let Some(ports) = &listeners.ports {
        let known: BTreeSet<_> = ports.iter().map(|(port, protocol)| format!("{protocol}-{port}")).collect();
        let fix = format!(
            "end the key in one of this Ingress's listeners, such as {}",
            known.first().map_or("", String::as_str)
        );
        unused_suffixes(
            reader,
            alb::LISTENER_ATTRIBUTES,
            |suffix| known.contains(suffix),
            "the Ingress has no such listener",
            &fix,
        );
    }
    if !listeners.is_secure() {
        on_missing_https(input);
    }
    if !input.settings.gates.on(Gate::EnableCertificateManagement) && reader.get(alb::CREATE_ACM_CERT).or(false) {
        let cause = "the gate EnableCertificateManagement is off";
        unused(reader, alb::CREATE_ACM_CERT, cause, "switch it on, or name a certificate-arn");
    } else if !reader.get(alb::CREATE_ACM_CERT).or(false) {
        unused(reader, alb::ACM_PCA_ARN, "create-acm-cert is not true", "set it, or remove this annotation");
    }
    if let Some(group) = &input.class.params.group
        && reader.raw(alb::GROUP_NAME).is_some_and(|name| name != group.name)
    {
        input.overridden(alb::GROUP_NAME);
    }
}

fn on_backend_names(input: &IngressInput, routes: &ParsedPaths) {
    let reader = input.reader;
    let all = || input.ingress.backends().flat_map(|backend| &backend.service);
    let actions: BTreeSet<&str> = all()
        .filter(|backend| backend.port.name.as_deref() == Some(USE_ANNOTATION))
        .map(|backend| backend.name.as_str())
        .collect();
    let fix = "give a backend that name and the port name use-annotation, or remove the annotation";
    unused_suffixes(reader, alb::ACTIONS, |name| actions.contains(name), "no backend refers to this action", fix);

    let names = input.path_backends();
    let fix = "end the key in the name of a path's backend, or remove the annotation";
    unused_suffixes(reader, alb::TRANSFORMS, |name| names.contains(name), "no path has a backend of that name", fix);
    let target_groups: BTreeSet<_> =
        routes.target_groups.keys().map(|(service, port)| format!("{service}.{port}")).collect();
    if !target_groups.is_empty() {
        let cause = "there is no such backend";
        let fix = "end the key in a Service's name and its port as the backend writes it";
        unused_suffixes(reader, alb::TARGET_CONTROL_PORT, |suffix| target_groups.contains(suffix), cause, fix);
    }
}

fn on_missing_https(input: &IngressInput) {
    const CAUSE: &str = "the Ingress has no HTTPS port";
    const FIX: &str = r#"add {"HTTPS": 443} to listen-ports"#;
    let reader = input.reader;
    unused(reader, alb::CERTIFICATE_ARN, CAUSE, FIX);
    unused(reader, alb::SSL_POLICY, CAUSE, FIX);
    if !input.ingress.spec.tls.is_empty() {
        reader.report_at(Code::NoEffect, Field::Path("spec.tls".into()), "this alone opens no HTTPS port", FIX);
    }
}

fn unused<T>(reader: &Reader, key: Key<T>, cause: &str, fix: &str) {
    if reader.raw(key).is_some() {
        reader.report(Code::NoEffect, key, format!("{cause}, so the annotation has no effect"), fix);
    }
}

fn unused_suffixes<T>(reader: &Reader, key: Key<T>, is_used: impl Fn(&str) -> bool, cause: &str, fix: &str) {
    for suffix in reader.suffixes(key).filter(|suffix| !is_used(suffix)) {
        reader.report_at(
            Code::NoEffect,
            key.field_for(suffix),
            format!("{cause}, so the annotation has no effect"),
            fix,
        );
    }
}
