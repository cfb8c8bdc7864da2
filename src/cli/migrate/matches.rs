//! A rule's conditions as an HTTPRoute's host names and matches, and the order that a Gateway gives those.

use lbc_aws::{Condition, Patterns};
use serde_json::{Value, json};

const METHODS: [&str; 9] = ["GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"];

#[derive(Clone, Debug, PartialEq)]
pub enum Path {
    Exact(String),
    Prefix(String),
    Regex(String),
}

#[derive(Clone)]
pub struct ConvertedMatch {
    pub path: Path,
    method: Option<String>,
    headers: Vec<Value>,
    query: Vec<Value>,
}

pub struct Matches {
    /// None stands for all.
    pub hosts: Vec<String>,
    /// Alternatives.
    pub list: Vec<ConvertedMatch>,
    pub sources: Vec<String>,
    /// Paths that these take and the conditions did not.
    pub gained: Vec<String>,
}

impl Matches {
    /// The error completes "an HTTPRoute cannot match".
    pub fn of(conditions: &[Condition]) -> Result<Self, String> {
        let all =
            ConvertedMatch { path: Path::Prefix("/".into()), method: None, headers: Vec::new(), query: Vec::new() };
        let mut matches = Self { hosts: Vec::new(), list: vec![all], sources: Vec::new(), gained: Vec::new() };
        let mut names = Vec::new();
        let mut once = |what: &str, name: &str| {
            let name = format!("{what} {:?}", name.to_lowercase());
            if names.contains(&name) {
                return Err(format!("the {name} twice"));
            }
            names.push(name);
            Ok(())
        };
        for condition in conditions {
            match condition {
                Condition::Host(patterns) => matches.hosts = hosts(patterns)?,
                Condition::Path(patterns) => {
                    let paths = paths(patterns, &mut matches.gained);
                    matches.branch(paths, |one, path| one.path = path);
                }
                Condition::Method(methods) => {
                    if let Some(odd) = methods.iter().find(|method| !METHODS.contains(&method.as_str())) {
                        return Err(format!("the method {odd:?}"));
                    }
                    matches.branch(methods.clone(), |one, method| one.method = Some(method));
                }
                Condition::Header { name, patterns } => {
                    once("header", name)?;
                    matches.branch(header_tests(name, patterns), |one, test| one.headers.push(test));
                }
                Condition::Query(pairs) => {
                    let keys = pairs.iter().map(|pair| pair.key.as_deref().ok_or("a query value without a key"));
                    let keys = keys.collect::<Result<std::collections::BTreeSet<_>, _>>()?;
                    keys.into_iter().try_for_each(|key| once("query key", key))?;
                    let tests = pairs.iter().map(|pair| json!({"name": pair.key, "value": pair.value})).collect();
                    matches.branch(tests, |one, test| one.query.push(test));
                }
                Condition::SourceIp(ranges) => {
                    once("condition", "source-ip")?;
                    matches.sources = ranges.clone();
                }
                Condition::Unknown(field) => return Err(format!("by {field}")),
            }
        }
        Ok(matches)
    }

    fn branch<T: Clone>(&mut self, choices: Vec<T>, set: impl Fn(&mut ConvertedMatch, T)) {
        let with = |one: &ConvertedMatch, choice: &T| {
            let mut one = one.clone();
            set(&mut one, choice.clone());
            one
        };
        self.list = self.list.iter().flat_map(|one| choices.iter().map(|choice| with(one, choice))).collect();
    }

    /// Of each host with each match. Of those that take a request, a Gateway picks the greatest.
    pub fn ranks(&self) -> Vec<[usize; 8]> {
        let hosts = self.hosts.iter().map(String::as_str).chain(self.hosts.is_empty().then_some(""));
        let rank = |host: &str, one: &ConvertedMatch| {
            let (kind, path) = match &one.path {
                Path::Exact(path) => (3, path),
                Path::Prefix(path) => (2, path),
                Path::Regex(path) => (1, path),
            };
            let named = !host.is_empty();
            let precise = !host.starts_with('*');
            // Two precise hosts share no request, so their lengths do not matter.
            let length = if precise { 0 } else { host.len() };
            let method = one.method.is_some().into();
            [named.into(), precise.into(), length, kind, path.len(), method, one.headers.len(), one.query.len()]
        };
        hosts.flat_map(|host| self.list.iter().map(move |one| rank(host, one))).collect()
    }
}

impl ConvertedMatch {
    pub fn to_json(&self) -> Value {
        let (kind, value) = match &self.path {
            Path::Exact(path) => ("Exact", path),
            Path::Prefix(path) => ("PathPrefix", path),
            Path::Regex(path) => ("RegularExpression", path),
        };
        let path = json!({"type": kind, "value": value});
        json!({"path": path, "method": self.method, "headers": self.headers, "queryParams": self.query})
    }
}

pub fn is_host_name(text: &str) -> bool {
    let is_label =
        |label: &str| !label.is_empty() && label.chars().all(|one| one.is_ascii_alphanumeric() || one == '-');
    text.split('.').all(is_label)
}

fn hosts(patterns: &Patterns) -> Result<Vec<String>, String> {
    let odd = patterns.values.iter().find(|host| !is_host_name(host.strip_prefix("*.").unwrap_or(host)));
    match odd.or(patterns.regexes.first()) {
        Some(odd) => Err(format!("the host pattern {odd:?}")),
        None => Ok(patterns.values.iter().map(|host| host.to_lowercase()).collect()),
    }
}

fn paths(patterns: &Patterns, gained: &mut Vec<String>) -> Vec<Path> {
    let has = |path: &str| patterns.values.iter().any(|one| one == path);
    let mut paths = Vec::new();
    for pattern in &patterns.values {
        match pattern.strip_suffix("/*") {
            _ if pattern == "/*" || pattern == "*" => paths.push(Path::Prefix("/".into())),
            Some(stem) if is_plain_path(stem) && !stem.ends_with('/') => {
                gained.extend((!has(stem)).then(|| stem.to_owned()));
                paths.push(Path::Prefix(stem.into()));
            }
            _ if !is_plain_path(pattern) => paths.push(Path::Regex(regex(pattern))),
            _ if has(&format!("{pattern}/*")) && !pattern.ends_with('/') => {}
            _ => paths.push(Path::Exact(pattern.clone())),
        }
    }
    paths.extend(patterns.regexes.iter().cloned().map(Path::Regex));
    paths
}

/// Whether the API takes it as an exact path or a prefix.
fn is_plain_path(path: &str) -> bool {
    let allowed = |one: char| one.is_ascii_alphanumeric() || "-/._~!$&'()+,;=:@".contains(one);
    let has_odd_segment = path.contains("//") || path.split('/').any(|segment| matches!(segment, "." | ".."));
    path.starts_with('/') && path.chars().all(allowed) && !has_odd_segment
}

/// In an exact header value, a comma would separate alternatives.
fn header_tests(name: &str, patterns: &Patterns) -> Vec<Value> {
    let by_regex = |regex: &str| json!({"type": "RegularExpression", "name": name, "value": regex});
    let plain = patterns.values.iter().map(|value| match value.contains(['*', '?']) {
        true => by_regex(&regex(value)),
        false => json!({"name": name, "value": value.replace('\\', r"\\").replace(',', r"\,")}),
    });
    plain.chain(patterns.regexes.iter().map(|regex| by_regex(regex))).collect()
}

fn regex(pattern: &str) -> String {
    let parts = pattern.chars().map(|one| match one {
        '*' => ".*".into(),
        '?' => ".".into(),
        other => regex_lite::escape(&other.to_string()),
    });
    format!("^{}$", parts.collect::<String>())
}
