//! The reconcilers.

use std::sync::Arc;

use crate::runtime::Context;

pub mod accelerator;
pub mod binding;
mod gateway;
mod stack;

/// Runs on the leader, until shutdown.
pub async fn run(context: Arc<Context>) {
    let bindings = binding::start(context.clone());
    tokio::join!(
        accelerator::run(context.clone()),
        gateway::run(context.clone()),
        stack::run(context, bindings.clone()),
        bindings.stopped()
    );
}
