//! Whether the object in the cluster is the one that a file describes. A pipeline may wait before the file is applied.

use lbc_core::status::ManifestVersion;
use lbc_core::text::LAST_APPLIED;
use serde_json::Value;

/// Nothing else writes below these, so what a file lacks there is what it removes.
const WHOLE: [&str; 5] = ["defaultBackend", "tls", "selector", "loadBalancerSourceRanges", "nodeSelector"];

/// The first field in which they differ. The cluster's object may have more, such as defaults and other tools'
/// annotations.
pub fn difference(file: &Value, live: &Value) -> Option<String> {
    let annotations = |object: &Value| object["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
    let (stated, present) = (annotations(file), annotations(live));
    let last_applied = present.get(LAST_APPLIED).and_then(|text| serde_json::from_str(text.as_str()?).ok());
    let stated_before = annotations(&last_applied.unwrap_or_default());
    let mut keys = stated.keys().chain(stated_before.keys()).filter(|key| ManifestVersion::counts(key));
    if let Some(key) = keys.find(|key| stated.get(*key).filter(|value| !value.is_null()) != present.get(*key)) {
        return Some(format!("annotation {key}"));
    }
    let (stated, present) = (&file["spec"], &live["spec"]);
    let removed = WHOLE.into_iter().find(|field| missing_from(&present[field], &stated[field], "").is_some());
    missing_from(stated, present, "spec").or_else(|| removed.map(|field| format!("spec.{field}")))
}

/// The path of the first value of `part` that `whole` lacks. The API server leaves empty values out.
fn missing_from(part: &Value, whole: &Value, path: &str) -> Option<String> {
    match part {
        Value::Object(fields) => {
            fields.iter().find_map(|(key, field)| missing_from(field, &whole[key], &format!("{path}.{key}")))
        }
        Value::Array(items) if items.len() == whole.as_array().map_or(0, Vec::len) => {
            let mut items = items.iter().enumerate();
            items.find_map(|(index, item)| missing_from(item, &whole[index], &format!("{path}[{index}]")))
        }
        Value::Null => None,
        _ if part == whole || part == "" || (whole.is_null() && part == false) => None,
        // A port of 0 asks the API server to choose.
        _ if part == 0 && path.ends_with("Port") => None,
        _ => Some(path.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const SCHEME: &str = "alb.ingress.kubernetes.io/scheme";

    fn object(annotations: Value, spec: Value) -> Value {
        json!({"metadata": {"annotations": annotations}, "spec": spec})
    }

    #[test]
    fn defaults_and_the_annotations_of_others_are_no_difference() {
        let file = object(
            json!({SCHEME: "internal", "example.com/note": "new", "aws-lbc/status": "as exported"}),
            json!({"ports": [{"port": 80}], "tls": []}),
        );
        let live = object(
            json!({SCHEME: "internal", "alb.ingress.kubernetes.io/actions.canary": "{}"}),
            json!({"ports": [{"port": 80, "protocol": "TCP"}], "clusterIP": "10.0.0.1"}),
        );
        assert_eq!(difference(&file, &live), None);
    }

    #[test]
    fn a_change_or_a_removal_that_is_yet_to_be_applied_is_named() {
        let spec = json!({"ports": [{"port": 80}], "selector": {"app": "web"}});
        let before = object(json!({SCHEME: "internal"}), spec.clone());
        let live = object(json!({SCHEME: "internal", LAST_APPLIED: before.to_string()}), spec.clone());
        let differs = |annotations, spec| difference(&object(annotations, spec), &live).unwrap();
        assert_eq!(differs(json!({SCHEME: "internet-facing"}), spec.clone()), format!("annotation {SCHEME}"));
        assert_eq!(differs(json!({}), spec), format!("annotation {SCHEME}"));
        assert_eq!(differs(json!({SCHEME: "internal"}), json!({"ports": [{"port": 81}]})), "spec.ports[0].port");
        assert_eq!(differs(json!({SCHEME: "internal"}), json!({"ports": [{"port": 80}]})), "spec.selector");
    }
}
