//! The admission webhooks, on upstream's paths. Every replica serves them.

mod accelerator;
mod binding;
mod body;
mod certificate;
mod class_params;
mod ingress;
mod limits;
mod offline;
mod pod;
mod review;
mod server;
mod service;
#[cfg(test)]
mod tests;

use std::net::Ipv6Addr;
use std::sync::Arc;

use lbc_core::settings::Gate;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::runtime::{Context, http};
pub use certificate::{Serving, verify as verify_certificate};
pub use offline::{refusals, refusals_of_change, validating_path};
use review::{AdmissionResult, AdmissionReview};

/// An API server needs one connection for each request under way.
const CONNECTIONS: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Hook {
    ReadinessGates,
    ServerIds,
    Sidecar,
    ServiceClass,
    BindingDefaults,
    BindingChecks,
    ClassParams,
    Ingress,
    Accelerator,
}

const PATHS: &[(&str, Hook)] = &[
    ("/mutate-v1-pod", Hook::ReadinessGates),
    ("/mutate-v1-pod-server-id", Hook::ServerIds),
    ("/mutate-alb-target-control-namespace-v1-pod", Hook::Sidecar),
    ("/mutate-alb-target-control-object-v1-pod", Hook::Sidecar),
    ("/mutate-v1-service", Hook::ServiceClass),
    ("/mutate-elbv2-k8s-aws-v1beta1-targetgroupbinding", Hook::BindingDefaults),
    ("/validate-elbv2-k8s-aws-v1beta1-targetgroupbinding", Hook::BindingChecks),
    ("/validate-elbv2-k8s-aws-v1beta1-ingressclassparams", Hook::ClassParams),
    ("/validate-networking-v1-ingress", Hook::Ingress),
    ("/validate-aga-k8s-aws-v1beta1-globalaccelerator", Hook::Accelerator),
];

struct Webhooks {
    context: Arc<Context>,
    bindings: binding::BindingWebhooks,
    server_ids: pod::ServerIds,
    traffic: watch::Sender<server::Traffic>,
    body_memory: http::Shares,
}

impl Webhooks {
    async fn judge(&self, hook: Hook, review: &mut AdmissionReview) -> AdmissionResult {
        let context = &*self.context;
        // The webhooks' selectors may be another chart's. What lies outside is not served here, so it is left as it is.
        if !review.is_within(context.settings.watch_namespace.as_deref()) {
            return Ok(());
        }
        match hook {
            Hook::ReadinessGates => pod::prepare_for_traffic(context, review).await,
            Hook::ServerIds => self.server_ids.inject(context, review).await,
            Hook::Sidecar if context.settings.gates.on(Gate::ALBTargetControlAgent) => {
                pod::add_agent(context, review).await
            }
            Hook::Sidecar => {
                review.warn("no target control agent was added: the feature gate ALBTargetControlAgent is off");
                Ok(())
            }
            Hook::ServiceClass => service::claim(&context.caches.read(), &context.settings, review),
            Hook::BindingDefaults => self.bindings.fill(context, review).await,
            Hook::BindingChecks => self.bindings.check(context, review).await,
            Hook::Accelerator => accelerator::check(&context.settings, review),
            Hook::ClassParams => class_params::check(review),
            Hook::Ingress => ingress::check(context, review).await,
        }
    }
}

pub struct Running {
    /// Until it is loaded, handshakes fail.
    pub certificate: Arc<Serving>,
    /// Ends after shutdown, when the API server no longer needs this replica.
    pub draining: JoinHandle<()>,
}

/// Waits for the caches from which alone the webhooks answer, but not for their certificate.
pub async fn start(context: &Arc<Context>) -> Result<Option<Running>, String> {
    let Some(port) = context.settings.webhook_bind_port else { return Ok(None) };
    let Some(certificate) = certificate::start(context) else { return Ok(None) };
    let tls = certificate::acceptor(&context.settings, certificate.clone())?;
    context.caches.synced_but_for_pods().await;
    let listener = http::listen((Ipv6Addr::UNSPECIFIED, port).into(), "--webhook-bind-port").await?;
    let webhooks = Arc::new(Webhooks {
        context: context.clone(),
        bindings: Default::default(),
        server_ids: Default::default(),
        traffic: Default::default(),
        body_memory: http::Shares::new(body::BUDGET),
    });
    tokio::spawn(http::serve(listener, CONNECTIONS, Some(tls), server::handler(webhooks.clone())));
    Ok(Some(Running { certificate, draining: tokio::spawn(server::drain(webhooks)) }))
}
