//! One replica writes at a time.

use crate::support::*;

const LEASE: &str = "lease/kube-system/aws-load-balancer-controller-leader";

fn replica(env: &Env) -> Controller {
    let controller = env.spawn(Launch::default().flag("--enable-leader-election=true"));
    must(controller.wait_ready());
    controller
}

fn leads(controller: &Controller) -> bool {
    must(controller.metrics()).contains("leader_election_master_status{name=\"aws-load-balancer-controller-leader\"} 1")
}

#[test]
fn a_standby_is_ready_and_takes_over_a_released_lease() {
    let env = Env::without_controller();
    let first = replica(&env);
    env.wait("a leader", || leads(&first));
    let second = replica(&env);
    assert!(!leads(&second));
    assert!(must(second.metrics()).contains("controller_runtime_reconcile_errors_total{controller=\"ingress\"} 0"));

    first.terminate();
    assert!(must(first.wait_exit()).success());
    assert!(first.log().contains("released the Lease"), "{}", first.log());
    env.wait("the standby to lead", || leads(&second));
    assert_eq!(env.get(LEASE)["spec"]["leaseTransitions"], 1);
    env.wait("an event", || env.list("event").iter().any(|event| event["reason"] == "LeaderElection"));
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[]));
    env.wait_served(&format!("http://{}/", env.address("ingress/web")), "web");
}

#[test]
fn a_leader_ends_when_its_lease_is_taken_and_the_taker_is_respected_until_expiry() {
    let env = Env::without_controller();
    let first = replica(&env);
    env.wait("a leader", || leads(&first));
    env.patch(LEASE, json!({"spec": {"holderIdentity": "upstream_1", "leaseDurationSeconds": 3600}}));
    assert_eq!(must(first.wait_exit()).code(), Some(1));
    assert!(first.log().contains("now belongs to \"upstream_1\""), "{}", first.log());

    let second = replica(&env);
    env.wait("a look at the Lease", || second.log().contains("upstream_1"));
    assert!(!leads(&second));
    env.patch(LEASE, json!({"spec": {"leaseDurationSeconds": 1}}));
    env.wait("the Lease to expire", || leads(&second));
}

#[test]
fn a_leader_that_cannot_renew_ends() {
    let env = Env::without_controller();
    let leader = replica(&env);
    env.wait("a leader", || leads(&leader));
    must(env.control_plane.restart_api_server(|| assert_eq!(must(leader.wait_exit()).code(), Some(1))));
    assert!(leader.log().contains("could not renew the Lease"), "{}", leader.log());
}
