//! Permissions of the Gateway API whose withdrawal ends a live rule even if its route is held.

use super::GatewayContext;
use super::attachment::includes;
use super::certificates::NOT_PERMITTED;
use super::listeners::{GatewayListener, admits};
use crate::cluster::{Cluster, Gateway};
use crate::diagnostic::{Kind, ObjectRef};
use crate::facts::{Live, LiveRoute};
use crate::model::{Stack, matching};

/// The live rules whose listeners no longer admit their route's namespace, or may no longer use their Secret.
pub(super) fn by_listeners<'a>(sections: &[GatewayListener], context: &GatewayContext<'a>) -> Vec<&'a LiveRoute> {
    let is_shut_out = |rule: &&LiveRoute| {
        let Some(route) = rule.owner.as_ref().filter(|owner| owner.kind.is_route()) else { return false };
        let host = matching::hosts(&rule.spec.conditions).values.first();
        let may_carry = |section: &&GatewayListener| {
            let hosts = section.spec.hostname.as_ref().zip(host);
            section.spec.port == rule.port && hosts.is_none_or(|(own, host)| includes(own, host))
        };
        let refuses = |section: &GatewayListener| {
            let allowed = &section.spec.allowed_routes.namespaces;
            section.fault.as_ref().is_some_and(|(reason, _)| *reason == NOT_PERMITTED)
                || !admits(allowed, &section.parent.namespace, &route.namespace, context)
        };
        let mut carriers = sections.iter().filter(may_carry).peekable();
        carriers.peek().is_some() && carriers.all(refuses)
    };
    context.facts.live.routes.iter().filter(is_shut_out).collect()
}

/// Ends the held routes' access to ALB Gateways whose grant is withdrawn. Those target groups have no binding to go by.
pub(super) fn of_gateway_backends(stack: &mut Stack, cluster: &Cluster, live: &Live) {
    for rule in live.routes.iter().filter(|rule| rule.spec.conditions.is_empty()) {
        let Some(owner) = rule.owner.as_ref().filter(|owner| stack.is_held(owner)) else { continue };
        let unbound = rule.spec.actions.target_groups().filter(|arn| cluster.generated_binding(arn).is_none());
        if unbound.filter_map(|arn| backend_gateway(arn, cluster, live)).any(|one| !may_reach(owner, one, cluster)) {
            stack.revoked.insert(rule.arn.clone());
        }
    }
}

pub(super) fn may_reach(route: &ObjectRef, gateway: &Gateway, cluster: &Cluster) -> bool {
    cluster.permits(route, Kind::Gateway, &gateway.meta.namespace, &gateway.meta.name)
}

/// The Gateway that a target group's resource tag ends with.
pub(super) fn backend_gateway<'a>(arn: &str, cluster: &'a Cluster, live: &Live) -> Option<&'a Gateway> {
    let (resource, _port) = live.target_group_resources.get(arn)?.rsplit_once(':')?;
    let is_named = |one: &&Gateway| resource.ends_with(&format!("Route-{}-{}", one.meta.namespace, one.meta.name));
    cluster.gateways.iter().map(|gateway| &**gateway).find(is_named)
}
