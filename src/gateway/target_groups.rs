//! The target groups through which routes reach their backends. Each route has its own.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws::{HealthCheck, IpFamily, Matcher, Protocol, ProtocolVersion, TargetGroupSpec, TargetType, Weighted};

use super::Scene;
use super::backends::{self, Share, Target};
use super::balancer::Frame;
use super::config::Layers;
use super::review::Review;
use crate::annotations::CheckPort;
use crate::api::gateway::TargetGroupProps;
use crate::build::networking::{self, Layout, OpenBalancer};
use crate::build::{Backend, BindingOptions, Fault, names, port_text, tags};
use crate::cluster::Meta;
use crate::diagnostic::{Field, Kind};
use crate::model::{Binding, GroupRef, TargetGroup, Targets};

type Props<'a> = Layers<'a, TargetGroupProps>;

pub(super) struct Pools<'a, 's> {
    pub scene: &'s Scene<'a>,
    pub frame: &'s Frame,
    pub groups: Vec<TargetGroup>,
}

impl<'a> Pools<'a, '_> {
    /// Adds the groups of these backends, as a listener of this protocol needs them.
    pub fn weighted<'d>(
        &mut self,
        shares: impl Iterator<Item = &'d Share<'a>>,
        listener: Protocol,
        review: &mut Review,
    ) -> Vec<Weighted<GroupRef>>
    where
        'a: 'd,
    {
        backends::weighted(shares.filter_map(|share| Some((self.add(share, listener, review)?, share.weight))))
    }

    fn add(&mut self, share: &Share<'a>, listener: Protocol, review: &mut Review) -> Option<GroupRef> {
        let (scene, route) = (self.scene, review.object.clone());
        let (kind, backend, port): (_, &Meta, _) = match &share.target {
            Target::Group(arn) => return Some(GroupRef::Arn(arn.clone())),
            Target::Service(backend) => (Kind::Service, &backend.service.meta, backend.port.target_port()),
            Target::Gateway { meta, port, .. } => (Kind::Gateway, meta, IntOrString::Int((*port).into())),
        };
        let (gateway, owner) = (&scene.gateway.meta, format!("{}-{}:{}", route.namespace, route.name, route.kind));
        let target = format!("{}-{}:{}", backend.namespace, backend.name, port_text(&port));
        let resource = format!("{}/{}:{owner}-{target}", gateway.namespace, gateway.name);
        // The lowest port that uses a group decides its protocol.
        if self.groups.iter().any(|group| group.resource == resource) {
            return Some(GroupRef::Own(resource));
        }
        let props = scene.config.target_group(&route, kind, backend, scene.cluster);
        let mut spec = self.spec(share, listener, &props, review)?;
        let stated_name = props.get(|props| props.target_group_name.clone());
        if let Some(name) = &stated_name {
            review.accept(|| props.field("targetGroupName"), names::check_target_group_name(name))?;
        }
        let port = if spec.target_type == TargetType::Instance { IntOrString::Int(spec.port.into()) } else { port };
        let generated =
            || names::gateway_target_group(&scene.settings.cluster_name, gateway, &route, backend, &port, &spec);
        spec.name = stated_name.clone().unwrap_or_else(generated);
        // Upstream lets the port change the name and nothing else. Setting it would replace the group at a takeover.
        if spec.control_port.take().is_some() {
            let fix = "create the target group yourself, and name it in a backend of the kind TargetGroupName";
            review.ignore(props.field("targetControlPort"), "a Gateway's target groups have no control port", fix);
        }
        let own_tags = props.tags(|props| &props.tags);
        review.accept(|| props.field("tags"), tags::check(&own_tags, scene.settings))?;
        let targets = match &share.target {
            Target::Service(backend) => Targets::Binding(Box::new(
                review.accept(|| share.field.clone(), self.binding(*backend, &spec, &props))?,
            )),
            Target::Gateway { arn, port, .. } => Targets::Balancer { arn: arn.clone(), port: *port },
            Target::Group(_) => return None,
        };
        self.groups.push(TargetGroup {
            resource: resource.clone(),
            owner: route,
            spec,
            named_by_user: stated_name.is_some(),
            attributes: props.pairs(|props| &props.target_group_attributes),
            tags: tags::with_defaults(own_tags, scene.settings),
            targets,
        });
        Some(GroupRef::Own(resource))
    }

    fn spec(&self, share: &Share, listener: Protocol, props: &Props, review: &mut Review) -> Option<TargetGroupSpec> {
        let here = || share.field.clone();
        let (backend, target_type, port, ip_family) = match &share.target {
            Target::Service(backend) => {
                let target_type =
                    props.get(|props| props.target_type).unwrap_or(self.scene.settings.default_target_type);
                if let Some(warning) = backend.warning(target_type) {
                    review.note(here(), warning);
                }
                let port = review.accept(here, backend.ungated_group_port(target_type));
                let family = review.accept(here, backend.ip_family(self.frame.placement.ip_address_type));
                (Some(*backend), target_type, port?, family?)
            }
            Target::Gateway { port, .. } => (None, TargetType::Alb, *port, IpFamily::Ipv4),
            Target::Group(_) => return None,
        };
        if props.get(|props| props.ip_address_type).is_some_and(|stated| stated != ip_family) {
            let why = format!("the backend's own addresses decide, and they are {ip_family}");
            review.ignore(props.field("ipAddressType"), &why, "set the Service's ipFamilies");
        }
        let kind = review.route.kind;
        let protocol = review.accept(|| props.field("protocol"), protocol(kind, listener, props))?;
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
        let control_port = review.accept(|| props.field("targetControlPort"), control_port.transpose())?;
        let shape = Shape { backend, target_type, protocol, protocol_version, port };
        let health_check = review.accept(|| or(props.field("healthCheckConfig"), here), health_check(shape, props))?;
        Some(TargetGroupSpec {
            name: String::new(),
            target_type,
            protocol,
            port,
            protocol_version,
            ip_family,
            control_port,
            health_check,
        })
    }

    fn binding(&self, backend: Backend, spec: &TargetGroupSpec, props: &Props) -> Result<Binding, Fault> {
        let (Scene { gateway, settings, facts, .. }, frame) = (self.scene, self.frame);
        let networking = if self.scene.is_alb() || !frame.groups.attached.is_empty() {
            networking::from_group(Layout::Gateway, frame.groups.backend.as_ref(), backend, spec, settings)
        } else {
            let open =
                OpenBalancer { layout: Layout::Gateway, scheme: frame.placement.scheme, subnet_ids: &frame.subnet_ids };
            let attributes = props.pairs(|props| &props.target_group_attributes);
            Some(open.networking(
                || frame.source_ranges.clone().unwrap_or_default(),
                backend,
                spec,
                &attributes,
                facts,
            )?)
        };
        let options = BindingOptions {
            networking,
            node_selector: props.get(|props| props.node_selector.clone()),
            multi_cluster: props.get(|props| props.enable_multi_cluster).unwrap_or(false),
        };
        let (labels, annotations) =
            (gateway.spec.infrastructure.labels.clone(), gateway.spec.infrastructure.annotations.clone());
        Ok(Binding {
            labels,
            annotations,
            ..backend.binding(IntOrString::Int(backend.port.port.into()), spec, options, facts)
        })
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

fn port_number(number: i64) -> Result<u16, Fault> {
    let port = u16::try_from(number).ok().filter(|port| *port > 0);
    port.ok_or_else(|| Fault::invalid(format!("{number} is no port"), "write one from 1 to 65535"))
}

/// What a health check's defaults depend on.
struct Shape<'a> {
    backend: Option<Backend<'a>>,
    target_type: TargetType,
    protocol: Protocol,
    protocol_version: Option<ProtocolVersion>,
    port: u16,
}

fn health_check(shape: Shape, props: &Props) -> Result<HealthCheck, Fault> {
    let Shape { backend, target_type, .. } = shape;
    let stated = props.get(|props| props.health_check_config.clone()).unwrap_or_default();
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
    let (protocol, codes) = (stated.health_check_protocol.unwrap_or(protocol), stated.matcher.unwrap_or_default());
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
