//! One of the stack's own load balancers that has lent a share, and so may carry other clusters' routes.

use lbc_aws_types::Tags;

use crate::diagnostic::Code;
use crate::model::LOAN_TAG;
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::{ObservedBalancer, Read, listener};

/// Without a record, only their tags tell the stack's own rules and listeners from a borrower's.
pub(crate) fn read_tags_of_the_foreign(round: &Round<'_>, draft: &mut Draft<'_>) {
    let lenders = round.observed.balancers.iter().filter(|live| !live.is_borrowed && !round.run_kind.remembers);
    for live in lenders {
        let rules = live.listeners.iter().flat_map(|one| &one.foreign_rules).map(|rule| &rule.arn);
        for arn in rules.chain(live.foreign_listeners.iter().map(|one| &one.listener.arn)) {
            draft.known(round.observed.tags.get(arn), || Read::Tags(vec![arn.clone()]));
        }
    }
}

/// Adds to `wanted` the loans that have left the manifests while their borrowers have routes. Without its tag, nobody
/// would look for those routes before deleting the load balancer, and the borrower could not take them off.
pub(crate) fn keep_loans_in_use(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    live: &ObservedBalancer,
    tags: &Tags,
    wanted: &mut Tags,
) {
    for (key, value) in tags {
        let was_stated = !wanted.contains_key(key) && draft.memory.tag_keys.contains(key);
        let Some(cluster) = key.strip_prefix(LOAN_TAG).filter(|_| was_stated) else { continue };
        let Ok(share) = round.observed.loans(live).share_of(cluster) else { continue };
        let priorities = live.listeners.iter().flat_map(|one| &one.foreign_rules).map(|rule| rule.priority);
        let ports = live.foreign_listeners.iter().map(|one| one.listener.spec.port.into());
        if priorities.chain(ports).any(|number| share.contains(number)) {
            let name = &live.balancer.spec.name;
            let message = format!("the tag {key} stays on load balancer {name}, because that cluster has routes on it");
            let fix =
                "take those routes off it, or state the tag again; to stop sharing at once, remove the tag in AWS";
            draft.note(Code::StillBorrowed, &[], message, fix);
            wanted.insert(key.clone(), value.clone());
        }
    }
}

/// Keeps a load balancer that would take the borrowers' routes with it. Returns whether it does.
pub(crate) fn keeps_for_borrowers(round: &Round<'_>, draft: &mut Draft<'_>, live: &ObservedBalancer) -> bool {
    // A borrower's routes outlast its loan, and then only their tags tell of them.
    let rules = live.listeners.iter().flat_map(|one| &one.rules).map(|rule| &rule.arn);
    let mut lacks_tags = false;
    for arn in rules.chain(live.listeners.iter().map(|one| &one.listener.arn)) {
        if draft.memory.owners(arn).is_none() {
            lacks_tags |= draft.known(round.observed.tags.get(arn), || Read::Tags(vec![arn.clone()])).is_none();
        }
    }
    if lacks_tags || !live.carries_others() {
        return lacks_tags;
    }
    if round.stack.members.is_empty() {
        listener::plan(round, draft, None, live, |_| false);
    }
    let message = format!("load balancer {} stays, because another cluster has routes on it", live.balancer.spec.name);
    let fix = "take those routes off it; or set aws-lbc/retain, to leave it to that cluster";
    draft.note(Code::StillBorrowed, &[], message, fix);
    true
}
