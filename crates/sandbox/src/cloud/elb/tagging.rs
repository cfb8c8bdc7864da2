//! ELBv2's tag calls.

use serde_json::json;

use super::batch;
use crate::cloud::account::Account;
use crate::cloud::error::{Result, validate};
use crate::cloud::params::Members;
use crate::cloud::service::Request;
use crate::cloud::state::View;
use crate::cloud::tags::{self, Tags};

pub fn at_creation(request: &Request) -> Result<Tags> {
    validate!(!request.has("Tags") || !request.list("Tags").is_empty(), "'Tags' must have at least one member");
    tags::parse(request.list("Tags"))
}

fn resource_type(arn: &str) -> Option<&str> {
    arn.splitn(6, ':').last()?.split('/').next()
}

fn check_exists(account: &Account, arn: &str) -> Result<()> {
    match resource_type(arn) {
        Some("targetgroup") => account.target_group(arn).map(drop),
        Some("listener") => account.listener(arn).map(drop),
        Some("listener-rule") => account.rule(arn).map(drop),
        _ => account.load_balancer(arn).map(drop),
    }
}

fn only_resource<'a>(account: &Account, request: &'a Request) -> Result<&'a str> {
    let arns = request.texts("ResourceArns");
    validate!(arns.len() == 1, "Only one resource can be tagged at a time");
    check_exists(account, arns[0])?;
    Ok(arns[0])
}

pub fn describe(view: &View, request: &Request) -> Result {
    let arns = batch(request, "ResourceArns")?;
    validate!(!arns.is_empty(), "An ARN must be specified");
    // No source says that AWS takes a mix.
    let is_of_one_type = arns.iter().all(|arn| resource_type(arn) == resource_type(arns[0]));
    validate!(is_of_one_type, "The resources must be of one type");
    let describe = |arn: &&str| {
        check_exists(view.account, arn).map(|()| json!({"ResourceArn": arn, "Tags": view.account.tag_list(arn)}))
    };
    Ok(json!({"TagDescriptions": arns.iter().map(describe).collect::<Result>()?}))
}

pub fn add(account: &mut Account, request: &Request) -> Result {
    let arn = only_resource(account, request)?;
    validate!(request.has("Tags"), "'Tags' must be specified");
    account.add_tags(arn, at_creation(request)?, "TooManyTags")?;
    Ok(json!({}))
}

pub fn remove(account: &mut Account, request: &Request) -> Result {
    let (arn, keys) = (only_resource(account, request)?, request.texts("TagKeys"));
    validate!(
        !keys.is_empty() && !keys.iter().any(|key| key.starts_with("aws:")),
        "'TagKeys' must name tags of your own"
    );
    account.remove_tags(arn, &keys);
    Ok(json!({}))
}
