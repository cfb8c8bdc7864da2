//! The `server` and `location` blocks that ingress-nginx makes of Ingresses.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use lbc_core::cluster::{IngressPath, IngressRule, PathType};
use lbc_core::model::matching::certifies;
use regex_lite::{Regex, RegexBuilder};

use super::canaries::Upstreams;
use super::{Directives, Globals, Source};
use crate::cli::migrate::nginx::exchange::Backend;

/// The host of the server that takes the rules without one.
pub const CATCH_ALL: &str = "_";

pub struct Nginx {
    /// From the oldest. Elsewhere a source goes by its place here.
    pub sources: Vec<Source>,
    pub globals: Globals,
    pub servers: BTreeMap<String, Server>,
    /// A request goes to the first that fits.
    pub names: Vec<ServerName>,
    pub upstreams: Upstreams,
}

#[derive(Default)]
pub struct Server {
    /// Every source that names the host, whether or not it has a location.
    pub sources: BTreeSet<usize>,
    /// In the order of the configuration file.
    pub locations: Vec<Location>,
    /// One rewrite or `use-regex` makes a regular expression of every path.
    pub uses_regex: bool,
    /// The oldest source with `spec.tls`.
    pub tls_source: Option<usize>,
    pub aliases: Vec<String>,
}

#[derive(Clone)]
pub struct Location {
    pub path: String,
    pub is_exact: bool,
    /// `None` is nginx's own default backend, which answers 404.
    pub backend: Option<Backend>,
    pub source: Option<usize>,
    pub directives: Rc<Directives>,
    /// It is the `/` that every server has until a path replaces it.
    pub is_implied: bool,
    /// On a server that uses regular expressions, unless the path is none that this program can run.
    pub(super) regex: Option<Regex>,
}

#[derive(Clone)]
pub struct ServerName {
    pub text: String,
    pub kind: NameKind,
    /// The host of its server.
    pub host: String,
}

/// In order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameKind {
    /// `from-to-www-redirect` sends it to its server's host.
    Redirected,
    Exact,
    /// An alias that begins with `*.`, which stands for any number of labels.
    WildcardAlias,
    /// A host that begins with `*.`, which stands for one label.
    WildcardHost,
    CatchAll,
}

impl Location {
    fn new(path: &str, backend: Option<Backend>, source: Option<usize>, directives: Rc<Directives>) -> Self {
        Self { path: path.into(), is_exact: false, backend, source, directives, is_implied: false, regex: None }
    }

    fn implied(backend: Option<Backend>, source: Option<usize>, directives: Rc<Directives>) -> Self {
        Self { is_implied: true, ..Self::new("/", backend, source, directives) }
    }

    pub fn rewrite_target(&self) -> Option<&str> {
        self.directives.rewrite_target.as_deref().filter(|target| *target != self.path)
    }

    fn asks_for_regex(&self) -> bool {
        self.rewrite_target().is_some() || self.directives.use_regex
    }

    /// ingress-nginx reads `ImplementationSpecific` as `Prefix`.
    pub fn is_for(&self, path: &IngressPath) -> bool {
        self.path == path_text(path) && self.is_exact == (path.path_type == Some(PathType::Exact))
    }
}

fn path_text(path: &IngressPath) -> &str {
    if path.path.is_empty() { "/" } else { &path.path }
}

pub(super) fn host_of(rule: &IngressRule) -> &str {
    if rule.host.is_empty() { CATCH_ALL } else { &rule.host }
}

impl Source {
    /// Each with its host.
    pub fn paths(&self) -> impl Iterator<Item = (&str, &IngressPath)> {
        let rules = self.ingress.spec.rules.iter();
        rules.flat_map(|rule| rule.http.iter().flat_map(|http| &http.paths).map(move |path| (host_of(rule), path)))
    }

    pub fn hosts(&self) -> BTreeSet<&str> {
        let rules = &self.ingress.spec.rules;
        rules.iter().map(host_of).chain(rules.is_empty().then_some(CATCH_ALL)).collect()
    }

    pub fn backend_of(&self, path: &IngressPath) -> Option<Backend> {
        Backend::of(&self.ingress.meta.namespace, &path.backend)
    }

    pub fn default_backend(&self) -> Option<Backend> {
        Backend::of(&self.ingress.meta.namespace, self.ingress.spec.default_backend.as_ref()?)
    }

    /// An Ingress that is only in a file is younger than any in the cluster, and a canary younger than its primary.
    pub fn seniority(&self) -> impl Ord + use<> {
        let created = self.ingress.meta.created;
        (created.is_none(), created, created.is_none() && self.directives.canary.is_some(), Reverse(self.name()))
    }
}

impl Nginx {
    /// `sources` are in the order of [`Source::seniority`].
    pub fn new(sources: Vec<Source>, globals: Globals) -> Self {
        let mut upstreams = Upstreams::of(&sources);
        let mut servers = bare_servers(&sources);
        for (place, source) in sources.iter().enumerate() {
            add_locations(&mut servers, &upstreams, place, source);
        }
        upstreams.attach_canaries(&sources, &servers);
        servers.values_mut().for_each(Server::lay_out);
        let names = names(&servers);
        Self { sources, globals, servers, names, upstreams }
    }

    /// The source whose `spec.tls` gives nginx a certificate for this name, which is what turns `ssl-redirect` on.
    pub fn tls_source(&self, name: &str) -> Option<usize> {
        let own = |name: &str| {
            let known = self.names.iter().find(|known| known.text == name && known.kind != NameKind::CatchAll)?;
            let place = self.servers[&known.host].tls_source?;
            // The certificate has to cover an alias. Without reading the Secret, `hosts` is the best evidence.
            let mut listed = self.sources[place].ingress.spec.tls.iter().flat_map(|tls| &tls.hosts);
            (known.host == name || listed.any(|listed| certifies(listed, name))).then_some(place)
        };
        own(name).or_else(|| own(&format!("*.{}", name.split_once('.')?.1)))
    }
}

/// The oldest Ingress of a host gives its `/` a backend and annotations.
fn bare_servers(sources: &[Source]) -> BTreeMap<String, Server> {
    let with_root = |root| Server { locations: vec![root], ..Server::default() };
    let primaries = || sources.iter().enumerate().filter(|(_, source)| source.directives.canary.is_none());
    let takes_all = |source: &Source| source.ingress.spec.rules.is_empty() && source.default_backend().is_some();
    let root = match primaries().find(|(_, source)| takes_all(source)) {
        Some((place, source)) => {
            let Directives { access, upstream_vhost, protocol, .. } = source.directives.as_ref().clone();
            let directives = Directives { access, upstream_vhost, protocol, ..Directives::default() };
            Location::new("/", source.default_backend(), Some(place), directives.into())
        }
        None => Location::implied(None, None, Rc::default()),
    };
    let mut servers = BTreeMap::from([(CATCH_ALL.to_owned(), with_root(root))]);
    for (place, source) in primaries() {
        for host in source.ingress.spec.rules.iter().map(host_of) {
            let root = || Location::implied(source.default_backend(), Some(place), source.directives.clone());
            let server = servers.entry(host.into()).or_insert_with(|| with_root(root()));
            if server.aliases.is_empty() {
                server.aliases = source.directives.aliases.clone();
            }
            if !source.ingress.spec.tls.is_empty() {
                server.tls_source.get_or_insert(place);
            }
        }
    }
    servers
}

fn add_locations(servers: &mut BTreeMap<String, Server>, upstreams: &Upstreams, place: usize, source: &Source) {
    for host in source.hosts() {
        servers.get_mut(host).map(|server| server.sources.insert(place));
    }
    for (host, path) in source.paths() {
        let Some(backend) = source.backend_of(path).filter(|backend| !upstreams.is_canary(backend)) else { continue };
        let Some(Server { locations, .. }) = servers.get_mut(host) else { continue };
        let mut location = Location::new(path_text(path), Some(backend), Some(place), source.directives.clone());
        location.is_exact = path.path_type == Some(PathType::Exact);
        match locations.iter_mut().find(|earlier| earlier.is_for(path)) {
            Some(earlier) if earlier.is_implied => *earlier = location,
            Some(_) => {}
            None => locations.push(location),
        }
    }
}

impl Server {
    /// Longer paths come first. Then the prefix `/a` becomes the prefix `/a/` and the exact `/a`.
    fn lay_out(&mut self) {
        let mut stated = std::mem::take(&mut self.locations);
        stated.sort_by_key(|location| Reverse((location.path.len(), location.path.clone())));
        for location in &stated {
            if location.path == "/" || location.is_exact || location.asks_for_regex() {
                self.locations.push(location.clone());
                continue;
            }
            let slash = if location.path.ends_with('/') { "" } else { "/" };
            self.locations.push(Location { path: format!("{}{slash}", location.path), ..location.clone() });
            if !stated.iter().any(|other| other.is_exact && other.path == location.path) {
                self.locations.push(Location { is_exact: true, ..location.clone() });
            }
        }
        self.uses_regex = self.locations.iter().any(Location::asks_for_regex);
        for location in self.locations.iter_mut().filter(|_| self.uses_regex) {
            location.regex = RegexBuilder::new(&format!("^{}", location.path)).case_insensitive(true).build().ok();
        }
    }

    /// The `app-root` of any location counts for the whole server.
    pub fn app_root(&self) -> Option<(&Location, &str)> {
        self.locations.iter().find_map(|location| Some((location, location.directives.app_root.as_deref()?)))
    }
}

fn names(servers: &BTreeMap<String, Server>) -> Vec<ServerName> {
    let mut names = Vec::new();
    for (host, server) in servers {
        let mut add = |text: &str, kind| names.push(ServerName { text: text.into(), kind, host: host.clone() });
        let kind = match host.as_str() {
            CATCH_ALL => NameKind::CatchAll,
            _ if host.starts_with("*.") => NameKind::WildcardHost,
            _ => NameKind::Exact,
        };
        add(host, kind);
        for alias in server.aliases.iter().filter(|alias| !servers.contains_key(*alias)) {
            add(alias, if alias.starts_with("*.") { NameKind::WildcardAlias } else { NameKind::Exact });
        }
        let twin = host.strip_prefix("www.").map_or_else(|| format!("www.{host}"), String::from);
        let redirects = server.locations.iter().any(|location| location.directives.from_to_www && !location.is_implied);
        if redirects && kind == NameKind::Exact && !servers.contains_key(&twin) {
            add(&twin, NameKind::Redirected);
        }
    }
    let labels = |name: &ServerName| if name.text.starts_with('*') { name.text.matches('.').count() } else { 0 };
    names.sort_by_key(|name| (name.kind, Reverse(labels(name))));
    let mut taken = BTreeSet::new();
    names.retain(|name| taken.insert(name.text.clone()));
    names
}
