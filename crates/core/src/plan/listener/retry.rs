//! AWS has no transactions, so a change that it refuses halfway is taken back. From then on the refused route is tried
//! before the rest of its member's change, which is thus not half made again.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::SystemTime;

use lbc_aws_types::{Action, Actions, Reason, RuleSpec, Tags};

use super::handover::never_matching;
use crate::diagnostic::ObjectRef;
use crate::model::NumberSet;
use crate::plan::canonical::without_secret;
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::step::{OnRefusal, Stage};
use crate::plan::{Failure, ObservedListener, Step, Write, tags};

/// What one listener refuses, another may take.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OfferedRoute {
    /// By ARN.
    pub listener: String,
    pub spec: RuleSpec,
}

impl OfferedRoute {
    /// What the memory keeps of it. It may change with the program, which costs one more attempt.
    pub(crate) fn digest(&self) -> String {
        let RuleSpec { conditions, transforms, actions } = &self.spec;
        let mut hasher = DefaultHasher::new();
        (&self.listener, conditions, transforms, without_secret(actions.clone())).hash(&mut hasher);
        format!("{:016x}", hasher.finish())
    }
}

/// AWS's last refusal of a member's route.
#[derive(Clone, Debug)]
pub(crate) struct RefusedRoute {
    pub route: OfferedRoute,
    pub failure: Failure,
    /// When to offer it again, unless an edit comes first. `None` if that could only give the same answer.
    pub retry_at: Option<SystemTime>,
}

/// `room` is how many more rules the listener takes, at its `usable` priorities.
pub(crate) fn try_refused_first(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    chain: &[Step],
    live: &ObservedListener,
    usable: &NumberSet,
    room: usize,
) {
    let is_free = |priority: &u32| live.rules.iter().all(|rule| rule.priority != *priority);
    let spare_priorities = || usable.ranges().rev().flat_map(Iterator::rev).filter(is_free).take(room);
    for (place, step) in chain.iter().enumerate() {
        let (OnRefusal::TakeBack(route), [owner]) = (&step.on_refusal, &step.owners[..]) else { continue };
        if !draft.memory.was_refused(owner, route) {
            continue;
        }
        let recent = round.progress.refused_routes.get(owner).filter(|refused| refused.route == **route);
        let stands =
            |refused: &&RefusedRoute| refused.retry_at.is_none_or(|at| at > round.now && !round.run_kind.edited);
        let is_for_all_its_targets = recent.is_some_and(|refused| refused.failure.reason == Reason::TargetQuota);
        let can_be_probed = live.listener.spec.protocol.is_http() && !round.failures.passed_probes.contains(owner);
        if let Some(refused) = recent.filter(stands) {
            draft.hold(refused.failure.on(owner, &step.subject));
        } else if place == 0 && !(is_for_all_its_targets && can_be_probed && room > 0) {
            draft.step(step.clone().at(Stage::Retry));
        } else if can_be_probed {
            let others =
                if is_for_all_its_targets { other_new_groups(round, owner, &route.spec) } else { BTreeSet::new() };
            let probes = probes(round, step, &route.spec, others, live, spare_priorities());
            draft.chain(
                probes
                    .into_iter()
                    .map(|probe| Step { is_rehearsal: true, ..probe.of(&step.owners).at(Stage::Retry) })
                    .collect(),
            );
        }
    }
}

/// The target groups that the member's other routes bring to the load balancer, and whose targets count too.
fn other_new_groups(round: &Round<'_>, member: &ObjectRef, refused: &RuleSpec) -> BTreeSet<String> {
    let listeners = || round.stack.balancers.iter().take(1).flat_map(|balancer| &balancer.listeners);
    let rules = listeners().flat_map(|listener| &listener.rules).filter(|rule| rule.owner == *member);
    let defaults = listeners().filter(|listener| listener.default_owner.as_ref() == Some(member));
    let actions = rules.map(|rule| &rule.spec.actions).chain(defaults.map(|listener| &listener.spec.default_actions));
    let resolved: Vec<Actions> = actions.filter_map(|actions| round.resolve(actions)).collect();
    let is_new = |arn: &&String| !round.is_in_use(arn) && refused.actions.target_groups().all(|own| own != *arn);
    resolved.iter().flat_map(Actions::target_groups).filter(is_new).cloned().collect()
}

/// A step cannot jump its chain, so writes that change no request's answer try its permission, actions and tags.
fn probes(
    round: &Round<'_>,
    refused: &Step,
    spec: &RuleSpec,
    other_groups: BTreeSet<String>,
    live: &ObservedListener,
    spare_priorities: impl Iterator<Item = u32>,
) -> Vec<Step> {
    let mut probes = Vec::new();
    if let Write::ModifyListener { arn, .. } = &refused.write {
        let write = Write::ModifyListener { arn: arn.clone(), spec: live.listener.spec.clone() };
        let cause = "write it unchanged, since AWS has refused to change it before";
        probes.push(Step::new(write, &refused.subject, cause).or(OnRefusal::Hold));
    }
    let forward = |arn: String| RuleSpec {
        conditions: never_matching(),
        transforms: Vec::new(),
        actions: Action::forward_to(arn).into(),
    };
    let own_actions = RuleSpec { conditions: never_matching(), ..spec.clone() };
    for (spec, priority) in [own_actions].into_iter().chain(other_groups.into_iter().map(forward)).zip(spare_priorities)
    {
        let tags = match &refused.write {
            Write::CreateRule { tags, .. } => tags.clone(),
            _ => tags::tracked_if_enabled(round, &format!("{}:{priority}", live.listener.spec.port), &Tags::new()),
        };
        let write = Write::CreateRule { listener: live.listener.arn.clone(), priority, spec, tags };
        let cause = "try its actions, which AWS has refused before, without traffic";
        probes.push(Step::new(write, &refused.subject, cause).or(refused.on_refusal.clone()));
    }
    probes
}
