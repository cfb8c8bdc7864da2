//! Seeded Ingresses and requests, and the converter's property: whatever is not blocked answers as the model does.

use fastrand::Rng;

use super::*;
use crate::cli::migrate::nginx::exchange::{Answer, Request};

const HOSTS: [&str; 5] = ["a.example.com", "b.example.com", "*.example.com", "*.a.example.com", ""];
const PLAIN_PATHS: [&str; 9] = ["/", "/a", "/a/b", "/ab", "/b/", "/b/a/", "/a.b", "/B", "/a-b"];
const REGEX_PATHS: [&str; 11] = [
    "/a(/|$)(.*)",
    "/(a|ab)(/|$)(.*)",
    "/(.*)",
    "/b/?(.*)",
    "/a/([^/]+)/(.+)",
    r"/(\d+)$",
    r"/.*\.(b|js)$",
    "/(?:a|b)/(b)?",
    "/[a-b]{2}(/.*)?",
    "/a/b$",
    "/(.+?)/(.*)",
];
const ANNOTATIONS: [(&str, &str); 14] = [
    ("use-regex", "true"),
    ("rewrite-target", "/"),
    ("rewrite-target", "/a"),
    ("rewrite-target", "/$2"),
    ("rewrite-target", "/new/$1x/$2"),
    ("rewrite-target", "https://example.org/new"),
    ("whitelist-source-range", "10.0.0.0/8,192.0.2.7"),
    ("denylist-source-range", "10.1.0.0/16"),
    ("permanent-redirect", "https://example.org/moved"),
    ("temporal-redirect", "https://example.org$request_uri"),
    ("app-root", "/ab"),
    ("server-alias", "c.example.com"),
    ("server-alias", "*.b.example.com,d.example.org"),
    ("upstream-vhost", "inner.example.com"),
];

fn pick<'a>(rng: &mut Rng, all: &[&'a str]) -> &'a str {
    all[rng.usize(..all.len())]
}

/// From the oldest.
pub fn ingresses(rng: &mut Rng) -> Vec<Value> {
    let one = |number: usize| {
        let annotations: Vec<_> = (0..rng.usize(..3)).map(|_| ANNOTATIONS[rng.usize(..ANNOTATIONS.len())]).collect();
        let uses_regex = annotations.iter().any(|(name, _)| matches!(*name, "use-regex" | "rewrite-target"));
        let route = |place: usize| {
            let paths = if uses_regex && rng.bool() { &REGEX_PATHS[..] } else { &PLAIN_PATHS };
            let exact = if rng.u8(..4) == 0 { "=" } else { "" };
            let hosts = if rng.bool() { &HOSTS[..1] } else { &HOSTS };
            format!("{}{} {exact}s{number}-{place}", pick(rng, hosts), pick(rng, paths))
        };
        let routes: Vec<String> = (0..3).map(route).collect();
        let routes: Vec<&str> = routes.iter().map(String::as_str).take(rng.usize(1..=3)).collect();
        let default =
            (rng.u8(..6) == 0).then(|| json!({"service": {"name": format!("d{number}"), "port": {"number": 80}}}));
        let ingress = ingress(&format!("n{}/i{number}", number % 2), &routes, &annotations);
        with(created(ingress, 2000 + number), json!({"spec": {"defaultBackend": default}}))
    };
    (0..5).map(one).collect()
}

pub fn request(rng: &mut Rng) -> Request {
    let label = pick(rng, &["a", "a", "a", "b", "c", "x", "x.a", "x.b", "x.y.b", "x.y"]);
    let host = if rng.u8(..10) == 0 {
        pick(rng, &["d.example.org", "example.com"]).into()
    } else {
        format!("{label}.example.com")
    };
    let segments =
        ["a", "a", "b", "b", "ab", "A", "B", "a.b", "axb", "a-b", "12", "x.js", "", ".", "..", "%61", "a%2Fb"];
    let path: Vec<_> = (0..rng.usize(..4)).map(|_| pick(rng, &segments)).collect();
    let target = format!("/{}{}", path.join("/"), pick(rng, &["", "", "", "/", "?q=1", "/?q=/a"]));
    let client = pick(rng, &["10.0.0.1", "10.1.0.1", "192.0.2.7", "192.0.2.8"]).parse().unwrap();
    Request { https: false, host, target, client, headers: Default::default() }
}

#[test]
fn what_is_converted_answers_as_the_model_does() {
    let (mut converted, mut blocked) = (0, 0);
    for seed in 0..60 {
        let migration = migrate(&ingresses(&mut Rng::with_seed(seed)));
        // A host with restricted and open paths refuses disguised ones on purpose.
        let is_wrong = |trial: &&Trial| trial.cause().is_some() && trial.alb != Answer::Status(400);
        if let Some(Trial { request, nginx, alb, .. }) = migration.report.requests.iter().find(is_wrong) {
            panic!("seed {seed}: for {request}, nginx answers {nginx} and the ALB {alb}");
        }
        let table = migration.report.to_table();
        assert!(
            !table.contains("would let a request through") && !table.contains("on an ALB, "),
            "seed {seed}:\n{table}"
        );
        blocked += migration.report.totals.blocked;
        converted += migration.report.totals.same + migration.report.totals.differs;
    }
    assert!(converted > 4 * blocked, "{converted} converted, {blocked} blocked");
}
