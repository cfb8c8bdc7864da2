//! What external targets need beyond the caches: a look at what no watch tells of.

use std::collections::BTreeSet;
use std::net::IpAddr;

use lbc_aws::Error;
use lbc_core::binding::{self, Endpoints, TargetId, checkpoint};

use super::context::Pass;
use super::failure::BindingFailure;
use super::targets::KnownTargets;

/// With `--watch-namespace` the caches lack most pods, so EC2 is asked whose the addresses in the VPC are.
pub async fn screen(
    pass: &mut Pass<'_>,
    endpoints: &mut Endpoints,
    targets: &KnownTargets,
) -> Result<(), BindingFailure> {
    if pass.settings().watch_namespace.is_none() {
        return Ok(());
    }
    // Those that are no longer wanted may still be kept.
    let mut addresses = checkpoint::external_addresses(&pass.binding);
    let registered = targets.registered().into_iter().flatten().filter(|(_, origin)| origin.external);
    addresses.extend(registered.map(|(target, _)| target).filter_map(TargetId::address));
    addresses.extend(endpoints.unverified_addresses());
    if !addresses.is_empty() {
        pass.unproven = find_unproven(pass, addresses).await.map_err(BindingFailure::Targets)?;
        pass.report.diagnostics.extend(endpoints.leave_out_unproven(&pass.binding, &pass.unproven));
    }
    Ok(())
}

async fn find_unproven(pass: &mut Pass<'_>, addresses: BTreeSet<IpAddr>) -> Result<BTreeSet<IpAddr>, Error> {
    let inputs = &pass.context.inputs;
    let ranges = pass.context.vpcs.of(&inputs.vpc_id).await?;
    // Without ranges, no address is known to be outside the VPC.
    let is_in_vpc = |address: &IpAddr| ranges.is_empty() || ranges.iter().any(|range| range.contains(address));
    let in_vpc = Vec::from_iter(addresses.into_iter().filter(is_in_vpc));
    if in_vpc.is_empty() {
        return Ok(BTreeSet::new());
    }
    pass.report.again_in(pass.settings().targetgroupbinding_requeue_duration);
    let interfaces = inputs.aws.interfaces_with_addresses(&inputs.vpc_id, &in_vpc).await?;
    Ok(binding::unproven(&in_vpc, &interfaces, &pass.cluster()))
}

/// Clusters that share a target group may list the same address, which the first to give it up takes from them all.
pub fn follow_shared(pass: &mut Pass<'_>, endpoints: &Endpoints, targets: &mut KnownTargets) {
    if pass.binding.spec.multi_cluster_target_group && endpoints.external_addresses().next().is_some() {
        targets.read_next_time();
        pass.report.again_in(pass.settings().targetgroupbinding_requeue_duration);
    }
}
