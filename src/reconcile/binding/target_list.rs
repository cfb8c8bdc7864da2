//! The ConfigMap in which a multi-cluster binding lists its own targets. It deregisters no others.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::ConfigMap;
use lbc_core::binding::TargetId;
use lbc_core::diagnostic::{Kind, ObjectRef};
use serde_json::{Value, json};

use super::context::Pass;
use super::effects::ObjectWrite;
use super::failure::BindingFailure;
use crate::runtime::{self, ApiError};

pub struct TargetList {
    object: ObjectRef,
    /// `None` while there is no ConfigMap.
    listed: Option<BTreeSet<String>>,
}

impl TargetList {
    /// `None` for a binding that has its target group to itself.
    pub async fn read(pass: &Pass<'_>) -> Result<Option<Self>, BindingFailure> {
        let binding = &pass.binding;
        if !binding.spec.multi_cluster_target_group {
            return Ok(None);
        }
        let object = ObjectRef {
            kind: Kind::ConfigMap,
            namespace: binding.object.namespace.clone(),
            name: format!("aws-lbc-targets-{}", binding.meta.name),
            uid: String::new(),
        };
        let listed = pass.context.effects.read_target_list(&object).await.map_err(BindingFailure::TargetList)?;
        Ok(Some(Self { object, listed }))
    }

    pub fn exists(&self) -> bool {
        self.listed.is_some()
    }

    pub fn lists(&self, target: &TargetId) -> bool {
        self.listed.as_ref().is_some_and(|listed| listed.contains(&target.to_string()))
    }

    pub async fn write(
        &mut self,
        pass: &Pass<'_>,
        targets: impl Iterator<Item = &TargetId>,
    ) -> Result<(), BindingFailure> {
        let wanted: BTreeSet<_> = targets.map(ToString::to_string).collect();
        if self.listed.as_ref() == Some(&wanted) {
            return Ok(());
        }
        let write = ObjectWrite::StoreTargetList { targets: &wanted, exists: self.exists() };
        pass.context.effects.write_object(&self.object, write).await.map_err(BindingFailure::TargetList)?;
        self.listed = Some(wanted);
        Ok(())
    }

    pub async fn delete(self, pass: &Pass<'_>) -> Result<(), BindingFailure> {
        let deleted = pass.context.effects.write_object(&self.object, ObjectWrite::DeleteTargetList).await;
        deleted.map_err(BindingFailure::TargetList)
    }
}

/// `None` if there is no such ConfigMap.
pub async fn read(kube: &kube::Client, list: &ObjectRef) -> Result<Option<BTreeSet<String>>, ApiError> {
    let Some(map) = runtime::get::<ConfigMap>(kube, Kind::ConfigMap, &list.namespace, &list.name).await? else {
        return Ok(None);
    };
    let text = map.data.and_then(|mut data| data.remove("targets")).unwrap_or_default();
    Ok(Some(text.split(',').filter(|entry| !entry.is_empty()).map(Into::into).collect()))
}

pub fn manifest(list: &ObjectRef, targets: &BTreeSet<String>) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"namespace": list.namespace, "name": list.name},
        "data": {"targets": Vec::from_iter(targets.iter().map(String::as_str)).join(",")},
    })
}
