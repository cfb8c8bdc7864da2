//! The load balancer's web ACLs. A member that asks for one is never served without it.

use super::agreement::{Current, Setting, left_alone};
use super::{Attempt, Blocked, Participant};
use crate::assemble::contribution::{BalancerSettings, Statement};
use crate::facts::{Facts, Unavailable};

/// `None` leaves the live one alone, and `Some(None)` detaches it.
type Association = Option<Option<String>>;

pub(super) fn v2(attempt: &Attempt) -> Result<Association, Blocked> {
    agree(attempt, |stated| &stated.web_acl, Facts::attached_web_acl)
}

pub(super) fn classic(attempt: &Attempt) -> Result<Association, Blocked> {
    agree(attempt, |stated| &stated.classic_web_acl, Facts::attached_classic_web_acl)
}

fn agree(
    attempt: &Attempt,
    read: fn(&BalancerSettings) -> &Statement<Option<String>>,
    attached: for<'f> fn(&'f Facts, &str) -> Result<Option<&'f String>, Unavailable>,
) -> Result<Association, Blocked> {
    let stating: Vec<&Participant> =
        attempt.voters.iter().copied().filter(|member| !read(&member.balancer).is_absent()).collect();
    let Some(first) = stating.first() else { return Ok(None) };
    let is_disputed = stating.iter().any(|member| {
        let stated = read(&member.balancer).stated();
        member.is_suspended() || stated.is_none() || stated != read(&first.balancer).stated()
    });
    // Only a dispute is worth the call that tells who has what it asks for.
    let current = match attempt.live().filter(|_| is_disputed).map(|live| attached(attempt.facts, &live.balancer.arn)) {
        None => left_alone(attempt.live().is_some()),
        Some(Ok(acl)) => Current::Is(Some(acl.cloned())),
        Some(Err(unavailable)) => {
            for member in &stating {
                member.blame(&read(&member.balancer).at.field, unavailable.clone().into());
            }
            Current::Keep(None)
        }
    };
    let setting = Setting::new(current, None).protects(|acl| matches!(acl, Some(Some(_))));
    let agreed = setting.agree(attempt, |member| read(&member.balancer).map(|acl| Some(acl.clone())))?;
    // A dispute detaches nothing.
    Ok(agreed.filter(|acl| acl.is_some() || !is_disputed))
}
