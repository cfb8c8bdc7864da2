//! Why an Ingress is blocked, and how it differs.

use serde::Serialize;

/// Something that keeps a host off the ALB.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Obstacle {
    /// Such as `Ingress shop/web`.
    pub object: String,
    /// An annotation, a ConfigMap key or a path.
    pub field: String,
    pub reason: String,
    pub choices: String,
    #[serde(skip)]
    pub behind_alb: BehindAlb,
    /// It is an obstacle only because this command does not know it.
    #[serde(skip)]
    pub is_unknown: bool,
}

/// Whether nginx can go on doing it with an ALB in front. From the least demanding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BehindAlb {
    Works,
    NeedsClientAddress,
    Fails,
}

impl Obstacle {
    pub fn new(object: &str, field: &str, reason: impl Into<String>, choices: impl Into<String>) -> Self {
        let (reason, choices) = (reason.into(), choices.into());
        Self {
            object: object.into(),
            field: field.into(),
            reason,
            choices,
            behind_alb: BehindAlb::Works,
            is_unknown: false,
        }
    }

    pub fn behind_alb(self, behind_alb: BehindAlb) -> Self {
        Self { behind_alb, ..self }
    }
}

/// A difference that routing does not show, such as one in a cookie or a timeout.
#[derive(Clone, Debug)]
pub struct Caveat {
    pub field: String,
    /// Completes the description of a request; empty if any request shows it.
    pub when: String,
    pub nginx: String,
    pub alb: String,
}

impl Caveat {
    pub fn new(field: &str, when: impl Into<String>, nginx: impl Into<String>, alb: impl Into<String>) -> Self {
        Self { field: field.into(), when: when.into(), nginx: nginx.into(), alb: alb.into() }
    }
}

/// What the settings of one Ingress, or of one nginx, have against them.
#[derive(Clone, Default)]
pub struct Findings {
    pub obstacles: Vec<Obstacle>,
    pub caveats: Vec<Caveat>,
    /// Annotations that ingress-nginx does not have, and that do not sound like restrictions.
    pub idle_keys: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub cause: String,
    pub request: String,
    pub nginx: String,
    pub alb: String,
}
