//! EC2: one VPC with its subnets, security groups, instances and network interfaces.

pub mod compute;
mod describe;
pub mod groups;
pub mod network;

use serde_json::{Value, json};

use self::groups::Direction::{Inbound, Outbound};
use super::account::Account;
use super::error::{Result, require};
use super::params::Members;
use super::service::Handler::{self, Read, Write};
use super::service::Request;
use super::tags::Tags;

pub fn handler(operation: &str) -> Option<Handler> {
    Some(match operation {
        "DescribeVpcs" => Read(describe::vpcs),
        "DescribeVpcAttribute" => Read(describe::vpc_attribute),
        "DescribeSubnets" => Read(describe::subnets),
        "DescribeAvailabilityZones" => Read(describe::zones),
        "DescribeRouteTables" => Read(describe::route_tables),
        "DescribeSecurityGroups" => Read(describe::security_groups),
        "DescribeInstances" => Read(describe::instances),
        "DescribeNetworkInterfaces" => Read(describe::interfaces),
        "DescribeAddresses" => Read(describe::elastic_addresses),
        "CreateSecurityGroup" => Write(groups::create),
        "DeleteSecurityGroup" => Write(groups::delete),
        "AuthorizeSecurityGroupIngress" => Write(|account, request| groups::authorize(account, request, Inbound)),
        "AuthorizeSecurityGroupEgress" => Write(|account, request| groups::authorize(account, request, Outbound)),
        "RevokeSecurityGroupIngress" => Write(|account, request| groups::revoke(account, request, Inbound)),
        "RevokeSecurityGroupEgress" => Write(|account, request| groups::revoke(account, request, Outbound)),
        "CreateSubnet" => Write(network::create_subnet),
        "AllocateAddress" => Write(network::allocate_address),
        "ModifyNetworkInterfaceAttribute" => Write(compute::set_interface_groups),
        "CreateTags" => Write(create_tags),
        "DeleteTags" => Write(delete_tags),
        _ => return None,
    })
}

fn done() -> Result {
    Ok(json!({"Return": true}))
}

/// EC2 allows any characters in a tag.
fn parse_tags(list: &[Value]) -> Result<Tags> {
    let parse = |tag: &Value| {
        let (key, value) = (tag.text("Key"), tag.text("Value"));
        let valid =
            (1..=127).contains(&key.chars().count()) && value.chars().count() <= 256 && !key.starts_with("aws:");
        require!(valid, "InvalidParameterValue", "The tag '{key}' is not valid");
        Ok((key.to_owned(), value.to_owned()))
    };
    require!(list.len() <= 50, "TagLimitExceeded", "A resource can have at most 50 tags");
    list.iter().map(parse).collect()
}

fn tags_at_creation(request: &Request) -> Result<Tags> {
    let Some(specification) = request.list("TagSpecifications").first() else { return Ok(Tags::new()) };
    require!(
        !specification.list("Tags").is_empty(),
        "InvalidParameterValue",
        "Tag specification must have at least one tag"
    );
    parse_tags(specification.list("Tags"))
}

fn tagged_resources<'a>(account: &Account, request: &'a Request) -> Result<Vec<&'a str>> {
    let ids = request.texts("Resources");
    require!(!ids.is_empty(), "MissingParameter", "The request must contain the parameter resourceIdSet");
    for id in &ids {
        let others = [&account.subnets, &account.instances, &account.interfaces, &account.elastic_addresses];
        if id.starts_with("sg-") {
            account.security_group(id)?;
        } else {
            require!(
                *id == super::VPC || others.iter().any(|kind| kind.contains_key(*id)),
                "InvalidID",
                "The ID '{id}' is not valid"
            );
        }
    }
    Ok(ids)
}

fn create_tags(account: &mut Account, request: &Request) -> Result {
    let tags = parse_tags(request.list("Tags"))?;
    require!(!tags.is_empty(), "MissingParameter", "The request must contain the parameter tagSet");
    for id in tagged_resources(account, request)? {
        account.add_tags(id, tags.clone(), "TagLimitExceeded")?;
    }
    done()
}

/// Without tags it deletes all; a tag with a value, even an empty one, is deleted only if it has that value.
fn delete_tags(account: &mut Account, request: &Request) -> Result {
    let named = request.list("Tags");
    for id in tagged_resources(account, request)? {
        account.tags.entry(id.into()).or_default().retain(|key, value| {
            let matches = |tag: &Value| tag.text("Key") == key && (!tag.has("Value") || tag.text("Value") == value);
            !named.is_empty() && !named.iter().any(matches)
        });
    }
    done()
}
