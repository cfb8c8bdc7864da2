//! A pod's life: bound to a node, started, ready, stopped, removed.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use kube::ResourceExt;
use kube::api::DynamicObject;
use serde_json::{Value, json};

use super::{Key, Tables, nodes, pod_spec};
use crate::cloud::Cloud;
use crate::kubernetes::Kube;

const RETRY: Duration = Duration::from_millis(500);

struct Running {
    uid: Option<String>,
    ip: IpAddr,
    started: String,
    stops: Option<Instant>,
}

pub struct Pods<'a> {
    kube: &'a Kube,
    cloud: &'a Cloud,
    cluster: &'a str,
    running: HashMap<Key, Running>,
    /// The pods that this scheduler has placed. Their node may go before they have started.
    bound: BTreeSet<Key>,
    alarms: HashMap<Key, Instant>,
    scheduled: usize,
}

impl<'a> Pods<'a> {
    pub fn new(kube: &'a Kube, cloud: &'a Cloud, cluster: &'a str) -> Self {
        Self {
            kube,
            cloud,
            cluster,
            running: HashMap::new(),
            bound: BTreeSet::new(),
            alarms: HashMap::new(),
            scheduled: 0,
        }
    }

    pub fn next_alarm(&self) -> Duration {
        self.alarms.values().min().map_or(Duration::from_secs(3600), |at| at.saturating_duration_since(Instant::now()))
    }

    pub fn sync(&mut self, mut keys: BTreeSet<Key>, tables: &Tables) {
        keys.extend(self.alarms.extract_if(|_, at| *at <= Instant::now()).map(|(key, _)| key));
        for key in keys {
            if self.advance(&key, tables).is_err() {
                self.alarms.insert(key, Instant::now() + RETRY);
            }
        }
    }

    fn advance(&mut self, key: &Key, tables: &Tables) -> Result<()> {
        let pod = tables.pods.objects.get(key);
        if self.running.get(key).is_some_and(|running| pod.is_none_or(|pod| pod.metadata.uid != running.uid)) {
            self.release(key);
        }
        let Some(pod) = pod else {
            self.bound.remove(key);
            return Ok(());
        };
        let deleted = pod.metadata.deletion_timestamp.is_some();
        let Some(node) = pod.data["spec"]["nodeName"].as_str() else {
            return if deleted { Ok(()) } else { self.schedule(key, pod, tables) };
        };
        let node = tables.node(node);
        let is_ours = self.running.contains_key(key) || self.bound.contains(key);
        if deleted || (node.is_none() && is_ours) {
            return self.stop(key, pod, node.map_or(Duration::ZERO, |_| pod_spec::time_to_stop(pod)));
        }
        // A pod that someone else gave an address is theirs to run.
        if !self.running.contains_key(key)
            && pod.data["status"]["podIP"].is_null()
            && let Some(placement) = node.and_then(|node| pod_spec::placement(pod, node, self.cluster))
        {
            let ip = self.cloud.assign_address(placement, pod_spec::family(pod))?;
            self.running.insert(key.clone(), Running { uid: pod.uid(), ip, started: now(), stops: None });
        }
        self.running.get(key).map_or(Ok(()), |running| self.report(pod, running))
    }

    fn schedule(&mut self, key: &Key, pod: &DynamicObject, tables: &Tables) -> Result<()> {
        let candidates: Vec<_> = tables.nodes.objects.values().filter(|node| nodes::accepts(node, pod)).collect();
        let Some(turn) = self.scheduled.checked_rem(candidates.len()) else { return Ok(()) };
        let target = json!({"kind": "Node", "name": candidates[turn].name_any()});
        let binding = json!({"metadata": {"name": pod.name_any(), "uid": pod.uid()}, "target": target});
        self.kube.send("POST", &path(pod, "/binding"), Some(("application/json", &binding)))?;
        self.scheduled += 1;
        self.bound.insert(key.clone());
        Ok(())
    }

    fn report(&self, pod: &DynamicObject, running: &Running) -> Result<()> {
        self.cloud.set_workload(running.ip, pod_spec::workload(pod));
        let ready = pod_spec::containers_ready(pod);
        let wanted = [("Initialized", true), ("ContainersReady", ready), ("Ready", ready && pod_spec::gates_open(pod))];
        let conditions = changed_conditions(pod, &wanted);
        if conditions.is_empty() && !pod.data["status"]["podIP"].is_null() {
            return Ok(());
        }
        let container_status = |container: &Value| {
            let (name, image, state) =
                (&container["name"], &container["image"], json!({"running": {"startedAt": running.started}}));
            json!({"name": name, "image": image, "imageID": "", "ready": ready, "restartCount": 0, "state": state})
        };
        let status = json!({
            "phase": "Running",
            "podIP": running.ip,
            "podIPs": [{"ip": running.ip}],
            "startTime": running.started,
            "conditions": conditions,
            "containerStatuses": pod_spec::containers(pod).map(container_status).collect::<Vec<_>>(),
        });
        self.patch_status(pod, &status)
    }

    fn stop(&mut self, key: &Key, pod: &DynamicObject, delay: Duration) -> Result<()> {
        if let Some(running) = self.running.get_mut(key) {
            let stops = *running.stops.get_or_insert(Instant::now() + delay);
            if Instant::now() < stops && !delay.is_zero() {
                self.alarms.insert(key.clone(), stops);
                return Ok(());
            }
            self.cloud.remove_workload(running.ip);
            let conditions = changed_conditions(pod, &[("ContainersReady", false), ("Ready", false)]);
            self.patch_status(pod, &json!({"phase": "Succeeded", "conditions": conditions}))?;
        }
        if pod.metadata.deletion_grace_period_seconds != Some(0) {
            let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid()}});
            self.kube.send("DELETE", &path(pod, ""), Some(("application/json", &options)))?;
        }
        self.release(key);
        Ok(())
    }

    fn release(&mut self, key: &Key) {
        if let Some(running) = self.running.remove(key) {
            self.cloud.release_address(running.ip);
        }
    }

    /// A strategic merge leaves the conditions of readiness gates alone.
    fn patch_status(&self, pod: &DynamicObject, status: &Value) -> Result<()> {
        let patch = json!({"metadata": {"uid": pod.uid()}, "status": status});
        self.kube.send("PATCH", &path(pod, "/status"), Some(("application/strategic-merge-patch+json", &patch)))?;
        Ok(())
    }
}

fn changed_conditions(pod: &DynamicObject, wanted: &[(&str, bool)]) -> Vec<Value> {
    let wanted = wanted.iter().map(|(kind, holds)| (json!(kind), if *holds { "True" } else { "False" }));
    let changed = wanted.filter(|(kind, status)| !pod_spec::has_condition(pod, kind, status));
    changed.map(|(kind, status)| json!({"type": kind, "status": status, "lastTransitionTime": now()})).collect()
}

fn path(pod: &DynamicObject, subresource: &str) -> String {
    format!("/api/v1/namespaces/{}/pods/{}{subresource}", pod.namespace().unwrap_or_default(), pod.name_any())
}

fn now() -> String {
    format!("{:.0}", Timestamp::now())
}
