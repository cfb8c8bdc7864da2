//! How slow, how limited and how untidy the account is.

use std::time::Duration;

/// By default everything is instant and unthrottled, under AWS's default quotas.
#[derive(Clone, Debug, Default)]
pub struct Conditions {
    /// The round trip of every call.
    pub latency: Duration,
    /// How long a new load balancer, or a changed accelerator, takes to become active.
    pub provisioning: Duration,
    /// How long a target passes health checks before it is healthy.
    pub healthy_after: Duration,
    /// How long a target whose pod has stopped still counts as healthy.
    pub unhealthy_after: Duration,
    /// How long a deregistered target drains, if its group's deregistration delay is not shorter.
    pub draining: Duration,
    /// How far the data plane runs behind the API.
    pub propagation: Duration,
    /// How far reads run behind writes.
    pub read_lag: Duration,
    /// How long even writes do not find a new load balancer, listener, rule, target group or security group.
    pub creation_lag: Duration,
    /// How long a target group, security group, address, certificate or NLB's zone stays in use after its last user has gone.
    pub release: Duration,
    /// How long ACM takes to issue a certificate once it can be validated.
    pub validation: Duration,
    /// Certificates that are requested meanwhile fail, as if a CAA record forbade them.
    pub issuance_fails: bool,
    /// Public certificates are due for renewal, which needs their validation records.
    pub renewal_is_due: bool,
    /// Throttle at AWS's published rates.
    pub rate_limits: bool,
    /// Return at most this many items a page, whatever was asked for.
    pub page_size: Option<usize>,
    /// Describe unordered lists (conditions, their values, weighted groups, subnets) in another order than was sent.
    pub shuffle: bool,
    /// EKS manages the instances, so filters find their interfaces only with `IncludeManagedResources`.
    pub managed_instances: bool,
    /// A target group is not checked while every action that names it gives it the weight 0. No document says if it is.
    pub unchecked_at_weight_zero: bool,
    /// The controller has its role from EKS Pod Identity, whose session tags go along to every role that it assumes.
    pub pod_identity: bool,
    /// The account has no Shield Advanced subscription.
    pub without_shield: bool,
    pub quotas: Quotas,
}

impl Conditions {
    /// How far back anybody looks.
    pub(super) fn memory(&self) -> Duration {
        self.read_lag.max(self.propagation)
    }
}

/// The quotas that an account can have raised.
#[derive(Clone, Debug)]
pub struct Quotas {
    /// Of each type.
    pub load_balancers: usize,
    pub target_groups: usize,
    /// Per load balancer.
    pub listeners: usize,
    /// Per load balancer, without default rules.
    pub rules: usize,
    /// Per load balancer, without default certificates.
    pub certificates: usize,
    /// Per target group and per ALB; an NLB takes three times as many.
    pub targets: usize,
    /// Inbound, per group and address family.
    pub security_group_rules: usize,
}

impl Default for Quotas {
    fn default() -> Self {
        Self {
            load_balancers: 50,
            target_groups: 3000,
            listeners: 50,
            rules: 100,
            certificates: 25,
            targets: 1000,
            security_group_rules: 60,
        }
    }
}
