//! The objects to migrate, from files or from the cluster, sorted by the nginx that serves them.

mod classes;
mod entrance;
mod front;
mod installation;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use lbc_core::cluster::{Cluster, Ingress};
use lbc_core::diagnostic::Kind;
use serde_json::Value;

use crate::cli::connect::{list, text};
use crate::cli::manifests::{self, Manifest};
pub use classes::{Class, classes};
pub use entrance::Entrance;
use installation::Workload;

const WORKLOADS: [&str; 2] = ["Deployment", "DaemonSet"];

#[derive(Default)]
pub struct Objects {
    pub ingresses: Vec<Ingress>,
    /// By kind, namespace and name.
    others: BTreeMap<(String, String, String), Value>,
    /// They are all that the cluster has, so what is missing here does not exist.
    pub is_whole_cluster: bool,
}

impl Objects {
    pub fn all<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.others.iter().filter(move |((known, ..), _)| known == kind).map(|(_, object)| object)
    }

    pub fn get(&self, kind: &str, namespace: &str, name: &str) -> Option<&Value> {
        self.others.get(&(kind.into(), namespace.into(), name.into()))
    }

    fn add(&mut self, object: Value) -> Result<(), String> {
        let (kind, namespace, name) = identity(&object);
        if kind == "Ingress" {
            let mut alone = Cluster::default();
            alone.insert(object).map_err(|error| format!("Ingress {namespace}/{name}: {error}"))?;
            self.ingresses.extend(alone.ingresses.iter().map(|ingress| Ingress::clone(ingress)));
        } else {
            self.others.insert((kind, namespace, name), object);
        }
        Ok(())
    }

    pub fn from_files(paths: &[PathBuf], namespace: &str) -> Result<Self, String> {
        Self::from_input(&manifests::read(paths), namespace)
    }

    /// Fails unless all can be read, since the file that cannot may be the one that protects a host.
    pub fn from_input(input: &manifests::Input, namespace: &str) -> Result<Self, String> {
        let mut errors: Vec<String> = input.unreadable.iter().map(ToString::to_string).collect();
        let mut objects = Self::default();
        let mut seen = BTreeMap::new();
        let named_by = |manifest: &Manifest| Some(Workload::of(&manifest.as_written())?.config_map()?.1);
        let config_maps: BTreeSet<_> = input.manifests.iter().filter_map(named_by).collect();
        for manifest in &input.manifests {
            let added = needed(manifest, namespace, &config_maps).and_then(|object| {
                let Some(object) = object else { return Ok(()) };
                let (kind, namespace, name) = identity(&object);
                match seen.insert(identity(&object), object.clone()) {
                    None => objects.add(object),
                    Some(earlier) if earlier == object => Ok(()),
                    Some(_) => Err(format!(
                        "{kind} {namespace}/{name} is defined twice, and differently; give only the version that is deployed"
                    )),
                }
            });
            errors.extend(added.err().map(|cause| format!("{}: {cause}", manifest.file.name)));
        }
        if errors.is_empty() { Ok(objects) } else { Err(errors.join("\n")) }
    }

    pub async fn from_cluster(kube: &kube::Client) -> Result<Self, String> {
        let mut objects = Self { is_whole_cluster: true, ..Self::default() };
        for kind in [Kind::Ingress, Kind::IngressClass, Kind::IngressClassParams, Kind::Service] {
            let (version, name, plural) = kind.api();
            let root = if version == "v1" { "api" } else { "apis" };
            objects.add_listed(kube, version, name, &format!("/{root}/{version}/{plural}")).await?;
        }
        for kind in WORKLOADS {
            objects.add_listed(kube, "apps/v1", kind, &format!("/apis/apps/v1/{}s", kind.to_lowercase())).await?;
        }
        let of_workloads = Workload::all(&objects).into_iter().filter_map(|workload| Some(workload.config_map()?.0));
        let services = objects.all("Service").filter(|service| installation::is_named_for_nginx(service));
        let namespaces: BTreeSet<String> = of_workloads.chain(services.map(|service| identity(service).1)).collect();
        for namespace in
            namespaces.iter().filter(|name| name.chars().all(|one| one.is_ascii_alphanumeric() || one == '-'))
        {
            objects.add_listed(kube, "v1", "ConfigMap", &format!("/api/v1/namespaces/{namespace}/configmaps")).await?;
        }
        Ok(objects)
    }

    async fn add_listed(&mut self, kube: &kube::Client, version: &str, kind: &str, path: &str) -> Result<(), String> {
        let items = match list(kube, path, "").await {
            // The controller's CRDs need not be installed yet.
            Err(error) if error.is_not_found() => Vec::new(),
            listed => listed.map_err(|error| format!("cannot list the cluster's {kind} objects: {error}"))?,
        };
        items.into_iter().try_for_each(|mut item| {
            (item["apiVersion"], item["kind"]) = (version.into(), kind.into());
            self.add(item)
        })
    }
}

/// The kind, the namespace and the name.
pub fn identity(object: &Value) -> (String, String, String) {
    [&object["kind"], &object["metadata"]["namespace"], &object["metadata"]["name"]]
        .map(|part| text(part).into())
        .into()
}

/// The object, if it has a bearing on the migration. `config_maps` has the names that nginx's flags refer to.
fn needed(manifest: &Manifest, namespace: &str, config_maps: &BTreeSet<String>) -> Result<Option<Value>, String> {
    if let Some(kind @ (Kind::Ingress | Kind::IngressClass | Kind::IngressClassParams | Kind::Service)) =
        manifest.kind()
    {
        let object = manifest.object(kind, namespace);
        let (value, faults) = manifest.to_value(&object);
        let faults = || Vec::from_iter(faults.iter().map(ToString::to_string)).join("; ");
        return value.map(Some).ok_or_else(|| format!("{object}: {}", faults()));
    }
    let mut object = manifest.as_written();
    let is_needed = match text(&object["kind"]) {
        "ConfigMap" => config_maps.contains(&identity(&object).2) || installation::looks_like_nginxs(&object),
        kind => WORKLOADS.contains(&kind) && Workload::of(&object).is_some(),
    };
    if !is_needed || !object["metadata"].is_object() {
        return Ok(None);
    }
    if text(&object["metadata"]["namespace"]).is_empty() {
        object["metadata"]["namespace"] = namespace.into();
    }
    Ok(Some(object))
}
