//! Applies what one kind's watch reports to the caches.

use std::collections::HashSet;
use std::time::Instant;

use lbc_core::cache_gap::CacheGap;
use lbc_core::cluster::{AnyObject, Change, DecodeError, Unreadable};
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::text::Text;

use super::{Caches, ListState, SyncStatus};
use crate::runtime::watch::Update;
use crate::runtime::{ApiError, Cache, Events, METRICS, RawObject};

pub struct CacheWriter {
    kind: Kind,
    caches: Caches,
    events: Events,
    list_state: ListState,
    /// What the list under way has held so far. The first attempt needs none: the table starts empty.
    seen: Option<HashSet<(Text, Text)>>,
    attempted: bool,
    /// A list's changes are announced once it is whole, so that nobody acts on half of it.
    pending: Option<Vec<Change>>,
    last_failure: Option<ApiError>,
}

impl CacheWriter {
    pub fn new(kind: Kind, caches: Caches, events: Events) -> Self {
        METRICS.set_watch_failing(kind, false);
        let list_state = ListState::Waiting;
        Self { kind, caches, events, list_state, seen: None, attempted: false, pending: None, last_failure: None }
    }

    pub fn apply(&mut self, update: Update<'_>) {
        if matches!(update, Update::Reached(_) | Update::Watching) {
            METRICS.set_read(Cache::Watched(self.kind), Some(Instant::now()));
        }
        match update {
            Update::Listing => {
                self.seen = self.attempted.then(HashSet::new);
                self.attempted = true;
                self.pending.get_or_insert_default();
            }
            Update::Put(raw) => match AnyObject::decode(self.kind, raw.json()) {
                Ok(object) => self.put(object),
                Err(error) => self.report_unreadable(raw, &error),
            },
            Update::Deleted(raw) => self.remove(&raw.object_ref(self.kind)),
            Update::Listed => self.finish_list(),
            Update::Reached(version) => self.publish(|sync| sync.version = version),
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
        METRICS.forget_object(object);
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
            (Some(change), Some(pending)) if self.list_state != ListState::Waiting => pending.push(change),
            _ => {}
        }
    }

    fn report_unreadable(&mut self, raw: &RawObject, error: &DecodeError) {
        let object = raw.object_ref(self.kind);
        if let Some(seen) = &mut self.seen {
            seen.insert((object.namespace.as_str().into(), object.name.as_str().into()));
        }
        let unreadable = Unreadable::new(raw.json(), error);
        let diagnostic = CacheGap::Unreadable(&object, &unreadable).on(&object);
        tracing::error!(%object, %error, "cannot read an object");
        self.events.warning(&object, diagnostic.code.reason(), diagnostic.to_string());
        METRICS.set_failing(&object, true);
        self.caches.write(|cluster| cluster.unreadable.insert(object, unreadable));
    }

    /// A list has no event for an object that was deleted while nobody watched.
    fn vanished(&self, seen: &HashSet<(Text, Text)>) -> Vec<ObjectRef> {
        let cluster = self.caches.read();
        let stored = cluster.object_refs(self.kind);
        let unreadable = cluster.unreadable.keys().filter(|object| object.kind == self.kind).cloned();
        let was_seen = |object: &ObjectRef| seen.contains(&(Text::from(&*object.namespace), Text::from(&*object.name)));
        stored.chain(unreadable).filter(|object| !was_seen(object)).collect()
    }

    fn finish_list(&mut self) {
        if let Some(seen) = self.seen.take() {
            for object in self.vanished(&seen) {
                self.remove(&object);
            }
        }
        if self.list_state == ListState::NoCrd {
            tracing::info!(kind = %self.kind, group = self.kind.group(), "the CRD is installed now");
        }
        self.enter(ListState::Listed);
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
        if error.is_not_found() && self.caches.read().object_refs(kind).next().is_none() {
            self.enter(ListState::NoCrd);
            METRICS.set_read(Cache::Watched(kind), None);
            return self.set_stale(None);
        }
        if error.is_forbidden() && self.list_state != ListState::Listed {
            self.enter(ListState::Forbidden);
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

    fn enter(&mut self, list_state: ListState) {
        self.list_state = list_state;
        self.publish(|sync| sync.list_state = list_state);
    }

    fn publish(&self, edit: impl FnOnce(&mut SyncStatus)) {
        if let Some(sync) = self.caches.0.kinds.get(&self.kind) {
            sync.send_modify(edit);
        }
    }
}
