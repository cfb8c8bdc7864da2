//! The fixed addresses of an NLB, one for each subnet.

use std::net::IpAddr;

use ipnet::{IpNet, Ipv6Net};
use lbc_aws_types::{IpAddressType, IpFamily, Scheme, SubnetMapping};

use super::Placement;
use crate::assemble::Fault;
use crate::facts::Facts;

const AUTO_ASSIGNED: &str = "auto_assigned";
const SOURCE_NAT_PREFIX_LENGTH: u8 = 80;

/// Each list that is given must have one entry for each subnet.
#[derive(Clone, Debug, Default)]
pub struct FixedAddresses {
    pub elastic_ips: Option<Vec<String>>,
    pub private_ipv4: Option<Vec<String>>,
    pub ipv6: Option<Vec<String>>,
    pub source_nat_prefixes: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug)]
pub enum AddressKind {
    ElasticIp,
    PrivateIpv4,
    Ipv6,
    SourceNatPrefix,
}

impl FixedAddresses {
    /// The number of subnets that the lists expect.
    pub fn count(&self) -> usize {
        self.lists().map(|(_, list)| list.len()).max().unwrap_or(0)
    }

    pub fn mappings(
        &self,
        subnet_ids: &[String],
        placement: Placement,
        facts: &Facts,
        mut report: impl FnMut(AddressKind, Fault),
    ) -> Vec<SubnetMapping> {
        let mut mappings = plain_mappings(subnet_ids);
        for (kind, list) in self.lists() {
            let applied = match kind {
                AddressKind::ElasticIp => with_elastic_ips(&mut mappings, list, placement.scheme),
                AddressKind::PrivateIpv4 => with_addresses(&mut mappings, IpFamily::Ipv4, list, placement, facts),
                AddressKind::Ipv6 => with_addresses(&mut mappings, IpFamily::Ipv6, list, placement, facts),
                AddressKind::SourceNatPrefix => with_source_nat_prefixes(&mut mappings, list, facts),
            };
            applied.unwrap_or_else(|fault| report(kind, fault));
        }
        mappings
    }

    fn lists(&self) -> impl Iterator<Item = (AddressKind, &Vec<String>)> {
        let lists = [
            (AddressKind::ElasticIp, &self.elastic_ips),
            (AddressKind::PrivateIpv4, &self.private_ipv4),
            (AddressKind::Ipv6, &self.ipv6),
            (AddressKind::SourceNatPrefix, &self.source_nat_prefixes),
        ];
        lists.into_iter().filter_map(|(kind, list)| Some((kind, list.as_ref()?)))
    }
}

pub fn plain_mappings(subnet_ids: &[String]) -> Vec<SubnetMapping> {
    subnet_ids.iter().map(|id| SubnetMapping { subnet_id: id.clone(), ..SubnetMapping::default() }).collect()
}

/// Gives each subnet without an Elastic IP the one that it has `live`.
pub fn keep_elastic_ips(mappings: &mut [SubnetMapping], live: &[SubnetMapping]) {
    for mapping in mappings.iter_mut().filter(|mapping| mapping.allocation_id.is_none()) {
        let old = live.iter().find(|old| old.subnet_id == mapping.subnet_id);
        mapping.allocation_id = old.and_then(|old| old.allocation_id.clone());
    }
}

/// Pairs allocations and subnets by position.
pub fn with_elastic_ips(mappings: &mut [SubnetMapping], allocations: &[String], scheme: Scheme) -> Result<(), Fault> {
    if scheme != Scheme::InternetFacing {
        let message = "an internal load balancer cannot have Elastic IPs";
        return Err(Fault::invalid(message, "set the scheme to internet-facing, or use private IPv4 addresses"));
    }
    one_each(mappings, allocations.len())?;
    for (mapping, allocation) in mappings.iter_mut().zip(allocations) {
        mapping.allocation_id = Some(allocation.clone());
    }
    Ok(())
}

/// Gives each subnet the private IPv4 address or the IPv6 address that lies within it.
fn with_addresses(
    mappings: &mut [SubnetMapping],
    family: IpFamily,
    texts: &[String],
    placement: Placement,
    facts: &Facts,
) -> Result<(), Fault> {
    if family == IpFamily::Ipv4 && placement.scheme != Scheme::Internal {
        let message = "an internet-facing load balancer cannot be given private IPv4 addresses";
        return Err(Fault::invalid(message, "set the scheme to internal, or use Elastic IPs"));
    }
    if family == IpFamily::Ipv6 && placement.ip_address_type != IpAddressType::Dualstack {
        return Err(Fault::invalid(
            "only a dualstack load balancer has IPv6 addresses",
            "set the address type to dualstack",
        ));
    }
    let parse = |text: &String| {
        let address = text.parse().ok().filter(|address: &IpAddr| address.is_ipv4() == (family == IpFamily::Ipv4));
        address.ok_or_else(|| {
            Fault::invalid(
                format!("{text:?} is not an {family} address"),
                "list plain addresses, without a prefix length",
            )
        })
    };
    let addresses = texts.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
    one_each(mappings, addresses.len())?;
    for (mapping, by_position) in mappings.iter_mut().zip(&addresses) {
        let address = match blocks(mapping, family, facts)? {
            None => by_position,
            Some(blocks) => {
                let within = addresses.iter().find(|address| blocks.iter().any(|block| block.contains(*address)));
                within.ok_or_else(|| outside(mapping, &blocks, "none of the addresses lies"))?
            }
        };
        let slot = if family == IpFamily::Ipv4 { &mut mapping.private_ipv4 } else { &mut mapping.ipv6 };
        *slot = Some(address.to_string());
    }
    Ok(())
}

/// Pairs prefixes and subnets by position.
fn with_source_nat_prefixes(mappings: &mut [SubnetMapping], prefixes: &[String], facts: &Facts) -> Result<(), Fault> {
    one_each(mappings, prefixes.len())?;
    for (mapping, text) in mappings.iter_mut().zip(prefixes) {
        if text != AUTO_ASSIGNED {
            let prefix = text.parse::<Ipv6Net>().ok().filter(|net| net.prefix_len() == SOURCE_NAT_PREFIX_LENGTH);
            let prefix = IpNet::from(prefix.ok_or_else(|| {
                let fix = format!("write an IPv6 /{SOURCE_NAT_PREFIX_LENGTH}, or {AUTO_ASSIGNED}");
                Fault::invalid(format!("{text:?} is not a source NAT prefix"), fix)
            })?);
            if let Some(blocks) = blocks(mapping, IpFamily::Ipv6, facts)?
                && !blocks.iter().any(|block| block.contains(&prefix))
            {
                return Err(outside(mapping, &blocks, &format!("{prefix} does not lie")));
            }
        }
        mapping.source_nat_prefix = Some(text.clone());
    }
    Ok(())
}

/// `None` if nothing is known of the subnet.
fn blocks(mapping: &SubnetMapping, family: IpFamily, facts: &Facts) -> Result<Option<Vec<IpNet>>, Fault> {
    if facts.offline {
        return Ok(None);
    }
    Ok(Some(super::blocks(std::slice::from_ref(&mapping.subnet_id), family, facts)?))
}

fn outside(mapping: &SubnetMapping, blocks: &[IpNet], what: &str) -> Fault {
    let blocks: Vec<_> = blocks.iter().map(ToString::to_string).collect();
    let message = format!("{what} within {} ({})", mapping.subnet_id, blocks.join(", "));
    Fault::invalid(message, "give each subnet one from its own range")
}

fn one_each(mappings: &[SubnetMapping], count: usize) -> Result<(), Fault> {
    if count == mappings.len() {
        return Ok(());
    }
    let ids: Vec<_> = mappings.iter().map(|mapping| mapping.subnet_id.as_str()).collect();
    let message = format!("the count of entries ({count}) differs from that of the subnets ({})", ids.join(", "));
    Err(Fault::invalid(message, "list one for each subnet, or list as many subnets"))
}
