use std::sync::Mutex;

use serde_json::json;

use super::*;
use crate::runtime::watch::Update;
use crate::runtime::{ApiError, RawObject};

struct Fixture {
    caches: Caches,
    writer: CacheWriter,
    announced: Arc<Mutex<Vec<String>>>,
}

impl Fixture {
    fn new() -> Self {
        let caches = Caches::new([Kind::Service].into_iter());
        let announced = Arc::<Mutex<Vec<String>>>::default();
        let log = announced.clone();
        caches.subscribe(|_, _| panic!("a faulty subscriber"));
        caches.subscribe(move |change, _| {
            log.lock().unwrap().push(match change.metas() {
                (None, Some(new)) => format!("+{}", new.name),
                (Some(old), None) => format!("-{}", old.name),
                (_, new) => format!("~{}", new.unwrap().name),
            });
        });
        Self { writer: CacheWriter::new(Kind::Service, caches.clone(), Events::discarding()), caches, announced }
    }

    /// A port over 65535 makes a Service that does not decode.
    fn put(&mut self, name: &str, port: u32) {
        let service = json!({"metadata": {"namespace": "shop", "name": name}, "spec": {"ports": [{"port": port}]}});
        self.writer.apply(Update::Put(&RawObject::encode(&service).unwrap()));
    }

    fn list(&mut self, services: &[(&str, u32)]) {
        self.writer.apply(Update::Listing);
        services.iter().for_each(|&(name, port)| self.put(name, port));
        self.writer.apply(Update::Listed);
    }

    fn fail(&mut self, status: u16) {
        self.writer.apply(Update::Failed(&ApiError { status: Some(status), message: "no".into() }));
    }

    fn announced(&self) -> String {
        std::mem::take(&mut *self.announced.lock().unwrap()).join(" ")
    }
}

#[test]
fn a_relist_announces_only_what_differs() {
    let mut fixture = Fixture::new();
    fixture.list(&[("same", 80), ("edited", 80), ("gone", 80)]);
    assert_eq!(fixture.announced(), "");
    fixture.list(&[("same", 80), ("edited", 81), ("new", 80)]);
    assert_eq!(fixture.announced(), "~edited +new -gone");
    fixture.put("late", 80);
    assert_eq!(fixture.announced(), "+late");
}

#[test]
fn a_list_that_breaks_off_deletes_nothing_and_loses_no_change() {
    let mut fixture = Fixture::new();
    fixture.list(&[("a", 80), ("b", 80)]);
    fixture.writer.apply(Update::Listing);
    fixture.put("a", 81);
    for status in [500, 403, 404] {
        fixture.fail(status);
        assert!(fixture.caches.is_complete(Kind::Service));
        assert_eq!(fixture.caches.read().services.iter().count(), 2);
    }
    fixture.list(&[("a", 81), ("b", 80)]);
    assert_eq!(fixture.announced(), "~a");
}

#[test]
fn an_unreadable_object_keeps_its_last_version() {
    let mut fixture = Fixture::new();
    fixture.list(&[("web", 80)]);
    fixture.list(&[("web", 99_999), ("never-read", 99_999)]);
    assert_eq!(fixture.announced(), "");
    assert_eq!(fixture.caches.read().services.get("shop", "web").unwrap().spec.ports[0].port, 80);
    assert_eq!(fixture.caches.read().unreadable.len(), 2);
    fixture.list(&[("web", 81)]);
    assert_eq!(fixture.announced(), "~web");
    assert!(fixture.caches.read().unreadable.is_empty());
}

#[test]
fn a_missing_crd_counts_as_empty_but_a_refusal_does_not() {
    let mut fixture = Fixture::new();
    for (status, synced) in [(500, false), (403, false), (404, true)] {
        fixture.writer.apply(Update::Listing);
        fixture.fail(status);
        assert_eq!(fixture.caches.is_synced(), synced, "after {status}");
    }
    fixture.list(&[("first", 80)]);
    assert_eq!(fixture.announced(), "+first");
}

#[test]
fn a_kind_is_stale_from_a_failure_until_its_watch_works() {
    let mut fixture = Fixture::new();
    let mut recoveries = fixture.caches.0.recoveries.subscribe();
    fixture.list(&[("web", 80)]);
    for status in [500, 403, 404] {
        fixture.fail(status);
        fixture.list(&[("web", 80)]);
        assert!(fixture.caches.read().stale.contains_key(&Kind::Service), "after {status}");
        assert!(!recoveries.has_changed().unwrap());
        fixture.writer.apply(Update::Watching);
        assert!(fixture.caches.read().stale.is_empty());
        assert!(recoveries.has_changed().unwrap());
        recoveries.mark_unchanged();
    }
}

#[test]
fn a_crd_that_goes_after_its_objects_leaves_nothing_stale() {
    let mut fixture = Fixture::new();
    fixture.list(&[]);
    fixture.fail(500);
    fixture.fail(404);
    assert!(fixture.caches.read().stale.is_empty());
}

#[test]
fn an_object_that_returns_to_its_last_readable_version_wakes_what_it_held() {
    let mut fixture = Fixture::new();
    let recoveries = fixture.caches.0.recoveries.subscribe();
    fixture.list(&[("web", 80)]);
    fixture.put("web", 99_999);
    fixture.put("web", 80);
    assert_eq!(fixture.announced(), "");
    assert!(recoveries.has_changed().unwrap());
}
