//! A stack's [`Memory`], in a ConfigMap of the controller's namespace.

use std::collections::{BTreeMap, BTreeSet};

use kube::ResourceExt;
use lbc_core::diagnostic::Kind;
use lbc_core::model::StackId;
use lbc_core::plan::Memory;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::runtime::{ApiError, RawApi, RawObject, Update, Watch};

/// The key carries the format's version.
const KEY: &str = "memory.v1.json";

const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "aws-load-balancer-controller");
/// A page of a list is in the process's memory all at once, and these objects are large.
const PAGE_SIZE: u32 = 20;

#[derive(Deserialize)]
struct Stored {
    #[serde(default)]
    data: BTreeMap<String, String>,
}

fn name(cluster: &str, id: &StackId) -> String {
    let digest = Sha256::digest(format!("{cluster}\n{}\n{}", id.resource_tag(), id.scope));
    format!("aws-lbc-state-{:.20}", hex::encode(digest))
}

/// What cannot be read counts as missing, which the planner is prepared for.
fn parse(config_map: &str) -> Option<Memory> {
    serde_json::from_str(serde_json::from_str::<Stored>(config_map).ok()?.data.get(KEY)?).ok()
}

/// What a stack's ConfigMap holds; `None` until it has been read.
pub(super) type StoredMemory = Option<Memory>;

#[derive(Clone)]
pub(super) struct MemoryStore {
    kube: kube::Client,
    namespace: String,
    cluster: String,
}

impl MemoryStore {
    pub(super) fn new(kube: &kube::Client, namespace: &str, cluster: &str) -> Self {
        Self { kube: kube.clone(), namespace: namespace.into(), cluster: cluster.into() }
    }

    /// `None` if it is damaged.
    pub(super) async fn recall(&self, id: &StackId) -> Result<Option<Memory>, ApiError> {
        let config_maps = RawApi::new(&self.kube, Kind::ConfigMap, &self.namespace);
        match config_maps.get(&name(&self.cluster, id)).await {
            Ok(Some(config_map)) => Ok(parse(config_map.json())),
            Ok(None) => Ok(Some(Memory::default())),
            Err(error) if error.is_forbidden() => {
                tracing::warn!(stack = %id, %error, "cannot read which object owns which rule");
                Ok(Some(Memory::default()))
            }
            Err(error) => Err(error),
        }
    }

    /// Stores what a run is about to make, where that is needed. Returns whether it is worth trying again in this run.
    pub(super) async fn store_ahead(&self, id: &StackId, memory: &Memory, stored: &mut StoredMemory) -> bool {
        let Some(stored) = stored.as_mut().filter(|stored| memory.is_ahead_of(stored)) else { return true };
        let result = self.put(id, memory, *stored != Memory::default()).await;
        match &result {
            Ok(()) => stored.clone_from(memory),
            Err(error) => tracing::warn!(stack = %id, %error, "cannot store that an edit is under way"),
        }
        result.is_ok()
    }

    /// A failure stops nothing: the next run tries again.
    pub(super) async fn store(&self, id: &StackId, memory: &Memory, stored: &mut StoredMemory) {
        let Some(stored) = stored.as_mut().filter(|stored| *stored != memory) else { return };
        match self.put(id, memory, *stored != Memory::default()).await {
            Ok(()) => stored.clone_from(memory),
            Err(error) => tracing::warn!(stack = %id, %error, "cannot store which object owns which rule"),
        }
    }

    /// Stores the memory again if its ConfigMap has gone or is damaged. After a failure, `stored` says that it is due.
    pub(super) async fn restore(&self, id: &StackId, memory: &Memory, stored: &mut StoredMemory) {
        if stored.as_ref().is_none_or(|stored| *stored == Memory::default()) {
            return;
        }
        match self.recall(id).await {
            Ok(Some(found)) if found != Memory::default() => return,
            Ok(found) => *stored = Some(found.unwrap_or_else(Memory::damaged)),
            Err(error) => return tracing::warn!(stack = %id, %error, "cannot check that its ConfigMap exists"),
        }
        let config_map = name(&self.cluster, id);
        tracing::warn!(stack = %id, config_map, "its ConfigMap was deleted or damaged, so it is written again");
        self.store(id, memory, stored).await;
    }

    /// Tells `on_loss` of each stack among the `known` whose ConfigMap goes or is damaged. Returns if it may not watch.
    pub(super) async fn follow_losses(
        &self,
        known: impl Fn() -> Vec<StackId> + Sync,
        on_loss: impl Fn(StackId) + Sync,
    ) {
        let report = |is_lost: &dyn Fn(&String) -> bool| {
            known().into_iter().filter(|id| is_lost(&name(&self.cluster, id))).for_each(&on_loss);
        };
        let refusal = tokio::sync::Notify::new();
        let mut listed: Option<BTreeSet<String>> = None;
        let mut follow = |update: Update<'_>| match update {
            Update::Listing => listed = Some(BTreeSet::new()),
            Update::Put(object) if parse(object.json()).is_some() => {
                listed.iter_mut().for_each(|names| names.extend([object.name_any()]));
            }
            Update::Put(object) | Update::Deleted(object) => report(&|name| *name == object.name_any()),
            Update::Listed => listed.take().into_iter().for_each(|names| report(&|name| !names.contains(name))),
            Update::Failed(error) if error.is_forbidden() => refusal.notify_one(),
            Update::Reached(_) | Update::Watching | Update::Failed(_) => {}
        };
        let watch =
            Watch::new(&self.kube, Kind::ConfigMap, &self.namespace).labelled(MANAGED_BY).in_pages_of(PAGE_SIZE);
        tokio::select! {
            () = watch.follow(&mut follow) => {}
            () = refusal.notified() => tracing::info!(
                namespace = self.namespace,
                "the controller may not watch its ConfigMaps, so it notices a deleted one only once per --sync-period"
            ),
        }
    }

    pub(super) async fn mark_retained(&self, id: &StackId) -> Result<(), ApiError> {
        let stored = self.recall(id).await?.unwrap_or_else(Memory::damaged);
        let mut memory = stored.clone();
        memory.retained = true;
        self.put(id, &memory, stored != Memory::default()).await
    }

    async fn put(&self, id: &StackId, memory: &Memory, exists: bool) -> Result<(), ApiError> {
        let name = name(&self.cluster, id);
        let config_maps = RawApi::new(&self.kube, Kind::ConfigMap, &self.namespace);
        if *memory == Memory::default() {
            return config_maps.delete(&name, None).await;
        }
        let metadata = json!({
            "name": name,
            "labels": {MANAGED_BY.0: MANAGED_BY.1},
            "annotations": {"aws-lbc/stack": id.to_string()},
        });
        let data = json!({KEY: serde_json::to_string(memory).map_err(ApiError::other)?});
        let manifest = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
        let config_map = RawObject::encode(&manifest)?;
        let write = async |exists| {
            if exists { config_maps.replace(&name, &config_map).await } else { config_maps.create(&config_map).await }
        };
        match write(exists).await {
            Err(error) if error.is_not_found() || error.is_conflict() => write(!exists).await?,
            result => result?,
        };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_one_opens_whole() {
        // As version 0.1.0 wrote it, for an Ingress with a login, a redirect, a default backend and attributes.
        let stored = include_str!("../../tests/fixtures/memory.v1.json").trim_end();
        let memory = parse(&json!({"data": {"memory.v1.json": stored}}).to_string()).unwrap();
        assert_eq!(serde_json::to_string(&memory).unwrap(), stored);
        assert_eq!(name("prod", &StackId::of_group("shop")), "aws-lbc-state-529c744f59c776e80f01");
    }

    #[test]
    fn a_damaged_memory_counts_as_missing() {
        assert_eq!(parse(r#"{"data": {"memory.v1.json": "{"}}"#), None);
    }
}
