//! The settings and the rules that a group has on all its load balancers.

use super::*;

const OFFICE: &str = "203.0.113.0/24";
const DENY: &str =
    r#"{"type": "fixed-response", "fixedResponseConfig": {"statusCode": "403", "contentType": "text/plain"}}"#;

fn denying(name: &str, host: &str, path: &str, annotations: &[(&str, &str)]) -> Value {
    let mut ingress =
        member(name, host, "deny", &[&[("actions.deny", DENY), ("group.order", "-1")], annotations].concat());
    let rule = &mut ingress["spec"]["rules"][0]["http"]["paths"][0];
    rule["path"] = path.into();
    rule["backend"]["service"]["port"] = json!({"name": "use-annotation"});
    ingress
}

fn is_denied(env: &Env, address: &str, url: &str) -> bool {
    answers(env, address, &Probe::get(url)).iter().all(|answer| answer.to_string().contains("403"))
}

/// Fails the test's last assertion if any load balancer ever lets the request through.
fn watch_for(env: &Env, probe: Probe) -> impl Fn() + use<> {
    let opened = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let noted = opened.clone();
    env.cloud.after_call(move |cloud, call| {
        for name in dns_names(cloud) {
            if cloud.probe_all(&name, &probe).iter().any(|answer| answer.pod().is_some()) {
                lbc_sandbox::lock(&noted).push(format!("{name} after {}", call.operation));
            }
        }
        cloud::Verdict::Proceed
    });
    move || assert_eq!(*lbc_sandbox::lock(&opened), [""; 0], "the request got through")
}

#[test]
fn what_one_member_states_holds_on_every_alb_and_follows_its_edits() {
    let env = start(Launch::default());
    let settings = |cidrs| [("scheme", "internet-facing"), ("inbound-cidrs", cidrs), ("wafv2-acl-arn", cloud::WEB_ACL)];
    add_sites(&env, 0..1, &settings(OFFICE));
    let stranger = Probe::get(&url(RULES)).from([198, 51, 100, 7].into());
    let assert_kept_out = watch_for(&env, stranger.clone());
    let second = add_sites(&env, 1..RULES + 1, &[]).pop().unwrap();
    wait_reaches(&env, &second, &url(RULES), "web");
    assert_eq!(env.successes("AssociateWebACL"), 2);
    assert_kept_out();

    env.apply(&site(0, &settings("198.51.100.0/24")));
    env.wait("the new sources", || reaches(&env, &second, &stranger, "web"));
}

#[test]
fn a_restriction_that_has_outlived_its_author_holds_on_a_new_alb() {
    let env = start(Launch::default());
    let secure = [("certificate-arn", cloud::WILDCARD_CERTIFICATE)];
    let mutual_tls = json!([{"port": 443, "mode": "verify", "trustStore": cloud::TRUST_STORE}]).to_string();
    let restrictions = [
        ("scheme", "internet-facing"),
        ("inbound-cidrs", OFFICE),
        ("wafv2-acl-arn", cloud::WEB_ACL),
        ("mutual-authentication", &mutual_tls),
    ];
    add_sites(&env, 0..1, &[&secure[..], &restrictions].concat());
    add_sites(&env, 1..RULES, &secure);
    env.delete("ingress/site-0");
    env.wait_gone("ingress/site-0");

    let last = || Probe::get(&format!("https://{}/", host(RULES + 1)));
    let stranger = last().client_certificate().from([198, 51, 100, 7].into());
    let checks = [watch_for(&env, stranger), watch_for(&env, last())];
    let second = add_sites(&env, RULES..RULES + 2, &secure).pop().unwrap();
    assert!(!second.starts_with("internal-") && second != address(&env, 1));
    env.wait("the office", || reaches(&env, &second, &last().client_certificate(), "web"));
    assert_eq!(env.successes("AssociateWebACL"), 2);
    checks.iter().for_each(|assert_kept_out| assert_kept_out());
}

#[test]
fn a_member_that_aws_refuses_changes_no_other_alb() {
    let env = start(Launch::default());
    let second = add_sites(&env, 0..RULES + 1, &[]).pop().unwrap();
    let traffic = env.traffic_at(&second, &url(RULES), &["web"]);
    let missing = "arn:aws:acm:eu-central-1:123456789012:certificate/00000000-0000-4000-8000-00000000dead";
    let ports = r#"[{"HTTP": 80}, {"HTTPS": 443}]"#;
    env.apply(&site(0, &[("certificate-arn", missing), ("listen-ports", ports), ("ssl-redirect", "443")]));
    env.wait_event("ingress/site-0", "FailedDeployModel", "");
    assert_eq!(add_sites(&env, RULES + 1..RULES + 2, &[]), [second]);
    env.settle();
    traffic.assert_unbroken();
}

#[test]
fn rules_for_every_host_and_for_a_wildcard_keep_their_order_on_each_alb() {
    let env = start(Launch::default());
    env.apply(&denying("private", "", "/private", &[]));
    env.apply(&denying("secret", "*.example.com", "/secret", &[]));
    env.address("ingress/secret");
    let checks = ["private", "secret"].map(|path| watch_for(&env, Probe::get(&format!("{}{path}", url(2)))));
    let addresses = add_sites(&env, 0..3, &[]);
    assert_ne!(addresses[2], addresses[0]);
    wait_reaches(&env, &addresses[2], &url(2), "web");
    checks.iter().for_each(|assert_kept_out| assert_kept_out());

    env.delete("ingress/private");
    wait_reaches(&env, &addresses[2], &format!("{}private", url(2)), "web");
}

#[test]
fn a_new_alb_serves_nobody_while_a_rule_for_every_host_is_held() {
    let env = start(Launch::default());
    env.apply(&denying("private", "", "/private", &[]));
    add_sites(&env, 0..RULES - 1, &[]);
    env.apply(&denying("private", "", "/private", &[("group.order", "first")]));
    env.wait_event("ingress/private", "FailedBuildModel", "group.order");
    let assert_kept_out = watch_for(&env, Probe::get(&format!("{}private", url(RULES))));
    env.apply(&site(RULES, &[]));
    env.wait_event(&format!("ingress/site-{RULES}"), "WaitingForMember", "Ingress default/private");
    env.settle();
    assert_eq!(env.names("LoadBalancers").len(), 1);

    env.apply(&denying("private", "", "/private", &[]));
    wait_reaches(&env, &address(&env, RULES), &url(RULES), "web");
    assert_kept_out();
}

#[test]
fn a_host_that_is_closed_on_one_alb_is_not_open_through_the_catch_all_of_another() {
    let env = start(Launch::default());
    env.app("status", 1);
    let mut admin = denying("admin", "admin.example.com", "/", &[]);
    let status = json!({"path": "/status", "pathType": "Exact", "backend": {"service": {"name": "status", "port": {"number": 80}}}});
    admin["spec"]["rules"][0]["http"]["paths"].as_array_mut().unwrap().push(status);
    env.apply(&admin);
    env.address("ingress/admin");
    let assert_kept_out = watch_for(&env, Probe::get("http://admin.example.com/"));
    env.apply(&member("fallback", "", "web", &[("group.order", "100")]));
    env.address("ingress/fallback");
    let addresses = add_sites(&env, 0..3, &[]);
    wait_reaches(&env, &addresses[2], "http://other.example.com/", "web");
    assert!(addresses[2] != addresses[0] && is_denied(&env, &addresses[2], "http://admin.example.com/"));
    assert_kept_out();
}

#[test]
fn an_edit_waits_for_the_wildcard_rule_that_is_to_guard_its_new_host() {
    for is_paused in [false, true] {
        let env = start(Launch::default());
        let guard = |paused| denying("guard", "*.example.org", "/secret", &[("aws-lbc/paused", paused)]);
        env.apply(&guard("false"));
        env.address("ingress/guard");
        // Unless the guard is paused, it is room that the second load balancer lacks for it.
        let last = if is_paused { RULES - 1 } else { 2 * RULES - 2 };
        add_sites(&env, 0..last + 1, &[]);
        env.apply(&guard(if is_paused { "true" } else { "false" }));
        let assert_kept_out = watch_for(&env, Probe::get("http://www.example.org/secret"));

        env.apply(&member(&format!("site-{last}"), "www.example.org", "web", &[]));
        if is_paused {
            env.wait_event(&format!("ingress/site-{last}"), "WaitingForMember", "Ingress default/guard");
            env.apply(&guard("false"));
        }
        env.wait("the new host", || reaches(&env, &address(&env, last), &Probe::get("http://www.example.org/"), "web"));
        env.settle();
        assert_kept_out();
    }
}
