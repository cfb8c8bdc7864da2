//! The load balancer's security groups.

use lbc_aws_types::Scheme;

use super::Scene;
use super::balancer::Frame;
use super::listeners::Section;
use super::sources::{self, PREFIXES};
use crate::assemble::security_groups::{self, Groups};
use crate::assemble::{Fault, names};
use crate::diagnostic::Code;
use crate::model::{Configured, ManagedSecurityGroup};

const DISABLE: &str = "disableSecurityGroup";
const GROUPS: &str = "securityGroups";

pub(super) fn groups(scheme: Scheme, scene: &Scene) -> Result<Groups, Fault> {
    let user = scene.restriction(|spec| spec.security_groups.as_deref()).filter(|groups| !groups.is_empty());
    let prefix_lists = scene.restriction(|spec| spec.security_group_prefixes.as_deref());
    if !has_groups(scheme, scene) {
        for (setting, values) in [(GROUPS, user), (PREFIXES, prefix_lists)] {
            if values.is_some_and(|values| !values.is_empty()) {
                let fix = format!("remove it, or recreate the Gateway without {DISABLE}");
                scene.cannot_enforce(setting, "the NLB has no security groups", &fix);
            }
        }
        return Ok(Groups::default());
    }
    let manages = scene.restriction(|spec| spec.manage_backend_security_group_rules);
    let why = "without securityGroups, the targets' rules are always managed";
    scene.only_if(user.is_some(), why, "manageBackendSecurityGroupRules", manages.filter(|manages| !manages));
    let live = scene.lasting(scheme);
    security_groups::choose(user.unwrap_or_default(), manages.unwrap_or(false), live, scene.settings, scene.facts)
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
pub(super) fn managed_security_group(
    frame: &Frame,
    sections: &[Section],
    configured: &mut Configured,
    scene: &Scene,
) -> Option<ManagedSecurityGroup> {
    let config = &scene.config.balancer;
    let is_managed = frame.groups.has_managed();
    let icmp = config.get(|spec| spec.enable_icmp).filter(|on| *on);
    let icmp = scene.only_if(is_managed, "the load balancer has no managed security group", "enableICMP", icmp);
    let valid = || sections.iter().filter(|section| section.valid);
    let ports = valid().map(|section| section.spec.port).collect();
    if !is_managed {
        sources::check_own_groups(&ports, frame, scene);
        return None;
    }
    let by_port = sources::by_port(&ports, frame, icmp.is_some(), configured, scene);
    let permissions = valid().flat_map(|section| {
        let protocol = if section.spec.protocol == "UDP" { "udp" } else { "tcp" };
        by_port[&section.spec.port].permissions(frame.placement.ip_address_type, protocol, section.spec.port)
    });
    let name = scene.free_name(names::object_security_group(&scene.settings.cluster_name, &scene.gateway.meta));
    Some(ManagedSecurityGroup { name, inbound: permissions.collect(), tags: frame.tags.clone() })
}
