//! What a Gateway's build found, in the terms of the Gateway API's status.

use std::collections::BTreeMap;

use crate::api::gateway_api::ParentReference;
use crate::diagnostic::{Diagnostic, Kind, ObjectRef};

/// Why a condition is not as it should be.
#[derive(Clone, Debug, PartialEq)]
pub struct Objection {
    pub reason: &'static str,
    pub message: String,
}

impl Objection {
    pub fn new(reason: &'static str, diagnostic: &Diagnostic) -> Self {
        Self { reason, message: diagnostic.to_string() }
    }
}

/// Each part has the generation that was built, which the cache may have left behind by now.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// The Gateway first, then the ListenerSets that name it.
    pub parents: Vec<ParentReport>,
    pub routes: Vec<RouteReport>,
    /// The Gateway's annotations that must be so before a deployment; `None` removes one.
    pub annotate_before: BTreeMap<&'static str, Option<String>>,
    /// Those that must be so once it is complete.
    pub annotate_after: BTreeMap<&'static str, Option<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ParentReport {
    pub object: ObjectRef,
    pub generation: i64,
    pub refusal: Option<Objection>,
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
    pub parent: ParentReference,
    pub refusal: Option<Objection>,
    pub unresolved: Option<Objection>,
}
