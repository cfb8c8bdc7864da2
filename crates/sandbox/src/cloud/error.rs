//! AWS's refusals.

use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{code}: {message}")]
pub struct ApiError {
    pub code: String,
    pub message: String,
}

pub(super) type Result<T = Value> = std::result::Result<T, ApiError>;

impl ApiError {
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into() }
    }

    /// The HTTP status that AWS sends with this code.
    pub(super) fn status(&self) -> u16 {
        match self.code.as_str() {
            "AuthFailure" => 401,
            "AccessDenied" | "UnauthorizedOperation" | "MissingAuthenticationToken" | "InvalidClientTokenId" => 403,
            "NoSuchHostedZone" => 404,
            "PriorRequestNotComplete" => 429,
            "InternalFailure" | "InternalError" | "HealthUnavailable" | "InsufficientCapacity" => 500,
            "RequestLimitExceeded" | "ServiceUnavailable" | "Unavailable" => 503,
            _ => 400,
        }
    }
}

/// An error with this code and formatted message.
macro_rules! refusal {
    ($code:expr, $($message:tt)+) => {
        $crate::cloud::ApiError::new($code, format!($($message)+))
    };
}

/// Refuses the call with this code and message unless the condition holds.
macro_rules! require {
    ($condition:expr, $code:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::cloud::error::refusal!($code, $($message)+));
        }
    };
}

/// `require!` with the code `ValidationError`.
macro_rules! validate {
    ($condition:expr, $($message:tt)+) => {
        $crate::cloud::error::require!($condition, "ValidationError", $($message)+)
    };
}

pub(super) use {refusal, require, validate};
