//! The load balancer's security groups.

use lbc_aws_types::Scheme;

use super::GatewayContext;
use super::sources::{self, PREFIXES};
use crate::assemble::Fault;
use crate::assemble::contribution::{BalancerSettings, Statement};
use crate::diagnostic::Code;

const DISABLE: &str = "disableSecurityGroup";
const GROUPS: &str = "securityGroups";

/// Returns whether the load balancer has any.
pub(super) fn add_security_groups(settings: &mut BalancerSettings, scheme: Scheme, context: &GatewayContext) -> bool {
    let user = context.restriction(|spec| spec.security_groups.as_deref()).filter(|groups| !groups.is_empty());
    let prefix_lists = context.restriction(|spec| spec.security_group_prefixes.as_deref());
    if !has_groups(scheme, context) {
        for (setting, values) in [(GROUPS, user), (PREFIXES, prefix_lists)] {
            if values.is_some_and(|values| !values.is_empty()) {
                let fix = format!("remove it, or recreate the Gateway without {DISABLE}");
                context.cannot_enforce(setting, "the NLB has no security groups", &fix);
            }
        }
        sources::check_empty_ranges(scheme, context);
        settings.has_security_groups = Some(false).into();
        return false;
    }
    let manages = context.restriction(|spec| spec.manage_backend_security_group_rules);
    let why = "without securityGroups, the targets' rules are always managed";
    context.only_if(user.is_some(), why, "manageBackendSecurityGroupRules", manages.filter(|manages| !manages));
    let field = context.config.balancer.field(GROUPS);
    settings.security_groups = Statement::in_field(user.map(<[String]>::to_vec), field.clone());
    settings.manage_backend_rules = Statement::in_field(manages.or(Some(false)), field);
    true
}

/// That is fixed when an NLB is created, and the targets' rules must admit the NLB as it is.
fn has_groups(scheme: Scheme, context: &GatewayContext) -> bool {
    let config = &context.config.balancer;
    let disabled = config.get(|spec| spec.disable_security_group).filter(|disabled| *disabled);
    let wanted = context.only_if(!context.is_alb(), "an ALB always has security groups", DISABLE, disabled).is_none();
    let live = context.lasting(scheme).filter(|_| !context.is_alb());
    let has = live.map_or(wanted, |live| !live.security_groups.is_empty());
    if has != wanted {
        let created = if has { "with" } else { "without" };
        let message = format!("the NLB was created {created} security groups, and AWS cannot change that");
        let fix = format!("set {DISABLE} to {}, or recreate the Gateway", !has);
        context.report(config.field(DISABLE), Fault::new(Code::NotApplied, message, fix));
    }
    has
}
