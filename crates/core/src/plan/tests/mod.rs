//! The planner's tests, and the stacks and refusals that they share.

mod account;
mod changes;
mod foreign_rules;
mod neighbours;
mod newer_edits;
mod ownership;
mod packing;
mod packing_properties;
mod properties;
mod quotas;
mod replacement;
mod restrictions;
mod retries;
mod shared;
mod succession;
mod trials;
mod unknown_settings;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use lbc_aws_types::*;

use self::account::Account;
use super::{PlanSettings, *};
use crate::diagnostic::{Code, Diagnostic, Kind, ObjectRef};
use crate::model::matching::{Request, matches};
use crate::model::{
    self, Balancer, GeneratedBinding, ManagedSecurityGroup, Ownership, ResourcePattern, SecurityGroupRef, Stack,
    StackId, TargetGroupRef, Targets,
};

/// A member's name, and its routes as path pattern and backend.
type MemberSpec<'a> = (&'a str, &'a [(&'a str, &'a str)]);

fn member(name: &str) -> ObjectRef {
    ObjectRef { kind: Kind::Ingress, namespace: "shop".into(), name: name.into(), uid: name.into() }
}

fn target_group(owner: &ObjectRef, backend: &str) -> model::TargetGroup {
    let health_check = HealthCheck {
        protocol: Protocol::Http,
        port: None,
        path: Some("/".into()),
        matcher: None,
        interval_seconds: 15,
        timeout_seconds: Some(5),
        healthy_threshold: 2,
        unhealthy_threshold: 2,
    };
    let spec = TargetGroupSpec {
        name: format!("k8s-{}-{backend}-0123456789", owner.name),
        target_type: TargetType::Ip,
        protocol: Protocol::Http,
        port: 8080,
        protocol_version: None,
        ip_family: IpFamily::Ipv4,
        control_port: None,
        health_check,
    };
    let (labels, annotations, binding_spec) = Default::default();
    model::TargetGroup {
        resource: format!("shop/{}-{backend}:80", owner.name),
        owner: owner.clone(),
        spec,
        named_by_user: false,
        attributes: Attributes::new(),
        tags: Tags::new(),
        share_key: Some(backend.into()),
        probed: None,
        targets: Targets::Binding(Box::new(GeneratedBinding {
            namespace: "shop".into(),
            labels,
            annotations,
            spec: binding_spec,
        })),
    }
}

fn sources(networks: impl IntoIterator<Item = u8>) -> BTreeSet<Permission> {
    let source = |n| Source::Cidr(format!("192.0.2.{n}/32").parse().unwrap());
    networks
        .into_iter()
        .map(|n| Permission { protocol: "tcp".into(), from_port: 80, to_port: 80, source: source(n) })
        .collect()
}

fn group_stack(members: &[MemberSpec]) -> Stack {
    let mut rules = Vec::new();
    let mut target_groups = Vec::<model::TargetGroup>::new();
    for (name, routes) in members {
        for (path, backend) in *routes {
            let group = target_group(&member(name), backend);
            let actions = Action::forward_to(TargetGroupRef::Own(group.resource.clone())).into();
            let spec =
                RuleSpec { conditions: vec![Condition::Path(Patterns::plain([*path]))], transforms: vec![], actions };
            rules.push(model::Rule { owner: member(name), spec, tags: Tags::new() });
            if !target_groups.contains(&group) {
                target_groups.push(group);
            }
        }
    }
    let members: Vec<ObjectRef> = members.iter().map(|(name, _)| member(name)).collect();
    let default_actions = Action::plain_text(404, None).into();
    let protocol = Protocol::Http;
    let listener = model::Listener {
        resource: "80".into(),
        owners: members.clone(),
        spec: ListenerSpec {
            port: 80,
            protocol,
            default_actions,
            default_certificate: None,
            ssl_policy: None,
            alpn: None,
            mutual_tls: None,
        },
        default_owner: None,
        certificates: vec![],
        keeps_certificates: false,
        attributes: Attributes::new(),
        tags: Tags::new(),
        rules,
    };
    let spec = BalancerSpec {
        name: "k8s-shop-internal".into(),
        kind: BalancerKind::Application,
        scheme: Scheme::Internal,
        ip_address_type: IpAddressType::Ipv4,
        subnets: vec![],
        source_nat_prefix: None,
        customer_owned_pool: None,
        ipam_pool: None,
    };
    let balancer = Balancer {
        resource: Balancer::MAIN.into(),
        spec,
        named_by_user: false,
        security_groups: vec![SecurityGroupRef::Managed],
        private_link_rules: None,
        attributes: Attributes::new(),
        tags: Tags::new(),
        addons: Default::default(),
        listeners: vec![listener],
    };
    let built = !members.is_empty();
    let id = StackId::of_group("shop");
    let pattern = |member: &ObjectRef| ResourcePattern::StartsWith(format!("shop/{}-", member.name));
    let ownership = Ownership {
        stack: id.clone(),
        owner: None,
        target_groups: members.iter().map(|member| (member.clone(), pattern(member))).collect(),
        common_target_groups: None,
        routes: Default::default(),
        remote: Default::default(),
    };
    Stack {
        id,
        ownership,
        rule_order: model::RuleOrder::ByMember,
        members,
        held: BTreeSet::new(),
        packing: BTreeSet::new(),
        authors: Default::default(),
        balancers: built.then_some(balancer).into_iter().collect(),
        frontend_only: BTreeSet::new(),
        security_group: built.then(|| ManagedSecurityGroup {
            name: "k8s-shop".into(),
            inbound: sources([1]),
            tags: Tags::new(),
        }),
        target_groups,
        held_checks: Vec::new(),
        restrictions: Default::default(),
        configured: None,
        settled: BTreeSet::new(),
        hosts: Default::default(),
        grants: BTreeSet::new(),
        revoked: BTreeSet::new(),
        diagnostics: vec![],
        reports: Vec::new(),
    }
}

const WEB: MemberSpec = ("web", &[("/*", "blue")]);
const GREEN_WEB: MemberSpec = ("web", &[("/*", "green")]);

fn public(mut stack: Stack) -> Stack {
    let spec = &mut stack.balancers[0].spec;
    (spec.scheme, spec.name) = (Scheme::InternetFacing, "k8s-shop-public".into());
    stack
}

/// An NLB with a backend for each port.
fn nlb(ports: &[(u16, &str)]) -> Stack {
    let routes: Vec<_> = ports.iter().map(|(_, backend)| ("/*", *backend)).collect();
    let mut stack = group_stack(&[("web", &routes)]);
    let balancer = &mut stack.balancers[0];
    balancer.spec.kind = BalancerKind::Network;
    let mut listener = balancer.listeners.remove(0);
    for ((port, _), rule) in ports.iter().zip(std::mem::take(&mut listener.rules)) {
        let spec = ListenerSpec {
            port: *port,
            protocol: Protocol::Tcp,
            default_actions: rule.spec.actions,
            ..listener.spec.clone()
        };
        balancer.listeners.push(model::Listener { spec, default_owner: Some(rule.owner), ..listener.clone() });
    }
    stack
}

fn with_default_backend(mut stack: Stack) -> Stack {
    let listener = &mut stack.balancers[0].listeners[0];
    let rule = listener.rules.remove(0);
    listener.spec.default_actions = rule.spec.actions;
    listener.default_owner = Some(rule.owner);
    stack
}

/// The first member owns the load balancer, as a Gateway does.
fn owned_by_the_first(mut stack: Stack) -> Stack {
    stack.ownership.owner = stack.members.first().cloned();
    stack
}

fn with_the_users_group(mut stack: Stack) -> Stack {
    stack.target_groups.clear();
    stack.balancers[0].listeners[0].rules[0].spec.actions =
        Action::forward_to(TargetGroupRef::Arn("arn/theirs/1".into())).into();
    stack
}

fn with_attribute(mut stack: Stack, key: &str, value: &str) -> Stack {
    stack.balancers[0].attributes.insert(key.into(), value.into());
    stack
}

fn from_network(network: &str, port: u16) -> Permission {
    let source = Source::Cidr(network.parse().unwrap());
    Permission { protocol: "tcp".into(), from_port: port.into(), to_port: port.into(), source }
}

/// Moves the listener to another port.
fn on_port(mut stack: Stack, port: u16) -> Stack {
    stack.balancers[0].listeners[0].spec.port = port;
    stack.security_group.as_mut().unwrap().inbound = [from_network("192.0.2.1/32", port)].into();
    stack
}

/// Makes the listener end TLS, with a certificate for each member.
fn secure(mut stack: Stack, certificates: &[(&str, &str)]) -> Stack {
    let listener = &mut stack.balancers[0].listeners[0];
    listener.spec.protocol = Protocol::Https;
    let owned = |(owner, arn): &(&str, &str)| model::Certificate { arn: (*arn).into(), owner: member(owner) };
    listener.certificates = certificates.iter().map(owned).collect();
    stack
}

fn redirect_to(port: u16) -> Actions<TargetGroupRef> {
    let redirect =
        Redirect { protocol: "HTTPS".into(), port: port.to_string(), ..Redirect::unchanged(RedirectStatus::Permanent) };
    Action::Redirect(Box::new(redirect)).into()
}

/// The rules move to port 443, and port 80 redirects there.
fn with_redirect(plain: Stack, certificate: &str) -> Stack {
    let mut listener = plain.balancers[0].listeners[0].clone();
    listener.rules.clear();
    listener.spec.default_actions = redirect_to(443);
    let mut stack = secure(on_port(plain, 443), &[("web", certificate)]);
    stack.balancers[0].listeners.insert(0, listener);
    stack.security_group.as_mut().unwrap().inbound.extend(sources([1]));
    stack
}

fn oidc(secret: &str) -> Box<Auth> {
    let text = || "text".to_owned();
    let oidc = Oidc {
        issuer: text(),
        authorization_endpoint: text(),
        token_endpoint: text(),
        user_info_endpoint: text(),
        client_id: text(),
        client_secret: Some(Secret::new(secret)),
        session: AuthSession::default(),
    };
    Box::new(Auth::Oidc(oidc))
}

fn refusing_the_word_bad(aws_code: &'static str) -> Refuse {
    Box::new(move |write, _| format!("{write:?}").contains("bad\"").then(|| refusal(ErrorKind::Invalid, aws_code)))
}

fn refusal(kind: ErrorKind, aws_code: &str) -> Failure {
    Failure {
        kind,
        reason: Reason::of(aws_code),
        code: Code::AwsRefused,
        message: aws_code.into(),
        fix: "correct it".into(),
    }
}

/// The backend that a path leads to on the first load balancer, by its target group's resource tag.
fn backend(observed: &Observed, path: &str) -> Option<String> {
    let listener = observed.balancers.first()?.listener(80)?;
    let rule = listener.rules.iter().find(|rule| matches(&rule.spec.conditions, &Request::get("example.com", path)))?;
    let groups: Vec<_> = rule.spec.actions.serving_target_groups().collect();
    assert_eq!(groups.len(), 1, "{path} is split between {groups:?}");
    let resource = observed.resource_of(&StackId::of_group("shop"), groups[0]);
    Some(resource.expect("a rule names a target group that is gone").to_owned())
}

type Refuse = Box<dyn Fn(&Write, &Observed) -> Option<Failure>>;
