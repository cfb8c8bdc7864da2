//! Warnings about the settings that a member states and only the load balancer's owner can make.

use lbc_aws_types::{BalancerKind, IpAddressType, MutualTls, Scheme, Switch};

use super::report_shortfall;
use crate::assemble::contribution::{StatedAt, Statement};
use crate::assemble::stack::{Attempt, Participant};
use crate::assemble::subnets::SubnetChoice;
use crate::diagnostic::Code;
use crate::facts::LiveBalancer;

pub(super) fn warn(attempt: &Attempt, member: &Participant) {
    let mut unapplied = never_compared(member);
    unapplied.extend(attempt.live().map(|live| differing(member, live)).unwrap_or_default());
    if attempt.conventions.kind == BalancerKind::Application {
        unapplied.extend(of_listeners(member, attempt.live()));
    }
    let cause = |setting| format!("the owner of the load balancer decides on {setting}");
    let fix = "remove it, and ask the owner for the setting";
    for (setting, at) in unapplied {
        attempt.remark(member, Code::NoEffect, &at.field, format!("{}, so this has no effect", cause(setting)), fix);
    }
    for (setting, at) in attempt.live().map(|live| keeping_clients_out(member, live)).unwrap_or_default() {
        report_shortfall(attempt, member, Code::NoEffect, &at.field, cause(setting), fix);
    }
    let stated = &member.balancer;
    if !stated.security_groups.is_absent() && stated.manage_backend_rules.stated() == Some(&false) {
        let message = "with aws-lbc/existing-load-balancer, the nodes always admit the load balancer's security groups";
        attempt.remark(member, Code::NoEffect, &stated.manage_backend_rules.at.field, message, "remove this setting");
    }
    if attempt.conventions.kind == BalancerKind::Application {
        for field in member.defaults.iter().map(|default| &default.field) {
            let message = "the owner of the load balancer decides on its default action".into();
            let fix = "make it a rule with a host and the Prefix path /";
            report_shortfall(attempt, member, Code::NoEffect, field, message, fix);
        }
    }
}

/// The settings' names, and where they are stated.
type Unapplied<'m> = Vec<(&'static str, &'m StatedAt)>;

fn when<'m, T>(
    setting: &'static str,
    statement: &'m Statement<T>,
    asks_for_something: impl FnOnce(&T) -> bool,
) -> Option<(&'static str, &'m StatedAt)> {
    statement.stated().is_some_and(asks_for_something).then_some((setting, &statement.at))
}

/// Comparing these would cost calls to AWS, or a permission that the policy may lack.
fn never_compared<'m>(member: &'m Participant) -> Unapplied<'m> {
    let stated = &member.balancer;
    let class_sets_attributes = !stated.imposed.attributes.is_empty();
    let detaches =
        |acl: &'m Statement<Option<String>>| when("its web ACL", acl, |name| name.is_none() && acl.at.is_own());
    let found = [
        when("its attributes", &stated.attributes, |attributes| class_sets_attributes || !attributes.is_empty()),
        when("its Elastic IPs", &stated.elastic_ips, |_| true),
        when("its private addresses", &stated.private_ipv4_addresses, |_| true),
        when("its IPv6 addresses", &stated.ipv6_addresses, |_| true),
        when("its source NAT", &stated.source_nat, |switch| *switch == Switch::On),
        when("its address pool", &stated.customer_owned_pool, |_| true),
        when("its address pool", &stated.ipam_pool, |_| true),
        when("its Shield protection", &stated.shield, |on| *on),
        when("its reserved capacity", &stated.capacity, |units| *units > 0),
        when("an NLB in front of it", &stated.frontend_nlb.enabled, |on| *on),
        detaches(&stated.web_acl),
        detaches(&stated.classic_web_acl),
        member.listeners.path_mtu.then(|| ("the ICMP that it admits", member.listeners.sources_at())),
    ];
    found.into_iter().flatten().collect()
}

/// Without these, clients on the internet or with IPv6 do not reach the load balancer.
fn keeping_clients_out<'m>(member: &'m Participant, live: &LiveBalancer) -> Unapplied<'m> {
    let stated = &member.balancer;
    let spec = &live.balancer.spec;
    let found = [
        when("its scheme", &stated.scheme, |scheme| *scheme == Scheme::InternetFacing && *scheme != spec.scheme),
        // A dual-stack load balancer does all that one for IPv4 does.
        when("its address type", &stated.ip_address_type, |kind| {
            ![IpAddressType::Ipv4, spec.ip_address_type].contains(kind)
        }),
    ];
    found.into_iter().flatten().collect()
}

fn differing<'m>(member: &'m Participant, live: &LiveBalancer) -> Unapplied<'m> {
    let stated = &member.balancer;
    let spec = &live.balancer.spec;
    let has_subnet = |id: &String| spec.subnets.iter().any(|mapping| mapping.subnet_id == *id);
    let lacks_group = |id: &String| !live.balancer.security_groups.contains(id);
    let found = [
        when("its name", &stated.name, |name| *name != spec.name),
        when("its subnets", &stated.subnets, |choice| match choice {
            SubnetChoice::Discover => false,
            SubnetChoice::Listed(ids) => ids.len() != spec.subnets.len() || !ids.iter().all(has_subnet),
            SubnetChoice::Tagged(_) => true,
        }),
        when("its security groups", member.own_groups(), |own| own.ids.iter().any(lacks_group)),
        when("its rules for PrivateLink", &stated.private_link_rules, |switch| {
            *switch == Switch::Off && live.balancer.private_link_rules != Some(Switch::Off)
        }),
    ];
    found.into_iter().flatten().collect()
}

fn of_listeners<'m>(member: &'m Participant, live: Option<&LiveBalancer>) -> Unapplied<'m> {
    let stated = &member.listeners;
    let mut found = Unapplied::new();
    for request in member.ports.iter().flat_map(|ports| ports.values()) {
        found.extend(when("its listeners' attributes", &request.attributes, |attributes| !attributes.is_empty()));
    }
    if !member.balancer.imposed.listener_attributes.is_empty() {
        found.push(("its listeners' attributes", &stated.ports_at));
    }
    let specs = live.iter().flat_map(|live| &live.listeners).map(|listener| &listener.spec);
    for spec in specs.filter(|spec| spec.protocol.is_secure() && member.port(spec.port).is_some()) {
        if stated.ssl_policy.on(spec.port).stated().is_some_and(|policy| Some(policy) != spec.ssl_policy.as_ref()) {
            found.push(("its TLS policy", &stated.ssl_policy.all.at));
        }
        let checks_clients = spec.mutual_tls.as_ref().is_some_and(|mode| *mode != MutualTls::Off);
        if checks_clients && stated.mutual_tls.by_port.get(&spec.port) == Some(&MutualTls::Off) {
            found.push(("its mutual TLS", &stated.mutual_tls.all.at));
        }
    }
    found
}
