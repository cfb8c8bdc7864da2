//! Attributes of load balancers, listeners and target groups. Only keys that a manifest names are ever touched.

use std::collections::BTreeSet;

use lbc_aws::{Attributes, Protocol, TargetGroupSpec, TargetType};

use super::describe::list;
use super::planner::Planner;
use super::step::OnRefusal;
use super::{Attributed, Read, Step, Write};
use crate::diagnostic::{Code, ObjectRef};
use crate::model::{Balancer, Shared};

/// AWS's defaults that do not depend on the resource, by the end of the key.
const DEFAULTS: [(&str, &str); 31] = [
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

#[derive(Clone, Copy)]
pub(super) enum Bearer<'a> {
    Balancer(&'a lbc_aws::BalancerSpec),
    Listener,
    Group(&'a TargetGroupSpec),
}

impl Bearer<'_> {
    fn default_of(self, key: &str) -> Option<&'static str> {
        let word = |on: bool| if on { "true" } else { "false" };
        let stream = |group: &TargetGroupSpec| matches!(group.protocol, Protocol::Tcp | Protocol::Tls);
        Some(match (self, key) {
            (Self::Balancer(spec), "load_balancing.cross_zone.enabled") => {
                word(spec.kind == lbc_aws::BalancerKind::Application)
            }
            (Self::Balancer(spec), "ipv6.deny_all_igw_traffic") => word(spec.scheme == lbc_aws::Scheme::Internal),
            (Self::Group(_), "load_balancing.cross_zone.enabled") => "use_load_balancer_configuration",
            (Self::Group(group), "stickiness.type") if group.protocol.is_http() => "lb_cookie",
            (Self::Group(_), "stickiness.type") => "source_ip",
            (Self::Group(group), "preserve_client_ip.enabled") => {
                word(!stream(group) || group.target_type != TargetType::Ip)
            }
            (Self::Group(group), "deregistration_delay.connection_termination.enabled") => word(!stream(group)),
            _ => DEFAULTS.iter().find(|(ending, _)| key.ends_with(ending))?.1,
        })
    }
}

pub(super) struct AttributesOf<'a> {
    pub bearer: Bearer<'a>,
    pub arn: &'a str,
    pub subject: &'a dyn Fn() -> String,
    /// The members that it belongs to; none if it is everybody's.
    pub owners: &'a [ObjectRef],
    pub on_refusal: OnRefusal,
}

impl Planner<'_> {
    pub(super) fn attributes(&mut self, resource: AttributesOf<'_>, wanted: &Attributes) {
        let AttributesOf { bearer, arn, subject, owners, on_refusal } = resource;
        let mut removed = self.memory.attribute_keys(arn);
        removed.retain(|key| !wanted.contains_key(key));
        if wanted.is_empty() && removed.is_empty() {
            return;
        }
        let of = match bearer {
            Bearer::Balancer(_) => Attributed::Balancer,
            Bearer::Listener => Attributed::Listener,
            Bearer::Group(_) => Attributed::Group,
        };
        let live = self.observed.details.attributes.get(arn);
        let Some(live) = self.known(live, || Read::Attributes(of, arn.into())) else { return };
        let mut changes = wanted.clone();
        changes.retain(|key, value| live.get(key).is_none_or(|live| !same(live, value)));

        // A shared key may be missing only because its member is held, or because members disagree on it.
        let undecided = of != Attributed::Group && (!self.held.is_empty() || self.has_disagreement());
        let mut remembered: BTreeSet<String> = wanted.keys().cloned().collect();
        for (key, value) in live.iter().filter(|(key, _)| removed.contains(*key)) {
            let default = if key == Balancer::DELETION_PROTECTION { Some("false") } else { bearer.default_of(key) };
            if default.is_some_and(|default| same(default, value)) {
                continue;
            }
            let resets = self.policy.reset_removed_attributes && key != Balancer::DELETION_PROTECTION;
            remembered.insert(key.clone());
            match default.filter(|_| resets) {
                _ if undecided => {}
                Some(default) => drop(changes.insert(key.clone(), default.into())),
                None => {
                    let message = format!("{key} is no longer in the manifest, and stays {value:?} on {}", subject());
                    let fix = format!("set {key}={} for a moment to reset it", default.unwrap_or("<its default>"));
                    self.note(Code::AttributeKept, owners, message, &fix);
                }
            }
        }
        self.memory.set_attribute_keys(arn, remembered);

        self.set_pairs(changes, owners, Shared::Attribute, |attributes| {
            let cause = format!("set {}", list(attributes.iter().map(|(key, value)| format!("{key}={value}"))));
            Step::new(Write::SetAttributes { of, arn: arn.into(), attributes }, subject(), cause).or(on_refusal.clone())
        });
    }

    fn has_disagreement(&self) -> bool {
        self.stack.diagnostics.iter().any(|diagnostic| diagnostic.code == Code::Disagreement)
    }
}

/// AWS reports booleans in lower case, however they were sent.
fn same(live: &str, wanted: &str) -> bool {
    live == wanted || (matches!(live, "true" | "false") && live.eq_ignore_ascii_case(wanted))
}
