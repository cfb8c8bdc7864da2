//! What every cached object has in common.

use std::marker::PhantomData;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

use super::Link;
use crate::diagnostic::{Kind, ObjectRef};
use crate::model::StackId;
use crate::text::{StringMap, Text};

/// The part of an object's metadata that the controller reads.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    /// Empty for a cluster-scoped object.
    pub namespace: Text,
    pub name: Text,
    pub uid: Box<str>,
    pub resource_version: ResourceVersion,
    pub generation: i64,
    pub labels: StringMap,
    pub annotations: StringMap,
    pub finalizers: Box<[Text]>,
    #[serde(rename = "creationTimestamp")]
    pub created: Option<Timestamp>,
    #[serde(rename = "deletionTimestamp")]
    pub deleted: Option<Timestamp>,
}

impl Meta {
    pub fn object_ref(&self, kind: Kind) -> ObjectRef {
        let namespace = self.namespace.to_string();
        let name = self.name.to_string();
        ObjectRef { kind, namespace, name, uid: self.uid.to_string() }
    }

    pub fn is_deleting(&self) -> bool {
        self.deleted.is_some()
    }

    /// Of two objects that ask for the same, the lesser one gets it. One that is only in a file is the youngest.
    pub fn seniority(&self) -> (Timestamp, String) {
        (self.created.unwrap_or(Timestamp::MAX), format!("{}/{}", self.namespace, self.name))
    }

    /// The annotations of this controller's own, as one text. They leave the generation as it is.
    pub fn own_annotations(&self) -> String {
        let own = self.annotations.iter().filter(|(key, _)| key.starts_with("aws-lbc/"));
        // A condition's message has a limit.
        own.map(|(key, value)| format!("{key}={value:.200}")).take(50).collect::<Vec<_>>().join(" | ")
    }

    /// The stack whose labels a TargetGroupBinding has. Anybody can copy those.
    pub fn labelled_stack(&self) -> Option<StackId> {
        StackId::from_labels(|key| self.labels.get(key))
    }

    pub fn has_finalizer(&self, finalizer: &str) -> bool {
        self.finalizers.iter().any(|known| known == finalizer)
    }
}

/// Orders the writes to one kind. Zero for an object that was read from a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ResourceVersion(pub u64);

impl std::fmt::Display for ResourceVersion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl<'de> Deserialize<'de> for ResourceVersion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(String::deserialize(deserializer)?.parse().unwrap_or_default()))
    }
}

/// An object that a [`Table`](super::Table) can hold.
pub trait Object {
    const KIND: Kind;

    fn meta(&self) -> &Meta;

    fn object_ref(&self) -> ObjectRef {
        self.meta().object_ref(Self::KIND)
    }

    /// What [`Table::linked`](super::Table::linked) finds it by.
    fn links(&self) -> Vec<Link> {
        Vec::new()
    }
}

/// An object whose spec and status are kept whole, as those of custom resources are.
#[derive(Clone, Debug, PartialEq)]
pub struct Custom<Spec, Status = Unread, Api = ()> {
    pub meta: Meta,
    pub spec: Spec,
    pub status: Option<Status>,
    api: PhantomData<Api>,
}

impl<'de, Spec: Deserialize<'de>, Status: Deserialize<'de>, Api> Deserialize<'de> for Custom<Spec, Status, Api> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct WireCustom<Spec, Status> {
            metadata: Meta,
            spec: Option<Spec>,
            status: Option<Status>,
        }
        let WireCustom { metadata, spec, status } = WireCustom::deserialize(deserializer)?;
        let empty = || Spec::deserialize(&mut serde_json::Deserializer::from_str("{}"));
        let spec = spec.map_or_else(empty, Ok).map_err(|error| serde::de::Error::custom(format!("spec: {error}")))?;
        Ok(Self { meta: metadata, spec, status, api: PhantomData })
    }
}

/// A part of an object that nothing reads.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Unread {}

/// The status of a condition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum ConditionStatus {
    True,
    Unknown,
    #[default]
    #[serde(other)]
    False,
}

/// Go writes an empty list as `null`.
pub(super) fn null_as_empty<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Default + Deserialize<'de>,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}
