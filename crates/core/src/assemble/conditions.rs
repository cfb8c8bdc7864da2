//! The conditions of an ALB's rules: how many one may have, and when one rule hides another.

use lbc_aws_types::{Condition, Patterns};

use super::Fault;
use crate::annotations::quote;
use crate::model::matching::{ANY, MAX_VALUES_PER_RULE, value_count};
pub use crate::model::matching::{hosts, paths};

/// Far more rules than any ALB may have. Comparing with no more keeps the time linear.
pub const COMPARED: usize = 500;

/// AWS's limit on one value of a condition. It also keeps comparing two patterns cheap.
const LONGEST_VALUE: usize = 128;

pub fn check_lengths(patterns: &Patterns) -> Result<(), Fault> {
    match patterns.values.iter().chain(&patterns.regexes).find(|value| value.chars().count() > LONGEST_VALUE) {
        None => Ok(()),
        Some(value) => Err(Fault::invalid(
            format!("{} is longer than the {LONGEST_VALUE} characters that AWS allows in a condition", quote(value)),
            "shorten it",
        )),
    }
}

/// `fix` says how to do with fewer values.
pub fn check_value_count(conditions: &[Condition], fix: &str) -> Result<(), Fault> {
    for condition in conditions {
        if let Condition::Host(patterns) | Condition::Path(patterns) | Condition::Header { patterns, .. } = condition {
            check_lengths(patterns)?;
        }
    }
    match value_count(conditions) {
        0..=MAX_VALUES_PER_RULE => Ok(()),
        count => Err(Fault::invalid(
            format!(
                "a rule would have {count} condition values, where AWS allows 5; its host counts as one, and a Prefix path as two"
            ),
            fix,
        )),
    }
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
