//! Live reads of single objects, and writes. A write returns once the caches show it.

use kube::api::Patch;
use lbc_core::cluster::{Cluster, Meta, Namespace, ResourceVersion};
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::text::Text;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{ApiError, Caches, RawApi, RawObject, reads};

/// How often a write starts over because somebody else wrote first.
const CONFLICTS: usize = 8;

#[derive(Clone)]
pub struct Objects {
    client: kube::Client,
    caches: Caches,
}

impl Objects {
    pub fn new(client: &kube::Client, caches: &Caches) -> Self {
        Self { client: client.clone(), caches: caches.clone() }
    }

    /// Reads from the API server, not from the caches.
    pub async fn get<T: DeserializeOwned>(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<T>, ApiError> {
        reads::get(&self.client, kind, namespace, name).await
    }

    /// `object` is a whole manifest.
    pub async fn create(&self, kind: Kind, namespace: &str, object: &impl Serialize) -> Result<Meta, ApiError> {
        let written = RawApi::new(&self.client, kind, namespace).create(&RawObject::encode(object)?).await?;
        self.await_in_cache(kind, &written).await
    }

    /// `object` is a whole manifest; if it has a resource version, a later write makes this one a conflict.
    pub async fn replace(&self, target: &ObjectRef, object: &impl Serialize) -> Result<Meta, ApiError> {
        let written = self.api(target).replace(&target.name, &RawObject::encode(object)?).await?;
        self.await_in_cache(target.kind, &written).await
    }

    /// Applies a JSON merge patch. `None` if the object is gone.
    pub async fn patch(&self, target: &ObjectRef, patch: Value) -> Result<Option<Meta>, ApiError> {
        match self.api(target).patch(&target.name, &Patch::Merge(patch)).await {
            Err(error) if error.is_not_found() => Ok(None),
            written => self.await_in_cache(target.kind, &written?).await.map(Some),
        }
    }

    /// Merges `status` into the object's status. An object that is gone needs none.
    pub async fn patch_status(&self, target: &ObjectRef, status: Value) -> Result<(), ApiError> {
        self.write_status(target, Patch::Merge(json!({"status": status}))).await
    }

    /// The same, unless the object has changed since that version: then its watch brings the next occasion.
    pub async fn patch_status_at(
        &self,
        target: &ObjectRef,
        version: ResourceVersion,
        status: Value,
    ) -> Result<(), ApiError> {
        let patch = json!({"metadata": {"resourceVersion": version.to_string()}, "status": status});
        match self.write_status(target, Patch::Merge(patch)).await {
            Err(error) if error.is_conflict() => Ok(()),
            result => result,
        }
    }

    /// Applies a merge patch of the whole object to its status.
    pub async fn merge_into_status(&self, target: &ObjectRef, patch: Value) -> Result<(), ApiError> {
        self.write_status(target, Patch::Merge(patch)).await
    }

    /// Sets a list of conditions of a pod or a Service, and leaves the others. The uid keeps them off a later object of
    /// the same name.
    pub async fn patch_conditions(&self, target: &ObjectRef, conditions: Value) -> Result<(), ApiError> {
        let patch = json!({"metadata": {"uid": target.uid}, "status": {"conditions": conditions}});
        self.write_status(target, Patch::Strategic(patch)).await
    }

    /// Starts the deletion. An object that is gone, or was replaced by another of its name, is no error.
    pub async fn delete(&self, target: &ObjectRef) -> Result<(), ApiError> {
        let uid = Some(target.uid.as_str()).filter(|uid| !uid.is_empty());
        if let Err(error) = self.api(target).delete(&target.name, uid).await
            && !error.is_conflict()
        {
            return Err(error);
        }
        self.caches.shows(target.kind, &|cluster| cached(cluster, target).is_none_or(Meta::is_deleting)).await;
        Ok(())
    }

    /// Returns whether the object has the finalizer now. One that is gone or being deleted cannot get it.
    pub async fn add_finalizer(&self, target: &ObjectRef, finalizer: &str) -> Result<bool, ApiError> {
        let add = |meta: &Meta| {
            let wanted = !meta.has_finalizer(finalizer) && !meta.is_deleting();
            wanted.then(|| meta.finalizers.iter().cloned().chain([finalizer.into()]).collect())
        };
        Ok(self.edit_finalizers(target, &add).await?.is_some_and(|meta| meta.has_finalizer(finalizer)))
    }

    pub async fn remove_finalizer(&self, target: &ObjectRef, finalizer: &str) -> Result<(), ApiError> {
        let remove = |meta: &Meta| {
            let others = meta.finalizers.iter().filter(|other| *other != finalizer);
            meta.has_finalizer(finalizer).then(|| others.cloned().collect())
        };
        self.edit_finalizers(target, &remove).await?;
        // The reply to the write that lets an object go does not carry the deletion's version.
        let released = |cluster: &Cluster| cached(cluster, target).is_none_or(|meta| !meta.has_finalizer(finalizer));
        self.caches.shows(target.kind, &released).await;
        Ok(())
    }

    /// The patch replaces the whole list, so it carries the version that the list was read at.
    async fn edit_finalizers(
        &self,
        target: &ObjectRef,
        edit: &(dyn Fn(&Meta) -> Option<Vec<Text>> + Sync),
    ) -> Result<Option<Meta>, ApiError> {
        let mut known = cached(&self.caches.read(), target).cloned();
        let mut conflicts = 0;
        loop {
            if known.is_none() {
                let live = self.get::<Namespace>(target.kind, &target.namespace, &target.name).await?;
                known = live.map(|object| object.meta).filter(|meta| is_same(meta, target));
            }
            let Some(meta) = known.take() else { return Ok(None) };
            let Some(finalizers) = edit(&meta) else { return Ok(Some(meta)) };
            let metadata = json!({"resourceVersion": meta.resource_version.to_string(), "finalizers": finalizers});
            match self.patch(target, json!({"metadata": metadata})).await {
                Err(error) if error.is_conflict() && conflicts < CONFLICTS => conflicts += 1,
                result => return result,
            }
        }
    }

    async fn write_status(&self, target: &ObjectRef, patch: Patch<Value>) -> Result<(), ApiError> {
        match self.api(target).patch_status(&target.name, &patch).await {
            Ok(written) => self.caches.caught_up(target.kind, written.version()).await,
            Err(error) if error.is_not_found() => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    async fn await_in_cache(&self, kind: Kind, written: &RawObject) -> Result<Meta, ApiError> {
        // A Namespace is nothing but metadata, so any object reads as one.
        let meta = written.decode::<Namespace>()?.meta;
        self.caches.caught_up(kind, meta.resource_version).await;
        Ok(meta)
    }

    fn api(&self, object: &ObjectRef) -> RawApi {
        RawApi::new(&self.client, object.kind, &object.namespace)
    }
}

fn is_same(meta: &Meta, object: &ObjectRef) -> bool {
    object.uid.is_empty() || *meta.uid == object.uid
}

fn cached<'a>(cluster: &'a Cluster, object: &ObjectRef) -> Option<&'a Meta> {
    cluster.meta(object.kind, &object.namespace, &object.name).filter(|meta| is_same(meta, object))
}
