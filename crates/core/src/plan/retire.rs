//! Deleting what is no longer wanted, once nothing depends on it: load balancers, bindings, target groups and security
//! groups, in that order.

use std::collections::BTreeSet;
use std::time::Duration;

use lbc_aws_types::{Actions, BalancerKind, Scheme};

use super::balancer::addresses::Publication;
use super::balancer::trial;
use super::draft::Draft;
use super::round::Round;
use super::sharing::lender;
use super::state::memory::member_key;
use super::{
    Access, AttributeHolder, ChangeKind, Exposure, ObservedBalancer, ObservedBinding, Step, Write, balancer, listener,
    pairing, target_group,
};
use crate::diagnostic::Code;
use crate::model::Balancer;

/// How long a deletion may be blocked before that is worth a warning: AWS lets go of things slowly.
pub(super) const BLOCKED_TOO_LONG: Duration = Duration::from_secs(90);

pub(super) const UNWANTED: &str = "no manifest asks for it";

pub(super) fn plan(round: &Round<'_>, draft: &mut Draft<'_>, publication: &Publication) {
    let mut outgoing = round.pairs.outgoing.clone();
    // An ALB cannot go while an NLB forwards to it.
    outgoing.sort_by_key(|live| live.balancer.spec.kind != BalancerKind::Network);
    outgoing.into_iter().for_each(|live| retire_balancer(round, draft, live, publication));
    retire_target_groups(round, draft);
    retire_security_groups(round, draft);
}

/// The outgoing load balancer that still uses a target group which this one needs.
pub(super) fn rival_for_target_groups<'a>(round: &Round<'a>, wanted: &Balancer) -> Option<&'a ObservedBalancer> {
    let first = round.pairs.outgoing.first();
    let listeners = wanted.listeners.iter().filter(|_| first.is_some());
    let actions =
        listeners.flat_map(|one| one.rules.iter().map(|rule| &rule.spec.actions).chain([&one.spec.default_actions]));
    let actions: Vec<Actions> = actions.filter_map(|actions| round.resolve(actions)).collect();
    round
        .pairs
        .outgoing
        .iter()
        .copied()
        .find(|old| actions.iter().flat_map(Actions::target_groups).any(|arn| old.uses(arn)))
}

/// The target groups behind a route that has lost its grant go, although their member is held.
pub(super) fn remember_revoked_target_groups(round: &Round<'_>, draft: &mut Draft<'_>) {
    let routes = round.observed.listeners().flat_map(|live| live.routes());
    for (_, route) in routes.filter(|(arn, _)| round.stack.revoked.contains(*arn)) {
        route.actions.target_groups().for_each(|group| draft.memory.set_revoked(group, true));
    }
}

/// Whether clients have had their time to follow the new address.
fn has_outlived_its_address(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    live: &ObservedBalancer,
    publication: &Publication,
) -> bool {
    let role = round.observed.role_of(&round.stack.id, live);
    let successor = round.pairs.balancers.get(role).copied();
    if successor.is_none() && round.stack.balancers.iter().any(|new| new.resource == role) {
        return false;
    }
    if round.is_published(live) {
        if publication.unready.is_empty() && round.held.is_empty() {
            draft.look_again_in(Duration::from_secs(1));
        }
        return false;
    }
    let scheme_of = |live: &ObservedBalancer| live.balancer.spec.scheme;
    let is_stricter = match successor {
        Some(new) => Exposure::of(new).is_stricter_than(&Exposure::of(live)),
        // The clients of a frontend NLB that is given up come to the ALB.
        None => {
            scheme_of(live) == Scheme::InternetFacing
                && round.pairs.balancers.values().all(|new| scheme_of(new) == Scheme::Internal)
        }
    };
    let superseded = draft.memory.replaced(&live.balancer.arn, round.now);
    let delay = superseded.delay(is_stricter, Access::of(round.stack), round.plan_settings);
    let left = delay.saturating_sub(superseded.age(round.now));
    if !left.is_zero() {
        let message = format!("the former address {} serves for {delay:?} after the change", live.balancer.dns_name);
        draft.note(Code::FormerAddress, &[], message, "point DNS records at the new address in that time");
        draft.look_again_in(left);
    }
    left.is_zero() && publication.unready.is_empty()
}

fn retire_balancer(round: &Round<'_>, draft: &mut Draft<'_>, live: &ObservedBalancer, publication: &Publication) {
    let arn = &live.balancer.arn;
    let subject = format!("load balancer {}", live.balancer.spec.name);
    if live.is_trial() {
        return end_trial(round, draft, live);
    }
    let obstacle = if round.held.is_empty() { obstacle_in(round, draft, live, publication) } else { None };
    if obstacle.is_none()
        && !round.stack.members.is_empty()
        && !has_outlived_its_address(round, draft, live, publication)
    {
        return;
    }
    // A held member that has got the new address is served there. One that is leaving never gets it.
    let mut routes = live.listeners.iter().flat_map(|listener| listener.routes());
    let is_leaving =
        |owners: &BTreeSet<String>| round.context.leaving.iter().any(|one| owners.contains(&member_key(one)));
    if round.context.keeps_everything
        || routes.any(|(arn, route)| draft.memory.route_owners(arn, route).is_some_and(is_leaving))
    {
        return;
    }
    if lender::keeps_for_borrowers(round, draft, live) {
        return;
    }
    let Some(protected) = pairing::is_protected(round, draft, live) else { return };
    if protected && !pairing::may_unprotect(round, &draft.memory, live) {
        // The protection is the group's, and must not keep one member's routes alive.
        if round.context.is_spare {
            listener::plan(round, draft, None, live, |_| false);
            let message = format!(
                "{subject} has deletion protection, and stays without routes for the next objects that join the group"
            );
            return draft.note(Code::DeletionBlocked, &[], message, "to stop paying for it, delete it in AWS");
        }
        let fix = "set the attribute deletion_protection.enabled=false in the manifest, or switch it off in AWS";
        return draft.note(Code::DeletionProtected, &[], format!("{subject} has deletion protection, and stays"), fix);
    }
    let mut chain = Vec::new();
    if protected {
        let attributes = [(Balancer::DELETION_PROTECTION.to_owned(), "false".to_owned())].into();
        let write = Write::SetAttributes { of: AttributeHolder::Balancer, arn: arn.clone(), attributes };
        chain.push(Step::new(write, &subject, "the manifest switches deletion protection off"));
    }
    let gone = format!("{} stops resolving", live.balancer.dns_name);
    let mut step = Step::new(Write::DeleteBalancer { arn: arn.clone() }, &subject, format!("{UNWANTED}; {gone}"));
    if let Some(obstacle) = obstacle {
        let Some(deregistrations) = target_group::deregistrations_of(round, draft, arn) else { return };
        chain.extend(deregistrations);
        step.change = ChangeKind::Replace;
        step.cause = format!("its replacement needs {obstacle}; {gone}");
        let message = format!("{subject} is deleted before its replacement serves, which needs {obstacle}");
        draft.note(Code::ShortGap, &[], message, "point DNS records at the new address as soon as it appears");
    }
    chain.push(step);
    draft.chain(chain);
}

fn end_trial(round: &Round<'_>, draft: &mut Draft<'_>, live: &ObservedBalancer) {
    if trial::is_suspended(round, live) {
        return;
    }
    let arn = &live.balancer.arn;
    let Some(mut chain) = target_group::deregistrations_of(round, draft, arn) else { return };
    let subject = format!("load balancer {}", live.balancer.spec.name);
    chain.push(Step::new(Write::DeleteBalancer { arn: arn.clone() }, subject, "the trial is over"));
    draft.chain(chain);
}

/// What an outgoing load balancer has that its replacement needs, once all else is ready for that.
fn obstacle_in(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    old: &ObservedBalancer,
    publication: &Publication,
) -> Option<&'static str> {
    let is_old = |live: Option<&ObservedBalancer>| live.is_some_and(|live| std::ptr::eq(live, old));
    for wanted in &round.stack.balancers {
        match round.pairs.balancers.get(&*wanted.resource).copied() {
            Some(new) if new.is_trial() && is_old(pairing::namesake(round, wanted)) && publication.trial_has_passed => {
                return Some("its name");
            }
            Some(new)
                if is_old(rival_for_target_groups(round, wanted))
                    && balancer::is_active(round, draft, new)
                    && has_its_ports(wanted, new)
                    && !round.successor_is_in_doubt() =>
            {
                return Some("its target groups");
            }
            _ => {}
        }
    }
    None
}

fn retire_target_groups(round: &Round<'_>, draft: &mut Draft<'_>) {
    let observed = round.observed;
    let trial_will_resume = round.pairs.outgoing.iter().any(|live| trial::is_suspended(round, live));
    let over_quota: BTreeSet<String> = round.over_quota.keys().map(member_key).collect();
    for group in &observed.target_groups {
        let arn = &group.arn;
        let owners = draft.memory.owners(arn);
        // It would only use up the region's quota.
        let has_no_place = owners.is_some_and(|owners| !owners.is_empty() && owners.is_subset(&over_quota));
        let resource = observed.resource_of(&round.stack.id, arn);
        let is_asked_for = || round.stack.target_groups.iter().any(|wanted| Some(&*wanted.resource) == resource);
        if round.pairs.target_groups.values().any(|paired| paired.arn == *arn)
            || round.is_in_use(arn)
            || (trial_will_resume && is_asked_for())
            || (round.is_for_the_held(owners, &[arn]) && !draft.memory.is_revoked(arn) && !has_no_place)
        {
            continue;
        }
        // Requests that are under way, and load balancer nodes that lag, still need the targets.
        let delay = if round.stack.members.is_empty() { Duration::ZERO } else { round.plan_settings.handover_delay };
        let binding = round.binding_of(arn);
        if !draft.has_elapsed(format!("retire {arn}"), delay) {
            continue;
        }
        match binding {
            Some(binding) => retire_binding(draft, binding, false),
            None => {
                draft.step(Step::new(
                    Write::DeleteTargetGroup { arn: arn.clone() },
                    format!("target group {}", group.spec.name),
                    UNWANTED,
                ));
            }
        }
    }
    let orphaned = |binding: &&ObservedBinding| {
        !observed.target_groups.iter().any(|group| group.arn == binding.spec.target_group_arn)
    };
    for binding in observed.bindings.iter().filter(orphaned) {
        let in_the_way =
            round.pairs.target_groups.values().any(|group| group.spec.name.eq_ignore_ascii_case(&binding.name));
        // After a change of the cluster's name, it still fills a group that the adopted load balancer came with.
        let still_serves = draft.memory.has_adopted() && round.is_in_use(&binding.spec.target_group_arn);
        if (round.held.is_empty() && !still_serves) || in_the_way {
            retire_binding(draft, binding, true);
        }
    }
}

fn retire_binding(draft: &mut Draft<'_>, binding: &ObservedBinding, keep_targets: bool) {
    let namespace = binding.namespace.clone();
    let name = binding.name.clone();
    let subject = format!("TargetGroupBinding {namespace}/{name}");
    if !binding.deleting {
        let cause =
            if keep_targets { "its target group is gone, or somebody else's" } else { "its target group is deleted" };
        draft.step(Step::new(Write::DeleteBinding { namespace, name, keep_targets }, subject, cause));
        return;
    }
    let waited = draft.waited(subject.clone());
    draft.poll(waited);
    if waited > BLOCKED_TOO_LONG {
        let fix = format!("see why with: kubectl describe targetgroupbindings.elbv2.k8s.aws -n {namespace} {name}");
        draft.note(Code::DeletionBlocked, &[], format!("{subject} is still being deleted"), &fix);
    }
}

fn retire_security_groups(round: &Round<'_>, draft: &mut Draft<'_>) {
    let observed = round.observed;
    let wanted = observed.managed_security_group().filter(|_| round.stack.security_group.is_some());
    for group in observed.security_groups.iter().filter(|group| wanted.is_none_or(|wanted| wanted.id != group.id)) {
        let attached = observed.balancers.iter().any(|live| live.balancer.security_groups.contains(&group.id));
        let admitted = observed.bindings.iter().any(|binding| binding.admits_group(&group.id));
        if round.held.is_empty() && !attached && !admitted {
            let write = Write::DeleteSecurityGroup { id: group.id.clone() };
            draft.step(Step::new(write, format!("security group {}", group.name), UNWANTED));
        }
    }
}

/// Those that it can have without target groups.
fn has_its_ports(wanted: &Balancer, live: &ObservedBalancer) -> bool {
    wanted.listeners.iter().all(|one| !one.spec.protocol.is_http() || live.listener(one.spec.port).is_some())
}
