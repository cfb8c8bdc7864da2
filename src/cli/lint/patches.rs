//! Kustomize patches. Each is a part of an object, so what it leaves out is no fault.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use lbc_core::annotations::{Family, Reader};
use lbc_core::aws_values;
use lbc_core::diagnostic::{Code, Diagnostic, Kind, ObjectRef};
use lbc_core::text::StringMap;

use crate::cli::connect::each;
use crate::cli::manifests::{self, Manifest};

/// How many folders above a patch its kustomization is looked for.
const LEVELS: usize = 3;

/// The files that the kustomization of each folder lists as patches.
#[derive(Default)]
pub struct Patches(BTreeMap<PathBuf, BTreeSet<PathBuf>>);

impl Patches {
    pub fn include(&mut self, manifest: &Manifest) -> bool {
        let Ok(path) = Path::new(&manifest.file.name).canonicalize() else { return false };
        let mut folders = path.ancestors().skip(1).take(LEVELS);
        folders.any(|folder| self.0.entry(folder.into()).or_insert_with(|| listed_in(folder)).contains(&path))
    }
}

fn listed_in(folder: &Path) -> BTreeSet<PathBuf> {
    let files = ["kustomization.yaml", "kustomization.yml", "Kustomization"].map(|name| folder.join(name));
    let mut paths = BTreeSet::new();
    for manifest in manifests::read(&Vec::from_iter(files.into_iter().filter(|file| file.is_file()))).manifests {
        let kustomization = manifest.as_written();
        let entries = ["patches", "patchesStrategicMerge"].into_iter().flat_map(|list| each(&kustomization[list]));
        let names = entries.filter_map(|entry| entry.as_str().or(entry["path"].as_str()));
        paths.extend(names.filter_map(|name| folder.join(name).canonicalize().ok()));
    }
    paths
}

/// What is wrong with the patch's annotations, whatever it is applied to.
pub fn check(object: &ObjectRef, manifest: &Manifest) -> Vec<Diagnostic> {
    let family = match object.kind {
        Kind::Ingress => Family::Alb,
        Kind::Service => Family::Nlb,
        _ => return Vec::new(),
    };
    let (value, mut faults) = manifest.to_value(object);
    // A patch with a target may have any name.
    faults.retain(|fault| fault.code == Code::UnquotedValue);
    let value = value.unwrap_or_else(|| manifest.as_written());
    let stated = value["metadata"]["annotations"].as_object().into_iter().flatten();
    let annotations: StringMap = stated.filter_map(|(key, text)| Some((key.as_str(), text.as_str()?))).collect();
    let reader = Reader::new(object.clone(), &annotations);
    reader.check_keys(family);
    reader.check_values();
    aws_values::check_annotations(&reader, family);
    faults.extend(reader.finish());
    faults
}
