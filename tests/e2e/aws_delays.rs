//! What AWS does not do at once, or not in one step.

use std::time::Duration;

use lbc_sandbox::cloud::{ApiError, PRIVATE_SUBNETS, PUBLIC_SUBNETS, Verdict};

use crate::support::*;

fn warnings(env: &Env) -> Vec<Value> {
    // Kubernetes' own controller for Endpoints sometimes warns of a race with itself.
    let events = env.list("event").into_iter().filter(|event| event["involvedObject"]["kind"] != "Endpoints");
    events.filter(|event| event["type"] == "Warning").map(|mut event| event["message"].take()).collect()
}

#[test]
fn what_was_just_created_may_be_missing_without_a_warning_or_a_listing() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&ingress("first", "/", "web", &[]));
    env.wait_served(&format!("http://{}/", env.address("ingress/first")), "web");
    env.settle();
    env.cloud.configure(|aws| aws.creation_lag = Duration::from_secs(2));
    env.apply(&ingress("web", "/", "web", &[]));
    env.wait_served(&format!("http://{}/", env.address("ingress/web")), "web");
    let calls = env.settle();
    for code in ["InvalidGroup.NotFound", "LoadBalancerNotFound", "ListenerNotFound", "TargetGroupNotFound"] {
        assert!(calls.iter().any(|call| call.error.as_deref() == Some(code)), "no call met {code}");
    }
    assert_eq!(warnings(&env), Vec::<Value>::new());
    assert!(!calls.iter().any(|call| call.operation == "DescribeTargetGroups"));
}

#[test]
fn a_port_waits_quietly_until_waf_knows_the_load_balancer() {
    let env = Env::start();
    let attempts = std::sync::atomic::AtomicUsize::new(0);
    env.cloud.before_call(move |_, call| {
        let is_early =
            call.operation == "AssociateWebACL" && attempts.fetch_add(1, std::sync::atomic::Ordering::Relaxed) < 5;
        if is_early { Verdict::Refuse(ApiError::new("WAFUnavailableEntityException", "")) } else { Verdict::Proceed }
    });
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[("wafv2-acl-arn", cloud::WEB_ACL)]));
    env.wait_served(&format!("http://{}/", env.address("ingress/web")), "web");
    let calls = env.settle();
    let place = |operation| writes(&calls).iter().position(|call| *call == operation).unwrap();
    assert!(place("AssociateWebACL") < place("CreateListener"));
    assert_eq!(warnings(&env), Vec::<Value>::new());
}

fn nlb_in(subnets: &[&str]) -> Value {
    nlb("web", "web", &[("subnets", &subnets.join(",")), ("nlb-target-type", "instance")])
}

#[test]
fn an_nlb_swaps_subnets_within_their_zones_one_zone_at_a_time() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&nlb_in(&PRIVATE_SUBNETS[..2]));
    let url = format!("tcp://{}:80", env.address("service/web"));
    let traffic = env.traffic(&url, &["web"]);
    env.settle();
    env.cloud.configure(|aws| aws.release = Duration::from_secs(2));
    env.apply(&nlb_in(&PUBLIC_SUBNETS[..2]));
    let accepted = || {
        let calls = env.cloud.calls().into_iter().filter(|call| call.operation == "SetSubnets" && call.error.is_none());
        let ids = |mappings: &Value| mappings.as_array().unwrap().iter().map(|one| one["SubnetId"].clone()).collect();
        let mut steps: Vec<Vec<Value>> = calls.map(|call| ids(&call.params["SubnetMappings"])).collect();
        steps.iter_mut().for_each(|step| step.sort_by_key(Value::to_string));
        json!(steps)
    };
    let ([public_a, public_b, _], [_, private_b, _]) = (PUBLIC_SUBNETS, PRIVATE_SUBNETS);
    env.wait_eq("the steps", json!([[private_b], [public_a, private_b], [public_a], [public_a, public_b]]), accepted);
    traffic.assert_unbroken();
    env.wait_event("service/web", "TrafficGap", "two steps");
    assert!(env.events("service/web").iter().all(|event| event.reason != "FailedDeployModel"));
}

#[test]
fn an_nlb_keeps_its_only_subnet() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&nlb_in(&PRIVATE_SUBNETS[..1]));
    env.wait_served(&format!("tcp://{}:80", env.address("service/web")), "web");
    env.apply(&nlb_in(&PUBLIC_SUBNETS[..1]));
    env.wait("a warning", || {
        warnings(&env).iter().any(|text| text.to_string().contains("add a subnet of another zone"))
    });
    assert!(!writes(&env.settle()).contains(&"SetSubnets"));
}

fn unchecked_at_weight_zero() -> Env {
    let env = Env::start_with(Launch::default().flag("--handover-delay=1s"));
    env.cloud.configure(|aws| {
        aws.unchecked_at_weight_zero = true;
        aws.healthy_after = Duration::from_secs(1);
    });
    env.app("blue", 1);
    env.app("green", 1);
    env
}

#[test]
fn an_alb_hands_over_without_a_gap_if_aws_does_not_check_targets_at_weight_zero() {
    let env = unchecked_at_weight_zero();
    env.apply(&ingress("shop", "/", "blue", &[]));
    let url = format!("http://{}/", env.address("ingress/shop"));
    let traffic = env.traffic(&url, &["blue", "green"]);
    env.apply(&ingress("shop", "/", "green", &[]));
    env.wait("the new backend to answer", || env.serves(&url, "green"));
    traffic.assert_unbroken();
    assert_eq!(warnings(&env), Vec::<Value>::new());
}

#[test]
fn an_nlb_hands_over_by_the_least_weight_if_aws_does_not_check_targets_at_weight_zero() {
    let env = unchecked_at_weight_zero();
    env.apply(&nlb("front", "blue", &[]));
    env.wait_served(&format!("tcp://{}:80", env.address("service/front")), "blue");
    env.settle();
    env.apply(&nlb("front", "blue", &[("nlb-target-type", "instance")]));
    let weights = || {
        let calls = env.cloud.calls().into_iter().filter(|call| call.operation == "ModifyListener");
        let of = |groups: &Value| groups.as_array().unwrap().iter().map(|one| one["Weight"].as_i64()).collect();
        calls
            .map(|call| of(&call.params["DefaultActions"][0]["ForwardConfig"]["TargetGroups"]))
            .collect::<Vec<Vec<_>>>()
    };
    env.wait("the switch", || weights().last().is_some_and(|last| last.len() == 1));
    assert_eq!(weights()[..2], [[Some(1), Some(0)], [Some(999), Some(1)]]);
    env.wait_event("service/front", "TrafficGap", "one connection in a thousand");
}

#[test]
fn an_nlb_warns_where_aws_takes_no_weights() {
    let env = Env::start();
    env.app("web", 1);
    let tls = ("ssl-cert", cloud::WILDCARD_CERTIFICATE);
    env.apply(&nlb("front", "web", &[tls]));
    env.address("service/front");
    env.settle();
    let old = env.names("TargetGroups");
    env.apply(&nlb("front", "web", &[tls, ("backend-protocol", "ssl")]));
    env.wait_event("service/front", "TrafficGap", "cannot check the new targets");
    env.wait("the old target group to go", || !env.names("TargetGroups").contains(&old[0]));
}
