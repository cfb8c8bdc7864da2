//! Whether an Ingress is this controller's, and what its class imposes on it.

use std::borrow::Cow;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use crate::annotations::{alb, nearest, quote};
use crate::api::{self, IngressClassParamsSpec};
use crate::assemble;
use crate::assemble::borrowing::Borrower;
use crate::cluster::{ClassParameters, Cluster, Ingress, IngressClass, Meta, Object};
use crate::diagnostic::{Code, Diagnostic, Field, Kind};
use crate::settings::{Gate, Settings};

pub const CONTROLLER: &str = "ingress.k8s.aws/alb";
pub const AUTO_MODE_CONTROLLER: &str = "eks.amazonaws.com/alb";

#[derive(Clone, Debug, Default)]
pub struct Class<'a> {
    pub params: Cow<'a, IngressClassParamsSpec>,
    /// The kind and metadata of those parameters, if it has any.
    pub params_meta: Option<(Kind, &'a Meta)>,
    pub auto_mode: bool,
}

impl<'a> Class<'a> {
    pub fn borrower(&self, ingress: &'a Ingress) -> Borrower<'a> {
        Borrower { kind: Kind::Ingress, meta: &ingress.meta, class: self.params_meta }
    }
}

pub enum IngressClaim<'a> {
    Ours(Box<Class<'a>>),
    /// With the reason, which is worth telling only if the Ingress looks meant for us. Unless its own manifest is `clear`
    /// about another controller, it keeps a load balancer that it has.
    Foreign {
        reason: Diagnostic,
        clear: bool,
    },
    /// Nobody can tell what the Ingress should get, so it keeps what it has.
    Undecided(Diagnostic),
    /// Its class does not admit its namespace.
    Refused(Diagnostic),
}

pub fn claim<'a>(ingress: &Ingress, cluster: &'a Cluster, settings: &Settings) -> IngressClaim<'a> {
    if let Some(stated) = ingress.meta.annotations.get(alb::INGRESS_CLASS.name()) {
        let wanted = flag_class(settings);
        if stated == wanted {
            return IngressClaim::Ours(Box::default());
        }
        let message = format!("the class {} is not this controller's, which is {wanted:?}", quote(stated));
        let fix = "remove the annotation, which overrides spec.ingressClassName, and name an ALB class there";
        let reason = Diagnostic::new(Code::Unclaimed, &ingress.object_ref(), alb::INGRESS_CLASS.field(), message, fix);
        let clear = match cluster.ingress_classes.named(stated) {
            Some(class) => is_clearly_foreign(class),
            None => assemble::is_another_controllers(stated),
        };
        return IngressClaim::Foreign { reason, clear };
    }
    match find_class(ingress, cluster) {
        Err(fault) => IngressClaim::Undecided(fault),
        Ok(Some(class)) => claim_by_class(ingress, class, cluster, settings),
        Ok(None) if settings.ingress_class.is_empty() => IngressClaim::Ours(Box::default()),
        Ok(None) => {
            let message =
                "no class is named and the cluster has no default class, so this controller does not serve the Ingress";
            let name = alb_class_names(cluster).next().unwrap_or("alb");
            let reason = on_class_name(ingress, Code::Unclaimed, message, format!("set ingressClassName: {name}"));
            IngressClaim::Foreign { reason, clear: false }
        }
    }
}

/// Whether its class is this controller's, be the class's parameters usable or not.
pub fn is_ours(ingress: &Ingress, cluster: &Cluster, settings: &Settings) -> bool {
    match claim(ingress, cluster, settings) {
        IngressClaim::Ours(_) | IngressClaim::Refused(_) => true,
        IngressClaim::Foreign { .. } => false,
        IngressClaim::Undecided(_) => find_class(ingress, cluster).is_ok(),
    }
}

/// The parameters of its class, if the Ingress is this controller's and they are usable.
pub fn class_params<'a>(
    ingress: &Ingress,
    cluster: &'a Cluster,
    settings: &Settings,
) -> Option<Cow<'a, IngressClassParamsSpec>> {
    if let IngressClaim::Ours(class) = claim(ingress, cluster, settings) { Some(class.params) } else { None }
}

/// Why the IngressClass that would decide about the Ingress cannot be found.
pub fn class_fault(ingress: &Ingress, cluster: &Cluster) -> Option<Diagnostic> {
    find_class(ingress, cluster).err().filter(|_| !ingress.meta.annotations.contains_key(alb::INGRESS_CLASS.name()))
}

/// What its IngressClass names as its parameters.
pub fn class_parameters<'a>(ingress: &Ingress, cluster: &'a Cluster) -> Option<&'a ClassParameters> {
    let class = find_class(ingress, cluster)
        .ok()?
        .filter(|_| !ingress.meta.annotations.contains_key(alb::INGRESS_CLASS.name()));
    class?.spec.parameters.as_ref()
}

pub fn looks_meant_for_us(ingress: &Ingress, settings: &Settings) -> bool {
    let annotations = &ingress.meta.annotations;
    let class = annotations.get(alb::INGRESS_CLASS.name()).or(ingress.spec.ingress_class_name.as_deref());
    class.is_some_and(|class| class.trim().eq_ignore_ascii_case(flag_class(settings)))
        || annotations.iter().any(|(key, _)| key.starts_with("alb.ingress.kubernetes.io/"))
}

fn flag_class(settings: &Settings) -> &str {
    if settings.ingress_class.is_empty() { "alb" } else { &settings.ingress_class }
}

fn find_class<'a>(ingress: &Ingress, cluster: &'a Cluster) -> Result<Option<&'a IngressClass>, Diagnostic> {
    if let Some(name) = &ingress.spec.ingress_class_name {
        return cluster.ingress_classes.named(name).map(|class| Some(class.as_ref())).ok_or_else(|| {
            let fix = match nearest(name, alb_class_names(cluster)) {
                Some(meant) => format!("write {meant:?}"),
                None => format!("create it with controller {CONTROLLER}, or name another class"),
            };
            on_class_name(ingress, Code::MissingObject, format!("there is no IngressClass {}", quote(name)), fix)
        });
    }
    let mut defaults = cluster.ingress_classes.iter().filter(|class| class.is_default());
    match (defaults.next(), defaults.next()) {
        (Some(one), Some(other)) => {
            let message =
                format!("both {} and {} are marked as the default IngressClass", one.meta.name, other.meta.name);
            Err(on_class_name(ingress, Code::Conflict, message, "name a class, or leave only one marked"))
        }
        (only, _) => Ok(only.map(AsRef::as_ref)),
    }
}

fn claim_by_class<'a>(
    ingress: &Ingress,
    class: &IngressClass,
    cluster: &'a Cluster,
    settings: &Settings,
) -> IngressClaim<'a> {
    let name = &class.meta.name;
    let controller = &class.spec.controller;
    let auto_mode = controller == AUTO_MODE_CONTROLLER;
    if controller != CONTROLLER && !(auto_mode && settings.gates.on(Gate::AutoModeAPI)) {
        let fix = match auto_mode {
            true => "outside EKS Auto Mode, start this controller with --feature-gates=AutoModeAPI=true".into(),
            false => format!("for an ALB, name a class whose controller is {CONTROLLER}"),
        };
        let message = format!("IngressClass {name} belongs to the controller {}", quote(controller));
        let clear = ingress.spec.ingress_class_name.is_some() && is_clearly_foreign(class);
        return IngressClaim::Foreign { reason: on_class_name(ingress, Code::Unclaimed, message, fix), clear };
    }
    let Some(reference) = &class.spec.parameters else {
        return IngressClaim::Ours(Box::new(Class { auto_mode, ..Class::default() }));
    };
    let objection = |(code, trouble, fix): Trouble| {
        let message = format!("IngressClass {name} has the parameters {}, {trouble}", quote(&reference.name));
        on_class_name(ingress, code, message, fix)
    };
    let params = match find_params(reference, auto_mode, cluster) {
        Ok(params) => params,
        Err(trouble) => return IngressClaim::Undecided(objection(trouble)),
    };
    let unselected = |code| {
        let fix = "name a class that admits this namespace, or ask whoever owns this one".into();
        objection((code, "whose namespaceSelector does not select this namespace", fix))
    };
    let kind = if auto_mode { Kind::AutoModeIngressClassParams } else { Kind::IngressClassParams };
    let params_meta = cluster.meta(kind, "", &reference.name).map(|meta| (kind, meta));
    match selects(params.namespace_selector.as_ref(), ingress, cluster) {
        Some(true) => IngressClaim::Ours(Box::new(Class { params, params_meta, auto_mode })),
        Some(false) => IngressClaim::Refused(unselected(Code::InvalidValue)),
        None => IngressClaim::Undecided(unselected(Code::MissingObject)),
    }
}

/// Whether the class's controller is not one that a flag or a slip away would be this one.
fn is_clearly_foreign(class: &IngressClass) -> bool {
    nearest(class.spec.controller.trim(), [CONTROLLER, AUTO_MODE_CONTROLLER]).is_none()
}

/// A code, the end of a sentence about some parameters, and the fix.
type Trouble = (Code, &'static str, String);

fn find_params<'a>(
    reference: &ClassParameters,
    auto_mode: bool,
    cluster: &'a Cluster,
) -> Result<Cow<'a, IngressClassParamsSpec>, Trouble> {
    let group = if auto_mode { "eks.amazonaws.com" } else { "elbv2.k8s.aws" };
    if reference.kind != "IngressClassParams" || reference.api_group.as_deref() != Some(group) {
        let fix = format!("give the class's parameters apiGroup: {group} and kind: IngressClassParams");
        return Err((Code::InvalidValue, "which are of an unknown kind", fix));
    }
    let found = match auto_mode {
        false => cluster.class_params.named(&reference.name).map(|params| Cow::Borrowed(&params.spec)),
        true => cluster.auto_mode_class_params.named(&reference.name).map(|params| {
            let params = api::auto_mode::IngressClassParams { metadata: Default::default(), spec: params.spec.clone() };
            Cow::Owned(api::IngressClassParams::from(params).spec)
        }),
    };
    found.ok_or_else(|| {
        (Code::MissingObject, "which do not exist", format!("create that IngressClassParams of {group}"))
    })
}

/// Whether a class's namespace selector admits the Ingress; `None` if its namespace is not at hand.
pub fn selects(selector: Option<&LabelSelector>, ingress: &Ingress, cluster: &Cluster) -> Option<bool> {
    let Some(selector) = selector else { return Some(true) };
    cluster.namespaces.named(&ingress.meta.namespace).map(|namespace| namespace.meta.labels.matches(selector))
}

/// Why an Ingress that is no longer of our class still has its load balancer.
pub fn unclear(reason: Diagnostic) -> Diagnostic {
    let message = format!("{}; its rules and its load balancer stay as they are", reason.message);
    let fix = format!("{}; to give them up, delete the Ingress or name another controller's IngressClass", reason.fix);
    Diagnostic { code: Code::UnclearClass, message, fix, ..reason }
}

fn alb_class_names(cluster: &Cluster) -> impl Iterator<Item = &str> {
    let ours = cluster.ingress_classes.iter().filter(|class| class.spec.controller == CONTROLLER);
    ours.map(|class| class.meta.name.as_str())
}

fn on_class_name(ingress: &Ingress, code: Code, message: impl Into<String>, fix: impl Into<String>) -> Diagnostic {
    Diagnostic::new(code, &ingress.object_ref(), Field::Path("spec.ingressClassName".into()), message, fix)
}
