use std::convert::Infallible;
use std::sync::Mutex;

use futures::stream;
use http_body_util::StreamBody;
use hyper::body::{Bytes, Frame};
use serde_json::{Value, json};

use super::*;

enum Response {
    Whole(u16, Value),
    /// The connection stays open after these lines.
    Open(Vec<String>),
    Empty,
}

fn service(name: &str, version: u64) -> Value {
    json!({"metadata": {"namespace": "shop", "name": name, "resourceVersion": version.to_string()}})
}

fn page(items: &[Value], token: &str) -> Response {
    Response::Whole(200, json!({"metadata": {"resourceVersion": "50", "continue": token}, "items": items}))
}

fn status(code: u16) -> Value {
    json!({"kind": "Status", "status": "Failure", "code": code, "message": "no"})
}

/// Serves lists and watches, each from its own script, in order.
fn client(lists: Vec<Response>, watches: Vec<Response>) -> Client {
    let lists = Mutex::new(lists.into_iter());
    let watches = Mutex::new(watches.into_iter());
    let service = tower::service_fn(move |request: http::Request<Body>| {
        assert_eq!(request.uri().path(), "/api/v1/namespaces/shop/services");
        let script = if kube_method(&request) == Some("watch") { &watches } else { &lists };
        let (code, text, stays_open) = match script.lock().unwrap().next().expect("a request beyond the script") {
            Response::Whole(code, body) => (code, body.to_string(), false),
            Response::Open(lines) => (200, lines.concat(), true),
            Response::Empty => (200, String::new(), false),
        };
        let frames = stream::iter([Ok::<_, Infallible>(Frame::data(Bytes::from(text)))]);
        let frames = if stays_open { frames.chain(stream::pending()).boxed() } else { frames.boxed() };
        std::future::ready(http::Response::builder().status(code).body(StreamBody::new(frames)))
    });
    Client::new(service, "default")
}

/// What is reported until a watch works.
async fn updates(lists: Vec<Response>, watches: Vec<Response>) -> String {
    let watch = Watch::new(&client(lists, watches), Kind::Service, "shop");
    let works = Notify::new();
    let mut seen = Vec::new();
    let mut record = |update: Update<'_>| match update {
        Update::Listing => seen.push("[".into()),
        Update::Put(object) => seen.push(format!("+{}", object.object_ref(Kind::Service).name)),
        Update::Listed => seen.push("]".into()),
        Update::Deleted(object) => seen.push(format!("-{}", object.object_ref(Kind::Service).name)),
        Update::Reached(version) => seen.push(format!("@{version}")),
        Update::Failed(error) => seen.push(format!("({error})")),
        Update::Watching => works.notify_one(),
    };
    tokio::select! {
        () = watch.follow(&mut record) => {}
        () = works.notified() => {}
        () = sleep(DEADLINE) => panic!("no watch came to work"),
    }
    seen.join(" ")
}

/// The API server writes an event's type before its object, and `json!` would sort the keys.
fn event(kind: &str, object: &Value) -> String {
    format!("{{\"type\":\"{kind}\",\"object\":{object}}}\n")
}

#[tokio::test]
async fn an_object_that_would_not_decode_fails_neither_list_nor_watch() {
    let mut odd = service("odd", 9);
    odd["spec"] = "no spec".into();
    let lists = vec![page(&[odd.clone()], "more"), page(&[service("web", 7)], "")];
    odd["metadata"]["resourceVersion"] = "51".into();
    let watches = vec![Response::Open(vec![event("MODIFIED", &odd), event("DELETED", &service("web", 52))])];
    assert_eq!(updates(lists, watches).await, "[ +odd +web ] @9 +odd @51 -web @52");
}

#[tokio::test]
async fn a_watch_that_fails_or_closes_at_once_is_reported_and_resumed_without_a_list() {
    let watches = vec![Response::Whole(500, status(500)), Response::Empty, Response::Open(Vec::new())];
    let seen = updates(vec![page(&[], "")], watches).await;
    assert_eq!(seen, "[ ] @0 (no) (the watch was closed as soon as it began)");
}

#[tokio::test]
async fn an_expired_version_leads_to_a_list_and_is_no_failure() {
    let lists = vec![page(&[], ""), page(&[], ""), page(&[service("new", 3)], "")];
    let expired = Response::Open(vec![event("ERROR", &status(410))]);
    let watches = vec![expired, Response::Whole(410, status(410)), Response::Open(Vec::new())];
    assert_eq!(updates(lists, watches).await, "[ ] @0 [ ] @0 [ +new ] @3");
}

#[tokio::test]
async fn a_list_that_breaks_off_starts_over() {
    let lists = vec![page(&[service("a", 1)], "more"), Response::Whole(500, status(500)), page(&[service("b", 2)], "")];
    assert_eq!(updates(lists, vec![Response::Open(Vec::new())]).await, "[ +a (no) [ +b ] @2");
}
