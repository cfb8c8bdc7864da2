//! The faults that show in the object alone.

use std::collections::{BTreeMap, BTreeSet};

use super::discovery::endpoint_to_discover;
use super::endpoints::referent;
use super::{PortSpan, common};
use crate::api::accelerator::{EndpointGroup, Listener};
use crate::assemble::{Fault, tags};
use crate::cluster::{GlobalAccelerator, Object};
use crate::diagnostic::{Diagnostic, Field};
use crate::settings::Settings;

/// Ten times AWS's quota. It bounds the work of comparing listeners with each other.
const MOST_LISTENERS: usize = 100;

/// A field's path, and what is wrong with it.
type FieldFault = (String, Fault);

pub fn all(object: &GlobalAccelerator, settings: &Settings) -> Vec<Diagnostic> {
    let mut findings: Vec<_> = unstated(object).chain(repeated_regions(&object.spec.listeners)).collect();
    findings.extend(tags::check(&object.spec.tags, settings).err().map(|fault| ("spec.tags".into(), fault)));
    let ports = overlapping_ports(object);
    if ports.is_empty() {
        findings.extend(port_overrides(&object.spec.listeners));
    }
    [ports, repeated_endpoints(object), on(object, findings)].concat()
}

/// The port overrides again, once the ports of the only listener have been discovered.
pub(super) fn discovered(object: &GlobalAccelerator, listeners: &[Listener]) -> Vec<Diagnostic> {
    let on_template = |(path, fault): FieldFault| (path.replace("listeners[1]", "listeners[0]"), fault);
    on(object, port_overrides(listeners).into_iter().map(on_template))
}

fn on(object: &GlobalAccelerator, findings: impl IntoIterator<Item = FieldFault>) -> Vec<Diagnostic> {
    findings.into_iter().map(|(path, fault)| fault.on(&object.object_ref(), Field::Path(path))).collect()
}

pub(super) fn ranges(listener: &Listener) -> impl Iterator<Item = PortSpan> {
    listener.port_ranges.iter().flatten().map(|range| (range.from_port, range.to_port))
}

/// Each endpoint group with its listener's index and its own path.
fn groups(listeners: &[Listener]) -> impl Iterator<Item = (usize, String, &EndpointGroup)> {
    listeners.iter().enumerate().flat_map(|(l, listener)| {
        let groups = listener.endpoint_groups.iter().enumerate();
        groups.map(move |(g, group)| (l, format!("spec.listeners[{l}].endpointGroups[{g}]"), group))
    })
}

pub fn overlapping_ports(object: &GlobalAccelerator) -> Vec<Diagnostic> {
    let listeners = &object.spec.listeners;
    if listeners.len() > MOST_LISTENERS {
        let fault = Fault::invalid(format!("there are more than {MOST_LISTENERS} listeners"), "use fewer");
        return on(object, [("spec.listeners".into(), fault)]);
    }
    let mut all = Vec::new();
    for (index, listener) in listeners.iter().enumerate() {
        all.extend(ranges(listener).filter_map(|range| Some((listener.protocol?, range, index))));
    }
    all.sort_unstable();
    let overlap = |pair: &[_]| {
        let &[(protocol, earlier, first), (other, later, second)] = pair else { return None };
        let (from, to) = common(earlier, later).filter(|_| protocol == other)?;
        let cause = format!("overlapping port ranges: spec.listeners[{first}] has the ports {from}-{to} already");
        Some((
            format!("spec.listeners[{second}].portRanges"),
            Fault::invalid(cause, "list each port once per protocol"),
        ))
    };
    on(object, all.windows(2).filter_map(overlap))
}

pub fn repeated_endpoints(object: &GlobalAccelerator) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for (_, path, group) in groups(&object.spec.listeners) {
        let mut seen = BTreeSet::new();
        for (index, endpoint) in group.endpoints.iter().enumerate() {
            if !seen.insert((referent(endpoint, &object.meta), &endpoint.endpoint_id)) {
                let fault = Fault::invalid("duplicate endpoint: the group lists it already", "remove one of the two");
                findings.push((format!("{path}.endpoints[{index}]"), fault));
            }
        }
    }
    on(object, findings)
}

fn unstated(object: &GlobalAccelerator) -> impl Iterator<Item = FieldFault> {
    let discovers = endpoint_to_discover(&object.spec).is_some();
    let open = move |(_, listener): &(usize, &Listener)| {
        !discovers && (listener.protocol.is_none() || listener.port_ranges.is_none())
    };
    object.spec.listeners.iter().enumerate().filter(open).map(|(index, _)| {
        let cause = "protocol and ports are discovered only with one listener, one endpoint group and one endpoint";
        (format!("spec.listeners[{index}]"), Fault::invalid(cause, "state both protocol and portRanges"))
    })
}

fn repeated_regions(listeners: &[Listener]) -> impl Iterator<Item = FieldFault> {
    let mut seen = BTreeSet::new();
    let repeated =
        move |(listener, _, group): &(usize, String, &EndpointGroup)| !seen.insert((*listener, group.region.clone()));
    groups(listeners).filter(repeated).map(|(_, path, _)| {
        (path, Fault::invalid("the listener has an endpoint group in this region already", "merge the two groups"))
    })
}

fn port_overrides(listeners: &[Listener]) -> Vec<FieldFault> {
    let listens = |listener: &Listener, port| ranges(listener).any(|(from, to)| (from..=to).contains(&port));
    let mut findings = Vec::new();
    let mut users = BTreeMap::new();
    for (index, path, group) in groups(listeners) {
        let mut sources = BTreeSet::new();
        let mut destinations = BTreeSet::new();
        for (n, entry) in group.port_overrides.iter().enumerate() {
            let from = entry.listener_port;
            let to = entry.endpoint_port;
            let own = &listeners[index];
            let (cause, fix) = if own.port_ranges.is_some() && !listens(own, from) {
                (format!("the listener has no port {from}"), "add it to portRanges, or correct listenerPort")
            } else if !sources.insert(from) || !destinations.insert(to) {
                (format!("an earlier override has port {from} or {to}"), "use each port once in a group")
            } else if listeners.iter().any(|listener| listens(listener, to)) {
                (format!("endpoint port {to} is also a listener's port"), "choose a port outside all portRanges")
            } else if *users.entry(to).or_insert(index) != index {
                (format!("another listener leads to endpoint port {to}"), "give each listener its own endpoint ports")
            } else {
                continue;
            };
            findings.push((format!("{path}.portOverrides[{n}]"), Fault::invalid(cause, fix)));
        }
    }
    findings
}
