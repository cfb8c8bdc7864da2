//! Makes a pod wait for the load balancer at both ends of its life.

use std::collections::HashSet;

use lbc_aws::TargetType;
use lbc_core::binding::{Binding, BindingKey, gates};
use lbc_core::cluster::Cluster;
use serde_json::json;

use super::{drain, metadata};
use crate::runtime::Context;
use crate::webhook::review::{AdmissionResult, AdmissionReview, items, text};

/// The gates of the ALB Ingress Controller, which nothing sets any more.
const LEGACY_GATE: &str = "target-health.alb.ingress.k8s.aws";

pub async fn prepare_for_traffic(context: &Context, review: &mut AdmissionReview) -> AdmissionResult {
    if context.settings.enable_pod_readiness_gate_inject && !review.is_update() {
        let namespace = super::namespace(context, &review.namespace).await;
        add_gates(&context.caches.read(), review);
        drain::add_delay(&namespace.annotations, review);
    }
    Ok(())
}

/// One gate for each binding that will make the pod a target.
pub fn add_gates(cluster: &Cluster, review: &mut AdmissionReview) {
    let labels = metadata(review, "labels");
    let services = cluster.services.in_namespace(&review.namespace);
    let selecting =
        services.filter(|service| !service.spec.selector.is_empty() && labels.includes(&service.spec.selector));
    let mut wanted: Vec<_> = selecting
        .flat_map(|service| BindingKey::of_service(cluster, &review.namespace, &service.meta.name))
        .filter_map(|key| Binding::find(cluster, &key))
        // Nothing would ever open the gate of a binding that is on its way out.
        .filter(|binding| binding.spec.target_type == Some(TargetType::Ip) && !binding.is_leaving())
        .map(|binding| gates::condition_type(&binding.meta.name))
        .collect();
    if wanted.is_empty() {
        return;
    }
    wanted.sort();
    let written = items(&review.object["spec"]["readinessGates"]).iter().map(|gate| text(&gate["conditionType"]));
    let kept = written.filter(|gate| !gate.starts_with(LEGACY_GATE));
    let mut seen = HashSet::new();
    let all = kept.chain(wanted.iter().map(String::as_str)).filter(|gate| seen.insert(*gate));
    let all: Vec<_> = all.map(|gate| json!({"conditionType": gate})).collect();
    review.merge(json!({"spec": {"readinessGates": all}}));
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn a_pod_gets_the_gates_of_the_ip_bindings_that_select_it() {
        let mut cluster = Cluster::from_yaml(
            "
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: web}, spec: {selector: {app: web}}}
---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: db}, spec: {selector: {app: db}}}
---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: manual}}",
        );
        for (name, service, kind) in
            [("a", "web", "ip"), ("b", "web", "instance"), ("c", "db", "ip"), ("d", "manual", "ip")]
        {
            cluster.apply_yaml(&format!(
                "{{apiVersion: elbv2.k8s.aws/v1beta1, kind: TargetGroupBinding, metadata: {{namespace: shop, name: {name}}},
                  spec: {{targetType: {kind}, serviceRef: {{name: {service}, port: 80}}}}}}"
            ));
        }
        let written =
            json!([{"conditionType": "target-health.alb.ingress.k8s.aws/old"}, {"conditionType": "example.com/own"}]);
        let gates_of = |app: &str| {
            let pod = json!({"metadata": {"labels": {"app": app}}, "spec": {"readinessGates": written}});
            let mut review = AdmissionReview::of(pod, Value::Null);
            add_gates(&cluster, &mut review);
            add_gates(&cluster, &mut review);
            review.object["spec"]["readinessGates"].take()
        };
        assert_eq!(
            gates_of("web"),
            json!([{"conditionType": "example.com/own"}, {"conditionType": "target-health.elbv2.k8s.aws/a"}])
        );
        assert_eq!(gates_of("other"), written);
    }
}
