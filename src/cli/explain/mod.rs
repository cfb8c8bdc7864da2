//! `explain`: follows an object or a URL from the load balancer to the pods, and says where the way is broken.

use std::collections::BTreeSet;
use std::process::ExitCode;

use lbc_core::binding::{Binding, BindingKey, some_of};
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::frontend;
use lbc_core::model::matching::matches;

use self::explanation::{ExplainedObject, Explanation};
use self::relevance::Relevance;
use self::route::RouteTree;
pub(super) use self::subject::Subject;
use self::url::Url;
use super::connect::{CommandSession, Connection, block_on};
use super::inspect::{
    EXIT_CODES, Evidence, Finding, Inspector, ReportOptions, ServedCertificates, TargetSurvey, Verdict,
    unreadable_objects,
};
use super::terminal::ProgressLine;
use crate::reconcile::stack::StackPreview;

mod certificates;
mod explanation;
mod relevance;
mod route;
mod subject;
mod tree;
mod url;

const NAMESPACE_HELP: &str = "The namespace of KIND/NAME [default: the context's], or the one that --url searches \
    without KIND/NAME [default: all]";

#[derive(clap::Args)]
#[command(mut_arg("namespace", |arg| arg.help(NAMESPACE_HELP)), after_help = EXIT_CODES)]
pub struct Explain {
    /// The Ingress, Service, Gateway, route or TargetGroupBinding, such as ingress/web
    #[arg(value_name = "KIND/NAME", required_unless_present = "url", num_args = 1..=2)]
    subject: Vec<String>,
    /// Follow a GET request for this URL. Without KIND/NAME, its host finds the objects, in all namespaces or that of -n
    #[arg(long)]
    url: Option<Url>,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    connection: Connection,
}

impl Explain {
    pub fn run(self) -> Result<ExitCode, String> {
        let explanation = block_on(self.explain()).unwrap_or_else(Explanation::failed);
        let verdict = explanation.verdict();
        if self.report.is_json() {
            return self.report.finish(&explanation.json(), verdict);
        }
        if let Some(error) = &explanation.error {
            eprintln!("error: {}", crate::runtime::visible(error));
            return self.report.finish("", Verdict::Unknown);
        }
        self.report.finish(&explanation.text(), verdict)
    }

    async fn explain(&self) -> Result<Explanation, String> {
        let subject = (!self.subject.is_empty()).then(|| self.subject.join("/").parse::<Subject>()).transpose()?;
        let mut session = self.connection.open().await?;
        let cluster = session.read_cluster().await?;
        let found = match (&subject, &self.url) {
            (Some(subject), _) => subject.find(&cluster, &session.namespace).map(|object| vec![object]),
            (None, Some(url)) => url.find(&cluster, &session.settings, self.connection.namespace.as_deref()),
            (None, None) => Err("give KIND/NAME or --url".into()),
        };
        // What was asked for may be one of these.
        let with_the_unreadable =
            |error| unreadable_objects(&cluster).fold(error, |error, finding| format!("{error}; {}", finding.text));
        let mut objects = found.map_err(with_the_unreadable)?;
        let stacks: BTreeSet<_> =
            objects.iter().flat_map(|object| frontend::stacks_of(object, &cluster, &session.settings)).collect();
        let own_bindings = subject.iter().flat_map(|_| subject::bindings_of(&objects[0], &cluster)).collect::<Vec<_>>();
        if stacks.is_empty() && own_bindings.is_empty() {
            let mut explanation = introduce(&objects, &cluster, &session);
            if explanation.findings.is_empty() {
                let text = "this controller does not serve it";
                explanation.findings.push(Finding::doubtful(text).code("not-served").about(&objects[0]));
            }
            return Ok(explanation);
        }

        let inspector = Inspector::new(&session, &cluster).await?;
        let progress = ProgressLine::start("Reading the load balancer and its targets");
        let previews = inspector.preview_stacks(&stacks, &progress).await;
        if let Some((id, failure)) = previews.unread.first() {
            return Err(format!("cannot read {id}: {}. Fix: {}", failure.message, failure.fix));
        }
        if let Some(url) = self.url.as_ref().filter(|_| subject.is_none()) {
            objects = concerned(url, objects, &previews.stacks, &cluster);
        }
        let mut explanation = introduce(&objects, &cluster, &session);
        explanation.follows_a_url = self.url.is_some();
        for preview in &previews.stacks {
            explanation.findings.extend(stack_findings(&inspector, preview, &objects, self.url.as_ref()));
        }
        for object in &objects {
            explanation.findings.extend(inspector.stuck_deletion(object).await);
        }
        self.draw(&inspector, &previews.stacks, &objects, own_bindings, &mut explanation).await?;
        Ok(explanation)
    }

    /// Adds the trees, and what they show to be wrong.
    async fn draw(
        &self,
        inspector: &Inspector<'_>,
        previews: &[StackPreview],
        objects: &[ObjectRef],
        mut own_bindings: Vec<Binding>,
        explanation: &mut Explanation,
    ) -> Result<(), String> {
        let balancers = previews.iter().flat_map(|preview| &preview.observed.balancers);
        let in_use: BTreeSet<_> =
            balancers.flat_map(|live| live.actions()).flat_map(|one| one.target_groups()).collect();
        let all = BindingKey::all(inspector.cluster).filter_map(|key| Binding::find(inspector.cluster, &key));
        let mut bindings: Vec<_> = all.filter(|binding| in_use.contains(&binding.spec.target_group_arn)).collect();
        own_bindings.retain(|own| !in_use.contains(&own.spec.target_group_arn));
        bindings.extend(own_bindings.iter().cloned());
        let account = inspector.read_account(&bindings).await?;
        let (targets, certificates) = tokio::join!(
            TargetSurvey::run(inspector, &account, previews, &bindings),
            ServedCertificates::read(&inspector.aws, previews)
        );
        let mut routes = RouteTree::new(inspector, &targets, &certificates, &bindings, objects, self.url.as_ref());
        for preview in previews {
            explanation.trees.extend(routes.balancers(preview).await);
            if self.url.is_none() {
                let is_wanted = |owner: &ObjectRef| objects.iter().any(|one| one == owner || one.kind == Kind::Gateway);
                explanation.findings.extend(certificates.uncovered_hosts(preview, is_wanted));
            }
        }
        for binding in &own_bindings {
            explanation.trees.push(routes.binding(binding).await);
        }
        explanation
            .findings
            .extend(routes.findings.into_iter().chain(targets.failure.clone()).chain(certificates.failure()));
        Ok(())
    }
}

fn introduce(objects: &[ObjectRef], cluster: &Cluster, session: &CommandSession) -> Explanation {
    let mut explanation = Explanation::default();
    for object in objects {
        let (ownership, findings) = subject::ownership(object, cluster, &session.settings);
        let has_an_address =
            !object.kind.is_route() && !frontend::stacks_of(object, cluster, &session.settings).is_empty();
        let addresses = has_an_address.then(|| frontend::published(object, cluster));
        explanation.objects.push(ExplainedObject { object: object.clone(), ownership, addresses });
        explanation.findings.extend(findings);
    }
    explanation
}

/// On each load balancer, the members whose route takes the request or should, and the held ones that ask for it.
/// Where there is none, the first of the `candidates` stands for all.
fn concerned(url: &Url, candidates: Vec<ObjectRef>, previews: &[StackPreview], cluster: &Cluster) -> Vec<ObjectRef> {
    let takes_it = |conditions: &[_]| matches(conditions, &url.request);
    let mut objects = Vec::new();
    for StackPreview { stack, observed, route_owners, diagnostics, .. } in previews {
        let mut found: Vec<&ObjectRef> = Vec::new();
        let wanted = stack.balancers.iter().flat_map(|balancer| &balancer.listeners);
        for listener in wanted.filter(|listener| listener.spec.port == url.port) {
            let rule = listener.rules.iter().find(|rule| takes_it(&rule.spec.conditions));
            found.extend(rule.map(|rule| &rule.owner).or(listener.default_owner.as_ref()));
        }
        for live in observed.listeners().filter(|live| live.listener.spec.port == url.port) {
            let routes = live.rules.iter().map(|rule| &rule.arn).chain([&live.listener.arn]);
            let mut owners = routes.filter_map(|arn| route_owners.get(arn)).flatten();
            found.extend(owners.find(|(_, conditions)| takes_it(conditions)).map(|(owner, _)| owner));
        }
        let members = || candidates.iter().filter(|object| stack.members.contains(object));
        let asking = || members().filter(|object| url.is_asked_for_by(object, cluster));
        let has_a_fault = |object: &ObjectRef| diagnostics.iter().any(|one| one.is_error() && one.object == *object);
        found.extend(asking().filter(|object| stack.is_held(object) || has_a_fault(object)));
        if found.is_empty() {
            found.extend(asking().chain(members()).next());
        }
        for object in found {
            if !objects.contains(object) {
                objects.push(object.clone());
            }
        }
    }
    if objects.is_empty() { candidates } else { objects }
}

fn stack_findings(
    inspector: &Inspector<'_>,
    preview: &StackPreview,
    objects: &[ObjectRef],
    url: Option<&Url>,
) -> Vec<Finding> {
    let members = &preview.stack.members;
    let is_a_gateway = |object: &ObjectRef| object.kind == Kind::Gateway;
    let explains_a_gateway = objects.iter().any(is_a_gateway);
    // Another member can keep a group from getting its load balancer, and a Gateway's routes are its own business.
    let everybody = preview.observed.balancers.is_empty() || explains_a_gateway;
    let explains_a_route = objects.iter().any(|object| object.kind.is_route());
    let is_wanted = |about: &ObjectRef| objects.contains(about) || (explains_a_route && is_a_gateway(about));
    let relevance = url.map(|url| Relevance { url, observed: &preview.observed, cluster: inspector.cluster });
    let matters = |evidence: Evidence| relevance.as_ref().is_none_or(|relevance| relevance.has(evidence));
    let mut findings = inspector.findings(preview, |about| everybody || is_wanted(about), &matters);
    // Of the findings that are folded into one, the first is shown.
    findings.sort_by_key(|finding| finding.object.as_ref().is_none_or(|object| !objects.contains(object)));
    let others: Vec<_> = members.iter().filter(|member| !objects.contains(member) && !is_a_gateway(member)).collect();
    if !others.is_empty() {
        findings.push(Finding::note(match explains_a_gateway {
            true => format!("it serves {}", some_of(others)),
            false => format!("it shares {} with {}", preview.stack.id, some_of(others)),
        }));
    }
    findings
}
