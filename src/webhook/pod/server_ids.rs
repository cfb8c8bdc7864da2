//! Gives containers the QUIC server id by which an NLB routes to them.
//!
//! An id is 39 bits of milliseconds since 2020, 17 bits that tell the process, and 7 of sequence. Upstream's pods
//! draw their 17 bits from the same ConfigMap, so ids stay unique while both run.

use std::collections::HashSet;
use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};
use lbc_core::cluster::QUIC_CONTAINERS;
use lbc_core::diagnostic::{Kind, ObjectRef};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{containers, metadata};
use crate::runtime::{ApiError, Context, Objects, lock};
use crate::webhook::review::{AdmissionResult, AdmissionReview, Denial, append, denial, items, text};

const EPOCH_MILLISECONDS: i64 = 1_577_836_800_000;
const WORKER_BITS: u32 = 17;
const SEQUENCE_BITS: u32 = 7;
const WORKERS: u64 = (1 << WORKER_BITS) - 1;
const TRACKER: (&str, &str) = ("kube-system", "quic-server-id-worker-tracker");

#[derive(Default)]
pub struct ServerIds {
    worker: OnceCell<u64>,
    /// Milliseconds and sequence of the last id, as one number. It only grows, whatever the clock does.
    last_tick: Mutex<u64>,
}

impl ServerIds {
    pub async fn inject(&self, context: &Context, review: &mut AdmissionReview) -> AdmissionResult {
        if review.is_update() || !metadata(review, "annotations").contains_key(QUIC_CONTAINERS) {
            return Ok(());
        }
        // The ids of a dry run reach no pod, so they need not be unique.
        let worker = if review.dry_run { 0 } else { self.worker(&context.objects).await? };
        let next = || self.next(worker, jiff::Timestamp::now().as_millisecond());
        add_variables(&context.settings.quic_environment_variable_name, review, next);
        Ok(())
    }

    async fn worker(&self, objects: &Objects) -> Result<u64, Denial> {
        self.worker.get_or_try_init(|| draw_worker(objects)).await.copied().map_err(|error| {
            denial("generateServerID", format!("cannot update the ConfigMap {}/{}: {error}", TRACKER.0, TRACKER.1))
        })
    }

    fn next(&self, worker: u64, unix_milliseconds: i64) -> u64 {
        let now = u64::try_from(unix_milliseconds - EPOCH_MILLISECONDS).unwrap_or(0);
        let mut tick = lock(&self.last_tick);
        *tick = (*tick + 1).max(now << SEQUENCE_BITS);
        let milliseconds = *tick >> SEQUENCE_BITS;
        let sequence = *tick % (1 << SEQUENCE_BITS);
        (milliseconds << WORKER_BITS | worker) << SEQUENCE_BITS | sequence
    }
}

pub fn add_variables(variable: &str, review: &mut AdmissionReview, mut next_id: impl FnMut() -> u64) {
    let annotations = metadata(review, "annotations");
    let listed = || annotations.get(QUIC_CONTAINERS).unwrap_or_default().split(',').filter(|name| !name.is_empty());
    let mut unmatched: HashSet<_> = listed().collect();
    for field in ["containers", "initContainers"] {
        for container in containers(review, field) {
            let has_id = items(&container["env"]).iter().any(|entry| entry["name"] == variable);
            if unmatched.remove(text(&container["name"])) && !has_id {
                append(
                    container,
                    "env",
                    json!({"name": variable, "value": BASE64_STANDARD.encode(next_id().to_be_bytes())}),
                );
            }
        }
    }
    if let Some(name) = listed().find(|name| unmatched.contains(name)) {
        review.warn(format!(
            "annotation {QUIC_CONTAINERS}: no container is called {name:?}. Fix: list names, without spaces"
        ));
    }
}

/// Takes the next number from the ConfigMap. Of two processes that read the same one, the second's write fails.
async fn draw_worker(objects: &Objects) -> Result<u64, ApiError> {
    let (namespace, name) = TRACKER;
    loop {
        let stored = objects.get::<Value>(Kind::ConfigMap, namespace, name).await?;
        let exists = stored.is_some();
        let mut tracker = stored.unwrap_or_else(|| json!({"metadata": {"name": name}}));
        let worker = text(&tracker["data"]["nextWorkerId"]).parse().unwrap_or_else(|_| fastrand::u64(..)) % WORKERS;
        json_patch::merge(&mut tracker, &json!({"data": {"nextWorkerId": ((worker + 1) % WORKERS).to_string()}}));
        let target =
            ObjectRef { kind: Kind::ConfigMap, namespace: namespace.into(), name: name.into(), uid: String::new() };
        let written = if exists {
            objects.replace(&target, &tracker).await
        } else {
            objects.create(target.kind, namespace, &tracker).await
        };
        match written {
            Err(error) if error.is_conflict() => {}
            written => return written.map(|_| worker),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_unique_in_a_burst_and_when_the_clock_steps_back() {
        let ids = ServerIds::default();
        let now = EPOCH_MILLISECONDS + 5;
        assert_eq!(ids.next(3, now), 5 << 24 | 3 << 7);
        let later: HashSet<_> = (0..1000).map(|step| ids.next(3, now - step % 2)).collect();
        assert!(later.len() == 1000 && later.iter().all(|id| id >> 7 & WORKERS == 3));
    }

    #[test]
    fn only_listed_containers_without_an_id_get_one() {
        let own = json!([{"name": "ID", "value": "own"}]);
        let pod = json!({
            "metadata": {"annotations": {QUIC_CONTAINERS: "app,set,proxy, other"}},
            "spec": {"containers": [{"name": "app"}, {"name": "set", "env": own}, {"name": "other"}], "initContainers": [{"name": "proxy"}]},
        });
        let mut review = AdmissionReview::of(pod, Value::Null);
        let mut ids = 1..;
        add_variables("ID", &mut review, || ids.next().unwrap());
        let spec = &review.object["spec"];
        let variables: Vec<_> = items(&spec["containers"]).iter().map(|container| container["env"].clone()).collect();
        assert_eq!(variables, [json!([{"name": "ID", "value": "AAAAAAAAAAE="}]), own, Value::Null]);
        assert_eq!(spec["initContainers"][0]["env"][0]["value"], "AAAAAAAAAAI=");
        assert!(review.warnings[0].contains(r#"no container is called " other""#));
    }
}
