//! `/healthz`, `/readyz` and `/metrics`.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};

use futures::FutureExt;
use http::{Response, StatusCode};
use lbc_core::settings::Settings;

use super::vitals::{Heartbeat, Vitals};
use crate::runtime::http::{self as server, reply, text};
use crate::runtime::{Caches, METRICS, Shutdown};
use crate::webhook::Serving;

/// Connections to each of the two ports. Few, since one that does not read holds a whole scrape in memory.
const CONNECTIONS: usize = 64;

/// Whether this replica can answer webhooks. Leadership is no part of it.
pub struct Readiness {
    shutdown: Shutdown,
    heartbeat: Heartbeat,
    caches: OnceLock<Caches>,
    /// Set once everything else is ready. Without webhooks there is no certificate to wait for.
    started: OnceLock<Option<Arc<Serving>>>,
}

impl Readiness {
    pub fn new(shutdown: &Shutdown, heartbeat: &Heartbeat) -> Self {
        Self {
            shutdown: shutdown.clone(),
            heartbeat: heartbeat.clone(),
            caches: OnceLock::new(),
            started: OnceLock::new(),
        }
    }

    pub fn watch(&self, caches: &Caches) {
        self.caches.get_or_init(|| caches.clone());
    }

    pub fn started(&self, certificate: Option<Arc<Serving>>) {
        self.started.get_or_init(|| certificate);
    }

    fn blocker(&self) -> Option<&'static str> {
        match (self.started.get(), self.caches.get()) {
            _ if self.shutdown.is_requested() => Some("shutting down"),
            (Some(Some(certificate)), _) if !certificate.is_loaded() => {
                Some("waiting for the webhooks' certificate; the log says why")
            }
            (_, None) => Some("waiting for the Kubernetes API server"),
            (_, Some(caches)) if !caches.is_synced() => {
                Some("waiting for the first lists; the log names any that fail")
            }
            (Some(_), _) => None,
            (None, _) => Some("waiting for AWS"),
        }
    }

    /// A single check below either path, such as `/healthz/ping`, answers as the whole.
    fn probe(&self, path: &str) -> Response<String> {
        match (path.split('/').nth(1), self.blocker()) {
            (Some("healthz" | "readyz"), _) if self.heartbeat.has_stopped() => {
                text(StatusCode::SERVICE_UNAVAILABLE, "the main thread is stuck")
            }
            (Some("healthz"), _) | (Some("readyz"), None) => text(StatusCode::OK, "ok"),
            (Some("readyz"), Some(blocker)) => text(StatusCode::SERVICE_UNAVAILABLE, blocker),
            _ => text(StatusCode::NOT_FOUND, "this port serves /healthz and /readyz"),
        }
    }

    fn metrics(&self, path: &str) -> Response<String> {
        if path != "/metrics" {
            return text(StatusCode::NOT_FOUND, "this port serves /metrics");
        }
        if let Some(caches) = self.caches.get() {
            METRICS.count_objects(&caches.read());
        }
        reply(StatusCode::OK, "text/plain; version=0.0.4; charset=utf-8", METRICS.render())
    }
}

pub async fn serve(settings: &Settings, readiness: &Arc<Readiness>, vitals: &Vitals) -> Result<(), String> {
    if let Some(address) = settings.health_probe_bind_addr {
        vitals.run(open(address, "--health-probe-bind-addr", readiness.clone(), Readiness::probe)).await?;
    }
    // A scrape reads the caches and can be long, so it stays on the main thread.
    if let Some(address) = settings.metrics_bind_addr {
        open(address, "--metrics-bind-addr", readiness.clone(), Readiness::metrics).await?;
    }
    Ok(())
}

async fn open(
    address: SocketAddr,
    flag: &'static str,
    readiness: Arc<Readiness>,
    answer: fn(&Readiness, &str) -> Response<String>,
) -> Result<(), String> {
    let handler: server::Handler =
        Arc::new(move |request, _| std::future::ready(answer(&readiness, request.uri().path())).boxed());
    tokio::spawn(server::serve(server::listen(address, flag).await?, CONNECTIONS, None, handler));
    Ok(())
}
