//! Deleting the shared backend security group. No object owns it, so none waits for that.

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use lbc_aws::ErrorKind;

use crate::deploy::SharedSecurityGroup;

/// AWS releases a deleted load balancer's interfaces within minutes; after that, something else holds the group.
const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_secs(1))
    .with_factor(1.5)
    .with_max_delay(Duration::from_secs(60))
    .with_total_delay(Some(Duration::from_secs(600)))
    .without_max_times();

/// If AWS is not ready, the security group goes in the background.
pub async fn retire(group: &Arc<SharedSecurityGroup>) {
    if group.delete_if_unused().await.is_ok() {
        return;
    }
    let group = group.clone();
    tokio::spawn(async move {
        for delay in RETRIES.build() {
            tokio::time::sleep(delay).await;
            match group.delete_if_unused().await {
                Ok(()) => return,
                Err(error) if error.is(ErrorKind::Denied) => break,
                Err(_) => {}
            }
        }
        retire_or_warn(&group).await;
    });
}

pub async fn retire_or_warn(group: &SharedSecurityGroup) {
    if let Err(error) = group.delete_if_unused().await {
        tracing::warn!(%error, "no load balancer needs the shared backend security group, and it cannot be deleted");
    }
}
