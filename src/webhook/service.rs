//! Makes this controller the default for Services of type LoadBalancer.

use lbc_core::cluster::{Cluster, Service};
use lbc_core::settings::Settings;
use serde_json::json;

use super::limits::refuse_new_excess;
use super::review::{AdmissionResult, AdmissionReview, read, text};

/// An update only restores a class that it drops: an existing Service without one is somebody else's.
pub fn claim(cluster: &Cluster, settings: &Settings, review: &mut AdmissionReview) -> AdmissionResult {
    if review.object["spec"]["type"] != "LoadBalancer" {
        return Ok(());
    }
    let default = if review.is_update() { class(&review.old_object) } else { &settings.load_balancer_class };
    if class(&review.object).is_empty() && !default.is_empty() {
        review.merge(json!({"spec": {"loadBalancerClass": default}}));
    }
    if review.changes_nothing() {
        return Ok(());
    }
    let faults = |object| {
        let Ok(mut service) = read::<Service>(object) else { return Vec::new() };
        service.meta.namespace = review.namespace.as_str().into();
        lbc_core::frontend::service::check(&service, cluster, settings)
    };
    let found = faults(&review.object);
    refuse_new_excess(&found, || faults(&review.old_object))?;
    review.warn_of(found);
    Ok(())
}

fn class(service: &serde_json::Value) -> &str {
    text(&service["spec"]["loadBalancerClass"])
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn service(kind: &str, class: Option<&str>) -> Value {
        json!({"spec": {"type": kind, "loadBalancerClass": class}})
    }

    #[test]
    fn only_a_new_load_balancer_service_is_claimed() {
        let ours = "service.k8s.aws/nlb";
        let theirs = "example.com/lb";
        for (new, old, expected) in [
            (service("LoadBalancer", None), Value::Null, ours),
            (service("LoadBalancer", Some(theirs)), Value::Null, theirs),
            (service("ClusterIP", None), Value::Null, ""),
            (service("LoadBalancer", None), service("LoadBalancer", None), ""),
            (service("LoadBalancer", None), service("LoadBalancer", Some(theirs)), theirs),
            (service("NodePort", None), service("LoadBalancer", Some(ours)), ""),
        ] {
            let mut review = AdmissionReview::of(new, old);
            claim(&Cluster::default(), &Settings::for_tests(&[]), &mut review).unwrap();
            assert_eq!(class(&review.object), expected, "{review:?}");
        }
    }

    #[test]
    fn an_excess_is_refused_unless_it_was_there_already() {
        let named = |length, port| {
            let annotations = json!({"service.beta.kubernetes.io/aws-load-balancer-name": "a".repeat(length)});
            let ports = json!([{"port": port, "nodePort": 30080}]);
            let spec = json!({"type": "LoadBalancer", "loadBalancerClass": "service.k8s.aws/nlb", "ports": ports});
            json!({"metadata": {"name": "web", "annotations": annotations}, "spec": spec})
        };
        let judged = |new, old| {
            claim(&Cluster::default(), &Settings::for_tests(&[]), &mut AdmissionReview::of(new, old))
                .map_err(|denial| denial.check)
        };
        assert_eq!(judged(named(32, 80), Value::Null), Ok(()));
        assert_eq!(judged(named(33, 80), Value::Null), Err("checkLimits"));
        assert_eq!(judged(named(33, 81), named(33, 80)), Ok(()));
        assert_eq!(judged(named(33, 80), named(40, 80)), Ok(()));
    }

    #[test]
    fn a_misspelt_annotation_gets_a_warning() {
        let mut review = AdmissionReview::of(service("LoadBalancer", None), Value::Null);
        review.merge(
            json!({"metadata": {"annotations": {"service.beta.kubernetes.io/aws-load-balancer-schema": "internal"}}}),
        );
        claim(&Cluster::default(), &Settings::for_tests(&[]), &mut review).unwrap();
        assert!(review.warnings.concat().contains("aws-load-balancer-scheme"), "{review:?}");
    }
}
