//! The Gateway API's order of rules, as far as their conditions tell it.

use lbc_aws_types::Condition;

use super::matching;

/// Whether it is exact, its dots, and its length. The greater host is tried first, and no host last.
pub type HostRank = Option<(bool, usize, usize)>;

pub fn of_host(host: Option<&str>) -> HostRank {
    host.map(|host| (!host.starts_with("*."), host.matches('.').count(), host.len()))
}

/// The greater rule is tried first. This places the live rules of a held route, whose manifest no longer describes them.
pub fn of(conditions: &[Condition]) -> impl Ord + use<> {
    let host = of_host(matching::hosts(conditions).values.first().map(String::as_str));
    let paths = matching::paths(conditions);
    let is_exact = matches!(&paths.values[..], [only] if !only.ends_with('*'));
    let length = paths.values.iter().chain(&paths.regexes).map(String::len).max();
    let count = |is_meant: fn(&Condition) -> bool| conditions.iter().filter(|one| is_meant(one)).count();
    let methods = count(|one| matches!(one, Condition::Method(_)));
    let headers = count(|one| matches!(one, Condition::Header { .. }));
    let query_parameters = count(|one| matches!(one, Condition::Query(_)));
    (host, is_exact, !paths.values.is_empty(), length, methods, headers, query_parameters)
}
