//! Joining, leaving and changing a group.

use super::*;

fn wait_new_address(env: &Env, old: &str) -> String {
    env.wait("another address", || Some(env.address("service/a")).filter(|address| address != old))
}

#[test]
fn each_old_address_serves_until_dns_has_followed() {
    let env = Env::start_with(Launch::default().flag("--dns-delay=1h"));
    env.app("red", 1);
    env.app("blue", 1);
    env.apply(&member("b", "blue", 5001, &[]));
    let shared = env.address("service/b");
    let neighbour = env.traffic(&url(&shared, 5001), &["blue"]);
    let mut alone = member("a", "red", 5000, &[]);
    alone["metadata"]["annotations"].as_object_mut().unwrap().remove(GROUP);
    env.apply(&alone);

    let mut address = env.address("service/a");
    for group in [json!("data"), json!("other"), Value::Null] {
        let old = env.traffic(&url(&address, 5000), &["red"]);
        annotate(&env, "service/a", GROUP, group.clone());
        address = wait_new_address(&env, &address);
        assert_eq!(address == shared, group == "data");
        assert_eq!(env.serves(&url(&address, 5000), "red"), Ok(()), "the address came before its targets");
        env.restart_controller();
        env.settle();
        old.assert_unbroken();

        env.start_controller(Launch::default());
        let finalizers = || env.get("service/a")["metadata"]["finalizers"].as_array().map(Vec::len);
        env.wait_eq("the finalizers", Some(1), finalizers);
        assert_eq!(listeners(&env), 2);
        env.start_controller(Launch::default().flag("--dns-delay=1h"));
    }
    assert_eq!(env.names("LoadBalancers").len(), 2);
    neighbour.assert_unbroken();
}

#[test]
fn a_service_keeps_its_own_nlb_while_its_port_is_taken() {
    let env = Env::start();
    env.app("red", 1);
    env.app("blue", 1);
    env.apply(&nlb("a", "red", &[]));
    env.apply(&member("b", "blue", 80, &[]));
    let (own, shared) = (env.address("service/a"), env.address("service/b"));
    let traffic = env.traffic(&url(&own, 80), &["red"]);

    annotate(&env, "service/a", GROUP, json!("data"));
    env.wait_event("service/a", "FailedBuildModel", "Service default/b has port 80");
    env.settle();
    assert_eq!(env.address("service/a"), own);
    traffic.assert_unbroken();

    env.delete("service/b");
    assert_eq!(wait_new_address(&env, &own), shared);
    assert_eq!(env.serves(&url(&shared, 80), "red"), Ok(()));
    env.wait_eq("the load balancers", 1, || env.names("LoadBalancers").len());
}

#[test]
fn a_neighbour_that_goes_does_not_cut_the_delay_short() {
    let env = Env::start_with(Launch::default().flag("--dns-delay=1h"));
    env.app("red", 1);
    env.apply(&member("open", "red", 5001, &[]));
    let mut restricted = nlb("a", "red", &[]);
    restricted["spec"]["loadBalancerSourceRanges"] = json!(["10.0.0.0/8"]);
    env.apply(&restricted);
    let own = env.address("service/a");
    let traffic = env.traffic(&url(&own, 80), &["red"]);
    annotate(&env, "service/a", GROUP, json!("data"));
    wait_new_address(&env, &own);
    env.settle();

    env.delete("service/open");
    env.wait_gone("service/open");
    env.settle();
    traffic.assert_unbroken();
}

#[test]
fn a_service_keeps_its_internal_nlb_until_it_states_the_scheme_of_a_public_group() {
    let env = Env::start();
    env.app("red", 1);
    env.app("blue", 1);
    env.apply(&nlb("a", "red", &[]));
    env.apply(&member("b", "blue", 5001, &[("scheme", "internet-facing")]));
    let (own, shared) = (env.address("service/a"), env.address("service/b"));
    wait_serves(&env, &shared, 5001, "blue");

    annotate(&env, "service/a", GROUP, json!("data"));
    env.wait_event("service/a", "FailedBuildModel", "states no scheme, which means internal");
    env.settle();
    assert_eq!(env.address("service/a"), own);
    assert_eq!(reached(&env.cloud, &shared, 80, STRANGER), Vec::<String>::new());

    annotate(&env, "service/a", "service.beta.kubernetes.io/aws-load-balancer-scheme", json!("internet-facing"));
    assert_eq!(wait_new_address(&env, &own), shared);
}

#[test]
fn only_its_author_hears_of_a_name_that_comes_too_late() {
    let env = Env::start();
    two_members(&env);
    env.apply(&member("a", "red", 5000, &[("name", "late")]));
    env.wait_event("service/a", "NotApplied", "move the Service to a new group");
    env.settle();
    let events = env.kube.events("service/b").unwrap();
    assert!(events.iter().all(|event| event.reason != "NotApplied"), "{events:#?}");
}
