//! One rule, as a path of an Ingress and its annotations.

use std::collections::BTreeMap;

use lbc_aws::{Condition, Patterns, Redirect, Rewrite};
use lbc_core::annotations::alb;
use serde_json::{Value, json};

use super::rules::{Effect, Forward, Rule};
use crate::cli::migrate::nginx::exchange::Backend;

/// The entry of `http.paths`. Unless that says it all, it names the action `name`, which goes into `annotations`.
pub fn path(rule: &Rule, host: Option<&str>, name: &str, annotations: &mut BTreeMap<String, String>) -> Value {
    let mut conditions = Vec::from_iter(host.map(|host| Condition::Host(Patterns::plain([host]))));
    let mut entry = json!({"pathType": "ImplementationSpecific"});
    for condition in &rule.conditions {
        match condition {
            Condition::Path(Patterns { values, .. }) if !values.is_empty() => entry = plain_path(values),
            other => conditions.push(other.clone()),
        }
    }
    if let Effect::Forward(Forward { weights, rewrite: None, host: None, .. }) = &rule.effect
        && let ([(backend, _)], []) = (&weights[..], &conditions[..])
    {
        if rule.conditions.is_empty() {
            entry = json!({"path": "/", "pathType": "Prefix"});
        }
        let port = port(backend);
        let port = if port.is_number() { json!({"number": port}) } else { json!({"name": port}) };
        entry["backend"] = json!({"service": {"name": backend.service, "port": port}});
        return entry;
    }
    let mut annotate = |key: &str, value: Value| {
        annotations.extend((value != json!([])).then(|| (format!("{key}{name}"), value.to_string())));
    };
    annotate(alb::ACTIONS.name(), action(&rule.effect));
    annotate(alb::CONDITIONS.name(), conditions.iter().filter_map(condition).collect());
    if let Effect::Forward(forward) = &rule.effect {
        annotate(alb::TRANSFORMS.name(), transforms(forward));
    }
    entry["backend"] = json!({"service": {"name": name, "port": {"name": "use-annotation"}}});
    entry
}

/// Two values are those of a Kubernetes prefix.
fn plain_path(values: &[String]) -> Value {
    let kind = match values {
        [_, _] => "Prefix",
        [path] if !path.ends_with('*') => "Exact",
        _ => "ImplementationSpecific",
    };
    json!({"path": values[0], "pathType": kind})
}

fn port(backend: &Backend) -> Value {
    backend.port.parse::<u16>().map_or_else(|_| json!(backend.port), Value::from)
}

fn action(effect: &Effect) -> Value {
    match effect {
        Effect::Status(status) => {
            let response = json!({"statusCode": status.to_string(), "contentType": "text/plain"});
            json!({"type": "fixed-response", "fixedResponseConfig": response})
        }
        Effect::Redirect(Redirect { protocol, host, port, path, query, status }) => {
            let redirect = json!({
                "statusCode": status.to_string(), "protocol": protocol, "host": host, "port": port, "path": path, "query": query,
            });
            json!({"type": "redirect", "redirectConfig": redirect})
        }
        Effect::Forward(Forward { weights, targets, .. }) => {
            let group = |(backend, weight): &(Backend, u32)| json!({"serviceName": backend.service, "servicePort": port(backend), "weight": weight});
            let mut forward = json!({"targetGroups": Vec::from_iter(weights.iter().map(group))});
            if let Some(seconds) = targets.stickiness.filter(|_| weights.len() > 1) {
                forward["targetGroupStickinessConfig"] = json!({"enabled": true, "durationSeconds": seconds});
            }
            json!({"type": "forward", "forwardConfig": forward})
        }
    }
}

fn condition(condition: &Condition) -> Option<Value> {
    let config = |Patterns { values, regexes }: &Patterns| match regexes.is_empty() {
        true => json!({"values": values}),
        false => json!({"regexValues": regexes}),
    };
    Some(match condition {
        Condition::Host(patterns) => json!({"field": "host-header", "hostHeaderConfig": config(patterns)}),
        Condition::Path(patterns) => json!({"field": "path-pattern", "pathPatternConfig": config(patterns)}),
        Condition::Header { name, patterns } => {
            let mut config = config(patterns);
            config["httpHeaderName"] = json!(name);
            json!({"field": "http-header", "httpHeaderConfig": config})
        }
        Condition::SourceIp(ranges) => json!({"field": "source-ip", "sourceIPConfig": {"values": ranges}}),
        Condition::Method(_) | Condition::Query(_) | Condition::Unknown(_) => return None,
    })
}

fn transforms(forward: &Forward) -> Value {
    let rewrites = |regex: &str, replace: &str| json!({"rewrites": [{"regex": regex, "replace": replace}]});
    let of_url = forward
        .rewrite
        .iter()
        .map(|Rewrite { regex, replace }| json!({"type": "url-rewrite", "urlRewriteConfig": rewrites(regex, replace)}));
    let of_host = forward
        .host
        .iter()
        .map(|host| json!({"type": "host-header-rewrite", "hostHeaderRewriteConfig": rewrites("^.*$", host)}));
    of_url.chain(of_host).collect()
}
