//! The objects that the controller serves, with their targets and certificates.

use std::collections::BTreeSet;

use futures::StreamExt;
use jiff::Timestamp;
use lbc_core::binding::Binding;
use lbc_core::cluster::{Cluster, Object};
use lbc_core::diagnostic::ObjectRef;
use lbc_core::{accelerator, frontend};

use super::{Scope, or_good};
use crate::cli::inspect::{
    AccountSnapshot, Finding, Inspector, ServedCertificates, TargetSurvey, reported_failure, unread_stacks,
    unreadable_objects,
};
use crate::cli::terminal::{self, ProgressLine};
use crate::reconcile::PREVIEWS_AT_ONCE;
use crate::reconcile::stack::StackPreview;

pub struct ExaminedStacks {
    pub previews: Vec<StackPreview>,
    unreadable: Vec<Finding>,
}

impl ExaminedStacks {
    pub async fn read(inspector: &Inspector<'_>, progress: &ProgressLine) -> Self {
        let ids = frontend::stacks(inspector.cluster, &inspector.session.settings);
        let previews = inspector.preview_stacks(&ids, progress).await;
        Self { unreadable: unread_stacks(&previews).collect(), previews: previews.stacks }
    }

    pub fn findings(&self, inspector: &Inspector<'_>, account: &AccountSnapshot, scope: Scope) -> Vec<Finding> {
        let wanted = |object: &ObjectRef| scope.has(object);
        let unclaimed = frontend::unclaimed(None, inspector.cluster, &inspector.session.settings);
        let mut findings = self.unreadable.clone();
        findings.extend(unreadable_objects(inspector.cluster));
        findings.extend(unclaimed.iter().filter(|one| wanted(&one.object)).map(Finding::from));
        for preview in &self.previews {
            findings.extend(inspector.findings(preview, wanted, &|_| true));
            findings.extend(account.closures(preview, wanted));
        }
        let members = self.previews.iter().flat_map(|preview| &preview.stack.members);
        let mut count = members.filter(|member| wanted(member) && !inspector.is_paused(member)).count();
        for one in inspector.cluster.accelerators.iter().filter(|one| wanted(&one.object_ref())) {
            count += 1;
            let faults = accelerator::check::all(one, &inspector.session.settings);
            findings.extend(faults.iter().map(Finding::from));
            let object = one.object_ref();
            findings
                .extend(reported_failure(&object, inspector.cluster, &faults).map(|finding| finding.about(&object)));
        }
        or_good(findings, format!("nothing is wrong with {}", terminal::count(count, "object")))
    }

    pub fn certificates(&self, served: &ServedCertificates, scope: Scope) -> Vec<Finding> {
        let now = Timestamp::now();
        let mut findings = Vec::from_iter(served.failure());
        let mut checked = BTreeSet::new();
        for preview @ StackPreview { stack, observed, .. } in &self.previews {
            findings.extend(served.uncovered_hosts(preview, |owner| scope.has(owner)));
            let wanted = stack.balancers.iter().flat_map(|one| &one.listeners).flat_map(|one| &one.certificates);
            for certificate in observed.listeners().flat_map(|live| served.of(&live.listener)) {
                let mut users: Vec<_> =
                    wanted.clone().filter(|one| one.arn == certificate.arn).map(|one| &one.owner).collect();
                if users.is_empty() {
                    // It is a held member's, or that of a borrowed load balancer's owner.
                    let may_use = |member: &&ObjectRef| {
                        stack.is_held(member) || (stack.id.is_borrowed() && certificate.is_default)
                    };
                    users.extend(stack.members.iter().filter(may_use));
                }
                for user in users.into_iter().filter(|user| scope.has(user)) {
                    checked.extend(certificate.expires().map(|_| certificate.arn));
                    findings.extend(certificate.judge(now).map(|finding| finding.about(user)));
                }
            }
        }
        or_good(
            findings,
            format!("nothing expires soon among {} in ACM", terminal::count(checked.len(), "certificate")),
        )
    }
}

pub async fn targets(
    inspector: &Inspector<'_>,
    bindings: &[Binding],
    account: &AccountSnapshot,
    stacks: &[StackPreview],
    scope: Scope<'_>,
) -> Vec<Finding> {
    let is_wanted = |binding: &&Binding| !binding.meta.is_deleting() && scope.has(&binding.object);
    let bindings: Vec<Binding> = bindings.iter().filter(is_wanted).cloned().collect();
    let survey = TargetSurvey::run(inspector, account, stacks, &bindings).await;
    if let Some(failure) = survey.failure {
        return vec![failure];
    }
    let reports = futures::stream::iter(&bindings).map(|binding| survey.report(binding));
    let reports: Vec<_> = reports.buffered(PREVIEWS_AT_ONCE).collect().await;
    let verdict = format!(
        "targets are registered, and security groups admit the load balancers, in {}",
        terminal::count(reports.len(), "target group")
    );
    or_good(reports.into_iter().flat_map(|report| report.findings).collect(), verdict)
}

pub async fn stuck(inspector: &Inspector<'_>, scope: Scope<'_>) -> Vec<Finding> {
    let deleting =
        |&kind| inspector.cluster.metas(kind).filter(|meta| meta.is_deleting()).map(move |meta| meta.object_ref(kind));
    let objects: Vec<_> = Cluster::KINDS.iter().flat_map(deleting).filter(|object| scope.has(object)).collect();
    let findings = futures::stream::iter(&objects).map(|object| inspector.stuck_deletion(object));
    let findings: Vec<_> = findings.buffered(PREVIEWS_AT_ONCE).collect().await;
    or_good(findings.into_iter().flatten().collect(), "nothing is stuck deleting")
}
