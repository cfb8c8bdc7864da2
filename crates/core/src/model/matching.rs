//! Which requests a rule's conditions take, as an ALB decides it.

use std::net::IpAddr;

use ipnet::IpNet;
use lbc_aws_types::{Condition, Patterns};

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub method: String,
    pub host: String,
    pub path: String,
    pub query: Vec<(String, String)>,
    pub headers: Vec<(String, String)>,
    /// `None` passes no source condition.
    pub source: Option<IpAddr>,
}

impl Request {
    pub fn get(host: &str, path: &str) -> Self {
        Self { method: "GET".into(), host: host.into(), path: path.into(), ..Self::default() }
    }
}

pub fn matches(conditions: &[Condition], request: &Request) -> bool {
    conditions.iter().all(|condition| match condition {
        Condition::Host(patterns) => accepts(patterns, &request.host, LetterCase::Ignored),
        Condition::Path(patterns) => accepts(patterns, &request.path, LetterCase::Kept),
        Condition::Header { name, patterns } => {
            let mut values = request.headers.iter().filter(|(header, _)| header.eq_ignore_ascii_case(name));
            values.any(|(_, value)| accepts(patterns, value, LetterCase::Ignored))
        }
        Condition::Method(methods) => methods.contains(&request.method),
        Condition::Query(pairs) => pairs.iter().any(|pair| {
            request.query.iter().any(|(key, value)| {
                pair.key.as_ref().is_none_or(|wanted| fits_in_case(wanted, key, LetterCase::Ignored))
                    && fits_in_case(&pair.value, value, LetterCase::Ignored)
            })
        }),
        Condition::SourceIp(networks) => request.source.is_some_and(|source| {
            networks.iter().filter_map(|network| network.parse::<IpNet>().ok()).any(|network| network.contains(&source))
        }),
        Condition::Unknown(_) => false,
    })
}

/// Whether some request may pass both lists. Hosts, paths and methods are compared; the rest is assumed to overlap.
pub fn overlaps(one: &[Condition], other: &[Condition]) -> bool {
    let intersect = |a: &Patterns, b: &Patterns, case| {
        !a.regexes.is_empty()
            || !b.regexes.is_empty()
            || a.values.iter().any(|a| b.values.iter().any(|b| share_a_text(a, b, case)))
    };
    one.iter().all(|a| {
        other.iter().all(|b| match (a, b) {
            (Condition::Host(a), Condition::Host(b)) => intersect(a, b, LetterCase::Ignored),
            (Condition::Path(a), Condition::Path(b)) => intersect(a, b, LetterCase::Kept),
            (Condition::Method(a), Condition::Method(b)) => a.iter().any(|method| b.contains(method)),
            _ => true,
        })
    })
}

/// Far more rules than any ALB may have. Comparing with no more keeps the time linear.
pub const COMPARED: usize = 500;

/// Whether every request that passes `later` surely passes `earlier`.
pub fn covers(earlier: &[Condition], later: &[Condition]) -> bool {
    let all_within = |wide: &Patterns, narrow: &Patterns| {
        narrow != ANY
            && narrow.regexes.iter().all(|regex| wide.regexes.contains(regex))
            && narrow.values.iter().all(|value| wide.values.iter().any(|pattern| subsumes(pattern, value)))
    };
    earlier.iter().all(|condition| match condition {
        Condition::Host(wide) => all_within(wide, hosts(later)),
        Condition::Path(wide) => {
            wide.values.iter().any(|path| path == "/*" || path == "*") || all_within(wide, paths(later))
        }
        other => later.contains(other),
    })
}

fn subsumes(wide: &str, narrow: &str) -> bool {
    wide == narrow
        || wide.strip_suffix('*').is_some_and(|start| narrow.starts_with(start))
        || wide.strip_prefix('*').is_some_and(|end| narrow.ends_with(end))
}

/// What a rule without a condition of that kind has.
pub const ANY: &Patterns = &Patterns { values: Vec::new(), regexes: Vec::new() };

pub fn hosts(conditions: &[Condition]) -> &Patterns {
    conditions
        .iter()
        .find_map(|one| if let Condition::Host(patterns) = one { Some(patterns) } else { None })
        .unwrap_or(ANY)
}

pub fn paths(conditions: &[Condition]) -> &Patterns {
    conditions
        .iter()
        .find_map(|one| if let Condition::Path(patterns) = one { Some(patterns) } else { None })
        .unwrap_or(ANY)
}

pub fn takes_host(patterns: &Patterns, host: &str) -> bool {
    accepts(patterns, host, LetterCase::Ignored)
}

/// Whether a certificate with this name is valid for the host. Its wildcard stands for exactly one label.
pub fn certifies(name: &str, host: &str) -> bool {
    match name.strip_prefix("*.") {
        Some(parent) => host.split_once('.').is_some_and(|(_, rest)| rest == parent),
        None => name == host,
    }
}

/// Whether the text fits a pattern with the wildcards `*` and `?`, letter case included.
pub fn fits(pattern: &str, text: &str) -> bool {
    fits_in_case(pattern, text, LetterCase::Kept)
}

#[derive(Clone, Copy, PartialEq)]
enum LetterCase {
    Kept,
    Ignored,
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Any,
    One,
    Exactly(char),
}

fn accepts(patterns: &Patterns, text: &str, case: LetterCase) -> bool {
    let found_by = |regex: &String| {
        let regex = regex_lite::RegexBuilder::new(regex).case_insensitive(case == LetterCase::Ignored).build();
        regex.is_ok_and(|regex| regex.is_match(text))
    };
    patterns.values.iter().any(|pattern| fits_in_case(pattern, text, case)) || patterns.regexes.iter().any(found_by)
}

fn fits_in_case(pattern: &str, text: &str, case: LetterCase) -> bool {
    meet(&glob(pattern, case), &text.chars().map(|letter| literal(letter, case)).collect::<Vec<_>>())
}

fn share_a_text(one: &str, other: &str, case: LetterCase) -> bool {
    let is_literal = |pattern: &str| !pattern.contains(['*', '?']);
    match case {
        // Most hosts are literal, and a group compares each of its rules with each.
        LetterCase::Ignored if is_literal(one) && is_literal(other) => one.eq_ignore_ascii_case(other),
        _ => {
            agree_up_to_a_wildcard(one.bytes(), other.bytes())
                && agree_up_to_a_wildcard(one.bytes().rev(), other.bytes().rev())
                && meet(&glob(one, case), &glob(other, case))
        }
    }
}

/// It rules most pairs of patterns out, at far less cost than [`meet`].
fn agree_up_to_a_wildcard(one: impl Iterator<Item = u8>, other: impl Iterator<Item = u8>) -> bool {
    let is_literal = |byte: &u8| !matches!(byte, b'*' | b'?');
    one.take_while(is_literal).zip(other.take_while(is_literal)).all(|(a, b)| a.eq_ignore_ascii_case(&b))
}

fn literal(letter: char, case: LetterCase) -> Token {
    Token::Exactly(if case == LetterCase::Ignored { letter.to_ascii_lowercase() } else { letter })
}

fn glob(pattern: &str, case: LetterCase) -> Vec<Token> {
    let token = |letter| match letter {
        '*' => Token::Any,
        '?' => Token::One,
        letter => literal(letter, case),
    };
    pattern.chars().map(token).collect()
}

/// Whether some text fits both patterns. `row[j]` says so for the rest of `a` and `b[j..]`.
fn meet(a: &[Token], b: &[Token]) -> bool {
    let mut row = vec![true; b.len() + 1];
    for j in (0..b.len()).rev() {
        row[j] = row[j + 1] && b[j] == Token::Any;
    }
    for &left in a.iter().rev() {
        let mut diagonal = row[b.len()];
        row[b.len()] &= left == Token::Any;
        for j in (0..b.len()).rev() {
            let below = row[j];
            row[j] = match (left, b[j]) {
                (Token::Any, _) | (_, Token::Any) => below || row[j + 1],
                (Token::Exactly(x), Token::Exactly(y)) => x == y && diagonal,
                _ => diagonal,
            };
            diagonal = below;
        }
    }
    row[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(values: &[&str]) -> Vec<Condition> {
        vec![Condition::Path(Patterns::plain(values.iter().copied()))]
    }

    #[test]
    fn patterns_cover_the_whole_value() {
        let takes = |pattern, request| matches(&path(&[pattern]), &Request::get("example.com", request));
        assert!(takes("/a/*", "/a/") && takes("/a/*", "/a/b/c") && takes("/?", "/x"));
        assert!(!takes("/a/*", "/a") && !takes("/a", "/A") && !takes("/?", "/") && !takes("/a", "/*"));
    }

    #[test]
    fn hosts_ignore_case_and_wildcards_cross_dots() {
        let conditions = [Condition::Host(Patterns::plain(["*.example.com"]))];
        assert!(matches(&conditions, &Request::get("A.b.Example.com", "/")));
        assert!(!matches(&conditions, &Request::get("example.com", "/")));
    }

    #[test]
    fn a_certificates_wildcard_covers_one_label() {
        assert!(certifies("*.example.com", "shop.example.com"));
        assert!(certifies("*.example.com", "*.example.com"));
        assert!(!certifies("*.example.com", "example.com"));
        assert!(!certifies("*.example.com", "a.b.example.com"));
        assert!(!certifies("shop.example.com", "*.example.com"));
    }

    #[test]
    fn overlap_needs_a_common_request() {
        assert!(overlaps(&path(&["/*"]), &path(&["/api", "/api/*"])));
        assert!(overlaps(&path(&["/a*"]), &path(&["*.png"])));
        assert!(!overlaps(&path(&["/a", "/a/*"]), &path(&["/ab", "/ab/*"])));
    }
}
