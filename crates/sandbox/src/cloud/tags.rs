//! Tags of every service, and the Resource Groups Tagging API.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::account::{Account, arn};
use super::error::{Result, require, validate};
use super::params::Members;
use super::service::{Handler, Paging, Request};
use super::state::View;

pub type Tags = BTreeMap<String, String>;

const MOST_TAGS: usize = 50;

/// Reads a list of tags under the rules of ELBv2, ACM and Global Accelerator.
pub fn parse(list: &[Value]) -> Result<Tags> {
    let allowed = |text: &str| text.chars().all(|c| c.is_alphanumeric() || " _.:/=+-@".contains(c));
    let mut tags = Tags::new();
    for tag in list {
        let (key, value) = (tag.text("Key"), tag.text("Value"));
        validate!((1..=128).contains(&key.chars().count()) && allowed(key), "Tag key '{key}' is not valid");
        validate!(value.chars().count() <= 256 && allowed(value), "The value of tag '{key}' is not valid");
        validate!(!key.starts_with("aws:"), "Tag keys starting with 'aws:' are reserved for internal use");
        require!(tags.insert(key.into(), value.into()).is_none(), "DuplicateTagKeys", "Tag key '{key}' is repeated");
    }
    require!(tags.len() <= MOST_TAGS, "TooManyTags", "A resource can have at most {MOST_TAGS} tags");
    Ok(tags)
}

impl Account {
    pub fn tag(&self, id: &str, key: &str) -> Option<&str> {
        self.tags.get(id)?.get(key).map(String::as_str)
    }

    pub fn tag_list(&self, id: &str) -> Value {
        self.tags.get(id).into_iter().flatten().map(|(key, value)| json!({"Key": key, "Value": value})).collect()
    }

    /// `too_many` is the service's code for exceeding the limit.
    pub fn add_tags(&mut self, id: &str, added: Tags, too_many: &str) -> Result<()> {
        let mut tags = self.tags.get(id).cloned().unwrap_or_default();
        tags.extend(added);
        require!(tags.len() <= MOST_TAGS, too_many, "A resource can have at most {MOST_TAGS} tags");
        self.tags.insert(id.into(), tags);
        Ok(())
    }

    pub fn remove_tags(&mut self, id: &str, keys: &[&str]) {
        if let Some(tags) = self.tags.get_mut(id) {
            tags.retain(|key, _| !keys.contains(&key.as_str()));
        }
    }
}

pub fn handler(operation: &str) -> Option<Handler> {
    (operation == "GetResources").then_some(Handler::Read(get_resources))
}

fn get_resources(view: &View, request: &Request) -> Result {
    const PAGING: Paging =
        Paging { size: "ResourcesPerPage", token: "PaginationToken", next: "PaginationToken", default: 50, most: 100 };
    let (filters, types) = (request.list("TagFilters"), request.texts("ResourceTypeFilters"));
    let within_limits = filters.len() <= 50 && filters.iter().all(|filter| filter.list("Values").len() <= 20);
    require!(within_limits, "InvalidParameterException", "At most 50 tag filters of 20 values each are allowed");
    let passes = |tags: &Tags, filter: &Value| {
        let values = filter.texts("Values");
        tags.get(filter.text("Key")).is_some_and(|value| values.is_empty() || values.contains(&value.as_str()))
    };
    let found =
        view.account.tags.iter().filter(|(_, tags)| !tags.is_empty() && filters.iter().all(|f| passes(tags, f)));
    let found = found.filter_map(|(id, _)| Some((id, arn_of(id)?)));
    let found = found.filter(|(_, arn)| types.is_empty() || types.iter().any(|wanted| is_of_type(arn, wanted)));
    let mut page = request.page(
        &PAGING,
        "ResourceTagMappingList",
        found,
        |(id, arn)| json!({"ResourceARN": arn, "Tags": view.account.tag_list(id)}),
    )?;
    page.default_to(PAGING.next, "");
    Ok(page)
}

fn arn_of(id: &str) -> Option<String> {
    let kind = match id.split_once('-') {
        _ if id.starts_with("arn:") => return Some(id.to_owned()),
        Some(("sg", _)) => "security-group",
        Some(("i", _)) => "instance",
        Some((kind @ ("subnet" | "vpc"), _)) => kind,
        _ => return None,
    };
    Some(arn("ec2", &format!("{kind}/{id}")))
}

/// `wanted` is `service` or `service:type`.
fn is_of_type(arn: &str, wanted: &str) -> bool {
    let [_, _, service, _, _, resource] = arn.splitn(6, ':').collect::<Vec<_>>()[..] else { return false };
    match wanted.split_once(':') {
        Some((wanted, kind)) => {
            wanted == service && resource.strip_prefix(kind).is_some_and(|rest| rest.starts_with('/'))
        }
        None => wanted == service,
    }
}
