//! A failure is an event that names the cause and the fix, and mending the cause is all it takes.

use crate::support::*;

#[test]
fn missing_subnet_tags_are_named() {
    let env = Env::start_with(Launch::default().flag("--feature-gates=SubnetDiscoveryByReachability=false"));
    let tags = json!({"Resources": cloud::PUBLIC_SUBNETS, "Tags": [{"Key": "kubernetes.io/role/elb", "Value": "1"}]});
    env.cloud.call("ec2", "DeleteTags", tags.clone()).unwrap();
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[("scheme", "internet-facing")]));
    assert_eq!(env.wait_event("ingress/web", "FailedBuildModel", "kubernetes.io/role/elb").kind, "Warning");

    env.cloud.call("ec2", "CreateTags", tags).unwrap();
    env.wait_served(&format!("http://{}/", env.address("ingress/web")), "web");
}

#[test]
fn a_wrong_service_port_is_named_and_what_was_deployed_stays() {
    let env = Env::start();
    env.app("web", 1);
    let mut web = ingress("web", "/", "web", &[]);
    env.apply(&web);
    let url = format!("http://{}/", env.address("ingress/web"));
    env.wait_served(&url, "web");
    let deployed = env.cloud.snapshot();

    web["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["port"]["number"] = json!(8443);
    env.apply(&web);
    let event = env.wait_event("ingress/web", "FailedBuildModel", "8443");
    assert!(event.message.contains("spec.rules[0].http.paths[0]") && event.message.contains("80"), "{event:?}");
    assert_eq!(env.cloud.snapshot(), deployed);
    assert_eq!(must(env.request(&url)).status, 200);
}

#[test]
fn a_denied_iam_action_is_named() {
    let env = Env::start();
    env.deny("elasticloadbalancing:CreateListener");
    env.app("web", 1);
    env.apply(&nlb("edge", "web", &[]));
    let event = env.wait_event("service/edge", "FailedDeployModel", "elasticloadbalancing:CreateListener");
    assert!(event.kind == "Warning" && event.message.contains("iam_policy.json"), "{event:?}");

    env.set_policy(&[], &[]);
    env.wait_served(&format!("http://{}/", env.address("service/edge")), "web");
}

#[test]
fn shield_without_a_subscription_is_a_warning_and_stops_nothing() {
    let env = Env::start();
    env.cloud.configure(|conditions| conditions.without_shield = true);
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[("shield-advanced-protection", "true")]));
    env.wait_event("ingress/web", "NotApplied", "no Shield Advanced subscription");
    env.address("ingress/web");
    assert!(env.cloud.calls().iter().all(|call| call.operation != "CreateProtection"));
}
