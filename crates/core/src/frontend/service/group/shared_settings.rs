//! What a Service in a group says of the settings that it shares.
//!
//! A Service with an NLB of its own states every default. In a group, that would contradict its neighbours, so it
//! states only what its annotations do.

use crate::annotations::{Key, Reading, nlb};
use crate::assemble::contribution::{Contribution, StatedAt, Statement};
use crate::assemble::security_groups::Sources;
use crate::facts::Facts;
use crate::frontend::service::ServiceInput;
use crate::frontend::service::balancer::ParsedNlb;

pub(in crate::frontend::service) fn restate(
    contribution: &mut Contribution,
    wanted: &ParsedNlb,
    input: &ServiceInput,
    facts: &Facts,
) {
    let stated = &mut contribution.balancer;
    let has_legacy_scheme = input.reader.raw(nlb::SCHEME).is_none() && input.reader.raw(nlb::INTERNAL).is_some();
    match has_legacy_scheme {
        true => tie(&mut stated.scheme, nlb::INTERNAL, input),
        false => tie(&mut stated.scheme, nlb::SCHEME, input),
    }
    tie(&mut stated.name, nlb::NAME, input);
    tie(&mut stated.ip_address_type, nlb::IP_ADDRESS_TYPE, input);
    tie(&mut stated.subnets, nlb::SUBNETS, input);
    tie(&mut stated.elastic_ips, nlb::EIP_ALLOCATIONS, input);
    tie(&mut stated.private_ipv4_addresses, nlb::PRIVATE_IPV4_ADDRESSES, input);
    tie(&mut stated.ipv6_addresses, nlb::IPV6_ADDRESSES, input);
    tie(&mut stated.source_nat_prefixes, nlb::SOURCE_NAT_IPV6_PREFIXES, input);
    tie(&mut stated.source_nat, nlb::ENABLE_PREFIX_FOR_IPV6_SOURCE_NAT, input);
    tie(&mut stated.security_groups, nlb::SECURITY_GROUPS, input);
    tie(&mut stated.manage_backend_rules, nlb::MANAGE_BACKEND_SECURITY_GROUP_RULES, input);
    tie(&mut stated.private_link_rules, nlb::INBOUND_SG_RULES_ON_PRIVATE_LINK_TRAFFIC, input);
    tie(&mut stated.capacity, nlb::MINIMUM_LOAD_BALANCER_CAPACITY, input);
    let tags = nlb::ADDITIONAL_RESOURCE_TAGS;
    stated.tags = Statement::new(tags.peek(&input.service.meta.annotations), stated_at(tags, input));
    let has_groups = has_security_groups(wanted, input, facts);
    stated.has_security_groups = Statement::new(has_groups.into(), stated_at(nlb::DISABLE_NLB_SG, input));

    let listeners = &mut contribution.listeners;
    listeners.ssl_policy.all.at = stated_at(nlb::SSL_NEGOTIATION_POLICY, input);
    listeners.cidrs.all.at.key = nlb::SOURCE_RANGES.name();
    listeners.prefix_lists.at.key = nlb::SECURITY_GROUP_PREFIX_LISTS.name();
}

fn stated_at<K>(key: Key<K>, input: &ServiceInput) -> StatedAt {
    StatedAt { key: key.name(), field: input.place(key) }
}

/// Keeps the value only if this annotation states one.
fn tie<T, K>(statement: &mut Statement<T>, key: Key<K>, input: &ServiceInput) {
    statement.at = stated_at(key, input);
    match key.peek(&input.service.meta.annotations) {
        Reading::Stated(_) => {}
        Reading::Absent => statement.value = Reading::Absent,
        Reading::Unreadable => statement.value = Reading::Unreadable,
    }
}

/// AWS fixes it when the NLB is created, so a Service that needs security groups has to object then.
fn has_security_groups(wanted: &ParsedNlb, input: &ServiceInput, facts: &Facts) -> Option<bool> {
    match (facts.live.main(), &wanted.security_groups) {
        (Some(live), _) => Some(!live.balancer.security_groups.is_empty()),
        (None, None) => Some(false),
        (None, Some(own)) => (!own.is_empty() || Sources::stated_by(input.service).restricts()).then_some(true),
    }
}
