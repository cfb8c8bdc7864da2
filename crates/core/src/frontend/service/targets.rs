//! Target groups. An extra backend's group takes its settings from the Service that owns the NLB.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use lbc_aws_types::{Attributes, HealthCheck, IpAddressType, Protocol, TargetGroupSpec, TargetType};

use super::ServiceInput;
use super::ownership::{AUTO_MODE_CLASS, NLB_IP};
use crate::annotations::{CheckPort, Key, Pairs, nlb, quote};
use crate::assemble::networking::PRESERVE_CLIENT_IP;
use crate::assemble::{Backend, Fault, HealthCheckDefaults, PROXY_PROTOCOL_V2, ProbeRequest, StatedHealthCheck, names};
use crate::cluster::Meta;
use crate::diagnostic::{Code, Field};
use crate::limits;
use crate::model::{StatedParts, TargetGroupRef};
use crate::settings::{Gate, parse_bool};

const USUAL_HEALTH_CHECK: HealthCheckDefaults = HealthCheckDefaults {
    protocol: Protocol::Tcp,
    path: "/",
    success_codes: Some("200-399"),
    interval_seconds: 10,
    timeout_seconds: 10,
    threshold: 3,
};

/// A target group, less the rules that depend on the NLB's security groups.
pub(super) struct ServiceTargetGroup<'a> {
    pub resource: String,
    pub backend: Backend<'a>,
    pub spec: TargetGroupSpec,
    pub attributes: Attributes,
    pub node_selector: Option<LabelSelector>,
    pub multi_cluster: bool,
    pub probe: Option<ProbeRequest>,
}

pub(super) struct ServiceTargetGroups<'a, 's> {
    input: &'s ServiceInput<'a>,
    addresses: IpAddressType,
    list: Vec<ServiceTargetGroup<'a>>,
}

impl<'a, 's> ServiceTargetGroups<'a, 's> {
    pub fn new(input: &'s ServiceInput<'a>, addresses: IpAddressType) -> Self {
        Self { input, addresses, list: Vec::new() }
    }

    pub fn into_list(self) -> Vec<ServiceTargetGroup<'a>> {
        self.list
    }

    /// A backend has one group, as its first mention asks for it. `field` is where it is mentioned.
    pub fn add(
        &mut self,
        backend: Backend<'a>,
        borrower: Option<&Meta>,
        protocol: Protocol,
        field: Field,
    ) -> Option<TargetGroupRef> {
        let input = self.input;
        let meta = &backend.service.meta;
        let port = backend.port.port;
        // On a shared NLB, several Services may have the same backend.
        let resource = match input.shares {
            true => format!("{}/{}/{}:{port}", meta.namespace, input.service.meta.name, meta.name),
            false => format!("{}/{}:{port}", meta.namespace, meta.name),
        };
        if !self.list.iter().any(|group| group.resource == resource) {
            let attributes = attributes(port, input);
            let node_selector = node_selector(input);
            let multi_cluster = input.reader.get(nlb::MULTI_CLUSTER_TARGET_GROUP).or(false);
            let mut spec = self.spec(backend, protocol, field)?;
            spec.name = names::service_target_group(&input.settings.cluster_name, borrower, meta, port, &spec);
            self.list.push(ServiceTargetGroup {
                resource: resource.clone(),
                backend,
                spec,
                attributes,
                node_selector,
                multi_cluster,
                probe: ProbeRequest::read(&input.reader, backend, || stated_parts(input)),
            });
        }
        Some(TargetGroupRef::Own(resource))
    }

    fn spec(&self, backend: Backend, protocol: Protocol, field: Field) -> Option<TargetGroupSpec> {
        let input = self.input;
        let target_type = target_type(self.input);
        // The older spelling asks for ip targets whatever the feature gate says.
        let port = match stated_target_type(input) {
            TargetType::Instance => backend.ungated_group_port(target_type),
            _ => backend.group_port(target_type, input.settings),
        };
        let port = input.accept(field, port);
        let ip_family = input.accept(input.place(nlb::IP_ADDRESS_TYPE), backend.ip_family(self.addresses));
        let health_check = health_check(backend, target_type, input);
        if let Some(warning) = backend.warning(target_type) {
            input.report(Field::Object, warning);
        }
        Some(TargetGroupSpec {
            name: String::new(),
            target_type,
            protocol,
            port: port?,
            protocol_version: None,
            ip_family: ip_family?,
            control_port: None,
            health_check: health_check?,
        })
    }
}

pub(super) fn target_type(input: &ServiceInput) -> TargetType {
    if input.reader.raw(nlb::TYPE) == Some(NLB_IP) { TargetType::Ip } else { stated_target_type(input) }
}

fn stated_target_type(input: &ServiceInput) -> TargetType {
    match input.reader.raw(nlb::NLB_TARGET_TYPE) {
        Some("ip") => TargetType::Ip,
        Some(_) => TargetType::Instance,
        None if input.service.spec.load_balancer_class.as_deref() == Some(AUTO_MODE_CLASS) => TargetType::Ip,
        None => Backend::default_target_type(input.service, input.settings),
    }
}

fn health_check(backend: Backend, target_type: TargetType, input: &ServiceInput) -> Option<HealthCheck> {
    let reader = &input.reader;
    // As upstream has it, an extra backend is checked on the owner's port where the owner has one.
    let local =
        backend.local_check_port(target_type).map(|port| input.service.spec.health_check_node_port.unwrap_or(port));
    let is_advanced = input.settings.gates.on(Gate::NLBHealthCheckAdvancedConfig);
    let mut defaults = if local.is_some() { HealthCheckDefaults::LOCAL_TRAFFIC } else { USUAL_HEALTH_CHECK };
    defaults.success_codes = defaults.success_codes.filter(|_| is_advanced);
    let protocol = reader.get(nlb::HEALTHCHECK_PROTOCOL).or(defaults.protocol);
    let port = reader.get(nlb::HEALTHCHECK_PORT).or(local.map_or(CheckPort::Traffic, CheckPort::Number));
    let stated = StatedHealthCheck {
        protocol: Some(protocol),
        path: protocol.is_http().then(|| reader.get(nlb::HEALTHCHECK_PATH).ok()).flatten(),
        success_codes: (protocol.is_http() && is_advanced)
            .then(|| reader.get(nlb::HEALTHCHECK_SUCCESS_CODES).ok())
            .flatten(),
        interval_seconds: reader.get(nlb::HEALTHCHECK_INTERVAL).ok(),
        timeout_seconds: is_advanced.then(|| reader.get(nlb::HEALTHCHECK_TIMEOUT).ok()).flatten(),
        healthy_threshold: reader.get(nlb::HEALTHCHECK_HEALTHY_THRESHOLD).ok(),
        unhealthy_threshold: reader.get(nlb::HEALTHCHECK_UNHEALTHY_THRESHOLD).ok(),
        port: input.accept(nlb::HEALTHCHECK_PORT.field(), backend.check_port(target_type, &port))?,
    };
    input.accept(nlb::HEALTHCHECK_PATH.field(), limits::HEALTH_CHECK_PATH.check_lengths(&stated.path))?;
    Some(stated.complete(defaults, None))
}

fn stated_parts(input: &ServiceInput) -> StatedParts {
    let reader = &input.reader;
    let is_advanced = input.settings.gates.on(Gate::NLBHealthCheckAdvancedConfig);
    let path = reader.get(nlb::HEALTHCHECK_PATH).ok();
    input.accept(nlb::HEALTHCHECK_PATH.field(), limits::HEALTH_CHECK_PATH.check_lengths(&path));
    StatedParts {
        has_protocol: reader.raw(nlb::HEALTHCHECK_PROTOCOL).is_some(),
        has_port: reader.raw(nlb::HEALTHCHECK_PORT).is_some(),
        path,
        success_codes: reader.get(nlb::HEALTHCHECK_SUCCESS_CODES).ok().filter(|_| is_advanced),
    }
}

fn attributes(port: u16, input: &ServiceInput) -> Attributes {
    let mut attributes = Attributes::from([(PROXY_PROTOCOL_V2.into(), "false".into())]);
    attributes.extend(stated_attributes(nlb::TARGET_GROUP_ATTRIBUTES, "", input));
    let overlay = stated_attributes(nlb::PORT_TARGET_GROUP_ATTRIBUTES, &port.to_string(), input);
    attributes.extend(overlay.into_iter().filter(|(_, value)| !value.is_empty()));
    attributes.extend(proxy_protocol(port, input).map(|on| (PROXY_PROTOCOL_V2.into(), on.to_string())));
    // An empty value is how a manifest has the default left unmanaged.
    attributes.retain(|key, value| key != PROXY_PROTOCOL_V2 || !value.is_empty());
    attributes
}

fn stated_attributes(key: Key<Pairs>, suffix: &str, input: &ServiceInput) -> Attributes {
    let attributes = input.reader.get_for(key, suffix).or_default();
    if let Some(value) = attributes.get(PRESERVE_CLIENT_IP).filter(|value| parse_bool(value).is_err()) {
        let fault = Fault::invalid(format!("{PRESERVE_CLIENT_IP} cannot be {}", quote(value)), "write true or false");
        input.report(key.field_for(suffix), fault);
    }
    attributes
}

fn proxy_protocol(port: u16, input: &ServiceInput) -> Option<bool> {
    let reader = &input.reader;
    let listed = reader.get(nlb::PROXY_PROTOCOL_PER_TARGET_GROUP).ok();
    for entry in listed.iter().flatten().filter(|entry| entry.parse::<i64>().is_err()) {
        let message = format!("{} is not a port number", quote(entry));
        reader.report(
            Code::InvalidValue,
            nlb::PROXY_PROTOCOL_PER_TARGET_GROUP,
            message,
            "list the numbers of the Service's ports",
        );
    }
    let everywhere = reader.get(nlb::PROXY_PROTOCOL).ok();
    if let Some(value) = everywhere.as_ref().filter(|value| *value != "*") {
        let fix = r#"write "*" to switch it on for every port, or remove the annotation"#;
        reader.report(Code::InvalidValue, nlb::PROXY_PROTOCOL, format!(r#"{} is not "*""#, quote(value)), fix);
    }
    everywhere.map(|_| true).or(listed.map(|ports| ports.contains(&port.to_string())))
}

fn node_selector(input: &ServiceInput) -> Option<LabelSelector> {
    if target_type(input) != TargetType::Instance {
        return None;
    }
    let labels = input.reader.get(nlb::TARGET_NODE_LABELS).filter(|labels| !labels.is_empty()).ok()?;
    Some(LabelSelector { match_labels: Some(labels), match_expressions: None })
}
