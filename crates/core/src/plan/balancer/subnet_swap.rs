//! An NLB cannot trade a subnet for another of the same zone in one call. It leaves the zone and enters it again, one
//! zone at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use lbc_aws_types::{Actions, BalancerKind, BalancerSpec, SubnetMapping, TargetHealth, TargetState};

use super::placement::subnet_ids;
use crate::diagnostic::{Code, NO_FIX};
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::step::OnRefusal;
use crate::plan::target_group::readiness::{self, WaitingChange};
use crate::plan::{ObservedBalancer, Read};

/// AWS takes up to three minutes to remove a subnet, and refuses the next one in that zone until then.
const REMOVAL_TIME: Duration = Duration::from_secs(300);

pub(super) struct SubnetChange {
    /// The wanted placement, with the subnets that the load balancer can have next.
    pub spec: BalancerSpec,
    pub on_refusal: OnRefusal,
}

struct Swap<'a> {
    zone: &'a str,
    old: &'a SubnetMapping,
    new: &'a SubnetMapping,
}

/// `None` until the subnets' zones are known.
pub(super) fn next_change(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    wanted: &BalancerSpec,
    live: &ObservedBalancer,
) -> Option<SubnetChange> {
    let found = &live.balancer.spec;
    let live_ids = subnet_ids(found);
    let wanted_ids = subnet_ids(wanted);
    let mut change = SubnetChange { spec: wanted.clone(), on_refusal: OnRefusal::Report };
    if wanted.kind != BalancerKind::Network || wanted_ids.is_subset(&live_ids) {
        return Some(change);
    }
    let swapping = format!("swap the subnets of {}", live.balancer.arn);
    if round.progress.since.contains_key(&swapping) {
        draft.waited(swapping.clone());
        change.on_refusal = OnRefusal::WaitFor(REMOVAL_TIME);
    }
    if live_ids.is_subset(&wanted_ids) {
        return Some(change);
    }
    let zones = round.observed.details.subnet_zones.as_ref();
    let zones = draft.known(zones, || Read::SubnetZones(live.balancer.vpc_id.clone()))?;
    let swaps = swaps(found, wanted, zones);
    let Some(first) = swaps.first() else { return Some(change) };
    for mapping in &mut change.spec.subnets {
        if let Some(swap) = swaps.iter().find(|swap| swap.new == mapping) {
            *mapping = swap.old.clone();
        }
    }
    // No zone is left before the last one has been entered again.
    if subnet_ids(&change.spec) == live_ids && may_leave(round, draft, live, first) {
        draft.waited(swapping);
        change.spec.subnets.retain(|mapping| mapping != first.old);
    }
    Some(change)
}

fn swaps<'a>(found: &'a BalancerSpec, wanted: &'a BalancerSpec, zones: &'a BTreeMap<String, String>) -> Vec<Swap<'a>> {
    let swap = |old: &'a SubnetMapping| {
        let zone = zones.get(&old.subnet_id)?;
        let new = wanted.subnets.iter().find(|new| zones.get(&new.subnet_id) == Some(zone))?;
        (new.subnet_id != old.subnet_id).then_some(Swap { zone, old, new })
    };
    let mut swaps: Vec<Swap<'a>> = found.subnets.iter().filter_map(swap).collect();
    swaps.sort_by_key(|swap| swap.zone);
    swaps
}

/// Whether the other zones can serve meanwhile. If not, the members are told why.
fn may_leave(round: &Round<'_>, draft: &mut Draft<'_>, live: &ObservedBalancer, swap: &Swap<'_>) -> bool {
    let Swap { zone, old, new } = swap;
    let name = &live.balancer.spec.name;
    let change = format!("the move of load balancer {name} from {} to {}", old.subnet_id, new.subnet_id);
    if live.balancer.spec.subnets.len() == 1 {
        let message = format!("{change} has to remove its only subnet first, which AWS does not allow");
        let authors = round.stack.authors.of([crate::model::SharedSetting::Placement]);
        draft.note(Code::NotApplied, &authors, message, "add a subnet of another zone for the time of the move");
        return false;
    }
    // Clients need a moment to find the address of the zone that was entered last.
    if !draft.has_elapsed(format!("leave {}", old.subnet_id), round.plan_settings.handover_delay) {
        let message = format!("{change} begins after --handover-delay");
        draft.note(Code::HandingOver, &[], message, NO_FIX);
        return false;
    }
    let Some(is_needed) = has_all_healthy_targets_of_a_group(round, draft, live, zone) else { return false };
    let wait = WaitingChange {
        key: format!("do without {zone}"),
        owner: None,
        change: change.clone(),
        obstacle: format!("it has to remove {zone} for some minutes, and a port has healthy targets only there"),
        fix: "run pods in another of the load balancer's zones too".into(),
        is_up_to_aws: false,
    };
    if is_needed && readiness::must_wait(round, draft, wait) {
        return false;
    }
    let message = format!("{change} takes two steps, and ends the connections in {zone}");
    draft.note(Code::ShortGap, &[], message, "have clients connect again, since the other zones go on serving");
    true
}

/// `None` until their health is known. AWS tells the zones of `ip` targets only.
fn has_all_healthy_targets_of_a_group(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    live: &ObservedBalancer,
    zone: &str,
) -> Option<bool> {
    let groups: BTreeSet<&String> = live.actions().flat_map(Actions::serving_target_groups).collect();
    let is_in_it = |one: &&TargetHealth| one.target.zone.as_deref() == Some(zone);
    for arn in groups {
        let health = draft.known(round.observed.details.health.get(arn), || Read::Health(arn.clone()))?;
        let healthy: Vec<&TargetHealth> = health.iter().filter(|one| one.state == TargetState::Healthy).collect();
        if !healthy.is_empty() && healthy.iter().all(is_in_it) {
            return Some(true);
        }
    }
    Some(false)
}
