//! Whether an object works: its `Ready` condition, and the version of its manifest that this is about.

mod gateway;
mod member;
mod patch;
#[cfg(test)]
mod tests;
mod version;

pub use member::{BackendGroup, MemberProgress};
pub use patch::{ReadinessPatch, patch, withdrawal};
pub use version::{ManifestVersion, VersionDigest};

use crate::binding::BindingKey;
use crate::cluster::{Cluster, ReadyReason, StoredReadiness};
use crate::diagnostic::{Code, Diagnostic, Kind, ObjectRef};
use crate::text::Text;

/// An object's present state.
#[derive(Clone, Debug, PartialEq)]
pub struct Readiness {
    pub reason: ReadyReason,
    pub message: Text,
    /// Of the event that tells of it. Without one, the object's last event is not this state's to choose.
    pub code: Option<Code>,
}

impl Readiness {
    pub fn new(reason: ReadyReason, message: &str) -> Self {
        Self { reason, message: message.into(), code: None }
    }

    pub fn because_of(reason: ReadyReason, cause: &Diagnostic) -> Self {
        Self { reason, message: cause.to_string().as_str().into(), code: Some(cause.code) }
    }

    /// The state that a binding's diagnostic stands for. `None` for a mere remark.
    pub fn of_diagnostic(diagnostic: &Diagnostic) -> Option<Self> {
        Some(Self::because_of(member::reason_for(diagnostic)?, diagnostic))
    }

    /// Whether all that the manifest asks for is in AWS, and nothing is known to be wrong.
    pub fn is_success(&self) -> bool {
        self.code.is_none() && (self.reason >= ReadyReason::CheckingTargets || self.reason == ReadyReason::NoTargets)
    }
}

/// Whether objects of this kind have the `Ready` condition. Gateways and routes have conditions of their own.
pub fn has_ready_condition(kind: Kind) -> bool {
    matches!(kind, Kind::Ingress | Kind::Service) || BindingKey::KINDS.contains(&kind)
}

/// Whether the controller says of objects of this kind how they are, in one way or the other.
pub fn has_state(kind: Kind) -> bool {
    has_ready_condition(kind) || kind == Kind::Gateway || kind.is_route()
}

/// What is written on an object, whatever version it is about.
pub fn stored(object: &ObjectRef, cluster: &Cluster) -> Option<StoredReadiness> {
    let ObjectRef { kind, namespace, name, .. } = object;
    match kind {
        Kind::Ingress => cluster.ingresses.get(namespace, name)?.readiness.as_deref().cloned(),
        Kind::Service => cluster.services.get(namespace, name)?.readiness.as_deref().cloned(),
        _ => StoredReadiness::of_binding(binding_status(object, cluster)?),
    }
}

/// The state that is written on an object of any kind, if that is about its manifest as it is now.
pub fn current(object: &ObjectRef, cluster: &Cluster) -> Option<Readiness> {
    if object.kind == Kind::Gateway {
        return gateway::of_gateway(cluster.gateways.get(&object.namespace, &object.name)?);
    }
    if let Some(route) = cluster.route(object) {
        return gateway::of_route(route, cluster);
    }
    let StoredReadiness { reason, message, version, .. } = stored(object, cluster)?;
    let is_current = *version == ManifestVersion::of(object, cluster)?.digest().to_string();
    is_current.then_some(Readiness { reason, message, code: None })
}

fn binding_status<'a>(object: &ObjectRef, cluster: &'a Cluster) -> Option<&'a crate::api::TargetGroupBindingStatus> {
    let ObjectRef { kind, namespace, name, .. } = object;
    match kind {
        Kind::TargetGroupBinding => cluster.bindings.get(namespace, name)?.status.as_ref(),
        Kind::AutoModeTargetGroupBinding => cluster.auto_mode_bindings.get(namespace, name)?.status.as_ref(),
        _ => None,
    }
}
