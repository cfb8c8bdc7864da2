//! AWS has no transactions, so a change that it refuses halfway is taken back. From then on the refused route is tried
//! before the rest of its member's change, which is thus not half made again.

use std::time::SystemTime;

use lbc_aws_types::{RuleSpec, Tags};

use super::handover::never_matching;
use super::ordering::HIGHEST;
use super::planner::Planner;
use super::step::{OnRefusal, Stage};
use super::{Failure, ObservedListener, Step, Write};

/// The last route of a member that AWS refused.
#[derive(Clone, Debug)]
pub(super) struct RefusedRoute {
    pub spec: RuleSpec,
    pub failure: Failure,
    /// When to offer it again. `None` if that could only give the same answer.
    pub retry_at: Option<SystemTime>,
}

impl Planner<'_> {
    /// `has_room` says whether the load balancer takes another rule.
    pub(super) fn retry_refused_routes(&mut self, chain: &[Step], live: &ObservedListener, has_room: bool) {
        for (place, step) in chain.iter().enumerate() {
            let (OnRefusal::TakeBack(spec), [owner]) = (&step.on_refusal, &step.owners[..]) else { continue };
            let Some(refused) = self.progress.refused_routes.get(owner).filter(|refused| refused.spec == **spec) else {
                continue;
            };
            if refused.retry_at.is_none_or(|at| at > self.now) {
                self.plan.hold = Some(refused.failure.on(owner, &step.subject));
            } else if place == 0 {
                self.step(step.clone().at(Stage::Retry));
            } else if has_room && !self.failures.passed_probes.contains(owner) {
                self.probe(step, spec, live);
            }
        }
    }

    /// A step cannot jump its chain, so a rule that no request matches tries its actions.
    fn probe(&mut self, step: &Step, spec: &RuleSpec, live: &ObservedListener) {
        let priority = live.rules.last().map_or(1, |last| last.priority + 1);
        if priority > HIGHEST {
            return;
        }
        let write = Write::CreateRule {
            listener: live.listener.arn.clone(),
            priority,
            spec: RuleSpec { conditions: never_matching(), ..spec.clone() },
            tags: self.tracked_if_enabled(&format!("{}:{priority}", live.listener.spec.port), &Tags::new()),
        };
        let probe = Step::new(write, &step.subject, "try its actions, which AWS has refused before, without traffic");
        self.step(probe.of(&step.owners).or(step.on_refusal.clone()).at(Stage::Retry));
    }
}
