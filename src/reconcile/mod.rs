//! The reconcilers.

use std::sync::Arc;

use crate::runtime::Context;

pub mod binding;

/// Runs on the leader, until shutdown.
pub async fn run(context: Arc<Context>) {
    binding::start(context).stopped().await;
}
