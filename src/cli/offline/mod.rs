//! What `lint` and `plan --offline` take for granted about a cluster and an account of which they know only files.

mod backends;

use std::sync::Arc;

use lbc_core::assemble::offline::Offline;
use lbc_core::cluster::{Cluster, Ingress};
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::facts::{Facts, Live};
use lbc_core::frontend;
use lbc_core::frontend::{gateway, ingress};
use lbc_core::model::{Membership, Stack};
use lbc_core::settings::Settings;
use serde_json::{Value, json};

pub use backends::AssumedServices;

/// The class given to an Ingress that has ALB annotations and names none.
pub const ASSUMED_CLASS: &str = "(default)";

/// Prepares a manifest for the cluster. Without Namespaces in the input, a class admits all of them.
pub fn assume_defaults(manifest: &mut Value, has_namespaces: bool, settings: &Settings) {
    if manifest["metadata"]["uid"].is_null() {
        claim_service(manifest, settings);
    }
    // Without uids, an object has the same identity in every diagnostic.
    manifest["metadata"]["uid"] = Value::Null;
    if let Some(selector) = manifest.pointer_mut("/spec/namespaceSelector").filter(|_| !has_namespaces) {
        *selector = Value::Null;
    }
}

/// Does to a new Service what the webhook does.
pub fn claim_service(manifest: &mut Value, settings: &Settings) {
    let spec = &manifest["spec"];
    if manifest["kind"] == "Service" && spec["type"] == "LoadBalancer" && spec["loadBalancerClass"].is_null() {
        manifest["spec"]["loadBalancerClass"] = settings.load_balancer_class.as_str().into();
    }
}

/// Classes and their parameters are usually installed apart, so those that the input lacks are made up for an object
/// that looks meant for this controller.
pub fn assume_class(object: &ObjectRef, cluster: &mut Cluster, settings: &Settings) {
    let namespace = &object.namespace;
    let name = &object.name;
    let made_up = match object.kind {
        Kind::Ingress => {
            cluster.ingresses.get(namespace, name).cloned().and_then(|one| ingress_class(&one, cluster, settings))
        }
        Kind::Gateway => cluster.gateways.get(namespace, name).and_then(|one| gateway::assumed_class(one, cluster)),
        _ => None,
    };
    // What cannot be made up stays missing.
    made_up.and_then(|manifest| cluster.insert(manifest).ok());
}

/// The manifest of the parameters that an Ingress's class lacks. An Ingress without a class is given one.
fn ingress_class(ingress: &Ingress, cluster: &mut Cluster, settings: &Settings) -> Option<Value> {
    let classes = &cluster.ingress_classes;
    let default = || classes.iter().find(|class| class.is_default()).map(|class| class.meta.name.clone());
    let name = ingress.spec.ingress_class_name.clone().or_else(default);
    match name.as_ref().and_then(|name| classes.named(name)) {
        Some(class) => class.spec.parameters.as_ref().and_then(|params| {
            let version = format!("{}/v1", params.api_group.as_ref()?);
            let manifest = json!({"apiVersion": version, "kind": params.kind, "metadata": {"name": params.name}});
            cluster.meta(Cluster::kind_of(&manifest)?, "", &params.name).is_none().then_some(manifest)
        }),
        None if ingress::looks_meant_for_us(ingress, settings) => {
            give_class(ingress, name.as_deref().unwrap_or(ASSUMED_CLASS), cluster);
            None
        }
        None => None,
    }
}

/// Has an Ingress name a class, which is made up as this controller's if the cluster lacks it.
pub fn give_class(ingress: &Ingress, name: &str, cluster: &mut Cluster) {
    let mut classed = ingress.clone();
    classed.spec.ingress_class_name = Some(name.into());
    cluster.ingresses.insert(Arc::new(classed));
    if cluster.ingress_classes.named(name).is_none() {
        let (version, kind, _) = Kind::IngressClass.api();
        let spec = json!({"controller": ingress::CONTROLLER});
        cluster.insert(json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})).ok();
    }
}

/// Builds each stack as new, in an account that has whatever its manifests refer to.
pub fn build(memberships: Vec<Membership>, cluster: &Cluster, settings: &Settings) -> impl Iterator<Item = Stack> {
    let account = Offline::lenient();
    let mut facts = Facts::new(Offline::VPC_ID, Live::default());
    facts.offline = true;
    memberships.into_iter().map(move |membership| {
        let mut membership = frontend::with_remote_members(membership, cluster, settings);
        // What a paused object does once it is resumed is worth knowing now.
        membership.members.iter_mut().for_each(|member| member.suspended = false);
        facts
            .settle(|question| account.answer(question), |facts| frontend::build(&membership, cluster, settings, facts))
    })
}
