//! Whether the load balancer gets the managed security group, the user's own, or none.

use super::agreement::{Current, Setting};
use super::participant::OwnSecurityGroups;
use super::service_group::consent;
use super::{Attempt, Blocked, Participant, access};
use crate::assemble::contribution::Circumstance;
use crate::assemble::security_groups::{self, SecurityGroups};

pub(super) fn choose(attempt: &Attempt) -> Result<SecurityGroups, Blocked> {
    if !Setting::new(Current::Missing, true).agree(attempt, |member| member.balancer.has_security_groups.clone())? {
        return Ok(SecurityGroups::default());
    }
    let settings = attempt.settings;
    let facts = attempt.facts;
    let live = attempt.live().map(|live| &live.balancer);
    let attached = live.map(|live| &live.security_groups);
    let shared = settings.backend_security_group.as_ref().or(facts.live.shared_security_group_id.as_ref());
    let is_attached = |id: Option<&String>| attached.zip(id).is_some_and(|(attached, id)| attached.contains(id));
    let has_managed = is_attached(facts.live.managed_security_group_id.as_ref());
    let is_adopted = |id: &String| facts.live.adoption.iter().any(|one| one.record.security_groups.contains(id));
    let current = attached.map(|attached| {
        let own = attached.iter().filter(|id| Some(*id) != shared && !has_managed && !is_adopted(id));
        OwnSecurityGroups { written: own.clone().cloned().collect(), ids: own.cloned().collect() }
    });

    let has_any = |groups: &OwnSecurityGroups| !groups.ids.is_empty();
    let setting = Setting::new(current.clone(), OwnSecurityGroups::default()).protects(has_any).lasts(has_any);
    let own = setting.agree(attempt, |member| member.own_groups().clone())?;
    let mut manage_backend_rules = true;
    if has_any(&own) {
        let default = settings.enable_manage_backend_security_group_rules;
        let is_service_group = attempt.membership.id.is_service_group();
        // Beside the managed security group, the shared one is attached without anybody's asking.
        let setting = Setting::new(live.map(|_| is_attached(shared)), default);
        let setting = setting.lasts(if is_service_group && has_managed { |_| false } else { |on| *on });
        let agreed = setting.agree(attempt, |member| member.balancer.manage_backend_rules.clone());
        // A backend group of the user's is attached too, and lets in whom its rules do.
        let mut ids = own.ids.clone();
        ids.extend(settings.backend_security_group.clone().filter(|_| matches!(agreed, Ok(true))));
        let is_change = current.is_some_and(|current| current != own);
        access::check_own_groups(attempt, &ids, is_change);
        if is_service_group && is_change {
            consent::check_new_security_groups(attempt, &own);
        } else if is_service_group && is_attached(shared) && matches!(agreed, Ok(false)) {
            consent::check_end_of_backend_rules(attempt);
        }
        manage_backend_rules = agreed?;
    }
    security_groups::choose(&own.written, manage_backend_rules, live, settings, facts).map_err(|fault| {
        let asked = |member: &Participant| !member.balancer.security_groups.is_absent();
        attempt.blame(fault, |member| &member.balancer.manage_backend_rules.at.field, asked)
    })
}

pub(super) fn circumstance(groups: &SecurityGroups) -> Circumstance {
    if groups.has_managed() {
        Circumstance::ManagedSecurityGroup
    } else if groups.attached.is_empty() {
        Circumstance::NoSecurityGroups
    } else {
        Circumstance::OwnSecurityGroups
    }
}
