//! The usual incidents. Wherever somebody looks, the cause is named, and nothing is left of it after the fix.

mod account;
mod backends;
mod drift;

use crate::readiness::QUICK_CHECK;
use crate::support::*;

const INGRESS: &str = "ingress/web";

/// What each signal says during an incident.
struct Signs<'a> {
    /// The reason of the last event.
    event: &'a str,
    /// The reason of the `Ready` condition, which is also a label of `awslbc_object_not_ready`.
    condition: &'a str,
    /// Words of the event's and the condition's message.
    message: &'a str,
    /// Words of a finding that is broken, in both commands.
    finding: &'a str,
}

fn web_ingress(more: &[(&str, &str)]) -> Value {
    ingress("web", "/", "web", &[&QUICK_CHECK, more].concat())
}

fn serving(launch: Launch) -> Env {
    let env = Env::start_with(launch);
    env.app("web", 2);
    env.apply(&web_ingress(&[]));
    env.wait_readiness(INGRESS, "Serving", "");
    env
}

fn wait_told_everywhere(env: &Env, signs: &Signs) {
    env.wait_event(INGRESS, signs.event, signs.message);
    env.wait_last_event(INGRESS, signs.event);
    assert_eq!(env.wait_readiness(INGRESS, signs.condition, signs.message)["status"], "False");
    let reason = format!(r#"reason="{}""#, signs.condition);
    wait_metric(env, &["awslbc_object_not_ready", r#"kind="Ingress""#, r#"name="web""#, &reason]);
    assert_broken(env, signs.finding);
}

#[track_caller]
fn wait_metric(env: &Env, parts: &[&str]) {
    env.wait(&format!("a series with {parts:?}"), || !env.metric_lines(parts).is_empty());
}

/// Both commands fail, and say this of the Ingress. Returns `explain`'s finding.
#[track_caller]
fn assert_broken(env: &Env, words: &str) -> Value {
    let finding_of = |arguments: &[&str]| {
        let output = env.diagnose(&[arguments, &["-o", "json"]].concat());
        let report: Value = serde_json::from_str(&output.stdout).unwrap();
        let says_it = |finding: &&Value| {
            let text = format!("{} {}", finding["message"], finding["fix"]);
            finding["severity"] == "broken" && finding["object"] == "Ingress default/web" && text.contains(words)
        };
        let found: Vec<_> = report["findings"].as_array().unwrap().iter().filter(says_it).collect();
        assert!(output.code == Some(1) && found.len() == 1, "{arguments:?} on {words:?}: {:#}", report["findings"]);
        found[0].clone()
    };
    finding_of(&["doctor"]);
    finding_of(&["explain", INGRESS])
}

fn wait_all_clear(env: &Env) {
    env.wait_readiness(INGRESS, "Serving", "");
    env.wait_served(&format!("http://{}/", env.address(INGRESS)), "web");
    env.wait_last_event(INGRESS, "SuccessfullyReconciled");
    for metric in ["awslbc_object_not_ready", "awslbc_object_failing"] {
        env.wait_eq(metric, Vec::<String>::new(), || env.metric_lines(&[metric]));
    }
    env.wait("healthy targets in the gauge", || {
        let lines = env.metric_lines(&["awslbc_binding_healthy_targets"]);
        !lines.is_empty() && !lines.iter().any(|line| line.ends_with(" 0"))
    });
    for arguments in [&["doctor", "--strict"][..], &["explain", INGRESS, "--strict"]] {
        env.wait("the command to find nothing", || {
            let output = env.diagnose(arguments);
            if output.code == Some(0) { Ok(()) } else { Err(output.stdout) }
        });
    }
}

/// Has the controller look now, and not at its next sweep or retry.
fn refresh(env: &Env, value: &str) {
    env.patch(INGRESS, json!({"metadata": {"annotations": {"aws-lbc/refresh": value}}}));
}
