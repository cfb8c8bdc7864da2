//! Everything that the account holds, as one value: reads that lag, and the data plane, look at older copies of it.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::accelerator::Accelerator;
use super::acm::Certificate;
use super::ec2::groups::SecurityGroup;
use super::elb::{LoadBalancer, TargetGroup};
use super::tags::Tags;
use super::{ACCOUNT, REGION};

/// Resources by ARN or id. A plain `Value` is the resource as Describe returns it, without tags.
#[derive(Clone, Default)]
pub struct Account {
    pub load_balancers: BTreeMap<String, LoadBalancer>,
    pub target_groups: BTreeMap<String, TargetGroup>,

    pub subnets: BTreeMap<String, Value>,
    pub route_tables: BTreeMap<String, Value>,
    pub security_groups: BTreeMap<String, SecurityGroup>,
    /// The security group of each cluster's nodes, by the cluster's name.
    pub node_groups: BTreeMap<String, String>,
    pub instances: BTreeMap<String, Value>,
    pub interfaces: BTreeMap<String, Value>,
    pub elastic_addresses: BTreeMap<String, Value>,
    /// The interface behind each address that a node or pod has.
    pub addresses: BTreeMap<IpAddr, String>,
    /// Where the search for a free address goes on, so that one is not reused at once.
    pub next_address: u32,

    pub certificates: BTreeMap<String, Certificate>,
    /// The record sets of the hosted zone, by name and type.
    pub records: BTreeMap<(String, String), Value>,
    pub accelerators: BTreeMap<String, Accelerator>,
    /// By load balancer.
    pub web_acls: BTreeMap<String, String>,
    /// By load balancer.
    pub protections: BTreeMap<String, Value>,

    pub tags: BTreeMap<String, Tags>,
    /// When each resource lost its last user.
    pub released: BTreeMap<String, Instant>,
    serial: u64,
}

impl Account {
    /// Sixteen hex digits that are new in this account and do not sort in the order of creation.
    pub fn new_id(&mut self) -> String {
        self.serial += 1;
        format!("{:016x}", self.serial.wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    pub fn new_uuid(&mut self) -> String {
        let id = self.new_id();
        format!("{}-{}-4000-8000-00000000{}", &id[..8], &id[8..12], &id[12..])
    }

    /// Whether a resource lost its last user so lately that it still counts as in use.
    pub fn lingers(&self, id: &str, release: Duration) -> bool {
        self.released.get(id).is_some_and(|at| at.elapsed() < release)
    }

    /// Drops what is kept beside a resource that has been deleted.
    pub fn forget(&mut self, id: &str) {
        self.tags.remove(id);
        self.released.remove(id);
    }
}

pub fn arn(service: &str, resource: &str) -> String {
    format!("arn:aws:{service}:{REGION}:{ACCOUNT}:{resource}")
}
