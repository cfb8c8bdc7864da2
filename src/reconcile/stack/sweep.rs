//! The search for drift: every stack once per sync period, spread evenly over it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use lbc_core::frontend;
use lbc_core::model::StackId;

use super::queues::StackQueues;
use super::shared_security_group;
use crate::deploy::Deployer;
use crate::runtime::{Context, METRICS};

const SHORTEST_PERIOD: Duration = Duration::from_secs(1);

/// Never returns.
pub async fn run(context: &Context, deployer: &Deployer, queues: &StackQueues) {
    let Context { caches, settings, .. } = context;
    loop {
        let stacks = frontend::stacks(&caches.read(), settings);
        let turn = settings.sync_period.max(SHORTEST_PERIOD) / u32::try_from(stacks.len()).unwrap_or(u32::MAX).max(1);
        if stacks.is_empty() {
            tokio::time::sleep(turn).await;
        }
        for id in stacks {
            tokio::time::sleep(turn).await;
            queues.add_for_sweep(id);
        }
        match deployer.inventory.stacks(settings.sync_period / 4).await {
            Ok(deployed) => {
                let wanted = frontend::stacks(&caches.read(), settings);
                if wanted.is_empty() && deployed.is_empty() {
                    // The process may have stopped while AWS was still letting go of the security group.
                    shared_security_group::retire_or_warn(&deployer.shared_security_group).await;
                }
                report_orphans(deployed, &wanted);
            }
            Err(error) => tracing::warn!(%error, "cannot look for orphaned resources"),
        }
    }
}

/// Resources without an object are never deleted: it may be retained, or another controller's to see.
fn report_orphans(mut deployed: BTreeMap<StackId, Vec<String>>, wanted: &BTreeSet<StackId>) {
    deployed.retain(|id, _| !wanted.contains(id));
    METRICS.set_orphaned_stacks(deployed.len());
    for (id, balancers) in deployed {
        tracing::warn!(stack = %id, ?balancers, "AWS has resources of an object that no longer exists; they are left alone");
    }
}
