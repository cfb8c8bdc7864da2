//! Refuses what exceeds one of AWS's limits, since it can never be served.

use lbc_core::diagnostic::{Code, Diagnostic, Field};

use super::review::{AdmissionResult, denial};

/// `found` are the object's faults, and `before` gives those of its stored version. An edit is refused only if it makes
/// more excesses, so one that was there already can be reduced step by step. One in another object does not count.
pub fn refuse_new_excess(found: &[Diagnostic], before: impl FnOnce() -> Vec<Diagnostic>) -> AdmissionResult {
    let excesses: Vec<&Diagnostic> = found.iter().filter(|one| is_own_excess(one)).collect();
    let Some(last) = excesses.last() else { return Ok(()) };
    let before: Vec<Diagnostic> = before().into_iter().filter(is_own_excess).collect();
    if excesses.len() <= before.len() {
        return Ok(());
    }
    // Fields are not compared, because an edit may move a path to another index.
    let new = excesses.iter().find(|new| before.iter().all(|old| old.message != new.message));
    Err(denial("checkLimits", new.unwrap_or(last).to_string()))
}

fn is_own_excess(found: &Diagnostic) -> bool {
    found.code == Code::OverLimit && !matches!(found.field, Field::AnnotationOf(..) | Field::PathOf(..))
}
