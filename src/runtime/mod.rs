//! What every reconciler stands on: caches, queues, writes to Kubernetes, events, the Lease and metrics.

mod caches;
mod client;
mod error;
mod events;
pub mod http;
mod lease;
pub mod logs;
mod metrics;
mod objects;
mod queue;
mod raw;
mod reads;
mod secrets;
mod shutdown;
mod watch;

use std::sync::{Mutex, MutexGuard, PoisonError};

use lbc_core::settings::Settings;

pub use caches::{Caches, is_of_gateways, is_wanted};
pub use client::connect;
pub use error::ApiError;
pub use events::{Events, printable, visible};
pub use lease::Lease;
pub use metrics::{AwsMetrics, BalancerFigures, Cache, METRICS, QuotaUse, StackFigures};
pub use objects::Objects;
pub use queue::{Queue, QueueDelays, Requeue};
pub use raw::{RawApi, RawObject};
pub use reads::{
    get, get_crd, get_path, is_crd_deleted, is_deleted_with_its_crd, is_name, list_cluster, list_into, snapshot,
    some_nodes,
};
pub use secrets::{SecretContents, Secrets};
pub use shutdown::Shutdown;
pub use watch::{Update, Watch, on_change};

/// Everything that the reconcilers and the webhooks share.
pub struct Context {
    pub settings: Settings,
    pub cluster_name: String,
    pub region: String,
    pub vpc_id: String,
    /// The controller's own namespace.
    pub namespace: String,
    pub kube: kube::Client,
    pub aws: lbc_aws::Aws,
    pub caches: Caches,
    pub objects: Objects,
    pub events: Events,
    pub secrets: Secrets,
    pub shutdown: Shutdown,
}

/// Locks a mutex even after a panic in its last holder, since one failed run must not stop the others.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
