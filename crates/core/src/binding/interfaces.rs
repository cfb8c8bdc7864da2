//! Which network interface carries a target, from what has been read of EC2.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use lbc_aws_types::NetworkInterface;

/// How to find a target's interface.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TargetHost {
    /// The instance's primary interface.
    Instance(String),
    /// A pod's own interface.
    Interface(String),
    /// The interface with this address: one of `instance`, else any in the VPC, else the one at `node_address`
    /// with a prefix that holds it. The uid keeps a pod from inheriting the answer for an earlier holder of the address.
    Pod { address: IpAddr, uid: Box<str>, instance: Option<String>, node_address: Option<IpAddr> },
    /// The interface of `instance` with an address that only a slice ascribes to a pod. No other interface counts, or
    /// a slice could have any security group of the VPC opened.
    Secondary { address: IpAddr, instance: String },
}

impl TargetHost {
    pub fn instance(&self) -> Option<&str> {
        match self {
            Self::Instance(id) | Self::Secondary { instance: id, .. } => Some(id),
            Self::Interface(_) => None,
            Self::Pod { instance, .. } => instance.as_deref(),
        }
    }

    pub fn is_carried_by(&self, interface: &NetworkInterface) -> bool {
        match self {
            Self::Instance(id) => interface.instance_id.as_ref() == Some(id) && interface.device_index == Some(0),
            Self::Interface(id) => interface.id == *id,
            Self::Secondary { instance, .. } if interface.instance_id.as_ref() != Some(instance) => false,
            Self::Pod { address, .. } | Self::Secondary { address, .. } => {
                interface.addresses.contains(address)
                    || interface.prefixes.iter().any(|prefix| prefix.contains(address))
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum InterfaceLookup {
    Found(Arc<NetworkInterface>),
    /// Looked for, in vain.
    Absent,
    Unknown,
}

#[derive(Debug, Default)]
pub struct Interfaces {
    /// Empty for an instance that EC2 does not know.
    instances: HashMap<String, Vec<Arc<NetworkInterface>>>,
    /// The answers for hosts that no instance's interfaces explain.
    searched: HashMap<TargetHost, Option<Arc<NetworkInterface>>>,
    /// False with custom networking, where pods are only on interfaces with other security groups than the node's.
    primaries_carry_pods: bool,
}

impl Interfaces {
    pub fn locate(&self, host: &TargetHost) -> InterfaceLookup {
        let attached = host.instance().and_then(|id| self.instances.get(id)).map_or(&[][..], Vec::as_slice);
        let exact = attached.iter().find(|interface| host.is_carried_by(interface));
        match (exact, self.searched.get(host)) {
            (Some(interface), _) | (None, Some(Some(interface))) => InterfaceLookup::Found(interface.clone()),
            (None, Some(None)) => InterfaceLookup::Absent,
            (None, None) => self.presume(host, attached).map_or(InterfaceLookup::Unknown, InterfaceLookup::Found),
        }
    }

    /// A new pod's address is newer than our reading of its node. Reading again cannot change the answer if every
    /// interface that the node may have put it on has the same security groups.
    fn presume(&self, host: &TargetHost, attached: &[Arc<NetworkInterface>]) -> Option<Arc<NetworkInterface>> {
        let any_carrier = attached.iter().any(|interface| carries_pods(interface));
        let possible = |interface: &&Arc<NetworkInterface>| {
            if any_carrier { carries_pods(interface) } else { self.primaries_carry_pods }
        };
        let mut candidates = attached.iter().filter(possible);
        let first =
            candidates.next().filter(|_| matches!(host, TargetHost::Pod { .. } | TargetHost::Secondary { .. }))?;
        candidates.all(|other| other.security_groups == first.security_groups).then(|| first.clone())
    }

    pub fn knows_instance(&self, id: &str) -> bool {
        self.instances.contains_key(id)
    }

    pub fn primaries(&self) -> impl Iterator<Item = &Arc<NetworkInterface>> {
        self.instances.values().flatten().filter(|interface| interface.device_index == Some(0))
    }

    /// Takes in the answer to a question about the instances `asked`.
    pub fn learn_instances(&mut self, asked: &[String], found: Vec<NetworkInterface>) {
        self.instances.extend(asked.iter().map(|id| (id.clone(), Vec::new())));
        for mut interface in found {
            interface.security_groups.sort();
            self.primaries_carry_pods |= interface.device_index == Some(0) && carries_pods(&interface);
            if let Some(attached) = interface.instance_id.as_ref().and_then(|id| self.instances.get_mut(id)) {
                attached.push(Arc::new(interface));
            }
        }
    }

    /// Takes in the result of a search for `asked`.
    pub fn learn_search(&mut self, asked: &[TargetHost], found: Vec<NetworkInterface>) {
        let found: Vec<_> = found.into_iter().map(Arc::new).collect();
        for host in asked {
            self.searched.insert(host.clone(), found.iter().find(|interface| host.is_carried_by(interface)).cloned());
        }
    }

    /// Makes the hosts that were not found unknown again: EC2's reads lag behind new instances and interfaces.
    pub fn forget_absent(&mut self) {
        self.searched.retain(|_, found| found.is_some());
    }

    pub fn forget_instance(&mut self, id: &str) {
        self.instances.remove(id);
    }
}

/// Whether the interface has more than its own address of a family.
fn carries_pods(interface: &NetworkInterface) -> bool {
    let v4 = interface.addresses.iter().filter(|address| address.is_ipv4()).count();
    v4 > 1 || interface.addresses.len() - v4 > 1 || !interface.prefixes.is_empty()
}
