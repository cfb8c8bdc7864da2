//! Which group an Ingress names, and whether it may join it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::class::{Class, selects};
use super::shards::joined_shards;
use crate::annotations::{alb, is_group_name, quote};
use crate::assemble::borrowing;
use crate::cluster::{Cluster, Ingress, Object};
use crate::diagnostic::{Code, Diagnostic, Field};
use crate::model::{StackId, StackKind};
use crate::settings::Settings;

/// The borrowed load balancer or the group that its class or its annotation names, or else its own stack.
pub fn group(ingress: &Ingress, class: &Class, cluster: &Cluster, settings: &Settings) -> Result<StackId, Diagnostic> {
    let borrower = class.borrower(ingress);
    if let Some(id) = borrower.stack(cluster)? {
        let field = borrower.statement().at.field;
        return match field {
            Field::Annotation(_) => check_flag(ingress, &id, field, settings).map(|()| id),
            _ => Ok(id),
        };
    }
    let of_class = class.params.group.as_ref().map(|group| group.name.as_str());
    let Some(name) = of_class.or(ingress.meta.annotations.get(alb::GROUP_NAME.name())) else {
        return Ok(own_stack(ingress));
    };
    if !is_group_name(name.trim()) {
        let (field, whose) = match of_class {
            Some(_) => (Field::Path("spec.ingressClassName".into()), "the class's group name "),
            None => (alb::GROUP_NAME.field(), ""),
        };
        let message = format!("{whose}{} is not a valid group name", quote(name));
        let fix = "use at most 63 lower-case letters, digits, '-' and '.', with a letter or digit at both ends";
        return Err(Diagnostic::new(Code::InvalidValue, &ingress.object_ref(), field, message, fix));
    }
    let id = StackId::of_group(name.trim());
    match of_class {
        Some(_) => Ok(id),
        None => admit_by_annotation(ingress, &id, cluster, settings).map(|()| id),
    }
}

fn admit_by_annotation(
    ingress: &Ingress,
    id: &StackId,
    cluster: &Cluster,
    settings: &Settings,
) -> Result<(), Diagnostic> {
    let field = alb::GROUP_NAME.field();
    let Some(params) = excluded_by(ingress, id, cluster) else { return check_flag(ingress, id, field, settings) };
    let message = format!(
        "the group {} is that of IngressClassParams {params}, whose namespaceSelector does not select this namespace",
        id.name()
    );
    let fix = "name another group, or ask whoever owns this one to admit the namespace";
    Err(Diagnostic::new(Code::NotAdmitted, &ingress.object_ref(), field, message, fix))
}

/// The flag forbids new uses of an annotation to share a load balancer, and leaves those who share one where they are.
fn check_flag(ingress: &Ingress, id: &StackId, field: Field, settings: &Settings) -> Result<(), Diagnostic> {
    let is_on_a_shard = id.shard().is_some_and(|(group, _)| joined_shards(&ingress.meta, group).next().is_some());
    let has_joined = (is_on_a_shard || ingress.meta.has_finalizer(&id.finalizer()))
        && !ingress.status.load_balancer.ingress.is_empty();
    if !settings.disable_ingress_group_name_annotation || has_joined {
        return Ok(());
    }
    let message = "--disable-ingress-group-name-annotation forbids joining a group this way";
    let fix = "remove the annotation, and name a class whose IngressClassParams have the group";
    Err(Diagnostic::new(Code::NotAdmitted, &ingress.object_ref(), field, message, fix))
}

/// The name of IngressClassParams that keep the Ingress's namespace out of a group, if none let it in.
pub fn excluded_by<'a>(ingress: &Ingress, id: &'a StackId, cluster: &'a Cluster) -> Option<&'a str> {
    if id.is_borrowed() {
        return borrowing::excluded_by(&ingress.meta.namespace, id, cluster);
    }
    let group = id.shard().map_or(id.name(), |(group, _)| group);
    let is_admitted = guards(group, cluster).any(|guard| selects(guard.selector, ingress, cluster) == Some(true));
    guards(group, cluster).next().filter(|_| !is_admitted).map(|guard| guard.params)
}

/// IngressClassParams that name a group.
struct Guard<'a> {
    params: &'a str,
    selector: Option<&'a LabelSelector>,
}

fn guards<'a>(group: &'a str, cluster: &'a Cluster) -> impl Iterator<Item = Guard<'a>> {
    let own = cluster.class_params.iter().map(|one| (&one.meta, &one.spec.group, &one.spec.namespace_selector));
    let of_auto_mode =
        cluster.auto_mode_class_params.iter().map(|one| (&one.meta, &one.spec.group, &one.spec.namespace_selector));
    let naming =
        own.chain(of_auto_mode).filter(move |(_, named, _)| named.as_ref().is_some_and(|one| one.name.trim() == group));
    naming.map(|(meta, _, selector)| Guard { params: &meta.name, selector: selector.as_ref() })
}

/// An Ingress joins such a group without naming it.
pub fn is_group_of_a_class(id: &StackId, cluster: &Cluster) -> bool {
    match id.is_borrowed() {
        true => borrowing::is_named_by_ingress_class(id, cluster),
        false => guards(id.name(), cluster).next().is_some(),
    }
}

pub fn own_stack(ingress: &Ingress) -> StackId {
    StackId::of_object(StackKind::Ingress, &ingress.meta.namespace, &ingress.meta.name)
}
