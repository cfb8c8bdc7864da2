//! Requests of the Query protocol and its EC2 dialect: a form whose keys are paths, such as `Tags.member.1.Key`.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::cloud::error::{Result, refusal, require};
use crate::cloud::params::Members;

/// The form carries no types, so members are known by their names.
const INTEGERS: [&str; 16] = [
    "CapacityUnits",
    "DurationSeconds",
    "FromPort",
    "HealthCheckIntervalSeconds",
    "HealthCheckTimeoutSeconds",
    "HealthyThresholdCount",
    "MaxResults",
    "Order",
    "PageSize",
    "Port",
    "Priority",
    "SessionTimeout",
    "TargetControlPort",
    "ToPort",
    "UnhealthyThresholdCount",
    "Weight",
];
const BOOLEANS: [&str; 9] = [
    "DryRun",
    "Enabled",
    "IncludeManagedResources",
    "HealthCheckEnabled",
    "IgnoreClientCertificateExpiry",
    "IsDefault",
    "ResetCapacityReservation",
    "ResetTransforms",
    "UseExistingClientSecret",
];
const DEEPEST: usize = 16;

#[derive(Default)]
struct Node {
    text: String,
    children: BTreeMap<String, Node>,
}

pub fn decode(body: &[u8], ec2: bool) -> Result {
    let mut root = Node::default();
    for (path, text) in form_urlencoded::parse(body) {
        require!(path.split('.').count() <= DEEPEST, "MalformedQueryString", "A parameter is nested too deeply");
        let node = path.split('.').fold(&mut root, |node, step| node.children.entry(step.to_owned()).or_default());
        node.text = text.into_owned();
    }
    root.into_value("", "", ec2)
}

impl Node {
    fn into_value(mut self, parent: &str, name: &str, ec2: bool) -> Result {
        if self.children.is_empty() {
            return scalar(parent, name, self.text);
        }
        if let Some(list) = self.children.remove("member") {
            return list.into_value(parent, name, ec2);
        }
        if let Some(entries) = self.children.remove("entry") {
            let entries = entries.into_value(parent, name, ec2)?;
            let entries = entries.as_array().into_iter().flatten();
            return Ok(Value::Object(
                entries.map(|entry| (entry.text("key").to_owned(), entry["value"].clone())).collect(),
            ));
        }
        if self.is_list() {
            let mut items: Vec<(String, Node)> = self.children.into_iter().collect();
            items.sort_by_key(|(index, _)| index.parse::<usize>().ok());
            return items.into_iter().map(|(_, item)| item.into_value(parent, name, ec2)).collect();
        }
        let members = self.children.into_iter().map(|(key, child)| {
            let key = if ec2 && child.is_list() { ec2_list_name(name, &key) } else { key };
            let value = child.into_value(name, &key, ec2)?;
            Ok((key, value))
        });
        members.collect::<Result<_>>().map(Value::Object)
    }

    fn is_list(&self) -> bool {
        self.children.contains_key("1")
    }
}

fn scalar(parent: &str, name: &str, text: String) -> Result {
    let malformed = || refusal!("ValidationError", "'{text}' is not a valid value for '{name}'");
    if INTEGERS.contains(&name) && parent != "RedirectConfig" {
        Ok(text.parse::<i64>().map_err(|_| malformed())?.into())
    } else if BOOLEANS.contains(&name) {
        Ok(text.parse::<bool>().map_err(|_| malformed())?.into())
    } else {
        Ok(text.into())
    }
}

/// EC2 mostly sends a list under the name of one item.
fn ec2_list_name(parent: &str, wire: &str) -> String {
    match wire {
        "ResourceId" => "Resources".into(),
        "SecurityGroupId" => "Groups".into(),
        "Groups" if parent == "IpPermissions" => "UserIdGroupPairs".into(),
        _ if wire.ends_with('s') => wire.into(),
        _ => format!("{wire}s"),
    }
}
