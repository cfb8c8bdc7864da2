//! Target groups and their health check settings.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{PAGING, TargetGroup, batch, check_name, tagging};
use crate::cloud::VPC;
use crate::cloud::account::{Account, arn};
use crate::cloud::error::{Result, refusal, require, validate};
use crate::cloud::params::Members;
use crate::cloud::service::Request;
use crate::cloud::state::View;

const IMMUTABLE: [&str; 7] =
    ["Protocol", "ProtocolVersion", "Port", "VpcId", "TargetType", "IpAddressType", "TargetControlPort"];
const HEALTH_CHECK: [&str; 9] = [
    "HealthCheckEnabled",
    "HealthCheckProtocol",
    "HealthCheckPort",
    "HealthCheckPath",
    "HealthCheckIntervalSeconds",
    "HealthCheckTimeoutSeconds",
    "HealthyThresholdCount",
    "UnhealthyThresholdCount",
    "Matcher",
];

fn description(group: &TargetGroup) -> Value {
    let mut description = group.description.clone();
    description["LoadBalancerArns"] = group.user.iter().map(|(arn, _)| arn.as_str()).collect();
    description
}

/// The name is part of the ARN, which spares a search through thousands of groups.
fn named<'a>(account: &'a Account, name: &str) -> Option<&'a TargetGroup> {
    let mut from_there = account.target_groups.range(arn("elasticloadbalancing", &format!("targetgroup/{name}/"))..);
    from_there.next().map(|(_, group)| group).filter(|group| group.name() == name)
}

pub fn create(account: &mut Account, request: &Request) -> Result {
    let name = request.need("Name")?;
    check_name(name)?;
    let tags = tagging::at_creation(request)?;
    let mut settings = json!({"TargetGroupName": name, "TargetType": "instance", "IpAddressType": "ipv4"});
    settings.adopt(request, &IMMUTABLE);
    // Terraform's provider sends an empty one for the default.
    if settings["ProtocolVersion"] == "" {
        settings.unset("ProtocolVersion");
    }
    let mut group = TargetGroup {
        description: settings,
        attributes: BTreeMap::new(),
        targets: BTreeMap::new(),
        user: None,
        weighted_since: None,
    };
    // No source says that AWS takes one.
    validate!(
        group.target_type() != "alb" || !request.has("IpAddressType"),
        "A target group of type 'alb' takes no IP address type"
    );
    if group.target_type() != "lambda" {
        check_traffic(&mut group)?;
        set_health_check(&mut group, request)?;
    }
    if let Some(existing) = named(account, name) {
        let same = IMMUTABLE.iter().chain(&HEALTH_CHECK).all(|key| existing.description[key] == group.description[key]);
        require!(
            same,
            "DuplicateTargetGroupName",
            "A target group with the same name '{name}' exists, but with different settings"
        );
        return Ok(json!({"TargetGroups": [description(existing)]}));
    }
    let has_room = account.target_groups.len() < request.conditions.quotas.target_groups;
    require!(has_room, "TooManyTargetGroups", "The quota for the number of target groups has been reached");
    let arn = arn("elasticloadbalancing", &format!("targetgroup/{name}/{}", account.new_id()));
    group.description["TargetGroupArn"] = json!(arn);
    let result = json!({"TargetGroups": [description(&group)]});
    account.tags.insert(arn.clone(), tags);
    account.target_groups.insert(arn, group);
    Ok(result)
}

fn check_traffic(group: &mut TargetGroup) -> Result<()> {
    let (settings, protocol) = (&group.description, group.protocol());
    settings.port("Port")?;
    validate!(settings.need("VpcId")? == VPC, "The VPC ID '{}' is not found", settings.text("VpcId"));
    validate!(
        matches!(protocol, "HTTP" | "HTTPS" | "TCP" | "TLS" | "UDP" | "TCP_UDP" | "QUIC" | "TCP_QUIC"),
        "The protocol '{protocol}' is not valid"
    );
    validate!(
        matches!(group.target_type(), "instance" | "ip" | "alb"),
        "The target type '{}' is not valid",
        group.target_type()
    );
    validate!(group.target_type() != "alb" || protocol == "TCP", "A target group of type 'alb' must use TCP");
    validate!(matches!(settings.text("IpAddressType"), "ipv4" | "ipv6"), "The IP address type must be ipv4 or ipv6");
    if !group.is_http() {
        validate!(
            !settings.has("ProtocolVersion") && !settings.has("TargetControlPort"),
            "A protocol version or control port needs HTTP or HTTPS"
        );
        return Ok(());
    }
    group.description.default_to("ProtocolVersion", "HTTP1");
    validate!(
        matches!(group.description.text("ProtocolVersion"), "HTTP1" | "HTTP2" | "GRPC"),
        "The protocol version must be HTTP1, HTTP2 or GRPC"
    );
    Ok(())
}

/// Lays the request's settings over the group's, fills in the defaults and checks the result.
fn set_health_check(group: &mut TargetGroup, request: &Request) -> Result<()> {
    let (http, fronts_alb) = (group.is_http(), group.target_type() == "alb");
    let check = &mut group.description;
    check.adopt(request, &HEALTH_CHECK);
    check.default_to("HealthCheckProtocol", if http || fronts_alb { "HTTP" } else { "TCP" });
    let protocol = check.text("HealthCheckProtocol").to_owned();
    if protocol == "TCP" {
        validate!(!http && !fronts_alb, "Health check protocol 'TCP' is not supported for this target group");
        require!(
            !request.has("Matcher"),
            "InvalidConfigurationRequest",
            "Custom health check matchers are not supported for health checks with the TCP protocol"
        );
        validate!(!request.has("HealthCheckPath"), "Health check paths are not supported for TCP health checks");
        check.unset("Matcher");
        check.unset("HealthCheckPath");
    } else {
        validate!(matches!(protocol.as_str(), "HTTP" | "HTTPS"), "Health check protocol '{protocol}' is not supported");
        set_http_check(check, http)?;
    }
    check.default_to("HealthCheckEnabled", true);
    validate!(check.flag("HealthCheckEnabled"), "Health checks cannot be disabled for this target type");
    check.default_to("HealthCheckPort", "traffic-port");
    let port = check.text("HealthCheckPort");
    validate!(
        port == "traffic-port" || port.parse::<u16>().is_ok_and(|port| port > 0),
        "Health check port '{port}' is not valid"
    );

    let timeout = match (http, protocol.as_str()) {
        (true, _) => 5,
        (_, "HTTP") => 6,
        _ => 10,
    };
    for (key, default, allowed) in [
        ("HealthCheckIntervalSeconds", 30, 5..=300),
        ("HealthCheckTimeoutSeconds", timeout, 2..=120),
        ("HealthyThresholdCount", 5, 2..=10),
        ("UnhealthyThresholdCount", 2, 2..=10),
    ] {
        check.default_to(key, default);
        validate!(
            check.int(key).is_some_and(|value| allowed.contains(&value)),
            "'{key}' must be between {} and {}",
            allowed.start(),
            allowed.end()
        );
    }
    let (timeout, interval) = (check.int("HealthCheckTimeoutSeconds"), check.int("HealthCheckIntervalSeconds"));
    validate!(
        timeout < interval || (!http && timeout == interval),
        "Health check interval must be greater than the timeout"
    );
    Ok(())
}

fn set_http_check(check: &mut Value, http: bool) -> Result<()> {
    let grpc = check["ProtocolVersion"] == "GRPC";
    let (member, default, allowed) = match (grpc, http) {
        (true, _) => ("GrpcCode", "12", 0..=99),
        (_, true) => ("HttpCode", "200", 200..=499),
        _ => ("HttpCode", "200-399", 200..=599),
    };
    check.default_to("HealthCheckPath", if grpc { "/AWS.ALB/healthcheck" } else { "/" });
    check.default_to("Matcher", json!({member: default}));
    let (path, codes) = (check.text("HealthCheckPath"), check["Matcher"].text(member));
    validate!(
        path.starts_with('/') && path.len() <= 1024 && !path.contains(' '),
        "Health check path '{path}' must begin with a '/' and have no spaces"
    );
    let valid = codes.split([',', '-']).all(|code| code.parse().is_ok_and(|code: u16| allowed.contains(&code)));
    validate!(
        valid,
        "Health check matcher {member} '{codes}' must be within '{}-{}' inclusive",
        allowed.start(),
        allowed.end()
    );
    Ok(())
}

pub fn describe(view: &View, request: &Request) -> Result {
    let account = view.account;
    let (mut arns, names) = (batch(request, "TargetGroupArns")?, batch(request, "Names")?);
    let selectors = [!arns.is_empty(), !names.is_empty(), request.has("LoadBalancerArn")]
        .into_iter()
        .filter(|given| *given)
        .count();
    validate!(selectors <= 1, "Only one of a load balancer, names and ARNs can be specified");
    if let Some(balancer) = request.given("LoadBalancerArn") {
        arns.extend(account.load_balancer(balancer)?.target_groups());
    }
    let by_name = |name: &&str| {
        named(account, name).ok_or_else(|| refusal!("TargetGroupNotFound", "One or more target groups not found"))
    };
    let found: Vec<&TargetGroup> = match selectors {
        0 => account.target_groups.values().collect(),
        _ => {
            arns.iter().map(|arn| account.target_group(arn)).chain(names.iter().map(by_name)).collect::<Result<_>>()?
        }
    };
    request.page(&PAGING, "TargetGroups", found, description)
}

pub fn modify(account: &mut Account, request: &Request) -> Result {
    let arn = request.need("TargetGroupArn")?;
    let mut group = account.target_group(arn)?.clone();
    set_health_check(&mut group, request)?;
    let result = json!({"TargetGroups": [description(&group)]});
    account.target_groups.insert(arn.into(), group);
    Ok(result)
}

pub fn delete(account: &mut Account, request: &Request) -> Result {
    let arn = request.need("TargetGroupArn")?;
    let in_use = account.target_groups.get(arn).is_some_and(|group| group.user.is_some())
        || account.lingers(arn, request.conditions.release);
    require!(!in_use, "ResourceInUse", "Target group '{arn}' is currently in use by a listener or a rule");
    account.target_groups.remove(arn);
    account.forget(arn);
    Ok(json!({}))
}
