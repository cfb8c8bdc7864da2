//! Lays manifests over a snapshot of the cluster, as applying them would.

use std::collections::BTreeSet;
use std::sync::Arc;

use lbc_core::cluster::{Change, Cluster};
use lbc_core::diagnostic::{Diagnostic, Kind, ObjectRef};
use lbc_core::settings::Settings;
use lbc_core::text::LAST_APPLIED;
use serde_json::Value;

use crate::cli::connect::{CommandSession, each, list, text};
use crate::cli::manifests::{Input, Manifest, shape_fault};
use crate::cli::offline::{self, AssumedServices, claim_service};
use crate::cli::rollouts::{self, Rollouts};
use crate::{runtime, webhook};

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
    /// What a watch would report of them.
    pub changes: Vec<Change>,
    /// Those in which the files have a Secret.
    pub secret_namespaces: BTreeSet<String>,
    /// What the API server or a webhook would refuse.
    pub faults: Vec<Diagnostic>,
    /// What speaks against the values of the configurations among them.
    pub doubts: Vec<Diagnostic>,
}

impl Overlay {
    pub async fn apply(input: &Input, session: &mut CommandSession, cluster: &mut Cluster) -> Result<Self, String> {
        let mut overlay = Self::default();
        let manifests = overlay.read(input, &session.namespace);
        let webhooks = if manifests.is_empty() { Webhooks(None) } else { Webhooks::read(session).await };
        let rollouts = Rollouts::of(input, &session.namespace);
        let mut admitted = Vec::new();
        for (object, source, mut manifest) in manifests {
            let watched = session.settings.watch_namespace.as_ref();
            if object.kind.is_namespaced() && watched.is_some_and(|watched| *watched != object.namespace) {
                continue;
            }
            let live = runtime::get::<Value>(&session.kube, object.kind, &object.namespace, &object.name).await;
            let live = live.map_err(|error| format!("cannot read {object}: {error}"))?.unwrap_or_default();
            inherit(&mut manifest, &live, object.kind);
            rollouts::keep_live_actions(&mut manifest, &live);
            rollouts.add_actions(&object, source, &mut manifest);
            if live.is_null() && webhooks.include("/mutate-v1-service") {
                claim_service(&mut manifest, &session.settings);
            }
            admitted.extend(overlay.insert(&object, manifest.clone(), cluster).map(|stored| (stored, manifest, live)));
        }
        for (object, manifest, live) in admitted {
            if webhook::validating_path(object.kind).is_some_and(|path| webhooks.include(path)) {
                overlay.faults.extend(webhook::refusals_of_change(&object, manifest, live, cluster, &session.settings));
            }
        }
        for manifest in &input.manifests {
            let Some(secret) = manifest.secret() else { continue };
            let object = manifest.object(Kind::Secret, &session.namespace);
            let secret = secret.ok_or_else(|| format!("{object}: its data must be text in base64"))?;
            overlay.secret_namespaces.insert(object.namespace.clone());
            session.given_secrets.insert((object.namespace, object.name), Arc::new(secret));
        }
        Ok(overlay)
    }

    /// Makes a cluster of the manifests, and of stand-ins for what they refer to.
    pub fn offline(inputs: &[&Input], namespace: &str, settings: &Settings) -> (Self, Cluster) {
        let (mut overlay, mut cluster) = (Self::default(), Cluster::default());
        let has_namespaces =
            inputs.iter().flat_map(|input| &input.manifests).any(|one| one.kind() == Some(Kind::Namespace));
        let mut admitted = Vec::new();
        for input in inputs {
            let rollouts = Rollouts::of(input, namespace);
            for (object, source, mut manifest) in overlay.read(input, namespace) {
                offline::assume_defaults(&mut manifest, has_namespaces, settings);
                rollouts.add_actions(&object, source, &mut manifest);
                admitted
                    .extend(overlay.insert(&object, manifest.clone(), &mut cluster).map(|stored| (stored, manifest)));
            }
        }
        overlay.objects.iter().for_each(|object| offline::assume_class(object, &mut cluster, settings));
        AssumedServices::default().add_for(&overlay.objects, &mut cluster);
        overlay
            .faults
            .extend(admitted.into_iter().flat_map(|(object, manifest)| webhook::refusals(&object, manifest, &cluster)));
        (overlay, cluster)
    }

    /// Whether the object is in the files, whatever its uid.
    pub fn has(&self, object: &ObjectRef) -> bool {
        let first = self.objects.range(ObjectRef { uid: String::new(), ..object.clone() }..).next();
        first.is_some_and(|first| is_same(first, object))
    }

    /// The manifests of the kinds that the controller reads. `namespace` is that of those that name none.
    fn read<'a>(&mut self, input: &'a Input, namespace: &str) -> Vec<(ObjectRef, &'a Manifest, Value)> {
        let mut manifests = Vec::new();
        for (manifest, kind) in input.manifests.iter().filter_map(|manifest| Some((manifest, manifest.kind()?))) {
            let object = manifest.object(kind, namespace);
            self.doubts.extend(manifest.doubts(&object));
            match manifest.to_value(&object) {
                (Some(value), faults) if faults.is_empty() => manifests.push((object, manifest, value)),
                (_, faults) => {
                    self.faults.extend(faults);
                    self.objects.insert(object);
                }
            }
        }
        manifests
    }

    /// Returns the object as it is stored, if it can be.
    fn insert(&mut self, object: &ObjectRef, manifest: Value, cluster: &mut Cluster) -> Option<ObjectRef> {
        let decoded =
            Cluster::as_stored(object.kind, manifest).map_err(|error| self.faults.push(shape_fault(object, error)));
        let stored = decoded.ok().map(|decoded| {
            let stored = decoded.meta().object_ref(object.kind);
            self.changes.extend(cluster.put(decoded));
            cluster.unreadable.retain(|other, _| !is_same(other, object));
            stored
        });
        self.objects.insert(stored.clone().unwrap_or_else(|| object.clone()));
        stored
    }
}

fn is_same(one: &ObjectRef, other: &ObjectRef) -> bool {
    (one.kind, &one.namespace, &one.name) == (other.kind, &other.namespace, &other.name)
}

/// The paths and URLs of the registered webhooks. If they cannot be read, ours are taken to be there, as by default.
struct Webhooks(Option<Vec<String>>);

impl Webhooks {
    async fn read(session: &CommandSession) -> Self {
        let mut places = Vec::new();
        for sort in ["mutating", "validating"] {
            let path = format!("/apis/admissionregistration.k8s.io/v1/{sort}webhookconfigurations");
            let Ok(configurations) = list(&session.kube, &path, "").await else { return Self(None) };
            let clients =
                configurations.iter().flat_map(|one| each(&one["webhooks"])).map(|hook| &hook["clientConfig"]);
            places.extend(clients.flat_map(|to| [&to["url"], &to["service"]["path"]]).map(|at| text(at).to_owned()));
        }
        Self(Some(places))
    }

    fn include(&self, end: &str) -> bool {
        self.0.as_ref().is_none_or(|places| places.iter().any(|place| place.ends_with(end)))
    }
}

/// Adds to a manifest what would stay of the live object, which is null if there is none.
pub(super) fn inherit(manifest: &mut Value, live: &Value, kind: Kind) {
    for field in CLUSTERS_OWN {
        manifest["metadata"][field] = live["metadata"][field].clone();
    }
    manifest["status"] = live["status"].clone();
    // kubectl removes only what it applied before. Without its record, the manifest is taken to be all there is.
    let applied = serde_json::from_str::<Value>(text(&live["metadata"]["annotations"][LAST_APPLIED])).ok();
    if let Some(applied) = &applied {
        for part in ["annotations", "labels"] {
            let others = live["metadata"][part].as_object().into_iter().flatten();
            for (key, value) in others.filter(|(key, _)| applied["metadata"][part].get(key).is_none()) {
                fill(&mut manifest["metadata"][part], key, value);
            }
        }
    }
    let (spec, live) = (&mut manifest["spec"], &live["spec"]);
    // The API server gives a new Ingress the default class, which stays when that is no longer the default.
    let class = &live["ingressClassName"];
    if class.is_string() && applied.is_none_or(|applied| applied["spec"]["ingressClassName"].is_null()) {
        fill(spec, "ingressClassName", class);
    }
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
