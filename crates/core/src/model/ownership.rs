//! What is a stack's, and whose within it, as its front end declares it.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::Tags;

use super::{Membership, RuleOrder, StackId, StackKind};
use crate::diagnostic::{Kind, ObjectRef};

#[derive(Clone, Debug, PartialEq)]
pub struct Ownership {
    /// It owns the load balancers, target groups and security groups with this stack's tags, and all that is on them.
    /// On a borrowed load balancer, it owns only the rules and listeners with those tags.
    pub stack: StackId,
    /// The object whose load balancer it is, and to which the other members only attach routes. `None` if all members
    /// have a say in its settings.
    pub owner: Option<ObjectRef>,
    /// As the [`Membership`] has them.
    pub routes: BTreeMap<ObjectRef, Vec<ObjectRef>>,
    /// As the [`Membership`] has them.
    pub remote: BTreeSet<ObjectRef>,
    /// Which target groups are each object's, where nothing is on record, as after a takeover.
    pub target_groups: BTreeMap<ObjectRef, ResourcePattern>,
    /// Those that serve all members.
    pub common_target_groups: Option<ResourcePattern>,
}

/// Matches values of the resource tag.
#[derive(Clone, Debug, PartialEq)]
pub enum ResourcePattern {
    Any,
    StartsWith(String),
    Contains(String),
}

impl ResourcePattern {
    pub fn matches(&self, resource: &str) -> bool {
        match self {
            Self::Any => true,
            Self::StartsWith(start) => resource.starts_with(start),
            Self::Contains(part) => resource.contains(part),
        }
    }
}

impl Ownership {
    /// A resource that merely lacks a tag is still the stack's.
    pub fn covers(&self, tags: &Tags, cluster: &str) -> bool {
        !self.stack.is_disowned_by(tags, cluster)
    }

    pub fn is_owner(&self, member: &ObjectRef) -> bool {
        self.owner.as_ref() == Some(member)
    }

    /// Whether the member attaches routes to another object's load balancer, and so has no address of its own.
    pub fn is_attached(&self, member: &ObjectRef) -> bool {
        member.kind.is_route() || self.owner.as_ref().is_some_and(|owner| owner != member)
    }

    /// Whether the clients of `other` come by the address in the member's status.
    pub fn answers_for(&self, member: &ObjectRef, other: &ObjectRef) -> bool {
        member == other || self.is_owner(member) || self.routes.get(member).is_some_and(|routes| routes.contains(other))
    }

    /// Names may contain the separators of a resource tag, so of several that fit, the longest counts. A route
    /// counts over its Gateway.
    pub fn target_group_owner(&self, resource: &str) -> Option<&ObjectRef> {
        let fitting = self.target_groups.iter().filter(|(_, pattern)| pattern.matches(resource));
        fitting.map(|(object, _)| object).max_by_key(|object| (object.kind.is_route(), object.name.len()))
    }

    pub fn may_use_target_group(&self, member: &ObjectRef, resource: &str) -> bool {
        let mut patterns = self.target_groups.get(member).into_iter().chain(&self.common_target_groups);
        patterns.any(|pattern| pattern.matches(resource))
    }
}

impl Membership {
    /// The patterns are those of upstream's resource tags.
    pub fn ownership(&self) -> Ownership {
        let pattern = |ObjectRef { kind, namespace, name, .. }: &ObjectRef| match kind {
            Kind::Ingress => ResourcePattern::StartsWith(format!("{namespace}/{name}-")),
            Kind::Service if self.id.is_group() => ResourcePattern::StartsWith(format!("{namespace}/{name}/")),
            Kind::Service => ResourcePattern::Any,
            Kind::Gateway if self.id.is_borrowed() => ResourcePattern::StartsWith(format!("{namespace}/{name}:")),
            _ => ResourcePattern::Contains(format!(":{namespace}-{name}:{kind}-")),
        };
        let is_owner =
            |object: &&ObjectRef| matches!(object.kind, Kind::Service | Kind::Gateway) && !self.id.is_group();
        let of_the_frontend_nlb = ResourcePattern::StartsWith("FrontendNlb-".into());
        Ownership {
            stack: self.id.clone(),
            owner: self.objects().find(is_owner).cloned(),
            routes: self.routes.clone(),
            remote: self.remote.clone(),
            target_groups: self.objects().map(|object| (object.clone(), pattern(object))).collect(),
            common_target_groups: (self.id.kind == StackKind::Ingress).then_some(of_the_frontend_nlb),
        }
    }

    pub fn rule_order(&self) -> RuleOrder {
        match self.id.kind {
            StackKind::AlbGateway => RuleOrder::ByPrecedence,
            StackKind::Borrowed => RuleOrder::IngressesFirst,
            _ => RuleOrder::ByMember,
        }
    }
}
