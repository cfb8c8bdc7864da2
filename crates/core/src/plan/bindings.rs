//! The TargetGroupBindings that keep the stack's target groups filled.

use super::planner::Planner;
use super::readiness::Wait;
use super::step::OnRefusal;
use super::{ObservedBalancer, ObservedBinding, Step, Write};
use crate::api::{NetworkingIngressRule, NetworkingPeer, TargetGroupBindingNetworking};
use crate::model::{Binding, SecurityGroupRef, TargetGroup, Targets};

impl ObservedBinding {
    fn node_rules(&self) -> &[NetworkingIngressRule] {
        self.spec.networking.as_ref().map_or(&[], |networking| &networking.ingress)
    }

    fn peers(&self) -> impl Iterator<Item = &NetworkingPeer> {
        self.node_rules().iter().flat_map(|rule| &rule.from)
    }

    pub(super) fn admits_group(&self, id: &str) -> bool {
        self.peers().flat_map(|peer| &peer.security_group).any(|peer| peer.group_id == id)
    }
}

impl<'a> Planner<'a> {
    pub(super) fn bindings(&mut self) {
        for group in &self.stack.target_groups {
            let (Targets::Binding(binding), Some(live)) =
                (&group.targets, self.pairs.target_groups.get(&*group.resource).copied())
            else {
                continue;
            };
            let Some(mut wanted) = self.binding_for(binding, live) else { continue };
            let found = self.binding_of(&live.arn).filter(|found| found.namespace == wanted.namespace);
            if let Some(found) = found {
                wanted.name.clone_from(&found.name);
            }
            self.memory.set_binding(&live.arn, &wanted.namespace, &wanted.name);
            let service = format!("Service {}", wanted.spec.service_ref.name);
            let (write, cause, on_refusal): (fn(_) -> _, _, _) = match found {
                Some(found) if found.deleting => continue,
                Some(found) => {
                    self.keep_node_rules(found, &mut wanted);
                    if (&found.spec, &found.labels, &found.annotations)
                        == (&wanted.spec, &wanted.labels, &wanted.annotations)
                    {
                        continue;
                    }
                    (Write::UpdateBinding, format!("its settings for {service} changed"), OnRefusal::Report)
                }
                // The binding of a target group that vanished still has the name, and is retired first.
                None if self.has_binding_named(&wanted) => continue,
                None => (Write::CreateBinding, format!("its targets follow {service}"), OnRefusal::Hold),
            };
            let subject = format!("TargetGroupBinding {}/{}", wanted.namespace, wanted.name);
            self.step(Step::new(write(Box::new(wanted)), subject, cause).of([&group.owner]).or(on_refusal));
        }
    }

    /// The nodes go on admitting the load balancer as it is, until it has changed and its connections have drained.
    fn keep_node_rules(&mut self, found: &ObservedBinding, wanted: &mut ObservedBinding) {
        let arn = &found.spec.target_group_arn;
        let mut old: Vec<_> = found.node_rules().iter().filter(|rule| !wanted.node_rules().contains(rule)).collect();
        let redirected = self.plan.redirected_groups.contains(arn);
        // The binding lets a port drain by itself, as long as its source stays.
        old.retain(|rule| redirected || rule.from.iter().any(|peer| !wanted.peers().any(|other| other == peer)));
        if old.is_empty() {
            return;
        }
        let changing = format!("change the source of {arn}");
        let keeps = redirected
            || self.comes_from_elsewhere(arn)
            || (self.progress.since.contains_key(&changing)
                && !self.has_elapsed(format!("drain the old source of {arn}"), self.plan_settings.handover_delay));
        if keeps {
            self.waited(changing);
            let networking = wanted.spec.networking.get_or_insert(TargetGroupBindingNetworking { ingress: Vec::new() });
            networking.ingress.extend(old.into_iter().cloned());
        }
    }

    /// Whether the load balancer of a target group has yet to get the security groups or subnets that the nodes know it by.
    fn comes_from_elsewhere(&self, group_arn: &str) -> bool {
        self.stack.balancers.iter().any(|wanted| {
            let live = self.pairs.balancers.get(&*wanted.resource);
            live.is_some_and(|live| live.uses(group_arn) && self.changes_identity(wanted, live))
        })
    }

    /// Whether the nodes have yet to admit what the manifests ask for this target group. If so, its owner is told.
    pub(super) fn awaits_node_rules(&mut self, group: &TargetGroup, live: &lbc_aws_types::TargetGroup) -> bool {
        let Targets::Binding(binding) = &group.targets else { return false };
        let Some(wanted) = self.binding_for(binding, live) else { return true };
        let is_granted = |found: &ObservedBinding| {
            found.settled && wanted.node_rules().iter().all(|rule| found.node_rules().contains(rule))
        };
        if wanted.node_rules().is_empty() || self.binding_of(&live.arn).is_some_and(is_granted) {
            return false;
        }
        self.waits(Wait {
            key: format!("admit {}", live.arn),
            owner: Some(&group.owner),
            change: format!("the load balancer's new way to target group {}", live.spec.name),
            obstacle: "the targets' security groups do not admit it yet".into(),
            fix: format!("see why with: kubectl describe targetgroupbinding -n {} {}", wanted.namespace, wanted.name),
            is_up_to_aws: false,
        })
    }

    /// The same for all target groups that a load balancer uses.
    pub(super) fn awaits_any_node_rules(&mut self, balancer: &ObservedBalancer) -> bool {
        let mut awaits = false;
        for group in &self.stack.target_groups {
            if let Some(live) =
                self.pairs.target_groups.get(&*group.resource).copied().filter(|live| balancer.uses(&live.arn))
            {
                awaits |= self.awaits_node_rules(group, live);
            }
        }
        awaits
    }

    pub(super) fn binding_of(&self, group_arn: &str) -> Option<&'a ObservedBinding> {
        self.observed.bindings.iter().find(|binding| binding.spec.target_group_arn == group_arn)
    }

    fn has_binding_named(&self, wanted: &ObservedBinding) -> bool {
        self.observed.bindings.iter().any(|live| live.namespace == wanted.namespace && live.name == wanted.name)
    }

    /// `None` until the security groups that it names exist.
    fn binding_for(&self, binding: &Binding, group: &lbc_aws_types::TargetGroup) -> Option<ObservedBinding> {
        let mut spec = binding.spec.clone();
        spec.target_group_arn = group.arn.clone();
        spec.ip_address_type = spec.ip_address_type.and(Some(group.spec.ip_family));
        let peers =
            spec.networking.iter_mut().flat_map(|networking| &mut networking.ingress).flat_map(|rule| &mut rule.from);
        for peer in peers.filter_map(|peer| peer.security_group.as_mut()) {
            match peer.group_id.as_str() {
                Binding::MANAGED_SECURITY_GROUP => {
                    peer.group_id = self.security_group_id(&SecurityGroupRef::Managed)?
                }
                Binding::SHARED_SECURITY_GROUP => peer.group_id = self.security_group_id(&SecurityGroupRef::Shared)?,
                _ => {}
            }
        }
        let mut labels = binding.labels.clone();
        labels.extend(self.stack.id.labels());
        Some(ObservedBinding {
            namespace: binding.namespace.clone(),
            name: group.spec.name.to_lowercase(),
            labels,
            annotations: binding.annotations.clone(),
            spec,
            settled: false,
            deleting: false,
        })
    }
}
