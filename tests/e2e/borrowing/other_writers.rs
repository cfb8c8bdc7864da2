//! The owner changes its load balancer while the controller works on it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use lbc_sandbox::cloud::Verdict;
use lbc_sandbox::lock;

use super::*;

#[test]
fn a_priority_that_is_taken_at_the_last_moment_is_left_to_the_other_rule() {
    let env = cluster_with(Launch::default());
    let edge = Arc::new(Mutex::new(alb(&env, "1000-1999")));
    let has_raced = Mutex::new(false);
    let rival = edge.clone();
    env.cloud.before_call(move |_, call| {
        if call.operation == "CreateRule" && !std::mem::replace(&mut *lock(&has_raced), true) {
            let priority = call.params["Priority"].to_string().trim_matches('"').parse().unwrap();
            lock(&rival).add_rule(80, priority, "/rival", &Lender::answer(418)).unwrap();
        }
        Verdict::Proceed
    });
    env.apply(&borrower("web", "/web", "web", &[]));
    let address = env.address("ingress/web");
    env.wait_served(&format!("http://{address}/web"), "web");
    assert!(env.settle().iter().any(|call| call.error.as_deref() == Some("PriorityInUse")));
    lock(&edge).check_respected().unwrap();
    let warnings = env.events("ingress/web").into_iter().filter(|event| event.reason.starts_with("Failed"));
    assert_eq!(warnings.count(), 0);
}

#[test]
fn a_foreign_rule_inside_the_band_is_never_renumbered() {
    let env = cluster_with(Launch::default());
    let mut edge = alb(&env, "1000-1003");
    edge.add_rule(80, 1001, "/inside", &Lender::answer(418)).unwrap();
    // Each goes before the others, which have to make room.
    for (name, path) in [("c", "/x"), ("b", "/x/y"), ("a", "/x/y/z")] {
        env.apply(&borrower(name, path, "web", &[]));
        env.address(&format!("ingress/{name}"));
    }
    env.settle();
    assert_eq!(priorities(&edge), [1000, 1002, 1003]);
    edge.check_respected().unwrap();
}

#[test]
fn the_rules_come_back_on_a_listener_that_was_replaced() {
    let env = cluster_with(Launch::default());
    let mut edge = alb(&env, "1000-1999");
    env.apply(&borrower("web", "/web", "web", &[]));
    env.wait_served(&url(&edge, "/web"), "web");
    env.settle();

    // An edit finds out, before any look at the load balancer is due.
    edge.remove_listener(80);
    edge.listen(80, json!({}));
    env.apply(&borrower("api", "/api", "api", &[]));
    env.wait_served(&url(&edge, "/api"), "api");
    env.wait_served(&url(&edge, "/web"), "web");
    edge.check_respected().unwrap();
}

#[test]
fn and_on_a_load_balancer_that_was_replaced_under_its_name() {
    let env = watchful_cluster();
    let old = alb(&env, "1000-1999");
    env.apply(&borrower("web", "/web", "web", &[]));
    env.wait_served(&url(&old, "/web"), "web");

    env.cloud.call("elbv2", "DeleteLoadBalancer", json!({"LoadBalancerArn": old.arn})).unwrap();
    env.wait_event("ingress/web", "FailedBuildModel", "there is no load balancer named");
    let mut edge = Lender::new(&env.cloud, "edge-again", EVERYBODY, json!({"Name": "edge", "Scheme": "internal"}));
    edge.listen(80, json!({}));
    edge.lend(CLUSTER, "1000-1999");
    env.wait_served(&url(&edge, "/web"), "web");
    env.wait_eq("the address", edge.dns_name.clone(), || env.address("ingress/web"));
}

#[test]
fn a_foreign_rule_that_hides_one_gets_a_warning() {
    let env = cluster_with(Launch::default());
    let mut edge = alb(&env, "1000-1999");
    edge.add_rule(80, 20, "/shop*", &Lender::answer(418)).unwrap();
    env.apply(&borrower("web", "/shop/cart", "web", &[]));
    env.wait_event("ingress/web", "HiddenRule", "somebody else's rule 20");
}

#[test]
fn a_quota_that_others_have_used_up_holds_the_newcomer_alone() {
    let env = watchful_cluster();
    let mut edge = alb(&env, "1000-1999");
    env.cloud.configure(|conditions| conditions.quotas.rules = 4);
    env.apply(&borrower("web", "/web", "web", &[]));
    let traffic = env.traffic(&url(&edge, "/web"), &["web"]);
    let last = edge.add_rule(80, 20, "/more", &Lender::answer(418)).unwrap();
    env.apply(&borrower("api", "/api", "api", &[]));
    env.wait_event("ingress/api", "FailedDeployModel", "rules");
    edge.check_respected().unwrap();

    edge.remove_rule(&last);
    env.wait_served(&url(&edge, "/api"), "api");
    traffic.assert_unbroken();
}

#[test]
fn a_rule_takes_foreign_requests_only_once_its_targets_are_healthy_and_gives_them_back() {
    let env = cluster_with(Launch::default());
    let mut edge = alb(&env, "1000-1999");
    env.cloud.configure(|conditions| conditions.healthy_after = Duration::from_secs(1));
    let own_server = edge.forward_to_own_server();
    edge.add_rule(80, 30000, "/shop*", &own_server).unwrap();
    let before = env.cloud.leftovers();
    let traffic = ["/shop/cart", "/shop/list"].map(|path| env.traffic(&url(&edge, path), &["legacy", "web", "api"]));

    env.apply(&borrower("web", "/shop/cart", "web", &[]));
    env.wait_served(&url(&edge, "/shop/cart"), "web");
    // So does a rule that an edit widens.
    env.apply(&borrower("web", "/shop", "api", &[]));
    env.wait_served(&url(&edge, "/shop/list"), "api");
    leave(&env, &edge, &["ingress/web"], &before);
    traffic.into_iter().for_each(Traffic::assert_unbroken);
}

#[test]
fn the_nodes_admit_a_new_security_group_for_a_paused_member_too() {
    let env = watchful_cluster();
    let edge = alb(&env, "1000-1999");
    env.apply(&borrower("web", "/web", "web", &[]));
    env.wait_served(&url(&edge, "/web"), "web");
    env.apply(&borrower("web", "/web", "web", &[("aws-lbc/paused", "true")]));
    env.wait_event("ingress/web", "Paused", "");

    let donor = Lender::new(&env.cloud, "donor", EVERYBODY, json!({}));
    let elb = |operation, params| env.cloud.call("elbv2", operation, params).unwrap();
    let found = elb("DescribeLoadBalancers", json!({"LoadBalancerArns": [donor.arn]}));
    let groups = &found["LoadBalancers"][0]["SecurityGroups"];
    elb("SetSecurityGroups", json!({"LoadBalancerArn": edge.arn, "SecurityGroups": groups}));
    env.wait_served(&url(&edge, "/web"), "web");
}
