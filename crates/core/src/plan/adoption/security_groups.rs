//! The security groups that an adopted load balancer came with. They are never changed, only detached.

use crate::model::Balancer;
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::{ObservedBalancer, Read};

/// Whether it has targets that may admit it by those groups alone, or a port that only they open.
pub(crate) fn serve_others(round: &Round<'_>, wanted: &Balancer, live: &ObservedBalancer) -> bool {
    let is_wanted = |port: u16| wanted.listeners.iter().any(|listener| listener.spec.port == port);
    round.observed.has_foreign_targets(live) || live.listeners.iter().any(|one| !is_wanted(one.listener.spec.port))
}

/// Whether they stay attached.
pub(crate) fn are_needed(round: &Round<'_>, draft: &mut Draft<'_>, wanted: &Balancer, live: &ObservedBalancer) -> bool {
    let arn = &live.balancer.arn;
    // No write of this stack tells when a borrower has left.
    for listener in live.listeners.iter().filter(|one| !one.foreign_rules.is_empty()) {
        let read = Read::Rules(listener.listener.arn.clone());
        draft.known(round.observed.details.fresh.get(&read), || read.clone());
    }
    let serving = format!("serve the former targets of {arn}");
    let needed = serve_others(round, wanted, live)
        || (round.progress.since.contains_key(&serving)
            && !draft.has_elapsed(format!("drain the former targets of {arn}"), round.plan_settings.handover_delay));
    if needed {
        draft.waited(serving);
    }
    let present = || round.observed.managed_security_group().into_iter().flat_map(|group| &group.inbound);
    let mut asked = round.stack.security_group.iter().flat_map(|group| &group.inbound);
    needed || !asked.all(|permission| present().any(|rule| rule.permission == *permission))
}
