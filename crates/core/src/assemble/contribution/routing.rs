//! The ports, certificates, rules and target groups that one member asks for.
//!
//! Each has a `rank`, by which a front end orders them across members: the lower comes first. Among equals, ports go by
//! number, target groups by resource tag, and rules and certificates by the order of their members and then as listed.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws_types::{Actions, Attributes, Condition, Protocol, Tags, TargetGroupSpec, Transform};

use super::{StatedAt, Statement};
use crate::assemble::{Backend, ProbeRequest};
use crate::diagnostic::Field;
use crate::model::{TargetGroupRef, Targets};

pub(crate) struct PortRequest {
    pub rank: usize,
    pub protocol: Protocol,
    pub usage: PortUse,
    /// What the managed security group lets in: `tcp`, `udp` or both.
    pub ip_protocols: BTreeSet<&'static str>,
    pub attributes: Statement<Attributes>,
    /// Some of its certificates cannot be told now, so the live ones stay.
    pub lacks_certificates: bool,
}

impl PortRequest {
    pub fn new(protocol: Protocol, usage: PortUse) -> Self {
        Self {
            rank: 0,
            protocol,
            usage,
            ip_protocols: BTreeSet::from(["tcp"]),
            attributes: Statement::default(),
            lacks_certificates: false,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PortUse {
    /// The member needs a listener there.
    Serves,
    /// If another member needs the listener, this one answers for it too.
    Offers,
    /// It only has settings or certificates for the port.
    Configures,
}

pub(crate) struct CertificateRequest {
    pub rank: usize,
    /// `None` for each of the member's secure ports.
    pub port: Option<u16>,
    pub arn: String,
    /// It was found by host name, and is left out where it would compete with one that a neighbour states.
    pub yields: bool,
}

pub(crate) struct RuleRequest {
    pub rank: usize,
    /// `None` for each of the member's ports.
    pub port: Option<u16>,
    pub field: Field,
    pub conditions: Vec<Condition>,
    pub transforms: Vec<Transform>,
    pub response: Response,
    pub tags: Tags,
}

/// A claim to a listener's default actions, of which only one member's can be met.
pub(crate) struct DefaultRequest {
    /// `None` for each of the member's ports.
    pub port: Option<u16>,
    pub field: Field,
    /// The Service that it leads to, which tells whether the live default actions are this member's.
    pub service: Option<String>,
    /// `None` if it cannot be read.
    pub response: Option<Response>,
}

pub(crate) struct Response {
    /// Its own target groups are among the member's. Only secure listeners get the authentication.
    pub actions: Actions<TargetGroupRef>,
    /// Where it asks for a login, if HTTP listeners are to send clients to HTTPS for that.
    pub login_field: Option<Field>,
}

impl From<Actions<TargetGroupRef>> for Response {
    fn from(actions: Actions<TargetGroupRef>) -> Self {
        Self { actions, login_field: None }
    }
}

pub(crate) struct TargetGroupRequest<'a> {
    pub rank: usize,
    /// Where its faults are reported.
    pub field: Field,
    /// For a Service, the assembler sets the address family, which depends on the load balancer.
    pub spec: TargetGroupSpec,
    pub named_by_user: bool,
    pub attributes: Attributes,
    pub tags: Tags,
    pub targets: TargetsRequest<'a>,
    /// It exists even if no listener forwards to it.
    pub is_unconditional: bool,
    /// Where it asks for a protocol version that no HTTP listener may forward to.
    pub https_only: Option<StatedAt>,
}

impl<'a> TargetGroupRequest<'a> {
    pub fn new(spec: TargetGroupSpec, targets: TargetsRequest<'a>, tags: Tags) -> Self {
        Self {
            rank: 0,
            field: Field::Object,
            spec,
            named_by_user: false,
            attributes: Attributes::new(),
            tags,
            targets,
            is_unconditional: false,
            https_only: None,
        }
    }
}

pub(crate) enum TargetsRequest<'a> {
    Service(Box<ServiceTargets<'a>>),
    /// Targets that need no binding.
    Fixed(Targets),
}

/// What goes into a generated TargetGroupBinding.
pub(crate) struct ServiceTargets<'a> {
    pub backend: Backend<'a>,
    /// How the binding refers to the Service's port.
    pub port: IntOrString,
    /// Counts for instance targets only.
    pub node_selector: Option<LabelSelector>,
    pub multi_cluster: bool,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    /// Whom the targets let in behind an NLB without security groups; no ranges mean the default. With `None`, the
    /// user keeps the targets' rules.
    pub client_ranges: Option<Vec<IpNet>>,
    pub probe: Option<ProbeRequest>,
}

impl<'a> ServiceTargets<'a> {
    pub fn new(backend: Backend<'a>) -> Self {
        Self {
            backend,
            port: IntOrString::Int(backend.port.port.into()),
            node_selector: None,
            multi_cluster: false,
            labels: BTreeMap::new(),
            annotations: BTreeMap::new(),
            client_ranges: None,
            probe: None,
        }
    }
}

impl<'a> From<ServiceTargets<'a>> for TargetsRequest<'a> {
    fn from(targets: ServiceTargets<'a>) -> Self {
        Self::Service(Box::new(targets))
    }
}
