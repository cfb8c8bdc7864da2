//! What a change costs in AWS calls follows the change, not the account.

use std::time::Duration;

use lbc_sandbox::cloud::Call;

use crate::support::*;

fn operations(calls: Vec<Call>) -> Vec<String> {
    calls.into_iter().map(|call| call.operation).collect()
}

/// A controller that starts within 10 s of a write reads that stack a second time, since AWS's reads may lag. These
/// budgets are for a restart at any other time.
fn restart_in_a_quiet_account(env: &Env) {
    env.stop_controller();
    env.wait("the last write to be out of AWS's lag", || env.cloud.idle_for() > Duration::from_secs(11));
    env.restart_controller();
}

fn member(name: &str, path: &str) -> Value {
    ingress(name, path, "web", &[("group.name", "shop")])
}

/// The calls for an edit that means nothing to AWS, a pod that comes, one that goes, and a new path.
fn costs(env: &Env, path: &str) -> [Vec<String>; 4] {
    let url = format!("http://{}", env.address("ingress/solo"));
    env.wait_spread(&format!("{url}/solo"), &env.pods("solo"));
    // A new target group is read once, some time after its creation.
    ["a", "b", "c", "solo"].iter().for_each(|name| drop(env.wait_readiness(&format!("ingress/{name}"), "Serving", "")));
    env.settle();
    for object in ["ingress/a", "service/web", "node/node-a"] {
        env.patch(object, json!({"metadata": {"annotations": {"example.com/note": path}}}));
    }
    let nothing = env.settle();
    let [added, removed] = [3, 2].map(|replicas| {
        env.wait_spread(&format!("{url}/solo"), &env.scale("solo", replicas));
        env.settle()
    });
    env.apply(&member("b", path));
    env.wait_served(&format!("{url}{path}"), "web");
    [nothing, added, removed, env.settle()].map(operations)
}

#[test]
fn a_change_costs_the_same_few_calls_beside_5000_target_groups_of_others() {
    let env = Env::start();
    env.app("web", 2);
    env.app("solo", 2);
    ["a", "b", "c"].iter().for_each(|name| env.apply(&member(name, &format!("/{name}"))));
    env.apply(&ingress("solo", "/solo", "solo", &[("group.name", "shop")]));
    let alone = costs(&env, "/second");
    assert_eq!(alone[..3], [vec![], vec!["RegisterTargets"], vec!["DeregisterTargets"]]);
    assert!(alone[3].len() <= 3, "{:?}", alone[3]);

    env.cloud.configure(|aws| aws.quotas.target_groups += 5000);
    for index in 0..5000 {
        let tags = json!([{"Key": "elbv2.k8s.aws/cluster", "Value": "another"}]);
        let params = json!({"Name": format!("k8s-other-{index}"), "Protocol": "HTTP", "Port": 80, "VpcId": cloud::VPC, "Tags": tags});
        env.cloud.call("elbv2", "CreateTargetGroup", params).unwrap();
    }
    restart_in_a_quiet_account(&env);
    let crowded = costs(&env, "/third");
    assert_eq!(crowded[..3], alone[..3]);
    assert!(crowded[3].len() <= 3, "{:?}", crowded[3]);
}

const OF_BINDINGS: [&str; 2] = ["DescribeTargetHealth", "DescribeNetworkInterfaces"];
const OF_THE_INDEX: [&str; 3] = ["DescribeLoadBalancers", "DescribeTargetGroups", "DescribeSecurityGroups"];

/// The calls between the last two times that the same `marker` call was made, once it has been made three times.
fn latest_round<'a>(calls: &'a [Call], marker: &str) -> Option<&'a [Call]> {
    let first = calls.iter().find(|call| call.operation == marker)?;
    let repeats = (0..calls.len()).filter(|at| calls[*at].operation == marker && calls[*at].params == first.params);
    let [_, .., start, end] = repeats.collect::<Vec<_>>()[..] else { return None };
    Some(&calls[start..end])
}

/// Three tenths of the benchmark's load balancers, within three tenths of its budgets.
#[test]
fn a_fleet_is_built_restarted_and_swept_within_its_budgets() {
    let env = Env::without_controller();
    env.app("web", 2);
    for index in 0..60 {
        let (name, group) = (format!("app-{index}"), format!("group-{}", index / 20));
        env.apply(&ingress(&name, &format!("/{name}"), "web", &[("group.name", &group)]));
    }
    (0..6).for_each(|index| env.apply(&nlb(&format!("stream-{index}"), "web", &[])));
    let launch = Launch::default().flag("--aws-api-throttle=Elastic Load Balancing v2:.*=9999:9999");
    env.start_controller(launch.clone());
    let registrations = || writes(&env.cloud.calls()).into_iter().filter(|name| *name == "RegisterTargets").count();
    env.wait("all targets", || registrations() >= 66);
    let build = env.settle();
    let written = writes(&build).len();
    assert!(written <= 234 && build.len() - written <= 40, "{written} writes in {} calls", build.len());

    restart_in_a_quiet_account(&env);
    env.wait("the first calls", || env.cloud.call_count() > 0);
    let restart = env.settle();
    assert_eq!(writes(&restart), [""; 0]);
    assert!(restart.len() <= 37, "{:?}", operations(restart));

    // Bindings and stacks are swept apart, and on a busy machine at different paces.
    env.start_controller(launch.flag("--sync-period=4s"));
    let count = |marker, operations: fn(&str) -> bool| {
        let calls = env.cloud.calls();
        let round = latest_round(&calls, marker).ok_or("no whole sweep")?;
        Ok::<_, String>(round.iter().filter(|call| operations(&call.operation)).count())
    };
    // A late call falls into the next round, so a single round may have one too many.
    env.wait("a sweep within its budget", || {
        let bindings = count("DescribeTargetHealth", |name| OF_BINDINGS.contains(&name))?;
        // The index is read by the clock. Its few calls do not grow with the fleet, and so are no part of a scaled budget.
        let stacks = count("DescribeRules", |name| !OF_BINDINGS.contains(&name) && !OF_THE_INDEX.contains(&name))?;
        let is_within = bindings >= 60 && bindings + stacks <= 120;
        is_within.then_some(()).ok_or(format!("{bindings} calls for bindings, {stacks} for stacks"))
    });
    assert_eq!(writes(&env.cloud.calls()), [""; 0]);
}

#[test]
fn a_deleted_pod_is_deregistered_ahead_of_throttled_edits() {
    const RULES: usize = 95;
    let env = Env::start();
    env.app("web", 2);
    env.apply(&member("web", "/web"));
    env.wait_served(&format!("http://{}/web", env.address("ingress/web")), "web");
    env.settle();

    // AWS's limits let 20 of these rules through at once, and the others at three a second.
    env.cloud.configure(|aws| aws.rate_limits = true);
    let mut many = member("web", "/web");
    let paths = &mut many["spec"]["rules"][0]["http"]["paths"];
    let path = |index| json!({"path": format!("/{index}"), "pathType": "Exact", "backend": paths[0]["backend"]});
    *paths = (0..RULES).map(path).chain([paths[0].clone()]).collect();
    env.apply(&many);
    let count =
        |operation| env.cloud.calls().iter().filter(|call| call.operation == operation && call.error.is_none()).count();
    env.wait("the burst to be used up", || count("CreateRule") >= 22);

    env.scale("web", 1);
    let before = count("CreateRule");
    env.wait("the deregistration", || count("DeregisterTargets") == 1);
    let overtaken = RULES - count("CreateRule");
    assert!(overtaken > (RULES - before) / 2, "only {overtaken} of {} waiting edits were overtaken", RULES - before);
}
