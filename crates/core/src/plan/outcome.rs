//! How a run, or one of its tasks, went.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use lbc_aws_types::{BalancerState, ErrorKind, HealthCheck, Reason};

use super::{Need, ObservedBalancer, Step};
use crate::binding::BindingKey;
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: ErrorKind,
    pub reason: Reason,
    pub code: Code,
    pub message: String,
    pub fix: String,
}

impl Failure {
    pub fn on(&self, object: &ObjectRef, subject: &str) -> Diagnostic {
        Diagnostic::new(self.code, object, Field::Object, format!("{subject}: {}", self.message), &self.fix)
    }
}

impl From<lbc_aws_types::Error> for Failure {
    fn from(error: lbc_aws_types::Error) -> Self {
        Self {
            kind: error.kind,
            reason: error.reason(),
            code: Code::AwsRefused,
            message: error.summary(),
            fix: error.fix(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// The load balancer's resource tag.
    pub resource: String,
    pub arn: String,
    /// In lower case.
    pub dns_name: String,
    pub state: BalancerState,
    /// Ascending.
    pub ports: Vec<u16>,
}

impl Address {
    pub(super) fn of(resource: &str, live: &ObservedBalancer) -> Self {
        let mut ports: Vec<u16> = live.listeners.iter().map(|one| one.listener.spec.port).collect();
        ports.sort_unstable();
        let balancer = &live.balancer;
        let resource = resource.into();
        Self {
            resource,
            arn: balancer.arn.clone(),
            dns_name: balancer.dns_name.to_lowercase(),
            state: balancer.state,
            ports,
        }
    }
}

/// A target group of the stack that a binding fills.
#[derive(Clone, Debug)]
pub struct BoundGroup {
    pub arn: String,
    pub binding: BindingKey,
    pub health_check: HealthCheck,
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub done: Vec<Step>,
    /// What the build and the deployment found.
    pub diagnostics: BTreeSet<Diagnostic>,
    /// The main load balancer's first.
    pub addresses: Vec<Address>,
    /// The members whose status may show `addresses`.
    pub served: Vec<ObjectRef>,
    /// By the resource tag of the wanted target group.
    pub bound_groups: BTreeMap<String, BoundGroup>,
    /// What members were refused because another load balancer has it.
    pub needs: BTreeMap<ObjectRef, BTreeSet<Need>>,
    /// Something is under way; look again after this long.
    pub wait: Option<Duration>,
    /// Something was refused; try again with backoff.
    pub failed: bool,
    /// It stopped early, or failed to delete a route.
    pub incomplete: bool,
    /// What was believed of the stack may be wrong.
    pub staleness: Staleness,
    /// It is wrong for certain.
    pub view_is_wrong: bool,
    /// A write got no clear answer, so a read just after it may not show what it did.
    pub uncertain: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Staleness {
    #[default]
    None,
    /// Listeners, rules and details.
    Contents,
    /// Also the load balancers, target groups and security groups that it is known to have.
    Resources,
    /// Even which of those it has, which takes a list of all in the region.
    Existence,
    /// Even whose they are.
    Ownership,
}
