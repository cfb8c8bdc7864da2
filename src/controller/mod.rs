//! The controller's life: start-up, standing by, leading and shutdown.

mod election;
pub mod location;
mod probes;
mod vitals;

use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::settings::Settings;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::runtime::{self, Caches, Context, Events, METRICS, Objects, Secrets, Shutdown};
use election::Election;
use probes::Readiness;
use vitals::Vitals;

/// How long reconciles may go on after SIGTERM. A pod has ten seconds under upstream's chart.
const GRACE: Duration = Duration::from_secs(6);
const LAST_EVENTS: Duration = Duration::from_secs(1);

/// Runs until SIGTERM. The error is a whole message for the user.
pub fn run(settings: Settings) -> Result<(), String> {
    settings.validate().map_err(|error| error.to_string())?;
    runtime::logs::init(settings.debug_logging());
    // The work is waiting for replies. More workers would add heaps, and could go on writing after the Lease is lost.
    let mut builder = tokio::runtime::Builder::new_current_thread();
    // Timers are looked at after every task. A leader that wakes from a freeze thus finds its Lease expired before
    // its other tasks go on.
    builder.event_interval(1);
    let threads = builder.enable_all().max_blocking_threads(4).build();
    let threads = threads.map_err(|error| format!("cannot start: {error}"))?;
    let result = threads.block_on(live(settings));
    threads.shutdown_background();
    result
}

async fn live(settings: Settings) -> Result<(), String> {
    tracing::info!(version = env!("CARGO_PKG_VERSION"), cluster = settings.cluster_name, "starting");
    settings.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
    METRICS.prepare(&settings);
    let shutdown = Shutdown::on_signal().map_err(|error| format!("cannot handle signals: {error}"))?;
    let vitals = Vitals::start().map_err(|error| format!("cannot start: {error}"))?;
    let (context, webhooks) = tokio::select! {
        started = start(settings, &vitals, shutdown.clone()) => started?,
        () = shutdown.requested() => return Ok(()),
    };
    if context.settings.observe_only {
        observe(&context).await;
        return Ok(());
    }
    let result =
        if context.settings.enable_leader_election { elect(&context, &vitals).await } else { lead(&context).await };
    if result.is_ok() {
        let _ = tokio::join!(timeout(LAST_EVENTS, context.events.flush()), OptionFuture::from(webhooks));
    }
    result
}

/// Everything that a standby does too. The caches fill while AWS is asked.
async fn start(
    settings: Settings,
    vitals: &Vitals,
    shutdown: Shutdown,
) -> Result<(Arc<Context>, Option<JoinHandle<()>>), String> {
    let readiness = Arc::new(Readiness::new(&shutdown, &vitals.heartbeat));
    probes::serve(&settings, &readiness, vitals).await?;
    let kube = runtime::connect(settings.kubeconfig.as_deref(), None).await?;
    let events = if settings.observe_only { Events::discarding() } else { Events::start(&kube, &host_name()) };
    // A list's page grows the buffer of its connection for good. In a shared pool, the pods' pages would visit them all.
    let kube_for_lists = runtime::connect(settings.kubeconfig.as_deref(), None).await?;
    let caches = Caches::start(&kube_for_lists, &settings, &events);
    readiness.watch(&caches);
    let (aws, vpc_id) = location::find(&settings, &kube).await?;
    tracing::info!(region = aws.region(), vpc = vpc_id, "connected to AWS");
    let context = Arc::new(Context {
        cluster_name: settings.cluster_name.clone(),
        region: aws.region().to_owned(),
        namespace: kube.default_namespace().to_owned(),
        objects: Objects::new(&kube, &caches),
        secrets: Secrets::new(&kube, settings.sync_period),
        settings,
        vpc_id,
        kube,
        aws,
        caches,
        events,
        shutdown,
    });
    let webhooks = if context.settings.observe_only { None } else { crate::webhook::start(&context).await? };
    context.caches.usable().await;
    let (certificate, draining) = webhooks.map(|webhooks| (webhooks.certificate, webhooks.draining)).unzip();
    readiness.started(certificate);
    tracing::info!("started");
    Ok((context, draining))
}

async fn observe(context: &Context) {
    tracing::info!("observing only: nothing is written to AWS or to the cluster");
    tokio::select! {
        () = crate::reconcile::observer::run(context) => {}
        () = context.shutdown.requested() => {}
    }
}

/// Stands by until the Lease is ours, and leads for as long as it is.
async fn elect(context: &Arc<Context>, vitals: &Vitals) -> Result<(), String> {
    let settings = &context.settings;
    let namespace = settings.leader_election_namespace.as_deref().unwrap_or(&context.namespace);
    let mut election = Election::enter(vitals, context, namespace, &host_name()).await?;
    let won = tokio::select! {
        previous_renewal = election.won() => Some(previous_renewal?),
        () = context.shutdown.requested() => None,
    };
    if let Some(previous_renewal) = won {
        previous_renewal.into_iter().for_each(|time| context.secrets.attended_until(time));
        let namespace = namespace.to_owned();
        let name = settings.leader_election_id.clone();
        let object = ObjectRef { kind: Kind::Lease, namespace, name, uid: String::new() };
        context.events.normal(&object, "LeaderElection", format!("{} became leader", host_name()));
        tokio::select! {
            biased;
            cause = election.lost() => return Err(format!("stopped leading: {cause}")),
            result = lead(context) => result?,
        }
    }
    election.resign().await;
    Ok(())
}

async fn lead(context: &Arc<Context>) -> Result<(), String> {
    METRICS.leader.with_label_values(&[&context.settings.leader_election_id]).set(1.0);
    let overdue = async {
        context.shutdown.requested().await;
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        () = crate::reconcile::run(context.clone()) => {}
        () = overdue => tracing::warn!("cut off the reconciles under way; the next leader completes them"),
    }
    if context.shutdown.is_requested() { Ok(()) } else { Err("the reconcilers stopped by themselves".into()) }
}

/// The pod's name.
fn host_name() -> String {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname").or_else(|_| std::env::var("HOSTNAME"));
    name.map_or_else(|_| "localhost".into(), |name| name.trim().to_owned())
}
