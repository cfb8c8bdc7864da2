//! The conditions of an ALB's rules: how many one may have, and when one rule hides another.

use lbc_aws::{Condition, Patterns};

use super::Fault;

/// AWS's limit, which no quota lifts.
const MAX_VALUES_PER_RULE: usize = 5;

/// Far more rules than any ALB may have. Comparing with no more keeps the time linear.
pub const COMPARED: usize = 500;

pub fn check_value_count(conditions: &[Condition], fix: &str) -> Result<(), Fault> {
    match conditions.iter().map(value_count).sum() {
        0..=MAX_VALUES_PER_RULE => Ok(()),
        count => Err(Fault::invalid(
            format!(
                "a rule would have {count} condition values, where AWS allows 5; its host counts as one, and a Prefix path as two"
            ),
            fix,
        )),
    }
}

fn value_count(condition: &Condition) -> usize {
    match condition {
        Condition::Host(patterns) | Condition::Path(patterns) | Condition::Header { patterns, .. } => {
            patterns.values.len() + patterns.regexes.len()
        }
        Condition::Method(values) | Condition::SourceIp(values) => values.len(),
        Condition::Query(pairs) => pairs.len(),
        Condition::Unknown(_) => 0,
    }
}

const ANY: &Patterns = &Patterns { values: Vec::new(), regexes: Vec::new() };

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
