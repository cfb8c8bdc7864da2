//! Whose a group is. It belongs to one namespace, and another may use it only if both list it in `aws-lbc/groups`.

use std::collections::BTreeSet;

use crate::annotations::{Reader, is_group_name, own, quote};
use crate::cluster::{Cluster, Link, Meta, Namespace, Object, Service};
use crate::diagnostic::{Code, Diagnostic};
use crate::facts::Live;
use crate::model::{Stack, StackId};

/// Its key among the stored [`Restrictions`](crate::model::Restrictions).
const RECORD: &str = "namespace";

/// The groups in a Namespace's annotation.
pub fn listed_by(namespace: &Meta) -> BTreeSet<StackId> {
    let names = own::GROUPS.peek(&namespace.annotations).or_default();
    names.iter().map(|name| StackId::of_service_group(name)).collect()
}

/// Warns of the entries that no group can have as its name. The others count all the same.
pub fn check_namespace(namespace: &Namespace) -> Vec<Diagnostic> {
    let reader = Reader::new(namespace.object_ref(), &namespace.meta.annotations);
    for entry in reader.get(own::GROUPS).or_default().iter().filter(|entry| !is_group_name(entry)) {
        let message = format!("{} is not a valid group name, so it admits no Service", quote(entry));
        reader.report(Code::NoEffect, own::GROUPS, message, "write names with commas between them, such as data, mail");
    }
    reader.finish()
}

fn lists(namespace: &str, id: &StackId, cluster: &Cluster) -> bool {
    cluster.namespaces.named(namespace).is_some_and(|found| listed_by(&found.meta).contains(id))
}

pub(super) fn may_share(one: &str, other: &str, id: &StackId, cluster: &Cluster) -> bool {
    one == other || (lists(one, id, cluster) && lists(other, id, cluster))
}

/// The namespaces in which a Service holds the group's finalizer.
pub(super) fn joined<'a>(id: &StackId, cluster: &'a Cluster) -> BTreeSet<&'a str> {
    let finalizer = id.finalizer();
    let services = cluster.services.linked(Link::to_stack(id));
    services.filter(|one| one.meta.has_finalizer(&finalizer)).map(|one| one.meta.namespace.as_str()).collect()
}

/// The namespace that a group belongs to.
pub(super) struct Home<'a> {
    namespace: String,
    id: &'a StackId,
    cluster: &'a Cluster,
}

impl<'a> Home<'a> {
    /// Anybody can write a finalizer or have an older Service, so the namespaces with target groups in AWS come first.
    /// Of several, it is the one on record, or else one that lists the group, or else that of the oldest Service.
    pub fn find<'s>(
        id: &'a StackId,
        members: impl Iterator<Item = &'s Service>,
        cluster: &'a Cluster,
        live: &Live,
    ) -> Option<Self> {
        let resources = live.target_group_resources.values();
        let present: BTreeSet<&str> = resources.filter_map(|resource| Some(resource.split_once('/')?.0)).collect();
        let is_eligible = |namespace: &str| present.is_empty() || present.contains(namespace);
        let recorded = live.restrictions.get(RECORD).and_then(BTreeSet::first).map(String::as_str);
        let recorded = recorded.filter(|namespace| live.main().is_some() && is_eligible(namespace));

        let finalizer = id.finalizer();
        let rank =
            |meta: &&Meta| (!meta.has_finalizer(&finalizer), !lists(&meta.namespace, id, cluster), meta.seniority());
        let first = members.map(|one| &one.meta).filter(|meta| is_eligible(&meta.namespace)).min_by_key(rank);
        let namespace = recorded.or(first.map(|meta| meta.namespace.as_str())).or(present.first().copied())?;
        Some(Self { namespace: namespace.into(), id, cluster })
    }

    pub fn record(&self, stack: &mut Stack) {
        stack.restrictions.insert(RECORD.into(), [self.namespace.clone()].into());
    }

    /// Why the Service may not be in the group. Where only files are known, a Namespace that they lack may well list it.
    pub fn objection(&self, service: &Service, offline: bool) -> Option<Diagnostic> {
        let Self { namespace: home, id, cluster } = self;
        let own = service.meta.namespace.as_str();
        if may_share(own, home, id, cluster) {
            return None;
        }
        let name = id.name();
        let key = own::GROUPS.name();
        let declines = |namespace: &str| {
            !lists(namespace, id, cluster) && (!offline || cluster.namespaces.named(namespace).is_some())
        };
        let refusal = |silent: String| {
            (Code::NotAdmitted, format!("the group {name} belongs to the namespace {home}, and {silent} in {key}"))
        };
        let (code, message) = match (declines(home), declines(own)) {
            (true, true) => refusal(format!("neither {home} nor {own} lists it")),
            (true, false) => refusal(format!("{home} does not list it")),
            (false, true) => refusal(format!("{own} does not list it")),
            (false, false) => (
                Code::NeedsMember,
                format!("the group {name} has Services of {home} too, so both Namespaces must list it"),
            ),
        };
        let fix = format!("use another group, or have it listed in the annotation {key} of both Namespaces");
        Some(Diagnostic::new(code, &service.object_ref(), own::GROUP.field(), message, fix))
    }
}
