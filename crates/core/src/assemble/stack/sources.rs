//! Who may reach a port: its rules in the managed security group.

use std::collections::BTreeSet;

use ipnet::IpNet;
use lbc_aws_types::{IpAddressType, Permission, Source};

use super::agreement::{Setting, carry_over};
use super::listener::SharedPort;
use super::{Attempt, Blocked, Participant, access, adoption};
use crate::annotations::Reading;
use crate::assemble::security_groups::Sources;
use crate::facts::LiveRoute;

pub(super) fn permissions<'a>(
    attempt: &Attempt<'a>,
    port: &SharedPort<'a>,
    addresses: IpAddressType,
) -> Result<Vec<Permission>, Blocked> {
    let active = || port.voters.iter().filter(|member| member.is_active());
    let requests = active().filter_map(|member| member.port(port.number));
    let protocols: BTreeSet<&str> = requests.flat_map(|request| &request.ip_protocols).copied().collect();
    if let Some(kept) = adoption::kept_sources(attempt, port, &protocols, addresses)? {
        return Ok(kept);
    }
    let mut sources = agree(attempt, port, addresses)?;
    sources.path_mtu = active().any(|member| member.listeners.path_mtu);
    Ok(protocols.into_iter().flat_map(|protocol| sources.permissions(addresses, protocol, port.number)).collect())
}

fn agree<'a>(attempt: &Attempt<'a>, port: &SharedPort<'a>, addresses: IpAddressType) -> Result<Sources, Blocked> {
    let number = port.number;
    let live = live_sources(attempt, number);
    let is_open = live != Sources::default();
    let voters = &voters(port);
    let states_cidrs = voters.iter().any(|member| !member.listeners.cidrs.is_absent_on(number));
    let states_lists = voters.iter().any(|member| !member.listeners.prefix_lists.is_absent());
    if !(is_open || states_cidrs || states_lists)
        && let Some(kept) = kept_on_another_port(attempt, number, voters)
    {
        return Ok(kept);
    }
    access::check_joined_sources(attempt, voters, &live);
    let mut live_cidrs = BTreeSet::from_iter(live.cidrs);
    let live_lists = BTreeSet::from_iter(live.prefix_lists);
    let usable = |cidrs: &BTreeSet<IpNet>| -> BTreeSet<IpNet> {
        cidrs.iter().copied().filter(|cidr| addresses != IpAddressType::Ipv4 || matches!(cidr, IpNet::V4(_))).collect()
    };

    let setting = Setting::new(is_open.then_some(live_lists), BTreeSet::new()).on_port(number).protects(|_| true);
    // Ranges that a member states are another value for the same restriction.
    let setting = setting.lasts(if states_cidrs { |_| false } else { |_| true });
    let prefix_lists = setting.agree_among(attempt, voters, |member| member.listeners.prefix_lists.clone())?;
    let cidrs = if !prefix_lists.is_empty() && !states_cidrs {
        // Even while a member is held, prefix lists end the open default.
        live_cidrs.retain(|cidr| cidr.prefix_len() > 0);
        let setting = Setting::new(is_open.then_some(live_cidrs), BTreeSet::new()).on_port(number);
        let setting = setting.lasts(if states_lists { |_| false } else { |_| true });
        setting.agree_among(attempt, voters, |member| member.listeners.cidrs.all.with(Reading::Absent))?
    } else {
        let everyone = usable(&Sources::everyone().into_iter().collect());
        let setting = Setting::new(is_open.then_some(live_cidrs), everyone).on_port(number);
        let setting = setting.protects(is_restricted).lasts(is_restricted);
        setting.agree_among(attempt, voters, |member| member.listeners.cidrs.on(number).map(usable))?
    };
    Ok(Sources { cidrs: Vec::from_iter(cidrs), prefix_lists: Vec::from_iter(prefix_lists), path_mtu: false })
}

fn live_sources(attempt: &Attempt, port: u16) -> Sources {
    let mut sources = Sources::default();
    let inbound = &attempt.facts.live.managed_security_group_inbound;
    for permission in inbound.iter().filter(|one| one.from_port == i32::from(port)) {
        match &permission.source {
            Source::Cidr(cidr) => sources.cidrs.push(*cidr),
            Source::PrefixList(id) => sources.prefix_lists.push(id.clone()),
            Source::Group(_) => {}
        }
    }
    sources
}

/// A held member that was never served has no routes to protect, so its sources must not add to another's.
fn voters<'a>(port: &SharedPort<'a>) -> Vec<&'a Participant<'a>> {
    let is_restricted = port.voters.iter().any(|member| member.is_served() && member.listeners.sources().restricts());
    port.voters.iter().copied().filter(|member| !is_restricted || member.is_served()).collect()
}

/// The sources that have outlived their author on a port from which members are coming to this new one.
fn kept_on_another_port(attempt: &Attempt, port: u16, voters: &[&Participant]) -> Option<Sources> {
    let listeners = &voters.first()?.listeners;
    let names = [listeners.cidrs.all.at.name(), listeners.prefix_lists.at.name()];
    let is_a_voters = |route: &&LiveRoute| voters.iter().any(|member| route.owner.as_ref() == Some(&member.object));
    let former_ports: BTreeSet<u16> =
        attempt.facts.live.routes.iter().filter(is_a_voters).map(|route| route.port).collect();
    former_ports.into_iter().find_map(|former| {
        let sources = Some(live_sources(attempt, former)).filter(Sources::restricts)?;
        let carried = names.map(|name| carry_over(attempt, name, former, port));
        carried.contains(&true).then_some(sources)
    })
}

fn is_restricted(cidrs: &BTreeSet<IpNet>) -> bool {
    cidrs.iter().all(|cidr| cidr.prefix_len() > 0)
}
