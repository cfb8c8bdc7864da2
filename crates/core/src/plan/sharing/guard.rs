//! The last look before a write to a shared load balancer: at what others have done to it meanwhile, and at whether the
//! write is the stack's to make.

use std::collections::BTreeSet;

use lbc_aws_types::BalancerKind;

use crate::model::LOAN_TAG;
use crate::plan::{AttributeHolder, Observed, ObservedBalancer, ObservedListener, Read, Step, Write};

/// The reads that have to be as recent as this pass before these steps are taken.
pub(crate) fn reads_before<'s>(steps: impl Iterator<Item = &'s Step>, observed: &Observed) -> BTreeSet<Read> {
    let shared: Vec<&ObservedBalancer> = observed.balancers.iter().filter(|live| observed.is_shared(live)).collect();
    let mut reads = BTreeSet::new();
    for step in steps {
        for live in &shared {
            let arn = &live.balancer.arn;
            reads.extend((live.is_borrowed && step.write.is_for_aws()).then(|| Read::Owners(vec![arn.clone()])));
            if live.balancer.spec.kind == BalancerKind::Application {
                let concerned = live.listeners.iter().filter(|listener| depends_on_rules(&step.write, live, listener));
                reads.extend(concerned.map(|listener| Read::Rules(listener.listener.arn.clone())));
            } else if ends_loans(&step.write, arn) {
                reads.insert(Read::Listeners(arn.clone()));
            }
        }
    }
    &reads - &observed.details.fresh
}

/// Whether the write may take requests, a priority or a certificate from foreign rules of this listener.
fn depends_on_rules(write: &Write, balancer: &ObservedBalancer, live: &ObservedListener) -> bool {
    let rule = |arn: &String| live.rules.iter().find(|rule| rule.arn == *arn);
    match write {
        Write::CreateRule { listener, .. } | Write::RemoveCertificate { listener, .. } => {
            *listener == live.listener.arn
        }
        Write::ModifyRule { arn, spec, .. } => rule(arn).is_some_and(|old| old.spec.conditions != spec.conditions),
        Write::SetPriorities { priorities } => priorities.iter().any(|(arn, _)| rule(arn).is_some()),
        Write::DeleteListener { arn } => *arn == live.listener.arn,
        _ => ends_loans(write, &balancer.balancer.arn),
    }
}

fn ends_loans(write: &Write, balancer_arn: &str) -> bool {
    match write {
        Write::DeleteBalancer { arn } => arn == balancer_arn,
        Write::Untag { id, keys } => id == balancer_arn && keys.iter().any(|key| key.starts_with(LOAN_TAG)),
        _ => false,
    }
}

/// Whether a stack that borrows its load balancer may make this write. The planner names no other, and this makes sure.
pub(crate) fn is_a_borrowers(write: &Write, observed: &Observed) -> bool {
    use Write::*;
    let own_listeners =
        || observed.balancers.iter().filter(|live| !live.has_foreign_listeners()).flat_map(|live| &live.listeners);
    let is_own = |arn: &String| {
        observed.target_groups.iter().any(|group| group.arn == *arn)
            || own_listeners().any(|live| live.listener.arn == *arn)
            || observed.listeners().flat_map(|live| &live.rules).any(|rule| rule.arn == *arn)
    };
    match write {
        CreateTargetGroup { .. } | CreateRule { .. } | AddCertificate { .. } | RemoveCertificate { .. } => true,
        CreateBinding(_) | UpdateBinding(_) | DeleteBinding { .. } => true,
        CreateListener { spec, .. } => !spec.protocol.is_http(),
        SetAttributes { of: AttributeHolder::Balancer, .. } => false,
        SetAttributes { arn, .. } | SetHealthCheck { arn, .. } | Tag { id: arn, .. } | Untag { id: arn, .. } => {
            is_own(arn)
        }
        ModifyListener { arn, .. } | ModifyRule { arn, .. } => is_own(arn),
        DeleteListener { arn } | DeleteRule { arn } | DeleteTargetGroup { arn } => is_own(arn),
        Register { target_group, .. } | Deregister { target_group, .. } => is_own(target_group),
        SetPriorities { priorities } => priorities.iter().all(|(arn, _)| is_own(arn)),
        _ => false,
    }
}
