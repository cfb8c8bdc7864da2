//! Requests at and just beside every edge of a server's configuration.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr};

use crate::cli::migrate::nginx::convert::can_be_bypassed;
use crate::cli::migrate::nginx::exchange::Request;
use crate::cli::migrate::nginx::model::{Access, Canary, HeaderTest, Location, NameKind, Nginx, Server};
use crate::cli::migrate::nginx::pattern;

/// From a range for documentation.
const STRANGER: IpAddr = IpAddr::V4(Ipv4Addr::new(203, 0, 113, 10));

type Headers = BTreeMap<String, String>;

/// One for each name of nginx, and some that only look like one.
pub fn hosts(nginx: &Nginx) -> Vec<String> {
    let examples = nginx.names.iter().flat_map(|name| match name.kind {
        NameKind::Redirected | NameKind::Exact => vec![name.text.clone()],
        NameKind::WildcardAlias | NameKind::WildcardHost => {
            ["any", "any.any"].map(|labels| name.text.replacen('*', labels, 1)).into()
        }
        NameKind::CatchAll => vec!["unlisted.invalid".into()],
    });
    examples.collect()
}

/// The plainest come first, since the first that shows a difference is its example.
pub fn for_host(nginx: &Nginx, server: &Server, host: &str, https: bool) -> Vec<Request> {
    let request =
        |target: &str, client, headers| Request { https, host: host.into(), target: target.into(), client, headers };
    let (mut plain, mut unusual) = (Vec::new(), Vec::new());
    for location in &server.locations {
        let clients = clients(&location.directives.access);
        let canary = location.backend.as_ref().and_then(|backend| nginx.upstreams.alternative(backend));
        let headers = canary.map(|canary| headers(&canary.policy)).unwrap_or_default();
        for path in paths(server, location) {
            plain.extend(clients.iter().map(|client| request(&path, *client, Headers::new())));
            for client in BTreeSet::from([clients[0], STRANGER]) {
                plain.extend(headers.iter().map(|headers| request(&path, client, headers.clone())));
                unusual.extend(near(&path, server).iter().map(|target| request(target, client, Headers::new())));
            }
        }
    }
    let mut seen = BTreeSet::new();
    plain.into_iter().chain(unusual).filter(|request| seen.insert(request.clone())).collect()
}

fn paths(server: &Server, location: &Location) -> Vec<String> {
    let Some(branches) = pattern::parse(&location.path).ok().filter(|_| server.uses_regex) else {
        return vec![location.path.clone()];
    };
    let examples = branches.iter().flat_map(|branch| (0..3).map(|variant| pattern::example(branch, variant)));
    let mut paths: Vec<_> =
        examples.map(|path| if path.starts_with('/') { path } else { format!("/{path}") }).collect();
    paths.dedup();
    paths
}

fn near(path: &str, server: &Server) -> Vec<String> {
    let stem = path.trim_end_matches('/');
    let endings = ["", "/", "x", "/x/y.z", "?a=1", "/x?a=1&b=/c"];
    let mut targets: Vec<_> = endings.map(|ending| format!("{stem}{ending}")).into();
    targets.push(path.to_ascii_uppercase());
    if let Some((first, rest)) = path.as_bytes().get(1).zip(path.get(2..)).filter(|_| can_be_bypassed(server)) {
        targets.extend([format!("/{path}"), format!("/x/..{path}"), format!("/%{first:02x}{rest}")]);
    }
    // A rule for a server without such paths need not be tried with them.
    targets.retain(|target| target.starts_with('/') && (can_be_bypassed(server) || !target.contains("//")));
    targets
}

/// One that is let in comes first, if there is any.
fn clients(access: &Access) -> Vec<IpAddr> {
    let edges = access.allow.iter().chain(&access.deny).flat_map(|range| [range.network(), range.broadcast()]);
    let mut clients: Vec<_> = [STRANGER].into_iter().chain(edges).collect();
    clients.sort_by_key(|client| !access.admits(*client));
    clients
}

fn headers(policy: &Canary) -> Vec<Headers> {
    let mut singles = Vec::new();
    if let Some((name, test)) = &policy.header {
        let wanted = match test {
            HeaderTest::AlwaysOrNever => "always".into(),
            HeaderTest::Value(value) => value.clone(),
            HeaderTest::Pattern(text) => {
                pattern::parse(text).map(|all| pattern::example(&all[0], 0)).unwrap_or_default()
            }
        };
        let values = [wanted.clone(), "never".into(), format!("x{wanted}x"), wanted.to_ascii_uppercase()];
        singles.extend(values.map(|value| (name.replace('_', "-"), value)));
    }
    let of_header = singles.clone();
    let mut pairs = Vec::new();
    if let Some(name) = &policy.cookie {
        let values = [
            format!("{name}=always"),
            format!("a=b; {name}=never; c=d"),
            format!("x{name}=always"),
            format!("{name}=ALWAYS"),
        ];
        let cookies = values.map(|value| ("Cookie".to_owned(), value));
        for cookie in &cookies[..2] {
            pairs.extend(of_header.iter().take(2).map(|header| Headers::from([header.clone(), cookie.clone()])));
        }
        singles.extend(cookies);
    }
    singles.into_iter().map(|header| Headers::from([header])).chain(pairs).collect()
}
