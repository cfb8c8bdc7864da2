//! The annotation that says which targets a binding last registered. Its form is upstream's, so each trusts the other's.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};

use super::{Binding, Endpoints};

pub const ANNOTATION: &str = "elbv2.k8s.aws/checkpoint";
pub const TIMESTAMP: &str = "elbv2.k8s.aws/checkpoint-timestamp";

pub fn of(binding: &Binding, endpoints: &Endpoints) -> String {
    let mut entries = Vec::with_capacity(endpoints.targets.len());
    for (target, endpoint) in &endpoints.targets {
        let meta = endpoint.pod.as_ref().map(|pod| &pod.meta).or(endpoint.node.as_ref().map(|node| &node.meta));
        let created = meta.and_then(|meta| meta.created).unwrap_or_default();
        entries.push(format!("{target}:{}", created.as_millisecond()));
    }
    entries.sort_unstable();
    let spec = serde_json::to_string(&binding.spec).unwrap_or_default();
    // Go's encoder escapes these.
    let spec = spec.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
    format!("{}/{}", digest(&entries.join(",")), digest(&spec))
}

/// Empty while the targets are being changed.
pub fn stored(binding: &Binding) -> &str {
    binding.meta.annotations.get(ANNOTATION).unwrap_or_default()
}

fn digest(text: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(text))
}
