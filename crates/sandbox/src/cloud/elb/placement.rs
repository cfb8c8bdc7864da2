//! A load balancer's subnets and addresses.

use std::net::IpAddr;

use serde_json::{Value, json};

use super::LoadBalancer;
use crate::cloud::account::Account;
use crate::cloud::ec2::network::ranges;
use crate::cloud::error::{Result, refusal, require, validate};
use crate::cloud::params::{Members, all_distinct};
use crate::cloud::service::Request;

const INVALID: &str = "InvalidConfigurationRequest";
const SOURCE_NAT: &str = "EnablePrefixForIpv6SourceNat";
const ZONE_IS_TAKEN: &str = "The load balancer is still associated with another subnet of that Availability Zone";

/// The name under which a load balancer's use of a zone lingers.
pub fn presence(balancer: &LoadBalancer, zone: &str) -> String {
    format!("{} in {zone}", balancer.arn())
}

/// Puts a new or existing load balancer into the request's subnets.
pub fn place(account: &Account, balancer: &mut LoadBalancer, request: &Request) -> Result<()> {
    let (subnets, mappings) = (request.texts("Subnets"), request.list("SubnetMappings"));
    validate!(subnets.is_empty() != mappings.is_empty(), "Either subnets or subnet mappings must be specified");
    let mappings: Vec<Value> =
        subnets.iter().map(|id| json!({"SubnetId": id})).chain(mappings.iter().cloned()).collect();
    let zones: Vec<Value> =
        mappings.iter().map(|mapping| zone(account, balancer, mapping, request)).collect::<Result<_>>()?;
    let distinct = all_distinct(zones.iter().map(|zone| zone.text("ZoneName")));
    require!(distinct, INVALID, "A load balancer cannot be attached to multiple subnets in the same Availability Zone");
    validate!(
        zones.len() >= 2 || !balancer.is_application(),
        "At least two subnets in two different Availability Zones must be specified"
    );
    balancer.description["AvailabilityZones"] = zones.into();

    if let Some(wanted) = request.given(SOURCE_NAT).filter(|wanted| balancer.description[SOURCE_NAT] != *wanted) {
        validate!(
            !balancer.is_application() && matches!(wanted, "on" | "off"),
            "'{SOURCE_NAT}' is on or off, for Network Load Balancers"
        );
        validate!(wanted == "off" || balancer.is_dualstack(), "'{SOURCE_NAT}' needs a dualstack load balancer");
        balancer.description[SOURCE_NAT] = wanted.into();
    }
    check_address_type(account, balancer)
}

fn zone(account: &Account, balancer: &LoadBalancer, mapping: &Value, request: &Request) -> Result {
    let id = mapping.need("SubnetId")?;
    let subnet =
        account.subnets.get(id).ok_or_else(|| refusal!("SubnetNotFound", "The subnet ID '{id}' is not valid"))?;
    let mut address = json!({});
    address.adopt(mapping, &["AllocationId", "PrivateIPv4Address", "IPv6Address"]);
    let has_address = address != json!({});
    validate!(
        !has_address || !balancer.is_application(),
        "An Application Load Balancer cannot have addresses of its own"
    );

    let current = balancer
        .description
        .list("AvailabilityZones")
        .iter()
        .find(|zone| zone["ZoneName"] == subnet["AvailabilityZone"]);
    if let Some(current) = current.filter(|_| !balancer.is_application()) {
        validate!(current["SubnetId"] == id, "{ZONE_IS_TAKEN}");
        let kept = ["AllocationId", "PrivateIPv4Address"]
            .iter()
            .all(|key| !address.has(key) || address[key] == current["LoadBalancerAddresses"][0][key]);
        validate!(kept, "The addresses of the existing subnet '{id}' cannot be changed");
        return Ok(current.clone());
    }
    let is_being_left =
        account.lingers(&presence(balancer, subnet.text("AvailabilityZone")), request.conditions.release);
    validate!(balancer.is_application() || !is_being_left, "{ZONE_IS_TAKEN}");
    let roomy = ranges(subnet).next().is_some_and(|range| range.prefix_len() <= 27);
    require!(roomy || !balancer.is_application(), "InvalidSubnet", "Not enough IP space available in {id}");
    check_address(account, balancer, subnet, &mut address, request)?;
    let mut zone = json!({"ZoneName": subnet["AvailabilityZone"], "SubnetId": id, "LoadBalancerAddresses": []});
    if !balancer.is_application() {
        zone["LoadBalancerAddresses"] = json!([address]);
    }
    if let Some(prefix) = mapping.given("SourceNatIpv6Prefix") {
        validate!(prefix == "auto_assigned" || prefix.ends_with("/80"), "A source NAT prefix must be a /80");
        zone["SourceNatIpv6Prefixes"] = json!([prefix]);
    }
    Ok(zone)
}

fn check_address(
    account: &Account,
    balancer: &LoadBalancer,
    subnet: &Value,
    address: &mut Value,
    request: &Request,
) -> Result<()> {
    validate!(
        !address.has("PrivateIPv4Address") || balancer.is_internal(),
        "Private addresses are for internal load balancers"
    );
    validate!(
        !address.has("IPv6Address") || balancer.is_dualstack(),
        "IPv6 addresses are for dualstack load balancers"
    );
    for text in ["PrivateIPv4Address", "IPv6Address"].iter().filter_map(|key| address.given(key)) {
        let inside = text.parse::<IpAddr>().is_ok_and(|ip| ranges(subnet).any(|range| range.contains(&ip)));
        validate!(inside, "The address '{text}' is not in the subnet '{}'", subnet.text("SubnetId"));
        let zones = account.load_balancers.values().flat_map(|other| other.description.list("AvailabilityZones"));
        let taken = zones
            .map(|zone| &zone["LoadBalancerAddresses"][0])
            .any(|held| held["PrivateIPv4Address"] == text || held["IPv6Address"] == text);
        require!(!taken, "ResourceInUse", "The address '{text}' is already in use");
    }
    if let Some(id) = address.given("AllocationId") {
        validate!(!balancer.is_internal(), "Elastic IPs are for internet-facing load balancers");
        let elastic = account
            .elastic_addresses
            .get(id)
            .ok_or_else(|| refusal!("AllocationIdNotFound", "The allocation ID '{id}' does not exist"))?;
        let held = account.load_balancers.values().any(|other| other.elastic_addresses().contains(&id));
        require!(
            !held && !account.lingers(id, request.conditions.release),
            "ResourceInUse",
            "The allocation ID '{id}' is not available for use"
        );
        address["IpAddress"] = elastic["PublicIp"].clone();
    }
    Ok(())
}

pub fn check_address_type(account: &Account, balancer: &LoadBalancer) -> Result<()> {
    match balancer.description.text("IpAddressType") {
        "ipv4" => {
            let mut groups = balancer.target_groups().into_iter().filter_map(|arn| account.target_groups.get(arn));
            require!(
                groups.all(|group| group.description["IpAddressType"] != "ipv6"),
                INVALID,
                "IPv6 target groups need a dualstack load balancer"
            );
            return Ok(());
        }
        "dualstack" => {}
        "dualstack-without-public-ipv4" if balancer.is_application() && !balancer.is_internal() => {}
        other => {
            return Err(refusal!(
                "ValidationError",
                "The IP address type '{other}' is not valid for this load balancer"
            ));
        }
    }
    for id in balancer.description.each("AvailabilityZones", "SubnetId") {
        let has_ipv6 = account.subnets.get(id).is_some_and(|subnet| ranges(subnet).count() > 1);
        require!(has_ipv6, "InvalidSubnet", "The subnet '{id}' has no IPv6 CIDR block");
    }
    let has_udp = balancer.listeners.values().any(|listener| listener.protocol().ends_with("UDP"));
    require!(
        !has_udp || supports_udp(balancer),
        INVALID,
        "UDP listeners on a dualstack load balancer need '{SOURCE_NAT}'"
    );
    Ok(())
}

pub fn supports_udp(balancer: &LoadBalancer) -> bool {
    !balancer.is_dualstack() || balancer.description[SOURCE_NAT] == "on"
}
