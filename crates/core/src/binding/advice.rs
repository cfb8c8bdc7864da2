//! Warnings about targets that will not get traffic, or not safely.

use std::collections::BTreeSet;

use lbc_aws_types::TargetType;

use super::{Binding, Endpoint, Endpoints, some_of};
use crate::assemble::{Backend, Fault};
use crate::cluster::{Cluster, QUIC_CONTAINERS};
use crate::diagnostic::{Code, Diagnostic, Field};

/// Why a Service's endpoints do not become ip targets.
pub(super) fn about_slices(
    binding: &Binding,
    backend: Backend,
    found: &Endpoints,
    cluster: &Cluster,
) -> Vec<Diagnostic> {
    let hopeless = found.targets.is_empty().then(|| why_empty(binding, backend, cluster)).flatten();
    let mut warnings = Vec::from_iter(hopeless.map(|fault| on_service_ref(fault, binding)));
    if !found.without_server_id.is_empty() {
        let pods = found.without_server_id.values().filter_map(Endpoint::pod);
        let message = format!("these pods have no QUIC server id: {}", some_of(pods.map(|pod| &pod.meta.name)));
        let fix = format!(
            "label the namespace elbv2.k8s.aws/quic-server-id-inject=enabled, annotate the pods with {QUIC_CONTAINERS}, \
             and restart them"
        );
        warnings.push(binding.fault(Code::TargetSkipped, "", message, fix));
    }
    warnings
}

fn why_empty(binding: &Binding, backend: Backend, cluster: &Cluster) -> Option<Fault> {
    let service = backend.service;
    let name = &service.meta.name;
    if service.asks_for_external_targets() {
        return cluster.endpoint_slices.of_service(&service.meta.namespace, name).next().is_none().then(|| {
            let fix = format!("list the addresses in one with the label kubernetes.io/service-name: {name}");
            Fault::new(Code::NoEndpoints, format!("Service {name} has no EndpointSlice"), fix)
        });
    }
    let families = &service.spec.ip_families;
    let other_family = (!families.is_empty() && !families.contains(&super::endpoints::family(binding))).then(|| {
        let message = format!("Service {name} has no endpoints of the target group's address family");
        Fault::new(Code::NoEndpoints, message, "make the Service's ipFamilies and the binding's ipAddressType agree")
    });
    backend.warning(TargetType::Ip).filter(|fault| fault.code == Code::NoEndpoints).or(other_family)
}

/// What is wrong with the annotation for external targets. The owner of a generated binding says so itself.
pub(super) fn about_annotation(binding: &Binding, backend: Backend, target_type: TargetType) -> Option<Diagnostic> {
    if !backend.service.has_external_targets_annotation() || binding.stack().is_some() {
        return None;
    }
    let fault = Backend::check_external_targets(backend.service).err().or_else(|| backend.warning(target_type))?;
    Some(on_service_ref(fault, binding))
}

fn on_service_ref(fault: Fault, binding: &Binding) -> Diagnostic {
    fault.on(&binding.object, Field::Path("spec.serviceRef".into()))
}

/// Targets in zones where the load balancer has no subnet: AWS accepts them and sends them nothing.
pub fn outside_zones(binding: &Binding, endpoints: &Endpoints, zones: &[String]) -> Option<Diagnostic> {
    let in_vpc = endpoints.targets.iter().filter(|(target, endpoint)| endpoint.host(target).is_some());
    let used = in_vpc.filter_map(|(_, endpoint)| endpoint.zone());
    let lacking: BTreeSet<_> = used.filter(|zone| !zones.iter().any(|known| known == zone)).collect();
    (!zones.is_empty() && !lacking.is_empty()).then(|| {
        let message = format!(
            "the targets of Service {} in {} get no traffic, since the load balancer is only in {}",
            binding.spec.service_ref.name,
            some_of(lacking),
            some_of(zones)
        );
        binding.fault(
            Code::TargetOutsideZones,
            "",
            message,
            "give the load balancer a subnet there, or move the targets",
        )
    })
}
