//! Pods of other namespaces that a Service's EndpointSlices name. Their namespace has to consent with a ReferenceGrant,
//! since whoever writes a slice could otherwise expose any pod of the cluster.

use std::collections::BTreeSet;

use super::{Binding, Endpoint, Endpoints, some_of};
use crate::diagnostic::{Code, Diagnostic};

/// The namespaces follow, with commas between them. They are read back from there.
const INHERITED_MESSAGE: &str = "Pods of these namespaces were targets before that needed a grant: ";

/// On what ground a binding has had pods of other namespaces. Only its status can tell a withdrawn grant from one that
/// was never needed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PodGrant {
    /// It had targets in these namespaces before they took a grant, and may go on until it has one.
    Inherited(BTreeSet<String>),
    Granted,
    Withdrawn,
}

impl PodGrant {
    /// The type of the binding's condition.
    pub const CONDITION: &str = "PodsGranted";

    pub fn stated_by(binding: &Binding) -> Option<Self> {
        let condition = binding.status.conditions.iter().find(|condition| condition.type_ == Self::CONDITION)?;
        let listed = condition.message.strip_prefix(INHERITED_MESSAGE).into_iter().flat_map(|list| list.split(", "));
        let inherited = Self::Inherited(listed.map(str::to_owned).collect());
        [inherited, Self::Granted, Self::Withdrawn].into_iter().find(|one| one.reason() == condition.reason)
    }

    /// What follows from the last known state and the present endpoints.
    pub fn after(last: Option<Self>, endpoints: &Endpoints) -> Option<Self> {
        match (last, endpoints.ungranted.is_empty()) {
            (_, true) if endpoints.uses_grant => Some(Self::Granted),
            (Some(Self::Granted), false) => Some(Self::Withdrawn),
            (last, _) => last,
        }
    }

    pub fn reason(&self) -> &'static str {
        match self {
            Self::Inherited(_) => "Inherited",
            Self::Granted => "ReferenceGrant",
            Self::Withdrawn => "RefNotPermitted",
        }
    }

    pub fn message(&self) -> String {
        match self {
            Self::Inherited(namespaces) => {
                INHERITED_MESSAGE.to_owned() + &Vec::from_iter(namespaces.iter().map(String::as_str)).join(", ")
            }
            Self::Granted => "A grant opens the pods of another namespace to the Service".into(),
            Self::Withdrawn => "Pods of another namespace have no grant".into(),
        }
    }

    fn is_inherited_for(&self, namespace: &str) -> bool {
        matches!(self, Self::Inherited(namespaces) if namespaces.contains(namespace))
    }
}

impl Endpoints {
    /// Makes targets of the pods that lack a ReferenceGrant, in the namespaces for which `grant` is inherited.
    pub fn admit_inherited(&mut self, grant: &PodGrant) {
        let mut inherited = self.ungranted.clone();
        inherited.retain(|_, endpoint| endpoint.pod().is_some_and(|pod| grant.is_inherited_for(&pod.meta.namespace)));
        self.targets.extend(inherited);
    }

    pub fn ungranted_warnings(&self, binding: &Binding, grant: Option<&PodGrant>) -> Vec<Diagnostic> {
        let owners = self.ungranted.values().filter_map(Endpoint::pod).map(|pod| pod.meta.namespace.as_str());
        let (inherited, skipped): (BTreeSet<&str>, BTreeSet<&str>) =
            owners.partition(|owner| grant.is_some_and(|grant| grant.is_inherited_for(owner)));
        let cases = [
            (inherited, Code::Inherited, "they stay targets because the binding had such targets"),
            (skipped, Code::TargetSkipped, "they are left out"),
        ];
        let warning = |(owners, code, outcome): (BTreeSet<&str>, Code, &str)| {
            let (owners, namespace) = (some_of(owners), &binding.meta.namespace);
            let message = format!(
                "the EndpointSlices of Service {} name pods in {owners} that no ReferenceGrant opens to the namespace \
                 {namespace}; {outcome}",
                binding.spec.service_ref.name
            );
            let fix =
                format!("create a ReferenceGrant in {owners}, from the kind Service in {namespace} to the kind Pod");
            binding.fault(code, "spec.serviceRef", message, fix)
        };
        cases.into_iter().filter(|(owners, ..)| !owners.is_empty()).map(warning).collect()
    }
}
