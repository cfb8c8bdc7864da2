//! Load balancers that no controller has made.

use super::terraform::Edge;
use super::*;

const STRICT: &str = "ELBSecurityPolicy-TLS13-1-3-2021-06";

#[test]
fn an_alb_keeps_its_clients_its_restrictions_and_the_routes_that_nothing_replaces() {
    let env = start(Launch::default());
    env.app("web", 1);
    let edge = Edge::new(&env, "application");
    let certificates = json!([{"CertificateArn": cloud::SHOP_CERTIFICATE}]);
    let https = edge.listen(&env, 443, json!({"Protocol": "HTTPS", "Certificates": certificates, "SslPolicy": STRICT}));
    let reports = edge.route(&env, &https, 10, "/app/reports/*", json!({}));
    edge.route(&env, &https, 20, "/app/*", json!({}));
    let protection = json!([{"Key": "deletion_protection.enabled", "Value": "true"}]);
    elb(&env, "ModifyLoadBalancerAttributes", json!({"LoadBalancerArn": edge.arn, "Attributes": protection}));
    env.settle();
    let before = balancer(&env, "edge");
    let app = env.traffic(&edge.url("https", "/app/"), &["legacy", "web"]);
    let kept = env.traffic(&edge.url("https", "/app/reports/1"), &["legacy"]);
    let stranger = Intruder::stranger(&env, &edge.dns_name, &edge.url("https", "/app/"));

    let manifest = ingress("web", "/app", "web", &[("certificate-arn", cloud::WILDCARD_CERTIFICATE)]);
    let printed = retag(&env, "ingress/web", "edge", Some(&manifest));
    assert!(printed.contains("kubectl apply -f") && printed.contains("+ target group"), "{printed}");
    assert!(!printed.contains("+ load balancer") && !printed.contains("DNS names change"), "{printed}");
    assert_eq!(writes(&env.cloud.take_calls()), [""; 0]);

    let crashes = env.crash_at_each_write(Crash::AfterEachWrite);
    env.apply(&manifest);
    wait_through(&env, &crashes, "our targets", || env.serves(&edge.url("https", "/app/"), "web"));
    wait_through(&env, &crashes, "the end", || is_done(&env));
    assert_eq!(env.address("ingress/web"), edge.dns_name);
    env.wait_event("ingress/web", "AdoptionKept", "/app/reports/*");
    let after = balancer(&env, "edge");
    for kept in ["/Scheme", "/IpAddressType", "/AvailabilityZones", "/Attributes", "/Tags/team"] {
        assert_eq!(after.pointer(kept), before.pointer(kept), "{kept}");
    }
    for kept in ["SslPolicy", "Certificates", "DefaultActions"] {
        assert_eq!(after["Listeners"]["443"][kept], before["Listeners"]["443"][kept], "{kept}");
    }
    assert_eq!(after["Listeners"]["443"]["Tags"]["ingress.k8s.aws/stack"], "default/web");
    assert!(Edge::has_its_security_group(&env));
    let explained = must(command(&env, &["explain", "ingress/web"]).success());
    assert!(explained.contains("keeps the scheme internet-facing") && !explained.contains("broken"), "{explained}");

    // Without the controller's memory, the load balancer's tag tells of the adoption.
    env.stop_controller();
    must(
        env.kubectl(&["delete", "configmap", "-l", "app.kubernetes.io/managed-by=aws-load-balancer-controller"])
            .success(),
    );
    is_done(&env).unwrap();
    kept.assert_unbroken();

    elb(&env, "DeleteRule", json!({"RuleArn": reports}));
    env.restart_controller();
    wait_through(&env, &crashes, "the end", || is_done(&env));
    assert!(!Edge::has_its_security_group(&env));
    app.assert_unbroken();
    stranger.assert_kept_out();
    edge.assert_its_groups_are_untouched(&env);
    assert_eq!(env.names("LoadBalancers"), ["edge"]);
    crashes.assert_one_for_each_write();
}

#[test]
fn an_nlb_is_taken_over_and_its_groups_outlive_it() {
    let env = start(Launch::default());
    env.app("web", 1);
    let edge = Edge::new(&env, "network");
    edge.listen(&env, 80, json!({"Protocol": "TCP", "DefaultActions": edge.forward}));
    env.settle();
    let url = edge.url("tcp", ":80");
    let traffic = env.traffic(&url, &["legacy", "web"]);
    let stranger = Intruder::stranger(&env, &edge.dns_name, &url);

    let manifest = nlb("stream", "web", &[]);
    retag(&env, "service/stream", "edge", Some(&manifest));
    let crashes = env.crash_at_each_write(Crash::AfterEachWrite);
    env.apply(&manifest);
    wait_through(&env, &crashes, "our targets", || env.serves(&url, "web"));
    wait_through(&env, &crashes, "the end", || is_done(&env));
    assert_eq!(env.address("service/stream"), edge.dns_name);
    assert_eq!(balancer(&env, "edge")["IpAddressType"], "dualstack");
    assert!(!Edge::has_its_security_group(&env));
    traffic.assert_unbroken();
    stranger.assert_kept_out();

    // What a manifest states, it decides.
    env.patch("service/stream", json!({"spec": {"loadBalancerSourceRanges": ["198.51.100.0/24"]}}));
    wait_through(&env, &crashes, "the new sources", || is_done(&env));
    assert!(env.serves(&url, "web").is_err());

    env.delete("service/stream");
    wait_through(&env, &crashes, "the deletion", || env.find("service/stream").map_or(Ok(()), |_| Err("there".into())));
    assert_eq!(env.names("LoadBalancers"), [""; 0]);
    edge.assert_its_groups_are_untouched(&env);
}

/// An ALB whose default actions forward to `legacy`.
fn plain_alb(env: &Env) -> Edge {
    env.app("web", 1);
    let edge = Edge::new(env, "application");
    edge.listen(env, 80, json!({"DefaultActions": edge.forward}));
    edge
}

#[test]
fn an_object_that_has_a_load_balancer_moves_to_the_adopted_one() {
    let env = start(Launch::default().flag("--sync-period=2s"));
    let edge = plain_alb(&env);
    env.apply(&ingress("web", "/", "web", &[]));
    env.wait_served(&format!("http://{}/", env.address("ingress/web")), "web");
    let traffic = env.traffic(&edge.url("http", "/"), &["legacy", "web"]);
    let stranger = Intruder::stranger(&env, &edge.dns_name, &edge.url("http", "/"));
    env.settle();

    let printed = retag(&env, "ingress/web", &edge.dns_name, None);
    assert!(
        printed.contains(&format!("to {}", edge.dns_name)) && !printed.contains("- load balancer edge"),
        "{printed}"
    );
    let crashes = env.crash_at_each_write(Crash::AfterEachWrite);
    wait_through(&env, &crashes, "our targets", || env.serves(&edge.url("http", "/"), "web"));
    wait_through(&env, &crashes, "the end", || is_done(&env));
    assert_eq!((env.names("LoadBalancers"), env.address("ingress/web")), (vec!["edge".into()], edge.dns_name.clone()));
    assert_eq!(env.names("TargetGroups").len(), 2);
    traffic.assert_unbroken();
    stranger.assert_kept_out();
    edge.assert_its_groups_are_untouched(&env);
}

#[test]
fn an_object_whose_name_is_taken_says_how_to_adopt_and_notices_the_tags() {
    let env = start(Launch::default());
    let edge = plain_alb(&env);
    let traffic = env.traffic(&edge.url("http", "/"), &["legacy", "web"]);
    let stranger = Intruder::stranger(&env, &edge.dns_name, &edge.url("http", "/"));
    env.apply(&ingress("web", "/", "web", &[("load-balancer-name", "edge")]));
    let event = env.wait_event("ingress/web", "FailedDeployModel", "the name is taken").message;
    assert!(
        event.contains("aws-lbc/existing-load-balancer: edge") && event.contains("--load-balancer edge"),
        "{event}"
    );

    retag(&env, "ingress/web", "edge", None);
    env.wait_event("ingress/web", "Adopted", &edge.dns_name);
    env.wait("our targets", || env.serves(&edge.url("http", "/"), "web"));
    env.wait("the end", || is_done(&env));
    assert!(!Edge::has_its_security_group(&env));
    traffic.assert_unbroken();
    stranger.assert_kept_out();
}

#[test]
fn the_old_targets_serve_for_as_long_as_ours_fail() {
    let env = start(Launch::default());
    let edge = plain_alb(&env);
    let mut sick = deployment("sick", 1);
    sick["spec"]["template"]["metadata"]["annotations"] = json!({"sandbox/healthy": "false"});
    env.apply(&sick);
    env.apply(&service("sick", "sick", "NodePort"));
    env.wait_pods("sick", 1);
    let traffic = env.traffic(&edge.url("http", "/"), &["legacy"]);
    edge.tag_for(&env, "ingress.k8s.aws", "web");
    env.apply(&ingress("web", "/", "sick", &[]));
    env.wait_event("ingress/web", "HandoverStalled", "none of its targets is healthy");
    assert!(Edge::has_its_security_group(&env));
    traffic.assert_unbroken();
}

#[test]
fn a_borrower_becomes_the_owner() {
    let env = start(Launch::default());
    env.app("web", 1);
    let mut edge = Lender::new(&env.cloud, "edge", &["0.0.0.0/0"], json!({}));
    edge.listen(80, json!({}));
    edge.lend(cloud::CLUSTER, "1-99");
    let public = ("scheme", "internet-facing");
    env.apply(&ingress("web", "/", "web", &[("aws-lbc/existing-load-balancer", "edge"), public]));
    let traffic = env.traffic(&format!("http://{}/", env.address("ingress/web")), &["web"]);

    let manifest = ingress("web", "/", "web", &[public]);
    retag(&env, "ingress/web", "edge", Some(&manifest));
    env.apply(&manifest);
    let finalizers = || env.get("ingress/web")["metadata"]["finalizers"].take();
    env.wait_eq("the finalizers", json!(["ingress.k8s.aws/resources"]), finalizers);
    env.wait("the end", || is_done(&env));
    assert_eq!((env.address("ingress/web"), env.names("LoadBalancers").len()), (edge.dns_name, 1));
    traffic.assert_unbroken();
}

#[test]
fn its_security_group_stays_for_as_long_as_a_borrowers_targets_may_admit_no_other() {
    let env = start(Launch::default());
    env.app("web", 1);
    let edge = Edge::new(&env, "application");
    let listener = edge.listen(&env, 80, json!({}));
    let loan = json!([{"Key": "aws-lbc/cluster/other", "Value": "1-99"}]);
    elb(&env, "AddTags", json!({"ResourceArns": [edge.arn], "Tags": loan}));
    let borrowed = edge.route(&env, &listener, 5, "/other/*", json!({}));

    edge.tag_for(&env, "ingress.k8s.aws", "web");
    let manifest = |path| ingress("web", path, "web", &[("inbound-cidrs", OFFICE)]);
    env.apply(&manifest("/app"));
    env.wait_served(&edge.url("http", "/app"), "web");
    env.settle();
    assert!(Edge::has_its_security_group(&env));

    elb(&env, "DeleteRule", json!({"RuleArn": borrowed}));
    env.apply(&manifest("/shop"));
    env.wait("the group to be detached", || !Edge::has_its_security_group(&env));
}

#[test]
fn an_nlb_without_security_groups_waits_for_source_ranges() {
    let env = start(Launch::default());
    env.app("web", 1);
    let edge = Edge::without_security_groups(&env);
    edge.listen(&env, 80, json!({"Protocol": "TCP", "DefaultActions": edge.forward}));
    edge.tag_for(&env, "service.k8s.aws", "stream");
    env.restart_controller();
    let mut service = nlb("stream", "web", &[("nlb-target-type", "instance")]);
    env.apply(&service);
    env.wait_event("service/stream", "FailedBuildModel", "cannot tell whom its targets keep out");
    env.settle();
    assert_eq!(
        elb(&env, "DescribeTargetGroups", json!({"LoadBalancerArn": edge.arn}))["TargetGroups"][0]["TargetGroupName"],
        "legacy"
    );
    assert!(!env.cloud.summary().contains("k8s-default-stream"), "{}", env.cloud.summary());

    service["spec"]["loadBalancerSourceRanges"] = json!(["0.0.0.0/0", "::/0"]);
    env.apply(&service);
    assert_eq!(env.address("service/stream"), edge.dns_name);
}
