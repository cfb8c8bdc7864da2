//! Which version of a manifest a condition is about.
//!
//! `metadata.generation` does not tell: it ignores annotations, and a Service has none. A digest does, but the health
//! checks of Argo CD and Flux cannot compute one. So the fields are also listed, in a form that those in `gitops/`
//! build from the object and look for.

use std::fmt;

use sha2::{Digest, Sha256};

use crate::annotations::alb;
use crate::api::port_text;
use crate::binding::checkpoint;
use crate::cluster::{Cluster, Meta, OBSERVED_ANNOTATION, READY_ANNOTATION, ServiceSpec};
use crate::diagnostic::{Kind, ObjectRef};

const PREFIXES: [&str; 4] =
    ["alb.ingress.kubernetes.io/", "service.beta.kubernetes.io/", "aws-lbc/", "kubernetes.io/ingress.class"];
/// A condition's message holds 32 KiB, and a copy must not use up the room for an Ingress's own annotations.
const LONGEST_LIST: usize = 30_000;

pub struct ManifestVersion {
    generation: i64,
    /// Each as `name=value`.
    fields: Vec<String>,
    /// What else counts for the digest.
    spec: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VersionDigest([u8; 8]);

impl fmt::Display for VersionDigest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl ManifestVersion {
    /// `None` if the object is gone, or another has taken its name.
    pub fn of(object: &ObjectRef, cluster: &Cluster) -> Option<Self> {
        let ObjectRef { kind, namespace, name, uid } = object;
        let mut version = Self::of_meta(cluster.meta(*kind, namespace, name).filter(|meta| *meta.uid == **uid)?);
        if *kind == Kind::Service {
            version.add_service(&cluster.services.get(namespace, name)?.spec);
        }
        Some(version)
    }

    /// For a kind whose generation follows its spec.
    pub fn of_meta(meta: &Meta) -> Self {
        let annotations = meta.annotations.iter().filter(|(key, _)| Self::counts(key));
        // `kubectl describe` prints every line of an annotation, and cuts a long one short.
        let annotations = annotations.map(|(key, value)| format!("{key}={}", value.replace('\n', " ")));
        let fields = [format!("uid={}", meta.uid)].into_iter().chain(annotations).collect();
        Self { generation: meta.generation, fields, spec: String::new() }
    }

    /// Whether an annotation is a part of the manifest that the controller reads. It writes some itself.
    pub fn counts(annotation: &str) -> bool {
        let is_written = [
            READY_ANNOTATION,
            OBSERVED_ANNOTATION,
            alb::DRY_RUN_PLAN.name(),
            checkpoint::FOREIGN,
            checkpoint::EXTERNAL,
        ]
        .contains(&annotation);
        !is_written && PREFIXES.iter().any(|prefix| annotation.starts_with(prefix))
    }

    fn add_service(&mut self, spec: &ServiceSpec) {
        self.fields.push(format!("type={}", serde_json::json!(spec.type_).as_str().unwrap_or_default()));
        self.fields.push(format!("externalTrafficPolicy={:?}", spec.external_traffic_policy));
        for port in &spec.ports {
            let protocol = format!("{:?}", port.protocol).to_uppercase();
            let target = port_text(&port.target_port());
            self.fields.push(format!("port={}/{protocol}:{target}", port.port));
        }
        self.fields.extend(spec.selector.iter().map(|(key, value)| format!("selector.{key}={value}")));
        self.fields.extend(spec.load_balancer_source_ranges.iter().map(|range| format!("sourceRange={range}")));
        self.spec = serde_json::json!(spec).to_string();
    }

    pub fn generation(&self) -> i64 {
        self.generation
    }

    pub fn digest(&self) -> VersionDigest {
        let mut hasher = Sha256::new_with_prefix(self.generation.to_be_bytes());
        for text in self.fields.iter().chain([&self.spec]) {
            hasher.update((text.len() as u64).to_be_bytes());
            hasher.update(text);
        }
        let whole = hasher.finalize();
        VersionDigest(std::array::from_fn(|index| whole[index]))
    }
}

/// The digest, and the list.
impl fmt::Display for ManifestVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = self.fields.join(" | ");
        match list.len() <= LONGEST_LIST {
            true => write!(f, "version {}, fields: {} | {list} |", self.digest(), self.fields.len()),
            false => write!(f, "version {}, too large to list", self.digest()),
        }
    }
}
