//! Ingresses with `aws-lbc/pack` share rules and target groups, and none of them notices.

use crate::support::*;

fn site(number: usize, packs: bool, annotations: &[(&str, &str)]) -> Value {
    let mut site = ingress(&format!("site-{number}"), "/", "web", &[&[("group.name", "sites")], annotations].concat());
    site["spec"]["rules"][0]["host"] = format!("site-{number}.example.com").into();
    site["metadata"]["annotations"]["aws-lbc/pack"] = packs.to_string().into();
    site
}

fn url(number: usize) -> String {
    format!("http://site-{number}.example.com/")
}

/// Starts the controller for these sites, and returns their load balancer's DNS name once all are served.
fn deploy(env: &Env, count: usize, packs: bool) -> String {
    env.app("web", 1);
    (0..count).for_each(|number| env.apply(&site(number, packs, &[])));
    env.start_controller(Launch::default());
    let address = env.address("ingress/site-0");
    (0..count).for_each(|number| env.wait("a site", || env.serves_at(&address, &url(number), "web")));
    address
}

/// How many rules and target groups there are.
fn size(env: &Env) -> (usize, usize) {
    let account = env.cloud.snapshot();
    let balancers = account["LoadBalancers"].as_object().unwrap().values();
    let listeners = balancers.flat_map(|balancer| balancer["Listeners"].as_object().unwrap().values());
    let rules = listeners.map(|listener| listener["Rules"].as_array().unwrap().len()).sum();
    (rules, account["TargetGroups"].as_object().unwrap().len())
}

fn restart_without_memory(env: &Env) {
    env.stop_controller();
    for map in env.list("configmap").iter().filter(|map| map["data"].get("memory.v1.json").is_some()) {
        let [namespace, name] = ["namespace", "name"].map(|key| map["metadata"][key].as_str().unwrap());
        env.delete(&format!("configmap/{namespace}/{name}"));
    }
    env.restart_controller();
}

#[test]
fn a_host_joins_a_rule_with_one_write_and_explain_names_its_ingress() {
    let env = Env::without_controller();
    let address = deploy(&env, 6, true);
    env.settle();
    assert_eq!(size(&env), (2, 1));
    env.apply(&site(6, true, &[]));
    env.wait("the new site", || env.serves_at(&address, &url(6), "web"));
    let calls = env.settle();
    assert_eq!(writes(&calls), ["ModifyRule"]);
    assert!(calls.len() <= 5, "{} calls", calls.len());

    let explained = env.cli(&["explain", "ingress/site-0", "--cluster-name", cloud::CLUSTER, "--url", &url(2)]);
    let text = explained.stdout;
    assert!(text.contains("of Ingress default/site-2, takes this request"), "{text}");
}

#[test]
fn a_held_member_keeps_its_host_while_neighbours_leave_even_without_the_memory() {
    let env = Env::without_controller();
    let address = deploy(&env, 4, true);
    let traffic = [0, 3].map(|number| env.traffic_at(&address, &url(number), &["web"]));
    env.apply(&site(0, true, &[("target-type", "pods")]));
    env.wait_event("ingress/site-0", "FailedBuildModel", "target-type");
    env.delete("ingress/site-1");
    env.wait_gone("ingress/site-1");

    env.stop_controller();
    env.delete("ingress/site-2");
    restart_without_memory(&env);
    env.wait_gone("ingress/site-2");
    assert!([1, 2].iter().all(|number| env.serves_at(&address, &url(*number), "web").is_err()));

    env.apply(&site(3, true, &[("healthcheck-path", "/other")]));
    env.wait_eq("a rule and a target group for each", (2, 2), || size(&env));
    traffic.into_iter().for_each(Traffic::assert_unbroken);
}

#[test]
fn switching_on_at_the_quota_and_off_past_it_drops_no_request() {
    let env = Env::without_controller();
    env.cloud.configure(|aws| aws.quotas.rules = 5);
    let address = deploy(&env, 5, false);
    let mut traffic: Vec<Traffic> = (0..5).map(|number| env.traffic_at(&address, &url(number), &["web"])).collect();
    (0..7).for_each(|number| env.apply(&site(number, true, &[])));
    env.wait_eq("the packed rules", (2, 1), || size(&env));
    traffic.extend((5..7).map(|number| env.traffic_at(&address, &url(number), &["web"])));

    (0..7).for_each(|number| env.apply(&site(number, false, &[])));
    env.wait("a member that does not fit", || {
        (0..7)
            .flat_map(|number| env.events(&format!("ingress/site-{number}")))
            .any(|one| one.message.contains("AWS allows 5"))
    });
    env.settle();
    traffic.split_off(5).into_iter().for_each(Traffic::assert_unbroken);
    (5..7).for_each(|number| env.delete(&format!("ingress/site-{number}")));
    env.wait_eq("a rule and a target group for each", (5, 5), || size(&env));
    traffic.into_iter().for_each(Traffic::assert_unbroken);
}

#[test]
fn a_member_moves_to_another_group_and_its_neighbours_stay() {
    let env = Env::without_controller();
    let address = deploy(&env, 3, true);
    let traffic = [1, 2].map(|number| env.traffic_at(&address, &url(number), &["web"]));
    env.apply(&site(0, true, &[("group.name", "other")]));
    let other = env.wait("another address", || Some(env.address("ingress/site-0")).filter(|new| *new != address));
    env.serves_at(&other, &url(0), "web").unwrap();
    env.wait("the old rule to lose the host", || env.serves_at(&address, &url(0), "web").is_err());
    traffic.into_iter().for_each(Traffic::assert_unbroken);
}

#[test]
fn a_rule_with_too_many_values_is_split() {
    let env = Env::start();
    env.app("web", 1);
    let hosts: Vec<String> = (1..10).map(|number| format!("site-{number}.example.com")).collect();
    let conditions = json!([{"field": "host-header", "hostHeaderConfig": {"values": hosts}}]).to_string();
    env.apply(&site(0, true, &[("conditions.web", &conditions)]));
    let address = env.address("ingress/site-0");
    (0..10).for_each(|number| env.wait("a host", || env.serves_at(&address, &url(number), "web")));
    assert_eq!(size(&env), (3, 1));
}

#[test]
fn the_tag_of_a_shared_target_group_goes_although_the_reply_to_adding_it_was_lost() {
    let env = Env::without_controller();
    deploy(&env, 1, false);
    env.settle();
    env.cloud.after_call(|_, call| match call.operation == "AddTags" {
        true => cloud::Verdict::Disconnect,
        false => cloud::Verdict::Proceed,
    });
    let is_tagged = || env.cloud.snapshot().to_string().contains("aws-lbc/shared");
    env.apply(&site(0, true, &[]));
    env.wait("the tag", is_tagged);
    env.apply(&site(0, false, &[]));
    env.wait("the tag to go", || !is_tagged());
}
