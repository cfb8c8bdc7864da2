//! What `migrate --from nginx` prints can be applied beside nginx's Ingresses, and then answers as predicted.

use std::collections::BTreeSet;

use lbc_sandbox::cloud::{Answer, Probe};

use crate::support::*;

const MIGRATE: [&str; 4] =
    ["migrate", "--from=nginx", "--from-cluster", "--keep-proxy=ingress-nginx/ingress-nginx-controller"];
const OUTSIDER: &str = "203.0.113.10";

/// The URL, the client, and the answers that nginx gives or, for a blocked host, that the ALB is to give.
const EXPECTED: &[(&str, &str, &str)] = &[
    ("https://shop.example.com/cart", OUTSIDER, "shop/next shop.example.com/cart, shop/web shop.example.com/cart"),
    ("https://store.example.com/docs/a", OUTSIDER, "shop/docs store.example.com/docs/a"),
    ("https://shop.example.com/docs", OUTSIDER, "301 https://shop.example.com/docs/"),
    ("http://shop.example.com/cart?a=1", OUTSIDER, "301 https://shop.example.com/cart?a=1"),
    ("https://shop.example.com/admin/users", "198.51.100.1", "ops/admin shop.example.com/admin/users"),
    ("https://shop.example.com/admin", "192.0.2.5", "ops/admin shop.example.com/admin"),
    ("https://shop.example.com/admin", "198.51.100.66", "403"),
    ("https://store.example.com/admin", OUTSIDER, "403"),
    ("https://shop.example.com/x/../admin", OUTSIDER, "403"),
    ("https://shop.example.com//admin", OUTSIDER, "400"),
    ("https://shop.example.com/%61dmin", OUTSIDER, "400"),
    ("https://api.example.com/V1/items?page=2", OUTSIDER, "shop/api api.example.com/items?page=2"),
    ("http://api.example.com/v1?page=2", OUTSIDER, "shop/api api.example.com/?page=2"),
    ("https://api.example.com/teams/12", OUTSIDER, "shop/docs api.example.com/12"),
    ("https://api.example.com/metricsx", OUTSIDER, "ops/admin metrics.internal/metricsx"),
    ("http://api.example.com/v12", OUTSIDER, "404"),
    ("http://example.com/", OUTSIDER, "302 http://example.com/welcome"),
    ("http://www.example.com/a", OUTSIDER, "301 http://example.com/a"),
    ("http://old.example.org/a?b=c", OUTSIDER, "301 https://shop.example.com/a?b=c"),
    ("http://one.example.com/", OUTSIDER, "shop/api one.example.com/"),
    ("http://one.two.example.com/", OUTSIDER, "shop/docs one.two.example.com/"),
    ("http://example.net/", OUTSIDER, "shop/docs example.net/"),
    ("https://wiki.example.com/", OUTSIDER, "ingress-nginx/ingress-nginx-controller wiki.example.com/"),
    ("http://vault.example.com/", "10.0.0.1", "404"),
];

fn cluster() -> Env {
    let env = Env::without_controller();
    for app in ["shop/web", "shop/next", "shop/docs", "shop/api", "ops/admin"] {
        env.apply(&deployment(app, 1));
        env.apply(&service(app, app.split_once('/').unwrap().1, "ClusterIP"));
    }
    env.apply(include_str!("cluster.yaml"));
    env
}

/// Every answer that the request could get, in the form of [`EXPECTED`].
fn answers(env: &Env, address: &str, probe: &Probe) -> String {
    let describe = |answer: Answer| match answer {
        Answer::Pod(echo) => {
            format!("{}/{} {}{}", echo.namespace, echo.pod.rsplitn(3, '-').last().unwrap(), echo.host, echo.path)
        }
        Answer::Redirect { status, location } => {
            format!("{status} {}", location.replace(":443/", "/").replace(":80/", "/"))
        }
        Answer::Fixed { status, .. } => status.to_string(),
        other => other.to_string(),
    };
    Vec::from_iter(BTreeSet::from_iter(env.cloud.probe_all(address, probe).into_iter().map(describe))).join(", ")
}

/// A request of the report, and the answer that it predicts.
fn prediction(trial: &Value) -> (Probe, String) {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let (request, answer) = (&trial["request"], &trial["alb"]);
    let scheme = if request["https"] == true { "https" } else { "http" };
    let mut probe = Probe::get(&format!("{scheme}://{}{}", text(&request["host"]), text(&request["target"])));
    for (name, value) in request["headers"].as_object().unwrap() {
        probe = probe.header(name, &text(value));
    }
    let (forward, redirect) = (&answer["forward"], &answer["redirect"]);
    let expected = match forward["shares"].as_array() {
        Some(shares) => {
            let describe = |share: &Value| {
                let [namespace, service] = [&share["namespace"], &share["service"]].map(text);
                format!("{namespace}/{service} {}{}", text(&forward["host"]), text(&forward["target"]))
            };
            Vec::from_iter(shares.iter().map(describe)).join(", ")
        }
        None if redirect.is_object() => format!("{} {}", redirect["status"], text(&redirect["location"])),
        None => answer["status"].to_string(),
    };
    (probe.from(text(&request["client"]).parse().unwrap()), expected)
}

#[test]
fn a_migrated_cluster_gives_the_predicted_answers() {
    let env = cluster();
    let output = env.cli(&MIGRATE);
    assert!(output.code == Some(1) && output.stderr.contains("Blocked: 2."), "{output:?}");
    let file = env.dir().join("alb.yaml");
    std::fs::write(&file, &output.stdout).unwrap();
    must(env.cli(&["lint", "--strict", file.to_str().unwrap()]).success());

    env.start_controller(Launch::default());
    env.apply(&output.stdout);
    let address = env.address("ingress/shop/web-alb");
    let report = env.cli(&[&MIGRATE[..], &["--output=json", "--list-requests"]].concat());
    let report: Value = serde_json::from_str(&report.stdout).unwrap();
    // The command assumes the worst of dot segments, which the sandbox resolves.
    let trials =
        report["requests"].as_array().unwrap().iter().filter(|one| !one["request"].to_string().contains("/../"));
    let predicted: Vec<_> = trials.map(prediction).collect();
    assert!(predicted.len() > 200, "{}", report["totals"]);
    assert_eq!(report["classes"][0]["scheme"], "internet-facing");
    let stated = EXPECTED
        .iter()
        .map(|(url, client, answer)| (Probe::get(url).verifying().from(client.parse().unwrap()), answer.to_string()));
    for (probe, expected) in stated.chain(predicted) {
        env.wait_eq(&format!("the answer to {probe:?}"), expected, || answers(&env, &address, &probe));
    }
    assert_eq!(env.cli(&MIGRATE).stdout, output.stdout);

    // A restricted path stays closed although the Ingress that serves it is gone.
    env.delete("ingress/ops/admin-alb");
    let admin = Probe::get("https://shop.example.com/admin").from("198.51.100.1".parse().unwrap());
    env.wait_eq("the answer", "403", || answers(&env, &address, &admin));
}

#[test]
fn the_guide_leads_there_and_back() {
    let env = cluster();
    env.start_controller(Launch::default());
    let guide = env.guide_with_plugin("docs/guides/from-ingress-nginx.md");
    must(guide.follow("1. Audit"));
    must(guide.follow("2. Run side by side"));
    let (address, probe) = (env.address("ingress/shop/web-alb"), Probe::get("https://shop.example.com/docs/"));
    env.wait_eq("the answer", "shop/docs shop.example.com/docs/", || answers(&env, &address, &probe));
    must(guide.follow("The way back"));
    env.wait_gone("ingress/shop/web-alb");
    assert_eq!(env.list("ingress").len(), 11);
}
