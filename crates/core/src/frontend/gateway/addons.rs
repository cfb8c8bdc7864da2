//! WAF, Shield and reserved capacity.

use super::GatewayContext;
use crate::assemble::contribution::BalancerSettings;
use crate::cluster::Gateway;
use crate::model::GatewayReport;
use crate::settings::{Gate, parse_bool};

const WAF: &str = "wafV2";
const WAF_RECORD: &str = "gateway.k8s.aws.addon.wafv2";
const CAPACITY: &str = "minimumLoadBalancerCapacity";

pub(super) fn had_a_web_acl(gateway: &Gateway) -> bool {
    is_recorded(gateway, WAF_RECORD)
}

fn is_recorded(gateway: &Gateway, key: &str) -> bool {
    gateway.meta.annotations.get(key).is_some_and(|value| parse_bool(value) == Ok(true))
}

/// An annotation records each add-on that was asked for, so that it is undone once nothing asks for it.
pub(super) fn add(stated: &mut BalancerSettings, context: &GatewayContext, report: &mut GatewayReport) {
    let config = &context.config.balancer;
    let settings = context.settings;
    let is_alb = context.is_alb();
    let mut is_managed = |key: &'static str, enabled: bool, wanted: bool| {
        let recorded = is_recorded(context.gateway, key);
        if enabled && wanted != recorded {
            let annotations = if wanted { &mut report.annotate_before } else { &mut report.annotate_after };
            annotations.insert(key, Some(wanted.to_string()));
        }
        enabled && (wanted || recorded)
    };
    let acl =
        context.restriction(|spec| spec.waf_v2.as_ref()).map(|waf| waf.web_acl.clone()).filter(|arn| !arn.is_empty());
    let overruled = context.config.overruled(|spec| Some(spec.waf_v2.as_ref()?.web_acl.as_str()));
    if let Some(own) = overruled.filter(|own| !own.is_empty()) {
        let why = format!("the Gateway's configuration asks for the web ACL {own:?}, and the class's wins");
        context.cannot_enforce(WAF, &why, "remove one of the two, or give the class mergingMode: prefer-gateway");
    }
    let has_waf = is_alb && settings.enable_wafv2;
    if acl.is_some() && !is_alb {
        context.cannot_enforce(WAF, "an NLB takes no web ACL", "remove it, or use a class of gateway.k8s.aws/alb");
    }
    let acl = context.only_if(has_waf || !is_alb, "the controller runs with --enable-wafv2=false", WAF, acl);
    let shield = config.get(|spec| spec.shield_configuration.as_ref()).filter(|shield| shield.enabled);
    let has_shield = is_alb && settings.enable_shield;
    let shield =
        context.only_if(has_shield, "it needs an ALB, and --enable-shield", "shieldConfiguration", shield).is_some();
    let units = config.get(|spec| spec.minimum_load_balancer_capacity.as_ref()).map(|one| one.capacity_units);
    let has_capacity = settings.gates.on(Gate::LBCapacityReservation);
    let units = context.only_if(has_capacity, "the gate LBCapacityReservation is off", CAPACITY, units);
    // Upstream drops it when merging, and a reservation that began at a takeover would cost money.
    let why = "it is left out where both the class and the Gateway have a configuration";
    let units = context.only_if(config.count() < 2, why, CAPACITY, units).unwrap_or(0);
    stated.web_acl = is_managed(WAF_RECORD, has_waf, acl.is_some()).then_some(acl).into();
    stated.shield = is_managed("gateway.k8s.aws.addon.shield", has_shield, shield).then_some(shield).into();
    stated.capacity =
        is_managed("gateway.k8s.aws.addon.provisionedcapacity", has_capacity, units > 0).then_some(units).into();
}
