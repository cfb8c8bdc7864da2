//! `/healthz`, `/readyz` and `/metrics`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use futures::FutureExt;
use http::{Response, StatusCode};

use crate::runtime::http::{self as server, reply, text};
use crate::runtime::{Caches, METRICS, Shutdown};
use crate::settings::Settings;

/// Whether this replica can answer webhooks. Leadership is no part of it.
pub struct Readiness {
    shutdown: Shutdown,
    caches: OnceLock<Caches>,
    started: AtomicBool,
}

impl Readiness {
    pub fn new(shutdown: &Shutdown) -> Self {
        Self { shutdown: shutdown.clone(), caches: OnceLock::new(), started: AtomicBool::new(false) }
    }

    pub fn watch(&self, caches: &Caches) {
        self.caches.get_or_init(|| caches.clone());
    }

    pub fn started(&self) {
        self.started.store(true, Ordering::Relaxed);
    }

    fn blocker(&self) -> Option<&'static str> {
        match self.caches.get() {
            _ if self.shutdown.is_requested() => Some("shutting down"),
            _ if self.started.load(Ordering::Relaxed) => None,
            None => Some("waiting for the Kubernetes API server"),
            Some(caches) if !caches.is_synced() => Some("waiting for the first lists; the log names any that fail"),
            Some(_) => Some("waiting for AWS or for the webhooks' certificate"),
        }
    }

    /// A single check below either path, such as `/healthz/ping`, answers as the whole.
    fn probe(&self, path: &str) -> Response<String> {
        match (path.split('/').nth(1), self.blocker()) {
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

pub async fn serve(settings: &Settings, readiness: &Arc<Readiness>) -> Result<(), String> {
    type Answer = fn(&Readiness, &str) -> Response<String>;
    let listeners = [
        (settings.health_probe_bind_addr, "--health-probe-bind-addr", Readiness::probe as Answer),
        (settings.metrics_bind_addr, "--metrics-bind-addr", Readiness::metrics),
    ];
    for (address, flag, answer) in listeners {
        let Some(address) = address else { continue };
        let readiness = readiness.clone();
        let handler: server::Handler =
            Arc::new(move |request| std::future::ready(answer(&readiness, request.uri().path())).boxed());
        tokio::spawn(server::serve(server::listen(address, flag).await?, None, handler));
    }
    Ok(())
}
