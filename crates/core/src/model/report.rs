//! What a Gateway's build found, in the terms of the Gateway API's status.

use std::collections::BTreeMap;

use crate::api::gateway_api::ParentReference;
use crate::diagnostic::{Code, Diagnostic, Kind, ObjectRef};

/// Why a condition is not as it should be.
#[derive(Clone, Debug, PartialEq)]
pub struct Objection {
    pub reason: &'static str,
    pub message: String,
    /// Something could not be read, which says nothing about the object and so changes no condition.
    pub undecided: bool,
}

impl Objection {
    pub fn new(reason: &'static str, diagnostic: &Diagnostic) -> Self {
        Self { reason, message: diagnostic.to_string(), undecided: diagnostic.code == Code::LookupFailed }
    }
}

/// Each part has the generation that was built, which the cache may have left behind by now.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GatewayReport {
    /// The name under which its routes hear from this controller.
    pub controller: &'static str,
    /// The Gateway first, then the ListenerSets that name it.
    pub parents: Vec<ParentReport>,
    pub routes: Vec<RouteReport>,
    /// The Gateway's annotations that must be so before a deployment; `None` removes one.
    pub annotate_before: BTreeMap<&'static str, Option<String>>,
    /// Those that must be so once it is complete.
    pub annotate_after: BTreeMap<&'static str, Option<String>>,
}

impl GatewayReport {
    pub fn gateway(&self) -> Option<&ObjectRef> {
        self.parents.first().map(|parent| &parent.object)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ParentReport {
    pub object: ObjectRef,
    pub generation: i64,
    pub own_annotations: String,
    pub refusal: Option<Objection>,
    /// What would be a refusal if it were not serving already.
    pub reservation: Option<Objection>,
    pub listeners: Vec<ListenerReport>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ListenerReport {
    pub name: String,
    pub port: u16,
    pub kinds: Vec<Kind>,
    pub attached_routes: usize,
    pub fault: Option<Objection>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RouteReport {
    pub object: ObjectRef,
    pub generation: i64,
    pub own_annotations: String,
    pub parent: ParentReference,
    pub acceptance: Acceptance,
    pub unresolved: Option<Objection>,
    /// Whether it had rules before this deployment.
    pub is_live: bool,
}

/// How much of a route is in effect.
#[derive(Clone, Debug, PartialEq)]
pub enum Acceptance {
    Whole,
    /// Some of its rules are left out or answer 500, and the others serve.
    Partial(Objection),
    /// It keeps the rules that it has, if any.
    Held(Objection),
    Refused(Objection),
}
