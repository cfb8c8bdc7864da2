//! `plan`: what the controller would do now, found by playing its own runs without their writes.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::frontend;
use lbc_core::overflow::Forecast;

pub(super) use self::output::text;
pub(super) use self::overlay::Overlay;
pub(super) use self::report::PlanReport;
use super::connect::{Connection, block_on};
use super::inspect::{Inspector, newer_upstream, unread_stacks, unreadable_objects};
use super::manifests::{self, Input};
use super::offline;
use super::quotas::StatedQuotas;
use super::terminal::{ProgressLine, print};
use crate::reconcile::stack::preview_offline;

mod accelerators;
mod output;
mod overlay;
mod report;
mod targets;
#[cfg(test)]
mod tests;

#[derive(clap::Args)]
pub struct PlanCommand {
    /// Lay these manifests over the cluster first: a file, a folder, or `-` for standard input
    #[arg(short, long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Use no cluster and no AWS: show what the manifests would build in an empty account
    #[arg(long, requires = "files")]
    offline: bool,
    /// Exit with 2 if there are changes
    #[arg(long)]
    detailed_exitcode: bool,
    #[arg(short, long, value_enum, default_value = "text")]
    output: PlanFormat,
    #[command(flatten)]
    quotas: StatedQuotas,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum PlanFormat {
    Text,
    Json,
}

const HAS_CHANGES: u8 = 2;

pub(super) fn read_files(files: &[PathBuf]) -> Result<Input, String> {
    let input = manifests::read(files);
    if let Some(unreadable) = input.unreadable.first() {
        return Err(unreadable.to_string());
    }
    if input.manifests.is_empty() && !files.is_empty() {
        return Err("the input holds no objects".into());
    }
    Ok(input)
}

impl PlanCommand {
    pub fn run(self) -> Result<ExitCode, String> {
        let input = read_files(&self.files)?;
        let (report, given) = if self.offline { self.offline(&input) } else { block_on(self.live(&input))? };
        print(&match self.output {
            PlanFormat::Text => output::text(&report),
            PlanFormat::Json => output::json(&report),
        })?;
        // An object that is broken already is the cluster's business: the plan for the rest stands.
        let is_refused = report.diagnostics.iter().any(|one| one.is_error() && given.contains(&one.object));
        Ok(match () {
            _ if is_refused || !report.is_complete() => ExitCode::FAILURE,
            _ if self.detailed_exitcode && report.changes().next().is_some() => HAS_CHANGES.into(),
            _ => ExitCode::SUCCESS,
        })
    }

    /// Like `live`, it also returns the objects of the files.
    fn offline(&self, input: &Input) -> (PlanReport, BTreeSet<ObjectRef>) {
        let mut settings = self.connection.settings.clone();
        if settings.cluster_name.is_empty() {
            settings.cluster_name = "example".into();
        }
        let mut cluster = Cluster::default();
        let mut overlay = Overlay::default();
        let has_namespaces = input.manifests.iter().any(|manifest| manifest.kind() == Some(Kind::Namespace));
        for (object, mut manifest) in overlay.read(input, self.connection.namespace.as_deref().unwrap_or("default")) {
            offline::assume_defaults(&mut manifest, has_namespaces, &settings);
            overlay.insert(&object, manifest, &mut cluster);
        }
        overlay.objects.iter().for_each(|object| offline::assume_class(object, &mut cluster, &settings));
        let forecast = Forecast { settings: &settings, quotas: &self.quotas.get() };
        forecast.place(&mut cluster);
        let stacks = offline::build(frontend::memberships(&cluster, &settings), &cluster, &settings).collect();
        let mut report = PlanReport::of(&preview_offline(stacks, forecast), &Cluster::default());
        report.diagnostics = forecast.advise(report.diagnostics, &cluster).into_iter().collect();
        accelerators::add_offline(&mut report, &cluster, &settings);
        report.diagnostics.extend(overlay.faults.into_iter().chain(frontend::unclaimed(None, &cluster, &settings)));
        (report, overlay.objects)
    }

    async fn live(&self, input: &Input) -> Result<(PlanReport, BTreeSet<ObjectRef>), String> {
        let mut session = self.connection.open().await?;
        let mut cluster = session.read_cluster().await?;
        let overlay = Overlay::apply(input, &mut session, &mut cluster).await?;
        let mut inspector = Inspector::new(&session, &cluster).await?;
        inspector.quotas.extend(self.quotas.get());
        let progress = ProgressLine::start("Reading the load balancers");
        let previews = inspector.preview_stacks(&frontend::stacks(&cluster, &session.settings), &progress).await;
        let mut report = PlanReport::of(&previews.stacks, &cluster);
        report.unread.extend(unread_stacks(&previews).chain(unreadable_objects(&cluster)));
        progress.set("Reading the targets");
        targets::add(&mut report, &inspector, &previews.stacks).await;
        accelerators::add(&mut report, &inspector).await;
        if let Some(group) = &previews.retired_security_group {
            report.add_retirement(group);
        }
        let unclaimed = frontend::unclaimed(None, &cluster, &session.settings).into_iter();
        report.diagnostics.extend(unclaimed.filter(|one| overlay.objects.contains(&one.object)).chain(overlay.faults));
        report.newer_upstream = newer_upstream::check(&session).await;
        report.flags_from = session.installation().map(ToString::to_string);
        Ok((report, overlay.objects))
    }
}
