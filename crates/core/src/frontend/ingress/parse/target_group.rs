//! The target group for one port of a backend Service.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws_types::{Attributes, HealthCheck, IpFamily, Protocol, ProtocolVersion, Tags, TargetGroupSpec, TargetType};

use super::IngressInput;
use crate::annotations::{CheckPort, Family, Key, Pairs, Reader, alb};
use crate::api::{KeyValue, port_text};
use crate::assemble::{Backend, Fault, HealthCheckDefaults, ProbeRequest, StatedHealthCheck, tags};
use crate::aws_values;
use crate::cluster::{Object, Service};
use crate::diagnostic::{Code, Field};
use crate::limits;
use crate::model::StatedParts;

pub struct IngressTargetGroup<'a> {
    pub backend: Backend<'a>,
    /// As the Ingress wrote it.
    pub port: IntOrString,
    /// The first place that refers to it.
    pub field: Field,
    /// Its name and address family depend on the stack, and are filled in by the build.
    pub spec: TargetGroupSpec,
    pub attributes: Attributes,
    pub tags: Tags,
    pub node_labels: Pairs,
    pub multi_cluster: bool,
    pub probe: Option<ProbeRequest>,
}

impl<'a> IngressTargetGroup<'a> {
    pub(super) fn read(
        input: &IngressInput<'a, '_>,
        service: &'a Service,
        port: &IntOrString,
        field: &Field,
    ) -> Option<Self> {
        let reader = &Reader::new(service.object_ref(), &service.meta.annotations).over(input.reader);
        reader.check_keys(Family::Backend);
        let (mut spec, check_port) = settings(input, reader, Backend::default_target_type(service, input.settings));
        let target_type = spec.target_type;
        let backend = input.checked(field.clone(), Backend::find(service, port)).ok()?;
        spec.port = input.checked(field.clone(), backend.group_port(target_type, input.settings)).or(1);
        spec.health_check.port = input
            .checked(reader.field(alb::HEALTHCHECK_PORT, ""), backend.check_port(target_type, &check_port))
            .or(None);
        spec.control_port = control_port(reader, &format!("{}.{}", service.meta.name, port_text(port)), target_type);
        if let Some(warning) = backend.warning(target_type) {
            reader.add(warning.on(reader.object(), field.clone()));
        }
        aws_values::check_annotations(reader, Family::Backend);
        let multi_cluster = |reader: &Reader| reader.get(alb::MULTI_CLUSTER_TARGET_GROUP).or(false);
        Some(Self {
            backend,
            port: port.clone(),
            field: field.clone(),
            spec,
            attributes: reader.get(alb::TARGET_GROUP_ATTRIBUTES).or_default(),
            tags: merged_tags(input, reader),
            node_labels: node_labels(reader, target_type),
            multi_cluster: multi_cluster(input.reader) || multi_cluster(reader),
            probe: ProbeRequest::read(input.reader, backend, || stated_parts(reader)),
        })
    }
}

/// Reports what is wrong with the Ingress's own backend settings, for a Service that is not at hand.
pub(super) fn check_without_service(input: &IngressInput) {
    settings(input, input.reader, input.settings.default_target_type);
    input.reader.get(alb::TARGET_GROUP_ATTRIBUTES);
    input.reader.get(alb::MULTI_CLUSTER_TARGET_GROUP);
}

/// What can be read without knowing the Service's ports.
fn settings(input: &IngressInput, reader: &Reader, default_type: TargetType) -> (TargetGroupSpec, CheckPort) {
    let default_type = if input.class.auto_mode { TargetType::Ip } else { default_type };
    let target_type = match input.class.params.target_type {
        Some(imposed) => input.class_or(Some(imposed), alb::TARGET_TYPE).ok(),
        // What else is found should not rest on a guess at a value that cannot be read.
        None if reader.raw(alb::TARGET_TYPE).is_some() => Some(reader.get(alb::TARGET_TYPE).or(TargetType::Ip)),
        None => None,
    };
    let protocol = reader.get(alb::BACKEND_PROTOCOL).or(Protocol::Http);
    let version = reader.get(alb::BACKEND_PROTOCOL_VERSION).or(ProtocolVersion::Http1);
    let stated = StatedHealthCheck {
        protocol: reader.get(alb::HEALTHCHECK_PROTOCOL).ok(),
        port: None,
        path: reader.get(alb::HEALTHCHECK_PATH).ok(),
        success_codes: reader.get(alb::SUCCESS_CODES).ok(),
        interval_seconds: reader.get(alb::HEALTHCHECK_INTERVAL_SECONDS).ok(),
        timeout_seconds: reader.get(alb::HEALTHCHECK_TIMEOUT_SECONDS).ok(),
        healthy_threshold: reader.get(alb::HEALTHY_THRESHOLD_COUNT).ok(),
        unhealthy_threshold: reader.get(alb::UNHEALTHY_THRESHOLD_COUNT).ok(),
    };
    let health_check = stated.complete(HealthCheckDefaults { protocol, ..HealthCheckDefaults::HTTP }, Some(version));
    input.fits(reader.field(alb::HEALTHCHECK_PATH, ""), limits::HEALTH_CHECK_PATH.check_lengths(&health_check.path));
    check_timing(reader, &health_check, alb::HEALTHCHECK_INTERVAL_SECONDS, alb::HEALTHCHECK_TIMEOUT_SECONDS);
    let spec = TargetGroupSpec {
        name: String::new(),
        target_type: target_type.unwrap_or(default_type),
        protocol,
        port: 1,
        protocol_version: Some(version),
        ip_family: IpFamily::Ipv4,
        control_port: None,
        health_check,
    };
    (spec, reader.get(alb::HEALTHCHECK_PORT).or(CheckPort::Traffic))
}

fn stated_parts(reader: &Reader) -> StatedParts {
    StatedParts {
        has_protocol: reader.raw(alb::HEALTHCHECK_PROTOCOL).is_some(),
        has_port: reader.raw(alb::HEALTHCHECK_PORT).is_some(),
        path: reader.get(alb::HEALTHCHECK_PATH).ok(),
        success_codes: reader.get(alb::SUCCESS_CODES).ok(),
    }
}

fn check_timing(reader: &Reader, check: &HealthCheck, interval: Key<i32>, timeout: Key<i32>) {
    let seconds = check.interval_seconds;
    if let Some(limit) = check.timeout_seconds.filter(|limit| *limit >= seconds) {
        let key = if reader.raw(timeout).is_some() { timeout } else { interval };
        let message = format!("AWS wants the health check's timeout, {limit}, to be less than its interval, {seconds}");
        let fix = format!("lower {}, or raise {}", timeout.short_name(), interval.short_name());
        reader.report(Code::InvalidValue, key, message, fix);
    }
}

fn control_port(reader: &Reader, suffix: &str, target_type: TargetType) -> Option<u16> {
    let port = reader.get_for(alb::TARGET_CONTROL_PORT, suffix).ok()?;
    if target_type == TargetType::Instance {
        let fault =
            Fault::invalid("a target control port needs ip targets", "set target-type to ip, or remove the annotation");
        reader.add(fault.on(reader.object(), reader.field(alb::TARGET_CONTROL_PORT, suffix)));
    }
    Some(port)
}

fn node_labels(reader: &Reader, target_type: TargetType) -> Pairs {
    if target_type == TargetType::Instance {
        return reader.get(alb::TARGET_NODE_LABELS).or_default();
    }
    if reader.raw(alb::TARGET_NODE_LABELS).is_some() {
        let message = "node labels select instance targets only, so they have no effect on ip targets";
        reader.report(Code::NoEffect, alb::TARGET_NODE_LABELS, message, "remove them, or set target-type to instance");
    }
    Pairs::new()
}

/// Unlike the other annotations, the Service's tags win key by key.
fn merged_tags(input: &IngressInput, layered: &Reader) -> Tags {
    let of_service = layered.get(alb::TAGS).or_default();
    input.checked(layered.field(alb::TAGS, ""), tags::check(&of_service, input.settings));
    let mut merged = input.reader.get(alb::TAGS).or_default();
    merged.extend(of_service);
    merged.extend(KeyValue::to_map(&input.class.params.tags));
    tags::with_defaults(merged, input.settings)
}
