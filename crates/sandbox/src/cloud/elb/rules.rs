//! Listener rules.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Listener, PAGING, actions, batch, conditions, shuffled, tagging};
use crate::cloud::account::Account;
use crate::cloud::error::{Result, refusal, require, validate};
use crate::cloud::params::{Members, all_distinct};
use crate::cloud::service::Request;
use crate::cloud::state::View;

/// The default rule has no priority.
fn description(listener: &Listener, priority: Option<i64>, request: &Request) -> Value {
    let mut rule = match priority.and_then(|priority| listener.rules.get(&priority)) {
        Some(rule) => rule.clone(),
        None => {
            json!({"RuleArn": listener.default_rule_arn(), "Conditions": [], "Actions": listener.description["DefaultActions"]})
        }
    };
    rule["Priority"] = priority.map_or("default".into(), |priority| priority.to_string()).into();
    rule["IsDefault"] = priority.is_none().into();
    actions::hide_secrets(&mut rule["Actions"]);
    shuffled(rule, request)
}

/// Takes a priority on the listener for a rule.
fn insert(listener: &mut Listener, wanted: &Value, rule: Value) -> Result<i64> {
    let priority = wanted.int("Priority").unwrap_or(0);
    validate!((1..=50_000).contains(&priority), "The priority must be between 1 and 50000");
    require!(
        listener.rules.insert(priority, rule).is_none(),
        "PriorityInUse",
        "Priority '{priority}' is currently in use"
    );
    Ok(priority)
}

/// The listener of a rule that may be changed, and the rule's priority.
fn changeable<'a>(account: &'a Account, arn: &str) -> Result<(&'a Listener, i64)> {
    let (listener, priority) = account.rule(arn)?;
    Ok((
        listener,
        priority
            .ok_or_else(|| refusal!("OperationNotPermitted", "Default rule '{arn}' cannot be changed or deleted"))?,
    ))
}

pub fn create(account: &mut Account, request: &Request) -> Result {
    let (id, tags) = (account.new_id(), tagging::at_creation(request)?);
    let (balancer, listener) = account.listener(request.need("ListenerArn")?)?;
    require!(
        balancer.is_application() || (balancer.is_dualstack() && conditions::go_by_family(request.list("Conditions"))),
        "InvalidConfigurationRequest",
        "A Network Load Balancer takes rules only if it is dualstack, and only by address type"
    );
    validate!(
        !request.list("Conditions").is_empty() && !request.list("Actions").is_empty(),
        "A rule needs a condition and an action"
    );
    let (arn, mut listener) = (listener.rule_arn(&id), listener.clone());
    let priority = insert(&mut listener, request, json!({"RuleArn": arn}))?;
    let result = configure(account, listener, priority, request)?;
    account.tags.insert(arn, tags);
    Ok(result)
}

pub fn modify(account: &mut Account, request: &Request) -> Result {
    let (listener, priority) = changeable(account, request.need("RuleArn")?)?;
    configure(account, listener.clone(), priority, request)
}

/// Replaces those lists of a rule that the request has, and stores its listener.
fn configure(account: &mut Account, mut listener: Listener, priority: i64, request: &Request) -> Result {
    let mut rule = listener.rules.remove(&priority).unwrap_or_default();
    if !request.list("Conditions").is_empty() {
        rule["Conditions"] = conditions::read(request.list("Conditions"))?;
    }
    if !request.list("Actions").is_empty() {
        rule["Actions"] = actions::read(request.list("Actions"), rule.list("Actions"))?;
    }
    if !request.list("Transforms").is_empty() {
        validate!(!request.flag("ResetTransforms"), "Transforms cannot be specified and reset at once");
        rule["Transforms"] = conditions::read_transforms(request.list("Transforms"))?;
    } else if request.flag("ResetTransforms") {
        rule.unset("Transforms");
    }
    let balancer = account.load_balancer(listener.description.text("LoadBalancerArn"))?;
    rule.list("Actions").iter().try_for_each(|action| actions::check_fits(account, balancer, &listener, action))?;
    listener.rules.insert(priority, rule);
    let result = json!({"Rules": [description(&listener, Some(priority), request)]});
    account.put_listener(listener, &request.conditions.quotas)?;
    Ok(result)
}

pub fn describe(view: &View, request: &Request) -> Result {
    let arns = batch(request, "RuleArns")?;
    validate!(arns.is_empty() == request.has("ListenerArn"), "Either rule ARNs or a listener ARN must be specified");
    let found: Vec<(&Listener, Option<i64>)> = match request.given("ListenerArn") {
        Some(arn) => {
            let (_, listener) = view.account.listener(arn)?;
            listener.rules.keys().copied().map(Some).chain([None]).map(|priority| (listener, priority)).collect()
        }
        None => arns.iter().map(|arn| view.account.rule(arn)).collect::<Result<_>>()?,
    };
    request.page(&PAGING, "Rules", found, |(listener, priority)| description(listener, priority, request))
}

pub fn delete(account: &mut Account, request: &Request) -> Result {
    let (listener, priority) = changeable(account, request.need("RuleArn")?)?;
    let mut listener = listener.clone();
    listener.rules.remove(&priority);
    account.put_listener(listener, &request.conditions.quotas)?;
    Ok(json!({}))
}

/// Only the resulting order must be free of conflicts, so all rules leave their places first.
pub fn set_priorities(account: &mut Account, request: &Request) -> Result {
    let pairs = request.list("RulePriorities");
    validate!(
        !pairs.is_empty() && all_distinct(request.each("RulePriorities", "RuleArn")),
        "Each rule must be specified once"
    );
    type Moves<'a> = Vec<(&'a Value, Value)>;
    let mut listeners: BTreeMap<String, (Listener, Moves)> = BTreeMap::new();
    for pair in pairs {
        let (listener, priority) = changeable(account, pair.need("RuleArn")?)?;
        let (listener, moving) =
            listeners.entry(listener.arn().into()).or_insert_with(|| (listener.clone(), Vec::new()));
        moving.extend(listener.rules.remove(&priority).map(|rule| (pair, rule)));
    }
    let mut moved = Vec::new();
    for (listener, moving) in listeners.values_mut() {
        for (pair, rule) in moving.drain(..) {
            let priority = insert(listener, pair, rule)?;
            moved.push(description(listener, Some(priority), request));
        }
    }
    listeners.into_values().try_for_each(|(listener, _)| account.put_listener(listener, &request.conditions.quotas))?;
    Ok(json!({"Rules": moved}))
}
