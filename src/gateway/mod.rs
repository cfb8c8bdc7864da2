//! The Gateway front end: a Gateway with its ListenerSets and routes in, one ALB's or NLB's stack out.

mod actions;
mod assemble;
mod attachment;
mod backends;
mod balancer;
mod certificates;
mod chores;
mod conditions;
mod config;
mod listeners;
mod matches;
mod ownership;
mod ports;
mod review;
mod rules;
mod status;
mod target_groups;
#[cfg(test)]
mod tests;

use std::cell::RefCell;

pub use assemble::build;
pub use chores::{Chore, chores, secrets_in_use};
use lbc_aws::BalancerKind;
pub use ownership::{affected, assumed_class, is_dry_run, needed_kinds, roster, stacks_of, stacks_of_route};
pub use status::statuses;

use crate::build::Fault;
use crate::cluster::{Cluster, Gateway};
use crate::diagnostic::{Diagnostic, Field, ObjectRef};
use crate::facts::Facts;
use crate::settings::Settings;

/// The Gateway being built, and where the faults of its own settings go.
struct Scene<'a> {
    gateway: &'a Gateway,
    object: ObjectRef,
    kind: BalancerKind,
    config: config::Config<'a>,
    dry_run: bool,
    cluster: &'a Cluster,
    settings: &'a Settings,
    facts: &'a Facts,
    /// An error among these holds the whole Gateway.
    diagnostics: RefCell<Vec<Diagnostic>>,
}

impl Scene<'_> {
    fn is_alb(&self) -> bool {
        self.kind == BalancerKind::Application
    }

    fn report(&self, field: Field, fault: Fault) {
        self.diagnostics.borrow_mut().push(fault.on(&self.object, field));
    }

    /// The value, or else its fault is reported on that field of the LoadBalancerConfiguration.
    fn accept<T>(&self, setting: &str, result: Result<T, Fault>) -> Option<T> {
        result.map_err(|fault| self.report(self.config.balancer.field(setting), fault)).ok()
    }
}

fn path(text: impl Into<String>) -> Field {
    Field::Path(text.into())
}
