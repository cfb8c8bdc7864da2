//! Ingresses that fill the red group's ALB, so that its other members and they themselves have to go on further ones.

use super::*;
use crate::walk::world::Group;

/// The quota in a walk with a crowd. The other members never need it all.
pub const RULES_PER_ALB: usize = 26;
/// Each has two paths on two ports.
const SIZE: usize = 6;

/// They state no shared setting, and are there only while the group has another member.
pub fn manifests(world: &World) -> Vec<Value> {
    let is_there = world.crowded && world.objects.values().any(|object| object.group == Some(Group::Red));
    (0..SIZE).filter(|_| is_there).map(member).collect()
}

fn member(number: usize) -> Value {
    let name = format!("crowd-{number}");
    let backend = json!({"service": {"name": "answer", "port": {"name": "use-annotation"}}});
    let paths = ["/one", "/two"].map(|path| json!({"path": path, "pathType": "Exact", "backend": backend}));
    let rule = json!({"host": format!("{name}.example.com"), "http": {"paths": paths}});
    let mut ingress =
        manifest("networking.k8s.io/v1", "Ingress", &name, json!({"ingressClassName": "alb", "rules": [rule]}));
    let mut annotations = Annotations::under("alb.ingress.kubernetes.io/");
    annotations.set("group.name", "red");
    annotations.set("group.order", "-1");
    annotations.set("listen-ports", json!([{"HTTP": 80}, {"HTTPS": 443}]));
    annotations.set("certificate-arn", WILDCARD_CERTIFICATE);
    annotations.set("actions.answer", json!({"type": "fixed-response", "fixedResponseConfig": {"statusCode": "200"}}));
    annotations.map.insert("aws-lbc/max-load-balancers".into(), "10".into());
    ingress["metadata"]["annotations"] = annotations.map.into();
    ingress
}
