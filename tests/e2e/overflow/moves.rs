//! Members that must move are served at the old address until the new one has taken over.

use super::*;

#[test]
fn members_that_share_a_host_outgrow_their_alb_together() {
    let env = start(Launch::default().flag("--dns-delay=1h"));
    env.app("api", 1);
    let first = add_sites(&env, 0..RULES - 1, &[]).remove(0);
    let api = |annotations| {
        let mut api = member("api", &host(0), "api", annotations);
        api["spec"]["rules"][0]["http"]["paths"][0]["path"] = "/api".into();
        api
    };
    env.apply(&api(&[]));
    let old = [env.traffic_at(&first, &url(0), &["web"]), env.traffic_at(&first, &format!("{}api", url(0)), &["api"])];

    // Neither gets the new address while the targets of one do not serve there.
    let hook = env.cloud.before_call(|_, call| {
        let is_of_the_api = call.params.to_string().contains("k8s-default-api");
        if call.operation == "RegisterTargets" && is_of_the_api { HANG } else { cloud::Verdict::Proceed }
    });
    env.apply(&with_more_paths(site(0, &[]), 1));
    wait_balancers(&env, 2);
    let second = dns_names(&env.cloud).into_iter().find(|name| *name != first).unwrap();
    wait_reaches(&env, &second, &url(0), "web");
    env.wait_event("ingress/api", "HandingOver", "");
    assert_eq!((address(&env, 0), env.address("ingress/api")), (first.clone(), first.clone()));
    env.cloud.remove_hook(hook);
    env.restart_controller();

    assert_eq!(wait_for_a_move(&env, 0, &first), second);
    assert!(reaches(&env, &second, &Probe::get(&format!("{}api", url(0))), "api"));
    env.wait_eq("its address", second.as_str(), || env.address("ingress/api"));
    env.settle();
    assert_eq!(address(&env, 1), first);
    old.into_iter().for_each(Traffic::assert_unbroken);
}

#[test]
fn an_edit_that_joins_two_hosts_brings_their_members_together() {
    let env = start(Launch::default());
    let addresses = add_sites(&env, 0..RULES + 1, &[]);
    let mut joining = site(RULES, &[]);
    let mut rule = joining["spec"]["rules"][0].clone();
    rule["host"] = host(0).into();
    rule["http"]["paths"][0]["path"] = "/more".into();
    joining["spec"]["rules"].as_array_mut().unwrap().push(rule);
    env.apply(&joining);
    assert_eq!(wait_for_a_move(&env, 0, &addresses[0]), addresses[RULES]);
    assert!(reaches(&env, &addresses[RULES], &Probe::get(&url(0)), "web"));
}

#[test]
fn the_youngest_member_makes_room_for_a_rule_without_a_host() {
    let env = start(Launch::default());
    env.app("fallback", 1);
    let first = add_sites(&env, 0..RULES, &[]).remove(0);
    env.apply(&member("fallback", "", "fallback", &[("group.order", "100")]));
    wait_reaches(&env, &first, "http://other.example.com/", "fallback");
    env.settle();
    let addresses: Vec<String> = (0..RULES).map(|number| address(&env, number)).collect();
    assert_eq!(addresses.iter().filter(|address| **address == first).count(), RULES - 1);
    for (number, address) in addresses.iter().enumerate() {
        assert!(reaches(&env, address, &Probe::get(&url(number)), "web"));
        assert!(reaches(&env, address, &Probe::get("http://other.example.com/"), "fallback"));
    }
}

#[test]
fn switching_it_off_moves_those_that_fit_and_leaves_the_others_served() {
    let env = start(Launch::default());
    let addresses = add_sites(&env, 0..RULES + 1, &[]);
    let (first, second) = (&addresses[0], &addresses[RULES]);
    let traffic = env.traffic_at(second, &url(RULES), &["web"]);
    for number in 0..=RULES {
        env.patch(&format!("ingress/site-{number}"), json!({"metadata": {"annotations": {MOST: null}}}));
    }
    env.wait_event("ingress/site-4", "Inherited", "more load balancers than");
    env.settle();
    traffic.assert_unbroken();

    env.delete("ingress/site-0");
    assert_eq!(wait_for_a_move(&env, RULES, second), *first);
    assert!(reaches(&env, first, &Probe::get(&url(RULES)), "web"));
    wait_balancers(&env, 1);
    let finalizers = || env.get("ingress/site-4")["metadata"]["finalizers"].take();
    env.wait_eq("the finalizers", json!(["group.ingress.k8s.aws/shop"]), finalizers);
}

#[test]
fn a_slip_in_the_limit_moves_nobody() {
    let env = start(Launch::default());
    env.apply(&site(0, &[]));
    let first = address(&env, 0);
    let second = add_sites(&env, 1..RULES + 1, &[(MOST, "1")]).pop().unwrap();
    env.delete("ingress/site-1");
    env.wait_gone("ingress/site-1");
    env.apply(&site(0, &[(MOST, "three")]));
    env.wait_event("ingress/site-0", "FailedBuildModel", "max-load-balancers");
    env.settle();
    assert_eq!((address(&env, 0), address(&env, RULES)), (first, second));
}

#[test]
fn a_move_survives_a_crash_after_each_write() {
    let env = start(Launch::default().flag("--dns-delay=1h"));
    let first = add_sites(&env, 0..RULES, &[]).remove(0);
    let traffic = env.traffic_at(&first, &url(0), &["web"]);
    env.settle();
    let crashes = env.crash_at_each_write(Crash::AfterEachWrite);
    env.apply(&with_more_paths(site(0, &[]), 1));
    crashes.wait("another address", || address(&env, 0) != first);
    assert!(reaches(&env, &address(&env, 0), &Probe::get(&url(0)), "web"));
    assert_eq!(env.names("LoadBalancers").len(), 2);
    traffic.assert_unbroken();
}

#[test]
fn nobody_moves_for_a_broken_newcomer_that_names_hosts_of_two_albs() {
    let env = start(Launch::default());
    let addresses = add_sites(&env, 0..RULES + 1, &[]);
    env.delete("ingress/site-1");
    env.wait_gone("ingress/site-1");
    let mut bridge = site(0, &[("healthcheck-interval-seconds", "often")]);
    bridge["metadata"]["name"] = "bridge".into();
    bridge["spec"]["rules"] = json!([bridge["spec"]["rules"][0], site(RULES, &[])["spec"]["rules"][0]]);
    env.apply(&bridge);
    env.wait_event("ingress/bridge", "FailedBuildModel", "often");
    env.settle();
    assert_eq!(env.get("ingress/site-4")["metadata"]["finalizers"], json!(["group.ingress.k8s.aws/shop_2"]));
    assert_eq!([address(&env, 0), address(&env, RULES)], [addresses[0].clone(), addresses[RULES].clone()]);
}

#[test]
fn a_groups_only_alb_stays_until_a_member_asks_for_the_first() {
    let env = start(Launch::default());
    let second = add_sites(&env, 0..RULES + 1, &[]).pop().unwrap();
    (0..RULES).for_each(|number| env.delete(&format!("ingress/site-{number}")));
    wait_balancers(&env, 1);
    env.settle();
    env.patch(
        "ingress/site-4",
        json!({"metadata": {"annotations": {MOST: null, "alb.ingress.kubernetes.io/tags": "a=1"}}}),
    );
    env.wait("the edit", || env.successes("AddTags") > 0);
    assert!(!writes(&env.settle()).contains(&"CreateLoadBalancer"));
    env.apply(&site(RULES, &[(MOST, "1")]));
    wait_for_a_move(&env, RULES, &second);
}

#[test]
fn a_member_changes_its_port_on_another_alb_if_its_own_has_no_room_for_both() {
    let env = start(Launch::default());
    let first = add_sites(&env, 0..RULES, &[]).remove(0);
    let neighbour = env.traffic_at(&first, &url(1), &["web"]);
    env.apply(&site(0, &[("certificate-arn", cloud::WILDCARD_CERTIFICATE)]));
    let second = wait_for_a_move(&env, 0, &first);
    assert!(reaches(&env, &second, &Probe::get(&format!("https://{}/", host(0))), "web"));
    env.settle();
    neighbour.assert_unbroken();
}
