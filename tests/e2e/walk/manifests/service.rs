//! A Service with an NLB.

use super::*;
use crate::walk::world::{Backend, PORTS, Path};

pub fn manifest(object: &Object) -> Value {
    let selector = match object.paths[&Path::Top] {
        Backend::Split => json!({"works": "true"}),
        backend => json!({"app": format!("{backend:?}").to_lowercase()}),
    };
    let first_target_port = if object.other_target_port { 5000 } else { 4000 };
    let stated = (0..).zip(PORTS).filter(|(_, port)| object.ports.contains(port));
    // Fixed node ports make two runs comparable.
    let ports = stated.map(|(index, port): (u16, u16)| {
        let target_port = first_target_port + 10 * index + object.name.digit();
        json!({"name": format!("port-{port}"), "port": port, "targetPort": target_port, "nodePort": 30_000 + 10 * object.name.digit() + index})
    });
    let mut spec = json!({"type": "LoadBalancer", "selector": selector, "ports": ports.collect::<Value>()});
    if security_group(object).is_none() {
        spec["loadBalancerSourceRanges"] = json!(object.shared.sources.ranges());
    }
    let mut service = super::manifest("v1", "Service", object.name.word(), spec);
    service["metadata"]["annotations"] = annotations(object).map.into();
    service
}

fn annotations(object: &Object) -> Annotations {
    let mut annotations = Annotations::under("service.beta.kubernetes.io/aws-load-balancer-");
    annotations.set_common(object);
    annotations.set("type", if object.flaw == Some(Flaw::MistypedClass) { "External" } else { "external" });
    let group = object.group.map(|group| format!("{group:?}").to_lowercase());
    annotations.map.extend(group.map(|name| ("aws-lbc/group".into(), name.into())));
    annotations.set("nlb-target-type", target_type(object));
    annotations.set_some("name", balancer_name(object));
    annotations.set_some("disable-nlb-sg", object.without_security_groups.then_some(true));
    annotations.set_some("attributes", object.tuned.then_some("load_balancing.cross_zone.enabled=true"));
    annotations.set_some("healthcheck-interval", (object.flaw == Some(Flaw::InvalidValue)).then_some("often"));
    if object.ends_tls {
        annotations.set("ssl-cert", certificates(object).join(","));
        annotations.set_some("ssl-negotiation-policy", tls_policy(object));
    }
    annotations
}
