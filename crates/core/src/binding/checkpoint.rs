//! The annotation that says which targets a binding last registered. Its form is upstream's, so each trusts the other's.

use std::collections::BTreeSet;
use std::net::IpAddr;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::{Binding, Endpoint, Endpoints, TargetId};

pub const ANNOTATION: &str = "elbv2.k8s.aws/checkpoint";
pub const TIMESTAMP: &str = "elbv2.k8s.aws/checkpoint-timestamp";
/// Lists the targets that somebody else registered, for as long as they serve beside the binding's own.
pub const FOREIGN: &str = "aws-lbc/foreign-targets";
/// Lists the addresses of the external targets. Without it, a new process would take one that is no longer wanted for
/// the address of a pod that is gone.
pub const EXTERNAL: &str = "aws-lbc/external-addresses";
/// What a generated binding writes on itself, and its stack leaves alone.
pub const KEYS: [&str; 3] = [ANNOTATION, TIMESTAMP, EXTERNAL];

pub fn of(binding: &Binding, endpoints: &Endpoints) -> String {
    let mut entries = Vec::with_capacity(endpoints.targets.len());
    for (target, endpoint) in &endpoints.targets {
        let created = match endpoint {
            Endpoint::Pod { pod, .. } => pod.meta.created,
            Endpoint::Node(node) => node.meta.created,
            Endpoint::External { .. } => None,
        };
        entries.push(format!("{target}:{}", created.unwrap_or_default().as_millisecond()));
    }
    entries.sort_unstable();
    let spec = serde_json::to_string(&binding.spec).unwrap_or_default();
    // Go's encoder escapes these.
    let spec = spec.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
    format!("{}/{}", digest(&entries.join(",")), digest(&spec))
}

/// Whether the binding has registered these endpoints, and keeps no other targets.
pub fn has_reached(binding: &Binding, endpoints: &Endpoints) -> bool {
    let of_targets = |checkpoint: &str| checkpoint.split_once('/').map(|(targets, _)| targets.to_owned());
    of_targets(stored(binding)) == of_targets(&of(binding, endpoints))
}

/// Whether the binding had a target at its last checkpoint, or is changing its targets.
pub fn has_had_targets(binding: &Binding) -> bool {
    binding.meta.annotations.get(ANNOTATION).is_some_and(|stored| !stored.starts_with(&digest("")))
}

/// Empty while the targets are being changed.
pub fn stored(binding: &Binding) -> &str {
    binding.meta.annotations.get(ANNOTATION).unwrap_or_default()
}

/// To the second. The checkpoint is written before and after each change of targets.
pub fn written_at(binding: &Binding) -> Option<Timestamp> {
    Timestamp::from_second(binding.meta.annotations.get(TIMESTAMP)?.parse().ok()?).ok()
}

/// Whether somebody else registered a target, for a process that has no memory of the binding.
pub fn is_foreign(binding: &Binding, target: &TargetId) -> bool {
    // The first kind sees only its own targets, and the group of the second has never been anybody else's.
    if binding.spec.multi_cluster_target_group || binding.looks_generated() {
        return false;
    }
    let annotations = &binding.meta.annotations;
    let listed = annotations.get(FOREIGN).unwrap_or_default();
    !has_had_targets(binding) || listed.split(',').any(|entry| entry == target.to_string())
}

pub fn external_addresses(binding: &Binding) -> BTreeSet<IpAddr> {
    let listed = binding.meta.annotations.get(EXTERNAL).unwrap_or_default();
    listed.split(',').filter_map(|entry| entry.parse().ok()).collect()
}

fn digest(text: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(text))
}
