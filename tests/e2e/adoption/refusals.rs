//! A manifest that would replace the load balancer, cut its clients off or lift a restriction is held.

use super::terraform::Edge;
use super::*;

const BY_METHOD: &str = r#"[{"field": "http-request-method", "httpRequestMethodConfig": {"values": ["GET"]}}]"#;

#[test]
fn a_manifest_that_does_not_fit_changes_nothing_and_neither_does_its_deletion() {
    let env = start(Launch::default());
    env.app("web", 1);
    let edge = Edge::new(&env, "application");
    let redirect =
        json!({"Type": "redirect", "RedirectConfig": {"Protocol": "HTTPS", "Port": "443", "StatusCode": "HTTP_301"}});
    edge.listen(&env, 80, json!({"DefaultActions": [redirect]}));
    let https = json!({"Protocol": "HTTPS", "Certificates": [{"CertificateArn": cloud::WILDCARD_CERTIFICATE}]});
    let https = edge.listen(&env, 443, https);
    let url = "https://login.example.com";
    let oidc = json!({
        "Issuer": url, "AuthorizationEndpoint": url, "TokenEndpoint": url, "UserInfoEndpoint": url,
        "ClientId": "id", "ClientSecret": "secret",
    });
    let forward = json!({"Type": "forward", "Order": 2, "TargetGroupArn": edge.forward[0]["TargetGroupArn"]});
    let login = json!([{"Type": "authenticate-oidc", "Order": 1, "AuthenticateOidcConfig": oidc}, forward]);
    edge.route(&env, &https, 10, "/admin/*", json!({"Actions": login}));
    let secret = json!({"Field": "http-header", "HttpHeaderConfig": {"HttpHeaderName": "x-cdn", "Values": ["secret"]}});
    edge.route(&env, &https, 20, "", json!({"Conditions": [{"Field": "path-pattern", "Values": ["/cdn/*"]}, secret]}));
    edge.tag_for(&env, "ingress.k8s.aws", "web");
    let before = balancer(&env, "edge");

    let secure = ("certificate-arn", cloud::WILDCARD_CERTIFICATE);
    let cases: [(_, &[_], _); 8] = [
        ("/app", &[secure, ("scheme", "internal")], "internal would replace it"),
        ("/app", &[], "redirects to HTTPS"),
        ("/app", &[("listen-ports", r#"[{"HTTP": 443}]"#)], "speaks HTTPS on port 443"),
        ("/admin/users", &[secure], "asks for a login"),
        ("/admin/users", &[("listen-ports", r#"[{"HTTP": 8080}]"#)], "would serve on port 8080"),
        ("/cdn", &[secure, ("conditions.web", BY_METHOD)], "asks for a source address, header"),
        ("/cdn", &[secure], "asks for a source address, header"),
        ("/app", &[secure, ("inbound-cidrs", "203.0.113.0/28")], "lets 203.0.113.0/24 in on port 443"),
    ];
    for (path, annotations, complaint) in cases {
        let manifest = ingress("web", path, "web", annotations);
        let proposal = adopt(&env, "ingress/web", "edge", Some(&manifest));
        assert!(proposal.code == Some(1) && proposal.stdout.contains(complaint), "{proposal:?}");
        assert!(!proposal.stdout.contains("kubectl apply"), "{proposal:?}");
        env.apply(&manifest);
        env.wait_event("ingress/web", "FailedBuildModel", complaint);
    }
    env.delete("ingress/web");
    env.wait_gone("ingress/web");
    assert_eq!(writes(&env.settle()), [""; 0]);
    assert_eq!(balancer(&env, "edge"), before);

    // The load balancer is still there for the next attempt.
    env.apply(&ingress("web", "/app", "web", &[secure]));
    assert_eq!(env.address("ingress/web"), edge.dns_name);
}

#[test]
fn a_load_balancer_of_the_other_type_is_neither_replaced_nor_deleted() {
    let env = start(Launch::default());
    env.app("web", 1);
    let edge = Edge::new(&env, "network");
    let manifest = ingress("web", "/", "web", &[]);
    for (name, complaint) in [("edge", "is of the type network"), ("absent", "there is no load balancer \"absent\"")] {
        let proposal = adopt(&env, "ingress/web", name, Some(&manifest));
        assert!(proposal.code == Some(1) && proposal.stderr.contains(complaint), "{proposal:?}");
    }
    edge.tag_for(&env, "ingress.k8s.aws", "web");
    env.apply(&manifest);
    env.wait_event("ingress/web", "FailedBuildModel", "is of the type network");
    env.delete("ingress/web");
    env.wait_gone("ingress/web");
    assert_eq!(writes(&env.settle()), [""; 0]);
}

#[test]
fn a_gateway_that_states_nothing_goes_on_checking_client_certificates() {
    let env = Env::without_controller();
    crate::gateways::install_gateway_api(&env);
    env.start_controller(Launch::default());
    env.app("web", 1);
    let edge = Edge::new(&env, "application");
    let settings = json!({
        "Protocol": "HTTPS", "Certificates": [{"CertificateArn": cloud::WILDCARD_CERTIFICATE}], "DefaultActions": edge.forward,
        "MutualAuthentication": {"Mode": "verify", "TrustStoreArn": cloud::TRUST_STORE},
    });
    edge.listen(&env, 443, settings);
    let probe = Probe::get("https://www.example.com/");
    let without_a_certificate = Intruder::new(&env, &edge.dns_name, probe.clone());
    edge.tag_for(&env, "gateway.k8s.aws.alb", "main");
    env.apply(
        "{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: main}, spec: {gatewayClassName: alb, \
           listeners: [{name: https, protocol: HTTPS, port: 443}]}}",
    );
    // It has no route yet, which takes none from the load balancer.
    assert_eq!(env.address("gateway/main"), edge.dns_name);
    let answer = || env.cloud.probe(&edge.dns_name, &probe.clone().client_certificate());
    env.wait("the old targets", || answer().pod().is_some_and(|pod| pod.starts_with("legacy-")));
    env.apply(
        "{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web}, spec: {parentRefs: [{name: main}], \
           hostnames: [www.example.com], rules: [{backendRefs: [{name: web, port: 80}]}]}}",
    );
    env.wait("our targets", || answer().pod().is_some_and(|pod| pod.starts_with("web-")));
    env.wait_event("gateway/main", "AdoptionKept", "mutual TLS on port 443");
    env.wait("the end", || is_done(&env));
    without_a_certificate.assert_kept_out();
}

#[test]
fn the_default_port_is_no_way_around_client_certificates() {
    let env = start(Launch::default());
    env.app("web", 1);
    let edge = Edge::new(&env, "application");
    let settings = json!({
        "Protocol": "HTTPS", "Certificates": [{"CertificateArn": cloud::WILDCARD_CERTIFICATE}],
        "MutualAuthentication": {"Mode": "verify", "TrustStoreArn": cloud::TRUST_STORE},
    });
    edge.listen(&env, 443, settings);
    edge.tag_for(&env, "ingress.k8s.aws", "web");
    env.apply(&ingress("web", "/", "web", &[]));
    env.wait_event("ingress/web", "FailedBuildModel", "asks for a client certificate");
    assert_eq!(writes(&env.settle()), [""; 0]);
}

#[test]
fn a_wider_rule_that_forwards_does_not_excuse_the_loss_of_a_source_condition() {
    let env = start(Launch::default());
    env.app("web", 1);
    let edge = Edge::new(&env, "application");
    let http = edge.listen(&env, 80, json!({"DefaultActions": edge.forward}));
    let office = json!({"Field": "source-ip", "SourceIpConfig": {"Values": [OFFICE]}});
    edge.route(&env, &http, 10, "", json!({"Conditions": [{"Field": "path-pattern", "Values": ["/admin/*"]}, office]}));
    edge.tag_for(&env, "ingress.k8s.aws", "web");
    env.apply(&ingress("web", "/admin", "web", &[]));
    env.wait_event("ingress/web", "FailedBuildModel", "asks for a source address");
}
