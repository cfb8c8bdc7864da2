//! A stack's identity, and the tags and labels by which its resources are found again.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;

use lbc_aws_types::Tags;

use crate::limits;

pub const CLUSTER_TAG: &str = "elbv2.k8s.aws/cluster";
/// With [`CLUSTER_TAG`], marks the backend security group that all stacks share.
pub const SHARED_SECURITY_GROUP_TAG: (&str, &str) = ("elbv2.k8s.aws/resource", "backend-sg");
/// Followed by the name of an explicit Ingress group.
pub const GROUP_FINALIZER: &str = "group.ingress.k8s.aws/";
/// Followed by the name of a Service group. Upstream knows neither this finalizer nor a Service's stack tag without a
/// namespace, and so leaves such a stack alone.
const SERVICE_GROUP_FINALIZER: &str = "group.service.aws-lbc/";
/// Between a group's name and the number of a further load balancer. No group can have it in its own name.
const SHARD_SEPARATOR: char = '_';
/// In the tags, labels and finalizers of a borrowed load balancer's stack. Upstream does not know it, and so deletes
/// nothing that has it.
const BORROWED_DOMAIN: &str = "borrowed.aws-lbc";
const BORROWED_STACK_TAG: &str = "borrowed.aws-lbc/stack";
/// Written by the ALB Ingress Controller, upstream's predecessor.
const LEGACY_CLUSTER_TAG: &str = "ingress.k8s.aws/cluster";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum StackKind {
    Ingress,
    Service,
    AlbGateway,
    NlbGateway,
    /// Of all the objects, whatever their kind, that use one load balancer which somebody else owns.
    Borrowed,
}

impl StackKind {
    pub const ALL: [Self; 5] = [Self::Ingress, Self::Service, Self::AlbGateway, Self::NlbGateway, Self::Borrowed];

    fn key(self, name: &str) -> String {
        let prefix = match self {
            Self::Ingress => "ingress.k8s.aws",
            Self::Service => "service.k8s.aws",
            Self::AlbGateway => "gateway.k8s.aws.alb",
            Self::NlbGateway => "gateway.k8s.aws.nlb",
            Self::Borrowed => BORROWED_DOMAIN,
        };
        format!("{prefix}/{name}")
    }
}

/// Whose load balancer a stack is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum StackScope {
    /// That of one Ingress, Service or Gateway.
    Object { namespace: String, name: String },
    /// That of all the objects which name this group, or this borrowed load balancer.
    Group(String),
}

impl StackScope {
    fn from_tag(text: &str) -> Self {
        match text.split_once('/') {
            Some((namespace, name)) => Self::Object { namespace: namespace.into(), name: name.into() },
            None => Self::Group(text.into()),
        }
    }

    /// The parts of the stack tag's value.
    fn parts(&self) -> [&str; 3] {
        match self {
            Self::Object { namespace, name } => [namespace, "/", name],
            Self::Group(name) => [name, "", ""],
        }
    }
}

/// As the stack tag has it: `namespace/name`, or the group's name.
impl fmt::Display for StackScope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts().into_iter().try_for_each(|part| f.write_str(part))
    }
}

/// By that text, so that listings of stacks are in alphabetical order.
impl Ord for StackScope {
    fn cmp(&self, other: &Self) -> Ordering {
        self.parts().into_iter().flat_map(str::bytes).cmp(other.parts().into_iter().flat_map(str::bytes))
    }
}

impl PartialOrd for StackScope {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// One load balancer with all that hangs on it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackId {
    pub kind: StackKind,
    pub scope: StackScope,
}

impl StackId {
    pub fn of_object(kind: StackKind, namespace: &str, name: &str) -> Self {
        Self { kind, scope: StackScope::Object { namespace: namespace.into(), name: name.into() } }
    }

    /// Of an Ingress group.
    pub fn of_group(name: &str) -> Self {
        Self { kind: StackKind::Ingress, scope: StackScope::Group(name.into()) }
    }

    /// Of the Services that share an NLB.
    pub fn of_service_group(name: &str) -> Self {
        Self { kind: StackKind::Service, scope: StackScope::Group(name.into()) }
    }

    pub fn service_group_by_finalizer(finalizer: &str) -> Option<Self> {
        finalizer.strip_prefix(SERVICE_GROUP_FINALIZER).map(Self::of_service_group)
    }

    pub fn is_service_group(&self) -> bool {
        self.kind == StackKind::Service && self.is_group()
    }

    /// Of one of an Ingress group's load balancers. The first has the group's own stack, as it does under upstream.
    pub fn of_shard(group: &str, shard: u8) -> Self {
        if shard == 1 { Self::of_group(group) } else { Self::of_group(&format!("{group}{SHARD_SEPARATOR}{shard}")) }
    }

    /// The Ingress group, and which of its load balancers this is.
    pub fn shard(&self) -> Option<(&str, u8)> {
        (self.kind == StackKind::Ingress && self.is_group()).then(|| Self::split_shard(self.name()))
    }

    /// The stack that stands for the whole Ingress group. Any other stack stands for itself.
    pub fn first_shard(&self) -> Self {
        self.shard().map_or_else(|| self.clone(), |(group, _)| Self::of_group(group))
    }

    /// The group and the shard, from the name in a tag or a finalizer.
    pub fn split_shard(name: &str) -> (&str, u8) {
        let numbered = name.rsplit_once(SHARD_SEPARATOR).and_then(|(group, number)| {
            let shard: u8 = number.parse().ok().filter(|shard| (2..=limits::SHARDS).contains(shard))?;
            (shard.to_string() == number).then_some((group, shard))
        });
        numbered.unwrap_or((name, 1))
    }

    /// Whether the name leaves room for a shard's number in a label and a finalizer.
    pub fn can_have_shards(group: &str) -> bool {
        Self::of_shard(group, limits::SHARDS).name().len() <= 63
    }

    /// Of the borrowed load balancer with this name.
    pub fn borrowed(name: &str) -> Self {
        Self { kind: StackKind::Borrowed, scope: StackScope::Group(name.into()) }
    }

    pub fn borrowed_by_finalizer(finalizer: &str) -> Option<Self> {
        Some(Self::borrowed(finalizer.strip_prefix(BORROWED_DOMAIN)?.strip_prefix('/')?))
    }

    pub fn is_borrowed(&self) -> bool {
        self.kind == StackKind::Borrowed
    }

    /// Whether a resource with these tags was made by any cluster for a load balancer that it borrows.
    pub fn is_of_a_borrower(tags: &Tags) -> bool {
        tags.contains_key(BORROWED_STACK_TAG)
    }

    /// The owner's namespace and name; `None` for a group.
    pub fn owner(&self) -> Option<(&str, &str)> {
        match &self.scope {
            StackScope::Object { namespace, name } => Some((namespace, name)),
            StackScope::Group(_) => None,
        }
    }

    pub fn is_group(&self) -> bool {
        matches!(self.scope, StackScope::Group(_))
    }

    /// That of the group, or of the owner without its namespace.
    pub fn name(&self) -> &str {
        let (StackScope::Object { name, .. } | StackScope::Group(name)) = &self.scope;
        name
    }

    pub fn finalizer(&self) -> String {
        match self.kind {
            StackKind::Ingress if self.is_group() => format!("{GROUP_FINALIZER}{}", self.scope),
            StackKind::Service if self.is_group() => format!("{SERVICE_GROUP_FINALIZER}{}", self.scope),
            StackKind::Ingress | StackKind::Service => self.kind.key("resources"),
            StackKind::AlbGateway => "gateway.k8s.aws/alb".into(),
            StackKind::NlbGateway => "gateway.k8s.aws/nlb".into(),
            StackKind::Borrowed => self.kind.key(self.name()),
        }
    }

    /// The tag that tells a stack's resources apart.
    pub fn resource_tag(&self) -> String {
        self.kind.key("resource")
    }

    pub fn tracking_tags(&self, cluster: &str, resource: &str) -> Tags {
        let stack = (self.kind.key("stack"), self.scope.to_string());
        Tags::from([(CLUSTER_TAG.into(), cluster.into()), stack, (self.resource_tag(), resource.into())])
    }

    /// The stack of this cluster that a resource with these tags belongs to.
    pub fn from_tags(tags: &Tags, cluster: &str) -> Option<Self> {
        Self::cluster_of(tags).filter(|name| *name == cluster)?;
        StackKind::ALL
            .into_iter()
            .find_map(|kind| Some(Self { kind, scope: StackScope::from_tag(tags.get(&kind.key("stack"))?) }))
    }

    pub fn cluster_of(tags: &Tags) -> Option<&String> {
        tags.get(CLUSTER_TAG).or(tags.get(LEGACY_CLUSTER_TAG))
    }

    /// Whether the tags give a resource to another cluster or stack. A tag that is merely missing does not.
    pub fn is_disowned_by(&self, tags: &Tags, cluster: &str) -> bool {
        Self::cluster_of(tags).is_some_and(|name| name != cluster)
            || tags.get(&self.kind.key("stack")).is_some_and(|text| StackScope::from_tag(text) != self.scope)
            || Self::from_tags(tags, cluster).is_some_and(|owner| owner != *self)
    }

    /// Whether a tag says which cluster or stack a resource belongs to, or which of its resources it is.
    pub fn is_tracking_tag(key: &str) -> bool {
        [CLUSTER_TAG, LEGACY_CLUSTER_TAG].contains(&key)
            || StackKind::ALL.into_iter().any(|kind| key == kind.key("stack") || key == kind.key("resource"))
    }

    /// The labels of the stack's TargetGroupBindings.
    pub fn labels(&self) -> BTreeMap<String, String> {
        let parts = match self.owner() {
            Some((namespace, name)) => vec![("stack-namespace", namespace), ("stack-name", name)],
            None => vec![("stack", self.name())],
        };
        parts.into_iter().map(|(key, value)| (self.kind.key(key), value.into())).collect()
    }

    /// The stack that generated a TargetGroupBinding, given a lookup of its labels.
    pub fn from_labels<'a>(label: impl Fn(&str) -> Option<&'a str>) -> Option<Self> {
        StackKind::ALL.into_iter().find_map(|kind| match label(&kind.key("stack")) {
            Some(group) => Some(Self { kind, scope: StackScope::Group(group.into()) }),
            None => Some(Self::of_object(kind, label(&kind.key("stack-namespace"))?, label(&kind.key("stack-name"))?)),
        })
    }
}

/// With the scope as the stack tag has it, which is what one searches AWS for.
impl fmt::Debug for StackId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StackId").field("kind", &self.kind).field("name", &self.scope.to_string()).finish()
    }
}

impl fmt::Display for StackId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((group, shard @ 2..)) = self.shard() {
            return write!(f, "load balancer {shard} of Ingress group {group}");
        }
        let kind = match self.kind {
            StackKind::Ingress if self.is_group() => "Ingress group",
            StackKind::Ingress => "Ingress",
            StackKind::Service if self.is_group() => "Service group",
            StackKind::Service => "Service",
            StackKind::AlbGateway | StackKind::NlbGateway => "Gateway",
            StackKind::Borrowed => "borrowed load balancer",
        };
        write!(f, "{kind} {}", self.scope)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_and_scope_is_found_again_by_its_tags_and_labels() {
        for kind in StackKind::ALL {
            let of_group = StackId { kind, scope: StackScope::Group("shop".into()) };
            for id in [of_group, StackId::of_object(kind, "shop", "web")] {
                assert_eq!(StackId::from_tags(&id.tracking_tags("prod", "LoadBalancer"), "prod").as_ref(), Some(&id));
                let labels = id.labels();
                assert_eq!(StackId::from_labels(|key| labels.get(key).map(String::as_str)), Some(id));
            }
        }
    }

    #[test]
    fn a_shard_has_one_name() {
        for shard in [1, 2, limits::SHARDS] {
            assert_eq!(StackId::of_shard("shop", shard).shard(), Some(("shop", shard)));
        }
        assert_eq!(StackId::of_shard("shop", 2).finalizer(), "group.ingress.k8s.aws/shop_2");
        for name in ["shop_1", "shop_02", "shop_+2", "shop_51", "shop_"] {
            assert_eq!(StackId::split_shard(name), (name, 1));
        }
    }

    #[test]
    fn scopes_sort_as_their_tags_do() {
        let texts = ["a", "a-b/c", "a.b", "a/b", "ab"];
        assert!(texts.is_sorted());
        assert!(texts.map(StackScope::from_tag).is_sorted());
    }
}
