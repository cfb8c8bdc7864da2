//! Finds subnets by their tags or routes, with a reason for each one that is passed over.

use std::fmt;

use lbc_aws_types::{RouteTable, Scheme, Subnet};

use super::{Placement, SubnetTagFilter, too_few};
use crate::assemble::Fault;
use crate::diagnostic::Code;
use crate::facts::{Facts, Unavailable};
use crate::model::matching;
use crate::settings::{Gate, Settings};

const MIN_FREE_ADDRESSES: i32 = 8;
const CLUSTER_TAG_PREFIX: &str = "kubernetes.io/cluster";
/// An event holds 1 kB, and the fix comes last.
const MAX_VERDICTS_SHOWN: usize = 8;

/// Sorted from the nearest miss to the farthest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suitability {
    Chosen,
    OtherCluster,
    Full(i32),
    NoIpv6,
    /// This other subnet of its zone is preferred.
    Outranked(String),
    Public,
    Private,
    Untagged,
}

impl fmt::Display for Suitability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chosen => f.write_str("is usable"),
            Self::OtherCluster => f.write_str("is tagged for other clusters only"),
            Self::Full(free) => write!(f, "has only {free} of the {MIN_FREE_ADDRESSES} free addresses needed"),
            Self::NoIpv6 => f.write_str("has no IPv6 block"),
            Self::Outranked(rival) => write!(f, "shares its zone with {rival}"),
            Self::Public => f.write_str("is untagged and routes to an internet gateway"),
            Self::Private => f.write_str("is untagged and has no route to an internet gateway"),
            Self::Untagged => f.write_str("lacks the tag"),
        }
    }
}

pub fn role_tag(scheme: Scheme) -> &'static str {
    match scheme {
        Scheme::InternetFacing => "kubernetes.io/role/elb",
        Scheme::Internal => "kubernetes.io/role/internal-elb",
    }
}

/// Every subnet of the VPC, sorted by id. Without a filter, the scheme's role tag decides.
pub fn suitabilities<'a>(
    filter: Option<&SubnetTagFilter>,
    placement: Placement,
    settings: &Settings,
    facts: &'a Facts,
) -> Result<Vec<(&'a Subnet, Suitability)>, Unavailable> {
    let by_role = SubnetTagFilter::from([(role_tag(placement.scheme).into(), vec![String::new(), "1".into()])]);
    let is_tagged = |subnet: &Subnet| passes(subnet, filter.unwrap_or(&by_role));
    let subnets = facts.subnets()?;
    let by_routes =
        filter.is_none() && settings.gates.on(Gate::SubnetDiscoveryByReachability) && !subnets.iter().any(is_tagged);
    let routes = by_routes.then(|| facts.route_tables()).transpose()?;
    let own_tag = format!("{CLUSTER_TAG_PREFIX}/{}", settings.cluster_name);
    // Free addresses are needed to enter a subnet, not to stay in it.
    let live = facts.live.balancers.values().map(|live| &live.balancer.spec);
    let lasting = live.filter(|spec| (spec.kind, spec.scheme) == (placement.kind, placement.scheme));
    let in_use: Vec<&String> = lasting.flat_map(|spec| &spec.subnets).map(|mapping| &mapping.subnet_id).collect();

    let mut ranked: Vec<_> = subnets.iter().collect();
    ranked.sort_by_key(|subnet| (!subnet.tags.contains_key(&own_tag), &subnet.id));
    let mut suitabilities: Vec<(&Subnet, Suitability)> = Vec::new();
    for subnet in ranked {
        let is_foreign = settings.gates.on(Gate::SubnetsClusterTagCheck)
            && !subnet.tags.contains_key(&own_tag)
            && subnet.tags.keys().any(|key| key.starts_with(CLUSTER_TAG_PREFIX));
        let rival = suitabilities
            .iter()
            .find(|(other, suitability)| *suitability == Suitability::Chosen && other.zone == subnet.zone);
        let suitability = match (routes.map(|tables| is_public(subnet, tables)), placement.scheme) {
            (Some(true), Scheme::Internal) => Suitability::Public,
            (Some(false), Scheme::InternetFacing) => Suitability::Private,
            (None, _) if !is_tagged(subnet) => Suitability::Untagged,
            _ if is_foreign => Suitability::OtherCluster,
            _ if subnet.free_addresses < MIN_FREE_ADDRESSES && !in_use.contains(&&subnet.id) => {
                Suitability::Full(subnet.free_addresses)
            }
            _ if placement.needs_ipv6() && subnet.ipv6.is_empty() => Suitability::NoIpv6,
            _ => rival.map_or(Suitability::Chosen, |(rival, _)| Suitability::Outranked(rival.id.clone())),
        };
        suitabilities.push((subnet, suitability));
    }
    suitabilities.sort_by_key(|&(subnet, _)| &subnet.id);
    Ok(suitabilities)
}

pub(super) fn pick<'a>(
    filter: Option<&SubnetTagFilter>,
    placement: Placement,
    settings: &Settings,
    facts: &'a Facts,
) -> Result<Vec<&'a Subnet>, Fault> {
    let suitabilities = suitabilities(filter, placement, settings, facts)?;
    let chosen: Vec<_> =
        suitabilities.iter().filter(|(_, suitability)| *suitability == Suitability::Chosen).map(|one| one.0).collect();
    if !too_few(&chosen, placement, settings, facts)? {
        return Ok(chosen);
    }
    let role = role_tag(placement.scheme);
    let (wanted, fix) = match filter {
        Some(filter) => {
            (format!("the tags {filter:?}"), "give a subnet in each zone those tags, or change the selector".into())
        }
        None => (
            format!("the tag {role}"),
            format!(
                "tag a subnet in each zone (aws ec2 create-tags --tags Key={role},Value=1 --resources ID), or list the subnets to use"
            ),
        ),
    };
    let shortage = if chosen.is_empty() {
        "found no usable subnet"
    } else {
        "an ALB needs two zones, and only one has a usable subnet"
    };
    let message = format!("{shortage} with {wanted} in {}: {}", facts.vpc_id, summary(suitabilities));
    Err(Fault::new(Code::MissingResource, message, fix))
}

fn summary(mut suitabilities: Vec<(&Subnet, Suitability)>) -> String {
    suitabilities.sort_by(|a, b| a.1.cmp(&b.1));
    let shown = suitabilities.iter().take(MAX_VERDICTS_SHOWN);
    let mut parts: Vec<_> = shown.map(|(subnet, suitability)| format!("{} {suitability}", subnet.id)).collect();
    match suitabilities.len() {
        0 => parts.push("it has no subnets".into()),
        count if count > MAX_VERDICTS_SHOWN => {
            parts.push(format!("{} more cannot be used either", count - MAX_VERDICTS_SHOWN))
        }
        _ => {}
    }
    parts.join("; ")
}

/// As an EC2 filter does it, wildcards included.
fn passes(subnet: &Subnet, filter: &SubnetTagFilter) -> bool {
    filter.iter().all(|(key, patterns)| {
        let fits =
            |value: &String| patterns.is_empty() || patterns.iter().any(|pattern| matching::fits(pattern, value));
        subnet.tags.get(key).is_some_and(fits)
    })
}

fn is_public(subnet: &Subnet, tables: &[RouteTable]) -> bool {
    let own = tables.iter().find(|table| table.subnet_ids.contains(&subnet.id));
    own.or_else(|| tables.iter().find(|table| table.main)).is_some_and(|table| table.reaches_internet_gateway)
}
