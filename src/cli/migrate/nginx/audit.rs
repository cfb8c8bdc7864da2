//! The model of one class, and what stands in the way of each of its hosts before anything is converted.

use std::collections::{BTreeMap, BTreeSet};

use lbc_core::annotations::quote;
use lbc_core::cluster::{Ingress, Object, PathType};

use super::annotations;
use super::findings::{BehindAlb, Caveat, Obstacle};
use super::input::{Class, Objects};
use super::model::{CATCH_ALL, Nginx, Server, Source};

pub struct Audit {
    pub nginx: Nginx,
    /// Of each source.
    pub caveats: Vec<Vec<Caveat>>,
    /// Those of all sources.
    pub idle_keys: BTreeSet<String>,
    /// By host. A host that has any is blocked.
    pub obstacles: BTreeMap<String, Vec<Obstacle>>,
}

fn label(source: &Source) -> String {
    source.ingress.object_ref().to_string()
}

fn states_access(source: &Source) -> bool {
    source.ingress.meta.annotations.iter().any(|(key, _)| key.ends_with("list-source-range"))
}

impl Audit {
    /// `has_direct_clients` says that no proxy will be between the clients and the ALB.
    pub fn of(class: &Class, objects: &Objects, has_direct_clients: bool, ignored_keys: &[String]) -> Self {
        let (config, prefix) = (&class.installation.config, class.installation.prefix());
        let read = |ingress: &&Ingress| {
            let (directives, mut findings) = annotations::read(ingress, &prefix, config);
            findings.obstacles.retain(|obstacle| !(obstacle.is_unknown && ignored_keys.contains(&obstacle.field)));
            (Source { ingress: (*ingress).clone(), directives: directives.into() }, findings)
        };
        let mut read: Vec<_> = class.ingresses.iter().map(read).collect();
        read.sort_by_cached_key(|(source, _)| source.seniority());
        let (sources, findings): (Vec<_>, Vec<_>) = read.into_iter().unzip();
        let nginx = Nginx::new(sources, config.globals.clone());

        let mut found: Vec<(&str, Obstacle)> = Vec::new();
        for (source, findings) in nginx.sources.iter().zip(&findings) {
            let mut own = [&findings.obstacles[..], &config.findings.obstacles, &of_backends(source, objects)].concat();
            own.extend(
                config
                    .address_header
                    .as_ref()
                    .filter(|_| !has_direct_clients)
                    .and_then(|name| behind_a_proxy(source, name)),
            );
            for host in source.hosts() {
                found.extend(own.iter().map(|obstacle| (host, obstacle.clone())));
                found.extend(of_host(source, host, &nginx, class).map(|obstacle| (host, obstacle)));
            }
            found.extend(of_paths(source));
        }
        found.extend(duplicate_paths(&nginx));
        for (host, server) in &nginx.servers {
            let of_server = [duplicate_location(server, &nginx), unknown_founder(host, server, &nginx)];
            found.extend(of_server.into_iter().flatten().map(|obstacle| (host.as_str(), obstacle)));
        }
        let found: Vec<_> = found.into_iter().map(|(host, obstacle)| (host.to_owned(), obstacle)).collect();
        let idle_keys = findings.iter().flat_map(|one| one.idle_keys.clone()).collect();
        let caveats = findings.into_iter().map(|one| [one.caveats, config.findings.caveats.clone()].concat()).collect();
        let mut audit = Self { nginx, caveats, idle_keys, obstacles: BTreeMap::new() };
        for (host, obstacle) in found {
            audit.block(&host, obstacle);
        }
        audit
    }

    /// Whether the obstacle is new.
    pub fn block(&mut self, host: &str, obstacle: Obstacle) -> bool {
        let known = self.obstacles.entry(host.into()).or_default();
        let is_new = !known.contains(&obstacle);
        known.extend(is_new.then_some(obstacle));
        is_new
    }

    /// Such as `Ingress shop/web`, for the oldest of the host.
    pub fn owner_of(&self, host: &str) -> String {
        let first = self.nginx.servers.get(host).and_then(|server| server.sources.first());
        first.map(|place| label(&self.nginx.sources[*place])).unwrap_or_default()
    }
}

fn behind_a_proxy(source: &Source, header: &str) -> Option<Obstacle> {
    let reason =
        format!("nginx takes the client's address from the header {}, and an ALB from the connection", quote(header));
    let choices =
        "pass --direct-clients if no CDN or proxy will be in front of the ALB, or else move the list into AWS WAF";
    let obstacle = Obstacle::new(&label(source), "its source ranges", reason, choices);
    (!source.directives.access.is_open()).then(|| obstacle.behind_alb(BehindAlb::NeedsClientAddress))
}

fn of_backends(source: &Source, objects: &Objects) -> Vec<Obstacle> {
    let backends = source.paths().filter_map(|(_, path)| source.backend_of(path)).chain(source.default_backend());
    let obstacles = backends.filter_map(|backend| {
        let (reason, choices) = match objects.get("Service", &backend.namespace, &backend.service) {
            Some(service) if service["spec"]["type"] == "ExternalName" => (
                "it is an ExternalName Service, and an ALB takes no host name as a target",
                "list its addresses in an EndpointSlice of a Service with aws-lbc/external-targets",
            ),
            None if objects.is_whole_cluster && source.directives.canary.is_some() => {
                ("the canary's Service does not exist", "create it, or delete the canary")
            }
            _ => return None,
        };
        Some(Obstacle::new(&label(source), &format!("backend {}", quote(&backend.service)), reason, choices))
    });
    obstacles.collect()
}

fn of_host(source: &Source, host: &str, nginx: &Nginx, class: &Class) -> Option<Obstacle> {
    if !nginx.servers.contains_key(host) {
        let reason = format!("no other Ingress of its class has the host {}", quote(host));
        return Some(Obstacle::new(&label(source), "canary", reason, "add its primary to the input, or delete it"));
    }
    let has_host =
        |other: &&&Ingress| other.spec.rules.iter().any(|rule| *rule.host == *host.trim_start_matches(CATCH_ALL));
    let other = class.doubtful.iter().find(has_host)?;
    let reason =
        format!("it has this host too, and the nginx of the class {} may serve it as well", quote(&class.name));
    let choices = "give both Ingresses one class, or give each IngressClass a controller of its own";
    let obstacle = Obstacle::new(&other.object_ref().to_string(), "spec.ingressClassName", reason, choices);
    Some(obstacle.behind_alb(BehindAlb::NeedsClientAddress))
}

fn of_paths(source: &Source) -> impl Iterator<Item = (&str, Obstacle)> {
    let is_usual = |path: &str| {
        path.chars().all(|letter| letter.is_ascii_graphic() && letter != '%')
            && (path.is_empty() || path.starts_with('/'))
    };
    source.paths().filter_map(move |(host, path)| {
        let (reason, choices) = match source.backend_of(path) {
            None => ("its backend is not a Service", "name one under backend.service"),
            Some(_) if is_usual(&path.path) => return None,
            Some(_) => (
                "it lacks the first slash, or has characters that clients escape, which an ALB may not decode as nginx does",
                "use another path",
            ),
        };
        Some((host, Obstacle::new(&label(source), &format!("path {}", quote(&path.path)), reason, choices)))
    })
}

/// nginx serves the oldest Ingress of a path, and ignores the others' annotations, a canary's among them.
fn duplicate_paths(nginx: &Nginx) -> Vec<(&str, Obstacle)> {
    let mut firsts = BTreeMap::new();
    let mut found = Vec::new();
    let (canaries, primaries): (Vec<_>, Vec<_>) = nginx.sources.iter().partition(|one| one.directives.canary.is_some());
    for source in primaries.into_iter().chain(canaries) {
        for (host, path) in source.paths() {
            let key = (host, path.path.trim_start_matches('/'), path.path_type == Some(PathType::Exact));
            let (first, backend) = firsts.entry(key).or_insert((source, source.backend_of(path)));
            let is_alike = first.directives == source.directives && *backend == source.backend_of(path);
            let is_undated = source.ingress.meta.created.is_none() && first.ingress.meta.created.is_none();
            let is_contest = source.directives.canary.is_none() && !std::ptr::eq(*first, source);
            let (reason, choices) = if states_access(source) && first.directives.access != source.directives.access {
                (
                    format!("nginx ignores its source ranges, and uses those of {}", label(first)),
                    "give both the same ranges",
                )
            } else if is_contest && is_undated && !is_alike {
                (
                    format!("{} has this path too, and files do not say which is older", label(first)),
                    "remove one, or use --from-cluster",
                )
            } else {
                continue;
            };
            found.push((host, Obstacle::new(&label(source), &format!("path {}", quote(&path.path)), reason, choices)));
        }
    }
    found
}

fn duplicate_location(server: &Server, nginx: &Nginx) -> Option<Obstacle> {
    let mut seen = BTreeSet::new();
    let twice = server.locations.iter().find(|one| !server.uses_regex && !seen.insert((&one.path, one.is_exact)))?;
    let reason = "the host has this prefix with and without the last slash, and nginx refuses such a configuration";
    let field = format!("path {}", quote(&twice.path));
    Some(Obstacle::new(&label(&nginx.sources[twice.source?]), &field, reason, "remove one of the two"))
}

/// A host's oldest Ingress decides on its aliases, and on the requests that no path takes.
fn unknown_founder(host: &str, server: &Server, nginx: &Nginx) -> Option<Obstacle> {
    let sources = server.sources.iter().map(|place| &nginx.sources[*place]);
    let undated: Vec<_> =
        sources.filter(|one| one.ingress.meta.created.is_none() && one.directives.canary.is_none()).collect();
    let has_implied_root = server.locations.iter().any(|location| location.is_implied);
    let root = |source: &Source| {
        let decides = if host == CATCH_ALL { source.ingress.spec.rules.is_empty() } else { has_implied_root };
        let served = source.default_backend().map(|backend| (backend, source.directives.access.clone()));
        decides.then(|| (served, source.directives.redirect.clone()))
    };
    let aliases = |source: &Source| Some(source.directives.aliases.clone()).filter(|aliases| !aliases.is_empty());
    let (field, (first, other)) = match (first_dispute(&undated, root), first_dispute(&undated, aliases)) {
        (Some(pair), _) => ("spec.defaultBackend or a redirect", pair),
        (None, pair) => ("server-alias", pair?),
    };
    let reason = format!(
        "{} differs in this, the older one counts for the host, and files do not say which that is",
        label(first)
    );
    Some(Obstacle::new(&label(other), field, reason, "make them agree, or use --from-cluster"))
}

fn first_dispute<'a, T: PartialEq>(
    sources: &[&'a Source],
    opinion: impl Fn(&Source) -> Option<T>,
) -> Option<(&'a Source, &'a Source)> {
    let mut opinions = sources.iter().filter_map(|source| Some((*source, opinion(source)?)));
    let (first, agreed) = opinions.next()?;
    opinions.find(|(_, other)| *other != agreed).map(|(other, _)| (first, other))
}
