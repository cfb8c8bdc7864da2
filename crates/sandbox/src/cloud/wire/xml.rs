//! XML replies. The three dialects differ in their envelopes, and in how they name members and list items.

use serde_json::{Value, json};

use crate::cloud::error::{ApiError, Result};

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Query,
    Ec2,
    Rest,
}

pub fn query_reply(operation: &str, result: Result, request_id: &str) -> String {
    match result {
        Ok(result) => {
            let body = json!({format!("{operation}Result"): result, "ResponseMetadata": {"RequestId": request_id}});
            document(Dialect::Query, &format!("{operation}Response"), &body)
        }
        Err(error) => error_response(&error, request_id),
    }
}

pub fn rest_reply(operation: &str, result: Result, request_id: &str) -> String {
    match result {
        Ok(result) => document(Dialect::Rest, &format!("{operation}Response"), &result),
        Err(error) => error_response(&error, request_id),
    }
}

pub fn ec2_reply(operation: &str, result: Result, request_id: &str) -> String {
    match result {
        Ok(mut result) => {
            result["RequestId"] = request_id.into();
            document(Dialect::Ec2, &format!("{operation}Response"), &result)
        }
        Err(ApiError { code, message }) => {
            let body = json!({"Errors": {"Error": {"Code": code, "Message": message}}, "RequestID": request_id});
            document(Dialect::Query, "Response", &body)
        }
    }
}

fn error_response(error: &ApiError, request_id: &str) -> String {
    let fault = if error.status() < 500 { "Sender" } else { "Receiver" };
    let body = json!({"Error": {"Type": fault, "Code": error.code, "Message": error.message}, "RequestId": request_id});
    document(Dialect::Query, "ErrorResponse", &body)
}

fn document(dialect: Dialect, root: &str, body: &Value) -> String {
    let mut xml = String::new();
    element(&mut xml, dialect, root, "", body);
    xml
}

/// Writes the value of the member `member` as the element `name`.
fn element(xml: &mut String, dialect: Dialect, name: &str, member: &str, value: &Value) {
    xml.extend(["<", name, ">"]);
    match value {
        Value::Object(entries) if member == "AuthenticationRequestExtraParams" => {
            for (key, value) in entries {
                element(xml, dialect, "entry", "", &json!({"key": key, "value": value}));
            }
        }
        Value::Object(members) => {
            // SDKs expect the result to be the first element of a Query reply.
            let (last, first): (Vec<_>, Vec<_>) = members.iter().partition(|(key, _)| *key == "ResponseMetadata");
            for (key, value) in first.into_iter().chain(last).filter(|(_, value)| !value.is_null()) {
                match dialect {
                    Dialect::Ec2 => element(xml, dialect, &ec2_name(member, key), key, value),
                    _ => element(xml, dialect, key, key, value),
                }
            }
        }
        Value::Array(items) => {
            let item_name = match dialect {
                Dialect::Query => "member",
                Dialect::Ec2 => "item",
                Dialect::Rest => member.trim_end_matches('s'),
            };
            items.iter().for_each(|item| element(xml, dialect, item_name, member, item));
        }
        Value::String(text) if text.contains(['&', '<', '>', '\r']) => {
            xml.push_str(&text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\r', "&#13;"));
        }
        Value::String(text) => xml.push_str(text),
        other => xml.push_str(&other.to_string()),
    }
    xml.extend(["</", name, ">"]);
}

fn ec2_name(parent: &str, member: &str) -> String {
    let irregular = match (parent, member) {
        ("", "SecurityGroups") => "securityGroupInfo",
        (_, "SecurityGroups" | "Groups") => "groupSet",
        ("SecurityGroups", "Description") => "groupDescription",
        ("Instances", "State") => "instanceState",
        ("AvailabilityZones", "State") => "zoneState",
        (_, "AvailabilityZones") => "availabilityZoneInfo",
        (_, "UserIdGroupPairs") => "groups",
        (_, "Ipv4Prefixes") => "ipv4PrefixSet",
        (_, "Ipv6Prefixes") => "ipv6PrefixSet",
        _ => "",
    };
    if !irregular.is_empty() {
        return irregular.into();
    }
    let (first, rest) = member.split_at_checked(1).unwrap_or_default();
    let name = first.to_lowercase() + rest;
    match member {
        "Addresses" | "Instances" | "Ipv6Addresses" | "PrivateIpAddresses" => name + "Set",
        "Associations" | "NetworkInterfaces" | "Reservations" | "Routes" | "RouteTables" | "Subnets" | "Tags"
        | "Vpcs" => {
            format!("{}Set", name.trim_end_matches('s'))
        }
        _ => name,
    }
}
