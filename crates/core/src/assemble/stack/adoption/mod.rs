//! An adopted load balancer keeps each of its settings until a manifest states it. A default changes none, and a
//! manifest that would replace the load balancer or lift a restriction is held.

mod routes;
mod sources;

use lbc_aws_types::{AlpnPolicy, BalancerSpec, IpAddressType, ListenerSpec, MutualTls, Scheme, Switch};

pub(super) use self::routes::check_routes;
pub(super) use self::sources::{check_former_groups, check_node_rules, kept_sources};
use super::listener::SharedPort;
use super::{Attempt, Blocked, Participant};
use crate::assemble::contribution::Statement;
use crate::assemble::{Fault, subnets};
use crate::diagnostic::{Code, Field};
use crate::model::{AdoptedSetting, Balancer, Listener};

fn is_unsettled(attempt: &Attempt, setting: AdoptedSetting) -> bool {
    attempt.facts.live.adoption.as_ref().is_some_and(|adoption| !adoption.record.settled.contains(&setting))
}

/// A Service and a Gateway state every default, so theirs tells nothing.
fn states<T: PartialEq>(attempt: &Attempt, statement: &Statement<T>, default: &T) -> bool {
    let states_defaults = attempt.owner().is_some() || attempt.membership.id.is_service_group();
    !statement.is_absent() && (!states_defaults || statement.stated() != Some(default))
}

/// Whether a setting keeps its live value, which is described as `kept` unless it is the default. If so, the members
/// are told.
fn keeps(
    attempt: &Attempt,
    setting: AdoptedSetting,
    kept: Option<String>,
    is_stated_by: impl Fn(&Participant) -> bool,
) -> bool {
    if !is_unsettled(attempt, setting) {
        return false;
    }
    let Some(kept) = kept.filter(|_| !attempt.active_voters().any(is_stated_by)) else {
        attempt.settle(setting);
        return false;
    };
    let message = format!("the adopted load balancer keeps {kept}, which no manifest states");
    for member in attempt.active_voters() {
        attempt.remark(member, Code::AdoptionKept, &Field::Object, &message, "state it; you can then change it");
    }
    true
}

fn live_spec<'a>(attempt: &Attempt<'a>) -> Option<&'a BalancerSpec> {
    attempt.live().map(|live| &live.balancer.spec)
}

/// The scheme, unless it follows the manifests. Another scheme or kind would mean another load balancer.
pub(super) fn kept_scheme(attempt: &Attempt) -> Result<Option<Scheme>, Blocked> {
    let Some(live) = live_spec(attempt).filter(|_| is_unsettled(attempt, AdoptedSetting::Scheme)) else {
        return Ok(None);
    };
    let BalancerSpec { name, kind, scheme, .. } = live;
    let wanted = attempt.conventions.kind;
    if *kind != wanted {
        let message =
            format!("load balancer {name} is tagged for this object, and is of the type {kind}, not {wanted}");
        let fault = Fault::new(Code::NotAdoptable, message, "tag it for an object of its own type");
        return Err(attempt.blame(fault, |_| &Field::Object, |_| true));
    }
    for member in attempt.active_voters() {
        let statement = &member.balancer.scheme;
        if let Some(stated) = member.consult(statement).ok().filter(|stated| *stated != scheme) {
            let message = format!("the adopted load balancer {name} is {scheme}, and {stated} would replace it");
            let fix = format!("state the scheme {scheme}; once that is applied, you can change it");
            member.report(Code::NotAdoptable, &statement.at.field, message, fix);
        }
    }
    let agrees = |member: &Participant| member.balancer.scheme.stated() == Some(scheme);
    if *scheme != attempt.conventions.default_scheme || attempt.active_voters().any(agrees) {
        keeps(attempt, AdoptedSetting::Scheme, Some(format!("the scheme {scheme}")), agrees);
    }
    Ok(Some(*scheme))
}

pub(super) fn kept_address_type(attempt: &Attempt) -> Option<IpAddressType> {
    let default = IpAddressType::Ipv4;
    let live = live_spec(attempt)?.ip_address_type;
    let kept = (live != default).then(|| format!("the address type {live}"));
    let is_stated_by = |member: &Participant| states(attempt, &member.balancer.ip_address_type, &default);
    keeps(attempt, AdoptedSetting::AddressType, kept, is_stated_by).then_some(live)
}

/// Puts the live addresses, and where they come from, in the place of defaults.
pub(super) fn keep_addresses(attempt: &Attempt, balancer: &mut Balancer) {
    let Some(live) = live_spec(attempt).filter(|_| attempt.facts.live.adoption.is_some()) else { return };
    let spec = &mut balancer.spec;
    if live.scheme != spec.scheme {
        return;
    }
    let pool = live.ipam_pool.as_ref().map(|pool| format!("the IPAM pool {pool}"));
    if keeps(attempt, AdoptedSetting::IpamPool, pool, |member| !member.balancer.ipam_pool.is_absent()) {
        spec.ipam_pool.clone_from(&live.ipam_pool);
    }
    let prefixes = (live.source_nat_prefix == Some(Switch::On)).then(|| "its source NAT prefixes".to_owned());
    let is_stated_by = |member: &Participant| states(attempt, &member.balancer.source_nat, &Switch::Off);
    if keeps(attempt, AdoptedSetting::SourceNat, prefixes, is_stated_by) {
        spec.source_nat_prefix = live.source_nat_prefix;
    }
    // AWS cannot take an Elastic IP from a subnet, so there is nothing to settle.
    subnets::keep_elastic_ips(&mut spec.subnets, &live.subnets);
}

pub(super) fn kept_tls_policy(attempt: &Attempt, port: u16, live: Option<&ListenerSpec>) -> Option<String> {
    let default = &attempt.settings.default_ssl_policy;
    let policy = live.and_then(|live| live.ssl_policy.as_ref());
    let kept =
        policy.filter(|policy| *policy != default).map(|policy| format!("the TLS policy {policy} on port {port}"));
    let is_stated_by = |member: &Participant| {
        member.port(port).is_some() && states(attempt, &member.listeners.ssl_policy.on(port), default)
    };
    keeps(attempt, AdoptedSetting::TlsPolicy(port), kept, is_stated_by).then(|| policy.cloned())?
}

/// Leaves the other live settings of a listener alone, and holds whoever would change its protocol.
pub(super) fn keep_listener(attempt: &Attempt, port: &SharedPort, listener: &mut Listener) {
    let Some(adoption) = &attempt.facts.live.adoption else { return };
    let number = port.number;
    let Some(live) = port.live.map(|live| &live.spec).filter(|_| adoption.record.ports.contains(&number)) else {
        return;
    };
    let spec = &mut listener.spec;
    if is_unsettled(attempt, AdoptedSetting::Protocol(number)) && live.protocol != spec.protocol {
        let message =
            format!("the adopted load balancer speaks {} on port {number}, and not {}", live.protocol, spec.protocol);
        let fix = format!("state {} for that port; once that is applied, you can change it", live.protocol);
        for member in port.voters.iter().filter(|member| member.is_active()) {
            member.report(Code::NotAdoptable, &member.listeners.ports_at.field, &message, &fix);
        }
        return;
    }
    attempt.settle(AdoptedSetting::Protocol(number));

    let alpn = live.alpn.filter(|policy| *policy != AlpnPolicy::None);
    let kept = alpn.map(|policy| format!("the ALPN policy {policy} on port {number}"));
    let is_stated_by = |member: &Participant| states(attempt, &member.listeners.alpn.on(number), &AlpnPolicy::None);
    if spec.alpn.is_some() && keeps(attempt, AdoptedSetting::Alpn(number), kept, is_stated_by) {
        spec.alpn = None;
    }
    let check = live.mutual_tls.as_ref().filter(|mode| **mode != MutualTls::Off);
    let kept = check.map(|_| format!("mutual TLS on port {number}"));
    let is_stated_by = |member: &Participant| states(attempt, &member.listeners.mutual_tls.on(number), &MutualTls::Off);
    if spec.mutual_tls.is_some() && keeps(attempt, AdoptedSetting::MutualTls(number), kept, is_stated_by) {
        spec.mutual_tls = None;
    }
}
