//! From the first member to the last.

use super::*;

#[test]
fn the_nlb_outlives_its_first_service_and_goes_with_its_last() {
    let env = Env::start();
    let address = two_members(&env);
    assert_eq!(env.names("LoadBalancers").len(), 1);
    let b = env.traffic(&url(&address, 5001), &["blue"]);

    env.delete("service/a");
    env.wait_gone("service/a");
    assert_eq!(listeners(&env), 1);
    env.settle();
    b.assert_unbroken();

    env.delete("service/b");
    env.wait_gone("service/b");
    env.wait_account_empty();
}

#[test]
fn a_broken_member_keeps_its_port_and_stops_nobody() {
    let env = Env::start();
    let address = two_members(&env);
    let traffic = [env.traffic(&url(&address, 5000), &["red"]), env.traffic(&url(&address, 5001), &["blue"])];

    env.apply(&member("a", "red", 5009, &[("healthcheck-interval", "often")]));
    env.wait_event("service/a", "FailedBuildModel", "often");
    annotate(&env, "service/b", GROUP, json!("Data Team"));
    env.wait_event("service/b", "FailedBuildModel", "is not a valid group name");
    env.apply(&member("refused", "red", 5002, &[("security-group-prefix-lists", "no-such-list")]));
    env.apply(&member("c", "blue", 5003, &[]));
    env.wait_event("service/refused", "FailedDeployModel", "no-such-list");
    wait_serves(&env, &address, 5003, "blue");
    assert_eq!(env.address("service/c"), address);

    lose_the_memory(&env);
    env.delete("service/c");
    env.restart_controller();
    env.wait_gone("service/c");
    env.wait("its port to close", || env.serves(&url(&address, 5003), "blue").is_err());
    traffic.into_iter().for_each(Traffic::assert_unbroken);
}

#[test]
fn a_held_member_that_is_left_over_sees_the_nlb_deleted() {
    let env = Env::start();
    env.app("red", 1);
    env.apply(&member("a", "red", 5000, &[]));
    env.address("service/a");
    env.apply(&member("broken", "red", 5001, &[("healthcheck-interval", "often")]));
    env.wait_event("service/broken", "FailedBuildModel", "often");

    env.delete("service/a");
    env.wait_gone("service/a");
    env.delete("service/broken");
    env.wait_account_empty();
}

#[test]
fn pause_protection_and_retention_keep_the_nlb() {
    let env = Env::start();
    let address = two_members(&env);
    annotate(&env, "service/a", "aws-lbc/paused", json!("true"));
    env.delete("service/a");
    env.delete("service/b");
    env.wait_gone("service/b");
    wait_serves(&env, &address, 5000, "red");

    let mut guarded = member("c", "blue", 5002, &[("attributes", "deletion_protection.enabled=true")]);
    env.apply(&guarded);
    assert_eq!(env.address("service/c"), address);
    annotate(&env, "service/a", "aws-lbc/paused", Value::Null);
    env.wait_gone("service/a");
    env.settle();
    env.delete("service/c");
    env.wait_event("service/c", "FailedDeployModel", "deletion protection");
    annotate(&env, "service/c", "aws-lbc/retain", json!("true"));
    env.wait_gone("service/c");

    guarded["metadata"]["name"] = json!("d");
    env.apply(&guarded);
    assert_eq!(env.address("service/d"), address);
    wait_serves(&env, &address, 5002, "blue");
}

#[test]
fn a_crash_after_each_write_changes_no_outcome() {
    let env = Env::start();
    env.app("red", 1);
    env.app("blue", 1);
    let crashes = env.crash_at_each_write(Crash::AfterEachWrite);
    env.apply(&member("a", "red", 5000, &[]));
    env.apply(&member("b", "blue", 5001, &[]));
    let serves = |object: &str, port: u16, app: &str| {
        env.kube.address(object).is_ok_and(|address| env.serves(&url(&address, port), app).is_ok())
    };
    crashes.wait("both to serve", || serves("service/a", 5000, "red") && serves("service/b", 5001, "blue"));
    assert_eq!((env.names("LoadBalancers").len(), env.names("TargetGroups").len()), (1, 2));

    env.delete("service/a");
    crashes.wait("the first to go", || env.find("service/a").is_none());
    assert!(serves("service/b", 5001, "blue"));
    env.delete("service/b");
    crashes.wait("the account to be empty", || env.cloud.leftovers().is_empty());
}
