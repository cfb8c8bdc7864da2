//! `aws-lbc/group`: several Services on one NLB.

mod namespaces;
pub(super) mod shared_settings;

use lbc_aws_types::BalancerKind;

use super::{ParsedService, ServiceInput, contribution, ownership};
use crate::annotations::{Reader, own};
use crate::assemble::contribution::{
    Attribution, Contribution, Conventions, MemberRole, MemberStanding, WithoutCertificate,
};
use crate::assemble::networking::Layout;
use crate::assemble::{self, Assembler, names};
use crate::cluster::{Cluster, Link, Object, Service};
use crate::diagnostic::{Code, Diagnostic, Field, Kind};
use crate::facts::Facts;
use crate::model::{Member, Membership, Stack, StackId};
use crate::settings::Settings;

use namespaces::Home;
pub use namespaces::{check_namespace, listed_by};

/// The group that the Service names, if any.
pub(super) fn named_by(service: &Service) -> Result<Option<StackId>, Diagnostic> {
    if !service.meta.annotations.contains_key(own::GROUP.name()) {
        return Ok(None);
    }
    let reader = Reader::new(service.object_ref(), &service.meta.annotations);
    let id = reader.get(own::GROUP).ok().map(|name| StackId::of_service_group(&name));
    reader.finish().into_iter().next().map_or(Ok(id), Err)
}

/// The oldest Service comes first. One that may not share with any that has joined is left out: as a held member, it
/// would keep the NLB from being replaced or deleted.
pub(super) fn membership(id: &StackId, cluster: &Cluster, settings: &Settings) -> Membership {
    let joined = namespaces::joined(id, cluster);
    let may_join = |service: &&Service| {
        joined.is_empty()
            || joined.iter().any(|other| namespaces::may_share(&service.meta.namespace, other, id, cluster))
    };
    let mut all = Membership::empty(id);
    for service in candidates(id, cluster).into_iter().filter(may_join) {
        let mut own = ownership::membership_of(service, id, cluster, settings);
        all.members.append(&mut own.members);
        all.departures.append(&mut own.departures);
    }
    all
}

/// The Services that may have to do with the group, the oldest first.
fn candidates<'a>(id: &StackId, cluster: &'a Cluster) -> Vec<&'a Service> {
    let mut services: Vec<&Service> = cluster.services.linked(Link::to_stack(id)).map(AsRef::as_ref).collect();
    services.sort_by_cached_key(|service| service.meta.seniority());
    services
}

/// Never fails: a member with an error is held, and the others are built.
pub(super) fn build(membership: &Membership, cluster: &Cluster, settings: &Settings, facts: &Facts) -> Stack {
    let id = &membership.id;
    let find = |member: &Member| cluster.services.get(&member.object.namespace, &member.object.name).map(AsRef::as_ref);
    let services = || membership.members.iter().filter_map(find);
    // A broken Service that has never joined does not reserve the name for its namespace.
    let has_a_claim =
        |service: &&Service| service.meta.has_finalizer(&id.finalizer()) || is_sound(service, cluster, settings);
    let home = Home::find(id, services().filter(has_a_claim), cluster, &facts.live);
    let Some(home) = home.or_else(|| Home::find(id, services(), cluster, &facts.live)) else {
        return Stack::empty(membership);
    };
    // Whoever has merely written the finalizer is left out too, unless that would make the stack look abandoned.
    let is_admitted = |member: &&Member| {
        facts.live.serves(&member.object)
            || find(member).and_then(|service| home.objection(service, facts.offline)).is_none_or(|one| !one.is_error())
    };
    let admitted =
        Membership { members: membership.members.iter().filter(is_admitted).cloned().collect(), ..membership.clone() };
    let membership = if admitted.members.is_empty() { membership } else { &admitted };
    let contribute = |member: &Member| {
        Some(contribute(&ServiceInput::new(find(member)?, cluster, settings), member.suspended, id, &home, facts))
    };
    let contributions = membership.members.iter().filter_map(contribute).collect();
    let conventions = &Conventions {
        kind: BalancerKind::Network,
        default_scheme: settings.default_load_balancer_scheme,
        balancer_name: &|scheme| names::service_group_balancer(&settings.cluster_name, id, scheme),
        security_group_name: names::service_group_security_group(&settings.cluster_name, id),
        binding_layout: Layout::Service,
        prunes_hidden_rules: false,
        without_certificate: WithoutCertificate::Refuse,
        attribution: Attribution::Stating,
    };
    let mut stack = Assembler { membership, conventions, cluster, settings, facts }.assemble(contributions);
    for group in &mut stack.target_groups {
        group.spec.name = names::service_group_target_group(&group.spec.name, id);
    }
    home.record(&mut stack);
    for service in candidates(id, cluster) {
        if !stack.members.contains(&service.object_ref()) && ownership::belongs_to(service, id, cluster, settings) {
            stack.diagnostics.extend(home.objection(service, facts.offline));
        }
    }
    stack.diagnostics.sort();
    stack
}

fn is_sound(service: &Service, cluster: &Cluster, settings: &Settings) -> bool {
    let input = ServiceInput::new(service, cluster, settings);
    ParsedService::parse(&input);
    !input.reader.has_errors()
}

fn contribute<'a>(
    input: &ServiceInput<'a>,
    suspended: bool,
    id: &StackId,
    home: &Home,
    facts: &Facts,
) -> Contribution<'a> {
    let ServiceInput { service, cluster, settings, .. } = *input;
    let objection = home.objection(service, facts.offline);
    // The manifest of a Service that is leaving is meant for another load balancer.
    let has_a_say =
        ownership::belongs_to(service, id, cluster, settings) && !objection.as_ref().is_some_and(Diagnostic::is_error);
    let mut contribution = if has_a_say {
        contribution::of(input, id, facts)
    } else {
        let silent = Contribution::new(Kind::Service, &service.meta, MemberRole::Peer, id);
        Contribution { standing: MemberStanding::Held, ..silent }
    };
    if suspended {
        contribution.standing = MemberStanding::Suspended;
    }
    contribution.history.was_deployed = facts.live.serves(&contribution.object);
    contribution.diagnostics.extend(objection);
    contribution
}

/// What stands in the way of a Service that is being written, as far as the Services in its group show it.
pub(super) fn obstacles(service: &Service, cluster: &Cluster, settings: &Settings) -> Vec<Diagnostic> {
    let Some(id) = ownership::named_stack(service, cluster).ok().flatten().filter(StackId::is_service_group) else {
        return Vec::new();
    };
    let is_itself =
        |other: &Service| (&other.meta.namespace, &other.meta.name) == (&service.meta.namespace, &service.meta.name);
    let finalizer = id.finalizer();
    let mut joined = candidates(&id, cluster);
    joined.retain(|other| other.meta.has_finalizer(&finalizer) && ownership::belongs_to(other, &id, cluster, settings));
    let home = Home::find(&id, joined.iter().copied(), cluster, &Default::default());
    if let Some(objection) = home.and_then(|home| home.objection(service, false)) {
        return vec![objection];
    }
    let has_port = |other: &Service, number: u16| other.spec.ports.iter().any(|port| port.port == number);
    let had_port = |number: u16| joined.iter().any(|other| is_itself(other) && has_port(other, number));
    let clash = |number: u16| {
        let holder = joined.iter().find(|other| !is_itself(other) && has_port(other, number))?;
        let fault = assemble::port_is_taken(number, &holder.object_ref(), &id);
        Some(fault.on(&service.object_ref(), Field::Path("spec.ports".into())))
    };
    service.spec.ports.iter().map(|port| port.port).filter(|number| !had_port(*number)).filter_map(clash).collect()
}

/// For a Service that borrows a load balancer.
pub(super) fn warn_of_idle_name(input: &ServiceInput) {
    if input.reader.raw(own::GROUP).is_some() {
        let message = format!("{} wins, so this has no effect", own::EXISTING_LOAD_BALANCER.name());
        input.reader.report(Code::NoEffect, own::GROUP, message, "remove one of the two");
    }
}
