//! The action that Argo Rollouts writes into an Ingress's annotations, which the Ingress's manifest therefore lacks.

use lbc_core::annotations::alb;
use lbc_core::diagnostic::{Kind, ObjectRef};
use serde_json::{Value, json};

use super::connect::{each, text};
use super::manifests::{Input, Manifest};

/// These list the keys of the annotations that each Rollout manages: the first as JSON, and the older one as
/// `rollout:key,rollout:key`.
const MANAGED: [&str; 2] = ["rollouts.argoproj.io/managed-alb-annotations", "rollouts.argoproj.io/managed-alb-actions"];

pub struct Rollouts<'a>(Vec<Rollout<'a>>);

struct Rollout<'a> {
    manifest: &'a Manifest,
    namespace: String,
    /// Its `spec.strategy.canary`.
    canary: Value,
}

impl<'a> Rollouts<'a> {
    /// `namespace` is that of manifests that name none.
    pub fn of(input: &'a Input, namespace: &str) -> Self {
        let rollout = |manifest: &'a Manifest| {
            let canary = manifest.value_if("argoproj.io", "Rollout")?.pointer_mut("/spec/strategy/canary")?.take();
            Some(Rollout { manifest, namespace: manifest.namespace(namespace).into(), canary })
        };
        Self(input.manifests.iter().filter_map(rollout).collect())
    }

    /// Adds the actions that an Ingress refers to and lacks, as they are while no update is under way.
    pub fn add_actions(&self, object: &ObjectRef, source: &Manifest, ingress: &mut Value) {
        if object.kind != Kind::Ingress {
            return;
        }
        let mut rollouts: Vec<_> = self.0.iter().filter(|rollout| rollout.manages(object)).collect();
        // Examples reuse names, so the nearest comes first.
        rollouts.sort_by_key(|rollout| std::cmp::Reverse(rollout.manifest.file.closeness(&source.file)));
        for rollout in rollouts {
            if refers_to(ingress, rollout.action_name()) {
                annotate(ingress, &format!("{}{}", alb::ACTIONS.name(), rollout.action_name()), rollout.action());
            }
        }
    }
}

impl Rollout<'_> {
    fn routing(&self) -> &Value {
        &self.canary["trafficRouting"]["alb"]
    }

    fn manages(&self, ingress: &ObjectRef) -> bool {
        let mut names = each(&self.routing()["ingresses"]).chain([&self.routing()["ingress"]]);
        self.namespace == ingress.namespace && names.any(|name| *name == ingress.name)
    }

    fn action_name(&self) -> &str {
        self.routing()["rootService"].as_str().unwrap_or(text(&self.canary["stableService"]))
    }

    fn action(&self) -> String {
        let (canary, pair) = (&self.canary, &self.canary["pingPong"]);
        let services = match pair.is_object() {
            true => [(&pair["pingService"], 100), (&pair["pongService"], 0)],
            false => [(&canary["stableService"], 100), (&canary["canaryService"], 0)],
        };
        let port = &self.routing()["servicePort"];
        let named = services.into_iter().filter(|(name, _)| name.is_string());
        let groups = named.map(|(name, weight)| json!({"serviceName": name, "servicePort": port, "weight": weight}));
        let mut forward = json!({"targetGroups": Value::from_iter(groups)});
        if self.routing()["stickinessConfig"]["enabled"] == true {
            forward["targetGroupStickinessConfig"] = self.routing()["stickinessConfig"].clone();
        }
        json!({"type": "forward", "forwardConfig": forward}).to_string()
    }
}

/// Keeps what Argo Rollouts has written into the live Ingress, which no way of applying a manifest removes.
pub fn keep_live_actions(ingress: &mut Value, live: &Value) {
    let annotations = &live["metadata"]["annotations"];
    for key in MANAGED.into_iter().flat_map(|list| text(&annotations[list]).split(['"', ':', ','])) {
        if let Some(action) = annotations[key].as_str() {
            annotate(ingress, key, action.into());
        }
    }
}

fn refers_to(ingress: &Value, action: &str) -> bool {
    let paths = each(&ingress["spec"]["rules"]).flat_map(|rule| each(&rule["http"]["paths"]));
    let mut services =
        paths.map(|path| &path["backend"]["service"]).chain([&ingress["spec"]["defaultBackend"]["service"]]);
    services.any(|service| service["name"] == action && service["port"]["name"] == "use-annotation")
}

/// What the manifest states itself stays.
fn annotate(ingress: &mut Value, key: &str, value: String) {
    let annotations = &mut ingress["metadata"]["annotations"];
    if (annotations.is_null() || annotations.is_object()) && annotations.get(key).is_none() {
        annotations[key] = value.into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_annotations_that_a_rollout_manages_are_kept() {
        let key = "alb.ingress.kubernetes.io/actions.root";
        for (list, listed) in MANAGED.into_iter().zip([json!({"web": [key]}).to_string(), format!("web:{key}")]) {
            let live = json!({"metadata": {"annotations": {list: listed, key: "action", "other": "gone"}}});
            let mut manifest = json!({"metadata": {}});
            keep_live_actions(&mut manifest, &live);
            assert_eq!(manifest["metadata"]["annotations"], json!({key: "action"}));
        }
    }
}
