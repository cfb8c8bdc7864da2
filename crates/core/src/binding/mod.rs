//! The pure side of TargetGroupBindings: which targets a binding should have, and which rules admit traffic to them.

use crate::annotations::own;
use crate::api::{TargetGroupBindingSpec, TargetGroupBindingStatus};
use crate::cluster::{Cluster, Custom, Meta, Object};
use crate::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef};
use crate::limits;
use crate::model::{StackId, StackKind};
use crate::text::Text;

mod advice;
pub mod checkpoint;
mod choice;
mod endpoints;
mod exclusion;
mod external;
pub mod gates;
pub mod health;
mod interfaces;
mod leftovers;
mod missed_gates;
mod needs;
mod pod_grant;
mod pool;
mod rivals;
mod targets;
#[cfg(test)]
mod tests;

pub use advice::outside_zones;
pub use choice::{SecurityGroupPreference, SecurityGroupsById};
pub use endpoints::{Endpoint, Endpoints, EndpointsError};
pub use external::{check_external_targets, unproven};
pub use interfaces::{InterfaceLookup, Interfaces, TargetHost};
pub use leftovers::{Leftover, Leftovers, Registered, TargetOrigin};
pub use missed_gates::MissedGates;
pub use needs::{NeededRule, NeededRules, possible_permissions};
pub use pod_grant::PodGrant;
pub use pool::{RULE_DESCRIPTION, RuleChange, RulePool, covers};
pub use rivals::{GRANTED, Provenance, TargetGroupAccess};
pub use targets::{Health, Successors, TargetDiff, TargetId};

pub const FINALIZER: &str = "elbv2.k8s.aws/resources";
/// The condition of a binding that goes on working although its CRD is being deleted.
pub const KEPT: &str = "Kept";

/// A binding's name. The two kinds of binding have separate name spaces.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BindingKey {
    pub kind: Kind,
    pub namespace: Text,
    pub name: Text,
}

impl BindingKey {
    pub const KINDS: [Kind; 2] = [Kind::TargetGroupBinding, Kind::AutoModeTargetGroupBinding];

    pub fn new(kind: Kind, meta: &Meta) -> Self {
        Self { kind, namespace: meta.namespace.clone(), name: meta.name.clone() }
    }

    pub fn of_ref(object: &ObjectRef) -> Self {
        Self { kind: object.kind, namespace: object.namespace.as_str().into(), name: object.name.as_str().into() }
    }

    fn of<T: Object>(object: &std::sync::Arc<T>) -> Self {
        Self::new(T::KIND, object.meta())
    }

    pub fn all(cluster: &Cluster) -> impl Iterator<Item = Self> {
        cluster.bindings.iter().map(Self::of).chain(cluster.auto_mode_bindings.iter().map(Self::of))
    }

    /// The bindings whose latest version does not decode.
    pub fn unreadable(cluster: &Cluster) -> impl Iterator<Item = Self> {
        let bindings = cluster.unreadable.keys().filter(|object| Self::KINDS.contains(&object.kind));
        bindings.map(Self::of_ref)
    }

    /// The binding that opens a pod's gate, whether it exists or not. A gate names no API group.
    pub fn of_gate(cluster: &Cluster, namespace: &Text, name: &str) -> Self {
        let key = |kind| Self { kind, namespace: namespace.clone(), name: name.into() };
        let exists = |key: &Self| {
            cluster.meta(key.kind, namespace, name).is_some() || Self::unreadable(cluster).any(|other| other == *key)
        };
        Self::KINDS.into_iter().map(key).find(exists).unwrap_or_else(|| key(Kind::TargetGroupBinding))
    }

    pub fn has_instance_targets(&self, cluster: &Cluster) -> bool {
        let spec = match self.kind {
            Kind::TargetGroupBinding => cluster.bindings.get(&self.namespace, &self.name).map(|one| &one.spec),
            _ => cluster.auto_mode_bindings.get(&self.namespace, &self.name).map(|one| &one.spec),
        };
        spec.is_some_and(TargetGroupBindingSpec::has_instance_targets)
    }

    pub fn of_service(cluster: &Cluster, namespace: &str, service: &str) -> Vec<Self> {
        let auto_mode = cluster.auto_mode_bindings.of_service(namespace, service).map(Self::of);
        cluster.bindings.of_service(namespace, service).map(Self::of).chain(auto_mode).collect()
    }
}

impl std::fmt::Display for BindingKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// A TargetGroupBinding of either kind.
#[derive(Clone, Debug)]
pub struct Binding {
    pub object: ObjectRef,
    pub meta: Meta,
    pub spec: TargetGroupBindingSpec,
    pub status: TargetGroupBindingStatus,
}

impl Binding {
    pub fn find(cluster: &Cluster, key: &BindingKey) -> Option<Self> {
        if key.kind != Kind::AutoModeTargetGroupBinding {
            return cluster.bindings.get(&key.namespace, &key.name).map(|found| Self::new(key.kind, found));
        }
        let mut binding = Self::new(key.kind, cluster.auto_mode_bindings.get(&key.namespace, &key.name)?);
        binding.spec.target_type.get_or_insert(lbc_aws_types::TargetType::Ip);
        Some(binding)
    }

    pub fn new<Api>(kind: Kind, stored: &Custom<TargetGroupBindingSpec, TargetGroupBindingStatus, Api>) -> Self {
        Self {
            object: stored.meta.object_ref(kind),
            meta: stored.meta.clone(),
            spec: stored.spec.clone(),
            status: stored.status.clone().unwrap_or_default(),
        }
    }

    pub fn key(&self) -> BindingKey {
        BindingKey::new(self.object.kind, &self.meta)
    }

    /// Whether the present spec has been carried out.
    pub fn is_observed(&self) -> bool {
        self.status.observed_generation == Some(self.meta.generation)
    }

    /// Whether its targets stay registered when it is deleted.
    pub fn retains_targets(&self) -> bool {
        own::RETAIN.peek(&self.meta.annotations).or(false)
    }

    /// Whether it is being deleted, other than along with its CRD.
    pub fn is_leaving(&self) -> bool {
        self.meta.is_deleting() && (!self.is_kept() || self.asks_to_be_recreated() == Some(false))
    }

    pub fn is_kept(&self) -> bool {
        self.status.conditions.iter().any(|condition| condition.type_ == KEPT)
    }

    /// Its owner's answer to the deletion of its CRD, if there is one.
    pub fn asks_to_be_recreated(&self) -> Option<bool> {
        own::RECREATE.peek(&self.meta.annotations).ok()
    }

    /// Whether the controller may have to create it again once it is gone.
    pub fn may_come_back(&self) -> bool {
        self.looks_generated() || self.asks_to_be_recreated() == Some(true)
    }

    /// The stack that generated the binding, unless a user wrote it.
    pub fn stack(&self) -> Option<StackId> {
        self.meta.labelled_stack()
    }

    /// The objects that people look at when a generated binding is in trouble.
    pub fn owners(&self, cluster: &Cluster) -> Vec<ObjectRef> {
        let Some(stack) = self.stack() else { return Vec::new() };
        let backend = (self.meta.namespace.as_str(), self.spec.service_ref.name.as_str());
        let find = |kind, (namespace, name)| Some(cluster.meta(kind, namespace, name)?.object_ref(kind));
        let owners: Vec<_> = match (stack.kind, stack.owner()) {
            (StackKind::Ingress, Some(owner)) => find(Kind::Ingress, owner).into_iter().collect(),
            (StackKind::Service, Some(owner)) => find(Kind::Service, owner).into_iter().collect(),
            (_, Some(owner)) => find(Kind::Gateway, owner).into_iter().collect(),
            (_, None) => {
                let finalizer = stack.finalizer();
                let members = cluster.ingresses.in_namespace(backend.0).filter(|i| i.meta.has_finalizer(&finalizer));
                members.filter(|ingress| routes_to(ingress, backend.1)).map(|ingress| ingress.object_ref()).collect()
            }
        };
        if owners.is_empty() { find(Kind::Service, backend).into_iter().collect() } else { owners }
    }

    /// The first of its fields that is longer than AWS allows. One that is not in use may hold anything.
    pub fn excess(&self) -> Option<Diagnostic> {
        let spec = &self.spec;
        let has_role = !spec.iam_role_arn_to_assume.is_empty();
        let fields = [
            ("spec.targetGroupName", &spec.target_group_name, limits::NAME, spec.target_group_arn.is_empty()),
            ("spec.iamRoleArnToAssume", &spec.iam_role_arn_to_assume, limits::ROLE_ARN, has_role),
            ("spec.assumeRoleExternalId", &spec.assume_role_external_id, limits::EXTERNAL_ID, has_role),
        ];
        fields.into_iter().find_map(|(path, text, limit, is_used)| {
            let excess = limit.check_length(text).err().filter(|_| is_used)?;
            Some(self.fault(Code::OverLimit, path, excess.message(), excess.fix()))
        })
    }

    /// A diagnostic about the binding. An empty `path` means the whole object.
    pub fn fault(&self, code: Code, path: &str, message: impl Into<String>, fix: impl Into<String>) -> Diagnostic {
        let field = if path.is_empty() { Field::Object } else { Field::Path(path.into()) };
        Diagnostic::new(code, &self.object, field, message, fix)
    }
}

fn routes_to(ingress: &crate::cluster::Ingress, service: &str) -> bool {
    let paths = ingress.spec.rules.iter().filter_map(|rule| rule.http.as_ref()).flat_map(|http| http.paths.iter());
    let mut backends = paths.map(|path| &path.backend).chain(&ingress.spec.default_backend);
    backends.any(|backend| backend.service.as_ref().is_some_and(|named| named.name == service))
}

/// The first few of a list, for a message.
pub fn some_of<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 5;
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}
