//! Manifests as people have them, with the place of every value.

mod file;
mod misnomer;
mod node;
mod yaml;

use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use lbc_core::annotations::quote;
use lbc_core::cluster::{Cluster, DecodeError, decode};
use lbc_core::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef};
use serde_json::Value;

use crate::runtime::SecretContents;
pub use file::{File, UnreadableFile};
use node::{Content, YamlNode};

/// One Kubernetes object in a file.
#[derive(Clone)]
pub struct Manifest {
    pub file: Rc<File>,
    root: Rc<YamlNode>,
    /// What the items of a typed list, such as an IngressList, leave out: `apiVersion` and `kind`.
    implied: Option<(String, String)>,
}

#[derive(Default)]
pub struct Input {
    pub manifests: Vec<Manifest>,
    pub unreadable: Vec<UnreadableFile>,
    pub files: usize,
}

/// Reads files, folders with all below them, and `-` for standard input.
pub fn read(paths: &[PathBuf]) -> Input {
    let mut input = Input::default();
    for file in paths.iter().flat_map(|path| file::open(path)) {
        input.add(file);
    }
    input
}

impl Input {
    pub fn add(&mut self, file: Result<File, UnreadableFile>) {
        self.files += 1;
        let read = file.map(Rc::new).and_then(|file| Ok((yaml::documents(&file)?, file)));
        match read {
            Ok((documents, file)) => documents.into_iter().for_each(|root| self.add_document(&file, root, None)),
            Err(unreadable) => self.unreadable.push(unreadable),
        }
    }

    fn add_document(&mut self, file: &Rc<File>, root: Rc<YamlNode>, implied: Option<(String, String)>) {
        let listed = root.text_at("kind").and_then(|kind| kind.strip_suffix("List")).zip(root.get("items"));
        match (&root.content, listed) {
            (Content::List(items), _) => {
                items.iter().for_each(|item| self.add_document(file, item.clone(), implied.clone()))
            }
            (_, Some((kind, items))) => {
                let implied = root.text_at("apiVersion").map(|version| (version.to_owned(), kind.to_owned()));
                self.add_document(file, items.clone(), implied);
            }
            (Content::Map(_), None) => {
                let manifest = Manifest { file: file.clone(), root, implied };
                match misnomer::of_type(&manifest) {
                    Some(unreadable) => self.unreadable.push(unreadable),
                    None => self.manifests.push(manifest),
                }
            }
            (Content::Scalar(..), None) => {}
        }
    }
}

impl Manifest {
    fn type_fields(&self) -> (Option<&str>, Option<&str>) {
        let (version, kind) = self.implied.as_ref().map(|(version, kind)| (version.as_str(), kind.as_str())).unzip();
        (self.root.text_at("apiVersion").or(version), self.root.text_at("kind").or(kind))
    }

    /// `None` for a kind that the controller does not read. An Ingress of a wrong version still counts.
    pub fn kind(&self) -> Option<Kind> {
        match self.type_fields() {
            (None | Some("extensions/v1beta1" | "v1"), Some("Ingress")) => Some(Kind::Ingress),
            (version, kind) => Cluster::kind_of(&serde_json::json!({"apiVersion": version, "kind": kind})),
        }
    }

    /// `namespace` is that of a manifest that names none.
    pub fn object(&self, kind: Kind, namespace: &str) -> ObjectRef {
        let part =
            |key| self.root.get("metadata").and_then(|metadata| metadata.text_at(key)).filter(|text| !text.is_empty());
        let namespace = if kind.is_namespaced() { part("namespace").unwrap_or(namespace) } else { "" };
        let name = part("name").or(part("generateName")).unwrap_or_default();
        ObjectRef { kind, namespace: namespace.into(), name: name.into(), uid: String::new() }
    }

    /// The object as the API server would get it, and what it would be refused for. An annotation that is not a
    /// string is read as the text that was written.
    pub fn to_value(&self, object: &ObjectRef) -> (Option<Value>, Vec<Diagnostic>) {
        let (version, kind, _) = object.kind.api();
        let stated = self.type_fields().0;
        if object.kind == Kind::Ingress && stated != Some(version) {
            let message = format!("Kubernetes serves no Ingress of version {}", quote(stated.unwrap_or_default()));
            let fix = format!("write apiVersion: {version}, and the backends in its form");
            return (
                None,
                vec![Diagnostic::new(Code::InvalidValue, object, Field::Path("apiVersion".into()), message, fix)],
            );
        }
        let Some(metadata) = self.root.get("metadata").filter(|_| !object.name.is_empty()) else {
            let field = Field::Path("metadata.name".into());
            return (
                None,
                vec![Diagnostic::new(
                    Code::InvalidValue,
                    object,
                    field,
                    "the object has no name",
                    "give it one, as a string",
                )],
            );
        };
        let mut value = self.root.to_value();
        (value["apiVersion"], value["kind"]) = (stated.into(), kind.into());
        (value["metadata"]["name"], value["metadata"]["namespace"]) =
            (object.name.clone().into(), object.namespace.clone().into());
        let mut faults = misnomer::of_object(object);
        for (key, node) in metadata.get("annotations").into_iter().flat_map(|annotations| annotations.fields()) {
            let Some((what, text)) = node.as_unquoted() else { continue };
            let fix =
                if text.contains('"') { "put it in single quotes".into() } else { format!("write {}", quote(&text)) };
            let message = format!("YAML reads this as {what}, and Kubernetes takes only strings as annotations");
            faults.push(Diagnostic::new(Code::UnquotedValue, object, Field::Annotation(key.into()), message, fix));
            value["metadata"]["annotations"][key] = text.into();
        }
        (Some(value), faults)
    }

    /// `None` for another kind, and `Some(None)` for a Secret that does not decode.
    pub fn secret(&self) -> Option<Option<SecretContents>> {
        (self.type_fields() == (Some("v1"), Some("Secret"))).then(|| {
            let mut secret: SecretContents = decode(&self.root.to_value().to_string()).ok()?;
            let plain = self.root.get("stringData").into_iter().flat_map(|data| data.fields());
            secret.data.extend(plain.filter_map(|(key, node)| Some((key.into(), node.text()?.into()))));
            Some(secret)
        })
    }

    /// An annotation of a workload's pod template, with its place.
    pub fn template_annotation(&self, key: &str) -> Option<(&str, Range<usize>)> {
        let path = ["spec", "template", "metadata", "annotations", key];
        let node = path.into_iter().try_fold(&self.root, |node, step| node.get(step))?;
        Some((node.text()?, node.span.clone()))
    }

    /// The bytes to underline: those of the value, or of the nearest thing to it that the manifest has.
    pub fn locate(&self, field: &Field, key_only: bool) -> Range<usize> {
        let steps: Vec<&str> = match field {
            Field::Object => vec!["metadata", "name"],
            Field::Annotation(key) | Field::AnnotationOf(_, key) => vec!["metadata", "annotations", key],
            Field::Path(path) | Field::PathOf(_, path) => {
                path.split(['.', '[', ']']).filter(|step| !step.is_empty()).collect()
            }
        };
        self.root.locate(&steps, key_only)
    }
}

/// Why a manifest does not have the shape of its kind.
pub fn shape_fault(object: &ObjectRef, error: DecodeError) -> Diagnostic {
    let cause: String =
        error.cause.chars().take(300).flat_map(|one| if one.is_control() { None } else { Some(one) }).collect();
    Diagnostic::new(
        Code::InvalidValue,
        object,
        Field::Path(error.path),
        cause,
        format!("write what a {} takes there", object.kind),
    )
}
