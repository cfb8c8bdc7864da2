use super::*;
use crate::support::cloud::Probe;

/// Waits until this app answers about that many of 100 requests.
#[track_caller]
fn wait_share(env: &Env, dns_name: &str, app: &str, percent: usize) {
    let probe = Probe::get(&format!("http://{dns_name}/"));
    let is_of_app = |_: &usize| env.cloud.probe(dns_name, &probe).pod().is_some_and(|pod| pod.starts_with(app));
    env.wait(&format!("{app} to get {percent}% of the requests"), || {
        let share = (0..100).filter(is_of_app).count();
        (share.abs_diff(percent) <= 2).then_some(()).ok_or(format!("{share}%"))
    });
}

#[test]
fn weights_split_the_requests_and_have_moved_when_wait_returns() {
    let env = Env::start();
    let guide = env.guide_with_plugin("docs/guides/canaries.md");
    must(guide.run("kubectl create service clusterip canary --tcp=80 --save-config"));
    quicken_health_checks(&guide);

    must(guide.follow("1. Send a tenth of the requests to the canary"));
    let dns_name = env.address("ingress/web");
    wait_share(&env, &dns_name, "canary-", 10);
    let url = format!("http://{dns_name}/");
    let groups = env.names("TargetGroups");

    must(guide.follow("2. Change the weights"));
    assert_eq!((env.serves(&url, "canary"), env.names("TargetGroups")), (Ok(()), groups));
}

#[test]
fn argo_rollouts_finds_the_weights_that_it_wrote() {
    let env = Env::start();
    let guide = env.guide_with_plugin("docs/guides/canaries.md").without("argo");
    must(guide.follow("1. Create the Services and the Ingress"));
    must(guide.follow("2. Create the Rollout"));
    env.wait_event("ingress/shop", "MissingBackend", "missing-action");

    // What Argo Rollouts does at the step `setWeight: 10`.
    for (name, app) in [("shop-ping", "old"), ("shop-pong", "new")] {
        env.apply(&deployment(app, 1));
        env.patch(&format!("service/{name}"), json!({"spec": {"selector": {"app": app}}}));
    }
    let group = |name, weight| json!({"ServiceName": name, "ServicePort": "80", "Weight": weight});
    let forward = json!({"TargetGroups": [group("shop-pong", 10), group("shop-ping", 90)]});
    let action = json!({"Type": "forward", "ForwardConfig": forward}).to_string();
    env.patch("ingress/shop", json!({"metadata": {"annotations": {"alb.ingress.kubernetes.io/actions.shop": action}}}));
    wait_share(&env, &env.address("ingress/shop"), "new-", 10);

    // `--aws-verify-target-group` finds the canary's target group by this tag, and compares its weight.
    let call = |operation, params| env.cloud.call("elbv2", operation, params).unwrap();
    let rules = call("DescribeRules", json!({"ListenerArn": env.listener_arn(80)}));
    let groups = rules["Rules"][0]["Actions"][0]["ForwardConfig"]["TargetGroups"].as_array().unwrap();
    let canary = groups.iter().find(|group| group["Weight"] == 10).expect("a target group of weight 10");
    let tags = call("DescribeTags", json!({"ResourceArns": [canary["TargetGroupArn"]]}));
    let tag = json!({"Key": "ingress.k8s.aws/resource", "Value": "default/shop-shop-pong:80"});
    assert!(tags["TagDescriptions"][0]["Tags"].as_array().unwrap().contains(&tag), "{tags}");
}
