//! Reads one Ingress alone, with the Services behind it. Nothing here knows of AWS or of the other members.

mod action;
mod advice;
mod auth;
mod balancer;
mod condition;
mod listener;
mod overflow;
mod restrictions;
mod route;
mod target_group;

use std::collections::BTreeSet;

use super::class::{Class, IngressClaim, claim, unclear};
use super::group::group;
use crate::annotations::{Family, Key, Reader, Reading, alb, own};
use crate::assemble::Fault;
use crate::assemble::contribution::MemberStanding;
use crate::aws_values;
use crate::cluster::{Cluster, Ingress, Object};
use crate::diagnostic::{Code, Field, ObjectRef};
use crate::limits::{self, Excess};
use crate::settings::Settings;
pub use action::{ForwardTarget, service_ports, uses_service};
pub use auth::Login;
pub use balancer::ParsedAlb;
pub use condition::refused_conditions;
pub use listener::{CertificateSource, ParsedListeners};
pub use route::{ParsedPath, ParsedPaths, ParsedResponse};
pub use target_group::IngressTargetGroup;

pub(super) struct ParsedIngress<'a> {
    pub ingress: &'a Ingress,
    pub class: Class<'a>,
    /// Holds its diagnostics.
    pub reader: Reader<'a>,
    pub standing: MemberStanding,
    pub packs: bool,
    pub balancer: ParsedAlb,
    pub listeners: ParsedListeners,
    pub routes: ParsedPaths<'a>,
}

impl ParsedIngress<'_> {
    pub fn object(&self) -> &ObjectRef {
        self.reader.object()
    }

    /// As far as the Ingress alone shows.
    pub fn will_be_served(&self) -> bool {
        self.standing == MemberStanding::Active && !self.reader.has_errors()
    }
}

/// What every part of the parser reads from.
struct IngressInput<'a, 'b> {
    ingress: &'a Ingress,
    class: &'b Class<'a>,
    reader: &'b Reader<'a>,
    cluster: &'a Cluster,
    settings: &'b Settings,
    /// The cluster is only what some files hold, so a Service that it lacks may well exist.
    partial: bool,
    packs: bool,
}

pub(super) fn ingress<'a>(
    ingress: &'a Ingress,
    suspended: bool,
    cluster: &'a Cluster,
    settings: &Settings,
    partial: bool,
) -> ParsedIngress<'a> {
    let reader = Reader::new(ingress.object_ref(), &ingress.meta.annotations);
    let (class, class_is_known) = match claim(ingress, cluster, settings) {
        IngressClaim::Ours(class) => (*class, true),
        IngressClaim::Foreign { reason, .. } => {
            reader.add(unclear(reason));
            (Class::default(), false)
        }
        IngressClaim::Undecided(fault) | IngressClaim::Refused(fault) => {
            reader.add(fault);
            (Class::default(), false)
        }
    };
    match group(ingress, &class, cluster, settings) {
        Ok(id) => overflow::check(&reader, &class, &id),
        Err(fault) => reader.add(fault),
    }
    reader.check_member_keys(Family::Alb);
    reader.get(alb::GROUP_ORDER);

    let packs = packs(&class, &reader);
    let input = IngressInput { ingress, class: &class, reader: &reader, cluster, settings, partial, packs };
    let mut balancer = ParsedAlb::read(&input);
    let mut listeners = ParsedListeners::read(&input);
    let routes = ParsedPaths::read(&input, listeners.is_secure());
    check_size(&input, &listeners, &routes);
    advice::on_unused_settings(&input, &listeners, &routes);
    restrictions::check(&input, &balancer, &listeners, &routes);
    aws_values::check_annotations(&reader, Family::Alb);
    if !class_is_known {
        balancer.forget_what_a_class_can_set();
        listeners.forget_what_a_class_can_set();
    }
    let standing = match (suspended, class_is_known) {
        (true, _) => MemberStanding::Suspended,
        (false, false) => MemberStanding::Held,
        (false, true) => MemberStanding::Active,
    };
    ParsedIngress { ingress, class, reader, standing, packs, balancer, listeners, routes }
}

fn check_size(input: &IngressInput, listeners: &ParsedListeners, routes: &ParsedPaths) {
    let rules_for = |path: &ParsedPath| match input.packs {
        true => limits::split(&path.conditions).map_or(1, |pieces| pieces.len()),
        false => 1,
    };
    let rules_per_port: usize = routes.rules.iter().map(rules_for).sum();
    let ports = listeners.ports.as_ref().map_or(1, |ports| ports.len());
    input.fits(Field::Path("spec.rules".into()), limits::RULES_PER_OBJECT.check_count(rules_per_port * ports));
}

/// The class's word counts over the Ingress's.
fn packs<'a>(class: &Class<'a>, reader: &Reader<'a>) -> bool {
    let own = reader.get(own::PACK);
    let Some((kind, params)) = class.params_meta else { return own.or(false) };
    let agreed = Reader::new(params.object_ref(kind), &params.annotations).over(reader).get(own::PACK);
    if own.ok().zip(agreed.ok()).is_some_and(|(own, agreed)| own != agreed) {
        let message = "the class's IngressClassParams set this too, and win";
        reader.report(Code::NoEffect, own::PACK, message, "remove the annotation, or use another class");
    }
    agreed.or(false)
}

impl IngressInput<'_, '_> {
    /// The class's value replaces the annotation, which is then not read.
    fn class_or<T: PartialEq>(&self, of_class: Option<T>, key: Key<T>) -> Reading<T> {
        let Some(value) = of_class else { return self.reader.get(key) };
        let annotated = key.peek(&self.ingress.meta.annotations);
        if !annotated.is_absent() && annotated.as_ref() != Reading::Stated(&value) {
            self.overridden(key);
        }
        Reading::Stated(value)
    }

    /// The names of the Services and actions that the paths lead to.
    fn path_backends(&self) -> BTreeSet<&str> {
        let paths = self.ingress.spec.rules.iter().flat_map(|rule| &rule.http).flat_map(|http| &http.paths);
        paths.flat_map(|path| &path.backend.service).map(|backend| backend.name.as_str()).collect()
    }

    fn overridden<T>(&self, key: Key<T>) {
        let message = "the class's IngressClassParams set this too, and win";
        self.reader.report(Code::NoEffect, key, message, "remove the annotation, or use another class");
    }

    /// Passes on the value; a fault is reported at `field`.
    fn checked<T>(&self, field: Field, result: Result<T, Fault>) -> Reading<T> {
        result.map(Reading::Stated).unwrap_or_else(|fault| {
            self.reader.add(fault.on(self.reader.object(), field));
            Reading::Unreadable
        })
    }

    /// Whether a limit is kept; an excess is reported at `field`.
    fn fits(&self, field: Field, result: Result<(), Excess>) -> bool {
        self.checked(field, result.map_err(Fault::from)).ok().is_some()
    }

    fn class_fault<T>(&self, message: String) -> Reading<T> {
        let fault = Fault::invalid(message, "correct the IngressClassParams of this Ingress's class");
        self.checked(Field::Path("spec.ingressClassName".into()), Err(fault))
    }
}

fn unless_empty<T: Clone + Default + PartialEq>(value: &T) -> Option<T> {
    (*value != T::default()).then(|| value.clone())
}
