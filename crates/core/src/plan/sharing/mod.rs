//! Load balancers that others write to as well: one that the stack borrows, and one that it lends a share of.

pub(super) mod borrowed;
pub(super) mod certificates;
pub(super) mod guard;
pub(super) mod lender;

use super::round::Round;
use super::{ObservedBalancer, ObservedListener};
use crate::model::{HIGHEST_PRIORITY, NumberSet};

/// The priorities that the stack's rules may have on a listener.
pub(super) fn usable_priorities(round: &Round<'_>, balancer: &ObservedBalancer, live: &ObservedListener) -> NumberSet {
    let loans = round.observed.loans(balancer);
    let band = match balancer.has_foreign_listeners() {
        true => loans.share_of(&round.plan_settings.cluster).unwrap_or_default(),
        false if live.listener.spec.protocol.is_http() => {
            NumberSet::from(1..=HIGHEST_PRIORITY).without(&loans.lent(None))
        }
        false => NumberSet::from(1..=HIGHEST_PRIORITY),
    };
    band.without(&live.foreign_rules.iter().map(|rule| rule.priority..=rule.priority).collect())
}
