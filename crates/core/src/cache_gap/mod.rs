//! Holds what depends on a part of the snapshot that may be wrong: a kind whose watch is failing, or an object that
//! does not decode. Acting on either would take what cannot be seen for deleted. It does no I/O.

mod binding;
mod stack;
#[cfg(test)]
mod tests;

use crate::cluster::{Cluster, Unreadable};
use crate::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef};
use crate::model::StackId;
pub use binding::of_binding;
pub use stack::{hold_members, of_stack};

#[derive(Clone, Copy, Debug)]
pub enum CacheGap<'a> {
    /// With the watch's last failure.
    Stale(Kind, &'a str),
    Unreadable(&'a ObjectRef, &'a Unreadable),
}

impl<'a> CacheGap<'a> {
    fn stale(kinds: impl IntoIterator<Item = Kind>, cluster: &'a Cluster) -> Option<Self> {
        kinds.into_iter().find_map(|kind| Some(Self::Stale(kind, cluster.stale.get(&kind)?)))
    }

    fn unreadable(cluster: &'a Cluster, matters: impl Fn(&ObjectRef, &Unreadable) -> bool) -> Option<Self> {
        let found = cluster.unreadable.iter().find(|(object, unreadable)| matters(object, unreadable));
        found.map(|(object, unreadable)| Self::Unreadable(object, unreadable))
    }

    /// Tells an object why it is held.
    pub fn on(self, held: &ObjectRef) -> Diagnostic {
        match self {
            Self::Stale(kind, failure) => {
                let message = format!("nothing is changed in AWS while the watch of the kind {kind} fails: {failure}");
                let fix = format!("let the controller reach the API server, and list and watch {}", kind.resource());
                Diagnostic::new(Code::WatchFailing, held, Field::Object, message, fix)
            }
            Self::Unreadable(object, Unreadable { cause, .. }) => {
                let message = format!("nothing is changed in AWS while {object} cannot be read: {cause}");
                let fix = "correct that field, or run a release of the controller that knows its value";
                Diagnostic::new(Code::UnreadableObject, held, Field::Object, message, fix)
            }
        }
    }
}

/// Why an accelerator must stay as it is. Its endpoints are judged one by one, with [`Cluster::may_hide`].
pub fn of_accelerator<'a>(accelerator: &ObjectRef, cluster: &'a Cluster) -> Option<CacheGap<'a>> {
    CacheGap::stale([accelerator.kind], cluster)
        .or_else(|| CacheGap::unreadable(cluster, |object, _| object == accelerator))
}

/// Whether an object that its table lacks may exist nonetheless.
pub fn may_exist(kind: Kind, namespace: &str, name: &str, cluster: &Cluster) -> bool {
    cluster.stale.contains_key(&kind)
        || cluster.unreadable.keys().any(|object| object.kind == kind && is_named(object, namespace, name))
}

fn is_named(object: &ObjectRef, namespace: &str, name: &str) -> bool {
    object.namespace == namespace && object.name == name
}

/// As the stack's owner does, a reference to that, or the labels of a binding that the stack generated.
fn names_stack(unreadable: &Unreadable, id: &StackId) -> bool {
    id.labels().values().all(|part| unreadable.mentions(part))
}
