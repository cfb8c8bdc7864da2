//! Who hears of AWS's refusal of a shared setting, and who is held by it.

use super::Participant;
use crate::assemble::contribution::{Attribution, MemberRole};
use crate::diagnostic::{Kind, ObjectRef};
use crate::model::{Authors, Balancer, SharedSetting, Stack};

pub(super) fn of(members: &[Participant], stack: &Stack, attribution: Attribution) -> Authors {
    let mut authors = Authors::default();
    match attribution {
        Attribution::Stating => {
            for member in members {
                stated_by(member).for_each(|setting| authors.add(setting, &member.object));
            }
        }
        Attribution::Guarded => {
            let owner = members.iter().find(|member| member.role == MemberRole::Owner);
            if let Some((owner, balancer)) = owner.zip(stack.balancers.first()) {
                add_owner_and_guarded(&mut authors, &owner.object, balancer);
            }
        }
        Attribution::Everybody => {}
    }
    authors
}

fn stated_by<'a>(member: &'a Participant) -> impl Iterator<Item = SharedSetting> + 'a {
    let balancer = &member.balancer;
    let listeners = &member.listeners;
    // The sources of a Service concern its own ports, and are not shared.
    let shares_no_sources =
        member.object.kind == Kind::Service || (listeners.cidrs.all.is_absent() && listeners.prefix_lists.is_absent());
    let addresses = [&balancer.elastic_ips, &balancer.private_ipv4_addresses, &balancer.ipv6_addresses];
    let states_no_identity = member.object.kind != Kind::Service
        || (balancer.name.is_absent() && addresses.iter().all(|list| list.is_absent()));
    let absences = [
        (SharedSetting::Identity, states_no_identity),
        (SharedSetting::WebAcl, balancer.web_acl.is_absent() && balancer.classic_web_acl.is_absent()),
        (SharedSetting::Shield, balancer.shield.is_absent()),
        (SharedSetting::Capacity, balancer.capacity.is_absent()),
        (
            SharedSetting::Placement,
            balancer.subnets.is_absent() && balancer.ip_address_type.is_absent() && balancer.ipam_pool.is_absent(),
        ),
        (SharedSetting::Access, balancer.security_groups.is_absent() && shares_no_sources),
    ];
    let of_ports = member.ports.iter().flat_map(|ports| ports.values()).map(|port| &port.attributes);
    let attributes = of_ports.chain([&balancer.attributes]).filter_map(|statement| statement.stated()).flatten();
    let tags = balancer.tags.stated().into_iter().flatten();
    let with_policy = member.port_numbers().filter(|port| !listeners.ssl_policy.is_absent_on(*port));
    absences
        .into_iter()
        .filter_map(|(setting, is_absent)| (!is_absent).then_some(setting))
        .chain(attributes.map(|(key, _)| SharedSetting::Attribute(key.clone())))
        .chain(tags.map(|(key, _)| SharedSetting::Tag(key.clone())))
        .chain(with_policy.map(SharedSetting::TlsPolicy))
        .chain(listeners.mutual_tls.by_port.keys().copied().map(SharedSetting::MutualTls))
}

/// A restriction is also each member's that it guards, so that no new rule is made while AWS refuses it.
fn add_owner_and_guarded(authors: &mut Authors, owner: &ObjectRef, balancer: &Balancer) {
    let of_listeners = balancer.listeners.iter().flat_map(|listener| listener.attributes.keys());
    let attributes = balancer.attributes.keys().chain(of_listeners).cloned().map(SharedSetting::Attribute);
    let tags = balancer.tags.keys().cloned().map(SharedSetting::Tag);
    let whole = [
        SharedSetting::Shield,
        SharedSetting::Capacity,
        SharedSetting::Placement,
        SharedSetting::WebAcl,
        SharedSetting::Access,
    ];
    attributes.chain(tags).chain(whole).for_each(|setting| authors.add(setting, owner));
    for listener in &balancer.listeners {
        let port = listener.spec.port;
        for member in &listener.owners {
            let guards = [
                SharedSetting::WebAcl,
                SharedSetting::Access,
                SharedSetting::TlsPolicy(port),
                SharedSetting::MutualTls(port),
            ];
            guards.into_iter().for_each(|setting| authors.add(setting, member));
        }
    }
}
