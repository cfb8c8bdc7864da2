//! Attributes of load balancers, listeners and target groups. Only keys that a manifest names, or has named, are
//! ever touched.

use std::collections::{BTreeMap, BTreeSet};

use lbc_aws_types::{Attributes, Protocol, TargetGroupSpec, TargetType};

use super::describe::list;
use super::draft::Draft;
use super::round::Round;
use super::step::{OnRefusal, Stage};
use super::{AttributeHolder, Read, Step, Write};
use crate::diagnostic::{Code, ObjectRef};
use crate::model::{Balancer, SharedSetting};

/// AWS raises it, and never lowers it.
const SECONDARY_ADDRESSES: &str = "secondary_ips.auto_assigned.per_subnet";

/// AWS's defaults that do not depend on the resource, by the end of the key.
const DEFAULTS: [(&str, &str); 35] = [
    (".s3.enabled", "false"),
    (".s3.bucket", ""),
    (".s3.prefix", ""),
    ("zonal_shift.config.enabled", "false"),
    ("idle_timeout.timeout_seconds", "60"),
    ("client_keep_alive.seconds", "3600"),
    ("routing.http2.enabled", "true"),
    ("waf.fail_open.enabled", "false"),
    (".desync_mitigation_mode", "defensive"),
    (".xff_header_processing.mode", "append"),
    (".drop_invalid_header_fields.enabled", "false"),
    (".preserve_host_header.enabled", "false"),
    (".xff_client_port.enabled", "false"),
    (".x_amzn_tls_version_and_cipher_suite.enabled", "false"),
    (".x_amzn_tls_kx.enabled", "false"),
    (".rst_stream_error_forwarding.enabled", "false"),
    ("waf.http2.traffic_inspection_behavior", "inspect_immediately"),
    (SECONDARY_ADDRESSES, "0"),
    ("dns_record.client_routing_policy", "any_availability_zone"),
    ("deregistration_delay.timeout_seconds", "300"),
    ("stickiness.enabled", "false"),
    ("_cookie.duration_seconds", "86400"),
    (".cookie_name", ""),
    (".minimum_healthy_targets.count", "1"),
    (".minimum_healthy_targets.percentage", "off"),
    (".algorithm.type", "round_robin"),
    (".anomaly_mitigation", "off"),
    ("slow_start.duration_seconds", "0"),
    ("proxy_protocol_v2.enabled", "false"),
    (".unhealthy.connection_termination.enabled", "true"),
    (".draining_interval_seconds", "0"),
    ("tcp.idle_timeout.seconds", "350"),
    (".response.server.enabled", "true"),
    (".header_value", ""),
    (".header_name", ""),
];

/// Values that keep requests out, or the load balancer in place. They stay until a manifest states another.
const RESTRICTIONS: [(&str, &str); 5] = [
    (Balancer::DELETION_PROTECTION, "true"),
    ("ipv6.deny_all_igw_traffic", "true"),
    ("routing.http.drop_invalid_header_fields.enabled", "true"),
    ("routing.http.desync_mitigation_mode", "strictest"),
    ("waf.http2.traffic_inspection_behavior", "inspect_after_sufficient_data"),
];

/// The beginnings of keys that AWS checks against each other.
const BUNDLES: [&str; 8] = [
    "access_logs.",
    "connection_logs.",
    "health_check_logs.",
    "load_balancing.algorithm.",
    "stickiness.",
    "target_failover.",
    "target_group_health.",
    "target_health_state.",
];

pub(super) fn restricts(key: &str, value: &str) -> bool {
    RESTRICTIONS.iter().any(|restriction| restriction.0 == key && same(restriction.1, value))
}

#[derive(Clone, Copy)]
pub(super) enum AttributeDefaults<'a> {
    Balancer(&'a lbc_aws_types::BalancerSpec),
    Listener,
    TargetGroup(&'a TargetGroupSpec),
}

impl AttributeDefaults<'_> {
    pub(super) fn default_of(self, key: &str) -> Option<&'static str> {
        let word = |on: bool| if on { "true" } else { "false" };
        let stream = |group: &TargetGroupSpec| matches!(group.protocol, Protocol::Tcp | Protocol::Tls);
        Some(match (self, key) {
            (Self::Balancer(_), Balancer::DELETION_PROTECTION) => "false",
            (Self::Balancer(spec), "load_balancing.cross_zone.enabled") => {
                word(spec.kind == lbc_aws_types::BalancerKind::Application)
            }
            (Self::Balancer(spec), "ipv6.deny_all_igw_traffic") => word(spec.scheme == lbc_aws_types::Scheme::Internal),
            (Self::TargetGroup(_), "load_balancing.cross_zone.enabled") => "use_load_balancer_configuration",
            (Self::TargetGroup(group), "stickiness.type") if group.protocol.is_http() => "lb_cookie",
            (Self::TargetGroup(_), "stickiness.type") => "source_ip",
            (Self::TargetGroup(group), "preserve_client_ip.enabled") => {
                word(!stream(group) || group.target_type != TargetType::Ip)
            }
            (Self::TargetGroup(group), "deregistration_delay.connection_termination.enabled") => word(!stream(group)),
            _ => DEFAULTS.iter().find(|(ending, _)| key.ends_with(ending))?.1,
        })
    }
}

pub(super) struct AttributesOf<'a> {
    pub defaults: AttributeDefaults<'a>,
    pub arn: &'a str,
    pub subject: &'a dyn Fn() -> String,
    /// The members that it belongs to; none if it is everybody's.
    pub owners: &'a [ObjectRef],
    pub on_refusal: OnRefusal,
    pub has_traffic: bool,
}

impl AttributesOf<'_> {
    fn kind(&self) -> AttributeHolder {
        match self.defaults {
            AttributeDefaults::Balancer(_) => AttributeHolder::Balancer,
            AttributeDefaults::Listener => AttributeHolder::Listener,
            AttributeDefaults::TargetGroup(_) => AttributeHolder::TargetGroup,
        }
    }
}

/// A setting that keeps its value in AWS when no manifest states it.
pub(super) struct StickySetting<'a> {
    pub arn: &'a str,
    pub subject: &'a str,
    pub name: &'static str,
    /// [`Code::RestrictionKept`] or [`Code::AttributeKept`].
    pub code: Code,
    /// How a manifest ends it.
    pub fix: &'static str,
}

pub(super) fn plan(round: &Round<'_>, draft: &mut Draft<'_>, resource: &AttributesOf<'_>, wanted: &Attributes) {
    let changes = changes(round, draft, resource, wanted);
    set(round, draft, resource, changes.unwrap_or_default());
}

/// What differs from the manifests, and the defaults of what has left them. `None` until that is known.
pub(super) fn changes(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    resource: &AttributesOf<'_>,
    wanted: &Attributes,
) -> Option<Attributes> {
    let arn = resource.arn;
    let mut removed = draft.memory.attribute_keys(arn);
    removed.retain(|key| !wanted.contains_key(key));
    // Version 0.1 left such attributes as they were, and an upgrade changes nothing in AWS.
    removed.iter().filter(|_| round.run_kind.upgraded).for_each(|key| draft.memory.set_stated(arn, key, true));
    if wanted.is_empty() && removed.is_empty() {
        return Some(Attributes::new());
    }
    let live =
        draft.known(round.observed.details.attributes.get(arn), || Read::Attributes(resource.kind(), arn.into()))?;
    let mut changes = wanted.clone();
    changes.retain(|key, value| live.get(key).is_none_or(|live| !same(live, value)));

    wanted.keys().for_each(|key| draft.memory.set_stated(arn, key, false));
    let undecided = resource.kind() != AttributeHolder::TargetGroup && is_undecided(round);
    let mut remembered: BTreeSet<String> = wanted.keys().cloned().collect();
    for (key, value) in live.iter().filter(|(key, _)| removed.contains(*key)) {
        let default = resource.defaults.default_of(key);
        if default.is_some_and(|default| same(default, value)) {
            continue;
        }
        remembered.insert(key.clone());
        let code = match default {
            _ if undecided => continue,
            _ if restricts(key, value) => Code::RestrictionKept,
            _ if key == SECONDARY_ADDRESSES || draft.memory.was_stated(arn, key) => Code::AttributeKept,
            None => Code::AttributeKept,
            Some(default) => {
                changes.insert(key.clone(), default.into());
                continue;
            }
        };
        let message = format!("{key} is no longer in the manifest, and stays {value:?} on {}", (resource.subject)());
        let fix = match key.as_str() {
            SECONDARY_ADDRESSES => format!("state {key}={value} again, since AWS cannot lower it"),
            _ => format!("state {key}={} to reset it", default.unwrap_or("<its default>")),
        };
        draft.note(code, resource.owners, message, &fix);
    }
    draft.memory.set_attribute_keys(arn, remembered);
    Some(changes)
}

pub(super) fn set(round: &Round<'_>, draft: &mut Draft<'_>, resource: &AttributesOf<'_>, changes: Attributes) {
    let stage = if !resource.has_traffic {
        Stage::Prepare
    } else if changes.iter().any(|(key, value)| restricts(key, value)) {
        Stage::Restrict
    } else {
        Stage::Adjust
    };
    set_each(round, draft, changes, resource.owners, SharedSetting::Attribute, |attributes| {
        let cause = format!("set {}", list(attributes.iter().map(|(key, value)| format!("{key}={value}"))));
        let write = Write::SetAttributes { of: resource.kind(), arn: resource.arn.into(), attributes };
        Step::new(write, (resource.subject)(), cause).or(resource.on_refusal.clone()).at(stage)
    });
}

/// Sets tags or attributes of a resource that is `owners`', or everybody's if there are none. They go in one call,
/// and after a refusal one by one, except that a member's keys of the same bundle stay together.
pub(super) fn set_each(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    pairs: BTreeMap<String, String>,
    owners: &[ObjectRef],
    setting: fn(String) -> SharedSetting,
    step: impl Fn(BTreeMap<String, String>) -> Step,
) {
    let mut by_authors = BTreeMap::<(Vec<ObjectRef>, String), BTreeMap<String, String>>::new();
    for (key, value) in pairs.clone() {
        let authors = if owners.len() == 1 { Vec::new() } else { round.stack.authors.of([setting(key.clone())]) };
        let authors = if authors.is_empty() { owners.to_vec() } else { authors };
        let is_attribute = matches!(setting(key.clone()), SharedSetting::Attribute(_));
        let bundle = BUNDLES.into_iter().find(|bundle| is_attribute && key.starts_with(bundle));
        let part = bundle.unwrap_or(&key).to_owned();
        by_authors.entry((authors, part)).or_default().insert(key, value);
    }
    if by_authors.len() < 2 || !draft.step(step(pairs).of(owners).or(OnRefusal::Split)) {
        for ((authors, _), pairs) in by_authors {
            draft.step(step(pairs).of(&authors));
        }
    }
}

/// Tells of a setting that has left the manifests and is still in force. `stated` says whether the manifests turn it
/// on, if they state it; `is_on` is asked only if they have stopped doing so.
pub(super) fn watch(
    round: &Round<'_>,
    draft: &mut Draft<'_>,
    setting: StickySetting<'_>,
    stated: Option<bool>,
    is_on: impl FnOnce(&mut Draft<'_>) -> Option<bool>,
) {
    let StickySetting { arn, subject, name, code, fix } = setting;
    if let Some(on) = stated {
        return draft.memory.set_stated(arn, name, on);
    }
    if !draft.memory.was_stated(arn, name) || is_undecided(round) {
        return;
    }
    match is_on(draft) {
        Some(true) => draft.note(code, &[], format!("no manifest states {name} any more, and {subject} keeps it"), fix),
        Some(false) => draft.memory.set_stated(arn, name, false),
        None => {}
    }
}

/// A shared setting may be missing only because its member is held, or because members disagree on it.
fn is_undecided(round: &Round<'_>) -> bool {
    !round.held.is_empty() || round.stack.diagnostics.iter().any(|diagnostic| diagnostic.code == Code::Disagreement)
}

/// AWS reports booleans in lower case, however they were sent.
fn same(live: &str, wanted: &str) -> bool {
    live == wanted || (matches!(live, "true" | "false") && live.eq_ignore_ascii_case(wanted))
}
