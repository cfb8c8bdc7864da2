//! How far a stack's pass has got with each member, and on which target groups each depends.

use std::collections::BTreeMap;

use super::Readiness;
use crate::binding::BindingKey;
use crate::cluster::{Cluster, ReadyReason};
use crate::diagnostic::{Code, Diagnostic, ObjectRef};
use crate::model::{Stack, TargetGroupRef};
use crate::plan::{Outcome, group_name};

#[derive(Clone, Debug, PartialEq)]
pub struct MemberProgress {
    /// `None` once all that the manifest asks for is in AWS.
    pub obstacle: Option<Readiness>,
    pub groups: Box<[BackendGroup]>,
}

/// A target group that a member's routes name.
#[derive(Clone, Debug, PartialEq)]
pub struct BackendGroup {
    pub binding: BindingKey,
    /// False at weight 0, where a canary waits for its pods.
    pub gets_traffic: bool,
}

impl MemberProgress {
    /// Of each member of a stack that has been deployed.
    pub fn of_all<'a>(stack: &'a Stack, outcome: &Outcome, cluster: &Cluster) -> BTreeMap<&'a ObjectRef, Self> {
        let mut groups = groups_by_member(stack, outcome, cluster);
        let mut served = Vec::from_iter(&outcome.served);
        served.sort_unstable();
        let told = by_object(&outcome.diagnostics);
        let progress = |member: &'a ObjectRef| {
            let is_served = served.binary_search(&member).is_ok() && !outcome.addresses.is_empty();
            let obstacle = worst(told.get(member).into_iter().flatten().copied()).or_else(|| {
                if stack.is_held(member) {
                    return Some(held_along(outcome.diagnostics.iter()));
                }
                (!is_served).then(|| Readiness::new(ReadyReason::Progressing, "The change is being applied"))
            });
            let groups = groups.remove(member).unwrap_or_default().into_iter();
            let groups = groups.map(|(binding, gets_traffic)| BackendGroup { binding, gets_traffic });
            (member, Self { obstacle, groups: groups.collect() })
        };
        stack.members.iter().map(progress).collect()
    }

    /// Of the members of a stack in which nothing was changed, for these reasons.
    pub fn of_held<'a>(
        members: impl Iterator<Item = &'a ObjectRef>,
        reasons: &[Diagnostic],
    ) -> BTreeMap<&'a ObjectRef, Self> {
        let told = by_object(reasons);
        let obstacle = |member: &ObjectRef| {
            worst(told.get(member).into_iter().flatten().copied()).unwrap_or_else(|| held_along(reasons.iter()))
        };
        members.map(|member| (member, Self { obstacle: Some(obstacle(member)), groups: Box::default() })).collect()
    }

    /// `of_binding` gives the state of a target group's binding.
    pub fn readiness(&self, of_binding: impl Fn(&BindingKey) -> Readiness) -> Readiness {
        let of_groups = self.groups.iter().filter(|group| group.gets_traffic).map(|group| of_binding(&group.binding));
        let states = self.obstacle.iter().cloned().chain(of_groups.filter(|state| !state.reason.is_ready()));
        states.min_by_key(|state| state.reason).unwrap_or_else(|| {
            let message = match self.groups.iter().any(|group| group.gets_traffic) {
                true => "The manifest is applied, and each backend has a healthy target",
                false => "The manifest is applied",
            };
            Readiness::new(ReadyReason::Serving, message)
        })
    }
}

fn by_object<'a>(
    diagnostics: impl IntoIterator<Item = &'a Diagnostic>,
) -> BTreeMap<&'a ObjectRef, Vec<&'a Diagnostic>> {
    let mut told = BTreeMap::<_, Vec<_>>::new();
    diagnostics.into_iter().for_each(|diagnostic| told.entry(&diagnostic.object).or_default().push(diagnostic));
    told
}

/// The diagnostic that says most about why an object is not ready.
fn worst<'a>(diagnostics: impl Iterator<Item = &'a Diagnostic>) -> Option<Readiness> {
    let reasons = diagnostics.filter_map(|diagnostic| Some((reason_for(diagnostic)?, diagnostic)));
    let (reason, cause) = reasons.min_by_key(|(reason, cause)| (*reason, !cause.is_error()))?;
    Some(Readiness::because_of(reason, cause))
}

/// `None` for a remark that does not keep its object from being ready.
pub(super) fn reason_for(diagnostic: &Diagnostic) -> Option<ReadyReason> {
    Some(match diagnostic.code {
        Code::BackendNotFound | Code::MissingBackend | Code::MissingAction => ReadyReason::MissingBackend,
        Code::CertificatePending => ReadyReason::Progressing,
        _ if diagnostic.is_error() => ReadyReason::Held,
        Code::GivenAway => ReadyReason::Held,
        Code::Paused | Code::DryRun => ReadyReason::Paused,
        Code::NotApplied | Code::Disagreement => ReadyReason::NotApplied,
        Code::HandoverStalled | Code::TargetsKept => ReadyReason::HandoverStalled,
        Code::HandingOver | Code::Waiting => ReadyReason::Progressing,
        _ => return None,
    })
}

/// For a member that is held without a fault of its own. What the fault is stays with its object, which may be in
/// another namespace.
fn held_along<'a>(mut diagnostics: impl Iterator<Item = &'a Diagnostic>) -> Readiness {
    match diagnostics.find(|diagnostic| diagnostic.is_error() && diagnostic.code != Code::CertificatePending) {
        Some(fault) => Readiness::new(
            ReadyReason::Held,
            &format!("Its load balancer cannot be changed because of {}, whose events give the cause", fault.object),
        ),
        None => Readiness::new(ReadyReason::Progressing, "Its load balancer waits for another object"),
    }
}

/// For each binding, whether it gets any of the member's traffic.
fn groups_by_member<'a>(
    stack: &'a Stack,
    outcome: &Outcome,
    cluster: &Cluster,
) -> BTreeMap<&'a ObjectRef, BTreeMap<BindingKey, bool>> {
    let binding_of = |group: &TargetGroupRef| match group {
        TargetGroupRef::Own(resource) => outcome.bound_groups.get(resource).map(|bound| bound.binding.clone()),
        TargetGroupRef::Arn(arn) => BindingKey::of_group(cluster, group_name(arn)).into_iter().next(),
    };
    let mut groups = BTreeMap::<_, BTreeMap<_, bool>>::new();
    for listener in stack.balancers.iter().flat_map(|balancer| &balancer.listeners) {
        let rules = listener.rules.iter().map(|rule| (&rule.owner, &rule.spec.actions));
        let default = listener.default_owner.iter().map(|owner| (owner, &listener.spec.default_actions));
        for (owner, actions) in rules.chain(default) {
            for group in actions.target_groups() {
                let Some(binding) = binding_of(group) else { continue };
                let gets_traffic = actions.serving_target_groups().any(|serving| serving == group);
                *groups.entry(owner).or_default().entry(binding).or_default() |= gets_traffic;
            }
        }
    }
    groups
}
