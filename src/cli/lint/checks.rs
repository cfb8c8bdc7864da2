//! Builds what the manifests describe against a stand-in account, and places the diagnostics in the files.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::Finding;
use crate::annotations::{Reader, own};
use crate::build::offline::Offline;
use crate::cli::manifests::{Input, Manifest, shape_fault};
use crate::cluster::{Cluster, Ingress, StringMap};
use crate::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef, Severity};
use crate::facts::Live;
use crate::settings::Settings;
use crate::{front, ingress};

pub struct Report {
    /// In the order of the files.
    pub findings: Vec<Finding>,
    /// How many objects were of a kind that the controller reads.
    pub checked: usize,
}

/// The class given to an Ingress that has ALB annotations and names none.
const ASSUMED_CLASS: &str = "(default)";

struct Linter<'a> {
    settings: &'a Settings,
    cluster: Cluster,
    /// The manifest that each object of the cluster came from.
    sources: BTreeMap<ObjectRef, &'a Manifest>,
    findings: Vec<Finding>,
}

pub fn run(input: &Input, settings: &Settings) -> Report {
    let mut linter = Linter { settings, cluster: Cluster::default(), sources: BTreeMap::new(), findings: Vec::new() };
    // Overlays and examples define one object several times. Each round takes the next definition of each.
    let mut rounds: Vec<Vec<(ObjectRef, &Manifest)>> = Vec::new();
    let mut seen = BTreeMap::<ObjectRef, usize>::new();
    for manifest in &input.manifests {
        linter.check_template(manifest);
        let Some(kind) = manifest.kind().filter(|kind| !matches!(kind, Kind::Node | Kind::EndpointSlice)) else { continue };
        let object = manifest.object(kind, "default");
        let round = seen.entry(object.clone()).and_modify(|count| *count += 1).or_insert(0);
        rounds.resize_with(rounds.len().max(*round + 1), Vec::new);
        rounds[*round].push((object, manifest));
    }
    let has_namespaces = seen.keys().any(|object| object.kind == Kind::Namespace);
    for (number, round) in rounds.iter().enumerate() {
        let added: Vec<_> = round.iter().filter(|(object, manifest)| linter.add(object, manifest, has_namespaces)).map(|(object, _)| object).collect();
        linter.check(&added, number == 0);
    }
    let mut findings = linter.findings;
    let order = |one: &Finding| (one.file.name.clone(), one.span.start, one.code, one.message.clone());
    findings.sort_by_cached_key(order);
    findings.dedup_by_key(|one| order(one));
    Report { findings, checked: rounds.iter().map(Vec::len).sum() }
}

impl<'a> Linter<'a> {
    /// Whether the object could be added.
    fn add(&mut self, object: &ObjectRef, manifest: &'a Manifest, has_namespaces: bool) -> bool {
        self.sources.insert(object.clone(), manifest);
        let (value, faults) = manifest.to_value(object);
        self.report(faults);
        let Some(mut value) = value else { return false };
        // Without uids, an object has the same identity in every diagnostic.
        value["metadata"]["uid"] = Value::Null;
        if let Some(selector) = value.pointer_mut("/spec/namespaceSelector").filter(|_| !has_namespaces) {
            *selector = Value::Null;
        }
        let inserted = self.cluster.insert(value).map_err(|error| self.report([shape_fault(object, error)]));
        inserted.is_ok()
    }

    fn check(&mut self, added: &[&ObjectRef], whole_cluster: bool) {
        for object in added {
            self.check_alone(object);
        }
        let (cluster, settings) = (&self.cluster, self.settings);
        let rosters = if whole_cluster {
            front::rosters(cluster, settings)
        } else {
            let stacks: BTreeSet<_> = added.iter().flat_map(|object| front::stacks_of(object, cluster, settings)).collect();
            stacks.iter().map(|id| front::roster(id, cluster, settings)).collect()
        };
        let account = Offline::lenient();
        let mut found = Vec::new();
        for mut roster in rosters {
            // A paused object's faults show once it is resumed, which is worth knowing now.
            roster.members.iter_mut().for_each(|member| member.frozen = false);
            found.extend(account.build(Live::default(), |facts| front::build(&roster, cluster, settings, facts)).diagnostics);
        }
        self.report(found);
    }

    fn check_alone(&mut self, object: &ObjectRef) {
        let (namespace, name) = (&object.namespace, &object.name);
        match object.kind {
            Kind::Ingress => {
                let Some(ingress) = self.cluster.ingresses.get(namespace, name).cloned() else { return };
                let ingress = self.assume_class(ingress);
                self.report(ingress::unclaimed(&ingress, &self.cluster, self.settings));
            }
            Kind::Service => {
                let service = self.cluster.services.get(namespace, name);
                self.report(service.map(|service| crate::service::unclaimed(service, self.settings)).unwrap_or_default());
            }
            Kind::Namespace | Kind::Pod => {
                let Some(meta) = self.cluster.meta(object.kind, namespace, name) else { return };
                self.report(drain_delay_faults(object, &meta.annotations));
            }
            _ => {}
        }
    }

    /// A class and its parameters are usually installed apart from the Ingresses, so those that the input lacks are
    /// made up, if the Ingress looks meant for this controller.
    fn assume_class(&mut self, mut ingress: Arc<Ingress>) -> Arc<Ingress> {
        let classes = &self.cluster.ingress_classes;
        let default = classes.iter().find(|class| class.is_default()).map(|class| class.meta.name.clone());
        let name = ingress.spec.ingress_class_name.clone().or(default);
        let made_up = match name.as_ref().and_then(|name| classes.named(name)) {
            Some(class) => class.spec.parameters.as_ref().and_then(|params| {
                let version = format!("{}/v1", params.api_group.as_ref()?);
                let manifest = json!({"apiVersion": version, "kind": params.kind, "metadata": {"name": params.name}, "spec": {}});
                self.cluster.meta(Cluster::kind_of(&manifest)?, "", &params.name).is_none().then_some(manifest)
            }),
            None if ingress::looks_meant_for_us(&ingress, self.settings) => {
                let name = name.unwrap_or_else(|| ASSUMED_CLASS.into());
                Arc::make_mut(&mut ingress).spec.ingress_class_name = Some(name.clone());
                self.cluster.ingresses.insert(ingress.clone());
                let (version, kind, _) = Kind::IngressClass.api();
                Some(json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": {"controller": ingress::CONTROLLER}}))
            }
            None => None,
        };
        // What cannot be made up stays missing, which is not reported.
        made_up.and_then(|manifest| self.cluster.insert(manifest).ok());
        ingress
    }

    fn check_template(&mut self, manifest: &Manifest) {
        let Some((text, span)) = manifest.template_annotation(own::DRAIN_DELAY.name()) else { return };
        let annotations = StringMap::from_iter([(own::DRAIN_DELAY.name(), text)]);
        for Diagnostic { code, message, fix, .. } in drain_delay_faults(&manifest.object(Kind::Pod, "default"), &annotations) {
            let object = "a pod template".into();
            self.findings.push(Finding { file: manifest.file.clone(), span: span.clone(), code, object, message, fix });
        }
    }

    fn report(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        for Diagnostic { object, field, code, message, fix } in diagnostics {
            let is_about_absence = matches!(code, Code::MissingObject | Code::MissingBackend);
            let object = if let Field::AnnotationOf(other, _) = &field { other } else { &object };
            if let Some(manifest) = self.sources.get(object).filter(|_| !is_about_absence && code.severity() != Severity::Note) {
                let span = manifest.locate(&field, code == Code::UnknownAnnotation);
                let object = object.to_string().replace(char::is_control, "?");
                self.findings.push(Finding { file: manifest.file.clone(), span, code, object, message, fix });
            }
        }
    }
}

fn drain_delay_faults(object: &ObjectRef, annotations: &StringMap) -> Vec<Diagnostic> {
    let reader = Reader::new(object.clone(), annotations);
    reader.get(own::DRAIN_DELAY);
    reader.finish()
}
