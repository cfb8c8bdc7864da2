//! Secrets are watched one by one, and only while something refers to them.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::ByteString;
use lbc_core::diagnostic::Kind;
use lbc_core::text::StringMap;
use serde::Deserialize;
use tokio::sync::watch;
use tokio::time::Instant;

use super::watch::{Update, Watch};
use super::{ApiError, RawApi, is_name, lock};

#[derive(Clone, PartialEq)]
pub struct SecretContents {
    pub labels: StringMap,
    pub data: BTreeMap<String, Vec<u8>>,
    /// The time of the last write, where the API server has recorded it.
    pub written: Option<Timestamp>,
}

impl std::fmt::Debug for SecretContents {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Secret").field("keys", &self.data.keys()).finish_non_exhaustive()
    }
}

impl<'de> Deserialize<'de> for SecretContents {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct ManagedFields {
            time: Option<Timestamp>,
        }
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct WireMetadata {
            labels: StringMap,
            managed_fields: Vec<ManagedFields>,
        }
        #[derive(Deserialize)]
        struct WireSecret {
            metadata: WireMetadata,
            data: Option<BTreeMap<String, Option<ByteString>>>,
        }
        // The cause is left out, since it may quote the value.
        let wire =
            WireSecret::deserialize(deserializer).map_err(|_| serde::de::Error::custom("not a well-formed Secret"))?;
        let data = wire.data.into_iter().flatten().map(|(key, value)| (key, value.unwrap_or_default().0));
        let written = wire.metadata.managed_fields.iter().filter_map(|write| write.time).max();
        Ok(Self { labels: wire.metadata.labels, data: data.collect(), written })
    }
}

type SecretResult = Result<Option<Arc<SecretContents>>, ApiError>;
type SecretSubscriber = Arc<dyn Fn(&str, &str) + Send + Sync>;

#[derive(Clone)]
pub struct Secrets(Arc<SecretWatches>);

struct SecretWatches {
    client: kube::Client,
    idle_limit: Duration,
    watched: Mutex<HashMap<(String, String), SecretWatch>>,
    subscribers: Mutex<Vec<SecretSubscriber>>,
    last_attended: OnceLock<Timestamp>,
}

struct SecretWatch {
    last_used: Instant,
    /// `None` until the first answer.
    latest: watch::Receiver<Option<SecretResult>>,
}

impl Secrets {
    /// Every object is verified once per `sync_period`, so a Secret that nobody asked for in several is unused.
    pub fn new(client: &kube::Client, sync_period: Duration) -> Self {
        let idle_limit = sync_period.saturating_mul(3).max(Duration::from_secs(3600));
        Self(Arc::new(SecretWatches {
            client: client.clone(),
            idle_limit,
            watched: Mutex::default(),
            subscribers: Mutex::default(),
            last_attended: OnceLock::new(),
        }))
    }

    /// Calls `subscriber` with the namespace and name of a Secret that has changed since it was asked for.
    pub fn subscribe(&self, subscriber: impl Fn(&str, &str) + Send + Sync + 'static) {
        lock(&self.0.subscribers).push(Arc::new(subscriber));
    }

    /// Notes when the previous leader was last known to work.
    pub fn attended_until(&self, time: Timestamp) {
        self.0.last_attended.get_or_init(|| time);
    }

    /// Whether a Secret was written too late for the previous leader to have seen it.
    pub async fn is_newer_than_the_last_leader(&self, namespace: &str, name: &str) -> bool {
        let Some(attended) = self.0.last_attended.get() else { return false };
        self.get(namespace, name)
            .await
            .is_ok_and(|secret| secret.is_some_and(|secret| secret.written > Some(*attended)))
    }

    pub async fn get(&self, namespace: &str, name: &str) -> SecretResult {
        if !is_name(namespace) || !is_name(name) {
            return Ok(None);
        }
        let mut latest = self.watch(namespace, name);
        if let Ok(Some(Ok(secret))) = latest.wait_for(Option::is_some).await.as_deref() {
            return Ok(secret.clone());
        }
        // A role may allow `get` and no watch.
        match RawApi::new(&self.0.client, Kind::Secret, namespace).get(name).await? {
            Some(object) => read(object.json()),
            None => Ok(None),
        }
    }

    fn watch(&self, namespace: &str, name: &str) -> watch::Receiver<Option<SecretResult>> {
        let mut watched = lock(&self.0.watched);
        let entry = watched.entry((namespace.to_owned(), name.to_owned())).or_insert_with_key(|key| {
            let (sender, latest) = watch::channel(None);
            tokio::spawn(self.0.clone().follow(key.clone(), sender));
            SecretWatch { last_used: Instant::now(), latest }
        });
        entry.last_used = Instant::now();
        entry.latest.clone()
    }
}

impl SecretWatches {
    async fn follow(self: Arc<Self>, key: (String, String), sender: watch::Sender<Option<SecretResult>>) {
        let (namespace, name) = &key;
        let set = |latest: SecretResult| {
            let readable = latest.is_ok();
            let before = sender.send_replace(Some(latest.clone()));
            if readable && before.is_some_and(|before| before != latest) {
                let subscribers = lock(&self.subscribers).clone();
                subscribers.iter().for_each(|subscriber| subscriber(namespace, name));
            }
        };
        let mut listed = false;
        let mut apply = |update: Update<'_>| match update {
            Update::Listing => listed = false,
            Update::Put(object) => {
                listed = true;
                set(read(object.json()));
            }
            Update::Listed if !listed => set(Ok(None)),
            Update::Deleted(_) => set(Ok(None)),
            // A watch that resumes reports what it missed. One that is refused would leave the value stale for good.
            Update::Failed(error) if error.is_forbidden() || sender.borrow().is_none() => set(Err(error.clone())),
            Update::Listed | Update::Reached(_) | Update::Watching | Update::Failed(_) => {}
        };
        let watch = Watch::new(&self.client, Kind::Secret, namespace).named(name);
        tokio::select! {
            () = watch.follow(&mut apply) => {}
            () = self.forget_when_idle(&key) => {}
        }
    }

    async fn forget_when_idle(&self, key: &(String, String)) {
        loop {
            tokio::time::sleep(self.idle_limit).await;
            let mut watched = lock(&self.watched);
            if watched.get(key).is_none_or(|entry| entry.last_used.elapsed() >= self.idle_limit) {
                watched.remove(key);
                return;
            }
        }
    }
}

fn read(json: &str) -> SecretResult {
    Ok(Some(Arc::new(serde_json::from_str(json).map_err(ApiError::other)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_appear_in_no_message() {
        let secret =
            read(r#"{"metadata": {}, "data": {"clientSecret": "aHVudGVyMg==", "empty": null}}"#).unwrap().unwrap();
        assert_eq!(secret.data["clientSecret"], b"hunter2");
        assert_eq!(format!("{secret:?}"), r#"Secret { keys: ["clientSecret", "empty"], .. }"#);
        assert!(!read(r#"{"metadata": {}, "data": "hunter2"}"#).unwrap_err().message.contains("hunter2"));
    }
}
