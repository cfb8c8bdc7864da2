//! A refusal costs only what was refused.

use lbc_sandbox::cloud::{ApiError, Call, HookId, Verdict};

use crate::support::*;

fn refuse(env: &Env, code: &'static str, applies: fn(&Call) -> bool) -> HookId {
    env.cloud.before_call(move |_, call| {
        if applies(call) { Verdict::Refuse(ApiError::new(code, "refused")) } else { Verdict::Proceed }
    })
}

/// A new load balancer serves, and takes an edit, while the add-on fails.
fn serves_without(addon: (&str, &str), code: &'static str, applies: fn(&Call) -> bool) {
    let env = Env::start();
    refuse(&env, code, applies);
    env.app("web", 1);
    env.apply(&ingress("web", "/a", "web", &[addon]));
    let address = env.address("ingress/web");
    env.wait_served(&format!("http://{address}/a"), "web");
    env.wait_event("ingress/web", "FailedDeployModel", code);
    env.restart_controller();
    env.apply(&ingress("web", "/b", "web", &[addon]));
    env.wait_served(&format!("http://{address}/b"), "web");
}

#[test]
fn shield_out_of_reach_stops_no_rule() {
    serves_without(("shield-advanced-protection", "true"), "ServiceUnavailable", |call| call.service == "shield");
}

#[test]
fn a_lack_of_capacity_stops_no_rule() {
    let reserves = |call: &Call| call.operation == "ModifyCapacityReservation";
    serves_without(("minimum-load-balancer-capacity", "CapacityUnits=100"), "InsufficientCapacity", reserves);
}

#[test]
fn waf_out_of_reach_keeps_a_new_port_closed_and_stops_no_rule() {
    let env = Env::start();
    env.app("web", 1);
    let acl = ("wafv2-acl-arn", cloud::WEB_ACL);
    env.apply(&ingress("web", "/a", "web", &[acl]));
    let address = env.address("ingress/web");
    env.wait_served(&format!("http://{address}/a"), "web");

    let outage = refuse(&env, "ServiceUnavailable", |call| call.service == "wafv2");
    env.restart_controller();
    env.cloud.take_calls();
    env.apply(&ingress("web", "/b", "web", &[acl, ("listen-ports", r#"[{"HTTP": 80}, {"HTTP": 81}]"#)]));
    env.wait_served(&format!("http://{address}/b"), "web");
    env.wait_event("ingress/web", "FailedDeployModel", "the web ACL");
    assert!(!writes(&env.cloud.calls()).contains(&"CreateListener"));
    env.cloud.remove_hook(outage);
    env.wait_served(&format!("http://{address}:81/b"), "web");
}

fn lists_the_account(call: &Call) -> bool {
    let narrowed_by = match call.operation.as_str() {
        "DescribeLoadBalancers" | "DescribeTargetGroups" => ["Arns", "Names"],
        "DescribeSecurityGroups" => ["group-id", "GroupIds"],
        _ => return false,
    };
    !narrowed_by.iter().any(|key| call.params.to_string().contains(key))
}

#[test]
fn a_refused_write_has_only_its_own_stack_read_again() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&ingress("web", "/", "web", &[]));
    env.wait_served(&format!("http://{}/", env.address("ingress/web")), "web");
    env.settle();
    env.deny("elasticloadbalancing:ModifyLoadBalancerAttributes");
    env.apply(&ingress("web", "/", "web", &[("load-balancer-attributes", "idle_timeout.timeout_seconds=90")]));
    let count = |operation: &str| env.cloud.calls().iter().filter(|call| call.operation == operation).count();
    env.wait("the stack to be read again", || count("DescribeListeners") > 0);
    assert!(count("DescribeLoadBalancers") > 0);
    let listings: Vec<Call> = env.cloud.calls().into_iter().filter(lists_the_account).collect();
    assert!(listings.is_empty(), "{listings:#?}");
}

#[test]
fn members_that_do_not_fit_get_no_target_group_and_hear_which_quota_it_is() {
    let env = Env::without_controller();
    env.app("web", 1);
    for index in 0..6 {
        let name = format!("m{index}");
        let mut member = ingress(&name, "/", "web", &[("group.name", "shop")]);
        let path = |number| json!({"path": format!("/{name}/{number}"), "pathType": "Exact", "backend": {"service": {"name": "web", "port": {"number": 80}}}});
        member["spec"]["rules"][0]["http"]["paths"] = (0..24).map(path).collect();
        env.apply(&member);
    }
    env.start_controller(Launch::default().flag("--aws-api-throttle=Elastic Load Balancing v2:.*=9999:9999"));
    env.wait_served(&format!("http://{}/m3/0", env.address("ingress/m3")), "web");
    for held in ["ingress/m4", "ingress/m5"] {
        env.wait_event(held, "FailedDeployModel", "raise the quota \"Rules per Application Load Balancer\"");
    }
    assert_eq!(writes(&env.cloud.calls()).iter().filter(|call| **call == "CreateTargetGroup").count(), 4);
    assert!(!env.cloud.summary().contains("handover"), "a probe is left");
}
