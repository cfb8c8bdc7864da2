//! The listeners of a Gateway and its ListenerSets, and which of them are valid.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::{Protocol, Word};

use super::ownership::{leads_to, parent_kind, route_kinds};
use super::{GatewayContext, path};
use crate::api::gateway_api::{AllowedNamespaces, Listener};
use crate::assemble::{Fault, hosts};
use crate::cluster::{Meta, Object};
use crate::diagnostic::{Code, Diagnostic, Kind, ObjectRef};
use crate::model::{ListenerReport, Objection, ParentReport, StackKind};

/// A Gateway or a ListenerSet.
pub(super) struct Parent {
    pub object: ObjectRef,
    generation: i64,
    own_annotations: String,
    pub refusal: Option<Objection>,
    pub reservation: Option<Objection>,
}

pub(super) struct GatewayListener<'a> {
    pub parent: ObjectRef,
    pub spec: &'a Listener,
    index: usize,
    pub kinds: Vec<Kind>,
    /// Whether its port, protocol and kinds are in order. Its certificates may still not be.
    pub valid: bool,
    /// Whether its routes get rules.
    pub serves: bool,
    /// It is a ListenerSet's, and names a host that `aws-lbc/hosts` gives to another namespace.
    pub has_foreign_host: bool,
    pub fault: Option<(&'static str, Diagnostic)>,
    /// By their place among the Gateway's routes, each with the host names that it has in common with the listener.
    pub routes: BTreeMap<usize, Vec<&'a str>>,
}

impl GatewayListener<'_> {
    /// That of the AWS listener which it needs.
    pub fn protocol(&self) -> Option<Protocol> {
        match Protocol::from_word(&self.spec.protocol) {
            Some(Protocol::Tls) if self.spec.tls.mode == "Passthrough" => Some(Protocol::Tcp),
            other => other,
        }
    }

    pub fn diagnose(&self, field: &str, fault: Fault) -> Diagnostic {
        fault.on(&self.parent, path(format!("spec.listeners[{}]{field}", self.index)))
    }

    pub fn blame(&mut self, reason: &'static str, field: &str, fault: Fault) {
        if self.fault.is_none() {
            self.fault = Some((reason, self.diagnose(field, fault)));
        }
    }
}

pub(super) struct Listeners<'a> {
    /// The Gateway first.
    pub parents: Vec<Parent>,
    /// In order of precedence.
    pub sections: Vec<GatewayListener<'a>>,
}

impl<'a> Listeners<'a> {
    pub fn gather(kind: StackKind, context: &GatewayContext<'a>, found: &mut Vec<Diagnostic>) -> Self {
        let gateway = context.gateway;
        let cluster = context.cluster;
        let mut all = Self { parents: Vec::new(), sections: Vec::new() };
        all.add(gateway.object_ref(), &gateway.meta, &gateway.spec.listeners, None);
        let mut sets: Vec<_> = cluster.listener_sets.iter().collect();
        sets.retain(|set| {
            let parent = &set.spec.parent_ref;
            parent_kind(parent) == Some(Kind::Gateway) && leads_to(parent, &set.meta, gateway, cluster)
        });
        sets.sort_by_cached_key(|set| set.meta.seniority());
        for set in sets {
            let allowed = &gateway.spec.allowed_listeners.namespaces;
            let namespace = &set.meta.namespace;
            if allowed.from.is_some() && admits(allowed, &gateway.meta.namespace, namespace, context) {
                all.add(set.object_ref(), &set.meta, &set.spec.listeners, None);
                continue;
            }
            let message = format!("{} takes no listeners from the namespace {namespace}", gateway.object_ref());
            let fault = Fault::new(Code::NotAttached, message, "admit it in the Gateway's spec.allowedListeners");
            let diagnostic = fault.on(&set.object_ref(), path("spec.parentRef"));
            all.add(set.object_ref(), &set.meta, &[], Some(Objection::new("NotAllowed", &diagnostic)));
            found.push(diagnostic);
        }
        all.validate(kind, context);
        all
    }

    fn add(&mut self, object: ObjectRef, meta: &Meta, listeners: &'a [Listener], refusal: Option<Objection>) {
        self.sections.extend(listeners.iter().enumerate().map(|(index, spec)| GatewayListener {
            parent: object.clone(),
            spec,
            index,
            kinds: Vec::new(),
            valid: false,
            serves: false,
            has_foreign_host: false,
            fault: None,
            routes: BTreeMap::new(),
        }));
        self.parents.push(Parent {
            object,
            generation: meta.generation,
            own_annotations: meta.own_annotations(),
            refusal,
            reservation: None,
        });
    }

    /// Of two listeners that exclude each other, the later one is not valid.
    fn validate(&mut self, kind: StackKind, context: &GatewayContext) {
        let mut protocols = BTreeMap::new();
        let mut taken_hosts = BTreeSet::new();
        for section in &mut self.sections {
            check_alone(section, kind);
            let Listener { port, protocol, hostname, .. } = section.spec;
            let of_a_set = hostname.as_ref().filter(|_| section.parent != context.object);
            let foreign =
                of_a_set.and_then(|host| hosts::check(host, &section.parent.namespace, &context.host_owners).err());
            if section.fault.is_none() {
                let (first, first_in_aws) = *protocols.entry(*port).or_insert((protocol.as_str(), section.protocol()));
                let conflict = |message| Fault::new(Code::Conflict, message, "change one of the two listeners");
                if first != protocol && ![first, protocol].iter().all(|one| matches!(*one, "TCP" | "UDP")) {
                    let message = format!("an earlier listener has the port {port} for {first}");
                    section.blame("ProtocolConflict", ".protocol", conflict(message));
                } else if first == "TLS" && first_in_aws != section.protocol() {
                    let message = format!("an earlier listener has the port {port} with another tls.mode");
                    section.blame("ProtocolConflict", ".tls.mode", conflict(message));
                } else if let Some(host) = hostname
                    && foreign.is_none()
                    && !taken_hosts.insert((*port, host))
                {
                    let message = format!("an earlier listener has the host name {host:?} on port {port}");
                    section.blame("HostnameConflict", ".hostname", conflict(message));
                }
            }
            section.valid = section.fault.is_none();
            section.serves = section.valid;
            // It stays valid, so that its routes are held one by one and do not lose their rules.
            if let Some(fault) = foreign {
                section.has_foreign_host = true;
                section.blame("HostnameConflict", ".hostname", fault);
            }
        }
    }

    pub fn reports(&self) -> Vec<ParentReport> {
        let listener = |section: &GatewayListener| ListenerReport {
            name: section.spec.name.clone(),
            port: section.spec.port,
            kinds: section.kinds.clone(),
            attached_routes: section.routes.len(),
            fault: section.fault.as_ref().map(|(reason, diagnostic)| Objection::new(reason, diagnostic)),
        };
        let parent = |parent: &Parent| ParentReport {
            object: parent.object.clone(),
            generation: parent.generation,
            own_annotations: parent.own_annotations.clone(),
            refusal: parent.refusal.clone(),
            reservation: parent.reservation.clone(),
            listeners: self.sections.iter().filter(|section| section.parent == parent.object).map(listener).collect(),
        };
        self.parents.iter().map(parent).collect()
    }
}

fn check_alone(section: &mut GatewayListener, kind: StackKind) {
    let spec = section.spec;
    let usual: &[Kind] = match (kind, spec.protocol.as_str()) {
        (StackKind::AlbGateway, "HTTP") => &[Kind::HttpRoute],
        (StackKind::AlbGateway, "HTTPS") => &[Kind::HttpRoute, Kind::GrpcRoute],
        (StackKind::NlbGateway, "TCP") => &[Kind::TcpRoute],
        (StackKind::NlbGateway, "UDP") => &[Kind::UdpRoute],
        (StackKind::NlbGateway, "TLS") => &[Kind::TlsRoute, Kind::TcpRoute],
        (_, other) => {
            let message = format!("this Gateway's load balancer has no {other:?} listeners");
            let fix = "use HTTP or HTTPS with a class of gateway.k8s.aws/alb, and TCP, UDP or TLS with one of gateway.k8s.aws/nlb";
            return section.blame("UnsupportedProtocol", ".protocol", Fault::new(Code::Unsupported, message, fix));
        }
    };
    if spec.allowed_routes.kinds.is_empty() {
        section.kinds = usual.into();
    }
    for (index, listed) in spec.allowed_routes.kinds.iter().enumerate() {
        match route_kinds(kind).iter().find(|known| known.api().1 == listed.kind) {
            Some(known) => section.kinds.push(*known),
            None => {
                let message = format!("this Gateway's load balancer cannot serve the kind {:?}", listed.kind);
                let fault = Fault::new(Code::Unsupported, message, format!("remove it, or write {}", usual[0]));
                section.blame("InvalidRouteKinds", &format!(".allowedRoutes.kinds[{index}]"), fault);
            }
        }
    }
    if spec.port == 0 {
        section.blame("PortUnavailable", ".port", Fault::invalid("0 is not a port", "write one from 1 to 65535"));
    }
}

/// Whether an object in `home` takes children from `namespace`.
pub(super) fn admits(allowed: &AllowedNamespaces, home: &str, namespace: &str, context: &GatewayContext) -> bool {
    match allowed.from.as_deref().unwrap_or("Same") {
        "All" => true,
        "Same" => home == namespace,
        "Selector" => {
            allowed.selector.as_ref().is_some_and(|selector| match context.cluster.namespaces.named(namespace) {
                Some(known) => known.meta.labels.matches(selector),
                // Files seldom hold their Namespaces.
                None => context.facts.offline,
            })
        }
        _ => false,
    }
}
