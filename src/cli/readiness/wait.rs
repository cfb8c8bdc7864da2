//! `wait`: until an edit is applied and has healthy targets.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt, stream};
use lbc_core::cluster::{Cluster, ReadyReason};
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::settings::parse_duration;
use lbc_core::status::{self, Readiness};
use serde_json::Value;

use super::{ClusterOptions, applied, read_classes, state_of};
use crate::cli::connect::block_on;
use crate::cli::explain::Subject;
use crate::cli::manifests;
use crate::cli::terminal::{self, Tone, paint};
use crate::runtime::{self, ApiError, visible};

const POLL: Duration = Duration::from_millis(500);
/// An object's state also follows from others, such as its Services, which may have been applied a moment later. So a
/// result counts once it has stood for this long.
const SETTLING: Duration = Duration::from_secs(2);
const READS_AT_ONCE: usize = 8;

const FAILED: u8 = 1;
const UNUSABLE: u8 = 2;
const TIMED_OUT: u8 = 3;

#[derive(clap::Args)]
pub struct Wait {
    /// Objects in the cluster, such as ingress/web
    #[arg(value_name = "KIND/NAME", required_unless_present = "files")]
    objects: Vec<Subject>,
    /// Files, folders, or `-` for standard input. It also waits until the cluster has these versions
    #[arg(short = 'f', long = "filename", value_name = "FILE|DIR|-", num_args = 1..)]
    files: Vec<PathBuf>,
    /// When to give up
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_duration)]
    timeout: Duration,
    #[command(flatten)]
    cluster: ClusterOptions,
}

/// One of the objects that are waited for.
struct Awaited {
    /// Without a uid.
    object: ObjectRef,
    /// As its file has it.
    manifest: Option<Value>,
    /// With the time at which its reason was first seen.
    state: Option<(Readiness, Instant)>,
}

impl Wait {
    pub fn run(self) -> ExitCode {
        ExitCode::from(block_on(self.wait()).unwrap_or_else(|error| {
            error.lines().for_each(|line| eprintln!("error: {}", visible(line)));
            UNUSABLE
        }))
    }

    async fn wait(&self) -> Result<u8, String> {
        let started = Instant::now();
        let (kube, namespace) = self.cluster.connect().await?;
        let mut awaited = self.read_files(&namespace)?;
        for subject in &self.objects {
            awaited.push(Awaited { object: locate(&kube, subject, &namespace).await?, manifest: None, state: None });
        }
        let classes = read_classes(&kube).await.map_err(|error| format!("cannot read the cluster: {error}"))?;
        let mut ready = 0;
        loop {
            match look(&kube, &classes, &mut awaited).await {
                Err(error) if error.is_forbidden() => return Err(format!("cannot read the objects: {error}")),
                // The API server may be back in time.
                Err(error) => eprintln!("warning: {}", visible(&error.to_string())),
                Ok(()) => {
                    if awaited.iter().any(|one| one.settled().is_some_and(ReadyReason::is_final_failure)) {
                        return report_failure(&awaited, |reason| reason.is_final_failure(), "is not applied", FAILED);
                    }
                    ready += awaited.extract_if(.., |one| one.settled().is_some_and(ReadyReason::is_ready)).count();
                }
            }
            if awaited.is_empty() && ready == 0 {
                return Err("none of these objects asks for a load balancer or a target group".into());
            }
            if awaited.is_empty() {
                return Ok(0);
            }
            let is_settling =
                |one: &Awaited| one.reason().is_some_and(ReadyReason::is_ready) && one.settled().is_none();
            if started.elapsed() >= self.timeout && !awaited.iter().all(is_settling) {
                return report_failure(&awaited, |reason| !reason.is_ready(), "is not ready in time", TIMED_OUT);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    fn read_files(&self, namespace: &str) -> Result<Vec<Awaited>, String> {
        let input = manifests::read(&self.files);
        if !input.unreadable.is_empty() {
            return Err(input.unreadable.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"));
        }
        let mut awaited: Vec<Awaited> = Vec::new();
        for manifest in &input.manifests {
            let Some(kind) = manifest.kind().filter(|kind| status::has_state(*kind)) else { continue };
            let object = manifest.object(kind, namespace);
            let (value, faults) = manifest.to_value(&object);
            if let Some(fault) = faults.first() {
                return Err(format!("{object} cannot be applied: {fault}"));
            }
            // Of two manifests of one object, kubectl applies the later one last.
            awaited.retain(|earlier| earlier.object != object);
            awaited.push(Awaited { object, manifest: value, state: None });
        }
        Ok(awaited)
    }
}

async fn locate(kube: &kube::Client, subject: &Subject, namespace: &str) -> Result<ObjectRef, String> {
    let mut cluster = Cluster::default();
    for &kind in subject.kinds() {
        let found = runtime::get::<Value>(kube, kind, namespace, subject.name()).await;
        if let Some(live) = found.map_err(|error| format!("cannot read the {kind}: {error}"))? {
            cluster.insert(live).map_err(|error| format!("cannot read the {kind}: {error}"))?;
            break;
        }
    }
    Ok(ObjectRef { uid: String::new(), ..subject.find(&cluster, namespace)? })
}

/// Reads each object's state, and says what has changed. Drops the Services that ask for no load balancer.
async fn look(kube: &kube::Client, classes: &Cluster, awaited: &mut Vec<Awaited>) -> Result<(), ApiError> {
    let reads = awaited
        .iter()
        .map(|Awaited { object, .. }| runtime::get::<Value>(kube, object.kind, &object.namespace, &object.name));
    let live: Vec<Option<Value>> = stream::iter(reads).buffered(READS_AT_ONCE).try_collect().await?;
    let mut cluster = classes.clone();
    // A route's conditions say nothing of its targets.
    let routes = awaited.iter().map(|one| &one.object).filter(|object| object.kind.is_route());
    for namespace in routes.map(|route| &route.namespace).collect::<BTreeSet<_>>() {
        runtime::list_into(kube, Kind::TargetGroupBinding, namespace, &mut cluster).await?;
    }
    for gateway in gateways_of(kube, &live).await? {
        // One that does not decode explains nothing.
        cluster.insert(gateway).ok();
    }
    let mut live = live.into_iter();
    awaited.retain_mut(|one| {
        let state = one.state_in(live.next().flatten(), &mut cluster);
        state.map(|state| one.update(state)).is_some()
    });
    Ok(())
}

/// Those that the routes among the objects name, as far as the caller may read them. A paused one explains why a
/// route's edit is not applied.
async fn gateways_of(kube: &kube::Client, live: &[Option<Value>]) -> Result<Vec<Value>, ApiError> {
    let mut scratch = Cluster::default();
    let mut names = BTreeSet::new();
    for manifest in live.iter().flatten() {
        let object = scratch.insert(manifest.clone()).ok().flatten();
        if let Some(route) = object.and_then(|object| scratch.route(&object)) {
            names.extend(route.gateways().map(|(namespace, name)| (namespace.to_owned(), name.to_owned())));
        }
    }
    let mut gateways = Vec::new();
    for (namespace, name) in names.iter().filter(|(namespace, _)| runtime::is_name(namespace)) {
        match runtime::get(kube, Kind::Gateway, namespace, name).await {
            Err(error) if error.is_forbidden() => {}
            found => gateways.extend(found?),
        }
    }
    Ok(gateways)
}

impl Awaited {
    fn state_in(&self, live: Option<Value>, cluster: &mut Cluster) -> Option<Readiness> {
        let progressing = |message: &str| Some(Readiness::new(ReadyReason::Progressing, message));
        let Some(live) = live else { return progressing("It is not in the cluster") };
        if let Some(field) = self.manifest.as_ref().and_then(|manifest| applied::difference(manifest, &live)) {
            return progressing(&format!("The cluster has another version of it, which differs in {field}"));
        }
        match cluster.insert(live) {
            Ok(object) => state_of(&object?, cluster),
            Err(error) => Some(Readiness::new(ReadyReason::Held, &format!("It cannot be read: {error}"))),
        }
    }

    fn update(&mut self, state: Readiness) {
        let before = self.state.take();
        if before.as_ref().is_none_or(|(known, _)| *known != state) {
            let tone = if state.reason.is_ready() { Tone::Good } else { Tone::Plain };
            let line = paint(tone, &format!("{}: {}. {}", self.object, state.reason, state.message));
            // The exit code is the result, whether or not anybody reads this.
            let _ = terminal::print(&format!("{line}\n"));
        }
        let since = before.filter(|(known, _)| known.reason == state.reason).map(|(_, since)| since);
        self.state = Some((state, since.unwrap_or_else(Instant::now)));
    }

    fn reason(&self) -> Option<ReadyReason> {
        self.state.as_ref().map(|(state, _)| state.reason)
    }

    fn settled(&self) -> Option<ReadyReason> {
        self.state.as_ref().filter(|(_, since)| since.elapsed() >= SETTLING).map(|(state, _)| state.reason)
    }
}

fn report_failure(awaited: &[Awaited], is_cause: fn(ReadyReason) -> bool, what: &str, code: u8) -> Result<u8, String> {
    for one in awaited.iter().filter(|one| one.reason().is_none_or(is_cause)) {
        let cause = one.state.as_ref().map_or("It could not be read", |(state, _)| &state.message);
        eprintln!("error: {}", visible(&format!("{} {what}: {cause}", one.object)));
    }
    Ok(code)
}
