//! The way of a request through nginx's phases: server, location, rewrites, access, backend.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use regex_lite::Captures;

use super::{Location, NameKind, Nginx, Server, ServerName};
use crate::cli::migrate::nginx::exchange::{Answer, Request};

/// What nginx escapes in a path that it has rewritten.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'%').add(b'?');

impl Nginx {
    /// With the location that gave the answer, if one did.
    pub fn answer(&self, request: &Request) -> (Answer, Option<&Location>) {
        if self.globals.redirects_all && !request.https {
            return (Answer::redirect(308, &format!("https://{}{}", request.host, request.target)), None);
        }
        let Some(path) = normalised(request.path()) else { return (Answer::Status(400), None) };
        let Some(name) = self.name_for(&request.host) else { return (Answer::Status(404), None) };
        let server = &self.servers[&name.host];
        if name.kind == NameKind::Redirected {
            let url = format!("{}://{}{}", request.scheme(), name.host, without_last_slash(&request.target));
            let asking = server.locations.iter().find(|location| location.directives.from_to_www);
            return (Answer::redirect(self.globals.redirect_status, &url), asking);
        }
        if let Some((location, root)) = server.app_root().filter(|_| path == "/") {
            return (Answer::redirect(302, &absolute(root, request)), Some(location));
        }
        match server.locate(&path) {
            Found::Location(location) => (self.answer_in(location, &path, request), Some(location)),
            Found::WithSlash(location) => {
                let url = format!("{}{}", location.path, request.query());
                (Answer::redirect(301, &absolute(&url, request)), Some(location))
            }
            Found::Nothing => (Answer::Status(404), None),
        }
    }

    pub fn name_for(&self, host: &str) -> Option<&ServerName> {
        let host = host.to_ascii_lowercase();
        let is_label = |text: &str| text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter));
        self.names.iter().find(|name| {
            let before = || host.strip_suffix(&name.text[1..]).filter(|before| !before.is_empty());
            match name.kind {
                NameKind::Redirected | NameKind::Exact => name.text == host,
                NameKind::WildcardAlias => before().is_some(),
                NameKind::WildcardHost => before().is_some_and(is_label),
                NameKind::CatchAll => true,
            }
        })
    }

    pub fn redirects_to_https(&self, location: &Location, host: &str) -> bool {
        let directives = &location.directives;
        let is_exempt = self.globals.plain_locations.iter().any(|start| location.path.starts_with(start));
        !is_exempt && (directives.force_ssl_redirect || (directives.ssl_redirect && self.tls_source(host).is_some()))
    }

    /// Redirects come before the access lists, so they reach every client.
    fn answer_in(&self, location: &Location, path: &str, request: &Request) -> Answer {
        let directives = &location.directives;
        if let Some((status, url)) = &directives.redirect {
            return Answer::redirect(*status, &absolute(url, request));
        }
        let mut target = request.target.clone();
        let captures = location.regex.as_ref().and_then(|regex| regex.captures(path));
        if let Some((template, captures)) = location.rewrite_target().zip(captures) {
            let rewritten = with_captures(template, &captures);
            target = format!("{}{}", utf8_percent_encode(&rewritten, ESCAPED), request.query());
            if template.starts_with("http://") || template.starts_with("https://") {
                return Answer::redirect(302, &target);
            }
            if rewritten.is_empty() {
                return Answer::Status(500);
            }
        }
        if !request.https && self.redirects_to_https(location, &request.host) {
            let kept = &request.target;
            let kept = if directives.preserve_trailing_slash { kept } else { without_last_slash(kept) };
            return Answer::redirect(self.globals.redirect_status, &format!("https://{}{kept}", request.host));
        }
        if !directives.access.admits(request.client) {
            return Answer::Status(403);
        }
        let Some(backend) = &location.backend else { return Answer::Status(404) };
        let host = directives.upstream_vhost.clone().unwrap_or_else(|| request.host.clone());
        Answer::Forward { shares: self.upstreams.choose(backend, request), target, host }
    }
}

enum Found<'a> {
    Location(&'a Location),
    /// The path lacks only the slash at the end of this location's.
    WithSlash(&'a Location),
    Nothing,
}

impl Server {
    fn locate(&self, path: &str) -> Found<'_> {
        let all = || self.locations.iter();
        if self.uses_regex {
            let found = all().find(|location| location.regex.as_ref().is_some_and(|regex| regex.is_match(path)));
            return found.map_or(Found::Nothing, Found::Location);
        }
        if let Some(exact) = all().find(|location| location.is_exact && location.path == path) {
            return Found::Location(exact);
        }
        let prefixes = all().filter(|location| !location.is_exact && path.starts_with(&location.path));
        let longest = prefixes.max_by_key(|location| location.path.len());
        match (all().find(|location| location.path.strip_suffix('/') == Some(path)), longest) {
            (_, Some(whole)) if whole.path == path => Found::Location(whole),
            (Some(location), _) => Found::WithSlash(location),
            (None, longest) => longest.map_or(Found::Nothing, Found::Location),
        }
    }
}

/// Decoded, and without dot segments and double slashes. `None` if it climbs above the root.
fn normalised(path: &str) -> Option<String> {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    let mut kept = Vec::new();
    for segment in decoded.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(kept.pop()?),
            _ => kept.push(segment),
        }
    }
    let is_folder = matches!(decoded.rsplit('/').next(), Some("" | "." | ".."));
    Some(format!("/{}{}", kept.join("/"), if is_folder && !kept.is_empty() { "/" } else { "" }))
}

fn with_captures(template: &str, captures: &Captures) -> String {
    let mut parts = template.split('$');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let mut rest = part.chars();
        let number = rest.next().and_then(|digit| digit.to_digit(10));
        text.extend(number.and_then(|number| captures.get(number as usize)).map(|capture| capture.as_str()));
        text.extend(rest);
    }
    text
}

fn absolute(url: &str, request: &Request) -> String {
    let url = if url.starts_with('/') { format!("$scheme://$host{url}") } else { url.into() };
    url.replace("$scheme", request.scheme()).replace("$host", &request.host).replace("$request_uri", &request.target)
}

fn without_last_slash(target: &str) -> &str {
    target.strip_suffix('/').unwrap_or(target)
}
