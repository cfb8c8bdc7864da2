//! Which routes each port serves, and with which rules, by the precedence that the Gateway API prescribes.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::{Action, Protocol};

use super::balancer::Network;
use super::listeners::Section;
use super::ports::{self, Port};
use super::review::Review;
use super::rules::{self, Candidate, Draft, Hosts, Placing};
use super::target_groups::{Pools, RouteTargetGroup};
use super::{Scene, attachment, certificates, connections, fallback, isolation, path};
use crate::assemble::hosts;
use crate::diagnostic::Diagnostic;
use crate::model::TargetGroupRef;

#[derive(Default)]
pub(super) struct Routing<'a> {
    pub ports: Vec<RoutedPort<'a>>,
    pub target_groups: Vec<RouteTargetGroup<'a>>,
}

/// A port that has routes.
pub(super) struct RoutedPort<'a> {
    pub port: Port<'a>,
    /// Whether one of the Gateway's own listeners is on it, and not only those of ListenerSets.
    pub is_the_gateways: bool,
    /// By their place among the Gateway's routes.
    pub routes: BTreeMap<usize, Hosts<'a>>,
    /// On an ALB, in the order in which they are tried.
    pub rules: Vec<Candidate>,
    /// On an NLB, the place of the one route that gets the port, and what it does there.
    pub sole_route: Option<(usize, Action<TargetGroupRef>)>,
}

pub(super) fn work_out<'a>(
    sections: &mut [Section<'a>],
    reviews: &mut [Review<'a>],
    drafts: &[Vec<Draft<'a>>],
    network: &Network,
    scene: &Scene<'a>,
    found: &mut Vec<Diagnostic>,
) -> Routing<'a> {
    let mut ports = ports::gather(sections, reviews, scene);
    for port in ports.iter_mut().filter(|port| port.protocol.is_secure()) {
        certificates::settle(port, sections, reviews, scene, found);
    }
    fallback::on_closed_listeners(sections, reviews, scene);
    let mut ports: Vec<RoutedPort> =
        ports.into_iter().filter_map(|port| RoutedPort::new(port, sections, reviews, scene)).collect();
    let mut pools = Pools::new(scene, network);
    if scene.is_alb() {
        let by_port = candidates(&ports, reviews, drafts, &mut pools, scene);
        // Only now is it known which routes are held: one may fail on a later port than its first.
        for (routed, mut rules) in ports.iter_mut().zip(by_port) {
            rules.retain(|one| one.route.is_none_or(|place| !reviews[place].held));
            isolation::apply(&mut rules, routed.port.number, sections, reviews, found, scene);
            rules::warn_of_hidden(&rules, reviews);
            routed.rules = rules;
        }
    } else {
        for routed in &mut ports {
            let places = Vec::from_iter(routed.routes.keys().copied());
            routed.sole_route = connections::forward(&routed.port, &places, reviews, drafts, &mut pools, scene);
        }
    }
    Routing { ports, target_groups: pools.requests }
}

impl<'a> RoutedPort<'a> {
    /// Holds the routes that name another namespace's host.
    fn new(port: Port<'a>, sections: &[Section<'a>], reviews: &mut [Review<'a>], scene: &Scene) -> Option<Self> {
        let serving: Vec<&Section> = sections.iter().filter(|one| one.serves && one.spec.port == port.number).collect();
        let places: BTreeSet<usize> = serving.iter().flat_map(|section| section.routes.keys()).copied().collect();
        let mut routes = BTreeMap::new();
        for place in places {
            let review = &mut reviews[place];
            let names = attachment::hosts(place, review, serving.iter().copied());
            let check = |host: &&str| hosts::check(host, &review.object.namespace, &scene.host_owners);
            if let Some(fault) = names.iter().try_for_each(check).err().filter(|_| !review.paused) {
                review.hold(path("spec.hostnames"), fault);
            }
            routes.insert(place, names);
        }
        let is_the_gateways = serving.iter().any(|section| section.parent == scene.object);
        (!routes.is_empty()).then_some(Self { port, is_the_gateways, routes, rules: Vec::new(), sole_route: None })
    }
}

/// The rules of each port of an ALB. Holds the routes that are better off with their live ones.
fn candidates<'a>(
    ports: &[RoutedPort],
    reviews: &mut [Review],
    drafts: &[Vec<Draft<'a>>],
    pools: &mut Pools<'a, '_>,
    scene: &Scene,
) -> Vec<Vec<Candidate>> {
    let mut by_port = Vec::new();
    for RoutedPort { port, routes, .. } in ports {
        let mut all = Vec::new();
        for (&route, hosts) in routes {
            let secure = ports.iter().filter(|other| other.port.protocol == Protocol::Https);
            let secure = secure.filter_map(|other| Some((other.port.number, other.routes.get(&route)?))).collect();
            let placing = Placing { route, protocol: port.protocol, hosts, secure: &secure };
            all.extend(rules::for_listener(&placing, &drafts[route], &mut reviews[route], pools, scene));
        }
        by_port.push(all);
    }
    let mut by_route = BTreeMap::<usize, Vec<(u16, &Candidate)>>::new();
    for (routed, all) in ports.iter().zip(&by_port) {
        for (route, candidate) in all.iter().filter_map(|one| Some((one.route?, one))) {
            by_route.entry(route).or_default().push((routed.port.number, candidate));
        }
    }
    for (route, wanted) in by_route {
        if !reviews[route].held {
            fallback::on_an_alb(&wanted, &mut reviews[route], scene);
        }
    }
    by_port
}
