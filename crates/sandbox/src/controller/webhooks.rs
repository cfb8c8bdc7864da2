//! Points the API server at a controller's admission webhooks on loopback.

use anyhow::Result;
use serde_json::{Value, json};

use super::Controller;
use crate::Sandbox;
use crate::wait::{PATIENCE, until};

/// A webhook's path, and the `group/version/resource` that it sees.
type Hook = (&'static str, &'static str);

const BINDINGS: &str = "elbv2.k8s.aws/v1beta1/targetgroupbindings";
const MUTATING: &[Hook] = &[
    ("/mutate-v1-pod", "/v1/pods"),
    ("/mutate-v1-service", "/v1/services"),
    ("/mutate-elbv2-k8s-aws-v1beta1-targetgroupbinding", BINDINGS),
];
const VALIDATING: &[Hook] = &[
    ("/validate-aga-k8s-aws-v1beta1-globalaccelerator", "aga.k8s.aws/v1beta1/globalaccelerators"),
    ("/validate-networking-v1-ingress", "networking.k8s.io/v1/ingresses"),
    ("/validate-elbv2-k8s-aws-v1beta1-ingressclassparams", "elbv2.k8s.aws/v1beta1/ingressclassparams"),
    ("/validate-elbv2-k8s-aws-v1beta1-targetgroupbinding", BINDINGS),
];

pub fn register(sandbox: &Sandbox, controller: &Controller) -> Result<()> {
    for (kind, hooks) in [("MutatingWebhookConfiguration", MUTATING), ("ValidatingWebhookConfiguration", VALIDATING)] {
        let webhook = |hook| webhook(sandbox, controller, hook);
        // The API server picks a configuration up a moment later. A hook that always fails shows when.
        let mut canary = webhook(("/canary", "/v1/configmaps"));
        canary["objectSelector"] = json!({"matchLabels": {"canary": kind}});
        let mut webhooks: Vec<Value> = hooks.iter().copied().map(webhook).collect();
        webhooks.push(canary);
        sandbox.kube.apply_object(&json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": kind,
            "metadata": {"name": "sandbox"},
            "webhooks": webhooks,
        }))?;
        let canary = json!({"metadata": {"name": "canary", "labels": {"canary": kind}}});
        let (path, body) = ("/api/v1/namespaces/default/configmaps?dryRun=All", Some(("application/json", &canary)));
        until("the webhooks to take effect", PATIENCE, || sandbox.kube.send("POST", path, body).is_err())?;
    }
    Ok(())
}

fn webhook(sandbox: &Sandbox, controller: &Controller, (path, target): Hook) -> Value {
    let [group, version, resource] = [0, 1, 2].map(|index| target.split('/').nth(index).unwrap_or_default());
    let operations = if group.is_empty() { &["CREATE"][..] } else { &["CREATE", "UPDATE"] };
    let namespaces = match resource {
        "pods" => json!({"matchLabels": {"elbv2.k8s.aws/pod-readiness-gate-inject": "enabled"}}),
        _ => json!({}),
    };
    json!({
        "name": format!("{resource}.elbv2.k8s.aws"),
        "clientConfig": {"url": controller.webhook_url(path), "caBundle": sandbox.control_plane.ca_bundle()},
        "rules": [{"apiGroups": [group], "apiVersions": [version], "resources": [resource], "operations": operations}],
        "namespaceSelector": namespaces,
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": 30,
    })
}
