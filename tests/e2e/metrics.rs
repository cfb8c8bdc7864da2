//! The series that tell of the account: drift, quotas, certificates and the age of what is known of them.

use crate::support::*;

pub const DRIFT_REPAIRS: &str = "awslbc_drift_repairs_total";
pub const CERTIFICATE_EXPIRY: &str = "awslbc_certificate_expiry_timestamp_seconds";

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
    let repairs = || values(&env.controller(), DRIFT_REPAIRS, r#"kind="Ingress",name="web""#);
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

#[test]
fn a_load_balancer_shows_its_quota_use_and_certificates_for_as_long_as_it_exists() {
    let env = Env::start_with(Launch::default().flag("--sync-period=1s"));
    env.app("web", 1);
    let listed = env.cloud.call("acm", "ListCertificates", json!({})).unwrap();
    let certificate = &listed["CertificateSummaryList"][0];
    let arn = certificate["CertificateArn"].as_str().unwrap();
    env.apply(&ingress("a", "/a", "web", &[("group.name", "shop"), ("certificate-arn", arn)]));
    env.apply(&ingress("b", "/b", "web", &[("group.name", "shop"), ("certificate-arn", arn)]));
    let series = |metric, labels| values(&env.controller(), metric, labels);
    env.wait_eq("the rules in use", [2.0], || series("awslbc_quota_used", r#"quota="rules""#));
    assert_eq!(series("awslbc_quota_limit", r#"quota="rules""#), [100.0]);
    env.wait_eq("the expiry", [certificate["NotAfter"].as_f64().unwrap()], || series(CERTIFICATE_EXPIRY, arn));

    env.delete("ingress/a");
    env.wait_eq("the target groups in use", [1.0], || series("awslbc_quota_used", r#"quota="target groups""#));
    env.delete("ingress/b");
    env.wait("the series to go", || {
        series("awslbc_quota_used", "").is_empty() && series(CERTIFICATE_EXPIRY, "").is_empty()
    });
}

#[test]
fn a_cache_ages_while_it_cannot_be_read() {
    let env = Env::start_with(Launch::default().flag("--sync-period=1s"));
    let pods = env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[("scheme", "internet-facing"), ("target-type", "ip")]));
    env.wait_spread(&format!("http://{}/", env.address("ingress/web")), &pods);
    let age = |cache: &str| {
        let series = || values(&env.controller(), "awslbc_cache_age_seconds", &format!("cache={cache:?}")).pop();
        env.wait(&format!("the age of {cache}"), series)
    };
    env.wait("the nodes' watch to be quiet", || age("nodes") > 2.0);
    let quiet = age("nodes");
    env.patch("node/node-a", json!({"metadata": {"labels": {"news": "yes"}}}));
    env.wait("the watch's news to count", || age("nodes") < quiet);

    let denied = ["elasticloadbalancing:DescribeListeners", "elasticloadbalancing:DescribeTargetHealth"];
    env.set_policy(&[], &[json!({"Effect": "Deny", "Action": denied, "Resource": "*"})]);
    env.wait("the denied reads to fall behind", || {
        let others = age("index").max(age("security_group_rules"));
        ["load_balancers", "targets"].iter().all(|cache| age(cache) > others + 3.0)
    });
    let stale = age("targets").min(age("load_balancers"));
    env.set_policy(&[], &[]);
    env.wait("them to catch up", || age("targets").max(age("load_balancers")) < stale);
}
