use lbc_aws_types::{Attributes, BalancerSpec, Condition, ListenerSpec, RuleSpec, Switch, Tags};

use super::TargetGroupRef;
use crate::diagnostic::ObjectRef;

/// Tags throughout the model are the users' and the default ones; the planner adds the tracking tags.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Balancer {
    /// The value of the resource tag.
    pub resource: String,
    pub spec: BalancerSpec,
    /// Whether the user chose `spec.name`, so that no other name will do.
    pub named_by_user: bool,
    pub security_groups: Vec<SecurityGroupRef>,
    /// `None` leaves the live value alone.
    pub private_link_rules: Option<Switch>,
    /// Keys that are not here are left alone.
    pub attributes: Attributes,
    pub tags: Tags,
    pub addons: Addons,
    pub listeners: Vec<Listener>,
}

impl Balancer {
    /// The resource tag of every load balancer but a frontend NLB.
    pub const MAIN: &str = "LoadBalancer";
    pub const DELETION_PROTECTION: &str = "deletion_protection.enabled";
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SecurityGroupRef {
    /// The stack's own.
    Managed,
    /// The cluster's shared backend group.
    Shared,
    Id(String),
}

/// In each field `None` leaves the live value alone, and costs no AWS call.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Addons {
    /// An ARN; `Some(None)` removes the association.
    pub web_acl: Option<Option<String>>,
    /// A WAF Classic id; `Some(None)` removes the association.
    pub classic_web_acl: Option<Option<String>>,
    pub shield: Option<bool>,
    /// Reserved capacity units; 0 resets the reservation.
    pub capacity: Option<i32>,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Listener {
    /// The value of the resource tag.
    pub resource: String,
    /// The members that ask for this port.
    pub owners: Vec<ObjectRef>,
    /// Its `default_certificate` is left `None`: the first of `certificates` is the default.
    pub spec: ListenerSpec<TargetGroupRef>,
    /// Who asked for the default actions; `None` for the stock 404.
    pub default_owner: Option<ObjectRef>,
    /// An ARN that several members name appears once for each.
    pub certificates: Vec<Certificate>,
    /// Some of its certificates cannot be told now, so the live ones stay.
    pub keeps_certificates: bool,
    /// Keys that are not here are left alone.
    pub attributes: Attributes,
    pub tags: Tags,
    /// In order of precedence; the planner chooses the priorities.
    pub rules: Vec<Rule>,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Certificate {
    pub arn: String,
    pub owner: ObjectRef,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Rule {
    pub owner: ObjectRef,
    pub spec: RuleSpec<TargetGroupRef>,
    pub tags: Tags,
}

impl Rule {
    pub fn with_conditions(&self, conditions: Vec<Condition>) -> Self {
        let mut copy = self.clone();
        copy.spec.conditions = conditions;
        copy
    }
}
