//! A new route may not take requests from one that the load balancer came with, and let more of them through.

use lbc_aws_types::{Action, Actions, Condition, Protocol};

use crate::assemble::stack::Attempt;
use crate::diagnostic::{Code, Field, ObjectRef};
use crate::facts::AdoptedRoute;
use crate::model::adoption::{further_conditions, share_a_place};
use crate::model::matching::{covers, overlaps};
use crate::model::{Listener, TargetGroupRef};

/// Holds the members whose routes on this listener would.
pub(in crate::assemble::stack) fn check_routes(attempt: &Attempt, listener: &Listener) {
    let Some(adoption) = &attempt.facts.live.adoption else { return };
    let port = listener.spec.port;
    let live: Vec<&AdoptedRoute> = adoption.routes.iter().filter(|route| route.port == port).collect();
    let check = |owner: &ObjectRef, conditions: &[Condition], actions: &Actions<TargetGroupRef>| {
        let Some(restriction) = lost_restriction(&live, conditions, actions, listener.spec.protocol) else { return };
        let message = format!(
            "on port {port} the adopted load balancer {restriction} for requests that this {} would serve without that",
            owner.kind
        );
        let fix = "state the same here, or take it from the listener in AWS first";
        for member in attempt.members.iter().filter(|member| member.object == *owner) {
            member.report(Code::NotAdoptable, &Field::Object, &message, fix);
        }
    };
    listener.rules.iter().for_each(|rule| check(&rule.owner, &rule.spec.conditions, &rule.spec.actions));
    listener.default_owner.iter().for_each(|owner| check(owner, &[], &listener.spec.default_actions));
}

/// `live` is in order of precedence.
fn lost_restriction(
    live: &[&AdoptedRoute],
    conditions: &[Condition],
    actions: &Actions<TargetGroupRef>,
    protocol: Protocol,
) -> Option<&'static str> {
    if actions.weighted().is_empty() {
        return None;
    }
    let is_conditional = !further_conditions(conditions).is_empty();
    let mut has_a_gate = false;
    for old in live.iter().filter(|old| overlaps(&old.spec.conditions, conditions)) {
        let theirs = &old.spec.conditions;
        let answer = &old.spec.actions;
        let forwards = !answer.weighted().is_empty();
        let takes_all = covers(theirs, conditions);
        let is_gated = !further_conditions(theirs).is_empty() && !is_conditional;
        // Any other stays above the new route, and keeps its requests.
        let gives_way = takes_all || (share_a_place(theirs, conditions) && !is_gated);
        if old.is_foreign && gives_way && answer.auth.is_some() && actions.auth.is_none() {
            return Some("asks for a login");
        }
        let upgrades = matches!(&answer.answer, Action::Redirect(redirect) if redirect.protocol == "HTTPS");
        if old.is_foreign && gives_way && upgrades && !protocol.is_secure() {
            return Some("redirects to HTTPS");
        }
        if takes_all {
            return (has_a_gate && !forwards).then_some("asks for a source address, header, method or query");
        }
        let is_of_the_place = |one: &&Condition| matches!(one, Condition::Host(_) | Condition::Path(_));
        let place: Vec<Condition> = theirs.iter().filter(is_of_the_place).cloned().collect();
        has_a_gate |=
            old.is_foreign && is_gated && forwards && (covers(&place, conditions) || share_a_place(theirs, conditions));
    }
    None
}
