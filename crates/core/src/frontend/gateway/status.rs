//! The status of a Gateway, its ListenerSets and its routes, from what the build found and the deployment reached.

use std::collections::BTreeMap;

use jiff::Timestamp;
use lbc_aws_types::BalancerState;

use super::conditions::{Conditions, StatusWrite};
use super::ownership::controller_name;
use crate::api::gateway_api::{GatewayAddress, GatewayStatus, GroupKind, ListenerStatus, RouteParentStatus};
use crate::cluster::{Cluster, Meta};
use crate::diagnostic::{Diagnostic, Kind, ObjectRef};
use crate::model::{Acceptance, GatewayReport, ListenerReport, Objection, ParentReport, RouteReport, Stack, StackKind};
use crate::plan::{Address, Outcome};

struct StatusWriter<'a> {
    stack: &'a Stack,
    controller: &'static str,
    outcome: &'a Outcome,
    cluster: &'a Cluster,
    now: Timestamp,
}

/// The writes that are due. An object that was replaced by another of its name since the build gets none.
pub fn statuses(
    report: &GatewayReport,
    stack: &Stack,
    outcome: &Outcome,
    cluster: &Cluster,
    now: Timestamp,
) -> Vec<StatusWrite> {
    let Some((gateway, sets)) = report.parents.split_first() else { return Vec::new() };
    let writer = StatusWriter { stack, controller: report.controller, outcome, cluster, now };
    let (write, programmed) = writer.gateway(gateway, sets).unwrap_or_default();
    let mut writes = Vec::from_iter(write);
    writes.extend(sets.iter().filter_map(|set| writer.listener_set(set, gateway, programmed)));
    // A run that stopped early cannot tell which routes AWS would refuse.
    let mut by_route = BTreeMap::<&ObjectRef, Vec<&RouteReport>>::new();
    report
        .routes
        .iter()
        .filter(|_| !outcome.incomplete)
        .for_each(|one| by_route.entry(&one.object).or_default().push(one));
    writes.extend(by_route.into_iter().filter_map(|(object, parents)| writer.route(object, &parents, &gateway.object)));
    writes
}

fn is_same(meta: &Meta, object: &ObjectRef) -> bool {
    *meta.uid == object.uid
}

fn objection(reason: &'static str, message: &str) -> Option<Objection> {
    Some(Objection { reason, message: message.into(), undecided: false })
}

/// Whether a failed lookup stands between it and a verdict.
fn is_undecided(parent: &ParentReport) -> bool {
    let mut faults = parent.listeners.iter().flat_map(|listener| &listener.fault);
    parent.refusal.as_ref().map_or_else(|| faults.any(|fault| fault.undecided), |refusal| refusal.undecided)
}

fn has_valid_listener(parent: &ParentReport) -> bool {
    parent.listeners.iter().any(|listener| listener.fault.is_none())
}

impl<'a> StatusWriter<'a> {
    fn deployment_errors(&self, object: &'a ObjectRef) -> impl Iterator<Item = &'a Diagnostic> + use<'a> {
        let built = &self.stack.diagnostics;
        self.outcome
            .diagnostics
            .iter()
            .filter(move |one| one.object == *object && one.is_error() && !built.contains(one))
    }

    /// Also returns whether the Gateway is programmed.
    fn gateway(&self, report: &'a ParentReport, sets: &[ParentReport]) -> Option<(Option<StatusWrite>, bool)> {
        let object = &report.object;
        let gateway =
            self.cluster.gateways.get(&object.namespace, &object.name).filter(|one| is_same(&one.meta, object))?;
        let mut status = gateway.status.clone().unwrap_or_default();
        // During a replacement, clients keep the old address until the new one serves.
        let may_move = |address: &&Address| {
            self.outcome.served.contains(object) || status.addresses.iter().all(|known| known.value == address.dns_name)
        };
        let address = self.outcome.addresses.first().filter(|_| !self.stack.is_held(object)).filter(may_move);
        let mut conditions = Conditions { list: &mut status.conditions, generation: report.generation, now: self.now };
        let any_valid = sets.iter().chain([report]).any(has_valid_listener);
        // Whether any listener is valid may hang on a ListenerSet's.
        let awaits_lookup = is_undecided(report) || !any_valid && sets.iter().any(is_undecided);
        if !conditions.outlast(awaits_lookup) {
            accept(&mut conditions, report, any_valid);
            conditions.observe(&report.own_annotations);
        }
        match (address, self.deployment_errors(object).next()) {
            (Some(address), _) if address.state.serves() => {
                conditions.set("Programmed", "True", "Programmed", &address.arn)
            }
            (Some(address), _) if address.state == BalancerState::Failed => {
                conditions.set("Programmed", "False", "Invalid", "AWS could not set up the load balancer");
            }
            (Some(_), _) => conditions.set("Programmed", "Unknown", "Pending", "AWS is setting up the load balancer"),
            // What is programmed stays so, as of the generation that it was.
            (None, _) if conditions.is_true("Programmed") => {}
            (None, Some(error)) => conditions.set("Programmed", "False", "Invalid", &error.to_string()),
            (None, None) => conditions.set("Programmed", "Unknown", "Pending", "There is no load balancer yet"),
        }
        let programmed = conditions.is_true("Programmed");
        if let Some(address) = address {
            status.addresses = vec![GatewayAddress { kind: "Hostname".into(), value: address.dns_name.clone() }];
        }
        if report.refusal.is_none() {
            self.listeners(&mut status, report, programmed);
            // An older CRD has no such field, and would drop it at every write.
            let attached = sets.iter().filter(|set| has_valid_listener(set) || is_undecided(set)).count();
            let is_known =
                status.attached_listener_sets.is_some() || gateway.spec.allowed_listeners.namespaces.from.is_some();
            status.attached_listener_sets = attached.try_into().ok().filter(|_| is_known);
        }
        Some((StatusWrite::of(Kind::Gateway, &gateway.meta, gateway.status.as_ref(), &status), programmed))
    }

    fn listener_set(&self, report: &ParentReport, gateway: &ParentReport, programmed: bool) -> Option<StatusWrite> {
        let object = &report.object;
        let set =
            self.cluster.listener_sets.get(&object.namespace, &object.name).filter(|one| is_same(&one.meta, object))?;
        let mut status = set.status.clone().unwrap_or_default();
        let mut conditions = Conditions { list: &mut status.conditions, generation: report.generation, now: self.now };
        let awaits_lookup = is_undecided(report) || gateway.refusal.as_ref().is_some_and(|refusal| refusal.undecided);
        if report.refusal.is_none() && conditions.outlast(awaits_lookup) {
            return None;
        }
        let orphaned =
            gateway.refusal.as_ref().and_then(|_| objection("ParentNotAccepted", "Its Gateway is not accepted"));
        let refusal = report.refusal.clone().or(orphaned);
        let any_valid = has_valid_listener(report);
        let programmed = programmed && refusal.is_none();
        match &refusal {
            Some(refusal) => conditions.judge("Accepted", Some(refusal)),
            None => accept(&mut conditions, report, any_valid),
        }
        let unprogrammed = match refusal {
            Some(refusal) => Some(refusal),
            None if !any_valid => objection("ListenersNotValid", "None of its listeners is valid"),
            None if !programmed => objection("Pending", "Its Gateway is not programmed yet"),
            None => None,
        };
        conditions.judge("Programmed", unprogrammed.as_ref());
        self.listeners(&mut status, report, programmed);
        StatusWrite::of(Kind::ListenerSet, &set.meta, set.status.as_ref(), &status)
    }

    fn listeners(&self, status: &mut GatewayStatus, parent: &ParentReport, programmed: bool) {
        let listener = |report: &ListenerReport| {
            let old = status.listeners.iter().find(|old| old.name == report.name);
            let mut list = old.map(|old| old.conditions.clone()).unwrap_or_default();
            let conditions = Conditions { list: &mut list, generation: parent.generation, now: self.now };
            if !conditions.outlast(report.fault.as_ref().is_some_and(|fault| fault.undecided)) {
                judge_listener(conditions, report, programmed && !self.awaits(report.port));
            }
            let kind = |kind: &Kind| GroupKind { group: Some(kind.group().into()), kind: kind.to_string() };
            ListenerStatus {
                name: report.name.clone(),
                supported_kinds: report.kinds.iter().map(kind).collect(),
                attached_routes: report.attached_routes.try_into().unwrap_or(i32::MAX),
                conditions: list,
            }
        };
        status.listeners = parent.listeners.iter().map(listener).collect();
    }

    /// Whether the port should be open, and is not.
    fn awaits(&self, port: u16) -> bool {
        let mut wanted = self.stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
        let is_the_owners = self.stack.id.is_borrowed() && self.controller == controller_name(StackKind::AlbGateway);
        (is_the_owners || wanted.any(|listener| listener.spec.port == port))
            && self.outcome.addresses.first().is_some_and(|address| !address.ports.contains(&port))
    }

    fn route(&self, object: &'a ObjectRef, reports: &[&RouteReport], gateway: &'a ObjectRef) -> Option<StatusWrite> {
        let route = self.cluster.route(object).filter(|route| is_same(route.meta, object))?;
        let is_own =
            |error: &&Diagnostic| self.deployment_errors(gateway).all(|shared| shared.message != error.message);
        let refused = self.deployment_errors(object).find(is_own).filter(|_| !self.outcome.served.contains(object));
        let refused = refused.map(|error| Objection::new("NotDeployed", error));
        let mut status = route.status.cloned().unwrap_or_default();
        let controller = self.controller;
        let ours = [StackKind::AlbGateway, StackKind::NlbGateway].map(controller_name);
        for report in reports.iter().filter(|report| route.spec.parent_refs.contains(&report.parent)) {
            // What the Gateway's former kind of load balancer said of the route no longer holds.
            let is_outdated = |one: &RouteParentStatus| {
                let author = one.controller_name.as_str();
                one.parent_ref == report.parent && author != controller && ours.contains(&author)
            };
            status.parents.retain(|one| !is_outdated(one));
            let is_entry =
                |one: &RouteParentStatus| one.controller_name == controller && one.parent_ref == report.parent;
            let place = status.parents.iter().position(is_entry).unwrap_or_else(|| {
                let parent_ref = report.parent.clone();
                status.parents.push(RouteParentStatus {
                    parent_ref,
                    controller_name: controller.into(),
                    conditions: Vec::new(),
                });
                status.parents.len() - 1
            });
            let list = &mut status.parents[place].conditions;
            let acceptance = match (&report.acceptance, &refused) {
                (Acceptance::Whole | Acceptance::Partial(_), Some(refused)) => &Acceptance::Held(refused.clone()),
                (built, _) => built,
            };
            judge_route(Conditions { list, generation: report.generation, now: self.now }, acceptance, report);
        }
        StatusWrite::of(route.kind, route.meta, route.status, &status)
    }
}

/// A route that serves stays accepted, since external-dns deletes the records of one that is not.
fn judge_route(mut conditions: Conditions, acceptance: &Acceptance, report: &RouteReport) {
    const PARTLY: &str = "PartiallyInvalid";
    if conditions.outlast(matches!(acceptance, Acceptance::Held(cause) if cause.undecided)) {
        return;
    }
    conditions.judge("ResolvedRefs", report.unresolved.as_ref());
    conditions.observe(&report.own_annotations);
    match acceptance {
        Acceptance::Whole => {
            conditions.judge("Accepted", None);
            conditions.remove(PARTLY);
        }
        // The specification prescribes how these two messages begin.
        Acceptance::Partial(cause) => {
            conditions.judge("Accepted", None);
            conditions.set(PARTLY, "True", cause.reason, &format!("Dropped Rule: {}", cause.message));
        }
        Acceptance::Held(cause) if report.is_live => {
            // It keeps the generation that was last good.
            if !conditions.is_true("Accepted") {
                conditions.judge("Accepted", None);
            }
            conditions.set(PARTLY, "True", cause.reason, &format!("Fall Back: {}", cause.message));
        }
        Acceptance::Held(cause) | Acceptance::Refused(cause) => {
            conditions.judge("Accepted", Some(cause));
            conditions.remove(PARTLY);
        }
    }
}

fn accept(conditions: &mut Conditions, report: &ParentReport, any_valid: bool) {
    let invalid: Vec<&String> =
        report.listeners.iter().filter(|one| one.fault.is_some()).map(|one| &one.name).collect();
    if let Some(reservation) = report.reservation.as_ref().filter(|_| report.refusal.is_none() && invalid.is_empty()) {
        return conditions.set("Accepted", "True", reservation.reason, &reservation.message);
    }
    if report.refusal.is_some() || invalid.is_empty() {
        return conditions.judge("Accepted", report.refusal.as_ref());
    }
    let message = format!("These listeners are not valid, and their conditions say why: {invalid:?}");
    conditions.set("Accepted", if any_valid { "True" } else { "False" }, "ListenersNotValid", &message);
}

fn judge_listener(mut conditions: Conditions, report: &ListenerReport, programmed: bool) {
    let fault = report.fault.as_ref();
    match fault.filter(|fault| fault.reason.ends_with("Conflict")) {
        Some(conflict) => conditions.set("Conflicted", "True", conflict.reason, &conflict.message),
        None => conditions.set("Conflicted", "False", "NoConflicts", ""),
    }
    let is_of_certificate = |fault: &&Objection| matches!(fault.reason, "InvalidCertificateRef" | "RefNotPermitted");
    let unresolved = fault.filter(|fault| is_of_certificate(fault) || fault.reason == "InvalidRouteKinds");
    conditions.judge("Accepted", fault.filter(|_| unresolved.is_none()));
    conditions.judge("ResolvedRefs", unresolved);
    let unprogrammed = match fault {
        Some(fault) if is_of_certificate(&fault) => objection("Invalid", &fault.message),
        Some(fault) => Some(fault.clone()),
        None if !programmed => objection("Pending", "The load balancer does not serve it yet"),
        None => None,
    };
    conditions.judge("Programmed", unprogrammed.as_ref());
}
