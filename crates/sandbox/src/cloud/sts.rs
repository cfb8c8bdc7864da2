//! STS: who is calling, and credentials for a role.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::ACCOUNT;
use super::error::{Result, validate};
use super::iam::Principal;
use super::params::{Members, made_of};
use super::service::{Handler, Request};

pub fn handler(operation: &str) -> Option<Handler> {
    Some(Handler::Read(match operation {
        "GetCallerIdentity" => |_, request| {
            let caller = request.caller.unwrap_or(Principal::Owner);
            Ok(json!({"Account": ACCOUNT, "Arn": caller.arn(), "UserId": caller.access_key()}))
        },
        "AssumeRole" => |_, request| assume(request, Principal::AssumedRole),
        // This is how IRSA gives a controller its own role.
        "AssumeRoleWithWebIdentity" => |_, request| assume(request, Principal::Controller),
        _ => return None,
    }))
}

fn assume(request: &Request, principal: Principal) -> Result {
    let (role, session) = (request.need("RoleArn")?, request.need("RoleSessionName")?);
    validate!(role.starts_with("arn:") && role.contains(":role/"), "{role} is invalid");
    validate!((2..=64).contains(&session.len()) && made_of(session, "_+=,.@-"), "'RoleSessionName' is not valid");
    validate!(request["ExternalId"].as_str().is_none_or(|id| id.len() >= 2), "'ExternalId' is too short");
    let expiration =
        Timestamp::now() + SignedDuration::from_secs(request.int("DurationSeconds").unwrap_or(3600).clamp(900, 43_200));
    Ok(json!({
        "AssumedRoleUser": {"Arn": principal.arn(), "AssumedRoleId": format!("{}:{session}", principal.access_key())},
        "Credentials": {
            "AccessKeyId": principal.access_key(),
            "SecretAccessKey": "sandbox",
            "SessionToken": "sandbox",
            "Expiration": format!("{expiration:.0}"),
        },
    }))
}
