//! Bulk reads of the interfaces and security groups behind targets.

use std::collections::BTreeSet;

use lbc_aws::{Aws, Error, NetworkInterface, SecurityGroup};
use lbc_core::binding::{Binding, BindingKey, Endpoints, InterfaceLookup, Interfaces, TargetHost};
use lbc_core::cluster::Cluster;
use lbc_core::settings::Settings;

/// The answers to one round of questions, for [`Interfaces`] to learn.
#[derive(Default)]
pub struct InterfaceSearch {
    instances: Vec<String>,
    attached: Vec<NetworkInterface>,
    searched: Vec<TargetHost>,
    found: Vec<NetworkInterface>,
}

pub fn hosts_of(endpoints: &Endpoints) -> impl Iterator<Item = TargetHost> {
    endpoints.admitted().filter_map(|(target, endpoint)| endpoint.host(target))
}

/// The hosts of all the bindings that ask for rules.
pub fn hosts_of_all(cluster: &Cluster, settings: &Settings) -> Vec<TargetHost> {
    let mut hosts = BTreeSet::new();
    for binding in BindingKey::all(cluster).filter_map(|key| Binding::find(cluster, &key)).filter(Binding::wants_rules)
    {
        if let Ok(endpoints) = Endpoints::resolve(&binding, cluster, settings) {
            hosts.extend(hosts_of(&endpoints));
        }
    }
    hosts.into_iter().collect()
}

impl InterfaceSearch {
    /// Looks for `hosts`. The instances in `along` are read too if any instance has to be.
    pub async fn run(aws: &Aws, vpc: &str, hosts: Vec<TargetHost>, along: Vec<String>) -> Result<Self, Error> {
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
                TargetHost::Instance(_) | TargetHost::Secondary { .. } => {}
                TargetHost::Interface(id) => ids.push(id.clone()),
                TargetHost::Pod { address, node_address, .. } => addresses.extend(node_address.iter().chain([address])),
            }
        }
        let mut found = aws.interfaces_by_id(&ids).await?;
        found.extend(aws.interfaces_with_addresses(vpc, &Vec::from_iter(addresses)).await?);
        Ok(Self { instances, attached, searched, found })
    }

    pub fn security_group_ids(&self) -> BTreeSet<String> {
        self.attached.iter().chain(&self.found).flat_map(|interface| interface.security_groups.clone()).collect()
    }

    pub fn add_to(self, interfaces: &mut Interfaces) {
        interfaces.learn_instances(&self.instances, self.attached);
        interfaces.learn_search(&self.searched, self.found);
    }
}

/// The security groups with the cluster's tag, and those of `ids`.
pub async fn security_groups(
    aws: &Aws,
    vpc: &str,
    tag: &str,
    ids: &BTreeSet<String>,
) -> Result<Vec<SecurityGroup>, Error> {
    let mut groups = aws.security_groups_tagged(vpc, &[(tag.to_owned(), Vec::new())].into()).await?;
    let others: Vec<_> = ids.iter().filter(|id| !groups.iter().any(|group| group.id == **id)).cloned().collect();
    groups.extend(aws.security_groups_by_id(&others).await?);
    Ok(groups)
}
