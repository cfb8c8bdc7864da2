//! A load balancer that is retagged for a stack is taken over without a gap, under its DNS name.

mod from_terraform;
mod in_place;
mod left_behind;
mod refusals;
mod terraform;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use lbc_sandbox::cloud::{Answer, Probe, Verdict};
use lbc_sandbox::lock;

use crate::support::*;

/// The sandbox's requests from the internet come from here.
const OFFICE: &str = "203.0.113.0/24";

/// What the commands would take from a Deployment. The sandbox's controller has its ConfigMaps in `default`.
const INSTALLATION: [&str; 3] = ["--cluster-name", cloud::CLUSTER, "--leader-election-namespace=default"];

/// A running controller, in an account whose new targets take a moment to turn healthy.
fn start(launch: Launch) -> Env {
    let env = Env::start_with(launch);
    env.cloud.configure(|aws| aws.healthy_after = Duration::from_millis(800));
    env
}

fn elb(env: &Env, operation: &str, params: Value) -> Value {
    env.cloud.call("elbv2", operation, params).unwrap_or_else(|error| panic!("{operation}: {error:?}"))
}

/// Runs `adopt`, with manifests that are yet to be applied.
fn adopt(env: &Env, object: &str, balancer: &str, manifest: Option<&Value>) -> Output {
    let file = env.dir().join("adopting.json");
    let mut arguments = vec!["adopt", object, "--load-balancer", balancer];
    arguments.extend(INSTALLATION);
    if let Some(manifest) = manifest {
        std::fs::write(&file, manifest.to_string()).unwrap();
        arguments.extend(["-f", file.to_str().unwrap()]);
    }
    env.cli(&arguments)
}

/// Makes the calls of the AWS CLI's commands in a text, and returns how many there were.
fn run_tagging_commands(env: &Env, text: &str) -> usize {
    let commands: Vec<&str> = text.lines().filter_map(|line| line.trim().strip_prefix("aws elbv2 ")).collect();
    for command in &commands {
        let words: Vec<&str> = command.split(' ').collect();
        let [verb, "--region", cloud::REGION, "--resource-arns", arn, option, values @ ..] = &words[..] else {
            panic!("{command}")
        };
        let tag = |text: &&str| {
            let (key, value) = text.strip_prefix("Key=").and_then(|rest| rest.split_once(",Value=")).unwrap();
            json!({"Key": key, "Value": value})
        };
        match (*verb, *option) {
            ("add-tags", "--tags") => {
                elb(env, "AddTags", json!({"ResourceArns": [arn], "Tags": Value::from_iter(values.iter().map(tag))}))
            }
            ("remove-tags", "--tag-keys") => elb(env, "RemoveTags", json!({"ResourceArns": [arn], "TagKeys": values})),
            _ => panic!("{command}"),
        };
    }
    commands.len()
}

/// Tags a load balancer as `adopt` says, and returns all that it printed.
#[track_caller]
fn retag(env: &Env, object: &str, balancer: &str, manifest: Option<&Value>) -> String {
    let printed = must(adopt(env, object, balancer, manifest).success());
    assert!(run_tagging_commands(env, &printed) > 0, "{printed}");
    printed
}

/// Notes each call after which a request got through that a restriction is to keep out.
struct Intruder(Arc<Mutex<BTreeSet<String>>>);

impl Intruder {
    fn new(env: &Env, dns_name: &str, probe: Probe) -> Self {
        let successes = Arc::<Mutex<BTreeSet<String>>>::default();
        let (noted, dns_name) = (successes.clone(), dns_name.to_owned());
        env.cloud.after_call(move |cloud, call| {
            if cloud.probe_all(&dns_name, &probe).iter().any(|answer| matches!(answer, Answer::Pod(_))) {
                lock(&noted).insert(call.operation.clone());
            }
            Verdict::Proceed
        });
        Self(successes)
    }

    /// One from outside the office.
    fn stranger(env: &Env, dns_name: &str, url: &str) -> Self {
        Self::new(env, dns_name, Probe::get(url).from([198, 51, 100, 7].into()))
    }

    #[track_caller]
    fn assert_kept_out(&self) {
        assert_eq!(*lock(&self.0), BTreeSet::new(), "a request got through after these calls");
    }
}

/// Waits for a condition, and restarts the controller whenever it has had its write.
#[track_caller]
fn wait_through(env: &Env, crashes: &Crashes, what: &str, condition: impl Fn() -> Result<(), String>) {
    const MOST_WRITES: usize = 200;
    // Each write has a wait of its own, so that their number does not use up the patience.
    for _ in 0..MOST_WRITES {
        if env.wait(what, || if crashes.tend() { Ok(false) } else { condition().map(|()| true) }) {
            crashes.tend();
            return;
        }
    }
    panic!("the controller has made {MOST_WRITES} writes without reaching {what}");
}

/// Runs a subcommand as the account's owner, whose calls do not hang when the controller's do.
fn command(env: &Env, arguments: &[&str]) -> Output {
    must(Output::of(env.command(BINARY, Principal::Owner).args(arguments).args(INSTALLATION)))
}

/// Whether `plan` has nothing left to do.
fn is_done(env: &Env) -> Result<(), String> {
    let plan = command(env, &["plan", "--detailed-exitcode"]);
    (plan.code == Some(0)).then_some(()).ok_or(plan.stdout)
}

fn balancer(env: &Env, name: &str) -> Value {
    env.cloud.snapshot()["LoadBalancers"][name].take()
}
