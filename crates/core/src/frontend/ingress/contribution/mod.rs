//! A parsed Ingress in the assembler's terms.

mod frontend_nlb;
mod routing;
mod settings;

use super::parse::ParsedIngress;
use super::{certificates, stacks_of};
use crate::annotations::{Key, Reader, Reading};
use crate::assemble::contribution::{Contribution, MemberRole, StatedAt, Statement};
use crate::cluster::{Cluster, Ingress, Object};
use crate::diagnostic::{Code, Diagnostic, Field, Kind};
use crate::model::{GROUP_FINALIZER, StackId};
use crate::settings::Settings;

pub(super) fn of<'a>(
    member: ParsedIngress<'a>,
    role: MemberRole,
    id: &StackId,
    cluster: &Cluster,
    settings: &Settings,
) -> Contribution<'a> {
    let ingress = member.ingress;
    let mut contribution = Contribution::new(Kind::Ingress, &ingress.meta, role, id);
    contribution.standing = member.standing;
    contribution.packs = member.packs;
    contribution.diagnostics = member.reader.finish();

    let addresses = &ingress.status.load_balancer.ingress;
    let history = &mut contribution.history;
    history.was_deployed = !addresses.is_empty();
    history.was_internal = addresses.iter().flat_map(|one| &one.hostname).any(|name| name.starts_with("internal-"));
    history.is_arriving = id.is_group() && stacks_of(ingress, cluster, settings).len() > 1;

    let groups = ingress.meta.finalizers.iter().filter_map(|finalizer| finalizer.strip_prefix(GROUP_FINALIZER));
    contribution.former_groups = groups.filter(|_| id.is_borrowed()).collect();

    let borrower = member.class.borrower(ingress);
    contribution.borrows = borrower.statement();
    contribution.diagnostics.extend(borrower.overruled());
    contribution.balancer = settings::of_balancer(&member);
    contribution.listeners = settings::of_listeners(&member);
    contribution.conditional_diagnostics = settings::unused_annotations(&member);
    contribution.ports = routing::ports(&member);
    contribution.certificates = routing::certificates(&member);
    contribution.certificate_hosts = certificates::hosts(ingress);
    contribution.rules = routing::rules(&member, settings);
    contribution.defaults = Vec::from_iter(routing::default(&member));
    contribution.target_groups = routing::target_groups(member, id, settings);
    contribution
}

/// The annotation if the Ingress has it; a setting may also come from the class or from a default.
fn field(ingress: &Ingress, key: &str) -> Field {
    if ingress.meta.annotations.contains_key(key) { Field::Annotation(key.into()) } else { Field::Object }
}

fn stated_at<K>(ingress: &Ingress, key: Key<K>) -> StatedAt {
    StatedAt { key: key.name(), field: field(ingress, key.name()) }
}

/// Of a value that has been parsed already.
fn stated<K, T: Clone>(ingress: &Ingress, key: Key<K>, value: &Reading<T>) -> Statement<T> {
    Statement::new(value.clone(), stated_at(ingress, key))
}

/// Of an annotation whose faults count only if the assembler needs its value.
fn if_needed<K, T>(ingress: &Ingress, key: Key<K>, read: impl FnOnce(&Reader) -> Reading<T>) -> Statement<T> {
    let reader = Reader::new(ingress.object_ref(), &ingress.meta.annotations);
    Statement { value: read(&reader), at: stated_at(ingress, key), faults: reader.finish() }
}

/// The warning that an annotation does nothing, if the Ingress has it.
fn no_effect(ingress: &Ingress, key: &str, cause: &str, fix: &str) -> Option<Diagnostic> {
    let field = Some(field(ingress, key)).filter(|field| *field != Field::Object)?;
    let message = format!("{cause}, so the annotation has no effect");
    Some(Diagnostic::new(Code::NoEffect, &ingress.object_ref(), field, message, fix))
}
