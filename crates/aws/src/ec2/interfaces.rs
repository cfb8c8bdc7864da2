use std::net::IpAddr;

use aws_sdk_ec2::operation::describe_network_interfaces::builders::DescribeNetworkInterfacesFluentBuilder;

use super::{any_of, filter, in_vpc, sdk};
use crate::client::call::{CallExt, a_few_at_a_time, side_by_side};
use crate::{Aws, Call, NetworkInterface};

/// An interface with its secondary addresses is several kilobytes of XML.
const PAGE_SIZE: i32 = 250;
/// A reply lists every pod of these instances, and takes several times its size to decode. Larger or more batches
/// would set the peak of the process's memory.
const INSTANCES_PER_CALL: usize = 50;
const INSTANCE_BATCHES_AT_ONCE: usize = 2;

impl Aws {
    pub fn interfaces_of_instances(&self, instance_ids: &[String]) -> Call<'_, Vec<NetworkInterface>> {
        let of_batch = |ids: &[String]| self.find_interfaces(vec![filter("attachment.instance-id", ids)]);
        a_few_at_a_time(INSTANCE_BATCHES_AT_ONCE, instance_ids.chunks(INSTANCES_PER_CALL).map(of_batch))
    }

    /// Those that do not exist are left out.
    pub fn interfaces_by_id(&self, ids: &[String]) -> Call<'_, Vec<NetworkInterface>> {
        any_of("network-interface-id", ids, |ids| self.find_interfaces(vec![ids]))
    }

    /// AWS does not find an address by the delegated prefix that holds it.
    pub fn interfaces_with_addresses(&self, vpc_id: &str, addresses: &[IpAddr]) -> Call<'_, Vec<NetworkInterface>> {
        let family = |(name, ipv6)| {
            let of_family = addresses.iter().filter(|address| address.is_ipv6() == ipv6);
            let values: Vec<_> = of_family.map(IpAddr::to_string).collect();
            any_of(name, &values, |values| self.find_interfaces(vec![in_vpc(vpc_id), values]))
        };
        let families = [("addresses.private-ip-address", false), ("ipv6-addresses.ipv6-address", true)];
        side_by_side(families.into_iter().map(family)).read(|mut found| {
            found.sort_by(|a, b| a.id.cmp(&b.id));
            found.dedup_by(|a, b| a.id == b.id);
            found
        })
    }

    /// Filters pass over the interfaces of EKS-managed nodes unless those are asked for.
    fn describe_interfaces(&self) -> DescribeNetworkInterfacesFluentBuilder {
        self.ec2().describe_network_interfaces().include_managed_resources(true)
    }

    fn find_interfaces(&self, filters: Vec<sdk::Filter>) -> Call<'_, Vec<NetworkInterface>> {
        let request = self.describe_interfaces().set_filters(Some(filters)).max_results(PAGE_SIZE);
        pages!(self, DescribeNetworkInterfaces, request, next_token => set_next_token, network_interfaces, read)
    }

    /// Asks the instance's interfaces, which keeps the very large DescribeInstances out of the binary.
    pub fn instance_vpc_id(&self, instance_id: &str) -> Call<'_, Option<String>> {
        let primary = |interface: sdk::NetworkInterface| {
            interface.vpc_id.filter(|_| interface.attachment.is_some_and(|to| to.device_index == Some(0)))
        };
        let request = self.describe_interfaces().filters(filter("attachment.instance-id", [instance_id]));
        pages!(self, DescribeNetworkInterfaces, request, next_token => set_next_token, network_interfaces, primary)
            .read(|ids| ids.into_iter().next())
    }

    /// The VPCs of the region in which an interface has this address.
    pub fn vpc_ids_with_address(&self, address: IpAddr) -> Call<'_, Vec<String>> {
        let name = if address.is_ipv6() { "ipv6-addresses.ipv6-address" } else { "addresses.private-ip-address" };
        let vpc_id = |interface: sdk::NetworkInterface| interface.vpc_id;
        let request = self.ec2().describe_network_interfaces().filters(filter(name, [address.to_string()]));
        pages!(self, DescribeNetworkInterfaces, request, next_token => set_next_token, network_interfaces, vpc_id)
    }
}

fn read(interface: sdk::NetworkInterface) -> Option<NetworkInterface> {
    let secondary = interface.private_ip_addresses().iter().map(|entry| entry.private_ip_address());
    let ipv6 = interface.ipv6_addresses().iter().map(|entry| entry.ipv6_address());
    let all = [interface.private_ip_address()].into_iter().chain(secondary).chain(ipv6);
    let mut addresses: Vec<IpAddr> = all.filter_map(|address| address?.parse().ok()).collect();
    let mut seen = std::collections::HashSet::new();
    addresses.retain(|address| seen.insert(*address));
    let prefixes = (interface.ipv4_prefixes().iter().map(|entry| entry.ipv4_prefix()))
        .chain(interface.ipv6_prefixes().iter().map(|entry| entry.ipv6_prefix()));
    Some(NetworkInterface {
        prefixes: prefixes.filter_map(|prefix| prefix?.parse().ok()).collect(),
        addresses,
        device_index: interface.attachment().and_then(|attachment| attachment.device_index),
        instance_id: interface.attachment.and_then(|attachment| attachment.instance_id),
        id: interface.network_interface_id?,
        subnet_id: interface.subnet_id.unwrap_or_default(),
        zone: interface.availability_zone.unwrap_or_default(),
        security_groups: interface.groups.into_iter().flatten().filter_map(|group| group.group_id).collect(),
    })
}
