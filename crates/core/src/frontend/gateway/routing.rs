//! Which routes each port serves, and with which rules, by the precedence that the Gateway API prescribes.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::{Action, Protocol};

use super::balancer::NetworkSettings;
use super::listeners::GatewayListener;
use super::ports::{self, GatewayPort};
use super::route_state::RouteState;
use super::rules::{self, ListenerRule, ParsedRouteRule, RouteHosts, RouteOnPort};
use super::target_groups::{RouteTargetGroup, TargetGroupRequests};
use super::{GatewayContext, attachment, certificates, connections, fallback, isolation, path};
use crate::assemble::hosts;
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::model::TargetGroupRef;

#[derive(Default)]
pub(super) struct Routing<'a> {
    pub ports: Vec<RoutedPort<'a>>,
    pub target_groups: Vec<RouteTargetGroup<'a>>,
}

/// A port that has routes.
pub(super) struct RoutedPort<'a> {
    pub port: GatewayPort<'a>,
    /// Whether one of the Gateway's own listeners is on it, and not only those of ListenerSets.
    pub is_the_gateways: bool,
    /// By their place among the Gateway's routes.
    pub routes: BTreeMap<usize, RouteHosts<'a>>,
    /// On an ALB, in the order in which they are tried.
    pub rules: Vec<ListenerRule>,
    /// On an NLB, the place of the one route that gets the port, and what it does there.
    pub sole_route: Option<(usize, Action<TargetGroupRef>)>,
}

pub(super) fn work_out<'a>(
    sections: &mut [GatewayListener<'a>],
    states: &mut [RouteState<'a>],
    drafts: &[Vec<ParsedRouteRule<'a>>],
    network: &NetworkSettings,
    context: &GatewayContext<'a>,
    found: &mut Vec<Diagnostic>,
) -> Routing<'a> {
    let mut ports = ports::gather(sections, states, context);
    for port in ports.iter_mut().filter(|port| port.protocol.is_secure()) {
        certificates::settle(port, sections, states, context, found);
    }
    fallback::on_closed_listeners(sections, states, context);
    let mut ports: Vec<RoutedPort> =
        ports.into_iter().filter_map(|port| RoutedPort::new(port, sections, states, context)).collect();
    let mut target_groups = TargetGroupRequests::new(context, network);
    if context.is_alb() {
        let by_port = candidates(&ports, states, drafts, &mut target_groups, context);
        // Only now is it known which routes are held: one may fail on a later port than its first.
        for (routed, mut rules) in ports.iter_mut().zip(by_port) {
            rules.retain(|one| one.route.is_none_or(|place| !states[place].held));
            isolation::apply(&mut rules, routed.port.number, sections, states, found, context);
            rules::warn_of_hidden(&rules, states);
            routed.rules = rules;
        }
    } else {
        for routed in &mut ports {
            let places = Vec::from_iter(routed.routes.keys().copied());
            routed.sole_route =
                connections::forward(&routed.port, &places, states, drafts, &mut target_groups, context);
        }
    }
    Routing { ports, target_groups: target_groups.requests }
}

impl<'a> RoutedPort<'a> {
    /// Holds the routes that name another namespace's host.
    fn new(
        port: GatewayPort<'a>,
        sections: &[GatewayListener<'a>],
        states: &mut [RouteState<'a>],
        context: &GatewayContext,
    ) -> Option<Self> {
        let serving: Vec<&GatewayListener> =
            sections.iter().filter(|one| one.serves && one.spec.port == port.number).collect();
        let places: BTreeSet<usize> = serving.iter().flat_map(|section| section.routes.keys()).copied().collect();
        let mut routes = BTreeMap::new();
        for place in places {
            let state = &mut states[place];
            let names = attachment::hosts(place, state, serving.iter().copied());
            let check = |host: &&str| hosts::check(host, &state.object.namespace, &context.host_owners);
            if let Some(fault) = names.iter().flatten().try_for_each(check).err().filter(|_| !state.paused) {
                state.hold(path("spec.hostnames"), fault);
            }
            routes.insert(place, names);
        }
        let is_the_gateways = serving.iter().any(|section| section.parent == context.object);
        (!routes.is_empty()).then_some(Self { port, is_the_gateways, routes, rules: Vec::new(), sole_route: None })
    }
}

/// The rules of each port of an ALB. Holds the routes that are better off with their live ones.
fn candidates<'a>(
    ports: &[RoutedPort],
    states: &mut [RouteState],
    drafts: &[Vec<ParsedRouteRule<'a>>],
    target_groups: &mut TargetGroupRequests<'a, '_>,
    context: &GatewayContext,
) -> Vec<Vec<ListenerRule>> {
    let fitting: Vec<bool> =
        states.iter_mut().enumerate().map(|(route, state)| check_size(route, ports, &drafts[route], state)).collect();
    let mut by_port = Vec::new();
    for RoutedPort { port, routes, .. } in ports {
        let mut all = Vec::new();
        for (&route, hosts) in routes.iter().filter(|(route, _)| fitting[**route]) {
            let secure = ports.iter().filter(|other| other.port.protocol == Protocol::Https);
            let secure = secure.filter_map(|other| Some((other.port.number, other.routes.get(&route)?))).collect();
            let placing = RouteOnPort { route, protocol: port.protocol, hosts, secure: &secure };
            all.extend(rules::for_listener(&placing, &drafts[route], &mut states[route], target_groups, context));
        }
        by_port.push(all);
    }
    let mut by_route = BTreeMap::<usize, Vec<(u16, &ListenerRule)>>::new();
    for (routed, all) in ports.iter().zip(&by_port) {
        for (route, candidate) in all.iter().filter_map(|one| Some((one.route?, one))) {
            by_route.entry(route).or_default().push((routed.port.number, candidate));
        }
    }
    for (route, wanted) in by_route {
        if !states[route].held {
            fallback::on_an_alb(&wanted, &mut states[route], context);
        }
    }
    by_port
}

/// Whether the route has few enough rules for them to be built. If not, it is held.
fn check_size(route: usize, ports: &[RoutedPort], drafts: &[ParsedRouteRule], state: &mut RouteState) -> bool {
    let matches: usize = drafts.iter().map(ParsedRouteRule::match_count).sum();
    let hosts_on_all_ports: usize =
        ports.iter().filter_map(|routed| routed.routes.get(&route)).map(|hosts| hosts.len().max(1)).sum();
    state.fits(|| path("spec.rules"), limits::RULES_PER_OBJECT.check_count(matches * hosts_on_all_ports))
}
