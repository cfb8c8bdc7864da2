//! Lays manifests over a snapshot of the cluster, as applying them would.

use std::collections::BTreeSet;
use std::sync::Arc;

use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Diagnostic, Kind, ObjectRef};
use serde_json::Value;

use crate::cli::connect::{CommandSession, each, list, text};
use crate::cli::manifests::{Input, shape_fault};
use crate::cli::offline::claim_service;
use crate::runtime;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// What only the cluster can say of an object.
const CLUSTERS_OWN: [&str; 5] = ["uid", "generation", "finalizers", "creationTimestamp", "deletionTimestamp"];
/// Fields of a spec that the API server or a webhook fills in, and that stay when a manifest leaves them out.
const FILLED_IN: [&str; 8] = [
    "ipFamilies",
    "healthCheckNodePort",
    "loadBalancerClass",
    "targetGroupARN",
    "targetType",
    "ipAddressType",
    "vpcID",
    "targetGroupProtocol",
];

#[derive(Default)]
pub struct Overlay {
    /// The objects of the files, as diagnostics name them.
    pub objects: BTreeSet<ObjectRef>,
    /// What the API server would refuse.
    pub faults: Vec<Diagnostic>,
}

impl Overlay {
    pub async fn apply(input: &Input, session: &mut CommandSession, cluster: &mut Cluster) -> Result<Self, String> {
        let mut overlay = Self::default();
        let manifests = overlay.read(input, &session.namespace);
        let claims = manifests.iter().any(|(object, _)| object.kind == Kind::Service) && claims_services(session).await;
        for (object, mut manifest) in manifests {
            let watched = session.settings.watch_namespace.as_ref();
            if object.kind.is_namespaced() && watched.is_some_and(|watched| *watched != object.namespace) {
                continue;
            }
            let live = runtime::get::<Value>(&session.kube, object.kind, &object.namespace, &object.name).await;
            let live = live.map_err(|error| format!("cannot read {object}: {error}"))?.unwrap_or_default();
            inherit(&mut manifest, &live, object.kind);
            if claims && live.is_null() {
                claim_service(&mut manifest, &session.settings);
            }
            overlay.insert(&object, manifest, cluster);
        }
        for manifest in &input.manifests {
            let Some(secret) = manifest.secret() else { continue };
            let object = manifest.object(Kind::Secret, &session.namespace);
            let secret = secret.ok_or_else(|| format!("{object}: its data must be text in base64"))?;
            session.given_secrets.insert((object.namespace, object.name), Arc::new(secret));
        }
        Ok(overlay)
    }

    /// The manifests of the kinds that the controller reads. `namespace` is that of those that name none.
    pub fn read(&mut self, input: &Input, namespace: &str) -> Vec<(ObjectRef, Value)> {
        let mut manifests = Vec::new();
        for (manifest, kind) in input.manifests.iter().filter_map(|manifest| Some((manifest, manifest.kind()?))) {
            let object = manifest.object(kind, namespace);
            match manifest.to_value(&object) {
                (Some(value), faults) if faults.is_empty() => manifests.push((object, value)),
                (_, faults) => {
                    self.faults.extend(faults);
                    self.objects.insert(object);
                }
            }
        }
        manifests
    }

    pub fn insert(&mut self, object: &ObjectRef, manifest: Value, cluster: &mut Cluster) {
        let stored = cluster.insert(manifest).map_err(|error| self.faults.push(shape_fault(object, error)));
        if stored.is_ok() {
            let is_replaced = |other: &ObjectRef| {
                other.kind == object.kind && other.namespace == object.namespace && other.name == object.name
            };
            cluster.unreadable.retain(|other, _| !is_replaced(other));
        }
        self.objects.insert(stored.ok().flatten().unwrap_or_else(|| object.clone()));
    }
}

/// Whether the webhook that gives new Services this controller's class is registered, as it is by default.
async fn claims_services(session: &CommandSession) -> bool {
    let path = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";
    let Ok(configurations) = list(&session.kube, path, "").await else { return true };
    let mut clients = configurations.iter().flat_map(|one| each(&one["webhooks"])).map(|hook| &hook["clientConfig"]);
    clients.any(|to| [&to["url"], &to["service"]["path"]].iter().any(|at| text(at).ends_with("/mutate-v1-service")))
}

/// Adds to a manifest what would stay of the live object, which is null if there is none.
pub(super) fn inherit(manifest: &mut Value, live: &Value, kind: Kind) {
    for field in CLUSTERS_OWN {
        manifest["metadata"][field] = live["metadata"][field].clone();
    }
    manifest["status"] = live["status"].clone();
    // kubectl removes only what it applied before. Without its record, the manifest is taken to be all there is.
    if let Ok(applied) = serde_json::from_str::<Value>(text(&live["metadata"]["annotations"][LAST_APPLIED])) {
        for part in ["annotations", "labels"] {
            let others = live["metadata"][part].as_object().into_iter().flatten();
            for (key, value) in others.filter(|(key, _)| applied["metadata"][part].get(key).is_none()) {
                fill(&mut manifest["metadata"][part], key, value);
            }
        }
    }
    let (spec, live) = (&mut manifest["spec"], &live["spec"]);
    let fills = match kind {
        Kind::Service => spec["type"] == live["type"],
        _ => matches!(kind, Kind::TargetGroupBinding | Kind::AutoModeTargetGroupBinding),
    };
    for field in FILLED_IN.into_iter().filter(|_| fills) {
        fill(spec, field, &live[field]);
    }
    if kind == Kind::Service && (spec["type"] == "NodePort" || spec["type"] == "LoadBalancer") {
        for port in spec.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten() {
            let same = each(&live["ports"]).find(|old| text(&old["name"]) == text(&port["name"]));
            fill(port, "nodePort", same.map_or(&Value::Null, |old| &old["nodePort"]));
        }
    }
}

fn fill(map: &mut Value, key: &str, value: &Value) {
    if (map.is_object() || map.is_null()) && map.get(key).is_none_or(Value::is_null) {
        map[key] = value.clone();
    }
}
