//! Listing a kind in pages, and following it from there.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use futures::{AsyncBufRead, AsyncBufReadExt};
use lbc_core::cluster::{AnyObject, Cluster, Node, ResourceVersion};
use lbc_core::diagnostic::{Kind, ObjectRef};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::items::Splitter;
use super::{ApiError, Call, DEADLINE, collection, escape, send};

/// Pages are decoded as they arrive, so their size costs only the API server.
const PAGE: usize = 1000;
/// The API server sends a bookmark every minute, so a longer silence means a dead connection.
const SILENCE: Duration = Duration::from_secs(100);
/// A watch that has lasted this long is taken to work, and to have delivered what was missed before it.
const PROBATION: Duration = Duration::from_secs(1);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(4);
/// How often a kind without a CRD, or without permission, is tried again.
const LOOK_AGAIN: Duration = Duration::from_secs(10);

pub enum Update<'a> {
    /// A list starts, or starts over.
    Listing,
    Put(&'a str),
    /// The list is whole: what it did not hold is gone.
    Listed,
    Deleted(&'a str),
    /// Every write up to this version has been reported.
    Reached(ResourceVersion),
    /// Changes arrive as they happen.
    Watching,
    /// It will be tried again. "Not found" means that the kind has no CRD.
    Failed(&'a ApiError),
}

type Sink<'a> = &'a mut (dyn FnMut(Update<'_>) + Send);

/// Some objects of one kind.
pub struct Source {
    client: kube::Client,
    kind: Kind,
    /// Ends where another parameter can follow.
    url: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Position {
    resource_version: ResourceVersion,
    r#continue: String,
}

#[derive(Deserialize)]
struct Positioned {
    metadata: Position,
}

#[derive(Deserialize)]
struct WatchEvent<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

enum Ending {
    Closed,
    /// The API server cannot continue from our version.
    Expired,
}

impl Source {
    /// In all namespaces, if `namespace` is empty.
    pub fn new(client: &kube::Client, kind: Kind, namespace: &str) -> Self {
        Self { client: client.clone(), kind, url: format!("{}?", collection(kind, namespace)) }
    }

    pub fn named(self, name: &str) -> Self {
        Self { url: format!("{}fieldSelector=metadata.name%3D{}&", self.url, escape(name)), ..self }
    }

    /// Reports the objects and every later change, through any failure, until it is dropped.
    pub async fn follow(&self, sink: Sink<'_>) {
        let mut position = None;
        let mut retry = FIRST_RETRY;
        loop {
            let started = Instant::now();
            let result = match &mut position {
                None => match self.list(sink).await {
                    Ok(version) => {
                        position = Some(version);
                        continue;
                    }
                    Err(error) => Err(error),
                },
                Some(version) => self.watch(version, sink).await.map(|ending| {
                    position.take_if(|_| matches!(ending, Ending::Expired));
                }),
            };
            if let Err(error) = &result {
                sink(Update::Failed(error));
                if error.is_not_found() || error.is_forbidden() {
                    position = None;
                    sleep(LOOK_AGAIN).await;
                    continue;
                }
            }
            if result.is_ok() && started.elapsed() > LONGEST_RETRY {
                retry = FIRST_RETRY;
            } else {
                sleep(retry.mul_f32(0.5 + fastrand::f32() / 2.0)).await;
                retry = LONGEST_RETRY.min(retry * 2);
            }
        }
    }

    async fn list(&self, sink: Sink<'_>) -> Result<ResourceVersion, ApiError> {
        sink(Update::Listing);
        let mut token = String::new();
        loop {
            let mut body = match self.open(&format!("limit={PAGE}&continue={}", escape(&token))).await {
                Err(error) if error.is_forbidden() => return Err(self.unless_undefined(error).await),
                body => body?,
            };
            let mut splitter = Splitter::default();
            loop {
                let chunk = timeout(DEADLINE, body.fill_buf()).await.map_err(ApiError::other)?;
                let chunk = chunk.map_err(ApiError::other)?;
                if chunk.is_empty() {
                    break;
                }
                splitter.feed(chunk, &mut |item| sink(Update::Put(&String::from_utf8_lossy(item))));
                let length = chunk.len();
                body.consume_unpin(length);
            }
            let Positioned { metadata } = serde_json::from_slice(splitter.envelope()).map_err(ApiError::other)?;
            if metadata.r#continue.is_empty() {
                sink(Update::Listed);
                sink(Update::Reached(metadata.resource_version));
                return Ok(metadata.resource_version);
            }
            token = metadata.r#continue;
        }
    }

    /// RBAC is checked before existence, so a refusal may hide that the kind has no CRD.
    async fn unless_undefined(&self, refusal: ApiError) -> ApiError {
        let (version, _, plural) = self.kind.api();
        if self.kind.group().is_empty() {
            return refusal;
        }
        match send(&self.client, &format!("/apis/{version}"), Call::Get).await {
            Err(error) if error.is_not_found() => error,
            Ok(resources) if !resources.contains(&format!("\"{plural}\"")) => ApiError { status: Some(404), ..refusal },
            _ => refusal,
        }
    }

    async fn watch(&self, version: &mut ResourceVersion, sink: Sink<'_>) -> Result<Ending, ApiError> {
        let seconds = fastrand::u32(300..600);
        let query = format!("watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={version}");
        let mut body = match self.open(&query).await {
            Err(ApiError { status: Some(410), .. }) => return Ok(Ending::Expired),
            body => body?,
        };
        let mut probation = Some(Instant::now() + PROBATION);
        loop {
            if let Some(end) = probation
                && (Instant::now() >= end || timeout_at(end, body.fill_buf()).await.is_err())
            {
                probation = None;
                sink(Update::Watching);
            }
            let mut line = String::new();
            let Ok(read) = timeout(SILENCE, body.read_line(&mut line)).await else { return Ok(Ending::Closed) };
            if read.is_err() || !line.ends_with('\n') {
                return match probation {
                    Some(_) => {
                        Err(ApiError { status: None, message: "the watch was closed as soon as it began".into() })
                    }
                    None => Ok(Ending::Closed),
                };
            }
            let Ok(event) = serde_json::from_str::<WatchEvent<'_>>(&line) else { return Ok(Ending::Expired) };
            let object = event.object.get();
            match event.r#type {
                "ADDED" | "MODIFIED" => sink(Update::Put(object)),
                "DELETED" => sink(Update::Deleted(object)),
                "BOOKMARK" => {}
                _ => return Ok(Ending::Expired),
            }
            let Ok(Positioned { metadata }) = serde_json::from_str(object) else { return Ok(Ending::Expired) };
            *version = metadata.resource_version;
            sink(Update::Reached(*version));
        }
    }

    async fn open(&self, query: &str) -> Result<Pin<Box<dyn AsyncBufRead + Send>>, ApiError> {
        // A long reply grows its connection's buffer to 400 KiB, which the next watch on it would hold for good.
        let request = http::Request::get(format!("{}{query}", self.url)).header(http::header::CONNECTION, "close");
        let request = request.body(Vec::new()).map_err(ApiError::other)?;
        Ok(Box::pin(self.client.request_stream(request).await?))
    }
}

/// Reads these kinds once, live. A kind without a CRD has no objects; an object that does not decode is an error.
pub async fn snapshot(client: &kube::Client, kinds: &[Kind], namespace: Option<&str>) -> Result<Cluster, ApiError> {
    let lists = kinds.iter().map(|&kind| async move {
        let mut objects = Vec::new();
        let mut collect = |update: Update<'_>| {
            if let Update::Put(json) = update {
                objects.push(AnyObject::decode(kind, json));
            }
        };
        match Source::new(client, kind, namespace.unwrap_or_default()).list(&mut collect).await {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Result::<Vec<_>, _>::from_iter(objects)
                .map_err(|error| ApiError { status: None, message: format!("cannot read a {kind}: {error}") }),
        }
    });
    let mut cluster = Cluster::default();
    for object in futures::future::try_join_all(lists).await?.into_iter().flatten() {
        cluster.put(object);
    }
    Ok(cluster)
}

/// The first few nodes, for finding out where the cluster runs.
pub async fn some_nodes(client: &kube::Client) -> Result<Vec<Node>, ApiError> {
    #[derive(Deserialize)]
    struct Page {
        items: Vec<Node>,
    }
    // Fargate and hybrid nodes are no EC2 instances; a large cluster's first page might hold nothing else.
    let on_ec2 = format!("&labelSelector={}", escape("eks.amazonaws.com/compute-type notin (fargate,hybrid)"));
    let mut nodes = Vec::new();
    for selector in [on_ec2.as_str(), ""] {
        if nodes.is_empty() {
            let page = send(client, &format!("/api/v1/nodes?limit=10{selector}"), Call::Get).await?;
            nodes = serde_json::from_str::<Page>(&page).map_err(ApiError::other)?.items;
        }
    }
    Ok(nodes)
}

/// Wakes `changed` whenever one object is written, deleted or listed anew.
pub async fn on_change(client: kube::Client, object: ObjectRef, changed: Arc<Notify>) {
    let mut wake = |update: Update<'_>| {
        if matches!(update, Update::Put(_) | Update::Deleted(_) | Update::Listed) {
            changed.notify_one();
        }
    };
    Source::new(&client, object.kind, &object.namespace).named(&object.name).follow(&mut wake).await;
}
