//! What AWS should hold for one object. Names and tags are upstream's.

use lbc_aws_types::{AcceleratorListenerSpec, AcceleratorSpec, EndpointGroupSpec, EndpointSettings, Tags, Transport};
use sha2::{Digest, Sha256};

use super::discovery::{discover, endpoint_to_discover};
use super::endpoints::{EndpointResolver, UnavailableEndpoint};
use super::{DesiredAccelerator, DesiredEndpointGroup, DesiredListener, check};
use crate::api::accelerator::{AddressType, ClientAffinity, EndpointGroup, Listener, ListenerProtocol};
use crate::assemble::{Fault, tags};
use crate::cluster::{GlobalAccelerator, Meta, Object};
use crate::diagnostic::{Code, Diagnostic, Field};
use crate::model::CLUSTER_TAG;
use crate::settings::Settings;

const REGION_TAG: &str = "elbv2.k8s.aws/cluster-region";
const DEFAULT_WEIGHT: i32 = 128;

/// No model if one of the diagnostics is an error.
pub fn build(
    object: &GlobalAccelerator,
    endpoints: &EndpointResolver,
    settings: &Settings,
    region: &str,
) -> (Option<DesiredAccelerator>, Vec<Diagnostic>) {
    let mut builder = ListenerBuilder { object, endpoints, region, diagnostics: check::all(object, settings) };
    let listeners = if builder.diagnostics.is_empty() { builder.listeners() } else { Vec::new() };
    let spec = &object.spec;
    let dual_stack = object.spec.ip_address_type == Some(AddressType::DualStack);
    let name = spec.name.clone().unwrap_or_else(|| name(&object.meta, &settings.cluster_name, region, dual_stack));
    let mut tags = tags::with_defaults(spec.tags.clone(), settings);
    tags.extend(tracking_tags(&object.meta, &settings.cluster_name, region));
    let desired = DesiredAccelerator {
        spec: AcceleratorSpec { name, dual_stack, enabled: true },
        addresses: spec.ip_addresses.clone().unwrap_or_default(),
        tags,
        listeners,
    };
    let mut diagnostics = builder.diagnostics;
    diagnostics.sort();
    diagnostics.dedup();
    (Some(desired).filter(|_| !diagnostics.iter().any(Diagnostic::is_error)), diagnostics)
}

pub(super) fn name(meta: &Meta, cluster: &str, region: &str, dual_stack: bool) -> String {
    let families = if dual_stack { "DUAL_STACK" } else { "IPV4" };
    let digest = hex::encode(Sha256::digest([cluster, region, &meta.namespace, &meta.name, families].concat()));
    format!("k8s_{:.16}_{:.16}_{digest:.25}", meta.namespace.replace('.', ""), meta.name.replace('.', ""))
}

fn tracking_tags(meta: &Meta, cluster: &str, region: &str) -> Tags {
    Tags::from([
        (CLUSTER_TAG.into(), cluster.into()),
        (REGION_TAG.into(), region.into()),
        ("aga.k8s.aws/stack".into(), format!("{}/{}", meta.namespace, meta.name)),
        ("aga.k8s.aws/resource".into(), "GlobalAccelerator".into()),
    ])
}

/// Accelerators are global, so a cluster of the same name in another region is told apart by a tag.
/// The one that is `recorded` in the status may have lost any tag but the cluster's.
pub fn is_owned_by(tags: &Tags, recorded: bool, meta: &Meta, cluster: &str, region: &str) -> bool {
    let agrees =
        |(key, value): (&String, &String)| tags.get(key).map_or(recorded && key != CLUSTER_TAG, |found| found == value);
    tracking_tags(meta, cluster, region).iter().all(agrees)
}

struct ListenerBuilder<'a> {
    object: &'a GlobalAccelerator,
    endpoints: &'a EndpointResolver,
    region: &'a str,
    diagnostics: Vec<Diagnostic>,
}

impl ListenerBuilder<'_> {
    fn report(&mut self, path: String, fault: Fault) {
        self.diagnostics.push(fault.on(&self.object.object_ref(), Field::Path(path)));
    }

    fn listeners(&mut self) -> Vec<DesiredListener> {
        let stated = &self.object.spec.listeners;
        let Some((endpoint, template)) = endpoint_to_discover(&self.object.spec).zip(stated.first()) else {
            return stated.iter().enumerate().map(|(index, listener)| self.listener(index, listener)).collect();
        };
        let discovered = match self.endpoints.resolve(endpoint, &self.object.meta) {
            Ok(_) => discover(template, &self.endpoints.listeners),
            Err(UnavailableEndpoint::Waiting(fault) | UnavailableEndpoint::NotGranted(fault)) => {
                let cause = format!("protocol and ports cannot be discovered: {}", fault.message);
                Err(Fault::new(Code::MissingResource, cause, fault.fix))
            }
        };
        match discovered {
            Ok(listeners) => {
                self.diagnostics.extend(check::discovered(self.object, &listeners));
                listeners.iter().map(|listener| self.listener(0, listener)).collect()
            }
            Err(fault) => {
                self.report("spec.listeners[0]".into(), fault);
                Vec::new()
            }
        }
    }

    fn listener(&mut self, index: usize, listener: &Listener) -> DesiredListener {
        let mut ports: Vec<_> = check::ranges(listener).collect();
        ports.sort_unstable();
        let spec = AcceleratorListenerSpec {
            transport: if listener.protocol == Some(ListenerProtocol::Udp) { Transport::Udp } else { Transport::Tcp },
            ports,
            source_ip_affinity: listener.client_affinity == Some(ClientAffinity::SourceIp),
        };
        let mut groups: Vec<DesiredEndpointGroup> = Vec::new();
        for (n, group) in listener.endpoint_groups.iter().enumerate() {
            let path = format!("spec.listeners[{index}].endpointGroups[{n}]");
            let group = self.group(&path, group);
            if group.spec.region == self.region && groups.iter().any(|earlier| earlier.spec.region == self.region) {
                let cause = "the listener has an endpoint group in the cluster's region already";
                self.report(path, Fault::invalid(cause, "merge the two groups"));
            }
            groups.push(group);
        }
        DesiredListener { spec, groups }
    }

    fn group(&mut self, path: &str, group: &EndpointGroup) -> DesiredEndpointGroup {
        let mut spec = EndpointGroupSpec {
            region: group.region.as_deref().filter(|region| !region.is_empty()).unwrap_or(self.region).into(),
            traffic_percentage: group.traffic_dial_percentage.unwrap_or(100),
            port_overrides: group
                .port_overrides
                .iter()
                .map(|entry| (entry.listener_port, entry.endpoint_port))
                .collect(),
            endpoints: Default::default(),
        };
        let mut waiting = false;
        let mut refused = false;
        for (index, endpoint) in group.endpoints.iter().enumerate() {
            let fault = match self.endpoints.resolve(endpoint, &self.object.meta) {
                Ok(arn) => {
                    spec.endpoints.entry(arn).or_insert(EndpointSettings {
                        weight: endpoint.weight.unwrap_or(DEFAULT_WEIGHT),
                        preserve_client_ip: endpoint.client_ip_preservation_enabled.unwrap_or(true),
                    });
                    continue;
                }
                Err(UnavailableEndpoint::Waiting(fault)) => {
                    waiting = true;
                    fault
                }
                Err(UnavailableEndpoint::NotGranted(fault)) => {
                    refused = true;
                    fault
                }
            };
            self.report(format!("{path}.endpoints[{index}]"), fault);
        }
        // Which live endpoint a grant was withdrawn from is unknown, so then none of them may stay.
        DesiredEndpointGroup { spec, incomplete: waiting && !refused }
    }
}
