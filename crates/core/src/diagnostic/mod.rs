//! What is wrong with an object, where, and how to fix it.

use std::fmt;

mod code;

pub use code::Code;

/// The fix of a note that asks nothing of its reader.
pub const NO_FIX: &str = "";

/// The kinds of object that a message can be about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Ingress,
    IngressClass,
    IngressClassParams,
    AutoModeIngressClassParams,
    Service,
    Pod,
    Node,
    Namespace,
    EndpointSlice,
    Secret,
    ConfigMap,
    Lease,
    TargetControlConfig,
    MutatingWebhookConfiguration,
    ValidatingWebhookConfiguration,
    TargetGroupBinding,
    AutoModeTargetGroupBinding,
    GatewayClass,
    Gateway,
    ListenerSet,
    HttpRoute,
    GrpcRoute,
    TcpRoute,
    UdpRoute,
    TlsRoute,
    ReferenceGrant,
    LoadBalancerConfiguration,
    TargetGroupConfiguration,
    ListenerRuleConfiguration,
    GlobalAccelerator,
}

impl Kind {
    pub const ROUTES: [Self; 5] = [Self::HttpRoute, Self::GrpcRoute, Self::TcpRoute, Self::UdpRoute, Self::TlsRoute];

    /// `apiVersion`, `kind`, and the plural in URLs.
    pub fn api(self) -> (&'static str, &'static str, &'static str) {
        const NETWORKING: &str = "networking.k8s.io/v1";
        const ADMISSION: &str = "admissionregistration.k8s.io/v1";
        const ELBV2: &str = "elbv2.k8s.aws/v1beta1";
        const AUTO_MODE: &str = "eks.amazonaws.com/v1";
        const GATEWAY: &str = "gateway.networking.k8s.io/v1";
        const GATEWAY_AWS: &str = "gateway.k8s.aws/v1beta1";
        match self {
            Self::Ingress => (NETWORKING, "Ingress", "ingresses"),
            Self::IngressClass => (NETWORKING, "IngressClass", "ingressclasses"),
            Self::IngressClassParams => (ELBV2, "IngressClassParams", "ingressclassparams"),
            Self::AutoModeIngressClassParams => (AUTO_MODE, "IngressClassParams", "ingressclassparams"),
            Self::Service => ("v1", "Service", "services"),
            Self::Pod => ("v1", "Pod", "pods"),
            Self::Node => ("v1", "Node", "nodes"),
            Self::Namespace => ("v1", "Namespace", "namespaces"),
            Self::EndpointSlice => ("discovery.k8s.io/v1", "EndpointSlice", "endpointslices"),
            Self::ConfigMap => ("v1", "ConfigMap", "configmaps"),
            Self::Lease => ("coordination.k8s.io/v1", "Lease", "leases"),
            Self::TargetControlConfig => (ELBV2, "ALBTargetControlConfig", "albtargetcontrolconfigs"),
            Self::MutatingWebhookConfiguration => {
                (ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations")
            }
            Self::ValidatingWebhookConfiguration => {
                (ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations")
            }
            Self::Secret => ("v1", "Secret", "secrets"),
            Self::TargetGroupBinding => (ELBV2, "TargetGroupBinding", "targetgroupbindings"),
            Self::AutoModeTargetGroupBinding => (AUTO_MODE, "TargetGroupBinding", "targetgroupbindings"),
            Self::GatewayClass => (GATEWAY, "GatewayClass", "gatewayclasses"),
            Self::Gateway => (GATEWAY, "Gateway", "gateways"),
            Self::ListenerSet => (GATEWAY, "ListenerSet", "listenersets"),
            Self::HttpRoute => (GATEWAY, "HTTPRoute", "httproutes"),
            Self::GrpcRoute => (GATEWAY, "GRPCRoute", "grpcroutes"),
            Self::TcpRoute => (GATEWAY, "TCPRoute", "tcproutes"),
            Self::UdpRoute => (GATEWAY, "UDPRoute", "udproutes"),
            Self::TlsRoute => (GATEWAY, "TLSRoute", "tlsroutes"),
            Self::ReferenceGrant => (GATEWAY, "ReferenceGrant", "referencegrants"),
            Self::LoadBalancerConfiguration => (GATEWAY_AWS, "LoadBalancerConfiguration", "loadbalancerconfigurations"),
            Self::TargetGroupConfiguration => (GATEWAY_AWS, "TargetGroupConfiguration", "targetgroupconfigurations"),
            Self::ListenerRuleConfiguration => (GATEWAY_AWS, "ListenerRuleConfiguration", "listenerruleconfigurations"),
            Self::GlobalAccelerator => ("aga.k8s.aws/v1beta1", "GlobalAccelerator", "globalaccelerators"),
        }
    }

    /// The API group, empty for the core kinds.
    pub fn group(self) -> &'static str {
        self.api().0.rsplit_once('/').map_or("", |(group, _)| group)
    }

    /// The name by which RBAC and kubectl know the kind, such as `ingresses.networking.k8s.io`.
    pub fn resource(self) -> String {
        format!("{}.{}", self.api().2, self.group()).trim_end_matches('.').to_owned()
    }

    pub fn is_route(self) -> bool {
        Self::ROUTES.contains(&self)
    }

    pub fn is_namespaced(self) -> bool {
        !matches!(
            self,
            Self::IngressClass
                | Self::IngressClassParams
                | Self::AutoModeIngressClassParams
                | Self::Node
                | Self::Namespace
                | Self::GatewayClass
                | Self::MutatingWebhookConfiguration
                | Self::ValidatingWebhookConfiguration
        )
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.api().1)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectRef {
    pub kind: Kind,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
    /// Empty for an object that was read from a file.
    pub uid: String,
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

/// A place in an object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Field {
    Object,
    /// The annotation's whole key.
    Annotation(String),
    /// An annotation of another object that this one uses, such as an Ingress's backend Service.
    AnnotationOf(Box<ObjectRef>, String),
    /// Such as `spec.rules[0].http.paths[1].path`.
    Path(String),
    /// A path in another object that this one uses, such as a Gateway's LoadBalancerConfiguration.
    PathOf(Box<ObjectRef>, String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// Worth knowing; a Normal event.
    Note,
    /// Deployed, but probably not as meant.
    Warning,
    /// Not deployed.
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Diagnostic {
    pub object: ObjectRef,
    pub field: Field,
    pub code: Code,
    /// The cause, without a final full stop. Users' text is quoted with `{:?}`.
    pub message: String,
    /// What to do, without a final full stop.
    pub fix: String,
}

impl Diagnostic {
    pub fn new(
        code: Code,
        object: &ObjectRef,
        field: Field,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self { object: object.clone(), field, code, message: message.into(), fix: fix.into() }
    }

    pub fn is_error(&self) -> bool {
        self.code.severity() == Severity::Error
    }
}

/// The field, the cause and the fix, for a reader who knows which object is meant.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.field {
            Field::Object => {}
            Field::Annotation(key) => write!(f, "annotation {key}: ")?,
            Field::AnnotationOf(object, key) => write!(f, "annotation {key} of {object}: ")?,
            Field::Path(path) => write!(f, "{path}: ")?,
            Field::PathOf(object, path) => write!(f, "{path} of {object}: ")?,
        }
        match self.fix.as_str() {
            NO_FIX => write!(f, "{}. [{}]", self.message, self.code.name()),
            fix => write!(f, "{}. Fix: {fix}. [{}]", self.message, self.code.name()),
        }
    }
}
