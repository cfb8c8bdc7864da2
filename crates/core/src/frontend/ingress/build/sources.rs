//! Who may reach the listeners: the managed security group.

use std::collections::BTreeSet;

use ipnet::IpNet;
use lbc_aws_types::{IpAddressType, Permission, Source, Tags};

use super::agree::Setting;
use super::listener::Port;
use super::{Group, Waits, access};
use crate::annotations::{Reading, alb};
use crate::assemble::names;
use crate::assemble::security_groups::Sources;
use crate::facts::LiveRoute;
use crate::frontend::ingress::member::Member;
use crate::model::ManagedSecurityGroup;

pub fn managed_security_group(group: &Group, inbound: Vec<Permission>, tags: &Tags) -> ManagedSecurityGroup {
    ManagedSecurityGroup {
        name: names::ingress_security_group(&group.settings.cluster_name, &group.membership.id),
        inbound: inbound.into_iter().collect(),
        tags: tags.clone(),
    }
}

pub fn permissions<'a>(group: &Group<'a>, port: &Port<'a>, addresses: IpAddressType) -> Result<Vec<Permission>, Waits> {
    let live = live_sources(group, port.number);
    let is_open = live != Sources::default();
    let members = &voters(port);
    if !is_open && let Some(kept) = kept_on_another_port(group, port, members) {
        return Ok(kept.permissions(addresses, "tcp", port.number));
    }
    access::check_joined_sources(group, members, &live);
    let mut live_cidrs = BTreeSet::from_iter(live.cidrs);
    let live_lists = BTreeSet::from_iter(live.prefix_lists);
    let usable = |cidrs: &BTreeSet<IpNet>| -> BTreeSet<IpNet> {
        cidrs.iter().copied().filter(|cidr| addresses != IpAddressType::Ipv4 || matches!(cidr, IpNet::V4(_))).collect()
    };

    let setting = Setting::new(alb::SECURITY_GROUP_PREFIX_LISTS, is_open.then_some(live_lists), BTreeSet::new());
    // Ranges that a member states are another value for the same restriction.
    let states_cidrs = members.iter().any(|member| !member.listeners.cidrs.is_absent());
    let setting =
        setting.on_port(port.number).protects(|_| true).lasts(if states_cidrs { |_| false } else { |_| true });
    let prefix_lists = group.agree(members, setting, |member| member.listeners.prefix_lists.clone())?;

    let cidrs = if !prefix_lists.is_empty() && !states_cidrs {
        // Even while a member is held, prefix lists end the open default.
        live_cidrs.retain(|cidr| cidr.prefix_len() > 0);
        let setting = Setting::new(alb::INBOUND_CIDRS, is_open.then_some(live_cidrs), BTreeSet::new());
        let states_lists = members.iter().any(|member| !member.listeners.prefix_lists.is_absent());
        let setting = setting.on_port(port.number).lasts(if states_lists { |_| false } else { |_| true });
        group.agree(members, setting, |_| Reading::Absent)?
    } else {
        let everyone = usable(&Sources::everyone().into_iter().collect());
        let setting = Setting::new(alb::INBOUND_CIDRS, is_open.then_some(live_cidrs), everyone);
        let setting = setting.on_port(port.number).protects(is_restricted).lasts(is_restricted);
        group.agree(members, setting, |member| member.listeners.cidrs.as_ref().map(usable))?
    };
    let sources = Sources { cidrs: Vec::from_iter(cidrs), prefix_lists: Vec::from_iter(prefix_lists), path_mtu: false };
    Ok(sources.permissions(addresses, "tcp", port.number))
}

fn live_sources(group: &Group, port: u16) -> Sources {
    let mut sources = Sources::default();
    for permission in
        group.facts.live.managed_security_group_inbound.iter().filter(|one| one.from_port == i32::from(port))
    {
        match &permission.source {
            Source::Cidr(cidr) => sources.cidrs.push(*cidr),
            Source::PrefixList(id) => sources.prefix_lists.push(id.clone()),
            Source::Group(_) => {}
        }
    }
    sources
}

/// A held member that was never served has no routes to protect, so its sources must not add to another's.
fn voters<'a>(port: &Port<'a>) -> Vec<&'a Member<'a>> {
    let is_served = |member: &&Member| member.is_active() || member.was_deployed();
    let is_restricted =
        port.members.iter().copied().filter(is_served).any(|member| member.listeners.sources().restricts());
    port.members.iter().copied().filter(|member| !is_restricted || is_served(member)).collect()
}

/// The sources that have outlived their author on a port from which members are coming to this new one.
fn kept_on_another_port(group: &Group, port: &Port, members: &[&Member]) -> Option<Sources> {
    if members.iter().any(|member| !member.listeners.cidrs.is_absent() || !member.listeners.prefix_lists.is_absent()) {
        return None;
    }
    let keys = [alb::INBOUND_CIDRS.short_name(), alb::SECURITY_GROUP_PREFIX_LISTS.short_name()];
    let is_a_members = |route: &&LiveRoute| members.iter().any(|member| route.owner.as_ref() == Some(member.object()));
    let former_ports: BTreeSet<u16> =
        group.facts.live.routes.iter().filter(is_a_members).map(|route| route.port).collect();
    former_ports.into_iter().find_map(|former| {
        let sources = Some(live_sources(group, former)).filter(Sources::restricts)?;
        let carried = keys.into_iter().filter(|key| group.carry_over(key, former, port.number));
        (carried.count() > 0).then_some(sources)
    })
}

fn is_restricted(cidrs: &BTreeSet<IpNet>) -> bool {
    cidrs.iter().all(|cidr| cidr.prefix_len() > 0)
}
