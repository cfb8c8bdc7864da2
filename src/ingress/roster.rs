//! Which stack an Ingress belongs to, and which Ingresses a stack has.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::class::{Claim, Class, claim, is_ours, looks_meant_for_us};
use crate::annotations::{alb, quote};
use crate::build;
use crate::cluster::{Cluster, Ingress, Link, Object};
use crate::diagnostic::{Code, Diagnostic, Field};
use crate::model::{Departure, Destination, GROUP_FINALIZER, Roster, StackId, StackKind};
use crate::settings::Settings;

/// The stack that it belongs to, and those whose finalizer it holds.
pub fn stacks_of(ingress: &Ingress, cluster: &Cluster, settings: &Settings) -> Vec<StackId> {
    let mut stacks: Vec<_> = home(ingress, cluster, settings).into_iter().chain(finalized_by(ingress)).collect();
    stacks.sort();
    stacks.dedup();
    stacks
}

pub fn roster(id: &StackId, cluster: &Cluster, settings: &Settings) -> Roster {
    gather(id, candidates(id, cluster).map(Arc::as_ref), cluster, settings)
}

/// The rosters of all stacks, in one pass over the Ingresses.
pub fn rosters(cluster: &Cluster, settings: &Settings) -> Vec<Roster> {
    let mut stacks = BTreeMap::<_, Vec<&Ingress>>::new();
    for ingress in cluster.ingresses.iter() {
        for id in stacks_of(ingress, cluster, settings) {
            stacks.entry(id).or_default().push(ingress);
        }
    }
    stacks.into_iter().map(|(id, ingresses)| gather(&id, ingresses, cluster, settings)).collect()
}

/// Why an Ingress that is in no stack, and looks meant for this controller, is not served.
pub fn unclaimed(ingress: &Ingress, cluster: &Cluster, settings: &Settings) -> Vec<Diagnostic> {
    let served_by_another = !ingress.status.load_balancer.ingress.is_empty();
    let suspect = || looks_meant_for_us(ingress, settings) && !served_by_another;
    let reason = match claim(ingress, cluster, settings) {
        _ if ingress.meta.is_deleting() => None,
        Claim::Ours(class) => group(ingress, &class).err(),
        Claim::Undecided(fault) if is_ours(ingress, cluster, settings) => Some(fault),
        Claim::Undecided(fault) | Claim::Foreign(fault) => Some(fault).filter(|_| suspect()),
    };
    reason.into_iter().collect()
}

/// Why an Ingress is in no stack, whoever it looks meant for.
pub fn objection(ingress: &Ingress, cluster: &Cluster, settings: &Settings) -> Option<Diagnostic> {
    match claim(ingress, cluster, settings) {
        Claim::Ours(class) => group(ingress, &class).err(),
        Claim::Undecided(fault) | Claim::Foreign(fault) => Some(fault),
    }
}

pub(super) fn home(ingress: &Ingress, cluster: &Cluster, settings: &Settings) -> Option<StackId> {
    match destination(ingress, cluster, settings) {
        Some(Destination::Stack(id)) => Some(id),
        _ => None,
    }
}

/// The Ingresses that may have to do with a stack.
pub(super) fn candidates<'a>(id: &StackId, cluster: &'a Cluster) -> Box<dyn Iterator<Item = &'a Arc<Ingress>> + 'a> {
    match id.owner() {
        Some((namespace, name)) => Box::new(cluster.ingresses.get(namespace, name).into_iter()),
        None if is_group_of_a_class(&id.name, cluster) => Box::new(cluster.ingresses.iter()),
        None => Box::new(cluster.ingresses.linked(Link::to_stack(id))),
    }
}

/// An Ingress joins such a group without naming it.
fn is_group_of_a_class(name: &str, cluster: &Cluster) -> bool {
    let of_auto_mode = cluster.auto_mode_class_params.iter().flat_map(|params| &params.spec.group);
    let groups = cluster.class_params.iter().flat_map(|params| &params.spec.group);
    groups.chain(of_auto_mode).any(|group| group.name.trim() == name)
}

pub(super) fn gather<'a>(
    id: &StackId,
    ingresses: impl IntoIterator<Item = &'a Ingress>,
    cluster: &Cluster,
    settings: &Settings,
) -> Roster {
    let finalizer = id.finalizer();
    let (mut members, mut departures) = (Vec::new(), Vec::new());
    for ingress in ingresses {
        match (destination(ingress, cluster, settings), ingress.meta.has_finalizer(&finalizer)) {
            (Some(Destination::Stack(home)), _) if home == *id => members.push(ingress),
            (None, true) => members.push(ingress),
            (Some(destination), true) => departures.push(departure(ingress, destination)),
            (_, false) => {}
        }
    }
    members.sort_by_cached_key(|Ingress { meta, .. }| {
        (alb::GROUP_ORDER.peek(&meta.annotations).or(0), format!("{}/{}", meta.namespace, meta.name))
    });
    Roster { id: id.clone(), members: members.into_iter().map(build::member).collect(), departures }
}

/// The stack that its class or its annotation names, or else its own.
pub(super) fn group(ingress: &Ingress, class: &Class) -> Result<StackId, Diagnostic> {
    let of_class = class.params.group.as_ref().map(|group| group.name.as_str());
    match of_class.or(ingress.meta.annotations.get(alb::GROUP_NAME.name())) {
        None => Ok(own_stack(ingress)),
        Some(name) if is_group_name(name.trim()) => Ok(StackId::of_group(name.trim())),
        Some(name) => {
            let (field, whose) = match of_class {
                Some(_) => (Field::Path("spec.ingressClassName".into()), "the class's group name "),
                None => (alb::GROUP_NAME.field(), ""),
            };
            let message = format!("{whose}{} is not a valid group name", quote(name));
            let fix = "use at most 63 lower-case letters, digits, '-' and '.', with a letter or digit at both ends";
            Err(Diagnostic::new(Code::InvalidValue, &ingress.object_ref(), field, message, fix))
        }
    }
}

/// `None` if it cannot be decided.
fn destination(ingress: &Ingress, cluster: &Cluster, settings: &Settings) -> Option<Destination> {
    if ingress.meta.is_deleting() {
        return Some(Destination::Deleted);
    }
    match claim(ingress, cluster, settings) {
        Claim::Ours(class) => group(ingress, &class).ok().map(Destination::Stack),
        Claim::Foreign(_) => Some(Destination::Released),
        Claim::Undecided(_) => None,
    }
}

fn departure(ingress: &Ingress, destination: Destination) -> Departure {
    let attributes = alb::LOAD_BALANCER_ATTRIBUTES.peek(&ingress.meta.annotations).or_default();
    build::departure(ingress, destination, &attributes)
}

fn finalized_by(ingress: &Ingress) -> impl Iterator<Item = StackId> {
    let own = Some(own_stack(ingress)).filter(|id| ingress.meta.has_finalizer(&id.finalizer()));
    let groups = ingress.meta.finalizers.iter().filter_map(|finalizer| finalizer.strip_prefix(GROUP_FINALIZER));
    groups.map(StackId::of_group).chain(own)
}

fn own_stack(ingress: &Ingress) -> StackId {
    StackId::of_object(StackKind::Ingress, &ingress.meta.namespace, &ingress.meta.name)
}

fn is_group_name(name: &str) -> bool {
    let plain = |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
    name.len() <= 63
        && name.starts_with(plain)
        && name.ends_with(plain)
        && name.chars().all(|character| plain(character) || matches!(character, '-' | '.'))
}
