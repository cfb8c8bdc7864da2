//! What an ALB rule does with a request: conditions, redirects and transforms.

use std::net::IpAddr;

use ipnet::IpNet;
use regex_lite::{Regex, RegexBuilder};
use serde_json::Value;

use super::{Answer, Probe};
use crate::cloud::elb::config_member;
use crate::cloud::params::{Members, wildcard_match};

pub fn satisfies(probe: &Probe, client: IpAddr, condition: &Value) -> bool {
    let field = condition.text("Field");
    let config = &condition[config_member(field)];
    let (path, query) = probe.path_and_query();
    match field {
        "host-header" => matches_text(config, &probe.host, true),
        "path-pattern" => matches_text(config, &normalised(path), false),
        "http-request-method" => config.texts("Values").contains(&probe.method.as_str()),
        "source-ip" => {
            config.texts("Values").iter().any(|range| range.parse::<IpNet>().is_ok_and(|range| range.contains(&client)))
        }
        "http-header" => {
            let mut copies =
                probe.headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case(config.text("HttpHeaderName")));
            copies.any(|(_, value)| matches_text(config, value, true))
        }
        _ => form_urlencoded::parse(query.as_bytes()).any(|(key, value)| {
            let matches = |pair: &Value| {
                matches_any_case(pair.given("Key").unwrap_or("*"), &key) && matches_any_case(pair.text("Value"), &value)
            };
            config.list("Values").iter().any(matches)
        }),
    }
}

fn matches_any_case(pattern: &str, text: &str) -> bool {
    wildcard_match(&pattern.to_lowercase(), &text.to_lowercase())
}

fn matches_text(config: &Value, text: &str, any_case: bool) -> bool {
    let wildcard = if any_case { matches_any_case } else { wildcard_match };
    let regex = |pattern: &&str| {
        RegexBuilder::new(pattern).case_insensitive(any_case).build().is_ok_and(|regex| regex.is_match(text))
    };
    config.texts("Values").iter().any(|pattern| wildcard(pattern, text))
        || config.texts("RegexValues").iter().any(regex)
}

/// Without `.` and `..` segments.
fn normalised(path: &str) -> String {
    let mut kept = Vec::new();
    for segment in path.split('/').skip(1) {
        match segment {
            "." => {}
            ".." => drop(kept.pop()),
            _ => kept.push(segment),
        }
    }
    format!("/{}", kept.join("/"))
}

pub fn redirect(probe: &Probe, config: &Value) -> Answer {
    let (path, query) = probe.path_and_query();
    let port = probe.port.to_string();
    let originals = [
        ("#{protocol}", probe.scheme.as_str()),
        ("#{host}", &probe.host),
        ("#{port}", &port),
        ("#{path}", path.strip_prefix('/').unwrap_or(path)),
        ("#{query}", query),
    ];
    let part = |member| {
        originals
            .iter()
            .fold(config.text(member).to_owned(), |text, (keyword, original)| text.replace(keyword, original))
    };
    let mut location =
        format!("{}://{}:{}{}", part("Protocol").to_lowercase(), part("Host"), part("Port"), part("Path"));
    if !part("Query").is_empty() {
        location = format!("{location}?{}", part("Query"));
    }
    Answer::Redirect { status: if config["StatusCode"] == "HTTP_301" { 301 } else { 302 }, location }
}

/// The request as it leaves for the target, or `None` if a rewrite has spoilt it.
pub fn transformed(probe: &Probe, transforms: &[Value]) -> Option<Probe> {
    let mut probe = probe.clone();
    for transform in transforms {
        let kind = transform.text("Type");
        let rewrite = &transform[config_member(kind)]["Rewrites"][0];
        let text = if kind == "url-rewrite" { &mut probe.target } else { &mut probe.host };
        // AWS ends a capture's number at the first other character; this crate would read `$1a` as a name.
        let replacement = Regex::new(r"\$(\d+)").ok()?.replace_all(rewrite.text("Replace"), "$${${1}}");
        *text = Regex::new(rewrite.text("Regex")).ok()?.replace(text, replacement.as_ref()).into_owned();
    }
    (probe.target.starts_with('/') && !probe.host.is_empty()).then_some(probe)
}
