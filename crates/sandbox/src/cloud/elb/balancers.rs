//! The calls on a load balancer itself.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use serde_json::{Value, json};

use super::{LoadBalancer, PAGING, batch, check_name, placement, shuffled, tagging};
use crate::cloud::account::{Account, arn};
use crate::cloud::error::{Result, refusal, require, validate};
use crate::cloud::params::{Members, all_distinct};
use crate::cloud::seed::DEFAULT_SECURITY_GROUP;
use crate::cloud::service::Request;
use crate::cloud::state::View;
use crate::cloud::{REGION, VPC};

fn description(balancer: &LoadBalancer, request: &Request) -> Value {
    let mut description = balancer.description.clone();
    let provisioning = balancer.is_provisioning(request.conditions.provisioning);
    description["State"] = json!({"Code": if provisioning { "provisioning" } else { "active" }});
    shuffled(description, request)
}

pub fn create(account: &mut Account, request: &Request) -> Result {
    let tags = tagging::at_creation(request)?;
    let mut balancer = blank(account.new_id(), request)?;
    if let Some(existing) = account.load_balancers.values().find(|other| other.name() == balancer.name()) {
        let subnets: BTreeSet<&str> = existing.description.each("AvailabilityZones", "SubnetId").into_iter().collect();
        let same = ["Type", "Scheme", "IpAddressType"]
            .iter()
            .all(|key| existing.description[key] == balancer.description[key])
            && subnets
                == request.texts("Subnets").into_iter().chain(request.each("SubnetMappings", "SubnetId")).collect();
        require!(
            same,
            "DuplicateLoadBalancerName",
            "A load balancer with the same name '{}' exists, but with different settings",
            balancer.name()
        );
        return Ok(json!({"LoadBalancers": [description(existing, request)]}));
    }
    placement::place(account, &mut balancer, request)?;
    let mut groups = request.texts("SecurityGroups");
    if groups.is_empty() && balancer.is_application() {
        groups.push(DEFAULT_SECURITY_GROUP);
    }
    if !groups.is_empty() {
        balancer.description["SecurityGroups"] = checked_groups(account, groups)?;
    }
    set_pool(&mut balancer, request)?;
    let peers = account.load_balancers.values().filter(|other| other.is_application() == balancer.is_application());
    require!(
        peers.count() < request.conditions.quotas.load_balancers,
        "TooManyLoadBalancers",
        "The quota for the number of load balancers has been reached"
    );

    let result = json!({"LoadBalancers": [description(&balancer, request)]});
    account.tags.insert(balancer.arn().into(), tags);
    account.put_load_balancer(balancer);
    Ok(result)
}

/// A load balancer with no subnets or security groups yet.
fn blank(id: String, request: &Request) -> Result<LoadBalancer> {
    let name = request.need("Name")?;
    check_name(name)?;
    validate!(!name.starts_with("internal-"), "The load balancer name '{name}' cannot begin with 'internal-'");
    let (kind, scheme) =
        (request.given("Type").unwrap_or("application"), request.given("Scheme").unwrap_or("internet-facing"));
    validate!(matches!(scheme, "internal" | "internet-facing"), "The scheme '{scheme}' is not valid");
    let (short, dns_name, zone) = match kind {
        "application" => {
            let prefix = if scheme == "internal" { "internal-" } else { "" };
            ("app", format!("{prefix}{name}-{}.{REGION}.elb.amazonaws.com", &id[..10]), "Z215JYRZR1TBD5")
        }
        "network" => ("net", format!("{name}-{id}.elb.{REGION}.amazonaws.com"), "Z3F0SRJ5LGBH90"),
        _ => return Err(refusal!("ValidationError", "The sandbox has no load balancers of type '{kind}'")),
    };
    let mut description = json!({
        "LoadBalancerArn": arn("elasticloadbalancing", &format!("loadbalancer/{short}/{name}/{id}")),
        "LoadBalancerName": name, "Type": kind, "Scheme": scheme, "VpcId": VPC, "IpAddressType": "ipv4",
        "DNSName": dns_name, "CanonicalHostedZoneId": zone, "CreatedTime": format!("{:.3}", jiff::Timestamp::now()),
    });
    if kind == "network" {
        description["EnablePrefixForIpv6SourceNat"] = "off".into();
    }
    description.adopt(request, &["IpAddressType", "CustomerOwnedIpv4Pool"]);
    Ok(LoadBalancer {
        description,
        attributes: BTreeMap::new(),
        listeners: BTreeMap::new(),
        capacity_units: 0,
        created: Instant::now(),
    })
}

fn checked_groups(account: &Account, groups: Vec<&str>) -> Result {
    validate!(
        (1..=5).contains(&groups.len()) && all_distinct(&groups),
        "A load balancer has 1 to 5 distinct security groups"
    );
    let known = groups.iter().all(|id| account.security_groups.contains_key(*id));
    require!(known, "InvalidSecurityGroup", "One or more security groups are invalid");
    Ok(groups.into())
}

fn set_pool(balancer: &mut LoadBalancer, request: &Request) -> Result<()> {
    if request["IpamPools"].given("Ipv4IpamPoolId").is_some() {
        validate!(
            balancer.is_application() && !balancer.is_internal(),
            "IPAM pools are for internet-facing Application Load Balancers"
        );
        balancer.description.adopt(request, &["IpamPools"]);
    }
    Ok(())
}

pub fn describe(view: &View, request: &Request) -> Result {
    let (arns, names) = (batch(request, "LoadBalancerArns")?, batch(request, "Names")?);
    validate!(arns.is_empty() || names.is_empty(), "Load balancer names and ARNs cannot be specified at the same time");
    let all = view.account.load_balancers.values();
    let by_name = |name: &&str| {
        check_name(name)?;
        all.clone()
            .find(|found| found.name() == *name)
            .ok_or_else(|| refusal!("LoadBalancerNotFound", "Load balancers '[{name}]' not found"))
    };
    let named = arns.iter().map(|arn| view.account.load_balancer(arn)).chain(names.iter().map(by_name));
    let mut found: Vec<&LoadBalancer> = named.collect::<Result<_>>()?;
    if found.is_empty() {
        found = all.collect();
    }
    request.page(&PAGING, "LoadBalancers", found, |balancer| description(balancer, request))
}

pub fn delete(account: &mut Account, request: &Request) -> Result {
    let arn = request.need("LoadBalancerArn")?;
    if let Some(balancer) = account.load_balancers.get(arn) {
        let protected = balancer.attributes.get("deletion_protection.enabled").is_some_and(|value| value == "true");
        require!(
            !protected,
            "OperationNotPermitted",
            "Load balancer '{arn}' cannot be deleted because deletion protection is enabled"
        );
        let fronts = account.target_groups.values().filter(|group| group.target_type() == "alb");
        let is_target = fronts.flat_map(|group| group.registered()).any(|((id, _), _)| id == arn);
        require!(
            !is_target,
            "ResourceInUse",
            "Load balancer '{arn}' cannot be deleted because it is registered as a target"
        );
    }
    account.remove_load_balancer(arn);
    Ok(json!({}))
}

/// Changes a copy of the request's load balancer, keeps it if that succeeds, and replies with these of its members.
fn edit(
    account: &mut Account,
    request: &Request,
    reply: &[&str],
    change: impl FnOnce(&Account, &mut LoadBalancer) -> Result<()>,
) -> Result {
    let mut balancer = account.load_balancer(request.need("LoadBalancerArn")?)?.clone();
    change(account, &mut balancer)?;
    let mut result = json!({});
    result.adopt(&balancer.description, reply);
    account.put_load_balancer(balancer);
    Ok(result)
}

pub fn set_subnets(account: &mut Account, request: &Request) -> Result {
    edit(
        account,
        request,
        &["AvailabilityZones", "IpAddressType", "EnablePrefixForIpv6SourceNat"],
        |account, balancer| {
            balancer.description.adopt(request, &["IpAddressType"]);
            placement::place(account, balancer, request)
        },
    )
}

pub fn set_address_type(account: &mut Account, request: &Request) -> Result {
    edit(account, request, &["IpAddressType"], |account, balancer| {
        balancer.description["IpAddressType"] = request.need("IpAddressType")?.into();
        placement::check_address_type(account, balancer)
    })
}

pub fn set_security_groups(account: &mut Account, request: &Request) -> Result {
    const PRIVATE_LINK: &str = "EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic";
    let mut result = edit(account, request, &[PRIVATE_LINK], |account, balancer| {
        let has_groups = !balancer.security_groups().is_empty();
        require!(
            has_groups,
            "InvalidConfigurationRequest",
            "A Network Load Balancer that was created without security groups cannot get any"
        );
        validate!(
            !request.has(PRIVATE_LINK) || !balancer.is_application(),
            "'{PRIVATE_LINK}' is for Network Load Balancers"
        );
        balancer.description["SecurityGroups"] = checked_groups(account, request.texts("SecurityGroups"))?;
        balancer.description.adopt(request, &[PRIVATE_LINK]);
        Ok(())
    })?;
    result["SecurityGroupIds"] = request["SecurityGroups"].clone();
    Ok(result)
}

pub fn modify_pools(account: &mut Account, request: &Request) -> Result {
    edit(account, request, &["IpamPools"], |_, balancer| {
        if request.texts("RemoveIpamPools").contains(&"ipv4") {
            balancer.description.unset("IpamPools");
        }
        set_pool(balancer, request)
    })
}

fn capacity(account: &Account, request: &Request) -> Result {
    let balancer = account.load_balancer(request.need("LoadBalancerArn")?)?;
    let zones = balancer.description.each("AvailabilityZones", "ZoneName");
    let share = balancer.capacity_units as f64 / zones.len() as f64;
    let states = zones.iter().filter(|_| balancer.capacity_units > 0);
    let states = states.map(
        |zone| json!({"AvailabilityZone": zone, "State": {"Code": "provisioned"}, "EffectiveCapacityUnits": share}),
    );
    // Terraform's provider takes a minimum of 0 for a reservation that it has to remove.
    let minimum = (balancer.capacity_units > 0).then(|| json!({"CapacityUnits": balancer.capacity_units}));
    Ok(json!({"MinimumLoadBalancerCapacity": minimum, "CapacityReservationState": states.collect::<Value>()}))
}

pub fn describe_capacity(view: &View, request: &Request) -> Result {
    capacity(view.account, request)
}

pub fn modify_capacity(account: &mut Account, request: &Request) -> Result {
    edit(account, request, &[], |_, balancer| {
        require!(
            !balancer.is_provisioning(request.conditions.provisioning),
            "InvalidConfigurationRequest",
            "The load balancer is still provisioning"
        );
        let units = request["MinimumLoadBalancerCapacity"].int("CapacityUnits");
        validate!(units.is_some() != request.flag("ResetCapacityReservation"), "Specify either a capacity or a reset");
        validate!(units.is_none_or(|units| units >= 100), "A capacity reservation has at least 100 units");
        balancer.capacity_units = units.unwrap_or(0);
        Ok(())
    })?;
    capacity(account, request)
}
