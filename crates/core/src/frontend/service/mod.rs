//! The Service front end: a Service or a group of them in, one NLB's stack out.

mod actions;
mod advice;
mod balancer;
mod contribution;
mod group;
mod listeners;
mod ownership;
mod restrictions;
mod targets;
#[cfg(test)]
mod tests;

use lbc_aws_types::BalancerKind;

use crate::annotations::{Family, Key, Reader, own};
use crate::assemble::contribution::{Attribution, Contribution, Conventions, WithoutCertificate};
use crate::assemble::networking::Layout;
use crate::assemble::offline::Offline;
use crate::assemble::{self, Assembler, Fault, names};
use crate::aws_values;
use crate::cluster::{Cluster, Object, Service};
use crate::diagnostic::{Diagnostic, Field, Kind};
use crate::facts::{Facts, Live};
use crate::model::{Membership, Stack};
use crate::settings::Settings;

pub use actions::uses_service;
pub use group::{check_namespace, listed_by as groups_listed_by};
pub use ownership::{AUTO_MODE_CLASS, borrowing, membership, own_stack, stacks_of, unclaimed};

/// Never fails: a Service with an error is held, and its stack has no load balancer.
pub fn build(membership: &Membership, cluster: &Cluster, settings: &Settings, facts: &Facts) -> Stack {
    if membership.id.is_service_group() {
        return group::build(membership, cluster, settings, facts);
    }
    let member = membership.members.first().filter(|member| !member.suspended);
    let service = member.and_then(|member| cluster.services.get(&member.object.namespace, &member.object.name));
    let Some(service) = service else { return Stack::empty(membership) };
    let input = ServiceInput::new(service, cluster, settings);
    assemble(contribution::of(&input, &membership.id, facts), membership, &input, facts)
}

/// All that can be known of a Service without AWS.
pub fn check(service: &Service, cluster: &Cluster, settings: &Settings) -> Vec<Diagnostic> {
    if !ownership::is_member(service, settings) {
        return unclaimed(service, settings);
    }
    let input = ServiceInput::new(service, cluster, settings);
    let wanted = ParsedService::parse(&input).balancer;
    if wanted.security_groups.as_ref().is_some_and(Vec::is_empty) {
        balancer::clients(wanted.ip_address_type, &input);
    }
    let members = vec![assemble::member(Kind::Service, &service.meta)];
    let membership = Membership { members, ..Membership::empty(&ownership::id_of(service)) };
    let live = Live { is_borrowed: input.borrows, ..Live::default() };
    let stack = Offline::lenient().build(live, |facts| {
        assemble(contribution::in_any_account(&wanted, &input, &membership.id), &membership, &input, facts)
    });
    let found = stack.diagnostics.into_iter().chain(group::obstacles(service, cluster, settings));
    found.for_each(|diagnostic| input.reader.add(diagnostic));
    input.reader.finish()
}

fn assemble(contribution: Contribution, membership: &Membership, input: &ServiceInput, facts: &Facts) -> Stack {
    let ServiceInput { service, cluster, settings, .. } = *input;
    let live_scheme = facts.live.main().map(|live| live.balancer.spec.scheme);
    let conventions = &Conventions {
        kind: BalancerKind::Network,
        default_scheme: live_scheme.unwrap_or(settings.default_load_balancer_scheme),
        balancer_name: &|scheme| names::object_balancer(&settings.cluster_name, &service.meta, scheme),
        security_group_name: names::object_security_group(&settings.cluster_name, &service.meta),
        binding_layout: Layout::Service,
        prunes_hidden_rules: false,
        without_certificate: WithoutCertificate::Refuse,
        attribution: Attribution::Everybody,
    };
    let mut stack = Assembler { membership, conventions, cluster, settings, facts }.assemble(vec![contribution]);
    stack.diagnostics.sort();
    stack
}

/// What a Service asks for, before anything is known of AWS. A value that cannot be read is reported and defaulted.
///
/// An annotation is read only where it matters, because upstream accepts any value in one that it does not need.
struct ParsedService<'a> {
    balancer: balancer::ParsedNlb,
    listeners: Vec<listeners::ServiceListener>,
    groups: Vec<targets::ServiceTargetGroup<'a>>,
}

impl<'a> ParsedService<'a> {
    fn parse(input: &ServiceInput<'a>) -> Self {
        input.reader.check_member_keys(Family::Nlb);
        ownership::report_unclear_claim(input);
        if let Err(fault) = ownership::named_stack(input.service, input.cluster) {
            input.reader.add(fault);
        }
        if input.borrows {
            group::warn_of_idle_name(input);
        }
        let balancer = balancer::ParsedNlb::parse(input);
        let mut groups = targets::ServiceTargetGroups::new(input, balancer.ip_address_type);
        let listeners = listeners::parse(input, &mut groups);
        let config = Self { balancer, listeners, groups: groups.into_list() };
        restrictions::check_manifest(&config, input);
        aws_values::check_annotations(&input.reader, Family::Nlb);
        if !input.reader.has_errors() {
            advice::warn_of_idle_settings(&config, input);
            advice::warn_of_legacy_scheme(&config, input);
        }
        config
    }
}

/// The Service being read, and where its faults go.
struct ServiceInput<'a> {
    service: &'a Service,
    /// It names a load balancer of somebody else's.
    borrows: bool,
    /// It names a load balancer or a group, and so may be beside other Services.
    shares: bool,
    reader: Reader<'a>,
    cluster: &'a Cluster,
    settings: &'a Settings,
}

impl<'a> ServiceInput<'a> {
    fn new(service: &'a Service, cluster: &'a Cluster, settings: &'a Settings) -> Self {
        let borrows = service.meta.annotations.contains_key(own::EXISTING_LOAD_BALANCER.name());
        Self {
            service,
            borrows,
            shares: borrows || service.meta.annotations.contains_key(own::GROUP.name()),
            reader: Reader::new(service.object_ref(), &service.meta.annotations),
            cluster,
            settings,
        }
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
