//! What is found in one route.

use super::no_effect;
use crate::api::gateway_api::ParentReference;
use crate::build::Fault;
use crate::cluster::Route;
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::model::{Objection, RouteReport};

pub(super) struct Review<'a> {
    pub route: Route<'a>,
    pub object: ObjectRef,
    pub paused: bool,
    /// It contributes nothing, and keeps the rules that it has.
    pub held: bool,
    /// Its references to this Gateway, each with the reason if it attaches to nothing.
    pub parents: Vec<(&'a ParentReference, Option<Objection>)>,
    pub diagnostics: Vec<Diagnostic>,
    refusal: Option<Objection>,
    unresolved: Option<Objection>,
}

impl<'a> Review<'a> {
    pub fn new(route: Route<'a>, paused: bool) -> Self {
        let (object, parents, diagnostics) = (route.object_ref(), Vec::new(), Vec::new());
        Self { route, object, paused, held: paused, parents, diagnostics, refusal: None, unresolved: None }
    }

    pub fn is_attached(&self) -> bool {
        self.parents.iter().any(|(_, refusal)| refusal.is_none())
    }

    pub fn note(&mut self, field: Field, fault: Fault) -> &Diagnostic {
        self.diagnostics.push(fault.on(&self.object, field));
        &self.diagnostics[self.diagnostics.len() - 1]
    }

    pub fn ignore(&mut self, field: Field, why: &str, fix: &str) {
        self.note(field, no_effect(why, fix));
    }

    /// The route is not accepted, and its other rules are deployed all the same.
    pub fn refuse(&mut self, reason: &'static str, field: Field, fault: Fault) {
        let objection = Objection::new(reason, self.note(field, fault));
        self.refusal.get_or_insert(objection);
    }

    pub fn hold(&mut self, field: Field, fault: Fault) {
        if !std::mem::replace(&mut self.held, true) {
            self.refusal = None;
        }
        let waits = matches!(fault.code, Code::LookupFailed | Code::MissingObject | Code::MissingResource);
        self.refuse(if waits { "Pending" } else { "UnsupportedValue" }, field, fault);
    }

    /// The value, or else the route is held.
    pub fn accept<T>(&mut self, field: impl FnOnce() -> Field, result: Result<T, Fault>) -> Option<T> {
        result.map_err(|fault| self.hold(field(), fault)).ok()
    }

    /// A backend is left out.
    pub fn miss(&mut self, reason: &'static str, field: Field, fault: Fault) {
        let objection = Objection::new(reason, self.note(field, fault));
        self.unresolved.get_or_insert(objection);
    }

    pub fn reports(&self) -> impl Iterator<Item = RouteReport> {
        // The rules of a paused route are not read, so only its refusal by a parent is known.
        self.parents.iter().filter(|(_, refusal)| !self.paused || refusal.is_some()).map(|(parent, refusal)| {
            RouteReport {
                object: self.object.clone(),
                generation: self.route.meta.generation,
                parent: (*parent).clone(),
                refusal: refusal.as_ref().or(self.refusal.as_ref()).cloned(),
                unresolved: self.unresolved.clone(),
            }
        })
    }
}
