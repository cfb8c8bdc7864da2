//! VPCs, subnets, zones and routes.

use super::{filter, in_vpc, read_tags, sdk};
use crate::client::call::{CallExt, ready};
use crate::{Aws, Call, Locale, RouteTable, Subnet, Tags, Vpc, Word, Zone};

impl Aws {
    pub fn vpc(&self, id: &str) -> Call<'_, Option<Vpc>> {
        send!(self, DescribeVpcs, self.ec2().describe_vpcs().vpc_ids(id))
            .found(|reply| reply.vpcs?.into_iter().find_map(read_vpc))
    }

    /// Those with all of these tags; none for no tags.
    pub fn vpcs_tagged(&self, tags: &Tags) -> Call<'_, Vec<Vpc>> {
        if tags.is_empty() {
            return ready(Ok(Vec::new()));
        }
        let filters = tags.iter().map(|(key, value)| filter(&format!("tag:{key}"), [value])).collect();
        let request = self.ec2().describe_vpcs().set_filters(Some(filters));
        pages!(self, DescribeVpcs, request, next_token => set_next_token, vpcs, read_vpc)
    }

    pub fn subnets(&self, vpc_id: &str) -> Call<'_, Vec<Subnet>> {
        let request = self.ec2().describe_subnets().filters(in_vpc(vpc_id)).max_results(500);
        pages!(self, DescribeSubnets, request, next_token => set_next_token, subnets, read_subnet)
    }

    pub fn zones(&self) -> Call<'_, Vec<Zone>> {
        send!(self, DescribeAvailabilityZones, self.ec2().describe_availability_zones())
            .read(|reply| reply.availability_zones.into_iter().flatten().filter_map(read_zone).collect())
    }

    pub fn route_tables(&self, vpc_id: &str) -> Call<'_, Vec<RouteTable>> {
        let request = self.ec2().describe_route_tables().filters(in_vpc(vpc_id)).max_results(100);
        pages!(self, DescribeRouteTables, request, next_token => set_next_token, route_tables, read_route_table)
    }
}

/// A block counts unless AWS says that it is on its way in or out.
fn associated<T: std::str::FromStr>(block: Option<&str>, state: Option<&impl AsRef<str>>) -> Option<T> {
    block.filter(|_| state.is_none_or(|state| state.as_ref() == "associated"))?.parse().ok()
}

fn read_vpc(vpc: sdk::Vpc) -> Option<Vpc> {
    let ipv4 = (vpc.cidr_block_association_set().iter())
        .filter_map(|block| associated(block.cidr_block(), block.cidr_block_state().and_then(|state| state.state())));
    let ipv6 = vpc.ipv6_cidr_block_association_set().iter().filter_map(|block| {
        associated(block.ipv6_cidr_block(), block.ipv6_cidr_block_state().and_then(|state| state.state()))
    });
    let cidrs = ipv4.chain(ipv6).collect();
    Some(Vpc { id: vpc.vpc_id?, cidrs })
}

fn read_subnet(subnet: sdk::Subnet) -> Option<Subnet> {
    let ipv6 = subnet.ipv6_cidr_block_association_set().iter().filter_map(|block| {
        associated(block.ipv6_cidr_block(), block.ipv6_cidr_block_state().and_then(|state| state.state()))
    });
    Some(Subnet {
        ipv6: ipv6.collect(),
        id: subnet.subnet_id?,
        zone: subnet.availability_zone?,
        zone_id: subnet.availability_zone_id.unwrap_or_default(),
        ipv4: subnet.cidr_block.and_then(|block| block.parse().ok()),
        free_addresses: subnet.available_ip_address_count.unwrap_or_default(),
        outpost_arn: subnet.outpost_arn.filter(|arn| !arn.is_empty()),
        tags: read_tags(subnet.tags),
    })
}

fn read_zone(zone: sdk::AvailabilityZone) -> Option<Zone> {
    let locale = zone.zone_type.as_deref().map_or(Some(Locale::Zone), Locale::from_word)?;
    Some(Zone { id: zone.zone_id?, name: zone.zone_name?, locale })
}

fn read_route_table(table: sdk::RouteTable) -> Option<RouteTable> {
    let to_internet = |route: &sdk::Route| route.gateway_id().is_some_and(|id| id.starts_with("igw-"));
    Some(RouteTable {
        main: table.associations().iter().any(|association| association.main == Some(true)),
        subnet_ids: table.associations().iter().filter_map(|association| association.subnet_id.clone()).collect(),
        reaches_internet_gateway: table.routes().iter().any(to_internet),
    })
}
