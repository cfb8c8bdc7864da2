//! Elastic Load Balancing v2.

mod actions;
mod attributes;
mod balancers;
mod conditions;
mod listeners;
mod placement;
mod resources;
mod rules;
mod tagging;
mod target_groups;
mod targets;

use serde_json::{Value, json};

pub use actions::forwarded_groups;
pub use conditions::config_member;
pub use resources::{Listener, LoadBalancer, Target, TargetGroup};

use super::TRUST_STORE;
use super::error::{Result, require, validate};
use super::params::{Members, made_of};
use super::service::Handler::{self, Read, Write};
use super::service::{Paging, Request};
use super::state::View;

const PAGING: Paging = Paging { size: "PageSize", token: "Marker", next: "NextMarker", default: 400, most: 400 };

pub fn handler(operation: &str) -> Option<Handler> {
    Some(match operation {
        "CreateLoadBalancer" => Write(balancers::create),
        "DescribeLoadBalancers" => Read(balancers::describe),
        "DeleteLoadBalancer" => Write(balancers::delete),
        "SetSubnets" => Write(balancers::set_subnets),
        "SetSecurityGroups" => Write(balancers::set_security_groups),
        "SetIpAddressType" => Write(balancers::set_address_type),
        "ModifyIpPools" => Write(balancers::modify_pools),
        "DescribeCapacityReservation" => Read(balancers::describe_capacity),
        "ModifyCapacityReservation" => Write(balancers::modify_capacity),
        "CreateTargetGroup" => Write(target_groups::create),
        "DescribeTargetGroups" => Read(target_groups::describe),
        "ModifyTargetGroup" => Write(target_groups::modify),
        "DeleteTargetGroup" => Write(target_groups::delete),
        "RegisterTargets" => Write(targets::register),
        "DeregisterTargets" => Write(targets::deregister),
        "DescribeTargetHealth" => Read(targets::describe_health),
        "CreateListener" => Write(listeners::create),
        "DescribeListeners" => Read(listeners::describe),
        "ModifyListener" => Write(listeners::modify),
        "DeleteListener" => Write(listeners::delete),
        "DescribeListenerCertificates" => Read(listeners::describe_certificates),
        "AddListenerCertificates" => Write(listeners::add_certificates),
        "RemoveListenerCertificates" => Write(listeners::remove_certificates),
        "CreateRule" => Write(rules::create),
        "DescribeRules" => Read(rules::describe),
        "ModifyRule" => Write(rules::modify),
        "DeleteRule" => Write(rules::delete),
        "SetRulePriorities" => Write(rules::set_priorities),
        "DescribeLoadBalancerAttributes" => Read(attributes::of_balancer),
        "ModifyLoadBalancerAttributes" => Write(attributes::modify_balancer),
        "DescribeTargetGroupAttributes" => Read(attributes::of_group),
        "ModifyTargetGroupAttributes" => Write(attributes::modify_group),
        "DescribeListenerAttributes" => Read(attributes::of_listener),
        "ModifyListenerAttributes" => Write(attributes::modify_listener),
        "DescribeTags" => Read(tagging::describe),
        "AddTags" => Write(tagging::add),
        "RemoveTags" => Write(tagging::remove),
        "DescribeTrustStores" => Read(describe_trust_stores),
        "DescribeAccountLimits" => Read(describe_limits),
        _ => return None,
    })
}

fn check_name(name: &str) -> Result<()> {
    let valid = name.len() <= 32 && made_of(name, "-") && !name.starts_with('-') && !name.ends_with('-');
    validate!(valid, "The name '{name}' must be up to 32 letters, digits and hyphens, with no hyphen at either end");
    Ok(())
}

/// The ARNs or names that a Describe call asks for.
fn batch<'a>(request: &'a Request, member: &str) -> Result<Vec<&'a str>> {
    let items = request.texts(member);
    validate!(items.len() <= 20, "'{member}' can have at most 20 members");
    Ok(items)
}

/// Reverses the lists in a description whose order AWS does not keep, if the conditions ask for that.
fn shuffled(mut description: Value, request: &Request) -> Value {
    fn reverse(value: &mut Value) {
        const UNORDERED: [&str; 7] = [
            "AvailabilityZones",
            "Conditions",
            "RegexValues",
            "SecurityGroups",
            "TargetGroups",
            "Transforms",
            "Values",
        ];
        match value {
            Value::Array(items) => items.iter_mut().for_each(reverse),
            Value::Object(members) => members.iter_mut().for_each(|(key, member)| {
                if let Some(items) = member.as_array_mut().filter(|_| UNORDERED.contains(&key.as_str())) {
                    items.reverse();
                }
                reverse(member);
            }),
            _ => {}
        }
    }
    if request.conditions.shuffle && request.caller.is_some() {
        reverse(&mut description);
    }
    description
}

fn describe_trust_stores(_: &View, request: &Request) -> Result {
    let known = request.texts("Names").iter().all(|name| *name == "clients")
        && request.texts("TrustStoreArns").iter().all(|arn| *arn == TRUST_STORE);
    require!(known, "TrustStoreNotFound", "One or more trust stores not found");
    Ok(
        json!({"TrustStores": [{"Name": "clients", "TrustStoreArn": TRUST_STORE, "Status": "ACTIVE", "NumberOfCaCertificates": 1}]}),
    )
}

fn describe_limits(view: &View, request: &Request) -> Result {
    let quotas = &view.conditions.quotas;
    let limits = [
        ("application-load-balancers", quotas.load_balancers),
        ("network-load-balancers", quotas.load_balancers),
        ("target-groups", quotas.target_groups),
        ("listeners-per-application-load-balancer", quotas.listeners),
        ("listeners-per-network-load-balancer", quotas.listeners),
        ("rules-per-application-load-balancer", quotas.rules),
        ("certificates-per-application-load-balancer", quotas.certificates),
        ("targets-per-application-load-balancer", quotas.targets),
    ];
    request.page(&PAGING, "Limits", limits, |(name, most)| json!({"Name": name, "Max": most.to_string()}))
}
