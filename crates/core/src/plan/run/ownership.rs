//! Nothing is deleted on the word of tags that were read earlier: it may have been given to another cluster since.

use std::collections::BTreeSet;

use lbc_aws_types::Tags;

use super::Run;
use crate::diagnostic::Code;
use crate::plan::planner::Plan;
use crate::plan::sharing::guard;
use crate::plan::{ChangeKind, Detail, Failure, Read, Staleness, Step, Write};

impl Run<'_> {
    pub(super) fn reads_before_writing(&self, plan: &Plan) -> BTreeSet<Read> {
        let mut reads = guard::reads_before(plan.chains.iter().flatten(), &self.state.observed);
        let deleted = self.owners_to_confirm(plan);
        // One call reads all the tags.
        reads.retain(|read| deleted.is_none() || !matches!(read, Read::Owners(_)));
        reads.extend(deleted);
        reads
    }

    /// Ends the run at a write that would change what is not the stack's, which only a fault of the planner can name.
    pub(super) fn refuse_foreign_writes(&mut self) {
        let is_foreign = |step: &&Step| !guard::is_a_borrowers(&step.write, &self.state.observed);
        let Some(step) = self.queue.iter().filter(|_| self.stack.id.is_borrowed()).find(is_foreign) else { return };
        let message =
            format!("a change of {} was planned, which is not this cluster's, so nothing is changed", step.subject);
        self.tell(Code::NotLent, &[], message, "report this as a bug in the controller");
        self.interrupt();
    }

    /// The tags that this run has yet to read before a round's deletions. A load balancer's count for all that is on it.
    fn owners_to_confirm(&self, plan: &Plan) -> Option<Read> {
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
            let is_fresh = |arn: &&String| observed.details.fresh.contains(&Read::Owners(vec![(*arn).clone()]));
            ids.extend(observed.balancers.iter().map(|live| &live.balancer.arn).filter(|arn| !is_fresh(arn)));
        }
        let unread: Vec<String> = ids.into_iter().filter(|id| !self.confirmed.contains(*id)).cloned().collect();
        (!unread.is_empty()).then_some(Read::Owners(unread))
    }

    pub(super) fn confirm_owners(&mut self, ids: Vec<String>, result: Result<Detail, Failure>) {
        let borrowed =
            self.state.observed.balancers.iter().find(|live| live.is_borrowed).map(|live| live.balancer.arn.clone());
        let is_disowned = |(id, tags): (&String, &Tags)| {
            borrowed.as_ref() != Some(id) && !self.stack.ownership.covers(tags, &self.plan_settings.cluster)
        };
        match &result {
            Ok(Detail::Owners(tags)) if tags.iter().any(is_disowned) => {
                self.outcome.staleness = Staleness::Ownership;
                self.outcome.view_is_wrong = true;
            }
            Ok(Detail::Owners(tags)) if self.state.observed.learn_loans(tags) => {
                self.outcome.staleness = self.outcome.staleness.max(Staleness::Contents);
                self.outcome.view_is_wrong = true;
            }
            Ok(_) => {
                let fresh = borrowed.filter(|arn| ids.contains(arn)).map(|arn| Read::Owners(vec![arn]));
                self.state.observed.details.fresh.extend(fresh);
                return self.confirmed.extend(ids);
            }
            Err(failure) => {
                self.report(failure, "checking who owns its resources, before deleting them", &[]);
                self.doubt_the_view(failure);
            }
        }
        self.abort();
    }
}
