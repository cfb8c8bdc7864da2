//! Which subnets a load balancer goes into.

mod addresses;
mod discovery;

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use lbc_aws_types::{BalancerKind, IpAddressType, IpFamily, LoadBalancer, Locale, Scheme, Subnet};

use super::Fault;
use crate::diagnostic::Code;
use crate::facts::{Facts, Unavailable};
use crate::settings::{Gate, Settings};
pub use addresses::{AddressKind, FixedAddresses, keep_elastic_ips, plain_mappings, with_elastic_ips};
pub use discovery::{Suitability, role_tag, suitabilities};

/// A subnet must have every key, each with one of its values.
pub type SubnetTagFilter = BTreeMap<String, Vec<String>>;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum SubnetChoice {
    #[default]
    Discover,
    /// Ids or `Name` tags.
    Listed(Vec<String>),
    Tagged(SubnetTagFilter),
}

#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub kind: BalancerKind,
    pub scheme: Scheme,
    pub ip_address_type: IpAddressType,
}

impl Placement {
    fn needs_ipv6(self) -> bool {
        self.ip_address_type != IpAddressType::Ipv4
    }
}

/// The subnets' ids: listed ones in their order, discovered ones sorted. Unless told otherwise, a live load balancer
/// stays where it is.
pub fn choose(
    choice: &SubnetChoice,
    placement: Placement,
    live: Option<&LoadBalancer>,
    settings: &Settings,
    facts: &Facts,
) -> Result<Vec<String>, Fault> {
    let live = live.map(|balancer| &balancer.spec).filter(|spec| spec.scheme == placement.scheme);
    let current: Vec<_> = live.iter().flat_map(|spec| &spec.subnets).map(|one| one.subnet_id.clone()).collect();
    // AWS has accepted the live subnets, so there is nothing to read until more is asked of them.
    let proven = live.is_some_and(|spec| !placement.needs_ipv6() || spec.ip_address_type != IpAddressType::Ipv4);
    let is_current = |ids: &[String]| ids.len() == current.len() && current.iter().all(|id| ids.contains(id));
    let subnets = match choice {
        SubnetChoice::Listed(ids) if !ids.is_empty() && (facts.offline || proven && is_current(ids)) => {
            return Ok(ids.clone());
        }
        SubnetChoice::Listed(ids_or_names) => listed(ids_or_names, placement, facts)?,
        SubnetChoice::Discover if proven => return Ok(current),
        SubnetChoice::Discover if live.is_some() => listed(&current, placement, facts)?,
        SubnetChoice::Tagged(filter) if !facts.offline => discovery::pick(Some(filter), placement, settings, facts)?,
        SubnetChoice::Discover | SubnetChoice::Tagged(_) => discovery::pick(None, placement, settings, facts)?,
    };
    if too_few(&subnets, placement, settings, facts)? {
        let message = "an ALB needs subnets in at least two zones, and only one is listed";
        return Err(Fault::invalid(message, "add a subnet in another zone"));
    }
    Ok(subnets.into_iter().map(|subnet| subnet.id.clone()).collect())
}

/// Without an account, discovery is taken to find one subnet for each of `count` fixed addresses.
pub fn assume_count(ids: Vec<String>, choice: &SubnetChoice, count: usize, facts: &Facts) -> Vec<String> {
    let is_unknown = facts.offline && count > 0 && !matches!(choice, SubnetChoice::Listed(_));
    if is_unknown { ids.into_iter().cycle().take(count).collect() } else { ids }
}

/// The address blocks of the subnets with these ids, in their order.
pub fn blocks(ids: &[String], family: IpFamily, facts: &Facts) -> Result<Vec<IpNet>, Unavailable> {
    let all = facts.subnets()?;
    let subnets = ids.iter().filter_map(|id| all.iter().find(|subnet| subnet.id == *id));
    Ok(match family {
        IpFamily::Ipv4 => subnets.filter_map(|subnet| subnet.ipv4).map(IpNet::from).collect(),
        IpFamily::Ipv6 => subnets.flat_map(|subnet| subnet.ipv6.iter().copied()).map(IpNet::from).collect(),
    })
}

fn listed<'a>(ids_or_names: &[String], placement: Placement, facts: &'a Facts) -> Result<Vec<&'a Subnet>, Fault> {
    if ids_or_names.is_empty() {
        return Err(Fault::invalid(
            "the list of subnets is empty",
            "list some, or remove the setting to have them discovered",
        ));
    }
    let all = facts.subnets()?;
    let mut chosen: Vec<&Subnet> = Vec::new();
    for wanted in ids_or_names {
        let is_wanted = |subnet: &&Subnet| match wanted.starts_with("subnet-") {
            true => subnet.id == *wanted,
            false => subnet.tags.get("Name") == Some(wanted),
        };
        // Subnets may share a name: each mention takes the next one.
        let Some(subnet) = all.iter().filter(is_wanted).min_by_key(|subnet| (chosen.contains(subnet), &subnet.id))
        else {
            let message = format!("{} has no subnet with the id or Name tag {wanted:?}", facts.vpc_id);
            return Err(Fault::new(Code::MissingResource, message, "name a subnet of the cluster's VPC"));
        };
        if let Some(rival) = chosen.iter().find(|other| other.zone == subnet.zone) {
            let message = format!("{} and {} are both in {}", rival.id, subnet.id, subnet.zone);
            return Err(Fault::invalid(message, "list one subnet for each zone"));
        }
        if placement.needs_ipv6() && subnet.ipv6.is_empty() {
            let message =
                format!("{} has no IPv6 block, which the address type {} needs", subnet.id, placement.ip_address_type);
            return Err(Fault::invalid(
                message,
                "associate an IPv6 block with the subnet, or use the address type ipv4",
            ));
        }
        chosen.push(subnet);
    }
    Ok(chosen)
}

/// Also refuses a mix of locales, which the count depends on.
fn too_few(subnets: &[&Subnet], placement: Placement, settings: &Settings, facts: &Facts) -> Result<bool, Fault> {
    let locales = subnets.iter().map(|subnet| locale(subnet, facts)).collect::<Result<Vec<_>, _>>()?;
    if BTreeSet::from_iter(&locales).len() > 1 {
        let each: Vec<_> =
            subnets.iter().zip(&locales).map(|(subnet, locale)| format!("{} ({locale})", subnet.id)).collect();
        let message = format!("a load balancer cannot span different kinds of zone: {}", each.join(", "));
        return Err(Fault::invalid(message, "list subnets of one kind"));
    }
    let needs_two = placement.kind == BalancerKind::Application
        && locales.first() == Some(&Locale::Zone)
        && !settings.gates.on(Gate::ALBSingleSubnet);
    Ok(subnets.len() < if needs_two { 2 } else { 1 })
}

fn locale(subnet: &Subnet, facts: &Facts) -> Result<Locale, Unavailable> {
    if subnet.outpost_arn.is_some() {
        return Ok(Locale::Outpost);
    }
    // An ordinary zone's id is like `usw2-az1`; the others have a place in the middle, like `usw2-lax1-az1`.
    if subnet.zone_id.split_once('-').is_some_and(|(_, zone)| zone.starts_with("az") && !zone.contains('-')) {
        return Ok(Locale::Zone);
    }
    Ok(facts.zones()?.iter().find(|zone| zone.id == subnet.zone_id).map_or(Locale::Zone, |zone| zone.locale))
}

#[cfg(test)]
mod tests;
