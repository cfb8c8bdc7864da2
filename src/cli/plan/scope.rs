//! The part of the cluster that a plan is about.

use std::collections::BTreeSet;

use lbc_core::binding::Binding;
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Kind, ObjectRef};
use lbc_core::frontend;
use lbc_core::model::StackId;
use lbc_core::plan::{Observed, RouteOwners, Step, Write};
use lbc_core::settings::Settings;

use super::Overlay;
use crate::reconcile::stack::StackPreview;

pub enum Scope<'a> {
    Cluster,
    Namespace(&'a str),
    /// All that the files may have an effect on.
    Files {
        overlay: &'a Overlay,
        stacks: BTreeSet<StackId>,
        pending: RuleWrites,
    },
}

/// Which rules a plan changes or deletes, and for whom it writes rules.
#[derive(Default)]
pub struct RuleWrites {
    arns: BTreeSet<String>,
    owners: BTreeSet<ObjectRef>,
}

impl RuleWrites {
    pub fn add(&mut self, step: &Step) {
        if let Some(arn) = written_rule(step) {
            self.arns.extend(arn.cloned());
            self.owners.extend(step.owners.iter().cloned());
        }
    }

    /// A neighbour's pending edit is still its own if the files have it made in other writes, such as a new rule and a
    /// deletion for an edit in place. `rewritten` has the members for which the plan with the files makes or changes a rule.
    fn account_for(
        &self,
        step: &Step,
        overlay: &Overlay,
        routes: &RouteOwners,
        rewritten: &BTreeSet<ObjectRef>,
    ) -> bool {
        let Some(arn) = written_rule(step) else { return false };
        let is_pending = |owner: &ObjectRef| {
            self.owners.contains(owner)
                && !overlay.secret_namespaces.contains(&owner.namespace)
                && !overlay.objects.iter().any(|object| shapes_rules_of(object, owner))
        };
        // A deletion names no owner.
        if let Write::DeleteRule { arn } = &step.write {
            let still_gets_a_rule = |owner: &ObjectRef| is_pending(owner) && rewritten.contains(owner);
            return self.arns.contains(arn)
                && routes.get(arn).is_some_and(|parts| parts.iter().all(|(owner, _)| still_gets_a_rule(owner)));
        }
        arn.map_or(!step.owners.is_empty(), |arn| self.arns.contains(arn)) && step.owners.iter().all(is_pending)
    }
}

/// The inner `None` is a new rule.
fn written_rule(step: &Step) -> Option<Option<&String>> {
    match &step.write {
        Write::CreateRule { .. } => Some(None),
        Write::ModifyRule { arn, .. } | Write::DeleteRule { arn } => Some(Some(arn)),
        _ => None,
    }
}

/// Whether an object of the files can have a say in what the rules of `member` are.
fn shapes_rules_of(object: &ObjectRef, member: &ObjectRef) -> bool {
    match object.kind {
        Kind::Ingress => object == member,
        Kind::Namespace | Kind::Pod | Kind::Node | Kind::EndpointSlice | Kind::TargetGroupBinding => false,
        // A route may have backends in other namespaces.
        Kind::Service => object.namespace == member.namespace || member.kind.is_route(),
        kind => !kind.is_route() || object == member,
    }
}

impl<'a> Scope<'a> {
    /// The stacks are those that the controller's watches would queue when `before` turns into `after`.
    pub fn of_files(overlay: &'a Overlay, before: &Cluster, after: &Cluster, settings: &Settings) -> Self {
        let mut stacks = BTreeSet::new();
        for cluster in [before, after] {
            stacks.extend(overlay.changes.iter().flat_map(|change| frontend::affected(change, cluster, settings)));
            stacks.extend(overlay.objects.iter().flat_map(|object| frontend::stacks_of(object, cluster, settings)));
            stacks.extend(
                overlay.secret_namespaces.iter().flat_map(|namespace| may_use_secrets_of(namespace, cluster, settings)),
            );
        }
        Self::Files { overlay, stacks: frontend::with_other_shards(stacks, after), pending: RuleWrites::default() }
    }

    pub fn stacks(&self, cluster: &Cluster, settings: &Settings) -> BTreeSet<StackId> {
        let all = frontend::stacks(cluster, settings);
        match self {
            Self::Cluster => all,
            Self::Namespace(namespace) => stacks_in(namespace, cluster, settings),
            Self::Files { stacks, .. } => &all & stacks,
        }
    }

    pub fn has(&self, object: &ObjectRef) -> bool {
        match self {
            Self::Cluster => true,
            Self::Namespace(namespace) => object.namespace == *namespace,
            Self::Files { overlay, .. } => overlay.has(object),
        }
    }

    /// Whether what happens to an object of one of the stacks is shown. Files may have an effect on any.
    pub fn shows(&self, object: &ObjectRef) -> bool {
        matches!(self, Self::Files { .. }) || self.has(object)
    }

    /// Notes the rule writes of the plan without the files.
    pub fn leave_out(&mut self, writes: RuleWrites) {
        if let Self::Files { pending, .. } = self {
            *pending = writes;
        }
    }

    /// Drops the steps that are for others.
    pub fn narrow(&self, StackPreview { steps, route_owners, observed, .. }: &mut StackPreview) {
        let gives_a_rule = |step: &&Step| matches!(step.write, Write::CreateRule { .. } | Write::ModifyRule { .. });
        let rewritten: BTreeSet<_> = steps.iter().filter(gives_a_rule).flat_map(|step| step.owners.clone()).collect();
        steps.retain(|step| match self {
            Self::Cluster => true,
            Self::Namespace(wanted) => {
                let namespaces = namespaces_of(step, route_owners, observed);
                // A write for no member in particular concerns them all.
                namespaces.is_empty() || namespaces.contains(wanted)
            }
            Self::Files { overlay, pending, .. } => !pending.account_for(step, overlay, route_owners, &rewritten),
        });
    }

    /// Whether a binding's targets belong to the plan, even if no stack writes the binding.
    pub fn has_targets_of(&self, binding: &Binding) -> bool {
        let Self::Files { overlay, .. } = self else { return self.has(&binding.object) };
        let concerns_it = |object: &ObjectRef| match object.kind {
            Kind::Node => true,
            Kind::Pod | Kind::EndpointSlice => object.namespace == binding.meta.namespace.as_str(),
            Kind::Service => {
                object.namespace == binding.meta.namespace.as_str() && object.name == binding.spec.service_ref.name
            }
            Kind::ReferenceGrant => binding.stack().is_none(),
            _ => false,
        };
        overlay.has(&binding.object) || overlay.objects.iter().any(concerns_it)
    }
}

/// The stacks of a namespace's objects.
fn stacks_in(namespace: &str, cluster: &Cluster, settings: &Settings) -> BTreeSet<StackId> {
    let kinds = Cluster::KINDS
        .iter()
        .filter(|kind| kind.is_route() || matches!(kind, Kind::Ingress | Kind::Service | Kind::Gateway));
    let objects = kinds.flat_map(|kind| cluster.object_refs(*kind)).filter(|object| object.namespace == namespace);
    objects.flat_map(|object| frontend::stacks_of(&object, cluster, settings)).collect()
}

/// Only a build tells which Secrets a stack uses. A Gateway reaches other namespaces by a grant or a ListenerSet.
fn may_use_secrets_of(namespace: &str, cluster: &Cluster, settings: &Settings) -> BTreeSet<StackId> {
    let is_reached = [Kind::ReferenceGrant, Kind::ListenerSet]
        .into_iter()
        .flat_map(|kind| cluster.object_refs(kind))
        .any(|object| object.namespace == namespace);
    let gateways = cluster.object_refs(Kind::Gateway).filter(|_| is_reached);
    let of_gateways = gateways.flat_map(|gateway| frontend::stacks_of(&gateway, cluster, settings));
    of_gateways.chain(stacks_in(namespace, cluster, settings)).collect()
}

/// Those of the members that a write is for. A deletion names none, so it goes by whose the resource was.
fn namespaces_of<'a>(step: &'a Step, route_owners: &'a RouteOwners, observed: &'a Observed) -> BTreeSet<&'a str> {
    let mut namespaces: BTreeSet<_> = step.owners.iter().map(|owner| owner.namespace.as_str()).collect();
    match &step.write {
        Write::ModifyRule { arn, .. } | Write::DeleteRule { arn } => {
            namespaces.extend(route_owners.get(arn).into_iter().flatten().map(|(owner, _)| owner.namespace.as_str()));
        }
        Write::DeleteBinding { namespace, .. } => namespaces.extend([namespace.as_str()]),
        Write::DeleteTargetGroup { arn } => {
            let bindings = observed.bindings.iter().filter(|binding| binding.spec.target_group_arn == *arn);
            namespaces.extend(bindings.map(|binding| binding.namespace.as_str()));
        }
        _ => {}
    }
    namespaces
}
