//! Kinds, versions, names and fields that Kubernetes would refuse. Unnoticed, a misspelt kind would pass as an unrelated one.

use lbc_core::annotations::{MOST_ADVISED, nearest, quote};
use lbc_core::api::{UnknownField, unknown_fields};
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef};
use serde_json::Value;
use strsim::damerau_levenshtein;

use super::{Manifest, UnreadableFile};

/// Longer than any `apiVersion` or `kind` that the controller reads, with room for slips.
const LONGEST: usize = 60;

/// Why a manifest that looks like one of the controller's kinds is not.
pub fn of_type(manifest: &Manifest) -> Option<UnreadableFile> {
    let at = |key, cause| Some(manifest.file.unreadable(manifest.root.locate(&[key], false).start, cause));
    let (version, kind) = match manifest.type_fields() {
        (Some(version), None) if manifest.root.get("metadata").is_some() && may_be_read(version) => {
            return at("kind", "this object has no kind".into());
        }
        (version, kind) => (version.unwrap_or_default(), kind?),
    };
    if version.len().max(kind.len()) > LONGEST || manifest.kind().is_some() {
        return None;
    }
    let (right_version, right_kind, _) =
        Cluster::KINDS.iter().map(|known| known.api()).find(|(their_version, their_kind, _)| {
            let is_near_version = version.is_empty() || is_near(version, their_version);
            let is_near_kind = damerau_levenshtein(&plain(kind), &their_kind.to_ascii_lowercase()) <= 1;
            is_near_version && is_near_kind && manifest.root.get("metadata").is_some()
        })?;
    let (key, right) = if kind == right_kind { ("apiVersion", right_version) } else { ("kind", right_kind) };
    at(key, format!("Kubernetes has no kind {} in {}; write {key}: {right}", quote(kind), quote(version)))
}

fn is_near(version: &str, known: &str) -> bool {
    // The core group's `v1` is too short to have near misses.
    let slips = if known.contains('/') { 3 } else { 1 };
    damerau_levenshtein(version, known) <= slips
}

/// Whether an `apiVersion` is of a group that the controller reads, or nearly so.
fn may_be_read(version: &str) -> bool {
    let group = version.split_once('/').map(|(group, _)| group);
    let is_like = |kind: &Kind| group == Some(kind.group()) || is_near(version, kind.api().0);
    version.len() <= LONGEST && Cluster::KINDS.iter().any(is_like)
}

/// In lower case, with full-width letters as the ASCII ones that they look like.
fn plain(text: &str) -> String {
    const FULL_WIDTH_OFFSET: u32 = 'Ａ' as u32 - 'A' as u32;
    let narrow = |one: char| match one {
        'Ａ'..='ｚ' => char::from_u32(u32::from(one) - FULL_WIDTH_OFFSET).unwrap_or(one),
        _ => one,
    };
    text.chars().map(|one| narrow(one).to_ascii_lowercase()).collect()
}

pub fn of_object(object: &ObjectRef) -> Vec<Diagnostic> {
    let is_plain = |one: char| one.is_ascii_lowercase() || one.is_ascii_digit() || matches!(one, '-' | '.');
    let fault = |(field, text): (&str, &String)| {
        (text.len() > 253 || !text.chars().all(is_plain)).then(|| {
            let (field, message) =
                (Field::Path(format!("metadata.{field}")), format!("{} is not a valid {field}", quote(text)));
            Diagnostic::new(
                Code::InvalidValue,
                object,
                field,
                message,
                "use at most 253 lower-case letters, digits, '-' and '.'",
            )
        })
    };
    [("name", &object.name), ("namespace", &object.namespace)].into_iter().filter_map(fault).collect()
}

/// The fields of a configuration that the API server would refuse or drop.
pub fn of_fields(object: &ObjectRef, spec: &Value) -> Vec<Diagnostic> {
    let diagnose = |UnknownField { parent, name, known }| {
        let message =
            format!("there is no field {} here, so Kubernetes refuses the object or drops the field", quote(name));
        let fix = match nearest(name, known) {
            Some(meant) => format!("write {meant}"),
            None => format!("remove it; `kubectl explain {}` describes the fields", object.kind.api().2),
        };
        let path = format!("{parent}.{}", name.escape_debug());
        Diagnostic::new(Code::InvalidValue, object, Field::Path(path), message, fix)
    };
    unknown_fields(object.kind, spec).into_iter().take(MOST_ADVISED).map(diagnose).collect()
}
