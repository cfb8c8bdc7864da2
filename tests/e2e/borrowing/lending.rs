//! A load balancer of the controller's own lends a band, and leaves that alone.

use super::*;

#[test]
fn rules_in_a_lent_band_stay_and_so_does_the_load_balancer_under_them() {
    let env = cluster_with(Launch::default());
    let lending = [("load-balancer-name", "edge"), ("tags", "aws-lbc/cluster/next=1-99")];
    env.apply(&ingress("web", "/web", "web", &lending));
    let address = env.address("ingress/web");
    env.wait_served(&format!("http://{address}/web"), "web");
    env.settle();
    let elb = |operation, params| env.cloud.call("elbv2", operation, params).unwrap();
    let arn = elb("DescribeLoadBalancers", json!({"Names": ["edge"]}))["LoadBalancers"][0]["LoadBalancerArn"].take();
    let listener = elb("DescribeListeners", json!({"LoadBalancerArn": arn}))["Listeners"][0]["ListenerArn"].take();
    let conditions = json!([{"Field": "path-pattern", "Values": ["/theirs"]}]);
    let rule =
        json!({"ListenerArn": listener, "Priority": 1, "Conditions": conditions, "Actions": Lender::answer(418)});
    let theirs = elb("CreateRule", rule)["Rules"][0].take();
    let as_it_is = || elb("DescribeRules", json!({"RuleArns": [theirs["RuleArn"]]}))["Rules"][0].take();

    env.restart_controller();
    env.apply(&ingress("web", "/new", "api", &lending));
    env.wait_served(&format!("http://{address}/new"), "api");
    env.delete("ingress/web");
    env.wait_event("ingress/web", "StillBorrowed", "another cluster has routes on it");
    env.settle();
    assert_eq!(as_it_is(), theirs);

    elb("DeleteRule", json!({"RuleArn": theirs["RuleArn"]}));
    env.restart_controller();
    env.wait_gone("ingress/web");
    env.wait_account_empty();
}

#[test]
fn a_borrowers_rule_keeps_the_load_balancer_after_its_loan_has_ended() {
    let [owner, env] = Env::clusters(["owner", CLUSTER]);
    owner.app("api", 1);
    owner.apply(&ingress("api", "/api", "api", &[("load-balancer-name", "edge")]));
    let address = owner.address("ingress/api");
    owner.settle();
    let elb = |operation, params| env.cloud.call("elbv2", operation, params).unwrap();
    let arn = elb("DescribeLoadBalancers", json!({"Names": ["edge"]}))["LoadBalancers"][0]["LoadBalancerArn"].take();
    let key = format!("aws-lbc/cluster/{CLUSTER}");
    elb("AddTags", json!({"ResourceArns": [arn], "Tags": [{"Key": key, "Value": "40000-49999"}]}));
    env.app("web", 1);
    env.apply(&borrower("web", "/web", "web", &[]));
    let traffic = env.traffic(&format!("http://{address}/web"), &["web"]);

    owner.stop_controller();
    elb("RemoveTags", json!({"ResourceArns": [arn], "TagKeys": [key]}));
    owner.delete("ingress/api");
    owner.restart_controller();
    owner.wait_event("ingress/api", "StillBorrowed", "another cluster has routes on it");
    traffic.assert_unbroken();
}
