//! Refuses the few Ingresses that upstream or AWS's limits refuse, and warns of every other fault that is known here.

use lbc_core::annotations::alb;
use lbc_core::cluster::{Cluster, Ingress, IngressClass};
use lbc_core::diagnostic::Kind;
use lbc_core::frontend::ingress;
use lbc_core::settings::Settings;
use lbc_core::text::StringMap;
use serde_json::Value;

use super::limits::refuse_new_excess;
use super::review::{AdmissionResult, AdmissionReview, denial, read, text};
use crate::runtime::Context;

const CLASS_CHECK: &str = "checkIngressClass";

pub async fn check(context: &Context, review: &mut AdmissionReview) -> AdmissionResult {
    let admission = check_with(&context.caches.read(), &context.settings, review);
    if admission.as_ref().is_err_and(|denial| denial.check == CLASS_CHECK) {
        // A class that is applied together with the Ingress may not have reached the cache.
        let name = text(&review.object["spec"]["ingressClassName"]);
        if let Ok(Some(class)) = context.objects.get::<IngressClass>(Kind::IngressClass, "", name).await {
            context.caches.caught_up(Kind::IngressClass, class.meta.resource_version).await;
            return check_with(&context.caches.read(), &context.settings, review);
        }
    }
    admission
}

pub fn check_with(cluster: &Cluster, settings: &Settings, review: &mut AdmissionReview) -> AdmissionResult {
    // The schema is the API server's business.
    let Some(new) = read_in_namespace(&review.object, review) else { return Ok(()) };
    if review.changes_nothing() || new.meta.is_deleting() {
        return Ok(());
    }
    if let Some(fault) = ingress::class_fault(&new, cluster) {
        return Err(denial(CLASS_CHECK, fault.to_string()));
    }
    let found = ingress::check(&new, cluster, settings);
    if ingress::is_ours(&new, cluster, settings) {
        let old = read_in_namespace(&review.old_object, review);
        let before = annotations_in_force(old.as_ref(), &new, cluster, settings);
        check_switched_off(&new.meta.annotations, &before, settings)?;
        if let Some(fault) = ingress::refused_conditions(&new).first() {
            return Err(denial("checkIngressAnnotationConditions", fault.to_string()));
        }
        refuse_new_excess(&found, || old.map(|old| ingress::check(&old, cluster, settings)).unwrap_or_default())?;
    }
    review.warn_of(found);
    Ok(())
}

fn read_in_namespace(object: &Value, review: &AdmissionReview) -> Option<Ingress> {
    let mut ingress = read::<Ingress>(object).ok()?;
    ingress.meta.namespace = review.namespace.as_str().into();
    Some(ingress)
}

/// The annotations that an update may keep. Those that had no effect under the old class are new under another.
fn annotations_in_force(old: Option<&Ingress>, new: &Ingress, cluster: &Cluster, settings: &Settings) -> StringMap {
    let Some(old) = old else { return StringMap::default() };
    let same_class = old.spec.ingress_class_name == new.spec.ingress_class_name
        && old.meta.annotations.get(alb::INGRESS_CLASS.name()) == new.meta.annotations.get(alb::INGRESS_CLASS.name());
    let class_sets_group = |one| ingress::class_params(one, cluster, settings).map(|params| params.group.is_some());
    let in_force = match class_sets_group(old) {
        _ if same_class => true,
        Some(false) => true,
        // The old class overrode the group annotation, which the new one must go on doing.
        Some(true) => class_sets_group(new) == Some(true),
        None => false,
    };
    if in_force { old.meta.annotations.clone() } else { StringMap::default() }
}

/// An Ingress that has such an annotation may keep it, but none may gain or change it.
fn check_switched_off(now: &StringMap, before: &StringMap, settings: &Settings) -> AdmissionResult {
    let refuse_new = |key: &str, check, flag: &str, fix: &str| match now.get(key) {
        Some(value) if before.get(key) != Some(value) => {
            Err(denial(check, format!("annotation {key}: the controller's {flag} forbids new uses. Fix: {fix}")))
        }
        _ => Ok(()),
    };
    if settings.disable_ingress_class_annotation {
        let flag = "--disable-ingress-class-annotation";
        let fix = "set spec.ingressClassName instead";
        refuse_new(alb::INGRESS_CLASS.name(), "checkIngressClassAnnotationUsage", flag, fix)?;
    }
    if settings.disable_ingress_group_name_annotation {
        let flag = "--disable-ingress-group-name-annotation";
        let fix = "name a class whose IngressClassParams set the group";
        refuse_new(alb::GROUP_NAME.name(), "checkGroupNameAnnotationUsage", flag, fix)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn manifest(class: &str, key: &str, value: &str) -> Value {
        let path =
            json!({"path": "/", "pathType": "Prefix", "backend": {"service": {"name": "web", "port": {"number": 80}}}});
        let key = if key.contains('/') { key.to_owned() } else { format!("alb.ingress.kubernetes.io/{key}") };
        json!({
            "metadata": {"name": "web", "annotations": {key: value}},
            "spec": {"ingressClassName": class, "rules": [{"http": {"paths": [path]}}]},
        })
    }

    fn judged(flags: &[&str], new: Value, old: Value) -> Result<Vec<String>, &'static str> {
        let cluster = Cluster::from_yaml(
            "
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: alb}, spec: {controller: ingress.k8s.aws/alb}}
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: nginx}, spec: {controller: k8s.io/ingress-nginx}}
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: other}, spec: {controller: ingress.k8s.aws/alb}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: team}
spec: {controller: ingress.k8s.aws/alb, parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: team}}
---
{apiVersion: elbv2.k8s.aws/v1beta1, kind: IngressClassParams, metadata: {name: team}, spec: {group: {name: team}}}",
        );
        let mut review = AdmissionReview::of(new, old);
        check_with(&cluster, &Settings::for_tests(flags), &mut review)
            .map(|()| review.warnings)
            .map_err(|denial| denial.check)
    }

    #[test]
    fn an_invalid_value_is_admitted_with_a_warning() {
        let warnings = judged(&[], manifest("alb", "scheme", "public"), Value::Null).unwrap();
        assert!(warnings.iter().any(|warning| warning.contains("internet-facing")), "{warnings:?}");
    }

    #[test]
    fn broken_conditions_are_refused_only_on_our_own_ingresses_and_only_when_edited() {
        let broken = |class| manifest(class, "conditions.web", r#"[{"field": "host-header"}]"#);
        assert_eq!(judged(&[], broken("alb"), Value::Null), Err("checkIngressAnnotationConditions"));
        assert!(judged(&[], broken("nginx"), Value::Null).is_ok());
        assert!(judged(&[], broken("alb"), broken("alb")).is_ok());
        assert_eq!(judged(&[], broken("missing"), Value::Null), Err(CLASS_CHECK));
    }

    #[test]
    fn an_excess_is_refused_unless_it_was_there_already() {
        let with_path = |class, length: usize| {
            let mut manifest = manifest(class, "scheme", "internal");
            let path = &mut manifest["spec"]["rules"][0]["http"]["paths"][0];
            path["path"] = "/".repeat(length).into();
            path["pathType"] = "Exact".into();
            manifest
        };
        assert!(judged(&[], with_path("alb", 128), Value::Null).is_ok());
        assert_eq!(judged(&[], with_path("alb", 129), Value::Null), Err("checkLimits"));
        assert_eq!(judged(&[], with_path("alb", 129), with_path("alb", 128)), Err("checkLimits"));
        assert!(judged(&[], with_path("nginx", 129), Value::Null).is_ok());
        let warnings = judged(&[], with_path("other", 129), with_path("alb", 129)).unwrap();
        assert!(warnings.concat().contains("129 characters"), "{warnings:?}");
    }

    #[test]
    fn a_switched_off_annotation_may_stay_but_not_appear_or_change() {
        let flags = ["--disable-ingress-group-name-annotation", "--disable-ingress-class-annotation"];
        let grouped = |class, group| manifest(class, "group.name", group);
        let mut edited = grouped("alb", "a");
        edited["spec"]["rules"][0]["host"] = "example.com".into();
        assert!(judged(&flags, edited, grouped("alb", "a")).is_ok());
        assert_eq!(judged(&flags, grouped("alb", "b"), grouped("alb", "a")), Err("checkGroupNameAnnotationUsage"));
        let classed = |class| manifest("alb", "kubernetes.io/ingress.class", class);
        assert_eq!(judged(&flags, classed("alb"), Value::Null), Err("checkIngressClassAnnotationUsage"));
        assert!(judged(&flags, classed("nginx"), Value::Null).is_ok());
        assert_eq!(judged(&flags, classed("alb"), classed("nginx")), Err("checkIngressClassAnnotationUsage"));
    }

    #[test]
    fn a_change_of_class_brings_no_switched_off_annotation_into_force() {
        let flags = ["--disable-ingress-group-name-annotation"];
        let grouped = |class| manifest(class, "group.name", "prod");
        let annotated = |class: &str| {
            let mut manifest = grouped("alb");
            manifest["metadata"]["annotations"]["kubernetes.io/ingress.class"] = class.into();
            manifest["metadata"]["finalizers"] = json!(["group.ingress.k8s.aws/prod"]);
            manifest
        };
        for old in [grouped("nginx"), grouped("missing"), grouped("team"), annotated("nginx"), annotated("ALB")] {
            assert_eq!(judged(&flags, grouped("alb"), old.clone()), Err("checkGroupNameAnnotationUsage"), "{old}");
        }
        for old in [grouped("other"), annotated("alb")] {
            assert!(judged(&flags, grouped("alb"), old.clone()).is_ok(), "{old}");
        }
    }
}
