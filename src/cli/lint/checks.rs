//! Builds what the manifests describe against a stand-in account, and places the diagnostics in the files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use lbc_aws::TargetType;
use lbc_core::annotations::{Reader, own};
use lbc_core::binding::{Binding, BindingKey, Endpoints, EndpointsError, check_external_targets};
use lbc_core::cluster::{Cluster, IngressClass, Object, Service, ServiceType};
use lbc_core::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef, Severity};
use lbc_core::frontend::ingress;
use lbc_core::overflow::Forecast;
use lbc_core::plan::AccountQuotas;
use lbc_core::settings::Settings;
use lbc_core::text::StringMap;
use lbc_core::{accelerator, aws_values, frontend};
use serde_json::Value;

use super::LintFinding;
use super::patches::{self, Patches};
use super::views::{Definition, Views};
use crate::cli::connect::each;
use crate::cli::manifests::{File, Input, Manifest, SkippedFile, shape_fault};
use crate::cli::names::NameClaim;
use crate::cli::offline::{self, AssumedServices};
use crate::cli::rollouts::Rollouts;
use crate::runtime::printable;
use crate::webhook;

pub struct LintReport {
    /// In the order of the files.
    pub findings: Vec<LintFinding>,
    /// How many objects were of a kind that the controller reads.
    pub checked: usize,
    /// The files with patches for such objects.
    pub patches: BTreeSet<String>,
}

struct Linter<'a> {
    settings: &'a Settings,
    quotas: &'a AccountQuotas,
    rollouts: Rollouts<'a>,
    has_namespaces: bool,
    /// The files that define an Ingress, by name.
    files_with_ingresses: BTreeSet<&'a str>,
    cluster: Cluster,
    assumed_services: AssumedServices,
    /// The manifest that each object of the cluster came from.
    sources: BTreeMap<ObjectRef, &'a Manifest>,
    /// The first claim to each name, with its place.
    names: BTreeMap<(&'static str, String), (NameClaim, &'a Manifest)>,
    findings: Vec<LintFinding>,
}

pub fn run(input: &Input, settings: &Settings, quotas: &AccountQuotas) -> LintReport {
    let defined = input.manifests.iter().filter_map(|manifest| {
        let kind = manifest.kind().filter(|kind| *kind != Kind::Node)?;
        Some(Definition { object: manifest.object(kind, "default"), manifest })
    });
    let mut listed = Patches::default();
    let (patches, definitions): (Vec<_>, Vec<_>) = defined.partition(|one| listed.include(one.manifest));
    let of_kind = |kind| definitions.iter().filter(move |one| one.object.kind == kind);
    let mut linter = Linter {
        settings,
        quotas,
        rollouts: Rollouts::of(input, "default"),
        has_namespaces: of_kind(Kind::Namespace).next().is_some(),
        files_with_ingresses: of_kind(Kind::Ingress).map(|one| one.manifest.file.name.as_str()).collect(),
        cluster: Cluster::default(),
        assumed_services: AssumedServices::default(),
        sources: BTreeMap::new(),
        names: BTreeMap::new(),
        findings: Vec::new(),
    };
    input.manifests.iter().for_each(|manifest| linter.check_template(manifest));
    linter.check_all(&definitions);
    for Definition { object, manifest } in &patches {
        linter.sources.insert(object.clone(), manifest);
        linter.report(patches::check(object, manifest));
        linter.check_spec(object);
    }
    let mut findings = linter.findings;
    findings.extend(input.skipped.iter().filter_map(unchecked_template));
    let order = |one: &LintFinding| (one.file.name.clone(), one.span.start, one.code, one.message.clone());
    findings.sort_by_cached_key(order);
    // A placeholder is also no valid value of its kind, which says nothing more.
    let is_unfilled = |one: &LintFinding| one.fix == aws_values::FILL_IT_IN;
    findings.dedup_by(|a, b| {
        (&a.file.name, &a.span, a.code) == (&b.file.name, &b.span, b.code)
            && (a.message == b.message || is_unfilled(a) && is_unfilled(b))
    });
    let checked = definitions.len() + patches.len();
    let patches = patches.iter().map(|patch| patch.manifest.file.name.clone()).collect();
    LintReport { findings: abridge(findings), checked, patches }
}

/// Outside a chart, nothing shows that any tool renders the file before it is applied.
fn unchecked_template(skipped: &SkippedFile) -> Option<LintFinding> {
    let (file, offset) = skipped.doubtful_line.clone()?;
    Some(LintFinding {
        file,
        span: offset..offset,
        code: Code::SkippedTemplate,
        object: None,
        message: "this file is not checked, since the {{ }} on this line is not valid YAML".into(),
        fix: "write the value, or lint the output of the tool that fills it in".into(),
    })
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
    /// Parts that follow each other and see the same definitions are checked in one go.
    fn check_all(&mut self, definitions: &[Definition<'a>]) {
        let views = Views::new(definitions);
        // The routes of one example would otherwise meet those of another on the Gateway that both define.
        let is_a_visitor = |one: &Definition| {
            one.object.kind.is_route() && parent_gateways(one).iter().any(|parent| views.is_repeated(parent))
        };
        let visits: Vec<bool> = definitions.iter().map(is_a_visitor).collect();
        let stays = |index: &usize| !visits[*index];
        let unique = (0..definitions.len()).filter(|index| !views.is_repeated(&definitions[*index].object));
        let mut arrivals: Vec<usize> = unique.filter(stays).collect();
        let mut parts = views.parts().into_iter().map(|part| (views.of(&part), part)).peekable();
        let mut former_view: Vec<usize> = Vec::new();
        while let Some((view, mut due)) = parts.next() {
            while let Some((_, part)) = parts.next_if(|(next, _)| *next == view) {
                due.end = part.end;
            }
            let replaced = view.iter().enumerate().filter(|(place, index)| former_view.get(*place) != Some(*index));
            arrivals.extend(replaced.map(|(_, index)| *index).filter(stays));
            let visitors: Vec<_> = due.clone().filter(|index| visits[*index]).collect();
            self.add_all(arrivals.drain(..).chain(visitors.iter().copied()).map(|index| &definitions[index]).collect());
            self.check(&definitions[due]);
            visitors.iter().for_each(|index| self.remove(&definitions[*index].object));
            former_view = view;
        }
    }

    fn add_all(&mut self, definitions: Vec<&Definition<'a>>) {
        definitions.iter().for_each(|definition| self.add(definition));
        definitions.iter().for_each(|definition| self.settle_class(&definition.object));
        self.assumed_services.add_for(definitions.iter().map(|definition| &definition.object), &mut self.cluster);
    }

    fn add(&mut self, Definition { object, manifest }: &Definition<'a>) {
        self.sources.insert(object.clone(), manifest);
        self.assumed_services.forget(object);
        let (value, faults) = manifest.to_value(object);
        self.report(faults);
        let Some(mut value) = value else { return self.remove(object) };
        offline::assume_defaults(&mut value, self.has_namespaces, self.settings);
        self.rollouts.add_actions(object, manifest, &mut value);
        if let Err(error) = self.cluster.insert(value) {
            self.report([shape_fault(object, error)]);
            self.remove(object);
        }
    }

    fn remove(&mut self, object: &ObjectRef) {
        self.cluster.remove(object.kind, &object.namespace, &object.name);
    }

    fn settle_class(&mut self, object: &ObjectRef) {
        self.pass_over_distant_class(object);
        offline::assume_class(object, &mut self.cluster, self.settings);
    }

    /// Another example's default class, or its class `alb` for another controller, says nothing about an Ingress.
    fn pass_over_distant_class(&mut self, object: &ObjectRef) {
        let (cluster, settings) = (&self.cluster, self.settings);
        let found = cluster.ingresses.get(&object.namespace, &object.name).filter(|_| object.kind == Kind::Ingress);
        let Some((found, own)) = found.cloned().zip(self.sources.get(object)) else { return };
        let named = found.spec.ingress_class_name.as_deref();
        let names_another = named.is_some_and(|name| name != settings.ingress_class);
        if names_another
            || !ingress::looks_meant_for_us(&found, settings)
            || ingress::is_ours(&found, cluster, settings)
        {
            return;
        }
        let is_near = |class: &&Arc<IngressClass>| {
            self.sources.get(&class.object_ref()).is_some_and(|Manifest { file, .. }| {
                let is_beside =
                    is_in_one_folder(file, &own.file) && !self.files_with_ingresses.contains(file.name.as_str());
                is_beside || Rc::ptr_eq(file, &own.file)
            })
        };
        let classes = cluster.ingress_classes.iter();
        let deciding = classes.filter(|class| named.map_or(class.is_default(), |name| class.meta.name == name));
        let (near, distant): (Vec<_>, Vec<_>) = deciding.partition(is_near);
        if !distant.is_empty() && near.len() <= 1 {
            let name = near.first().map_or(offline::ASSUMED_CLASS, |class| &class.meta.name).to_owned();
            offline::give_class(&found, &name, &mut self.cluster);
        }
    }

    /// Reports what concerns these definitions, which the cluster has by now. All others have a turn of their own.
    fn check(&mut self, due: &[Definition<'a>]) {
        let added: BTreeSet<&ObjectRef> = due.iter().map(|definition| &definition.object).collect();
        for object in &added {
            // Its class may have had another definition when it was added.
            self.settle_class(object);
            self.check_alone(object);
        }
        let settings = self.settings;
        let forecast = Forecast { settings, quotas: self.quotas };
        forecast.place(&mut self.cluster);
        let cluster = &self.cluster;
        let memberships = if added.len() == self.sources.len() {
            frontend::memberships(cluster, settings)
        } else {
            let members = due.iter().flat_map(|one| parent_gateways(one).into_iter().chain([one.object.clone()]));
            let stacks: BTreeSet<_> =
                members.flat_map(|object| frontend::stacks_of(&object, cluster, settings)).collect();
            stacks.iter().map(|id| frontend::membership(id, cluster, settings)).collect()
        };
        let (mut found, mut claims) = (Vec::new(), Vec::new());
        for stack in offline::build(memberships, cluster, settings) {
            claims.extend(NameClaim::all_of(&stack, cluster).into_iter().filter(|claim| added.contains(&claim.object)));
            found.extend(forecast.over_quota(&stack).into_iter().chain(stack.diagnostics));
        }
        let mut found = forecast.advise(found, cluster);
        found.retain(|one| added.contains(&one.object));
        let services = added.iter().filter_map(|object| service_behind(object, cluster));
        let mut of_services = Vec::from_iter(services.flat_map(|one| check_external_targets(one, cluster, settings)));
        // What forwards to a Service tells of its annotation too.
        of_services.retain(|fault| !found.iter().any(|other| other.message == fault.message));
        found.append(&mut of_services);
        self.report(found);
        claims.into_iter().for_each(|claim| self.check_name(claim));
    }

    /// Other folders may be for other accounts, as overlays are, so a name that they repeat is only a warning.
    fn check_name(&mut self, claim: NameClaim) {
        let Some(&source) = self.sources.get(&claim.object) else { return };
        match self.names.get(&claim.key()) {
            None => drop(self.names.insert(claim.key(), (claim, source))),
            Some((first, _)) if first.stack == claim.stack || first.object == claim.object => {}
            Some((first, place)) if is_in_one_folder(&place.file, &source.file) => self.report([claim.lost_to(first)]),
            Some((first, place)) => {
                let lost = claim.lost_to(first);
                let message = format!("{}, in {}", lost.message, place.file.name);
                let fix = "choose another name, unless the two are for different accounts or regions".into();
                self.report([Diagnostic { code: Code::DoubtfulValue, message, fix, ..lost }]);
            }
        }
    }

    /// A configuration is checked whether or not the input has an object that uses it.
    fn check_spec(&mut self, object: &ObjectRef) {
        if let Some(manifest) = self.sources.get(object) {
            self.report(manifest.doubts(object));
        }
    }

    fn check_alone(&mut self, object: &ObjectRef) {
        self.check_spec(object);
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
                if self.cluster.meta(object.kind, namespace, name).is_none() {
                    return;
                }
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
            let object = Some("a pod template".into());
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
        for Diagnostic { object, field, code, message, mut fix } in
            diagnostics.into_iter().map(aws_values::foresee_refusal)
        {
            let is_about_absence = matches!(code, Code::MissingObject | Code::MissingBackend);
            let object =
                if let Field::AnnotationOf(other, _) | Field::PathOf(other, _) = &field { other } else { &object };
            if let Some(manifest) =
                self.sources.get(object).filter(|_| !is_about_absence && code.severity() != Severity::Note)
            {
                let span = manifest.locate(&field, code == Code::UnknownAnnotation);
                let written = manifest.file.text.get(span.clone()).unwrap_or_default();
                if code == Code::InvalidValue
                    && aws_values::placeholder_in(written).is_some_and(|one| message.contains(one))
                {
                    fix = aws_values::FILL_IT_IN.into();
                }
                let [object, message, fix] = [object.to_string(), message, fix].map(|text| printable(&text));
                self.findings.push(LintFinding {
                    file: manifest.file.clone(),
                    span,
                    code,
                    object: Some(object),
                    message,
                    fix,
                });
            }
        }
    }
}

fn is_in_one_folder(one: &File, other: &File) -> bool {
    Path::new(&one.name).parent() == Path::new(&other.name).parent()
}

/// The Gateways that a route or a ListenerSet names.
fn parent_gateways(Definition { object, manifest }: &Definition) -> Vec<ObjectRef> {
    if !object.kind.is_route() && object.kind != Kind::ListenerSet {
        return Vec::new();
    }
    let spec = &manifest.as_written()["spec"];
    let gateway = |parent: &Value| {
        let namespace = parent["namespace"].as_str().unwrap_or(&object.namespace).into();
        Some(ObjectRef { kind: Kind::Gateway, namespace, name: parent["name"].as_str()?.into(), uid: String::new() })
    };
    each(&spec["parentRefs"]).chain([&spec["parentRef"]]).filter_map(gateway).collect()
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
