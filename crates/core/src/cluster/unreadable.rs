//! What is known of an object that does not decode.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::Value;

use super::{Cluster, DecodeError};
use crate::diagnostic::Kind;

#[derive(Clone, Debug)]
pub struct Unreadable {
    /// The field, and what is wrong with it.
    pub cause: String,
    pub created: Option<Timestamp>,
    /// Every string among its values. No field's meaning is certain, but whatever it refers to is named here.
    words: BTreeSet<String>,
}

impl Unreadable {
    pub fn new(json: &str, error: &DecodeError) -> Self {
        let manifest: Value = serde_json::from_str(json).unwrap_or_default();
        let created = manifest["metadata"]["creationTimestamp"].as_str().and_then(|time| time.parse().ok());
        let mut words = BTreeSet::new();
        let mut pending = vec![manifest];
        while let Some(value) = pending.pop() {
            match value {
                Value::String(word) => {
                    words.insert(word);
                }
                Value::Array(items) => pending.extend(items),
                Value::Object(fields) => pending.extend(fields.into_values()),
                _ => {}
            }
        }
        Self { cause: error.to_string(), created, words }
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.words.contains(word)
    }
}

impl Cluster {
    /// Whether a namespace may have objects of this kind that their table lacks.
    pub fn may_hide(&self, kind: Kind, namespace: &str) -> bool {
        self.stale.contains_key(&kind)
            || self.unreadable.keys().any(|object| object.kind == kind && object.namespace == namespace)
    }
}
