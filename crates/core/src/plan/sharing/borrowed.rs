//! A load balancer that somebody else owns. The stack has rules and certificates on an ALB, or listeners on an NLB.

use lbc_aws_types::Rule;

use super::{certificates, usable_priorities};
use crate::diagnostic::{Code, ObjectRef};
use crate::model::matching::covers;
use crate::model::{LOAN_TAG, Listener};
use crate::plan::canonical::canonical_conditions;
use crate::plan::describe::describe_conditions;
use crate::plan::draft::Draft;
use crate::plan::listener::routes::{self, BalancerRoutes};
use crate::plan::round::Round;
use crate::plan::{ObservedBalancer, ObservedListener, listener};

pub(crate) fn plan(round: &Round<'_>, draft: &mut Draft<'_>) {
    let Some(live) = round.observed.balancers.first() else { return };
    if live.has_foreign_listeners() {
        live.listeners.iter().for_each(|one| draft.memory.set_default_owner(&one.listener.arn, None));
    }
    if round.observed.loans(live).share_of(&round.plan_settings.cluster).is_err() {
        return tell_those_who_cannot_leave(round, draft, live);
    }
    let wanted = round.stack.balancers.first();
    if !live.has_foreign_listeners() {
        return listener::plan(round, draft, wanted, live, |_| true);
    }
    let mut routes = BalancerRoutes::new(round, wanted, live);
    for found in &live.listeners {
        let spec = &found.listener.spec;
        let wanted = wanted.iter().flat_map(|balancer| &balancer.listeners).find(|one| one.spec.port == spec.port);
        if spec.protocol.is_secure() {
            certificates::plan(round, draft, wanted, live, found);
        }
        routes::plan(round, draft, wanted, found, spec, &mut routes);
        for hidden in wanted.map(|wanted| hidden_rules(round, wanted, live, found)).unwrap_or_default() {
            draft.note(Code::HiddenRule, std::slice::from_ref(hidden.owner), hidden.message, HiddenRule::FIX);
        }
    }
}

/// The build has told the members.
fn tell_those_who_cannot_leave(round: &Round<'_>, draft: &mut Draft<'_>, live: &ObservedBalancer) {
    let departing = &round.context.departing;
    if !live.has_own_routes() || departing.is_empty() {
        return;
    }
    let tag = format!("{LOAN_TAG}{}", round.plan_settings.cluster);
    let message = format!("its routes stay on {}, which has no valid tag {tag} any more", live.balancer.spec.name);
    let fix = "have the owner restore the tag until they have gone, or delete them in AWS";
    draft.note(Code::NotLent, departing, message, fix);
}

/// A wanted rule that gets no request, because a foreign one comes first.
pub(crate) struct HiddenRule<'a> {
    pub owner: &'a ObjectRef,
    pub message: String,
}

impl HiddenRule<'_> {
    pub const FIX: &'static str =
        "ask the load balancer's owner to delete that rule, or to give this cluster a range of lower priorities";
}

pub(crate) fn hidden_rules<'a>(
    round: &Round<'_>,
    wanted: &'a Listener,
    balancer: &ObservedBalancer,
    live: &ObservedListener,
) -> Vec<HiddenRule<'a>> {
    let first_usable = usable_priorities(round, balancer, live).at_rank(1);
    let mut hidden = Vec::new();
    for rule in wanted.rules.iter().filter(|_| !live.foreign_rules.is_empty()) {
        let conditions = &rule.spec.conditions;
        let priority = || {
            let key = canonical_conditions(conditions);
            let own = live.rules.iter().find(|own| canonical_conditions(&own.spec.conditions) == key);
            own.map(|own| own.priority).or(first_usable)
        };
        let hides = |other: &&Rule| covers(&other.spec.conditions, conditions) && Some(other.priority) < priority();
        if let Some(hiding) = live.foreign_rules.iter().find(hides) {
            let message = format!(
                "no request reaches the rule for {} on port {}, because somebody else's rule {} takes them all",
                describe_conditions(conditions),
                wanted.spec.port,
                hiding.priority
            );
            hidden.push(HiddenRule { owner: &rule.owner, message });
        }
    }
    hidden
}
