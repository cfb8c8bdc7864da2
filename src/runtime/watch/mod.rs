//! kube's `watcher`, with what it lacks: backoff, a deadline for lists, and word of when a watch works.

#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::StreamExt;
use futures::stream::BoxStream;
use kube::Client;
use kube::client::Body;
use kube::runtime::watcher::{self, Event, watcher};
use lbc_core::cluster::ResourceVersion;
use lbc_core::diagnostic::{Kind, ObjectRef};
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::client::{DEADLINE, kube_method};
use super::raw::PAGE_SIZE;
use super::reads::reveal_missing_crd;
use super::{ApiError, RawApi, RawObject};

/// The API server ends each watch after this long. kube takes a longer silence for a dead connection.
const WATCH_SECONDS: u32 = 95;
/// A watch that has lasted this long is taken to work, and to have delivered what was missed before it.
const PROBATION: Duration = Duration::from_secs(1);
/// The jitter adds up to as much again.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_max_delay(Duration::from_secs(2))
    .with_jitter()
    .without_max_times();
/// How often a kind without a CRD, or without permission, is tried again.
const LOOK_AGAIN: Duration = Duration::from_secs(10);

pub enum Update<'a> {
    /// A list starts, or starts over.
    Listing,
    Put(&'a RawObject),
    /// The list is whole: what it did not hold is gone.
    Listed,
    Deleted(&'a RawObject),
    /// Every write up to this version has been reported.
    Reached(ResourceVersion),
    /// Changes arrive as they happen.
    Watching,
    /// It will be tried again. "Not found" means that the kind has no CRD.
    Failed(&'a ApiError),
}

type UpdateSink<'a> = &'a mut (dyn FnMut(Update<'_>) + Send);

/// Some objects of one kind.
pub struct Watch {
    client: Client,
    kind: Kind,
    namespace: String,
    config: watcher::Config,
}

impl Watch {
    /// In all namespaces, if `namespace` is empty.
    pub fn new(client: &Client, kind: Kind, namespace: &str) -> Self {
        let config = watcher::Config::default().page_size(PAGE_SIZE).timeout(WATCH_SECONDS);
        Self { client: client.clone(), kind, namespace: namespace.into(), config }
    }

    pub fn named(self, name: &str) -> Self {
        Self { config: self.config.fields(&format!("metadata.name={name}")), ..self }
    }

    pub fn labelled(self, (key, value): (&str, &str)) -> Self {
        Self { config: self.config.labels(&format!("{key}={value}")), ..self }
    }

    pub fn in_pages_of(self, objects: u32) -> Self {
        Self { config: self.config.page_size(objects), ..self }
    }

    /// Reports the objects and every later change, through any failure, until it is dropped.
    pub async fn follow(&self, sink: UpdateSink<'_>) {
        let mut backoff = BACKOFF.build();
        let mut watcher = ObservedWatcher::start(self);
        loop {
            let Err(interruption) = watcher.run_until_proven(sink).await else {
                backoff = BACKOFF.build();
                sink(Update::Watching);
                continue;
            };
            let mut pause = backoff.next().unwrap_or(LOOK_AGAIN);
            match interruption {
                Interruption::Expired => watcher = ObservedWatcher::start(self),
                Interruption::Resumable(error) => sink(Update::Failed(&error)),
                Interruption::NeedsList(error) => {
                    let error = reveal_missing_crd(&self.client, self.kind, error).await;
                    sink(Update::Failed(&error));
                    if error.is_not_found() || error.is_forbidden() {
                        pause = LOOK_AGAIN;
                    }
                    watcher = ObservedWatcher::start(self);
                }
            }
            sleep(pause).await;
        }
    }
}

enum Interruption {
    /// The API server cannot continue from our version. That is routine, and no failure.
    Expired,
    /// The watch can go on from where it was.
    Resumable(ApiError),
    NeedsList(ApiError),
}

impl From<watcher::Error> for Interruption {
    fn from(error: watcher::Error) -> Self {
        match error {
            watcher::Error::WatchError(_) => Self::Expired,
            // kube would ask for the same version for ever, whatever the answer.
            watcher::Error::WatchStartFailed(error) => {
                let error = ApiError::from(error);
                match error.status {
                    Some(410) => Self::Expired,
                    Some(403 | 404) => Self::NeedsList(error),
                    _ => Self::Resumable(error),
                }
            }
            watcher::Error::InitialListFailed(error) => Self::NeedsList(error.into()),
            // kube would skip the event that it could not read.
            watcher::Error::WatchFailed(error) => Self::NeedsList(error.into()),
            error @ watcher::Error::NoResourceVersion => Self::NeedsList(ApiError::other(error)),
        }
    }
}

enum WatchRequest {
    Sent,
    Accepted,
}

/// A `watcher`, and the requests that it makes. Its own events do not tell a quiet watch from one that the API server
/// closes at once, over and over.
struct ObservedWatcher {
    events: BoxStream<'static, watcher::Result<Event<RawObject>>>,
    requests: mpsc::UnboundedReceiver<WatchRequest>,
    /// While a list is under way: the newest version among its objects.
    listing: Option<ResourceVersion>,
}

impl ObservedWatcher {
    fn start(watch: &Watch) -> Self {
        let (sender, requests) = mpsc::unbounded_channel();
        let client = reporting_watches(watch.client.clone(), sender);
        let RawApi(api) = RawApi::new(&client, watch.kind, &watch.namespace);
        Self { events: watcher(api, watch.config.clone()).boxed(), requests, listing: None }
    }

    /// Reports events until a new watch has passed its probation.
    async fn run_until_proven(&mut self, sink: UpdateSink<'_>) -> Result<(), Interruption> {
        let mut probation_end = None;
        loop {
            let patience = if self.listing.is_some() { DEADLINE } else { Duration::MAX };
            tokio::select! {
                biased;
                Some(request) = self.requests.recv() => match request {
                    WatchRequest::Accepted => probation_end = Some(Instant::now() + PROBATION),
                    WatchRequest::Sent if probation_end.is_some() => {
                        let message = "the watch was closed as soon as it began".into();
                        return Err(Interruption::Resumable(ApiError { status: None, message }));
                    }
                    WatchRequest::Sent => {}
                },
                () = sleep_until(probation_end.unwrap_or_else(Instant::now)), if probation_end.is_some() => return Ok(()),
                event = timeout(patience, self.events.next()) => match event {
                    Ok(Some(Ok(event))) => self.report(event, sink),
                    // The connection broke, and kube opens the next one.
                    Ok(Some(Err(watcher::Error::WatchFailed(kube::Error::ReadEvents(_))))) => {}
                    Ok(Some(Err(error))) => return Err(error.into()),
                    Ok(None) => return Err(Interruption::Expired),
                    Err(elapsed) => return Err(Interruption::NeedsList(ApiError::other(elapsed))),
                },
            }
        }
    }

    fn report(&mut self, event: Event<RawObject>, sink: UpdateSink<'_>) {
        match event {
            Event::Init => {
                self.listing = Some(ResourceVersion::default());
                sink(Update::Listing);
            }
            Event::InitApply(object) => {
                self.listing = self.listing.max(Some(object.version()));
                sink(Update::Put(&object));
            }
            Event::InitDone => {
                sink(Update::Listed);
                sink(Update::Reached(self.listing.take().unwrap_or_default()));
            }
            Event::Apply(object) => {
                sink(Update::Put(&object));
                sink(Update::Reached(object.version()));
            }
            Event::Delete(object) => {
                sink(Update::Deleted(&object));
                sink(Update::Reached(object.version()));
            }
        }
    }
}

/// A client that passes every request on to `client`, and tells `observer` of those that start a watch.
fn reporting_watches(client: Client, observer: mpsc::UnboundedSender<WatchRequest>) -> Client {
    let service = tower::service_fn(move |request: http::Request<Body>| {
        let client = client.clone();
        let observer = observer.clone();
        async move {
            if kube_method(&request) != Some("watch") {
                return client.send(request).await;
            }
            // Sending fails only once the watcher has been dropped.
            let _ = observer.send(WatchRequest::Sent);
            let response = client.send(request).await?;
            if response.status().is_success() {
                let _ = observer.send(WatchRequest::Accepted);
            }
            Ok(response)
        }
    });
    Client::new(service, "default")
}

/// Wakes `changed` whenever one object is written, deleted or listed anew.
pub async fn on_change(client: Client, object: ObjectRef, changed: Arc<Notify>) {
    let mut wake = |update: Update<'_>| {
        if matches!(update, Update::Put(_) | Update::Deleted(_) | Update::Listed) {
            changed.notify_one();
        }
    };
    Watch::new(&client, object.kind, &object.namespace).named(&object.name).follow(&mut wake).await;
}
