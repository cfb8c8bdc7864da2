//! Where a new member goes, and that it stays there.

use super::*;

#[test]
fn a_full_group_gets_another_alb_which_goes_with_its_last_member() {
    let env = start(Launch::default());
    let named = [("load-balancer-name", "shop")];
    let first = add_sites(&env, 0..RULES, &named).remove(0);
    let traffic = env.traffic_at(&first, &url(RULES - 1), &["web"]);
    let second = add_sites(&env, RULES..RULES + 2, &named);
    assert!(second[0] != first && second[0] == second[1]);
    wait_reaches(&env, &second[0], &url(RULES + 1), "web");
    assert_eq!(env.names("LoadBalancers"), ["shop", "shop-2"]);
    let finalizers = || env.get("ingress/site-4")["metadata"]["finalizers"].take();
    env.wait_eq("the finalizers", json!(["group.ingress.k8s.aws/shop_2"]), finalizers);
    assert!(env.events("ingress/site-4").iter().all(|event| event.reason != "FailedDeployModel"));

    // The room that a member leaves goes to the next newcomer, and nobody is moved into it.
    env.delete("ingress/site-0");
    env.wait_gone("ingress/site-0");
    env.settle();
    assert_eq!(address(&env, RULES), second[0]);
    assert_eq!(add_sites(&env, 9..10, &named), [first]);

    env.delete("ingress/site-4");
    env.delete("ingress/site-5");
    env.wait_eq("the load balancers", ["shop"], || env.names("LoadBalancers"));
    traffic.assert_unbroken();
    for number in [1, 2, 3, 9] {
        env.delete(&format!("ingress/site-{number}"));
    }
    env.wait_account_empty();
}

#[test]
fn placement_survives_a_restart_without_memory_or_finalizers() {
    let env = start(Launch::default());
    let addresses = add_sites(&env, 0..RULES + 2, &[]);
    // With room on the first, a member that was placed anew would go there.
    env.delete("ingress/site-0");
    env.wait_gone("ingress/site-0");
    let traffic = env.traffic_at(&addresses[RULES], &url(RULES), &["web"]);
    env.settle();

    env.stop_controller();
    delete_memory(&env);
    env.patch("ingress/site-4", json!({"metadata": {"finalizers": null}}));
    env.restart_controller();
    let finalizers = || env.get("ingress/site-4")["metadata"]["finalizers"].take();
    env.wait_eq("the finalizers", json!(["group.ingress.k8s.aws/shop_2"]), finalizers);
    assert_eq!(writes(&env.settle()), [""; 0]);
    assert_eq!(Vec::from_iter((1..RULES + 2).map(|number| address(&env, number))), addresses[1..]);
    traffic.assert_unbroken();
}

#[test]
fn an_alb_is_found_again_without_the_annotation_and_the_finalizers() {
    let env = start(Launch::default());
    let addresses = add_sites(&env, 0..RULES + 1, &[]);
    env.settle();
    env.stop_controller();
    for number in 0..=RULES {
        let bare = json!({"metadata": {"finalizers": null, "annotations": {MOST: null}}});
        env.patch(&format!("ingress/site-{number}"), bare);
    }
    env.restart_controller();
    let finalizers = || env.get(&format!("ingress/site-{RULES}"))["metadata"]["finalizers"].take();
    env.wait_eq("its first finalizer", json!("group.ingress.k8s.aws/shop_2"), || finalizers()[0].clone());
    wait_reaches(&env, &addresses[RULES], &url(RULES), "web");
    (0..=RULES).for_each(|number| env.delete(&format!("ingress/site-{number}")));
    env.wait_account_empty();
}

#[test]
fn a_raised_quota_is_used_before_another_alb_is_paid_for() {
    let env = start(Launch::default());
    env.cloud.configure(|aws| aws.quotas.rules = 110);
    env.apply(&with_more_paths(site(0, &[]), 99));
    let first = address(&env, 0);
    env.apply(&with_more_paths(site(1, &[]), 9));
    assert_eq!(address(&env, 1), first);
    assert_ne!(add_sites(&env, 2..3, &[]), [first]);
}

#[test]
fn past_the_limit_a_member_waits_alone_until_the_limit_is_raised() {
    let env = start(Launch::default());
    let two = [(MOST, "2")];
    add_sites(&env, 0..2 * RULES, &two);
    env.apply(&site(8, &two));
    env.wait_event("ingress/site-8", "FailedDeployModel", "AWS allows 4");
    // No load balancer is made for one that would not fit on it.
    env.apply(&with_more_paths(site(9, &[(MOST, "9")]), RULES));
    wait_reaches(&env, &address(&env, 8), &url(8), "web");
    env.wait_event("ingress/site-9", "FailedDeployModel", "AWS allows 4");
    env.settle();
    assert_eq!(env.names("LoadBalancers").len(), 3);
}

#[test]
fn certificates_overflow_too_and_a_class_can_allow_it() {
    let env = start(Launch::default());
    env.cloud.configure(|aws| aws.quotas.certificates = 1);
    env.apply(
        r#"
{apiVersion: elbv2.k8s.aws/v1beta1, kind: IngressClassParams, metadata: {name: many, annotations: {aws-lbc/max-load-balancers: "3"}}, spec: {group: {name: shop}}}
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: many}, spec: {controller: ingress.k8s.aws/alb, parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: many}}}"#,
    );
    let sites = [
        ("www.example.com", cloud::WILDCARD_CERTIFICATE),
        ("shop.example.org", cloud::SHOP_CERTIFICATE),
        ("api.example.net", cloud::API_CERTIFICATE),
    ];
    for (number, (host, certificate)) in sites.into_iter().enumerate() {
        let mut site = ingress(&format!("site-{number}"), "/", "web", &[("certificate-arn", certificate)]);
        site["spec"]["ingressClassName"] = "many".into();
        site["spec"]["rules"][0]["host"] = host.into();
        env.apply(&site);
        let address = address(&env, number);
        env.wait("the site", || reaches(&env, &address, &Probe::get(&format!("https://{host}/")), "web"));
    }
    assert_ne!(address(&env, 2), address(&env, 0));
}

#[test]
fn deletion_protection_keeps_an_empty_alb_for_the_next_member_and_lets_the_last_one_go() {
    let env = start(Launch::default());
    add_sites(&env, 0..1, &[("load-balancer-attributes", "deletion_protection.enabled=true")]);
    let second = add_sites(&env, 1..RULES + 1, &[]).pop().unwrap();
    env.settle();
    env.delete("ingress/site-4");
    env.wait_gone("ingress/site-4");
    assert!(!reaches(&env, &second, &Probe::get(&url(RULES)), "web"));
    assert_eq!(add_sites(&env, 9..10, &[]), [second.as_str()]);
    wait_reaches(&env, &second, &url(9), "web");
}
