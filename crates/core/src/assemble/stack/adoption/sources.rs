//! Who may reach an adopted load balancer: those whom its security groups admitted, until a manifest says otherwise.

use std::collections::BTreeSet;

use ipnet::IpNet;
use lbc_aws_types::{IpAddressType, Permission, Source};

use super::{is_unsettled, keeps};
use crate::api::TargetGroupBindingSpec;
use crate::assemble::Fault;
use crate::assemble::security_groups::{SecurityGroups, Sources};
use crate::assemble::stack::listener::SharedPort;
use crate::assemble::stack::{Attempt, Blocked, Participant};
use crate::diagnostic::{Code, Field, Kind};
use crate::limits;
use crate::model::{AdoptedSetting, Balancer, SecurityGroupRef, TargetGroup, Targets};

/// The rules for a port of the managed security group, unless they follow the manifests.
pub(in crate::assemble::stack) fn kept_sources(
    attempt: &Attempt,
    port: &SharedPort,
    protocols: &BTreeSet<&str>,
    addresses: IpAddressType,
) -> Result<Option<Vec<Permission>>, Blocked> {
    let number = port.number;
    let setting = AdoptedSetting::Sources(number);
    if !is_unsettled(attempt, setting) {
        return Ok(None);
    }
    let live = &attempt.facts.live;
    let mut inbound = inbound_of(attempt, former_groups(attempt))?;
    // Until it is attached, the managed group tells of another load balancer, or of none.
    let attached = attempt.live().map(|main| &main.balancer.security_groups);
    if attached.is_none_or(|attached| live.managed_security_group_id.iter().any(|id| attached.contains(id))) {
        inbound.extend(live.managed_security_group_inbound.iter().cloned());
    }
    let mut sources = sources_for(attempt, &inbound, number);
    sources.retain(|source| is_usable(source, addresses));

    let is_open = everyone().iter().filter(|all| is_usable(all, addresses)).all(|all| sources.contains(all));
    let names: Vec<String> = sources.iter().map(ToString::to_string).collect();
    let names = if names.is_empty() { "nobody".into() } else { names.join(", ") };
    let kept = (!is_open).then(|| format!("the sources of port {number} ({names})"));
    if !keeps(attempt, setting, kept, |member| states_sources(member, number)) {
        return Ok(None);
    }
    let mut rules: Vec<Permission> = inbound.into_iter().filter(|rule| rule.protocol.starts_with("icmp")).collect();
    for (protocol, source) in protocols.iter().flat_map(|protocol| sources.iter().map(move |one| (protocol, one))) {
        let (from_port, to_port) = (number.into(), number.into());
        rules.push(Permission { protocol: (*protocol).into(), from_port, to_port, source: source.clone() });
    }
    Ok(Some(rules))
}

/// Those that a port has. A new port gets those that all others admit.
fn sources_for(attempt: &Attempt, inbound: &[Permission], port: u16) -> BTreeSet<Source> {
    let own = admitted(inbound, port);
    let came_with_it = attempt.facts.live.adoption.iter().any(|adoption| adoption.record.ports.contains(&port));
    if came_with_it || !own.is_empty() {
        return own;
    }
    let listeners = attempt.live().into_iter().flat_map(|live| &live.listeners);
    let mut others: Vec<u16> = listeners.map(|one| one.spec.port).filter(|other| *other != port).collect();
    if others.is_empty() {
        let ranges = inbound.iter().filter(|rule| !rule.protocol.starts_with("icmp"));
        others = ranges.filter_map(|rule| u16::try_from(rule.from_port).ok()).collect();
    }
    others.retain(|other| is_unsettled(attempt, AdoptedSetting::Sources(*other)));
    let by_port: Vec<BTreeSet<Source>> = others.iter().map(|other| admitted(inbound, *other)).collect();
    let candidates = by_port.iter().flatten().cloned().chain(everyone());
    candidates.filter(|source| by_port.iter().all(|sources| includes(sources, source))).collect()
}

/// A Service without ranges asks for everybody, so that tells nothing.
fn states_sources(member: &Participant, port: u16) -> bool {
    let listeners = &member.listeners;
    let cidrs = listeners.cidrs.on(port);
    let is_a_default = member.object.kind == Kind::Service
        && cidrs.stated().is_some_and(|cidrs| cidrs.iter().copied().eq(Sources::everyone()));
    let has_lists = listeners.prefix_lists.stated().is_some_and(|lists| !lists.is_empty());
    member.port(port).is_some() && (has_lists || (!cidrs.is_absent() && !is_a_default))
}

/// The groups that it came with stay for as long as they serve others. Holds whoever asks for what they would undo.
pub(in crate::assemble::stack) fn check_former_groups(
    attempt: &Attempt,
    balancer: &Balancer,
    groups: &SecurityGroups,
    managed: &BTreeSet<Permission>,
) -> Result<(), Blocked> {
    let Some(adoption) = &attempt.facts.live.adoption else { return Ok(()) };
    let ports: Vec<u16> = balancer.listeners.iter().map(|listener| listener.spec.port).collect();
    if !groups.has_managed() {
        ports.iter().for_each(|port| attempt.settle(AdoptedSetting::Sources(*port)));
    }
    let own: Vec<&String> = groups
        .attached
        .iter()
        .filter_map(|one| if let SecurityGroupRef::Id(id) = one { Some(id) } else { None })
        .collect();
    let former: Vec<&String> = former_groups(attempt).filter(|id| !own.contains(id)).collect();
    let serve_others = adoption.has_foreign_targets || adoption.routes.iter().any(|old| !ports.contains(&old.port));
    if former.is_empty() || !serve_others {
        return Ok(());
    }
    let total = former.len() + groups.attached.len();
    if total > limits::SECURITY_GROUPS.most {
        let message = format!(
            "the adopted load balancer needs its {} security groups and {} more, and can have {}",
            former.len(),
            groups.attached.len(),
            limits::SECURITY_GROUPS.most
        );
        let fix = "name its security groups in the manifest as your own, or detach some in AWS";
        return Err(attempt.blame(Fault::new(Code::NotAdoptable, message, fix), |_| &Field::Object, |_| true));
    }

    let mut wanted = inbound_of(attempt, own.into_iter())?;
    wanted.extend(managed.iter().cloned());
    for id in former {
        let inbound = inbound_of(attempt, [id].into_iter())?;
        for &port in &ports {
            let allowed = admitted(&wanted, port);
            // A rule that names a security group is between the user's own resources.
            let is_a_stranger = |source: &Source| {
                !matches!(source, Source::Group(_))
                    && is_usable(source, balancer.spec.ip_address_type)
                    && !includes(&allowed, source)
            };
            let Some(stranger) = admitted(&inbound, port).into_iter().find(is_a_stranger) else { continue };
            let message = format!(
                "the adopted load balancer keeps {id} for its former targets and ports, and that lets {stranger} in on port {port}"
            );
            let fix = "narrow that group's rules, or state this only when the former routes are gone";
            for member in attempt.active_voters() {
                if !member.balancer.security_groups.is_absent() {
                    member.report(Code::Unenforceable, &member.balancer.security_groups.at.field, &message, fix);
                } else if states_sources(member, port) {
                    member.report(Code::Unenforceable, &member.listeners.sources_at().field, &message, fix);
                }
            }
        }
    }
    Ok(())
}

/// Without security groups, an NLB's sources are in its targets' node rules. Holds whoever states no sources, and would
/// admit clients that the former targets are not known to admit.
pub(in crate::assemble::stack) fn check_node_rules(attempt: &Attempt, groups: &[TargetGroup]) {
    let Some(adoption) = attempt.facts.live.adoption.as_ref().filter(|adoption| !adoption.record.has_begun) else {
        return;
    };
    let wanted = groups.iter().flat_map(|group| match &group.targets {
        Targets::Binding(binding) => ranges_of(&binding.spec),
        _ => Vec::new(),
    });
    let wanted: Vec<Source> = wanted.collect();
    if wanted.is_empty() {
        return;
    }
    // Only a binding that a controller made in this cluster tells whom its targets admit.
    let known_ranges = |arn: &String| {
        let ranges = ranges_of(&attempt.cluster.generated_binding(arn)?.spec);
        (!ranges.is_empty()).then(|| BTreeSet::from_iter(ranges))
    };
    let mut former = adoption.routes.iter().flat_map(|route| route.spec.actions.target_groups());
    let shortfall = former.find_map(|arn| match known_ranges(arn) {
        Some(admitted) => {
            let stranger = wanted.iter().find(|range| !includes(&admitted, range))?;
            Some(format!("its targets keep {stranger} out"))
        }
        None => Some("the controller cannot tell whom its targets keep out".into()),
    });
    let Some(shortfall) = shortfall else { return };
    for member in attempt.active_voters().filter(|member| member.listeners.cidrs.all.is_absent()) {
        let message = format!("the adopted load balancer has no security groups, and {shortfall}");
        let fix = "state the source ranges that it is to admit, or 0.0.0.0/0 for everybody";
        member.report(Code::NotAdoptable, &member.listeners.sources_at().field, message, fix);
    }
}

fn ranges_of(binding: &TargetGroupBindingSpec) -> Vec<Source> {
    let peers = binding.networking.iter().flat_map(|networking| &networking.ingress).flat_map(|rule| &rule.from);
    peers.filter_map(|peer| peer.ip_block.as_ref()?.cidr.parse().ok()).map(Source::Cidr).collect()
}

/// Those that it came with and still has, except the one that the cluster's load balancers share.
fn former_groups<'a>(attempt: &Attempt<'a>) -> impl Iterator<Item = &'a String> {
    let live = &attempt.facts.live;
    let shared = attempt.settings.backend_security_group.as_ref().or(live.shared_security_group_id.as_ref());
    let attached = attempt.live().into_iter().flat_map(|main| &main.balancer.security_groups);
    attached.filter(move |id| {
        Some(*id) != shared && live.adoption.iter().any(|adoption| adoption.record.security_groups.contains(*id))
    })
}

fn inbound_of<'g>(attempt: &Attempt, ids: impl Iterator<Item = &'g String>) -> Result<Vec<Permission>, Blocked> {
    // All are asked for before any error returns, so that one round of reads answers them.
    let found: Vec<_> = ids.map(|id| attempt.facts.inbound(id)).collect();
    let found: Result<Vec<&[Permission]>, _> = found.into_iter().collect();
    found.map(|rules| rules.concat()).map_err(|cause| attempt.blame(cause.into(), |_| &Field::Object, |_| true))
}

fn admitted(inbound: &[Permission], port: u16) -> BTreeSet<Source> {
    inbound.iter().filter(|rule| rule.opens(port)).map(|rule| rule.source.clone()).collect()
}

fn everyone() -> Vec<Source> {
    Sources::everyone().into_iter().map(Source::Cidr).collect()
}

fn is_usable(source: &Source, addresses: IpAddressType) -> bool {
    addresses != IpAddressType::Ipv4 || !matches!(source, Source::Cidr(IpNet::V6(_)))
}

fn includes(sources: &BTreeSet<Source>, source: &Source) -> bool {
    sources.iter().any(|wide| match (wide, source) {
        (Source::Cidr(wide), Source::Cidr(narrow)) => wide.contains(narrow),
        (Source::Cidr(wide), _) => wide.prefix_len() == 0,
        _ => wide == source,
    })
}
