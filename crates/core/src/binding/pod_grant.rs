//! Pods of other namespaces that a Service's EndpointSlices name. Their namespace has to consent with a ReferenceGrant,
//! since whoever writes a slice could otherwise expose any pod of the cluster.

use std::collections::BTreeSet;

use super::{Binding, Endpoint, Endpoints, some_of};
use crate::diagnostic::{Code, Diagnostic};

/// On what ground a binding has had pods of other namespaces. Only its status can tell a withdrawn grant from one that
/// was never needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodGrant {
    /// It had such targets before they took a grant, and may go on until it has one.
    Inherited,
    Granted,
    Withdrawn,
}

impl PodGrant {
    /// The type of the binding's condition.
    pub const CONDITION: &str = "PodsGranted";

    pub fn stated_by(binding: &Binding) -> Option<Self> {
        let condition = binding.status.conditions.iter().find(|condition| condition.type_ == Self::CONDITION)?;
        [Self::Inherited, Self::Granted, Self::Withdrawn].into_iter().find(|one| one.reason() == condition.reason)
    }

    /// What follows from the last known state and the present endpoints.
    pub fn after(last: Option<Self>, endpoints: &Endpoints) -> Option<Self> {
        match (last, endpoints.ungranted.is_empty()) {
            (_, true) if endpoints.uses_grant => Some(Self::Granted),
            (Some(Self::Granted), false) => Some(Self::Withdrawn),
            _ => last,
        }
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::Inherited => "Inherited",
            Self::Granted => "ReferenceGrant",
            Self::Withdrawn => "RefNotPermitted",
        }
    }

    pub fn message(self) -> &'static str {
        match self {
            Self::Inherited => "Pods of other namespaces were targets before that needed a grant",
            Self::Granted => "A grant opens the pods of another namespace to the Service",
            Self::Withdrawn => "Pods of another namespace have no grant",
        }
    }
}

impl Endpoints {
    /// For a binding that has [`PodGrant::Inherited`].
    pub fn admit_ungranted(&mut self) {
        self.targets.extend(self.ungranted.clone());
    }

    pub fn ungranted_warning(&self, binding: &Binding, grant: Option<PodGrant>) -> Option<Diagnostic> {
        let pods = self.ungranted.values().filter_map(Endpoint::pod);
        let owners: BTreeSet<_> = pods.map(|pod| &pod.meta.namespace).collect();
        if owners.is_empty() {
            return None;
        }
        let (owners, namespace) = (some_of(owners), &binding.meta.namespace);
        let (code, outcome) = match grant {
            Some(PodGrant::Inherited) => (Code::Inherited, "they stay targets because the binding had such targets"),
            _ => (Code::TargetSkipped, "they are left out"),
        };
        let message = format!(
            "the EndpointSlices of Service {} name pods in {owners} that no ReferenceGrant opens to the namespace \
             {namespace}; {outcome}",
            binding.spec.service_ref.name
        );
        let fix = format!("create a ReferenceGrant in {owners}, from the kind Service in {namespace} to the kind Pod");
        Some(binding.fault(code, "spec.serviceRef", message, fix))
    }
}
