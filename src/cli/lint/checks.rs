//! Builds what the manifests describe against a stand-in account, and places the diagnostics in the files.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use lbc_aws::TargetType;
use lbc_core::annotations::{Reader, own};
use lbc_core::binding::{Binding, BindingKey, Endpoints, EndpointsError, check_external_targets};
use lbc_core::cluster::{Cluster, Service, ServiceType};
use lbc_core::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef, Severity};
use lbc_core::frontend::ingress;
use lbc_core::overflow::Forecast;
use lbc_core::plan::AccountQuotas;
use lbc_core::settings::Settings;
use lbc_core::text::StringMap;
use lbc_core::{accelerator, frontend};

use super::LintFinding;
use crate::cli::manifests::{Input, Manifest, shape_fault};
use crate::cli::offline;
use crate::runtime::printable;
use crate::webhook;

pub struct LintReport {
    /// In the order of the files.
    pub findings: Vec<LintFinding>,
    /// How many objects were of a kind that the controller reads.
    pub checked: usize,
}

struct Linter<'a> {
    settings: &'a Settings,
    quotas: &'a AccountQuotas,
    cluster: Cluster,
    /// The manifest that each object of the cluster came from.
    sources: BTreeMap<ObjectRef, &'a Manifest>,
    findings: Vec<LintFinding>,
}

pub fn run(input: &Input, settings: &Settings, quotas: &AccountQuotas) -> LintReport {
    let mut linter =
        Linter { settings, quotas, cluster: Cluster::default(), sources: BTreeMap::new(), findings: Vec::new() };
    // Overlays and examples define one object several times. Each round takes the next definition of each.
    let mut rounds: Vec<Vec<(ObjectRef, &Manifest)>> = Vec::new();
    let mut seen = BTreeMap::<ObjectRef, usize>::new();
    for manifest in &input.manifests {
        linter.check_template(manifest);
        let Some(kind) = manifest.kind().filter(|kind| *kind != Kind::Node) else {
            continue;
        };
        let object = manifest.object(kind, "default");
        let round = seen.entry(object.clone()).and_modify(|count| *count += 1).or_insert(0);
        rounds.resize_with(rounds.len().max(*round + 1), Vec::new);
        rounds[*round].push((object, manifest));
    }
    let has_namespaces = seen.keys().any(|object| object.kind == Kind::Namespace);
    for (number, round) in rounds.iter().enumerate() {
        let added: Vec<_> = round
            .iter()
            .filter(|(object, manifest)| linter.add(object, manifest, has_namespaces))
            .map(|(object, _)| object)
            .collect();
        linter.check(&added, number == 0);
    }
    let mut findings = linter.findings;
    let order = |one: &LintFinding| (one.file.name.clone(), one.span.start, one.code, one.message.clone());
    findings.sort_by_cached_key(order);
    findings.dedup_by_key(|one| order(one));
    LintReport { findings: abridge(findings), checked: rounds.iter().map(Vec::len).sum() }
}

/// Keeps a long list in which every item is wrong from burying the other findings.
fn abridge(findings: Vec<LintFinding>) -> Vec<LintFinding> {
    const MOST_ALIKE: usize = 10;
    let is_alike =
        |a: &LintFinding, b: &LintFinding| Rc::ptr_eq(&a.file, &b.file) && (&a.span, a.code) == (&b.span, b.code);
    let counts: Vec<_> = findings.chunk_by(is_alike).map(<[_]>::len).collect();
    let mut rest = findings.into_iter();
    let mut kept = Vec::new();
    for count in counts {
        let mut alike: Vec<_> = rest.by_ref().take(count).collect();
        alike.truncate(MOST_ALIKE);
        if let Some(last) = alike.last_mut().filter(|_| count > MOST_ALIKE) {
            last.message += &format!(" (and {} more like it)", count - MOST_ALIKE);
        }
        kept.append(&mut alike);
    }
    kept
}

impl<'a> Linter<'a> {
    /// Whether the object could be added.
    fn add(&mut self, object: &ObjectRef, manifest: &'a Manifest, has_namespaces: bool) -> bool {
        self.sources.insert(object.clone(), manifest);
        let (value, faults) = manifest.to_value(object);
        self.report(faults);
        let Some(mut value) = value else { return false };
        offline::assume_defaults(&mut value, has_namespaces, self.settings);
        let inserted = self.cluster.insert(value).map_err(|error| self.report([shape_fault(object, error)]));
        inserted.is_ok()
    }

    fn check(&mut self, added: &[&ObjectRef], whole_cluster: bool) {
        for object in added {
            self.check_alone(object);
        }
        let settings = self.settings;
        let forecast = Forecast { settings, quotas: self.quotas };
        forecast.place(&mut self.cluster);
        let cluster = &self.cluster;
        let memberships = if whole_cluster {
            frontend::memberships(cluster, settings)
        } else {
            let stacks: BTreeSet<_> =
                added.iter().flat_map(|object| frontend::stacks_of(object, cluster, settings)).collect();
            stacks.iter().map(|id| frontend::membership(id, cluster, settings)).collect()
        };
        let stacks = offline::build(memberships, cluster, settings);
        let found = stacks.flat_map(|stack| forecast.over_quota(&stack).into_iter().chain(stack.diagnostics));
        let mut found = forecast.advise(found, cluster);
        let services = added.iter().filter_map(|object| service_behind(object, cluster));
        let mut of_services = Vec::from_iter(services.flat_map(|one| check_external_targets(one, cluster, settings)));
        // What forwards to a Service tells of its annotation too.
        of_services.retain(|fault| !found.iter().any(|other| other.message == fault.message));
        found.append(&mut of_services);
        self.report(found);
    }

    fn check_alone(&mut self, object: &ObjectRef) {
        offline::assume_class(object, &mut self.cluster, self.settings);
        let namespace = &object.namespace;
        let name = &object.name;
        match object.kind {
            Kind::Ingress => {
                let Some(ingress) = self.cluster.ingresses.get(namespace, name) else { return };
                self.report(ingress::unclaimed(ingress, &self.cluster, self.settings));
            }
            Kind::Service => {
                let service = self.cluster.services.get(namespace, name);
                self.report(
                    service
                        .map(|service| lbc_core::frontend::service::unclaimed(service, self.settings))
                        .unwrap_or_default(),
                );
            }
            Kind::GlobalAccelerator => {
                let found = self.cluster.accelerators.get(namespace, name);
                self.report(found.map(|found| accelerator::check::all(found, self.settings)).unwrap_or_default());
            }
            Kind::Namespace | Kind::Pod => {
                let Some(meta) = self.cluster.meta(object.kind, namespace, name) else { return };
                let mut faults = drain_delay_faults(object, &meta.annotations);
                let listing = self.cluster.namespaces.named(name).filter(|_| object.kind == Kind::Namespace);
                faults.extend(listing.into_iter().flat_map(|namespace| frontend::check_namespace(namespace)));
                self.report(faults);
            }
            Kind::IngressClassParams | Kind::TargetGroupBinding | Kind::AutoModeTargetGroupBinding => {
                if let Some(binding) = find_binding(object, &self.cluster) {
                    self.report(binding.excess());
                    self.report(backend_fault(binding, &self.cluster, self.settings));
                }
                let Some(manifest) = self.sources.get(object).and_then(|one| one.to_value(object).0) else { return };
                self.report(webhook::refusals(object, manifest, &self.cluster));
            }
            _ => {}
        }
    }

    fn check_template(&mut self, manifest: &Manifest) {
        let Some((text, span)) = manifest.template_annotation(own::DRAIN_DELAY.name()) else { return };
        let annotations = StringMap::from_iter([(own::DRAIN_DELAY.name(), text)]);
        for Diagnostic { code, message, fix, .. } in
            drain_delay_faults(&manifest.object(Kind::Pod, "default"), &annotations)
        {
            let object = "a pod template".into();
            self.findings.push(LintFinding {
                file: manifest.file.clone(),
                span: span.clone(),
                code,
                object,
                message,
                fix,
            });
        }
    }

    fn report(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        for Diagnostic { object, field, code, message, fix } in diagnostics {
            let is_about_absence = matches!(code, Code::MissingObject | Code::MissingBackend);
            let object =
                if let Field::AnnotationOf(other, _) | Field::PathOf(other, _) = &field { other } else { &object };
            if let Some(manifest) =
                self.sources.get(object).filter(|_| !is_about_absence && code.severity() != Severity::Note)
            {
                let span = manifest.locate(&field, code == Code::UnknownAnnotation);
                let [object, message, fix] = [object.to_string(), message, fix].map(|text| printable(&text));
                self.findings.push(LintFinding { file: manifest.file.clone(), span, code, object, message, fix });
            }
        }
    }
}

/// The Service that an object is, or is an EndpointSlice of.
fn service_behind<'a>(object: &ObjectRef, cluster: &'a Cluster) -> Option<&'a Service> {
    let name = match object.kind {
        Kind::Service => &object.name,
        Kind::EndpointSlice => cluster.endpoint_slices.get(&object.namespace, &object.name)?.service_name()?,
        _ => return None,
    };
    cluster.services.get(&object.namespace, name).map(AsRef::as_ref)
}

fn find_binding(object: &ObjectRef, cluster: &Cluster) -> Option<Binding> {
    Binding::find(cluster, &BindingKey::new(object.kind, cluster.meta(object.kind, &object.namespace, &object.name)?))
}

/// What a binding's Service lacks, if that is in the input.
fn backend_fault(mut binding: Binding, cluster: &Cluster, settings: &Settings) -> Option<Diagnostic> {
    let service = cluster.services.get(&binding.meta.namespace, &binding.spec.service_ref.name)?;
    // The webhook fills the type in, and the API server the node ports.
    if binding.spec.target_type.is_none()
        || matches!(service.spec.type_, ServiceType::NodePort | ServiceType::LoadBalancer)
    {
        binding.spec.target_type = Some(TargetType::Ip);
    }
    let (EndpointsError::NoBackend(fault) | EndpointsError::Invalid(fault)) =
        Endpoints::resolve(&binding, cluster, settings).err()?;
    Some(fault)
}

fn drain_delay_faults(object: &ObjectRef, annotations: &StringMap) -> Vec<Diagnostic> {
    let reader = Reader::new(object.clone(), annotations);
    reader.get(own::DRAIN_DELAY);
    reader.finish()
}
