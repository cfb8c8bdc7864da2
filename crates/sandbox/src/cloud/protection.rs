//! What protects a load balancer: WAFv2, WAF Classic and Shield Advanced.

use serde_json::{Value, json};

use super::account::Account;
use super::error::{Result, refusal, require};
use super::params::Members;
use super::service::Handler::{self, Read, Write};
use super::service::Request;
use super::state::View;
use super::{CLASSIC_WEB_ACL, WEB_ACL};

fn web_acl() -> Value {
    json!({"Name": "sandbox", "Id": WEB_ACL.rsplit('/').next(), "ARN": WEB_ACL})
}

pub fn waf_handler(operation: &str) -> Option<Handler> {
    Some(match operation {
        "ListWebACLs" => Read(|_, request| {
            // AWS gives a marker even where no page follows.
            let first_page = request.need("Scope")? == "REGIONAL" && !request.has("NextMarker");
            Ok(json!({"WebACLs": Vec::from_iter(first_page.then(web_acl)), "NextMarker": "sandbox"}))
        }),
        "GetWebACLForResource" => {
            Read(|view, request| associated(view, request, WEB_ACL, json!({"WebACL": web_acl()})))
        }
        "AssociateWebACL" => Write(|account, request| associate(account, request, "WebACLArn", WEB_ACL)),
        "DisassociateWebACL" => Write(|account, request| disassociate(account, request, WEB_ACL)),
        _ => return None,
    })
}

pub fn classic_waf_handler(operation: &str) -> Option<Handler> {
    Some(match operation {
        "GetWebACLForResource" => Read(|view, request| {
            let summary = json!({"WebACLSummary": {"WebACLId": CLASSIC_WEB_ACL, "Name": "classic"}});
            associated(view, request, CLASSIC_WEB_ACL, summary)
        }),
        "AssociateWebACL" => Write(|account, request| associate(account, request, "WebACLId", CLASSIC_WEB_ACL)),
        "DisassociateWebACL" => Write(|account, request| disassociate(account, request, CLASSIC_WEB_ACL)),
        _ => return None,
    })
}

fn application_load_balancer<'a>(account: &Account, request: &'a Request) -> Result<&'a str> {
    let arn = request.need("ResourceArn")?;
    require!(arn.contains(":loadbalancer/app/"), "WAFInvalidParameterException", "The ARN isn't valid: {arn}");
    require!(account.load_balancers.contains_key(arn), "WAFNonexistentItemException", "{arn} doesn't exist");
    Ok(arn)
}

fn associated(view: &View, request: &Request, acl: &str, description: Value) -> Result {
    let arn = application_load_balancer(view.account, request)?;
    Ok(if view.account.web_acls.get(arn).is_some_and(|current| current == acl) { description } else { json!({}) })
}

fn associate(account: &mut Account, request: &Request, member: &str, acl: &str) -> Result {
    let arn = application_load_balancer(account, request)?;
    require!(request.need(member)? == acl, "WAFNonexistentItemException", "The web ACL doesn't exist");
    let provisioning = account.load_balancer(arn)?.created.elapsed() < request.conditions.provisioning;
    require!(
        !provisioning,
        "WAFUnavailableEntityException",
        "AWS WAF couldn't retrieve the resource. Retry your request."
    );
    account.web_acls.insert(arn.into(), acl.into());
    Ok(json!({}))
}

fn disassociate(account: &mut Account, request: &Request, acl: &str) -> Result {
    let arn = application_load_balancer(account, request)?;
    account.web_acls.retain(|resource, current| resource != arn || current != acl);
    Ok(json!({}))
}

pub fn shield_handler(operation: &str) -> Option<Handler> {
    Some(match operation {
        "GetSubscriptionState" => Read(|view, _| {
            Ok(json!({"SubscriptionState": if view.conditions.without_shield { "INACTIVE" } else { "ACTIVE" }}))
        }),
        "DescribeProtection" => Read(|view, request| Ok(json!({"Protection": protection(view.account, request)?}))),
        "CreateProtection" => Write(create_protection),
        "DeleteProtection" => Write(|account, request| {
            let resource = protection(account, request)?.text("ResourceArn").to_owned();
            account.protections.remove(&resource);
            Ok(json!({}))
        }),
        _ => return None,
    })
}

fn protection<'a>(account: &'a Account, request: &Request) -> Result<&'a Value> {
    let wanted =
        |found: &&Value| found["Id"] == request["ProtectionId"] || found["ResourceArn"] == request["ResourceArn"];
    let found = account.protections.values().find(wanted);
    found.ok_or_else(|| refusal!("ResourceNotFoundException", "The referenced protection does not exist."))
}

fn create_protection(account: &mut Account, request: &Request) -> Result {
    let (name, arn) = (request.need("Name")?, request.need("ResourceArn")?);
    require!(!request.conditions.without_shield, "ResourceNotFoundException", "The subscription does not exist.");
    require!(arn.contains(":loadbalancer/app/"), "InvalidResourceException", "{arn} cannot be protected");
    require!(account.load_balancers.contains_key(arn), "ResourceNotFoundException", "{arn} does not exist");
    require!(!account.protections.contains_key(arn), "ResourceAlreadyExistsException", "{arn} is already protected");
    let id = account.new_uuid();
    account.protections.insert(arn.into(), json!({"Id": id, "Name": name, "ResourceArn": arn}));
    Ok(json!({"ProtectionId": id}))
}
