//! The TargetGroupBindings that keep the stack's target groups filled.

use super::planner::Planner;
use super::step::OnRefusal;
use super::{ObservedBinding, Step, Write};
use crate::model::{Binding, SecurityGroupRef, Targets};

impl<'a> Planner<'a> {
    pub(super) fn bindings(&mut self) {
        for group in &self.stack.target_groups {
            let (Targets::Binding(binding), Some(live)) = (&group.targets, self.pairs.groups.get(&*group.resource))
            else {
                continue;
            };
            let Some(mut wanted) = self.binding_for(binding, live) else { continue };
            let service = format!("Service {}", wanted.spec.service_ref.name);
            let (write, cause, on_refusal): (fn(_) -> _, _, _) = match self.binding_of(&live.arn) {
                Some(found) if found.deleting => continue,
                Some(found) => {
                    (wanted.namespace, wanted.name) = (found.namespace.clone(), found.name.clone());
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

    pub(super) fn binding_of(&self, group_arn: &str) -> Option<&'a ObservedBinding> {
        self.observed.bindings.iter().find(|binding| binding.spec.target_group_arn == group_arn)
    }

    fn has_binding_named(&self, wanted: &ObservedBinding) -> bool {
        self.observed.bindings.iter().any(|live| live.namespace == wanted.namespace && live.name == wanted.name)
    }

    /// `None` until the security groups that it names exist.
    fn binding_for(&self, binding: &Binding, group: &lbc_aws::TargetGroup) -> Option<ObservedBinding> {
        let mut spec = binding.spec.clone();
        spec.target_group_arn = group.arn.clone();
        spec.ip_address_type = spec.ip_address_type.and(Some(group.spec.ip_family));
        let peers =
            spec.networking.iter_mut().flat_map(|networking| &mut networking.ingress).flat_map(|rule| &mut rule.from);
        for peer in peers.filter_map(|peer| peer.security_group.as_mut()) {
            match peer.group_id.as_str() {
                Binding::MANAGED_GROUP => peer.group_id = self.security_group_id(&SecurityGroupRef::Managed)?,
                Binding::SHARED_GROUP => peer.group_id = self.security_group_id(&SecurityGroupRef::Shared)?,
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
