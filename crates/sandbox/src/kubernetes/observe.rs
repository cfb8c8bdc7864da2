//! What a user would look up with kubectl: addresses, events and pods.

use anyhow::{Context, Result};
use serde_json::Value;

use super::Kube;
use super::client::{items, split};
use crate::manifests::qualified;

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// `Normal` or `Warning`.
    pub kind: String,
    pub reason: String,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pod {
    pub name: String,
    pub ip: String,
    pub node: String,
    pub ready: bool,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

impl Kube {
    /// The DNS name in the status of an Ingress, a Service or a Gateway.
    pub fn address(&self, object: &str) -> Result<String> {
        let found = self.get(object)?;
        let places = ["/status/loadBalancer/ingress/0/hostname", "/status/addresses/0/value"];
        let address = places.iter().find_map(|pointer| found.pointer(pointer));
        address.map(text).with_context(|| format!("{object} has no address"))
    }

    /// An object's events, oldest first.
    pub fn events(&self, object: &str) -> Result<Vec<Event>> {
        let (kind, namespace, name) = split(object)?;
        let selector = format!("involvedObject.kind={},involvedObject.name={name}", self.kind(kind)?);
        let path = format!("/api/v1/namespaces/{namespace}/events?fieldSelector={selector}");
        let mut events = items(self.send("GET", &path, None)?);
        events.sort_by_key(|event| text(&event["metadata"]["resourceVersion"]).parse::<u64>().ok());
        let event =
            |e: &Value| Event { kind: text(&e["type"]), reason: text(&e["reason"]), message: text(&e["message"]) };
        Ok(events.iter().map(event).collect())
    }

    /// The running pods labelled `app=NAME` that are not being deleted. `app` is `NAME` or `NAMESPACE/NAME`.
    pub fn pods(&self, app: &str) -> Result<Vec<Pod>> {
        let (namespace, name) = qualified(app);
        let path = format!("/api/v1/namespaces/{namespace}/pods?labelSelector=app={name}");
        let mut pods = items(self.send("GET", &path, None)?);
        pods.retain(|pod| pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null());
        let describe = |pod: &Value| {
            let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
            Pod {
                name: text(&pod["metadata"]["name"]),
                ip: text(&pod["status"]["podIP"]),
                node: text(&pod["spec"]["nodeName"]),
                ready: conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True"),
            }
        };
        Ok(pods.iter().map(describe).collect())
    }
}
