//! Whether a target group has the targets that it should, and whether they pass its health check.

use std::collections::BTreeSet;

use lbc_aws::{TargetHealth, TargetState, TargetType};
use lbc_core::binding::health::likely_fix;
use lbc_core::binding::{Endpoint, TargetId, some_of};
use lbc_core::cluster::{Cluster, Service, TrafficPolicy};
use lbc_core::diagnostic::Code;
use lbc_core::text::Text;

use super::Finding;
use super::targets::{BoundGroup, backend, label};
use crate::cli::terminal::Tone;

pub struct TargetLine {
    pub tone: Tone,
    pub target: TargetId,
    /// `None` unless it is registered.
    pub state: Option<TargetState>,
    pub text: String,
}

impl BoundGroup<'_> {
    pub fn list_targets(&self, cluster: &Cluster) -> Vec<TargetLine> {
        let without_pods = self.local_nodes_without_pods(cluster);
        let wanted = self.endpoints.targets.iter().map(|(target, endpoint)| (target, label(target, endpoint)));
        let others = self.health.targets.keys().filter(|target| !self.endpoints.targets.contains_key(target));
        let line = |(target, label): (&TargetId, String)| {
            let found = self.health.targets.get(target);
            let (tone, state) = match found {
                None => (Tone::Bad, "not registered".into()),
                Some(found) if found.state == TargetState::Unhealthy && without_pods.contains(target) => {
                    (Tone::Plain, "has no pod, so externalTrafficPolicy: Local keeps it out of use".into())
                }
                Some(found) => {
                    let tone = match found.state {
                        TargetState::Healthy => Tone::Good,
                        TargetState::Unhealthy => Tone::Bad,
                        _ => Tone::Doubtful,
                    };
                    (tone, reason(found).map_or(found.state.to_string(), |why| format!("{}: {why}", found.state)))
                }
            };
            let text = format!("{label} {state}");
            TargetLine { tone, target: target.clone(), state: found.map(|found| found.state), text }
        };
        wanted.chain(others.map(|target| (target, format!("{target} (not the Service's)")))).map(line).collect()
    }

    /// `is_blocked` says that a security group keeps the health checks out.
    pub fn judge_health(&self, cluster: &Cluster, is_blocked: bool) -> Vec<Finding> {
        let findings =
            [self.emptiness(cluster), self.unregistered(), self.out_of_zone(), self.unhealthy(cluster, is_blocked)];
        findings.into_iter().flatten().collect()
    }

    fn service<'c>(&self, cluster: &'c Cluster) -> Option<&'c Service> {
        cluster.services.get(&self.binding.meta.namespace, &self.binding.spec.service_ref.name).map(|found| &**found)
    }

    fn is_external(&self, cluster: &Cluster) -> bool {
        self.group.spec.target_type == TargetType::Ip
            && self.service(cluster).is_some_and(Service::asks_for_external_targets)
    }

    /// They fail the health check by design, which is how they get no traffic.
    fn local_nodes_without_pods(&self, cluster: &Cluster) -> BTreeSet<&TargetId> {
        let is_local = |service: &&Service| service.spec.external_traffic_policy == TrafficPolicy::Local;
        let Some(Service { meta, .. }) = self.service(cluster).filter(is_local) else { return BTreeSet::new() };
        let listed = cluster.endpoint_slices.of_service(&meta.namespace, &meta.name).flat_map(|one| &one.endpoints);
        let pods = listed.filter(|entry| entry.takes_traffic()).filter_map(|entry| entry.pod.as_ref());
        let pods =
            pods.filter_map(|pod| cluster.pods.get(pod.namespace.as_ref().unwrap_or(&meta.namespace), &pod.name));
        let with_pods: BTreeSet<Text> = pods.map(|pod| pod.node_name.clone()).collect();
        let lacks_pods =
            |endpoint: &Endpoint| matches!(endpoint, Endpoint::Node(node) if !with_pods.contains(&node.meta.name));
        self.endpoints.targets.iter().filter(|(_, endpoint)| lacks_pods(endpoint)).map(|(target, _)| target).collect()
    }

    fn emptiness(&self, cluster: &Cluster) -> Option<Finding> {
        let without_pods = self.local_nodes_without_pods(cluster);
        let could_serve = |target| !without_pods.contains(target);
        if self.endpoints.targets.keys().chain(self.health.targets.keys()).any(could_serve) {
            return None;
        }
        let text = format!("{} has nothing ready, so requests for it fail", backend(self.binding));
        let finding = self.outage(text).code("no-targets").fix(match self.is_external(cluster) {
            true => "check that an EndpointSlice of the Service lists ready addresses, with its port's name",
            false => "check the Service's selector, and that its pods or nodes are ready",
        });
        let Some(Service { meta, .. }) = self.service(cluster) else { return Some(finding) };
        let selector = format!("kubernetes.io/service-name={}", meta.name);
        Some(finding.run(format!("kubectl get endpointslices -n {} -l {selector}", meta.namespace)))
    }

    fn unregistered(&self) -> Option<Finding> {
        let lacking = self.endpoints.targets.iter().filter(|(target, _)| !self.health.targets.contains_key(target));
        let lacking: Vec<_> = lacking.map(|(target, endpoint)| label(target, endpoint)).collect();
        if lacking.is_empty() {
            return None;
        }
        let text = format!("the target group for {} lacks {}", backend(self.binding), some_of(lacking));
        let finding = if self.health.targets.is_empty() { self.outage(text) } else { Finding::doubtful(text) };
        let finding = finding.code("unregistered-targets").fix("if this lasts, check that the controller runs");
        Some(finding.run(super::kubectl("describe", &self.binding.object)))
    }

    /// The binding's pass warns of such pods and nodes, whose zones the cluster knows.
    fn out_of_zone(&self) -> Option<Finding> {
        let is_unused = |found: &TargetHealth| found.state == TargetState::Unused && !found.lacks_only_traffic();
        let external = self.endpoints.targets.iter().filter(|(_, endpoint)| endpoint.is_external());
        let unused: Vec<_> = external
            .map(|(target, _)| target)
            .filter(|one| self.health.targets.get(one).is_some_and(is_unused))
            .collect();
        (!unused.is_empty()).then(|| {
            Finding::doubtful(format!(
                "the load balancer sends nothing to {} of {}",
                some_of(unused),
                backend(self.binding)
            ))
            .code(Code::TargetOutsideZones.name())
            .fix("give the load balancer a subnet in their zones")
        })
    }

    fn unhealthy(&self, cluster: &Cluster, is_blocked: bool) -> Option<Finding> {
        let without_pods = self.local_nodes_without_pods(cluster);
        let judged = self.health.targets.iter().filter(|(target, _)| !without_pods.contains(target));
        let judged: Vec<&TargetHealth> = judged.map(|(_, found)| found).collect();
        let failing: Vec<_> = judged.iter().filter(|found| found.state == TargetState::Unhealthy).collect();
        let why = reason(failing.first()?).unwrap_or("AWS gives no reason");
        let backend = backend(self.binding);
        let may_serve = |found: &&TargetHealth| matches!(found.state, TargetState::Healthy | TargetState::Initial);
        let finding = if judged.iter().any(may_serve) {
            let share = format!("{} of the {}", failing.len(), judged.len());
            Finding::doubtful(format!("the health check fails on {share} targets of {backend}: {why}"))
                .code("unhealthy-targets")
        } else {
            self.outage(format!("no target of {backend} passes the health check: {why}"))
                .code(Code::NoHealthyTargets.name())
        };
        if is_blocked {
            return Some(finding.fix("let the health checks through the security group"));
        }
        let check = Some(&self.group.spec.health_check);
        let of_wanted = |found: &&&TargetHealth| {
            let endpoint = self.endpoints.targets.get(&TargetId::from(&found.target))?;
            Some(likely_fix(self.binding, found, endpoint, check, cluster))
        };
        let fix = match self.is_external(cluster) {
            true => "check that the backends' own security groups and routes admit the load balancer, and compare the \
                     health check's port, path and codes with what they answer"
                .into(),
            false => failing
                .iter()
                .find_map(of_wanted)
                .unwrap_or_else(|| "they are not the Service's; check who registered them".into()),
        };
        Some(finding.fix(fix).run(format!("aws elbv2 describe-target-health --target-group-arn {}", self.group.arn)))
    }
}

fn reason(found: &TargetHealth) -> Option<&str> {
    found.description.as_deref().or(found.reason.as_deref())
}
