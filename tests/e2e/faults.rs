//! A run with faults ends each step where a clean run does, and creates and deletes the same things on the way.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::time::Duration;

use lbc_sandbox::cloud::{ApiError, Call, Verdict};
use lbc_sandbox::lock;

use crate::support::*;

/// An edit, and what shows that it has been applied.
struct Step {
    edit: fn(&Env),
    /// An object, the start of a URL on its load balancer, a path, and the app that answers there.
    routes: &'static [(&'static str, &'static str, &'static str, &'static str)],
    balancers: usize,
    target_groups: usize,
}

const GROUP: (&str, &str) = ("group.name", "shop");

/// The Services outlive a run, because the names of AWS resources depend on their UIDs.
const LIFE_CYCLE: [Step; 4] = [
    Step {
        edit: |env| {
            env.apply(&ingress("web", "/web", "web", &[GROUP]));
            env.apply(&ingress("api", "/api", "api", &[GROUP]));
            env.apply(&nlb("stream", "web", &[]));
        },
        routes: &[
            ("ingress/web", "http", "/web", "web"),
            ("ingress/api", "http", "/api", "api"),
            ("service/stream", "tcp", "", "web"),
        ],
        balancers: 2,
        target_groups: 3,
    },
    Step {
        edit: |env| {
            let secure = [("listen-ports", r#"[{"HTTPS": 443}]"#), ("certificate-arn", cloud::WILDCARD_CERTIFICATE)];
            env.apply(&ingress("api", "/v2", "api", &[GROUP, secure[0], secure[1], ("healthcheck-path", "/up")]));
            env.apply(&service("stream", "web", "ClusterIP"));
        },
        routes: &[("ingress/web", "http", "/web", "web"), ("ingress/api", "https", "/v2", "api")],
        balancers: 1,
        target_groups: 2,
    },
    Step {
        edit: |env| env.delete("ingress/api"),
        routes: &[("ingress/web", "http", "/web", "web")],
        balancers: 1,
        target_groups: 1,
    },
    Step { edit: |env| env.delete("ingress/web"), routes: &[], balancers: 0, target_groups: 0 },
];

impl Step {
    fn check(&self, env: &Env) -> Result<(), String> {
        for (object, scheme, path, app) in self.routes {
            let address = env.kube.address(object).map_err(|error| error.to_string())?;
            env.serves(&format!("{scheme}://{address}{path}"), app)?;
        }
        let counts = (env.names("LoadBalancers").len(), env.names("TargetGroups").len());
        let gone = || env.list("ingress").is_empty() && env.cloud.leftovers().is_empty();
        let done = counts == (self.balancers, self.target_groups) && (self.balancers > 0 || gone());
        done.then_some(()).ok_or_else(|| format!("{:?}", env.cloud.leftovers()))
    }
}

/// The account, without the priority that each rule was born with: that depends on which member came first.
fn state(env: &Env) -> Value {
    let mut state = env.cloud.snapshot();
    let balancers = state["LoadBalancers"].as_object_mut().unwrap().values_mut();
    let listeners = balancers.flat_map(|balancer| balancer["Listeners"].as_object_mut().unwrap().values_mut());
    for rule in listeners.flat_map(|listener| listener["Rules"].as_array_mut().unwrap()) {
        rule["Tags"]["ingress.k8s.aws/resource"].take();
    }
    state
}

/// How many things of each kind were created and deleted. A repeated call has no further effect, so it counts once.
fn history(calls: &[Call]) -> BTreeMap<String, usize> {
    let effective = calls.iter().filter(|call| {
        call.error.is_none() && ["Create", "Delete", "Deregister"].iter().any(|verb| call.operation.starts_with(verb))
    });
    let distinct: BTreeSet<_> = effective.map(|call| (call.operation.clone(), call.params.to_string())).collect();
    let mut counts = BTreeMap::new();
    distinct.into_iter().for_each(|(operation, _)| *counts.entry(operation).or_default() += 1);
    counts
}

/// Runs the life cycle cleanly, and again after `inject`, which returns the crashes that it has set up.
fn compare_with_a_clean_run(inject: impl FnOnce(&Env) -> Option<Crashes<'_>>) {
    let env = Env::start();
    env.app("web", 1);
    env.app("api", 1);
    let mut clean_calls = Vec::new();
    let clean_states = LIFE_CYCLE.each_ref().map(|step| {
        (step.edit)(&env);
        env.wait("a step of the clean run", || step.check(&env));
        clean_calls.extend(env.settle());
        state(&env)
    });

    let crashes = inject(&env);
    for (step, clean) in LIFE_CYCLE.iter().zip(clean_states) {
        (step.edit)(&env);
        env.wait("a step of the faulty run", || {
            if crashes.as_ref().is_some_and(Crashes::tend) {
                return Err("the controller has crashed".into());
            }
            step.check(&env)?;
            let differences = json_patch::diff(&clean, &state(&env));
            differences.is_empty().then_some(()).ok_or_else(|| differences.to_string())
        });
    }
    let (mut faulty, mut clean) = (history(&env.cloud.calls()), history(&clean_calls));
    // A target group that reads do not show yet is deleted with its targets.
    assert!(faulty.remove("DeregisterTargets") <= clean.remove("DeregisterTargets"));
    assert_eq!(faulty, clean);
    crashes.iter().for_each(Crashes::assert_one_for_each_write);
}

#[test]
fn a_crash_before_each_write() {
    compare_with_a_clean_run(|env| Some(env.crash_at_each_write(Crash::BeforeEachWrite)));
}

#[test]
fn a_crash_after_each_write() {
    compare_with_a_clean_run(|env| Some(env.crash_at_each_write(Crash::AfterEachWrite)));
}

#[test]
fn an_edit_that_is_taken_back_after_a_crash_leaves_nothing() {
    let env = Env::start();
    env.app("web", 1);
    env.apply(&ingress("web", "/web", "web", &[GROUP]));
    env.wait_served(&format!("http://{}/web", env.address("ingress/web")), "web");
    env.settle();
    let before = env.cloud.snapshot();

    let hang = env.cloud.after_call(|_, call| if call.operation == "CreateRule" { HANG } else { Verdict::Proceed });
    env.apply(&ingress("api", "/api", "web", &[GROUP]));
    env.wait("the new rule", || writes(&env.cloud.calls()).contains(&"CreateRule"));
    env.stop_controller();
    env.cloud.remove_hook(hang);
    env.delete("ingress/api");
    env.restart_controller();
    env.wait_eq("the difference", "[]", || json_patch::diff(&before, &env.cloud.snapshot()).to_string());
}

#[test]
fn the_first_reply_to_each_write_is_lost() {
    compare_with_a_clean_run(|env| {
        let seen = Mutex::new(BTreeSet::new());
        env.cloud.after_call(move |_, call| {
            let is_first = call.is_write() && lock(&seen).insert((call.operation.clone(), call.params.to_string()));
            if is_first { Verdict::Disconnect } else { Verdict::Proceed }
        });
        None
    });
}

#[test]
fn reads_lag_and_come_in_short_shuffled_pages() {
    compare_with_a_clean_run(|env| {
        env.cloud.configure(|aws| {
            (aws.read_lag, aws.release) = (Duration::from_millis(1500), Duration::from_millis(500));
            (aws.page_size, aws.shuffle) = (Some(1), true);
        });
        None
    });
}

#[test]
fn a_third_of_all_calls_fail() {
    compare_with_a_clean_run(|env| {
        let random = Mutex::new(fastrand::Rng::with_seed(7));
        env.cloud.before_call(move |_, _| match lock(&random).u8(..6) {
            0 => Verdict::Refuse(ApiError::new("ServiceUnavailable", "Try again")),
            1 => Verdict::Disconnect,
            _ => Verdict::Proceed,
        });
        None
    });
}

#[test]
fn the_api_server_restarts_while_objects_are_deleted() {
    let env = Env::start();
    let pods = env.app("web", 2);
    env.apply(&nlb("stream", "web", &[]));
    for name in ["stays", "half-deleted", "deleted-unseen"] {
        env.apply(&ingress(name, "/", "web", &[]));
    }
    let url = format!("http://{}/", env.address("ingress/stays"));
    let gone = ["ingress/half-deleted", "ingress/deleted-unseen", "service/stream"];
    gone.iter().for_each(|object| drop(env.address(object)));
    env.wait_spread(&url, &pods);
    let traffic = env.traffic(&url, &["web"]);

    // One deletion is under way in AWS when the API server dies.
    let busy = env.cloud.before_call(|_, call| match call.operation.as_str() {
        "DeleteLoadBalancer" => Verdict::Refuse(ApiError::new("ServiceUnavailable", "Try again")),
        _ => Verdict::Proceed,
    });
    env.delete(gone[0]);
    env.wait("the deletion to begin", || writes(&env.cloud.calls()).contains(&"DeleteLoadBalancer"));
    must(env.control_plane.restart_api_server(|| env.cloud.remove_hook(busy)));
    env.wait_gone(gone[0]);

    // The others happen unseen, and the restart leaves the watches nothing to resume from.
    env.app("other", 1);
    env.apply(&binding("other", json!({"targetGroupARN": env.target_group("own", "ip")})));
    let own_targets = || env.targets("own").len();
    env.wait_eq("the binding's targets", 1, own_targets);
    env.controller().while_frozen(|| {
        [gone[1], gone[2], "service/other"].iter().for_each(|object| env.delete(object));
        must(env.control_plane.restart_api_server(|| ()));
    });
    gone.iter().for_each(|object| env.wait_gone(object));
    env.wait_eq("the targets of the deleted Service", 0, own_targets);
    assert_eq!((env.names("LoadBalancers").len(), env.names("TargetGroups").len()), (1, 2));
    traffic.assert_unbroken();
}
