//! Somebody changes AWS by hand. The commands see it at once, and the controller when it next looks.
//!
//! It repairs what it finds in the same pass, so a denial of the repair keeps the incident open for its signals.

use super::*;

fn elb(env: &Env, operation: &str, params: Value) -> Value {
    env.cloud.call("elbv2", operation, params).unwrap()
}

fn wait_repaired(env: &Env, words: &str) {
    env.wait_event(INGRESS, "DriftRepaired", words);
    wait_metric(env, &["awslbc_drift_repairs_total", r#"kind="Ingress""#, r#"name="web""#]);
    wait_all_clear(env);
}

fn lose(subject: &str, creation: &str, delete: impl Fn(&Env)) {
    let env = serving(Launch::default());
    env.settle();
    delete(&env);
    let missing = format!("{subject} is missing in AWS");
    let command = assert_broken(&env, &missing)["command"].clone();
    assert!(command.as_str().unwrap().contains("web -n default --overwrite aws-lbc/refresh="), "{command}");

    env.deny(&format!("elasticloadbalancing:{creation}"));
    refresh(&env, "1");
    wait_told_everywhere(
        &env,
        &Signs { event: "FailedDeployModel", condition: "Held", message: subject, finding: &missing },
    );

    env.set_policy(&[], &[]);
    wait_repaired(&env, subject);
}

#[test]
fn a_deleted_listener() {
    lose("listener HTTP:80", "CreateListener", |env| {
        elb(env, "DeleteListener", json!({"ListenerArn": env.listener_arn(80)}));
    });
}

#[test]
fn a_deleted_rule() {
    lose("rule on port 80 for path /*", "CreateRule", |env| {
        let rules = elb(env, "DescribeRules", json!({"ListenerArn": env.listener_arn(80)}));
        elb(env, "DeleteRule", json!({"RuleArn": rules["Rules"][0]["RuleArn"]}));
    });
}

#[test]
fn a_revoked_node_rule() {
    let env = serving(Launch::default());
    let is_node_rule = |call: &cloud::Call| {
        call.operation == "AuthorizeSecurityGroupIngress" && call.params["GroupId"] == cloud::NODE_SECURITY_GROUP
    };
    let rule = env.settle().into_iter().find(is_node_rule).unwrap().params;
    env.cloud.call("ec2", "RevokeSecurityGroupIngress", rule.clone()).unwrap();
    let blocked = format!("no rule of {} admits traffic and health checks on tcp 8080", cloud::NODE_SECURITY_GROUP);
    let finding = assert_broken(&env, &blocked);
    assert!(finding["fix"].as_str().unwrap().contains("the controller manages this rule"), "{finding}");
    let shared_group = rule["IpPermissions"][0]["UserIdGroupPairs"][0]["GroupId"].as_str().unwrap();
    let command = finding["command"].as_str().unwrap();
    assert!(command.contains(shared_group) && command.contains("targetGroupBinding=shared"), "{command}");

    env.deny("ec2:AuthorizeSecurityGroupIngress");
    refresh(&env, "1");
    let message = "AuthorizeSecurityGroupIngress";
    wait_told_everywhere(
        &env,
        &Signs { event: "FailedNetworkReconcile", condition: "Held", message, finding: &blocked },
    );

    env.set_policy(&[], &[]);
    wait_all_clear(&env);

    env.cloud.call("ec2", "RevokeSecurityGroupIngress", rule).unwrap();
    refresh(&env, "2");
    wait_repaired(&env, "somebody revoked tcp 8080");
}
