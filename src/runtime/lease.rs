//! Leader election on a Lease, in the format of client-go, so that upstream's pods and ours exclude each other.

use std::time::Duration;

use lbc_core::diagnostic::Kind;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::{ApiError, RawApi, RawObject};

/// How long others wait after the last renewal that they saw.
const DURATION: Duration = Duration::from_secs(15);
/// How long we lead after the start of our last renewal. The gap to `DURATION` lets calls in flight end.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RENEW_PERIOD: Duration = Duration::from_secs(2);
/// Upstream's Role cannot watch Leases.
const POLL_PERIOD: Duration = Duration::from_millis(500);
const CALL_DEADLINE: Duration = Duration::from_secs(3);

pub struct Lease {
    api: RawApi,
    name: String,
    identity: String,
    /// When the last write that succeeded was sent.
    renewed: Instant,
    /// The last renewal before ours, by its holder's clock.
    pub previous_renewal: Option<jiff::Timestamp>,
}

/// A Lease's spec, and since when it has looked like that. Expiry is judged by our own clock alone.
struct ObservedLease {
    spec: Value,
    since: Instant,
}

impl ObservedLease {
    fn is_open_to(&self, identity: &str, now: Instant) -> bool {
        let duration = self.spec["leaseDurationSeconds"].as_u64().map_or(DURATION, Duration::from_secs);
        ["", identity].contains(&holder(&self.spec)) || now - self.since >= duration
    }
}

fn holder(spec: &Value) -> &str {
    spec["holderIdentity"].as_str().unwrap_or_default()
}

impl Lease {
    pub fn new(client: &kube::Client, namespace: &str, name: &str, host: &str) -> Self {
        Self {
            api: RawApi::new(client, Kind::Lease, namespace),
            name: name.to_owned(),
            identity: format!("{host}_{:032x}", fastrand::u128(..)),
            renewed: Instant::now(),
            previous_renewal: None,
        }
    }

    /// Returns once this process leads.
    pub async fn acquire(&mut self) {
        let mut observed = None;
        let mut last_failure = None;
        loop {
            match self.try_acquire(&mut observed).await {
                Ok(true) => return tracing::info!(lease = self.name, identity = self.identity, "leading"),
                Err(error) if !error.is_conflict() && last_failure.as_ref() != Some(&error) => {
                    tracing::error!(lease = self.name, %error, "cannot take part in leader election; trying again");
                    last_failure = Some(error);
                }
                _ => {}
            }
            sleep(POLL_PERIOD).await;
        }
    }

    async fn try_acquire(&mut self, observed: &mut Option<ObservedLease>) -> Result<bool, ApiError> {
        let Some(lease) = self.read().await? else {
            // Somebody deleted it, and its holder does not know yet.
            if observed.as_ref().is_some_and(|seen| !seen.is_open_to(&self.identity, Instant::now())) {
                return Ok(false);
            }
            return self.claim(None).await.map(|()| true);
        };
        let before = observed.take_if(|seen| seen.spec != lease["spec"]);
        if observed.is_none() && before.is_none_or(|before| holder(&before.spec) != holder(&lease["spec"])) {
            tracing::info!(lease = self.name, holder = holder(&lease["spec"]), "found the Lease");
        }
        let seen = observed.get_or_insert_with(|| ObservedLease { spec: lease["spec"].clone(), since: Instant::now() });
        if !seen.is_open_to(&self.identity, Instant::now()) {
            return Ok(false);
        }
        self.previous_renewal = lease["spec"]["renewTime"].as_str().and_then(|time| time.parse().ok());
        self.claim(Some(lease)).await.map(|()| true)
    }

    /// Renews for as long as it can, and then says why it could not. The caller must stop writing at once.
    /// `leads_until` is told each new deadline.
    pub async fn hold(&mut self, leads_until: impl Fn(Instant)) -> String {
        let mut pause = RENEW_PERIOD;
        loop {
            let deadline = self.renewed + RENEW_DEADLINE;
            leads_until(deadline);
            let renewal = async {
                sleep(pause).await;
                match self.read().await? {
                    Some(lease) if holder(&lease["spec"]) != self.identity => {
                        Ok(Some(holder(&lease["spec"]).to_owned()))
                    }
                    lease => self.claim(lease).await.map(|()| None),
                }
            };
            match timeout_at(deadline, renewal).await {
                Ok(Ok(None)) => pause = RENEW_PERIOD,
                Ok(Ok(Some(other))) => return format!("the Lease {} now belongs to {other:?}", self.name),
                Ok(Err(error)) => {
                    pause = POLL_PERIOD;
                    tracing::warn!(lease = self.name, %error, "cannot renew the Lease; trying again");
                }
                Err(_) => return format!("could not renew the Lease {} for {RENEW_DEADLINE:?}", self.name),
            }
        }
    }

    /// Lets a standby take over at its next look.
    pub async fn release(&self) {
        let release = || async {
            match self.read().await? {
                Some(mut lease) if holder(&lease["spec"]) == self.identity => {
                    json_patch::merge(&mut lease, &json!({"spec": {"holderIdentity": "", "leaseDurationSeconds": 1}}));
                    self.replace(&lease).await
                }
                _ => Ok(()),
            }
        };
        let result = match release().await {
            // Our own last renewal was still under way.
            Err(error) if error.is_conflict() => release().await,
            result => result,
        };
        match result {
            Ok(()) => tracing::info!(lease = self.name, "released the Lease"),
            Err(error) => tracing::warn!(lease = self.name, %error, "cannot release the Lease; it will expire"),
        }
    }

    /// Writes our name into the Lease as it was read: the resource version makes a second claimant fail.
    async fn claim(&mut self, read: Option<Value>) -> Result<(), ApiError> {
        let started = Instant::now();
        let now = format!("{:.6}", jiff::Timestamp::now());
        let exists = read.is_some();
        let new = || json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": self.name}});
        let mut lease = read.unwrap_or_else(new);
        if holder(&lease["spec"]) != self.identity {
            let transitions = lease["spec"]["leaseTransitions"].as_i64().map_or(0, |count| count + 1);
            json_patch::merge(&mut lease, &json!({"spec": {"acquireTime": now, "leaseTransitions": transitions}}));
        }
        let spec =
            json!({"holderIdentity": self.identity, "leaseDurationSeconds": DURATION.as_secs(), "renewTime": now});
        json_patch::merge(&mut lease, &json!({"spec": spec}));
        if exists {
            self.replace(&lease).await?;
        } else {
            promptly(self.api.create(&RawObject::encode(&lease)?)).await?;
        }
        self.renewed = started;
        Ok(())
    }

    async fn read(&self) -> Result<Option<Value>, ApiError> {
        let lease = promptly(self.api.get(&self.name)).await?;
        lease.map(|lease| lease.decode()).transpose()
    }

    async fn replace(&self, lease: &Value) -> Result<(), ApiError> {
        promptly(self.api.replace(&self.name, &RawObject::encode(lease)?)).await?;
        Ok(())
    }
}

/// A call that hangs must leave time for another before the Lease is lost.
async fn promptly<T>(call: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
    timeout(CALL_DEADLINE, call).await.map_err(ApiError::other)?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expiry_ignores_the_holders_clock() {
        let since = Instant::now();
        let held_by = |holder| ObservedLease {
            spec: json!({"holderIdentity": holder, "leaseDurationSeconds": 20, "renewTime": "2001-01-01T00:00:00.000000Z"}),
            since,
        };
        assert!(!held_by("other").is_open_to("me", since + Duration::from_secs(19)));
        assert!(held_by("other").is_open_to("me", since + Duration::from_secs(20)));
        assert!(held_by("").is_open_to("me", since) && held_by("me").is_open_to("me", since));
    }
}
