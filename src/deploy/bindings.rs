//! The writes to the TargetGroupBindings that stacks generate.

use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use lbc_core::annotations::own;
use lbc_core::binding::{FINALIZER, checkpoint};
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::plan::ObservedBinding;
use serde_json::{Value, json};

use crate::runtime::{ApiError, Objects};

fn binding_ref(namespace: &str, name: &str) -> ObjectRef {
    ObjectRef { kind: Kind::TargetGroupBinding, namespace: namespace.into(), name: name.into(), uid: String::new() }
}

pub(super) async fn create(objects: &Objects, binding: &ObservedBinding) -> Result<(), ApiError> {
    objects.create(Kind::TargetGroupBinding, &binding.namespace, &binding_manifest(binding)).await.map(drop)
}

/// Of a binding that is to be created.
pub fn binding_manifest(binding: &ObservedBinding) -> Value {
    let ObservedBinding { namespace, name, labels, annotations, spec, .. } = binding;
    let (api_version, kind, _) = Kind::TargetGroupBinding.api();
    let metadata = json!({"namespace": namespace, "name": name, "labels": labels, "annotations": annotations, "finalizers": [FINALIZER]});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

pub(super) async fn delete(objects: &Objects, namespace: &str, name: &str, keep_targets: bool) -> Result<(), ApiError> {
    let binding = &binding_ref(namespace, name);
    if keep_targets {
        objects.patch(binding, json!({"metadata": {"annotations": {own::RETAIN.name(): "true"}}})).await?;
    }
    objects.delete(binding).await
}

/// The binding's own pass may write its checkpoint or its status in between.
pub(super) async fn update(objects: &Objects, binding: &ObservedBinding) -> Result<(), ApiError> {
    let retries = ConstantBuilder::new().with_delay(Duration::from_millis(20)).with_max_times(8);
    (|| replace(objects, binding)).retry(retries).when(ApiError::is_conflict).await
}

async fn replace(objects: &Objects, binding: &ObservedBinding) -> Result<(), ApiError> {
    let ObservedBinding { namespace, name, labels, annotations, spec, .. } = binding;
    let Some(Value::Object(mut manifest)) = objects.get(Kind::TargetGroupBinding, namespace, name).await? else {
        return create(objects, binding).await;
    };
    if let Some(Value::Object(metadata)) = manifest.get_mut("metadata") {
        let mut annotations = annotations.clone();
        for key in checkpoint::KEYS {
            let value = metadata.get("annotations").and_then(|live| live.get(key)?.as_str());
            annotations.extend(value.map(|value| (key.to_owned(), value.to_owned())));
        }
        metadata.extend([("labels".to_owned(), json!(labels)), ("annotations".to_owned(), json!(annotations))]);
    }
    manifest.insert("spec".into(), json!(spec));
    objects.replace(&binding_ref(namespace, name), &manifest).await.map(drop)
}
