//! Subnets and Elastic IP addresses.

use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::{Value, json};

use crate::cloud::account::Account;
use crate::cloud::error::{Result, refusal, require};
use crate::cloud::params::Members;
use crate::cloud::seed::VPC_CIDR;
use crate::cloud::service::Request;
use crate::cloud::{ACCOUNT, VPC, ZONES};

pub fn zone_id(zone: usize) -> String {
    format!("euc1-az{}", zone + 1)
}

pub fn subnet(id: &str, zone: usize, cidr: &str, ipv6: Option<&str>) -> Value {
    // AWS reserves five addresses of every subnet.
    let free = cidr.parse::<IpNet>().map_or(0, |net| (1_u64 << (32 - net.prefix_len())) - 5);
    let ipv6 = ipv6.map(|cidr| json!({"Ipv6CidrBlock": cidr, "Ipv6CidrBlockState": {"State": "associated"}}));
    json!({
        "SubnetId": id, "VpcId": VPC, "OwnerId": ACCOUNT, "State": "available",
        "AvailabilityZone": ZONES[zone], "AvailabilityZoneId": zone_id(zone),
        "CidrBlock": cidr, "AvailableIpAddressCount": free, "Ipv6CidrBlockAssociationSet": Vec::from_iter(ipv6),
    })
}

/// A subnet's IPv4 range, then its IPv6 range if it has one.
pub fn ranges(subnet: &Value) -> impl Iterator<Item = IpNet> {
    let ipv6 = subnet.each("Ipv6CidrBlockAssociationSet", "Ipv6CidrBlock");
    [subnet.text("CidrBlock")].into_iter().chain(ipv6).filter_map(|cidr| cidr.parse().ok())
}

/// The address at `offset` in a range.
pub fn nth(range: IpNet, offset: u128) -> IpAddr {
    match range.network() {
        IpAddr::V4(base) => std::net::Ipv4Addr::from_bits(base.to_bits() + offset as u32).into(),
        IpAddr::V6(base) => std::net::Ipv6Addr::from_bits(base.to_bits() + offset).into(),
    }
}

impl Account {
    pub fn subnet_around(&self, address: IpAddr) -> Option<&Value> {
        self.subnets.values().find(|subnet| ranges(subnet).any(|range| range.contains(&address)))
    }
}

pub fn create_subnet(account: &mut Account, request: &Request) -> Result {
    require!(request.need("VpcId")? == VPC, "InvalidVpcID.NotFound", "The vpc ID does not exist");
    let zone = ZONES.iter().position(|zone| *zone == request.text("AvailabilityZone"));
    let zone =
        zone.ok_or_else(|| refusal!("InvalidParameterValue", "The availability zone is not one of {ZONES:?}"))?;
    let cidr = request.need("CidrBlock")?;
    let in_vpc =
        |range: &IpNet| range.prefix_len() <= 28 && VPC_CIDR.parse::<IpNet>().is_ok_and(|vpc| vpc.contains(range));
    let range = cidr
        .parse()
        .ok()
        .filter(in_vpc)
        .ok_or_else(|| refusal!("InvalidSubnet.Range", "The CIDR '{cidr}' is invalid."))?;
    let overlaps =
        account.subnets.values().flat_map(ranges).any(|other| other.contains(&range) || range.contains(&other));
    require!(!overlaps, "InvalidSubnet.Conflict", "The CIDR '{cidr}' conflicts with another subnet");
    let tags = super::tags_at_creation(request)?;
    let id = format!("subnet-0{}", account.new_id());
    let subnet = subnet(&id, zone, cidr, request.given("Ipv6CidrBlock"));
    account.tags.insert(id.clone(), tags);
    account.subnets.insert(id, subnet.clone());
    Ok(json!({"Subnet": subnet}))
}

pub fn allocate_address(account: &mut Account, request: &Request) -> Result {
    let count = account.elastic_addresses.len();
    require!(count < 200, "AddressLimitExceeded", "The maximum number of addresses has been reached.");
    let tags = super::tags_at_creation(request)?;
    let id = format!("eipalloc-0{}", account.new_id());
    let address = json!({"AllocationId": id, "PublicIp": format!("198.51.100.{}", count + 1), "Domain": "vpc"});
    account.tags.insert(id.clone(), tags);
    account.elastic_addresses.insert(id, address.clone());
    Ok(address)
}
