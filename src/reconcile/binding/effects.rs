//! All that a binding's pass does to the world, and the reads that would show it.

use std::collections::BTreeSet;
use std::time::Instant;

use futures::FutureExt;
use futures::future::BoxFuture;
use lbc_aws::{Aws, Error, InboundRule, Permission, Target};
use lbc_core::binding::{Binding, FINALIZER, Health, TargetId, some_of};
use lbc_core::diagnostic::{Kind, ObjectRef};
use serde_json::Value;

use super::target_group::find_group;
use super::target_list;
use crate::runtime::{ApiError, Objects};

pub enum AwsWrite<'a> {
    Register { target_group: &'a str, targets: &'a [Target] },
    Deregister { target_group: &'a str, targets: &'a [Target] },
    Authorize { security_group: &'a str, rules: &'a [InboundRule] },
    Revoke { security_group: &'a str, permissions: &'a [Permission] },
}

pub enum ObjectWrite<'a> {
    RemoveFinalizer,
    Patch(Value),
    PatchStatus(Value),
    SetPodCondition(Value),
    /// With the whole manifest.
    Create(Value),
    StoreTargetList {
        targets: &'a BTreeSet<String>,
        exists: bool,
    },
    DeleteTargetList,
}

pub trait BindingEffects: Send + Sync {
    fn now(&self) -> Instant;

    fn write_aws<'a>(&'a self, account: &'a Aws, write: AwsWrite<'a>) -> BoxFuture<'a, Result<(), Error>>;

    fn write_object<'a>(&'a self, object: &'a ObjectRef, write: ObjectWrite<'a>)
    -> BoxFuture<'a, Result<(), ApiError>>;

    /// Returns whether the binding has the finalizer now.
    fn add_finalizer<'a>(&'a self, binding: &'a ObjectRef) -> BoxFuture<'a, Result<bool, ApiError>>;

    fn read_health<'a>(&'a self, account: &'a Aws, target_group: &'a str) -> BoxFuture<'a, Result<Health, Error>>;

    /// `None` if there is no such ConfigMap.
    fn read_target_list<'a>(&'a self, list: &'a ObjectRef)
    -> BoxFuture<'a, Result<Option<BTreeSet<String>>, ApiError>>;

    /// Whether a load balancer uses the binding's target group.
    fn is_in_use<'a>(&'a self, aws: &'a Aws, binding: &'a Binding) -> BoxFuture<'a, Result<bool, Error>>;
}

/// The controller's effects.
pub struct LiveBindingEffects {
    pub objects: Objects,
    pub kube: kube::Client,
}

impl BindingEffects for LiveBindingEffects {
    fn now(&self) -> Instant {
        Instant::now()
    }

    fn write_aws<'a>(&'a self, account: &'a Aws, write: AwsWrite<'a>) -> BoxFuture<'a, Result<(), Error>> {
        write_aws(account, write).boxed()
    }

    fn write_object<'a>(
        &'a self,
        object: &'a ObjectRef,
        write: ObjectWrite<'a>,
    ) -> BoxFuture<'a, Result<(), ApiError>> {
        write_object(&self.objects, object, write).boxed()
    }

    fn add_finalizer<'a>(&'a self, binding: &'a ObjectRef) -> BoxFuture<'a, Result<bool, ApiError>> {
        self.objects.add_finalizer(binding, FINALIZER).boxed()
    }

    fn read_health<'a>(&'a self, account: &'a Aws, target_group: &'a str) -> BoxFuture<'a, Result<Health, Error>> {
        async move { account.target_health(target_group).await.map(Health::new) }.boxed()
    }

    fn read_target_list<'a>(
        &'a self,
        list: &'a ObjectRef,
    ) -> BoxFuture<'a, Result<Option<BTreeSet<String>>, ApiError>> {
        target_list::read(&self.kube, list).boxed()
    }

    fn is_in_use<'a>(&'a self, aws: &'a Aws, binding: &'a Binding) -> BoxFuture<'a, Result<bool, Error>> {
        is_in_use(aws, binding).boxed()
    }
}

pub async fn is_in_use(aws: &Aws, binding: &Binding) -> Result<bool, Error> {
    let group = find_group(aws, &binding.spec).await?;
    Ok(group.is_some_and(|group| !group.balancer_arns.is_empty()))
}

async fn write_aws(account: &Aws, write: AwsWrite<'_>) -> Result<(), Error> {
    match write {
        AwsWrite::Register { target_group: group, targets } => {
            account.register_targets(group, targets).await?;
            tracing::info!(group, targets = some_of(targets.iter().map(TargetId::from)), "registered");
        }
        AwsWrite::Deregister { target_group: group, targets } => {
            account.deregister_targets(group, targets).await?;
            tracing::info!(group, targets = some_of(targets.iter().map(TargetId::from)), "deregistered");
        }
        AwsWrite::Authorize { security_group: group, rules } => {
            account.authorize(group, rules).await?;
            let permissions = rules.iter().map(|rule| &rule.permission);
            tracing::info!(group, rules = some_of(permissions), "authorized traffic to targets");
        }
        AwsWrite::Revoke { security_group: group, permissions } => {
            account.revoke(group, permissions).await?;
            tracing::info!(group, rules = some_of(permissions), "revoked traffic to targets");
        }
    }
    Ok(())
}

async fn write_object(objects: &Objects, object: &ObjectRef, write: ObjectWrite<'_>) -> Result<(), ApiError> {
    match write {
        ObjectWrite::RemoveFinalizer => objects.remove_finalizer(object, FINALIZER).await,
        ObjectWrite::Patch(patch) => objects.patch(object, patch).await.map(drop),
        ObjectWrite::PatchStatus(status) => objects.patch_status(object, status).await,
        ObjectWrite::SetPodCondition(condition) => {
            objects.patch_conditions(object, Value::Array(vec![condition])).await
        }
        ObjectWrite::Create(manifest) => objects.create(object.kind, &object.namespace, &manifest).await.map(drop),
        ObjectWrite::StoreTargetList { targets, exists } => {
            let manifest = target_list::manifest(object, targets);
            if exists {
                objects.replace(object, &manifest).await.map(drop)
            } else {
                objects.create(Kind::ConfigMap, &object.namespace, &manifest).await.map(drop)
            }
        }
        ObjectWrite::DeleteTargetList => objects.delete(object).await,
    }
}
