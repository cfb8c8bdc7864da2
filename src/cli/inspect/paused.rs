//! What can be said of a paused member, whose manifest the passes do not read.

use lbc_core::annotations::own;
use lbc_core::diagnostic::ObjectRef;
use lbc_core::frontend;

use super::pending::MISSING;
use super::{Finding, Inspector, kubectl};
use crate::reconcile::stack::StackPreview;

pub const NOT_COMPARED: &str = "not-compared";

impl Inspector<'_> {
    pub fn is_paused(&self, member: &ObjectRef) -> bool {
        let meta = self.cluster.meta(member.kind, &member.namespace, &member.name);
        meta.is_some_and(|meta| own::PAUSED.peek(&meta.annotations).or(false))
    }

    /// That it is not compared, and what no manifest can have meant.
    pub(super) fn pause_findings(&self, preview: &StackPreview, member: &ObjectRef) -> Vec<Finding> {
        if !self.is_paused(member) {
            return Vec::new();
        }
        let balancers = &preview.observed.balancers;
        let deaf = balancers.iter().filter(|live| live.listeners.is_empty() && live.foreign_listeners.is_empty());
        let mut lacks: Vec<String> =
            deaf.map(|live| format!("load balancer {} has no listeners", live.balancer.spec.name)).collect();
        if balancers.is_empty()
            && !frontend::published(member, self.cluster).is_empty()
            && frontend::stacks_of(member, self.cluster, &self.session.settings).len() == 1
        {
            lacks.push("its load balancer is missing in AWS".into());
        }
        let broken = |text: String| {
            Finding::broken(text)
                .code(MISSING)
                .fix("end the pause, so that the controller applies the manifest")
                .run(format!("{} aws-lbc/paused-", kubectl("annotate", member)))
        };
        let note = Finding::note("it is paused, so AWS is not compared with its manifest").code(NOT_COMPARED);
        lacks.into_iter().map(broken).chain([note]).map(|finding| finding.about(member)).collect()
    }
}
