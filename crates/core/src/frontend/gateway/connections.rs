//! An NLB's port, which cannot tell connections apart and so gives them all to one route.

use lbc_aws_types::{Action, Forward, Protocol, Stickiness};

use super::ports::GatewayPort;
use super::route_state::RouteState;
use super::rules::ParsedRouteRule;
use super::target_groups::TargetGroupRequests;
use super::{GatewayContext, backends, fallback, path};
use crate::assemble::Fault;
use crate::cluster::Route;
use crate::diagnostic::{Code, Kind};
use crate::model::TargetGroupRef;

/// `places` are those of the port's routes, the oldest first. Returns the place of the one that gets the port,
/// with what it does there.
pub(super) fn forward<'a>(
    port: &GatewayPort,
    places: &[usize],
    states: &mut [RouteState],
    drafts: &[Vec<ParsedRouteRule<'a>>],
    target_groups: &mut TargetGroupRequests<'a, '_>,
    context: &GatewayContext,
) -> Option<(usize, Action<TargetGroupRef>)> {
    let oldest = *places.first()?;
    let live = context.live_routes(port.number).last();
    let owner = live.and_then(|live| live.owner.as_ref());
    let incumbent = places.iter().copied().find(|place| Some(&states[*place].object) == owner);
    let is_broken = |place: usize| drafts[place].iter().any(|draft| draft.is_broken);
    // A TLSRoute asks for its own hosts only, so it neither takes a port from another route nor loses one to it.
    let may_change_hands = |place: usize| !states[place].held && states[place].route.kind != Kind::TlsRoute;
    let stays = |place: &usize| !may_change_hands(*place) || !may_change_hands(oldest) || is_broken(oldest);
    let winner = incumbent.filter(stays).unwrap_or(oldest);
    for &place in places.iter().filter(|place| **place != winner) {
        let route = states[winner].route;
        lose(&mut states[place], route, port.number);
    }

    let state = &mut states[winner];
    if is_broken(winner) {
        if let Some(live) = live.filter(|_| incumbent == Some(winner) && !state.held) {
            fallback::on_an_nlb(live, state, context);
        }
        return None;
    }
    drafts[winner].iter().for_each(|draft| backends::check_grants(&draft.backends.shares, &[], state, context));
    let shares = drafts[winner].iter().flat_map(|draft| &draft.backends.shares);
    let mut groups = target_groups.weighted(shares, port.protocol, state);
    if groups.iter().all(|entry| entry.weight == Some(0)) {
        return None;
    }
    if matches!(port.protocol, Protocol::Quic | Protocol::TcpQuic) {
        groups.iter_mut().for_each(|entry| entry.weight = None);
    }
    let stickiness = port.config.and_then(|config| config.target_group_stickiness);
    let stickiness = stickiness.map(|enabled| Stickiness { enabled, seconds: None });
    state.serves = true;
    Some((winner, Action::Forward(Forward { groups, stickiness })))
}

fn lose(state: &mut RouteState, winner: Route, port: u16) {
    if backends_of(state.route).eq(backends_of(winner)) {
        state.serves = true;
        return;
    }
    let field = path("spec.parentRefs");
    let fix = "give each route a port of its own";
    let other = winner.object_ref();
    if state.route.kind == winner.kind && winner.kind != Kind::TlsRoute {
        let message = format!("no connection to port {port} reaches this route, because {other} has it");
        state.note(field, Fault::new(Code::HiddenRule, message, fix));
    } else {
        let message =
            format!("an NLB cannot tell this route's clients on port {port} from those of {other}, which has it");
        state.refuse("UnsupportedValue", field, Fault::new(Code::Unsupported, message, fix));
    }
}

/// Each with its port and weight.
fn backends_of(route: Route<'_>) -> impl Iterator<Item = (String, Option<u16>, i32)> {
    let references = route.spec.rules.iter().flatten().flat_map(|rule| &rule.backend_refs);
    references.map(move |one| {
        let kind = one.target.kind.as_deref().unwrap_or("Service");
        let (namespace, name) = one.target.locate(&route.meta.namespace);
        (format!("{kind} {namespace}/{name}"), one.port, one.weight.unwrap_or(1))
    })
}
