//! An Ingress that moves between groups is served at its old address until the new one has taken over.

use crate::support::*;

/// A controller that waits for DNS, and `shop` served with these annotations. Returns the address too.
fn serving(annotations: &[(&str, &str)]) -> (Env, String) {
    let env = Env::start_with(Launch::default().flag("--dns-delay=1h"));
    env.app("web", 1);
    env.apply(&ingress("shop", "/", "web", annotations));
    let address = env.address("ingress/shop");
    env.wait_served(&format!("http://{address}/"), "web");
    (env, address)
}

fn wait_for_another_address(env: &Env, old: &str) -> String {
    env.wait("another address", || env.kube.address("ingress/shop").ok().filter(|address| address != old))
}

#[test]
fn the_old_load_balancer_stays_when_a_stranger_has_the_wanted_name() {
    let (env, old) = serving(&[("group.name", "old")]);
    env.apply(&ingress("stranger", "/", "web", &[("load-balancer-name", "taken")]));
    env.address("ingress/stranger");
    let traffic = env.traffic(&format!("http://{old}/"), &["web"]);
    env.apply(&ingress("shop", "/", "web", &[("group.name", "new"), ("load-balancer-name", "taken")]));
    env.wait_event("ingress/shop", "FailedDeployModel", "stranger");
    assert!(!writes(&env.settle()).contains(&"DeleteLoadBalancer"));
    traffic.assert_unbroken();
}

#[test]
fn it_gives_way_when_it_has_that_name_itself() {
    let (env, old) = serving(&[("group.name", "old"), ("load-balancer-name", "mine")]);
    env.apply(&ingress("shop", "/", "web", &[("group.name", "new"), ("load-balancer-name", "mine")]));
    env.wait_event("ingress/shop", "TrafficGap", "its routes go first");
    let new = wait_for_another_address(&env, &old);
    env.wait_served(&format!("http://{new}/"), "web");
}

#[test]
fn but_not_for_a_successor_that_aws_refuses() {
    for edit in [("group.name", "new"), ("scheme", "internet-facing")] {
        let named = ("load-balancer-name", "mine");
        let (env, old) = serving(&[named]);
        let traffic = env.traffic(&format!("http://{old}/"), &["web"]);
        env.apply(&ingress("shop", "/", "web", &[named, edit, ("load-balancer-attributes", "no.such.attribute=1")]));
        env.wait_event("ingress/shop", "FailedDeployModel", "no.such.attribute");
        assert!(!writes(&env.settle()).contains(&"DeleteLoadBalancer"));
        traffic.assert_unbroken();

        env.apply(&ingress("shop", "/", "web", &[named, edit]));
        let new = wait_for_another_address(&env, &old);
        env.wait_served(&format!("http://{new}/"), "web");
        env.wait_eq("the load balancers", vec!["mine".to_owned()], || env.names("LoadBalancers"));
    }
}

#[test]
fn a_public_address_does_not_wait_for_dns_when_the_new_group_is_internal() {
    let (env, old) = serving(&[("group.name", "old"), ("scheme", "internet-facing")]);
    env.apply(&ingress("shop", "/", "web", &[("group.name", "new"), ("scheme", "internal")]));
    wait_for_another_address(&env, &old);
    env.wait_eq("the load balancers", 1, || env.names("LoadBalancers").len());
}

#[test]
fn the_address_stays_while_the_new_backend_has_no_pods() {
    let (env, old) = serving(&[("group.name", "old")]);
    env.app("next", 0);
    env.apply(&ingress("shop", "/", "next", &[("group.name", "new")]));
    env.wait_event("ingress/shop", "HandoverStalled", "no targets");
    assert_eq!(env.address("ingress/shop"), old);
    env.scale("next", 1);
    let new = wait_for_another_address(&env, &old);
    assert_eq!(
        (env.serves(&format!("http://{new}/"), "next"), env.serves(&format!("http://{old}/"), "web")),
        (Ok(()), Ok(()))
    );
}

#[test]
fn the_wait_for_dns_is_on_record_and_does_not_begin_again() {
    let (env, old) = serving(&[("group.name", "old")]);
    env.apply(&ingress("shop", "/", "web", &[("group.name", "new")]));
    wait_for_another_address(&env, &old);
    let (object, mut memory) = env.wait("a record of the move", || {
        env.list("configmap").into_iter().find_map(|map| {
            let memory: Value = serde_json::from_str(map["data"]["memory.v1.json"].as_str()?).ok()?;
            let object =
                format!("configmap/{}/{}", map["metadata"]["namespace"].as_str()?, map["metadata"]["name"].as_str()?);
            memory.get("moved").is_some().then_some((object, memory))
        })
    });
    env.stop_controller();
    let since = &mut memory["moved"]["Ingress/default/shop"]["since"]["secs_since_epoch"];
    *since = json!(since.as_u64().unwrap() - 3600);
    env.patch(&object, json!({"data": {"memory.v1.json": memory.to_string()}}));
    env.restart_controller();
    env.wait_eq("the load balancers", 1, || env.names("LoadBalancers").len());
}

#[test]
fn plan_shows_the_old_load_balancer_staying_until_the_new_one_serves() {
    let (env, old) = serving(&[("group.name", "first"), ("load-balancer-name", "mine")]);
    env.apply(&ingress("stranger", "/", "web", &[("load-balancer-name", "taken")]));
    env.address("ingress/stranger");
    env.settle();
    let plan_move = |name| {
        let moved = ingress("shop", "/", "web", &[("group.name", "second"), ("load-balancer-name", name)]);
        env.plan(&[], Some(&moved))
    };
    let place = |plan: &str, text: &str| plan.find(text).unwrap_or_else(|| panic!("no {text:?} in:\n{plan}"));

    let free = must(plan_move("free").success());
    assert!(place(&free, "+ load balancer free") < place(&free, "- load balancer mine"), "{free}");
    assert!(free.contains("serves it until") && free.contains(&format!("{old} stops resolving")), "{free}");

    // The new one never serves, so the old one stays.
    let taken = plan_move("taken").stdout;
    assert!(taken.contains("the name is taken") && taken.contains("serves it until"), "{taken}");
    assert!(!taken.contains("- load balancer") && !taken.contains("- listener"), "{taken}");

    let same = must(plan_move("mine").success());
    assert!(place(&same, "- load balancer mine") < place(&same, "+ load balancer mine"), "{same}");
    assert!(same.contains("its routes go first"), "{same}");
    assert_eq!(writes(&env.settle()), [""; 0]);
}
