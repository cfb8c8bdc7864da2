//! Restrictions that a Service states and that nothing would enforce. Each holds it.

use lbc_aws_types::{Permission, Scheme, Source, Switch, TargetType};

use super::balancer::{self, ParsedNlb};
use super::listeners::ServiceListener;
use super::{ParsedService, ServiceInput, targets};
use crate::annotations::{Family, Restriction, Strays, nlb};
use crate::assemble::contribution::RestrictedTargets;
use crate::assemble::security_groups::Sources;
use crate::assemble::{Fault, grants, networking};
use crate::cluster::ServiceType;
use crate::diagnostic::{Code, Field};
use crate::facts::Facts;
use crate::model::{StackId, TargetGroupRef};
use crate::settings::Gate;

/// What the Service alone shows.
pub(super) fn check_manifest(config: &ParsedService, input: &ServiceInput) {
    let states_groups = !input.reader.get(nlb::SECURITY_GROUPS).or_default().is_empty();
    let strays = Strays {
        reader: &input.reader,
        enforced: &Restriction::those([(
            Restriction::Sources,
            states_groups || Sources::stated_by(input.service).restricts(),
        )]),
        is_public_by_default: config.balancer.scheme.is_none()
            && input.settings.default_load_balancer_scheme == Scheme::InternetFacing,
    };
    strays.check_own_keys(&input.service.meta.annotations, Family::Nlb, |key| Field::Annotation(key.into()));
    if config.balancer.security_groups.is_some() {
        return;
    }
    if input.settings.gates.on(Gate::NLBSecurityGroup) {
        check_without_groups(&config.balancer, &config.groups, "security groups are disabled for this NLB", input);
        return;
    }
    // The operator has decided against security groups for all Services.
    let message = "the feature gate NLBSecurityGroup is off, so this has no effect";
    for key in [nlb::SECURITY_GROUPS, nlb::SECURITY_GROUP_PREFIX_LISTS] {
        if !input.reader.get(key).or_default().is_empty() {
            input.reader.report(Code::NoEffect, key, message, "switch the gate on, or remove it");
        }
    }
    check_ranges_at_targets(&config.groups, "the feature gate NLBSecurityGroup is off", input);
}

/// For an NLB that has no security groups, whatever the Service asks for now.
pub(super) fn check_created_without_groups(config: &ParsedService, input: &ServiceInput) {
    if config.balancer.security_groups.is_some() {
        let cause = "the NLB was created without security groups, and AWS cannot add any";
        check_without_groups(&config.balancer, &config.groups, cause, input);
    }
}

pub(super) fn check_grants(listeners: &[ServiceListener], input: &ServiceInput, facts: &Facts) {
    for listener in listeners {
        for group in listener.actions.target_groups() {
            if let TargetGroupRef::Arn(arn) = group
                && let Some(fault) =
                    grants::check_target_group(input.reader.object(), arn, None, input.cluster, &facts.live)
            {
                input
                    .report(nlb::ACTIONS.field_for(&super::listeners::suffix(listener.protocol, listener.port)), fault);
            }
        }
    }
}

/// Node ports are left out, since no two Services have the same.
pub(super) fn restricted_targets(
    groups: &[targets::ServiceTargetGroup],
    input: &ServiceInput,
) -> Option<RestrictedTargets> {
    let sources =
        Some(Sources::stated_by(input.service)).filter(|sources| !sources.cidrs.is_empty() && sources.restricts())?;
    let of_pods = groups.iter().filter(|group| group.spec.target_type == TargetType::Ip);
    let ports = of_pods.map(|group| (group.spec.protocol, group.backend.traffic_port(TargetType::Ip))).collect();
    Some(RestrictedTargets { ports, ranges: sources.cidrs, field: balancer::source_ranges_field(input.service) })
}

/// For an NLB whose own security groups do what the Service's sources say.
pub(super) fn warn_of_idle_sources(input: &ServiceInput) {
    let sources = Sources::stated_by(input.service);
    if sources.restricts() {
        let field = match sources.cidrs.is_empty() {
            true => nlb::SECURITY_GROUP_PREFIX_LISTS.field(),
            false => balancer::source_ranges_field(input.service),
        };
        let message = "the NLB has your own security groups, so this has no effect";
        input.report(
            field,
            Fault::new(Code::NoEffect, message, "put the rule into those groups, and remove this setting"),
        );
    }
}

fn check_without_groups(wanted: &ParsedNlb, drafts: &[targets::ServiceTargetGroup], cause: &str, input: &ServiceInput) {
    let refuse = |field, outcome: &str| {
        let fix = "recreate the Service with security groups, or remove this setting";
        input.report(field, Fault::new(Code::Unenforceable, format!("{cause}, so {outcome}"), fix));
    };
    if !input.reader.get(nlb::SECURITY_GROUPS).or_default().is_empty() {
        refuse(nlb::SECURITY_GROUPS.field(), "these would keep nobody out");
    }
    if wanted.private_link_rules == Some(Switch::On) {
        refuse(nlb::INBOUND_SG_RULES_ON_PRIVATE_LINK_TRAFFIC.field(), "PrivateLink traffic would not be checked");
    }
    let sources = Sources::stated_by(input.service);
    if sources.cidrs.is_empty() && sources.restricts() {
        refuse(nlb::SECURITY_GROUP_PREFIX_LISTS.field(), "these lists would keep nobody out");
    }
    check_ranges_at_targets(drafts, cause, input);
}

/// Without security groups only the targets can turn clients away, and only by the addresses that they see.
fn check_ranges_at_targets(drafts: &[targets::ServiceTargetGroup], cause: &str, input: &ServiceInput) {
    let sources = Sources::stated_by(input.service);
    let targets_enforce = nlb::MANAGE_BACKEND_SECURITY_GROUP_RULES.peek(&input.service.meta.annotations).or(true)
        && drafts.iter().all(|group| networking::sees_clients(&group.spec, &group.attributes));
    // No security group is managed for them.
    let has_external_targets = drafts.iter().any(|group| group.backend.service.asks_for_external_targets());
    if !sources.cidrs.is_empty() && sources.restricts() && (has_external_targets || !targets_enforce) {
        let fix = match has_external_targets {
            true => "recreate the Service with security groups, since targets outside the cluster get no rules",
            false => {
                "set preserve_client_ip.enabled=true on the target groups and let the controller manage their rules, or recreate the Service with security groups"
            }
        };
        let fault = Fault::new(Code::Unenforceable, format!("{cause}, so these ranges would keep nobody out"), fix);
        input.report(balancer::source_ranges_field(input.service), fault);
    }
}

/// Kubernetes takes `loadBalancerSourceRanges` from a Service of another type, while its annotations keep the NLB.
pub(super) fn check_lost_ranges(id: &StackId, input: &ServiceInput, facts: &Facts) {
    let sources = Sources::stated_by(input.service);
    let own_routes = facts.live.routes.iter().filter(|route| route.owner.as_ref() == Some(input.reader.object()));
    let is_its_own =
        |rule: &&Permission| !id.is_service_group() || own_routes.clone().any(|route| rule.opens(route.port));
    let inbound: Vec<&Permission> = facts.live.managed_security_group_inbound.iter().filter(is_its_own).collect();
    let is_open = inbound.is_empty()
        || inbound.iter().any(|rule| matches!(rule.source, Source::Cidr(cidr) if cidr.prefix_len() == 0));
    if input.service.spec.type_ != ServiceType::LoadBalancer && sources == Sources::default() && !is_open {
        let message = "the Service states no source ranges any more, and its annotations keep an NLB that has some";
        let fix = format!(
            "state them in {}, or remove {} to delete the NLB",
            nlb::SOURCE_RANGES.name(),
            nlb::TYPE.short_name()
        );
        input.report(Field::Path("spec.type".into()), Fault::new(Code::Unenforceable, message, fix));
    }
}
