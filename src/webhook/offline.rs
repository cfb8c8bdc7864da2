//! What the webhooks would refuse of a new object, as far as can be told without AWS.

use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Code, Diagnostic, Field, Kind, ObjectRef};
use serde_json::Value;

use super::review::AdmissionReview;
use super::{binding, class_params};

/// The object is in `cluster` already.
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
    let Err(denial) = admission else { return Vec::new() };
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
