//! Who may reach the listeners: the managed security group.

use std::collections::BTreeSet;

use ipnet::IpNet;
use lbc_aws::{IpAddressType, Permission, Source, Tags};

use super::agree::Setting;
use super::listener::Port;
use super::{Group, Waits};
use crate::annotations::alb;
use crate::build::names;
use crate::build::security_groups::Sources;
use crate::model::ManagedSecurityGroup;

pub fn managed_group(group: &Group, inbound: Vec<Permission>, tags: &Tags) -> ManagedSecurityGroup {
    ManagedSecurityGroup {
        name: names::ingress_security_group(&group.settings.cluster_name, &group.roster.id),
        inbound: inbound.into_iter().collect(),
        tags: tags.clone(),
    }
}

pub fn permissions<'a>(group: &Group<'a>, port: &Port<'a>, addresses: IpAddressType) -> Result<Vec<Permission>, Waits> {
    let (mut live_cidrs, mut live_lists) = (BTreeSet::new(), BTreeSet::new());
    for permission in
        group.facts.live.managed_group_inbound.iter().filter(|one| one.from_port == i32::from(port.number))
    {
        match &permission.source {
            Source::Cidr(cidr) => live_cidrs.extend([*cidr]),
            Source::PrefixList(id) => live_lists.extend([id.clone()]),
            Source::Group(_) => {}
        }
    }
    let is_open = !live_cidrs.is_empty() || !live_lists.is_empty();
    let usable = |cidrs: &BTreeSet<IpNet>| -> BTreeSet<IpNet> {
        cidrs.iter().copied().filter(|cidr| addresses != IpAddressType::Ipv4 || matches!(cidr, IpNet::V4(_))).collect()
    };

    let setting = Setting::new(alb::SECURITY_GROUP_PREFIX_LISTS, is_open.then_some(live_lists), BTreeSet::new());
    let setting = setting.on_port(port.number).protects(|_| true);
    let prefix_lists = group.agree(&port.members, setting, |member| member.listeners.prefix_lists.clone())?;

    let cidrs = if !prefix_lists.is_empty() && port.members.iter().all(|member| member.listeners.cidrs.is_absent()) {
        // Even while a member is held, prefix lists end the open default.
        live_cidrs.into_iter().filter(|cidr| group.sleeper.is_some() && cidr.prefix_len() > 0).collect()
    } else {
        let everyone = usable(&Sources::everyone().into_iter().collect());
        let setting = Setting::new(alb::INBOUND_CIDRS, is_open.then_some(live_cidrs), everyone);
        let setting = setting.on_port(port.number).protects(is_restricted).narrows(is_restricted);
        group.agree(&port.members, setting, |member| member.listeners.cidrs.as_ref().map(usable))?
    };
    let sources = Sources { cidrs: Vec::from_iter(cidrs), prefix_lists: Vec::from_iter(prefix_lists), path_mtu: false };
    Ok(sources.permissions(addresses, "tcp", port.number))
}

fn is_restricted(cidrs: &BTreeSet<IpNet>) -> bool {
    cidrs.iter().all(|cidr| cidr.prefix_len() > 0)
}
