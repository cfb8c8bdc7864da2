//! The ConfigMap in which a multi-cluster binding lists its own targets. It deregisters no others.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::ConfigMap;
use lbc_core::binding::{Binding, TargetId};
use lbc_core::diagnostic::{Kind, ObjectRef};
use serde_json::json;

use super::report::Failure;
use crate::runtime::Objects;

pub(super) struct Ledger {
    objects: Objects,
    object: ObjectRef,
    /// `None` while there is no ConfigMap.
    listed: Option<BTreeSet<String>>,
}

pub fn name(binding: &Binding) -> String {
    format!("aws-lbc-targets-{}", binding.meta.name)
}

pub fn targets_in(map: ConfigMap) -> BTreeSet<String> {
    let text = map.data.and_then(|mut data| data.remove("targets")).unwrap_or_default();
    text.split(',').filter(|entry| !entry.is_empty()).map(Into::into).collect()
}

impl Ledger {
    /// `None` for a binding that has its target group to itself.
    pub async fn read(objects: &Objects, binding: &Binding) -> Result<Option<Self>, Failure> {
        if !binding.spec.multi_cluster_target_group {
            return Ok(None);
        }
        let namespace = binding.object.namespace.clone();
        let name = name(binding);
        let stored = objects.get::<ConfigMap>(Kind::ConfigMap, &namespace, &name).await.map_err(Failure::Ledger)?;
        let listed = stored.map(targets_in);
        let object = ObjectRef { kind: Kind::ConfigMap, namespace, name, uid: String::new() };
        Ok(Some(Self { objects: objects.clone(), object, listed }))
    }

    pub fn exists(&self) -> bool {
        self.listed.is_some()
    }

    pub fn lists(&self, target: &TargetId) -> bool {
        self.listed.as_ref().is_some_and(|listed| listed.contains(&target.to_string()))
    }

    pub async fn write(&mut self, targets: impl Iterator<Item = &TargetId>) -> Result<(), Failure> {
        let wanted: BTreeSet<_> = targets.map(ToString::to_string).collect();
        if self.listed.as_ref() == Some(&wanted) {
            return Ok(());
        }
        let ObjectRef { namespace, name, .. } = &self.object;
        let manifest = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"namespace": namespace, "name": name},
            "data": {"targets": Vec::from_iter(wanted.iter().map(String::as_str)).join(",")},
        });
        let written = match self.listed {
            Some(_) => self.objects.replace(&self.object, &manifest).await,
            None => self.objects.create(Kind::ConfigMap, namespace, &manifest).await,
        };
        written.map_err(Failure::Ledger)?;
        self.listed = Some(wanted);
        Ok(())
    }

    pub async fn delete(self) -> Result<(), Failure> {
        self.objects.delete(&self.object).await.map_err(Failure::Ledger)
    }
}
