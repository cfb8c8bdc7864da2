//! A plan as a value: the writes, grouped by what they are for, and all that keeps it from being the whole story.

use std::collections::BTreeSet;

use lbc_aws::{Operation, SecurityGroup};
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Code, Diagnostic};
use lbc_core::frontend;
use lbc_core::plan::{ChangeKind, Step, Write};

use super::scope::RuleWrites;
use crate::cli::inspect::Finding;
use crate::deploy::acm::PlannedCertificate;
use crate::reconcile::stack::StackPreview;

#[derive(Default)]
pub struct PlanReport {
    pub sections: Vec<PlanSection>,
    pub diagnostics: BTreeSet<Diagnostic>,
    /// Reads that failed.
    pub unread: Vec<Finding>,
    /// What the installed upstream has, and this release lacks.
    pub newer_upstream: Vec<Finding>,
    pub flags_from: Option<String>,
    /// What the plan is not about, in whole sentences.
    pub omissions: Vec<String>,
    pub rule_writes: RuleWrites,
}

pub struct PlanSection {
    pub title: String,
    pub lines: Vec<Line>,
    /// What clients will notice.
    pub dns_changes: Vec<String>,
}

/// One write.
#[derive(PartialEq)]
pub struct Line {
    pub change: ChangeKind,
    /// `None` for a write to Kubernetes.
    pub operation: Option<Operation>,
    pub resource: String,
    pub cause: String,
}

impl Line {
    pub fn modify(operation: Operation, resource: String, cause: String) -> Self {
        Self { change: ChangeKind::Modify, operation: Some(operation), resource, cause }
    }
}

impl From<&PlannedCertificate> for Line {
    fn from(PlannedCertificate { change, operation, subject, cause, .. }: &PlannedCertificate) -> Self {
        Self { change: *change, operation: Some(*operation), resource: subject.clone(), cause: cause.clone() }
    }
}

impl PlanReport {
    pub fn of(previews: &[StackPreview], cluster: &Cluster) -> Self {
        let mut report = Self::default();
        let mut shared = Vec::new();
        // A stack that serves a moving member until its new stack does makes its changes after that one.
        let (later, earlier): (Vec<_>, Vec<_>) = previews.iter().partition(|preview| waits_for_another(preview));
        for preview in earlier.into_iter().chain(later) {
            let shared_id = preview.observed.shared_security_group.as_ref().map(|group| &group.id);
            // Every stack would see to the shared security group, and only the first one has to.
            let mut is_done = |write: &Write| {
                let is_shared = match write {
                    Write::CreateSecurityGroup { shared, .. } => *shared,
                    Write::Tag { id, .. } | Write::Untag { id, .. } => Some(id) == shared_id,
                    _ => false,
                };
                let is_done = is_shared && shared.contains(write);
                if is_shared && !is_done {
                    shared.push(write.clone());
                }
                is_done
            };
            let line = |Step { write, change, subject, cause, .. }: &Step| Line {
                change: *change,
                operation: write.operation(),
                resource: subject.clone(),
                cause: cause.clone(),
            };
            // Certificates are made before the listeners take them, and deleted after those let go.
            let (last, mut lines): (Vec<_>, Vec<_>) =
                preview.certificates.iter().map(Line::from).partition(|line| line.change == ChangeKind::Delete);
            lines.extend(preview.steps.iter().filter(|step| !is_done(&step.write)).map(line).chain(last));
            report.add(preview.stack.id.to_string(), lines, dns_changes(preview, cluster));
            preview.steps.iter().for_each(|step| report.rule_writes.add(step));
            // The steps show a handover, and its note is in the present tense.
            report.diagnostics.extend(
                preview
                    .diagnostics
                    .iter()
                    .filter(|one| !matches!(one.code, Code::HandingOver | Code::FormerAddress))
                    .cloned(),
            );
            // They do not show how long a member stays that moves to another stack.
            report.diagnostics.extend(preview.move_notes.iter().cloned());
        }
        report
    }

    pub fn add(&mut self, title: String, lines: Vec<Line>, dns_changes: Vec<String>) {
        if !lines.is_empty() {
            self.sections.push(PlanSection { title, lines, dns_changes });
        }
    }

    /// The shared security group goes with the last load balancer that uses it.
    pub fn add_retirement(&mut self, group: &SecurityGroup) {
        let line = Line {
            change: ChangeKind::Delete,
            operation: Some(Operation::DeleteSecurityGroup),
            resource: format!("security group {}", group.name),
            cause: "no load balancer uses it".into(),
        };
        self.add("Shared by all load balancers".into(), vec![line], Vec::new());
    }

    /// Leaves out what the plan without the files has too, except for the diagnostics that `is_of_the_files` picks.
    pub fn subtract(&mut self, baseline: Self, is_of_the_files: impl Fn(&Diagnostic) -> bool) {
        for pending in &baseline.sections {
            let Some(section) = self.sections.iter_mut().find(|section| section.title == pending.title) else {
                continue;
            };
            for line in &pending.lines {
                if let Some(index) = section.lines.iter().position(|own| own == line) {
                    section.lines.remove(index);
                }
            }
            section.dns_changes.retain(|change| !pending.dns_changes.contains(change));
        }
        self.sections.retain(|section| !section.lines.is_empty());
        // A message may have a count that the files change, so it does not tell whether a fault is new.
        let known: BTreeSet<_> = baseline.diagnostics.iter().map(|one| (&one.object, &one.field, one.code)).collect();
        self.diagnostics.retain(|one| {
            is_of_the_files(one) || is_failed_read(one) || !known.contains(&(&one.object, &one.field, one.code))
        });
        // Without the whole baseline, what is pending anyway may pass for the files' doing.
        let unread = baseline.unread.into_iter().filter(|finding| !self.unread.contains(finding));
        self.unread.extend(Vec::from_iter(unread));
    }

    /// How many load balancers there are more in the end, and how many fewer. One that is replaced is in neither.
    pub fn added_and_removed_balancers(&self) -> (usize, usize) {
        self.sections.iter().fold((0, 0), |(added, removed), section| {
            let count = |operation| section.lines.iter().filter(|line| line.operation == Some(operation)).count();
            let (created, deleted) = (count(Operation::CreateLoadBalancer), count(Operation::DeleteLoadBalancer));
            (added + created.saturating_sub(deleted), removed + deleted.saturating_sub(created))
        })
    }

    pub fn changes(&self) -> impl Iterator<Item = &Line> {
        self.sections.iter().flat_map(|section| &section.lines)
    }

    /// Whether everything could be read. If not, the lack of changes proves nothing.
    pub fn is_complete(&self) -> bool {
        self.unread.is_empty() && !self.diagnostics.iter().any(is_failed_read)
    }
}

fn is_failed_read(diagnostic: &Diagnostic) -> bool {
    matches!(
        diagnostic.code,
        Code::LookupFailed | Code::CertificatePending | Code::AwsRefused | Code::KubernetesRefused
    )
}

fn waits_for_another(preview: &StackPreview) -> bool {
    let has = |code| preview.move_notes.iter().any(|note| note.code == code);
    has(Code::HandingOver) && !has(Code::ShortGap)
}

fn dns_changes(preview: &StackPreview, cluster: &Cluster) -> Vec<String> {
    let is_deleted =
        |arn: &String| preview.steps.iter().any(|step| step.write == Write::DeleteBalancer { arn: arn.clone() });
    let balancers = preview.observed.balancers.iter().map(|live| &live.balancer);
    let (going, staying): (Vec<_>, Vec<_>) = balancers.partition(|balancer| is_deleted(&balancer.arn));
    let mut changes = Vec::new();
    for member in preview.stack.members.iter().filter(|member| !preview.stack.is_held(member)) {
        let published = frontend::published(member, cluster);
        let stays = |name: &String| staying.iter().any(|balancer| balancer.dns_name.eq_ignore_ascii_case(name));
        if !published.is_empty() && !published.iter().any(stays) {
            let new = staying.first().map_or("a new DNS name", |balancer| &balancer.dns_name);
            changes.push(format!("{member} moves from {} to {new}", published.join(", ")));
        }
    }
    changes.extend(going.iter().map(|balancer| format!("{} stops resolving", balancer.dns_name)));
    changes
}
