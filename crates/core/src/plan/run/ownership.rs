//! Nothing is deleted on the word of tags that were read earlier: it may have been given to another cluster since.

use std::collections::BTreeSet;

use super::Run;
use crate::plan::planner::Plan;
use crate::plan::{ChangeKind, Detail, Failure, Read, Staleness, Write};

impl Run<'_> {
    /// The tags that this run has yet to read before a round's deletions. A load balancer's count for all that is on it.
    pub(super) fn owners_to_confirm(&self, plan: &Plan) -> Option<Read> {
        let observed = &self.state.observed;
        let mut ids = BTreeSet::new();
        for step in plan.chains.iter().flatten() {
            match &step.write {
                Write::DeleteSecurityGroup { id } => {
                    ids.insert(id);
                }
                Write::DeleteTargetGroup { arn } => {
                    ids.insert(arn);
                }
                Write::DeleteBinding { keep_targets: true, .. } => continue,
                Write::DeleteBinding { namespace, name, .. } => {
                    let bindings =
                        observed.bindings.iter().filter(|one| one.namespace == *namespace && one.name == *name);
                    ids.extend(bindings.map(|binding| &binding.spec.target_group_arn));
                }
                Write::DeleteBalancer { .. } => {}
                _ if step.change == ChangeKind::Delete => {}
                _ => continue,
            }
            ids.extend(observed.balancers.iter().map(|live| &live.balancer.arn));
        }
        let unread: Vec<String> = ids.into_iter().filter(|id| !self.confirmed.contains(*id)).cloned().collect();
        (!unread.is_empty()).then_some(Read::Owners(unread))
    }

    pub(super) fn confirm_owners(&mut self, ids: Vec<String>, result: Result<Detail, Failure>) {
        let is_disowned = |tags| !self.stack.ownership.covers(tags, &self.plan_settings.cluster);
        match &result {
            Ok(Detail::Owners(tags)) if tags.values().any(is_disowned) => {
                self.outcome.staleness = Staleness::Ownership;
                self.outcome.view_is_wrong = true;
            }
            Ok(_) => return self.confirmed.extend(ids),
            Err(failure) => {
                self.report(failure, "reading whose its resources are, before deleting them", &[]);
                self.doubt_the_view(failure);
            }
        }
        self.abort();
    }
}
