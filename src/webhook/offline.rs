//! What the webhooks would refuse of an object, as far as can be told without AWS.

use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef};
use lbc_core::settings::Settings;
use serde_json::Value;

use super::review::{AdmissionResult, AdmissionReview};
use super::{binding, class_params, ingress};

/// The path of the webhook that `refusals_of_change` stands for.
pub fn validating_path(kind: Kind) -> Option<&'static str> {
    match kind {
        Kind::Ingress => Some("/validate-networking-v1-ingress"),
        Kind::IngressClassParams => Some("/validate-elbv2-k8s-aws-v1beta1-ingressclassparams"),
        Kind::TargetGroupBinding => Some("/validate-elbv2-k8s-aws-v1beta1-targetgroupbinding"),
        _ => None,
    }
}

/// `cluster` is a whole one, and has the manifest in it already. `live` is null for a new object.
pub fn refusals_of_change(
    object: &ObjectRef,
    manifest: Value,
    live: Value,
    cluster: &Cluster,
    settings: &Settings,
) -> Vec<Diagnostic> {
    let mut review = AdmissionReview::default();
    (review.namespace, review.object, review.old_object) = (object.namespace.clone(), manifest, live);
    let admission = match object.kind {
        Kind::Ingress => ingress::check_with(cluster, settings, &mut review),
        Kind::IngressClassParams => class_params::check(&review),
        Kind::TargetGroupBinding => binding::check_change_offline(cluster, &review),
        _ => Ok(()),
    };
    diagnostics(object, admission)
}

/// Of a new object, which is in `cluster` already. That may lack any other.
pub fn refusals(object: &ObjectRef, manifest: Value, cluster: &Cluster) -> Vec<Diagnostic> {
    let admission = match object.kind {
        Kind::IngressClassParams => {
            let mut review = AdmissionReview::default();
            review.object = manifest;
            class_params::check(&review)
        }
        Kind::TargetGroupBinding => binding::check_offline(cluster, &object.namespace, &object.name),
        _ => Ok(()),
    };
    diagnostics(object, admission)
}

fn diagnostics(object: &ObjectRef, admission: AdmissionResult) -> Vec<Diagnostic> {
    let Err(denial) = admission else { return Vec::new() };
    if object.kind == Kind::Ingress {
        // There is only one, and it may end in a code.
        let sentence = denial.message.rsplit_once(". [").map_or(&*denial.message, |(sentence, _)| sentence);
        let (cause, fix) = sentence.split_once(". Fix: ").unwrap_or((sentence, "correct it"));
        return vec![Diagnostic::new(
            Code::InvalidValue,
            object,
            Field::Object,
            format!("the webhook refuses it: {cause}"),
            fix,
        )];
    }
    // A refusal reads `field: cause: fix` or `field: cause. Fix: fix`, and several are joined by semicolons.
    let diagnostic = |sentence: &str| {
        let (path, rest) = sentence.split_once(": ").unwrap_or(("spec", sentence));
        let (cause, fix) = rest
            .split_once(". Fix: ")
            .or(rest.rsplit_once(": "))
            .unwrap_or(("the webhook refuses this as it is", rest));
        Diagnostic::new(Code::InvalidValue, object, Field::Path(path.into()), cause, fix)
    };
    denial.message.split("; ").map(diagnostic).collect()
}
