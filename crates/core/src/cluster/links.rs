//! What objects refer to, indexed so that the cost of one change does not grow with the cluster.

use std::collections::BTreeSet;

use super::{Cluster, Custom, EndpointSlice, Ingress, Meta, Service, TargetGroupBinding};
use crate::annotations::{alb, nlb, own};
use crate::api::TargetGroupBindingSpec;
use crate::model::{GROUP_FINALIZER, StackId};
use crate::text::Text;

/// A link only narrows a search: whoever follows it still checks each object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    Service {
        namespace: Text,
        name: Text,
    },
    /// Action annotations, which may name any Service of this namespace.
    Actions(Text),
    /// The name of a group, of a borrowed load balancer, or of the object that owns a stack.
    Stack(Text),
    /// A target group's name. Bindings may state that in place of its ARN.
    TargetGroup(Text),
}

impl Link {
    pub fn to_stack(id: &StackId) -> Self {
        Self::Stack(id.name().into())
    }

    fn to_service(from: &Meta, name: &str) -> Self {
        Self::Service { namespace: from.namespace.clone(), name: name.into() }
    }

    /// To the load balancer that the object names, and those that it has yet to leave.
    fn to_borrowed(from: &Meta) -> impl Iterator<Item = Self> {
        let named = own::EXISTING_LOAD_BALANCER.peek(&from.annotations).ok().map(|one| StackId::borrowed(&one.name));
        let joined = from.finalizers.iter().filter_map(|finalizer| StackId::borrowed_by_finalizer(finalizer));
        joined.chain(named).map(|id| Self::to_stack(&id))
    }

    fn to_actions(from: &Meta, prefix: &str) -> Option<Self> {
        from.annotations.iter().any(|(key, _)| key.starts_with(prefix)).then(|| Self::Actions(from.namespace.clone()))
    }
}

/// Each link, with the namespace and name of an object that has it.
#[derive(Clone, Debug, Default)]
pub(super) struct Links(BTreeSet<(Link, Text, Text)>);

impl Links {
    pub fn holders(&self, link: Link) -> impl Iterator<Item = (&Text, &Text)> {
        let from = self.0.range((link.clone(), Text::default(), Text::default())..);
        from.take_while(move |entry| entry.0 == link).map(|(_, namespace, name)| (namespace, name))
    }

    pub fn replace(&mut self, holder: &Meta, old: Vec<Link>, new: Vec<Link>) {
        let entry = |link| (link, holder.namespace.clone(), holder.name.clone());
        if old != new {
            for link in old {
                self.0.remove(&entry(link));
            }
            self.0.extend(new.into_iter().map(entry));
        }
    }
}

pub(super) fn of_ingress(ingress: &Ingress) -> Vec<Link> {
    let meta = &ingress.meta;
    let joined = meta.finalizers.iter().filter_map(|finalizer| finalizer.strip_prefix(GROUP_FINALIZER));
    let joined = joined.map(|name| StackId::split_shard(name).0);
    let groups = joined.chain(meta.annotations.get(alb::GROUP_NAME.name()).map(str::trim));
    let services = ingress.backends().filter_map(|backend| backend.service.as_ref());
    (groups.map(|name| Link::Stack(name.into())))
        .chain(services.map(|service| Link::to_service(meta, &service.name)))
        .chain(Link::to_actions(meta, alb::ACTIONS.name()))
        .chain(Link::to_borrowed(meta))
        .collect()
}

pub(super) fn of_service(service: &Service) -> Vec<Link> {
    let meta = &service.meta;
    let joined = meta.finalizers.iter().filter_map(|finalizer| StackId::service_group_by_finalizer(finalizer));
    let named = own::GROUP.peek(&meta.annotations).ok().map(|name| StackId::of_service_group(&name));
    (joined.chain(named).map(|id| Link::to_stack(&id)))
        .chain(Link::to_borrowed(meta))
        .chain(Link::to_actions(meta, nlb::ACTIONS.name()))
        .collect()
}

pub(super) fn of_slice(slice: &EndpointSlice) -> Vec<Link> {
    Vec::from_iter(slice.service_name().map(|name| Link::to_service(&slice.meta, name)))
}

pub(super) fn of_binding<Status, Api>(binding: &Custom<TargetGroupBindingSpec, Status, Api>) -> Vec<Link> {
    let stacks = binding.meta.labels.iter().filter(|(key, _)| key.ends_with("/stack") || key.ends_with("/stack-name"));
    let service = Link::to_service(&binding.meta, &binding.spec.service_ref.name);
    let group = Link::TargetGroup(binding.spec.group_name().into());
    stacks.map(|(_, name)| Link::Stack(name.into())).chain([service, group]).collect()
}

impl Cluster {
    /// The bindings with a stack's labels, which anybody can copy.
    pub fn bindings_labelled_for(&self, id: &StackId) -> impl Iterator<Item = &TargetGroupBinding> {
        let labels = id.labels();
        let linked = self.bindings.linked(Link::to_stack(id)).map(AsRef::as_ref);
        linked.filter(move |one| labels.iter().all(|(key, value)| one.meta.labels.get(key) == Some(value)))
    }

    /// The binding that a stack made for one of its target groups. A later look-alike does not displace it.
    pub fn generated_binding(&self, target_group_arn: &str) -> Option<&TargetGroupBinding> {
        let group_name = target_group_arn.split('/').nth(1)?;
        let bindings = self.bindings.linked(Link::TargetGroup(group_name.into())).map(AsRef::as_ref);
        let is_generated = |binding: &&TargetGroupBinding| {
            binding.spec.target_group_arn == target_group_arn
                && binding.meta.name.eq_ignore_ascii_case(group_name)
                && binding.meta.labelled_stack().is_some()
        };
        bindings.filter(is_generated).min_by_key(|binding| binding.meta.created)
    }
}
