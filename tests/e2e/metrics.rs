//! The series that tell of the account: drift, quotas, certificates and the age of what is known of them.

use crate::support::*;

/// The values of a metric's series whose labels include this text.
pub fn values(controller: &Controller, metric: &str, labels: &str) -> Vec<f64> {
    let scrape = must(controller.metrics());
    let series = scrape.lines().filter(|line| line.split(['{', ' ']).next() == Some(metric) && line.contains(labels));
    series.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect()
}

fn first(env: &Env, operation: &str, request: Value, pointer: &str) -> Value {
    env.cloud.call("elbv2", operation, request).unwrap().pointer(pointer).unwrap().clone()
}

#[test]
fn each_repair_counts_for_the_object_that_had_drifted() {
    let env = Env::start_with(Launch::default().flag("--sync-period=1s"));
    let pods = env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[("scheme", "internet-facing"), ("target-type", "ip")]));
    env.wait_spread(&format!("http://{}/", env.address("ingress/web")), &pods);
    let repairs = || values(&env.controller(), "awslbc_drift_repairs_total", r#"kind="Ingress",name="web""#);
    assert!(repairs().is_empty());

    let group = first(&env, "DescribeTargetGroups", json!({}), "/TargetGroups/0/TargetGroupArn");
    env.cloud.call("elbv2", "ModifyTargetGroup", json!({"TargetGroupArn": group, "HealthCheckPath": "/x"})).unwrap();
    env.wait_eq("the health check's repair", [1.0], repairs);

    let request = json!({"TargetGroupArn": group});
    let target = first(&env, "DescribeTargetHealth", request, "/TargetHealthDescriptions/0/Target");
    env.cloud.call("elbv2", "DeregisterTargets", json!({"TargetGroupArn": group, "Targets": [target]})).unwrap();
    env.wait_eq("the target's repair", [2.0], repairs);

    env.delete("ingress/web");
    env.wait("the series to go", || repairs().is_empty());
}
