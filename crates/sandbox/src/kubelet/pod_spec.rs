//! How a pod would behave, going by its manifest. `sandbox/` annotations say what a manifest cannot.

use std::time::Duration;

use kube::ResourceExt;
use kube::api::DynamicObject;
use serde_json::Value;

use super::{each, nodes, port};
use crate::cloud::{Family, Placement, Workload};

fn annotation<'a>(pod: &'a DynamicObject, key: &str) -> Option<&'a str> {
    pod.annotations().get(&format!("sandbox/{key}")).map(String::as_str)
}

pub fn containers(pod: &DynamicObject) -> impl Iterator<Item = &Value> {
    each(&pod.data["spec"]["containers"])
}

pub fn containers_ready(pod: &DynamicObject) -> bool {
    annotation(pod, "ready") != Some("false")
}

pub fn has_condition(pod: &DynamicObject, kind: &Value, status: &str) -> bool {
    each(&pod.data["status"]["conditions"]).any(|condition| condition["type"] == *kind && condition["status"] == status)
}

pub fn gates_open(pod: &DynamicObject) -> bool {
    each(&pod.data["spec"]["readinessGates"]).all(|gate| has_condition(pod, &gate["conditionType"], "True"))
}

pub fn family(pod: &DynamicObject) -> Family {
    if annotation(pod, "family") == Some("ipv6") { Family::V6 } else { Family::V4 }
}

/// None on a node that is neither an instance nor Fargate.
pub fn placement(pod: &DynamicObject, node: &DynamicObject, cluster: &str) -> Option<Placement> {
    if let Some(zone) = nodes::fargate_zone(node) {
        return Some(Placement::Fargate { cluster: cluster.into(), zone });
    }
    let instance = nodes::instance_id(node)?;
    Some(match annotation(pod, "security-groups") {
        Some(groups) => Placement::Branch { instance, security_groups: groups.split(',').map(String::from).collect() },
        None if annotation(pod, "prefix") == Some("true") => Placement::Prefix { instance },
        None => Placement::Secondary { instance },
    })
}

pub fn workload(pod: &DynamicObject) -> Workload {
    let declared = containers(pod).flat_map(|container| each(&container["ports"]));
    Workload {
        namespace: pod.namespace().unwrap_or_default(),
        pod: pod.name_any(),
        ports: declared.filter_map(|declared| port(&declared["containerPort"])).collect(),
        healthy: annotation(pod, "healthy") != Some("false"),
        check_path: annotation(pod, "check-path").map(String::from),
    }
}

/// How long a deleted pod goes on serving. Its program exits at SIGTERM, which follows the preStop hook.
pub fn time_to_stop(pod: &DynamicObject) -> Duration {
    let longest = containers(pod).filter_map(|container| sleep_seconds(&container["lifecycle"]["preStop"])).max();
    let grace = pod.metadata.deletion_grace_period_seconds.and_then(|seconds| u64::try_from(seconds).ok());
    Duration::from_secs(longest.min(grace).unwrap_or(0))
}

fn sleep_seconds(hook: &Value) -> Option<u64> {
    hook["sleep"]["seconds"].as_u64().or_else(|| {
        let words = each(&hook["exec"]["command"]).filter_map(Value::as_str).flat_map(|part| part.split([' ', ';']));
        words.skip_while(|word| word.rsplit('/').next() != Some("sleep")).nth(1)?.parse().ok()
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_serves_through_its_pre_stop_sleep_up_to_the_grace_period() {
        for (hook, seconds) in [
            (json!(null), 0),
            (json!({"sleep": {"seconds": 5}}), 5),
            (json!({"exec": {"command": ["/bin/sleep", "7"]}}), 7),
            (json!({"exec": {"command": ["sh", "-c", "sleep 9; nginx -s quit"]}}), 9),
            (json!({"exec": {"command": ["nginx", "-s", "quit"]}}), 0),
            (json!({"sleep": {"seconds": 90}}), 30),
        ] {
            let spec = json!({"containers": [{"lifecycle": {"preStop": hook}}]});
            let pod = json!({"metadata": {"deletionGracePeriodSeconds": 30}, "spec": spec});
            assert_eq!(time_to_stop(&serde_json::from_value(pod).unwrap()).as_secs(), seconds, "{hook}");
        }
    }
}
