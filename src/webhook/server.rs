//! From an HTTP request to a webhook, within limits of size and time.

use std::net::IpAddr;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use http::{HeaderValue, Request, Response, StatusCode, header};
use hyper::body::Incoming;
use prometheus::Gauge;
use tokio::time::{sleep, timeout};

use super::review::{AdmissionResult, AdmissionReview, denial};
use super::{Hook, PATHS, Webhooks, body};
use crate::runtime::METRICS;
use crate::runtime::http::{Handler, reply, text};

/// The API server waits ten seconds by default, and its own message would name no cause.
const DEADLINE: Duration = Duration::from_secs(9);
/// How long API servers may go on calling a pod that is being deleted.
const LINGER: Duration = Duration::from_secs(2);
/// With `LINGER`, within the ten seconds that a pod has to stop.
const LAST_ANSWERS: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Traffic {
    was_called: bool,
    in_flight: usize,
}

pub fn handler(webhooks: Arc<Webhooks>) -> Handler {
    Arc::new(move |request, peer| route(webhooks.clone(), request, peer).boxed())
}

/// Returns after shutdown, once the callers have had time to turn to another replica and have their answers.
pub async fn drain(webhooks: Arc<Webhooks>) {
    webhooks.context.shutdown.requested().await;
    let mut traffic = webhooks.traffic.subscribe();
    if traffic.borrow().was_called {
        sleep(LINGER).await;
        let _ = timeout(LAST_ANSWERS, traffic.wait_for(|traffic| traffic.in_flight == 0)).await;
    }
}

/// Counts a request as in flight until it is dropped, as it is when the client hangs up.
struct InFlight<'a>(&'a Webhooks, Gauge);

impl<'a> InFlight<'a> {
    fn new(webhooks: &'a Webhooks, path: &str) -> Self {
        let gauge = METRICS.webhooks_in_flight.with_label_values(&[path]);
        gauge.inc();
        webhooks
            .traffic
            .send_modify(|traffic| *traffic = Traffic { was_called: true, in_flight: traffic.in_flight + 1 });
        Self(webhooks, gauge)
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.traffic.send_modify(|traffic| traffic.in_flight -= 1);
        self.1.dec();
    }
}

async fn route(webhooks: Arc<Webhooks>, request: Request<Incoming>, peer: IpAddr) -> Response<String> {
    let Some(&(path, hook)) = PATHS.iter().find(|(path, _)| *path == request.uri().path()) else {
        return text(StatusCode::NOT_FOUND, "no webhook has this path");
    };
    let _timer = METRICS.webhook_seconds.with_label_values(&[path]).start_timer();
    let _in_flight = InFlight::new(&webhooks, path);
    let memory = webhooks.body_memory.claim(peer, 0);
    let answering = async { Ok(answer(&webhooks, path, hook, body::receive(request, &memory).await?).await) };
    let answered = tokio::select! {
        answered = answering => answered,
        () = memory.revoked() => Err(body::DISPLACED),
    };
    let mut response = answered.unwrap_or_else(|(status, message)| text(status, message));
    METRICS.webhook_requests.with_label_values(&[path, response.status().as_str()]).inc();
    // An API server keeps using a connection, even to a pod that has left the Service.
    if webhooks.context.shutdown.is_requested() {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

async fn answer(webhooks: &Webhooks, path: &str, hook: Hook, mut review: AdmissionReview) -> Response<String> {
    let received = review.object.clone();
    let admission = judge(webhooks, hook, &mut review).await;
    if let Err(denial) = &admission {
        let failures =
            if path.starts_with("/mutate") { &METRICS.mutation_failures } else { &METRICS.validation_failures };
        failures.with_label_values(&[path, denial.check]).inc();
        let namespace = &review.namespace;
        let name = review.name();
        let cause = &denial.message;
        tracing::info!(webhook = path, namespace, name, cause, "refused an object");
    }
    reply(StatusCode::OK, "application/json", review.answer(&received, &admission).to_string())
}

async fn judge(webhooks: &Webhooks, hook: Hook, review: &mut AdmissionReview) -> AdmissionResult {
    // A deletion carries no object.
    if !review.object.is_object() {
        return Ok(());
    }
    match timeout(DEADLINE, AssertUnwindSafe(webhooks.judge(hook, review)).catch_unwind()).await {
        Ok(Ok(admission)) => admission,
        Ok(Err(_panic)) => {
            METRICS.webhook_panics.with_label_values::<&str>(&[]).inc();
            Err(denial("panic", "an internal error of the controller; its log has the detail"))
        }
        Err(_elapsed) => {
            Err(denial("timeout", "AWS or the API server did not answer the controller in time; try again"))
        }
    }
}
