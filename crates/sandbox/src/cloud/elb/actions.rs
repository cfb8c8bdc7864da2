//! What the actions of a rule or listener may be, and what AWS adds to them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Listener, LoadBalancer, config_member};
use crate::cloud::account::Account;
use crate::cloud::error::{Result, refusal, require, validate};
use crate::cloud::params::{Members, all_distinct};

const INVALID_ACTION: &str = "InvalidLoadBalancerAction";
const INVALID_CONFIGURATION: &str = "InvalidConfigurationRequest";
const REDIRECT_PARTS: [(&str, &str); 5] = [
    ("Protocol", "#{protocol}"),
    ("Host", "#{host}"),
    ("Port", "#{port}"),
    ("Path", "/#{path}"),
    ("Query", "#{query}"),
];

/// The target groups of a stored action, with their weights.
pub fn forwarded_groups(action: &Value) -> impl Iterator<Item = (&str, i64)> {
    let groups = action["ForwardConfig"].list("TargetGroups").iter();
    groups.map(|group| (group.text("TargetGroupArn"), group.int("Weight").unwrap_or(1)))
}

pub fn hide_secrets(actions: &mut Value) {
    for config in
        actions.as_array_mut().into_iter().flatten().filter_map(|action| action.get_mut("AuthenticateOidcConfig"))
    {
        config.unset("ClientSecret");
    }
}

fn is_routing(action: &Value) -> bool {
    matches!(action.text("Type"), "forward" | "redirect" | "fixed-response")
}

/// The actions as AWS stores them, in the order in which they run. `current` are those that they replace.
pub fn read(actions: &[Value], current: &[Value]) -> Result {
    let mut actions: Vec<Value> = actions.iter().map(|action| read_action(action, current)).collect::<Result<_>>()?;
    let orders = || actions.iter().map(|action| action.int("Order"));
    let ordered =
        orders().all(|order| order.is_some_and(|order| (1..=50_000).contains(&order))) && all_distinct(orders());
    validate!(
        ordered || (actions.len() == 1 && !actions[0].has("Order")),
        "Each of several actions needs its own order, from 1 to 50000"
    );
    actions.sort_by_key(|action| action.int("Order"));
    let well_formed = match &actions[..] {
        [routing] => is_routing(routing),
        [authentication, routing] => !is_routing(authentication) && is_routing(routing),
        _ => false,
    };
    require!(
        well_formed,
        INVALID_ACTION,
        "The last action must be the only forward, redirect or fixed response, after at most one other"
    );
    Ok(actions.into())
}

fn read_action(action: &Value, current: &[Value]) -> Result {
    let kind = action.need("Type")?;
    let member = config_member(kind);
    let mut config = action[&member].clone();
    validate!(
        config.is_object() || (kind == "forward" && config.is_null()),
        "An action of type '{kind}' needs '{member}'"
    );
    let mut stored = json!({"Type": kind});
    stored.adopt(action, &["Order"]);
    match kind {
        "forward" => {
            read_forward(&mut config, action.given("TargetGroupArn"))?;
            if let [only] = config.list("TargetGroups") {
                stored.adopt(only, &["TargetGroupArn"]);
            }
        }
        "redirect" => read_redirect(&mut config)?,
        "fixed-response" => check_fixed_response(&config)?,
        "authenticate-oidc" => read_oidc(&mut config, current)?,
        "authenticate-cognito" => read_session(&mut config, &["UserPoolArn", "UserPoolClientId", "UserPoolDomain"])?,
        "jwt-validation" => {
            config.need("Issuer")?;
            check_https(&config, &["JwksEndpoint"])?;
            validate!(config.list("AdditionalClaims").len() <= 10, "At most 10 additional claims can be specified");
        }
        _ => return Err(refusal!("ValidationError", "The action type '{kind}' is not valid")),
    }
    stored[member] = config;
    Ok(stored)
}

fn read_forward(config: &mut Value, single: Option<&str>) -> Result<()> {
    if let Some(arn) = single {
        config.default_to("TargetGroups", json!([{"TargetGroupArn": arn}]));
        validate!(
            config.each("TargetGroups", "TargetGroupArn") == [arn],
            "'TargetGroupArn' and 'ForwardConfig' must name the same single target group"
        );
    }
    let count = config.list("TargetGroups").len();
    validate!((1..=5).contains(&count), "A forward action needs between 1 and 5 target groups");
    validate!(
        all_distinct(config.each("TargetGroups", "TargetGroupArn")),
        "A target group can appear only once in an action"
    );
    for group in config["TargetGroups"].as_array_mut().into_iter().flatten() {
        group.need("TargetGroupArn")?;
        if count == 1 {
            group.default_to("Weight", 1);
        }
        validate!(
            group.int("Weight").is_some_and(|weight| (0..=999).contains(&weight)),
            "Each target group needs a weight from 0 to 999"
        );
    }
    config.default_to("TargetGroupStickinessConfig", json!({"Enabled": false}));
    let duration = config["TargetGroupStickinessConfig"].int("DurationSeconds");
    validate!(
        duration.is_none_or(|seconds| (1..=604_800).contains(&seconds)),
        "The stickiness duration must be from 1 to 604800 seconds"
    );
    Ok(())
}

fn read_redirect(config: &mut Value) -> Result<()> {
    REDIRECT_PARTS.iter().for_each(|(part, unchanged)| config.default_to(part, *unchanged));
    let [protocol, host, port, path, query] = REDIRECT_PARTS.map(|(part, _)| config.text(part));
    validate!(
        matches!(config.text("StatusCode"), "HTTP_301" | "HTTP_302"),
        "The status code of a redirect must be HTTP_301 or HTTP_302"
    );
    validate!(matches!(protocol, "HTTP" | "HTTPS" | "#{protocol}"), "The redirect protocol '{protocol}' is not valid");
    validate!(
        port == "#{port}" || port.parse::<u16>().is_ok_and(|port| port > 0),
        "The redirect port '{port}' is not valid"
    );
    validate!(
        !host.is_empty() && [host, path, query].iter().all(|part| part.len() <= 128),
        "A redirect's host, path and query have at most 128 characters"
    );
    validate!(
        path.starts_with('/') && !query.starts_with('?'),
        "A redirect's path must start with '/', and its query must not start with '?'"
    );
    Ok(())
}

fn check_fixed_response(config: &Value) -> Result<()> {
    const TYPES: [&str; 5] = ["text/plain", "text/css", "text/html", "application/javascript", "application/json"];
    let status = config.need("StatusCode")?;
    validate!(
        matches!(status.parse(), Ok(200..=299 | 400..=599_u16)),
        "The status code '{status}' must be 2XX, 4XX or 5XX"
    );
    validate!(
        config.given("ContentType").is_none_or(|kind| TYPES.contains(&kind)),
        "The content type must be one of {TYPES:?}"
    );
    validate!(config.text("MessageBody").chars().count() <= 1024, "The message body has at most 1024 characters");
    Ok(())
}

fn check_https(config: &Value, members: &[&str]) -> Result<()> {
    for member in members {
        require!(config.need(member)?.starts_with("https://"), INVALID_ACTION, "'{member}' must be a full HTTPS URL");
    }
    Ok(())
}

fn read_oidc(config: &mut Value, current: &[Value]) -> Result<()> {
    check_https(config, &["Issuer", "AuthorizationEndpoint", "TokenEndpoint", "UserInfoEndpoint"])?;
    if config.flag("UseExistingClientSecret") {
        require!(
            !config.has("ClientSecret"),
            INVALID_ACTION,
            "You cannot both specify a client secret and use the existing one"
        );
        current.iter().for_each(|action| config.adopt(&action["AuthenticateOidcConfig"], &["ClientSecret"]));
    }
    config.unset("UseExistingClientSecret");
    require!(config.given("ClientSecret").is_some(), INVALID_ACTION, "A client secret must be specified");
    read_session(config, &["ClientId"])
}

fn read_session(config: &mut Value, required: &[&str]) -> Result<()> {
    required.iter().try_for_each(|member| config.need(member).map(drop))?;
    config.default_to("SessionCookieName", "AWSELBAuthSessionCookie");
    config.default_to("Scope", "openid");
    config.default_to("SessionTimeout", 604_800);
    config.default_to("OnUnauthenticatedRequest", "authenticate");
    validate!(
        matches!(config.text("OnUnauthenticatedRequest"), "authenticate" | "allow" | "deny"),
        "'OnUnauthenticatedRequest' is not valid"
    );
    let extra = config["AuthenticationRequestExtraParams"].as_object().map_or(0, serde_json::Map::len);
    validate!(extra <= 10, "At most 10 extra parameters can be specified");
    Ok(())
}

/// Checks a stored action against its listener, and against the target groups that it names.
pub fn check_fits(account: &Account, balancer: &LoadBalancer, listener: &Listener, action: &Value) -> Result<()> {
    let (kind, protocol) = (action.text("Type"), listener.protocol());
    require!(
        kind == "forward" || balancer.is_application(),
        INVALID_ACTION,
        "The action type '{kind}' is not valid with a Network Load Balancer"
    );
    require!(
        is_routing(action) || protocol == "HTTPS",
        INVALID_ACTION,
        "Actions of type '{kind}' are supported only on HTTPS listeners"
    );
    if kind == "redirect" {
        let config = &action["RedirectConfig"];
        require!(
            protocol == "HTTP" || config["Protocol"] != "HTTP",
            INVALID_ACTION,
            "You cannot redirect HTTPS to HTTP"
        );
        let own = [protocol, "", &listener.description["Port"].to_string(), ""];
        let loops = REDIRECT_PARTS
            .iter()
            .zip(own)
            .all(|((part, unchanged), own)| config[part] == *unchanged || config[part] == own);
        require!(!loops, INVALID_ACTION, "The redirect configuration is not valid because it creates a loop");
    }
    let stickiness = &action["ForwardConfig"]["TargetGroupStickinessConfig"];
    validate!(
        !stickiness.flag("Enabled") || stickiness.has("DurationSeconds") || !balancer.is_application(),
        "Group stickiness needs a duration"
    );
    for (arn, _) in forwarded_groups(action) {
        let group = account.target_group(arn)?;
        let is_free = group.user.as_ref().is_none_or(|(user, _)| user == balancer.arn());
        require!(
            is_free,
            "TargetGroupAssociationLimit",
            "The following target groups cannot be associated with more than one load balancer: {arn}"
        );
        let compatible = match (protocol, group.protocol()) {
            ("HTTP" | "HTTPS", _) => group.is_http(),
            ("TCP" | "UDP", "TCP_UDP") | ("TLS", "TCP") => protocol != "TLS" || group.target_type() != "alb",
            (listener, group) => listener == group,
        };
        require!(
            compatible,
            "IncompatibleProtocols",
            "The listener and the target group '{arn}' have incompatible protocols"
        );
        let version = group.description.text("ProtocolVersion");
        require!(
            protocol == "HTTPS" || !matches!(version, "HTTP2" | "GRPC"),
            INVALID_ACTION,
            "Listener protocol '{protocol}' is not supported with a target group with the protocol version '{version}'"
        );
        require!(
            balancer.is_dualstack() || group.description["IpAddressType"] != "ipv6",
            INVALID_CONFIGURATION,
            "The IPv6 target group '{arn}' needs a dualstack load balancer"
        );
        check_stickiness(action, group.is_sticky())?;
    }
    if balancer.is_application() { Ok(()) } else { check_network_weights(account, protocol, action) }
}

fn check_network_weights(account: &Account, protocol: &str, action: &Value) -> Result<()> {
    for key in ["Protocol", "IpAddressType"] {
        let groups = forwarded_groups(action).filter_map(|(arn, _)| account.target_groups.get(arn));
        let values: BTreeSet<&str> = groups.map(|group| group.description.text(key)).collect();
        require!(values.len() <= 1, INVALID_CONFIGURATION, "The target groups of one action must have the same {key}");
    }
    require!(
        protocol != "TLS" || !action["ForwardConfig"]["TargetGroupStickinessConfig"].flag("Enabled"),
        INVALID_CONFIGURATION,
        "TLS listeners do not support target group stickiness"
    );
    Ok(())
}

pub fn check_stickiness(action: &Value, has_sticky_group: bool) -> Result<()> {
    let unsticky_split =
        forwarded_groups(action).count() > 1 && !action["ForwardConfig"]["TargetGroupStickinessConfig"].flag("Enabled");
    require!(
        !(has_sticky_group && unsticky_split),
        INVALID_CONFIGURATION,
        "You must enable group stickiness on an action with several target groups if one of them has target stickiness enabled"
    );
    Ok(())
}
