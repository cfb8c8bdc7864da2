//! Requests to the Kubernetes API, as JSON text. Nothing here is generic over the kind, which keeps the binary small.

mod client;
mod items;
mod watch;

use std::fmt::Write as _;
use std::time::Duration;

use http::{Method, Request};
use lbc_core::diagnostic::Kind;

pub use client::connect;
pub use watch::{Source, Update, on_change, snapshot, some_nodes};

/// How long the API server may stay silent before a request is given up.
const DEADLINE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The HTTP status, if the API server answered.
    pub status: Option<u16>,
    pub message: String,
}

impl ApiError {
    pub fn is_not_found(&self) -> bool {
        self.status == Some(404)
    }

    /// The object has changed since it was read, or exists already.
    pub fn is_conflict(&self) -> bool {
        self.status == Some(409)
    }

    pub fn is_forbidden(&self) -> bool {
        self.status == Some(403)
    }

    /// A failure that is not the API server's verdict, with all its causes.
    pub fn other(error: impl std::error::Error) -> Self {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string) {
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        Self { status: None, message }
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self { status: Some(status.code), message: status.message },
            error => Self::other(error),
        }
    }
}

/// The path of a kind's objects: in one namespace, or in all for an empty one.
pub fn collection(kind: Kind, namespace: &str) -> String {
    let (version, _, plural) = kind.api();
    let root = if kind.group().is_empty() { "api" } else { "apis" };
    if namespace.is_empty() || !kind.is_namespaced() {
        format!("/{root}/{version}/{plural}")
    } else {
        format!("/{root}/{version}/namespaces/{}/{plural}", escape(namespace))
    }
}

pub fn path(kind: Kind, namespace: &str, name: &str) -> String {
    format!("{}/{}", collection(kind, namespace), escape(name))
}

/// Whether an object of the kinds that we read could have this name. Any other must not become part of a path.
pub fn is_name(name: &str) -> bool {
    name.len() <= 253
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
}

pub fn escape(text: &str) -> String {
    text.bytes().fold(String::new(), |mut escaped, byte| {
        if byte.is_ascii_alphanumeric() || b"-._".contains(&byte) {
            escaped.push(byte.into());
        } else {
            let _ = write!(escaped, "%{byte:02X}");
        }
        escaped
    })
}

pub enum Call {
    Get,
    Create(String),
    Replace(String),
    MergePatch(String),
    /// Merges lists by their keys; only built-in kinds take it.
    StrategicPatch(String),
    Delete(String),
}

/// Reads one object, if it exists.
pub async fn get<T: serde::de::DeserializeOwned>(
    client: &kube::Client,
    kind: Kind,
    namespace: &str,
    name: &str,
) -> Result<Option<T>, ApiError> {
    if !is_name(name) {
        return Ok(None);
    }
    match send(client, &path(kind, namespace, name), Call::Get).await {
        Err(error) if error.is_not_found() => Ok(None),
        json => lbc_core::cluster::decode(&json?).map(Some).map_err(ApiError::other),
    }
}

/// Reads what has no [`Kind`].
pub async fn get_path(client: &kube::Client, path: &str) -> Result<serde_json::Value, ApiError> {
    serde_json::from_str(&send(client, path, Call::Get).await?).map_err(ApiError::other)
}

/// Makes one call, and returns the body of the reply.
pub async fn send(client: &kube::Client, path: &str, call: Call) -> Result<String, ApiError> {
    const JSON: &str = "application/json";
    let (method, content_type, body) = match call {
        Call::Get => (Method::GET, JSON, String::new()),
        Call::Create(body) => (Method::POST, JSON, body),
        Call::Replace(body) => (Method::PUT, JSON, body),
        Call::MergePatch(body) => (Method::PATCH, "application/merge-patch+json", body),
        Call::StrategicPatch(body) => (Method::PATCH, "application/strategic-merge-patch+json", body),
        Call::Delete(body) => (Method::DELETE, JSON, body),
    };
    let request = Request::builder().method(method).uri(path).header(http::header::CONTENT_TYPE, content_type);
    let request = request.body(body.into_bytes()).map_err(ApiError::other)?;
    let reply = Box::pin(client.request_text(request));
    Ok(tokio::time::timeout(DEADLINE, reply).await.map_err(ApiError::other)??)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_follow_group_and_scope() {
        assert_eq!(path(Kind::Service, "shop", "web"), "/api/v1/namespaces/shop/services/web");
        assert_eq!(collection(Kind::Ingress, ""), "/apis/networking.k8s.io/v1/ingresses");
        assert_eq!(collection(Kind::Node, "shop"), "/api/v1/nodes");
    }

    #[test]
    fn text_from_an_annotation_stays_one_segment() {
        assert_eq!(path(Kind::Secret, "shop", "a/b?c"), "/api/v1/namespaces/shop/secrets/a%2Fb%3Fc");
        assert!(is_name("oidc.v2-a"));
        assert!(!["", "..", "a/b", "a,b=c", "é"].into_iter().any(is_name));
    }
}
