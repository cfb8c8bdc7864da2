//! The account in a form that does not depend on how it came about.

use crate::support::cloud::{CLUSTER, Cloud};
use crate::support::{Lender, Value, json};

/// One sorted line for each value. Generated names, which hash the uids of objects, give way to what the tags say.
pub fn lines(cloud: &Cloud) -> Vec<String> {
    let mut snapshot = cloud.snapshot();
    fill_in_attributes(cloud, &mut snapshot, "LoadBalancer");
    fill_in_attributes(cloud, &mut snapshot, "TargetGroup");
    sort_gateways_rules(&mut snapshot);
    let mut text = String::new();
    flatten("", &snapshot, &mut text);
    for kind in ["LoadBalancers", "TargetGroups", "SecurityGroups"] {
        for (name, resource) in snapshot[kind].as_object().unwrap() {
            let tag = |ending| resource["Tags"].as_object().unwrap().iter().find(|(key, _)| key.ends_with(ending));
            if let Some(((key, stack), (_, id))) = tag("/stack").zip(tag("/resource")) {
                text = text.replace(name, &format!("<{key} {} {}>", stack.as_str().unwrap(), id.as_str().unwrap()));
            }
        }
    }
    // A rule's resource tag holds the priority that it was created with.
    let is_priority = |line: &&str| line.contains(".Rules[") && line.contains("/resource = ");
    // AWS cannot change a target group's port, and nothing uses it: each target is registered with its own.
    let is_default_port = |line: &&str| line.starts_with(".TargetGroups.") && line.contains(">.Port = ");
    let mut lines: Vec<String> =
        text.lines().filter(|line| !is_priority(line) && !is_default_port(line)).map(String::from).collect();
    lines.sort();
    lines
}

pub fn compare(found: &[String], clean: &[String]) -> Result<(), String> {
    if found == clean {
        return Ok(());
    }
    let count = |lines: &[String], line: &String| lines.iter().filter(|other| *other == line).count();
    let extra = found.iter().filter(|line| count(found, line) > count(clean, line)).map(|line| format!("\n  + {line}"));
    let lacking =
        clean.iter().filter(|line| count(found, line) < count(clean, line)).map(|line| format!("\n  - {line}"));
    Err(format!("the account differs from a clean run's:{}", extra.take(8).chain(lacking.take(8)).collect::<String>()))
}

/// The snapshot has only those that were set, but one that was set back to its default is as good as untouched.
fn fill_in_attributes(cloud: &Cloud, snapshot: &mut Value, kind: &str) {
    let plural = format!("{kind}s");
    let arn = format!("{kind}Arn");
    let all = cloud.call("elbv2", &format!("Describe{plural}"), json!({})).unwrap();
    for resource in all[&plural].as_array().unwrap() {
        let name = resource[format!("{kind}Name")].as_str().unwrap();
        let described = cloud.call("elbv2", &format!("Describe{kind}Attributes"), json!({&arn: resource[&arn]}));
        // The controller may be creating or deleting it right now.
        if let (Ok(described), Some(entry)) = (described, snapshot[&plural].get_mut(name)) {
            let pairs = described["Attributes"].as_array().unwrap().iter();
            entry["Attributes"] = pairs.map(|pair| (pair["Key"].as_str().unwrap(), pair["Value"].clone())).collect();
        }
    }
}

/// The age of their routes orders rules of equal precedence, and a clean run creates them all at once. A borrowed load
/// balancer may have such rules too, beside those of its owner, which come and go.
fn sort_gateways_rules(snapshot: &mut Value) {
    let balancers = snapshot["LoadBalancers"].as_object_mut().unwrap().values_mut();
    let keys = ["gateway.k8s.aws.alb/stack".to_owned(), format!("aws-lbc/cluster/{CLUSTER}")];
    for balancer in balancers.filter(|balancer| keys.iter().any(|key| balancer["Tags"].get(key).is_some())) {
        for listener in balancer["Listeners"].as_object_mut().unwrap().values_mut() {
            let rules = listener["Rules"].as_array_mut().unwrap();
            rules.retain(|rule| rule["Tags"].get(Lender::MARK).is_none());
            rules.sort_by_cached_key(|rule| rule["Conditions"].to_string());
        }
    }
}

/// Of all lists, only the order of rules counts.
fn flatten(path: &str, value: &Value, text: &mut String) {
    match value {
        Value::Object(members) => members.iter().for_each(|(key, one)| flatten(&format!("{path}.{key}"), one, text)),
        Value::Array(rules) if path.ends_with(".Rules") => {
            rules.iter().enumerate().for_each(|(index, rule)| flatten(&format!("{path}[{index}]"), rule, text));
        }
        Value::Array(items) => items.iter().for_each(|item| flatten(path, item, text)),
        _ => text.push_str(&format!("{path} = {value}\n")),
    }
}
