//! What AWS holds and answers, as plain values. A value that was sent equals the value that is read back, up to list order.

mod accelerator;
mod access;
mod action;
mod balancer;
mod certificate;
mod condition;
mod error;
mod listener;
mod network;
mod operation;
mod partition;
mod quota;
mod target;
mod words;

use std::collections::BTreeMap;

pub use accelerator::*;
pub use access::*;
pub use action::*;
pub use balancer::*;
pub use certificate::*;
pub use condition::*;
pub use error::*;
pub use listener::*;
pub use network::*;
pub use operation::*;
pub use partition::*;
pub use quota::Quota;
pub use target::*;
pub use words::*;

pub type Tags = BTreeMap<String, String>;
pub type Attributes = BTreeMap<String, String>;
/// Each key must have one of its values, or any value if none is given.
pub type TagFilters = BTreeMap<String, Vec<String>>;

/// Whom the credentials stand for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallerIdentity {
    pub account: String,
    pub arn: String,
}
