//! The Service front end: one Service in, one NLB's stack out.

mod actions;
mod advice;
mod assemble;
mod balancer;
mod listeners;
mod ownership;
mod restrictions;
mod targets;
#[cfg(test)]
mod tests;

use crate::annotations::{Family, Key, Reader, own};
use crate::assemble::Fault;
use crate::cluster::{Cluster, Object, Service};
use crate::diagnostic::{Diagnostic, Field};
use crate::facts::Facts;
use crate::model::{Listener, Membership, Stack};
use crate::settings::Settings;
pub use actions::uses_service;
pub use ownership::{AUTO_MODE_CLASS, membership, stack_of, unclaimed};

/// Never fails: a Service with an error is held, and its stack has no load balancer.
pub fn build(membership: &Membership, cluster: &Cluster, settings: &Settings, facts: &Facts) -> Stack {
    let mut stack = Stack::empty(membership);
    let Some(member) = membership.members.first().filter(|member| !member.frozen) else { return stack };
    let Some(service) = cluster.services.get(&member.object.namespace, &member.object.name) else { return stack };
    let source = Source::new(service, cluster, settings);
    let config = Config::parse(&source);
    if !source.reader.has_errors() {
        assemble::fill(&mut stack, config, &source, facts);
    }
    if source.reader.has_errors() {
        stack = Stack::empty(membership);
        stack.hold(&member.object);
    }
    stack.diagnostics = source.reader.finish();
    stack
}

/// All that can be known of a Service without AWS.
pub fn check(service: &Service, cluster: &Cluster, settings: &Settings) -> Vec<Diagnostic> {
    if !ownership::is_member(service, settings) {
        return unclaimed(service, settings);
    }
    let source = Source::new(service, cluster, settings);
    assemble::rehearse(&Config::parse(&source).balancer, &source);
    source.reader.finish()
}

/// What a Service asks for, before anything is known of AWS. A value that cannot be read is reported and defaulted.
///
/// An annotation is read only where it matters, because upstream accepts any value in one that it does not need.
struct Config<'a> {
    balancer: balancer::BalancerConfig,
    listeners: Vec<Listener>,
    groups: Vec<targets::Group<'a>>,
}

impl<'a> Config<'a> {
    fn parse(source: &Source<'a>) -> Self {
        source.reader.check_keys(Family::Nlb);
        source.reader.get(own::PAUSED);
        source.reader.get(own::RETAIN);
        ownership::report_doubt(source);
        let balancer = balancer::BalancerConfig::parse(source);
        let mut groups = targets::Groups::new(source, balancer.ip_address_type);
        let listeners = listeners::parse(source, &balancer.tags, &mut groups);
        let config = Self { balancer, listeners, groups: groups.into_list() };
        restrictions::check_manifest(&config, source);
        if !source.reader.has_errors() {
            advice::warn_of_idle_settings(&config, source);
        }
        config
    }
}

/// The Service being read, and where its faults go.
struct Source<'a> {
    service: &'a Service,
    reader: Reader<'a>,
    cluster: &'a Cluster,
    settings: &'a Settings,
}

impl<'a> Source<'a> {
    fn new(service: &'a Service, cluster: &'a Cluster, settings: &'a Settings) -> Self {
        Self { service, reader: Reader::new(service.object_ref(), &service.meta.annotations), cluster, settings }
    }

    fn report(&self, field: Field, fault: Fault) {
        self.reader.add(fault.on(self.reader.object(), field));
    }

    /// The value, or else its fault is reported.
    fn accept<T>(&self, field: Field, result: Result<T, impl Into<Fault>>) -> Option<T> {
        result.map_err(|fault| self.report(field, fault.into())).ok()
    }

    /// The annotation if the Service states it, since that is where to look; else the Service as a whole.
    fn place<T>(&self, key: Key<T>) -> Field {
        if self.reader.raw(key).is_some() { key.field() } else { Field::Object }
    }
}
