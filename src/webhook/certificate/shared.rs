//! A certificate that the replicas share through a Secret, and the CA bundles that follow it.
//!
//! Every replica runs the same steps, and resource versions settle their races. A replica serves a new certificate
//! only after the bundles trust it, and those go on trusting the one before.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use lbc_core::diagnostic::{Kind, ObjectRef};
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::issue::Credentials;
use super::{CertifiedPem, Serving};
use crate::runtime::{ApiError, Context, on_change};
use crate::webhook::review::{items, text};

const CONFIGURATIONS: [Kind; 2] = [Kind::MutatingWebhookConfiguration, Kind::ValidatingWebhookConfiguration];
/// How long the API servers get to pick up a new bundle.
const SETTLE: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_secs(2);
/// How often expiry is checked while nothing changes.
const PERIOD: Duration = Duration::from_secs(3600);

pub fn start(context: &Arc<Context>, secret: &str, serving: &Arc<Serving>) {
    let object = |kind, namespace: &str, name: &str| ObjectRef {
        kind,
        namespace: namespace.into(),
        name: name.into(),
        uid: String::new(),
    };
    let rotator = CertificateRotator {
        secret: object(Kind::Secret, &context.namespace, secret),
        configurations: CONFIGURATIONS.map(|kind| object(kind, "", &context.settings.webhook_configuration)),
        context: context.clone(),
        serving: serving.clone(),
        served: None,
    };
    tokio::spawn(rotator.run());
}

struct CertificateRotator {
    context: Arc<Context>,
    secret: ObjectRef,
    configurations: [ObjectRef; 2],
    serving: Arc<Serving>,
    served: Option<Credentials>,
}

impl CertificateRotator {
    async fn run(mut self) {
        let changed = Arc::new(Notify::new());
        for object in self.configurations.iter().chain([&self.secret]) {
            tokio::spawn(on_change(self.context.kube.clone(), object.clone(), changed.clone()));
        }
        let mut last_failure = None;
        // A replica that is on its way out must not undo a rollback or an uninstall.
        while !self.context.shutdown.is_requested() {
            let failure = self.align().await.err();
            if let Some(error) = failure.as_ref().filter(|error| !error.is_conflict() && failure != last_failure) {
                tracing::error!(secret = self.secret.name, %error, "cannot keep the webhooks' certificate; trying again");
            }
            let _ = timeout(if failure.is_some() { RETRY } else { PERIOD }, changed.notified()).await;
            last_failure = failure;
        }
    }

    async fn align(&mut self) -> Result<(), ApiError> {
        // These are read before the Secret, so that a write from a stale Secret meets a conflict.
        let mut configurations = Vec::new();
        for target in &self.configurations {
            configurations.extend(self.read(target).await?.map(|stored| (target, stored)));
        }
        let clients =
            configurations.iter().flat_map(|(_, stored)| items(&stored["webhooks"])).map(|hook| &hook["clientConfig"]);
        let credentials = self.credentials(&clients.collect::<Vec<_>>()).await?;
        let mut bundle_is_new = false;
        for (target, mut stored) in configurations {
            if set_bundles(&mut stored, &credentials.bundle) {
                self.context.objects.replace(target, &stored).await?;
                tracing::info!(%target, "updated the CA bundle");
                bundle_is_new = true;
            }
        }
        if self.served.as_ref().is_none_or(|served| served.pair != credentials.pair) {
            if bundle_is_new || self.served.is_some() {
                sleep(SETTLE).await;
            }
            self.serving.set(Ok(&credentials.pair)).map_err(|message| ApiError { status: None, message })?;
        }
        self.served = Some(credentials);
        Ok(())
    }

    /// What the Secret holds, after putting a good certificate there if it had none.
    async fn credentials(&self, clients: &[&Value]) -> Result<Credentials, ApiError> {
        let name = format!("{}.{}.svc", self.context.settings.webhook_service, self.context.namespace);
        let now = Timestamp::now();
        let stored = self.read(&self.secret).await?;
        let found = stored.as_ref().map(credentials_of).unwrap_or_default();
        if found.serve(&name, now) {
            return Ok(found);
        }
        let credentials = match &self.served {
            Some(served) if stored.is_none() && served.serve(&name, now) => served.clone(),
            _ => {
                let in_use = clients.iter().map(|client| bytes(&client["caBundle"])).find(|bundle| !bundle.is_empty());
                Credentials::issue(&name, &in_use.unwrap_or(found.bundle), now).map_err(ApiError::other)?
            }
        };
        let Credentials { pair: CertifiedPem { chain, key }, bundle } = &credentials;
        let [chain, key, bundle] = [chain, key, bundle].map(|pem| BASE64_STANDARD.encode(pem));
        let data = json!({"tls.crt": chain, "tls.key": key, "ca.crt": bundle});
        if let Some(mut secret) = stored {
            json_patch::merge(&mut secret, &json!({"data": data}));
            self.context.objects.replace(&self.secret, &secret).await?;
        } else {
            let secret = json!({"metadata": {"name": self.secret.name}, "type": "kubernetes.io/tls", "data": data});
            self.context.objects.create(Kind::Secret, &self.secret.namespace, &secret).await?;
        }
        tracing::info!(secret = self.secret.name, "stored a certificate for the webhooks");
        Ok(credentials)
    }

    async fn read(&self, object: &ObjectRef) -> Result<Option<Value>, ApiError> {
        self.context.objects.get(object.kind, &object.namespace, &object.name).await
    }
}

fn bytes(base64: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(text(base64)).unwrap_or_default()
}

fn credentials_of(secret: &Value) -> Credentials {
    let [chain, key, bundle] = ["tls.crt", "tls.key", "ca.crt"].map(|name| bytes(&secret["data"][name]));
    Credentials { pair: CertifiedPem { chain, key }, bundle }
}

/// Returns whether any webhook had another bundle.
fn set_bundles(configuration: &mut Value, bundle: &[u8]) -> bool {
    let before = configuration.clone();
    for hook in configuration.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten() {
        json_patch::merge(hook, &json!({"clientConfig": {"caBundle": BASE64_STANDARD.encode(bundle)}}));
    }
    *configuration != before
}
