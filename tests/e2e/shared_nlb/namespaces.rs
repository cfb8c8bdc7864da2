//! Sharing between namespaces, and keeping others out.

use super::*;

fn list_group(env: &Env, namespace: &str, groups: Value) {
    annotate(env, &format!("namespace/{namespace}"), "aws-lbc/groups", groups);
}

#[test]
fn another_namespace_joins_only_while_both_list_the_group() {
    let env = Env::start();
    let address = two_members(&env);
    let home = env.traffic(&url(&address, 5000), &["red"]);
    env.app("guest/green", 1);
    env.apply(&member("guest/c", "green", 5002, &[]));
    env.wait_event("service/guest/c", "FailedBuildModel", "neither default nor guest lists it");
    list_group(&env, "guest", json!("mail, data"));
    env.wait_event("service/guest/c", "FailedBuildModel", "default does not list it");
    assert_eq!(listeners(&env), 2);

    list_group(&env, "default", json!("data"));
    assert_eq!(env.address("service/guest/c"), address);
    let guest = env.traffic(&url(&address, 5002), &["green"]);

    list_group(&env, "guest", Value::Null);
    env.wait_event("service/guest/c", "FailedBuildModel", "and guest does not list it");
    env.apply(&member("guest/d", "green", 5003, &[]));
    env.wait_event("service/guest/d", "FailedBuildModel", "and guest does not list it");
    env.apply(&member("e", "red", 5004, &[]));
    wait_serves(&env, &address, 5004, "red");
    assert_eq!(listeners(&env), 4);
    guest.assert_unbroken();
    home.assert_unbroken();
}

#[test]
fn an_outsider_neither_blocks_the_nlb_nor_inherits_it() {
    let env = Env::start();
    env.app("guest/green", 1);
    env.apply(&nlb("guest/older", "green", &[]));
    let own = env.address("service/guest/older");
    let outsider = env.traffic(&url(&own, 80), &["green"]);
    env.app("red", 1);
    env.apply(&member("a", "red", 80, &[]));
    let internal = env.address("service/a");

    lose_the_memory(&env);
    annotate(&env, "service/guest/older", GROUP, json!("data"));
    env.restart_controller();
    env.wait_event("service/guest/older", "FailedBuildModel", "belongs to the namespace default");
    wait_serves(&env, &internal, 80, "red");
    env.apply(&member("a", "red", 80, &[("scheme", "internet-facing")]));
    let public = env.wait("a new address", || Some(env.address("service/a")).filter(|new| *new != internal));
    outsider.assert_unbroken();

    env.delete("service/a");
    let next = env.wait("the name to be free", || Some(env.address("service/guest/older")).filter(|new| *new != own));
    assert!(next != public && next != internal);
    env.wait_eq("the load balancers", 1, || env.names("LoadBalancers").len());
}
