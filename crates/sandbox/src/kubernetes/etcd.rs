//! Rolling a cluster back underneath its API server.
//!
//! The API server follows etcd through watches, so putting the keys back resets the cluster in milliseconds,
//! whatever finalizers and webhooks a test has left. Starting a new control plane takes seconds of CPU.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::web;

/// The API server keeps these fresh by itself.
const HEARTBEATS: [&str; 2] = ["/registry/leases/kube-system/apiserver-", "/registry/masterleases/"];
const DEFINITIONS: &str = "/registry/apiextensions.k8s.io/";

/// Keys and values stay in base64, as etcd's JSON gateway has them.
#[derive(Deserialize)]
struct Entry {
    key: String,
    #[serde(default)]
    value: String,
    mod_revision: String,
}

pub struct Snapshot {
    etcd: SocketAddr,
    entries: BTreeMap<String, Entry>,
}

impl Snapshot {
    pub fn take(etcd: SocketAddr) -> Result<Self> {
        Ok(Self { etcd, entries: read(etcd, false)? })
    }

    /// Undoes every change since the snapshot, and says whether there was any.
    pub fn restore(&mut self) -> Result<bool> {
        let current = read(self.etcd, true)?;
        let definitions = |entries: &BTreeMap<String, Entry>| -> Vec<String> {
            entries.keys().filter(|name| name.starts_with(DEFINITIONS)).cloned().collect()
        };
        // The garbage collector would need up to half a minute to follow.
        ensure!(definitions(&current) == definitions(&self.entries), "CRDs were added or removed");

        let added = current.iter().filter(|(name, _)| !self.entries.contains_key(*name));
        let mut operations: Vec<Value> = added.map(|(_, e)| json!({"request_delete_range": {"key": e.key}})).collect();
        let changed: Vec<&mut Entry> = (self.entries.iter_mut())
            .filter(|(name, entry)| current.get(*name).is_none_or(|now| now.mod_revision != entry.mod_revision))
            .map(|(_, entry)| entry)
            .collect();
        operations.extend(changed.iter().map(|e| json!({"request_put": {"key": e.key, "value": e.value}})));
        if operations.is_empty() {
            return Ok(false);
        }
        let reply = call(self.etcd, "txn", &json!({"success": operations}))?;
        for entry in changed {
            entry.mod_revision = reply["header"]["revision"].as_str().unwrap_or_default().to_owned();
        }
        Ok(true)
    }
}

fn read(etcd: SocketAddr, keys_only: bool) -> Result<BTreeMap<String, Entry>> {
    let [key, range_end] = ["/registry/", "/registry0"].map(|bound| BASE64_STANDARD.encode(bound));
    let mut reply = call(etcd, "range", &json!({"key": key, "range_end": range_end, "keys_only": keys_only}))?;
    let mut entries = BTreeMap::new();
    for entry in Vec::<Entry>::deserialize(reply["kvs"].take())? {
        let name = String::from_utf8(BASE64_STANDARD.decode(&entry.key)?)?;
        if !HEARTBEATS.iter().any(|prefix| name.starts_with(prefix)) {
            entries.insert(name, entry);
        }
    }
    Ok(entries)
}

fn call(etcd: SocketAddr, method: &str, body: &Value) -> Result<Value> {
    let reply = web::post(etcd, &format!("/v3/kv/{method}"), &body.to_string())?;
    Ok(serde_json::from_str(&reply.success()?)?)
}
