//! Ingress and IngressClass, in the shape of their manifests.

use serde::{Deserialize, Serialize};

use super::{Custom, LoadBalancerStatus, Meta, StoredReadiness, Unread};
use crate::text::Text;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "WireIngress")]
pub struct Ingress {
    pub meta: Meta,
    pub spec: IngressSpec,
    pub status: LoadBalancerStatus,
    pub readiness: Option<Box<StoredReadiness>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireIngress {
    metadata: Meta,
    spec: IngressSpec,
    status: LoadBalancerStatus,
}

impl From<WireIngress> for Ingress {
    fn from(WireIngress { metadata: mut meta, spec, status }: WireIngress) -> Self {
        let readiness = StoredReadiness::take_from(&mut meta).map(Box::new);
        Self { meta, spec, status, readiness }
    }
}

impl Ingress {
    pub fn backends(&self) -> impl Iterator<Item = &IngressBackend> {
        let paths = self.spec.rules.iter().flat_map(|rule| &rule.http).flat_map(|http| &http.paths);
        paths.map(|path| &path.backend).chain(&self.spec.default_backend)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IngressSpec {
    pub ingress_class_name: Option<Text>,
    pub default_backend: Option<IngressBackend>,
    pub tls: Box<[IngressTls]>,
    pub rules: Box<[IngressRule]>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IngressTls {
    pub hosts: Box<[Text]>,
    pub secret_name: Option<Text>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct IngressRule {
    /// Empty for a rule that takes every host.
    pub host: Text,
    pub http: Option<IngressPaths>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct IngressPaths {
    pub paths: Box<[IngressPath]>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IngressPath {
    pub path: Text,
    pub path_type: Option<PathType>,
    pub backend: IngressBackend,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum PathType {
    Exact,
    Prefix,
    ImplementationSpecific,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct IngressBackend {
    pub service: Option<ServiceBackend>,
    pub resource: Option<Unread>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct ServiceBackend {
    pub name: Text,
    pub port: ServiceBackendPort,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct ServiceBackendPort {
    pub name: Option<Text>,
    pub number: Option<u16>,
}

pub type IngressClass = Custom<IngressClassSpec>;

impl IngressClass {
    pub fn is_default(&self) -> bool {
        self.meta.annotations.get("ingressclass.kubernetes.io/is-default-class") == Some("true")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct IngressClassSpec {
    pub controller: Text,
    pub parameters: Option<ClassParameters>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClassParameters {
    pub api_group: Option<Text>,
    pub kind: Text,
    pub name: Text,
}
