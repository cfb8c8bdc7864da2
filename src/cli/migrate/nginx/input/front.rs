//! An ALB that is already in front of nginx may keep clients out, and the new one would lead around it.

use lbc_core::annotations::alb;
use lbc_core::cluster::{Ingress, Object};
use serde_json::Value;

use super::classes::stated_class;
use super::installation::Installation;
use super::{Objects, identity};
use crate::cli::connect::text;
use crate::cli::migrate::nginx::catalog::{mentions, sounds_restricting};
use crate::cli::migrate::nginx::findings::{BehindAlb, Obstacle};

/// Parts of the annotations and of the fields of IngressClassParams that restrict a whole ALB.
const BALANCER_WORDS: &str = "cidrs mutual-authentication prefixlists security-group waf";

/// `None` unless the Ingress leads to nginx, and it, its class or another member of its group restricts access.
pub fn guard_in_front(ingress: &Ingress, installation: &Installation, objects: &Objects) -> Option<Obstacle> {
    let leads_to = |service: &&Value| {
        let (_, namespace, name) = identity(service);
        namespace == *ingress.meta.namespace && lbc_core::frontend::ingress::uses_service(ingress, &name)
    };
    installation.services.iter().copied().find(leads_to)?;
    let group = group_of(ingress, objects);
    let members = objects.ingresses.iter().filter(|other| group.is_some() && group_of(other, objects) == group);
    let (object, field) = annotation(ingress, |key| key.contains("conditions.") || sounds_restricting(key))
        .or_else(|| [ingress].into_iter().chain(members).find_map(|member| balancer_restriction(member, objects)))?;
    let front = ingress.object_ref();
    let reason = "it restricts access in front of nginx, and the new load balancer would bypass it";
    let choices = format!("give this command the files without {front}, and add the restrictions to the output");
    Some(Obstacle::new(&object, field, reason, choices).behind_alb(BehindAlb::Fails))
}

/// The object and the key.
fn annotation(ingress: &Ingress, is_wanted: impl Fn(&str) -> bool) -> Option<(String, &str)> {
    let (key, _) = ingress.meta.annotations.iter().find(|(key, _)| is_wanted(key))?;
    Some((ingress.object_ref().to_string(), key))
}

fn balancer_restriction<'a>(member: &'a Ingress, objects: &'a Objects) -> Option<(String, &'a str)> {
    annotation(member, |key| mentions(BALANCER_WORDS, key)).or_else(|| {
        let params = params_of(member, objects)?;
        let field = params["spec"].as_object()?.keys().find(|field| mentions(BALANCER_WORDS, field))?;
        Some((format!("IngressClassParams {}", identity(params).2), field.as_str()))
    })
}

fn params_of<'a>(ingress: &Ingress, objects: &'a Objects) -> Option<&'a Value> {
    let class = objects.get("IngressClass", "", stated_class(ingress)?)?;
    objects.get("IngressClassParams", "", text(&class["spec"]["parameters"]["name"]))
}

fn group_of<'a>(ingress: &'a Ingress, objects: &'a Objects) -> Option<&'a str> {
    let of_class = params_of(ingress, objects).and_then(|params| params["spec"]["group"]["name"].as_str());
    of_class.or(ingress.meta.annotations.get(alb::GROUP_NAME.name()))
}
