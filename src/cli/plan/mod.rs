//! `plan`: what the controller would do now, found by playing its own runs without their writes.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use lbc_core::annotations::quote;
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Code, Diagnostic, Field};
use lbc_core::overflow::Forecast;
use lbc_core::plan::Write;
use lbc_core::{aws_values, frontend};

pub(super) use self::output::text;
pub(super) use self::overlay::Overlay;
pub(super) use self::report::PlanReport;
use self::scope::Scope;
use super::connect::{CommandSession, Connection, block_on, require_namespace};
use super::inspect::{Inspector, newer_upstream, unread_stacks, unreadable_objects};
use super::manifests::{self, Input, Manifest};
use super::names::NameClaim;
use super::offline;
use super::quotas::StatedQuotas;
use super::terminal::{ProgressLine, count, print};
use crate::reconcile::stack::{StackPreview, preview_offline};

mod accelerators;
mod output;
mod overlay;
mod report;
mod scope;
mod targets;
#[cfg(test)]
mod tests;

#[derive(clap::Args)]
#[command(
    mut_arg("namespace", |arg| arg.help(NAMESPACE_HELP)),
    after_help = "Exit codes: 0 the plan was made, 1 a read failed or the manifests have an error, \
        2 there are changes (with --detailed-exitcode)."
)]
pub struct PlanCommand {
    /// Show what applying these manifests changes: a file, a folder, or `-` for standard input
    #[arg(short, long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Use no cluster and no AWS: show what the manifests would build in an empty account
    #[arg(long, requires = "files")]
    offline: bool,
    /// With --filename, show all that is pending in the cluster too, and let --namespace filter nothing
    #[arg(long, requires = "files")]
    whole_cluster: bool,
    /// Exit with 2 if the plan shows changes
    #[arg(long)]
    detailed_exitcode: bool,
    /// The format of the plan
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value = "text")]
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

const NAMESPACE_HELP: &str = "Show only what this namespace's objects change, and put manifests that name no namespace \
    into it [default: show all, and use the context's]";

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
        // A misspelt namespace would otherwise pass as one without changes.
        if let Some(wanted) = self.wanted_namespace().filter(|_| !self.files.is_empty())
            && self.split(&input).0.manifests.is_empty()
        {
            return Err(format!("the files have no object in the namespace {}", quote(wanted)));
        }
        let (report, overlay) = if self.offline { self.offline(&input) } else { block_on(self.live(&input))? };
        print(&match self.output {
            PlanFormat::Text => output::text(&report),
            PlanFormat::Json => output::json(&report),
        })?;
        // An object that is broken already is the cluster's business: the plan for the rest stands.
        let is_their_doing = |one: &Diagnostic| self.is_about_the_files() || is_about(&overlay, one);
        let is_refused = report.diagnostics.iter().any(|one| one.is_error() && is_their_doing(one));
        Ok(match () {
            _ if is_refused || !report.is_complete() => ExitCode::FAILURE,
            _ if self.detailed_exitcode && report.changes().next().is_some() => HAS_CHANGES.into(),
            _ => ExitCode::SUCCESS,
        })
    }

    fn is_about_the_files(&self) -> bool {
        !self.files.is_empty() && !self.whole_cluster
    }

    fn wanted_namespace(&self) -> Option<&str> {
        self.connection.namespace.as_deref().filter(|_| !self.whole_cluster)
    }

    /// The manifests that the plan is about, and those of other namespaces, which count as applied already.
    fn split(&self, input: &Input) -> (Input, Input) {
        let wanted = self.wanted_namespace();
        let is_own = |manifest: &Manifest| {
            let is_cluster_wide = manifest.kind().is_some_and(|kind| !kind.is_namespaced());
            is_cluster_wide || wanted.is_none_or(|wanted| manifest.namespace(wanted) == wanted)
        };
        let (own, others) = input.manifests.iter().cloned().partition(is_own);
        (Input { manifests: own, ..Input::default() }, Input { manifests: others, ..Input::default() })
    }

    fn offline(&self, input: &Input) -> (PlanReport, Overlay) {
        let (own, others) = self.split(input);
        let (mut report, mut overlay) = self.in_an_empty_account(&[&others, &own]);
        let (baseline, left_out) = self.in_an_empty_account(&[&others]);
        overlay.objects.retain(|object| !left_out.has(object));
        report.subtract(baseline, |one| is_about(&overlay, one));
        finish(&mut report, &overlay, &left_out);
        (report, overlay)
    }

    fn in_an_empty_account(&self, inputs: &[&Input]) -> (PlanReport, Overlay) {
        let mut settings = self.connection.settings.clone();
        if settings.cluster_name.is_empty() {
            settings.cluster_name = "example".into();
        }
        let namespace = self.connection.namespace.as_deref().unwrap_or("default");
        let (overlay, mut cluster) = Overlay::offline(inputs, namespace, &settings);
        let forecast = Forecast { settings: &settings, quotas: &self.quotas.get() };
        forecast.place(&mut cluster);
        let stacks = offline::build(frontend::memberships(&cluster, &settings), &cluster, &settings).collect();
        let mut previews = preview_offline(stacks, forecast);
        hold_namesakes(&mut previews, &cluster);
        let mut report = PlanReport::of(&previews, &Cluster::default());
        report.diagnostics = forecast.advise(report.diagnostics, &cluster).into_iter().collect();
        accelerators::add_offline(&mut report, &cluster, &settings);
        report.diagnostics.extend(frontend::unclaimed(None, &cluster, &settings));
        (report, overlay)
    }

    async fn live(&self, input: &Input) -> Result<(PlanReport, Overlay), String> {
        let (own, others) = self.split(input);
        let mut session = self.connection.open().await?;
        let mut before = session.read_cluster().await?;
        let left_out = Overlay::apply(&others, &mut session, &mut before).await?;
        let (mut after, mut secrets) = (before.clone(), session.given_secrets.clone());
        let overlay = Overlay::apply(&own, &mut session, &mut after).await?;
        // An object whose namespace is misspelt would otherwise pass as another team's.
        for object in &left_out.objects {
            require_namespace(&after, &object.namespace)
                .map_err(|error| format!("{object}: {error}, and the files do not create it"))?;
        }
        let mut report = if self.is_about_the_files() {
            let mut scope = Scope::of_files(&overlay, &before, &after, &session.settings);
            // The baseline is read first, so that what the controller does meanwhile is not put down to the files.
            std::mem::swap(&mut session.given_secrets, &mut secrets);
            let mut baseline = self.in_the_account(&session, &before, &scope).await?;
            session.given_secrets = secrets;
            scope.leave_out(std::mem::take(&mut baseline.rule_writes));
            let mut report = self.in_the_account(&session, &after, &scope).await?;
            let pending = baseline.changes().count();
            report.subtract(baseline, |one| is_about(&overlay, one));
            if pending > 0 {
                let writes = count(pending, "write");
                report.omissions.push(format!(
                    "--whole-cluster also shows {writes} that these load balancers need even without the files"
                ));
            }
            report
        } else {
            let namespace = self.wanted_namespace();
            namespace.map_or(Ok(()), |name| require_namespace(&after, name))?;
            self.in_the_account(&session, &after, &namespace.map_or(Scope::Cluster, Scope::Namespace)).await?
        };
        targets::add_selectors(&mut report, &overlay, &before, &after);
        let unclaimed = frontend::unclaimed(None, &after, &session.settings).into_iter();
        report.diagnostics.extend(unclaimed.filter(|one| overlay.has(&one.object)));
        finish(&mut report, &overlay, &left_out);
        report.newer_upstream = newer_upstream::check(&session).await;
        report.flags_from = session.installation().map(ToString::to_string);
        Ok((report, overlay))
    }

    async fn in_the_account(
        &self,
        session: &CommandSession,
        cluster: &Cluster,
        scope: &Scope<'_>,
    ) -> Result<PlanReport, String> {
        let mut inspector = Inspector::new(session, cluster).await?;
        inspector.quotas.extend(self.quotas.get());
        let progress = ProgressLine::start("Reading the load balancers");
        let mut previews = inspector.preview_stacks(&scope.stacks(cluster, &session.settings), &progress).await;
        hold_namesakes(&mut previews.stacks, cluster);
        previews.stacks.iter_mut().for_each(|preview| scope.narrow(preview));
        let mut report = PlanReport::of(&previews.stacks, cluster);
        report.unread.extend(unread_stacks(&previews));
        progress.set("Reading the targets");
        targets::add(&mut report, &inspector, &previews.stacks, scope).await;
        accelerators::add(&mut report, &inspector, scope).await;
        if let Some(group) = &previews.retired_security_group {
            report.add_retirement(group);
        }
        // Another namespace's object that does not decode matters only if it holds something here.
        let holds_something =
            report.diagnostics.iter().any(|one| one.code == Code::UnreadableObject && scope.has(&one.object));
        if holds_something
            || cluster.unreadable.keys().any(|object| scope.has(object) && !matches!(scope, Scope::Files { .. }))
        {
            report.unread.extend(unreadable_objects(cluster));
        }
        report.diagnostics.retain(|one| scope.shows(&one.object));
        Ok(report)
    }
}

/// Whether a diagnostic is on an object of the files, or points into one.
fn is_about(overlay: &Overlay, diagnostic: &Diagnostic) -> bool {
    let points_into_one =
        matches!(&diagnostic.field, Field::AnnotationOf(other, _) | Field::PathOf(other, _) if overlay.has(other));
    points_into_one || overlay.has(&diagnostic.object)
}

/// Adds what only the files show. `left_out` has their objects of other namespaces.
fn finish(report: &mut PlanReport, overlay: &Overlay, left_out: &Overlay) {
    let is_told = |doubt: &&Diagnostic| report.diagnostics.iter().any(|one| one.message == doubt.message);
    let untold = overlay.doubts.iter().filter(|doubt| !is_told(doubt));
    let of_the_files: Vec<_> = untold.chain(&overlay.faults).filter(|one| overlay.has(&one.object)).cloned().collect();
    let foresee = |one: Diagnostic| if is_about(overlay, &one) { aws_values::foresee_refusal(one) } else { one };
    report.diagnostics = std::mem::take(&mut report.diagnostics).into_iter().chain(of_the_files).map(foresee).collect();
    if !left_out.objects.is_empty() {
        let objects = count(left_out.objects.len(), "object");
        report
            .omissions
            .push(format!("--namespace leaves out the changes of {objects} that the files have in other namespaces"));
    }
}

/// A preview knows the names in AWS, and not those that another stack is about to take. The later stack is held.
fn hold_namesakes(previews: &mut [StackPreview], cluster: &Cluster) {
    let mut taken = BTreeMap::new();
    for preview in previews {
        let is_created = |claim: &NameClaim| {
            preview.steps.iter().any(|step| match &step.write {
                Write::CreateBalancer { spec, .. } => spec.name == claim.name,
                Write::CreateTargetGroup { spec, .. } => spec.name == claim.name,
                _ => false,
            })
        };
        let claims: Vec<_> = NameClaim::all_of(&preview.stack, cluster).into_iter().filter(is_created).collect();
        match claims.iter().find_map(|claim| Some(claim.lost_to(taken.get(&claim.key())?))) {
            Some(refusal) => {
                preview.steps.clear();
                preview.diagnostics.insert(refusal);
            }
            None => taken.extend(claims.into_iter().map(|claim| (claim.key(), claim))),
        }
    }
}
