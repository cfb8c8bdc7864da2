//! The target groups that the listeners forward to, and their bindings.

use std::collections::BTreeMap;

use lbc_aws_types::{Attributes, BalancerSpec, HealthCheck, IpAddressType, Scheme, TargetGroupSpec, TargetType};
use sha2::{Digest, Sha256};

use super::{Attempt, Participant};
use crate::api::{ServiceReference, TargetGroupBindingNetworking, TargetGroupBindingSpec};
use crate::assemble::Fault;
use crate::assemble::contribution::{Response, ServiceTargets, TargetGroupRequest, TargetsRequest};
use crate::assemble::networking::{self, OpenBalancer};
use crate::assemble::probed_check::ProbedGroup;
use crate::assemble::security_groups::SecurityGroups;
use crate::cluster::{Meta, PodVariants};
use crate::diagnostic::{Code, Kind};
use crate::facts::Unavailable;
use crate::model::{GeneratedBinding, ProbedService, TargetGroup, TargetGroupRef, Targets};

pub(super) struct TargetGroups<'a, 't> {
    attempt: &'t Attempt<'a>,
    scheme: Scheme,
    ip_address_type: IpAddressType,
    subnet_ids: Vec<String>,
    security_groups: &'t SecurityGroups,
    /// By resource tag, each with its rank.
    built: BTreeMap<String, (usize, TargetGroup)>,
}

impl<'a, 't> TargetGroups<'a, 't> {
    /// Starts with those that exist whether or not a listener forwards to them.
    pub fn new(attempt: &'t Attempt<'a>, balancer: &BalancerSpec, security_groups: &'t SecurityGroups) -> Self {
        let mut groups = Self {
            attempt,
            scheme: balancer.scheme,
            ip_address_type: balancer.ip_address_type,
            subnet_ids: balancer.subnets.iter().map(|mapping| mapping.subnet_id.clone()).collect(),
            security_groups,
            built: BTreeMap::new(),
        };
        for member in attempt.members.iter().filter(|member| member.is_active()) {
            for (resource, request) in member.target_groups.iter().filter(|(_, request)| request.is_unconditional) {
                groups.add(member, resource, request);
            }
        }
        groups
    }

    /// Adds the member's own target groups that a response forwards to. `None` if one cannot be built.
    pub fn add_those_of(&mut self, member: &Participant, response: &Response) -> Option<()> {
        for reference in response.actions.target_groups() {
            if let TargetGroupRef::Own(resource) = reference {
                self.add(member, resource, member.target_groups.get(resource)?)?;
            }
        }
        Some(())
    }

    /// `None` if it cannot be built; the member has been told.
    pub fn add(&mut self, member: &Participant, resource: &str, request: &TargetGroupRequest) -> Option<()> {
        let built = match self.built.get(resource) {
            Some((_, known)) if known.owner == member.object => return Some(()),
            Some((_, known)) => {
                let kind = member.object.kind;
                let message = format!(
                    "the names of this {kind} and Service join to {resource:?}, which also identifies a target group of {}",
                    known.owner
                );
                let fix = format!("rename the {kind}, or refer to the port the other way, by name or by number");
                Err(Fault::new(Code::Conflict, message, fix))
            }
            None => self.build(member, resource, request),
        };
        let group = built.map_err(|fault| member.blame(&request.field, fault)).ok()?;
        self.built.insert(resource.into(), (request.rank, group));
        Some(())
    }

    pub fn finish(self) -> Vec<TargetGroup> {
        let mut ranked = Vec::from_iter(self.built.into_values());
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().map(|(_, group)| group).collect()
    }

    fn build(&self, member: &Participant, resource: &str, request: &TargetGroupRequest) -> Result<TargetGroup, Fault> {
        let mut spec = request.spec.clone();
        let (mut key, mut probed) = (None, None);
        let targets = match &request.targets {
            TargetsRequest::Fixed(targets) => targets.clone(),
            TargetsRequest::Service(service) => {
                spec.ip_family = service.backend.ip_family(self.ip_address_type)?;
                // Before the probe has its say, so that a rollout does not change which members share a group.
                key = share_key(member, request, &spec);
                if let Some(probe) = &service.probe {
                    let Meta { namespace, name, .. } = &service.backend.service.meta;
                    let pods = PodVariants::behind(namespace, name, self.attempt.cluster);
                    let live = self.live_check(resource, key.as_ref(), &spec);
                    let has_former_targets =
                        self.attempt.facts.live.changing_backends.contains(&(namespace.into(), name.into()));
                    let (backend, attributes) = (service.backend, &request.attributes);
                    let group = ProbedGroup { backend, spec: &spec, attributes, stated: &probe.stated };
                    let (check, faults) = group.check(&pods, live, has_former_targets);
                    faults.into_iter().for_each(|fault| member.blame(&probe.field, fault));
                    spec.health_check = check;
                    probed = Some(ProbedService {
                        namespace: namespace.clone(),
                        name: name.clone(),
                        variants: pods.digest(),
                        stated: probe.stated.clone(),
                    });
                }
                Targets::Binding(Box::new(self.binding(service, &spec, &request.attributes)?))
            }
        };
        Ok(TargetGroup {
            share_key: key,
            probed,
            resource: resource.into(),
            owner: member.object.clone(),
            spec,
            named_by_user: request.named_by_user,
            attributes: request.attributes.clone(),
            tags: request.tags.clone(),
            targets,
        })
    }

    /// The health check of the group in AWS that this one most likely is.
    fn live_check(
        &self,
        resource: &str,
        share_key: Option<&String>,
        spec: &TargetGroupSpec,
    ) -> Option<&'t HealthCheck> {
        let shape = |spec: &TargetGroupSpec| (spec.target_type, spec.protocol, spec.protocol_version);
        let mut alike = self.attempt.facts.live.target_groups.iter().filter(|live| shape(&live.spec) == shape(spec));
        let shared = alike.clone().find(|live| share_key.is_some() && live.share_key.as_ref() == share_key);
        shared.or_else(|| alike.find(|live| live.resource == resource)).map(|live| &live.spec.health_check)
    }

    fn binding(
        &self,
        targets: &ServiceTargets,
        spec: &TargetGroupSpec,
        attributes: &Attributes,
    ) -> Result<GeneratedBinding, Unavailable> {
        let service = &targets.backend.service.meta;
        Ok(GeneratedBinding {
            namespace: service.namespace.to_string(),
            labels: targets.labels.clone(),
            annotations: targets.annotations.clone(),
            spec: TargetGroupBindingSpec {
                multi_cluster_target_group: targets.multi_cluster,
                target_type: Some(spec.target_type),
                target_group_protocol: Some(spec.protocol),
                service_ref: ServiceReference { name: service.name.to_string(), port: targets.port.clone() },
                networking: self.networking(targets, spec, attributes)?,
                node_selector: targets.node_selector.clone().filter(|_| spec.target_type == TargetType::Instance),
                ip_address_type: Some(spec.ip_family),
                vpc_id: self.attempt.facts.vpc_id.clone(),
                ..TargetGroupBindingSpec::default()
            },
        })
    }

    /// What the targets let in; `None` where the user keeps those rules.
    fn networking(
        &self,
        targets: &ServiceTargets,
        spec: &TargetGroupSpec,
        attributes: &Attributes,
    ) -> Result<Option<TargetGroupBindingNetworking>, Unavailable> {
        let layout = self.attempt.conventions.binding_layout;
        if !self.security_groups.attached.is_empty() {
            let sources = &self.security_groups.backend;
            return Ok(networking::from_group(layout, sources, targets.backend, spec, self.attempt.settings));
        }
        let balancer = OpenBalancer { layout, scheme: self.scheme, subnet_ids: &self.subnet_ids };
        let Some(ranges) = &targets.client_ranges else { return Ok(None) };
        balancer.networking(ranges, targets.backend, spec, attributes, self.attempt.facts).map(Some)
    }
}

/// It goes into a tag, so a change of its form costs each shared group a write. What follows from the Service or the
/// load balancer alone is left out, since that is the same for all members.
fn share_key(member: &Participant, request: &TargetGroupRequest, spec: &TargetGroupSpec) -> Option<String> {
    let TargetsRequest::Service(targets) = &request.targets else { return None };
    if member.object.kind != Kind::Ingress {
        return None;
    }
    let service = &targets.backend.service.meta;
    let TargetGroupSpec {
        name: _,
        port: _,
        target_type,
        protocol,
        protocol_version,
        ip_family,
        control_port,
        health_check,
    } = spec;
    let mut text = format!(
        "{:?}",
        (
            (service.namespace.as_str(), service.name.as_str(), targets.backend.port.port),
            (target_type, protocol, protocol_version, ip_family, control_port, health_check),
            (&request.attributes, &request.tags),
            (targets.node_selector.as_ref().map(|selector| &selector.match_labels), targets.multi_cluster),
        )
    );
    text.extend(targets.probe.as_ref().map(|probe| format!("{:?}", probe.stated)));
    Some(hex::encode(&Sha256::digest(text)[..16]))
}
