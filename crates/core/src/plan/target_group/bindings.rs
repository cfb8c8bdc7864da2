//! The TargetGroupBindings that keep the stack's target groups filled.

use std::collections::BTreeMap;

use super::readiness::WaitingChange;
use super::{Rerouted, readiness};
use crate::api::{NetworkingIngressRule, NetworkingPeer, TargetGroupBindingNetworking};
use crate::binding::BindingKey;
use crate::diagnostic::Kind;
use crate::model::{GeneratedBinding, SecurityGroupRef, TargetGroup, Targets};
use crate::plan::balancer::security_groups;
use crate::plan::draft::Draft;
use crate::plan::round::Round;
use crate::plan::step::OnRefusal;
use crate::plan::{BoundGroup, ObservedBalancer, ObservedBinding, Step, Write, balancer};

impl ObservedBinding {
    fn is_leaving(&self) -> bool {
        self.deleting && !self.kept
    }

    fn node_rules(&self) -> &[NetworkingIngressRule] {
        self.spec.networking.as_ref().map_or(&[], |networking| &networking.ingress)
    }

    fn peers(&self) -> impl Iterator<Item = &NetworkingPeer> {
        self.node_rules().iter().flat_map(|rule| &rule.from)
    }

    pub(crate) fn admits_group(&self, id: &str) -> bool {
        self.peers().flat_map(|peer| &peer.security_group).any(|peer| peer.group_id == id)
    }
}

pub(crate) fn plan(round: &Round<'_>, draft: &mut Draft<'_>, rerouted: &Rerouted) {
    for group in round.stack.target_groups.iter().filter(|group| !round.pairs.is_led(group)) {
        let (Targets::Binding(binding), Some(live)) =
            (&group.targets, round.pairs.target_groups.get(&*group.resource).copied())
        else {
            continue;
        };
        let Some(mut wanted) = binding_for(round, binding, live) else { continue };
        let found = round.binding_of(&live.arn).filter(|found| found.namespace == wanted.namespace);
        if let Some(found) = found {
            wanted.name.clone_from(&found.name);
        }
        draft.memory.set_binding(&live.arn, &wanted.namespace, &wanted.name);
        let service = format!("Service {}", wanted.spec.service_ref.name);
        let (write, cause, on_refusal): (fn(_) -> _, _, _) = match found {
            Some(found) if found.is_leaving() => continue,
            Some(found) => {
                keep_node_rules(round, draft, found, &mut wanted, rerouted.contains(&live.arn));
                if (&found.spec, &found.labels, &found.annotations)
                    == (&wanted.spec, &wanted.labels, &wanted.annotations)
                {
                    continue;
                }
                (Write::UpdateBinding, format!("its settings for {service} changed"), OnRefusal::Report)
            }
            // The binding of a target group that vanished still has the name, and is retired first.
            None if has_binding_named(round, &wanted) => continue,
            None => (Write::CreateBinding, format!("its targets follow {service}"), OnRefusal::Hold),
        };
        let subject = format!("TargetGroupBinding {}/{}", wanted.namespace, wanted.name);
        draft.step(Step::new(write(Box::new(wanted)), subject, cause).of(round.pairs.owners_of(group)).or(on_refusal));
    }
    for live in round.observed.balancers.iter().filter(|live| live.is_borrowed) {
        follow_the_owners_groups(round, draft, live);
    }
}

pub(crate) fn bound_groups(round: &Round<'_>) -> BTreeMap<String, BoundGroup> {
    let bound = |(resource, live): (&&str, &&lbc_aws_types::TargetGroup)| {
        let ObservedBinding { namespace, name, .. } = round.binding_of(&live.arn)?;
        let binding = BindingKey {
            kind: Kind::TargetGroupBinding,
            namespace: namespace.as_str().into(),
            name: name.as_str().into(),
        };
        let health_check = live.spec.health_check.clone();
        Some((resource.to_string(), BoundGroup { arn: live.arn.clone(), binding, health_check }))
    };
    round.pairs.target_groups.iter().filter_map(bound).collect()
}

/// The owner of a borrowed load balancer may replace its security groups while a member is held, whose routes would
/// then stop serving.
fn follow_the_owners_groups(round: &Round<'_>, draft: &mut Draft<'_>, live: &ObservedBalancer) {
    let groups = &live.balancer.security_groups;
    let is_planned = |arn: &String| round.pairs.target_groups.values().any(|group| group.arn == *arn);
    let kept = round.observed.target_groups.iter().filter(|group| live.uses(&group.arn) && !is_planned(&group.arn));
    for found in kept.filter_map(|group| round.binding_of(&group.arn)).filter(|found| !found.is_leaving()) {
        let Some(model) = found.peers().find(|peer| peer.security_group.is_some()) else { continue };
        if groups.iter().all(|id| found.admits_group(id)) {
            continue;
        }
        let peer_for = |id: &String| {
            let mut peer = model.clone();
            peer.security_group.iter_mut().for_each(|group| group.group_id.clone_from(id));
            peer
        };
        let mut wanted = found.clone();
        for rule in wanted.spec.networking.iter_mut().flat_map(|networking| &mut networking.ingress) {
            rule.from = groups.iter().map(peer_for).collect();
        }
        let subject = format!("TargetGroupBinding {}/{}", wanted.namespace, wanted.name);
        let cause = "the load balancer has other security groups";
        draft.step(Step::new(Write::UpdateBinding(Box::new(wanted)), subject, cause));
    }
}

/// The nodes go on admitting the load balancer as it is, until it has changed and its connections have drained.
fn keep_node_rules(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    found: &ObservedBinding,
    wanted: &mut ObservedBinding,
    is_rerouted: bool,
) {
    let arn = &found.spec.target_group_arn;
    let mut old: Vec<_> = found.node_rules().iter().filter(|rule| !wanted.node_rules().contains(rule)).collect();
    // The binding lets a port drain by itself, as long as its source stays.
    old.retain(|rule| is_rerouted || rule.from.iter().any(|peer| !wanted.peers().any(|other| other == peer)));
    if old.is_empty() {
        return;
    }
    let changing = format!("change the source of {arn}");
    let keeps = is_rerouted
        || comes_from_elsewhere(round, arn)
        || (round.progress.since.contains_key(&changing)
            && !draft.has_elapsed(format!("drain the old source of {arn}"), round.plan_settings.handover_delay));
    if keeps {
        draft.waited(changing);
        let networking = wanted.spec.networking.get_or_insert(TargetGroupBindingNetworking { ingress: Vec::new() });
        networking.ingress.extend(old.into_iter().cloned());
    }
}

/// Whether the load balancer of a target group has yet to get the security groups or subnets that the nodes know it by.
fn comes_from_elsewhere(round: &Round<'_>, group_arn: &str) -> bool {
    round.stack.balancers.iter().any(|wanted| {
        let live = round.pairs.balancers.get(&*wanted.resource);
        live.is_some_and(|live| live.uses(group_arn) && balancer::changes_identity(round, wanted, live))
    })
}

/// Whether the nodes have yet to admit what the manifests ask for this target group. If so, its owner is told.
pub(crate) fn awaits_node_rules(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    group: &TargetGroup,
    live: &lbc_aws_types::TargetGroup,
) -> bool {
    let Targets::Binding(binding) = &group.targets else { return false };
    let Some(wanted) = binding_for(round, binding, live) else { return true };
    let is_granted = |found: &ObservedBinding| {
        found.settled && wanted.node_rules().iter().all(|rule| found.node_rules().contains(rule))
    };
    if wanted.node_rules().is_empty() || round.binding_of(&live.arn).is_some_and(is_granted) {
        return false;
    }
    readiness::must_wait(
        round,
        draft,
        WaitingChange {
            key: format!("admit {}", live.arn),
            owner: Some(&group.owner),
            change: format!("the change in how the load balancer reaches target group {}", live.spec.name),
            obstacle: "the targets' security groups do not admit it yet".into(),
            fix: format!(
                "see why with: kubectl describe targetgroupbindings.elbv2.k8s.aws -n {} {}",
                wanted.namespace, wanted.name
            ),
            is_up_to_aws: false,
        },
    )
}

/// The same for all target groups that a load balancer uses.
pub(crate) fn awaits_any_node_rules(round: &Round<'_>, draft: &mut Draft<'_>, balancer: &ObservedBalancer) -> bool {
    let mut awaits = false;
    for group in round.stack.target_groups.iter().filter(|group| !round.pairs.is_led(group)) {
        if let Some(live) =
            round.pairs.target_groups.get(&*group.resource).copied().filter(|live| balancer.uses(&live.arn))
        {
            awaits |= awaits_node_rules(round, draft, group, live);
        }
    }
    awaits
}

fn has_binding_named(round: &Round<'_>, wanted: &ObservedBinding) -> bool {
    round.observed.bindings.iter().any(|live| live.namespace == wanted.namespace && live.name == wanted.name)
}

/// `None` until the security groups that it names exist.
fn binding_for(
    round: &Round<'_>,
    binding: &GeneratedBinding,
    group: &lbc_aws_types::TargetGroup,
) -> Option<ObservedBinding> {
    let mut spec = binding.spec.clone();
    spec.target_group_arn = group.arn.clone();
    spec.ip_address_type = spec.ip_address_type.and(Some(group.spec.ip_family));
    let peers =
        spec.networking.iter_mut().flat_map(|networking| &mut networking.ingress).flat_map(|rule| &mut rule.from);
    for peer in peers.filter_map(|peer| peer.security_group.as_mut()) {
        match peer.group_id.as_str() {
            GeneratedBinding::MANAGED_SECURITY_GROUP => {
                peer.group_id = security_groups::id_of(round, &SecurityGroupRef::Managed)?
            }
            GeneratedBinding::SHARED_SECURITY_GROUP => {
                peer.group_id = security_groups::id_of(round, &SecurityGroupRef::Shared)?
            }
            _ => {}
        }
    }
    let mut labels = binding.labels.clone();
    labels.extend(round.stack.id.labels());
    Some(ObservedBinding {
        namespace: binding.namespace.clone(),
        name: group.spec.name.to_lowercase(),
        labels,
        annotations: binding.annotations.clone(),
        spec,
        settled: false,
        deleting: false,
        kept: false,
    })
}
