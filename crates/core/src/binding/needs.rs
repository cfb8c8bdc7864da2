//! The inbound rules that one binding needs on its targets' security groups.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use lbc_aws_types::{Permission, Source};
use serde::Deserialize;
use serde_json::Value;

use super::{
    Binding, Endpoints, InterfaceLookup, Interfaces, SecurityGroupPreference, SecurityGroupsById, TargetId, some_of,
};
use crate::api::{NetworkingIngressRule, NetworkingPeer, NetworkingPort, NetworkingProtocol};
use crate::cluster::Pod;
use crate::diagnostic::{Code, Diagnostic};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NeededRule {
    pub group: String,
    pub permission: Permission,
}

#[derive(Clone, Debug, Default)]
pub struct NeededRules {
    pub rules: BTreeSet<NeededRule>,
    /// Targets whose interface was not found, and which therefore have no rule.
    pub unplaced: Vec<TargetId>,
    /// The security groups of interfaces that have none of the cluster's, and therefore no rule.
    pub untagged: BTreeSet<String>,
    /// An error among them means that `rules` is incomplete.
    pub diagnostics: Vec<Diagnostic>,
}

impl Binding {
    fn network_rules(&self) -> &[NetworkingIngressRule] {
        self.spec.networking.as_ref().map_or(&[], |networking| &networking.ingress)
    }

    pub fn wants_rules(&self) -> bool {
        !self.network_rules().is_empty()
    }

    /// Everything that `spec.networking` admits.
    pub fn sources(&self) -> BTreeSet<Source> {
        self.network_rules().iter().flat_map(|rule| &rule.from).filter_map(|peer| source(peer).ok()).collect()
    }

    /// The rules that follow from `spec.networking` whatever the targets are: those for named ports are missing.
    pub fn numbered_permissions(&self) -> BTreeSet<Permission> {
        let mut needs = NeededRules::default();
        needs.add(self, "", &[]);
        needs.rules.into_iter().map(|need| need.permission).collect()
    }
}

/// The most that a binding's manifest may need, read without trusting the rest of it to decode.
pub fn possible_permissions(manifest: &Value) -> Vec<Permission> {
    fn items(list: &Value) -> &[Value] {
        list.as_array().map_or(&[], Vec::as_slice)
    }
    let mut permissions = Vec::new();
    for rule in items(&manifest["spec"]["networking"]["ingress"]) {
        let peers = items(&rule["from"]).iter().filter_map(|peer| NetworkingPeer::deserialize(peer).ok());
        for source in peers.filter_map(|peer| source(&peer).ok()) {
            permissions.extend(items(&rule["ports"]).iter().map(|port| {
                let number = i32::deserialize(&port["port"]).ok();
                Permission {
                    protocol: port["protocol"].as_str().unwrap_or("tcp").to_lowercase(),
                    from_port: number.unwrap_or(0),
                    to_port: number.unwrap_or(65535),
                    source: source.clone(),
                }
            }));
        }
    }
    permissions
}

impl NeededRules {
    pub fn of(
        binding: &Binding,
        endpoints: &Endpoints,
        interfaces: &Interfaces,
        groups: &SecurityGroupsById,
        preference: &SecurityGroupPreference,
    ) -> Self {
        let mut needs = Self::default();
        let mut pods_by_group = BTreeMap::<String, Vec<&Pod>>::new();
        let mut ambiguous = BTreeMap::<_, BTreeSet<String>>::new();
        for (target, endpoint) in endpoints.admitted().filter(|_| binding.wants_rules()) {
            let Some(host) = endpoint.host(target) else { continue };
            let InterfaceLookup::Found(interface) = interfaces.locate(&host) else {
                needs.unplaced.push(target.clone());
                continue;
            };
            let choice = preference.choose(&interface.security_groups, groups);
            match &choice.group {
                Some(group) => pods_by_group.entry(group.clone()).or_default().extend(endpoint.pod()),
                None => needs.untagged.extend(choice.rivals.iter().cloned()),
            }
            if !choice.rivals.is_empty() {
                ambiguous.entry(choice).or_default().insert(interface.id.clone());
            }
        }
        for (group, pods) in &pods_by_group {
            needs.add(binding, group, pods);
        }
        for (choice, interfaces) in ambiguous {
            let (message, fix) = preference.explain(&choice, &some_of(interfaces));
            needs.diagnostics.push(binding.fault(Code::AmbiguousSecurityGroup, "", message, fix));
        }
        if !needs.unplaced.is_empty() {
            let message = format!(
                "no network interface was found for {}, so no rule admits traffic there",
                some_of(&needs.unplaced)
            );
            let fix = "check that the instances are running, and that the pods have addresses of the VPC";
            needs.diagnostics.push(binding.fault(Code::InterfaceNotFound, "", message, fix));
        }
        needs.diagnostics.sort();
        needs.diagnostics.dedup();
        needs
    }

    fn add(&mut self, binding: &Binding, group: &str, pods: &[&Pod]) {
        for (index, rule) in binding.network_rules().iter().enumerate() {
            let mut refuse = |part: String, (message, fix): CauseAndFix| {
                let path = format!("spec.networking.ingress[{index}].{part}");
                self.diagnostics.push(binding.fault(Code::RulesFailed, &path, message, fix));
            };
            let sources = rule.from.iter().enumerate();
            let sources: Vec<_> = sources
                .filter_map(|(i, peer)| source(peer).map_err(|f| refuse(format!("from[{i}]"), f)).ok())
                .collect();
            for (i, port) in rule.ports.iter().enumerate() {
                let protocol = if port.protocol == Some(NetworkingProtocol::Udp) { "udp" } else { "tcp" };
                let ranges = ranges(port, pods).map_err(|fault| refuse(format!("ports[{i}].port"), fault));
                for (from_port, to_port) in ranges.unwrap_or_default() {
                    self.rules.extend(sources.iter().map(|source| NeededRule {
                        group: group.into(),
                        permission: Permission {
                            protocol: protocol.into(),
                            from_port,
                            to_port,
                            source: source.clone(),
                        },
                    }));
                }
            }
        }
    }

    pub fn is_complete(&self) -> bool {
        !self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// A cause and its fix.
type CauseAndFix = (String, &'static str);

fn source(peer: &NetworkingPeer) -> Result<Source, CauseAndFix> {
    match (&peer.security_group, &peer.ip_block) {
        (Some(group), _) => Ok(Source::Group(group.group_id.clone())),
        (None, Some(block)) => match block.cidr.parse() {
            Ok(network) => Ok(Source::cidr(network)),
            Err(_) => Err((format!("{:?} is not an address range", block.cidr), "write it like 10.0.0.0/16")),
        },
        (None, None) => Err(("names no source".into(), "give it an ipBlock or a securityGroup")),
    }
}

/// A named port may have another number on each pod.
fn ranges(port: &NetworkingPort, pods: &[&Pod]) -> Result<BTreeSet<(i32, i32)>, CauseAndFix> {
    match &port.port {
        None => Ok([(0, 65535)].into()),
        Some(IntOrString::Int(number @ 0..=65535)) => Ok([(*number, *number)].into()),
        Some(IntOrString::Int(number)) => Err((format!("{number} is not a port"), "use a number up to 65535")),
        Some(IntOrString::String(name)) => {
            let numbers = pods.iter().filter_map(|pod| pod.named_port(name)).map(i32::from);
            let ranges: BTreeSet<_> = numbers.map(|number| (number, number)).collect();
            if ranges.is_empty() {
                return Err((
                    format!("no target has a port named {name:?}"),
                    "use a number, or a name from the pods' containers",
                ));
            }
            Ok(ranges)
        }
    }
}
