//! No host with access control comes out open.

use super::*;

const LOGIN: (&str, &str) = ("auth-url", "http://auth.example.com/check");
const OFFICE: (&str, &str) = ("whitelist-source-range", "10.0.0.0/8, 198.51.100.7");
const PROXY: &[&str] = &["--keep-proxy=nginx/nginx"];

fn with_nginx(config: Value, ingresses: &[Value], flags: &[&str]) -> NginxMigration {
    try_migrate(&[&installation("nginx", config), ingresses].concat(), flags).unwrap()
}

fn fate(migration: &NginxMigration, name: &str) -> Fate {
    migration.about(name).hosts[0].fate
}

#[test]
fn whatever_may_restrict_blocks_every_ingress_of_its_host() {
    for annotation in [
        LOGIN,
        ("auth-url", ""),
        ("auth-type", "basic"),
        ("auth-tls-secret", "default/ca"),
        ("configuration-snippet", "more_set_headers 'a: b';"),
        ("server-snippet", "deny all;"),
        ("limit-rps", "5"),
        ("enable-modsecurity", "true"),
        ("ssl-passthrough", "true"),
        ("whitelist-source-range", "10.0.0.0/8;"),
        ("whitelist-source-range", ""),
        ("whitelist-source-rang", "10.0.0.0/8"),
        ("access-token", "x"),
        ("ingress.kubernetes.io/auth-type", "basic"),
        ("nginx.org/location-snippets", "deny all;"),
    ] {
        let migration = migrate(&[
            ingress("a/admin", &["a.example.com/admin web"], &[annotation]),
            ingress("b/web", &["a.example.com/ web"], &[]),
        ]);
        migration.assert_all(Verdict::Blocked);
        assert!(
            migration.about("web").obstacles[0].field.ends_with(annotation.0) && migration.manifests.is_empty(),
            "{annotation:?}"
        );
    }
}

#[test]
fn only_an_unknown_annotation_can_be_ignored() {
    for (name, verdict) in [("allowed-ips", Verdict::Same), ("auth-url", Verdict::Blocked)] {
        let flag = format!("--ignore-annotation={DEFAULT_PREFIX}{name}");
        with_nginx(json!({}), &[ingress("web", &["a.example.com/ web"], &[(name, "x")])], &[&flag]).assert_all(verdict);
    }
}

#[test]
fn a_blocked_host_and_its_aliases_are_closed_to_wider_rules() {
    let migration = migrate(&[
        ingress("admin", &["a.example.com/ admin"], &[LOGIN, ("server-alias", "b.example.org")]),
        ingress("wild", &["*.example.com/ web"], &[]),
        with(
            ingress("rest", &[], &[]),
            json!({"spec": {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}}),
        ),
    ]);
    assert_eq!((migration.report.totals.same, migration.forwards_to("admin")), (2, false));
    let guards = migration.annotation("conditions.rule-1").join(" ");
    assert!(guards.contains("a.example.com") && guards.contains("b.example.org"), "{guards}");
}

#[test]
fn a_name_that_can_have_no_rule_blocks_the_rules_that_would_take_it() {
    let migration = migrate(&[
        ingress("admin", &["a.example.org/ admin"], &[OFFICE, ("server-alias", r"~^admin\d+\.example\.com$")]),
        ingress("wild", &["*.example.com/ admin"], &[]),
        ingress("web", &["b.example.com/ web"], &[]),
    ]);
    assert_eq!(
        [fate(&migration, "admin"), fate(&migration, "wild"), fate(&migration, "web")],
        [Fate::LeftOut, Fate::LeftOut, Fate::Converted]
    );
}

#[test]
fn source_lists_hold_for_their_paths_however_these_are_spelt() {
    let migration = migrate(&[
        ingress("admin", &["a.example.com/admin web"], &[OFFICE, ("denylist-source-range", "10.9.0.0/16")]),
        ingress("web", &["a.example.com/ web"], &[]),
    ]);
    let answer = |path: &str, client: &str| migration.answer(&format!("http://a.example.com{path} from {client}"));
    assert!(
        answer("/admin", "198.51.100.7").starts_with("sends") && answer("/adminx", "203.0.113.10").starts_with("sends")
    );
    assert_eq!([answer("/admin", "203.0.113.10"), answer("/admin", "10.9.0.0")], ["403", "403"]);
    for disguised in ["//admin", "/%61dmin", "/x/../admin"] {
        assert_eq!(answer(disguised, "203.0.113.10"), "400");
    }
    let names: Vec<_> = migration.manifests.iter().map(|one| one["metadata"]["name"].as_str().unwrap()).collect();
    assert!(names.is_sorted_by_key(|name| !name.contains("guard")), "{names:?}");
}

#[test]
fn a_canary_is_behind_its_primarys_list_and_has_none_of_its_own() {
    let canary =
        |more| ingress("next", &["a.example.com/ new"], &[("canary", "true"), ("canary-by-header", "X-New"), more]);
    let migration = migrate(&[ingress("web", &["a.example.com/ old"], &[OFFICE]), canary(("canary-weight", "5"))]);
    assert_eq!(migration.answer(r#"http://a.example.com/ from 203.0.113.10 with "X-New: always""#), "403");
    for restriction in [OFFICE, LOGIN] {
        migrate(&[ingress("web", &["a.example.com/ old"], &[]), canary(restriction)]).assert_all(Verdict::Blocked);
    }
    migrate(&[canary(("canary-weight", "5"))]).assert_all(Verdict::Blocked);
}

#[test]
fn the_config_map_restricts_every_host() {
    let web = [ingress("web", &["a.example.com/ web"], &[])];
    for config in [json!({"whitelist-source-range": "10.0.0.0/8"}), json!({"block-cidrs": "203.0.113.0/24"})] {
        assert_eq!(with_nginx(config, &web, &[]).answer("http://a.example.com/ from 203.0.113.10"), "403");
    }
    for key in [
        "global-auth-url",
        "server-snippet",
        "http-snippet",
        "block-user-agents",
        "enable-modsecurity",
        "plugins",
        "block-cidrs",
    ] {
        with_nginx(json!({key: "x"}), &web, &[]).assert_all(Verdict::Blocked);
    }
    let exempt = [ingress("web", &["a.example.com/ web"], &[("enable-global-auth", "false")])];
    with_nginx(json!({"global-auth-url": "x", "allow-snippet-annotations": true}), &exempt, &[])
        .assert_all(Verdict::Same);
}

#[test]
fn a_list_that_goes_by_a_header_is_converted_only_for_direct_clients() {
    let (config, web) =
        (json!({"use-forwarded-headers": "true"}), [ingress("web", &["a.example.com/ web"], &[OFFICE])]);
    with_nginx(config.clone(), &web, &[]).assert_all(Verdict::Blocked);
    with_nginx(config, &web, &["--direct-clients"]).assert_all(Verdict::Same);
}

#[test]
fn keep_proxy_forwards_a_blocked_host_by_the_clients_protocol() {
    let migration = with_nginx(json!({}), &[with_tls(ingress("admin", &["a.example.com/ admin"], &[LOGIN]))], PROXY);
    assert_eq!((fate(&migration, "admin"), migration.about("admin").verdict), (Fate::Proxied, Verdict::Blocked));
    let port = |manifest: &Value| {
        manifest["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["port"]["number"].clone()
    };
    assert_eq!(Vec::from_iter(migration.manifests.iter().map(port)), [443, 80]);
    assert!(
        migration.manifests.iter().all(|one| one["metadata"]["namespace"] == "nginx")
            && !migration.forwards_to("admin")
    );
}

#[test]
fn keep_proxy_forwards_nothing_that_would_mistake_the_alb_for_the_client() {
    let trusting = |ranges| json!({"enable-real-ip": "true", "proxy-real-ip-cidr": ranges});
    for restriction in [
        OFFICE,
        ("denylist-source-range", "192.0.2.1"),
        ("server-snippet", "allow 10.0.0.0/8; deny all;"),
        ("limit-rps", "5"),
    ] {
        let admin = [ingress("admin", &["a.example.com/ admin"], &[LOGIN, restriction])];
        for config in
            [json!({}), json!({"use-forwarded-headers": "true"}), trusting("0.0.0.0/0"), trusting("192.0.2.0/24")]
        {
            let migration = with_nginx(config, &admin, PROXY);
            migration.assert_says("nginx would see the ALB's");
            assert!(migration.manifests.is_empty());
        }
        assert_eq!(fate(&with_nginx(trusting("10.0.0.0/16"), &admin, PROXY), "admin"), Fate::Proxied);
    }
    let by_certificate = [ingress("admin", &["a.example.com/ admin"], &[("auth-tls-secret", "default/ca")])];
    assert_eq!(fate(&with_nginx(trusting("10.0.0.0/16"), &by_certificate, PROXY), "admin"), Fate::LeftOut);
}

#[test]
fn keep_proxy_opens_no_way_to_another_hosts_list() {
    for wide in ["/ rest", "*.example.com/ rest"] {
        let ingresses = [ingress("office", &["a.example.com/ web"], &[OFFICE]), ingress("rest", &[wide], &[LOGIN])];
        let migration = with_nginx(json!({}), &ingresses, PROXY);
        assert_eq!([fate(&migration, "office"), fate(&migration, "rest")], [Fate::Converted, Fate::LeftOut]);
    }
}

#[test]
fn an_annotation_that_nginx_lacks_and_that_restricts_nothing_gets_a_note() {
    let migration = migrate(&[ingress("web", &["a.example.com/ web"], &[("proxy-cache-bypass", "$http_upgrade")])]);
    migration.assert_all(Verdict::Same);
    migration.assert_says(r#"ignored here too: "nginx.ingress.kubernetes.io/proxy-cache-bypass""#);
}

#[test]
fn a_restricted_regular_expression_cannot_be_passed_by_escaping_its_punctuation() {
    for (path, is_refused) in [(r"/c\+\+", true), ("/c[+]", true), ("/c+", false)] {
        let admin = ingress("admin", &[&format!("a.example.com{path} web")], &[OFFICE, ("use-regex", "true")]);
        let migration = migrate(&[admin, ingress("web", &["a.example.com/ web"], &[])]);
        assert_eq!(migration.annotation("conditions.rule-1")[0].contains("|2b|2B"), is_refused, "{path}");
    }
}

#[test]
fn keep_proxy_tells_a_snippets_directives_from_the_words_in_its_headers() {
    for (snippet, expected) in [
        (r#"more_set_headers "X-Frame-Options: DENY";"#, Fate::Proxied),
        ("add_header Access-Control-Allow-Origin *;", Fate::Proxied),
        (r#"add_header Strict-Transport-Security "max-age=1; includeSubDomains";"#, Fate::Proxied),
        ("location /a {deny 192.0.2.1;}", Fate::LeftOut),
        ("# the office\n\t'allow' 10.0.0.0/8;", Fate::LeftOut),
        ("gzip on; include office.conf;", Fate::LeftOut),
    ] {
        let web = [ingress("web", &["a.example.com/ web"], &[("server-snippet", snippet)])];
        assert_eq!(fate(&with_nginx(json!({}), &web, PROXY), "web"), expected, "{snippet}");
    }
}
