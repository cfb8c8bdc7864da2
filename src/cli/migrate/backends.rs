//! Backend references, and one TargetGroupConfiguration for each Service.

use std::collections::BTreeMap;

use lbc_aws::{Matcher, Weighted};
use lbc_core::diagnostic::Kind;
use lbc_core::model::{GeneratedBinding, Stack, TargetGroup, TargetGroupRef, Targets};
use serde_json::{Value, json};

use super::migration::{Migration, MigrationSource, Note, key_values};

/// The settings of each route, by the namespace and name of the Service.
#[derive(Default)]
pub struct BackendConfigurations(BTreeMap<(String, String), BTreeMap<String, Value>>);

fn find<'a>(stack: &'a Stack, reference: &TargetGroupRef) -> Option<(&'a TargetGroup, &'a GeneratedBinding)> {
    let TargetGroupRef::Own(resource) = reference else { return None };
    let group = stack.target_groups.iter().find(|group| group.resource == *resource)?;
    let Targets::Binding(binding) = &group.targets else { return None };
    Some((group, binding))
}

pub fn reference(origin: MigrationSource, entry: &Weighted<TargetGroupRef>) -> Value {
    let Some((_, binding)) = find(origin.stack, &entry.group) else {
        let name_or_arn = entry.group.to_string();
        let name = name_or_arn.split('/').nth(1).unwrap_or(&name_or_arn);
        return json!({"kind": "TargetGroupName", "name": name, "weight": entry.weight});
    };
    let wanted = &binding.spec.service_ref;
    let port =
        origin.cluster.services.get(&binding.namespace, &wanted.name).and_then(|service| service.port(&wanted.port));
    json!({"name": wanted.name, "port": port.map(|port| port.port), "weight": entry.weight})
}

impl BackendConfigurations {
    pub fn add(&mut self, stack: &Stack, route: &str, used: &[TargetGroupRef], notes: &mut Vec<Note>) {
        for (group, binding) in used.iter().filter_map(|reference| find(stack, reference)) {
            let service = &binding.spec.service_ref.name;
            let routes = self.0.entry((binding.namespace.clone(), service.clone())).or_default();
            let wanted = properties(group, binding);
            if *routes.entry(route.into()).or_insert_with(|| wanted.clone()) != wanted {
                let text =
                    format!("the ports of Service {service} have different settings, and all get those of the first");
                notes.push(Note::on(&group.owner, text));
            }
        }
    }

    pub fn write(self, migration: &mut Migration) {
        for ((namespace, service), routes) in self.0 {
            let usual = routes.values().next();
            let special =
                routes.iter().filter(|(_, properties)| Some(*properties) != usual).map(|(name, properties)| {
                    let route = json!({"kind": "HTTPRoute", "namespace": namespace, "name": name});
                    json!({"routeIdentifier": route, "targetGroupProps": properties})
                });
            let spec = json!({
                "targetReference": {"name": service},
                "defaultConfiguration": usual,
                "routeConfigurations": special.collect::<Vec<_>>(),
            });
            migration.add(Kind::TargetGroupConfiguration, &namespace, &service, spec);
        }
    }
}

/// The health check is written out in full, since a Gateway's defaults are not an Ingress's.
fn properties(group: &TargetGroup, binding: &GeneratedBinding) -> Value {
    let spec = &group.spec;
    let check = &group.spec.health_check;
    let matcher = check.matcher.as_ref().map(|matcher| match matcher {
        Matcher::Http(codes) => json!({"httpCode": codes}),
        Matcher::Grpc(codes) => json!({"grpcCode": codes}),
    });
    // What comes from the readiness probe is left out, so that it goes on following the probe.
    let stated = group.probed.as_ref().map(|probed| &probed.stated);
    let port = check.port.map(|port| port.to_string());
    let (protocol, port, path, matcher) = match stated {
        None => (Some(check.protocol), port, check.path.as_ref(), matcher),
        Some(stated) => (
            stated.has_protocol.then_some(check.protocol),
            stated.has_port.then(|| port.unwrap_or("traffic-port".into())),
            stated.path.as_ref(),
            stated.success_codes.as_ref().map(|codes| match check.matcher {
                Some(Matcher::Grpc(_)) => json!({"grpcCode": codes}),
                _ => json!({"httpCode": codes}),
            }),
        ),
    };
    json!({
        "targetType": spec.target_type.to_string(),
        "protocol": spec.protocol.to_string(),
        "protocolVersion": spec.protocol_version.map(|version| version.to_string()),
        "targetControlPort": spec.control_port,
        "healthCheckConfig": {
            "healthCheckProtocol": protocol.map(|protocol| protocol.to_string()),
            "healthCheckPort": port,
            "healthCheckPath": path,
            "matcher": matcher,
            "healthCheckInterval": check.interval_seconds,
            "healthCheckTimeout": check.timeout_seconds,
            "healthyThresholdCount": check.healthy_threshold,
            "unhealthyThresholdCount": check.unhealthy_threshold,
        },
        "nodeSelector": binding.spec.node_selector,
        "enableMultiCluster": binding.spec.multi_cluster_target_group.then_some(true),
        "targetGroupAttributes": key_values(&group.attributes),
        "tags": group.tags,
    })
}
