use std::sync::Mutex;

use serde_json::json;

use super::*;
use crate::runtime::api::{ApiError, Update};

struct Bench {
    caches: Caches,
    feed: Feed,
    announced: Arc<Mutex<Vec<String>>>,
}

impl Bench {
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
        Self { feed: Feed::new(Kind::Service, caches.clone(), Events::discarding()), caches, announced }
    }

    /// A port over 65535 makes a Service that does not decode.
    fn put(&mut self, name: &str, port: u32) {
        let service = json!({"metadata": {"namespace": "shop", "name": name}, "spec": {"ports": [{"port": port}]}});
        self.feed.apply(Update::Put(&service.to_string()));
    }

    fn list(&mut self, services: &[(&str, u32)]) {
        self.feed.apply(Update::Listing);
        services.iter().for_each(|&(name, port)| self.put(name, port));
        self.feed.apply(Update::Listed);
    }

    fn fail(&mut self, status: u16) {
        self.feed.apply(Update::Failed(&ApiError { status: Some(status), message: "no".into() }));
    }

    fn announced(&self) -> String {
        std::mem::take(&mut *self.announced.lock().unwrap()).join(" ")
    }
}

#[test]
fn a_relist_announces_only_what_differs() {
    let mut bench = Bench::new();
    bench.list(&[("same", 80), ("edited", 80), ("gone", 80)]);
    assert_eq!(bench.announced(), "");
    bench.list(&[("same", 80), ("edited", 81), ("new", 80)]);
    assert_eq!(bench.announced(), "~edited +new -gone");
    bench.put("late", 80);
    assert_eq!(bench.announced(), "+late");
}

#[test]
fn a_list_that_breaks_off_deletes_nothing_and_loses_no_change() {
    let mut bench = Bench::new();
    bench.list(&[("a", 80), ("b", 80)]);
    bench.feed.apply(Update::Listing);
    bench.put("a", 81);
    for status in [500, 403, 404] {
        bench.fail(status);
        assert!(bench.caches.is_complete(Kind::Service));
        assert_eq!(bench.caches.read().services.iter().count(), 2);
    }
    bench.list(&[("a", 81), ("b", 80)]);
    assert_eq!(bench.announced(), "~a");
}

#[test]
fn an_unreadable_object_keeps_its_last_version() {
    let mut bench = Bench::new();
    bench.list(&[("web", 80)]);
    bench.list(&[("web", 99_999), ("never-read", 99_999)]);
    assert_eq!(bench.announced(), "");
    assert_eq!(bench.caches.read().services.get("shop", "web").unwrap().spec.ports[0].port, 80);
    assert_eq!(bench.caches.read().unreadable.len(), 2);
    bench.list(&[("web", 81)]);
    assert_eq!(bench.announced(), "~web");
    assert!(bench.caches.read().unreadable.is_empty());
}

#[test]
fn a_missing_crd_counts_as_empty_but_a_refusal_does_not() {
    let mut bench = Bench::new();
    for (status, synced) in [(500, false), (403, false), (404, true)] {
        bench.feed.apply(Update::Listing);
        bench.fail(status);
        assert_eq!(bench.caches.is_synced(), synced, "after {status}");
    }
    bench.list(&[("first", 80)]);
    assert_eq!(bench.announced(), "+first");
}

#[test]
fn a_kind_is_stale_from_a_failure_until_its_watch_works() {
    let mut bench = Bench::new();
    let mut recoveries = bench.caches.0.recoveries.subscribe();
    bench.list(&[("web", 80)]);
    for status in [500, 403, 404] {
        bench.fail(status);
        bench.list(&[("web", 80)]);
        assert!(bench.caches.read().stale.contains_key(&Kind::Service), "after {status}");
        assert!(!recoveries.has_changed().unwrap());
        bench.feed.apply(Update::Watching);
        assert!(bench.caches.read().stale.is_empty());
        assert!(recoveries.has_changed().unwrap());
        recoveries.mark_unchanged();
    }
}

#[test]
fn a_crd_that_goes_after_its_objects_leaves_nothing_stale() {
    let mut bench = Bench::new();
    bench.list(&[]);
    bench.fail(500);
    bench.fail(404);
    assert!(bench.caches.read().stale.is_empty());
}

#[test]
fn an_object_that_returns_to_its_last_readable_version_wakes_what_it_held() {
    let mut bench = Bench::new();
    let recoveries = bench.caches.0.recoveries.subscribe();
    bench.list(&[("web", 80)]);
    bench.put("web", 99_999);
    bench.put("web", 80);
    assert_eq!(bench.announced(), "");
    assert!(recoveries.has_changed().unwrap());
}
