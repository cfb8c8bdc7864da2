//! The search for drift: every stack once per sync period, spread evenly over it.

use std::time::Duration;

use super::Stacks;
use crate::front;
use crate::runtime::METRICS;

impl Stacks {
    /// Never returns.
    pub(super) async fn sweep(&self) {
        let (caches, settings) = (&self.context.caches, &self.context.settings);
        loop {
            let stacks = front::stacks(&caches.read(), settings);
            let turn = settings.sync_period / u32::try_from(stacks.len()).unwrap_or(u32::MAX).max(1);
            if stacks.is_empty() {
                tokio::time::sleep(turn).await;
            }
            for id in stacks {
                tokio::time::sleep(turn).await;
                self.verify(id, true);
            }
            self.report_orphans(settings.sync_period / 4).await;
        }
    }

    /// Resources without an object are never deleted: it may be retained, or another controller's to see.
    async fn report_orphans(&self, age: Duration) {
        let mut deployed = match self.deployer.stacks(age).await {
            Ok(deployed) => deployed,
            Err(error) => return tracing::warn!(%error, "cannot look for orphaned resources"),
        };
        let wanted = front::stacks(&self.context.caches.read(), &self.context.settings);
        // The process may have stopped while AWS was still letting go of the group.
        if wanted.is_empty()
            && deployed.is_empty()
            && let Err(error) = self.deployer.retire_shared_group().await
        {
            tracing::warn!(%error, "no load balancer needs the shared backend security group, and it cannot be deleted");
        }
        deployed.retain(|id, _| !wanted.contains(id));
        METRICS.set_orphaned_stacks(deployed.len());
        for (id, balancers) in deployed {
            tracing::warn!(stack = %id, ?balancers, "AWS has resources of an object that no longer exists; they are left alone");
        }
    }
}
