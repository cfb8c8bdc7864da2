//! The Gateway front end: a Gateway with its ListenerSets and routes in, one ALB's or NLB's stack out.

mod access;
mod actions;
mod addons;
mod attachment;
mod auth;
mod backends;
mod balancer;
mod build;
mod certificates;
mod client_certificates;
mod conditions;
mod config;
mod connections;
mod contribution;
mod fallback;
mod health_check;
mod housekeeping;
mod isolation;
mod listeners;
mod matches;
mod ownership;
mod ports;
mod restrictions;
mod revocation;
mod route_state;
mod routing;
mod rules;
mod sources;
mod status;
mod target_groups;
#[cfg(test)]
mod tests;
mod unrecorded;

use std::cell::RefCell;

use lbc_aws_types::{BalancerKind, LoadBalancer, Scheme};

use crate::api::gateway::LoadBalancerConfigurationSpec;
use crate::assemble::{Fault, names};
use crate::cluster::{Cluster, Gateway};
use crate::diagnostic::{Code, Diagnostic, Field, ObjectRef};
use crate::facts::{Facts, LiveRoute};
use crate::model::HostOwners;
use crate::settings::Settings;
pub use build::build;
pub use housekeeping::{HousekeepingTask, housekeeping_tasks, secrets_in_use};
pub use ownership::{
    affected, assumed_class, borrowing, is_dry_run, membership, needed_kinds, own_stack, stacks_of, stacks_of_route,
    unclaimed,
};
pub use status::statuses;

/// The Gateway being built, and where the faults of its own settings go.
struct GatewayContext<'a> {
    gateway: &'a Gateway,
    object: ObjectRef,
    kind: BalancerKind,
    config: config::GatewayConfig<'a>,
    dry_run: bool,
    /// It still has a load balancer of the other kind, or moves to or from a borrowed one.
    changes_kind: bool,
    cluster: &'a Cluster,
    settings: &'a Settings,
    facts: &'a Facts,
    host_owners: HostOwners,
    /// The restrictions of configurations that the Gateway has lost.
    kept: &'a [LoadBalancerConfigurationSpec],
    /// An error among these holds the whole Gateway.
    diagnostics: RefCell<Vec<Diagnostic>>,
}

impl<'a> GatewayContext<'a> {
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

    fn ignore(&self, field: Field, why: &str, fix: &str) {
        self.report(field, no_effect(why, fix));
    }

    /// The value of a field of the LoadBalancerConfiguration if it applies; else a warning, if it is stated.
    fn only_if<T>(&self, applies: bool, why: &str, setting: &str, value: Option<T>) -> Option<T> {
        if value.is_some() && !applies {
            self.ignore(self.config.balancer.field(setting), why, "remove it");
        }
        value.filter(|_| applies)
    }

    /// Holds the Gateway, since that field of the LoadBalancerConfiguration would keep nobody out.
    fn cannot_enforce(&self, setting: &str, why: &str, fix: &str) {
        self.report(self.config.balancer.field(setting), unenforceable(why, fix));
    }

    /// A restricting field of the LoadBalancerConfiguration, as it is stated or kept.
    fn restriction<V>(&self, read: impl Fn(&'a LoadBalancerConfigurationSpec) -> Option<V>) -> Option<V> {
        self.config.balancer.get(&read).or_else(|| self.kept.iter().find_map(read))
    }

    /// In order of precedence, the default actions last.
    fn live_routes(&self, port: u16) -> impl Iterator<Item = &'a LiveRoute> + use<'a> {
        self.facts.live.routes.iter().filter(move |route| route.port == port)
    }

    /// The live load balancer, unless this scheme is going to replace it.
    fn lasting(&self, scheme: Scheme) -> Option<&LoadBalancer> {
        self.facts.live.main().map(|live| &live.balancer).filter(|live| live.spec.scheme == scheme)
    }

    /// A generated name counts only at creation, and must then differ from that of the resource that it succeeds.
    fn free_name(&self, usual: String) -> String {
        if self.changes_kind { names::gateway_successor(&self.gateway.meta, &usual, self.kind) } else { usual }
    }
}

fn no_effect(why: &str, fix: &str) -> Fault {
    Fault::new(Code::NoEffect, format!("this has no effect: {why}"), fix)
}

fn unenforceable(why: &str, fix: &str) -> Fault {
    Fault::new(Code::Unenforceable, format!("this restriction cannot be enforced: {why}"), fix)
}

fn path(text: impl Into<String>) -> Field {
    Field::Path(text.into())
}
