//! An object says whether it works: to people, to pipelines, and to Argo CD and Flux.

mod commands;
mod conditions;
mod gitops;
mod health;
mod refresh;

use crate::support::*;

/// AWS's shortest, with which the first verdict comes after ten seconds.
pub const QUICK_CHECK: [(&str, &str); 2] =
    [("healthcheck-interval-seconds", "5"), ("healthcheck-timeout-seconds", "2")];

fn web_ingress(path: &str, more: &[(&str, &str)]) -> Value {
    ingress("web", path, "web", &[&QUICK_CHECK, more].concat())
}

fn web_nlb(more: &[(&str, &str)]) -> Value {
    let quick = [("healthcheck-interval", "5"), ("healthcheck-timeout", "2"), ("healthcheck-unhealthy-threshold", "2")];
    nlb("edge", "web", &[&quick, more].concat())
}

pub fn set_pods_healthy(env: &Env, app: &str, is_healthy: bool) {
    for pod in env.pods(app) {
        let annotations = json!({"sandbox/healthy": is_healthy.to_string()});
        env.patch(&format!("pod/{}", pod.name), json!({"metadata": {"annotations": annotations}}));
    }
}
