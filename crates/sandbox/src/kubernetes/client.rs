//! A blocking client for objects of any kind, as JSON.
//!
//! Objects are named `kind/name`, or `kind/namespace/name` outside `default`. A kind may be singular or plural,
//! and may carry its group: `targetgroupbinding.eks.amazonaws.com`.

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use http::header::CONTENT_TYPE;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use serde_json::{Value, json};

use crate::{block_on, lock};

pub struct Kube {
    pub(super) client: Client,
    resources: Mutex<Vec<Resource>>,
}

#[derive(Clone)]
struct Resource {
    api_version: String,
    kind: String,
    plural: String,
    namespaced: bool,
}

impl Resource {
    fn is_called(&self, name: &str) -> bool {
        let (kind, group) = name.split_once('.').map_or((name, None), |(kind, group)| (kind, Some(group)));
        (self.kind.eq_ignore_ascii_case(kind) || self.plural == kind)
            && group.is_none_or(|group| self.api_version.split('/').next() == Some(group))
    }

    fn collection(&self, namespace: Option<&str>) -> String {
        let root = if self.api_version == "v1" { "api" } else { "apis" };
        match namespace.filter(|_| self.namespaced) {
            Some(namespace) => format!("/{root}/{}/namespaces/{namespace}/{}", self.api_version, self.plural),
            None => format!("/{root}/{}/{}", self.api_version, self.plural),
        }
    }
}

/// The objects in a YAML text of any number of documents.
pub fn parse_manifests(yaml: &str) -> Result<Vec<Value>> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(yaml)?;
    Ok(documents.into_iter().filter(|document| !document.is_null()).collect())
}

/// Kind, namespace and name.
pub(super) fn split(object: &str) -> Result<(&str, &str, &str)> {
    match object.split('/').collect::<Vec<_>>()[..] {
        [kind, name] => Ok((kind, "default", name)),
        [kind, namespace, name] => Ok((kind, namespace, name)),
        _ => bail!("{object:?} is neither kind/name nor kind/namespace/name"),
    }
}

pub(super) fn items(mut list: Value) -> Vec<Value> {
    list["items"].as_array_mut().map(std::mem::take).unwrap_or_default()
}

fn is_not_found(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(kube::Error::Api(status)) if status.code == 404)
}

impl Kube {
    pub fn connect(kubeconfig: &Path) -> Result<Self> {
        let file = Kubeconfig::read_from(kubeconfig)?;
        let mut config = block_on(Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()))?;
        config.proxy_url = None;
        Self::with_config(config)
    }

    pub fn with_config(mut config: Config) -> Result<Self> {
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        config.disable_compression = true;
        Ok(Self { client: block_on(async { Client::try_from(config) })?, resources: Mutex::default() })
    }

    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// Applies every document on the server side, and creates the namespaces that they name.
    pub fn apply(&self, yaml: &str) -> Result<()> {
        parse_manifests(yaml)?.iter().try_for_each(|object| self.apply_object(object).map(drop))
    }

    pub fn apply_object(&self, object: &Value) -> Result<Value> {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str);
        let required = |pointer| text(pointer).with_context(|| format!("a manifest has no {pointer}: {object}"));
        let (version, kind, name) = (required("/apiVersion")?, required("/kind")?, required("/metadata/name")?);
        let resource = self.resource(kind, |resource| resource.api_version == version && resource.kind == kind)?;
        let namespace = text("/metadata/namespace").unwrap_or("default");
        let path = format!("{}/{name}?fieldManager=sandbox&force=true", resource.collection(Some(namespace)));
        let apply = || self.send("PATCH", &path, Some(("application/apply-patch+yaml", object)));
        match apply() {
            Err(error) if is_not_found(&error) && resource.namespaced => {
                self.apply_object(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}))?;
                apply()
            }
            outcome => outcome,
        }
        .with_context(|| format!("cannot apply {kind} {name}"))
    }

    pub fn find(&self, object: &str) -> Result<Option<Value>> {
        match self.send("GET", &self.path(object)?, None) {
            Err(error) if is_not_found(&error) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    pub fn get(&self, object: &str) -> Result<Value> {
        self.find(object)?.with_context(|| format!("{object} does not exist"))
    }

    /// The objects of a kind, in all namespaces.
    pub fn list(&self, kind: &str) -> Result<Vec<Value>> {
        let resource = self.resource(kind, |resource| resource.is_called(kind))?;
        self.send("GET", &resource.collection(None), None).map(items)
    }

    /// Applies a JSON merge patch.
    pub fn patch(&self, object: &str, change: &Value) -> Result<Value> {
        self.send("PATCH", &self.path(object)?, Some(("application/merge-patch+json", change)))
    }

    /// Asks for deletion. Finalizers and grace periods may keep the object for a while.
    pub fn delete(&self, object: &str) -> Result<()> {
        self.send("DELETE", &self.path(object)?, None).map(drop)
    }

    pub fn service_account_token(&self, namespace: &str, name: &str) -> Result<String> {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
        let request = json!({"spec": {"expirationSeconds": 30 * 24 * 3600}});
        let reply = self.send("POST", &path, Some(("application/json", &request)))?;
        Ok(reply["status"]["token"].as_str().context("the API server issued no token")?.to_owned())
    }

    pub(super) fn ready(&self) -> Result<()> {
        self.send_text("GET", "/readyz", None).map(drop)
    }

    /// One request to any path of the API. A body comes with its content type.
    pub fn send(&self, method: &str, path: &str, body: Option<(&str, &Value)>) -> Result<Value> {
        Ok(serde_json::from_str(&self.send_text(method, path, body)?)?)
    }

    fn send_text(&self, method: &str, path: &str, body: Option<(&str, &Value)>) -> Result<String> {
        let request = http::Request::builder().method(method).uri(path);
        let request = match body {
            Some((content_type, body)) => request.header(CONTENT_TYPE, content_type).body(serde_json::to_vec(body)?)?,
            None => request.body(Vec::new())?,
        };
        let limit = Duration::from_secs(120);
        let reply = block_on(async { tokio::time::timeout(limit, self.client.request_text(request)).await });
        Ok(reply.with_context(|| format!("no answer to {method} {path}"))??)
    }

    fn path(&self, object: &str) -> Result<String> {
        let (kind, namespace, name) = split(object)?;
        let resource = self.resource(kind, |resource| resource.is_called(kind))?;
        Ok(format!("{}/{name}", resource.collection(Some(namespace))))
    }

    pub(super) fn kind(&self, name: &str) -> Result<String> {
        Ok(self.resource(name, |resource| resource.is_called(name))?.kind)
    }

    fn resource(&self, name: &str, wanted: impl Fn(&Resource) -> bool) -> Result<Resource> {
        let mut resources = lock(&self.resources);
        if !resources.iter().any(&wanted) {
            *resources = self.discover()?;
        }
        let found = resources.iter().find(|resource| wanted(resource));
        found.cloned().with_context(|| format!("the cluster has no kind {name}"))
    }

    /// All kinds, with the one that a bare name means first.
    fn discover(&self) -> Result<Vec<Resource>> {
        let core = block_on(self.client.list_core_api_versions_aggregated())?;
        let others = block_on(self.client.list_api_groups_aggregated())?;
        let mut resources = Vec::new();
        for group in core.items.into_iter().chain(others.items) {
            let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
            for version in group.versions {
                let api_version = format!("{name}/{}", version.version.unwrap_or_default());
                resources.extend(version.resources.into_iter().filter_map(|resource| {
                    Some(Resource {
                        api_version: api_version.trim_start_matches('/').to_owned(),
                        kind: resource.response_kind?.kind?,
                        plural: resource.resource?,
                        namespaced: resource.scope? == "Namespaced",
                    })
                }));
            }
        }
        // Auto Mode reuses the names of the controller's own kinds.
        resources.sort_by_key(|resource| resource.api_version.starts_with("eks.amazonaws.com/"));
        Ok(resources)
    }
}
