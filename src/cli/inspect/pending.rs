//! What the writes that the controller has yet to make mean for an object's clients.

use lbc_aws::{BalancerKind, Rule};
use lbc_core::diagnostic::ObjectRef;
use lbc_core::frontend;
use lbc_core::model::matching::covers;
use lbc_core::plan::{ChangeKind, DryRun, Observed, ObservedBalancer, Step, Write};

use super::{Evidence, Finding, Inspector, kubectl};
use crate::cli::terminal::count;
use crate::reconcile::stack::{DueStep, StackPreview};

pub(super) const MISSING: &str = "missing-in-aws";
const IF_THIS_LASTS: &str = "if this lasts, check that the controller runs";

/// What the lack of one write does to requests.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Impact {
    /// Something unused stays a little longer.
    Leftover,
    /// They are served, as the last manifests asked or with another setting.
    Outdated,
    /// They are refused or misrouted, or pass unchecked.
    Altered,
    Unserved,
}

impl Inspector<'_> {
    /// `is_explained` says that another finding tells why the controller does not get on.
    pub(super) fn pending_changes(
        &self,
        preview: &StackPreview,
        member: &ObjectRef,
        is_explained: bool,
        matters: &dyn Fn(Evidence) -> bool,
    ) -> Vec<Finding> {
        let is_held = preview.stack.held.contains(member);
        let concerns = |due: &&DueStep| due.step.owners.contains(member) || (due.step.owners.is_empty() && !is_held);
        let steps: Vec<&DueStep> = preview.due.iter().filter(concerns).collect();
        let impact = |due: &DueStep| match impact(due, &preview.observed) {
            Impact::Altered | Impact::Unserved if self.is_served_elsewhere(preview, member, &due.step) => {
                Impact::Outdated
            }
            impact => impact,
        };
        let mut harmful: Vec<&DueStep> = steps.iter().copied().filter(|due| impact(due) >= Impact::Altered).collect();
        // What a missing load balancer or listener would have goes without saying.
        let has_a_place = |due: &&DueStep| !written_to(&due.step.write).is_some_and(DryRun::made_up);
        if harmful.iter().any(|due| impact(due) == Impact::Unserved && has_a_place(due)) {
            harmful.retain(has_a_place);
        }
        let advise = |finding: Finding, due: &DueStep| {
            match (is_explained, due.is_repair) {
            (true, _) => finding,
            (false, true) => finding
                .fix("it was changed outside the controller, which repairs it within --sync-period, or now with this command")
                .run(refresh(preview, member)),
            (false, false) => finding.fix(format!("the controller has yet to apply the manifest; {IF_THIS_LASTS}")),
        }
        };
        let broken = |due: &&DueStep| {
            let Step { subject, cause, write, .. } = &due.step;
            let finding = match write {
                Write::CreateBalancer { .. } | Write::CreateListener { .. } | Write::CreateRule { .. } => {
                    Finding::broken(format!("{subject} is missing in AWS")).code(MISSING)
                }
                _ => Finding::broken(format!("{subject} differs from the manifests, and needs this change: {cause}"))
                    .code("differs-in-aws"),
            };
            advise(finding.about(member), due).a_note_unless(matters(Evidence::DueStep(&due.step)))
        };
        if !harmful.is_empty() {
            return harmful.iter().map(broken).collect();
        }
        let Some(first) = steps.iter().find(|due| impact(due) > Impact::Leftover).filter(|_| !is_explained) else {
            return Vec::new();
        };
        let Step { subject, cause, .. } = &first.step;
        let text = format!("AWS still needs {}, starting with {subject}: {cause}", count(steps.len(), "change"));
        vec![advise(Finding::doubtful(text).code("pending-changes").about(member), first)]
    }

    /// Whether the step is for a load balancer to which the member's clients have yet to move.
    fn is_served_elsewhere(&self, preview: &StackPreview, member: &ObjectRef, step: &Step) -> bool {
        let balancers = &preview.observed.balancers;
        let of_kind = |kind| balancers.iter().filter(|live| live.balancer.spec.kind == kind).count();
        let replaces =
            |step: &Step| step.change == ChangeKind::Replace && matches!(step.write, Write::CreateBalancer { .. });
        let is_replaced = preview.steps.iter().any(replaces)
            || [BalancerKind::Application, BalancerKind::Network].into_iter().any(|kind| of_kind(kind) > 1);
        let is_moving =
            frontend::can_move(member) && frontend::stacks_of(member, self.cluster, &self.session.settings).len() > 1;
        if !(is_replaced || is_moving) {
            return false;
        }
        let published = frontend::published(addressee(preview, member), self.cluster);
        let place = written_to(&step.write).and_then(|arn| balancers.iter().find(|live| holds(live, arn)));
        !published.is_empty() && place.is_none_or(|live| !published.contains(&live.balancer.dns_name.to_lowercase()))
    }
}

fn impact(due: &DueStep, observed: &Observed) -> Impact {
    use Write::*;
    let live_rule = |arn: &String| observed.listeners().flat_map(|live| &live.rules).find(|rule| rule.arn == *arn);
    match &due.step.write {
        _ if due.step.is_a_probe() => Impact::Outdated,
        CreateBalancer { .. } | CreateListener { .. } | CreateRule { .. } => Impact::Unserved,
        ModifyRule { arn, spec, .. }
            if live_rule(arn).is_some_and(|Rule { spec: live, .. }| !covers(&live.conditions, &spec.conditions)) =>
        {
            Impact::Altered
        }
        ModifyRule { .. }
        | ModifyListener { .. }
        | SetPriorities { .. }
        | AddCertificate { .. }
        | Register { .. }
        | Authorize { .. }
        | SetSecurityGroups { .. }
        | SetWebAcl { .. }
        | SetClassicWebAcl { .. }
        | CreateTargetGroup { .. }
        | CreateBinding(_)
            if due.is_repair =>
        {
            Impact::Altered
        }
        // It takes away the rule by which an earlier step has had the targets checked.
        DeleteRule { arn } if DryRun::made_up(arn) => Impact::Leftover,
        DeleteTargetGroup { .. } | DeleteSecurityGroup { .. } | DeleteBinding { .. } => Impact::Leftover,
        _ => Impact::Outdated,
    }
}

/// The ARN or id of what must exist for the write.
fn written_to(write: &Write) -> Option<&str> {
    use Write::*;
    match write {
        CreateListener { balancer: arn, .. }
        | CreateRule { listener: arn, .. }
        | AddCertificate { listener: arn, .. }
        | ModifyListener { arn, .. }
        | ModifyRule { arn, .. }
        | SetSecurityGroups { arn, .. }
        | SetWebAcl { arn, .. }
        | SetClassicWebAcl { arn, .. } => Some(arn),
        _ => None,
    }
}

fn holds(live: &ObservedBalancer, arn: &str) -> bool {
    live.balancer.arn == arn
        || live.listeners.iter().any(|one| one.listener.arn == arn || one.rules.iter().any(|rule| rule.arn == arn))
}

/// The object that has the member's address: for a route, its Gateway.
fn addressee<'a>(preview: &'a StackPreview, member: &'a ObjectRef) -> &'a ObjectRef {
    let mut others = preview.stack.members.iter().filter(|_| member.kind.is_route());
    others.find(|other| other.kind == lbc_core::diagnostic::Kind::Gateway).unwrap_or(member)
}

fn refresh(preview: &StackPreview, member: &ObjectRef) -> String {
    format!("{} --overwrite aws-lbc/refresh=\"$(date +%s)\"", kubectl("annotate", addressee(preview, member)))
}
