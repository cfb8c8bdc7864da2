//! The needs of bindings that the caches lack: those of other installations, and those that do not decode.

use std::collections::BTreeSet;

use lbc_aws::{Permission, Source};
use lbc_core::binding::{BindingKey, possible_permissions};
use serde_json::Value;

use crate::reconcile::Inputs;
use crate::runtime::{self, ApiError, RawApi, RawObject, is_wanted};

/// What the bindings outside the watched namespace may need. Two installations that admit the same source to the
/// same ports have one rule between them.
pub async fn needs_elsewhere(inputs: &Inputs) -> Result<Vec<Permission>, ApiError> {
    let settings = &inputs.settings;
    let Some(watched) = &settings.watch_namespace else { return Ok(Vec::new()) };
    let mut needs = Vec::new();
    for kind in BindingKey::KINDS.into_iter().filter(|kind| is_wanted(*kind, settings)) {
        let bindings = match RawApi::new(&inputs.kube, kind, "").list(RawObject::decode::<Value>).await {
            Err(error) if error.is_forbidden() || error.is_not_found() => continue,
            list => list?,
        };
        let counts = |binding: &&Value| {
            binding["metadata"]["namespace"] != **watched && binding["metadata"]["deletionTimestamp"].is_null()
        };
        needs.extend(bindings.iter().filter(counts).flat_map(possible_permissions));
    }
    Ok(needs)
}

pub async fn sources_of_unreadable(kube: &kube::Client, key: &BindingKey) -> Result<BTreeSet<Source>, ApiError> {
    let manifest = runtime::get::<Value>(kube, key.kind, &key.namespace, &key.name).await?;
    Ok(possible_permissions(&manifest.unwrap_or_default()).into_iter().map(|need| need.source).collect())
}
