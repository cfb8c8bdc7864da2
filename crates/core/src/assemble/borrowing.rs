//! `aws-lbc/existing-load-balancer`: which load balancer an object borrows, and whether it may.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::Fault;
use super::contribution::Statement;
use crate::annotations::own::EXISTING_LOAD_BALANCER;
use crate::annotations::{ExistingBalancer, Reader, Reading};
use crate::cluster::{Cluster, Meta};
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
        let fault =
            Fault::new(Code::NotAdmitted, message, "label the namespace to match, or name another load balancer");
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
pub fn excluded_by<'a>(namespace: &str, id: &'a StackId, cluster: &'a Cluster) -> Option<&'a str> {
    let labels = cluster.namespaces.named(namespace).map(|namespace| &namespace.meta.labels);
    let selects = |selector: &LabelSelector| labels.is_some_and(|labels| labels.matches(selector));
    let is_admitted = guards(id, cluster).any(|(_, selector)| selector.is_none_or(selects));
    guards(id, cluster).next().filter(|_| !is_admitted).map(|(params, _)| params)
}

/// An Ingress borrows such a load balancer without naming it.
pub fn is_named_by_ingress_class(id: &StackId, cluster: &Cluster) -> bool {
    guards(id, cluster).next().is_some()
}

/// The names and selectors of the IngressClassParams that name the load balancer.
fn guards<'a>(id: &'a StackId, cluster: &'a Cluster) -> impl Iterator<Item = (&'a str, Option<&'a LabelSelector>)> {
    let own = cluster.class_params.iter().map(|one| (&one.meta, &one.spec.namespace_selector));
    let of_auto_mode = cluster.auto_mode_class_params.iter().map(|one| (&one.meta, &one.spec.namespace_selector));
    let naming = own.chain(of_auto_mode).filter(|(meta, _)| named_by(meta).is_some_and(|name| name == id.name()));
    naming.map(|(meta, selector)| (meta.name.as_str(), selector.as_ref()))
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
