//! `doctor`: checks an installation, or a cluster that is about to get one.

use std::fmt::Write as _;
use std::process::ExitCode;

use lbc_core::binding::{Binding, BindingKey};

use super::connect::{Connection, block_on};
use super::inspect::{Finding, Inspector, newer_upstream};
use super::terminal::{ProgressLine, Tone, paint, print};

mod account;
mod installation;
mod objects;
mod quotas;
mod webhooks;

#[derive(clap::Args)]
pub struct Doctor {
    #[command(flatten)]
    connection: Connection,
}

#[derive(Default)]
struct DoctorReport(Vec<(&'static str, Vec<Finding>)>);

impl Doctor {
    pub fn run(self) -> Result<ExitCode, String> {
        let mut report = DoctorReport::default();
        if let Err(error) = block_on(self.examine(&mut report)) {
            report.add("Access", vec![Finding::broken(error), Finding::note("the remaining checks depend on this")]);
        }
        print(&report.text())?;
        Ok(if report.count(Tone::Bad) == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    async fn examine(&self, report: &mut DoctorReport) -> Result<(), String> {
        let mut session = self.connection.open().await?;
        let cluster = session.read_cluster().await?;
        let progress = ProgressLine::start("Checking the installation");
        report.add("Controller", installation::controllers(&session, &cluster));
        report.add("Custom resources", installation::custom_resources(&session).await);
        let newer = newer_upstream::check(&session).await;
        report.add("Upstream's release", or_good(newer, "nothing was found that is newer than this release"));
        report.add("Classes", installation::classes(&session, &cluster));
        report.add("Webhooks", webhooks::check(&session, &cluster).await);

        let inspector = Inspector::new(&session, &cluster).await?.with_reported_failures().await;
        progress.set("Checking the AWS account");
        report.add("Credentials and VPC", account::credentials(&inspector).await);
        report.add("IAM", account::permissions(&inspector).await);
        report.add("Subnets", account::subnets(&inspector).await);
        let bindings: Vec<_> = BindingKey::all(&cluster).filter_map(|key| Binding::find(&cluster, &key)).collect();
        let account =
            inspector.read_account(&bindings).await.map_err(|error| format!("{error}. Fix: {}", error.fix()))?;
        report.add("Nodes", account::nodes(&inspector, &account));

        let stacks = objects::ExaminedStacks::read(&inspector, &progress).await;
        report.add("Quotas", quotas::quotas(&inspector, &account, &stacks.previews).await);
        let namespace = self.connection.namespace.as_deref();
        report.add("Objects", stacks.findings(&inspector, namespace));
        progress.set("Reading the health of targets");
        report.add("Targets", objects::targets(&inspector, &bindings, &account, namespace).await);
        report.add("Deletions", objects::stuck(&inspector));
        report.add("Rolling back to upstream", stacks.rollback(&inspector));
        report.add("Orphans", objects::orphans(&inspector, &progress).await);
        Ok(())
    }
}

impl DoctorReport {
    fn add(&mut self, topic: &'static str, findings: Vec<Finding>) {
        self.0.push((topic, findings));
    }

    fn count(&self, tone: Tone) -> usize {
        self.0.iter().flat_map(|(_, findings)| findings).filter(|finding| finding.tone == tone).count()
    }

    fn text(&self) -> String {
        let mut text = String::new();
        for (topic, findings) in &self.0 {
            let _ = writeln!(text, "{}", paint(Tone::Strong, topic));
            for line in findings.iter().flat_map(Finding::lines) {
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
