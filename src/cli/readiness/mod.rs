//! `wait` and `status`, which read what the controller has written on the objects. They need no access to AWS, and
//! none beyond the objects' own namespace.

mod applied;
mod status;
mod wait;

use std::path::PathBuf;

use lbc_core::cluster::{Cluster, ReadyReason, ServiceType};
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::frontend;
use lbc_core::settings::Settings;
use lbc_core::status::Readiness;

pub use self::status::Status;
pub use self::wait::Wait;
use crate::runtime::{self, ApiError};

#[derive(clap::Args)]
struct ClusterOptions {
    /// The namespace [default: the context's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The kubeconfig context to use
    #[arg(long)]
    context: Option<String>,
    /// The kubeconfig file to use
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

impl ClusterOptions {
    /// Also returns the namespace.
    async fn connect(&self) -> Result<(kube::Client, String), String> {
        let kube = runtime::connect(self.kubeconfig.as_deref(), self.context.as_deref()).await?;
        let namespace = self.namespace.clone().unwrap_or_else(|| kube.default_namespace().into());
        Ok((kube, namespace))
    }
}

/// The classes, as far as the caller may read them. Without them, an object is known as this controller's once that
/// has taken it up.
async fn read_classes(kube: &kube::Client) -> Result<Cluster, ApiError> {
    let kinds = [Kind::IngressClass, Kind::IngressClassParams, Kind::AutoModeIngressClassParams, Kind::GatewayClass];
    let mut cluster = Cluster::default();
    for kind in kinds {
        match runtime::list_into(kube, kind, "", &mut cluster).await {
            Err(error) if !error.is_forbidden() => return Err(error),
            _ => {}
        }
    }
    Ok(cluster)
}

/// Whether this controller serves an Ingress, a Service or a Gateway, or is about to.
fn is_ours(object: &ObjectRef, cluster: &Cluster) -> bool {
    lbc_core::status::stored(object, cluster).is_some()
        || !frontend::stacks_of(object, cluster, &Settings::default()).is_empty()
}

/// `None` for a Service that asks for no load balancer.
fn state_of(object: &ObjectRef, cluster: &Cluster) -> Option<Readiness> {
    let progressing = |message| Some(Readiness::new(ReadyReason::Progressing, message));
    if cluster.meta(object.kind, &object.namespace, &object.name)?.is_deleting() {
        return progressing("It is being deleted");
    }
    if let Some(state) = lbc_core::status::current(object, cluster) {
        return Some(state);
    }
    if !matches!(object.kind, Kind::Ingress | Kind::Service) || is_ours(object, cluster) {
        return progressing("The controller has yet to report on this version of the manifest");
    }
    let service = cluster.services.get(&object.namespace, &object.name).filter(|_| object.kind == Kind::Service);
    let addresses = match service {
        Some(service) if service.spec.type_ != ServiceType::LoadBalancer => return None,
        Some(service) => &service.status,
        None => &cluster.ingresses.get(&object.namespace, &object.name)?.status,
    };
    match addresses.load_balancer.ingress.is_empty() {
        true => progressing("No controller has taken it up; its events may say why"),
        false => Some(Readiness::new(ReadyReason::Serving, "Another controller has given it an address")),
    }
}
