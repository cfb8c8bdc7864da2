//! A stack as text for people: one line a setting, and nothing for what is left alone.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use lbc_aws_types::{
    Action, Actions, Auth, Condition, HealthCheck, Matcher, MutualTls, Patterns, RuleSpec, SubnetMapping,
};

use super::{Balancer, GeneratedBinding, Listener, SecurityGroupRef, Stack, TargetGroup, TargetGroupRef, Targets};
use crate::api::{NetworkingPeer, NetworkingPort, port_text};
use crate::diagnostic::ObjectRef;

/// Half of what all the annotations of an object may take.
const LONGEST_ANNOTATION: usize = 128 * 1024;

impl Stack {
    /// Without the other members' routes, whose conditions and answers may hold secrets.
    pub fn as_seen_by(&self, member: &ObjectRef) -> Self {
        let mut view = self.clone();
        view.target_groups.retain(|group| group.owner == *member);
        view.frontend_only.retain(|other| other == member);
        view.packing.retain(|other| other == member);
        view.diagnostics.retain(|diagnostic| diagnostic.object == *member);
        for balancer in &mut view.balancers {
            balancer.listeners.retain(|listener| listener.owners.contains(member));
            for listener in &mut balancer.listeners {
                listener.rules.retain(|rule| rule.owner == *member);
                listener.certificates.retain(|certificate| certificate.owner == *member);
                if listener.default_owner.as_ref().is_some_and(|owner| owner != member) {
                    listener.spec.default_actions =
                        lbc_aws_types::Action::Unknown("another member's default backend".into()).into();
                }
            }
        }
        view
    }

    pub fn as_annotation(&self) -> String {
        let mut text = self.to_string();
        if text.len() > LONGEST_ANNOTATION {
            text.truncate(text.floor_char_boundary(LONGEST_ANNOTATION));
            text.push_str("\n(cut off here)\n");
        }
        text
    }
}

impl Display for Stack {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.id)?;
        line(f, 1, "held", self.members.iter().filter(|member| self.is_held(member)))?;
        line(f, 1, "packed", &self.packing)?;
        line(f, 1, "addressed by the frontend NLB alone", &self.frontend_only)?;
        for one in &self.balancers {
            balancer(f, one)?;
        }
        if let Some(group) = &self.security_group {
            writeln!(f, "  security group {}", group.name)?;
            group.inbound.iter().try_for_each(|permission| line(f, 2, "allow", [permission]))?;
            line(f, 2, "tags", pairs(&group.tags))?;
        }
        self.target_groups.iter().try_for_each(|group| target_group(f, group))
    }
}

impl Display for TargetGroupRef {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (Self::Own(name) | Self::Arn(name)) = self;
        f.write_str(name)
    }
}

/// Such as `host a.com and path /a | /a/* -> forward web`.
pub fn rule<G: Display>(spec: &RuleSpec<G>) -> String {
    let rewrites = spec.transforms.iter().flat_map(|transform| {
        transform.rewrites.iter().map(|one| format!("{} {:?} to {:?}, ", transform.kind, one.regex, one.replace))
    });
    format!("{} -> {}{}", conditions(&spec.conditions), join(rewrites, ""), actions(&spec.actions))
}

pub fn conditions(all: &[Condition]) -> String {
    join(all.iter().map(condition), " and ")
}

pub fn actions<G: Display>(actions: &Actions<G>) -> String {
    let answer = match &actions.answer {
        Action::Forward(forward) => {
            let groups = forward.groups.iter().map(|one| format!("{}{}", one.group, part("weight", one.weight)));
            let sticky = forward.stickiness.map(|one| format!("{}{}", one.enabled, part("for", one.seconds)));
            format!("forward {}{}", join(groups, " + "), part("sticky", sticky))
        }
        Action::Redirect(to) => {
            format!("redirect {} {}://{}:{}{}?{}", to.status, to.protocol, to.host, to.port, to.path, to.query)
        }
        Action::Fixed(fixed) => {
            let body = fixed.body.as_ref().map(|body| format!("{body:?}"));
            format!("respond {}{}{}", fixed.status, part("as", fixed.content_type.as_ref()), part("with", body))
        }
        Action::Unknown(kind) => kind.clone(),
    };
    actions.auth.as_deref().map_or(answer.clone(), |check| format!("{}, then {answer}", auth(check)))
}

fn auth(auth: &Auth) -> String {
    let (provider, session) = match auth {
        Auth::Cognito { user_pool_arn, client_id, domain, session } => {
            (format!("cognito {user_pool_arn} at {domain} client {client_id}"), session)
        }
        Auth::Oidc(oidc) => {
            let endpoints = join([&oidc.authorization_endpoint, &oidc.token_endpoint, &oidc.user_info_endpoint], " ");
            (format!("oidc {} at {endpoints} client {}", oidc.issuer, oidc.client_id), &oidc.session)
        }
        Auth::Jwt { jwks_endpoint, issuer, claims } => {
            let claims =
                claims.iter().map(|one| format!(" claim {} {} {}", one.name, one.format, one.values.join("|")));
            return format!("jwt {issuer} keys {jwks_endpoint}{}", join(claims, ""));
        }
    };
    let extra = join(pairs(&session.extra_params).map(|pair| format!(" {pair}")), "");
    let scope = &session.scope;
    let cookie = &session.cookie;
    let timeout = session.timeout_seconds;
    format!("{provider} scope {scope:?} cookie {cookie} for {timeout}s else {}{extra}", session.on_unauthenticated)
}

fn condition(condition: &Condition) -> String {
    let any = |patterns: &Patterns| {
        join(patterns.values.iter().cloned().chain(patterns.regexes.iter().map(|regex| format!("~{regex}"))), " | ")
    };
    match condition {
        Condition::Host(patterns) => format!("host {}", any(patterns)),
        Condition::Path(patterns) => format!("path {}", any(patterns)),
        Condition::Header { name, patterns } => format!("header {name}: {}", any(patterns)),
        Condition::Method(methods) => format!("method {}", methods.join(" | ")),
        Condition::Query(pairs) => {
            let pairs = pairs.iter().map(|pair| format!("{}={}", pair.key.as_deref().unwrap_or("*"), pair.value));
            format!("query {}", join(pairs, " | "))
        }
        Condition::SourceIp(networks) => format!("source {}", networks.join(" | ")),
        Condition::Unknown(field) => field.clone(),
    }
}

fn balancer(f: &mut Formatter<'_>, balancer: &Balancer) -> fmt::Result {
    let spec = &balancer.spec;
    let addons = &balancer.addons;
    writeln!(f, "  {} load balancer {}: {}, {}", spec.kind, spec.name, spec.scheme, spec.ip_address_type)?;
    line(f, 2, "subnets", spec.subnets.iter().map(subnet))?;
    line(f, 2, "source NAT prefixes", spec.source_nat_prefix)?;
    line(f, 2, "customer-owned pool", &spec.customer_owned_pool)?;
    line(f, 2, "IPAM pool", &spec.ipam_pool)?;
    let groups = balancer.security_groups.iter().map(|group| match group {
        SecurityGroupRef::Managed => "managed",
        SecurityGroupRef::Shared => "shared",
        SecurityGroupRef::Id(id) => id,
    });
    line(f, 2, "security groups", groups)?;
    line(f, 2, "rules on PrivateLink traffic", balancer.private_link_rules)?;
    line(f, 2, "attributes", pairs(&balancer.attributes))?;
    line(f, 2, "tags", pairs(&balancer.tags))?;
    line(f, 2, "web ACL", addons.web_acl.iter().map(|acl| acl.as_deref().unwrap_or("none")))?;
    line(f, 2, "classic web ACL", addons.classic_web_acl.iter().map(|acl| acl.as_deref().unwrap_or("none")))?;
    line(f, 2, "Shield", addons.shield)?;
    line(f, 2, "capacity", addons.capacity)?;
    balancer.listeners.iter().try_for_each(|one| listener(f, one))
}

fn subnet(mapping: &SubnetMapping) -> String {
    let addresses = [&mapping.allocation_id, &mapping.private_ipv4, &mapping.ipv6, &mapping.source_nat_prefix];
    join([&mapping.subnet_id].into_iter().chain(addresses.into_iter().flatten()), " ")
}

fn listener(f: &mut Formatter<'_>, listener: &Listener) -> fmt::Result {
    let spec = &listener.spec;
    writeln!(f, "    listener {} {}", spec.protocol, spec.port)?;
    line(f, 3, "certificates", listener.certificates.iter().map(|certificate| &certificate.arn))?;
    line(f, 3, "TLS policy", &spec.ssl_policy)?;
    line(f, 3, "ALPN", spec.alpn)?;
    let mutual_tls = spec.mutual_tls.as_ref().map(|mode| match mode {
        MutualTls::Off => "off".into(),
        MutualTls::Passthrough => "passthrough".into(),
        MutualTls::Unknown(mode) => mode.clone(),
        MutualTls::Verify { trust_store_arn, ignore_expiry, advertise_ca_names, .. } => {
            format!("verify {trust_store_arn}, ignore expiry {ignore_expiry}, advertise names {advertise_ca_names}")
        }
    });
    line(f, 3, "mutual TLS", mutual_tls)?;
    line(f, 3, "attributes", pairs(&listener.attributes))?;
    line(f, 3, "tags", pairs(&listener.tags))?;
    for one in &listener.rules {
        writeln!(f, "      rule of {}: {}", one.owner.name, rule(&one.spec))?;
        line(f, 4, "tags", pairs(&one.tags))?;
    }
    line(f, 3, "default", [actions(&spec.default_actions)])
}

fn target_group(f: &mut Formatter<'_>, group: &TargetGroup) -> fmt::Result {
    let spec = &group.spec;
    let extras = format!("{}{}", part("over", spec.protocol_version), part("control port", spec.control_port));
    let targets = format!("{} {} {} {}{extras}", spec.target_type, spec.ip_family, spec.protocol, spec.port);
    writeln!(f, "  target group {} ({}): {targets}", group.resource, spec.name)?;
    line(f, 2, "check", [health_check(&spec.health_check)])?;
    line(f, 2, "attributes", pairs(&group.attributes))?;
    line(f, 2, "tags", pairs(&group.tags))?;
    match &group.targets {
        Targets::Binding(one) => binding(f, one),
        Targets::OwnBalancer { port } => line(f, 2, "target", [format!("the ALB, port {port}")]),
        Targets::Balancer { arn, port } => line(f, 2, "target", [format!("{arn}, port {port}")]),
    }
}

fn health_check(check: &HealthCheck) -> String {
    let matcher = check.matcher.as_ref().map(|matcher| match matcher {
        Matcher::Http(codes) => codes.clone(),
        Matcher::Grpc(codes) => format!("gRPC {codes}"),
    });
    let request = [part("port", check.port), part("path", check.path.as_ref()), part("expects", matcher)].concat();
    let timing = format!("every {}{}", check.interval_seconds, part("timeout", check.timeout_seconds));
    format!(
        "{}{request} {timing} healthy {} unhealthy {}",
        check.protocol, check.healthy_threshold, check.unhealthy_threshold
    )
}

fn binding(f: &mut Formatter<'_>, binding: &GeneratedBinding) -> fmt::Result {
    let spec = &binding.spec;
    let service = &binding.spec.service_ref;
    let shared = if spec.multi_cluster_target_group { ", multi-cluster" } else { "" };
    writeln!(f, "    binding: {}/{} port {}{shared}", binding.namespace, service.name, port_text(&service.port))?;
    line(f, 3, "labels", pairs(&binding.labels))?;
    line(f, 3, "annotations", pairs(&binding.annotations))?;
    line(f, 3, "nodes", spec.node_selector.as_ref().and_then(|selector| serde_json::to_string(selector).ok()))?;
    let port = |one: &NetworkingPort| {
        format!("{} {}", join(one.protocol, ""), one.port.as_ref().map_or("*".into(), port_text))
    };
    let peer = |one: &NetworkingPeer| {
        join(
            one.ip_block.iter().map(|block| &block.cidr).chain(one.security_group.iter().map(|group| &group.group_id)),
            " ",
        )
    };
    spec.networking.iter().flat_map(|networking| &networking.ingress).try_for_each(|rule| {
        writeln!(
            f,
            "      allow: {} from {}",
            join(rule.ports.iter().map(port), ", "),
            join(rule.from.iter().map(peer), ", ")
        )
    })
}

/// Writes nothing if there are no values.
fn line(f: &mut Formatter<'_>, depth: usize, label: &str, values: impl IntoIterator<Item: Display>) -> fmt::Result {
    match join(values, ", ").as_str() {
        "" => Ok(()),
        text => writeln!(f, "{}{label}: {text}", "  ".repeat(depth)),
    }
}

fn part(label: &str, value: Option<impl Display>) -> String {
    value.map(|value| format!(" {label} {value}")).unwrap_or_default()
}

fn pairs(map: &BTreeMap<String, String>) -> impl Iterator<Item = String> {
    map.iter().map(|(key, value)| format!("{key}={value}"))
}

fn join(values: impl IntoIterator<Item: Display>, separator: &str) -> String {
    values.into_iter().map(|value| value.to_string()).collect::<Vec<_>>().join(separator)
}
