//! Warnings about settings that are accepted, and do nothing or not what was meant.

use lbc_aws_types::{AlpnPolicy, Protocol, Scheme, TargetType};

use super::listeners::ServiceListener;
use super::ownership::{EXTERNAL, NLB_IP};
use super::{ParsedService, ServiceInput, listeners, targets};
use crate::annotations::{self, Key, Scope, nlb, quote};
use crate::assemble::Fault;
use crate::cluster::ServiceType;
use crate::diagnostic::{Code, Field};
use crate::facts::LiveBalancer;
use crate::settings::{Gate, parse_bool};

pub(super) fn warn_of_idle_settings(config: &ParsedService, input: &ServiceInput) {
    unread_values(input);
    tls(config, input);
    health_checks(config, input);
    ports(config, input);
    let reader = &input.reader;
    if reader.raw(nlb::SCHEME).is_some() {
        let is_internal = config.balancer.scheme == Some(Scheme::Internal);
        if nlb::INTERNAL.peek(&input.service.meta.annotations).ok() != Some(is_internal) {
            idle(input, nlb::INTERNAL, "the scheme annotation says otherwise and wins", "remove it");
        }
    }
    if !reader.get(nlb::ACCESS_LOG_ENABLED).or(false) {
        let fix = format!(r#"set {} to "true""#, nlb::ACCESS_LOG_ENABLED.short_name());
        for key in [nlb::ACCESS_LOG_S3_BUCKET_NAME, nlb::ACCESS_LOG_S3_BUCKET_PREFIX] {
            idle(input, key, "access logs are not switched on", &fix);
        }
    }
    if targets::target_type(input) == TargetType::Ip {
        idle(input, nlb::TARGET_NODE_LABELS, "the targets are pods, not nodes", "remove it, or use instance targets");
    }
    gated(input, nlb::MINIMUM_LOAD_BALANCER_CAPACITY, Gate::LBCapacityReservation);
}

/// The legacy cloud provider makes a load balancer public unless told otherwise, and charts written for it rely on that.
pub(super) fn warn_of_legacy_scheme(config: &ParsedService, input: &ServiceInput) {
    let is_new = input.service.status.load_balancer.ingress.is_empty();
    let becomes_internal =
        config.balancer.scheme.is_none() && input.settings.default_load_balancer_scheme == Scheme::Internal;
    if !is_new || !becomes_internal || input.shares {
        return;
    }
    let is_legacy = |key: &str, value: &str| match key {
        _ if key == nlb::TYPE.name() => !["", EXTERNAL, NLB_IP].contains(&value.trim()),
        _ if key == nlb::BACKEND_PROTOCOL.name() => ["http", "https"].contains(&value),
        _ => annotations::table().any(|entry| entry.scope == Scope::Legacy && entry.covers(key)),
    };
    let is_written_for_us = matches!(input.reader.raw(nlb::TYPE), Some(EXTERNAL | NLB_IP));
    let signs = input.reader.stated().filter(|(key, value, _)| !is_written_for_us && is_legacy(key, value));
    if let Some((_, _, field)) = signs.max_by_key(|(key, ..)| *key == nlb::TYPE.name()) {
        let message = "this is written for the legacy cloud provider, whose load balancers are internet-facing; \
            this controller takes the Service, and makes its NLB internal";
        let fix = format!("set {} to internet-facing, or to internal if that is meant", nlb::SCHEME.name());
        input.report(field, Fault::new(Code::BecomesInternal, message, fix));
    }
}

/// For an NLB without the managed security group.
pub(super) fn warn_of_idle_icmp(input: &ServiceInput) {
    let fix = "let ICMP into your own security groups, and remove this setting";
    idle(input, nlb::ENABLE_ICMP_FOR_PATH_MTU_DISCOVERY, "the NLB has no managed security group", fix);
}

/// For a Service that has an NLB of ours.
pub(super) fn warn_of_what_stays(listeners: &[ServiceListener], live: &LiveBalancer, input: &ServiceInput) {
    if input.service.spec.type_ != ServiceType::LoadBalancer {
        let message = format!(
            "the Service is not of type LoadBalancer, and its {} NLB goes on serving",
            live.balancer.spec.scheme
        );
        let fix = format!("to delete the NLB, remove the annotation {}", nlb::TYPE.short_name());
        input.report(Field::Path("spec.type".into()), Fault::new(Code::StillExposed, message, fix));
    }
    for ServiceListener { port, .. } in listeners.iter().filter(|one| one.protocol.is_secure() && one.alpn.is_none()) {
        let policy = live.listeners.iter().find(|live| live.spec.port == *port).and_then(|live| live.spec.alpn);
        if let Some(policy) = policy.filter(|policy| *policy != AlpnPolicy::None) {
            let message = format!("port {port} keeps the ALPN policy {policy}, although the Service states none");
            let fix = format!("set {} to None, or to the policy that you want", nlb::ALPN_POLICY.short_name());
            input.report(Field::Object, Fault::new(Code::AttributeKept, message, fix));
        }
    }
}

/// For a Service that has no NLB of ours.
pub(super) fn warn_of_other_balancer(input: &ServiceInput) {
    if let Some(name) = input.service.status.load_balancer.ingress.iter().find_map(|address| address.hostname.as_ref())
    {
        let message = format!(
            "the address {} is not that of an NLB of this controller, so the Service gets a new one",
            quote(name)
        );
        let fix = "point DNS records at the new address, then delete the old load balancer if it still exists";
        input.report(Field::Object, Fault::new(Code::NewAddress, message, fix));
    }
}

/// Values that upstream passes over. Giving them their obvious meaning would change live resources.
fn unread_values(input: &ServiceInput) {
    let reader = &input.reader;
    let unread = |key: Key<String>, known: &dyn Fn(&str) -> bool, outcome: &str, fix: &str| {
        if let Some(value) = reader.raw(key).filter(|value| !value.is_empty() && !known(value)) {
            reader.report(Code::NoEffect, key, format!("{} is not understood, so {outcome}", quote(value)), fix);
        }
    };
    if reader.raw(nlb::TYPE) == Some(NLB_IP) {
        unread(
            nlb::NLB_TARGET_TYPE,
            &|value| value == "ip",
            "the type nlb-ip makes the targets pods",
            "remove it, or set the type to external",
        );
    } else {
        unread(
            nlb::NLB_TARGET_TYPE,
            &|value| ["ip", "instance"].contains(&value),
            "the targets are nodes",
            r#"write exactly "ip" or "instance""#,
        );
    }
    let is_plain = |value: &str| value == "ssl" || value.eq_ignore_ascii_case("tcp");
    unread(
        nlb::BACKEND_PROTOCOL,
        &is_plain,
        "the NLB speaks plain TCP to the targets",
        r#"write exactly "ssl" for TLS, or remove it"#,
    );
    unread(
        nlb::ENABLE_ICMP_FOR_PATH_MTU_DISCOVERY,
        &|value| ["on", "off"].contains(&value),
        "ICMP stays shut out",
        r#"write exactly "on""#,
    );
    unread(
        nlb::ENABLE_TCP_UDP_LISTENER,
        &|value| parse_bool(value).is_ok(),
        "the feature gate decides",
        r#"write "true" or "false""#,
    );
    if !input.service.spec.load_balancer_source_ranges.is_empty() {
        idle(input, nlb::SOURCE_RANGES, "spec.loadBalancerSourceRanges wins", "keep one of the two");
    }
}

fn tls(config: &ParsedService, input: &ServiceInput) {
    if config.listeners.iter().any(|listener| listener.protocol == Protocol::Tls) {
        return;
    }
    let why = "no listener ends TLS";
    let fix = format!("give a TCP port a certificate with {}, or remove it", nlb::SSL_CERT.short_name());
    idle(input, nlb::SSL_CERT, "only a port that carries TCP alone can end TLS", "add such a port, or remove it");
    idle(input, nlb::SSL_PORTS, why, &fix);
    idle(input, nlb::SSL_NEGOTIATION_POLICY, why, &fix);
    idle(input, nlb::ALPN_POLICY, why, &fix);
    if input.reader.raw(nlb::BACKEND_PROTOCOL) == Some("ssl") {
        idle(input, nlb::BACKEND_PROTOCOL, why, &fix);
    }
}

fn health_checks(config: &ParsedService, input: &ServiceInput) {
    let may_use_http = |group: &targets::ServiceTargetGroup| {
        let follows_the_probe = group.probe.as_ref().is_some_and(|probe| !probe.stated.has_protocol);
        follows_the_probe || group.spec.health_check.protocol.is_http()
    };
    if !config.groups.iter().any(may_use_http) {
        let fix = format!("set {} to HTTP or HTTPS, or remove it", nlb::HEALTHCHECK_PROTOCOL.short_name());
        for key in [nlb::HEALTHCHECK_PATH, nlb::HEALTHCHECK_SUCCESS_CODES] {
            idle(input, key, "the health check is a TCP one", &fix);
        }
    }
    gated(input, nlb::HEALTHCHECK_TIMEOUT, Gate::NLBHealthCheckAdvancedConfig);
    gated(input, nlb::HEALTHCHECK_SUCCESS_CODES, Gate::NLBHealthCheckAdvancedConfig);
}

/// Keys and entries that name a listener or a port that is not there.
fn ports(config: &ParsedService, input: &ServiceInput) {
    let reader = &input.reader;
    let known: Vec<_> = config.listeners.iter().map(|one| listeners::suffix(one.protocol, one.port)).collect();
    let numbers: Vec<_> = config.groups.iter().map(|group| group.backend.port.port.to_string()).collect();
    let stray = |field, what: &str, entry: &str, known: &[String]| {
        if !known.iter().any(|one| one == entry) {
            let message = format!("there is no {what} {}, so this has no effect", quote(entry));
            reader.report_at(Code::NoEffect, field, message, format!("name one of {}", known.join(", ")));
        }
    };
    for suffix in reader.suffixes(nlb::ACTIONS) {
        stray(nlb::ACTIONS.field_for(suffix), "listener", suffix, &known);
    }
    for suffix in reader.suffixes(nlb::LISTENER_ATTRIBUTES) {
        let field = nlb::LISTENER_ATTRIBUTES.field_for(suffix);
        match suffix.starts_with("TLS-") {
            true => reader.report_at(Code::NoEffect, field, "a TLS listener takes no attributes", "remove it"),
            false => stray(field, "listener", suffix, &known),
        }
    }
    for suffix in reader.suffixes(nlb::PORT_TARGET_GROUP_ATTRIBUTES) {
        stray(nlb::PORT_TARGET_GROUP_ATTRIBUTES.field_for(suffix), "port", suffix, &numbers);
    }
    for entry in reader.get(nlb::PROXY_PROTOCOL_PER_TARGET_GROUP).or_default() {
        stray(nlb::PROXY_PROTOCOL_PER_TARGET_GROUP.field(), "port", &entry, &numbers);
    }
    for entry in reader.get(nlb::QUIC_ENABLED_PORTS).or_default() {
        if !input.service.spec.ports.iter().any(|port| listeners::names(&entry, port)) {
            stray(nlb::QUIC_ENABLED_PORTS.field(), "port", &entry, &numbers);
        }
    }
}

fn gated<T>(input: &ServiceInput, key: Key<T>, gate: Gate) {
    if !input.settings.gates.on(gate) {
        idle(input, key, &format!("the feature gate {} is off", gate.name()), "switch the gate on, or remove it");
    }
}

fn idle<T>(input: &ServiceInput, key: Key<T>, why: &str, fix: &str) {
    if is_stated(input, key) {
        input.reader.report(Code::NoEffect, key, format!("{why}, so this has no effect"), fix);
    }
}

/// Charts render an empty value for an option that is off.
fn is_stated<T>(input: &ServiceInput, key: Key<T>) -> bool {
    input.reader.raw(key).is_some_and(|value| !value.trim().is_empty())
}
