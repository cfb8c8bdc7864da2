//! A stack's identity, and the tags and labels by which its resources are found again.

use std::collections::BTreeMap;
use std::fmt;

use lbc_aws_types::Tags;

pub const CLUSTER_TAG: &str = "elbv2.k8s.aws/cluster";
/// With [`CLUSTER_TAG`], marks the backend security group that all stacks share.
pub const SHARED_SECURITY_GROUP_TAG: (&str, &str) = ("elbv2.k8s.aws/resource", "backend-sg");
/// Followed by the name of an explicit Ingress group.
pub const GROUP_FINALIZER: &str = "group.ingress.k8s.aws/";
/// Written by the ALB Ingress Controller, upstream's predecessor.
const LEGACY_CLUSTER_TAG: &str = "ingress.k8s.aws/cluster";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum StackKind {
    Ingress,
    Service,
    AlbGateway,
    NlbGateway,
}

impl StackKind {
    pub const ALL: [Self; 4] = [Self::Ingress, Self::Service, Self::AlbGateway, Self::NlbGateway];

    fn key(self, name: &str) -> String {
        let prefix = match self {
            Self::Ingress => "ingress.k8s.aws",
            Self::Service => "service.k8s.aws",
            Self::AlbGateway => "gateway.k8s.aws.alb",
            Self::NlbGateway => "gateway.k8s.aws.nlb",
        };
        format!("{prefix}/{name}")
    }
}

/// One load balancer with all that hangs on it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackId {
    pub kind: StackKind,
    /// `namespace/name` of the owner, or the name of an explicit Ingress group.
    pub name: String,
}

impl StackId {
    pub fn of_object(kind: StackKind, namespace: &str, name: &str) -> Self {
        Self { kind, name: format!("{namespace}/{name}") }
    }

    pub fn of_group(group: &str) -> Self {
        Self { kind: StackKind::Ingress, name: group.into() }
    }

    /// The owner's namespace and name; `None` for an explicit group.
    pub fn owner(&self) -> Option<(&str, &str)> {
        self.name.split_once('/')
    }

    pub fn finalizer(&self) -> String {
        match self.kind {
            StackKind::Ingress if self.owner().is_none() => format!("{GROUP_FINALIZER}{}", self.name),
            StackKind::Ingress | StackKind::Service => self.kind.key("resources"),
            StackKind::AlbGateway => "gateway.k8s.aws/alb".into(),
            StackKind::NlbGateway => "gateway.k8s.aws/nlb".into(),
        }
    }

    /// The tag that tells a stack's resources apart.
    pub fn resource_tag(&self) -> String {
        self.kind.key("resource")
    }

    pub fn tracking_tags(&self, cluster: &str, resource: &str) -> Tags {
        let stack = (self.kind.key("stack"), self.name.clone());
        Tags::from([(CLUSTER_TAG.into(), cluster.into()), stack, (self.resource_tag(), resource.into())])
    }

    /// The stack of this cluster that a resource with these tags belongs to.
    pub fn from_tags(tags: &Tags, cluster: &str) -> Option<Self> {
        Self::cluster_of(tags).filter(|name| *name == cluster)?;
        StackKind::ALL.into_iter().find_map(|kind| Some(Self { kind, name: tags.get(&kind.key("stack"))?.clone() }))
    }

    pub fn cluster_of(tags: &Tags) -> Option<&String> {
        tags.get(CLUSTER_TAG).or(tags.get(LEGACY_CLUSTER_TAG))
    }

    /// Whether the tags give a resource to another cluster or stack. A tag that is merely missing does not.
    pub fn is_disowned_by(&self, tags: &Tags, cluster: &str) -> bool {
        Self::cluster_of(tags).is_some_and(|name| name != cluster)
            || tags.get(&self.kind.key("stack")).is_some_and(|name| *name != self.name)
    }

    /// The labels of the stack's TargetGroupBindings.
    pub fn labels(&self) -> BTreeMap<String, String> {
        let parts = match self.owner() {
            Some((namespace, name)) => vec![("stack-namespace", namespace), ("stack-name", name)],
            None => vec![("stack", self.name.as_str())],
        };
        parts.into_iter().map(|(key, value)| (self.kind.key(key), value.into())).collect()
    }

    /// The stack that generated a TargetGroupBinding, given a lookup of its labels.
    pub fn from_labels<'a>(label: impl Fn(&str) -> Option<&'a str>) -> Option<Self> {
        StackKind::ALL.into_iter().find_map(|kind| match label(&kind.key("stack")) {
            Some(group) => Some(Self { kind, name: group.into() }),
            None => Some(Self::of_object(kind, label(&kind.key("stack-namespace"))?, label(&kind.key("stack-name"))?)),
        })
    }
}

impl fmt::Display for StackId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            StackKind::Ingress if self.owner().is_none() => "Ingress group",
            StackKind::Ingress => "Ingress",
            StackKind::Service => "Service",
            StackKind::AlbGateway | StackKind::NlbGateway => "Gateway",
        };
        write!(f, "{kind} {}", self.name)
    }
}
