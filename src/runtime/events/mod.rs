//! Kubernetes events, written to `core/v1` in the background.

mod closing;
mod correlator;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use k8s_openapi::api::core::v1::Event;
use kube::api::{ApiResource, Patch};
use lbc_core::diagnostic::ObjectRef;
use serde_json::json;
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{Notify, mpsc, oneshot};

use super::{ApiError, RawApi, RawObject, lock};
use closing::ClosingEvents;
use correlator::{Correlator, EventSeries, PendingEvent};

/// Events that may wait to be sent. More are dropped.
const BACKLOG: usize = 2048;
const LONGEST_MESSAGE: usize = 1024;
const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_secs(1))
    .with_max_delay(Duration::from_secs(3))
    .with_max_times(3);

#[derive(Clone)]
pub struct Events {
    commands: mpsc::Sender<WriterCommand>,
    states: Arc<ObjectStates>,
}

/// Not sent through the channel, which drops what it has no room for.
#[derive(Default)]
struct ObjectStates {
    closing: Mutex<ClosingEvents>,
    changed: Notify,
}

enum WriterCommand {
    Event(Box<PendingEvent>),
    Flush(oneshot::Sender<()>),
}

impl Events {
    /// `instance` tells this replica from others.
    pub fn start(client: &kube::Client, instance: &str) -> Self {
        let (commands, receiver) = mpsc::channel(BACKLOG);
        let states = Arc::<ObjectStates>::default();
        let writer = EventWriter { client: client.clone(), instance: instance.into(), states: states.clone() };
        tokio::spawn(writer.run(receiver));
        Self { commands, states }
    }

    /// For a process that may not write.
    pub fn discarding() -> Self {
        Self { commands: mpsc::channel(1).0, states: Arc::default() }
    }

    pub fn normal(&self, object: &ObjectRef, reason: &str, message: impl AsRef<str>) {
        self.publish(object, "Normal", reason, message.as_ref());
    }

    pub fn warning(&self, object: &ObjectRef, reason: &str, message: impl AsRef<str>) {
        self.publish(object, "Warning", reason, message.as_ref());
    }

    fn publish(&self, object: &ObjectRef, severity: &'static str, reason: &str, message: &str) {
        let pending =
            PendingEvent { object: object.clone(), severity, reason: reason.to_owned(), message: printable(message) };
        if let Err(TrySendError::Full(_)) = self.commands.try_send(WriterCommand::Event(Box::new(pending))) {
            tracing::warn!(%object, reason, text = message, "too many events are waiting; dropped one");
        }
    }

    /// Makes this the object's last event from now on.
    pub fn set_state(&self, object: &ObjectRef, is_warning: bool, reason: &str, message: &str) {
        let severity = if is_warning { "Warning" } else { "Normal" };
        let state =
            PendingEvent { object: object.clone(), severity, reason: reason.into(), message: printable(message) };
        lock(&self.states.closing).set_state(object, Some(state), Instant::now());
        self.states.changed.notify_one();
    }

    pub fn clear_state(&self, object: &ObjectRef) {
        lock(&self.states.closing).set_state(object, None, Instant::now());
    }

    /// Waits until everything published so far has been sent.
    pub async fn flush(&self) {
        let (done, flushed) = oneshot::channel();
        if self.commands.send(WriterCommand::Flush(done)).await.is_ok() {
            let _ = flushed.await;
        }
    }
}

/// The text with spaces for whatever a terminal would act on.
pub fn visible(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|c| if c.is_control() || reorders(c) { ' ' } else { c }).collect()
}

/// One line of at most 1 kB, without anything that a terminal would act on.
pub fn printable(text: &str) -> String {
    const ELLIPSIS: &str = "…";
    let mut line = visible(&text[..text.ceil_char_boundary(4 * LONGEST_MESSAGE)]);
    if line.len() > LONGEST_MESSAGE {
        line.truncate(line.floor_char_boundary(LONGEST_MESSAGE - ELLIPSIS.len()));
        line.push_str(ELLIPSIS);
    }
    line
}

struct EventWriter {
    client: kube::Client,
    instance: Arc<str>,
    states: Arc<ObjectStates>,
}

impl EventWriter {
    async fn run(self, mut messages: mpsc::Receiver<WriterCommand>) {
        let mut correlator = Correlator::default();
        loop {
            let due = lock(&self.states.closing).next_due();
            tokio::select! {
                // A state comes after all that is waiting.
                biased;
                message = messages.recv() => match message {
                    None => return,
                    // The caller may have stopped waiting.
                    Some(WriterCommand::Flush(done)) => drop(done.send(())),
                    Some(WriterCommand::Event(pending)) => {
                        if let Some(series) = correlator.admit(&pending, Instant::now()) {
                            self.deliver(&pending, series).await;
                        }
                    }
                },
                () = self.states.changed.notified() => {}
                () = tokio::time::sleep_until(due.unwrap_or_else(Instant::now).into()), if due.is_some() => {
                    let state = lock(&self.states.closing).take_due(Instant::now());
                    if let Some(state) = state {
                        self.deliver(&state, correlator.force(&state, Instant::now())).await;
                    }
                }
            }
        }
    }

    async fn deliver(&self, pending: &PendingEvent, series: EventSeries) {
        // A namespace that is being deleted takes no events; a conflict is our own earlier attempt.
        let is_moot =
            |error: &ApiError| error.is_not_found() || error.is_conflict() || error.message.contains("terminated");
        let is_transient = |error: &ApiError| !is_moot(error) && error.status.is_none_or(|status| status >= 500);
        let write = || self.write(pending, series);
        if let Err(error) = write.retry(RETRIES).when(is_transient).await
            && !is_moot(&error)
        {
            let PendingEvent { object, reason, message, .. } = pending;
            tracing::warn!(%object, reason, text = message, %error, "cannot record an event");
        }
        lock(&self.states.closing).note_written(pending, Instant::now());
    }

    async fn write(&self, pending: &PendingEvent, series: EventSeries) -> Result<(), ApiError> {
        const COMPONENT: &str = env!("CARGO_PKG_NAME");
        let PendingEvent { object, severity, reason, message } = pending;
        let namespace = if object.namespace.is_empty() { "default" } else { &object.namespace };
        let api = RawApi::of_resource(&self.client, &ApiResource::erase::<Event>(&()), namespace);
        let stem = object.name.get(..200).unwrap_or(&object.name).trim_end_matches(['.', '-']);
        let name = format!("{stem}.{:016x}", series.id);
        let now = format!("{:.0}", jiff::Timestamp::now());
        if series.exists {
            let patch = Patch::Merge(json!({"count": series.count, "lastTimestamp": now}));
            match api.patch(&name, &patch).await {
                // Events expire after an hour.
                Err(error) if error.is_not_found() => {}
                result => return result.map(drop),
            }
        }
        let (api_version, kind, _) = object.kind.api();
        let event = json!({
            "metadata": {"name": name},
            "involvedObject": {
                "apiVersion": api_version, "kind": kind,
                "namespace": object.namespace, "name": object.name, "uid": object.uid,
            },
            "type": severity, "reason": reason, "message": message,
            "count": series.count, "firstTimestamp": now, "lastTimestamp": now,
            "source": {"component": COMPONENT}, "reportingComponent": COMPONENT, "reportingInstance": self.instance,
        });
        api.create(&RawObject::encode(&event)?).await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn any_text_becomes_one_short_line(piece in any::<String>(), times in 0..200_usize) {
            let line = printable(&piece.repeat(times));
            prop_assert!(line.len() <= LONGEST_MESSAGE && !line.contains(char::is_control));
        }
    }

    #[test]
    fn a_cut_is_marked() {
        assert_eq!(printable("a\n\u{1b}[2Jb"), "a  [2Jb");
        assert_eq!(printable(&"a".repeat(1024)).len(), 1024);
        assert!(printable(&"é".repeat(513)).ends_with("é…"));
    }
}
