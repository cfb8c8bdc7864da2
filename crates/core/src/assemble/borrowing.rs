//! `aws-lbc/existing-load-balancer`: which load balancer an object borrows, and whether it may.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::Fault;
use super::contribution::Statement;
use crate::annotations::own::EXISTING_LOAD_BALANCER;
use crate::annotations::{ExistingBalancer, Reader, Reading};
use crate::cluster::{Cluster, Ingress, Link, Meta};
use crate::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef};
use crate::model::StackId;

/// An object that may name a load balancer, itself or through its class.
#[derive(Clone, Copy)]
pub struct Borrower<'a> {
    pub kind: Kind,
    pub meta: &'a Meta,
    /// Its GatewayClass, or the IngressClassParams of its class.
    pub class: Option<(Kind, &'a Meta)>,
}

impl Borrower<'_> {
    /// The class's word counts over the object's.
    pub fn statement(self) -> Statement<ExistingBalancer> {
        let key = EXISTING_LOAD_BALANCER;
        let mut reader = Reader::new(self.object(), &self.meta.annotations);
        if let Some((kind, class)) = self.class.filter(|(_, class)| class.annotations.contains_key(key.name())) {
            reader = Reader::new(class.object_ref(kind), &class.annotations).over(&reader);
        }
        let mut statement = Statement::in_field(None, reader.field(key, ""));
        statement.value = reader.get(key);
        statement.faults = reader.finish();
        statement
    }

    /// The stack of the load balancer that it names, if any. With an error, it stays where it is.
    pub fn stack(self, cluster: &Cluster) -> Result<Option<StackId>, Diagnostic> {
        let has_it = |meta: &Meta| meta.annotations.contains_key(EXISTING_LOAD_BALANCER.name());
        if !has_it(self.meta) && !self.class.is_some_and(|(_, class)| has_it(class)) {
            return Ok(None);
        }
        let Statement { value, at, faults } = self.statement();
        let Reading::Stated(existing) = value else { return faults.into_iter().next().map_or(Ok(None), Err) };
        let id = StackId::borrowed(&existing.name);
        let Some(params) = excluded_by(&self.meta.namespace, &id, cluster) else { return Ok(Some(id)) };
        let message = format!(
            "the load balancer {} is that of IngressClassParams {params}, whose namespaceSelector does not select this namespace",
            existing.name
        );
        let fault = Fault::new(
            Code::NotAdmitted,
            message,
            "name another load balancer, or ask whoever owns the class to admit the namespace",
        );
        Err(fault.on(&self.object(), at.field))
    }

    /// The warning that its class names another load balancer than it does.
    pub fn overruled(self) -> Option<Diagnostic> {
        let (kind, class) = self.class?;
        let of_class = named_by(class)?;
        named_by(self.meta).filter(|own| *own != of_class)?;
        let message = format!("{} names the load balancer {of_class}, and wins", class.object_ref(kind));
        let fault = Fault::new(Code::NoEffect, message, "remove the annotation, or use another class");
        Some(fault.on(&self.object(), Field::Annotation(EXISTING_LOAD_BALANCER.name().into())))
    }

    fn object(self) -> ObjectRef {
        self.meta.object_ref(self.kind)
    }
}

fn named_by(meta: &Meta) -> Option<String> {
    EXISTING_LOAD_BALANCER.peek(&meta.annotations).ok().map(|existing| existing.name)
}

/// The name of IngressClassParams that keep a namespace off a borrowed load balancer, if none let it on.
pub fn excluded_by<'a>(namespace: &str, id: &StackId, cluster: &'a Cluster) -> Option<&'a str> {
    let labels = cluster.namespaces.named(namespace).map(|namespace| &namespace.meta.labels);
    let selects = |selector: &LabelSelector| labels.is_some_and(|labels| labels.matches(selector));
    let guards = guards(id, cluster);
    let is_admitted = guards.iter().any(|(_, selector)| selector.is_none_or(selects));
    guards.first().filter(|_| !is_admitted).map(|(params, _)| params.name.as_str())
}

/// An Ingress borrows such a load balancer without naming it.
pub fn is_named_by_ingress_class(id: &StackId, cluster: &Cluster) -> bool {
    borrowing_params(cluster).any(|(params, _)| names(params, id))
}

fn names(params: &Meta, id: &StackId) -> bool {
    named_by(params).is_some_and(|name| name == id.name())
}

/// The IngressClassParams that have the annotation, with their selectors.
fn borrowing_params(cluster: &Cluster) -> impl Iterator<Item = (&Meta, Option<&LabelSelector>)> {
    let own = cluster.class_params.iter().map(|one| (&one.meta, one.spec.namespace_selector.as_ref()));
    let of_auto_mode =
        cluster.auto_mode_class_params.iter().map(|one| (&one.meta, one.spec.namespace_selector.as_ref()));
    own.chain(of_auto_mode).filter(|(meta, _)| meta.annotations.contains_key(EXISTING_LOAD_BALANCER.name()))
}

/// Those that name the load balancer. If none does, those whose Ingresses are still on it, so that a slip in the name
/// lets nobody in.
fn guards<'a>(id: &StackId, cluster: &'a Cluster) -> Vec<(&'a Meta, Option<&'a LabelSelector>)> {
    let naming: Vec<_> = borrowing_params(cluster).filter(|(params, _)| names(params, id)).collect();
    if !naming.is_empty() {
        return naming;
    }
    let finalizer = id.finalizer();
    let has_an_ingress_there = |params: &Meta| {
        let mut there = cluster.ingresses.linked(Link::to_stack(id)).filter(|one| one.meta.has_finalizer(&finalizer));
        there.any(|ingress| has_params(ingress, params, cluster))
    };
    borrowing_params(cluster).filter(|(params, selector)| selector.is_some() && has_an_ingress_there(params)).collect()
}

fn has_params(ingress: &Ingress, params: &Meta, cluster: &Cluster) -> bool {
    let stated = ingress.spec.ingress_class_name.as_ref();
    let mut classes = cluster.ingress_classes.iter();
    let class = classes.find(|class| stated.map_or(class.is_default(), |name| *name == class.meta.name));
    class.and_then(|class| class.spec.parameters.as_ref()).is_some_and(|named| named.name == params.name)
}

/// Where an object belongs that has a stack of its `own` unless it borrows. If that cannot be told, it stays in the
/// stacks that it has joined, and is held there.
pub fn homes(named: Result<Option<StackId>, Diagnostic>, own: StackId, meta: &Meta) -> Vec<StackId> {
    if let Ok(named) = named {
        return vec![named.unwrap_or(own)];
    }
    let mut joined: Vec<StackId> = finalized_by(meta).collect();
    if joined.is_empty() || meta.has_finalizer(&own.finalizer()) {
        joined.push(own);
    }
    joined
}

/// The stacks of borrowed load balancers whose finalizer the object holds.
pub fn finalized_by(meta: &Meta) -> impl Iterator<Item = StackId> {
    meta.finalizers.iter().filter_map(|finalizer| StackId::borrowed_by_finalizer(finalizer))
}
