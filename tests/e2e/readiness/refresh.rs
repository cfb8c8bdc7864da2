//! `aws-lbc/refresh`.

use super::*;

#[test]
fn a_new_value_restores_the_listener_the_target_and_the_node_rule() {
    let env = Env::start();
    let pod = env.app("web", 1).remove(0);
    env.apply(&web_ingress("/", &[]));
    let url = format!("http://{}/", env.address("ingress/web"));
    env.wait_readiness("ingress/web", "Serving", "");
    let calls = env.settle();
    let deployed = env.cloud.snapshot();

    let call = |service, operation, params| env.cloud.call(service, operation, params).unwrap();
    let made = |operation: &str| calls.iter().rfind(|call| call.operation == operation).unwrap().params.clone();
    call("elbv2", "DeleteListener", json!({"ListenerArn": made("CreateRule")["ListenerArn"]}));
    let target = json!([{"Id": pod.ip, "Port": 8080}]);
    call(
        "elbv2",
        "DeregisterTargets",
        json!({"TargetGroupArn": made("RegisterTargets")["TargetGroupArn"], "Targets": target}),
    );
    let is_node_rule = |call: &&lbc_sandbox::cloud::Call| {
        call.operation == "AuthorizeSecurityGroupIngress" && call.params.to_string().contains("targetGroupBinding")
    };
    call("ec2", "RevokeSecurityGroupIngress", calls.iter().find(is_node_rule).unwrap().params.clone());

    env.apply(&web_ingress("/", &[("aws-lbc/refresh", "1")]));
    must(env.cli(&["wait", "ingress/web", "--timeout=80s"]).success());
    assert_eq!(must(env.request(&url)).status, 200);
    assert_eq!(env.cloud.snapshot(), deployed);
    for repaired in ["listener", "somebody deregistered", "somebody revoked"] {
        env.wait_event("ingress/web", "DriftRepaired", repaired);
    }
    env.wait_last_event("ingress/web", "SuccessfullyReconciled");
}
