//! Kubernetes events, written to `core/v1` in the background.

mod ledger;

use std::sync::Arc;
use std::time::{Duration, Instant};

use lbc_core::diagnostic::ObjectRef;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

use super::api::{self, ApiError, Call};
use ledger::{Ledger, Notice, Series};

/// Events that may wait to be sent. More are dropped.
const BACKLOG: usize = 2048;
const LONGEST_MESSAGE: usize = 1024;
const ATTEMPTS: u32 = 4;

#[derive(Clone)]
pub struct Events(mpsc::Sender<Message>);

enum Message {
    Event(Box<Notice>),
    Flush(oneshot::Sender<()>),
}

impl Events {
    /// `instance` tells this replica from others.
    pub fn start(client: &kube::Client, instance: &str) -> Self {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        tokio::spawn(Writer { client: client.clone(), instance: instance.into() }.run(receiver));
        Self(sender)
    }

    #[cfg(test)]
    pub fn discarding() -> Self {
        Self(mpsc::channel(1).0)
    }

    pub fn normal(&self, object: &ObjectRef, reason: &str, message: impl AsRef<str>) {
        self.publish(object, "Normal", reason, message.as_ref());
    }

    pub fn warning(&self, object: &ObjectRef, reason: &str, message: impl AsRef<str>) {
        self.publish(object, "Warning", reason, message.as_ref());
    }

    fn publish(&self, object: &ObjectRef, severity: &'static str, reason: &str, message: &str) {
        let notice =
            Notice { object: object.clone(), severity, reason: reason.to_owned(), message: printable(message) };
        if self.0.try_send(Message::Event(Box::new(notice))).is_err() {
            tracing::warn!(%object, reason, text = message, "too many events are waiting; dropped one");
        }
    }

    /// Waits until everything published so far has been sent.
    pub async fn flush(&self) {
        let (done, flushed) = oneshot::channel();
        if self.0.send(Message::Flush(done)).await.is_ok() {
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

struct Writer {
    client: kube::Client,
    instance: Arc<str>,
}

impl Writer {
    async fn run(self, mut messages: mpsc::Receiver<Message>) {
        let mut ledger = Ledger::default();
        while let Some(message) = messages.recv().await {
            match message {
                Message::Flush(done) => drop(done),
                Message::Event(notice) => {
                    if let Some(series) = ledger.admit(&notice, Instant::now()) {
                        self.deliver(&notice, series).await;
                    }
                }
            }
        }
    }

    async fn deliver(&self, notice: &Notice, series: Series) {
        for attempt in 1..=ATTEMPTS {
            match self.write(notice, series).await {
                Ok(()) => return,
                // A namespace that is being deleted takes no events; a conflict is our own earlier attempt.
                Err(error) if error.is_not_found() || error.is_conflict() || error.message.contains("terminated") => {
                    return;
                }
                Err(error) if attempt == ATTEMPTS || error.status.is_some_and(|status| status < 500) => {
                    let Notice { object, reason, message, .. } = notice;
                    return tracing::warn!(%object, reason, text = message, %error, "cannot record an event");
                }
                Err(_) => tokio::time::sleep(Duration::from_secs(attempt.into())).await,
            }
        }
    }

    async fn write(&self, notice: &Notice, series: Series) -> Result<(), ApiError> {
        const COMPONENT: &str = env!("CARGO_PKG_NAME");
        let Notice { object, severity, reason, message } = notice;
        let namespace = if object.namespace.is_empty() { "default" } else { &object.namespace };
        let collection = format!("/api/v1/namespaces/{}/events", api::escape(namespace));
        let stem = object.name.get(..200).unwrap_or(&object.name).trim_end_matches(['.', '-']);
        let name = format!("{stem}.{:016x}", series.id);
        let now = format!("{:.0}", jiff::Timestamp::now());
        if series.exists {
            let patch = Call::MergePatch(json!({"count": series.count, "lastTimestamp": now}).to_string());
            match api::send(&self.client, &format!("{collection}/{}", api::escape(&name)), patch).await {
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
        api::send(&self.client, &collection, Call::Create(event.to_string())).await.map(drop)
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
