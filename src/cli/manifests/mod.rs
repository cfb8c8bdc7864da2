//! Manifests as people have them, with the place of every value.

mod file;
mod misnomer;
mod node;
mod strangers;
mod yaml;

use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use lbc_core::annotations::quote;
use lbc_core::aws_values;
use lbc_core::cluster::{Cluster, DecodeError, decode};
use lbc_core::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef};
use serde_json::Value;

use crate::runtime::SecretContents;
pub use file::{File, UnreadableFile};
use node::{Content, YamlNode};
pub use strangers::SkippedFile;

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
    pub skipped: Vec<SkippedFile>,
    /// Without the skipped ones.
    pub files: usize,
}

/// Reads files, folders with all below them, and `-` for standard input.
pub fn read(paths: &[PathBuf]) -> Input {
    let mut input = Input::default();
    paths.iter().flat_map(|path| file::find(path)).for_each(|path| input.add(file::open(&path)));
    input
}

/// The same, but it skips the templates and the unrelated files in a folder. A file that is named is never skipped.
pub fn read_among_other_files(paths: &[PathBuf]) -> Input {
    let mut input = Input::default();
    for named in paths {
        for path in file::find(named) {
            let is_found = path != *named;
            if is_found && strangers::is_in_a_chart(&path) {
                input.skipped.push(SkippedFile {
                    name: file::name_of(&path),
                    is_a_template: true,
                    doubtful_line: None,
                });
                continue;
            }
            let mut parsed = parse(file::open(&path));
            if path.as_os_str() == "-" {
                parsed = parsed.and_then(refuse_if_empty);
            }
            match parsed.as_ref().err().filter(|_| is_found).and_then(|error| strangers::excuse(&path, error)) {
                Some(skipped) => input.skipped.push(skipped),
                None => input.add_parsed(parsed),
            }
        }
    }
    input
}

type ParsedFile = (Vec<Rc<YamlNode>>, Rc<File>);

fn parse(file: Result<File, UnreadableFile>) -> Result<ParsedFile, UnreadableFile> {
    file.map(Rc::new).and_then(|file| Ok((yaml::documents(&file)?, file)))
}

/// A command that fails leaves nothing in its pipe, and the shell goes by the exit code of the last command.
fn refuse_if_empty((documents, file): ParsedFile) -> Result<ParsedFile, UnreadableFile> {
    if documents.iter().all(|root| matches!(root.content, Content::Scalar(..))) {
        let cause = "it holds no objects; check whether the command that writes it has failed".into();
        return Err(UnreadableFile { file: file.name.clone(), position: None, cause });
    }
    Ok((documents, file))
}

impl Input {
    pub fn add(&mut self, file: Result<File, UnreadableFile>) {
        self.add_parsed(parse(file));
    }

    fn add_parsed(&mut self, parsed: Result<ParsedFile, UnreadableFile>) {
        self.files += 1;
        match parsed {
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
        let namespace = if kind.is_namespaced() { self.namespace(namespace) } else { "" };
        let name = self.metadata("name").or(self.metadata("generateName")).unwrap_or_default();
        ObjectRef { kind, namespace: namespace.into(), name: name.into(), uid: String::new() }
    }

    pub fn namespace<'a>(&'a self, default: &'a str) -> &'a str {
        self.metadata("namespace").unwrap_or(default)
    }

    fn metadata(&self, key: &str) -> Option<&str> {
        self.root.get("metadata")?.text_at(key).filter(|text| !text.is_empty())
    }

    /// With its kind, which the items of a typed list leave out.
    pub fn as_written(&self) -> Value {
        let mut value = self.root.to_value();
        value["kind"] = self.type_fields().1.into();
        value
    }

    /// The manifest as it is written, if it is of this API group and kind.
    pub fn value_if(&self, group: &str, kind: &str) -> Option<Value> {
        let (version, stated) = self.type_fields();
        (version?.split_once('/')?.0 == group && stated? == kind).then(|| self.as_written())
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

    /// What speaks against a configuration's fields, and against its or a binding's values that are passed on to AWS.
    pub fn doubts(&self, object: &ObjectRef) -> Vec<Diagnostic> {
        let has_such_values = object.kind.group().ends_with(".k8s.aws");
        let Some(spec) = self.root.get("spec").filter(|_| has_such_values) else { return Vec::new() };
        let spec = spec.to_value();
        let doubts = aws_values::check_spec(&spec, "spec").into_iter();
        doubts
            .map(|(path, doubt)| Diagnostic::new(doubt.code, object, Field::Path(path), doubt.message, doubt.fix))
            .chain(misnomer::of_fields(object, &spec))
            .collect()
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
        format!("correct it; `kubectl explain {}` describes the fields", object.kind.api().2),
    )
}
