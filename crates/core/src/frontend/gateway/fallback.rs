//! When a route with a reference that does not resolve keeps its live rules, and when it loses them.

use std::collections::BTreeSet;

use lbc_aws_types::Action;

use super::certificates::NOT_PERMITTED;
use super::listeners::{GatewayListener, admits};
use super::revocation::{backend_gateway, may_reach};
use super::route_state::RouteState;
use super::rules::ListenerRule;
use super::{GatewayContext, path};
use crate::assemble::{Fault, grants};
use crate::diagnostic::{Code, Kind, ObjectRef};
use crate::facts::LiveRoute;

/// Holds a route if a rule of it starts to answer 500, and a live one that still works would go for that.
/// `wanted` are the route's rules, with their ports.
pub(super) fn on_an_alb(wanted: &[(u16, &ListenerRule)], state: &mut RouteState, context: &GatewayContext) {
    let live = &context.facts.live.routes;
    let stands_for = |rule: &LiveRoute, (port, candidate): &(u16, &ListenerRule)| {
        rule.port == *port && rule.has_conditions(&candidate.rule.spec.conditions)
    };
    let is_failing =
        |rule: &LiveRoute| matches!(&rule.spec.actions.answer, Action::Fixed(fixed) if fixed.status == "500");
    let is_news = |one: &&(u16, &ListenerRule)| !live.iter().any(|rule| is_failing(rule) && stands_for(rule, one));
    let Some((_, broken)) = wanted.iter().filter(|(_, candidate)| candidate.is_broken).find(is_news) else { return };
    let is_own = |rule: &&LiveRoute| match &rule.owner {
        Some(owner) => *owner == state.object,
        None => !rule.recorded && wanted.iter().any(|one| stands_for(rule, one)),
    };
    let has_successor = |rule: &LiveRoute| wanted.iter().any(|one| !one.1.is_broken && stands_for(rule, one));
    let mut lost = live.iter().filter(is_own).filter(|rule| !is_failing(rule) && !has_successor(rule));
    if lost.any(|rule| still_works(rule, &state.object, context)) {
        hold(&broken.field, "this would answer 500, so the route keeps the rules that it has", state);
    }
}

/// The same for a route that would lose the port whose default actions are `live`.
pub(super) fn on_an_nlb(live: &LiveRoute, state: &mut RouteState, context: &GatewayContext) {
    if still_works(live, &state.object, context) {
        hold("spec.rules", &format!("port {} would close, so it keeps the backends that it has", live.port), state);
    }
}

fn hold(field: &str, message: &str, state: &mut RouteState) {
    let fix = "correct the reference that the condition ResolvedRefs names";
    state.hold(path(field), Fault::new(Code::MissingObject, message, fix));
}

/// Whether it answers by itself, or has a backend that exists and that the route may use.
fn still_works(rule: &LiveRoute, route: &ObjectRef, context: &GatewayContext) -> bool {
    let cluster = context.cluster;
    let live = &context.facts.live;
    let works = |arn: &String| {
        if live.target_group_owners.get(arn) != Some(route) {
            let fault = grants::check_target_group(route, arn, None, cluster, live);
            return fault.is_none_or(|fault| fault.code == Code::Inherited);
        }
        let Some(binding) = cluster.generated_binding(arn) else {
            return backend_gateway(arn, cluster, live).is_some_and(|gateway| may_reach(route, gateway, cluster));
        };
        let namespace = &binding.meta.namespace;
        let reference = &binding.spec.service_ref;
        let service = cluster.services.get(namespace, &reference.name);
        service.is_some_and(|service| service.port(&reference.port).is_some())
            && cluster.permits(route, Kind::Service, namespace, &reference.name)
    };
    rule.spec.actions.weighted().is_empty() || rule.spec.actions.serving_target_groups().any(works)
}

/// Holds the routes that would lose a port while the listener that is meant to take them cannot open.
pub(super) fn on_closed_listeners(sections: &[GatewayListener], states: &mut [RouteState], context: &GatewayContext) {
    for (place, state) in states.iter_mut().enumerate() {
        let is_own = |rule: &&LiveRoute| rule.owner.as_ref() == Some(&state.object);
        let has_port = |port: &u16| {
            sections.iter().any(|one| one.serves && one.spec.port == *port && one.routes.contains_key(&place))
        };
        let lost: BTreeSet<u16> = context
            .facts
            .live
            .routes
            .iter()
            .filter(is_own)
            .map(|rule| rule.port)
            .filter(|port| !has_port(port))
            .collect();
        let is_meant = |section: &&GatewayListener| {
            let allowed = &section.spec.allowed_routes.namespaces;
            let was_its_own = !section.valid
                && lost.contains(&section.spec.port)
                && admits(allowed, &section.parent.namespace, &state.object.namespace, context);
            section.routes.contains_key(&place) || was_its_own
        };
        let is_broken = |section: &&GatewayListener| {
            !section.serves && section.fault.as_ref().is_some_and(|(reason, _)| *reason != NOT_PERMITTED)
        };
        let Some(broken) = sections.iter().filter(is_broken).find(is_meant).filter(|_| !lost.is_empty()) else {
            continue;
        };
        let message = format!(
            "the listener {:?} of {} cannot open, so the route keeps the rules that it has",
            broken.spec.name, broken.parent
        );
        state.hold(
            path("spec.parentRefs"),
            Fault::new(Code::MissingResource, message, "correct the listener; its status says how"),
        );
        // It goes on serving, so it must stay accepted.
        for (_, refusal) in &mut state.parents {
            refusal.take_if(|refusal| refusal.reason == "NotAllowedByListeners");
        }
    }
}
