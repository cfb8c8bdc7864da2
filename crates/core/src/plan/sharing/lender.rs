//! One of the stack's own load balancers that has lent a share, and so may carry other clusters' routes.

use crate::diagnostic::Code;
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

/// Keeps a load balancer that would take the borrowers' routes with it. Returns whether it does.
pub(crate) fn keeps_for_borrowers(round: &Round<'_>, draft: &mut Draft<'_>, live: &ObservedBalancer) -> bool {
    if !live.carries_others() {
        return false;
    }
    if round.stack.members.is_empty() {
        listener::plan(round, draft, None, live, |_| false);
    }
    let message = format!("load balancer {} stays, because it carries a borrower's routes", live.balancer.spec.name);
    let fix = "take those routes off it; or set aws-lbc/retain, to leave it to the borrower";
    draft.note(Code::StillBorrowed, &[], message, fix);
    true
}
