use jiff::Timestamp;
use serde_json::{Value, json};

use super::*;

const SCHEME: &str = "alb.ingress.kubernetes.io/scheme";

fn ingress(annotations: Value) -> (Cluster, ObjectRef) {
    let mut cluster = Cluster::default();
    let metadata = json!({"name": "web", "uid": "1", "generation": 3, "annotations": annotations});
    let manifest = json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata});
    let object = cluster.insert(manifest).unwrap().unwrap();
    (cluster, object)
}

fn patch_for(annotations: &Value, state: &Readiness) -> Option<Value> {
    let (cluster, object) = ingress(annotations.clone());
    let version = ManifestVersion::of(&object, &cluster).unwrap();
    match patch(&object, state, &version, &cluster, Timestamp::UNIX_EPOCH)? {
        ReadinessPatch::Annotations(mut patch) => Some(patch["metadata"]["annotations"].take()),
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_stored_form_stays_the_same() {
    let written = patch_for(&json!({SCHEME: "internal"}), &Readiness::new(ReadyReason::Serving, "It works")).unwrap();
    let expected = json!({
        "aws-lbc/status": concat!(
            r#"{"type":"Ready","status":"True","reason":"Serving","observedGeneration":3,"version":"16eb9faf22b8df4b","#,
            r#""lastTransitionTime":"1970-01-01T00:00:00Z","message":"It works"}"#
        ),
        "aws-lbc/observed": "version 16eb9faf22b8df4b, fields: 2 | uid=1 | alb.ingress.kubernetes.io/scheme=internal |",
    });
    assert_eq!(written, expected);
}

#[test]
fn a_condition_is_written_once_and_an_edit_of_an_annotation_outdates_it() {
    let state = Readiness::new(ReadyReason::Serving, "It works");
    let mut annotations = patch_for(&json!({SCHEME: "internal"}), &state).unwrap();
    annotations[SCHEME] = json!("internal");
    annotations["example.com/note"] = json!("of another tool");
    assert_eq!(patch_for(&annotations, &state), None);
    let (cluster, object) = ingress(annotations.clone());
    assert_eq!(current(&object, &cluster), Some(state));

    annotations[SCHEME] = json!("internet-facing");
    let (cluster, object) = ingress(annotations);
    assert!(stored(&object, &cluster).is_some() && current(&object, &cluster).is_none());
}

#[test]
fn a_damaged_condition_counts_as_none_and_as_no_part_of_the_manifest() {
    for text in ["", "{", r#"{"reason":"FromALaterRelease"}"#] {
        let (cluster, object) = ingress(json!({"aws-lbc/status": text, "aws-lbc/observed": "version 1, fields: 0"}));
        assert_eq!(stored(&object, &cluster), None);
        assert!(cluster.meta(object.kind, "default", "web").unwrap().annotations.is_empty());
    }
}

#[test]
fn every_annotation_that_is_read_is_a_part_of_the_version() {
    use crate::annotations::{self, alb};

    let read = annotations::table().map(|entry| entry.stem()).filter(|key| *key != alb::DRY_RUN_PLAN.name());
    let missed: Vec<&str> = read.filter(|key| !ManifestVersion::counts(key)).collect();
    assert_eq!(missed, [""; 0]);
}
