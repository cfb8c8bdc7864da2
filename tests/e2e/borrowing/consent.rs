//! Nothing is written without the owner's tag, or outside what it lends.

use super::*;

#[test]
fn nothing_is_written_until_the_tag_is_right() {
    let env = watchful_cluster();
    env.apply(&borrower("web", "/", "web", &[]));
    env.wait_event("ingress/web", "FailedBuildModel", "there is no load balancer named");

    let mut edge = unlent_alb(&env, EVERYBODY);
    edge.lend("other", "1000-1999");
    let event = env.wait_event("ingress/web", "FailedBuildModel", "has no tag");
    assert!(event.message.contains(&format!("Key=aws-lbc/cluster/{CLUSTER},Value=")), "{event:?}");
    edge.set_consent(CLUSTER, Some("2000 to 2999"));
    env.wait_event("ingress/web", "FailedBuildModel", "must be one range of priorities");
    edge.set_consent(CLUSTER, Some("1999-2999"));
    env.wait_event("ingress/web", "FailedBuildModel", "overlaps 1000-1999");
    assert_eq!(writes(&env.cloud.calls()), [""; 0]);

    edge.lend(CLUSTER, "2000-2999");
    env.wait_served(&url(&edge, "/"), "web");
    assert_eq!(env.address("ingress/web"), edge.dns_name);
    edge.check_respected().unwrap();
}

#[test]
fn what_serves_stays_when_consent_is_withdrawn() {
    let env = cluster_with(Launch::default());
    let mut edge = alb(&env, "1000-1999");
    let before = env.cloud.leftovers();
    env.apply(&borrower("web", "/web", "web", &[]));
    env.apply(&borrower("api", "/api", "api", &[]));
    let web = env.traffic(&url(&edge, "/web"), &["web"]);
    let api = env.traffic(&url(&edge, "/api"), &["api"]);
    env.settle();

    // The controller has not looked again by the time of the edit.
    edge.set_consent(CLUSTER, None);
    env.apply(&borrower("web", "/new", "web", &[]));
    env.wait_event("ingress/web", "FailedBuildModel", "has no tag");
    env.delete("ingress/api");
    env.wait_event("ingress/api", "FailedBuildModel", "its routes stay");
    env.restart_controller();
    assert_eq!(writes(&env.settle()), [""; 0]);
    assert_eq!(env.address("ingress/web"), edge.dns_name);
    let pods = env.scale("web", 2);
    env.wait_spread(&url(&edge, "/web"), &pods);
    web.assert_unbroken();
    api.assert_unbroken();

    edge.lend(CLUSTER, "1000-1999");
    env.restart_controller();
    env.wait_served(&url(&edge, "/new"), "web");
    env.wait_gone("ingress/api");
    leave(&env, &edge, &["ingress/web"], &before);
}

#[test]
fn rules_follow_their_band_when_it_moves() {
    let env = watchful_cluster();
    let mut edge = alb(&env, "1000-1999");
    env.apply(&borrower("a-narrow", "/shop/api", "api", &[]));
    env.apply(&borrower("b-wide", "/shop", "web", &[]));
    let narrow = env.traffic(&url(&edge, "/shop/api"), &["api"]);
    let wide = env.traffic(&url(&edge, "/shop"), &["web"]);

    for (band, range) in [("3000-3001", 3000..=3001), ("20-29", 20..=29)] {
        edge.lend(CLUSTER, band);
        env.wait("the rules to move", || priorities(&edge).iter().all(|priority| range.contains(priority)));
    }
    narrow.assert_unbroken();
    wide.assert_unbroken();
    edge.check_respected().unwrap();
}

#[test]
fn a_full_band_holds_the_newcomer_alone() {
    let env = watchful_cluster();
    let mut edge = alb(&env, "1000-1001");
    env.apply(&borrower("b", "/b", "web", &[]));
    env.apply(&borrower("c", "/c", "web", &[]));
    let traffic = ["/b", "/c"].map(|path| env.traffic(&url(&edge, path), &["web"]));
    env.apply(&borrower("a", "/a", "api", &[]));
    env.wait_event("ingress/a", "FailedDeployModel", "range of priorities");
    edge.check_respected().unwrap();

    edge.lend(CLUSTER, "1000-1002");
    env.wait_served(&url(&edge, "/a"), "api");
    traffic.into_iter().for_each(Traffic::assert_unbroken);
}

#[test]
fn a_class_keeps_other_namespaces_off_its_load_balancer() {
    let env = cluster_with(Launch::default());
    let edge = alb(&env, "1000-1999");
    let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": "default"}});
    env.apply(&json!({
        "apiVersion": "elbv2.k8s.aws/v1beta1", "kind": "IngressClassParams",
        "metadata": {"name": "edge", "annotations": {KEY: "edge"}}, "spec": {"namespaceSelector": selector},
    }));
    let parameters = json!({"apiGroup": "elbv2.k8s.aws", "kind": "IngressClassParams", "name": "edge"});
    env.apply(&json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "IngressClass", "metadata": {"name": "edge"},
        "spec": {"controller": "ingress.k8s.aws/alb", "parameters": parameters},
    }));
    let mut by_class = ingress("web", "/web", "web", &[]);
    by_class["spec"]["ingressClassName"] = "edge".into();
    env.apply(&by_class);
    env.wait_served(&url(&edge, "/web"), "web");

    env.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "guest"}}));
    env.apply(&service("guest/web", "web", "ClusterIP"));
    for (name, value) in [("by-name", "edge"), ("by-arn", edge.arn.as_str())] {
        env.apply(&ingress(&format!("guest/{name}"), "/", "web", &[(KEY, value)]));
        env.wait_event(&format!("ingress/guest/{name}"), "FailedLoadGroupID", "IngressClassParams");
    }
    env.settle();
    assert_eq!(priorities(&edge).len(), 1);
    assert_eq!(env.names("LoadBalancers"), ["edge"]);
}
