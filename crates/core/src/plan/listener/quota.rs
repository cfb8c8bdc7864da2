//! Who gives way when a load balancer takes no more rules.

use std::collections::BTreeMap;

use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::model::Listener;
use crate::plan::ObservedBalancer;
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::state::memory::member_key;

/// Incumbents win: of the members that want more rules than they have, a newcomer is held first, then the greediest.
pub(super) fn hold_whoever_does_not_fit(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    wanted: &[Listener],
    balancer: &ObservedBalancer,
    limit: usize,
) {
    let mut wants: BTreeMap<&ObjectRef, usize> = BTreeMap::new();
    wanted.iter().flat_map(|listener| &listener.rules).for_each(|rule| *wants.entry(&rule.owner).or_default() += 1);
    let settled = balancer
        .listeners
        .iter()
        .flat_map(|live| &live.rules)
        .filter(|rule| !round.failures.rollback.is_new(&rule.arn));
    let owners: Vec<_> = settled.map(|rule| draft.memory.owners(&rule.arn)).collect();
    let staying = owners
        .iter()
        .filter(|owners| round.is_for_the_held(**owners, &[]) || (owners.is_none() && !round.run_kind.edited));
    let total = wants.values().sum::<usize>() + staying.count();
    let has = |member| owners.iter().flatten().filter(|owners| owners.contains(&member_key(member))).count();
    let growing =
        wants.iter().map(|(member, wants)| (has(member), *wants, *member)).filter(|(has, wants, _)| wants > has);
    if let Some((_, wants, member)) =
        growing.max_by_key(|(has, wants, _)| (*has == 0, wants - has)).filter(|_| total > limit)
    {
        let message = format!(
            "with this object's {wants} rules the load balancer would have {total}, and AWS refused more than {limit} (TooManyRules)"
        );
        let fix = "use fewer hosts and paths, move it to another load balancer, or ask AWS for a higher quota";
        draft.hold(Diagnostic::new(Code::OverQuota, member, Field::Object, message, fix));
    }
}
