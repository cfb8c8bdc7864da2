//! A request and its answer, in terms that hold for nginx and for an ALB.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::net::IpAddr;

use lbc_core::cluster::IngressBackend;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Backend {
    pub namespace: String,
    pub service: String,
    /// A number or a name, as the Ingress has it.
    pub port: String,
}

impl Backend {
    pub fn of(namespace: &str, backend: &IngressBackend) -> Option<Self> {
        let service = backend.service.as_ref()?;
        let name = service.port.name.as_deref().filter(|name| !name.is_empty());
        let port = name.map_or_else(|| service.port.number.unwrap_or(0).to_string(), String::from);
        Some(Self { namespace: namespace.into(), service: service.name.to_string(), port })
    }
}

impl Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}:{}", self.namespace, self.service, self.port)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Request {
    pub https: bool,
    pub host: String,
    /// The path and the query.
    pub target: String,
    pub client: IpAddr,
    pub headers: BTreeMap<String, String>,
}

impl Request {
    pub fn scheme(&self) -> &'static str {
        if self.https { "https" } else { "http" }
    }

    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    /// With its `?`, or empty.
    pub fn query(&self) -> &str {
        &self.target[self.path().len()..]
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }
}

impl Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}://{}{} from {}", self.scheme(), self.host, self.target, self.client)?;
        self.headers.iter().try_for_each(|(name, value)| write!(f, " with \"{name}: {value}\""))
    }
}

/// The backends that may get a request.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Shares(Vec<Share>);

#[derive(Clone, Debug, PartialEq, Serialize)]
struct Share {
    #[serde(flatten)]
    backend: Backend,
    thousandths: u64,
}

impl Shares {
    pub fn of(weights: impl IntoIterator<Item = (Backend, u32)>) -> Self {
        let weights: BTreeMap<_, _> = weights.into_iter().filter(|(_, weight)| *weight > 0).collect();
        let total: u64 = weights.values().copied().map(u64::from).sum();
        let share = |weight: u32| (u64::from(weight) * 1000 + total / 2) / total;
        Self(weights.into_iter().map(|(backend, weight)| Share { backend, thousandths: share(weight) }).collect())
    }

    pub fn backends(&self) -> impl Iterator<Item = &Backend> {
        self.0.iter().map(|share| &share.backend)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    /// With the target and the host as the backend gets them.
    Forward {
        shares: Shares,
        target: String,
        host: String,
    },
    Redirect {
        status: u16,
        location: String,
    },
    Status(u16),
    /// Nothing listens on the port.
    NoConnection,
}

impl Answer {
    /// Spells the location in one way: without the scheme's own port, and with a path.
    pub fn redirect(status: u16, url: &str) -> Self {
        let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
        let (authority, target) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let host = authority.strip_suffix(if scheme == "https" { ":443" } else { ":80" }).unwrap_or(authority);
        let slash = if target.starts_with('/') { "" } else { "/" };
        Self::Redirect { status, location: format!("{scheme}://{host}{slash}{target}") }
    }

    pub fn forwards(&self) -> bool {
        matches!(self, Self::Forward { .. })
    }
}

impl Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Forward { shares: Shares(shares), target, host } => {
                let describe = |Share { backend, thousandths }: &Share| match shares.len() {
                    1 => backend.to_string(),
                    _ => format!("{backend} ({}%)", *thousandths as f64 / 10.0),
                };
                write!(f, "sends {host}{target} to {}", Vec::from_iter(shares.iter().map(describe)).join(" or "))
            }
            Self::Redirect { status, location } => write!(f, "{status} to {location}"),
            Self::Status(status) => write!(f, "{status}"),
            Self::NoConnection => write!(f, "no connection"),
        }
    }
}
