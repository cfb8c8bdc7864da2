//! What the controller has written on an object about whether it works. An Ingress has no conditions, so two
//! annotations stand in for them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Meta;
use crate::text::{StringMap, Text};

pub const READY_CONDITION: &str = "Ready";
pub const READY_ANNOTATION: &str = "aws-lbc/status";
/// Its message is the version of the manifest that `Ready` is about.
pub const OBSERVED_CONDITION: &str = "aws-lbc/Observed";
pub const OBSERVED_ANNOTATION: &str = "aws-lbc/observed";

/// The reason of the `Ready` condition, from the worst to the best. Scripts match on the names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ReadyReason {
    /// The manifest is invalid, or AWS refuses it.
    #[serde(alias = "FailedCleanup")]
    Held,
    Paused,
    /// One of its settings cannot be changed.
    NotApplied,
    /// The old targets serve on, since the new ones cannot.
    HandoverStalled,
    MissingBackend,
    NoHealthyTargets,
    NoTargets,
    Progressing,
    CheckingTargets,
    /// No load balancer uses a binding's target group, so AWS does not check its targets.
    NotInUse,
    Serving,
}

impl ReadyReason {
    /// The condition's status.
    pub fn status(self) -> &'static str {
        match self {
            Self::Serving | Self::NotInUse => "True",
            Self::Progressing | Self::CheckingTargets => "Unknown",
            _ => "False",
        }
    }

    pub fn is_ready(self) -> bool {
        self >= Self::NotInUse
    }

    /// Whether waiting is of no use, since somebody has to act first.
    pub fn is_final_failure(self) -> bool {
        self <= Self::NotApplied
    }
}

impl std::fmt::Display for ReadyReason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Debug::fmt(self, f)
    }
}

/// The `Ready` condition as it is stored. It may be about an earlier version of the manifest.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredReadiness {
    pub reason: ReadyReason,
    pub message: Text,
    /// The digest of that version.
    pub version: Box<str>,
    pub since: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct WireCondition {
    #[serde(rename = "type")]
    pub type_: String,
    pub reason: String,
    pub message: String,
    pub last_transition_time: Option<Timestamp>,
}

impl StoredReadiness {
    /// `None` if a part is missing, or has a form that this release does not know.
    fn new(reason: &str, message: &str, since: Option<Timestamp>, observed: &str) -> Option<Self> {
        let (version, _) = observed.strip_prefix("version ")?.split_once(',')?;
        let reason = serde_json::from_value(reason.into()).ok()?;
        Some(Self { reason, message: message.into(), version: version.into(), since })
    }

    pub(super) fn of_service(conditions: &[WireCondition]) -> Option<Self> {
        let find = |type_| conditions.iter().find(|condition| condition.type_ == type_);
        let ready = find(READY_CONDITION)?;
        Self::new(&ready.reason, &ready.message, ready.last_transition_time, &find(OBSERVED_CONDITION)?.message)
    }

    pub fn of_binding(status: &crate::api::TargetGroupBindingStatus) -> Option<Self> {
        let find = |type_| status.conditions.iter().find(|condition| condition.type_ == type_);
        let ready = find(READY_CONDITION)?;
        let since = Some(ready.last_transition_time.0);
        Self::new(&ready.reason, &ready.message, since, &find(OBSERVED_CONDITION)?.message)
    }

    /// Takes the two annotations off an Ingress, so that nothing else mistakes them for a part of its manifest.
    pub(super) fn take_from(meta: &mut Meta) -> Option<Self> {
        let is_own = |key: &str| key == READY_ANNOTATION || key == OBSERVED_ANNOTATION;
        if !meta.annotations.iter().any(|(key, _)| is_own(key)) {
            return None;
        }
        let others: StringMap = meta.annotations.iter().filter(|(key, _)| !is_own(key)).collect();
        let all = std::mem::replace(&mut meta.annotations, others);
        let ready: WireCondition = serde_json::from_str(all.get(READY_ANNOTATION)?).ok()?;
        Self::new(&ready.reason, &ready.message, ready.last_transition_time, all.get(OBSERVED_ANNOTATION)?)
    }
}
