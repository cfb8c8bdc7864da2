//! What belongs to the owner is checked, and never applied.

use super::*;
use crate::support::cloud::{TRUST_STORE, WEB_ACL};

#[test]
fn a_restriction_that_the_owner_does_not_enforce_holds_its_object_alone() {
    let env = cluster_with(Launch::default());
    let edge = alb(&env, "1000-1999");
    let verify = json!([{"port": 443, "mode": "verify", "trustStore": TRUST_STORE}]).to_string();
    let restrictions =
        [("inbound-cidrs", "192.0.2.0/24"), ("wafv2-acl-arn", WEB_ACL), ("mutual-authentication", &verify)];
    for restriction @ (key, _) in restrictions {
        let secure = [HTTPS, ("certificate-arn", WILDCARD_CERTIFICATE), restriction];
        env.apply(&borrower(key, "/", "web", &secure));
        env.wait_event(&format!("ingress/{key}"), "FailedBuildModel", key);
    }
    env.apply(&borrower("open", "/open", "web", &[]));
    env.wait_served(&url(&edge, "/open"), "web");
    env.settle();
    assert_eq!(priorities(&edge).len(), 1);
    edge.check_respected().unwrap();
}

#[test]
fn an_ingress_is_public_only_if_it_says_so() {
    let env = cluster_with(Launch::default());
    let mut edge = Lender::new(&env.cloud, "edge", EVERYBODY, json!({"Scheme": "internet-facing"}));
    edge.listen(80, json!({}));
    edge.lend(CLUSTER, "1000-1999");
    env.apply(&borrower("silent", "/silent", "web", &[]));
    env.apply(&borrower("internal", "/internal", "web", &[("scheme", "internal")]));
    env.wait_event("ingress/silent", "FailedBuildModel", "states no scheme");
    env.wait_event("ingress/internal", "FailedBuildModel", "not internal");
    env.settle();
    assert_eq!(edge.additions(), []);

    env.apply(&borrower("silent", "/silent", "web", &[("scheme", "internet-facing")]));
    env.wait_served(&url(&edge, "/silent"), "web");
}

#[test]
fn one_that_the_owner_enforces_is_served() {
    let env = cluster_with(Launch::default());
    let mut edge = unlent_alb(&env, &["192.0.2.0/25"]);
    edge.lend(CLUSTER, "1000-1999");
    env.cloud.call("wafv2", "AssociateWebACL", json!({"WebACLArn": WEB_ACL, "ResourceArn": edge.arn})).unwrap();
    env.apply(&borrower("web", "/", "web", &[("inbound-cidrs", "192.0.2.0/24"), ("wafv2-acl-arn", WEB_ACL)]));
    let from_the_office = Probe::get(&url(&edge, "/")).from([192, 0, 2, 7].into());
    env.wait("the route to serve", || env.cloud.probe(&edge.dns_name, &from_the_office).pod().is_some());
    edge.check_respected().unwrap();
}

#[test]
fn other_settings_and_a_missing_listener_get_a_warning() {
    let env = watchful_cluster();
    let mut edge = alb(&env, "1000-1999");
    let settings = [
        ("listen-ports", r#"[{"HTTP": 80}, {"HTTP": 8080}]"#),
        ("load-balancer-attributes", "idle_timeout.timeout_seconds=120"),
        ("tags", "team=web"),
    ];
    env.apply(&borrower("web", "/", "web", &settings));
    env.wait_served(&url(&edge, "/"), "web");
    env.wait_event("ingress/web", "MissingListener", "no HTTP listener on port 8080");
    env.wait_event("ingress/web", "IgnoredSetting", "load-balancer-attributes");
    edge.check_respected().unwrap();

    edge.listen(8080, json!({}));
    env.wait_served(&format!("http://{}:8080/", edge.dns_name), "web");
}

#[test]
fn a_redirect_to_https_takes_only_the_requests_of_the_ingress_that_asks_for_it() {
    let env = cluster_with(Launch::default());
    let edge = alb(&env, "1000-1999");
    let ports = ("listen-ports", r#"[{"HTTP": 80}, {"HTTPS": 443}]"#);
    let secure = [ports, ("ssl-redirect", "443"), ("certificate-arn", WILDCARD_CERTIFICATE)];
    env.apply(&borrower("web", "/web", "web", &secure));
    env.apply(&borrower("api", "/api", "api", &[]));
    wait_answer(&env, &edge, "https://www.example.com/web", "/web-");
    wait_answer(&env, &edge, "http://www.example.com/web", "301 to https://www.example.com");
    wait_answer(&env, &edge, "http://www.example.com/api", "/api-");
    wait_answer(&env, &edge, "http://www.example.com/other", "404");
    edge.check_respected().unwrap();
}
