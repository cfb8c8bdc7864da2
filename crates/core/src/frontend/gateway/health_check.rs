//! A target group's health check.

use lbc_aws_types::{HealthCheck, Matcher, Protocol, ProtocolVersion, TargetType};

use crate::annotations::CheckPort;
use crate::api::gateway::HealthCheckConfiguration;
use crate::assemble::{Backend, Fault};

pub(super) fn port_number(number: i64) -> Result<u16, Fault> {
    let port = u16::try_from(number).ok().filter(|port| *port > 0);
    port.ok_or_else(|| Fault::invalid(format!("{number} is no port"), "write one from 1 to 65535"))
}

/// What a health check's defaults depend on.
pub(super) struct Shape<'a> {
    pub backend: Option<Backend<'a>>,
    pub target_type: TargetType,
    pub protocol: Protocol,
    pub protocol_version: Option<ProtocolVersion>,
    pub port: u16,
}

pub(super) fn read(shape: Shape, stated: HealthCheckConfiguration) -> Result<HealthCheck, Fault> {
    let Shape { backend, target_type, .. } = shape;
    let local = backend.and_then(|backend| backend.local_check_port(target_type)).filter(|_| !shape.protocol.is_http());
    let is_grpc = shape.protocol_version == Some(ProtocolVersion::Grpc);
    let (protocol, path, interval, timeout, threshold) = match local {
        Some(_) => (Protocol::Http, "/healthz", 10, 6, 2),
        None if is_grpc => (shape.protocol, "/AWS.ALB/healthcheck", 15, 5, 3),
        None if shape.protocol.is_http() => (shape.protocol, "/", 15, 5, 3),
        None if target_type == TargetType::Alb => (Protocol::Http, "/", 15, 5, 3),
        None => (Protocol::Tcp, "/", 15, 5, 3),
    };
    let port = match (stated.health_check_port.as_deref(), backend) {
        (None, _) => local,
        (Some("traffic-port"), _) => None,
        // As upstream has it, an ALB is checked on the port that takes its traffic.
        (Some(_), None) => Some(shape.port),
        (Some(text), Some(backend)) => match text.parse() {
            Ok(number) => Some(port_number(number)?),
            Err(_) => backend.check_port(target_type, &CheckPort::Name(text.into()))?,
        },
    };
    let protocol = stated.health_check_protocol.unwrap_or(protocol);
    let codes = stated.matcher.unwrap_or_default();
    let matcher = match is_grpc {
        true => Matcher::Grpc(codes.grpc_code.unwrap_or_else(|| "12".into())),
        false => Matcher::Http(codes.http_code.unwrap_or_else(|| "200-399".into())),
    };
    Ok(HealthCheck {
        protocol,
        port,
        path: protocol.is_http().then(|| stated.health_check_path.unwrap_or_else(|| path.into())),
        matcher: protocol.is_http().then_some(matcher),
        interval_seconds: stated.health_check_interval.unwrap_or(interval),
        timeout_seconds: stated.health_check_timeout.or(Some(timeout)),
        healthy_threshold: stated.healthy_threshold_count.unwrap_or(threshold),
        unhealthy_threshold: stated.unhealthy_threshold_count.unwrap_or(threshold),
    })
}
