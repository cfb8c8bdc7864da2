//! The conditions of an ALB's rules: when one rule hides another.

use lbc_aws_types::{Condition, Patterns};

use crate::model::matching::ANY;
pub use crate::model::matching::{hosts, paths};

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
