//! The manifests that most scenarios need. A name may be `NAMESPACE/NAME`.

use serde_json::{Map, Value, json};

const ALB: &str = "alb.ingress.kubernetes.io/";
const NLB: &str = "service.beta.kubernetes.io/aws-load-balancer-";

/// The namespace and the name in `NAME` or `NAMESPACE/NAME`.
pub fn qualified(name: &str) -> (&str, &str) {
    name.split_once('/').unwrap_or(("default", name))
}

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    let (namespace, name) = qualified(name);
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name}, "spec": spec})
}

/// Keys without a slash get the prefix. Of two values for a key, the later one counts.
fn annotated(mut object: Value, prefix: &str, annotations: &[(&str, &str)]) -> Value {
    let full = |key: &str| if key.contains('/') { key.to_owned() } else { format!("{prefix}{key}") };
    let annotations: Map<String, Value> = annotations.iter().map(|(key, value)| (full(key), json!(value))).collect();
    object["metadata"]["annotations"] = annotations.into();
    object
}

/// Pods labelled `app=NAME` that listen on 8080.
pub fn deployment(name: &str, replicas: usize) -> Value {
    let labels = json!({"app": qualified(name).1});
    let container = json!({"name": "app", "image": "app", "ports": [{"name": "http", "containerPort": 8080}]});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": labels}, "template": template});
    object("apps/v1", "Deployment", name, spec)
}

/// A Service whose port 80 leads to port 8080 of an app's pods.
pub fn service(name: &str, app: &str, kind: &str) -> Value {
    let ports = json!([{"name": "http", "port": 80, "targetPort": 8080}]);
    object("v1", "Service", name, json!({"type": kind, "selector": {"app": app}, "ports": ports}))
}

/// An NLB with `ip` targets.
pub fn nlb(name: &str, app: &str, annotations: &[(&str, &str)]) -> Value {
    let annotations = [&[("type", "external"), ("nlb-target-type", "ip")], annotations].concat();
    annotated(service(name, app, "LoadBalancer"), NLB, &annotations)
}

/// An Ingress of class `alb` with `ip` targets, and one path prefix that leads to port 80 of a Service.
pub fn ingress(name: &str, path: &str, service: &str, annotations: &[(&str, &str)]) -> Value {
    let backend = json!({"service": {"name": service, "port": {"number": 80}}});
    let rule = json!({"http": {"paths": [{"path": path, "pathType": "Prefix", "backend": backend}]}});
    let ingress = object("networking.k8s.io/v1", "Ingress", name, json!({"ingressClassName": "alb", "rules": [rule]}));
    annotated(ingress, ALB, &[&[("target-type", "ip")], annotations].concat())
}
