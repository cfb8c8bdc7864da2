//! The backend security group that all stacks share: made for the first, and deleted after the last.

use std::collections::BTreeSet;
use std::time::Instant;

use lbc_aws::{SecurityGroup, Tags};
use lbc_core::model::StackId;

use super::Deployer;
use super::index::Index;

const DESCRIPTION: &str = "[k8s] Shared Backend SecurityGroup for LoadBalancer";

#[derive(Default)]
pub(super) struct SharedSecurityGroup {
    pub group: Option<SecurityGroup>,
    pub users: BTreeSet<StackId>,
    written: Option<Instant>,
}

impl SharedSecurityGroup {
    pub(super) fn observe(&mut self, index: &Index, first: bool) {
        if Some(index.started) >= self.written {
            self.group = index.shared_security_group.clone();
        }
        if let Some(group) = self.group.as_ref().filter(|_| first) {
            let stacks = index.stacks.iter();
            let using = stacks.filter(|(_, owned_resources)| {
                owned_resources.balancers.iter().any(|one| one.security_groups.contains(&group.id))
            });
            self.users.extend(using.map(|(id, _)| id.clone()));
        }
    }

    pub(super) fn set(&mut self, group: Option<SecurityGroup>) {
        (self.group, self.written) = (group, Some(Instant::now()));
    }
}

impl Deployer {
    pub(super) async fn create_shared_group(&self, name: &str, tags: &Tags) -> Result<String, lbc_aws::Error> {
        let mut shared = self.shared_security_group.lock().await;
        if let Some(group) = &shared.group {
            return Ok(group.id.clone());
        }
        let group = self.aws.create_security_group(&self.vpc_id, name, DESCRIPTION, tags).await?;
        let id = group.id.clone();
        shared.set(Some(group));
        Ok(id)
    }

    /// Deletes the shared group if no stack uses it.
    pub async fn retire_shared_group(&self) -> Result<(), lbc_aws::Error> {
        let mut shared = self.shared_security_group.lock().await;
        let Some(group) = shared.group.as_ref().filter(|_| shared.users.is_empty()) else { return Ok(()) };
        if self.settings.backend_security_group.as_ref() != Some(&group.id) {
            self.aws.delete_security_group(&group.id).await?;
            tracing::info!(id = group.id, "deleted the shared backend security group");
            shared.set(None);
        }
        Ok(())
    }
}
