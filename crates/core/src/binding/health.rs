//! What a reading of a target group says about a binding's targets, and what is likely wrong if none is healthy.

use lbc_aws_types::{HealthCheck, Matcher, Protocol, TargetHealth, TargetState};

use super::{Binding, Endpoint, Endpoints, Health, some_of};
use crate::api::port_text;
use crate::cluster::{Cluster, HttpProbe, Pod, Probe};
use crate::diagnostic::{Code, Diagnostic};

#[derive(Clone, Debug, PartialEq)]
pub enum HealthVerdict {
    /// At least one target is.
    Healthy,
    /// AWS has yet to judge some.
    Pending,
    /// No load balancer uses the group.
    NotInUse,
    Failing(Diagnostic),
}

impl HealthVerdict {
    /// On the targets that the binding wants. `check` is the target group's, if it is known.
    pub fn of(
        binding: &Binding,
        endpoints: &Endpoints,
        health: &Health,
        check: Option<&HealthCheck>,
        cluster: &Cluster,
    ) -> Self {
        let judged = endpoints.targets.iter().filter_map(|(id, endpoint)| Some((health.targets.get(id)?, endpoint)));
        let judged: Vec<(&TargetHealth, &Endpoint)> = judged.collect();
        let any = |is: fn(&TargetHealth) -> bool| judged.iter().any(|(target, _)| is(target));
        if any(|target| target.state.passes()) {
            return Self::Healthy;
        }
        if judged.is_empty() || any(|target| target.state == TargetState::Initial) {
            return Self::Pending;
        }
        let Some((target, endpoint)) = judged.iter().find(|(target, _)| !target.lacks_only_traffic()) else {
            // A generated group is about to get its listener.
            return if binding.stack().is_some() { Self::Pending } else { Self::NotInUse };
        };
        let reason = target.reason.as_deref().unwrap_or("no reason");
        let description = target.description.as_ref().map(|text| format!(": {}", text.trim_end_matches('.')));
        let message = format!(
            "no target of {} is healthy. AWS reports {reason}{}",
            backend_name(binding),
            description.unwrap_or_default()
        );
        let fix = likely_fix(binding, target, endpoint, check, cluster);
        Self::Failing(binding.fault(Code::NoHealthyTargets, "", message, fix))
    }
}

/// The healthy targets of a binding's group, without those of other clusters.
pub fn count_healthy(binding: &Binding, endpoints: &Endpoints, health: &Health) -> usize {
    let is_own = |id| !binding.spec.multi_cluster_target_group || endpoints.targets.contains_key(id);
    health.targets.iter().filter(|(id, target)| is_own(id) && target.state.passes()).count()
}

/// Whether nothing is behind the binding: it has no targets, or they are nodes with no pod to forward to.
pub fn leads_nowhere(binding: &Binding, endpoints: &Endpoints, cluster: &Cluster) -> bool {
    let mut slices = cluster.endpoint_slices.of_service(&binding.meta.namespace, &binding.spec.service_ref.name);
    endpoints.targets.is_empty()
        || (binding.spec.has_instance_targets() && !slices.any(|slice| slice.has_ready_endpoint()))
}

/// For a binding that leads nowhere.
pub fn no_targets(binding: &Binding) -> Diagnostic {
    let message = format!("{} has no ready pod or node, so nothing can answer its requests", backend_name(binding));
    let fix = "check that the Service's selector matches running pods, and that these pass their readiness probe";
    binding.fault(Code::NoHealthyTargets, "", message, fix)
}

fn backend_name(binding: &Binding) -> String {
    let service = &binding.spec.service_ref;
    format!("Service {} on port {}", service.name, port_text(&service.port))
}

/// What most likely makes this target of a binding healthy.
pub fn likely_fix(
    binding: &Binding,
    target: &TargetHealth,
    endpoint: &Endpoint,
    check: Option<&HealthCheck>,
    cluster: &Cluster,
) -> String {
    if target.state == TargetState::Unused {
        return "give the load balancer a subnet in the targets' zones, and check that they are running".into();
    }
    let backend = match endpoint {
        Endpoint::Pod { pod, .. } => Some((pod.clone(), target.target.port)),
        Endpoint::Node(_) => pod_behind_node_port(binding, cluster),
        Endpoint::External { .. } => None,
    };
    let is_node = matches!(endpoint, Endpoint::Node(_));
    if is_node && backend.is_none() {
        return format!("start the pods of Service {}; it has no ready one", binding.spec.service_ref.name);
    }
    // A check on a node's own port, such as kube-proxy's, does not reach the pod.
    let reaches_pod = !is_node || check.is_none_or(|check| check.port.is_none());
    let of_pod = backend
        .filter(|_| reaches_pod)
        .and_then(|(pod, port)| other_port(binding, &pod, port).or_else(|| other_probe(&pod, port, check, is_node)));
    of_pod.unwrap_or_else(|| by_reason(target, check))
}

/// A ready pod of the binding's Service, with the port that the node port leads to.
fn pod_behind_node_port(binding: &Binding, cluster: &Cluster) -> Option<(std::sync::Arc<Pod>, u16)> {
    let namespace = &binding.meta.namespace;
    let reference = &binding.spec.service_ref;
    let port_name = &cluster.services.get(namespace, &reference.name)?.port(&reference.port)?.name;
    cluster.endpoint_slices.of_service(namespace, &reference.name).find_map(|slice| {
        let port = slice.ports.iter().find(|port| port.name == *port_name)?.port?;
        let ready = slice.endpoints.iter().filter(|endpoint| endpoint.takes_traffic());
        let pod = ready
            .filter_map(|endpoint| endpoint.pod.as_ref())
            .find_map(|pod| cluster.pods.get(namespace, &pod.name))?;
        Some((pod, port))
    })
}

fn other_port(binding: &Binding, pod: &Pod, port: u16) -> Option<String> {
    let declared: Vec<u16> = pod.declared_ports().map(|declared| declared.container_port).collect();
    (!declared.is_empty() && !declared.contains(&port)).then(|| {
        format!(
            "the traffic goes to port {port}, but the pods declare {}, so correct the targetPort of Service {}",
            some_of(declared),
            binding.spec.service_ref.name
        )
    })
}

/// The kubelet has found the pod ready, so its probe is known to work.
fn other_probe(pod: &Pod, port: u16, check: Option<&HealthCheck>, is_node: bool) -> Option<String> {
    let container = pod.container_on(port)?;
    let Some(Probe::Http(HttpProbe { path, port: probed, is_https, .. })) = &container.readiness_probe else {
        return None;
    };
    let check = check?;
    let checked_path = check.path.as_deref().filter(|_| !matches!(check.matcher, Some(Matcher::Grpc(_))))?;
    let probed = container.number_of(probed)?;
    let checked_port = check.port.unwrap_or(port);
    let scheme = if *is_https { Protocol::Https } else { Protocol::Http };
    // Only the Service's own port has a node port.
    if (checked_path, checked_port, check.protocol) == (path, probed, scheme) || (is_node && probed != port) {
        return None;
    }
    Some(format!(
        "the health check asks for {checked_path:?} by {} on port {checked_port}, but the pods' readiness probe for \
         {:?} by {scheme} on port {probed}, so give the health check the probe's values, as the annotation \
         aws-lbc/health-check: probe does",
        check.protocol,
        path.as_str()
    ))
}

fn by_reason(target: &TargetHealth, check: Option<&HealthCheck>) -> String {
    let port = check.and_then(|check| check.port).unwrap_or(target.target.port);
    let path = check.and_then(|check| check.path.as_ref()).map(|path| format!("{path:?}"));
    match (target.reason.as_deref(), path) {
        (Some("Target.Timeout"), _) => {
            format!("check that security groups and network policies admit the load balancer to port {port}")
        }
        (Some("Target.ResponseCodeMismatch"), Some(path)) => {
            format!("give the health check another path than {path}, or add that status to its success codes")
        }
        (_, Some(path)) => format!("check that the targets answer the health check for {path} on port {port}"),
        (_, None) => format!("check that the targets answer the health check on port {port}"),
    }
}
