//! Attributes that AWS takes only together with another setting.

use lbc_aws_types::Action;

use super::{Attempt, Participant};
use crate::assemble::contribution::Response;
use crate::aws_values::{is_sticky, logs_without_a_bucket};
use crate::diagnostic::{Code, Kind};
use crate::model::{Balancer, TargetGroupRef};

/// The bucket may be another member's, so this takes the attributes that all have agreed on.
pub(super) fn check_logs(attempt: &Attempt, balancer: &Balancer) {
    for (switch, bucket) in logs_without_a_bucket(&balancer.attributes) {
        let states =
            |member: &&Participant| member.balancer.attributes.stated().is_some_and(|own| own.contains_key(switch));
        for member in attempt.active_voters().filter(states) {
            let message = format!("{} is true, and no manifest names a bucket for those logs", switch.escape_debug());
            let fix = format!("add the attribute {}", bucket.escape_debug());
            attempt.remark(member, Code::DoubtfulValue, &member.balancer.attributes.at.field, message, fix);
        }
    }
}

/// An ALB refuses sticky targets behind a rule that spreads one client's requests over several target groups.
pub(super) fn check_stickiness(attempt: &Attempt, member: &Participant) {
    let has_sticky_targets = |group: &TargetGroupRef| match group {
        TargetGroupRef::Own(resource) => {
            member.target_groups.get(resource).is_some_and(|own| is_sticky(&own.attributes))
        }
        TargetGroupRef::Arn(_) => false,
    };
    let is_refused = |response: &Response| match &response.actions.answer {
        Action::Forward(forward)
            if forward.groups.len() > 1 && !forward.stickiness.as_ref().is_some_and(|one| one.enabled) =>
        {
            forward.groups.iter().any(|share| has_sticky_targets(&share.group))
        }
        _ => false,
    };
    let rules = member.rules.iter().map(|rule| (&rule.field, &rule.response));
    let defaults = member.defaults.iter().filter_map(|default| Some((&default.field, default.response.as_ref()?)));
    for (field, _) in rules.chain(defaults).filter(|(_, response)| is_refused(response)) {
        let message = "this forwards to several target groups without group stickiness, so AWS refuses their attribute stickiness.enabled";
        let place = if member.object.kind == Kind::Ingress { "the action's" } else { "a ListenerRuleConfiguration's" };
        let fix = format!("enable targetGroupStickinessConfig in {place} forwardConfig, or remove the attribute");
        attempt.remark(member, Code::DoubtfulValue, field, message, fix);
    }
}
