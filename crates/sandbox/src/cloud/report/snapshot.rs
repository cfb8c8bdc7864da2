//! The account as JSON that two runs can be compared by: names for ids, rule order for priorities, no times.

use serde_json::{Map, Value, json};

use super::with_names;
use crate::cloud::accelerator::Accelerator;
use crate::cloud::account::Account;
use crate::cloud::elb::{Listener, LoadBalancer, TargetGroup};
use crate::cloud::params::Members;

pub fn snapshot(account: &Account) -> Value {
    let balancers =
        account.load_balancers.values().map(|found| (found.name().to_owned(), load_balancer(account, found)));
    let groups =
        account.target_groups.iter().map(|(arn, found)| (found.name().to_owned(), target_group(account, arn, found)));
    let security_groups = account.security_groups.iter().map(|(id, group)| {
        let ingress = sorted(group.ingress.iter().map(|rule| with_names(account, &rule.to_string()).into()));
        (group.name.clone(), json!({"Description": group.description, "Ingress": ingress, "Tags": tags(account, id)}))
    });
    let certificates = account.certificates.iter();
    let certificates = certificates
        .map(|(arn, found)| json!({"Names": found.names, "Status": found.status(), "Tags": tags(account, arn)}));
    let mut snapshot = json!({
        "LoadBalancers": balancers.collect::<Map<_, _>>(),
        "TargetGroups": groups.collect::<Map<_, _>>(),
        "SecurityGroups": security_groups.collect::<Map<_, _>>(),
        "Certificates": sorted(certificates),
        "Records": account.records.values().collect::<Vec<_>>(),
        "Accelerators": sorted(account.accelerators.iter().map(|(arn, found)| accelerator(account, arn, found))),
    });
    normalise(account, &mut snapshot);
    snapshot
}

fn tags(account: &Account, id: &str) -> Value {
    json!(account.tags.get(id).cloned().unwrap_or_default())
}

fn sorted(items: impl Iterator<Item = Value>) -> Value {
    let mut items: Vec<Value> = items.collect();
    items.sort_by_cached_key(Value::to_string);
    items.into()
}

/// A description without some of its members, and with others added.
fn reshaped(description: &Value, without: &[&str], added: Value) -> Value {
    let kept = description.as_object().into_iter().flatten().filter(|(key, _)| !without.contains(&key.as_str()));
    Value::Object(
        kept.chain(added.as_object().into_iter().flatten()).map(|(key, value)| (key.clone(), value.clone())).collect(),
    )
}

fn load_balancer(account: &Account, balancer: &LoadBalancer) -> Value {
    let listeners =
        balancer.listeners.values().map(|found| (found.description["Port"].to_string(), listener(account, found)));
    let added = json!({
        "Attributes": balancer.attributes,
        "Tags": tags(account, balancer.arn()),
        "Listeners": listeners.collect::<Map<_, _>>(),
        "CapacityUnits": balancer.capacity_units,
        "WebAcl": account.web_acls.get(balancer.arn()),
        "Protection": account.protections.get(balancer.arn()).map(|protection| protection.text("Name")),
    });
    reshaped(&balancer.description, &["LoadBalancerArn", "DNSName", "CreatedTime"], added)
}

fn listener(account: &Account, listener: &Listener) -> Value {
    let rule = |rule: &Value| reshaped(rule, &["RuleArn"], json!({"Tags": tags(account, rule.text("RuleArn"))}));
    let added = json!({
        "Attributes": listener.attributes,
        "Tags": tags(account, listener.arn()),
        "SniCertificates": listener.certificates,
        "Rules": listener.rules.values().map(rule).collect::<Value>(),
    });
    reshaped(&listener.description, &["ListenerArn", "LoadBalancerArn"], added)
}

fn target_group(account: &Account, arn: &str, group: &TargetGroup) -> Value {
    let targets = group.registered().map(|((id, port), _)| format!("{}:{port}", with_names(account, id)).into());
    let added = json!({"Attributes": group.attributes, "Tags": tags(account, arn), "Targets": sorted(targets)});
    reshaped(&group.description, &["TargetGroupArn"], added)
}

fn accelerator(account: &Account, arn: &str, accelerator: &Accelerator) -> Value {
    let listeners = accelerator.listeners.iter().map(|(arn, listener)| {
        let groups = accelerator.groups_of(arn).map(|group| reshaped(group, &["EndpointGroupArn"], Value::Null));
        reshaped(listener, &["ListenerArn"], json!({"EndpointGroups": sorted(groups)}))
    });
    let added = json!({"Listeners": sorted(listeners), "Tags": tags(account, arn)});
    reshaped(&accelerator.description, &["AcceleratorArn", "DnsName", "DualStackDnsName"], added)
}

fn normalise(account: &Account, value: &mut Value) {
    const SETS: [&str; 6] = [
        "AvailabilityZones",
        "Conditions",
        "EndpointDescriptions",
        "SecurityGroups",
        "SniCertificates",
        "TargetGroups",
    ];
    match value {
        Value::String(text) => *text = with_names(account, text),
        Value::Array(items) => items.iter_mut().for_each(|item| normalise(account, item)),
        Value::Object(members) => members.iter_mut().for_each(|(key, member)| {
            normalise(account, member);
            if let Some(items) = member.as_array_mut().filter(|_| SETS.contains(&key.as_str())) {
                items.sort_by_cached_key(Value::to_string);
            }
        }),
        _ => {}
    }
}
