//! What one round of planning may look at. None of it changes during the round.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use lbc_aws_types::Actions;

use super::pairing::Pairing;
use super::quota::admission::Misfit;
use super::run::RunFailures;
use super::step::OnRefusal;
use super::target_group::sharing;
use super::{Observed, ObservedBalancer, ObservedBinding, PlanSettings, Progress, Read, StackContext, Step};
use crate::diagnostic::ObjectRef;
use crate::model::{Balancer, SharedSetting, Stack, TargetGroupRef};

/// How this run stands to the last one.
#[derive(Clone, Copy, Debug)]
pub(super) struct RunKind {
    /// A manifest has changed, which ends what somebody else has added.
    pub edited: bool,
    /// The desired state was reached before, so what differs now is somebody else's doing.
    pub repairing: bool,
    /// The last run ended, so the memory knows of every rule and listener that it made.
    pub remembers: bool,
    /// The memory is from version 0.1, which recorded no sources and reset no attributes.
    pub upgraded: bool,
}

pub(super) struct Round<'a> {
    pub stack: &'a Stack,
    /// Unpacked: see [`super::packing::unpack`].
    pub observed: &'a Observed,
    pub plan_settings: &'a PlanSettings,
    pub context: &'a StackContext,
    pub progress: &'a Progress,
    pub failures: &'a RunFailures,
    pub now: SystemTime,
    pub run_kind: RunKind,
    /// Each member's place in the stack, by its name in the memory.
    pub member_places: &'a BTreeMap<String, usize>,
    /// The held members, as the memory names them.
    pub held: BTreeSet<String>,
    /// Those of them that are held only because they do not fit.
    pub over_quota: &'a BTreeMap<ObjectRef, Misfit>,
    pub pairs: Pairing<'a>,
}

impl<'a> Round<'a> {
    /// Whether the members' status leads clients to it. Where that names the frontend NLB alone, so does the NLB's target.
    pub(super) fn is_published(&self, live: &ObservedBalancer) -> bool {
        let is_named = |one: &&ObservedBalancer| self.context.published.contains(&one.balancer.dns_name.to_lowercase());
        let named = || self.observed.balancers.iter().filter(is_named);
        let forwards_to_it = |nlb: &ObservedBalancer| {
            let groups = nlb.actions().flat_map(Actions::serving_target_groups);
            let mut targets = groups.filter_map(|group| self.observed.details.targets.get(group)).flatten();
            targets.any(|target| target.id == live.balancer.arn)
        };
        let is_frontend = |one: &ObservedBalancer| self.observed.role_of(&self.stack.id, one) != Balancer::MAIN;
        is_named(&live) || (named().all(is_frontend) && named().any(forwards_to_it))
    }

    pub(super) fn is_in_use(&self, group_arn: &str) -> bool {
        self.observed.balancers.iter().any(|live| live.uses(group_arn))
    }

    /// `None` until all its target groups exist.
    pub(super) fn resolve(&self, actions: &Actions<TargetGroupRef>) -> Option<Actions> {
        actions.rename_target_groups(|group| match group {
            TargetGroupRef::Own(resource) => {
                self.pairs.target_groups.get(resource.as_str()).map(|live| live.arn.clone())
            }
            TargetGroupRef::Arn(arn) => Some(arn.clone()),
        })
    }

    pub(super) fn binding_of(&self, group_arn: &str) -> Option<&'a ObservedBinding> {
        self.observed.bindings.iter().find(|binding| binding.spec.target_group_arn == group_arn)
    }

    /// For a restriction: those who state it get no new routes without it. An owner states it for all.
    pub(super) fn guarding(&self, step: Step, settings: impl IntoIterator<Item = SharedSetting>) -> Step {
        let (authors, hold) = match &self.stack.ownership.owner {
            None => (self.stack.authors.of(settings), OnRefusal::Hold),
            Some(owner) => (vec![owner.clone()], OnRefusal::HoldAll),
        };
        let holds = matches!(step.on_refusal, OnRefusal::Report) && !authors.is_empty();
        if holds { step.of(&authors).or(hold) } else { step.of(&authors) }
    }

    /// Whether a live resource with these recorded owners has to stay for a held member. Where the owners are unknown,
    /// the target groups that it stands for may still rule every held member out.
    pub(super) fn is_for_the_held(&self, owners: Option<&BTreeSet<String>>, group_arns: &[&String]) -> bool {
        match owners {
            _ if self.context.keeps_everything => true,
            Some(owners) => !owners.is_disjoint(&self.held),
            None if group_arns.is_empty() => !self.held.is_empty(),
            None => group_arns.iter().any(|arn| self.may_be_a_held_members_group(arn)),
        }
    }

    fn may_be_a_held_members_group(&self, arn: &str) -> bool {
        let stack = self.stack;
        let resource = self.observed.resource_of(&stack.id, arn);
        let mut held = stack.members.iter().filter(|member| stack.is_held(member));
        held.any(|member| {
            resource.is_none_or(|resource| stack.ownership.may_use_target_group(member, resource))
                || sharing::is_shared_in(self, arn, &member.namespace)
        })
    }

    /// Whether something that a new load balancer needs could not be read, so that the old one may not make way yet.
    pub(super) fn successor_is_in_doubt(&self) -> bool {
        self.failures
            .reads
            .iter()
            .any(|read| matches!(read, Read::WebAcl(_) | Read::ClassicWebAcl(_) | Read::Issued(_)))
    }
}
