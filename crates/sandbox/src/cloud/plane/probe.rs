//! A request to a load balancer, and what may come of it.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Probe {
    pub(super) scheme: String,
    /// Without a port. Empty stands for the load balancer's own name.
    pub(super) host: String,
    /// The port in the Host header, which need not be the listener's.
    pub(super) host_port: Option<u16>,
    pub(super) port: u16,
    /// The path and the query.
    pub(super) target: String,
    pub(super) method: String,
    pub(super) headers: Vec<(String, String)>,
    pub(super) client: Option<IpAddr>,
    pub(super) http2: bool,
    pub(super) client_certificate: bool,
    pub(super) logged_in: bool,
    pub(super) verifying: bool,
}

impl Probe {
    /// From a URL such as `https://shop.example.com/cart?id=1`, `http://:8080/`, `tcp://:5432` or `udp://:53`.
    pub fn get(url: &str) -> Self {
        let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
        let (authority, target) = rest.find('/').map_or((rest, "/"), |slash| rest.split_at(slash));
        let (host, port) = split_port(authority);
        Self {
            scheme: scheme.into(),
            host: host.into(),
            host_port: port,
            port: port.unwrap_or(if matches!(scheme, "https" | "tls") { 443 } else { 80 }),
            target: target.into(),
            method: "GET".into(),
            headers: Vec::new(),
            client: None,
            http2: false,
            client_certificate: false,
            logged_in: false,
            verifying: false,
        }
    }

    pub fn method(self, method: &str) -> Self {
        Self { method: method.into(), ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_lowercase(), value.into()));
        self
    }

    /// The client's address. By default it is 203.0.113.10, or 10.0.63.10 for an internal load balancer.
    pub fn from(self, client: IpAddr) -> Self {
        Self { client: Some(client), ..self }
    }

    pub fn grpc(self) -> Self {
        Self { http2: true, ..self }.method("POST").header("content-type", "application/grpc")
    }

    /// Presents a certificate that the trust store accepts.
    pub fn client_certificate(self) -> Self {
        Self { client_certificate: true, ..self }
    }

    /// Has whatever session or token a rule demands.
    pub fn logged_in(self) -> Self {
        Self { logged_in: true, ..self }
    }

    /// Over HTTPS, gives up unless the listener has a certificate for the host.
    pub fn verifying(self) -> Self {
        Self { verifying: true, ..self }
    }

    pub(super) fn path_and_query(&self) -> (&str, &str) {
        self.target.split_once('?').unwrap_or((&self.target, ""))
    }

    pub(super) fn transport(&self) -> &'static str {
        if self.scheme == "udp" { "udp" } else { "tcp" }
    }
}

pub(super) fn split_port(authority: &str) -> (&str, Option<u16>) {
    let split = authority.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
    split.map_or((authority, None), |(host, port)| (host, Some(port)))
}

/// What a pod replies, in the shape of the Gateway API conformance suite's echo server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Echo {
    /// With the query.
    pub path: String,
    pub host: String,
    pub method: String,
    pub proto: String,
    pub headers: BTreeMap<String, Vec<String>>,
    pub namespace: String,
    pub pod: String,
    /// The pod's port.
    pub port: u16,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Pod(Echo),
    Redirect {
        status: u16,
        location: String,
    },
    Fixed {
        status: u16,
        content_type: String,
        body: String,
    },
    /// The rule demands a login or a token, which the request lacks.
    Authenticate,
    /// An error page of the load balancer's own.
    Error {
        status: u16,
        reason: String,
    },
    NoConnection {
        reason: String,
    },
}

impl Answer {
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Pod(_) => Some(200),
            Self::Authenticate => Some(401),
            Self::Redirect { status, .. } | Self::Fixed { status, .. } | Self::Error { status, .. } => Some(*status),
            Self::NoConnection { .. } => None,
        }
    }

    pub fn pod(&self) -> Option<&str> {
        if let Self::Pod(echo) = self { Some(&echo.pod) } else { None }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Pod(echo) => write!(f, "200 from pod {}/{}", echo.namespace, echo.pod),
            Self::Redirect { status, location } => write!(f, "{status} to {location}"),
            Self::Fixed { status, .. } => write!(f, "{status} as a fixed response"),
            Self::Authenticate => write!(f, "401: authentication is required"),
            Self::Error { status, reason } => write!(f, "{status}: {reason}"),
            Self::NoConnection { reason } => write!(f, "no connection: {reason}"),
        }
    }
}
