//! What belongs to somebody else is left alone, whatever it once was.

use crate::support::*;

/// Returns the URL.
fn serving(env: &Env) -> String {
    env.app("web", 1);
    env.apply(&ingress("shop", "/", "web", &[]));
    let url = format!("http://{}/", env.address("ingress/shop"));
    env.wait_served(&url, "web");
    url
}

fn tag_the_load_balancer_for(env: &Env, cluster: &str) {
    let balancers = env.cloud.call("elbv2", "DescribeLoadBalancers", json!({})).unwrap();
    let arn = &balancers["LoadBalancers"][0]["LoadBalancerArn"];
    let tags = json!([{"Key": "elbv2.k8s.aws/cluster", "Value": cluster}]);
    env.cloud.call("elbv2", "AddTags", json!({"ResourceArns": [arn], "Tags": tags})).unwrap();
}

#[test]
fn a_load_balancer_that_was_given_away_outlives_its_ingress_with_its_targets() {
    let env = Env::start();
    serving(&env);
    env.settle();
    let group = env.names("TargetGroups").remove(0);
    tag_the_load_balancer_for(&env, "successor");
    env.delete("ingress/shop");
    env.wait_gone("ingress/shop");
    assert_eq!((env.names("LoadBalancers").len(), env.targets(&group).len()), (1, 1));
    assert_eq!(env.successes("DeleteRule") + env.successes("DeleteListener"), 0);
}

#[test]
fn the_sweep_notices_a_load_balancer_change_hands_either_way() {
    let env = Env::start_with(Launch::default().flag("--sync-period=2s"));
    let url = serving(&env);
    tag_the_load_balancer_for(&env, "successor");
    env.wait_event("ingress/shop", "FailedDeployModel", "successor");
    tag_the_load_balancer_for(&env, cloud::CLUSTER);
    env.apply(&ingress("shop", "/new", "web", &[]));
    env.wait_eq("the old path's status", 404, || must(env.request(&url)).status);
    assert_eq!(env.names("LoadBalancers").len(), 1);
}

#[test]
fn another_cluster_name_holds_an_object_until_it_is_released_on_purpose() {
    let env = Env::start();
    let traffic = env.traffic(&serving(&env), &["web"]);
    env.settle();
    let plan = env.cli(&["plan", "--cluster-name=renamed"]).stdout;
    assert!(plan.contains("is tagged for the cluster") && !plan.contains("+ load balancer"), "{plan}");
    env.start_controller(Launch::default().flag("--cluster-name=renamed"));
    env.wait_event("ingress/shop", "FailedDeployModel", "aws-lbc/retain");
    env.delete("ingress/shop");
    assert_eq!(writes(&env.settle()), [""; 0]);
    assert!(env.find("ingress/shop").is_some());

    env.patch("ingress/shop", json!({"metadata": {"annotations": {"aws-lbc/retain": "true"}}}));
    env.wait_gone("ingress/shop");
    traffic.assert_unbroken();
}

#[test]
fn a_users_binding_with_a_stacks_labels_is_neither_deleted_nor_waited_for() {
    let env = Env::start();
    serving(&env);
    let mut copy = binding("web", json!({"targetGroupARN": env.target_group("web", "ip")}));
    copy["metadata"]["labels"] = env.list("targetgroupbinding")[0]["metadata"]["labels"].clone();
    env.apply(&copy);
    env.wait_eq("its targets", 1, || env.targets("web").len());
    env.delete("ingress/shop");
    env.wait_gone("ingress/shop");
    assert_eq!(env.get("targetgroupbinding/web")["metadata"]["deletionTimestamp"], Value::Null);
}

fn memories(env: &Env) -> Vec<String> {
    let maps = env.list("configmap").into_iter().map(|mut map| map["metadata"].take());
    let stored = maps.filter(|meta| meta["name"].as_str().unwrap().starts_with("aws-lbc-state-"));
    stored
        .map(|meta| format!("configmap/{}/{}", meta["namespace"].as_str().unwrap(), meta["name"].as_str().unwrap()))
        .collect()
}

#[test]
fn a_memory_that_is_deleted_or_damaged_is_put_back() {
    let env = Env::start();
    serving(&env);
    env.settle();
    let memory = memories(&env).remove(0);
    let data = env.get(&memory)["data"].take();
    env.delete(&memory);
    env.wait_eq("the ConfigMaps", vec![memory.clone()], || memories(&env));
    assert_eq!(env.get(&memory)["data"], data);
    env.patch(&memory, json!({"data": {"memory.v1.json": "{"}}));
    env.wait_eq("its data", data, || env.get(&memory)["data"].take());
}

#[test]
fn a_damaged_memory_goes_with_its_stack() {
    let env = Env::start();
    serving(&env);
    env.settle();
    env.stop_controller();
    env.patch(&memories(&env)[0], json!({"data": {"memory.v1.json": "{"}}));
    env.delete("ingress/shop");
    env.restart_controller();
    env.wait_gone("ingress/shop");
    assert_eq!(memories(&env), [""; 0]);
}
