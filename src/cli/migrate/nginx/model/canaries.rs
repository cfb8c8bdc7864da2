//! Canaries. nginx keeps one with its primary backend, so it reaches every path and host that has that backend.

use std::collections::BTreeMap;

use regex_lite::Regex;

use super::{CATCH_ALL, Canary, HeaderTest, Server, Source};
use crate::cli::migrate::nginx::exchange::{Backend, Request, Shares};

pub struct Upstreams {
    /// The backends that a canary was the first to name. They get no location.
    canaries: BTreeMap<Backend, Alternative>,
    /// By the primary backend. Only its first canary counts.
    alternatives: BTreeMap<Backend, Alternative>,
}

#[derive(Clone)]
pub struct Alternative {
    pub backend: Backend,
    pub policy: Canary,
    pub source: usize,
}

impl Upstreams {
    pub(super) fn of(sources: &[Source]) -> Self {
        let mut first_users = BTreeMap::new();
        for (place, source) in sources.iter().enumerate() {
            first_users.extend(source.default_backend().map(|backend| (backend, place)));
            for backend in source.paths().filter_map(|(_, path)| source.backend_of(path)) {
                first_users.entry(backend).or_insert(place);
            }
        }
        let canaries = first_users.into_iter().filter_map(|(backend, source)| {
            let policy = sources[source].directives.canary.clone()?;
            Some((backend.clone(), Alternative { backend, policy, source }))
        });
        Self { canaries: canaries.collect(), alternatives: BTreeMap::new() }
    }

    pub(super) fn is_canary(&self, backend: &Backend) -> bool {
        self.canaries.contains_key(backend)
    }

    /// A canary's backend is dropped altogether if one of its paths has no primary.
    pub(super) fn attach_canaries(&mut self, sources: &[Source], servers: &BTreeMap<String, Server>) {
        for source in sources.iter().filter(|source| source.directives.canary.is_some()) {
            let of_default = source.default_backend().map(|backend| (CATCH_ALL, None, backend));
            let of_paths = source.paths().filter_map(|(host, path)| Some((host, Some(path), source.backend_of(path)?)));
            for (host, path, backend) in of_default.into_iter().chain(of_paths) {
                let Some((server, canary)) = servers.get(host).zip(self.canaries.get(&backend)) else { continue };
                let locations = server.locations.iter().filter(|one| path.is_none_or(|path| one.is_for(path)));
                let primaries: Vec<_> = locations.filter_map(|location| location.backend.clone()).collect();
                for primary in &primaries {
                    self.alternatives.entry(primary.clone()).or_insert_with(|| canary.clone());
                }
                if primaries.is_empty() {
                    self.canaries.remove(&backend);
                }
            }
        }
    }

    pub fn alternative(&self, primary: &Backend) -> Option<&Alternative> {
        self.alternatives.get(primary).filter(|canary| self.is_canary(&canary.backend))
    }

    /// The header decides before the cookie, and that before the weight.
    pub(super) fn choose(&self, primary: &Backend, request: &Request) -> Shares {
        let Some(Alternative { backend, policy, .. }) = self.alternative(primary) else {
            return Shares::of([(primary.clone(), 1)]);
        };
        let weight = match by_header(policy, request).or_else(|| by_cookie(policy, request)) {
            Some(true) => policy.total,
            Some(false) => 0,
            None => policy.weight,
        };
        Shares::of([(primary.clone(), policy.total - weight), (backend.clone(), weight)])
    }
}

fn by_header(policy: &Canary, request: &Request) -> Option<bool> {
    let (name, test) = policy.header.as_ref()?;
    let value = request.header(&name.replace('_', "-"))?;
    match test {
        HeaderTest::AlwaysOrNever => always_or_never(value),
        HeaderTest::Value(wanted) => (value == wanted).then_some(true),
        HeaderTest::Pattern(pattern) => Regex::new(pattern).ok()?.is_match(value).then_some(true),
    }
}

fn by_cookie(policy: &Canary, request: &Request) -> Option<bool> {
    let wanted = policy.cookie.as_ref()?;
    let mut cookies = request.header("cookie")?.split(';').filter_map(|cookie| cookie.trim().split_once('='));
    always_or_never(cookies.find(|(name, _)| name.eq_ignore_ascii_case(wanted))?.1)
}

fn always_or_never(value: &str) -> Option<bool> {
    match value {
        "always" => Some(true),
        "never" => Some(false),
        _ => None,
    }
}
