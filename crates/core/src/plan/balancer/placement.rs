//! A load balancer's subnets and addresses.

use std::collections::BTreeSet;

use lbc_aws_types::{BalancerKind, BalancerSpec, IpAddressType, SubnetMapping, Switch};

use super::subnet_swap::{self, SubnetChange};
use crate::diagnostic::Code;
use crate::model::{Balancer, SharedSetting};
use crate::plan::describe::{Differences, list};
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::step::Stage;
use crate::plan::target_group::bindings;
use crate::plan::{ObservedBalancer, Step, Write};

pub(super) fn plan(round: &Round<'_>, draft: &mut Draft<'_>, wanted: &BalancerSpec, live: &ObservedBalancer) {
    let arn = &live.balancer.arn;
    let found = &live.balancer.spec;
    let authors = round.stack.authors.of([SharedSetting::Placement]);
    // Listeners and target groups for IPv6 need the load balancer to have it first.
    let gains_ipv6 = wanted.ip_address_type != IpAddressType::Ipv4
        && (found.ip_address_type != wanted.ip_address_type
            || (wanted.source_nat_prefix == Some(Switch::On) && found.source_nat_prefix != Some(Switch::On)));
    let stage = if gains_ipv6 { Stage::Prepare } else { Stage::Adjust };
    let step = |write, cause| Step::new(write, format!("load balancer {}", found.name), cause).of(&authors).at(stage);
    if changes_addresses(wanted, live) && bindings::awaits_any_node_rules(round, draft, live) {
        return;
    }
    let Some(SubnetChange { spec: wanted, on_refusal }) = subnet_swap::next_change(round, draft, wanted, live) else {
        return;
    };
    let wanted = &wanted;
    let mut differences = Differences::default();
    differences.compare("subnets", Some(list(subnet_ids(found))), Some(list(subnet_ids(wanted))));
    differences.compare_stated(
        "source NAT prefix",
        found.source_nat_prefix.or(Some(Switch::Off)),
        wanted.source_nat_prefix,
    );
    for (old, new) in same_subnets(found, wanted) {
        let chosen = new.source_nat_prefix.as_ref().filter(|prefix| *prefix != "auto_assigned");
        differences.compare_stated("source NAT prefix", old.source_nat_prefix.as_ref(), chosen);
        // An NLB takes chosen IPv6 addresses only as it turns dual-stack.
        if found.ip_address_type == IpAddressType::Ipv4 {
            differences.compare_stated("IPv6 address", old.ipv6.as_ref(), new.ipv6.as_ref());
        }
    }
    let set_subnets = Write::SetSubnets { arn: arn.clone(), spec: wanted.clone() };
    let subnets = differences.cause().map(|cause| step(set_subnets, cause).or(on_refusal));
    let covered = subnets.is_some() && wanted.kind == BalancerKind::Network;
    let address_type = (found.ip_address_type != wanted.ip_address_type && !covered).then(|| {
        let write = Write::SetAddressType { arn: arn.clone(), address_type: wanted.ip_address_type };
        step(write, format!("address type: {} -> {}", found.ip_address_type, wanted.ip_address_type))
    });
    // Dual-stack needs IPv6 on every subnet, so it is the last to come and the first to go.
    let mut chain: Vec<Step> = subnets.into_iter().chain(address_type).collect();
    if wanted.ip_address_type == IpAddressType::Ipv4 {
        chain.reverse();
    }
    draft.chain(chain);
    if found.ipam_pool != wanted.ipam_pool {
        let cause = format!("IPAM pool: {} -> {}", list(&found.ipam_pool), list(&wanted.ipam_pool));
        draft.step(step(Write::SetIpamPool { arn: arn.clone(), pool: wanted.ipam_pool.clone() }, cause));
    }
}

pub(super) fn point_out_fixed_settings(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    wanted: &Balancer,
    found: &BalancerSpec,
) {
    let mut fixed = Differences::default();
    fixed.compare_stated("name", Some(&found.name), wanted.named_by_user.then_some(&wanted.spec.name));
    fixed.compare_stated(
        "customer-owned pool",
        found.customer_owned_pool.as_ref(),
        wanted.spec.customer_owned_pool.as_ref(),
    );
    for (old, new) in same_subnets(found, &wanted.spec) {
        fixed.compare("Elastic IP", old.allocation_id.as_ref(), new.allocation_id.as_ref());
        if found.ip_address_type != IpAddressType::Ipv4 {
            fixed.compare_stated("IPv6 address", old.ipv6.as_ref(), new.ipv6.as_ref());
        }
        fixed.compare_stated("private address", old.private_ipv4.as_ref(), new.private_ipv4.as_ref());
    }
    if let Some(changes) = fixed.cause() {
        let message = format!("AWS cannot change this on load balancer {}: {changes}", found.name);
        let fix = match round.stack.id.is_service_group() {
            true => "restore or remove the value, or move the Service to a new group, which gives a new DNS name",
            false => "restore the value, or delete the object and create it again, which gives a new DNS name",
        };
        draft.note(Code::NotApplied, &round.stack.authors.of([SharedSetting::Identity]), message, fix);
    }
}

/// The targets of a load balancer without security groups admit it by its subnets.
pub(super) fn changes_addresses(wanted: &BalancerSpec, live: &ObservedBalancer) -> bool {
    let found = &live.balancer.spec;
    live.balancer.security_groups.is_empty() && found.scheme == wanted.scheme && subnet_ids(found) != subnet_ids(wanted)
}

pub(super) fn subnet_ids(spec: &BalancerSpec) -> BTreeSet<&String> {
    spec.subnets.iter().map(|mapping| &mapping.subnet_id).collect()
}

fn same_subnets<'a>(
    old: &'a BalancerSpec,
    new: &'a BalancerSpec,
) -> impl Iterator<Item = (&'a SubnetMapping, &'a SubnetMapping)> {
    old.subnets.iter().filter_map(|old| Some((old, new.subnets.iter().find(|new| new.subnet_id == old.subnet_id)?)))
}
