//! Refuses what exceeds one of AWS's limits, since it can never be served.

use lbc_core::diagnostic::{Code, Diagnostic, Field};

use super::review::{AdmissionResult, denial};

/// `found` are the object's faults, and `before` gives those of its stored version. An excess that was there already
/// stops no edit, and neither does one in another object.
pub fn refuse_new_excess(found: &[Diagnostic], before: impl FnOnce() -> Vec<Diagnostic>) -> AdmissionResult {
    let is_own_excess = |one: &&Diagnostic| {
        one.code == Code::OverLimit && !matches!(one.field, Field::AnnotationOf(..) | Field::PathOf(..))
    };
    let mut excesses = found.iter().filter(is_own_excess).peekable();
    let before = excesses.peek().map(|_| before()).unwrap_or_default();
    // Fields are not compared, because an edit may move a path to another index.
    match excesses.find(|new| before.iter().all(|old| old.message != new.message)) {
        Some(excess) => Err(denial("checkLimits", excess.to_string())),
        None => Ok(()),
    }
}
