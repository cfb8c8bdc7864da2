//! What is found in one route.

use std::collections::BTreeSet;

use super::no_effect;
use crate::api::gateway_api::ParentReference;
use crate::assemble::Fault;
use crate::cluster::Route;
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::facts::Live;
use crate::limits::Excess;
use crate::model::{Acceptance, Objection, RouteReport};

pub(super) struct RouteState<'a> {
    pub route: Route<'a>,
    pub object: ObjectRef,
    pub paused: bool,
    /// It contributes nothing, and keeps the rules that it has.
    pub held: bool,
    /// It has rules already.
    pub is_live: bool,
    /// Some part of it is built as it is written.
    pub serves: bool,
    /// Its references to this Gateway, each with the reason if it attaches to nothing.
    pub parents: Vec<(&'a ParentReference, Option<Objection>)>,
    /// The ports on which a listener without a host name adds no hosts to it, as upstream left it.
    pub narrowed_ports: BTreeSet<u16>,
    pub diagnostics: Vec<Diagnostic>,
    refusal: Option<Objection>,
    unresolved: Option<Objection>,
}

impl<'a> RouteState<'a> {
    pub fn new(route: Route<'a>, paused: bool, live: &Live) -> Self {
        let object = route.object_ref();
        Self {
            route,
            is_live: live.serves(&object) || may_have_inherited_rules(route, live),
            object,
            paused,
            held: paused,
            serves: false,
            parents: Vec::new(),
            narrowed_ports: BTreeSet::new(),
            diagnostics: Vec::new(),
            refusal: None,
            unresolved: None,
        }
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

    /// One of its rules is not served, and the others are deployed all the same.
    pub fn refuse(&mut self, reason: &'static str, field: Field, fault: Fault) {
        let objection = Objection::new(reason, self.note(field, fault));
        self.refusal.get_or_insert(objection);
    }

    pub fn hold(&mut self, field: Field, fault: Fault) {
        let was_held = std::mem::replace(&mut self.held, true);
        if !was_held || self.refusal.as_ref().is_some_and(|first| first.undecided) {
            self.refusal = None;
        }
        let waits = matches!(fault.code, Code::LookupFailed | Code::MissingObject | Code::MissingResource);
        self.refuse(if waits { "Pending" } else { "UnsupportedValue" }, field, fault);
    }

    /// An error holds the route.
    pub fn add(&mut self, found: Diagnostic) {
        if found.is_error() {
            self.hold(found.field, Fault::new(found.code, found.message, found.fix));
        } else {
            self.diagnostics.push(found);
        }
    }

    /// The value, or else the route is held.
    pub fn accept<T>(&mut self, field: impl FnOnce() -> Field, result: Result<T, Fault>) -> Option<T> {
        result.map_err(|fault| self.hold(field(), fault)).ok()
    }

    /// Whether a limit is kept, or else the route is held.
    pub fn fits(&mut self, field: impl FnOnce() -> Field, result: Result<(), Excess>) -> bool {
        self.accept(field, result.map_err(Fault::from)).is_some()
    }

    /// A reference leads nowhere.
    pub fn miss(&mut self, reason: &'static str, field: Field, fault: Fault) {
        let objection = Objection::new(reason, self.note(field, fault));
        self.unresolved.get_or_insert(objection);
    }

    pub fn reports(&self) -> impl Iterator<Item = RouteReport> {
        // The rules of a paused route are not read, so only its refusal by a parent is known.
        self.parents.iter().filter(|(_, refusal)| !self.paused || refusal.is_some()).map(|(parent, refusal)| {
            let acceptance = match (refusal.clone(), self.refusal.clone()) {
                (Some(of_parent), _) => Acceptance::Refused(of_parent),
                (None, Some(own)) if self.held => Acceptance::Held(own),
                (None, Some(own)) if self.serves => Acceptance::Partial(own),
                (None, Some(own)) => Acceptance::Refused(own),
                (None, None) => Acceptance::Whole,
            };
            RouteReport {
                object: self.object.clone(),
                generation: self.route.meta.generation,
                own_annotations: self.route.meta.own_annotations(),
                parent: (*parent).clone(),
                acceptance,
                unresolved: self.unresolved.clone(),
                is_live: self.is_live,
            }
        })
    }
}

/// Just after a takeover nothing tells whose a redirect or a fixed response is, but the route's status is a hint.
fn may_have_inherited_rules(route: Route, live: &Live) -> bool {
    let mut conditions = route.status.iter().flat_map(|status| &status.parents).flat_map(|entry| &entry.conditions);
    conditions.any(|one| one.kind == "Accepted" && one.status == "True")
        && live.routes.iter().any(|rule| !rule.recorded && rule.owner.is_none() && !rule.spec.conditions.is_empty())
}
