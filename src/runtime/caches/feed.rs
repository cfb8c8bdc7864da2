//! Applies what one kind's watch reports to the caches.

use std::collections::HashSet;

use lbc_core::cluster::{AnyObject, Change, DecodeError, Unreadable};
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::doubt::Doubt;
use lbc_core::text::Text;
use serde::Deserialize;

use super::{Caches, Progress, Stage};
use crate::runtime::api::{ApiError, Update};
use crate::runtime::{Events, METRICS};

pub struct Feed {
    kind: Kind,
    caches: Caches,
    events: Events,
    stage: Stage,
    /// What the list under way has held so far. The first attempt needs none: the table starts empty.
    seen: Option<HashSet<(Text, Text)>>,
    attempted: bool,
    /// A list's changes are announced once it is whole, so that nobody acts on half of it.
    pending: Option<Vec<Change>>,
    last_failure: Option<ApiError>,
}

/// What can be read of any object.
#[derive(Deserialize)]
struct Identified {
    metadata: Identity,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Identity {
    namespace: String,
    name: String,
    uid: String,
}

impl Feed {
    pub fn new(kind: Kind, caches: Caches, events: Events) -> Self {
        METRICS.set_watch_failing(kind, false);
        let stage = Stage::Waiting;
        Self { kind, caches, events, stage, seen: None, attempted: false, pending: None, last_failure: None }
    }

    pub fn apply(&mut self, update: Update<'_>) {
        match update {
            Update::Listing => {
                self.seen = std::mem::replace(&mut self.attempted, true).then(HashSet::new);
                self.pending.get_or_insert_default();
            }
            Update::Put(json) => match AnyObject::decode(self.kind, json) {
                Ok(object) => self.put(object),
                Err(error) => self.report_unreadable(json, &error),
            },
            Update::Deleted(json) => {
                if let Some(object) = self.identify(json) {
                    self.remove(&object);
                }
            }
            Update::Listed => self.finish_list(),
            Update::Reached(version) => self.publish(|progress| progress.version = version),
            Update::Watching => self.recover(),
            Update::Failed(error) => self.fail(error),
        }
    }

    fn put(&mut self, object: AnyObject) {
        let meta = object.meta();
        if let Some(seen) = &mut self.seen {
            seen.insert((meta.namespace.clone(), meta.name.clone()));
        }
        self.forget_unreadable(&meta.namespace, &meta.name);
        let change = self.caches.write(|cluster| cluster.put(object));
        self.announce(change);
    }

    fn remove(&mut self, object: &ObjectRef) {
        METRICS.set_failing(object, false);
        let change = self.caches.write(|cluster| cluster.remove(self.kind, &object.namespace, &object.name));
        self.forget_unreadable(&object.namespace, &object.name);
        self.announce(change);
    }

    /// A list may show another object under the same name, so the uid does not count.
    fn forget_unreadable(&self, namespace: &str, name: &str) {
        let is_same = |other: &ObjectRef, _: &mut Unreadable| {
            other.kind == self.kind && other.namespace == namespace && other.name == name
        };
        for (object, _) in self.caches.write(|cluster| Vec::from_iter(cluster.unreadable.extract_if(.., is_same))) {
            METRICS.set_failing(&object, false);
            self.caches.notify_recovery();
        }
    }

    fn announce(&mut self, change: Option<Change>) {
        match (change, &mut self.pending) {
            (Some(change), None) => self.caches.notify(&change),
            (Some(change), Some(pending)) if self.stage != Stage::Waiting => pending.push(change),
            _ => {}
        }
    }

    fn identify(&self, json: &str) -> Option<ObjectRef> {
        let Identity { namespace, name, uid } = serde_json::from_str::<Identified>(json).ok()?.metadata;
        Some(ObjectRef { kind: self.kind, namespace, name, uid })
    }

    fn report_unreadable(&mut self, json: &str, error: &DecodeError) {
        let Some(object) = self.identify(json) else { return };
        if let Some(seen) = &mut self.seen {
            seen.insert((object.namespace.as_str().into(), object.name.as_str().into()));
        }
        let unreadable = Unreadable::new(json, error);
        let diagnostic = Doubt::Unreadable(&object, &unreadable).on(&object);
        tracing::error!(%object, %error, "cannot read an object");
        self.events.warning(&object, diagnostic.code.reason(), diagnostic.to_string());
        METRICS.set_failing(&object, true);
        self.caches.write(|cluster| cluster.unreadable.insert(object, unreadable));
    }

    fn finish_list(&mut self) {
        if let Some(seen) = self.seen.take() {
            let cluster = self.caches.read();
            let stored = cluster.metas(self.kind).map(|meta| meta.object_ref(self.kind));
            let unreadable = cluster.unreadable.keys().filter(|object| object.kind == self.kind).cloned();
            let was_seen =
                |object: &ObjectRef| seen.contains(&(Text::from(&*object.namespace), Text::from(&*object.name)));
            let gone: Vec<_> = stored.chain(unreadable).filter(|object| !was_seen(object)).collect();
            drop(cluster);
            gone.iter().for_each(|object| self.remove(object));
        }
        if self.stage == Stage::Undefined {
            tracing::info!(kind = %self.kind, group = self.kind.group(), "the CRD is installed now");
        }
        self.enter(Stage::Listed);
        for change in self.pending.take().unwrap_or_default() {
            self.caches.notify(&change);
        }
    }

    fn fail(&mut self, error: &ApiError) {
        let kind = self.kind;
        let group = self.kind.group();
        if self.last_failure.replace(error.clone()).as_ref() != Some(error) {
            match error.status {
                Some(404) => tracing::info!(%kind, group, "no CRD; it is picked up once installed"),
                Some(403) => tracing::error!(%kind, %error, "the controller's role must allow list and watch"),
                _ => tracing::warn!(%kind, %error, "cannot watch; trying again"),
            }
        }
        // What was once listed stays: a failed read never means that objects are gone.
        if error.is_not_found() && self.caches.read().metas(kind).next().is_none() {
            self.enter(Stage::Undefined);
            return self.set_stale(None);
        }
        if error.is_forbidden() && self.stage != Stage::Listed {
            self.enter(Stage::Forbidden);
        }
        self.set_stale(Some(error.to_string()));
    }

    /// A list alone does not end the trouble: without its watch, the table is out of date again at once.
    fn recover(&mut self) {
        if self.last_failure.take().is_some() {
            tracing::info!(kind = %self.kind, "the watch works");
            self.set_stale(None);
        }
    }

    fn set_stale(&self, failure: Option<String>) {
        METRICS.set_watch_failing(self.kind, failure.is_some());
        if let Some(failure) = failure {
            self.caches.write(|cluster| cluster.stale.insert(self.kind, failure));
        } else if self.caches.write(|cluster| cluster.stale.remove(&self.kind)).is_some() {
            self.caches.notify_recovery();
        }
    }

    fn enter(&mut self, stage: Stage) {
        self.stage = stage;
        self.publish(|progress| progress.stage = stage);
    }

    fn publish(&self, edit: impl FnOnce(&mut Progress)) {
        if let Some(progress) = self.caches.0.kinds.get(&self.kind) {
            progress.send_modify(edit);
        }
    }
}
