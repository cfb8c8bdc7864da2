//! The writes that lead from the live accelerator to the desired one, in an order that AWS accepts.

use std::cmp::Reverse;

use lbc_aws_types::{AcceleratorListenerSpec, AcceleratorSpec, EndpointGroup, EndpointGroupSpec, Operation, Tags};

use super::{
    DesiredAccelerator, DesiredEndpointGroup, DesiredListener, EndpointResolver, LiveAccelerator, LiveListener,
    PortSpan, common,
};
use crate::plan::ChangeKind;

#[derive(Clone, Debug, PartialEq)]
pub enum AcceleratorWrite {
    CreateAccelerator(AcceleratorSpec, Vec<String>, Tags),
    UpdateAccelerator(AcceleratorSpec),
    DeleteAccelerator,
    Tag(Tags),
    Untag(Vec<String>),
    CreateListener(AcceleratorListenerSpec),
    UpdateListener(String, AcceleratorListenerSpec),
    DeleteListener(String),
    /// Without a listener's ARN, in the listener that was created last.
    CreateEndpointGroup(Option<String>, EndpointGroupSpec),
    UpdateEndpointGroup(String, EndpointGroupSpec),
    DeleteEndpointGroup(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct AcceleratorStep {
    pub write: AcceleratorWrite,
    /// Such as `listener TCP 80,443`.
    pub subject: String,
    pub cause: String,
}

impl AcceleratorStep {
    pub fn change(&self) -> ChangeKind {
        match self.write {
            AcceleratorWrite::CreateAccelerator(..)
            | AcceleratorWrite::CreateListener(_)
            | AcceleratorWrite::CreateEndpointGroup(..) => ChangeKind::Create,
            AcceleratorWrite::DeleteAccelerator
            | AcceleratorWrite::DeleteListener(_)
            | AcceleratorWrite::DeleteEndpointGroup(_) => ChangeKind::Delete,
            _ => ChangeKind::Modify,
        }
    }

    pub fn operation(&self) -> Operation {
        match self.write {
            AcceleratorWrite::CreateAccelerator(..) => Operation::CreateAccelerator,
            AcceleratorWrite::UpdateAccelerator(_) => Operation::UpdateAccelerator,
            AcceleratorWrite::DeleteAccelerator => Operation::DeleteAccelerator,
            AcceleratorWrite::Tag(_) => Operation::TagResource,
            AcceleratorWrite::Untag(_) => Operation::UntagResource,
            AcceleratorWrite::CreateListener(_) => Operation::CreateAcceleratorListener,
            AcceleratorWrite::UpdateListener(..) => Operation::UpdateAcceleratorListener,
            AcceleratorWrite::DeleteListener(_) => Operation::DeleteAcceleratorListener,
            AcceleratorWrite::CreateEndpointGroup(..) => Operation::CreateEndpointGroup,
            AcceleratorWrite::UpdateEndpointGroup(..) => Operation::UpdateEndpointGroup,
            AcceleratorWrite::DeleteEndpointGroup(_) => Operation::DeleteEndpointGroup,
        }
    }
}

pub fn plan(
    desired: &DesiredAccelerator,
    live: Option<&LiveAccelerator>,
    endpoints: &EndpointResolver,
    external_tags: &[String],
) -> Vec<AcceleratorStep> {
    let mut steps = Steps::default();
    steps.accelerator(desired, live, external_tags);
    let before = live.map_or(&[][..], |live| &live.listeners);
    let listeners: Vec<_> = desired.listeners.iter().map(|wanted| with_stand_ins(wanted, before, endpoints)).collect();
    let (pairs, unwanted) = pair(&listeners, before);
    unwanted.into_iter().for_each(|listener| steps.delete_listener(listener, "no longer in the manifest"));
    let mut pairs: Vec<_> = pairs.into_iter().map(|(wanted, live)| (wanted, live.cloned())).collect();
    steps.release_overrides(&mut pairs);
    steps.release_ports(&listeners, &mut pairs);
    for (wanted, live) in &pairs {
        if let Some(LiveListener { listener, .. }) = live.as_ref().filter(|live| live.listener.spec != wanted.spec) {
            let write = AcceleratorWrite::UpdateListener(listener.arn.clone(), wanted.spec.clone());
            steps.add(write, name(&listener.spec), listener_changes(&listener.spec, &wanted.spec));
        }
    }
    for (wanted, live) in &pairs {
        steps.groups(wanted, live.as_ref(), endpoints);
    }
    steps.0
}

/// The last step must wait until AWS has deployed the others.
pub fn plan_deletion(live: &LiveAccelerator) -> Vec<AcceleratorStep> {
    const CAUSE: &str = "its object is being deleted";
    let mut steps = Steps::default();
    let spec = &live.accelerator.spec;
    let subject = format!("accelerator {}", spec.name);
    if spec.enabled {
        let disabled = AcceleratorSpec { enabled: false, ..spec.clone() };
        steps.add(
            AcceleratorWrite::UpdateAccelerator(disabled),
            subject.clone(),
            "disable it, so that it can be deleted",
        );
    }
    live.listeners.iter().for_each(|listener| steps.delete_listener(listener, CAUSE));
    steps.add(AcceleratorWrite::DeleteAccelerator, subject, CAUSE);
    steps.0
}

type ListenerPair<'a> = (&'a DesiredListener, Option<LiveListener>);

#[derive(Default)]
struct Steps(Vec<AcceleratorStep>);

impl Steps {
    fn add(&mut self, write: AcceleratorWrite, subject: String, cause: impl Into<String>) {
        self.0.push(AcceleratorStep { write, subject, cause: cause.into() });
    }

    fn accelerator(&mut self, desired: &DesiredAccelerator, live: Option<&LiveAccelerator>, external_tags: &[String]) {
        let DesiredAccelerator { spec, addresses, tags, .. } = desired;
        let subject = || format!("accelerator {}", spec.name);
        let Some(live) = live else {
            let write = AcceleratorWrite::CreateAccelerator(spec.clone(), addresses.clone(), tags.clone());
            return self.add(write, subject(), "it does not exist");
        };
        let now = &live.accelerator.spec;
        if now != spec {
            let cause = changes([
                change("name", &now.name, &spec.name),
                change("dual stack", &now.dual_stack, &spec.dual_stack),
                change("enabled", &now.enabled, &spec.enabled),
            ]);
            self.add(AcceleratorWrite::UpdateAccelerator(spec.clone()), subject(), cause);
        }
        let mut changed = tags.clone();
        changed.retain(|key, value| live.tags.get(key) != Some(value));
        if !changed.is_empty() {
            self.add(AcceleratorWrite::Tag(changed.clone()), subject(), format!("set tags {changed:?}"));
        }
        let stays = |key: &String| tags.contains_key(key) || external_tags.contains(key) || key.starts_with("aws:");
        let extra: Vec<_> = live.tags.keys().filter(|key| !stays(key)).cloned().collect();
        if !extra.is_empty() {
            self.add(AcceleratorWrite::Untag(extra.clone()), subject(), format!("remove tags {extra:?}"));
        }
    }

    fn delete_listener(&mut self, live: &LiveListener, cause: &str) {
        for group in &live.groups {
            self.add(
                AcceleratorWrite::DeleteEndpointGroup(group.arn.clone()),
                group_name(&live.listener.spec, &group.spec),
                cause,
            );
        }
        self.add(AcceleratorWrite::DeleteListener(live.listener.arn.clone()), name(&live.listener.spec), cause);
    }

    /// AWS refuses any step after which an override clashes with ports, so those in the way go before the rest.
    fn release_overrides(&mut self, pairs: &mut [ListenerPair]) {
        let wanted: Vec<&DesiredListener> = pairs.iter().map(|(wanted, _)| *wanted).collect();
        for (index, (own, live)) in pairs.iter_mut().enumerate() {
            let leads_to = |other: &DesiredListener, port| {
                other.groups.iter().any(|group| group.spec.port_overrides.values().any(|to| *to == port))
            };
            let fits = |from: u16, to: u16| {
                let clashes = |(n, other): (usize, &&DesiredListener)| {
                    listens(&other.spec, to) || (n != index && leads_to(other, to))
                };
                listens(&own.spec, from) && !wanted.iter().enumerate().any(clashes)
            };
            let Some(LiveListener { listener, groups }) = live else { continue };
            for group in groups {
                let before = group.spec.port_overrides.len();
                group.spec.port_overrides.retain(|from, to| fits(*from, *to));
                if group.spec.port_overrides.len() < before {
                    let write = AcceleratorWrite::UpdateEndpointGroup(group.arn.clone(), group.spec.clone());
                    self.add(
                        write,
                        group_name(&listener.spec, &group.spec),
                        "remove port overrides that are in the way",
                    );
                }
            }
        }
    }

    /// A port must have left its listener before another one can take it.
    fn release_ports(&mut self, all: &[DesiredListener], pairs: &mut [ListenerPair]) {
        for (own, live) in pairs {
            let Some(LiveListener { listener, .. }) = live else { continue };
            if all.iter().any(|other| other.spec != own.spec && !shared(&other.spec, &listener.spec).is_empty()) {
                let subject = name(&listener.spec);
                listener.spec.ports = shared(&own.spec, &listener.spec);
                let write = AcceleratorWrite::UpdateListener(listener.arn.clone(), listener.spec.clone());
                self.add(write, subject, "give up ports that move to another listener");
            }
        }
    }

    fn groups(&mut self, wanted: &DesiredListener, live: Option<&LiveListener>, endpoints: &EndpointResolver) {
        if live.is_none() {
            self.add(AcceleratorWrite::CreateListener(wanted.spec.clone()), name(&wanted.spec), "it does not exist");
        }
        let live_groups = live.map_or(&[][..], |live| &live.groups);
        for group in &wanted.groups {
            let subject = group_name(&wanted.spec, &group.spec);
            match live_groups.iter().find(|live| live.spec.region == group.spec.region) {
                Some(live) => self.update_group(subject, group, live, endpoints),
                None => {
                    let write = AcceleratorWrite::CreateEndpointGroup(
                        live.map(|live| live.listener.arn.clone()),
                        group.spec.clone(),
                    );
                    self.add(write, subject, format!("it does not exist; endpoints {}", endpoint_list(&group.spec)));
                }
            }
        }
        if wanted.groups.iter().any(|group| group.incomplete) {
            return;
        }
        for group in
            live_groups.iter().filter(|live| wanted.groups.iter().all(|group| group.spec.region != live.spec.region))
        {
            self.add(
                AcceleratorWrite::DeleteEndpointGroup(group.arn.clone()),
                group_name(&wanted.spec, &group.spec),
                "no longer in the manifest",
            );
        }
    }

    fn update_group(
        &mut self,
        subject: String,
        wanted: &DesiredEndpointGroup,
        live: &EndpointGroup,
        endpoints: &EndpointResolver,
    ) {
        let mut wanted = wanted.clone();
        let now = &live.spec;
        keep_endpoints(&mut wanted, now, endpoints);
        let spec = wanted.spec;
        if spec != *now {
            let cause = changes([
                change("traffic percentage", &now.traffic_percentage, &spec.traffic_percentage),
                change("port overrides", &format!("{:?}", now.port_overrides), &format!("{:?}", spec.port_overrides)),
                change("endpoints", &endpoint_list(now), &endpoint_list(&spec)),
            ]);
            self.add(AcceleratorWrite::UpdateEndpointGroup(live.arn.clone(), spec), subject, cause);
        }
    }
}

/// While a group waits for an endpoint, those that serve its ports now go on, also if they are another listener's.
fn with_stand_ins(wanted: &DesiredListener, live: &[LiveListener], endpoints: &EndpointResolver) -> DesiredListener {
    let mut listener = wanted.clone();
    let serving = live.iter().filter(|live| !shared(&wanted.spec, &live.listener.spec).is_empty());
    for now in serving.flat_map(|live| &live.groups) {
        if let Some(group) = listener.groups.iter_mut().find(|group| group.spec.region == now.spec.region) {
            keep_endpoints(group, &now.spec, endpoints);
        }
    }
    listener
}

fn keep_endpoints(group: &mut DesiredEndpointGroup, now: &EndpointGroupSpec, endpoints: &EndpointResolver) {
    for (id, settings) in now.endpoints.iter().filter(|(id, _)| group.incomplete && !endpoints.is_gone(id, &now.region))
    {
        group.spec.endpoints.entry(id.clone()).or_insert(*settings);
    }
}

/// Each desired listener with the live one that it grows out of, and the live ones that are left over.
fn pair<'d, 'l>(
    desired: &'d [DesiredListener],
    live: &'l [LiveListener],
) -> (Vec<(&'d DesiredListener, Option<&'l LiveListener>)>, Vec<&'l LiveListener>) {
    let overlap = |wanted: &DesiredListener, live: &LiveListener| -> u32 {
        shared(&wanted.spec, &live.listener.spec).iter().map(|(from, to)| u32::from(to - from) + 1).sum()
    };
    let mut candidates = Vec::new();
    for (l, live) in live.iter().enumerate() {
        let free = desired.iter().all(|wanted| overlap(wanted, live) == 0);
        for (d, wanted) in desired.iter().enumerate() {
            if overlap(wanted, live) > 0 || (free && wanted.spec.transport == live.listener.spec.transport) {
                candidates.push((Reverse(overlap(wanted, live)), d, l));
            }
        }
    }
    candidates.sort_unstable();
    let mut pairs: Vec<_> = desired.iter().map(|wanted| (wanted, None)).collect();
    let mut unpaired: Vec<_> = live.iter().map(Some).collect();
    for (_, d, l) in candidates {
        if pairs[d].1.is_none() {
            pairs[d].1 = unpaired[l].take();
        }
    }
    (pairs, unpaired.into_iter().flatten().collect())
}

fn shared(a: &AcceleratorListenerSpec, b: &AcceleratorListenerSpec) -> Vec<PortSpan> {
    let ranges = a.ports.iter().flat_map(|x| b.ports.iter().filter_map(move |y| common(*x, *y)));
    ranges.filter(|_| a.transport == b.transport).collect()
}

fn listens(listener: &AcceleratorListenerSpec, port: u16) -> bool {
    listener.ports.iter().any(|&(from, to)| (from..=to).contains(&port))
}

fn port_list(listener: &AcceleratorListenerSpec) -> String {
    let range = |&(from, to): &PortSpan| if from == to { from.to_string() } else { format!("{from}-{to}") };
    listener.ports.iter().map(range).collect::<Vec<_>>().join(",")
}

fn endpoint_list(group: &EndpointGroupSpec) -> String {
    let entries = group.endpoints.iter().map(|(id, settings)| {
        let hidden = if settings.preserve_client_ip { "" } else { ", without client addresses" };
        format!("{} (weight {}{hidden})", id.rsplit(":loadbalancer/").next().unwrap_or(id), settings.weight)
    });
    format!("[{}]", entries.collect::<Vec<_>>().join(", "))
}

fn name(listener: &AcceleratorListenerSpec) -> String {
    format!("listener {} {}", listener.transport, port_list(listener))
}

fn group_name(listener: &AcceleratorListenerSpec, group: &EndpointGroupSpec) -> String {
    format!("endpoint group {} of {}", group.region, name(listener))
}

fn listener_changes(now: &AcceleratorListenerSpec, wanted: &AcceleratorListenerSpec) -> String {
    let affinity = change("source address affinity", &now.source_ip_affinity, &wanted.source_ip_affinity);
    changes([change("ports", &port_list(now), &port_list(wanted)), affinity])
}

fn change<T: PartialEq + std::fmt::Display>(what: &str, from: &T, to: &T) -> Option<String> {
    (from != to).then(|| format!("{what} {from} -> {to}"))
}

fn changes(changes: impl IntoIterator<Item = Option<String>>) -> String {
    changes.into_iter().flatten().collect::<Vec<_>>().join("; ")
}
