//! The account is not set up for what the manifest asks.

use super::*;
use crate::gateways::{gateway, install_gateway_api, route};

#[test]
fn subnets_without_their_tag() {
    const FLAG: &str = "--feature-gates=SubnetDiscoveryByReachability=false";
    const TAG: &str = "kubernetes.io/role/elb";
    let env = Env::start_with(Launch::default().flag(FLAG));
    // The commands take their flags from it.
    let mut installed = deployment("aws-load-balancer-controller", 1);
    installed["spec"]["template"]["spec"]["containers"][0]["args"] =
        json!([format!("--cluster-name={}", env.cluster), FLAG]);
    env.apply(&installed);
    env.app("web", 2);
    let tag = |operation, tag: Value| {
        env.cloud.call("ec2", operation, json!({"Resources": cloud::PUBLIC_SUBNETS, "Tags": [tag]})).unwrap();
    };
    tag("DeleteTags", json!({"Key": TAG}));
    env.apply(&web_ingress(&[("scheme", "internet-facing")]));
    wait_told_everywhere(&env, &Signs { event: "FailedBuildModel", condition: "Held", message: TAG, finding: TAG });
    wait_metric(&env, &["awslbc_controller_reconcile_errors_total", "missing-resource"]);

    tag("CreateTags", json!({"Key": TAG, "Value": "1"}));
    env.wait_readiness(INGRESS, "Serving", "");
    // Without the webhooks that its chart brings, it would be a warning of `doctor`.
    env.delete("deployment/aws-load-balancer-controller");
    wait_all_clear(&env);
}

#[test]
fn a_denied_write() {
    const ACTION: &str = "elasticloadbalancing:CreateRule";
    let env = Env::start();
    env.app("web", 2);
    env.deny(ACTION);
    env.apply(&web_ingress(&[]));
    wait_told_everywhere(
        &env,
        &Signs { event: "FailedDeployModel", condition: "Held", message: ACTION, finding: ACTION },
    );
    wait_metric(&env, &["aws_api_call_permission_errors_total", "CreateRule"]);

    env.set_policy(&[], &[]);
    wait_all_clear(&env);
}

#[test]
fn a_denied_read_that_the_callers_credentials_may_make() {
    const ACTION: &str = "wafv2:ListWebACLs";
    let env = serving(Launch::default());
    env.deny(ACTION);
    env.apply(&web_ingress(&[("wafv2-acl-name", "edge")]));
    wait_told_everywhere(
        &env,
        &Signs { event: "FailedBuildModel", condition: "Held", message: ACTION, finding: ACTION },
    );

    // The condition is about a version that is no more, whether or not a controller has seen the next.
    env.stop_controller();
    env.apply(&web_ingress(&[]));
    assert!(!env.diagnose(&["explain", INGRESS]).stdout.contains(ACTION));
    env.restart_controller();
    refresh(&env, "1");
    wait_all_clear(&env);
}

#[test]
fn a_denied_registration() {
    const ACTION: &str = "elasticloadbalancing:RegisterTargets";
    let env = Env::start();
    env.app("web", 2);
    env.deny(ACTION);
    env.apply(&web_ingress(&[]));
    wait_told_everywhere(
        &env,
        &Signs { event: "FailedReconcile", condition: "Held", message: ACTION, finding: ACTION },
    );

    env.set_policy(&[], &[]);
    wait_all_clear(&env);
}

#[test]
fn a_denied_write_for_a_route() {
    const ACTION: &str = "elasticloadbalancing:CreateRule";
    let env = Env::without_controller();
    install_gateway_api(&env);
    env.app("web", 1);
    env.apply(&gateway("main", "alb", json!([{"name": "http", "protocol": "HTTP", "port": 80}])));
    env.start_controller(Launch::default());
    let address = env.address("gateway/main");
    env.deny(ACTION);
    env.apply(&route("cart", "/cart", "web"));
    let url = format!("http://{address}/cart");
    for arguments in [&["doctor"][..], &["explain", "httproute/cart"], &["explain", "--url", &url]] {
        env.wait("the denial to be named", || {
            let output = env.diagnose(arguments);
            if output.code == Some(1) && output.stdout.contains(ACTION) { Ok(()) } else { Err(output.stdout) }
        });
    }

    env.set_policy(&[], &[]);
    env.wait("nothing to be wrong", || env.diagnose(&["explain", "--url", &url, "--strict"]).success());
}
