//! Registering targets, and reporting their health.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::resources::target_quota;
use super::{Target, TargetGroup};
use crate::cloud::ZONES;
use crate::cloud::account::Account;
use crate::cloud::error::{Result, refusal, require, validate};
use crate::cloud::params::Members;
use crate::cloud::plane::Health;
use crate::cloud::service::Request;
use crate::cloud::state::View;

/// A target's id in canonical spelling, and its port.
fn identity(group: &TargetGroup, target: &Value) -> Result<(String, u16)> {
    let id = target.need("Id")?;
    let port = match group.target_type() {
        "lambda" => 0,
        _ => if target.has("Port") { target } else { &group.description }.port("Port")?,
    };
    if group.target_type() != "ip" {
        return Ok((id.into(), port));
    }
    let ipv6 = group.description["IpAddressType"] == "ipv6";
    let address = id.parse::<IpAddr>().ok().filter(|address| address.is_ipv6() == ipv6);
    let address = address.ok_or_else(|| {
        refusal!(
            "ValidationError",
            "The IP address '{id}' is not a valid {} address",
            if ipv6 { "IPv6" } else { "IPv4" }
        )
    })?;
    Ok((address.to_string(), port))
}

/// The group, without the targets that have drained, and the targets that the request names.
fn group_and_targets<'a>(account: &Account, request: &'a Request) -> Result<(&'a str, TargetGroup, &'a [Value])> {
    let arn = request.need("TargetGroupArn")?;
    let mut group = account.target_group(arn)?.clone();
    group.targets.retain(|_, target| target.draining_until.is_none_or(|until| until > Instant::now()));
    validate!(!request.list("Targets").is_empty(), "Targets must be specified");
    Ok((arn, group, request.list("Targets")))
}

pub fn register(account: &mut Account, request: &Request) -> Result {
    let (arn, mut group, targets) = group_and_targets(account, request)?;
    if group.target_type() == "instance" {
        let bad: Vec<&str> = request.each("Targets", "Id").into_iter().filter(|id| !account.is_running(id)).collect();
        require!(
            bad.is_empty(),
            "InvalidTarget",
            "The following targets are not in a running state and cannot be registered: '{}'",
            bad.join("', '")
        );
    }
    let before = group.registered().count();
    for target in targets {
        let (id, port) = identity(&group, target)?;
        let zone = zone(account, &group, target, &id, port)?;
        check_server_id(&group, target, &id, port)?;
        let mut description = json!({"Id": id, "Port": port});
        description.adopt(target, &["QuicServerId"]);
        if group.target_type() == "ip" {
            description["AvailabilityZone"] = json!(zone);
        }
        let key = (id, port);
        if group.targets.get(&key).is_none_or(|current| current.draining_until.is_some()) {
            group.targets.insert(key, Target { description, zone, registered: Instant::now(), draining_until: None });
        }
    }
    let (count, quotas) = (group.registered().count(), &request.conditions.quotas);
    let most = if matches!(group.target_type(), "alb" | "lambda") { 1 } else { quotas.targets };
    let balancer = group.user.as_ref().and_then(|(balancer, _)| account.load_balancers.get(balancer));
    let fits = balancer
        .is_none_or(|balancer| account.targets_behind(balancer) + count - before <= target_quota(balancer, quotas));
    require!(
        count == before || (count <= most && fits),
        "TooManyTargets",
        "You've reached the limit on the number of targets"
    );
    account.target_groups.insert(arn.into(), group);
    Ok(json!({}))
}

/// The zone that a target is in, or `all`.
fn zone(account: &Account, group: &TargetGroup, target: &Value, id: &str, port: u16) -> Result<String> {
    let stated = target.given("AvailabilityZone");
    let Ok(address) = id.parse::<IpAddr>() else {
        validate!(
            stated.is_none() || group.target_type() == "lambda",
            "An Availability Zone cannot be specified for this target type"
        );
        if group.target_type() == "alb" {
            let listens = account
                .load_balancers
                .get(id)
                .is_some_and(|alb| alb.is_application() && alb.listener_on(port).is_some());
            require!(
                listens,
                "InvalidTarget",
                "The target '{id}' is no Application Load Balancer with a listener on port {port}"
            );
        }
        return Ok(account
            .instances
            .get(id)
            .map_or("all", |instance| instance["Placement"].text("AvailabilityZone"))
            .into());
    };
    if let Some(subnet) = account.subnet_around(address) {
        let zone = subnet.text("AvailabilityZone");
        validate!(
            stated.is_none_or(|stated| stated == zone),
            "The IP address '{id}' is within the VPC, and its Availability Zone is '{zone}'"
        );
        return Ok(zone.into());
    }
    if let IpAddr::V4(address) = address {
        let shared = address.octets()[0] == 100 && address.octets()[1] & 0xc0 == 64;
        validate!(address.is_private() || shared, "The IP address '{id}' is not a private address");
    }
    let zonal = group.is_http()
        && group.attributes.get("load_balancing.cross_zone.enabled").is_some_and(|value| value == "false");
    let zone = stated.filter(|zone| ZONES.contains(zone) || (*zone == "all" && !zonal));
    zone.map(Into::into).ok_or_else(|| {
        refusal!("ValidationError", "The IP address '{id}' is outside the VPC: you must specify an Availability Zone")
    })
}

fn check_server_id(group: &TargetGroup, target: &Value, id: &str, port: u16) -> Result<()> {
    let server = target.given("QuicServerId");
    validate!(
        server.is_some() == group.protocol().ends_with("QUIC"),
        "QUIC targets, and only they, have a 'QuicServerId'"
    );
    let Some(server) = server else { return Ok(()) };
    let digits = server.strip_prefix("0x").unwrap_or_default();
    validate!(
        digits.len() == 16 && digits.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f')),
        "'{server}' is not a valid 'QuicServerId'"
    );
    let consistent = group
        .registered()
        .all(|(key, other)| (other.description["QuicServerId"] == server) == (key.0 == id && key.1 == port));
    validate!(consistent, "The server ID '{server}' belongs to another target, or the target has another");
    Ok(())
}

pub fn deregister(account: &mut Account, request: &Request) -> Result {
    let (arn, mut group, targets) = group_and_targets(account, request)?;
    let delay = group.attributes.get("deregistration_delay.timeout_seconds").and_then(|seconds| seconds.parse().ok());
    let delay = Duration::from_secs(delay.unwrap_or(300)).min(request.conditions.draining);
    let until = Instant::now() + if group.user.is_some() { delay } else { Duration::ZERO };
    for target in targets {
        let key = identity(&group, target)?;
        if let Some(target) = group.targets.get_mut(&key) {
            target.draining_until.get_or_insert(until);
        }
    }
    account.target_groups.insert(arn.into(), group);
    Ok(json!({}))
}

pub fn describe_health(view: &View, request: &Request) -> Result {
    let group = view.account.target_group(request.need("TargetGroupArn")?)?;
    let named: Vec<(String, u16)> =
        request.list("Targets").iter().map(|target| identity(group, target)).collect::<Result<_>>()?;
    let keys: Vec<&(String, u16)> =
        if named.is_empty() { group.targets.keys().collect() } else { named.iter().collect() };
    let describe = |key: &(String, u16)| {
        let health = view.health(group, key);
        if health == Health::NotRegistered && named.is_empty() {
            return None;
        }
        let target = group
            .targets
            .get(key)
            .map_or_else(|| json!({"Id": key.0, "Port": key.1}), |target| target.description.clone());
        Some(
            json!({"Target": target, "HealthCheckPort": group.health_port(key.1).to_string(), "TargetHealth": health.describe()}),
        )
    };
    Ok(json!({"TargetHealthDescriptions": keys.into_iter().filter_map(describe).collect::<Value>()}))
}
