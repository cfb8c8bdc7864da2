//! What new pods are given: readiness gates and a drain delay, QUIC server ids, and the target control agent.

pub mod agent;
pub mod drain;
pub mod server_ids;
pub mod traffic;

use std::time::Duration;

use lbc_core::cluster::{Meta, Namespace};
use lbc_core::diagnostic::Kind;
use lbc_core::text::StringMap;
use serde_json::Value;

use super::review::{AdmissionReview, read};
use crate::runtime::Context;
pub use agent::add_agent;
pub use server_ids::ServerIds;
pub use traffic::prepare_for_traffic;

/// Well within a request's deadline, past which the pod would be refused.
const NAMESPACE_PATIENCE: Duration = Duration::from_secs(2);

/// The pod's `labels` or `annotations`.
fn metadata(review: &AdmissionReview, field: &str) -> StringMap {
    read(&review.object["metadata"][field]).unwrap_or_default()
}

/// The pod's `containers` or `initContainers`.
fn containers<'a>(review: &'a mut AdmissionReview, field: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    let list = review.object.get_mut("spec").and_then(|spec| spec.get_mut(field)).and_then(Value::as_array_mut);
    list.into_iter().flatten()
}

/// A namespace's first pods can arrive before its watch event does.
async fn namespace(context: &Context, name: &str) -> Meta {
    let cached = context.caches.read().namespaces.named(name).map(|namespace| namespace.meta.clone());
    if let Some(meta) = cached {
        return meta;
    }
    match tokio::time::timeout(NAMESPACE_PATIENCE, context.objects.get::<Namespace>(Kind::Namespace, "", name)).await {
        Ok(Ok(Some(namespace))) => namespace.meta,
        _ => Meta::default(),
    }
}
