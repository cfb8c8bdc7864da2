//! The target groups through which routes reach their backends. Each route has its own.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws_types::{IpFamily, Protocol, ProtocolVersion, TargetGroupSpec, TargetType, Weighted};

use super::backends::{self, BackendTarget, WeightedBackend};
use super::balancer::NetworkSettings;
use super::config::Layers;
use super::health_check::{self, CheckedTargets, port_number};
use super::route_state::RouteState;
use super::{GatewayContext, sources, unenforceable};
use crate::api::gateway::TargetGroupProps;
use crate::api::port_text;
use crate::assemble::contribution::{ServiceTargets, TargetGroupRequest, TargetsRequest};
use crate::assemble::{Backend, Fault, names, networking, tags};
use crate::cluster::Meta;
use crate::diagnostic::{Code, Field, Kind, ObjectRef};
use crate::model::{TargetGroupRef, Targets};

type Props<'a> = Layers<'a, TargetGroupProps>;

pub(super) struct RouteTargetGroup<'a> {
    pub route: ObjectRef,
    pub resource: String,
    pub request: TargetGroupRequest<'a>,
}

pub(super) struct TargetGroupRequests<'a, 's> {
    context: &'s GatewayContext<'a>,
    network: &'s NetworkSettings,
    pub requests: Vec<RouteTargetGroup<'a>>,
    /// The route and the backend of each group, by its resource tag.
    origins: BTreeMap<String, (ObjectRef, ObjectRef)>,
}

impl<'a, 's> TargetGroupRequests<'a, 's> {
    pub fn new(context: &'s GatewayContext<'a>, network: &'s NetworkSettings) -> Self {
        Self { context, network, requests: Vec::new(), origins: BTreeMap::new() }
    }

    /// Adds the groups of these backends, as a listener of this protocol needs them.
    pub fn weighted<'d>(
        &mut self,
        shares: impl Iterator<Item = &'d WeightedBackend<'a>>,
        listener: Protocol,
        state: &mut RouteState,
    ) -> Vec<Weighted<TargetGroupRef>>
    where
        'a: 'd,
    {
        backends::weighted(shares.filter_map(|share| Some((self.add(share, listener, state)?, share.weight))))
    }

    fn add(
        &mut self,
        share: &WeightedBackend<'a>,
        listener: Protocol,
        state: &mut RouteState,
    ) -> Option<TargetGroupRef> {
        let context = self.context;
        let route = state.object.clone();
        let (kind, backend, port): (_, &Meta, _) = match &share.target {
            BackendTarget::TargetGroup(arn) => {
                state.accept(|| share.field.clone(), self.check_sources(false))?;
                return Some(TargetGroupRef::Arn(arn.clone()));
            }
            BackendTarget::Service(backend) => (Kind::Service, &backend.service.meta, backend.port.target_port()),
            BackendTarget::Gateway { meta, port, .. } => (Kind::Gateway, meta, IntOrString::Int((*port).into())),
        };
        let gateway = &context.gateway.meta;
        let owner = format!("{}-{}:{}", route.namespace, route.name, route.kind);
        let target = format!("{}-{}:{}", backend.namespace, backend.name, port_text(&port));
        let resource = format!("{}/{}:{owner}-{target}", gateway.namespace, gateway.name);
        let origin = (route.clone(), backend.object_ref(kind));
        match self.origins.get(&resource) {
            // The lowest port that uses a group decides its protocol.
            Some(known) if *known == origin => return Some(TargetGroupRef::Own(resource)),
            Some((rival, _)) => {
                let message = format!(
                    "the names of route and backend join to {resource:?}, which also identifies a target group of {rival}"
                );
                state.hold(share.field.clone(), Fault::new(Code::Conflict, message, "rename the route or the backend"));
                return None;
            }
            None => {}
        }
        let props = context.config.target_group(&route, kind, backend, context.cluster);
        let mut spec = self.spec(share, listener, &props, state)?;
        let stated_name = props.get(|props| props.target_group_name.clone());
        if let Some(name) = &stated_name {
            state.accept(|| props.field("targetGroupName"), names::check_target_group_name(name))?;
        }
        let port = if spec.target_type == TargetType::Instance { IntOrString::Int(spec.port.into()) } else { port };
        let generated =
            || names::gateway_target_group(&context.settings.cluster_name, gateway, &route, backend, &port, &spec);
        spec.name = stated_name.clone().unwrap_or_else(generated);
        // Upstream lets the port change the name and nothing else. Setting it would replace the group at a takeover.
        if spec.control_port.take().is_some() {
            let fix = "create the target group yourself, and name it in a backend of the kind TargetGroupName";
            state.ignore(props.field("targetControlPort"), "a Gateway's target groups have no control port", fix);
        }
        let own_tags = props.tags(|props| &props.tags);
        state.accept(|| props.field("tags"), tags::check(&own_tags, context.settings))?;
        let attributes = props.pairs(|props| &props.target_group_attributes);
        for (field, fault) in props.doubts() {
            state.note(field, fault);
        }
        let is_external =
            matches!(&share.target, BackendTarget::Service(backend) if backend.service.asks_for_external_targets());
        let sees_clients = kind == Kind::Service && !is_external && networking::sees_clients(&spec, &attributes);
        state.accept(|| share.field.clone(), self.check_sources(sees_clients))?;
        let targets = match &share.target {
            BackendTarget::Service(backend) => {
                let probe = health_check::probe_request(
                    *backend,
                    props.get(|props| props.health_check_config.as_ref()),
                    context,
                    state,
                );
                ServiceTargets { probe, ..self.service_targets(*backend, &props) }.into()
            }
            BackendTarget::Gateway { arn, port, .. } => {
                TargetsRequest::Fixed(Targets::Balancer { arn: arn.clone(), port: *port })
            }
            BackendTarget::TargetGroup(_) => return None,
        };
        let request = TargetGroupRequest {
            rank: self.requests.len(),
            field: share.field.clone(),
            named_by_user: stated_name.is_some(),
            attributes,
            is_unconditional: true,
            ..TargetGroupRequest::new(spec, targets, tags::with_defaults(own_tags, context.settings))
        };
        self.origins.insert(resource.clone(), origin);
        self.requests.push(RouteTargetGroup { route, resource: resource.clone(), request });
        Some(TargetGroupRef::Own(resource))
    }

    /// Behind an NLB without security groups, only the rules of nodes that see the clients' addresses keep any out.
    fn check_sources(&self, nodes_see_clients: bool) -> Result<(), Fault> {
        let is_limited = self.network.source_ranges.as_deref().is_some_and(sources::restrict);
        if self.network.has_security_groups || !is_limited || nodes_see_clients {
            return Ok(());
        }
        let why = "the Gateway has sourceRanges and no security groups, and no node rule sees this backend's clients";
        let fix = "give a Service the target group attribute preserve_client_ip.enabled, or recreate the Gateway \
            with security groups";
        Err(unenforceable(why, fix))
    }

    fn spec(
        &self,
        share: &WeightedBackend,
        listener: Protocol,
        props: &Props,
        state: &mut RouteState,
    ) -> Option<TargetGroupSpec> {
        let here = || share.field.clone();
        let (backend, target_type, port, ip_family) = match &share.target {
            BackendTarget::Service(backend) => {
                let default_type = Backend::default_target_type(backend.service, self.context.settings);
                let target_type = props.get(|props| props.target_type).unwrap_or(default_type);
                if let Some(warning) = backend.warning(target_type) {
                    state.note(here(), warning);
                }
                let port = state.accept(here, backend.ungated_group_port(target_type));
                let family = state.accept(here, backend.ip_family(self.network.ip_address_type));
                (Some(*backend), target_type, port?, family?)
            }
            BackendTarget::Gateway { port, .. } => (None, TargetType::Alb, *port, IpFamily::Ipv4),
            BackendTarget::TargetGroup(_) => return None,
        };
        let kind = state.route.kind;
        let protocol = state.accept(|| props.field("protocol"), protocol(kind, listener, props))?;
        let is_h2c = backend.is_some_and(|backend| backend.port.app_protocol.as_deref() == Some("kubernetes.io/h2c"));
        let version = match props.get(|props| props.protocol_version) {
            _ if listener != Protocol::Https => ProtocolVersion::Http1,
            Some(stated) => stated,
            None if kind == Kind::GrpcRoute => ProtocolVersion::Grpc,
            None if is_h2c => ProtocolVersion::Http2,
            None => ProtocolVersion::Http1,
        };
        let protocol_version = listener.is_http().then_some(version);
        let control_port =
            props.get(|props| props.target_control_port).map(|port| control_port(port, protocol, target_type));
        let control_port = state.accept(|| props.field("targetControlPort"), control_port.transpose())?;
        let shape = CheckedTargets { backend, target_type, protocol, protocol_version, port };
        let stated = props.get(|props| props.health_check_config.clone()).unwrap_or_default();
        let health_check =
            state.accept(|| or(props.field("healthCheckConfig"), here), health_check::read(shape, stated))?;
        let spec = TargetGroupSpec {
            name: String::new(),
            target_type,
            protocol,
            port,
            protocol_version,
            ip_family,
            control_port,
            health_check,
        };
        warn_of_idle_fields(&spec, props, here, state);
        Some(spec)
    }

    fn service_targets(&self, backend: Backend<'a>, props: &Props) -> ServiceTargets<'a> {
        let infrastructure = &self.context.gateway.spec.infrastructure;
        ServiceTargets {
            node_selector: props.get(|props| props.node_selector.clone()),
            multi_cluster: props.get(|props| props.enable_multi_cluster).unwrap_or(false),
            labels: infrastructure.labels.clone(),
            annotations: infrastructure.annotations.clone(),
            client_ranges: Some(self.network.source_ranges.clone().unwrap_or_default()),
            ..ServiceTargets::new(backend)
        }
    }
}

fn warn_of_idle_fields(spec: &TargetGroupSpec, props: &Props, here: impl FnOnce() -> Field, state: &mut RouteState) {
    if props.get(|props| props.ip_address_type).is_some_and(|stated| stated != spec.ip_family) {
        let why = format!("the backend's own addresses decide, and they are {}", spec.ip_family);
        state.ignore(props.field("ipAddressType"), &why, "set the Service's ipFamilies");
    }
    if spec.target_type != TargetType::Instance && props.get(|props| props.node_selector.as_ref()).is_some() {
        state.ignore(
            props.field("nodeSelector"),
            "the targets are not nodes",
            "remove it, or set targetType: instance",
        );
    }
    let usual = (state.route.kind == Kind::GrpcRoute).then_some(ProtocolVersion::Grpc);
    let wanted = props.get(|props| props.protocol_version).or(usual);
    if let Some((wanted, _)) = wanted.zip(spec.protocol_version).filter(|(wanted, got)| wanted != got) {
        let message = format!("AWS forwards {wanted} from HTTPS listeners only, so the targets get HTTP1");
        let fault = Fault::new(Code::NoEffect, message, "attach the route to the HTTPS listener alone, by sectionName");
        state.note(or(props.field("protocolVersion"), here), fault);
    }
    let check_port =
        props.get(|props| props.health_check_config.as_ref()).and_then(|one| one.health_check_port.as_ref());
    let is_other = |text: &String| spec.health_check.port.is_some_and(|port| port.to_string() != *text);
    if spec.target_type == TargetType::Alb && check_port.is_some_and(is_other) {
        let why = "an ALB is checked on the port that takes its traffic";
        state.ignore(props.field("healthCheckConfig"), why, "remove healthCheckPort");
    }
}

fn or(field: Field, other: impl FnOnce() -> Field) -> Field {
    if field == Field::Object { other() } else { field }
}

fn protocol(route: Kind, listener: Protocol, props: &Props) -> Result<Protocol, Fault> {
    match (props.get(|props| props.protocol), route) {
        _ if matches!(listener, Protocol::TcpUdp | Protocol::Quic | Protocol::TcpQuic) => Ok(listener),
        (Some(stated), _) if stated.is_http() == listener.is_http() => Ok(stated),
        (Some(stated), _) => {
            let fix = if listener.is_http() { "write HTTP or HTTPS" } else { "write TCP, TLS, UDP or TCP_UDP" };
            Err(Fault::invalid(format!("a listener of {listener} cannot forward with {stated}"), fix))
        }
        (None, Kind::TcpRoute) => Ok(Protocol::Tcp),
        (None, Kind::UdpRoute) => Ok(Protocol::Udp),
        // A listener that passes TLS through is a TCP one, which AWS lets forward with TCP alone.
        (None, Kind::TlsRoute) if listener == Protocol::Tcp => Ok(Protocol::Tcp),
        (None, Kind::TlsRoute) => Ok(Protocol::Tls),
        (None, _) => Ok(Protocol::Http),
    }
}

fn control_port(port: i32, protocol: Protocol, target_type: TargetType) -> Result<u16, Fault> {
    if !protocol.is_http() || target_type != TargetType::Ip {
        return Err(Fault::invalid("only an ALB's ip targets have a control port", "remove it, or set targetType: ip"));
    }
    port_number(port.into())
}
