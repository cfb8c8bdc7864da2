//! The conditions in the status of the controller's own kinds.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

/// Sets the condition of one type, and leaves the others. Its transition time changes only with its status.
pub fn set(conditions: &mut Vec<Condition>, generation: i64, kind: &str, holds: bool, reason: &str, message: &str) {
    let status = if holds { "True" } else { "False" };
    let unchanged = conditions.iter().find(|condition| condition.type_ == kind && condition.status == status);
    let since = unchanged.map(|condition| condition.last_transition_time.clone());
    let condition = Condition {
        type_: kind.into(),
        status: status.into(),
        reason: reason.into(),
        message: message.into(),
        observed_generation: Some(generation),
        last_transition_time: since.unwrap_or_else(|| Time(jiff::Timestamp::now())),
    };
    match conditions.iter_mut().find(|earlier| earlier.type_ == kind) {
        Some(earlier) => *earlier = condition,
        None => conditions.push(condition),
    }
}
