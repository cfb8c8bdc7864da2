//! AWS has no transactions, so a change that it refuses halfway is taken back. From then on the refused route is tried
//! before the rest of its member's change, which is thus not half made again.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::SystemTime;

use lbc_aws_types::{RuleSpec, Tags};

use super::handover::never_matching;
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

/// `spare_priority` is one that another rule can have, if the load balancer takes one.
pub(crate) fn try_refused_first(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    chain: &[Step],
    live: &ObservedListener,
    spare_priority: Option<u32>,
) {
    for (place, step) in chain.iter().enumerate() {
        let (OnRefusal::TakeBack(route), [owner]) = (&step.on_refusal, &step.owners[..]) else { continue };
        if !draft.memory.was_refused(owner, route) {
            continue;
        }
        let recent = round.progress.refused_routes.get(owner).filter(|refused| refused.route == **route);
        let stands =
            |refused: &&RefusedRoute| refused.retry_at.is_none_or(|at| at > round.now && !round.run_kind.edited);
        if let Some(refused) = recent.filter(stands) {
            draft.hold(refused.failure.on(owner, &step.subject));
        } else if place == 0 {
            draft.step(step.clone().at(Stage::Retry));
        } else if let Some(priority) = spare_priority.filter(|_| !round.failures.passed_probes.contains(owner)) {
            add_probe(round, draft, step, &route.spec, live, priority);
        }
    }
}

/// A step cannot jump its chain, so a rule that no request matches tries its actions and tags.
fn add_probe(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    step: &Step,
    spec: &RuleSpec,
    live: &ObservedListener,
    priority: u32,
) {
    let tags = match &step.write {
        Write::CreateRule { tags, .. } => tags.clone(),
        _ => tags::tracked_if_enabled(round, &format!("{}:{priority}", live.listener.spec.port), &Tags::new()),
    };
    let write = Write::CreateRule {
        listener: live.listener.arn.clone(),
        priority,
        spec: RuleSpec { conditions: never_matching(), ..spec.clone() },
        tags,
    };
    let probe = Step::new(write, &step.subject, "try its actions, which AWS has refused before, without traffic");
    draft.step(probe.of(&step.owners).or(step.on_refusal.clone()).at(Stage::Retry));
}
