//! A target group's health check.

use lbc_aws_types::{HealthCheck, Protocol, ProtocolVersion, TargetType};

use super::GatewayContext;
use super::route_state::RouteState;
use crate::annotations::{CheckPort, Reader, own};
use crate::api::gateway::HealthCheckConfiguration;
use crate::assemble::{Backend, Fault, HealthCheckDefaults, ProbeRequest, StatedHealthCheck};
use crate::diagnostic::Field;
use crate::limits;
use crate::model::StatedParts;

pub(super) fn port_number(number: i64) -> Result<u16, Fault> {
    let port = u16::try_from(number).ok().filter(|port| *port > 0);
    port.ok_or_else(|| Fault::invalid(format!("{number} is not a port"), "write one from 1 to 65535"))
}

/// What a health check's defaults depend on.
pub(super) struct CheckedTargets<'a> {
    pub backend: Option<Backend<'a>>,
    pub target_type: TargetType,
    pub protocol: Protocol,
    pub protocol_version: Option<ProtocolVersion>,
    pub port: u16,
}

pub(super) fn read(shape: CheckedTargets, stated: HealthCheckConfiguration) -> Result<HealthCheck, Fault> {
    let CheckedTargets { backend, target_type, .. } = shape;
    let local = backend.and_then(|backend| backend.local_check_port(target_type)).filter(|_| !shape.protocol.is_http());
    let is_grpc = shape.protocol_version == Some(ProtocolVersion::Grpc);
    let usual = HealthCheckDefaults { success_codes: Some("200-399"), threshold: 3, ..HealthCheckDefaults::HTTP };
    let defaults = match local {
        Some(_) => HealthCheckDefaults::LOCAL_TRAFFIC,
        None if shape.protocol.is_http() => HealthCheckDefaults { protocol: shape.protocol, ..usual },
        None if target_type == TargetType::Alb => usual,
        None => HealthCheckDefaults { protocol: Protocol::Tcp, ..usual },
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
    let codes = stated.matcher.unwrap_or_default();
    let check = StatedHealthCheck {
        protocol: stated.health_check_protocol,
        port,
        path: stated.health_check_path,
        success_codes: if is_grpc { codes.grpc_code } else { codes.http_code },
        interval_seconds: stated.health_check_interval,
        timeout_seconds: stated.health_check_timeout,
        healthy_threshold: stated.healthy_threshold_count,
        unhealthy_threshold: stated.unhealthy_threshold_count,
    };
    let check = check.complete(defaults, shape.protocol_version);
    limits::HEALTH_CHECK_PATH.check_lengths(&check.path)?;
    Ok(check)
}

/// The annotation on the backend Service wins over the route's, and that over the Gateway's.
pub(super) fn probe_request(
    backend: Backend,
    stated: Option<&HealthCheckConfiguration>,
    context: &GatewayContext,
    state: &mut RouteState,
) -> Option<ProbeRequest> {
    let stated_parts = || {
        stated.map_or_else(StatedParts::default, |stated| StatedParts {
            has_protocol: stated.health_check_protocol.is_some(),
            has_port: stated.health_check_port.is_some(),
            path: stated.health_check_path.clone(),
            success_codes: stated.matcher.as_ref().and_then(|matcher| matcher.http_code.clone()),
        })
    };
    let key = own::HEALTH_CHECK.name();
    let nearer = [&backend.service.meta, state.route.meta];
    if nearer.iter().any(|meta| meta.annotations.contains_key(key)) {
        let reader = Reader::new(state.object.clone(), &state.route.meta.annotations);
        let request = ProbeRequest::read(&reader, backend, stated_parts);
        reader.finish().into_iter().for_each(|fault| state.add(fault));
        return request;
    }
    // The Gateway reports what is wrong with its own value.
    let reader = Reader::new(context.object.clone(), &context.gateway.meta.annotations);
    let field = Field::AnnotationOf(Box::new(context.object.clone()), key.into());
    ProbeRequest::read(&reader, backend, stated_parts).map(|request| ProbeRequest { field, ..request })
}
