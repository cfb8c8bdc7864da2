//! From JSON and manifests to the snapshot's types.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{AnyObject, Cluster};
use crate::diagnostic::{Kind, ObjectRef};
use crate::wording::in_plain_words;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{path}: {cause}")]
pub struct DecodeError {
    /// Such as `spec.ports[0].port`.
    pub path: String,
    pub cause: String,
}

/// Decodes JSON; a failure names the field.
pub fn decode<T: DeserializeOwned>(json: &str) -> Result<T, DecodeError> {
    // Tracking the path costs an allocation for each key, so it is done only to explain a failure.
    let tracked = |_| serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json));
    serde_json::from_str(json).or_else(tracked).map_err(|error| {
        let cause = error.inner().to_string();
        // A position in the JSON means nothing to someone who wrote YAML.
        let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
        DecodeError { path: error.path().to_string(), cause: in_plain_words(cause) }
    })
}

impl Cluster {
    /// The kind of a manifest, whatever its version, if it is one that the snapshot holds.
    pub fn kind_of(manifest: &Value) -> Option<Kind> {
        let group = manifest["apiVersion"].as_str()?.rsplit_once('/').map_or("", |(group, _)| group);
        Self::KINDS.iter().copied().find(|kind| kind.group() == group && manifest["kind"] == kind.api().1)
    }

    /// Adds a manifest as the API server would store it, in the namespace `default` if it names none.
    /// Returns `None` for an unrelated kind.
    pub fn insert(&mut self, manifest: Value) -> Result<Option<ObjectRef>, DecodeError> {
        let Some(kind) = Self::kind_of(&manifest) else { return Ok(None) };
        let object = Self::as_stored(kind, manifest)?;
        let reference = object.meta().object_ref(kind);
        self.put(object);
        Ok(Some(reference))
    }

    /// The object that `insert` would add.
    pub fn as_stored(kind: Kind, mut manifest: Value) -> Result<AnyObject, DecodeError> {
        drop_nulls(&mut manifest);
        let Some(metadata) = manifest.get_mut("metadata").and_then(Value::as_object_mut) else {
            return Err(DecodeError { path: "metadata".into(), cause: "expected a map with the object's name".into() });
        };
        if !kind.is_namespaced() {
            metadata.remove("namespace");
        } else if metadata.get("namespace").is_none_or(|namespace| namespace == "") {
            metadata.insert("namespace".into(), "default".into());
        }
        if kind == Kind::Namespace
            && let Some(name) = metadata.get("name").cloned()
            && let Value::Object(labels) = metadata.entry("labels").or_insert(serde_json::json!({}))
        {
            labels.insert("kubernetes.io/metadata.name".into(), name);
        }
        AnyObject::decode(kind, &manifest.to_string())
    }

    /// The cluster that holds these documents.
    #[cfg(any(test, feature = "test-support"))]
    #[track_caller]
    pub fn from_yaml(yaml: &str) -> Self {
        let mut cluster = Self::default();
        cluster.apply_yaml(yaml);
        cluster
    }

    #[cfg(any(test, feature = "test-support"))]
    #[track_caller]
    pub fn apply_yaml(&mut self, yaml: &str) {
        for manifest in serde_saphyr::from_multiple::<Value>(yaml).unwrap() {
            self.insert(manifest).unwrap();
        }
    }
}

/// A key without a value, such as a bare `annotations:`, is the same as no key.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.retain(|_, value| !value.is_null());
            map.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
