//! Of the certificates on the owner's listener, only those that were added here are ever removed.

use super::*;
use crate::support::cloud::{API_CERTIFICATE, SHOP_CERTIFICATE};

fn secure(name: &str, certificate: &str) -> Value {
    borrower(name, &format!("/{name}"), name, &[HTTPS, ("certificate-arn", certificate)])
}

#[test]
fn the_owners_stay_and_the_added_go_even_after_a_restart() {
    let env = cluster_with(Launch::default());
    let mut edge = alb(&env, "1000-1999");
    edge.add_certificate(443, API_CERTIFICATE);
    let before = env.cloud.leftovers();
    env.apply(&secure("web", SHOP_CERTIFICATE));
    env.apply(&secure("api", API_CERTIFICATE));
    wait_answer(&env, &edge, "https://shop.example.org/web", "/web-");
    wait_answer(&env, &edge, "https://api.example.net/api", "/api-");
    env.settle();
    env.restart_controller();
    leave(&env, &edge, &["ingress/web", "ingress/api"], &before);
}

#[test]
fn one_that_the_owner_has_just_added_is_the_owners() {
    let env = cluster_with(Launch::default());
    let mut edge = alb(&env, "1000-1999");
    let before = env.cloud.leftovers();
    env.apply(&secure("web", SHOP_CERTIFICATE));
    wait_answer(&env, &edge, "https://shop.example.org/web", "/web-");
    env.settle();

    edge.add_certificate(443, API_CERTIFICATE);
    env.apply(&secure("api", API_CERTIFICATE));
    wait_answer(&env, &edge, "https://api.example.net/api", "/api-");
    leave(&env, &edge, &["ingress/web", "ingress/api"], &before);
}

#[test]
fn an_added_one_stays_for_a_rule_of_the_owners_that_has_no_other() {
    let env = cluster_with(Launch::default());
    let edge = alb(&env, "1000-1999");
    env.apply(&secure("web", SHOP_CERTIFICATE));
    wait_answer(&env, &edge, "https://shop.example.org/web", "/web-");
    let elb = |operation, params| env.cloud.call("elbv2", operation, params).unwrap();
    let listeners = elb("DescribeListeners", json!({"LoadBalancerArn": edge.arn}));
    let https = listeners["Listeners"].as_array().unwrap().iter().find(|listener| listener["Port"] == 443).unwrap();
    let conditions = json!([{"Field": "host-header", "Values": ["shop.example.org"]}]);
    let rule = json!({
        "ListenerArn": https["ListenerArn"], "Priority": 3000, "Conditions": conditions, "Actions": Lender::answer(418),
    });
    elb("CreateRule", rule);

    env.delete("ingress/web");
    env.wait_gone("ingress/web");
    wait_answer(&env, &edge, "https://shop.example.org/web", "418");
}

#[test]
fn one_stays_while_its_route_waits_for_another_port() {
    let env = cluster_with(Launch::default());
    let edge = alb(&env, "1000-1999");
    env.apply(&secure("web", SHOP_CERTIFICATE));
    wait_answer(&env, &edge, "https://shop.example.org/web", "/web-");
    env.app("absent", 0);
    env.apply(&borrower("web", "/web", "absent", &[]));
    env.wait("a target group for the new backend", || env.names("TargetGroups").len() == 2);
    env.settle();
    wait_answer(&env, &edge, "https://shop.example.org/web", "/web-");

    env.scale("absent", 1);
    wait_answer(&env, &edge, "https://shop.example.org/web", "no certificate");
}
