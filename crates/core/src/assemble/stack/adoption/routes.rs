//! A new route may not take requests from one that the load balancer came with, and let more of them through.

use lbc_aws_types::{Action, Actions, Condition, MutualTls};

use super::is_unsettled;
use crate::assemble::stack::Attempt;
use crate::diagnostic::{Code, Field, ObjectRef};
use crate::facts::AdoptedRoute;
use crate::model::adoption::{further_conditions, share_a_place};
use crate::model::matching::{covers, overlaps};
use crate::model::{AdoptedSetting, Listener, TargetGroupRef};

/// Holds the members whose routes on this listener would.
pub(in crate::assemble::stack) fn check_routes(attempt: &Attempt, listener: &Listener) {
    let Some(adoption) = &attempt.facts.live.adoption else { return };
    let port = listener.spec.port;
    let routes_on =
        |port: u16| -> Vec<&AdoptedRoute> { adoption.routes.iter().filter(|old| old.port == port).collect() };
    // A new port is a way around the restrictions of all that it came with.
    let is_new = !adoption.record.ports.contains(&port) && routes_on(port).is_empty();
    let compared: Vec<u16> = if is_new { adoption.record.ports.iter().copied().collect() } else { vec![port] };
    let check = |owner: &ObjectRef, conditions: &[Condition], actions: &Actions<TargetGroupRef>| {
        let lost_on = |old_port: u16| {
            let is_plain = old_port == port && !listener.spec.protocol.is_secure();
            let bypasses = is_new && listener.spec.protocol.is_http() && keeps_mutual_tls(attempt, old_port);
            let restriction = lost_restriction(&routes_on(old_port), conditions, actions, is_plain);
            restriction.or(bypasses.then_some("asks for a client certificate")).map(|lost| (old_port, lost))
        };
        let mut lost = compared.iter().filter(|_| !actions.weighted().is_empty()).filter_map(|old| lost_on(*old));
        let Some((old_port, restriction)) = lost.next() else { return };
        let message = format!(
            "on port {old_port} the adopted load balancer {restriction} for requests that this {} would serve on port {port} without that",
            owner.kind
        );
        let fix = match is_new {
            true => {
                format!("use port {old_port} alone and state the same here; once that is applied, you can add ports")
            }
            false => "state the same here, or take it from the listener in AWS first".into(),
        };
        for member in attempt.members.iter().filter(|member| member.object == *owner) {
            member.report(Code::NotAdoptable, &Field::Object, &message, &fix);
        }
    };
    listener.rules.iter().for_each(|rule| check(&rule.owner, &rule.spec.conditions, &rule.spec.actions));
    listener.default_owner.iter().for_each(|owner| check(owner, &[], &listener.spec.default_actions));
}

fn keeps_mutual_tls(attempt: &Attempt, port: u16) -> bool {
    let mut listeners = attempt.live().into_iter().flat_map(|live| &live.listeners).map(|one| &one.spec);
    listeners.any(|spec| spec.port == port && matches!(spec.mutual_tls, Some(MutualTls::Verify { .. })))
        && is_unsettled(attempt, AdoptedSetting::MutualTls(port))
}

/// Of a route that forwards. `live` is in order of precedence, and `is_plain` says that the route is on their port,
/// without TLS.
fn lost_restriction(
    live: &[&AdoptedRoute],
    conditions: &[Condition],
    actions: &Actions<TargetGroupRef>,
    is_plain: bool,
) -> Option<&'static str> {
    let further = further_conditions(conditions);
    let mut has_a_gate = false;
    let mut names_a_gated_place = false;
    for old in live.iter().filter(|old| overlaps(&old.spec.conditions, conditions)) {
        let theirs = &old.spec.conditions;
        let answer = &old.spec.actions;
        let forwards = !answer.weighted().is_empty();
        let takes_all = covers(theirs, conditions);
        let is_gated = !further_conditions(theirs).is_subset(&further);
        // Any other stays above the new route, and keeps its requests.
        let gives_way = takes_all || (share_a_place(theirs, conditions) && !is_gated);
        if old.is_foreign && gives_way && answer.auth.is_some() && actions.auth.is_none() {
            return Some("asks for a login");
        }
        let upgrades = matches!(&answer.answer, Action::Redirect(redirect) if redirect.protocol == "HTTPS");
        if old.is_foreign && gives_way && upgrades && is_plain {
            return Some("redirects to HTTPS");
        }
        if takes_all {
            // Other requests for a gated place have so far got a refusal, or the backend of a wider rule.
            let opens_it = (has_a_gate && !forwards) || (names_a_gated_place && !share_a_place(theirs, conditions));
            return opens_it.then_some("asks for a source address, header, method or query");
        }
        let is_of_the_place = |one: &&Condition| matches!(one, Condition::Host(_) | Condition::Path(_));
        let place: Vec<Condition> = theirs.iter().filter(is_of_the_place).cloned().collect();
        let is_a_gate = old.is_foreign && is_gated && forwards;
        names_a_gated_place |= is_a_gate && share_a_place(theirs, conditions);
        has_a_gate |= names_a_gated_place || (is_a_gate && covers(&place, conditions));
    }
    None
}
