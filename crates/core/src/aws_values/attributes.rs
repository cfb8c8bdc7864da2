//! The attributes of load balancers, listeners and target groups that this release knows, with the form of each value.

use lbc_aws_types::{Attributes, BalancerKind};

use self::Form::{Boolean, Bucket, Header, Number, Text, Words};
use super::{Doubt, forms};
use crate::annotations::{nearest, quote};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holder {
    Balancer,
    Listener,
    TargetGroup,
}

#[derive(Clone, Copy)]
enum Form {
    Boolean,
    /// The least and the most, and what else may stand there.
    Number(i64, i64, Option<&'static str>),
    Words(&'static [&'static str]),
    Bucket,
    Text,
    /// The value of an HTTP header, which may have quotes of its own.
    Header,
}

/// Whose attributes these are. `None` stands for both kinds of load balancer.
struct Section(Holder, Option<BalancerKind>, &'static [(&'static str, Form)]);

const ALB: Option<BalancerKind> = Some(BalancerKind::Application);
const NLB: Option<BalancerKind> = Some(BalancerKind::Network);
const STICKINESS: &str = "stickiness.enabled";
const WEEK: i64 = 604_800;
const MOST_TARGETS: i64 = i32::MAX as i64;

#[rustfmt::skip]
const TABLE: [Section; 8] = [
    Section(Holder::Balancer, None, &[
        ("access_logs.s3.bucket", Bucket),
        ("access_logs.s3.enabled", Boolean),
        ("access_logs.s3.prefix", Text),
        ("deletion_protection.enabled", Boolean),
        ("ipv6.deny_all_igw_traffic", Boolean),
        ("load_balancing.cross_zone.enabled", Boolean),
        ("zonal_shift.config.enabled", Boolean),
    ]),
    Section(Holder::Balancer, ALB, &[
        ("client_keep_alive.seconds", Number(60, WEEK, None)),
        ("connection_logs.s3.bucket", Bucket),
        ("connection_logs.s3.enabled", Boolean),
        ("connection_logs.s3.prefix", Text),
        ("health_check_logs.s3.bucket", Bucket),
        ("health_check_logs.s3.enabled", Boolean),
        ("health_check_logs.s3.prefix", Text),
        ("idle_timeout.timeout_seconds", Number(1, 4000, None)),
        ("routing.http.desync_mitigation_mode", Words(&["monitor", "defensive", "strictest"])),
        ("routing.http.drop_invalid_header_fields.enabled", Boolean),
        ("routing.http.preserve_host_header.enabled", Boolean),
        ("routing.http.x_amzn_tls_kx.enabled", Boolean),
        ("routing.http.x_amzn_tls_version_and_cipher_suite.enabled", Boolean),
        ("routing.http.xff_client_port.enabled", Boolean),
        ("routing.http.xff_header_processing.mode", Words(&["append", "preserve", "remove"])),
        ("routing.http2.enabled", Boolean),
        ("waf.fail_open.enabled", Boolean),
    ]),
    Section(Holder::Balancer, NLB, &[
        ("dns_record.client_routing_policy", Words(&["any_availability_zone", "partial_availability_zone_affinity", "availability_zone_affinity"])),
        ("secondary_ips.auto_assigned.per_subnet", Number(0, 7, None)),
    ]),
    Section(Holder::Listener, ALB, &[
        ("routing.http.request.x_amzn_mtls_clientcert.header_name", Text),
        ("routing.http.request.x_amzn_mtls_clientcert_issuer.header_name", Text),
        ("routing.http.request.x_amzn_mtls_clientcert_leaf.header_name", Text),
        ("routing.http.request.x_amzn_mtls_clientcert_serial_number.header_name", Text),
        ("routing.http.request.x_amzn_mtls_clientcert_subject.header_name", Text),
        ("routing.http.request.x_amzn_mtls_clientcert_validity.header_name", Text),
        ("routing.http.request.x_amzn_tls_cipher_suite.header_name", Text),
        ("routing.http.request.x_amzn_tls_version.header_name", Text),
        ("routing.http.response.access_control_allow_credentials.header_value", Header),
        ("routing.http.response.access_control_allow_headers.header_value", Header),
        ("routing.http.response.access_control_allow_methods.header_value", Header),
        ("routing.http.response.access_control_allow_origin.header_value", Header),
        ("routing.http.response.access_control_expose_headers.header_value", Header),
        ("routing.http.response.access_control_max_age.header_value", Number(0, 86_400, None)),
        ("routing.http.response.content_security_policy.header_value", Header),
        ("routing.http.response.server.enabled", Boolean),
        ("routing.http.response.strict_transport_security.header_value", Header),
        ("routing.http.response.x_content_type_options.header_value", Header),
        ("routing.http.response.x_frame_options.header_value", Header),
    ]),
    Section(Holder::Listener, NLB, &[
        ("tcp.idle_timeout.seconds", Number(60, 6000, None)),
    ]),
    Section(Holder::TargetGroup, None, &[
        ("deregistration_delay.timeout_seconds", Number(0, 3600, None)),
        ("load_balancing.cross_zone.enabled", Words(&["true", "false", "use_load_balancer_configuration"])),
        (STICKINESS, Boolean),
        ("target_group_health.dns_failover.minimum_healthy_targets.count", Number(1, MOST_TARGETS, Some("off"))),
        ("target_group_health.dns_failover.minimum_healthy_targets.percentage", Number(1, 100, Some("off"))),
        ("target_group_health.unhealthy_state_routing.minimum_healthy_targets.count", Number(1, MOST_TARGETS, None)),
        ("target_group_health.unhealthy_state_routing.minimum_healthy_targets.percentage", Number(1, 100, Some("off"))),
    ]),
    Section(Holder::TargetGroup, ALB, &[
        ("load_balancing.algorithm.anomaly_mitigation", Words(&["on", "off"])),
        ("load_balancing.algorithm.type", Words(&["round_robin", "least_outstanding_requests", "weighted_random"])),
        ("routing.http2.rst_stream_error_forwarding.enabled", Boolean),
        ("slow_start.duration_seconds", Number(30, 900, Some("0"))),
        ("stickiness.app_cookie.cookie_name", Text),
        ("stickiness.app_cookie.duration_seconds", Number(1, WEEK, None)),
        ("stickiness.lb_cookie.duration_seconds", Number(1, WEEK, None)),
        ("stickiness.type", Words(&["lb_cookie", "app_cookie"])),
        ("waf.http2.traffic_inspection_behavior", Words(&["inspect_immediately", "inspect_after_sufficient_data"])),
    ]),
    Section(Holder::TargetGroup, NLB, &[
        ("deregistration_delay.connection_termination.enabled", Boolean),
        ("preserve_client_ip.enabled", Boolean),
        ("proxy_protocol_v2.enabled", Boolean),
        ("stickiness.type", Words(&["source_ip"])),
        ("target_health_state.unhealthy.connection_termination.enabled", Boolean),
        ("target_health_state.unhealthy.draining_interval_seconds", Number(0, 360_000, None)),
    ]),
];

/// `all` has the attributes that are stated with this one. `kind` is `None` for a configuration that may serve either
/// kind of load balancer.
pub(super) fn check(
    key: &str,
    value: &str,
    all: &Attributes,
    holder: Holder,
    kind: Option<BalancerKind>,
) -> Option<Doubt> {
    let applies =
        |section: &&Section| section.0 == holder && (kind.is_none() || section.1.is_none() || section.1 == kind);
    let rows = || TABLE.iter().filter(applies).flat_map(|section| section.2);
    let doubts: Vec<_> = rows().filter(|(known, _)| *known == key).map(|(_, form)| form.check(key, value)).collect();
    if doubts.is_empty() {
        return Some(unknown_key(key, rows().map(|(known, _)| *known).collect(), &place(holder, kind)));
    }
    // One form that takes the value is enough.
    let doubt = doubts.into_iter().reduce(Option::and).flatten()?;
    // A bucket matters once its logs are on, which another member of the group may see to.
    let is_idle = key.strip_suffix(".s3.bucket").is_some_and(|logs| !is_on(all, &format!("{logs}.s3.enabled")));
    Some(if is_idle { Doubt::unknown(doubt.message, doubt.fix) } else { doubt })
}

fn place(holder: Holder, kind: Option<BalancerKind>) -> String {
    let balancer = match kind {
        ALB => "an ALB",
        NLB => "an NLB",
        _ => "a load balancer",
    };
    match holder {
        Holder::Balancer => balancer.into(),
        Holder::Listener => format!("{balancer}'s listener"),
        Holder::TargetGroup => format!("{balancer}'s target group"),
    }
}

fn unknown_key(key: &str, known: Vec<&str>, here: &str) -> Doubt {
    if let Some(Section(holder, kind, _)) = TABLE.iter().find(|section| section.2.iter().any(|row| row.0 == key)) {
        let message = format!("{key} is an attribute of {}, not of {here}", place(*holder, *kind));
        return Doubt::unknown(message, "move it there, or remove it");
    }
    let longer = || known.iter().copied().find(|one| key.len() > 6 && one.starts_with(key));
    let meant = nearest(key, known.iter().copied()).or_else(longer);
    if !key.chars().all(|one| one.is_ascii_alphanumeric() || matches!(one, '.' | '_')) {
        let fix = meant.map_or("use only letters, digits, '.' and '_'".into(), |meant| format!("write {meant}"));
        return Doubt::malformed(format!("{} cannot be the key of an attribute", quote(key)), fix);
    }
    let fix = meant.map_or("look it up in AWS's documentation".into(), |meant| format!("write {meant}"));
    let message = format!("{} is not an attribute of {here} that this release knows", quote(key));
    Doubt::unknown(message, format!("{fix}; it is passed on as it is, in case AWS has added it"))
}

impl Form {
    /// An empty value resets some attributes, and leaves others unmanaged.
    fn check(self, key: &str, value: &str) -> Option<Doubt> {
        let cannot_be = || format!("{key} cannot be {}", quote(value));
        match self {
            _ if value.is_empty() => None,
            Header if value.starts_with('"') && value.ends_with('"') => {
                Some(Doubt::unknown(format!("the quotes around the value of {key} are part of it"), "remove them"))
            }
            Header => None,
            _ if let Some(doubt) = forms::stray_quotes(value) => Some(doubt),
            Text => None,
            Bucket => forms::bucket(value),
            Boolean => {
                let is_boolean = ["true", "false"].iter().any(|word| value.eq_ignore_ascii_case(word));
                (!is_boolean).then(|| Doubt::malformed(cannot_be(), "write true or false"))
            }
            Words(words) if words.iter().any(|word| value.eq_ignore_ascii_case(word)) => None,
            Words(words) => {
                let message = format!("{} is not a value of {key} that this release knows", quote(value));
                Some(Doubt::unknown(message, format!("write {}", words.join(" or "))))
            }
            Number(_, _, other) if other == Some(value) => None,
            Number(least, most, other) => {
                let other = other.map(|other| format!(", or {other}")).unwrap_or_default();
                let any = format!("write a whole number from {least} to {most}{other}");
                match (value.parse::<i64>(), value.parse::<jiff::SignedDuration>()) {
                    (Ok(number), _) if (least..=most).contains(&number) => None,
                    (Ok(number), _) => Some(Doubt::unknown(format!("{number} is outside the range of {key}"), any)),
                    (_, Ok(time)) => {
                        Some(Doubt::malformed(cannot_be(), format!("write {}, without a unit", time.as_secs())))
                    }
                    _ => Some(Doubt::malformed(cannot_be(), any)),
                }
            }
        }
    }
}

fn is_on(attributes: &Attributes, key: &str) -> bool {
    attributes.get(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

/// Of a target group.
pub fn is_sticky(attributes: &Attributes) -> bool {
    is_on(attributes, STICKINESS)
}

/// The switch of each kind of log that is on, with the key of the bucket that it lacks.
pub fn logs_without_a_bucket(attributes: &Attributes) -> impl Iterator<Item = (&str, String)> {
    attributes.keys().filter(|key| is_on(attributes, key)).filter_map(|switch| {
        let bucket = format!("{}.s3.bucket", switch.strip_suffix(".s3.enabled")?);
        attributes.get(&bucket).is_none_or(String::is_empty).then_some((switch.as_str(), bucket))
    })
}
