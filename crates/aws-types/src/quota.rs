//! What to do about each of AWS's quotas. The names in quotes are those in Service Quotas.

const RULES_FIX: &str = "use fewer hosts and paths, move some to another load balancer, \
    or raise the quota \"Rules per Application Load Balancer\" in Service Quotas";
const TARGET_GROUPS_FIX: &str = "use fewer backends, or move some to another load balancer: \
    the quota of target groups on one load balancer cannot be raised";
const CERTIFICATES_FIX: &str = "cover more hosts with one certificate, or raise the quota \
    \"Certificates per Application Load Balancer\" (or Network Load Balancer) in Service Quotas";

/// A quota of one load balancer, which all its members draw on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quota {
    Rules,
    TargetGroups,
    Certificates,
}

impl Quota {
    pub const ALL: [Self; 3] = [Self::TargetGroups, Self::Rules, Self::Certificates];

    /// What an ALB takes in an account that has not had the quota raised.
    pub fn default_limit(self) -> usize {
        match self {
            Self::Rules | Self::TargetGroups => 100,
            Self::Certificates => 25,
        }
    }

    pub fn can_be_raised(self) -> bool {
        self != Self::TargetGroups
    }

    /// As `DescribeAccountLimits` has it.
    pub fn name_on_an_alb(self) -> &'static str {
        match self {
            Self::Rules => "rules-per-application-load-balancer",
            Self::TargetGroups => "target-groups-per-application-load-balancer",
            Self::Certificates => "certificates-per-application-load-balancer",
        }
    }

    pub fn counts(self) -> &'static str {
        match self {
            Self::Rules => "rules",
            Self::TargetGroups => "target groups",
            Self::Certificates => "certificates",
        }
    }

    pub fn fix(self) -> &'static str {
        match self {
            Self::Rules => RULES_FIX,
            Self::TargetGroups => TARGET_GROUPS_FIX,
            Self::Certificates => CERTIFICATES_FIX,
        }
    }
}

pub(crate) fn quota_fix(code: &str) -> &'static str {
    match code {
        "TooManyRules" => RULES_FIX,
        "TooManyUniqueTargetGroupsPerLoadBalancer" => TARGET_GROUPS_FIX,
        "TooManyCertificates" => CERTIFICATES_FIX,
        "TooManyTargets" => {
            "use instance targets or --max-targets-per-target-group, or raise the quota \
             \"Targets per Application Load Balancer\" (or Network Load Balancer) in Service Quotas"
        }
        "TooManyTargetGroups" => {
            "delete unused ones, or raise the quota \"Target Groups per Region\" in Service Quotas"
        }
        "TooManyLoadBalancers" => {
            "share load balancers, or raise the quota \"Application Load Balancers per Region\" \
             (or Network Load Balancers) in Service Quotas"
        }
        "TooManyListeners" => {
            "use fewer ports, or raise the quota \"Listeners per Application Load Balancer\" in Service Quotas: \
             that of an NLB cannot be raised"
        }
        "TooManyRegistrationsForTargetId" | "TooManyActions" | "TooManyTags" | "TagLimitExceeded" => {
            "use fewer of them: this limit cannot be raised"
        }
        "InsufficientCapacity" => "reserve fewer capacity units, or wait until AWS has more in these zones",
        _ => "raise the quota in Service Quotas, or use less of it",
    }
}
