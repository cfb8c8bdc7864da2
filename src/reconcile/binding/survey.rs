//! Bulk reads of the interfaces and security groups behind targets.

use std::collections::BTreeSet;

use lbc_aws::{Aws, Error, NetworkInterface, SecurityGroup};
use lbc_core::binding::{Endpoints, InterfaceLookup, Interfaces, TargetHost};

/// The answers to one round of questions, for [`Interfaces`] to learn.
#[derive(Default)]
pub struct Findings {
    instances: Vec<String>,
    attached: Vec<NetworkInterface>,
    searched: Vec<TargetHost>,
    found: Vec<NetworkInterface>,
}

pub fn hosts(endpoints: &Endpoints) -> impl Iterator<Item = TargetHost> {
    endpoints.admitted().filter_map(|(target, endpoint)| endpoint.host(target))
}

impl Findings {
    /// Looks for `hosts`. The instances in `along` are read too if any instance has to be.
    pub async fn read(aws: &Aws, vpc: &str, hosts: Vec<TargetHost>, along: Vec<String>) -> Result<Self, Error> {
        let mut instances: BTreeSet<String> = hosts.iter().filter_map(TargetHost::instance).map(Into::into).collect();
        if !instances.is_empty() {
            instances.extend(along);
        }
        let instances = Vec::from_iter(instances);
        let attached = aws.interfaces_of_instances(&instances).await?;
        let mut known = Interfaces::default();
        known.learn_instances(&instances, attached.clone());
        let searched: Vec<_> =
            hosts.into_iter().filter(|host| known.locate(host) == InterfaceLookup::Unknown).collect();

        let mut ids = Vec::new();
        let mut addresses = BTreeSet::new();
        for host in &searched {
            match host {
                TargetHost::Instance(_) => {}
                TargetHost::Interface(id) => ids.push(id.clone()),
                TargetHost::Pod { address, node_address, .. } => addresses.extend(node_address.iter().chain([address])),
            }
        }
        let mut found = aws.interfaces_by_id(&ids).await?;
        found.extend(aws.interfaces_with_addresses(vpc, &Vec::from_iter(addresses)).await?);
        Ok(Self { instances, attached, searched, found })
    }

    pub fn group_ids(&self) -> BTreeSet<String> {
        self.attached.iter().chain(&self.found).flat_map(|interface| interface.security_groups.clone()).collect()
    }

    pub fn teach(self, interfaces: &mut Interfaces) {
        interfaces.learn_instances(&self.instances, self.attached);
        interfaces.learn_search(&self.searched, self.found);
    }
}

/// The groups with the cluster's tag, and those of `ids`.
pub async fn groups(aws: &Aws, vpc: &str, tag: &str, ids: &BTreeSet<String>) -> Result<Vec<SecurityGroup>, Error> {
    let mut groups = aws.security_groups_tagged(vpc, &[(tag.to_owned(), Vec::new())].into()).await?;
    let others: Vec<_> = ids.iter().filter(|id| !groups.iter().any(|group| group.id == **id)).cloned().collect();
    groups.extend(aws.security_groups_by_id(&others).await?);
    Ok(groups)
}
