//! Keeps Global Accelerators in step with their objects.

mod apply;
mod status;
mod survey;

use std::sync::Arc;
use std::time::Duration;

use lbc_aws::{ErrorKind, Operation};
use lbc_core::accelerator::{EndpointResolver, FINALIZER, is_served, refers_to};
use lbc_core::cache_gap;
use lbc_core::cluster::{Change, Cluster, GlobalAccelerator, Meta, Object};
use lbc_core::diagnostic::{Code, Diagnostic, Field, Kind, Severity};
use lbc_core::settings::Gate;

pub use self::survey::{Survey, survey};
use crate::reconcile::events;
use crate::runtime::{self, ApiError, Context, METRICS, Queue, QueueDelays, Requeue};

const CONTROLLER: &str = "globalAccelerator";
/// AWS takes minutes to deploy a change, and does not say when it is done.
const POLL: Duration = Duration::from_secs(5);
/// A load balancer can be missing from AWS's list for a moment after its object has got its address.
const LOOK_AGAIN: Duration = Duration::from_secs(30);
const ENDPOINT_KINDS: [Kind; 4] = [Kind::Service, Kind::Ingress, Kind::Gateway, Kind::ReferenceGrant];

/// Namespace and name.
type AcceleratorKey = (String, String);

fn key(meta: &Meta) -> AcceleratorKey {
    (meta.namespace.to_string(), meta.name.to_string())
}

/// Runs until shutdown, if the feature is on. The caches must be synced, and the Lease held.
pub async fn run(context: Arc<Context>) {
    let settings = &context.settings;
    if !settings.gates.on(Gate::GlobalAcceleratorController) {
        return;
    }
    if !is_served(settings, &context.region) {
        return tracing::warn!("the gate GlobalAcceleratorController has no effect: this partition lacks the service");
    }
    let pace =
        QueueDelays { debounce: Duration::ZERO, max_backoff: settings.globalaccelerator_max_exponential_backoff_delay };
    let queue = Queue::new(CONTROLLER, pace);
    let subscriber = queue.clone();
    context
        .caches
        .subscribe(move |change, cluster| affected(change, cluster).into_iter().for_each(|key| subscriber.add(key)));
    context.caches.read().accelerators.iter().for_each(|object| queue.add(key(&object.meta)));
    context.caches.retry_on_recovery(&queue);
    let workers = settings.globalaccelerator_max_concurrent_reconciles;
    queue.run(workers, &context.shutdown, |key| reconcile(context.clone(), key)).await;
}

fn affected(change: &Change, cluster: &Cluster) -> Vec<AcceleratorKey> {
    match (change.kind(), change.metas()) {
        (Kind::GlobalAccelerator, (old, Some(new))) => {
            let asks = |meta: &Meta| (meta.uid.clone(), meta.generation, meta.annotations.clone(), meta.is_deleting());
            (old.map(asks) != Some(asks(new))).then(|| key(new)).into_iter().collect()
        }
        (Kind::GlobalAccelerator, (Some(old), None)) => vec![key(old)],
        (kind, (_, Some(other)) | (Some(other), _)) if ENDPOINT_KINDS.contains(&kind) => {
            let referring = cluster.accelerators.iter().filter(|object| refers_to(object, kind, other));
            referring.map(|object| key(&object.meta)).collect()
        }
        _ => Vec::new(),
    }
}

async fn reconcile(context: Arc<Context>, (namespace, name): AcceleratorKey) -> Requeue {
    // Asked first, since a kind can be listed at any moment.
    let unread: Vec<_> = ENDPOINT_KINDS.into_iter().filter(|kind| !context.caches.is_complete(*kind)).collect();
    let (object, endpoints) = {
        let cluster = context.caches.read();
        let Some(object) = cluster.accelerators.get(&namespace, &name) else {
            METRICS.forget_condition(CONTROLLER, &namespace, &name);
            return Requeue::Done;
        };
        if let Some(gap) = cache_gap::of_accelerator(&object.object_ref(), &cluster) {
            publish(&context, &gap.on(&object.object_ref()), false);
            record_failure(object, true);
            return Requeue::Failed;
        }
        let mut endpoints = EndpointResolver::locate(object, &cluster);
        endpoints.distrust(|kind, namespace| unread.contains(&kind) || cluster.may_hide(kind, namespace));
        (object.clone(), endpoints)
    };
    METRICS.reconciled("globalaccelerator", &namespace, &name);
    let outcome = converge(&context, &object, endpoints).await.unwrap_or_else(|(reason, error)| {
        context.events.warning(&object.object_ref(), reason, error.to_string());
        METRICS.reconcile_error(CONTROLLER, "kubernetes_error");
        Requeue::Failed
    });
    record_failure(&object, outcome == Requeue::Failed);
    outcome
}

fn record_failure(object: &GlobalAccelerator, is_failing: bool) {
    METRICS.set_failing(&object.object_ref(), is_failing);
    METRICS.set_condition(CONTROLLER, &object.meta.namespace, &object.meta.name, !is_failing);
}

/// Fails, with the reason of the event, if Kubernetes refuses a write.
async fn converge(
    context: &Context,
    object: &GlobalAccelerator,
    endpoints: EndpointResolver,
) -> Result<Requeue, (&'static str, ApiError)> {
    let target = object.object_ref();
    let deleting = object.meta.is_deleting();
    if !context.objects.add_finalizer(&target, FINALIZER).await.map_err(|error| ("FailedAddFinalizer", error))? {
        return Ok(Requeue::Done);
    }
    let Survey { live, steps, diagnostics } = match retention_for_a_deleted_crd(context, object).await? {
        Some(note) => Survey { diagnostics: vec![note], ..Survey::default() },
        None => deploy(context, object, endpoints).await,
    };
    diagnostics.iter().for_each(|diagnostic| publish(context, diagnostic, deleting));
    let error = diagnostics.iter().find(|diagnostic| diagnostic.is_error());
    let has = |code| diagnostics.iter().any(|diagnostic| diagnostic.code == code);
    if deleting && error.is_none() && ((live.is_none() && steps.is_empty()) || has(Code::Retained)) {
        context.objects.remove_finalizer(&target, FINALIZER).await.map_err(|error| ("FailedRemoveFinalizer", error))?;
        return Ok(Requeue::Done);
    }
    // The status must not claim a generation that has not been applied.
    if error.is_none() && has(Code::Paused) {
        return Ok(Requeue::Done);
    }
    let deployed = live.as_ref().is_some_and(|live| live.deployed);
    if let Some(patch) = status::patch(object, live.as_ref(), error) {
        context.objects.patch_status(&target, patch).await.map_err(|error| ("FailedUpdateStatus", error))?;
        if deployed && diagnostics.is_empty() && !deleting {
            events::publish_success(&context.events, &target);
        }
    }
    Ok(match error {
        Some(_) => Requeue::Failed,
        // One more look, in case a crash left a second accelerator.
        None if deleting && live.is_none() => Requeue::After(Duration::ZERO),
        None if deleting || !deployed => Requeue::After(POLL),
        None if has(Code::EndpointUnavailable) => Requeue::After(LOOK_AGAIN),
        None => Requeue::After(context.settings.sync_period.max(POLL)),
    })
}

/// Deleting the CRD deletes every object, which is no request to give up their addresses.
async fn retention_for_a_deleted_crd(
    context: &Context,
    object: &GlobalAccelerator,
) -> Result<Option<Diagnostic>, (&'static str, ApiError)> {
    if !object.meta.is_deleting() {
        return Ok(None);
    }
    let is_with_crd = runtime::is_deleted_with_its_crd(&context.kube, Kind::GlobalAccelerator, &object.meta).await;
    Ok(is_with_crd.map_err(|error| ("FailedCleanup", error))?.then(|| {
        let message = "the accelerator stays in AWS, because the object was deleted along with its CRD";
        let fix = "install the CRD and create an object of the same name to take it up again, or delete it in AWS";
        Diagnostic::new(Code::Retained, &object.object_ref(), Field::Object, message, fix)
    }))
}

/// The survey, with the accelerator as its steps have left it and any failure among the diagnostics.
async fn deploy(context: &Context, object: &GlobalAccelerator, endpoints: EndpointResolver) -> Survey {
    let (mut done, failure) = match survey(object, endpoints, &context.settings, &context.aws).await {
        Ok(mut planned) => {
            let applied = apply::apply(&planned.steps, &mut planned.live, &object.meta.uid, &context.aws).await;
            (planned, applied.err())
        }
        Err(error) => (Survey::default(), Some(error)),
    };
    let refused = |error: lbc_aws::Error| {
        let of_endpoints = error.operation.service() == lbc_aws::AwsService::Elb;
        let code = if of_endpoints { Code::EndpointUnreadable } else { Code::AwsRefused };
        Diagnostic::new(code, &object.object_ref(), Field::Object, error.to_string(), fix(&error))
    };
    done.diagnostics.extend(failure.map(refused));
    done
}

/// What AWS refuses in an endpoint is often a default, which the manifest does not show.
fn fix(error: &lbc_aws::Error) -> String {
    match (error.kind, error.operation) {
        (ErrorKind::Invalid, Operation::CreateEndpointGroup | Operation::UpdateEndpointGroup) => format!(
            "{}; an NLB with a TLS listener or without security groups needs clientIPPreservationEnabled: false",
            error.fix()
        ),
        _ => error.fix(),
    }
}

fn publish(context: &Context, diagnostic: &Diagnostic, deleting: bool) {
    let object = &diagnostic.object;
    let message = diagnostic.to_string();
    let (reason, category) = match diagnostic.code {
        Code::AwsRefused if deleting => ("FailedCleanup", "deploy_stack_error"),
        Code::AwsRefused => ("FailedDeploy", "deploy_stack_error"),
        code => (code.reason(), "build_model_error"),
    };
    if diagnostic.is_error() {
        METRICS.reconcile_error(CONTROLLER, category);
    }
    match diagnostic.code.severity() {
        Severity::Note => context.events.normal(object, reason, message),
        Severity::Warning | Severity::Error => context.events.warning(object, reason, message),
    }
}
