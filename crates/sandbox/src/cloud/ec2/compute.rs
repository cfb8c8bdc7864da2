//! Instances, their network interfaces, and the addresses that pods get on them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use anyhow::Context;
use ipnet::IpNet;
use serde_json::{Value, json};

use super::network::{nth, ranges};
use crate::cloud::account::Account;
use crate::cloud::error::{Result, refusal, require};
use crate::cloud::params::Members;
use crate::cloud::service::Request;
use crate::cloud::{PRIVATE_SUBNETS, REGION, VPC, ZONES};

/// Single addresses come from the lower half of a private subnet, and delegated prefixes from the upper half.
const FIRST_ADDRESS: u32 = 256;
const FIRST_PREFIX: u32 = 8192;

#[derive(Clone, Debug)]
pub struct Instance {
    pub id: String,
    pub zone: String,
    pub ip: Ipv4Addr,
    pub ipv6: Ipv6Addr,
    pub dns_name: String,
    pub interface_id: String,
}

impl Instance {
    /// A Node's `spec.providerID`.
    pub fn provider_id(&self) -> String {
        format!("aws:///{}/{}", self.zone, self.id)
    }
}

/// Where a pod's address lives.
#[derive(Clone, Debug)]
pub enum Placement {
    /// A secondary address of the node's interface.
    Secondary { instance: String },
    /// Within a prefix that is delegated to the node's interface.
    Prefix { instance: String },
    /// On a branch interface with the pod's own security groups.
    Branch { instance: String, security_groups: Vec<String> },
    /// On an interface that belongs to no instance.
    Fargate { cluster: String, zone: usize },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    V4,
    V6,
}

impl Family {
    /// The list and member that hold single addresses, then those that hold prefixes.
    fn members(self) -> [(&'static str, &'static str); 2] {
        match self {
            Self::V4 => [("PrivateIpAddresses", "PrivateIpAddress"), ("Ipv4Prefixes", "Ipv4Prefix")],
            Self::V6 => [("Ipv6Addresses", "Ipv6Address"), ("Ipv6Prefixes", "Ipv6Prefix")],
        }
    }
}

impl Account {
    pub(in crate::cloud) fn primary_interface(&self, instance: &str) -> Option<&Value> {
        self.interfaces.get(&instance.replacen("i-", "eni-", 1))
    }

    pub(in crate::cloud) fn is_running(&self, instance: &str) -> bool {
        self.instances.get(instance).is_some_and(|instance| instance["State"]["Name"] == "running")
    }

    pub(in crate::cloud) fn launch(&mut self, cluster: &str, zone: usize) -> Instance {
        let group = self.node_groups[cluster].clone();
        let (subnet, zone) = (PRIVATE_SUBNETS[zone % 3], ZONES[zone % 3]);
        let suffix = self.new_id();
        let (id, interface_id) = (format!("i-0{suffix}"), format!("eni-0{suffix}"));
        let addresses = self.add_interface(&interface_id, subnet, "interface", &[&group]).ok();
        let Some((IpAddr::V4(ip), IpAddr::V6(ipv6))) = addresses else { panic!("{subnet} has no free address") };
        self.interfaces.entry(interface_id.clone()).or_default()["Attachment"] =
            json!({"InstanceId": id, "DeviceIndex": 0, "Status": "attached"});
        let dns_name = format!("ip-{}.{REGION}.compute.internal", ip.to_string().replace('.', "-"));
        let description = json!({
            "InstanceId": id, "InstanceType": "m7i.large", "State": {"Code": 16, "Name": "running"},
            "VpcId": VPC, "SubnetId": subnet, "Placement": {"AvailabilityZone": zone},
            "PrivateIpAddress": ip, "Ipv6Address": ipv6, "PrivateDnsName": dns_name,
        });
        self.instances.insert(id.clone(), description);
        self.tags.insert(id.clone(), [(format!("kubernetes.io/cluster/{cluster}"), "owned".into())].into());
        Instance { id, zone: zone.into(), ip, ipv6, dns_name, interface_id }
    }

    pub(in crate::cloud) fn stop(&mut self, id: &str) {
        if let Some(instance) = self.instances.get_mut(id) {
            instance["State"] = json!({"Code": 80, "Name": "stopped"});
        }
    }

    /// The instance stays visible, without its interface, and leaves its target groups by itself.
    pub(in crate::cloud) fn terminate(&mut self, id: &str) {
        let Some(instance) = self.instances.get_mut(id) else { return };
        *instance =
            json!({"InstanceId": id, "State": {"Code": 48, "Name": "terminated"}, "Placement": instance["Placement"]});
        self.remove_interface(&id.replacen("i-", "eni-", 1));
        for group in self.target_groups.values_mut() {
            group.targets.retain(|(target, _), _| target != id);
        }
    }

    pub(in crate::cloud) fn assign(&mut self, placement: &Placement, family: Family) -> anyhow::Result<IpAddr> {
        let node = |instance: &str| {
            let interface =
                self.primary_interface(instance).with_context(|| format!("there is no instance {instance}"))?;
            anyhow::Ok((interface.text("NetworkInterfaceId").to_owned(), interface.text("SubnetId").to_owned()))
        };
        let (subnet, kind, groups) = match placement {
            Placement::Secondary { instance } => {
                let (interface, subnet) = node(instance)?;
                return self.add_address(&interface, &subnet, family);
            }
            Placement::Prefix { instance } => {
                let (interface, subnet) = node(instance)?;
                return self.add_address_in_prefix(&interface, &subnet, family);
            }
            Placement::Branch { instance, security_groups } => (node(instance)?.1, "branch", security_groups.clone()),
            Placement::Fargate { cluster, zone } => {
                (PRIVATE_SUBNETS[zone % 3].to_owned(), "interface", vec![self.node_groups[cluster].clone()])
            }
        };
        let interface = format!("eni-0{}", self.new_id());
        let groups: Vec<&str> = groups.iter().map(String::as_str).collect();
        let (ipv4, ipv6) = self.add_interface(&interface, &subnet, kind, &groups)?;
        Ok(if family == Family::V4 { ipv4 } else { ipv6 })
    }

    pub(in crate::cloud) fn release(&mut self, address: IpAddr) {
        let Some(id) = self.addresses.remove(&address) else { return };
        let Some(interface) = self.interfaces.get_mut(&id).filter(|interface| interface.has("Attachment")) else {
            return self.remove_interface(&id);
        };
        let [(list, member), _] = if address.is_ipv4() { Family::V4 } else { Family::V6 }.members();
        let address = address.to_string();
        if let Some(addresses) = interface[list].as_array_mut() {
            addresses.retain(|entry| entry.text(member) != address);
        }
    }

    /// The interface that has an address, or that a pod's branch address is on.
    pub(in crate::cloud) fn interface_at(&self, address: IpAddr) -> Option<&Value> {
        self.interfaces.get(self.addresses.get(&address)?)
    }

    fn add_interface(
        &mut self,
        id: &str,
        subnet: &str,
        kind: &str,
        groups: &[&str],
    ) -> anyhow::Result<(IpAddr, IpAddr)> {
        let interface = json!({
            "NetworkInterfaceId": id, "InterfaceType": kind, "Status": "in-use", "Description": "", "VpcId": VPC,
            "SubnetId": subnet, "AvailabilityZone": self.subnets.get(subnet).map(|subnet| &subnet["AvailabilityZone"]),
            "Groups": self.group_identifiers(groups)?,
            "PrivateIpAddresses": [], "Ipv6Addresses": [], "Ipv4Prefixes": [], "Ipv6Prefixes": [],
        });
        self.interfaces.insert(id.into(), interface);
        let addresses = (self.add_address(id, subnet, Family::V4)?, self.add_address(id, subnet, Family::V6)?);
        let interface = self.interfaces.entry(id.into()).or_default();
        interface["PrivateIpAddress"] = json!(addresses.0);
        interface["PrivateIpAddresses"][0]["Primary"] = true.into();
        Ok(addresses)
    }

    fn remove_interface(&mut self, id: &str) {
        self.interfaces.remove(id);
        self.addresses.retain(|_, interface| interface != id);
        self.forget(id);
    }

    fn range(&self, subnet: &str, family: Family) -> anyhow::Result<IpNet> {
        let range = self.subnets.get(subnet).and_then(|subnet| ranges(subnet).nth(usize::from(family == Family::V6)));
        range.with_context(|| format!("{subnet} has no {family:?} range"))
    }

    fn append(&mut self, interface: &str, (list, member): (&str, &str), value: String) {
        if let Some(items) = self.interfaces.get_mut(interface).and_then(|interface| interface[list].as_array_mut()) {
            items.push(json!({member: value}));
        }
    }

    fn add_address(&mut self, interface: &str, subnet: &str, family: Family) -> anyhow::Result<IpAddr> {
        let range = self.range(subnet, family)?;
        let size = FIRST_PREFIX - FIRST_ADDRESS;
        let candidates = (1..=size).map(|step| (self.next_address + step) % size);
        let mut candidates = candidates.map(|index| (index, nth(range, (FIRST_ADDRESS + index).into())));
        let (index, address) = candidates
            .find(|(_, address)| !self.addresses.contains_key(address))
            .with_context(|| format!("{subnet} is full"))?;
        self.next_address = index;
        self.addresses.insert(address, interface.into());
        self.append(interface, family.members()[0], address.to_string());
        Ok(address)
    }

    /// Uses up the interface's prefixes before delegating another.
    fn add_address_in_prefix(&mut self, interface: &str, subnet: &str, family: Family) -> anyhow::Result<IpAddr> {
        let (range, [_, (list, member)]) = (self.range(subnet, family)?, family.members());
        let prefixes = |holder: &Value| {
            holder.each(list, member).iter().filter_map(|prefix| prefix.parse().ok()).collect::<Vec<IpNet>>()
        };
        let own = self.interfaces.get(interface).map(prefixes).unwrap_or_default();
        let mut candidates = own.into_iter().flat_map(|prefix| (0..16).map(move |offset| nth(prefix, offset)));
        let address = match candidates.find(|address| !self.addresses.contains_key(address)) {
            Some(address) => address,
            None => {
                let taken: Vec<IpNet> = self.interfaces.values().flat_map(prefixes).collect();
                let prefix = |index: u128| match family {
                    Family::V4 => IpNet::new_assert(nth(range, u128::from(FIRST_PREFIX) + index * 16), 28),
                    Family::V6 => IpNet::new_assert(nth(range, (index + 1) << 48), 80),
                };
                let prefix = (0..511)
                    .map(prefix)
                    .find(|prefix| !taken.contains(prefix))
                    .with_context(|| format!("{subnet} is full"))?;
                self.append(interface, (list, member), prefix.to_string());
                prefix.network()
            }
        };
        self.addresses.insert(address, interface.into());
        Ok(address)
    }

    fn group_identifiers(&self, ids: &[&str]) -> Result {
        require!(
            (1..=5).contains(&ids.len()),
            "SecurityGroupsPerInterfaceLimitExceeded",
            "An interface has 1 to 5 security groups"
        );
        ids.iter().map(|id| Ok(json!({"GroupId": id, "GroupName": self.security_group(id)?.name}))).collect()
    }
}

pub(super) fn set_interface_groups(account: &mut Account, request: &Request) -> Result {
    let (id, groups) = (request.need("NetworkInterfaceId")?, account.group_identifiers(&request.texts("Groups"))?);
    let missing = || refusal!("InvalidNetworkInterfaceID.NotFound", "The networkInterface ID '{id}' does not exist");
    account.interfaces.get_mut(id).ok_or_else(missing)?["Groups"] = groups;
    super::done()
}
