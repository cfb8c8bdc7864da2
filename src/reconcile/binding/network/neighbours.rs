//! The needs of bindings that the caches lack: those of other installations, and those that do not decode.

use lbc_aws::Permission;
use lbc_core::binding::{BindingKey, possible_permissions};
use serde_json::Value;

use super::Network;
use crate::runtime::{ApiError, RawApi, RawObject, is_wanted};

impl Network {
    /// What the bindings outside the watched namespace may need. Two installations that admit the same source to the
    /// same ports have one rule between them.
    pub(super) async fn needs_elsewhere(&self) -> Result<Vec<Permission>, ApiError> {
        let settings = &self.context.settings;
        let Some(watched) = &settings.watch_namespace else { return Ok(Vec::new()) };
        let mut needs = Vec::new();
        for kind in BindingKey::KINDS.into_iter().filter(|kind| is_wanted(*kind, settings)) {
            let bindings = match RawApi::new(&self.context.kube, kind, "").list(RawObject::decode::<Value>).await {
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

    /// Keeps the rules from the sources of a binding that does not decode.
    pub async fn protect_unreadable(&self, key: &BindingKey) -> Result<(), ApiError> {
        let manifest = self.context.objects.get::<Value>(key.kind, &key.namespace, &key.name).await?;
        let needs = possible_permissions(&manifest.unwrap_or_default());
        let mut state = self.state();
        state.pool.inherit(key, needs.into_iter().map(|need| need.source).collect());
        state.unread.remove(key);
        Ok(())
    }
}
