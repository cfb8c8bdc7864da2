//! Conditions as Kubernetes keeps them, and the writes that set them.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use crate::api::gateway_api::Condition;
use crate::cluster::{Meta, ResourceVersion};
use crate::diagnostic::{Kind, ObjectRef};
use crate::model::Objection;

/// The API server takes 32,768 bytes, and a character has up to four.
const MOST_MESSAGE_CHARACTERS: usize = 8_000;

/// A merge patch replaces whole lists, which others write to as well, so it holds only for the version that was read.
#[derive(Clone, Debug, PartialEq)]
pub struct StatusWrite {
    pub object: ObjectRef,
    pub version: ResourceVersion,
    pub status: Value,
}

impl StatusWrite {
    /// `None` if the status is right already.
    pub(super) fn of<T: Serialize + PartialEq>(kind: Kind, meta: &Meta, old: Option<&T>, new: &T) -> Option<Self> {
        let status = serde_json::to_value(new).ok().filter(|_| old != Some(new))?;
        Some(Self { object: meta.object_ref(kind), version: meta.resource_version, status })
    }
}

/// Sets conditions in a list, leaving those of other types.
pub(super) struct Conditions<'a> {
    pub list: &'a mut Vec<Condition>,
    pub generation: i64,
    pub now: Timestamp,
}

impl Conditions<'_> {
    pub fn set(&mut self, kind: &str, status: &str, reason: &str, message: &str) {
        let place = self.list.iter().position(|one| one.kind == kind);
        let unchanged = place
            .map(|place| &self.list[place])
            .filter(|old| old.status == status && old.observed_generation.is_some());
        let condition = Condition {
            kind: kind.into(),
            status: status.into(),
            reason: reason.into(),
            message: message.chars().take(MOST_MESSAGE_CHARACTERS).collect(),
            observed_generation: Some(self.generation),
            last_transition_time: unchanged
                .map_or_else(|| format!("{:.0}", self.now), |old| old.last_transition_time.clone()),
        };
        match place {
            Some(place) => self.list[place] = condition,
            None => self.list.push(condition),
        }
    }

    /// True, with the type as its reason, unless there is an objection.
    pub fn judge(&mut self, kind: &str, objection: Option<&Objection>) {
        match objection {
            Some(objection) => self.set(kind, "False", objection.reason, &objection.message),
            None => self.set(kind, "True", kind, ""),
        }
    }

    /// Says which annotations the other conditions are about, if the object has any.
    pub fn observe(&mut self, own_annotations: &str) {
        match own_annotations {
            "" => self.remove(crate::cluster::OBSERVED_CONDITION),
            _ => self.set(crate::cluster::OBSERVED_CONDITION, "True", "Observed", own_annotations),
        }
    }

    pub fn remove(&mut self, kind: &str) {
        self.list.retain(|one| one.kind != kind);
    }

    /// Whether the conditions stay as they are. A failed lookup says nothing about the object, so it does not overturn
    /// an `Accepted` that a controller has set, as opposed to the default of the CRD.
    pub fn outlast(&self, lookup_failed: bool) -> bool {
        lookup_failed && self.list.iter().any(|one| one.kind == "Accepted" && one.status != "Unknown")
    }

    pub fn is_true(&self, kind: &str) -> bool {
        self.list.iter().any(|one| one.kind == kind && one.status == "True")
    }
}
