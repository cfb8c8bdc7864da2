//! The same request gets the same answer.

use super::*;

#[test]
fn a_plain_ingress_stays_a_plain_ingress() {
    let migration = migrate(&[ingress("web", &["a.example.com/ web", "a.example.com/api api"], &[])]);
    migration.assert_all(Verdict::Same);
    let rule = |path, service| {
        let backend = json!({"service": {"name": service, "port": {"number": 80}}});
        json!({"host": "a.example.com", "http": {"paths": [{"path": path, "pathType": "Prefix", "backend": backend}]}})
    };
    let [manifest] = &migration.manifests[..] else { panic!("{:?}", migration.manifests) };
    assert_eq!(manifest["metadata"]["name"], "web-alb");
    assert_eq!(manifest["spec"], json!({"ingressClassName": "alb", "rules": [rule("/api", "api"), rule("/", "web")]}));
    assert_eq!(migration.answer("http://a.example.com/apix"), "sends a.example.com/apix to default/web:80");
}

#[test]
fn one_rewrite_makes_a_string_prefix_of_every_path_of_its_host() {
    let migration = migrate(&[
        ingress("a/root", &["a.example.com/ web", "a.example.com/doc =doc"], &[]),
        ingress("b/api", &["a.example.com/api(/|$)(.*) api"], &[("rewrite-target", "/v2/$2")]),
    ]);
    migration.assert_all(Verdict::Same);
    assert_eq!(migration.answer("http://a.example.com/docx"), "sends a.example.com/docx to a/doc:80");
    assert_eq!(migration.answer("http://a.example.com/DOC"), "sends a.example.com/DOC to a/doc:80");
    assert_eq!(migration.answer("http://a.example.com/api?a=1"), "sends a.example.com/v2/?a=1 to b/api:80");
    assert_eq!(
        migration.answer("http://a.example.com/api/x?a=1&b=/c"),
        "sends a.example.com/v2/x?a=1&b=/c to b/api:80"
    );
    assert!(!migration.to_yaml().unwrap().contains("(?"));
    assert_eq!(migration.manifests[1]["metadata"]["annotations"]["aws-lbc/yields-to"], "b");
}

#[test]
fn what_an_alb_cannot_match_or_rewrite_is_blocked() {
    for (path, target, reason) in [
        ("/(?!admin)(.*)", "/$1", "lookaround"),
        (r"/(a)\1", "/", "backreferences"),
        ("/a++", "/", "possessive"),
        ("/(a", "/", "unbalanced"),
        ("/(.*)", "/$host/$1", "no variables"),
        ("/(.*)", "/$10", "no digit after"),
        ("/(.*)", "/x?y=$1", "has a query"),
        ("/a/(.*)", "https://example.org/$1", "cannot use captures"),
    ] {
        let migration =
            migrate(&[ingress("web", &[&format!("a.example.com{path} web")], &[("rewrite-target", target)])]);
        migration.assert_says(reason);
        assert!(migration.manifests.is_empty(), "{path}");
    }
}

#[test]
fn a_path_too_long_for_both_letter_cases_differs() {
    let migration =
        migrate(&[ingress("web", &[&format!("a.example.com/{} web", "a".repeat(40))], &[("use-regex", "true")])]);
    migration.assert_all(Verdict::Differs);
    migration.assert_says(&format!("request: http://a.example.com/{} ", "A".repeat(40)));
}

#[test]
fn a_request_never_falls_through_to_another_host() {
    let migration = migrate(&[
        ingress("one", &["a.example.com/api api"], &[("server-alias", "b.example.org, *.example.net")]),
        ingress("wild", &["*.example.com/ wild"], &[]),
        ingress("rest", &["/ rest"], &[]),
    ]);
    migration.assert_all(Verdict::Same);
    for host in ["a.example.com", "b.example.org", "any.any.example.net"] {
        assert_eq!(migration.answer(&format!("http://{host}/")), "404");
    }
    assert!(migration.answer("http://any.example.com/").ends_with("default/wild:80"));
    assert!(migration.answer("http://any.any.example.com/").ends_with("default/rest:80"));
}

#[test]
fn a_canary_goes_by_header_then_cookie_then_weight() {
    let policy =
        [("canary", "true"), ("canary-by-header", "X-New"), ("canary-by-cookie", "new"), ("canary-weight", "25")];
    let migration =
        migrate(&[ingress("web", &["a.example.com/ old"], &[]), ingress("next", &["a.example.com/ new"], &policy)]);
    let answer = |headers: &str| migration.answer(&format!("http://a.example.com/ from 203.0.113.10{headers}"));
    assert!(answer("").ends_with("default/new:80 (25%) or default/old:80 (75%)"));
    assert!(answer(r#" with "Cookie: new=always""#).ends_with("to default/new:80"));
    assert!(answer(r#" with "Cookie: new=always" with "X-New: never""#).ends_with("to default/old:80"));
    let [difference] = &migration.about("next").differences[..] else { panic!("{}", migration.report.to_table()) };
    assert!(difference.request.contains("ALWAYS"));
}

#[test]
fn tls_brings_the_redirect_and_hsts_but_spares_the_acme_path() {
    let routes = ["a.example.com/ web", "a.example.com/.well-known/acme-challenge solver"];
    let migration = migrate(&[with_tls(ingress("web", &routes, &[]))]);
    assert_eq!(migration.answer("http://a.example.com/x/y.z"), "301 to https://a.example.com/x/y.z");
    assert!(migration.answer("http://a.example.com/.well-known/acme-challenge/x/y.z").ends_with("solver:80"));
    migration.assert_says("nginx:   308 to https://a.example.com/");
    assert!(migration.annotation("listener-attributes.HTTPS-443")[0].ends_with("=max-age=31536000; includeSubDomains"));
    migrate(&[with_tls(ingress("web", &routes, &[("ssl-redirect", "false")]))]).assert_all(Verdict::Same);
}

#[test]
fn redirects_state_every_part() {
    for (annotation, request, answer) in [
        (("permanent-redirect", "https://example.org"), "/x?a=1&b=/c", "301 to https://example.org/"),
        (
            ("temporal-redirect", "https://example.org/b$request_uri"),
            "/x?a=1&b=/c",
            "302 to https://example.org/b/x?a=1&b=/c",
        ),
        (("rewrite-target", "https://example.org/b"), "/x?a=1&b=/c", "302 to https://example.org/b?a=1&b=/c"),
        (("rewrite-target", "https://example.org/$1"), "/x?a=1&b=/c", "302 to https://example.org/?a=1&b=/c"),
        (("app-root", "/app"), "/", "302 to http://a.example.com/app"),
        (("upstream-vhost", "inner.example.com"), "/", "sends inner.example.com/ to default/web:80"),
    ] {
        let migration = migrate(&[ingress("web", &["a.example.com/ web"], &[annotation])]);
        migration.assert_all(Verdict::Same);
        assert_eq!(migration.answer(&format!("http://a.example.com{request}")), answer);
    }
    let moved =
        migrate(&[ingress("web", &["a.example.com/(.*) web"], &[("rewrite-target", "https://example.org/$1")])]);
    assert_eq!(moved.answer("http://a.example.com/x?a=1"), "302 to https://example.org/x?a=1");
    let www = migrate(&[ingress("web", &["example.com/ web"], &[("from-to-www-redirect", "true")])]);
    assert_eq!(www.answer("http://www.example.com/x/y.z"), "301 to http://example.com/x/y.z");
}

#[test]
fn backend_settings_reach_the_target_groups_and_the_load_balancer() {
    let sticky = [("affinity", "cookie"), ("session-cookie-max-age", "600"), ("proxy-read-timeout", "300")];
    let migration = migrate(&[
        ingress("web", &["a.example.com/ web"], &sticky),
        with_tls(ingress("rpc", &["b.example.com/ rpc"], &[("backend-protocol", "GRPCS")])),
    ]);
    assert!(migration.annotation("target-group-attributes")[0].ends_with("lb_cookie.duration_seconds=600"));
    assert_eq!(migration.annotation("load-balancer-attributes"), ["idle_timeout.timeout_seconds=300"]);
    assert_eq!(
        (migration.annotation("backend-protocol"), migration.annotation("backend-protocol-version")),
        (vec!["HTTPS"], vec!["GRPC"])
    );
    migration.assert_all(Verdict::Differs);
}

#[test]
fn the_oldest_ingress_has_a_path_and_files_do_not_say_which_that_is() {
    let [one, other] = ["one", "other"].map(|name| ingress(name, &[&format!("a.example.com/ {name}")], &[]));
    migrate(&[one.clone(), other.clone()]).assert_all(Verdict::Blocked);
    let migration = migrate(&[created(one, 2020), created(other, 2021)]);
    assert!(migration.answer("http://a.example.com/").ends_with("default/one:80"));
}

#[test]
fn a_class_gets_as_many_load_balancers_as_the_quotas_need() {
    let site = |n| ingress(&format!("site-{n}"), &[&format!("site-{n}.example.com/ web-{n}")], &[]);
    let migration = migrate(&Vec::from_iter((0..110).map(site)));
    assert_eq!((migration.report.classes[0].load_balancers, migration.report.totals.blocked), (2, 0));
    assert_eq!(migration.manifests[0]["metadata"]["annotations"]["aws-lbc/max-load-balancers"], "3");
}

#[test]
fn wildcards_spread_over_load_balancers_with_the_rules_that_narrow_them() {
    let site = |n| ingress(&format!("site-{n}"), &[&format!("*.site-{n}.example.com/ web-{n}")], &[]);
    let migration = migrate(&Vec::from_iter((0..90).map(site)));
    assert_eq!((migration.manifests.len(), migration.report.totals.same), (90, 90));
    let migration = migrate(&Vec::from_iter((0..90).map(site).chain([ingress("rest", &["/ rest"], &[])])));
    assert_eq!(migration.report.totals.same, 91);
}

#[test]
fn a_secret_is_imported_in_its_own_namespace() {
    let manifests =
        [with_tls(ingress("a/web", &["a.example.com/ web"], &[])), ingress("b/api", &["a.example.com/api api"], &[])];
    let migration = try_migrate(&manifests, &["--scheme=internal", "--feature-gates=ImportCertificates=true"]).unwrap();
    let secure = |name: &str| &migration.manifests.iter().find(|one| one["metadata"]["name"] == name).unwrap()["spec"];
    assert_eq!(secure("web-alb")["tls"][0]["secretName"], "tls");
    assert!(secure("api-alb")["tls"].is_null() && secure("api-alb")["rules"][0]["host"].is_null());
    assert!(migration.answer("https://a.example.com/api").ends_with("b/api:80"));
}

#[test]
fn users_text_stays_text_in_the_report() {
    let migration = migrate(&[ingress("web", &["a.example.com/ web"], &[("use-regex", "<b>|\u{1b}[2J`x`")])]);
    let (table, markdown) = (migration.report.to_table(), migration.report.to_markdown());
    assert!(!table.contains('\u{1b}') && markdown.contains(r"\<b\>\|"), "{markdown}");
}
