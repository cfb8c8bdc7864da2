//! Who has a port, and who may reach it.

use std::sync::{Arc, Mutex};

use lbc_sandbox::lock;

use super::*;
use crate::support::cloud::Verdict;

#[test]
fn a_port_stays_with_its_owner_even_without_the_memory_and_is_handed_over_when_dropped() {
    let env = Env::start();
    env.app("red", 1);
    env.app("blue", 1);
    env.apply(&member("older", "blue", 5001, &[]));
    env.apply(&member("owner", "red", 5000, &[]));
    let address = env.address("service/owner");
    let traffic = env.traffic(&url(&address, 5000), &["red"]);

    lose_the_memory(&env);
    env.apply(&member("older", "blue", 5000, &[]));
    env.restart_controller();
    env.wait_event("service/older", "FailedBuildModel", "Service default/owner has port 5000");
    env.settle();
    traffic.assert_unbroken();
    wait_serves(&env, &address, 5001, "blue");

    env.apply(&member("owner", "red", 5001, &[]));
    wait_serves(&env, &address, 5000, "blue");
    wait_serves(&env, &address, 5001, "red");
}

#[test]
fn the_sources_of_one_service_never_lead_to_the_pods_of_another() {
    let env = Env::start();
    env.app("secret", 1);
    env.app("public", 1);
    let mut office = member("office", "secret", 5000, &[("scheme", "internet-facing")]);
    office["spec"]["loadBalancerSourceRanges"] = json!([OFFICE]);
    env.apply(&office);
    let address = env.address("service/office");
    let wait_reached = |client: &str, app: &str| {
        let is_reached = || reached(&env.cloud, &address, 5000, client).iter().any(|pod| pod.starts_with(app));
        env.wait(&format!("{client} to reach {app}"), is_reached);
    };
    wait_reached("198.51.100.7", "secret");
    let leaks = Arc::new(Mutex::new(Vec::new()));
    let (noted, watched) = (leaks.clone(), address.clone());
    env.cloud.after_call(move |cloud, call| {
        if reached(cloud, &watched, 5000, STRANGER).iter().any(|pod| pod.starts_with("secret")) {
            lock(&noted).push(call.operation.clone());
        }
        Verdict::Proceed
    });

    env.apply(&member("open", "public", 5000, &[("scheme", "internet-facing")]));
    env.wait_event("service/open", "FailedBuildModel", "Service default/office has port 5000");
    assert!(env.kube.address("service/open").is_err());
    env.delete("service/office");
    wait_reached(STRANGER, "public");
    assert_eq!(env.address("service/open"), address);

    env.wait_gone("service/office");
    env.apply(&office);
    env.wait_event("service/office", "FailedBuildModel", "Service default/open has port 5000");
    lose_the_memory(&env);
    env.delete("service/open");
    env.restart_controller();
    wait_reached("198.51.100.7", "secret");
    env.settle();
    assert_eq!(*lock(&leaks), [""; 0], "a stranger got in after these calls");
}

#[test]
fn a_service_that_does_not_fit_is_held_until_there_is_room() {
    let env = Env::start();
    let address = two_members(&env);
    let mut wide = member("wide", "red", 0, &[]);
    wide["spec"]["ports"] =
        (6000..6049).map(|port| json!({"name": format!("port-{port}"), "port": port, "targetPort": 8080})).collect();
    env.apply(&wide);
    env.wait_event("service/wide", "FailedDeployModel", "would have 51 listeners, and AWS allows 50");
    assert_eq!((listeners(&env), env.names("TargetGroups").len()), (2, 2));

    env.delete("service/a");
    env.wait_eq("the listeners", 50, || listeners(&env));
    wait_serves(&env, &address, 6048, "red");
}
