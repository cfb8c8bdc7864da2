//! Deleting the shared backend security group. No object owns it, so none waits for that.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Stacks;

/// AWS releases a deleted load balancer's interfaces within minutes; after that, something else holds the group.
const PATIENCE: Duration = Duration::from_secs(600);

impl Stacks {
    /// If AWS is not ready, the group goes in the background.
    pub(super) async fn retire_shared_group(self: &Arc<Self>) {
        if self.deployer.retire_shared_group().await.is_ok() {
            return;
        }
        let stacks = self.clone();
        tokio::spawn(async move {
            let started = Instant::now();
            while started.elapsed() < PATIENCE {
                tokio::time::sleep((started.elapsed() / 2).clamp(Duration::from_secs(1), Duration::from_secs(60)))
                    .await;
                match stacks.deployer.retire_shared_group().await {
                    Ok(()) => return,
                    Err(error) if error.is(lbc_aws::ErrorKind::Denied) => break,
                    Err(_) => {}
                }
            }
            stacks.retire_shared_group_or_warn().await;
        });
    }

    pub(super) async fn retire_shared_group_or_warn(&self) {
        if let Err(error) = self.deployer.retire_shared_group().await {
            tracing::warn!(%error, "no load balancer needs the shared backend security group, and it cannot be deleted");
        }
    }
}
