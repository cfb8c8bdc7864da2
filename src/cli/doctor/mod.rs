//! `doctor`: checks an installation, or a cluster that is about to get one.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::process::ExitCode;

use lbc_core::binding::{Binding, BindingKey};
use lbc_core::diagnostic::ObjectRef;
use serde_json::{Value, json};

use super::connect::{Connection, block_on, require_namespace};
use super::inspect::{
    EXIT_CODES, Finding, Inspector, ReportOptions, ServedCertificates, Verdict, folded_lines, newer_upstream,
};
use super::terminal::{ProgressLine, Tone, paint};

mod account;
mod installation;
mod objects;
mod orphans;
mod quotas;
mod rollback;
mod webhooks;

#[derive(clap::Args)]
#[command(mut_arg("namespace", |arg| arg.help("Check only this namespace's objects, beside the installation [default: all]")), after_help = EXIT_CODES)]
pub struct Doctor {
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Default)]
struct DoctorReport(Vec<(&'static str, Vec<Finding>)>);

/// The namespace that `-n` limits the objects to.
#[derive(Clone, Copy)]
struct Scope<'a>(Option<&'a str>);

impl Scope<'_> {
    fn has(self, object: &ObjectRef) -> bool {
        self.0.is_none_or(|namespace| namespace == object.namespace)
    }
}

impl Doctor {
    pub fn run(self) -> Result<ExitCode, String> {
        let mut report = DoctorReport::default();
        let verdict = match block_on(self.examine(&mut report)) {
            Ok(()) => Verdict::of(report.findings()),
            Err(error) => {
                report
                    .add("Access", vec![Finding::broken(error), Finding::note("the remaining checks depend on this")]);
                Verdict::Unknown
            }
        };
        self.report.finish(&if self.report.is_json() { report.json(verdict) } else { report.text() }, verdict)
    }

    async fn examine(&self, report: &mut DoctorReport) -> Result<(), String> {
        let mut session = self.connection.open().await?;
        let cluster = session.read_cluster().await?;
        self.connection.namespace.as_deref().map_or(Ok(()), |name| require_namespace(&cluster, name))?;
        let progress = ProgressLine::start("Checking the installation");
        report.add("Controller", installation::controllers(&session, &cluster));
        report.add("Custom resources", installation::custom_resources(&session).await);
        let newer = newer_upstream::check(&session).await;
        report.add("Upstream's release", or_good(newer, "nothing was found that is newer than this release"));
        report.add("Classes", installation::classes(&session, &cluster));
        report.add("Webhooks", webhooks::check(&session, &cluster).await);

        let inspector = Inspector::new(&session, &cluster).await?;
        progress.set("Checking the AWS account");
        report.add("Credentials and VPC", account::credentials(&inspector).await);
        report.add("IAM", account::permissions(&inspector).await);
        report.add("Subnets", account::subnets(&inspector).await);
        let bindings: Vec<_> = BindingKey::all(&cluster).filter_map(|key| Binding::find(&cluster, &key)).collect();
        let account = inspector.read_account(&bindings).await?;
        report.add("Nodes", account::nodes(&inspector, &account));

        let scope = Scope(self.connection.namespace.as_deref());
        let stacks = objects::ExaminedStacks::read(&inspector, &progress).await;
        progress.set("Reading targets and certificates");
        let (targets, certificates) = tokio::join!(
            objects::targets(&inspector, &bindings, &account, &stacks.previews, scope),
            ServedCertificates::read(&inspector.aws, &stacks.previews)
        );
        report.add("Quotas", quotas::quotas(&inspector, &account, &stacks.previews, &certificates).await);
        report.add("Objects", stacks.findings(&inspector, &account, scope));
        report.add("Targets", targets);
        report.add("Certificates", stacks.certificates(&certificates, scope));
        report.add("Deletions", objects::stuck(&inspector, scope).await);
        report.add("Rolling back to upstream", rollback::hazards(&inspector, &stacks.previews, scope));
        report.add("Orphans", orphans::find(&inspector, &progress, scope).await);
        Ok(())
    }
}

impl DoctorReport {
    fn add(&mut self, topic: &'static str, mut findings: Vec<Finding>) {
        let mut seen = BTreeSet::new();
        findings.retain(|finding| seen.insert(finding.clone()));
        self.0.push((topic, findings));
    }

    fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.0.iter().flat_map(|(_, findings)| findings)
    }

    fn count(&self, tone: Tone) -> usize {
        self.findings().filter(|finding| finding.tone == tone).count()
    }

    fn json(&self, verdict: Verdict) -> String {
        let findings = self.0.iter().flat_map(|(topic, findings)| {
            findings.iter().map(move |finding| {
                let mut entry = finding.json();
                entry["topic"] = (*topic).into();
                entry
            })
        });
        let summary = json!({"broken": self.count(Tone::Bad), "warnings": self.count(Tone::Doubtful)});
        format!(
            "{:#}\n",
            json!({"verdict": verdict.name(), "summary": summary, "findings": Value::from_iter(findings)})
        )
    }

    fn text(&self) -> String {
        let mut text = String::new();
        for (topic, findings) in &self.0 {
            let _ = writeln!(text, "{}", paint(Tone::Strong, topic));
            for line in folded_lines(findings) {
                let _ = writeln!(text, "  {line}");
            }
        }
        let _ = writeln!(text, "\n{} broken, {} to look at.", self.count(Tone::Bad), self.count(Tone::Doubtful));
        text
    }
}

/// The findings, or that there are none.
fn or_good(mut findings: Vec<Finding>, verdict: impl Into<String>) -> Vec<Finding> {
    if findings.iter().all(|finding| finding.tone < Tone::Doubtful) {
        findings.insert(0, Finding::good(verdict));
    }
    findings
}
