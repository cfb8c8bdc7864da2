//! What is broken, paused or retained stays as it is in AWS, and what drifts is put back.

use lbc_sandbox::cloud::{ApiError, Verdict};

use crate::support::*;

fn member(name: &str, path: &str, annotations: &[(&str, &str)]) -> Value {
    ingress(name, path, name, &[&[("group.name", "shop")], annotations].concat())
}

/// The members `cart` and `search`, each serving the path of its name, and the URL of their load balancer.
fn group(env: &Env) -> String {
    for name in ["cart", "search"] {
        env.app(name, 1);
        env.apply(&member(name, &format!("/{name}"), &[]));
    }
    let url = format!("http://{}", env.address("ingress/cart"));
    env.wait_served(&format!("{url}/search"), "search");
    url
}

#[test]
fn a_broken_member_keeps_its_routes_across_a_restart_and_stops_nobody() {
    let env = Env::start();
    let url = group(&env);
    let traffic = env.traffic(&format!("{url}/cart"), &["cart"]);
    env.apply(&member("cart", "/basket", &[("target-type", "pods")]));
    env.wait_event("ingress/cart", "FailedBuildModel", "target-type");

    env.restart_controller();
    env.apply(&member("search", "/find", &[]));
    env.wait_served(&format!("{url}/find"), "search");
    env.wait_spread(&format!("{url}/cart"), &env.scale("cart", 2));
    assert!(env.events("ingress/search").iter().all(|event| event.kind == "Normal"));
    env.delete("ingress/search");
    env.wait_gone("ingress/search");
    assert_eq!(must(env.request(&format!("{url}/find"))).status, 404);
    traffic.assert_unbroken();

    env.apply(&member("cart", "/basket", &[]));
    env.wait_served(&format!("{url}/basket"), "cart");
}

#[test]
fn a_member_that_aws_refuses_keeps_its_routes_and_stops_nobody() {
    let env = Env::start();
    let url = group(&env);
    let traffic = env.traffic(&format!("{url}/cart"), &["cart"]);
    env.cloud.before_call(|_, call| match call.params.to_string().contains("/refused") {
        true => Verdict::Refuse(ApiError::new("ValidationError", "This path is not welcome")),
        false => Verdict::Proceed,
    });
    env.apply(&member("cart", "/refused", &[]));
    env.wait_event("ingress/cart", "FailedDeployModel", "This path is not welcome");
    env.apply(&member("search", "/find", &[]));
    env.wait_served(&format!("{url}/find"), "search");
    assert!(env.events("ingress/search").iter().all(|event| event.kind == "Normal"));
    traffic.assert_unbroken();
}

#[test]
fn the_redirect_of_a_member_whose_certificate_is_refused_stops_nobody() {
    let env = Env::start();
    let url = group(&env);
    let traffic = env.traffic(&format!("{url}/cart"), &["cart"]);
    let https = [
        ("listen-ports", r#"[{"HTTP": 80}, {"HTTPS": 443}]"#),
        ("certificate-arn", "arn:aws:acm:eu-central-1:123456789012:certificate/mistyped"),
        ("ssl-redirect", "443"),
    ];
    env.apply(&member("cart", "/cart", &https));
    env.wait_event("ingress/cart", "FailedDeployModel", "Certificate");
    env.apply(&member("search", "/find", &[]));
    env.wait_served(&format!("{url}/find"), "search");
    traffic.assert_unbroken();
}

#[test]
fn a_full_load_balancer_refuses_the_newcomer_and_still_takes_edits() {
    let env = Env::start();
    let url = group(&env);
    let traffic = env.traffic(&format!("{url}/cart"), &["cart"]);
    env.cloud.configure(|aws| aws.quotas.rules = 2);
    env.app("admin", 1);
    env.apply(&member("admin", "/admin", &[]));
    env.wait_event("ingress/admin", "FailedDeployModel", "");
    env.apply(&member("search", "/find", &[]));
    env.wait_served(&format!("{url}/find"), "search");
    env.delete("ingress/search");
    env.wait_served(&format!("{url}/admin"), "admin");
    traffic.assert_unbroken();
}

#[test]
fn a_paused_object_keeps_its_configuration_while_targets_follow_pods() {
    let env = Env::start();
    let url = group(&env);
    env.settle();
    env.apply(&member("cart", "/basket", &[("aws-lbc/paused", "true")]));
    env.wait_event("ingress/cart", "Paused", "");
    env.wait_spread(&format!("{url}/cart"), &env.scale("cart", 2));
    assert_eq!(writes(&env.settle()), ["RegisterTargets"]);

    env.apply(&member("cart", "/basket", &[]));
    env.wait_served(&format!("{url}/basket"), "cart");
}

#[test]
fn a_broken_ingress_keeps_its_redirect() {
    let env = Env::start();
    env.app("web", 1);
    let secure = [
        ("listen-ports", r#"[{"HTTP": 80}, {"HTTPS": 443}]"#),
        ("certificate-arn", cloud::WILDCARD_CERTIFICATE),
        ("ssl-redirect", "443"),
    ];
    env.apply(&ingress("web", "/", "web", &secure));
    env.wait_served(&format!("https://{}/", env.address("ingress/web")), "web");
    env.settle();
    env.apply(&ingress("web", "/", "web", &[&secure[..], &[("target-type", "pods")]].concat()));
    env.wait_event("ingress/web", "FailedBuildModel", "target-type");
    assert_eq!(writes(&env.settle()), [""; 0]);
}

#[test]
fn a_retained_load_balancer_serves_on_and_is_taken_up_again() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[("aws-lbc/retain", "true")]));
    let address = env.address("ingress/web");
    let traffic = env.traffic(&format!("http://{address}/"), &["web"]);
    env.settle();
    env.delete("ingress/web");
    env.wait_gone("ingress/web");
    env.restart_controller();
    env.apply(&ingress("web", "/", "web", &[]));
    assert_eq!(env.address("ingress/web"), address);
    assert_eq!(writes(&env.settle()), [""; 0]);
    traffic.assert_unbroken();

    env.delete("ingress/web");
    env.wait_account_empty();
}

#[test]
fn the_sweep_restores_what_was_changed_and_only_reports_what_was_added() {
    let env = Env::start_with(Launch::default().flag("--sync-period=2s"));
    let url = group(&env);
    env.wait_served(&format!("{url}/cart"), "cart");
    let elb = |operation, params| env.cloud.call("elbv2", operation, params).unwrap();
    let balancer = elb("DescribeLoadBalancers", json!({}))["LoadBalancers"][0].take();
    let listener = elb("DescribeListeners", json!({"LoadBalancerArn": balancer["LoadBalancerArn"]}))["Listeners"][0]["ListenerArn"].take();
    let rules = elb("DescribeRules", json!({"ListenerArn": listener}))["Rules"].take();
    let teapot = json!([{"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "418"}}]);
    let conditions = json!([{"Field": "path-pattern", "Values": ["/tea"]}]);
    elb(
        "CreateRule",
        json!({"ListenerArn": listener, "Priority": 50_000, "Conditions": conditions, "Actions": teapot}),
    );
    env.wait_event("ingress/cart", "ForeignAddition", "");
    let expected = env.cloud.snapshot();

    let group = &rules[1]["Actions"][0]["TargetGroupArn"];
    let target =
        elb("DescribeTargetHealth", json!({"TargetGroupArn": group}))["TargetHealthDescriptions"][0]["Target"].take();
    elb("DeleteRule", json!({"RuleArn": rules[0]["RuleArn"]}));
    elb("ModifyTargetGroup", json!({"TargetGroupArn": group, "HealthCheckPath": "/tampered"}));
    elb("DeregisterTargets", json!({"TargetGroupArn": group, "Targets": [target]}));
    for id in [&balancer["SecurityGroups"][0], &balancer["SecurityGroups"][1], &json!(cloud::NODE_SECURITY_GROUP)] {
        let found = env.cloud.call("ec2", "DescribeSecurityGroups", json!({"GroupIds": [id]})).unwrap();
        let permissions = found["SecurityGroups"][0]["IpPermissions"].as_array().unwrap().iter();
        for permission in permissions.filter(|permission| permission["IpProtocol"] == "tcp") {
            env.cloud
                .call("ec2", "RevokeSecurityGroupIngress", json!({"GroupId": id, "IpPermissions": [permission]}))
                .unwrap();
        }
    }
    env.wait_eq("the drift", String::from("[]"), || json_patch::diff(&expected, &env.cloud.snapshot()).to_string());
    env.wait_event("ingress/cart", "DriftRepaired", "");
}
