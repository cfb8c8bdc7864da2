//! `explain`: follows one object from its class to its pods, and says where the way is broken.

use std::collections::BTreeSet;
use std::process::ExitCode;

use lbc_core::binding::{Binding, BindingKey, some_of};
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::frontend;

use self::route::RouteTree;
pub(super) use self::subject::Subject;
use self::subject::Url;
use super::connect::{Connection, block_on};
use super::inspect::{Finding, Inspector, unread_stacks, unreadable_objects};
use super::terminal::{ProgressLine, Tone, count, paint, print};
use crate::reconcile::binding::BindingPreviews;
use crate::reconcile::stack::StackPreview;

mod route;
mod subject;
mod tree;

#[derive(clap::Args)]
pub struct Explain {
    /// The Ingress, Service, Gateway, route or TargetGroupBinding, such as ingress/web
    #[arg(value_name = "KIND/NAME", required = true, num_args = 1..=2)]
    subject: Vec<String>,
    /// Show only the rule that takes a GET request for this URL
    #[arg(long)]
    url: Option<Url>,
    #[command(flatten)]
    connection: Connection,
}

impl Explain {
    pub fn run(self) -> Result<ExitCode, String> {
        let lines = block_on(self.explain())?;
        print(&(lines.join("\n") + "\n")).map(|()| ExitCode::SUCCESS)
    }

    async fn explain(&self) -> Result<Vec<String>, String> {
        let subject: Subject = self.subject.join("/").parse()?;
        let mut session = self.connection.open().await?;
        let cluster = session.read_cluster().await?;
        let object = subject.find(&cluster, &session.namespace).map_err(|error| {
            // The subject may be one of these.
            unreadable_objects(&cluster).fold(error, |error, finding| format!("{error}; {}", finding.text))
        })?;
        let (ownership, mut findings) = subject::ownership(&object, &cluster, &session.settings);
        let mut lines = vec![paint(Tone::Strong, &object.to_string()), paint(Tone::Plain, &ownership)];
        let stacks = frontend::stacks_of(&object, &cluster, &session.settings);
        let own_bindings = subject::bindings_of(&object, &cluster);
        if stacks.is_empty() && own_bindings.is_empty() {
            lines.extend(findings.iter().flat_map(Finding::lines));
            return Ok(lines);
        }

        let inspector = Inspector::new(&session, &cluster).await?.with_reported_failures().await;
        let progress = ProgressLine::start("Reading the load balancer and its targets");
        let previews = inspector.preview_stacks(&stacks.iter().cloned().collect(), &progress).await;
        findings.extend(unread_stacks(&previews));
        let previews = previews.stacks;
        if !stacks.is_empty() && !object.kind.is_route() {
            let published = frontend::published(&object, &cluster);
            let address = if published.is_empty() { "none yet".into() } else { published.join(", ") };
            lines.push(paint(Tone::Plain, &format!("Address: {address}")));
        }
        findings.extend(previews.iter().flat_map(|preview| self.stack_findings(&inspector, preview, &object)));

        let in_use: BTreeSet<_> = previews
            .iter()
            .flat_map(|preview| &preview.observed.balancers)
            .flat_map(|live| live.actions())
            .flat_map(|actions| actions.target_groups())
            .collect();
        let all = BindingKey::all(&cluster).filter_map(|key| Binding::find(&cluster, &key));
        let mut bindings: Vec<_> = all.filter(|binding| in_use.contains(&binding.spec.target_group_arn)).collect();
        let elsewhere: Vec<_> =
            own_bindings.into_iter().filter(|own| !in_use.contains(&own.spec.target_group_arn)).collect();
        bindings.extend(elsewhere.iter().cloned());
        let account =
            inspector.read_account(&bindings).await.map_err(|error| format!("{error}. Fix: {}", error.fix()))?;
        let passes = inspector.preview_present_bindings(&bindings, &account).await.unwrap_or_else(|finding| {
            findings.push(finding);
            BindingPreviews::default()
        });
        let mut routes = RouteTree::new(&inspector, &account, &bindings, &passes, &object, self.url.as_ref());
        let mut trees = Vec::new();
        for preview in &previews {
            trees.extend(routes.balancers(preview).await);
        }
        for binding in &elsewhere {
            trees.push(routes.binding(binding).await);
        }
        findings.append(&mut routes.findings);
        lines.extend(trees.iter().flat_map(|tree| std::iter::once(String::new()).chain(tree.lines())));

        findings.sort_by_key(|finding| std::cmp::Reverse(finding.tone));
        if findings.iter().all(|finding| finding.tone < Tone::Doubtful) {
            findings.push(Finding::good("nothing is wrong"));
        }
        lines.push(String::new());
        lines.extend(findings.iter().flat_map(Finding::lines));
        Ok(lines)
    }

    fn stack_findings(&self, inspector: &Inspector<'_>, preview: &StackPreview, object: &ObjectRef) -> Vec<Finding> {
        // Another member can keep a group from getting its load balancer, and a Gateway's routes are its own business.
        let everybody = preview.observed.balancers.is_empty() || object.kind == Kind::Gateway;
        let mut findings = inspector.findings(preview, |about| everybody || about == object);
        let members = preview.stack.members.iter();
        let others: Vec<_> = members.filter(|member| *member != object && member.kind != Kind::Gateway).collect();
        if !others.is_empty() {
            findings.push(Finding::note(match object.kind {
                Kind::Gateway => format!("it serves {}", some_of(others)),
                _ => format!("it shares {} with {}", preview.stack.id, some_of(others)),
            }));
        }
        if let Some(next) = preview.steps.first().filter(|_| findings.iter().all(|finding| finding.tone < Tone::Bad)) {
            let text =
                format!("AWS still needs {}, starting with {}", count(preview.steps.len(), "change"), next.subject);
            findings.push(
                Finding::doubtful(text).fix("if this lasts, check that the controller runs").run("kubectl lbc doctor"),
            );
        }
        findings
    }
}
