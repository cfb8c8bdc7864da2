//! What an Ingress states of the settings that a group shares.

use lbc_aws_types::{Protocol, Scheme, Word};

use super::{frontend_nlb, if_needed, no_effect, stated, stated_at};
use crate::annotations::{self, Reading, alb};
use crate::api::{IngressClassParamsSpec, KeyValue};
use crate::assemble::contribution::{BalancerSettings, Circumstance, Imposed, ListenerSettings, PerPort, Statement};
use crate::diagnostic::{Code, Diagnostic};
use crate::frontend::ingress::parse::ParsedIngress;

pub(super) fn of_balancer(member: &ParsedIngress) -> BalancerSettings {
    let ingress = member.ingress;
    let parsed = &member.balancer;
    let manage = alb::MANAGE_BACKEND_SECURITY_GROUP_RULES;
    let classic_key = if member.reader.raw(alb::WEB_ACL_ID).is_some() { alb::WEB_ACL_ID } else { alb::WAF_ACL_ID };
    BalancerSettings {
        name: stated(ingress, alb::LOAD_BALANCER_NAME, &parsed.name),
        scheme: stated(ingress, alb::SCHEME, &parsed.scheme),
        ip_address_type: stated(ingress, alb::IP_ADDRESS_TYPE, &parsed.ip_address_type),
        subnets: stated(ingress, alb::SUBNETS, &parsed.subnets),
        customer_owned_pool: stated(ingress, alb::CUSTOMER_OWNED_IPV4_POOL, &parsed.customer_owned_pool),
        ipam_pool: stated(ingress, alb::IPAM_IPV4_POOL_ID, &parsed.ipam_pool),
        security_groups: stated(ingress, alb::SECURITY_GROUPS, &parsed.security_groups),
        manage_backend_rules: if_needed(ingress, manage, |reader| reader.get(manage)),
        attributes: stated(ingress, alb::LOAD_BALANCER_ATTRIBUTES, &Reading::Stated(parsed.attributes.clone())),
        tags: stated(ingress, alb::TAGS, &Reading::Stated(parsed.tags.clone())),
        web_acl: web_acl(member),
        classic_web_acl: stated(ingress, classic_key, &parsed.classic_web_acl),
        shield: stated(ingress, alb::SHIELD_ADVANCED_PROTECTION, &parsed.shield),
        capacity: stated(ingress, alb::MINIMUM_LOAD_BALANCER_CAPACITY, &parsed.capacity),
        frontend_nlb: frontend_nlb::settings(member),
        imposed: imposed(&member.class.params),
        ..BalancerSettings::default()
    }
}

/// A name beats an ARN, which must not let an Ingress get around its class.
fn web_acl(member: &ParsedIngress) -> Statement<Option<String>> {
    let parsed = &member.balancer;
    if parsed.web_acl_by_name.is_absent() {
        return stated(member.ingress, alb::WAFV2_ACL_ARN, &parsed.web_acl);
    }
    let mut statement = stated(member.ingress, alb::WAFV2_ACL_NAME, &parsed.web_acl_by_name);
    if replaces_acl_of_class(member) {
        let message = "this would replace the web ACL that the class's IngressClassParams set";
        let fix = "remove the annotation, or use another class";
        statement.faults.push(Diagnostic::new(
            Code::Unenforceable,
            member.object(),
            alb::WAFV2_ACL_NAME.field(),
            message,
            fix,
        ));
    }
    statement
}

fn replaces_acl_of_class(member: &ParsedIngress) -> bool {
    let params = &member.class.params;
    params.wafv2_acl_name.is_empty()
        && !params.wafv2_acl_arn.is_empty()
        && member.balancer.web_acl_by_name != member.balancer.web_acl
}

fn imposed(params: &IngressClassParamsSpec) -> Imposed {
    let listener_attributes = params.listeners.iter().filter_map(|entry| {
        let protocol =
            Protocol::from_word(&entry.protocol).filter(|protocol| protocol.to_string() == entry.protocol)?;
        Some((entry.port.try_into().ok()?, protocol, KeyValue::to_map(&entry.listener_attributes)))
    });
    Imposed {
        public_scheme: params.group.is_some() && params.scheme == Some(Scheme::InternetFacing),
        ipam_pool: params.ipam_configuration.is_some(),
        capacity: params.minimum_load_balancer_capacity.is_some(),
        attributes: KeyValue::to_map(&params.load_balancer_attributes),
        listener_attributes: listener_attributes.collect(),
    }
}

pub(super) fn of_listeners(member: &ParsedIngress) -> ListenerSettings {
    let ingress = member.ingress;
    let parsed = &member.listeners;
    // It is stated port by port, and if it cannot be read, that goes for every port.
    let for_all_ports = parsed.mutual_tls.as_ref().and_then(|_| Reading::Absent);
    let mutual_tls = PerPort {
        all: stated(ingress, alb::MUTUAL_AUTHENTICATION, &for_all_ports),
        by_port: parsed.mutual_tls.clone().or_default(),
    };
    ListenerSettings {
        ports_at: stated_at(ingress, alb::LISTEN_PORTS),
        ssl_policy: stated(ingress, alb::SSL_POLICY, &parsed.ssl_policy).into(),
        mutual_tls,
        ssl_redirect: stated(ingress, alb::SSL_REDIRECT, &parsed.ssl_redirect),
        cidrs: stated(ingress, alb::INBOUND_CIDRS, &parsed.cidrs).into(),
        prefix_lists: stated(ingress, alb::SECURITY_GROUP_PREFIX_LISTS, &parsed.prefix_lists),
        ..ListenerSettings::default()
    }
}

/// The warnings about annotations that do nothing on one kind of load balancer.
pub(super) fn unused_annotations(member: &ParsedIngress) -> Vec<(Circumstance, Diagnostic)> {
    let ingress = member.ingress;
    let mut found = Vec::new();
    let mut warn = |circumstance, key: &str, cause: &str, fix: &str| {
        found.extend(no_effect(ingress, key, cause, fix).map(|warning| (circumstance, warning)));
    };
    for key in [alb::INBOUND_CIDRS.name(), alb::SECURITY_GROUP_PREFIX_LISTS.name()] {
        let cause = "the load balancer has your own security-groups";
        warn(Circumstance::OwnSecurityGroups, key, cause, "put the sources into those groups");
    }
    warn(
        Circumstance::Borrowed,
        alb::GROUP_NAME.name(),
        "all objects with the same aws-lbc/existing-load-balancer are one group",
        "remove it",
    );
    let manage = alb::MANAGE_BACKEND_SECURITY_GROUP_RULES;
    if manage.peek(&ingress.meta.annotations) == Reading::Stated(false) {
        let fix = "set it, or remove this annotation";
        warn(Circumstance::ManagedSecurityGroup, manage.name(), "security-groups is not set", fix);
    }
    if !member.balancer.web_acl_by_name.is_absent() && !replaces_acl_of_class(member) {
        let cause = "the web ACL is given by wafv2-acl-name";
        warn(Circumstance::Placed, alb::WAFV2_ACL_ARN.name(), cause, "keep one of the two");
    }
    let of_frontend = ingress.meta.annotations.iter().map(|(key, _)| key).filter(|key| key.contains("/frontend-nlb-"));
    for key in of_frontend.filter(|key| annotations::table().any(|entry| entry.pattern == *key)) {
        let fix = r#"set enable-frontend-nlb: "true", or remove this annotation"#;
        warn(Circumstance::NoFrontendNlb, key, "there is no frontend NLB", fix);
    }
    found
}
