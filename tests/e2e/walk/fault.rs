//! How a walk fails.

use crate::support::cloud::Cloud;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Symptom {
    /// A request that is still wanted is not served.
    Dropped,
    /// A restriction is looser than both its old and its new value.
    Opened,
    /// What a borrowed load balancer's owner made has changed, or something is added beyond what it lends.
    Trespassed,
    /// Sound manifests are not carried out.
    Stuck,
    /// The account ends up otherwise than after a clean run.
    Differs,
    /// Something outlives its objects.
    Leftover,
    /// The controller exited, or the sandbox failed.
    Broken,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub symptom: Symptom,
    pub message: String,
    /// What the account held then.
    pub account: String,
}

impl Fault {
    pub fn new(symptom: Symptom, message: String, cloud: &Cloud) -> Self {
        Self { symptom, message, account: cloud.summary() }
    }
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        Self { symptom: Symptom::Broken, message: format!("{error:#}"), account: String::new() }
    }
}
