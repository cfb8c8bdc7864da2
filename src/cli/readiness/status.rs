//! `status`: the load balancers, their members, addresses and states.

use std::collections::BTreeMap;

use lbc_core::binding::{Binding, BindingKey};
use lbc_core::cluster::{Cluster, ReadyReason};
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::frontend;
use lbc_core::model::{StackId, StackKind};
use lbc_core::settings::Settings;
use lbc_core::status::has_state;
use serde::Serialize;

use super::{ClusterOptions, is_ours, read_classes, state_of};
use crate::cli::connect::block_on;
use crate::cli::terminal::{self, Tone, paint};
use crate::runtime::{self, visible};

#[derive(clap::Args)]
pub struct Status {
    /// Show the objects of all namespaces
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// The form of the output
    #[arg(short, long, value_enum, default_value_t = Format::Table)]
    output: Format,
    #[command(flatten)]
    cluster: ClusterOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    load_balancers: Vec<LoadBalancer>,
}

#[derive(Serialize)]
struct LoadBalancer {
    name: String,
    members: Vec<Member>,
}

#[derive(Serialize)]
struct Member {
    kind: String,
    namespace: String,
    name: String,
    addresses: Vec<String>,
    ready: &'static str,
    reason: ReadyReason,
    message: String,
}

impl Status {
    pub fn run(self) -> Result<(), String> {
        let (cluster, namespace) = block_on(self.read())?;
        let report = Report::of(&cluster);
        for (object, unreadable) in &cluster.unreadable {
            eprintln!("warning: {}", visible(&format!("{object} cannot be read: {}", unreadable.cause)));
        }
        match self.output {
            Format::Json => terminal::print(&format!("{:#}\n", serde_json::json!(report))),
            Format::Table if report.load_balancers.is_empty() => {
                let place = if namespace.is_empty() { "the cluster".into() } else { format!("namespace {namespace}") };
                eprintln!("No object in {} has a load balancer of this controller.", visible(&place));
                Ok(())
            }
            Format::Table => terminal::print(&report.table()),
        }
    }

    /// Also returns the namespace that was read, which is empty for all.
    async fn read(&self) -> Result<(Cluster, String), String> {
        let (kube, namespace) = self.cluster.connect().await?;
        let namespace = if self.all_namespaces { String::new() } else { namespace };
        let unread = |error| format!("cannot read the cluster: {error}");
        let mut cluster = read_classes(&kube).await.map_err(unread)?;
        for kind in kinds() {
            match runtime::list_into(&kube, kind, &namespace, &mut cluster).await {
                // A team's role need not cover the kinds that it does not use.
                Err(error) if error.is_forbidden() && ![Kind::Ingress, Kind::Service].contains(&kind) => {
                    eprintln!("warning: you may not list {}, so they are left out", kind.resource());
                }
                result => result.map_err(unread)?,
            }
        }
        Ok((cluster, namespace))
    }
}

fn kinds() -> impl Iterator<Item = Kind> {
    Cluster::KINDS.iter().copied().filter(|kind| has_state(*kind))
}

/// What users call the load balancers that an object is on. Empty for an object that is not this controller's.
fn load_balancers_of(object: &ObjectRef, cluster: &Cluster) -> Vec<String> {
    if BindingKey::KINDS.contains(&object.kind) {
        let written_by_a_user = Binding::find(cluster, &BindingKey::of_ref(object)).filter(|one| one.stack().is_none());
        return Vec::from_iter(written_by_a_user.map(|one| format!("target group {}", one.spec.group_name())));
    }
    // Its Gateway may be in a namespace that has not been read.
    if let Some(route) = cluster.route(object) {
        let parents = route.status.into_iter().flat_map(|status| &status.parents);
        let ours = parents.filter(|parent| parent.controller_name.starts_with("gateway.k8s.aws/"));
        let gateways = ours.map(|parent| parent.parent_ref.target.locate(&object.namespace));
        let mut names: Vec<String> = gateways
            .map(|(namespace, name)| StackId::of_object(StackKind::AlbGateway, namespace, name).to_string())
            .collect();
        names.dedup();
        return names;
    }
    if !is_ours(object, cluster) {
        return Vec::new();
    }
    // The finalizer tells more surely, since the controller's flags are not known here.
    let settings = Settings::default();
    let mut stacks = frontend::stacks_of(object, cluster, &settings);
    // During a move it has two.
    let is_leaving =
        |id: &StackId| frontend::membership(id, cluster, &settings).departures.iter().any(|one| one.object == *object);
    if stacks.len() > 1 {
        stacks.sort_by_cached_key(is_leaving);
    }
    let meta = cluster.meta(object.kind, &object.namespace, &object.name);
    let joined = stacks.iter().find(|id| meta.is_some_and(|meta| meta.has_finalizer(&id.finalizer())));
    vec![joined.or(stacks.first()).map_or("none".into(), ToString::to_string)]
}

impl Report {
    fn of(cluster: &Cluster) -> Self {
        let mut by_name = BTreeMap::<String, Vec<Member>>::new();
        for object in kinds().flat_map(|kind| cluster.object_refs(kind)) {
            let Some(state) = state_of(&object, cluster) else { continue };
            for name in load_balancers_of(&object, cluster) {
                by_name.entry(name).or_default().push(Member {
                    kind: object.kind.to_string(),
                    namespace: object.namespace.clone(),
                    name: object.name.clone(),
                    addresses: frontend::published(&object, cluster),
                    ready: state.reason.status(),
                    reason: state.reason,
                    message: state.message.to_string(),
                });
            }
        }
        Self { load_balancers: by_name.into_iter().map(|(name, members)| LoadBalancer { name, members }).collect() }
    }

    /// The causes follow the table, since they are too long for it.
    fn table(&self) -> String {
        let mut rows = vec![(Tone::Strong, ["LOAD BALANCER", "OBJECT", "STATE", "ADDRESS"].map(String::from))];
        let mut causes = String::new();
        for LoadBalancer { name, members } in &self.load_balancers {
            for member in members {
                let object = format!("{} {}/{}", member.kind, member.namespace, member.name);
                let is_faulty = member.ready == "False";
                if is_faulty {
                    causes += &format!("\n{}\n", paint(Tone::Plain, &format!("{object}: {}", member.message)));
                }
                let tone = if is_faulty { Tone::Bad } else { Tone::Plain };
                rows.push((tone, [name.clone(), object, member.reason.to_string(), member.addresses.join(",")]));
            }
        }
        let width = |column: usize| rows.iter().map(|(_, cells)| cells[column].chars().count()).max().unwrap_or(0);
        let [first, second, third] = [0, 1, 2].map(width);
        let line = |(tone, [name, member, state, address]): &(Tone, [String; 4])| {
            paint(*tone, format!("{name:first$}   {member:second$}   {state:third$}   {address}").trim_end()) + "\n"
        };
        rows.iter().map(line).collect::<String>() + &causes
    }
}
