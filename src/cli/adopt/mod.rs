//! `adopt`: the commands that give a load balancer to an object, and the plan that would follow. It writes nothing.

mod commands;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use lbc_aws::{BalancerKind, LoadBalancer, Tags};
use lbc_core::cluster::{AnyObject, Cluster};
use lbc_core::diagnostic::{Diagnostic, Kind, ObjectRef};
use lbc_core::frontend;
use lbc_core::model::{Balancer, StackId, StackKind};
use lbc_core::settings::Settings;

use self::commands::Retagging;
pub use self::commands::for_the_shell;
use super::connect::{Connection, block_on};
use super::explain::Subject;
use super::inspect::{Inspector, unread_stacks};
use super::manifests::Input;
use super::plan::{self, Overlay, PlanReport};
use super::terminal::{ProgressLine, Tone, paint, print};

pub const DRY_RUN: &str = "gateway.k8s.aws/dry-run";

#[derive(clap::Args)]
pub struct Adopt {
    /// The Ingress, Service or Gateway that is to have the load balancer, such as ingress/web
    #[arg(value_name = "KIND/NAME", required = true, num_args = 1..=2)]
    subject: Vec<String>,
    /// The load balancer's name, ARN or DNS name
    #[arg(long, value_name = "NAME")]
    load_balancer: String,
    /// Manifests that are to be applied after the tagging: a file, a folder, or `-` for standard input
    #[arg(short, long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

struct Proposal {
    heading: String,
    commands: Vec<String>,
    plan: PlanReport,
    /// Whether the plan is complete, and holds none of the stack's objects.
    is_sound: bool,
}

impl Adopt {
    pub fn run(self) -> Result<ExitCode, String> {
        let input = plan::read_files(&self.files)?;
        let Proposal { heading, commands, plan, is_sound } = block_on(self.propose(&input))?;
        let mut blocks = Vec::new();
        if is_sound {
            let commands = commands.iter().map(|command| format!("  {}", paint(Tone::Strong, command)));
            blocks.extend([paint(Tone::Plain, &heading), commands.collect::<Vec<_>>().join("\n")]);
            blocks.push("The controller then does this:".into());
        } else {
            blocks.push("The adoption would not go through, so no command is shown. Fix this first:".into());
        }
        blocks.push(plan::text(&plan));
        blocks.retain(|block| !block.is_empty());
        print(&blocks.join("\n\n"))?;
        Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    async fn propose(&self, input: &Input) -> Result<Proposal, String> {
        let subject: Subject = self.subject.join("/").parse()?;
        let mut session = self.connection.open().await?;
        let mut cluster = session.read_cluster().await?;
        let overlay = Overlay::apply(input, &mut session, &mut cluster).await?;
        let object = subject.find(&cluster, &session.namespace).map_err(|error| {
            let faults = overlay.faults.iter().map(|fault| format!("; {}: {fault}", fault.object));
            format!(
                "{error}; to adopt for an object that is yet to be applied, give its manifest with -f{}",
                faults.collect::<String>()
            )
        })?;
        let id = stack_of(&object, &cluster, &session.settings)?;
        let was_dry_run = end_dry_run(&object, &mut cluster);

        let inspector = Inspector::new(&session, &cluster).await?;
        let progress = ProgressLine::start("Reading the load balancer");
        let (balancer, tags) = self.find_balancer(&inspector).await?;
        check_fit(&balancer, &id, &inspector.vpc_id)?;
        let cluster_name = &session.settings.cluster_name;
        let retagging = Retagging::new(&tags, &id.tracking_tags(cluster_name, Balancer::MAIN));
        inspector.deployer.index.assume_tags(&balancer.arn, retagging.applied_to(&tags));

        let giver = StackId::from_tags(&tags, cluster_name).filter(|giver| *giver != id);
        let previews = inspector.preview_stacks(&giver.iter().chain([&id]).cloned().collect(), &progress).await;
        let mut of_the_giver = previews.stacks.iter().filter(|preview| preview.stack.id != id);
        if let Some(other) = of_the_giver.find_map(|preview| preview.observed.balancers.first()) {
            let name = &other.balancer.spec.name;
            return Err(format!(
                "its present owner also has load balancer {name}, which would be left behind; remove that first"
            ));
        }
        let mut plan = PlanReport::of(&previews.stacks, &cluster);
        plan.unread.extend(unread_stacks(&previews));
        plan.diagnostics.extend(overlay.faults);

        let mut commands = retagging.commands(&balancer.arn, inspector.aws.region());
        let name = &balancer.spec.name;
        let heading = match former_owner(&tags, cluster_name) {
            _ if commands.is_empty() => format!("Load balancer {name} is tagged for {id} already."),
            Some(owner) => format!("To pass load balancer {name} from {owner} to {id}, run:"),
            None => format!("To give load balancer {name} to {id}, run:"),
        };
        commands.extend(self.next_steps(&object, was_dry_run));
        let is_sound = plan.is_complete() && !plan.diagnostics.iter().any(Diagnostic::is_error);
        Ok(Proposal { heading, commands, plan, is_sound })
    }

    async fn find_balancer(&self, inspector: &Inspector<'_>) -> Result<(LoadBalancer, Tags), String> {
        let aws = &inspector.aws;
        let unreadable =
            |error: lbc_aws::Error| format!("cannot read the load balancers: {error}. Fix: {}", error.fix());
        let wanted = &self.load_balancer;
        let is_meant = |one: &LoadBalancer| {
            [&one.spec.name, &one.arn, &one.dns_name].iter().any(|name| name.eq_ignore_ascii_case(wanted))
        };
        let mut found: Vec<LoadBalancer> = aws.load_balancers().await.map_err(unreadable)?;
        found.retain(is_meant);
        let balancer = match found.pop() {
            Some(balancer) if found.is_empty() => balancer,
            Some(_) => return Err(format!("several load balancers are called {wanted:?}; give the ARN")),
            None => return Err(format!("there is no load balancer {wanted:?} in {}", aws.region())),
        };
        let mut tags = aws.describe_tags(std::slice::from_ref(&balancer.arn)).await.map_err(unreadable)?;
        let tags = tags.remove(&balancer.arn).unwrap_or_default();
        Ok((balancer, tags))
    }

    /// What the plan takes to be done after the tagging.
    fn next_steps(&self, object: &ObjectRef, was_dry_run: bool) -> Vec<String> {
        let mut kubectl = "kubectl".to_owned();
        for (flag, value) in self.connection.kubectl_options() {
            kubectl += &format!(" {flag} {}", for_the_shell(&value));
        }
        let namespace = self.connection.namespace.iter().map(|name| format!(" -n {}", for_the_shell(name)));
        let namespace: String = namespace.collect();
        let apply = |file: &PathBuf| {
            let recursive = if file.is_dir() { " -R" } else { "" };
            format!("{kubectl} apply{namespace}{recursive} -f {}", for_the_shell(&file.to_string_lossy()))
        };
        let (name, home) = (for_the_shell(&object.name), for_the_shell(&object.namespace));
        let deploy = was_dry_run.then(|| format!("{kubectl} annotate gateway {name} -n {home} {DRY_RUN}-"));
        self.files.iter().map(apply).chain(deploy).collect()
    }
}

/// The stack that the object asks to be in.
fn stack_of(object: &ObjectRef, cluster: &Cluster, settings: &Settings) -> Result<StackId, String> {
    if !matches!(object.kind, Kind::Ingress | Kind::Service | Kind::Gateway) {
        return Err(format!("{object} has no load balancer of its own; name an Ingress, a Service or a Gateway"));
    }
    let is_a_member = |id: &StackId| {
        frontend::membership(id, cluster, settings).members.iter().any(|member| member.object == *object)
    };
    let id = frontend::stacks_of(object, cluster, settings).into_iter().find(is_a_member);
    match id {
        Some(id) if id.is_borrowed() => {
            Err(format!("{object} is attached by aws-lbc/existing-load-balancer, and owns none"))
        }
        Some(id) => Ok(id),
        None => Err(format!("this controller does not serve {object}; `kubectl lbc explain` says why")),
    }
}

/// Returns whether the object is a Gateway that was only being planned.
fn end_dry_run(object: &ObjectRef, cluster: &mut Cluster) -> bool {
    let gateway = cluster.gateways.get(&object.namespace, &object.name).filter(|_| object.kind == Kind::Gateway);
    let Some(mut gateway) = gateway.filter(|one| one.meta.annotations.contains_key(DRY_RUN)).cloned() else {
        return false;
    };
    let annotations = gateway.meta.annotations.iter().filter(|(key, _)| *key != DRY_RUN).collect();
    Arc::make_mut(&mut gateway).meta.annotations = annotations;
    cluster.put(AnyObject::Gateway(gateway));
    true
}

fn check_fit(balancer: &LoadBalancer, id: &StackId, vpc_id: &str) -> Result<(), String> {
    let (name, kind) = (&balancer.spec.name, balancer.spec.kind);
    let is_for_an_alb = matches!(id.kind, StackKind::Ingress | StackKind::AlbGateway);
    let wanted = if is_for_an_alb { BalancerKind::Application } else { BalancerKind::Network };
    if balancer.vpc_id != vpc_id {
        return Err(format!("load balancer {name} is in {}, and the cluster is in {vpc_id}", balancer.vpc_id));
    }
    if kind != wanted {
        return Err(format!("load balancer {name} is of the type {kind}, and {id} needs the type {wanted}"));
    }
    Ok(())
}

fn former_owner(tags: &Tags, ours: &str) -> Option<String> {
    let cluster = StackId::cluster_of(tags)?;
    let owner = StackId::from_tags(tags, cluster)?;
    Some(if cluster == ours { owner.to_string() } else { format!("{owner} of cluster {cluster}") })
}
