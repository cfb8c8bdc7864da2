//! The load balancer's security groups, and whom the managed one lets in.

use lbc_aws::Scheme;

use super::Scene;
use super::balancer::Frame;
use super::listeners::Section;
use crate::build::security_groups::{self, Groups, Sources};
use crate::build::{Fault, names, networking};
use crate::diagnostic::Code;
use crate::model::{ManagedSecurityGroup, TargetGroup};

const DISABLE: &str = "disableSecurityGroup";
const PREFIXES: &str = "securityGroupPrefixes";
const NO_GROUPS: &str = "the NLB has no security groups";

pub(super) fn groups(scheme: Scheme, scene: &Scene) -> Result<Groups, Fault> {
    let config = &scene.config.balancer;
    let user = config.get(|spec| spec.security_groups.as_deref()).filter(|groups| !groups.is_empty());
    if !has_groups(scheme, scene) {
        scene.only_if(false, NO_GROUPS, "securityGroups", user);
        return Ok(Groups::default());
    }
    let manages = config.get(|spec| spec.manage_backend_security_group_rules);
    let why = "without securityGroups, the targets' rules are always managed";
    scene.only_if(user.is_some(), why, "manageBackendSecurityGroupRules", manages.filter(|manages| !manages));
    let (user, manages) = (user.unwrap_or_default(), manages.unwrap_or(false));
    security_groups::choose(user, manages, scene.lasting(scheme), scene.settings, scene.facts)
}

/// That is fixed when an NLB is created, and the targets' rules must admit the NLB as it is.
fn has_groups(scheme: Scheme, scene: &Scene) -> bool {
    let config = &scene.config.balancer;
    let disabled = config.get(|spec| spec.disable_security_group).filter(|disabled| *disabled);
    let wanted = scene.only_if(!scene.is_alb(), "an ALB always has security groups", DISABLE, disabled).is_none();
    let live = scene.lasting(scheme).filter(|_| !scene.is_alb());
    let has = live.map_or(wanted, |live| !live.security_groups.is_empty());
    if has != wanted {
        let created = if has { "with" } else { "without" };
        let message = format!("the NLB was created {created} security groups, and AWS cannot change that");
        let fix = format!("set {DISABLE} to {}, or recreate the Gateway", !has);
        scene.report(config.field(DISABLE), Fault::new(Code::NotApplied, message, fix));
    }
    has
}

/// As upstream has it, the port of every valid listener is let in, whether or not it has a route.
pub(super) fn managed_group(frame: &Frame, sections: &[Section], scene: &Scene) -> Option<ManagedSecurityGroup> {
    let config = &scene.config.balancer;
    let (is_managed, why) = (frame.groups.has_managed(), "the load balancer has no managed security group");
    let prefix_lists =
        scene.only_if(is_managed, why, PREFIXES, config.get(|spec| spec.security_group_prefixes.clone()));
    let icmp = scene.only_if(is_managed, why, "enableICMP", config.get(|spec| spec.enable_icmp).filter(|on| *on));
    if !is_managed {
        scene.only_if(frame.groups.attached.is_empty(), why, "sourceRanges", frame.source_ranges.as_ref());
        return None;
    }
    if prefix_lists.as_ref().is_some_and(|lists| !lists.is_empty()) && frame.source_ranges.is_none() {
        let message = "this restricts nothing, since sourceRanges lets everybody in by default";
        scene.report(config.field(PREFIXES), Fault::new(Code::NoEffect, message, "set sourceRanges: []"));
    }
    let sources = Sources {
        cidrs: frame.source_ranges.clone().unwrap_or_else(Sources::everyone),
        prefix_lists: prefix_lists.unwrap_or_default(),
        path_mtu: icmp.is_some(),
    };
    let permissions = sections.iter().filter(|section| section.valid).flat_map(|section| {
        let protocol = if section.spec.protocol == "UDP" { "udp" } else { "tcp" };
        sources.permissions(frame.placement.ip_address_type, protocol, section.spec.port)
    });
    let name = scene.free_name(names::object_security_group(&scene.settings.cluster_name, &scene.gateway.meta));
    Some(ManagedSecurityGroup { name, inbound: permissions.collect(), tags: frame.tags.clone() })
}

/// Behind an NLB without security groups, only targets that see the clients' addresses can keep any out.
pub(super) fn warn_of_idle_ranges(frame: &Frame, groups: &[TargetGroup], scene: &Scene) {
    let is_limited = frame.source_ranges.iter().flatten().any(|range| range.prefix_len() > 0);
    let is_blind = |group: &TargetGroup| !networking::sees_clients(&group.spec, &group.attributes);
    if !scene.is_alb() && frame.groups.attached.is_empty() && is_limited && groups.iter().any(is_blind) {
        let message = format!("{NO_GROUPS}, so these ranges keep nobody from targets that see only its addresses");
        let fix =
            "set the target groups' attribute preserve_client_ip.enabled, or recreate the Gateway with security groups";
        scene.report(scene.config.balancer.field("sourceRanges"), Fault::new(Code::NoEffect, message, fix));
    }
}
