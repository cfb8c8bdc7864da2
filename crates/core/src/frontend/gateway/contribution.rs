//! A Gateway's ports and its routes in the assembler's terms.

use std::collections::BTreeMap;

use lbc_aws_types::{Actions, AlpnPolicy, Protocol};

use super::listeners::GatewayListener;
use super::path;
use super::route_state::RouteState;
use super::routing::{RoutedPort, Routing};
use crate::api::KeyValue;
use crate::assemble::contribution::{
    CertificateRequest, Contribution, DefaultRequest, MemberRole, MemberStanding, PortRequest, PortUse, RuleRequest,
};
use crate::diagnostic::ObjectRef;
use crate::model::{Rule, StackId};

/// As upstream has it, the port of every valid listener is let in, whether or not it has a route.
pub(super) fn add_ports(gateway: &mut Contribution, sections: &[GatewayListener], routing: &Routing) {
    let mut ports = BTreeMap::new();
    for section in sections.iter().filter(|section| section.valid) {
        let Some(protocol) = section.protocol() else { continue };
        let unused =
            || PortRequest { ip_protocols: Default::default(), ..PortRequest::new(protocol, PortUse::Configures) };
        let request = ports.entry(section.spec.port).or_insert_with(unused);
        request.ip_protocols.insert(if protocol == Protocol::Udp { "udp" } else { "tcp" });
    }
    for RoutedPort { port, is_the_gateways, .. } in &routing.ports {
        let Some(request) = ports.get_mut(&port.number) else { continue };
        request.protocol = port.protocol;
        // What AWS refuses to a ListenerSet's port is nothing to the Gateway.
        request.usage = if *is_the_gateways { PortUse::Offers } else { PortUse::Configures };
        request.attributes = port.config.map(|config| KeyValue::to_map(&config.listener_attributes)).into();
        request.lacks_certificates = port.lacks_certificates;

        let alpn = port.config.and_then(|config| config.alpn_policy).unwrap_or(AlpnPolicy::None);
        let listeners = &mut gateway.listeners;
        listeners.alpn.set(port.number, (port.protocol == Protocol::Tls).then_some(alpn));
        listeners.ssl_policy.set(port.number, port.config.and_then(|config| config.ssl_policy.clone()));
        listeners.mutual_tls.set(port.number, port.mutual_tls.clone());
    }
    gateway.ports = Some(ports);
}

/// Gives each rule, certificate and target group to the member that it belongs to. Returns the routes' contributions.
pub(super) fn share_out<'a>(
    routing: Routing<'a>,
    gateway: &mut Contribution<'a>,
    states: &[RouteState],
    id: &StackId,
) -> Vec<Contribution<'a>> {
    let of_route = |state: &RouteState| Contribution {
        standing: if state.held { MemberStanding::Held } else { MemberStanding::Active },
        ..Contribution::new(state.route.kind, state.route.meta, MemberRole::Guest, id)
    };
    let places = states.iter().enumerate().map(|(place, state)| (&state.object, place)).collect();
    let mut members = GatewayMembers { gateway, routes: states.iter().map(of_route).collect(), places };
    for routed in routing.ports {
        members.add_port(routed);
    }
    for group in routing.target_groups {
        members.of(&group.route).target_groups.insert(group.resource, group.request);
    }
    members.routes
}

struct GatewayMembers<'a, 'm> {
    gateway: &'m mut Contribution<'a>,
    routes: Vec<Contribution<'a>>,
    places: BTreeMap<&'m ObjectRef, usize>,
}

impl<'a> GatewayMembers<'a, '_> {
    fn of(&mut self, owner: &ObjectRef) -> &mut Contribution<'a> {
        match self.places.get(owner) {
            Some(place) => &mut self.routes[*place],
            None => self.gateway,
        }
    }

    fn add_port(&mut self, RoutedPort { port, routes, rules, sole_route, .. }: RoutedPort) {
        let number = port.number;
        let join = |member: &mut Contribution, usage| {
            member
                .ports
                .get_or_insert_default()
                .entry(number)
                .or_insert_with(|| PortRequest::new(port.protocol, usage));
        };
        if port.protocol.is_http() {
            routes.keys().for_each(|place| join(&mut self.routes[*place], PortUse::Serves));
        }
        if let Some((place, action)) = sole_route {
            let route = &mut self.routes[place];
            join(route, PortUse::Serves);
            let response = Some(Actions::from(action).into());
            route.defaults.push(DefaultRequest {
                port: Some(number),
                field: path("spec.rules"),
                service: None,
                response,
            });
        }
        for (rank, certificate) in port.certificates.into_iter().enumerate() {
            let member = self.of(&certificate.owner);
            join(member, PortUse::Configures);
            member.certificates.push(CertificateRequest {
                rank,
                port: Some(number),
                arn: certificate.arn,
                yields: false,
            });
        }
        for (rank, candidate) in rules.into_iter().enumerate() {
            let Rule { owner, spec, tags } = candidate.rule;
            self.of(&owner).rules.push(RuleRequest {
                rank,
                port: Some(number),
                field: path(candidate.field),
                conditions: spec.conditions,
                transforms: spec.transforms,
                response: spec.actions.into(),
                tags,
            });
        }
    }
}
