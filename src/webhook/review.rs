//! An AdmissionReview: the request, and the answer made from what a webhook did to it.

use base64::prelude::{BASE64_STANDARD, Engine};
use lbc_core::cluster::decode;
use lbc_core::cluster::{OBSERVED_ANNOTATION, READY_ANNOTATION};
use lbc_core::diagnostic::{Diagnostic, Kind, ObjectRef, Severity};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::runtime::printable;

/// The API server cuts all warnings short once they exceed 4,096 characters together.
const WARNING_BUDGET: usize = 3800;

/// Why an object is not admitted.
#[derive(Debug, PartialEq)]
pub struct Denial {
    /// The label in the failure metrics. The names are upstream's.
    pub check: &'static str,
    pub message: String,
}

pub type AdmissionResult = Result<(), Denial>;

pub fn denial(check: &'static str, message: impl Into<String>) -> Denial {
    Denial { check, message: message.into() }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AdmissionReview {
    uid: String,
    /// The object itself may not name it yet.
    pub namespace: String,
    pub user_info: User,
    /// Nothing will be stored, so the webhook must write nothing either.
    pub dry_run: bool,
    /// A mutating webhook edits it.
    pub object: Value,
    /// Null on creation.
    pub old_object: Value,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct User {
    pub username: String,
}

impl AdmissionReview {
    pub fn parse(body: &[u8]) -> Result<Self, serde_json::Error> {
        #[derive(Deserialize)]
        struct Envelope {
            request: AdmissionReview,
        }
        serde_json::from_slice::<Envelope>(body).map(|envelope| envelope.request)
    }

    #[cfg(test)]
    pub fn of(object: Value, old_object: Value) -> Self {
        Self { namespace: "shop".into(), object, old_object, ..Self::default() }
    }

    pub fn is_update(&self) -> bool {
        !self.old_object.is_null()
    }

    /// Whether a controller that watches only this namespace, or else all, sees the object.
    pub fn is_within(&self, watched: Option<&str>) -> bool {
        self.namespace.is_empty() || watched.is_none_or(|watched| watched == self.namespace)
    }

    /// An update of nothing but labels, finalizers and the like, which must always pass.
    pub fn changes_nothing(&self) -> bool {
        let same = |pointer| self.object.pointer(pointer) == self.old_object.pointer(pointer);
        let annotations = |object: &Value| {
            let mut all = object["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
            // The controller must be able to say of any object that it is held.
            all.retain(|key, _| key != READY_ANNOTATION && key != OBSERVED_ANNOTATION);
            all
        };
        self.is_update() && same("/spec") && annotations(&self.object) == annotations(&self.old_object)
    }

    pub fn name(&self) -> &str {
        text(&self.object["metadata"]["name"])
    }

    pub fn object_ref(&self, kind: Kind) -> ObjectRef {
        ObjectRef { kind, namespace: self.namespace.clone(), name: self.name().into(), uid: String::new() }
    }

    pub fn warn(&mut self, warning: impl ToString) {
        self.warnings.push(warning.to_string());
    }

    /// Errors come first, in case not all fit. Notes are left to events.
    pub fn warn_of(&mut self, mut diagnostics: Vec<Diagnostic>) {
        diagnostics.retain(|diagnostic| diagnostic.code.severity() > Severity::Note);
        diagnostics.sort_by_key(|diagnostic| !diagnostic.is_error());
        self.warnings.extend(diagnostics.iter().map(Diagnostic::to_string));
    }

    /// Edits the object as a JSON merge patch would.
    pub fn merge(&mut self, patch: Value) {
        json_patch::merge(&mut self.object, &patch);
    }

    /// `received` is the object as it was before the webhook ran.
    pub fn answer(&self, received: &Value, admission: &AdmissionResult) -> Value {
        let mut response = json!({"uid": self.uid, "allowed": admission.is_ok(), "warnings": self.shown_warnings()});
        match admission {
            Err(denial) => response["status"] = json!({"code": 403, "message": printable(&denial.message)}),
            Ok(()) if *received == self.object => {}
            Ok(()) => {
                let patch = json!(json_patch::diff(received, &self.object)).to_string();
                response["patchType"] = "JSONPatch".into();
                response["patch"] = BASE64_STANDARD.encode(patch).into();
            }
        }
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
    }

    fn shown_warnings(&self) -> Vec<String> {
        let mut length = 0;
        let fits = |warning: &String| {
            length += warning.len();
            length <= WARNING_BUDGET
        };
        let mut shown: Vec<_> = self.warnings.iter().map(|warning| printable(warning)).take_while(fits).collect();
        if shown.len() < self.warnings.len() {
            shown.push(format!("and {} more; the lint command shows all", self.warnings.len() - shown.len()));
        }
        shown
    }
}

/// Reads an object, or a part of one, as one of our types.
pub fn read<T: DeserializeOwned>(value: &Value) -> Result<T, Denial> {
    decode(&value.to_string()).map_err(|error| denial("decode", error.to_string()))
}

/// Empty for anything but a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Empty for anything but a list.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Adds to the list at `key` of a map, which need not have one yet.
pub fn append(map: &mut Value, key: &str, item: Value) {
    match map.get_mut(key) {
        Some(Value::Array(list)) => list.push(item),
        _ => json_patch::merge(map, &json!({key: [item]})),
    }
}
