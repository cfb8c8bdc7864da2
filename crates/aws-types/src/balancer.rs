use super::{BalancerKind, BalancerState, IpAddressType, Scheme, Switch};

/// What a load balancer is created from, security groups and tags aside.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BalancerSpec {
    pub name: String,
    pub kind: BalancerKind,
    pub scheme: Scheme,
    pub ip_address_type: IpAddressType,
    pub subnets: Vec<SubnetMapping>,
    /// `None` is not sent, and not compared.
    pub source_nat_prefix: Option<Switch>,
    pub customer_owned_pool: Option<String>,
    pub ipam_pool: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SubnetMapping {
    pub subnet_id: String,
    pub allocation_id: Option<String>,
    pub private_ipv4: Option<String>,
    pub ipv6: Option<String>,
    pub source_nat_prefix: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadBalancer {
    pub arn: String,
    pub dns_name: String,
    pub vpc_id: String,
    pub state: BalancerState,
    pub spec: BalancerSpec,
    /// Names of the zones of `spec.subnets`.
    pub zones: Vec<String>,
    pub security_groups: Vec<String>,
    /// Whether the security groups apply to PrivateLink traffic.
    pub private_link_rules: Option<Switch>,
}

/// A Shield Advanced protection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Protection {
    pub id: String,
    pub name: String,
}
