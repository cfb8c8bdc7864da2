//! The reconcilers.

use std::sync::Arc;

use crate::runtime::Context;

/// Runs on the leader, until shutdown.
pub async fn run(context: Arc<Context>) {
    context.shutdown.requested().await;
}
