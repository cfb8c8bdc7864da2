//! A plan for people, and for scripts.

use lbc_core::diagnostic::Diagnostic;
use lbc_core::plan::ChangeKind;
use serde_json::{Value, json};

use super::report::{Line, PlanReport, PlanSection};
use crate::cli::inspect::Finding;
use crate::cli::terminal::{self, Tone, paint};

const CHANGES: [ChangeKind; 4] = [ChangeKind::Create, ChangeKind::Modify, ChangeKind::Replace, ChangeKind::Delete];

/// The sign, the verb and the colour.
fn look(change: ChangeKind) -> (&'static str, &'static str, Tone) {
    match change {
        ChangeKind::Create => ("+", "create", Tone::Good),
        ChangeKind::Modify => ("~", "change", Tone::Doubtful),
        ChangeKind::Replace => ("-/+", "replace", Tone::Bad),
        ChangeKind::Delete => ("-", "delete", Tone::Bad),
    }
}

fn count(report: &PlanReport, change: ChangeKind) -> usize {
    report.changes().filter(|line| line.change == change).count()
}

pub fn text(report: &PlanReport) -> String {
    let mut blocks = Vec::new();
    blocks.extend(report.flags_from.iter().map(|from| paint(Tone::Plain, &format!("With the flags of {from}."))));
    blocks.extend(report.sections.iter().map(section));
    let findings =
        report.diagnostics.iter().map(|one| Finding::from(one).without_command()).chain(report.unread.iter().cloned());
    let findings =
        findings.chain(report.newer_upstream.iter().cloned()).chain(report.omissions.iter().map(Finding::note));
    blocks.push(findings.flat_map(|finding| finding.lines()).collect::<Vec<_>>().join("\n"));
    blocks.push(paint(Tone::Strong, &summary(report)));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn section(section: &PlanSection) -> String {
    let write = |Line { change, resource, cause, .. }: &Line| {
        let (sign, _, tone) = look(*change);
        format!("{}{}", paint(tone, &format!("{sign:>3} {resource}")), paint(Tone::Plain, &format!(": {cause}")))
    };
    let mut lines = vec![paint(Tone::Strong, &section.title)];
    lines.extend(section.lines.iter().map(write));
    lines.extend(section.dns_changes.iter().map(|change| paint(Tone::Bad, &format!("  ! DNS: {change}"))));
    lines.join("\n")
}

fn summary(report: &PlanReport) -> String {
    let counts = CHANGES.map(|change| format!("{} to {}", count(report, change), look(change).1)).join(", ");
    let mut summary = match () {
        _ if !report.is_complete() => format!("The plan is incomplete, since some reads failed. So far: {counts}."),
        _ if report.sections.is_empty() => "No changes.".into(),
        _ => format!("Plan: {counts}."),
    };
    let balancers = |count| terminal::count(count, "load balancer");
    match report.added_and_removed_balancers() {
        (0, 0) => {}
        (added, 0) => summary += &format!(" It adds {}.", balancers(added)),
        (0, removed) => summary += &format!(" It removes {}.", balancers(removed)),
        (added, removed) => summary += &format!(" It adds {} and removes {removed}.", balancers(added)),
    }
    if report.sections.iter().any(|section| !section.dns_changes.is_empty()) {
        summary += " DNS names change.";
    }
    if report.is_complete() && report.diagnostics.iter().any(Diagnostic::is_error) {
        summary += " What is broken is left as it is.";
    }
    summary
}

pub fn json(report: &PlanReport) -> String {
    let changes = report.sections.iter().flat_map(|section| {
        section.lines.iter().map(|Line { change, operation, resource, cause }| {
            let action = look(*change).1;
            let call = operation.map(|operation| operation.action());
            json!({"for": section.title, "action": action, "resource": resource, "cause": cause, "call": call})
        })
    });
    let diagnostic = |one: &Diagnostic| {
        let severity = format!("{:?}", one.code.severity()).to_lowercase();
        json!({"object": one.object.to_string(), "severity": severity, "code": one.code.name(), "message": one.to_string()})
    };
    let (added, removed) = report.added_and_removed_balancers();
    let plan = json!({
        "complete": report.is_complete(),
        "summary": Value::from_iter(CHANGES.map(|change| (look(change).1, count(report, change)))),
        "loadBalancers": {"added": added, "removed": removed},
        "changes": Value::from_iter(changes),
        "dnsChanges": Value::from_iter(report.sections.iter().flat_map(|section| section.dns_changes.clone())),
        "diagnostics": Value::from_iter(report.diagnostics.iter().map(diagnostic)),
        "newerUpstream": Value::from_iter(report.newer_upstream.iter().map(|finding| finding.text.as_str())),
        "omissions": report.omissions,
        "failedReads": Value::from_iter(report.unread.iter().map(|finding| finding.text.as_str())),
    });
    format!("{plan:#}\n")
}
