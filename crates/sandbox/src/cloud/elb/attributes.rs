//! The attributes of load balancers, target groups and listeners: which exist, their defaults, and what they accept.

use serde_json::{Value, json};

use super::resources::Attributes;
use super::{Listener, LoadBalancer, TargetGroup, actions};
use crate::cloud::account::Account;
use crate::cloud::error::{Result, refusal, require, validate};
use crate::cloud::params::{Members, all_distinct};
use crate::cloud::service::Request;
use crate::cloud::state::View;

/// A key, its default, and what it accepts: alternatives separated by `|`, each a word, a range `1..9` or `*`.
type Known = (String, &'static str, &'static str);

const BOOL: &str = "true|false";

fn known(prefix: &str, table: &[(&str, &'static str, &'static str)]) -> Vec<Known> {
    table.iter().map(|(key, default, accepts)| (format!("{prefix}{key}"), *default, *accepts)).collect()
}

fn balancer_keys(balancer: &LoadBalancer) -> Vec<Known> {
    let logs = |kind| known(kind, &[(".s3.enabled", "false", BOOL), (".s3.bucket", "", "*"), (".s3.prefix", "", "*")]);
    let mut keys =
        known("", &[("deletion_protection.enabled", "false", BOOL), ("zonal_shift.config.enabled", "false", BOOL)]);
    keys.extend(logs("access_logs"));
    if balancer.is_dualstack() {
        keys.push(("ipv6.deny_all_igw_traffic".into(), if balancer.is_internal() { "true" } else { "false" }, BOOL));
    }
    if !balancer.is_application() {
        const ROUTING: &str = "any_availability_zone|availability_zone_affinity|partial_availability_zone_affinity";
        keys.extend(known(
            "",
            &[
                ("load_balancing.cross_zone.enabled", "false", BOOL),
                ("secondary_ips.auto_assigned.per_subnet", "0", "0..7"),
                ("dns_record.client_routing_policy", "any_availability_zone", ROUTING),
            ],
        ));
        return keys;
    }
    keys.extend(logs("connection_logs").into_iter().chain(logs("health_check_logs")));
    keys.extend(known(
        "",
        &[
            ("load_balancing.cross_zone.enabled", "true", "true"),
            ("idle_timeout.timeout_seconds", "60", "1..4000"),
            ("client_keep_alive.seconds", "3600", "60..604800"),
            ("routing.http2.enabled", "true", BOOL),
            ("waf.fail_open.enabled", "false", BOOL),
        ],
    ));
    keys.extend(known(
        "routing.http.",
        &[
            ("desync_mitigation_mode", "defensive", "monitor|defensive|strictest"),
            ("xff_header_processing.mode", "append", "append|preserve|remove"),
            ("drop_invalid_header_fields.enabled", "false", BOOL),
            ("preserve_host_header.enabled", "false", BOOL),
            ("xff_client_port.enabled", "false", BOOL),
            ("x_amzn_tls_version_and_cipher_suite.enabled", "false", BOOL),
            ("x_amzn_tls_kx.enabled", "false", BOOL),
        ],
    ));
    keys
}

fn group_keys(group: &TargetGroup) -> Vec<Known> {
    let mut keys = known(
        "",
        &[
            ("deregistration_delay.timeout_seconds", "300", "0..3600"),
            ("stickiness.enabled", "false", if group.protocol() == "TLS" { "false" } else { BOOL }),
            (
                "load_balancing.cross_zone.enabled",
                "use_load_balancer_configuration",
                "true|false|use_load_balancer_configuration",
            ),
        ],
    );
    keys.extend(known(
        "target_group_health.",
        &[
            ("dns_failover.minimum_healthy_targets.count", "1", "off|1..100000"),
            ("dns_failover.minimum_healthy_targets.percentage", "off", "off|1..100"),
            ("unhealthy_state_routing.minimum_healthy_targets.count", "1", "1..100000"),
            ("unhealthy_state_routing.minimum_healthy_targets.percentage", "off", "off|1..100"),
        ],
    ));
    let udp = group.protocol().ends_with("UDP") || group.protocol().ends_with("QUIC");
    let word = |yes: bool| if yes { "true" } else { "false" };
    keys.extend(if group.is_http() {
        known(
            "",
            &[
                (
                    "load_balancing.algorithm.type",
                    "round_robin",
                    "round_robin|least_outstanding_requests|weighted_random",
                ),
                ("load_balancing.algorithm.anomaly_mitigation", "off", "on|off"),
                ("slow_start.duration_seconds", "0", "0|30..900"),
                ("stickiness.type", "lb_cookie", "lb_cookie|app_cookie"),
                ("stickiness.lb_cookie.duration_seconds", "86400", "1..604800"),
                ("stickiness.app_cookie.duration_seconds", "86400", "1..604800"),
                ("stickiness.app_cookie.cookie_name", "", "*"),
            ],
        )
    } else {
        known(
            "",
            &[
                ("stickiness.type", "source_ip", "source_ip"),
                ("proxy_protocol_v2.enabled", "false", BOOL),
                (
                    "preserve_client_ip.enabled",
                    word(udp || group.target_type() != "ip"),
                    if udp { "true" } else { BOOL },
                ),
                ("deregistration_delay.connection_termination.enabled", word(udp), BOOL),
                ("target_health_state.unhealthy.connection_termination.enabled", "true", BOOL),
                ("target_health_state.unhealthy.draining_interval_seconds", "0", "0..360000"),
            ],
        )
    });
    keys
}

fn listener_keys(listener: &Listener) -> Vec<Known> {
    const RESPONSE: &str = "strict_transport_security access_control_allow_origin access_control_allow_methods \
        access_control_allow_headers access_control_allow_credentials access_control_expose_headers \
        access_control_max_age content_security_policy x_content_type_options x_frame_options";
    const REQUEST: &str = "mtls_clientcert_serial_number mtls_clientcert_issuer mtls_clientcert_subject \
        mtls_clientcert_validity mtls_clientcert_leaf mtls_clientcert tls_version tls_cipher_suite";
    match listener.protocol() {
        "TCP" | "TCP_UDP" | "TCP_QUIC" => known("", &[("tcp.idle_timeout.seconds", "350", "60..6000")]),
        "HTTP" | "HTTPS" => {
            let response = RESPONSE.split(' ').map(|header| format!("routing.http.response.{header}.header_value"));
            let request = REQUEST.split(' ').filter(|_| listener.is_secure());
            let request = request.map(|header| format!("routing.http.request.x_amzn_{header}.header_name"));
            let headers = response.chain(request).map(|key| (key, "", "*"));
            headers.chain(known("", &[("routing.http.response.server.enabled", "true", BOOL)])).collect()
        }
        _ => Vec::new(),
    }
}

fn effective(keys: Vec<Known>, set: &Attributes) -> Attributes {
    keys.into_iter()
        .map(|(key, default, _)| (key.clone(), set.get(&key).map_or(default, String::as_str).to_owned()))
        .collect()
}

impl LoadBalancer {
    pub fn all_attributes(&self) -> Attributes {
        effective(balancer_keys(self), &self.attributes)
    }
}

impl TargetGroup {
    pub fn all_attributes(&self) -> Attributes {
        effective(group_keys(self), &self.attributes)
    }

    pub fn is_sticky(&self) -> bool {
        self.attributes.get("stickiness.enabled").is_some_and(|value| value == "true")
    }
}

fn reply(attributes: &Attributes) -> Result {
    Ok(
        json!({"Attributes": attributes.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect::<Value>()}),
    )
}

/// Applies the request's attributes, and returns all of them. A value that equals its default is not stored.
fn apply(keys: Vec<Known>, set: &mut Attributes, request: &Request) -> Result<Attributes> {
    let named = request.each("Attributes", "Key");
    validate!(!named.is_empty() && all_distinct(named), "Attributes must be specified, each of them once");
    for attribute in request.list("Attributes") {
        let (key, value) = (attribute.text("Key"), attribute.text("Value"));
        let found = keys.iter().find(|(known, ..)| known == key);
        let (_, default, accepts) =
            found.ok_or_else(|| refusal!("ValidationError", "Attribute key '{key}' is not recognized"))?;
        let accepted = accepts.split('|').any(|choice| match choice.split_once("..") {
            Some((low, high)) => value
                .parse::<u32>()
                .is_ok_and(|number| low.parse().ok() <= Some(number) && Some(number) <= high.parse().ok()),
            None => choice == "*" || choice == value,
        });
        validate!(
            accepted && value.len() <= 1024,
            "The value '{value}' of '{key}' must be {}",
            accepts.replace('|', " or ")
        );
        if value == *default {
            set.remove(key);
        } else {
            set.insert(key.into(), value.into());
        }
    }
    Ok(effective(keys, set))
}

pub fn of_balancer(view: &View, request: &Request) -> Result {
    reply(&view.account.load_balancer(request.need("LoadBalancerArn")?)?.all_attributes())
}

pub fn of_group(view: &View, request: &Request) -> Result {
    reply(&view.account.target_group(request.need("TargetGroupArn")?)?.all_attributes())
}

pub fn of_listener(view: &View, request: &Request) -> Result {
    let (_, listener) = view.account.listener(request.need("ListenerArn")?)?;
    reply(&effective(listener_keys(listener), &listener.attributes))
}

pub fn modify_balancer(account: &mut Account, request: &Request) -> Result {
    let mut balancer = account.load_balancer(request.need("LoadBalancerArn")?)?.clone();
    validate!(request.list("Attributes").len() <= 20, "At most 20 attributes can be modified at once");
    let all = apply(balancer_keys(&balancer), &mut balancer.attributes, request)?;
    for logs in balancer.attributes.keys().filter_map(|key| key.strip_suffix(".s3.enabled")) {
        validate!(
            balancer.attributes.contains_key(&format!("{logs}.s3.bucket")),
            "The value of '{logs}.s3.bucket' cannot be empty"
        );
    }
    account.put_load_balancer(balancer);
    reply(&all)
}

pub fn modify_listener(account: &mut Account, request: &Request) -> Result {
    let mut listener = account.listener(request.need("ListenerArn")?)?.1.clone();
    let all = apply(listener_keys(&listener), &mut listener.attributes, request)?;
    account.put_listener(listener, &request.conditions.quotas)?;
    reply(&all)
}

pub fn modify_group(account: &mut Account, request: &Request) -> Result {
    let arn = request.need("TargetGroupArn")?;
    let mut group = account.target_group(arn)?.clone();
    let all = apply(group_keys(&group), &mut group.attributes, request)?;
    validate!(
        group.target_type() != "alb" || group.attributes.is_empty(),
        "A target group of type 'alb' keeps its default attributes"
    );
    check_combination(&group, &all)?;
    let listeners = group
        .user
        .iter()
        .filter_map(|(user, _)| account.load_balancers.get(user))
        .flat_map(|user| user.listeners.values());
    for action in listeners
        .flat_map(Listener::actions)
        .filter(|action| actions::forwarded_groups(action).any(|(named, _)| named == arn))
    {
        actions::check_stickiness(action, group.is_sticky())?;
    }
    account.target_groups.insert(arn.into(), group);
    reply(&all)
}

fn check_combination(group: &TargetGroup, all: &Attributes) -> Result<()> {
    let value = |key| all.get(key).map_or("", String::as_str);
    let changed = |key| group.attributes.contains_key(key);
    let (algorithm, cookie) = (value("load_balancing.algorithm.type"), value("stickiness.app_cookie.cookie_name"));
    let zonal = group.is_http() && value("load_balancing.cross_zone.enabled") == "false";
    let conflicts = [
        (
            changed("slow_start.duration_seconds") && algorithm != "round_robin",
            "Slow start needs the round robin algorithm",
        ),
        (
            changed("load_balancing.algorithm.anomaly_mitigation") && algorithm != "weighted_random",
            "Anomaly mitigation needs the weighted random algorithm",
        ),
        (group.is_sticky() && zonal, "Stickiness needs cross-zone load balancing"),
        (
            group.is_sticky() && value("stickiness.type") == "app_cookie" && cookie.is_empty(),
            "Application stickiness needs a cookie name",
        ),
        (cookie.starts_with("AWSALB"), "Cookie names that start with AWSALB are reserved"),
        (
            zonal && group.registered().any(|(_, target)| target.zone == "all"),
            "Targets in the zone 'all' need cross-zone load balancing",
        ),
        (
            changed("target_health_state.unhealthy.draining_interval_seconds")
                && !changed("target_health_state.unhealthy.connection_termination.enabled"),
            "A draining interval needs connection termination for unhealthy targets to be off",
        ),
    ];
    for (conflicts, message) in conflicts {
        require!(!conflicts, "InvalidConfigurationRequest", "{message}");
    }
    Ok(())
}
