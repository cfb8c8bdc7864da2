//! The annotations and ConfigMap settings that decide how a request is answered.

use std::net::IpAddr;
use std::rc::Rc;

use ipnet::IpNet;
use lbc_core::cluster::Ingress;

/// An Ingress that nginx serves.
pub struct Source {
    pub ingress: Ingress,
    pub directives: Rc<Directives>,
}

impl Source {
    pub fn name(&self) -> String {
        format!("{}/{}", self.ingress.meta.namespace, self.ingress.meta.name)
    }
}

/// Those of one Ingress, over the ConfigMap's defaults.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Directives {
    pub rewrite_target: Option<String>,
    pub use_regex: bool,
    pub ssl_redirect: bool,
    pub force_ssl_redirect: bool,
    pub preserve_trailing_slash: bool,
    pub app_root: Option<String>,
    /// The status and the URL.
    pub redirect: Option<(u16, String)>,
    pub from_to_www: bool,
    pub aliases: Vec<String>,
    pub access: Access,
    pub upstream_vhost: Option<String>,
    pub protocol: BackendProtocol,
    /// For how many seconds a cookie ties a client to a pod.
    pub affinity: Option<u32>,
    pub canary: Option<Canary>,
    /// How many seconds nginx waits for a silent backend.
    pub read_timeout: u32,
    /// The longer of the read and the send timeout, in seconds.
    pub timeout: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Access {
    /// Empty lets everybody in.
    pub allow: Vec<IpNet>,
    pub deny: Vec<IpNet>,
}

impl Access {
    pub fn is_open(&self) -> bool {
        self.allow.is_empty() && self.deny.is_empty()
    }

    pub fn admits(&self, client: IpAddr) -> bool {
        let lists = |ranges: &[IpNet]| ranges.iter().any(|range| range.contains(&client));
        !lists(&self.deny) && (self.allow.is_empty() || lists(&self.allow))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum BackendProtocol {
    #[default]
    Http,
    Https,
    /// Whichever of the two the client used.
    Auto,
    Grpc,
    Grpcs,
}

impl BackendProtocol {
    pub fn is_grpc(self) -> bool {
        matches!(self, Self::Grpc | Self::Grpcs)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Canary {
    pub header: Option<(String, HeaderTest)>,
    pub cookie: Option<String>,
    /// At most `total`.
    pub weight: u32,
    pub total: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum HeaderTest {
    AlwaysOrNever,
    Value(String),
    Pattern(String),
}

/// The settings that no annotation overrides.
#[derive(Clone, Debug)]
pub struct Globals {
    /// Of the redirects to HTTPS and to or from `www`.
    pub redirect_status: u16,
    /// Locations that begin with one of these are not redirected to HTTPS.
    pub plain_locations: Vec<String>,
    /// Port 80 leads to a server that redirects every request to HTTPS.
    pub redirects_all: bool,
}
