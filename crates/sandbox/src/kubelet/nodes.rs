//! Node objects, and the choice among them.

use kube::ResourceExt;
use kube::api::DynamicObject;
use serde_json::{Value, json};

use super::{Tables, each};
use crate::cloud::{Instance, REGION, ZONES};

const ZONE: &str = "topology.kubernetes.io/zone";

pub fn node_manifest(name: &str, instance: &Instance) -> Value {
    let labels = json!({
        ZONE: instance.zone,
        "topology.kubernetes.io/region": REGION,
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
    });
    json!({
        "metadata": {"name": name, "labels": labels},
        "spec": {"providerID": instance.provider_id()},
        "status": {
            "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
            "addresses": [{"type": "InternalIP", "address": instance.ip.to_string()}],
        },
    })
}

impl Tables {
    pub(super) fn node(&self, name: &str) -> Option<&DynamicObject> {
        self.nodes.objects.get(&(String::new(), name.to_owned()))
    }
}

pub(super) fn instance_id(node: &DynamicObject) -> Option<String> {
    let id = node.data["spec"]["providerID"].as_str()?.rsplit('/').next()?;
    id.starts_with("i-").then(|| id.to_owned())
}

pub(super) fn fargate_zone(node: &DynamicObject) -> Option<usize> {
    let label = |key| node.labels().get(key).map(String::as_str);
    let zone = ZONES.iter().position(|zone| label(ZONE) == Some(zone));
    (label("eks.amazonaws.com/compute-type") == Some("fargate")).then_some(zone.unwrap_or(0))
}

/// Follows readiness, cordons, `nodeSelector` and taints. Affinities and resources play no part.
pub(super) fn accepts(node: &DynamicObject, pod: &DynamicObject) -> bool {
    let (spec, wanted) = (&node.data["spec"], &pod.data["spec"]);
    let tolerated = |taint: &Value| {
        taint["effect"] == "PreferNoSchedule"
            || each(&wanted["tolerations"]).any(|rule| rule["key"].is_null() || rule["key"] == taint["key"])
    };
    let mut selector = wanted["nodeSelector"].as_object().into_iter().flatten();
    each(&node.data["status"]["conditions"]).any(|c| c["type"] == "Ready" && c["status"] == "True")
        && spec["unschedulable"] != true
        && each(&spec["taints"]).all(tolerated)
        && selector.all(|(key, value)| node.labels().get(key).is_some_and(|label| value == label))
}
