//! What one Ingress says about the load balancer as a whole.

use lbc_aws_types::{Attributes, IpAddressType, Scheme, Tags};

use super::{IngressInput, unless_empty};
use crate::annotations::{Key, Reading, ValueError, alb};
use crate::api::{KeyValue, SubnetSelector};
use crate::assemble::subnets::SubnetChoice;
use crate::assemble::tags;
use crate::diagnostic::{Code, Field};
use crate::settings::Gate;

/// In the web ACLs, `None` detaches.
pub struct ParsedAlb {
    pub name: Reading<String>,
    pub scheme: Reading<Scheme>,
    pub ip_address_type: Reading<IpAddressType>,
    pub subnets: Reading<SubnetChoice>,
    pub security_groups: Reading<Vec<String>>,
    pub customer_owned_pool: Reading<String>,
    pub ipam_pool: Reading<String>,
    pub capacity: Reading<i32>,
    pub attributes: Attributes,
    /// The class's over the annotation's, without the default tags.
    pub tags: Tags,
    /// Holds the ACL's ARN once the name has been looked up.
    pub web_acl_by_name: Reading<Option<String>>,
    pub web_acl: Reading<Option<String>>,
    pub classic_web_acl: Reading<Option<String>>,
    pub shield: Reading<bool>,
    pub frontend_nlb: Reading<bool>,
    pub frontend_nlb_status_only: bool,
}

impl ParsedAlb {
    pub(super) fn read(input: &IngressInput) -> Self {
        let IngressInput { reader, settings, .. } = input;
        let params = &input.class.params;
        let of_class = params.ipam_configuration.as_ref().and_then(|ipam| ipam.ipv4_ipam_pool_id.clone());
        let ipam_pool = input.class_or(of_class, alb::IPAM_IPV4_POOL_ID);
        let acl = |reading: Reading<String>| reading.map(|acl| unless_empty(&acl).filter(|acl| acl != "none"));
        let wafv2 = |of_class, key| {
            if_enabled(input, key, settings.enable_wafv2, "--enable-wafv2", || {
                input.class_or(unless_empty(of_class), key)
            })
        };
        let classic = |key| if_enabled(input, key, settings.enable_waf, "--enable-waf", || reader.get(key));
        let shield = alb::SHIELD_ADVANCED_PROTECTION;
        Self {
            name: input.class_or(unless_empty(&params.load_balancer_name), alb::LOAD_BALANCER_NAME),
            scheme: input.class_or(params.scheme, alb::SCHEME),
            ip_address_type: input.class_or(params.ip_address_type, alb::IP_ADDRESS_TYPE),
            subnets: subnets(input),
            security_groups: reader.get(alb::SECURITY_GROUPS),
            customer_owned_pool: customer_owned_pool(input),
            ipam_pool: ipam_pool.filter(|id| !id.is_empty()),
            capacity: capacity(input),
            attributes: reader.get(alb::LOAD_BALANCER_ATTRIBUTES).or_default(),
            tags: own_tags(input),
            web_acl_by_name: acl(wafv2(&params.wafv2_acl_name, alb::WAFV2_ACL_NAME).filter(|name| !name.is_empty())),
            web_acl: acl(wafv2(&params.wafv2_acl_arn, alb::WAFV2_ACL_ARN)),
            classic_web_acl: acl(classic(alb::WAF_ACL_ID)
                .or_else(|| classic(alb::WEB_ACL_ID))
                .filter(|id| !id.is_empty())),
            shield: if_enabled(input, shield, settings.enable_shield, "--enable-shield", || reader.get(shield)),
            frontend_nlb: reader.get(alb::ENABLE_FRONTEND_NLB),
            frontend_nlb_status_only: reader.get(alb::FRONTEND_NLB_STATUS_ONLY).or(false),
        }
    }

    pub(super) fn forget_what_a_class_can_set(&mut self) {
        self.name = Reading::Unreadable;
        self.scheme = Reading::Unreadable;
        self.ip_address_type = Reading::Unreadable;
        self.subnets = Reading::Unreadable;
        self.web_acl = Reading::Unreadable;
    }
}

fn if_enabled<K, T>(
    input: &IngressInput,
    key: Key<K>,
    on: bool,
    switch: &str,
    read: impl FnOnce() -> Reading<T>,
) -> Reading<T> {
    if on {
        return read();
    }
    if input.reader.raw(key).is_some() {
        let message = format!("{switch} is off in this controller, so the annotation has no effect");
        input.reader.report(Code::NoEffect, key, message, "switch it on, or remove the annotation");
    }
    Reading::Absent
}

fn subnets(input: &IngressInput) -> Reading<SubnetChoice> {
    let listed = |mut subnets: Vec<String>| {
        subnets.sort();
        SubnetChoice::Listed(subnets)
    };
    let annotated = input.reader.get(alb::SUBNETS).map(listed);
    let of_class = match input.class.params.subnets.clone() {
        None => return annotated,
        Some(SubnetSelector { ids: Some(ids), .. }) => listed(ids),
        Some(SubnetSelector { tags, .. }) => SubnetChoice::Tagged(tags.unwrap_or_default()),
    };
    if annotated.ok().is_some_and(|annotated| annotated != of_class) {
        input.overridden(alb::SUBNETS);
    }
    Reading::Stated(of_class)
}

fn customer_owned_pool(input: &IngressInput) -> Reading<String> {
    let key = alb::CUSTOMER_OWNED_IPV4_POOL;
    input.reader.refine(key, "", input.reader.get(key), |id| {
        unless_empty(&id).ok_or_else(|| ValueError::new("the value is empty", "name a pool, or remove the annotation"))
    })
}

fn capacity(input: &IngressInput) -> Reading<i32> {
    let key = alb::MINIMUM_LOAD_BALANCER_CAPACITY;
    let of_class =
        input.class.params.minimum_load_balancer_capacity.as_ref().map(|capacity| Some(capacity.capacity_units));
    let on = input.settings.gates.on(Gate::LBCapacityReservation);
    if_enabled(input, key, on, "the gate LBCapacityReservation", || {
        input.class_or(of_class, key).and_then(Reading::from)
    })
}

fn own_tags(input: &IngressInput) -> Tags {
    let checked = |field, own: Tags| input.checked(field, tags::check(&own, input.settings).map(|()| own)).or_default();
    let mut own = checked(alb::TAGS.field(), input.reader.get(alb::TAGS).or_default());
    own.extend(checked(Field::Path("spec.ingressClassName".into()), KeyValue::to_map(&input.class.params.tags)));
    own
}
