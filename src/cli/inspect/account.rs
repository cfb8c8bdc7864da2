//! What is read of the account once, for any number of bindings.

use std::collections::BTreeSet;

use lbc_aws::{Aws, LoadBalancer, Subnet, TargetGroup};
use lbc_core::binding::{Binding, Endpoints, Health, Interfaces, SecurityGroupsById, TargetHost};

use super::Inspector;
use crate::reconcile::binding::{InterfaceSearch, hosts_of};
use crate::runtime::lock;

pub struct AccountSnapshot {
    pub interfaces: Interfaces,
    pub groups: SecurityGroupsById,
    pub subnets: Vec<Subnet>,
    pub balancers: Vec<LoadBalancer>,
    pub target_groups: Vec<TargetGroup>,
}

impl AccountSnapshot {
    pub(super) fn balancer_of(&self, group: &TargetGroup) -> Option<&LoadBalancer> {
        self.balancers.iter().find(|balancer| group.balancer_arns.contains(&balancer.arn))
    }
}

impl Inspector<'_> {
    /// Empty where the binding's pass finds a fault.
    pub(super) fn endpoints(&self, binding: &Binding) -> Endpoints {
        Endpoints::resolve(binding, self.cluster, &self.session.settings).unwrap_or_default()
    }

    /// The error is a whole message for the user.
    pub async fn read_account(&self, bindings: &[Binding]) -> Result<AccountSnapshot, String> {
        let aws = &self.aws;
        let vpc = &self.vpc_id;
        let instances = self.cluster.nodes.iter().filter_map(|node| node.instance_id());
        let mut hosts: BTreeSet<_> = instances.map(|id| TargetHost::Instance(id.into())).collect();
        for binding in bindings {
            hosts.extend(hosts_of(&self.endpoints(binding)));
        }
        let (search, groups, subnets, balancers, target_groups) = tokio::try_join!(
            InterfaceSearch::run(aws, vpc, hosts.into_iter().collect(), Vec::new()),
            aws.security_groups(vpc),
            aws.subnets(vpc),
            aws.load_balancers(),
            aws.target_groups(),
        )
        .map_err(|error| format!("{error}. Fix: {}", error.fix()))?;
        let mut interfaces = Interfaces::default();
        search.add_to(&mut interfaces);
        let groups = groups.into_iter().map(|group| (group.id.clone(), group)).collect();
        Ok(AccountSnapshot { interfaces, groups, subnets, balancers, target_groups })
    }

    /// Asks AWS only about a target group that has not been read yet.
    pub async fn target_health(&self, account: &Aws, arn: &str) -> Result<Health, lbc_aws::Error> {
        let known = lock(&self.health).get(arn).cloned();
        if let Some(health) = known {
            return Ok(health);
        }
        let health = Health::new(account.target_health(arn).await?);
        lock(&self.health).insert(arn.into(), health.clone());
        Ok(health)
    }
}
