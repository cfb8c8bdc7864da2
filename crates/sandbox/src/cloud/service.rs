//! The services, and what their handlers are given.

use std::ops::Deref;

use serde_json::{Value, json};

use super::account::Account;
use super::conditions::Conditions;
use super::error::{Result, refusal, validate};
use super::iam::Principal;
use super::params::Members;
use super::state::View;
use super::{accelerator, acm, ec2, elb, protection, route53, sts, tags};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Elb,
    Ec2,
    Sts,
    Acm,
    Waf,
    WafRegional,
    Shield,
    Tagging,
    Route53,
    Accelerator,
}

/// A write changes nothing unless it succeeds.
pub enum Handler {
    Read(fn(&View, &Request) -> Result),
    Write(fn(&mut Account, &Request) -> Result),
}

impl Service {
    /// By its name in the `aws` CLI or in a request's signature.
    pub fn named(name: &str) -> Option<Self> {
        use Service::*;
        let all = [Elb, Ec2, Sts, Acm, Waf, WafRegional, Shield, Tagging, Route53, Accelerator];
        all.into_iter().find(|service| service.name() == name || service.iam_prefix() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Elb => "elbv2",
            Self::Ec2 => "ec2",
            Self::Sts => "sts",
            Self::Acm => "acm",
            Self::Waf => "wafv2",
            Self::WafRegional => "waf-regional",
            Self::Shield => "shield",
            Self::Tagging => "tagging",
            Self::Route53 => "route53",
            Self::Accelerator => "globalaccelerator",
        }
    }

    pub fn iam_prefix(self) -> &'static str {
        match self {
            Self::Elb => "elasticloadbalancing",
            Self::Tagging => "tag",
            other => other.name(),
        }
    }

    pub fn handler(self, operation: &str) -> Option<Handler> {
        match self {
            Self::Elb => elb::handler(operation),
            Self::Ec2 => ec2::handler(operation),
            Self::Sts => sts::handler(operation),
            Self::Acm => acm::handler(operation),
            Self::Waf => protection::waf_handler(operation),
            Self::WafRegional => protection::classic_waf_handler(operation),
            Self::Shield => protection::shield_handler(operation),
            Self::Tagging => tags::handler(operation),
            Self::Route53 => route53::handler(operation),
            Self::Accelerator => accelerator::handler(operation),
        }
    }
}

pub struct Request<'a> {
    pub params: &'a Value,
    pub conditions: &'a Conditions,
    pub caller: Option<Principal>,
}

impl Deref for Request<'_> {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.params
    }
}

/// How an operation names its paging members, and how large its pages are.
pub struct Paging {
    pub size: &'static str,
    pub token: &'static str,
    pub next: &'static str,
    pub default: usize,
    pub most: usize,
}

impl Request<'_> {
    /// The page of `items` that was asked for, as the member `key` of a result.
    pub fn page<T>(
        &self,
        paging: &Paging,
        key: &str,
        items: impl IntoIterator<Item = T>,
        describe: impl Fn(T) -> Value,
    ) -> Result {
        let asked = self.int(paging.size).map(|size| usize::try_from(size).unwrap_or(0));
        validate!(asked.is_none_or(|size| (1..=paging.most).contains(&size)), "'{}' is out of range", paging.size);
        let (default, cap) = match self.caller {
            Some(_) => (paging.default, self.conditions.page_size.unwrap_or(usize::MAX).max(1)),
            None => (usize::MAX, usize::MAX),
        };
        let start = match self.given(paging.token) {
            Some(token) => token.strip_prefix("from-").and_then(|start| start.parse().ok()),
            None => Some(0),
        };
        let start: usize = start.ok_or_else(|| refusal!("ValidationError", "'{}' is not valid", paging.token))?;
        let mut rest = items.into_iter().skip(start);
        let page: Vec<Value> = rest.by_ref().take(asked.unwrap_or(default).min(cap)).map(describe).collect();
        let mut result = json!({});
        if rest.next().is_some() {
            result[paging.next] = format!("from-{}", start + page.len()).into();
        }
        result[key] = page.into();
        Ok(result)
    }
}
