//! Which nginx serves which Ingress. The classes of one nginx count as one, since it merges their rules.

use std::collections::{BTreeMap, BTreeSet};

use lbc_core::annotations::{alb, quote};
use lbc_core::cluster::Ingress;

use super::front::guard_in_front;
use super::installation::{DEFAULT_CONTROLLER, Installation, Workload};
use super::{Objects, identity};
use crate::cli::connect::text;
use crate::cli::migrate::nginx::annotations::DEFAULT_PREFIX;
use crate::cli::migrate::nginx::convert::GROUP_LABEL;

/// Ingresses of these classes often still carry nginx's annotations.
const OTHER_CONTROLLERS: [&str; 8] = ["alb", "traefik", "haproxy", "istio", "kong", "gce", "contour", "cilium"];

pub struct Class<'a> {
    pub name: String,
    pub installation: Installation<'a>,
    pub ingresses: Vec<&'a Ingress>,
    /// The Ingresses that its nginx may serve too, although they count for another class or for none.
    pub doubtful: Vec<&'a Ingress>,
}

struct Sorter<'a> {
    objects: &'a Objects,
    workloads: Vec<Workload<'a>>,
    /// The classes that some Ingress with nginx's annotations has.
    annotated: BTreeSet<&'a str>,
}

pub(super) fn stated_class(ingress: &Ingress) -> Option<&str> {
    ingress.spec.ingress_class_name.as_deref().or(ingress.meta.annotations.get(alb::INGRESS_CLASS.name()))
}

fn is_another_controllers(class: &str) -> bool {
    OTHER_CONTROLLERS.iter().any(|other| class.contains(other))
}

fn has_prefix(ingress: &Ingress, prefix: &str) -> bool {
    ingress.meta.annotations.iter().any(|(key, _)| key.starts_with(prefix))
}

/// Also returns the Ingresses that no nginx serves.
pub fn classes(objects: &Objects) -> Result<(Vec<Class<'_>>, Vec<&Ingress>), String> {
    let annotated = objects.ingresses.iter().filter(|one| has_prefix(one, DEFAULT_PREFIX));
    let annotated = annotated.filter_map(stated_class).collect();
    let sorter = Sorter { objects, workloads: Workload::all(objects), annotated };
    let mut members = BTreeMap::<String, Vec<&Ingress>>::new();
    let mut others = Vec::new();
    for ingress in objects.ingresses.iter().filter(|one| !one.meta.labels.contains_key(GROUP_LABEL)) {
        match sorter.class_of(ingress) {
            Some(class) => members.entry(class).or_default().push(ingress),
            None => others.push(ingress),
        }
    }
    let mut classes = Vec::new();
    for (name, ingresses) in &members {
        let mut installation = sorter.installation(name, members.len() == 1)?;
        let in_front: Vec<_> =
            others.iter().filter_map(|other| guard_in_front(other, &installation, objects)).collect();
        installation.config.findings.obstacles.extend(in_front);
        let controller = sorter.controller(name);
        let workload = installation.workload.as_ref();
        let is_sibling = |other: &&Ingress| match (stated_class(other), &other.spec.ingress_class_name) {
            (Some(class), Some(_)) => controller.is_some() && sorter.controller(class) == controller,
            (Some(class), None) => workload.is_some_and(|one| one.class() == class),
            (None, _) => workload.is_some_and(|one| one.is_set("watch-ingress-without-class")),
        };
        let strangers = members.iter().filter(|(other, _)| *other != name).flat_map(|(_, ingresses)| ingresses);
        let unclaimed = others.iter().copied().filter(|other| sorter.looks_meant_for_nginx(other));
        let doubtful = strangers.copied().filter(is_sibling).chain(unclaimed).collect();
        classes.push(Class { name: name.clone(), installation, ingresses: ingresses.clone(), doubtful });
    }
    Ok((classes, others))
}

impl<'a> Sorter<'a> {
    fn controller(&self, class: &str) -> Option<&'a str> {
        Some(text(&self.objects.get("IngressClass", "", class)?["spec"]["controller"]))
    }

    /// A second nginx often has an IngressClass of its own, and still the default `--ingress-class`.
    fn name_of(&self, workload: &Workload) -> String {
        let own = self.objects.all("IngressClass").filter(|class| class["spec"]["controller"] == workload.controller());
        own.map(|class| identity(class).2).min_by_key(|name| *name != workload.class()).unwrap_or(workload.class())
    }

    fn class_of(&self, ingress: &Ingress) -> Option<String> {
        let class = stated_class(ingress).map(String::from).or_else(|| self.implied_class(ingress))?;
        let controller = self.controller(&class);
        let by_resource =
            ingress.spec.ingress_class_name.is_some() && (controller.is_some() || self.objects.is_whole_cluster);
        let serves = |workload: &&Workload| match by_resource {
            true => {
                Some(workload.controller().as_str()) == controller
                    || (workload.is_set("ingress-class-by-name") && workload.class() == class)
            }
            false => workload.class() == class || self.name_of(workload) == class,
        };
        let candidates: Vec<_> = self.workloads.iter().filter(serves).collect();
        if !candidates.is_empty() {
            let names = candidates.into_iter().filter(|one| watches(one, ingress)).map(|one| self.name_of(one));
            return names.min_by_key(|name| *name != class);
        }
        let is_nginx = match controller {
            // What no nginx of the cluster serves must not come into service.
            _ if self.objects.is_whole_cluster && !self.workloads.is_empty() => false,
            Some(controller) => controller.starts_with(DEFAULT_CONTROLLER) || controller.ends_with("ingress-nginx"),
            None if class.contains("nginx") => true,
            None => self.annotated.contains(class.as_str()) && !is_another_controllers(&class),
        };
        is_nginx.then_some(class)
    }

    /// For an Ingress that no nginx is known to serve. The input may lack the class that makes one do so.
    fn looks_meant_for_nginx(&self, ingress: &Ingress) -> bool {
        has_prefix(ingress, DEFAULT_PREFIX)
            && stated_class(ingress)
                .is_none_or(|class| self.controller(class).is_none() && !is_another_controllers(class))
    }

    /// That of an Ingress which names none.
    fn implied_class(&self, ingress: &Ingress) -> Option<String> {
        let is_default = |class: &&serde_json::Value| {
            class["metadata"]["annotations"]["ingressclass.kubernetes.io/is-default-class"] == "true"
        };
        // The API server has given the default class to all that it will give it to.
        let default = self.objects.all("IngressClass").find(is_default).filter(|_| ingress.meta.created.is_none());
        let watching = self.workloads.iter().find(|workload| workload.is_set("watch-ingress-without-class"));
        let is_for_an_alb = has_prefix(ingress, "alb.ingress.kubernetes.io/") && !has_prefix(ingress, DEFAULT_PREFIX);
        let guess = || {
            let stated: BTreeSet<_> = self.objects.ingresses.iter().filter_map(stated_class).collect();
            let mut of_nginx =
                stated.into_iter().filter(|class| class.contains("nginx") || self.annotated.contains(class));
            let sole = of_nginx.next().filter(|_| of_nginx.next().is_none());
            (self.workloads.is_empty() && !is_for_an_alb).then(|| sole.unwrap_or("nginx").to_owned())
        };
        default.map(|class| identity(class).2).or(watching.map(|workload| self.name_of(workload))).or_else(guess)
    }

    fn installation(&self, class: &str, is_alone: bool) -> Result<Installation<'a>, String> {
        let mut serving = self.workloads.iter().filter(|workload| self.name_of(workload) == class);
        let Some(first) = serving.next() else { return Installation::guessed(self.objects, is_alone) };
        let mut installation = Installation::of(first.clone(), self.objects)?;
        for other in serving {
            if other.config_map() != first.config_map() {
                let (first, other, class) = (first.label(), other.label(), quote(class));
                return Err(format!(
                    "{first} and {other} both serve the class {class}, with different ConfigMaps; give this command the files of one of them"
                ));
            }
            installation.services.extend(Installation::of(other.clone(), self.objects)?.services);
        }
        Ok(installation)
    }
}

fn watches(workload: &Workload, ingress: &Ingress) -> bool {
    workload.flag("watch-namespace").is_none_or(|namespace| namespace == *ingress.meta.namespace)
        && !(workload.is_set("disable-catch-all") && ingress.spec.default_backend.is_some())
}
