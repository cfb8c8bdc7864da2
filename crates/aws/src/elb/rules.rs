use futures::{FutureExt, TryFutureExt};

use super::{PAGE_SIZE, actions, conditions, first, sdk, spelled, tags, word};
use crate::client::call::{CallExt, non_empty, ready};
use crate::{Aws, Call, Condition, Operation, Rewrite, Rule, RuleSpec, Tags, Transform, TransformKind};

/// Sends a spec with CreateRule or ModifyRule, whose builders share no trait.
macro_rules! send_rule {
    ($aws:expr, $operation:ident, $request:expr, $spec:expr) => {{
        let operation = Operation::$operation;
        let request = match (conditions::write(operation, &$spec.conditions), actions::write(operation, &$spec.actions))
        {
            (Ok(conditions), Ok(actions)) => $request.set_conditions(Some(conditions)).set_actions(Some(actions)),
            (Err(error), _) | (_, Err(error)) => return ready(Err(error)),
        };
        let secret = $spec.actions.client_secret().cloned();
        send!($aws, $operation, request.set_transforms(non_empty($spec.transforms.iter().map(write_transform))))
            .require(operation, |reply| read(first(reply.rules)?))
            .map_err(move |error| error.without(secret.as_ref()))
            .boxed()
    }};
}

impl Aws {
    /// In order of priority, without the default rule.
    pub fn rules(&self, listener_arn: &str) -> Call<'_, Vec<Rule>> {
        let request = self.elb().describe_rules().listener_arn(listener_arn).page_size(PAGE_SIZE);
        pages!(self, DescribeRules, request, next_marker => set_marker, rules, read).read(|mut rules: Vec<Rule>| {
            rules.sort_by_key(|rule| rule.priority);
            rules
        })
    }

    pub fn create_rule(&self, listener_arn: &str, priority: u32, spec: &RuleSpec, tags: &Tags) -> Call<'_, Rule> {
        let request = self.elb().create_rule().listener_arn(listener_arn).priority(write_priority(priority));
        send_rule!(self, CreateRule, request.set_tags(tags::write(tags)), spec)
    }

    /// A spec without transforms leaves the live ones alone, unless `reset_transforms` is set.
    pub fn modify_rule(&self, arn: &str, spec: &RuleSpec, reset_transforms: bool) -> Call<'_, Rule> {
        let reset = (reset_transforms && spec.transforms.is_empty()).then_some(true);
        send_rule!(self, ModifyRule, self.elb().modify_rule().rule_arn(arn).set_reset_transforms(reset), spec)
    }

    /// Moves rules, given by ARN, all at once.
    pub fn set_rule_priorities(&self, priorities: &[(String, u32)]) -> Call<'_, ()> {
        let pair = |(arn, priority): &(String, u32)| {
            sdk::RulePriorityPair::builder().rule_arn(arn).priority(write_priority(*priority)).build()
        };
        let Some(pairs) = non_empty(priorities.iter().map(pair)) else { return ready(Ok(())) };
        send!(self, SetRulePriorities, self.elb().set_rule_priorities().set_rule_priorities(Some(pairs))).done()
    }

    pub fn delete_rule(&self, arn: &str) -> Call<'_, ()> {
        send!(self, DeleteRule, self.elb().delete_rule().rule_arn(arn)).done_or_gone()
    }
}

fn write_priority(priority: u32) -> i32 {
    priority.try_into().unwrap_or(i32::MAX)
}

fn write_transform(transform: &Transform) -> sdk::RuleTransform {
    let rewrite =
        |rewrite: &Rewrite| sdk::RewriteConfig::builder().regex(&rewrite.regex).replace(&rewrite.replace).build();
    let rewrites = non_empty(transform.rewrites.iter().map(rewrite));
    let written = sdk::RuleTransform::builder().r#type(spelled(transform.kind));
    match transform.kind {
        TransformKind::Host => {
            written.host_header_rewrite_config(sdk::HostHeaderRewriteConfig::builder().set_rewrites(rewrites).build())
        }
        TransformKind::Url => {
            written.url_rewrite_config(sdk::UrlRewriteConfig::builder().set_rewrites(rewrites).build())
        }
    }
    .build()
}

fn read_transform(transform: sdk::RuleTransform) -> Option<Transform> {
    let kind = word(transform.r#type)?;
    let rewrites = match kind {
        TransformKind::Host => transform.host_header_rewrite_config?.rewrites,
        TransformKind::Url => transform.url_rewrite_config?.rewrites,
    };
    let rewrite = |rewrite: sdk::RewriteConfig| Rewrite {
        regex: rewrite.regex.unwrap_or_default(),
        replace: rewrite.replace.unwrap_or_default(),
    };
    Some(Transform { kind, rewrites: rewrites.into_iter().flatten().map(rewrite).collect() })
}

/// `None` for the default rule, whose priority is the word "default".
fn read(rule: sdk::Rule) -> Option<Rule> {
    let mut spec = RuleSpec {
        conditions: conditions::read(rule.conditions.unwrap_or_default()),
        transforms: Vec::new(),
        actions: actions::read(rule.actions.unwrap_or_default()),
    };
    for transform in rule.transforms.into_iter().flatten() {
        let kind = transform.r#type.as_ref().map_or("", |kind| kind.as_str()).to_owned();
        match read_transform(transform) {
            Some(known) => spec.transforms.push(known),
            None => spec.conditions.push(Condition::Unknown(kind)),
        }
    }
    Some(Rule { arn: rule.rule_arn?, priority: rule.priority?.parse().ok()?, spec })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_with_an_unknown_transform_is_never_written_back_without_it() {
        let transform = sdk::RuleTransform::builder().r#type("strip-cookies".into()).build();
        let rule = read(sdk::Rule::builder().rule_arn("arn").priority("1").transforms(transform).build()).unwrap();
        assert_eq!(rule.spec.conditions, [Condition::Unknown("strip-cookies".into())]);
        assert!(conditions::write(Operation::ModifyRule, &rule.spec.conditions).is_err());
    }
}
